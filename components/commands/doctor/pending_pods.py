"""Explains each Pending pod, from the simulation and from the scheduler's and the autoscaler's events."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
from msgspec.structs import replace

from ...gke.labels import DEFAULT_CLASS_FOR_ALL_LABEL, DEFAULT_CLASS_LABEL
from ...kube.kubectl import kubectl
from ...kube.objects import Condition, DaemonSet, Event, Namespace, Pod, Workload
from ...kube.podspec import PodSpec
from ...kube.snapshot import Snapshot
from ...pinning.annotation import added_keys
from ...pinning.pins import class_in_the_way
from ...simulation.cluster_pools import POOL_LABELS, ClusterName
from ...simulation.compute_classes import class_named_by
from ...simulation.drain import is_expendable
from ...simulation.growth import Growth, can_wake_a_pool
from ...simulation.idle_pods import PATIENCE, has_lasted, keeps_spare
from ...simulation.limits import pool_of
from ...simulation.misfits import Misfit, Rule
from ...simulation.scale_up import Option, options_for, provisioning_request
from ...simulation.scheduler import Scheduler
from ...simulation.standby import is_suspended
from ...simulation.templates import PASSING_TAINTS, daemon_pods
from ..findings import joined, scale_up_fix
from ..scale_up_findings import FAILING_PREDICATE, PendingFinding, ScaleUpExplainer, too_low_a_priority, wait
from .inventory import Inventory
from .pending_pvcs import is_refused_for_a_pvc, pvc_finding
from .report import PendingEntry
from .wording import age, log_query, no_room, quoted, room_fix, workload_name

_FAILED, _DECLINED, _TRIGGERED = "FailedScaleUp", "NotTriggerScaleUp", "TriggeredScaleUp"


def pending_entries(
    snapshot: Snapshot, inventory: Inventory, scheduler: Scheduler, now: datetime
) -> list[PendingEntry]:
    """An entry for each pod that waits for a node."""
    waiting = [(pod, _equivalence_key(pod)) for pod in inventory.waiting]
    models = {key: pod for pod, key in waiting}
    found = {key: _without_a_pool(pod, snapshot, scheduler, now) for key, pod in models.items()}
    answers = {key: _with_default_class(answer, models[key], (), snapshot) for key, answer in found.items() if answer}
    if rest := {key: pod for key, pod in models.items() if key not in answers}:
        daemons, explainer = daemon_pods(snapshot.all(DaemonSet)), ScaleUpExplainer(snapshot, inventory, scheduler, now)
        templates = inventory.templates(scheduler)
        options = options_for(list(rest.values()), templates, scheduler, daemons)
        working = [each for each in templates if each.pool not in explainer.failures]
        pods = [rest[key] for _, key in waiting if key in rest]
        scale_ups = Growth(scheduler, working, daemons, snapshot).scale_ups([*filter(can_wake_a_pool, pods)])
        chosen = {id(pod): each.nodes[0] for each in reversed(scale_ups) for pod in each.pods}
        for (key, pod), nearest in zip(rest.items(), options, strict=True):
            own = [*(each for each in nearest if each.template is chosen.get(id(pod))), *nearest]
            answers[key] = _with_default_class(explainer.explain(pod, own), pod, own, snapshot)
            fitting = [each for each in own if not each.misfits]
            if keeps_spare(pod) and fitting and all(each.at_maximum for each in fitting):
                message = "It would hold a spare node, but work has all of the pool's."
                answers[key] = wait(message, "Wait, or raise maxNodes.", pool=fitting[0].template.pool)
    return [_entry(pod, answers[key], snapshot, inventory.cluster, now) for pod, key in waiting]


def _equivalence_key(pod: Pod) -> bytes:
    """A key that is the same for pods that must get the same answer, such as the thousand pods of one Job."""
    spec = replace(pod.spec, volumes=())
    identity = pod.metadata.namespace, pod.controller or pod.metadata.labels, provisioning_request(pod)
    state = pod.status.nominated_node_name, _unschedulable(pod) is not None, is_refused_for_a_pvc(pod)
    return msgspec.json.encode((identity, spec, pod.pvc_names(), state))


def _unschedulable(pod: Pod) -> Condition | None:
    scheduled = pod.condition("PodScheduled")
    return scheduled if scheduled and scheduled.reason == "Unschedulable" else None


def _without_a_pool(pod: Pod, snapshot: Snapshot, scheduler: Scheduler, now: datetime) -> PendingFinding | None:
    """The finding for a pod that needs no new node, or that none can help."""
    spec = pod.spec
    if spec.scheduling_gates:
        gates = ", ".join(gate.name for gate in spec.scheduling_gates)
        return wait(f"It is held by the scheduling gate {gates}.", "Wait for the gate's owner.")
    if node := pod.status.nominated_node_name:
        fix = "Wait. If it lasts, see why the preempted pods do not end."
        return PendingFinding(f"It is waiting for pods on {node} to be preempted.", fix, is_problem=False)
    if is_expendable(pod):
        return too_low_a_priority(pod)
    packing = scheduler.place([pod])
    if (not packing.fits or is_refused_for_a_pvc(pod)) and (answer := pvc_finding(pod, snapshot, scheduler, now)):
        return answer
    # The devices that a running node has are not simulated, so trust the scheduler's condition.
    if packing.fits and not (spec.resource_claims and _unschedulable(pod)):
        return _fits_already(pod, packing.moves[0][1])
    for standby in () if packing.fits or pod.is_daemon else filter(is_suspended, snapshot.nodes):
        if all(map(_passes_on_resuming, scheduler.why_not(pod, standby.name))):
            return wait(f"It fits on the suspended node {standby.name}, which GKE resumes.", pool=pool_of(standby))
    if pod.is_daemon and not packing.fits:
        unplaced = packing.unplaced[0]
        return PendingFinding(f"A DaemonSet's pod wakes no pool, and {no_room(unplaced)}.", room_fix(unplaced))
    return None


def _passes_on_resuming(misfit: Misfit) -> bool:
    return misfit.rule is Rule.CORDON or (misfit.rule is Rule.TAINT and misfit.subject.startswith(PASSING_TAINTS))


def _fits_already(pod: Pod, node: str) -> PendingFinding:
    if _unschedulable(pod):
        return PendingFinding(
            f"It fits on {node} by the rules checked here, so no pool is woken.",
            "Go by the scheduler's message. Its limits on a node's disks, and its plugins, are not simulated.",
        )
    if pod.spec.scheduler_name != PodSpec().scheduler_name:
        message = f"It fits on {node}, but the scheduler {pod.spec.scheduler_name} has not placed it."
        return PendingFinding(message, "Check that this scheduler is running.", is_problem=False)
    return wait(f"It fits on {node}, so it needs no new node.", "Wait for the scheduler.")


def _entry(pod: Pod, answer: PendingFinding, snapshot: Snapshot, cluster: ClusterName, now: datetime) -> PendingEntry:
    """Combines the simulation with the pod's events and conditions, which outrank it in all but `wakes`."""
    condition = _unschedulable(pod)
    since = (condition.last_transition_time or pod.metadata.creation_timestamp) if condition else None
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
        fix = f"Find the autoscaler's reason, in the pod's events or its log: {query}"
    finding = (answer.is_problem and not is_ordered) or is_late or bool(is_denied)
    detail = joined(
        f"It has been Unschedulable for {age(since, now)}, with no scale-up under way." if since and is_late else None,
        f"The scheduler said: {quoted(condition.message)}" if finding and condition and condition.message else None,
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


def _with_default_class(
    answer: PendingFinding, pod: Pod, options: Sequence[Option], snapshot: Snapshot
) -> PendingFinding:
    """Adds the namespace label that gave the pod its ComputeClass, which its manifest does not show."""
    namespace, workload = snapshot.find(Namespace, pod.metadata.namespace), snapshot.workload_of(pod)
    name = class_named_by(pod)
    if answer.wakes or not (answer.is_problem or answer.cannot_tell) or namespace is None or name is None:
        return answer
    keys = (DEFAULT_CLASS_FOR_ALL_LABEL, *(() if pod.is_daemon else (DEFAULT_CLASS_LABEL,)))
    labels = [key for key in keys if namespace.metadata.labels.get(key) == name]
    if not labels or (isinstance(workload, Workload) and class_named_by(workload.new_pod(pod.name))):
        return answer
    cause = f"The namespace {namespace.name} has the label {labels[0]}={name}, so GKE made it select that ComputeClass."
    unlabel = kubectl(None, "label", "namespace", namespace.name, *(f"{key}-" for key in labels))
    remove = f"remove the label and then recreate the pod, which keeps its selector: {unlabel}"

    pool = {key: value for key, value in pod.spec.node_selector.items() if key in POOL_LABELS}
    known = (*snapshot.nodes, *(each.template.node for each in options))
    nodes = [node for node in known if pool.items() <= node.metadata.labels.items()] if pool else []
    if not nodes or not class_in_the_way(namespace, nodes):
        fix = joined(answer.fix, f"If it should not use the class, {remove}")
        return replace(answer, message=joined(answer.message, cause), fix=fix, is_waiting=False)

    selector = ",".join(f"{key}={value}" for key, value in pool.items())
    if isinstance(workload, Workload) and added_keys(workload):
        clash, fix = "gke-zero has pinned it to", "Run `pulumi up`, which takes the pins in that namespace off"
    else:
        clash, fix = "It also selects", f"Take {selector} out of its nodeSelector"
    return PendingFinding(
        f"{cause} {clash} {selector}, which is not in that class, so no node can ever match both.",
        f"{fix}. Or {remove}",
        kind=FAILING_PREDICATE,
        missing=[f"{selector} is not in its namespace's default ComputeClass, {name}"],
    )
