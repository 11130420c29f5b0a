"""Which nodes the autoscaler could remove, and what holds each of the others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from ..gke.labels import ACCELERATOR_LABEL, GPU_RESOURCE, TPU_RESOURCE
from ..kube.objects import Node, Pod
from ..kube.quantities import CPU, MEMORY
from ..kube.snapshot import Snapshot
from .drain import Behaviour, Blocker, DrainRules, Outcome, Pdbs, Reason, is_expendable, is_long_terminating
from .limits import Group, pool_of
from .scheduler import Scheduler

SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Verdict:
    """The autoscaler's verdict on one node, judged alone: two removable nodes may count on the same room."""

    node: Node
    pool: str
    group: Group | None
    utilization: float
    resource: str
    """The resource that sets the utilisation."""
    blockers: Sequence[Blocker]
    to_move: Sequence[Pod]
    """The pods that removing the node would evict, those that block it aside."""

    @cached_property
    def ordinary_pods(self) -> list[Pod]:
        """The node's pods, without DaemonSet and static pods."""
        blocking = (each.pod for each in self.blockers if each.reason is not Reason.NO_PLACE)
        return [*self.to_move, *(pod for pod in blocking if pod and not pod.is_daemon)]

    @property
    def is_empty(self) -> bool:
        return not self.ordinary_pods

    @property
    def removable(self) -> bool:
        return not self.blockers

    def has(self, reason: Reason) -> bool:
        return any(blocker.reason is reason for blocker in self.blockers)


def autoscalers_view(snapshot: Snapshot) -> Scheduler:
    """The cluster without its expendable pods, which the autoscaler does not see."""
    return Scheduler(snapshot.nodes, (pod for pod in snapshot.pods if not is_expendable(pod)), snapshot)


def judge_nodes(
    snapshot: Snapshot,
    now: datetime,
    groups: Iterable[Group] = (),
    *,
    threshold: float = DEFAULT_THRESHOLD,
    scheduler: Scheduler | None = None,
    pdbs: Pdbs | None = None,
) -> list[Verdict]:
    """A verdict for each node. One that is in none of `groups` is taken to be above its minimum.

    Pass `scheduler` to reuse an `autoscalers_view` of the snapshot, and likewise `pdbs`.
    """
    scheduler = scheduler or autoscalers_view(snapshot)
    behaviour = Behaviour.of(snapshot.nodes)
    rules = DrainRules(snapshot, now, behaviour, pdbs or Pdbs(snapshot))
    group_of = {name: group for group in groups for name in group.nodes}
    verdicts = []
    for node in snapshot.nodes:
        group = group_of.get(node.name)
        utilization, resource = _utilization(node, scheduler, now)
        applies = {
            Reason.MIN_SIZE: group and (not group.autoscales or group.size <= group.min_nodes),
            Reason.DISABLED: node.metadata.annotations.get(SCALE_DOWN_DISABLED) == "true",
            Reason.UTILIZATION: utilization > threshold,
        }
        to_move, by_pods = _drain(node, scheduler, rules, behaviour, utilization > threshold)
        blockers = [Blocker(reason) for reason, holds in applies.items() if holds] + by_pods
        verdicts.append(Verdict(node, pool_of(node), group, utilization, resource, blockers, to_move))
    return verdicts


def _utilization(node: Node, scheduler: Scheduler, now: datetime) -> tuple[float, str]:
    allocatable, free = node.allocatable(), scheduler.free(node.name)
    gone = [
        scheduler.requests(pod)
        for pod in scheduler.pods_on(node.name)
        if pod.metadata.deletion_timestamp and is_long_terminating(pod, now)
    ]

    def share(resource: str) -> tuple[float, str]:
        total = allocatable.get(resource, 0)
        used = total - free.get(resource, 0) - sum(requests.get(resource, 0) for requests in gone)
        return (used / total if total else 0.0), resource

    if ACCELERATOR_LABEL in node.metadata.labels or allocatable.get(GPU_RESOURCE):
        return share(GPU_RESOURCE)
    if allocatable.get(TPU_RESOURCE):
        return share(TPU_RESOURCE)
    return max(share(CPU), share(MEMORY))


def _drain(
    node: Node, scheduler: Scheduler, rules: DrainRules, behaviour: Behaviour, is_busy: bool
) -> tuple[list[Pod], list[Blocker]]:
    """The pods that would be evicted, and what stands in the way."""
    to_move, blockers, moves = [], [], Outcome.MOVES
    for pod in scheduler.pods_on(node.name):
        outcome = rules.judge(pod)
        if outcome is moves:
            to_move.append(pod)
        elif isinstance(outcome, Blocker):
            blockers.append(outcome)

    draining = behaviour.drained_node_is_a_domain
    # The autoscaler stops at a blocking pod. Go on, so that fixing it brings no surprise.
    held = [blocker.pod for blocker in blockers if blocker.pod and not blocker.pod.is_daemon]
    unplaced, depends_on_order = scheduler.place_in_turn([*to_move, *held], without=node.name, draining=draining)
    # A dump does not show the order in which the autoscaler takes the pods, so one lucky order proves nothing.
    for order in (to_move[::-1], to_move[1::2] + to_move[::2]) if depends_on_order else ():
        unplaced = unplaced or scheduler.place_in_turn([*order, *held], without=node.name, draining=draining)[0]
    if not unplaced:
        return to_move, blockers
    no_room = {id(each.pod): each for each in unplaced}
    blockers = [replace(blocker, no_room=no_room.pop(id(blocker.pod), None)) for blocker in blockers]
    would_fit = not is_busy and bool(no_room) and scheduler.place(to_move, without=[node.name], draining=draining).fits
    return to_move, blockers + [
        Blocker(Reason.NO_PLACE, each.pod, no_room=each, fits_if_repacked=would_fit) for each in no_room.values()
    ]
