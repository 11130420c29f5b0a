"""Why a pod does not fit a node."""

from enum import Enum
from typing import NamedTuple

from ..kube.quantities import describe


class Rule(Enum):
    """The scheduler's filters, each with its phrase."""

    CORDON = "the node is cordoned"
    TAINT = "it does not tolerate the taint {}"
    NODE_SELECTOR = "its nodeSelector needs {}"
    NODE_AFFINITY = "its node affinity needs {}"
    MISSING_CLAIM = "its claim {} does not exist"
    VOLUME = "its volume needs {}"
    HOST_PORT = "host port {} is taken"
    POD_AFFINITY = "its pod affinity needs {}"
    ANTI_AFFINITY = "anti-affinity keeps it from {}"
    SPREAD = "it would break its spread over {}"
    RESOURCE = "{} short"


WISHES = (Rule.NODE_SELECTOR, Rule.NODE_AFFINITY, Rule.VOLUME)
"""The rules by which a pod says where it is meant to run."""


class Misfit(NamedTuple):
    rule: Rule
    subject: str = ""
    """The taint, label, port or resource at fault."""
    short: int = 0
    """For a resource, the amount missing."""

    def __str__(self) -> str:
        is_resource = self.rule is Rule.RESOURCE
        subject = describe(self.subject, self.short) if is_resource else self.subject
        return self.rule.value.format(subject)
