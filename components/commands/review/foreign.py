"""Judges GKE clusters and pools that another provider manages, whose fields we do not read."""

import re

from .changes import Change, ChangeKind
from .preview import Step

# google-native, and Google's Terraform provider under Pulumi's dynamic bridge.
_GKE_TYPE = re.compile(
    r"google-native:container/\w+:(?P<native>Cluster|NodePool)"
    r"|google(-beta)?:index/\w+:Container(?P<bridged>Cluster|NodePool)"
)
_KINDS = {
    ("Cluster", "delete"): ChangeKind.CLUSTER_DELETED,
    ("Cluster", "replace"): ChangeKind.CLUSTER_REPLACED,
    ("Pool", "delete"): ChangeKind.POOL_DELETED,
    ("Pool", "replace"): ChangeKind.POOL_REPLACED,
}
_LOST = {
    "Cluster": "every node, workload and Kubernetes object in it is lost.",
    "Pool": "every node is deleted and its pods are evicted.",
}


def foreign_noun(step: Step) -> str | None:
    """Cluster or Pool, for a resource that is one under another provider."""
    found = _GKE_TYPE.fullmatch(step.type)
    return (found["native"] or found["bridged"]).removeprefix("Node") if found else None


def judge_foreign(step: Step, noun: str) -> Change:
    action = str(step.action)
    if kind := _KINDS.get((noun, action)):
        return Change(kind, step.urn, noun, step.name, f"is {action}d: {_LOST[noun]}")
    if action == "create":
        return Change(ChangeKind.HARMLESS, step.urn, noun, step.name, "is created.")
    consequence = "is updated by a provider whose fields review cannot read. That may recreate nodes."
    return Change(ChangeKind.MAY_DISRUPT, step.urn, noun, step.name, consequence)
