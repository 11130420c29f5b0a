"""Gives each node its state (stuck, removable, in use, ...) from the autoscaler's verdict, and sums up each pool."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from ...common.text import counted
from ...gke.labels import WARM_ANNOTATION
from ...kube.objects import CapacityBuffer, Node, Pod
from ...kube.snapshot import Snapshot
from ...simulation.cluster_pools import ClusterName
from ...simulation.drain import Blocker, Pdbs, Reason, is_expendable
from ...simulation.idle_pods import (
    A_DAY,
    PATIENCE,
    Hold,
    HoldReason,
    has_lasted,
    is_system,
    is_work,
    keeps_spare,
    keeps_warm,
    started,
    why_idle,
    why_not_running,
)
from ...simulation.limits import Group, zone_of
from ...simulation.scale_down import Verdict
from ...simulation.standby import is_on_standby, is_suspended
from ..findings import Finding, joined
from .blockers import REASONS, NodeContext, explain_blocker, explain_hold
from .inventory import Inventory
from .report import BlockerEntry, LimitEntry, NodeEntry, NodeState, PoolEntry, WorkEntry
from .wording import log_query, workload_name

_LONGEST_DRAIN = timedelta(hours=1)  # GKE gives pods this long to end.
_ENDS_BY_ITSELF = "None is needed. It ends when the window closes."
_AT_WORK = "None is needed while it does work."
_BEING_DELETED = "ToBeDeletedByClusterAutoscaler"

_CANDIDATE = "DeletionCandidateOfClusterAutoscaler"
_UNNEEDED_TIME = timedelta(minutes=10)
_OLD = timedelta(hours=1)


class NodeJudge:
    """Makes a node's entry in the report from the autoscaler's verdict on it."""

    def __init__(self, snapshot: Snapshot, inventory: Inventory, pdbs: Pdbs, now: datetime, threshold: float) -> None:
        self._snapshot, self._inventory, self._pdbs = snapshot, inventory, pdbs
        self._buffers = [each.key for each in snapshot.all(CapacityBuffer) if each.keeps_running_nodes]
        self._now, self._threshold = now, threshold
        # The pods that a verdict may leave out, as the autoscaler does.
        self._overlooked: dict[str, list[Pod]] = defaultdict(list)
        for pod in snapshot.pods:
            if (pod.metadata.deletion_timestamp or is_expendable(pod)) and not (pod.is_daemon or pod.is_finished):
                self._overlooked[pod.spec.node_name].append(pod)

    def entry(self, verdict: Verdict) -> NodeEntry:
        node, now = verdict.node, self._now
        if is_suspended(node) or (is_on_standby(node) and verdict.is_empty):
            return self._entry(verdict, NodeState.SUSPENDED if is_suspended(node) else NodeState.STANDBY, [], [])
        if verdict.has(Reason.UTILIZATION) and any(is_work(pod, now, self._snapshot) for pod in verdict.ordinary_pods):
            return self._entry(verdict, NodeState.BUSY, [], [])
        pods = {id(pod): pod for pod in (*verdict.ordinary_pods, *self._overlooked[node.name]) if not is_system(pod)}
        idle = {key: hold for key, pod in pods.items() if (hold := why_idle(pod, now, self._snapshot))}
        low = [pod for pod in self._overlooked[node.name] if not pod.metadata.deletion_timestamp]
        active = pods.keys() - idle.keys()
        work = [pod for pod in (*verdict.ordinary_pods, *low) if id(pod) in active and not keeps_warm(pod)]
        holds = list(self._holds(verdict, idle, bool(work)))
        return self._entry(verdict, self._state(verdict, work, holds), work, holds)

    def _holds(self, verdict: Verdict, idle: Mapping[int, Hold], has_work: bool) -> Iterator[Hold]:
        """The holds on the node, which the autoscaler does not report. `idle` has the user's idle pods on it, by id."""
        blocking = {id(blocker.pod) for blocker in verdict.blockers}
        is_kept = not verdict.removable and not has_work
        stuck = [hold for hold in idle.values() if hold.reason is HoldReason.FINALIZER and not has_work]
        yield from (hold for key, hold in idle.items() if is_kept or key in blocking or hold in stuck)
        blocked_by_pdb = {id(blocker.pod) for blocker in verdict.blockers if blocker.pdb}
        for pod in verdict.ordinary_pods:
            refusing = self._pdbs.refusing(pod)
            if len(refusing) > (id(pod) in blocked_by_pdb):
                yield Hold(HoldReason.EVICTION_REFUSED, pod, pdbs=refusing)
        if not stuck:
            yield from _unfinished_deletion(verdict.node, self._now)

    def _state(self, verdict: Verdict, work: Sequence[Pod], holds: Sequence[Hold]) -> NodeState:
        """The node's state. Only a stuck node is a finding."""
        if verdict.removable and not holds:
            return NodeState.UNKNOWN if self._snapshot.why_pods_are_missing else NodeState.REMOVABLE
        if _spare_on(verdict) or any(each.pod and keeps_warm(each.pod) for each in verdict.blockers):
            return NodeState.WARM
        in_system_pool = verdict.pool == self._inventory.system_pool
        if verdict.group and verdict.has(Reason.MIN_SIZE):
            # With autoscaling off nobody chose to keep an unused node, as they did with a minimum.
            is_forgotten = not (verdict.group.autoscales or work or in_system_pool)
            return NodeState.STUCK if is_forgotten else NodeState.AT_MINIMUM
        if in_system_pool and any(map(is_system, verdict.ordinary_pods)):
            homeless = (each.pod for each in verdict.blockers if each.no_room and each.pod)
            is_full = verdict.has(Reason.UTILIZATION) and all(map(is_system, verdict.ordinary_pods))
            if is_full or any(map(is_system, homeless)):
                return NodeState.SYSTEM
        holding = {id(each.pod) for each in verdict.blockers} | {id(each.pod) for each in holds}
        times = [started(pod) for pod in work if id(pod) in holding]
        created = verdict.node.metadata.creation_timestamp
        is_new = created is not None and not has_lasted(created, A_DAY, self._now)
        if times and (is_new or not any(has_lasted(time, A_DAY, self._now) for time in times)):
            return NodeState.IN_USE
        return NodeState.STUCK

    def _entry(self, verdict: Verdict, state: NodeState, work: Sequence[Pod], holds: Sequence[Hold]) -> NodeEntry:
        context = NodeContext(verdict, self._inventory.cluster, self._now, self._threshold)
        explained = [(hold, explain_hold(hold, context)) for hold in holds]
        idle = {id(hold.pod): found for hold, found in explained if hold.pod and not hold.pdbs}
        working = {id(pod) for pod in work} if state is NodeState.IN_USE else set()

        def explain(blocker: Blocker) -> Finding:
            found = explain_blocker(blocker, context, self._pdbs.refusing(blocker.pod) if blocker.pod else ())
            spare = _spare_on(verdict) if state is NodeState.WARM else None
            if spare and (blocker.pod is spare or blocker.reason is Reason.UTILIZATION):
                hours = spare.metadata.annotations.get(WARM_ANNOTATION, "unknown")
                fix = "Nothing to fix. To let it go, lower the pool's `spare`."
                return Finding("It is a spare node, held by a placeholder.", fix, detail=f"Its hours: {hours}.")
            if blocker.pod and keeps_warm(blocker.pod):
                hours = blocker.pod.metadata.annotations.get(WARM_ANNOTATION, "unknown")
                return Finding(
                    "It keeps the node for the pool's warm hours.", _ENDS_BY_ITSELF, detail=f"They are: {hours}."
                )
            if id(blocker.pod) in working or (state is NodeState.BUSY and blocker.pod and not is_system(blocker.pod)):
                return replace(found, fix=_AT_WORK, command="")
            # An idle pod should be stopped, not moved, so its fix replaces the blocker's.
            instead = next(iter(idle.values()), None) if blocker.reason is Reason.UTILIZATION else None
            instead = instead or idle.get(id(blocker.pod))
            return replace(found, fix=instead.fix, command=instead.command) if instead else found

        is_unused = state in (NodeState.STUCK, NodeState.REMOVABLE) or verdict.is_empty
        is_unused |= state is NodeState.AT_MINIMUM and bool(idle) and verdict.pool != self._inventory.system_pool
        is_kept = state in (NodeState.STANDBY, NodeState.SUSPENDED)
        buffers = self._buffers if state is NodeState.REMOVABLE else []
        is_unused &= not (is_kept or buffers or self._snapshot.why_pods_are_missing)
        # A suspended VM is billed for its disks and its stored memory, which the price table lacks.
        monthly = None if state is NodeState.SUSPENDED else self._inventory.monthly(verdict.node)
        is_free = state in (NodeState.REMOVABLE, NodeState.UNKNOWN)
        notes = _removable_notes(verdict, context.cluster, self._now) if is_free else []
        if buffers:
            notes.insert(0, f"Buffer: it may be kept on purpose, for the CapacityBuffer {' or '.join(buffers)}.")
        elif notes[1:] and verdict.is_empty and not self._snapshot.has_read(CapacityBuffer):
            notes.append("Buffer: not read. A CapacityBuffer keeps empty nodes on purpose.")
        return NodeEntry(
            name=verdict.node.name,
            pool=verdict.pool,
            zone=zone_of(verdict.node),
            created=verdict.node.metadata.creation_timestamp,
            state=state,
            utilization=verdict.utilization,
            removable=verdict.removable and not is_kept and state is not NodeState.UNKNOWN,
            empty=verdict.is_empty,
            idle=is_unused and not work,
            monthly=monthly and round(monthly, 2),
            blockers=[_blocker_entry(each.reason, each.pod, explain(each), each.expires) for each in verdict.blockers],
            holds=[_blocker_entry(hold.reason, hold.pod, found) for hold, found in explained],
            work=[WorkEntry(pod.key, workload_name(pod), started(pod), _waiting(pod)) for pod in work],
            notes=notes,
        )


