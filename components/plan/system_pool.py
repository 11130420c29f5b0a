"""Chooses the system pool's zones and size, and words what is wrong with a pool that the user chose."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..common.text import counted, did_you_mean
from ..gke.allocatable import Allocatable
from ..gke.labels import SYSTEM_POOL, is_zone
from ..gke.machines import architecture
from ..nodepool.cluster import ClusterFacts
from ..nodepool.features.software import image_path
from ..nodepool.model import Pool
from ..pinning.load import NO_RESERVE, Demand, Load
from ..pinning.system_pool import Reason, objections
from ..settings.models import SystemPoolSettings
from ..settings.problems import Problem
from ..settings.values import cpu_milli, memory_mib
from .pool_changes import pool_changes
from .pool_inputs import PoolPlan, Size, plan_pool

_LARGER = "a larger machineType"


@dataclass
class Sizing:
    """The load on a system pool, and what is wrong with the pool. Paths start at the setting that names it."""

    idle: Load | None = None
    peak: Load | None = None
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def plan_system_pool(
    settings: SystemPoolSettings, location: str, cluster: ClusterFacts, others: Sequence[Pool]
) -> tuple[PoolPlan, Sizing]:
    """Chooses the system pool's zones and size.

    Other pools only ever change the counts: a new machine type would recreate every system node.
    """
    zones = _zones(settings, location, cluster)
    spec = plan_pool(SYSTEM_POOL, settings, Size(1, 1, 1), zones, cluster).spec
    node = spec.allocatable()
    idle, peak = _demands(cluster, others, reserve_of(settings))

    def whole_zones(nodes: int) -> int:
        return -(-nodes // len(zones)) * len(zones)

    def needed(demand: Demand, at_least: int) -> int:
        return (demand.fewest_nodes(spec, node, at_least) if node else None) or at_least

    # Any second node gives calico-typha a second replica, which then keeps a second system node for good.
    floor = max(len(zones), 2 if cluster.addons.calico else 1)
    minimum = settings.min_nodes or whole_zones(needed(idle, floor))
    # One node spare, so that a rollout or an add-on that we do not know of has somewhere to go.
    maximum = settings.max_nodes or whole_zones(needed(peak, minimum + 1))
    minimum = min(minimum, maximum)
    size = Size(minimum, maximum, min(needed(idle, minimum), maximum))
    plan = plan_pool(SYSTEM_POOL, settings, size, zones, cluster)
    sizing = _judge_size(plan.spec, idle, peak, chosen_minimum=settings.min_nodes is not None)
    sizing.problems += _refusals(settings, plan.spec, idle)
    if maximum < len(zones):
        message = f"{maximum} is too few to start a node in each of {len(zones)} zones. Raise it, or name fewer zones."
        sizing.problems.append(Problem(("maxNodes",), message))
    return plan, sizing


def judge_existing_pool(
    name: str, pool: Pool | None, cluster: ClusterFacts, others: Sequence[Pool], planned: Mapping[str, PoolPlan]
) -> Sizing:
    """Whether a pool that the user already has can take the system pods. `pool` is as the plan leaves it."""
    if pool is None:
        fix = did_you_mean(name, cluster.pools) or f" It has: {', '.join(cluster.pools) or 'none'}."
        return Sizing(problems=[Problem((), f"the cluster has no pool {name}.{fix}")])
    if pool.is_made_by_us and cluster.owner is None:  # If it is this stack's, the plan may change it.
        return Sizing()
    changes = pool_changes(planned, cluster, lambda _: True) if cluster.owner and name in cluster.owner.made else ()
    if changes and not any(each.planned and each.planned.gke_name == name for each in changes):
        message = (
            f"{name} is the system pool that this stack added, and naming a pool here deletes that one. Remove this "
            "setting to keep it, or name a pool of your own."
            if pool.name == SYSTEM_POOL
            else f"this update deletes or replaces {name}, so system pods pinned to it would have nowhere to run. "
            "Keep the pool as it is, or name another. Nothing was changed."
        )
        return Sizing(problems=[Problem((), message)])
    idle, peak = _demands(cluster, others, NO_RESERVE)
    if taints := [str(each.taint) for each in objections(pool, idle) if each.taint]:
        message = (
            f"{name} is tainted {', '.join(taints)}, so system pods pinned to it would have nowhere to "
            "run. Name an untainted pool, or leave this out to add one. Nothing was changed."
        )
        return Sizing(problems=[Problem((), message)])
    sizing = _judge_size(pool, idle, peak, chosen_minimum=False)
    sizing.warnings = [Problem((), f"{name} may be too small: {each.message}") for each in sizing.warnings]
    return sizing


def judge_adopted_pool(
    settings: SystemPoolSettings, pool: Pool, cluster: ClusterFacts, others: Sequence[Pool]
) -> Sizing:
    """Whether an adopted pool, whose size we did not choose, can take the system pods."""
    idle, peak = _demands(cluster, others, reserve_of(settings))
    return replace(_judge_size(pool, idle, peak, chosen_minimum=False), problems=[*_refusals(settings, pool, idle)])


def _refusals(settings: SystemPoolSettings, pool: Pool, idle: Demand) -> Iterator[Problem]:
    """Words each taint that would strand a system pod, at the setting that brings it."""
    for reason, taint in objections(pool, idle):
        added = f"GKE would taint these nodes {taint}, and not every system pod tolerates that."
        if reason is Reason.WINDOWS:
            yield Problem(image_path(settings), "the system pods need Linux. Use Windows on a workload pool.")
        elif reason is Reason.GVISOR:
            yield Problem(("overrides",), f"{added} Use gVisor on a workload pool.")
        elif reason is Reason.MACHINE_TAINT:
            kind = "an x86" if architecture(pool.machine_type) == "arm64" else "a general-purpose"
            yield Problem(("machineType",), f"{added} Use {kind} type such as e2-standard-2.")
        elif taint:
            who = "Calico's" if reason is Reason.CALICO_TAINT else "GKE's"
            yield Problem(
                ("taints",), f"{who} pods do not tolerate {taint}, and GKE reverts added tolerations. Remove it."
            )


def _demands(cluster: ClusterFacts, others: Sequence[Pool], reserve: Allocatable) -> tuple[Demand, Demand]:
    idle = Demand.idle(cluster.addons, others, reserve)
    return idle, idle.at_peak(others, cluster.limits)


def reserve_of(settings: SystemPoolSettings) -> Allocatable:
    return Allocatable(cpu_milli(settings.reserve.cpu), memory_mib(settings.reserve.memory))


def _zones(settings: SystemPoolSettings, location: str, cluster: ClusterFacts) -> tuple[str, ...]:
    if settings.zones:
        return tuple(settings.zones)
    if is_zone(location):
        return cluster.zones[:1] or (location,)
    # Every region has zones b and c. Not every one has a.
    candidates = cluster.zones or (f"{location}-b", f"{location}-c")
    return candidates[: min(2, settings.min_nodes or 2, settings.max_nodes or 2)]


def _judge_size(pool: Pool, idle: Demand, peak: Demand, *, chosen_minimum: bool) -> Sizing:
    """Warns where the system pods may not fit.

    It never refuses, since the load is an estimate. Pinning measures the real pods before it moves any.
    """
    node = pool.allocatable()
    if node is None:
        return Sizing()
    most = max(pool.max_nodes, 1)
    at_minimum = idle.on(pool, node, max(pool.min_nodes, 1))
    for_idle = idle.fewest_nodes(pool, node, at_minimum.nodes)
    for_peak = peak.fewest_nodes(pool, node, at_minimum.nodes)
    sizing = Sizing(idle.on(pool, node, min(for_idle or 1, most)), peak.on(pool, node, min(for_peak or most, most)))

    def shortfall(key: str, load: Load, when: str, enough: int | None) -> Problem:
        fix = f"Use {counted(enough, 'node')} or {_LARGER}." if enough else f"Use {_LARGER}."
        if load.has_room:
            need = f"calico-typha needs {counted(load.nodes_for_host_ports, 'node')} {when}, one for each pod"
            return Problem((key,), f"{need}, and this is {load.nodes}. Use {enough or load.nodes_for_host_ports}.")
        return Problem(
            (key if enough else "machineType",),
            f"{load.nodes} {pool.machine_type} can hold {load.offered.cpu_milli:,}m CPU and "
            f"{load.offered.memory_mib:,} MiB, which does not fit the system pods {when} "
            f"({counted(load.cluster_nodes, 'node')} in all): we estimate {load.cpu_milli:,}m and "
            f"{load.memory_mib:,} MiB with a kube-dns rollout. {fix}",
        )

    holds_idle = idle.fits_on(pool)
    if not holds_idle:
        sizing.warnings.append(shortfall("maxNodes", idle.on(pool, node, most), "when idle", for_idle))
    elif chosen_minimum and not at_minimum.fits:
        sizing.warnings.append(shortfall("minNodes", at_minimum, "when idle", for_idle))
    if holds_idle and sizing.peak and not sizing.peak.fits:
        sizing.warnings.append(shortfall("maxNodes", sizing.peak, "with every pool full", for_peak))
    return sizing
