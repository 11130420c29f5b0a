"""Phrases and commands that more than one question uses."""

import shlex
from collections.abc import Sequence
from datetime import UTC, datetime

from ..autoscaler.misfits import Misfit, Rule
from ..autoscaler.scheduler import Unplaced
from ..gke.labels import GPU_RESOURCE
from ..kube.objects import Pod
from ..kube.quantities import PODS
from ..kube.snapshot import Snapshot

_CURES = {
    Rule.CORDON: "uncordon that node",
    Rule.TAINT: "add a toleration for {}",
    Rule.NODE_SELECTOR: "drop {} from its nodeSelector, or give a pool that label",
    Rule.NODE_AFFINITY: "widen its node affinity",
    Rule.MISSING_CLAIM: "create the claim {}",
    Rule.VOLUME: "give the pool a node that has {}, or move the data",
    Rule.HOST_PORT: "drop host port {}",
    Rule.POD_AFFINITY: "start the pods that it must run beside, or make its pod affinity preferred",
    Rule.ANTI_AFFINITY: "make the anti-affinity preferred",
    Rule.SPREAD: "let its spread over {} be ScheduleAnyway, or set nodeTaintsPolicy: Honor",
    Rule.RESOURCE: "request less {}, or use a pool with more room",
}
_RESOURCE_CURES = {
    GPU_RESOURCE: "use a pool with enough GPUs",
    PODS: "use a pool that allows more pods a node",
}


def cures(misfits: Sequence[Misfit]) -> str:
    """One sentence with a fix for each misfit."""
    phrases = (
        (misfit.rule is Rule.RESOURCE and _RESOURCE_CURES.get(misfit.subject))
        or _CURES[misfit.rule].format(misfit.subject)
        for misfit in misfits
    )
    return sentence("; ".join(dict.fromkeys(phrases)))


def no_room(unplaced: Unplaced) -> str:
    if unplaced.nearest is None:
        return "there is no other node"
    return f"on {unplaced.nearest}, the nearest, {'; '.join(map(str, unplaced.misfits))}"


def room_fix(unplaced: Unplaced) -> str:
    if not unplaced.misfits:
        return "Add a node for it, in a cheaper pool if it can run there."
    return cures(unplaced.misfits)


def sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:]}."


def clock(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")


def kubectl(namespace: str | None, *words: str) -> str:
    return shlex.join(["kubectl", *(("-n", namespace) if namespace else ()), *words])


def workload_name(pod: Pod, snapshot: Snapshot) -> str | None:
    """Such as `Deployment shop/web`: what a person edits to change the pod."""
    owner = snapshot.workload_of(pod) or pod.controller
    return f"{owner.kind} {pod.metadata.namespace}/{owner.name}" if owner else None