def _waiting(pod: Pod) -> str | None:
    is_running = any(each.state.running for each in pod.status.container_statuses)
    return None if is_running else " and ".join(why_not_running(pod)) or None


def _blocker_entry(
    reason: Reason | HoldReason, pod: Pod | None, found: Finding, expires: datetime | None = None
) -> BlockerEntry:
    key, workload = (pod.key, workload_name(pod)) if pod else (None, None)
    message, fix = joined(found.message, found.detail), joined(found.fix, found.command)
    return BlockerEntry(reason, key, workload, message, fix, expires, found.detail, found.command or None)


def _spare_on(verdict: Verdict) -> Pod | None:
    return next(filter(keeps_spare, verdict.ordinary_pods), None)


def _unfinished_deletion(node: Node, now: datetime) -> Iterator[Hold]:
    deleted, finalizers = node.metadata.deletion_timestamp, node.metadata.finalizers
    if finalizers and has_lasted(deleted, PATIENCE, now):
        yield Hold(HoldReason.SLOW_DELETION, since=deleted, names=finalizers)
        return
    for taint in node.spec.taints:
        if taint.key == _BEING_DELETED and taint.value.isdecimal() and len(taint.value) == 10:
            began = datetime.fromtimestamp(int(taint.value), UTC)
            if has_lasted(began, _LONGEST_DRAIN + PATIENCE, now):
                yield Hold(HoldReason.SLOW_DELETION, since=began)


