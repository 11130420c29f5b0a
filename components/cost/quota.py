"""The regional quota that a cluster's pools need when full."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..common.text import counted
from ..gke.hardware import default_disk_type, local_ssd_gib
from ..gke.machines import machine
from ..nodepool.limits import ClusterLimits, most_of
from ..nodepool.model import Pool

Quota = dict[str, dict[str, int]]
"""By kind, then by family or type. Spot nodes draw on a quota of their own."""

_NOUNS = {"vcpus": "vCPU", "gpus": "GPU", "tpuChips": "chip"}
_DISK_QUOTAS = {
    "pd-balanced": "SSD",
    "pd-ssd": "SSD",
    "pd-standard": "standard disk",
    "hyperdisk-balanced": "Hyperdisk",
}


def quota_when_full(pools: Sequence[Pool], limits: ClusterLimits | None = None) -> Quota:
    """The most that the pools can use of each quota. Auto-provisioned nodes come on top."""
    needs: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for pool in pools:
        for kind, name, amount in _needs_of_a_node(pool):
            needs[kind, name][pool.name] = amount
    quota: Quota = {kind: {} for kind in (*_NOUNS, "diskGb")}
    for (kind, name), by_pool in sorted(needs.items()):
        users = [pool for pool in pools if pool.name in by_pool] if limits is None else pools
        if amount := most_of(users, limits, lambda pool: by_pool.get(pool.name, 0)):  # noqa: B023
            quota[kind][name] = amount
    return quota


def in_words(quota: Quota) -> list[str]:
    """Each amount as a phrase: '40 n2 vCPUs', '1,500 GB of SSD'."""
    return [
        counted(amount, f"{name} {_NOUNS[kind]}") if kind in _NOUNS else f"{amount:,} GB of {name}"
        for kind, amounts in quota.items()
        for name, amount in amounts.items()
    ]


def _needs_of_a_node(pool: Pool) -> Iterator[tuple[str, str, float]]:
    known, spot = machine(pool.machine_type), " Spot" if pool.spot else ""
    # The accelerators of flex-start and queued nodes draw on the same quota as Spot's.
    preemptible = " Spot" if pool.spot or pool.short_lived else ""
    if pool.tpu:  # Its host needs no CPU quota.
        yield "tpuChips", (pool.tpu.type or pool.machine_type) + preemptible, pool.tpu.chips
    elif known:
        yield "vcpus", known.family + spot, known.vcpus
    if pool.gpu:
        yield "gpus", pool.gpu.type + preemptible, pool.gpu.count
    if disk := _DISK_QUOTAS.get(pool.disk_type or default_disk_type(pool.machine_type) or ""):
        yield "diskGb", disk, pool.disk_size_gb
    if pool.all_ssds:
        yield "diskGb", f"local SSD{spot}", pool.all_ssds * local_ssd_gib(pool.machine_type)
