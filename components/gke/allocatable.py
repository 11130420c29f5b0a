"""What is left of a node for pods, once the kernel and GKE have taken their shares."""

from bisect import bisect_left
from dataclasses import dataclass

from .machines import Machine
from .versions import parse_version

DEFAULT_MAX_PODS = 110

_EVICTION_THRESHOLD_MIB = 100
_SHARED_CORE_CPU_MILLI = 940
_MANY_PODS_CPU_MILLI = 400
_IMAGE_STREAMING_FACTOR = 1.04
_CAPPED_FROM_VERSION = (1, 37)

# (upper end of the tier, share reserved in hundredths of a percent). Google's documentation
# gives the memory tiers in GiB, but real nodes show them to be thousands of MiB.
_CPU_TIERS = ((1000, 600), (2000, 100), (4000, 50), (None, 25))
_MEMORY_TIERS = ((4000, 2500), (8000, 2000), (16000, 1000), (128000, 600), (None, 200))

# (machine's MiB, MiB that the kernel takes) under Container-Optimized OS. Figures from
# GoogleCloudPlatform/cluster-autoscaler, Apache-2.0.
_KERNEL_MIB = {
    "amd64": (
        (1024, 60.1),
        (1740, 73.3),
        (2048, 77.6),
        (3072, 96.3),
        (3840, 173.1),
        (4096, 177.4),
        (8192, 247.4),
        (16384, 387.9),
        (32768, 668.9),
        (65536, 1231.1),
        (131072, 2259.3),
        (262144, 4222.0),
        (1968128, 30885.5),
    ),
    "arm64": ((4096, 177.8), (16384, 412.2), (65536, 1350.0), (196608, 3756.9)),
}
# Ubuntu takes 5.4 to 6.6 MiB more up to 64 GiB, and 11.7 MiB more at 1,922 GiB.
_UBUNTU_EXTRA_MIB = 5.6
# An estimate of what Windows Server and its agents take beyond Linux. No real node has confirmed it.
_WINDOWS_EXTRA_MIB = 1536


@dataclass(frozen=True)
class Allocatable:
    cpu_milli: int
    memory_mib: int


def allocatable(
    machine: Machine,
    *,
    max_pods: int = DEFAULT_MAX_PODS,
    image_streaming: bool = False,
    version: str | None = None,
    ubuntu: bool = False,
    windows: bool = False,
) -> Allocatable:
    """A node's `status.allocatable`. With no version, the larger reserve of GKE before 1.37."""
    cpu_milli = machine.vcpus * 1000
    cpu_reserved = _tiered(cpu_milli, _CPU_TIERS)
    if max_pods > DEFAULT_MAX_PODS:
        cpu_reserved += _MANY_PODS_CPU_MILLI
    tiny = machine.memory_mib <= 1000
    memory_reserved = 255 if tiny else _tiered(machine.memory_mib, _MEMORY_TIERS)
    if windows:
        memory_reserved += _WINDOWS_EXTRA_MIB
    elif parse_version(version) >= _CAPPED_FROM_VERSION:
        cpu_reserved = min(cpu_reserved, 1000)
        memory_reserved = min(memory_reserved, 15 * max_pods + 500)
    if image_streaming:
        memory_reserved = int(memory_reserved * _IMAGE_STREAMING_FACTOR)
    capacity_mib = machine.memory_mib - _kernel_mib(machine) - (_UBUNTU_EXTRA_MIB if ubuntu else 0)
    return Allocatable(
        cpu_milli=_SHARED_CORE_CPU_MILLI if machine.shared_core else cpu_milli - cpu_reserved,
        memory_mib=round(capacity_mib - memory_reserved - _EVICTION_THRESHOLD_MIB),
    )


def _tiered(amount: int, tiers: tuple[tuple[int | None, int], ...]) -> int:
    reserved = start = 0
    for limit, share in tiers:
        end = min(amount, limit or amount)
        reserved += (end - start) * share
        start = end
    return reserved // 10_000


def _kernel_mib(machine: Machine) -> float:
    """What the kernel takes, on the line through the two nearest measured sizes, also beyond the table's ends."""
    points = _KERNEL_MIB[machine.arch]
    above = bisect_left(points, (machine.memory_mib,), lo=1, hi=len(points) - 1)
    (small, small_share), (large, large_share) = points[above - 1], points[above]
    slope = (large_share - small_share) / (large - small)
    return small_share + slope * (machine.memory_mib - small)
