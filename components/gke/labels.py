"""The labels and taints on GKE's nodes, and our own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

POOL_LABEL = "gke-zero/pool"
SYSTEM_POOL = "system"
CLUSTER_DEFAULT_CLASS = "default"
# A pool has one of these, with its owner's mark. The second is empty on a released pool that keeps POOL_LABEL.
MADE_BY_LABEL = "gke-zero/made-by"
ADOPTED_BY_LABEL = "gke-zero/adopted-by"
OWNER_LABELS = (MADE_BY_LABEL, ADOPTED_BY_LABEL)
WARM_NAMESPACE = "gke-zero-warm"
WARM_LABEL = "gke-zero/warm"  # On what keeps a pool warm, with the pool's name.
WARM_ANNOTATION = "gke-zero/warm-hours"  # On its pods: the window in words.

GKE_POOL_LABEL = "cloud.google.com/gke-nodepool"
ACCELERATOR_LABEL = "cloud.google.com/gke-accelerator"
SPOT_LABEL = "cloud.google.com/gke-spot"
PREEMPTIBLE_LABEL = "cloud.google.com/gke-preemptible"
INSTANCE_TYPE_LABEL = "node.kubernetes.io/instance-type"
HOSTNAME_LABEL = "kubernetes.io/hostname"
ZONE_LABEL = "topology.kubernetes.io/zone"
REGION_LABEL = "topology.kubernetes.io/region"
OS_LABEL = "kubernetes.io/os"
TPU_LABEL = "cloud.google.com/gke-tpu-accelerator"
TPU_TOPOLOGY_LABEL = "cloud.google.com/gke-tpu-topology"
COMPUTE_CLASS_LABEL = "cloud.google.com/compute-class"
GPU_DRA_LABEL = "cloud.google.com/gke-nvidia-gpu-dra-driver"
TPU_DRA_LABEL = "cloud.google.com/gke-tpu-dra-driver"

_RESERVED_DOMAIN = re.compile(
    r"(?!(.+\.)?node-restriction\.kubernetes\.io/)(.+\.)?(kubernetes\.io|k8s\.io|gke\.io|cloud\.google\.com)(\.networks)?/"
)
# Under a reserved prefix, yet Google's documentation tells users to put them on a pool.
SET_BY_USERS = (
    COMPUTE_CLASS_LABEL,
    GPU_DRA_LABEL,
    TPU_DRA_LABEL,
    "cloud.google.com/gke-networking-dra-driver",
    "cloud.google.com/gke-kdump-enabled",
    "cloud.google.com/gke-smt-disabled",
)

# On a namespace, these make GKE add the class's selector to new pods. The first spares DaemonSets.
DEFAULT_CLASS_LABEL = "cloud.google.com/default-compute-class-non-daemonset"
DEFAULT_CLASS_FOR_ALL_LABEL = "cloud.google.com/default-compute-class"
# GKE rejects a pod that selects a class and one of these.
REFUSED_BESIDE_A_CLASS = (SPOT_LABEL, ACCELERATOR_LABEL, INSTANCE_TYPE_LABEL, "cloud.google.com/machine-family")

GPU_RESOURCE = "nvidia.com/gpu"
TPU_RESOURCE = "google.com/tpu"

# Kubernetes' name for each effect, and the GKE API's.
API_EFFECTS = {
    "NoSchedule": "NO_SCHEDULE",
    "PreferNoSchedule": "PREFER_NO_SCHEDULE",
    "NoExecute": "NO_EXECUTE",
}


@dataclass(frozen=True, slots=True)
class Taint:
    key: str
    value: str = ""
    effect: str = "NoSchedule"

    def __str__(self) -> str:
        """kubectl's spelling."""
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"

    def toleration(self) -> dict[str, str]:
        """What a pod lists to tolerate exactly this taint."""
        return {"key": self.key, "operator": "Equal", "value": self.value, "effect": self.effect}

    @classmethod
    def from_api(cls, taint: Mapping[str, Any]) -> Self:
        effect = next((ours for ours, theirs in API_EFFECTS.items() if theirs == taint["effect"]), taint["effect"])
        return cls(taint["key"], taint.get("value") or "", effect)

    def to_api(self) -> dict[str, str]:
        return {"key": self.key, "value": self.value, "effect": API_EFFECTS[self.effect]}

    @property
    def repels(self) -> bool:
        """Whether the scheduler keeps pods off, and does not merely prefer to."""
        return self.effect != "PreferNoSchedule"


# GKE adds these itself, and rejects a pool that declares them too.
GPU_TAINT = Taint(GPU_RESOURCE, "present")
TPU_TAINT = Taint(TPU_RESOURCE, "present")
ARM_TAINT = Taint("kubernetes.io/arch", "arm64")
GVISOR_TAINT = Taint("sandbox.gke.io/runtime", "gvisor")
WINDOWS_TAINT = Taint("node.kubernetes.io/os", "windows")
QUEUED_TAINT = Taint("cloud.google.com/gke-queued", "true")
GKE_TAINTS = (GPU_TAINT, TPU_TAINT, ARM_TAINT, GVISOR_TAINT, WINDOWS_TAINT, QUEUED_TAINT)

# GKE's own Deployments tolerate these keys.
MANAGED_COMPONENTS_KEY = "components.gke.io/gke-managed-components"
CRITICAL_ADDONS_KEY = "CriticalAddonsOnly"


def region_of(location: str) -> str:
    """The region of a zone, or a region itself."""
    return "-".join(location.split("-")[:2])


def is_zone(location: str) -> bool:
    return location != region_of(location)


def is_named_like_a_system_pool(name: str) -> bool:
    return any(word in name for word in (SYSTEM_POOL, "core", "default", "main", "infra", "primary"))


def is_reserved(key: str) -> bool:
    """Whether it is under a prefix of GKE's or of Kubernetes', which users cannot set on a pool."""
    return bool(_RESERVED_DOMAIN.match(key)) and key not in SET_BY_USERS
