"""Manifests for GKE's system workloads, in the shapes that real clusters show, and for users' own."""

from typing import Any

from components.gke import labels as keys
from components.gke.system_workloads import DNS, SystemWorkload

from .api import Json

METRICS_SERVER = "metrics-server"

_LINUX, _BETA_LINUX = {"kubernetes.io/os": "linux"}, {"beta.kubernetes.io/os": "linux"}
_TOLERATED = {
    "M": keys.MANAGED_COMPONENTS_KEY,
    "C": keys.CRITICAL_ADDONS_KEY,
    "A": keys.ARM_TAINT.key,
    "G": keys.GVISOR_TAINT.key,
}
_SAFE_TO_EVICT = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
# Name: its pods' label, its own nodeSelector, and what it tolerates.
_SHAPES: dict[str, tuple[str, dict[str, str], str]] = {
    DNS: (DNS, _LINUX, "CMA"),
    "kube-dns-autoscaler": ("kube-dns-autoscaler", _LINUX, "CM"),
    "konnectivity-agent": ("konnectivity-agent", _BETA_LINUX, "CMG"),
    "konnectivity-agent-autoscaler": ("konnectivity-agent-autoscaler", _BETA_LINUX, "CM"),
    METRICS_SERVER: (METRICS_SERVER, _LINUX, "CM"),
    "event-exporter-gke": ("event-exporter", _LINUX, "M"),
    "l7-default-backend": ("glbc", {}, "M"),
    "calico-typha": ("calico-typha", {}, "C"),
    "calico-typha-horizontal-autoscaler": ("calico-typha-autoscaler", {}, ""),
    "calico-typha-vertical-autoscaler": ("calico-typha-autoscaler", {}, ""),
    "calico-node-vertical-autoscaler": ("calico-node-autoscaler", {}, ""),
    "kube-state-metrics": ("gke-managed-kube-state-metrics", {}, "M"),
    "gmp-operator": ("gmp-operator", {}, "MA"),
    "rule-evaluator": ("rule-evaluator", {}, "MA"),
    "alertmanager": ("alertmanager", {}, "MA"),
}


def container(cpu: str = "10m", memory: str = "16Mi", **fields: Any) -> Json:
    return {
        "name": "main",
        "image": "none",
        "resources": {"requests": {"cpu": cpu, "memory": memory}},
        **fields,
    }


def workload(
    name: str,
    namespace: str = "default",
    kind: str = "Deployment",
    labels: dict[str, str] | None = None,
    pod: Json | None = None,
    **spec: Any,
) -> Json:
    """A workload's manifest. `pod` holds fields of the pod's spec."""
    labels = labels or {"app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container()], **(pod or {})}}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"selector": {"matchLabels": labels}, "template": template, **spec},
    }


def system_workload(load: SystemWorkload, metrics_version: str) -> Json:
    app, selector, tolerated = _SHAPES.get(load.name, (load.name, {}, "M"))
    labels = {"k8s-app" if load.namespace == "kube-system" else "app.kubernetes.io/name": app}
    ports = [{"containerPort": load.host_port, "hostPort": load.host_port}] if load.host_port else []
    pod: Json = {
        "containers": [container(f"{load.cpu_milli}m", f"{load.memory_mib}Mi", ports=ports)],
        "nodeSelector": selector,
        "tolerations": [{"key": _TOLERATED[letter], "operator": "Exists"} for letter in tolerated],
    }
    name = load.name
    spec: Json = {"replicas": load.replicas}
    if load.kind == "DaemonSet":
        pod |= {"tolerations": [{"operator": "Exists"}], "priorityClassName": "system-node-critical"}
        if "nvidia" in name:
            has_gpu = {"matchExpressions": [{"key": keys.ACCELERATOR_LABEL, "operator": "Exists"}]}
            required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [has_gpu]}}
            pod["affinity"] = {"nodeAffinity": required}
        spec = {}
    elif name == DNS:
        apart = {"labelSelector": {"matchLabels": labels}, "topologyKey": keys.HOSTNAME_LABEL}
        preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}]}
        pod["affinity"] = {"podAntiAffinity": preferred}
        spec["strategy"] = {"rollingUpdate": {"maxSurge": "10%", "maxUnavailable": 0}}
    elif name == METRICS_SERVER:
        name, labels["version"] = f"{name}-{metrics_version}", metrics_version
        pod["volumes"] = [{"name": "tmp", "emptyDir": {}}]
    elif name == "event-exporter-gke":
        pod["volumes"] = [{"name": "certs", "hostPath": {"path": "/etc/ssl/certs"}}]
    manifest = workload(name, load.namespace, load.kind, labels, pod, **spec)
    manifest["metadata"]["labels"] = {"addonmanager.kubernetes.io/mode": "Reconcile"}
    if name.startswith("konnectivity"):
        manifest["spec"]["template"]["metadata"]["annotations"] = _SAFE_TO_EVICT
    return manifest


def budget(name: str, labels: dict[str, str], namespace: str = "kube-system", **limit: Any) -> Json:
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"selector": {"matchLabels": labels}, **(limit or {"maxUnavailable": 1})},
    }


def namespace(name: str) -> Json:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def gvisor_runtime_class() -> Json:
    key = "sandbox.gke.io/runtime"
    toleration = {"key": key, "operator": "Equal", "value": "gvisor", "effect": "NoSchedule"}
    return {
        "apiVersion": "node.k8s.io/v1",
        "kind": "RuntimeClass",
        "metadata": {"name": "gvisor"},
        "handler": "gvisor",
        "scheduling": {"nodeSelector": {key: "gvisor"}, "tolerations": [toleration]},
    }
