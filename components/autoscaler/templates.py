"""The node that a pool would add, as the autoscaler imagines it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ..gke.labels import GPU_RESOURCE, HOSTNAME_LABEL
from ..gke.pools import PoolSpec
from ..kube.objects import Condition, DaemonSet, Metadata, Node, NodeInfo, NodeSpec, NodeStatus, Pod
from ..kube.podspec import Affinity
from ..kube.quantities import CPU, EPHEMERAL_STORAGE, MEMORY, PODS, Quantity
from .limits import Group, pool_of, zone_of

_LOCAL_SSD_GIB = 375
# Taints that tell of one node's state, which a new node will not share.
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "cloud.google.com/impending-node-termination",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
)


@dataclass(frozen=True)
class Template:
    """One pool in one zone."""

    node: Node
    group: Group | None = None
    """Its limits, where known."""
    residents: Sequence[Pod] = ()
    """Pods that a new node starts with, beyond those of the DaemonSets that were read."""

    @property
    def pool(self) -> str:
        return pool_of(self.node)

    @property
    def zone(self) -> str:
        return zone_of(self.node)


def template_node(pool: PoolSpec, zone: str, name: str | None = None) -> Node | None:
    """A Ready node of this pool. None for a machine type whose size we do not know."""
    size = pool.allocatable()
    if size is None:
        return None
    allocatable: dict[str, Quantity] = {
        CPU: f"{size.cpu_milli}m",
        MEMORY: f"{size.memory_mib}Mi",
        PODS: str(pool.max_pods),
        EPHEMERAL_STORAGE: f"{_ephemeral_storage_mib(pool)}Mi",
    }
    if pool.gpu:
        allocatable[GPU_RESOURCE] = str(math.ceil(pool.gpu.count) * pool.gpu.shared_clients)
    name = name or _new_name(pool.name, zone)
    return Node(
        Metadata(name, labels={**pool.node_labels(zone), HOSTNAME_LABEL: name}),
        NodeSpec(pool.node_taints()),
        NodeStatus(allocatable, (Condition("Ready", "True"),), NodeInfo(pool.version or "")),
    )


def node_like(node: Node, zone: str) -> Node:
    """A fresh sibling of a running node, in any zone."""
    name = _new_name(pool_of(node), zone)
    labels = {key: zone if key.endswith("/zone") else value for key, value in node.metadata.labels.items()}
    taints = tuple(taint for taint in node.spec.taints if not taint.key.startswith(_PASSING_TAINTS))
    return Node(Metadata(name, labels={**labels, HOSTNAME_LABEL: name}), NodeSpec(taints), node.status)


def daemon_pods(daemon_sets: Iterable[DaemonSet]) -> list[Pod]:
    """One pod of each DaemonSet, to be tried on a new node."""
    return [each.new_pod(each.name) for each in daemon_sets if each.metadata.deletion_timestamp is None]


def unbound(pod: Pod) -> Pod:
    """A copy of a DaemonSet or static pod, freed from the node that it was made for."""
    return replace(pod, spec=replace(pod.spec, node_name="", affinity=Affinity()))


def _new_name(pool: str, zone: str) -> str:
    return f"new-node-of-{pool}-in-{zone}"


def _ephemeral_storage_mib(pool: PoolSpec) -> int:
    """An estimate from GKE's documented reserve: a tenth for eviction, and a share for the system."""
    if pool.local_ssds:
        file_system = pool.local_ssds * _LOCAL_SSD_GIB * 0.98
        reserved = min(25.0 + 25 * pool.local_ssds, 100)
    else:
        # The image's partitions take the rest: a 100 GB disk shows 94.3 GiB.
        file_system = pool.disk_size_gb * 0.984 - 4.15
        reserved = min(pool.disk_size_gb * 0.5, 6 + pool.disk_size_gb * 0.35, 100)
    return max(0, int((file_system * 0.9 - reserved) * 1024))
