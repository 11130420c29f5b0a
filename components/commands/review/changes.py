"""What a change is, and how bad each kind is."""

from dataclasses import dataclass
from enum import Enum

from .causes import Cause


class ChangeKind(Enum):
    """What a change does to a cluster, worst first."""

    CLUSTER_DELETED = "cluster-deleted"
    CLUSTER_REPLACED = "cluster-replaced"
    DATA_DELETED = "data-deleted"
    POOL_DELETED = "pool-deleted"
    POOL_REPLACED = "pool-replaced"
    NETWORK_INTERRUPTED = "network-interrupted"
    NODES_RECREATED = "nodes-recreated"
    NODES_REMOVED = "nodes-removed"
    ACCESS_CUT = "access-cut"
    CONTROL_PLANE_DOWN = "control-plane-down"
    ADD_ON_REMOVED = "add-on-removed"
    PODS_SHUT_OUT = "pods-shut-out"
    PODS_MOVED = "pods-moved"
    SYSTEM_PODS_RESTART = "system-pods-restart"
    SECURITY_WEAKENED = "security-weakened"
    MAY_DISRUPT = "may-disrupt"  # A change to a cluster or a pool that we cannot judge.
    HARMLESS = "harmless"
    NOT_JUDGED = "not-judged"

    @property
    def disruptive(self) -> bool:
        """Whether `review` exits 1 on it."""
        return self not in (ChangeKind.HARMLESS, ChangeKind.NOT_JUDGED)


@dataclass(frozen=True)
class Change:
    """One line of a review: '<noun> <name> <consequence>'. Only the name and the causes hold users' text."""

    kind: ChangeKind
    urn: str
    noun: str
    name: str
    consequence: str
    causes: tuple[Cause, ...] = ()
    running_pods: str | None = None  # What the preview found of the pods on a pool. It holds users' text too.