def pool_entries(nodes: Sequence[NodeEntry], inventory: Inventory) -> list[PoolEntry]:
    """A summary of each pool. Those that waste most come first."""
    by_pool: dict[str, list[NodeEntry]] = {name: [] for name in inventory.names}
    for node in nodes:
        by_pool[node.pool].append(node)
    pools = [_pool_entry(name, own, inventory) for name, own in by_pool.items()]
    return sorted(pools, key=lambda pool: (not pool.held_by, -(pool.idle_monthly or 0), -pool.nodes))


def _pool_entry(name: str, nodes: Sequence[NodeEntry], inventory: Inventory) -> PoolEntry:
    states = Counter(node.state for node in nodes)
    held_by = Counter(
        reason
        for node in nodes
        if node.state is NodeState.STUCK
        for reason in sorted({cause.reason for cause in node.causes}, key=REASONS.index)
    )
    prices = [node.monthly for node in nodes if node.idle]
    spec = inventory.described[name].spec if name in inventory.described else None
    has_a_total = spec and spec.machine_type and spec.autoscales and not spec.limits_by_zone
    return PoolEntry(
        name=name,
        nodes=len(nodes),
        limits=[
            LimitEntry(group.zone, group.min_nodes, group.max_nodes, group.autoscales)
            for group in inventory.groups.get(name, ())
        ],
        states={state: states[state] for state in NodeState if states[state]},
        held_by={reason.value: count for reason, count in held_by.most_common()},
        idle_nodes=len(prices),
        idle_monthly=None if None in prices else round(sum(filter(None, prices), 0.0), 2),
        max_in_all_zones=spec.max_nodes if spec and has_a_total else None,
    )


