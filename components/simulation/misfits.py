"""The reasons why a pod does not fit a node."""

from enum import Enum
from typing import NamedTuple

from ..kube.objects import Node
from ..kube.quantities import describe
from ..kube.selectors import NodeSelector, NodeSelectorTerm


class Rule(Enum):
    """The scheduler's filters, each with its phrase."""

    CORDON = "the node is cordoned"
    TAINT = "it does not tolerate the taint {}"
    NODE_SELECTOR = "its nodeSelector needs {}"
    NODE_AFFINITY = "its node affinity needs {}"
    MISSING_PVC = "its PVC {} does not exist"
    UNBOUND_PVC = "its PVC {} is unbound"
    LOCAL_PVC = "its PVC {} needs a local volume"
    VOLUME = "its volume needs {}"
    HOST_PORT = "host port {} is taken"
    POD_AFFINITY = "its pod affinity needs {}"
    ANTI_AFFINITY = "anti-affinity keeps it from {}"
    SPREAD = "it would break its spread over {}"
    RESOURCE = "{} short"
    # The autoscaler's own, for a node that does not exist yet.
    DEVICE_CLAIM = "it claims a device ({}), and the pool has no node to publish one"
    QUEUE = "the pool grows only for a ProvisioningRequest, and the pod consumes none"
    CLASS = "its ComputeClass {} does not list the pool"

    __hash__ = object.__hash__  # Enum's own runs in Python, and misfits are hashed for each pod and pool.


SELECTOR_RULES = (Rule.NODE_SELECTOR, Rule.NODE_AFFINITY, Rule.VOLUME)
"""The rules by which a pod says where it is meant to run."""


class Misfit(NamedTuple):
    rule: Rule
    subject: str = ""
    """The taint, label, port or resource at fault."""
    short: int = 0
    """For a resource, the amount missing."""
    selector: NodeSelector | None = None
    """For the selector rules, what the node does not meet."""

    def on(self, node: Node) -> "Misfit":
        """The misfit without the parts of a node affinity that this node does meet."""
        if self.rule is not Rule.NODE_AFFINITY or self.selector is None:
            return self
        labels = node.metadata.labels
        terms = (
            NodeSelectorTerm(
                tuple(e for e in term.match_expressions if not e.accepts(labels.get(e.key))), term.match_fields
            )
            for term in self.selector.node_selector_terms
        )
        unmet = NodeSelector(tuple(dict.fromkeys(terms)))
        return Misfit(self.rule, str(unmet), selector=unmet)

    def __str__(self) -> str:
        is_resource = self.rule is Rule.RESOURCE
        subject = describe(self.subject, self.short) if is_resource else self.subject
        return self.rule.value.format(subject)
