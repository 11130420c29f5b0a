"""What each machine type can take: boot disks, local SSDs, GPUs and TPUs."""

import math
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from .machines import family, machine, machine_names, needs_hyperdisk
from .tables import table

# N1 alone takes attached GPUs. For each count that GKE offers: the most vCPUs that may go with it.
ATTACHED_GPUS = {
    "nvidia-tesla-t4": {1: 48, 2: 48, 4: 96},
    "nvidia-tesla-p4": {1: 24, 2: 48, 4: 96},
    "nvidia-tesla-v100": {1: 12, 2: 24, 4: 48, 8: 96},
}
RETIRED_GPUS = ("nvidia-tesla-k80", "nvidia-tesla-p100")
GPUS_ENDING = {"nvidia-tesla-t4": "2027-08-01", "nvidia-tesla-p4": "2027-08-01"}
RETIRED_MACHINES = ("f1-micro",)
NEVER_ON_DEMAND = ("a3-highgpu-1g", "a3-highgpu-2g", "a3-highgpu-4g")

# How many partitions of each size one GPU gives. From GoogleCloudPlatform/cluster-autoscaler, Apache-2.0.
_H100_PARTITIONS = {"1g.10gb": 7, "1g.20gb": 4, "2g.20gb": 3, "3g.40gb": 2, "7g.80gb": 1}
GPU_PARTITIONS: dict[str, dict[str, int]] = {
    **{gpu: {} for gpu in (*ATTACHED_GPUS, "nvidia-l4")},
    "nvidia-tesla-a100": {"1g.5gb": 7, "2g.10gb": 3, "3g.20gb": 2, "7g.40gb": 1},
    "nvidia-a100-80gb": {"1g.10gb": 7, "2g.20gb": 3, "3g.40gb": 2, "7g.80gb": 1},
    "nvidia-h100-80gb": _H100_PARTITIONS,
    "nvidia-h100-mega-80gb": _H100_PARTITIONS,
    "nvidia-h200-141gb": {"1g.18gb": 7, "1g.35gb": 4, "2g.35gb": 3, "3g.71gb": 2, "7g.141gb": 1},
    "nvidia-b200": {"1g.23gb": 7, "1g.45gb": 4, "2g.45gb": 3, "3g.90gb": 2, "7g.180gb": 1},
    "nvidia-gb200": {"1g.23gb": 7, "1g.47gb": 4, "2g.47gb": 3, "3g.93gb": 2, "7g.186gb": 1},
    "nvidia-rtx-pro-6000": {
        **dict.fromkeys(("1g.24gb", "1g.24gb.gfx", "1g.24gb-me"), 4),
        **dict.fromkeys(("2g.48gb", "2g.48gb.gfx", "2g.48gb-me"), 2),
        **dict.fromkeys(("4g.96gb", "4g.96gb.gfx", "1g.24gb.me", "1g.24gb.me.all", "2g.48gb.me.all"), 1),
    },
}

_ATTACHED_SSD_GIB = 375


@dataclass(frozen=True)
class MachineLimits:
    boot_disks: tuple[str, ...]
    confidential: tuple[str, ...]  # SEV, SEV_SNP or TDX.
    hugepages_1g: bool
    compact_placement: bool
    built_in_ssds: int
    attachable_ssds: tuple[int, ...]


@dataclass(frozen=True)
class TpuHost:
    type: str
    chips: int
    topology: str | None  # Of one host alone. None for a type that comes only in slices.
    us_hourly: float

    @property
    def dimensions(self) -> int:
        return (self.topology or "x").count("x") + 1

    @property
    def joins_slices(self) -> bool:
        return self.chips == 4 and not self.type.endswith("-device")

    @property
    def flat_slices(self) -> tuple[str, ...]:
        """The slices of a type with two dimensions."""
        larger = ("4x4", "4x8", "8x8", "8x16", "16x16")
        return (*larger, "16x32", "32x32") if self.type.startswith("tpu-v3") else ("2x4", *larger)

    @property
    def needs_workload_policy(self) -> bool:
        return self.type.startswith("tpu7")


