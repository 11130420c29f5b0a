"""Compute Engine's machine types: their size, architecture and built-in GPUs."""

import math
import re
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from .tables import table

Architecture = Literal["amd64", "arm64"]

_ARM_FAMILIES = frozenset({"t2a", "c4a", "n4a", "a4x"})
_SHARED_CORE = frozenset({"e2-micro", "e2-small", "e2-medium", "f1-micro", "g1-small"})
_GPU_BY_SERIES = {
    "a2-highgpu": "nvidia-tesla-a100",
    "a2-megagpu": "nvidia-tesla-a100",
    "a2-ultragpu": "nvidia-a100-80gb",
    "a3-edgegpu": "nvidia-h100-80gb",
    "a3-highgpu": "nvidia-h100-80gb",
    "a3-megagpu": "nvidia-h100-mega-80gb",
    "a3-ultragpu": "nvidia-h200-141gb",
    "a4-highgpu": "nvidia-b200",
    "a4x-highgpu": "nvidia-gb200",
    "a4x-maxgpu": "nvidia-gb300",
    "g2-standard": "nvidia-l4",
    "g4-standard": "nvidia-rtx-pro-6000",
}
_CUSTOM_NAME = re.compile(
    r"(?:(?P<family>[a-z][a-z0-9]*)-)?custom-(?P<size>[1-9][0-9]{0,3}|micro|small|medium)"
    r"-(?P<memory>[1-9][0-9]{0,7})(?P<extended>-ext)?"
)


@dataclass(frozen=True)
class Machine:
    name: str
    family: str
    vcpus: int
    memory_mib: int
    shared_core: bool
    arch: Architecture
    gpu_type: str | None
    gpu_count: float
    """Built-in GPUs. The small g4 types have a fraction of one."""
    local_ssd_gib: int
    """Built-in local SSDs, which the machine's price includes."""

    @property
    def custom(self) -> bool:
        return "custom" in self.name


@dataclass(frozen=True)
class _CustomLimits:
    vcpus: Container[int]
    vcpus_in_words: str
    min_gib_per_vcpu: float
    max_gib_per_vcpu: float
    extendable: bool = True


# Where Google's limits vary by zone or CPU platform these are the widest, so that no valid
# type is refused.
_AMD_VCPUS = ({2, 4, 8, *range(16, 97, 16)}, "2, 4, 8 or a multiple of 16 up to 96")
_CUSTOM_LIMITS = {
    "n1": _CustomLimits({1, *range(2, 97, 2)}, "1 or an even number up to 96", 0.9, 6.5),
    "n2": _CustomLimits(
        {*range(2, 33, 2), *range(36, 129, 4)},
        "an even number up to 32, or a multiple of 4 up to 128",
        0.5,
        8,
    ),
    "n2d": _CustomLimits(*_AMD_VCPUS, 0.5, 8),
    "n4": _CustomLimits(range(2, 81, 2), "an even number up to 80", 0.5, 8),
    "n4a": _CustomLimits(range(1, 65), "1 to 64", 0.5, 8),
    "n4d": _CustomLimits(range(2, 97, 2), "an even number up to 96", 0.5, 8),
    "e2": _CustomLimits(range(2, 33, 2), "an even number up to 32", 0.5, 8, extendable=False),
    "g2": _CustomLimits({4, 8, 12, 16, 24, 32, 48, 96}, "4, 8, 12, 16, 24, 32, 48 or 96", 3, 8, extendable=False),
}
_E2_MAX_MIB = 128 * 1024
_E2_SHARED_MAX_MIB = {"micro": 2048, "small": 4096, "medium": 8192}


def machine(name: str) -> Machine | None:
    """The predefined or custom type of that name, or None for one that we do not know."""
    return _predefined().get(name) or _custom(name)


def machine_names() -> list[str]:
    """Every predefined type that we know."""
    return sorted(_predefined())


def families() -> list[str]:
    return sorted({known.family for known in _predefined().values()})


def family(name: str) -> str:
    """The family of any type, known or not. A custom type with no prefix is an N1."""
    prefix = name.partition("-")[0]
    return "n1" if prefix == "custom" else prefix


def architecture(name: str) -> Architecture:
    """The CPU architecture of any type, known or not."""
    # Google ends the names of its Arm families in "a", and of its AMD ones in "d".
    arm = family(name) in _ARM_FAMILIES or re.fullmatch(r"[a-z][0-9]+a", family(name))
    return "arm64" if arm else "amd64"


