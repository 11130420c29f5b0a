"""The changes that a review lists: their kinds, worst first, and their causes."""

from dataclasses import dataclass
from enum import Enum

ACTION_DONE = {"create": "is created.", "update": "is updated.", "replace": "is replaced.", "delete": "is deleted."}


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


Verdict = tuple[ChangeKind, str]
"""A change's kind and its consequence."""


@dataclass(frozen=True)
class Cause:
    setting: str
    """As the user writes it: a setting of gke-zero, or in a plain program the provider's field."""
    field: str
    before: str | None = None
    """None, like `after`, where the value might be confidential."""
    after: str | None = None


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
