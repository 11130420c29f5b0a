"""Finds the workloads that count on the system pool, and the `systemPool.reserve` that holds them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple
from math import ceil
from typing import NamedTuple

from ...common.text import counted
from ...kube.objects import Object, Pod
from ...kube.quantities import CPU, MEMORY, mebibytes
from ...plan.cluster import Plan
from ...plan.system_pool import plan_system_pool, reserve_of
from ...settings.models import ReserveSettings
from ...simulation.cluster_pools import POOL_LABELS
from ...simulation.growth import can_wake_a_pool
from ...simulation.misfits import SELECTOR_RULES, Rule
from ...simulation.scale_up import Option
from ..findings import Finding, joined
from .idle_cluster import IdleCluster, Landing
from .workloads import Declared

_GROWTH = (1, 1.25, 1.5, 2, 3, 4)  # Large pods and DaemonSets take more room than the plan expects of a reserve.
_NAMED = 3


class _Reserve(NamedTuple):
    cpu_milli: int
    memory_mib: int


_STEP = _Reserve(100, 128)


class AddOns(NamedTuple):
    finding: Finding | None = None
    first: Declared | None = None
    """The workload that carries the finding."""
    held: Collection[Declared] = ()
    """Those that would get their nodes with the reserve."""


def add_ons(
    plan: Plan,
    policies: Sequence[Object],
    daemons: Sequence[Pod],
    cluster: IdleCluster,
    landings: Mapping[Declared, Landing],
) -> AddOns:
    if plan.their_system_pool:  # A pool that the user made is theirs to fill.
        return AddOns()
    system = cluster.system_pool
    waiting = [each for each, at in landings.items() if at.pods.total() < each.count and can_wake_a_pool(each.pod)]
    options = cluster.options([each.pod for each in waiting], [system])
    crowded = {each for each, own in zip(waiting, options, strict=True) if any(not o.misfits for o in own)}
    admitted = [each for each, at in landings.items() if system in at.pods or each in crowded]
    options = cluster.options([each.pod for each in admitted], plan.pools)
    flexible = {each for each, own in zip(admitted, options, strict=True) if any(not o.misfits for o in own)}
    crowded -= flexible  # Another pool's maximum stops those.
    tenants = [each for each in admitted if system in landings[each].pods or each in crowded]
    counts = {each: each.count if each in crowded else landings[each].pods[system] for each in tenants}
    have = _Reserve(*astuple(reserve_of(plan.settings.system_pool)))
    # What can also run elsewhere would take up any reserve, however large.
    needed = _total({each: count for each, count in counts.items() if each not in flexible})
    is_reserved = any(have) and all(given >= wanted for given, wanted in zip(have, needed, strict=True))
    strays = [each for each in tenants if not _selects(each.pod, cluster)]
    if not crowded and (is_reserved or not strays or all(each.is_incidental and each.ends for each in strays)):
        return AddOns()

    least = _Reserve(*map(max, _total(counts), have))
    tried = (_in_steps(least, factor) for factor in _GROWTH)
    holding = next((each for each in tried if _holds(each, plan, policies, daemons, [*counts], crowded)), None)
    reserve = holding or _in_steps(least, 1)
    names = ", ".join(each.title for each in tenants[:_NAMED])
    more = f" and {len(tenants) - _NAMED:,} more" if len(tenants) > _NAMED else ""
    who = names if len(tenants) == 1 else f"{counted(len(tenants), 'workload')} ({names}{more})"
    sized_for = "has too little in reserve" if any(have) else "is sized for GKE's own pods"
    fix = f"Set systemPool.reserve to {{cpu: {reserve.cpu_milli}m, memory: {reserve.memory_mib}Mi}}"
    is_capped = holding is None and plan.settings.system_pool.max_nodes is not None
    fix += ", and raise systemPool.maxNodes or leave it out." if is_capped else "."
    finding = Finding(
        f"{who} would land on the system pool, which {sized_for}.",
        joined(fix, _better_place(strays, cluster)),
        "system-pool",
    )
    return AddOns(finding, tenants[0], crowded if holding else ())


def _total(counts: Mapping[Declared, int]) -> _Reserve:
    cpu, memory = (sum(each.pod.requests().get(name, 0) * n for each, n in counts.items()) for name in (CPU, MEMORY))
    return _Reserve(cpu, mebibytes(memory))


def _selects(pod: Pod, cluster: IdleCluster) -> bool:
    system = cluster.pools[cluster.system_pool]
    return any(pod.spec.node_selector.get(key) in (system.name, system.gke_name) for key in POOL_LABELS)


def _in_steps(reserve: _Reserve, factor: float) -> _Reserve:
    return _Reserve(*(max(ceil(each * factor / step), 1) * step for each, step in zip(reserve, _STEP, strict=True)))


def _holds(
    reserve: _Reserve,
    plan: Plan,
    policies: Sequence[Object],
    daemons: Sequence[Pod],
    tenants: Sequence[Declared],
    crowded: Collection[Declared],
) -> bool:
    """Whether the stack would be valid with this reserve, and leave no pod of the crowded workloads Pending."""
    written = ReserveSettings.model_construct(cpu=f"{reserve.cpu_milli}m", memory=f"{reserve.memory_mib}Mi")
    settings = plan.settings.system_pool.model_copy(update={"reserve": written})
    system, sizing = plan_system_pool(settings, plan.location, plan.cluster, [*plan.pools.values()])
    if sizing.problems or not crowded:
        return not sizing.problems
    landings = IdleCluster(plan, policies, daemons, system.spec).run(tenants)
    return all(landings[each].pods.total() == each.count for each in tenants)


def _better_place(strays: Sequence[Declared], cluster: IdleCluster) -> str | None:
    """A placement for one that was meant for a workload pool, or that would let such a pool reach zero again."""
    movable = [each for each in strays if not each.is_incidental]
    passing = [each for each in movable if each.ends or not each.fewest]
    candidates = [*[each for each in movable if each.pod.spec.tolerations][:_NAMED], *passing[:_NAMED]]
    for workload, options in zip(candidates, cluster.options([each.pod for each in candidates]), strict=True):
        others = [each for each in options if each.template.pool != cluster.system_pool]
        tolerated = [each for each in others if not each.misfits and each.template.node.spec.taints]
        suited = [each for each in others if workload in passing and _suits_plain_work(each)]
        if best := next(iter(tolerated or suited), None):
            pool = best.template.pool
            return f"If {workload.title} belongs on {pool}, give it what `gke-zero placement {pool}` prints instead."
    return None


def _suits_plain_work(option: Option) -> bool:
    pool = option.template.spec
    is_open = all(each.rule is Rule.TAINT or each.rule in SELECTOR_RULES for each in option.misfits)
    return is_open and not (pool.gpu or pool.tpu or pool.windows)