def needs_hyperdisk(name: str) -> bool:
    """Whether the type can boot only from Hyperdisk: the fourth generation and later."""
    generation = re.fullmatch(r"[a-z]([0-9]+)[a-z]?", family(name))
    return bool(generation and int(generation[1]) >= 4) or name.startswith(("a3-ultragpu", "ct6e-", "tpu7x-"))


def extended_memory_mib(custom: Machine) -> int:
    """The memory beyond the family's limit for each vCPU, which is billed at a higher rate."""
    if not custom.name.endswith("-ext"):
        return 0
    ordinary = _CUSTOM_LIMITS[custom.family].max_gib_per_vcpu * custom.vcpus * 1024
    return max(0, custom.memory_mib - int(ordinary))


def custom_type_problem(name: str) -> str | None:
    """Why Compute Engine will surely reject this custom type. None for any other name."""
    if "custom" not in name.split("-"):
        return None
    parts = _CUSTOM_NAME.fullmatch(name)
    if not parts:
        return "A custom type is written FAMILY-custom-VCPUS-MIB, such as n2-custom-4-8192."
    series, memory_mib = family(name), int(parts["memory"])
    limits = _CUSTOM_LIMITS.get(series)
    if limits is None:
        if series not in families():
            return None
        return f"{series} has no custom types. These do: {', '.join(sorted(_CUSTOM_LIMITS))}."
    if memory_mib % 256:
        return f"Its memory is in MiB and must be a multiple of 256, which {memory_mib} is not."
    if parts["extended"] and not limits.extendable:
        return f"{series} has no extended memory. Remove -ext."
    if parts["size"] in _E2_SHARED_MAX_MIB:
        return _shared_core_problem(series, parts["size"], memory_mib)
    return _size_problem(series, int(parts["size"]), memory_mib, bool(parts["extended"]))


def _shared_core_problem(series: str, size: str, memory_mib: int) -> str | None:
    if series != "e2":
        return f"Only e2 has a custom {size} type. Give a number of vCPUs."
    if not 1024 <= memory_mib <= _E2_SHARED_MAX_MIB[size]:
        return f"A custom e2 {size} takes 1024 to {_E2_SHARED_MAX_MIB[size]} MiB."
    return None


def _size_problem(series: str, vcpus: int, memory_mib: int, extended: bool) -> str | None:
    limits = _CUSTOM_LIMITS[series]
    if vcpus not in limits.vcpus:
        return f"A custom {series} cannot have {vcpus} vCPUs. Use {limits.vcpus_in_words}."
    least = math.ceil(limits.min_gib_per_vcpu * vcpus * 4) * 256
    most = int(limits.max_gib_per_vcpu * vcpus * 1024)
    if series == "e2":
        most = min(most, _E2_MAX_MIB)
    if memory_mib < least:
        return f"A custom {series} with {vcpus} vCPUs needs at least {least} MiB."
    if memory_mib > most and not extended:
        fix = "Add vCPUs, or -ext for extended memory." if limits.extendable else "Use less."
        return f"A custom {series} with {vcpus} vCPUs takes at most {most} MiB. {fix}"
    return None


def _custom(name: str) -> Machine | None:
    parts = _CUSTOM_NAME.fullmatch(name)
    if not parts or family(name) not in _CUSTOM_LIMITS or custom_type_problem(name):
        return None
    size, memory_mib = parts["size"], int(parts["memory"])
    if size in _E2_SHARED_MAX_MIB:
        return replace(_predefined()[f"e2-{size}"], name=name, memory_mib=memory_mib)
    if family(name) == "g2":
        return replace(_predefined()[f"g2-standard-{size}"], name=name, memory_mib=memory_mib)
    return _machine(name, int(size), memory_mib / 1024)


def _machine(name: str, vcpus: int, gib: float, gpus: float = 0, ssd_gib: int = 0) -> Machine:
    return Machine(
        name=name,
        family=family(name),
        vcpus=vcpus,
        memory_mib=int(gib * 1024),
        shared_core=name in _SHARED_CORE,
        arch=architecture(name),
        gpu_type=_GPU_BY_SERIES["-".join(name.split("-")[:2])] if gpus else None,
        gpu_count=gpus,
        local_ssd_gib=ssd_gib,
    )


@cache
def _predefined() -> dict[str, Machine]:
    machines = {name: _machine(name, *row) for name, row in table("machines")["irregular"].items()}
    for pattern, series in table("machines")["series"].items():
        ssds = series.get("ssdGib") or [0] * len(series["vcpus"])
        for vcpus, ssd_gib in zip(series["vcpus"], ssds, strict=True):
            name = pattern.replace("#", str(vcpus))
            machines[name] = _machine(name, vcpus, vcpus * series["gibPerVcpu"], ssd_gib=ssd_gib)
    return machines
