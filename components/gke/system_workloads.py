"""What GKE runs on a cluster of its own accord, and how that grows with the cluster.

Requests are from public dumps of 1.29 and 1.36 clusters. Calico's are estimates: no dump gave them.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import ceil

from .versions import parse_version

SYSTEM_NAMESPACE = "kube-system"
SYSTEM_NAMESPACES = (SYSTEM_NAMESPACE, "gmp-system", "gke-managed-cim")
GKE_NAMESPACES = (SYSTEM_NAMESPACE, "gmp-system", "gke-gmp-system", "gke-managed-.+")  # As regular expressions.
DNS = "kube-dns"
TYPHA_PORT = 5473

# (nodes in the cluster, replicas from there on). Konnectivity's steps past 6 are unconfirmed.
_KONNECTIVITY_STEPS = (*((nodes, nodes) for nodes in range(1, 7)), (10, 8), (100, 12), (250, 18), (500, 25))
_TYPHA_STEPS = ((1, 1), (2, 2), (100, 3), (250, 4), (500, 5), (1000, 6), (1500, 7), (2000, 8))


@dataclass(frozen=True)
class Addons:
    """The cluster's choices that decide which system pods it runs."""

    dataplane_v2: bool = True
    calico: bool = False
    workload_identity: bool = True
    managed_prometheus: bool = True
    http_load_balancing: bool = True
    filestore: bool = False
    node_local_dns: bool = True
    version: str | None = None


@dataclass(frozen=True)
class SystemWorkload:
    name: str
    cpu_milli: int
    memory_mib: int
    replicas: int = 1
    namespace: str = SYSTEM_NAMESPACE
    kind: str = "Deployment"
    host_port: int | None = None


def addons_seen(pods: Collection[str], kubelet_versions: Iterable[str]) -> Addons:
    """A cluster's add-ons, by the names of its system pods. With no networking pod among them, GKE's defaults."""

    def runs(prefix: str) -> bool:
        return any(name.startswith(prefix) for name in pods)

    version = max(kubelet_versions, key=parse_version, default="") or None
    if not (runs("anetd") or runs("kube-proxy")):
        return Addons(version=version)
    return Addons(
        dataplane_v2=runs("anetd"),
        calico=runs("calico-node"),
        workload_identity=runs("gke-metadata-server"),
        managed_prometheus=runs("collector"),
        http_load_balancing=runs("l7-default-backend"),
        filestore=runs("filestore-node"),
        node_local_dns=runs("node-local-dns"),
        version=version,
    )


def system_workloads(addons: Addons, nodes: int = 1, cores: int = 1) -> list[SystemWorkload]:
    """The Deployments and StatefulSets of a cluster with this many nodes and cores, tainted or not."""
    # A channel may deliver any version, so without one assume the older, larger kube-dns.
    dns_requests = (110, 115) if parse_version(addons.version) >= (1, 36) else (265, 140)
    dns_replicas = max(ceil(cores / 256), ceil(nodes / 16), min(nodes, 2), 1)
    scraped = max(nodes, 5)
    workloads = [
        SystemWorkload(DNS, *dns_requests, dns_replicas),
        SystemWorkload("kube-dns-autoscaler", 20, 10),
        SystemWorkload("konnectivity-agent", 15, 60, _step(_KONNECTIVITY_STEPS, nodes)),
        SystemWorkload("konnectivity-agent-autoscaler", 10, 10),
        SystemWorkload("metrics-server", 40 + ceil(scraped / 2), 35 + 4 * scraped),
        SystemWorkload("event-exporter-gke", 3, 100),
    ]
    if addons.http_load_balancing:
        workloads.append(SystemWorkload("l7-default-backend", 10, 20))
    if addons.dataplane_v2:
        workloads.append(SystemWorkload("antrea-controller-horizontal-autoscaler", 10, 0))
    if addons.filestore:
        workloads.append(SystemWorkload("filestore-lock-release-controller", 10, 40))
    if addons.calico:
        workloads += [
            SystemWorkload("calico-typha", 200, 0, _step(_TYPHA_STEPS, nodes), host_port=TYPHA_PORT),
            SystemWorkload("calico-typha-horizontal-autoscaler", 10, 0),
            SystemWorkload("calico-typha-vertical-autoscaler", 0, 0),
            SystemWorkload("calico-node-vertical-autoscaler", 0, 0),
        ]
    if addons.managed_prometheus:
        workloads += [
            SystemWorkload("kube-state-metrics", 105, 130, 1, "gke-managed-cim", "StatefulSet"),
            SystemWorkload("gmp-operator", 1, 16, 1, "gmp-system"),
            SystemWorkload("rule-evaluator", 2, 20, 0, "gmp-system"),
            SystemWorkload("alertmanager", 2, 20, 0, "gmp-system", "StatefulSet"),
        ]
    return workloads


def node_agents(addons: Addons, nodes: int = 1, gpu: bool = False) -> list[SystemWorkload]:
    """The pods that run on every node."""
    calico_cpu = min(500, 100 + 20 * (nodes // 10))  # Its autoscaler grows it with the cluster.
    agents = [
        ("anetd", 205, 230, addons.dataplane_v2),
        ("kube-proxy", 100, 0, not addons.dataplane_v2),
        ("fluentbit-gke", 105, 230, True),
        ("gke-metrics-agent", 21, 145, True),
        ("gke-metadata-server", 100, 100, addons.workload_identity),
        ("netd", 8, 65, True),
        ("pdcsi-node", 15, 50, True),
        ("node-local-dns", 30, 50, addons.node_local_dns),
        ("collector", 5, 35, addons.managed_prometheus),
        ("calico-node", calico_cpu, 0, addons.calico),
        ("ip-masq-agent", 10, 16, addons.calico),
        ("filestore-node", 25, 160, addons.filestore),
        ("nvidia-gpu-device-plugin", 150, 80, gpu),
    ]
    return [
        SystemWorkload(name, cpu, memory, 1, "gmp-system" if name == "collector" else SYSTEM_NAMESPACE, "DaemonSet")
        for name, cpu, memory, runs in agents
        if runs
    ]


def _step(steps: tuple[tuple[int, int], ...], nodes: int) -> int:
    return max((replicas for threshold, replicas in steps if nodes >= threshold), default=1)
