"""What an update does to the running pods, by pool and by workload."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from ...gke.system_workloads import DNS, SYSTEM_NAMESPACE, Addons
from ...kube.objects import DaemonSet, WorkloadName
from ...kube.snapshot import Snapshot
from ..misfits import Rule
from ..templates import daemon_pods
from .advice import Advisor, how_to_edit, tolerating
from .changes import PoolChange
from .nodes import PlannedNodes, planned_nodes
from .placing import Admissions, Displaced, place_pods
from .pods import PodChanges
from .released import OUR_KEYS, released

MOST_EXPLAINED = 20


class Outcome(Enum):
    STRANDED = "stranded"  # No pool has a place for it.
    SHUT_OUT = "shut out"  # Of its pool. It has a place elsewhere, or is a DaemonSet.


@dataclass(frozen=True)
class WorkloadImpact:
    workload: WorkloadName
    outcome: Outcome
    pods: int
    at_once: bool  # Otherwise once its pods next restart.
    is_system: bool = False
    cause: str = ""  # Empty past MOST_EXPLAINED.
    fix: str = ""


@dataclass
class PoolImpact:
    name: str
    restarts: tuple[int, int] | None = None  # Pods and their nodes. None if the change takes no node from a pod.
    findings: list[WorkloadImpact] = field(default_factory=list)
    is_unsized: bool = False


@dataclass
class Impact:
    pools: list[PoolImpact] = field(default_factory=list)
    left_by_pins: set[str] = field(default_factory=set)
    """Pools whose change would hurt a pod that the update pins elsewhere. Likewise for one that it unpins."""
    left_by_unpinned: set[str] = field(default_factory=set)

    @property
    def stranded(self) -> list[WorkloadImpact]:
        return [each for pool in self.pools for each in pool.findings if each.outcome is Outcome.STRANDED]


def impact_of(changes: Sequence[PoolChange], snapshot: Snapshot, pods: PodChanges, addons: Addons) -> Impact:
    """Places the running pods on the pools as they will be, each up to its maximum."""
    changes = [_with_release(change, changes, snapshot) for change in changes]
    today = planned_nodes(snapshot, [PoolChange(each.today, each.today) for each in changes if each.today], addons)
    planned = planned_nodes(snapshot, changes, addons)
    placing = place_pods(snapshot, today, planned, pods)
    pools = {id(each): _pool_impact(each, placing.displaced, planned) for each in changes if each.may_affect_pods}
    advisor = Advisor(changes, planned, pods, placing.growth)
    for number, (outcome, alike) in enumerate(_by_workload(placing.displaced, pods)):
        first = alike[0]
        name, change = first.pod.workload, first.node.pool
        cause, fix = advisor.explain(alike, snapshot.workloads.get(name)) if number < MOST_EXPLAINED else ("", "")
        finding = WorkloadImpact(
            name, outcome, len(alike), any(each.restarts for each in alike), first.is_system, cause, fix
        )
        pools.setdefault(id(change), PoolImpact(change.name if change else first.node.today.name)).findings += [finding]
    for change in changes:
        if id(change) in pools:
            pools[id(change)].findings += _daemon_sets_shut_out(change, snapshot, planned)
    impact = Impact(list(pools.values()))
    for each in placing.displaced:
        if each.pod.workload in pods.selectors and each.node.pool and (each.restarts or each.is_shut_out):
            is_pinned = each.pod.workload in pods.pinned
            (impact.left_by_pins if is_pinned else impact.left_by_unpinned).add(each.node.pool.name)
    return impact


def _with_release(change: PoolChange, changes: Sequence[PoolChange], snapshot: Snapshot) -> PoolChange:
    if not (change.is_released and change.today):
        return change
    others = [each.planned for each in changes if each.planned and each is not change]
    return replace(change, planned=replace(released(change.today, OUR_KEYS, snapshot, others), name=change.name))


def _pool_impact(change: PoolChange, displaced: Sequence[Displaced], planned: PlannedNodes) -> PoolImpact:
    nodes = [each.node.today.name for each in displaced if each.restarts and each.node.pool is change]
    restarts = (len(nodes), len(set(nodes))) if nodes or change.restarts_pods else None
    return PoolImpact(change.name, restarts, is_unsized=change.name in planned.unsized)


def _by_workload(displaced: Sequence[Displaced], pods: PodChanges) -> list[tuple[Outcome, list[Displaced]]]:
    """The pods to tell of, worst first. One that merely moves with its pin, or off a node that goes, is not."""
    groups: dict[tuple[Outcome, WorkloadName, int], list[Displaced]] = defaultdict(list)
    for each in displaced:
        name = each.pod.workload
        if each.is_stranded:
            groups[Outcome.STRANDED, name, id(each.node.pool)].append(each)
        elif each.is_shut_out and each.node.planned and name not in pods.selectors and not each.is_system:
            groups[Outcome.SHUT_OUT, name, id(each.node.pool)].append(each)

    def rank(key: tuple[Outcome, WorkloadName, int]) -> tuple[object, ...]:
        outcome, name, _ = key
        is_dns = (name.namespace, name.name) == (SYSTEM_NAMESPACE, DNS)
        return outcome is not Outcome.STRANDED, not groups[key][0].is_system, not is_dns, name.key

    return [(key[0], groups[key]) for key in sorted(groups, key=rank)]


def _daemon_sets_shut_out(change: PoolChange, snapshot: Snapshot, planned: PlannedNodes) -> Iterator[WorkloadImpact]:
    nodes = [(each.today, each.planned) for each in planned.nodes.values() if each.pool is change and each.planned]
    if not nodes or not (change.today and change.planned):
        return
    before, after = nodes[0]
    admissions = Admissions([before, after])
    declared = change.today.labels.keys() - change.planned.labels.keys()
    for pod in daemon_pods(snapshot.all(DaemonSet)):
        misfits = sorted(admissions.misfits(pod, after), key=str) if not admissions.misfits(pod, before) else []
        # One that selects hardware is meant to leave when that does.
        by_taint = bool(misfits) and all(misfit.rule is Rule.TAINT for misfit in misfits)
        if by_taint or any(key in misfit.subject for misfit in misfits for key in declared):
            edit = how_to_edit(pod, tolerating(pod, after.spec.taints), snapshot.workloads[pod.workload])
            fix = f"To keep it there, {edit if by_taint else 'keep the label.'}"
            yield WorkloadImpact(pod.workload, Outcome.SHUT_OUT, len(nodes), False, cause=str(misfits[0]), fix=fix)
