"""Question 2: why did this pod wake no pool?"""

from datetime import datetime

import msgspec
from msgspec.structs import replace

from ...kube.objects import Condition, DaemonSet, Event, Pod
from ...kube.podspec import PodSpec
from ...kube.snapshot import Snapshot
from ...simulation.drain import LOWEST_PRIORITY, is_expendable
from ...simulation.idle_pods import PATIENCE, has_lasted
from ...simulation.scale_up import options_for, provisioning_request
from ...simulation.scheduler import Scheduler
from ...simulation.templates import daemon_pods
from ..findings import joined, scale_up_fix
from ..scale_up_findings import PendingFinding, ScaleUpExplainer, wait
from .claims import claim_answer, is_refused_for_a_claim
from .cluster_name import ClusterName
from .default_class import with_default_class
from .inventory import Inventory
from .report import PendingEntry
from .wording import age, log_query, no_room, quoted, room_fix, workload_name

_FAILED, _DECLINED, _TRIGGERED = "FailedScaleUp", "NotTriggerScaleUp", "TriggeredScaleUp"


def pending_entries(
    snapshot: Snapshot, inventory: Inventory, scheduler: Scheduler, now: datetime
) -> list[PendingEntry]:
    """For each pod that waits for a node, the simulation's answer set against what the cluster reports."""
    waiting = [(pod, _likeness(pod)) for pod in inventory.waiting]
    models = {likeness: pod for pod, likeness in waiting}
    found = {likeness: _without_a_pool(pod, snapshot, scheduler, now) for likeness, pod in models.items()}
    answers = {key: with_default_class(answer, models[key], (), snapshot) for key, answer in found.items() if answer}
    if rest := {likeness: pod for likeness, pod in models.items() if likeness not in answers}:
        daemons, explainer = daemon_pods(snapshot.all(DaemonSet)), ScaleUpExplainer(snapshot, inventory, scheduler, now)
        options = options_for(list(rest.values()), inventory.templates(scheduler), scheduler, daemons)
        for (likeness, pod), own in zip(rest.items(), options, strict=True):
            answers[likeness] = with_default_class(explainer.explain(pod, own), pod, own, snapshot)
    return [_entry(pod, answers[likeness], snapshot, inventory.cluster, now) for pod, likeness in waiting]


def _likeness(pod: Pod) -> bytes:
    """A key that is the same for pods that must get the same answer, such as the thousand pods of one Job."""
    spec = replace(pod.spec, volumes=())
    identity = pod.metadata.namespace, pod.controller or pod.metadata.labels, provisioning_request(pod)
    state = pod.status.nominated_node_name, _refusal(pod) is not None, is_refused_for_a_claim(pod)
    return msgspec.json.encode((identity, spec, pod.claim_names(), state))


def _refusal(pod: Pod) -> Condition | None:
    scheduled = pod.condition("PodScheduled")
    return scheduled if scheduled and scheduled.reason == "Unschedulable" else None


def _without_a_pool(pod: Pod, snapshot: Snapshot, scheduler: Scheduler, now: datetime) -> PendingFinding | None:
    """The answer for a pod that needs no new node, or that none can help."""
    spec = pod.spec
    if spec.scheduling_gates:
        gates = ", ".join(gate.name for gate in spec.scheduling_gates)
        return wait(f"It is held by the scheduling gate {gates}.", "Wait for the gate's owner.")
    if node := pod.status.nominated_node_name:
        fix = "Wait. If it lasts, see why the preempted pods do not end."
        return PendingFinding(f"It is waiting for pods on {node} to be preempted.", fix, is_problem=False)
    if is_expendable(pod):
        return PendingFinding(
            f"Its priority is {spec.priority}, and a pod below {LOWEST_PRIORITY} wakes no pool.",
            f"Give it a PriorityClass of {LOWEST_PRIORITY} or more.",
            missing=["priority"],
        )
    packing = scheduler.place([pod])
    if (not packing.fits or is_refused_for_a_claim(pod)) and (answer := claim_answer(pod, snapshot, scheduler, now)):
        return answer
    # The devices that a running node has are not simulated, so there the scheduler's word counts.
    if packing.fits and not (spec.resource_claims and _refusal(pod)):
        return _fits_already(pod, packing.moves[0][1])
    if pod.is_daemon and not packing.fits:
        unplaced = packing.unplaced[0]
        return PendingFinding(f"A DaemonSet's pod wakes no pool, and {no_room(unplaced)}.", room_fix(unplaced))
    return None


def _fits_already(pod: Pod, node: str) -> PendingFinding:
    if _refusal(pod):
        return PendingFinding(
            f"It fits on {node} by the rules checked here, so no pool is woken.",
            "Go by the scheduler's words. Its limits on a node's disks, and its plugins, are not simulated.",
        )
    if pod.spec.scheduler_name != PodSpec().scheduler_name:
        message = f"It fits on {node}, but the scheduler {pod.spec.scheduler_name} has not placed it."
        return PendingFinding(message, "Check that this scheduler is running.", is_problem=False)
    return wait(f"It fits on {node}, so it needs no new node.", "Wait for the scheduler.")


def _entry(pod: Pod, answer: PendingFinding, snapshot: Snapshot, cluster: ClusterName, now: datetime) -> PendingEntry:
    """What the cluster reports outranks the simulation, in all but `wakes`."""
    refusal = _refusal(pod)
    since = (refusal.last_transition_time or pod.metadata.creation_timestamp) if refusal else None
    events = [event for event in snapshot.events_of(pod) if event.reason in (_FAILED, _DECLINED, _TRIGGERED)]
    last = events[-1] if events else None
    # After a failure the autoscaler only repeats that it is backing off, so the failure says more.
    failure = next((event for event in reversed(events) if event.reason == _FAILED), None)
    is_ordered = last is not None and last.reason == _TRIGGERED and _is_recent(last, now)
    # A node that comes without its GPU driver is ordered all the same, and helps nobody.
    is_ordered &= not answer.lacks_driver
    is_under_way = answer.is_under_way or is_ordered
    is_late = has_lasted(since, PATIENCE, now) and not is_under_way
    is_denied = not is_under_way and (failure is not None or (answer.wakes and last and last.reason == _DECLINED))

    fix = answer.fix
    if failure and not is_under_way and not answer.missing:
        fix = scale_up_fix(failure.text)
    elif (is_late or is_denied) and answer.is_waiting:
        query = log_query("noDecisionStatus.noScaleUp", cluster)
        fix = f"Find what the autoscaler holds against it, in the pod's events or its log: {query}"
    finding = (answer.is_problem and not is_ordered) or is_late or bool(is_denied)
    detail = joined(
        f"It has been Unschedulable for {age(since, now)}, with no scale-up under way." if since and is_late else None,
        f"The scheduler said: {quoted(refusal.message)}" if finding and refusal and refusal.message else None,
        *(
            f"The autoscaler said ({each.reason}): {quoted(each.text)}"
            for each in events
            if each is failure or each is last
        ),
    )
    return PendingEntry(
        pod=pod.key,
        workload=workload_name(pod),
        finding=finding,
        wakes=answer.wakes,
        pool=answer.pool or None,
        reason=answer.kind or None,
        missing=answer.missing,
        message=joined(answer.message, detail),
        fix="Wait: the autoscaler has ordered a node for it." if is_ordered else fix,
        cannot_tell=answer.cannot_tell,
        since=since,
        detail=detail,
    )


def _is_recent(event: Event, now: datetime) -> bool:
    return event.last_seen is not None and not has_lasted(event.last_seen, PATIENCE, now)
