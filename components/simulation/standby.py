"""The nodes that GKE keeps for a CapacityBuffer. The markers are those of GoogleCloudPlatform/cluster-autoscaler."""

from ..kube.objects import Node

STANDBY_PREFIX = "buffer.gke.io/standby-capacity-"
_LABEL, _SUSPENDED_TAINT = f"{STANDBY_PREFIX}node", f"{STANDBY_PREFIX}node-suspended"


def is_on_standby(node: Node) -> bool:
    return node.metadata.labels.get(_LABEL) == "true"


def is_suspended(node: Node) -> bool:
    """Whether its VM is suspended. Such a node is cordoned and not Ready, and nothing is wrong with it."""
    if any(taint.key == _SUSPENDED_TAINT for taint in node.spec.taints):
        return True
    return any(each.type == "Suspended" and each.status == "True" for each in node.status.conditions)