@cache
def machine_limits(machine_type: str) -> MachineLimits | None:
    """What the type can take. None where Google's table does not say, so that nothing can be refused."""
    known, own = machine(machine_type), _by_type().get(_modelled_on(machine_type))
    usual = table("machine-limits")["families"].get(family(machine_type))
    if usual is None or (own is None and (known is None or known.local_ssd_gib)):
        return None
    facts = usual | (own or {})
    return MachineLimits(
        boot_disks=tuple(facts["bootDisks"]),
        confidential=tuple(facts["confidential"]),
        hugepages_1g=facts["hugepages1g"],
        compact_placement=facts["compact"],
        built_in_ssds=facts.get("builtInSsds", 0),
        attachable_ssds=tuple(facts.get("attachableSsds", ())),
    )


def tpu_host(machine_type: str) -> TpuHost | None:
    row = table("machine-limits")["tpus"].get(machine_type)
    return TpuHost(*row) if row else None


def hosts_in(topology: str, chips_a_host: int) -> int:
    """How many nodes make up a topology such as 4x4. 1 for text that is no topology."""
    if not re.fullmatch(r"[0-9]{1,4}(x[0-9]{1,4}){1,2}", topology):
        return 1
    return max(1, math.prod(map(int, topology.split("x"))) // chips_a_host)


def is_tpu_type(machine_type: str) -> bool:
    """Whether its name is a TPU's, even if our table lacks it."""
    return machine_type.startswith(("ct", "tpu"))


def default_disk_type(machine_type: str) -> str | None:
    """The boot disk that we ask for. None for a machine type that our table lacks, so that GKE chooses."""
    if needs_hyperdisk(machine_type):
        return "hyperdisk-balanced"
    # Existing v4 TPU pools have the disk that GKE chose, and naming another would recreate their nodes.
    return "pd-balanced" if machine(machine_type) and family(machine_type) != "ct4p" else None


def built_in_local_ssds(machine_type: str) -> int:
    """How many come with the machine. 0 also where our table cannot say."""
    limits = machine_limits(machine_type)
    return limits.built_in_ssds if limits else 0


def comes_with_local_ssds(machine_type: str) -> bool:
    """Whether it has built-in SSDs, by our table or by its name, even if their number is unknown."""
    named = "lssd" in machine_type and "nolssd" not in machine_type
    return named or built_in_local_ssds(machine_type) > 0


def local_ssd_gib(machine_type: str) -> int:
    """The size of one local SSD. Some built-in ones have 3,000 GiB."""
    known, count = machine(machine_type), built_in_local_ssds(machine_type)
    return known.local_ssd_gib // count if known and count else _ATTACHED_SSD_GIB


@cache
def accelerator_types() -> list[str]:
    """Every type of GPU and TPU that we know."""
    built_in = (each.gpu_type for each in map(machine, machine_names()) if each and each.gpu_type)
    return sorted({*ATTACHED_GPUS, *built_in, *(row[0] for row in table("machine-limits")["tpus"].values())})


def smallest_with_gpu(gpu_type: str) -> str | None:
    """A machine type that has or takes this GPU, to suggest."""
    if gpu_type in ATTACHED_GPUS:
        return "n1-standard-4"
    having = [each for each in map(machine, machine_names()) if each and each.gpu_type == gpu_type]
    return min(having, key=lambda each: each.vcpus).name if having else None


def _modelled_on(machine_type: str) -> str:
    """The type whose limits apply. For a custom one, the largest standard type that is no larger."""
    custom = machine(machine_type)
    if custom is None or not custom.custom:
        return machine_type
    standard = (f"{custom.family}-standard-{vcpus}" for vcpus in range(custom.vcpus, 0, -1))
    return next(filter(machine, standard), machine_type)


@cache
def _by_type() -> dict[str, dict[str, Any]]:
    """Where a type differs from its family."""
    differences: dict[str, dict[str, Any]] = {name: {} for name in table("machine-limits")["tpus"]}
    for row in table("machine-limits")["byType"]:
        for name in row["types"]:
            differences.setdefault(name, {}).update(row)
    return differences
