"""Our placement against the real scheduler's: on pods drawn at random, and on what the real helm prints."""

import json
import random
import subprocess
from collections import Counter

import msgspec
import pytest
import yaml

from components.commands.fits.manifests import read_manifests
from components.commands.fits.report import fit
from components.commands.fits.workloads import workloads_in
from components.commands.placement.forms import as_values
from components.kube.client import Client
from components.kube.objects import Pod
from components.kube.owner import Owner
from components.kube.snapshot import ALL_KINDS, read_snapshot
from components.providers.compute_class import LiveClass, LiveDefault
from components.simulation.scheduler import Scheduler
from sandbox.cluster import manifests
from sandbox.tools import programs
from sandbox.tools.processes import wait_until
from tests.gke_api import to_api
from tests.their_pools import ZONES
from tests.unit import cluster_builders as k8s
from tests.unit.plans import plan

from .helpers import pods, their_cluster, their_pool


def add_disks(api):
    """Gives the names of claims: bound in one zone or two, local and waiting, unbound, and missing."""
    size = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    local = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    api.create({"kind": "StorageClass", "metadata": {"name": "local"}, **local})
    disks = {"a": ZONES[:1], "b": ZONES[1:2], "regional": ZONES[1:], "local": ZONES[2:]}
    for name, zones in disks.items():
        affinity = {"required": {"nodeSelectorTerms": [{"matchExpressions": [k8s.needs(k8s.ZONE, "In", *zones)]}]}}
        disk = {"accessModes": size["accessModes"], "capacity": {"storage": "1Gi"}, "local": {"path": "/mnt"}}
        spec = {**disk, "nodeAffinity": affinity, "storageClassName": "local" if name == "local" else "disk"}
        api.create(k8s.thing("PersistentVolume", name, spec=spec))
        how = {"storageClassName": "local"} if name == "local" else {"storageClassName": "disk", "volumeName": name}
        api.create(k8s.thing("PersistentVolumeClaim", name, "default", spec=size | how))
    api.create(k8s.thing("PersistentVolumeClaim", "unbound", "default", spec=size | {"storageClassName": "gone"}))
    wait_until(
        lambda: sum(each["status"].get("phase") == "Bound" for each in api.items("PersistentVolumeClaim")) == 3, "bound"
    )
    return [*disks, *disks, "unbound", "missing"]


def random_pod(rng, name, claims, nodes):
    def term():
        labels = {"app": rng.choice("abcd")}
        return {"labelSelector": {"matchLabels": labels}, "topologyKey": rng.choice([k8s.HOST, k8s.ZONE])}

    counts = {"podAffinity": rng.choice([0, 0, 1, 1, 2]), "podAntiAffinity": rng.choice([0, 0, 0, 1])}
    spec = {
        "containers": [manifests.container(f"{rng.choice([10, 10, 300])}m")],
        "affinity": {kind: {k8s.REQUIRED: [term() for _ in range(count)]} for kind, count in counts.items() if count},
        "volumes": [
            {"name": f"v{index}", "persistentVolumeClaim": {"claimName": rng.choice(claims)}}
            for index in range(rng.choice([0, 0, 1, 1, 2]))
        ],
        # The scheduler names one node that fits. To hear of a given one, leave it no other.
        "nodeSelector": {k8s.HOST: rng.choice(nodes)} if rng.random() < 0.5 else {},
    }
    return k8s.thing("Pod", name, "default", {"app": rng.choice("abcd")}, spec=spec)


