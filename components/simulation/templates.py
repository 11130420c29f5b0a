"""Node templates: the node that the autoscaler expects a pool to add, and what a running node gets only later."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from dataclasses import replace as with_fields
from functools import cached_property

from msgspec.structs import replace

from ..gke.labels import (
    GPU_DRA_LABEL,
    GPU_RESOURCE,
    HOSTNAME_LABEL,
    TPU_DRA_LABEL,
    TPU_RESOURCE,
    WINDOWS_TAINT,
    Taint,
    is_reserved,
)
from ..gke.system_workloads import Addons
from ..kube.objects import Condition, DaemonSet, Metadata, Node, NodeInfo, NodeSpec, NodeStatus, Pod
from ..kube.podspec import Affinity
from ..kube.quantities import CPU
from ..nodepool.model import Pool
from ..nodepool.node import node_of, pool_from_node
from .limits import Group, pool_of, zone_of
from .standby import STANDBY_PREFIX

_LATE_LABELS = ("feature.node.kubernetes.io/", "nvidia.com/", "kubevirt.io/", "katacontainers.io/")
_START_UP_TAINT = re.compile(r"not-?ready|uninitiali[sz]ed|start-?up|^readiness\.k8s\.io/")

STARTUP_TAINT_PREFIXES = (
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
)
IGNORED_TAINT_PREFIXES = (*STARTUP_TAINT_PREFIXES, "status-taint.cluster-autoscaler.kubernetes.io/")
"""The autoscaler leaves these off its node templates."""

# Taints for one node's passing state, which a new node will not have.
PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "cloud.google.com/impending-node-termination",
    STANDBY_PREFIX,
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    *IGNORED_TAINT_PREFIXES,
)
DRA_DRIVER_LABELS = (GPU_DRA_LABEL, TPU_DRA_LABEL, "cloud.google.com/gke-networking-dra-driver")
"""With one of these on a pool, GKE's autoscaler predicts the devices of a new node."""


@dataclass(frozen=True)
class Template:
    """One pool in one zone."""

    node: Node
    group: Group | None = None
    """Its limits, where known."""
    residents: Sequence[Pod] = ()
    """Pods that a new node starts with, beyond those of the DaemonSets that were read."""
    described: Pool | None = None

    @cached_property
    def spec(self) -> Pool:
        """The pool's description, or what the node shows of it."""
        return self.described or pool_like(self.node)

    @property
    def pool(self) -> str:
        return pool_of(self.node)

    @property
    def zone(self) -> str:
        return zone_of(self.node)


def template_node(pool: Pool, zone: str, name: str | None = None, addons: Addons | None = None) -> Node | None:
    """A Ready node of this pool. None for a machine type whose size we do not know."""
    node = node_of(pool, zone, addons)
    if CPU not in node.allocatable:
        return None
    name = name or _new_name(pool.name, zone)
    return Node(
        Metadata(name, labels={**node.labels, HOSTNAME_LABEL: name}),
        NodeSpec(node.taints),
        NodeStatus(dict(node.allocatable), (Condition("Ready", "True"),), NodeInfo(pool.version or "")),
    )


def pool_like(node: Node) -> Pool:
    return with_fields(pool_from_node(node.metadata.labels, node.spec.taints, node.allocatable()), name=pool_of(node))


def node_like(node: Node, zone: str) -> Node:
    """A new node like a running one, in the given zone."""
    labels = {key: zone if key.endswith("/zone") else value for key, value in node.metadata.labels.items()}
    taints = tuple(taint for taint in node.spec.taints if _lasts(taint))
    return renamed(Node(Metadata(labels=labels), NodeSpec(taints), node.status), _new_name(pool_of(node), zone))


def fresh_node(node: Node, index: int) -> Node:
    """One of several new nodes like a running one, in its zone."""
    sibling = node_like(node, zone_of(node))
    return renamed(sibling, f"{sibling.name}-{index}")


def renamed(node: Node, name: str) -> Node:
    """A copy of the node with another name and hostname label."""
    metadata = replace(node.metadata, name=name, labels={**node.metadata.labels, HOSTNAME_LABEL: name})
    return replace(node, metadata=metadata)


def daemon_pods(daemon_sets: Iterable[DaemonSet]) -> list[Pod]:
    """One pod of each DaemonSet, to be tried on a new node."""
    return [each.new_pod(each.name) for each in daemon_sets if each.metadata.deletion_timestamp is None]


def unbound(pod: Pod) -> Pod:
    """A copy of a DaemonSet or static pod, freed from the node that it was made for."""
    return replace(pod, spec=replace(pod.spec, node_name="", affinity=Affinity()))


def _lasts(taint: Taint) -> bool:
    return taint.key == WINDOWS_TAINT.key or not taint.key.startswith(PASSING_TAINTS)


def _new_name(pool: str, zone: str) -> str:
    return f"new-node-of-{pool}-in-{zone}"


def is_set_after_boot(label: str) -> bool:
    """Whether it is of a well-known agent that labels a running node, such as Node Feature Discovery."""
    return label.startswith(_LATE_LABELS)


def is_start_up_taint(key: str) -> bool:
    """Whether it is named like the taints that a CNI or another agent takes off once it runs."""
    return bool(_START_UP_TAINT.search(key)) and not key.startswith("node.kubernetes.io/")


def is_from_a_device_plugin(resource: str) -> bool:
    """Whether it is an extended resource other than those that GKE's autoscaler predicts."""
    return "/" in resource and resource not in (GPU_RESOURCE, TPU_RESOURCE) and not is_reserved(resource)
