"""Works out the system pool's zones and size, or judges a size that the user chose."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..common.text import counted, did_you_mean
from ..gke.allocatable import Allocatable
from ..gke.labels import POOL_LABEL, SYSTEM_POOL, is_zone
from ..nodepool.cluster import ClusterFacts
from ..nodepool.model import Pool
from ..nodepool.node import node_taints, taints_against_system_pods
from ..pinning.load import Demand, Load
from ..settings.models import SystemPoolSettings
from ..settings.problems import Problem
from ..settings.values import cpu_milli, memory_mib
from .pool_inputs import PoolPlan, Size, plan_pool

_LARGER = "a larger machineType"


@dataclass
class Sizing:
    """The load on a system pool, and what is wrong with its size. Paths are from the setting that names it down."""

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
    idle, peak = (Demand.of(cluster, others, reserve_of(settings), peak=full) for full in (False, True))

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
    sizing = _judge(plan.spec, idle, peak, chosen_minimum=settings.min_nodes is not None)
    if maximum < len(zones):
        message = f"{maximum} is too few to start a node in each of {len(zones)} zones. Raise it, or name fewer zones."
        sizing.problems.append(Problem(("maxNodes",), message))
    return plan, sizing


def judge_existing_pool(name: str, pool: Pool | None, cluster: ClusterFacts, others: Sequence[Pool]) -> Sizing:
    """Whether a pool that the user already has can take the system pods. `pool` is as the plan leaves it."""
    if pool is None:
        fix = did_you_mean(name, cluster.pools) or f" It has: {', '.join(cluster.pools) or 'none'}."
        return Sizing(problems=[Problem((), f"the cluster has no pool {name}.{fix}")])
    if pool.is_made_by_us and cluster.owner is None:  # If it is this stack's, the plan may change it.
        return Sizing()
    if pool.labels.get(POOL_LABEL) == SYSTEM_POOL and cluster.owner and name in cluster.owner.made:
        message = (
            f"{name} is the system pool that this stack added, and naming a pool here deletes that one. Remove this "
            "setting to keep it, or name a pool of your own."
        )
        return Sizing(problems=[Problem((), message)])
    if repelling := taints_against_system_pods(node_taints(pool)):
        message = (
            f"{name} is tainted {', '.join(map(str, repelling))}, so system pods pinned to it would have nowhere to "
            "run. Name an untainted pool, or leave this out to add one. Nothing was changed."
        )
        return Sizing(problems=[Problem((), message)])
    judged = judge_size(pool, cluster, others, Allocatable(0, 0))
    return replace(
        judged, warnings=[Problem((), f"{name} may be too small: {each.message}") for each in judged.warnings]
    )


def judge_size(pool: Pool, cluster: ClusterFacts, others: Sequence[Pool], reserve: Allocatable) -> Sizing:
    """Whether the system pods fit a pool whose size we did not choose."""
    idle, peak = (Demand.of(cluster, others, reserve, peak=full) for full in (False, True))
    return _judge(pool, idle, peak, chosen_minimum=False)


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


def _judge(pool: Pool, idle: Demand, peak: Demand, *, chosen_minimum: bool) -> Sizing:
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

    holds_idle = for_idle is not None and for_idle <= pool.max_nodes
    if not holds_idle:
        sizing.warnings.append(shortfall("maxNodes", idle.on(pool, node, most), "when idle", for_idle))
    elif chosen_minimum and not at_minimum.fits:
        sizing.warnings.append(shortfall("minNodes", at_minimum, "when idle", for_idle))
    if holds_idle and sizing.peak and not sizing.peak.fits:
        sizing.warnings.append(shortfall("maxNodes", sizing.peak, "with every pool full", for_peak))
    return sizing
