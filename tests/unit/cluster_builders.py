"""Kubernetes objects as kubectl prints them, with defaults, for tests of the simulation and of doctor."""

import json
from datetime import UTC, datetime, timedelta

from components.kube.dump import snapshot_from_dumps

NOW = datetime(2026, 12, 1, 12, tzinfo=UTC)
ZONE = "topology.kubernetes.io/zone"
HOST = "kubernetes.io/hostname"
POOL = "cloud.google.com/gke-nodepool"
GPU = "nvidia.com/gpu"
SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def ago(**time):
    return (NOW - timedelta(**time)).strftime("%Y-%m-%dT%H:%M:%SZ")


def thing(kind, name, namespace=None, labels=None, **fields):
    metadata = {"name": name, "labels": labels or {}} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata | fields.pop("metadata", {}), **fields}


def taint(text):
    pair, _, effect = text.partition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect or "NoSchedule"}


def node(
    name,
    pool="apps",
    *,
    zone="us-central1-a",
    cpu="2",
    labels=None,
    taints=(),
    allocatable=None,
    annotations=None,
    version="v1.36.1-gke.1200000",
    ready=True,
    created=None,
    **spec,
):
    own = {POOL: pool, ZONE: zone, HOST: name, "node.kubernetes.io/instance-type": "e2-standard-2"}
    return thing(
        "Node",
        name,
        labels={"kubernetes.io/os": "linux"} | own | (labels or {}),
        metadata={"annotations": annotations or {}, "creationTimestamp": created or ago(days=3)},
        spec={"taints": [taint(each) for each in taints], "providerID": f"gce://acme/{zone}/{name}", **spec},
        status={
            "allocatable": {"cpu": cpu, "memory": "8Gi", "pods": "110"} | (allocatable or {}),
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "nodeInfo": {"kubeletVersion": version},
        },
    )


def container(cpu="100m", requests=None, **fields):
    return {"name": "main", "resources": {"requests": {"cpu": cpu} | (requests or {})}, **fields}


def pod(
    key,
    on=None,
    *,
    cpu="100m",
    requests=None,
    owner="ReplicaSet/app",
    api="apps/v1",
    labels=None,
    annotations=None,
    created=None,
    deleted=None,
    phase=None,
    status=None,
    **spec,
):
    namespace, _, name = key.rpartition("/")
    metadata = {"annotations": annotations or {}, "creationTimestamp": created or ago(minutes=20)}
    if owner:
        kind, owner_name = owner.split("/")
        metadata["ownerReferences"] = [{"apiVersion": api, "kind": kind, "name": owner_name, "controller": True}]
    if deleted:
        metadata["deletionTimestamp"] = deleted
    return thing(
        "Pod",
        name,
        namespace or "default",
        labels,
        metadata=metadata,
        spec={"containers": [container(cpu, requests)], **({"nodeName": on} if on else {}), **spec},
        status={"phase": phase or ("Running" if on else "Pending"), **(status or {})},
    )


def static_pod(key, on, **fields):
    return pod(key, on, owner=f"Node/{on}", annotations={"kubernetes.io/config.mirror": "x"}, **fields)


def daemon_set(name, cpu="100m", **spec):
    template = {"spec": {"containers": [container(cpu)], "tolerations": [{"operator": "Exists"}], **spec}}
    return thing("DaemonSet", name, "kube-system", spec={"template": template})


def budget(key, labels, allowed=1, healthy=1, **spec):
    namespace, _, name = key.rpartition("/")
    return thing(
        "PodDisruptionBudget",
        name,
        namespace or "default",
        spec={"selector": {"matchLabels": labels}, **(spec or {"minAvailable": 1})},
        status={"disruptionsAllowed": allowed, "currentHealthy": healthy, "expectedPods": 1},
    )


def zonal_disk(claim, zone):
    required = {"nodeSelectorTerms": [{"matchExpressions": [needs(ZONE, "In", zone)]}]}
    return [
        thing("PersistentVolumeClaim", claim, "default", spec={"volumeName": f"pv-{claim}"}),
        thing("PersistentVolume", f"pv-{claim}", spec={"nodeAffinity": {"required": required}}),
    ]


def mounts(claim):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]


def needs(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


def node_affinity(*terms):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}


def near(labels, key=HOST, kind="podAffinity", **term):
    return {kind: {REQUIRED: [{"labelSelector": {"matchLabels": labels}, "topologyKey": key, **term}]}}


def apart(labels, key=HOST, **term):
    return near(labels, key, "podAntiAffinity", **term)


def spread(labels, key=ZONE, **fields):
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return [rule | {"labelSelector": {"matchLabels": labels}} | fields]


def group(prefix, size, least, most, zone="us-central1-a", health="Healthy", **activity):
    return {
        "name": f"https://www.googleapis.com/compute/v1/projects/p/zones/{zone}/instanceGroups/{prefix}-grp",
        "health": {"status": health, "cloudProviderTarget": size, "minSize": least, "maxSize": most},
        **activity,
    }


def autoscaler_status(*groups, text=None):
    status = json.dumps({"autoscalerStatus": "Running", "nodeGroups": groups}) if text is None else text
    return thing("ConfigMap", "cluster-autoscaler-status", "kube-system", data={"status": status})


def gcloud_pool(name, machine="e2-standard-4", autoscaling=None, locations=("us-central1-a",), **config):
    return {
        "name": name,
        "config": {"machineType": machine, **config},
        "autoscaling": {"enabled": True, "maxNodeCount": 3} if autoscaling is None else autoscaling,
        "locations": list(locations),
    }


def dump(*items):
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4) + "\n"


def snapshot(*items):
    """A whole cluster, however few namespaces its pods are in."""
    found = snapshot_from_dumps([("cluster.json", dump(*items))])
    found.partial = None
    return found


def named(objects, name):
    return next(each for each in objects if each.name == name)
