"""Finds pods that hold a node and do no work: placeholders, leftover sidecars, crash loops and finalizers."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from ..gke.labels import WARM_LABEL, WARM_NAMESPACE
from ..gke.system_workloads import SYSTEM_NAMESPACES
from ..kube.objects import ContainerStatus, Event, Pod, PodDisruptionBudget
from ..kube.quantities import CPU
from ..kube.snapshot import CANNOT_START, Snapshot

A_DAY = timedelta(days=1)
PATIENCE = timedelta(minutes=15)
"""How long to wait before reporting something slow: a new node, a driver, a sidecar's exit, a finalizer."""

_RESTARTS_IN_A_DAY = 250  # The kubelet's back-off stops growing at five minutes.
_PLACEHOLDER = re.compile(r"placeholder|over-?provision|balloon|headroom|capacity-(res|buffer)|(^|[-/ ])pause\b")
_SIDECAR = re.compile(r"sidecar|proxy|envoy|istio|linkerd|vault-agent|fluent|otel|datadog|exporter|cloud-?sql")


class HoldReason(StrEnum):
    """Why a node stays, or looks busy, where the autoscaler reports no reason."""

    PLACEHOLDER = "placeholder"
    SIDECAR = "sidecar.after.work"
    BACK_OFF = "not.starting"
    FINALIZER = "finalizer"
    EVICTION_REFUSED = "eviction.refused"
    SLOW_DELETION = "deletion.unfinished"


class Hold(NamedTuple):
    reason: HoldReason
    pod: Pod | None = None
    since: datetime | None = None
    names: Sequence[str] = ()
    """The containers, the kubelet's reasons or the finalizers at fault."""
    pdbs: Sequence[PodDisruptionBudget] = ()
    event: Event | None = None


def is_system(pod: Pod) -> bool:
    namespace = pod.metadata.namespace
    return namespace in SYSTEM_NAMESPACES or namespace.startswith("gke-managed-")


def keeps_warm(pod: Pod) -> bool:
    """Whether the pod holds a node in a pool's warm hours or as a spare, which is neither work nor waste."""
    return pod.metadata.namespace == WARM_NAMESPACE and WARM_LABEL in pod.metadata.labels


def keeps_spare(pod: Pod) -> bool:
    """Whether it is the placeholder of a spare node. A warm pod requests nothing."""
    return keeps_warm(pod) and pod.requests().get(CPU, 0) > 0


def started(pod: Pod) -> datetime | None:
    return pod.status.start_time or pod.metadata.creation_timestamp


def has_lasted(since: datetime | None, span: timedelta, now: datetime) -> bool:
    return since is not None and now - since >= span


def is_work(pod: Pod, now: datetime, snapshot: Snapshot) -> bool:
    """Whether the pod is the user's, and runs or is about to. Its controller does not matter."""
    return not is_system(pod) and not keeps_warm(pod) and why_idle(pod, now, snapshot) is None


def why_idle(pod: Pod, now: datetime, snapshot: Snapshot) -> Hold | None:
    """Why a pod that takes room on a node does no work there. None if it may."""
    deleted, finalizers = pod.metadata.deletion_timestamp, pod.metadata.finalizers
    if finalizers and has_lasted(deleted, PATIENCE, now):
        return Hold(HoldReason.FINALIZER, pod, deleted, finalizers)
    if keeps_warm(pod):  # It holds its node even if its image cannot be pulled.
        return None
    if is_placeholder(pod):
        return Hold(HoldReason.PLACEHOLDER, pod, started(pod))
    return _outlived_by_sidecars(pod, now) or _kept_from_starting(pod, now, snapshot) or _failing_to_start(pod, now)


def is_placeholder(pod: Pod) -> bool:
    """Whether the pod only reserves room. A low priority alone does not tell, since batch work has one too."""
    spec = pod.spec
    if spec.priority >= 0:
        return False
    names = (pod.name, spec.priority_class_name, *pod.metadata.labels.values())
    return bool(_PLACEHOLDER.search(" ".join(names))) or all(
        _PLACEHOLDER.search(each.image) or each.command[:1] in (("sleep",), ("/bin/sleep",)) for each in spec.containers
    )


def _outlived_by_sidecars(pod: Pod, now: datetime) -> Hold | None:
    statuses = pod.status.container_statuses
    if len(statuses) < 2:
        return None
    owner = pod.controller
    if pod.spec.restart_policy == "Always" and not (owner and owner.kind == "Job"):
        return None
    ended = {each.name: each.state.terminated.finished_at for each in statuses if each.state.terminated}
    running = [each.name for each in statuses if each.state.running]
    if not running or all(is_sidecar(pod, name) for name in ended):
        return None
    since = max(filter(None, ended.values()), default=None) or started(pod)
    if all(is_sidecar(pod, name) for name in running):
        is_over = has_lasted(since, PATIENCE, now)
    else:  # What is left may be a second worker, so assume that the main container comes first.
        is_over = any(each.name in ended for each in pod.spec.containers[:1]) and has_lasted(since, A_DAY, now)
    return Hold(HoldReason.SIDECAR, pod, since, running) if is_over else None


def is_sidecar(pod: Pod, name: str) -> bool:
    images = (each.image.rpartition("/")[2] for each in pod.spec.containers if each.name == name)
    return any(map(_SIDECAR.search, (name, *images)))


def _kept_from_starting(pod: Pod, now: datetime, snapshot: Snapshot) -> Hold | None:
    """A pod whose volume or network still fails. Unlike a slow image pull, that needs no day to tell."""
    if pod.status.phase != "Pending" or not has_lasted(started(pod), PATIENCE, now):
        return None
    events = (each for each in reversed(snapshot.events_of(pod)) if each.reason in CANNOT_START)
    recent = [each for each in events if not has_lasted(each.last_seen, PATIENCE, now)]
    # A mount only times out after the attach has failed.
    if (cause := min(recent, key=lambda each: CANNOT_START.index(each.reason), default=None)) is None:
        return None
    return Hold(HoldReason.BACK_OFF, pod, started(pod), why_not_running(pod) or ["Pending"], event=cause)


def why_not_running(pod: Pod) -> list[str]:
    """The kubelet's reasons for the containers that wait."""
    containers = pod.status.init_container_statuses + pod.status.container_statuses
    return [*dict.fromkeys(filter(None, map(_why_not_running, containers)))]


def _failing_to_start(pod: Pod, now: datetime) -> Hold | None:
    containers = pod.status.init_container_statuses + pod.status.container_statuses
    reasons = why_not_running(pod)
    if not reasons or not has_lasted(started(pod), A_DAY, now):
        return None
    helpers = {each.name for each in pod.spec.init_containers if each.is_sidecar}
    if any(each.state.running and each.name not in helpers and not is_sidecar(pod, each.name) for each in containers):
        return None
    ready = pod.condition("Ready")
    since = (ready and ready.last_transition_time) or started(pod)
    if not has_lasted(since, A_DAY, now):
        # With no readiness probe each restart makes the pod Ready for a moment, so only the count tells.
        if all(each.restart_count < _RESTARTS_IN_A_DAY for each in containers):
            return None
        since = None
    return Hold(HoldReason.BACK_OFF, pod, since, reasons)


def _why_not_running(container: ContainerStatus) -> str | None:
    state = container.state
    if state.waiting and state.waiting.reason != "PodInitializing":
        return state.waiting.reason or "Waiting"
    return "CrashLoopBackOff" if state.terminated and container.restart_count >= _RESTARTS_IN_A_DAY else None
