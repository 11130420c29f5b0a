"""Tells from the key of a label, a taint or a resource who puts it on a node, and when."""

import re

from ..gke.labels import GPU_DRA_LABEL, GPU_RESOURCE, SET_BY_USERS, TPU_DRA_LABEL, TPU_RESOURCE

_RESERVED_DOMAIN = re.compile(r"(.+\.)?(kubernetes\.io|k8s\.io|gke\.io|cloud\.google\.com)(\.networks)?/")
_USERS_DOMAIN = "node-restriction.kubernetes.io/"
_LATE_LABELS = ("feature.node.kubernetes.io/", "nvidia.com/", "kubevirt.io/", "katacontainers.io/")
_START_UP_TAINT = re.compile(r"not-?ready|uninitiali[sz]ed|start-?up|^readiness\.k8s\.io/")

STARTUP_TAINT_PREFIXES = (
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
)
IGNORED_TAINT_PREFIXES = (*STARTUP_TAINT_PREFIXES, "status-taint.cluster-autoscaler.kubernetes.io/")
"""The autoscaler leaves these off its node templates."""

DRA_DRIVER_LABELS = (GPU_DRA_LABEL, TPU_DRA_LABEL, "cloud.google.com/gke-networking-dra-driver")
"""With one of these on a pool, GKE's autoscaler predicts the devices of a new node."""


def is_reserved(key: str) -> bool:
    """Whether it is under a prefix of GKE's or of Kubernetes', which users cannot set on a pool."""
    return bool(_RESERVED_DOMAIN.match(key)) and not key.startswith(_USERS_DOMAIN) and key not in SET_BY_USERS


def is_set_after_boot(label: str) -> bool:
    """Whether it is of a well-known agent that labels a running node, such as Node Feature Discovery."""
    return label.startswith(_LATE_LABELS)


def is_start_up_taint(key: str) -> bool:
    """Whether it is named like the taints that a CNI or another agent takes off once it runs."""
    return bool(_START_UP_TAINT.search(key)) and not key.startswith("node.kubernetes.io/")


def is_from_a_device_plugin(resource: str) -> bool:
    """Whether it is an extended resource other than those that GKE's autoscaler predicts."""
    return "/" in resource and resource not in (GPU_RESOURCE, TPU_RESOURCE) and not is_reserved(resource)
