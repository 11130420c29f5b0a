"""Question 2: why did this pod wake no pool?"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from ..autoscaler.drain import LOWEST_PRIORITY, is_expendable
from ..autoscaler.misfits import WISHES, Misfit, Rule
from ..autoscaler.scale_up import Option, is_waiting, options_for
from ..autoscaler.scheduler import Scheduler
from ..autoscaler.templates import daemon_pods
from ..gke.labels import GKE_POOL_LABEL, POOL_LABEL
from ..kube.objects import DaemonSet, Pod
from ..kube.podspec import PodSpec
from ..kube.quantities import describe
from ..kube.snapshot import Snapshot
from ..text import counted, did_you_mean
from .inventory import Inventory
from .report import PendingEntry
from .wording import cures, no_room, room_fix, workload_name

FAILING_PREDICATE = "no.scale.up.mig.failing.predicate"
SKIPPED = "no.scale.up.mig.skipped"
IN_BACKOFF = "no.scale.up.in.backoff"

_ASK_FOR_POOLS = "Pools at zero cannot be seen from here: describe them with --pools."


class _Answer(NamedTuple):
    message: str
    fix: str
    finding: bool = True
    wakes: bool = False
    pool: str | None = None
    reason: str | None = None
    missing: Sequence[str] = ()


def pending_entries(snapshot: Snapshot, inventory: Inventory, scheduler: Scheduler) -> list[PendingEntry]:
    waiting = [(pod, _likeness(pod)) for pod in snapshot.pods if is_waiting(pod)]
    models = {likeness: pod for pod, likeness in waiting}
    answers = {likeness: answer for likeness, pod in models.items() if (answer := _needs_no_pool(pod, scheduler))}
    if rest := {likeness: pod for likeness, pod in models.items() if likeness not in answers}:
        daemons = daemon_pods(snapshot.all(DaemonSet))
        options = options_for(list(rest.values()), inventory.templates(scheduler), scheduler, daemons)
        sees_all = not inventory.unseen_pools() and (inventory.has_status or bool(inventory.specs))
        for (likeness, pod), found in zip(rest.items(), options, strict=True):
            answers[likeness] = _from_pools(pod, found, sees_all)
    return [_entry(pod, answers[likeness], snapshot) for pod, likeness in waiting]


def _entry(pod: Pod, answer: _Answer, snapshot: Snapshot) -> PendingEntry:
    return PendingEntry(pod=pod.key, workload=workload_name(pod, snapshot), **answer._asdict())


def _likeness(pod: Pod) -> bytes:
    """The same for pods that must get the same answer, such as the thousand pods of one Job."""
    claims = tuple(volume for volume in pod.spec.volumes if volume.persistent_volume_claim)
    spec = msgspec.structs.replace(pod.spec, volumes=claims)
    identity = pod.controller or pod.metadata.labels
    return msgspec.msgpack.encode(
        (pod.metadata.namespace, identity, spec, pod.status.nominated_node_name, _is_refused(pod))
    )


def _is_refused(pod: Pod) -> bool:
    scheduled = pod.condition("PodScheduled")
    return scheduled is not None and scheduled.reason == "Unschedulable"


def _needs_no_pool(pod: Pod, scheduler: Scheduler) -> _Answer | None:
    """The answer for a pod that the autoscaler never tries on a new node."""
    spec = pod.spec
    if spec.scheduling_gates:
        gates = ", ".join(gate.name for gate in spec.scheduling_gates)
        return _Answer(f"It is held by the scheduling gate {gates}.", "Wait for the gate's owner.", False)
    if node := pod.status.nominated_node_name:
        return _Answer(f"It is waiting for pods on {node} to be preempted.", "Wait.", False)
    if is_expendable(pod):
        return _Answer(
            f"Its priority is {spec.priority}, and a pod below {LOWEST_PRIORITY} wakes no pool.",
            f"Give it a PriorityClass of {LOWEST_PRIORITY} or more.",
            missing=["priority"],
        )
    packing = scheduler.place([pod])
    if packing.fits:
        return _fits_already(pod, packing.moves[0][1])
    if pod.is_daemon:
        unplaced = packing.unplaced[0]
        return _Answer(f"A DaemonSet's pod wakes no pool, and {no_room(unplaced)}.", room_fix(unplaced))
    return None


def _fits_already(pod: Pod, node: str) -> _Answer:
    scheduled = pod.condition("PodScheduled")
    if scheduled and _is_refused(pod):
        said = f" The scheduler said: {scheduled.message}" if scheduled.message else ""
        return _Answer(
            f"It fits on {node} by the rules checked here, so no pool is woken.{said}",
            "If it stays Pending, look at unbound claims, disk limits and device claims.",
        )
    if pod.spec.scheduler_name != PodSpec().scheduler_name:
        message = f"It fits on {node}, but the scheduler {pod.spec.scheduler_name} has not placed it."
        return _Answer(message, "Check that this scheduler is running.", False)
    return _Answer(f"It fits on {node}, so it needs no new node.", "Wait for the scheduler.", False)


def _from_pools(pod: Pod, options: Sequence[Option], sees_all: bool) -> _Answer:
    if not options:
        return _Answer("No pool is known.", _ASK_FOR_POOLS)
    if coming := next((each.template.pool for each in options if each.is_on_its_way), None):
        return _Answer(f"The pool {coming} is growing, and its new node fits.", "Wait.", False, True, coming)
    nearest = options[0]
    pool, group = nearest.template.pool, nearest.template.group
    if nearest.wakes:
        return _would_wake(nearest)
    missing = [_lack(misfit, nearest) for misfit in nearest.misfits]
    fixes = [cures(nearest.misfits)] if nearest.misfits else []
    if group and not group.autoscales:
        missing.append("the pool does not autoscale")
        fixes.append("Switch on autoscaling for the pool.")
    elif group and nearest.at_maximum:
        where = f" in {group.zone}" if group.zone else ""
        missing.append(f"the pool is at its maximum of {counted(group.max_nodes, 'node')}{where}")
        fixes.append("Raise the pool's maximum, or wait for other work to finish.")
    elif group and nearest.in_backoff:
        cause = f" ({group.backoff_cause})" if group.backoff_cause else ""
        missing.append(f"the autoscaler is backing off from the pool after a failure{cause}")
        fixes.append("Check quota and stock for the machine type, or add zones to the pool.")
    if nearest.misfits and not sees_all:
        is_meant_elsewhere = any(misfit.rule in WISHES for misfit in nearest.misfits)
        fixes.insert(0 if is_meant_elsewhere else len(fixes), _ASK_FOR_POOLS)
    if unknown := _unknown_pool_asked_for(pod, options):
        hint = did_you_mean(unknown, {each.template.pool for each in options})
        fixes = [
            f"No pool named {unknown} is known.{hint}",
            "Create it, or correct the selector." if sees_all else _ASK_FOR_POOLS,
        ]
    reason = FAILING_PREDICATE if nearest.misfits else SKIPPED if nearest.at_maximum else IN_BACKOFF
    message = f"The nearest pool is {pool}, but {'; '.join(missing)}."
    return _Answer(message, " ".join(fixes), pool=pool, reason=reason, missing=missing)


def _unknown_pool_asked_for(pod: Pod, options: Sequence[Option]) -> str | None:
    for key in (POOL_LABEL, GKE_POOL_LABEL):
        name = pod.spec.node_selector.get(key)
        if name and all(each.template.node.metadata.labels.get(key) != name for each in options):
            return name
    return None


def _lack(misfit: Misfit, option: Option) -> str:
    if misfit.rule is not Rule.RESOURCE:
        return str(misfit)
    room = option.room.get(misfit.subject, 0)
    if room == 0:
        return f"its nodes have no {misfit.subject}"
    return f"a new node is {misfit}, with {describe(misfit.subject, max(room, 0))} beside its DaemonSets"


def _would_wake(option: Option) -> _Answer:
    pool, group = option.template.pool, option.template.group
    unless = "" if group else ", unless the pool is at its maximum or does not autoscale"
    fix = "Wait: a node takes minutes. If none comes, check quota and stock in the pod's events."
    return _Answer(f"It fits a new node of {pool} and should wake it{unless}.", fix, False, True, pool)
