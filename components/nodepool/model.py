"""One description of a node pool, whoever made it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

from ..gke.allocatable import DEFAULT_MAX_PODS, Allocatable, allocatable
from ..gke.hardware import GPU_PARTITIONS, hosts_in
from ..gke.labels import ADOPTED_BY_LABEL, COMPUTE_CLASS_LABEL, MADE_BY_LABEL, POOL_LABEL, Taint
from ..gke.machines import architecture, family, machine

DEFAULT_DISK_GB = 100
ZONES_IN_A_REGION = 3  # A regional pool that names no zones gets three.
_WITHOUT_SMT = ("t2d", "h3", "h4d", "ct6e-standard-8t")  # As on Arm, each of their vCPUs is a whole core.

# A name that is too long ends in a hash, before Pulumi's own suffix.
_AUTO_NAMED = r"((^|-){}|-[0-9a-f]{{6}})-[0-9a-f]{{7}}$"


class Provisioning(Enum):
    """The values are those of the node label gke-provisioning."""

    ON_DEMAND = "standard"
    SPOT = "spot"
    PREEMPTIBLE = "preemptible"
    FLEX_START = "flex-start"


class Image(Enum):
    COS = "cos"
    UBUNTU = "ubuntu"
    WINDOWS = "windows"


@dataclass(frozen=True)
class Gpu:
    type: str
    count: int  # A fraction of a GPU, as the small g4 types have, counts as one.
    shared_clients: int = 1
    sharing: str = "timeSharing"  # Or mps. It applies only with several clients.
    partition_size: str | None = None
    driver: str = "default"  # Or latest, or none.

    @property
    def units(self) -> int:
        """How many nvidia.com/gpu a node offers: one for each client of each partition."""
        partitions = GPU_PARTITIONS.get(self.type, {}).get(self.partition_size or "", 1)
        return self.count * partitions * self.shared_clients


@dataclass(frozen=True)
class Tpu:
    type: str | None  # None for a machine type that our table lacks.
    chips: int  # On one node.
    topology: str | None = None
    workload_policy: str | None = None

    @property
    def hosts(self) -> int:
        """The nodes that make up the topology. Several are a slice, which starts and stops as one."""
        return hosts_in(self.topology or "", self.chips)


@dataclass(frozen=True)
class Pool:
    name: str  # The value of our label, or else GKE's name for it.
    machine_type: str
    min_nodes: int = 0  # Both counts are totals over all zones.
    max_nodes: int = 1
    autoscales: bool = True
    zones: tuple[str, ...] = ()  # Empty where GKE chooses.
    limits_by_zone: bool = False  # Whether GKE holds each zone to its share of the counts.
    gke_name: str | None = None  # None until it is made.

    provisioning: Provisioning = Provisioning.ON_DEMAND
    queued: bool = False
    reservation: str | None = None  # any, none, or a reservation's name or path.
    hourly_price: float | None = None  # The user's own for a whole node. It is in no field at Google.
    spare: int = 0  # Empty nodes that placeholders keep at all hours. Nor is this.

    threads_per_core: int | None = None  # None is as many as the machine has.
    disk_size_gb: int = DEFAULT_DISK_GB
    disk_type: str | None = None  # None is the machine family's default.
    local_ssds: int = 0  # Those that back ephemeral storage.
    block_ssds: int = 0  # Raw NVMe devices.
    scsi_ssds: int = 0  # Mounted as volumes.
    cache_ssds: int = 0  # For GKE Data Cache.

    gpu: Gpu | None = None
    tpu: Tpu | None = None

    image: Image | None = None  # None is GKE's choice, which is COS.
    windows_version: str | None = None
    image_streaming: bool = False
    version: str | None = None
    gvisor: bool = False
    runtime_class: str | None = None  # For its placement. Only the setting `sandbox` gives one.
    confidential: str | None = None  # SEV, SEV_SNP or TDX.
    hugepages_2m: int = 0
    hugepages_1g: int = 0

    labels: Mapping[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()  # As declared; see node_taints.
    arm_taint: bool = True  # Whether GKE taints the nodes if they are Arm.
    resource_labels: Mapping[str, str] = field(default_factory=dict)

    max_pods: int = DEFAULT_MAX_PODS
    private_nodes: bool | None = None
    workload_identity: bool = False
    service_account: Any = None  # An address, or an Output of one.

    @property
    def spot(self) -> bool:
        """Whether Google may take the nodes back at any time, and bills them at Spot prices."""
        return self.provisioning in (Provisioning.SPOT, Provisioning.PREEMPTIBLE)

    @property
    def short_lived(self) -> bool:
        """Whether its nodes have a maximum run duration."""
        return self.queued or self.provisioning is Provisioning.FLEX_START

    @property
    def zone_count(self) -> int:
        return len(self.zones) or ZONES_IN_A_REGION

    @property
    def windows(self) -> bool:
        return self.image is Image.WINDOWS

    @property
    def is_made_by_us(self) -> bool:
        """Whether a gke-zero stack made this live pool. One from before 1.2 has no mark, so its name must tell."""
        if MADE_BY_LABEL in self.labels or ADOPTED_BY_LABEL in self.labels:
            return MADE_BY_LABEL in self.labels
        return POOL_LABEL in self.labels and bool(
            re.search(_AUTO_NAMED.format(re.escape(self.name)), self.gke_name or "")
        )

    @property
    def owner_mark(self) -> str | None:
        """The mark of the component that made or adopted this live pool."""
        return self.labels.get(MADE_BY_LABEL) or self.labels.get(ADOPTED_BY_LABEL) or None

    @property
    def compute_class(self) -> str | None:
        """The ComputeClass that its label joins it to."""
        return self.labels.get(COMPUTE_CLASS_LABEL) or None

    @property
    def is_slice(self) -> bool:
        return self.tpu is not None and self.tpu.hosts > 1

    @property
    def named_reservation(self) -> str | None:
        return None if self.reservation in ("any", "none") else self.reservation

    @property
    def all_ssds(self) -> int:
        return self.local_ssds + self.block_ssds + self.scsi_ssds + self.cache_ssds

    @property
    def hugepages_mib(self) -> int:
        return 2 * self.hugepages_2m + 1024 * self.hugepages_1g

    @property
    def has_smt(self) -> bool:
        """Whether its machine type has two vCPUs on each core, unless `threads_per_core` is 1."""
        name, known = self.machine_type, machine(self.machine_type)
        if known and (known.shared_core or known.vcpus < 2):
            return False
        return architecture(name) != "arm64" and family(name) not in _WITHOUT_SMT and name not in _WITHOUT_SMT

    def allocatable(self) -> Allocatable | None:
        """The CPU and memory that one node offers its pods. None for a machine type that our table lacks."""
        known = machine(self.machine_type)
        if known is None:
            return None
        if self.threads_per_core == 1 and self.has_smt:
            known = replace(known, vcpus=known.vcpus // 2)
        room = allocatable(
            known,
            max_pods=self.max_pods,
            image_streaming=self.image_streaming,
            version=self.version,
            ubuntu=self.image is Image.UBUNTU,
            windows=self.windows,
        )
        return Allocatable(room.cpu_milli, max(0, room.memory_mib - self.hugepages_mib))