@pytest.mark.parametrize("seed", [1, 2])
def test_volumes_and_required_affinity(google, seed):
    cluster = their_cluster(google, their_pool("main", 2, 2), location="us-central1")
    cluster.wait_until_steady()
    rng, api, claims = random.Random(seed), cluster.api, add_disks(cluster.api)
    nodes = [node.name for node in sorted(cluster.snapshot().nodes, key=lambda node: node.metadata.labels[k8s.ZONE])]
    client, outcomes = Client.from_file(google.kubeconfig), Counter()
    kinds = [ALL_KINDS[kind] for kind in ("Node", "Pod", "PersistentVolume", "PersistentVolumeClaim", "StorageClass")]
    for index in range(50):
        manifest, before = random_pod(rng, f"p{index}", claims, nodes), read_snapshot(client, kinds)
        scheduler, pod = Scheduler(before.nodes, before.pods, before), msgspec.convert(manifest, Pod)
        ours = {node for node in nodes if not scheduler.why_not(pod, node)}
        api.create(manifest)

        def judged(name=pod.name):
            found = api.get("Pod", "default", name)
            return found if found["status"].get("conditions") else None

        found = wait_until(judged, "the scheduler has judged it", pause=0.01)
        node = found["spec"].get("nodeName")
        assert node in ours if node else not ours, (found["status"]["conditions"], json.dumps(manifest))
        outcomes[bool(node)] += 1
        if not node:
            api.delete("Pod", "default", pod.name)
    assert min(outcomes[True], outcomes[False]) >= 5


def test_fits_agrees_on_a_helm_chart(google, tmp_path):
    def helm(*words):
        homes = {f"HELM_{name}_HOME": str(tmp_path / name) for name in ("CACHE", "CONFIG", "DATA")}
        return subprocess.check_output(
            [programs.helm(), *words], cwd=tmp_path, env={"HOME": str(tmp_path), **homes}, text=True
        )

    l4 = {"machineType": "g2-standard-4", "maxNodes": 1}
    made = plan(
        pools={"db": {"machineType": "n2-highmem-4", "maxNodes": 3}, "l4-spot": {**l4, "spot": True}, "l4": l4},
        classes={"inference": {"pools": ["l4-spot", "l4"], "namespaces": ["inference"]}},
    )
    helm("create", "app")
    db = yaml.safe_load(as_values(made.placements["db"], "", by_affinity=False))
    releases = {
        "placed": {**db, "replicaCount": 4, "resources": {"requests": {"cpu": "1500m"}}},
        "too-large": {**db, "resources": {"requests": {"cpu": "8"}}},
        "intolerant": {"nodeSelector": db["nodeSelector"]},
        "unplaced": {},
        "unedited": {"replicaCount": 3, "resources": {"limits": {"nvidia.com/gpu": 1}}},
    }
    specs = [made.system_pool, *made.pools.values()]
    pools = [to_api(spec) | {"name": spec.name, "initialNodeCount": spec.min_nodes} for spec in specs]
    as_planned = {
        "networkConfig": {"datapathProvider": "ADVANCED_DATAPATH"},
        "workloadIdentityConfig": {"workloadPool": "my-project.svc.id.goog"},
    }
    cluster = their_cluster(google, *pools, **as_planned)
    client, owner = Client.from_file(google.kubeconfig), Owner("test", "test")
    LiveClass("inference", ["l4-spot", "l4"], False, None).put(client, owner)
    LiveDefault("inference", "inference").put(client, owner)
    expected = {}
    for name, values in releases.items():
        (tmp_path / "values.json").write_text(json.dumps(values))
        text, namespace = (
            helm("template", name, "app", "-f", "values.json"),
            "inference" if name == "unedited" else "default",
        )
        (entry,) = fit(workloads_in(read_manifests([("helm", text)], namespace)), [], made, "stack", ()).workloads
        expected[name] = entry.placed, {use.pool: use.nodes for use in entry.uses}
        (deployment,) = (each for each in yaml.safe_load_all(text) if each and each["kind"] == "Deployment")
        deployment["metadata"]["namespace"] = namespace
        cluster.api.create(deployment)

    def seen():
        pool_of = {node.name: node.metadata.labels["gke-zero/pool"] for node in cluster.snapshot().nodes}
        hosts = {name: [] for name in releases}
        for pod in pods(cluster, ["default", "inference"]):
            hosts[pod.metadata.labels["app.kubernetes.io/instance"]] += filter(None, [pod.spec.node_name])
        return {name: (len(nodes), dict(Counter(map(pool_of.get, set(nodes))))) for name, nodes in hosts.items()}

    assert expected == {
        "placed": (4, {"db": 2}),
        "too-large": (0, {}),
        "intolerant": (0, {}),
        "unplaced": (1, {"system": 1}),
        "unedited": (2, {"l4-spot": 1, "l4": 1}),
    }
    wait_until(lambda: seen() == expected, "the scheduler agrees")