def _removable_notes(verdict: Verdict, cluster: ClusterName, now: datetime) -> list[str]:
    """What can still keep a node that nothing blocks: the delay, the minimum, autoscaling and the group's health."""
    node, group = verdict.node, verdict.group
    taints = {taint.key for taint in node.spec.taints}
    if _BEING_DELETED in taints:
        return ["The autoscaler is deleting it now."]
    created = node.metadata.creation_timestamp
    if _CANDIDATE in taints:
        delay = "the autoscaler has marked it unneeded, and removes it about 10 minutes after that"
    elif not node.is_ready:
        delay = "the autoscaler waits about 20 minutes for a node that is not Ready"
    elif created and now - created < _UNNEEDED_TIME:
        delay = "it is under 10 minutes old, and the autoscaler waits at least that long"
    else:
        delay = "the autoscaler waits until it has been unneeded for about 10 minutes, and after any scale-up"
    notes = [f"Delay: {delay}.", *_group_notes(group)]
    if has_lasted(created, _OLD, now) and _CANDIDATE not in taints and not (group and group.candidates):
        notes.append(
            f"Since when: a dump cannot tell how long it has been {'empty' if verdict.is_empty else 'unneeded'}. "
            "If it outlasts the delay, the autoscaler's noScaleDown log entries say why: "
            + log_query("noDecisionStatus.noScaleDown", cluster)
        )
    return notes


def _group_notes(group: Group | None) -> list[str]:
    if group is None:
        return [
            "Minimum: not known. It counts for each zone, so a minimum of 1 in three zones keeps 3 nodes.",
            "Autoscaling: not known. It may be switched off for the pool.",
            "Status: not read, so the autoscaler may be unhealthy.",
        ]
    where = f" in {group.zone}" if group.zone else ""
    if not group.healthy:
        status = "the autoscaler finds this group unhealthy, and may leave it alone"
    elif group.candidates is None:
        status = "the group is healthy" if group.name else "not read, so the autoscaler may be unhealthy"
    elif group.candidates:
        status = f"the autoscaler is waiting to remove {counted(group.candidates, 'node')}{where}"
    else:
        status = f"the autoscaler lists no candidate{where}"
    return [
        f"Minimum: {group.min_nodes}{where}, and the pool is above it with {counted(group.size, 'node')}.",
        "Autoscaling: on.",
        f"Status: {status}.",
    ]
