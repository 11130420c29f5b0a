"""A stack and manifests for it."""

from sandbox.cluster.manifests import container, workload

STACK = """\
config:
  location: us-central1-a
  pools:
    db: {machineType: n2-highmem-4, maxNodes: 10}
    l4-spot: {machineType: g2-standard-4, maxNodes: 2, spot: true}
    l4: {machineType: g2-standard-4, maxNodes: 2}
    slice: {machineType: ct5lp-hightpu-4t, tpu: {topology: 2x4}}
  classes:
    inference: {pools: [l4-spot, l4], namespaces: [vendor]}
"""
TOLERATION = {"key": "gke-zero/pool", "operator": "Equal", "value": "db", "effect": "NoSchedule"}
DB = {"nodeSelector": {"gke-zero/pool": "db"}, "tolerations": [TOLERATION]}
GPU = {"name": "main", "resources": {"limits": {"nvidia.com/gpu": 1}}}
SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"


def app(cpu="1", replicas=1, namespace="default", name="web", **pod):
    return workload(name, namespace, pod={"containers": [container(cpu)], **pod}, replicas=replicas)


def job(*containers, **spec):
    template = {"spec": {"restartPolicy": "Never", "containers": [*containers], **DB}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}, "spec": {"template": template, **spec}}


def annotated(manifest):
    manifest["spec"]["template"].setdefault("metadata", {})["annotations"] = {SAFE: "false"}
    return manifest


def nodes(entry):
    return {use["pool"]: use["nodes"] for use in entry["uses"]}


def custom(api_version, kind, spec, name="x", **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}
