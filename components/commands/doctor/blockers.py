"""The message and the fix for each thing that blocks a node's scale-down."""

import json
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from ...common.text import counted
from ...kube.kubectl import kubectl
from ...kube.objects import Event, Pod, PodDisruptionBudget
from ...simulation.cluster_pools import ClusterName
from ...simulation.drain import SAFE_LOCAL_VOLUMES, SAFE_TO_EVICT, Blocker, Reason, local_volumes
from ...simulation.idle_pods import Hold, HoldReason, is_system
from ...simulation.scale_down import SCALE_DOWN_DISABLED, Verdict
from ..findings import Finding
from .wording import age, clock, log_query, no_room, quoted, room_fix

REASONS: tuple[Reason | HoldReason, ...] = (*HoldReason, *Reason)
"""In the order shown."""

_PIN_FIX = "Pin it to the system pool and give it a PDB: a gke-zero stack does both."
_LEAVE_IT = "Leave it if it is still needed."


class NodeContext(NamedTuple):
    """What the messages about one node need to know."""

    verdict: Verdict
    cluster: ClusterName
    now: datetime
    threshold: float


class _Case(NamedTuple):
    """A blocker or a hold, in one form."""

    context: NodeContext
    subject: Pod | None
    pdbs: Sequence[PodDisruptionBudget] = ()
    time: datetime | None = None
    names: Sequence[str] = ()
    blocker: Blocker | None = None
    event: Event | None = None

    @property
    def pod(self) -> Pod:
        assert self.subject, "This reason is always about a pod."
        return self.subject

    @property
    def age(self) -> str:
        return age(self.time, self.context.now) if self.time else "over a day"


def explain_hold(hold: Hold, context: NodeContext) -> Finding:
    return _ROWS[hold.reason][1](_Case(context, hold.pod, hold.pdbs, hold.since, hold.names, event=hold.event))


def explain_blocker(blocker: Blocker, context: NodeContext, refusing: Sequence[PodDisruptionBudget]) -> Finding:
    """The blocker's finding, with what would block the pod next. `refusing` are the PDBs that refuse its eviction."""
    pdbs = [blocker.pdb] if blocker.pdb else []
    found = _ROWS[blocker.reason][1](_Case(context, blocker.pod, pdbs, blocker.expires, (), blocker))
    if others := [pdb.name for pdb in refusing if pdb is not blocker.pdb]:
        found = found.also(
            f"Its eviction would still be refused, under the PDB {' and '.join(others)}.",
            "That is not enough while its PDB refuses the eviction.",
        )
    if blocker.no_room and blocker.reason is not Reason.NO_PLACE:
        found = found.also(
            f"It also fits nowhere else: {no_room(blocker.no_room)}.", "It needs a place on another node too."
        )
    return found


def _on_pod(pod: Pod, verb: str, *rest: str) -> str:
    return kubectl(pod.metadata.namespace, verb, "pod", pod.name, *rest)


def _allow_eviction(pod: Pod) -> str:
    return _on_pod(pod, "annotate --overwrite", f"{SAFE_TO_EVICT}=true")


def _placeholder(case: _Case) -> Finding:
    pod = case.pod
    kind, namespace, name = pod.workload
    can_scale = kind in ("Deployment", "StatefulSet")
    return Finding(
        "A placeholder keeps room free for others and does no work, yet the autoscaler counts it.",
        "Scale the placeholders to 0 while no headroom is needed, in their chart if they have one.",
        detail=f"Its priority is {pod.spec.priority}.",
        command=kubectl(namespace, "scale", kind.lower(), name, "--replicas=0") if can_scale else "",
    )


def _sidecar(case: _Case) -> Finding:
    return Finding(
        "Its work has finished, but a sidecar runs on, so the pod never completes.",
        "Make the sidecar an init container with restartPolicy: Always, which ends with the work. "
        "For this pod, stop the sidecar.",
        detail=f"The work ended {case.age} ago. Still running: {', '.join(case.names)}.",
    )


def _back_off(case: _Case) -> Finding:
    said = f" {case.event.reason}: {quoted(case.event.text)}" if case.event else ""
    is_of_a_disk = case.event is not None and case.event.reason == "FailedAttachVolume"
    return Finding(
        "It does not start, yet its requests count as if it ran.",
        "Its disk does not attach. Check that this machine family takes such a disk, and that no other node has it."
        if is_of_a_disk
        else "Fix what its events show, or stop its workload. activeDeadlineSeconds makes a Job give up by itself.",
        detail=f"It has been in {' and '.join(case.names)} for {case.age}.{said}",
        command=_on_pod(case.pod, "describe"),
    )


def _finalizer(case: _Case) -> Finding:
    return Finding(
        "It was deleted, and a finalizer keeps it Terminating. A drain waits for it.",
        "Check the controller that owns the finalizer. If that is gone for good, remove the finalizer, "
        "which skips its clean-up.",
        detail=f"It has waited on {', '.join(case.names)} for {case.age}.",
        command=_on_pod(case.pod, "patch", "--type=merge", "-p", '{"metadata":{"finalizers":null}}'),
    )


def _slow_deletion(case: _Case) -> Finding:
    if case.names:
        return Finding(
            "The node was deleted, and a finalizer keeps it.",
            "Check the controller that owns the finalizer.",
            detail=f"It has waited on {', '.join(case.names)} for {case.age}.",
        )
    return Finding(
        "The autoscaler began to delete the node, and has not finished.",
        "See what its log says of the deletion.",
        detail=f"It began {case.age} ago.",
        command=log_query("resultInfo", case.context.cluster),
    )


def _eviction_refused(case: _Case) -> Finding:
    if len(case.pdbs) > 1:
        return Finding(
            "The API refuses to evict a pod that is under more than one PDB.",
            "Keep one of the PDBs, or narrow their selectors.",
            detail=f"It is under {' and '.join(pdb.name for pdb in case.pdbs)}.",
        )
    cause = "The API refuses to evict it while its PDB allows no disruption, even if it is safe-to-evict."
    return replace(_exhausted_pdb(case), message=cause)


def _exhausted_pdb(case: _Case) -> Finding:
    pdb = case.pdbs[0]
    spec, status, owner = pdb.spec, pdb.status, pdb.controller
    rule = (
        f"maxUnavailable: {spec.max_unavailable}"
        if spec.min_available is None
        else f"minAvailable: {spec.min_available}"
    )
    cause = "The autoscaler leaves a pod whose PDB has no disruption left."
    detail = (
        f"The PDB {pdb.name} allows no disruption ({rule}, {status.current_healthy} of {status.expected_pods} healthy)."
    )
    if status.current_healthy < status.expected_pods and spec.max_unavailable not in (0, "0%"):
        return Finding(cause, "Fix the PDB's unhealthy pods, or loosen it.", detail=detail)
    if owner:
        fix = "Move the pod, or loosen the PDB, through the PDB's owner, which would undo an edit."
        return Finding(cause, fix, detail=f"{detail} Its owner is the {owner.kind} {owner.name}.")
    # Only a count of pods works for a workload that Kubernetes cannot ask for its size.
    loose = {"minAvailable": None, "maxUnavailable": 1}
    if not case.pod.is_replicated:
        loose = {"minAvailable": max(status.current_healthy - 1, 0), "maxUnavailable": None}
    patch = json.dumps({"spec": loose}, separators=(",", ":"))
    command = kubectl(pdb.metadata.namespace, "patch", "pdb", pdb.name, "--type=merge", "-p", patch)
    return Finding(cause, "If it can spare a pod for a moment, let one go at a time.", detail=detail, command=command)


def _system_pod(case: _Case) -> Finding:
    fix = _PIN_FIX if case.pod.is_replicated else "Give it a PDB, or run it in another namespace."
    cause = "A kube-system pod with no PDB holds its node"
    if case.time is None:
        return Finding(f"{cause} for ever, on GKE before 1.32.4-gke.1236000.", fix)
    detail = f"This hour ends at {clock(case.time)}."
    return Finding(f"{cause} until it is an hour old. Each move starts a new hour.", fix, detail=detail)


def _no_controller(case: _Case) -> Finding:
    owner, allow = case.pod.controller, _allow_eviction(case.pod)
    if owner is None:
        fix = f"{_LEAVE_IT} If its work can be lost, let the autoscaler evict it."
        return Finding("No controller would recreate it.", fix, command=allow)
    return Finding(
        "Its controller is of a kind that the autoscaler does not know.",
        f"{_LEAVE_IT} If its controller would recreate it, allow eviction, best in its template.",
        detail=f"The kind is {owner.kind}.",
        command=allow,
    )


def _controller_gone(case: _Case) -> Finding:
    owner = case.pod.controller
    return Finding(
        "The autoscaler leaves a pod whose controller is gone.",
        "Restore the controller. If nobody needs the pod, delete it.",
        detail=f"Its {owner.kind} {owner.name} no longer exists." if owner else "",
        command=_on_pod(case.pod, "delete"),
    )


def _not_safe(case: _Case) -> Finding:
    if case.pod.metadata.annotations.get(SAFE_TO_EVICT) == "on-completion":
        cause = "It is annotated safe-to-evict: on-completion, so the block ends when it finishes."
        fix = "Wait for it, or allow eviction now."
    else:
        cause = 'It is annotated safe-to-evict: "false".'
        fix = "If it can be interrupted, drop the annotation from its template, and allow this pod's eviction."
    return Finding(cause, fix, command=_allow_eviction(case.pod))


def _local_storage(case: _Case) -> Finding:
    return Finding(
        "Data on the node's own disk blocks before GKE 1.22.",
        f"Upgrade, or list those volumes in the annotation {SAFE_LOCAL_VOLUMES}.",
        detail=f"It keeps data on the node ({', '.join(local_volumes(case.pod))}).",
    )


def _no_place(case: _Case) -> Finding:
    assert case.blocker and case.blocker.no_room, "This reason always comes with the nearest node."
    unplaced = case.blocker.no_room
    detail = f"It fits nowhere else: {no_room(unplaced)}."
    if case.blocker.fits_if_repacked:
        return Finding(
            "The node's pods fit elsewhere only if packed closely, and the autoscaler takes the first node that fits.",
            "Free a little room on the other nodes, or move the largest pods by hand first.",
            detail=detail,
        )
    fix = "Make room for it in the system pool." if is_system(case.pod) else room_fix(unplaced)
    return Finding("The autoscaler keeps a node until every pod has a place on another.", fix, detail=detail)


def _disabled(case: _Case) -> Finding:
    command = kubectl(None, "annotate", "node", case.context.verdict.node.name, f"{SCALE_DOWN_DISABLED}-")
    return Finding("The node is annotated scale-down-disabled.", "Remove the annotation.", command=command)


def _utilization(case: _Case) -> Finding:
    verdict = case.context.verdict
    cause = f"Requests are above the threshold of {case.context.threshold:.0%}."
    share = f"{verdict.utilization:.0%} of its {verdict.resource}"
    if verdict.is_empty:
        fix = "Keep needless DaemonSets off the pool, lower their requests, or use a larger machine."
        return Finding(cause, fix, detail=f"DaemonSet and static pods alone request {share}.")
    if all(map(is_system, verdict.ordinary_pods)):
        fix = "Pin the system pods to the system pool."
        return Finding(cause, fix, detail=f"DaemonSet and system pods alone request {share}.")
    fix = "None is needed while it does work. Lower requests that are not used."
    return Finding(cause, fix, detail=f"Pods request {share}.")


def _min_size(case: _Case) -> Finding:
    group = case.context.verdict.group
    if group is None or not group.autoscales:
        return Finding("Autoscaling is switched off for its pool.", "Switch on autoscaling, with a minimum of 0.")
    where = f" in {group.zone}" if group.zone else ""
    return Finding(
        f"Its pool is at its minimum of {counted(group.min_nodes, 'node')}{where}.",
        "To go lower, lower the pool's minimum. GKE's --min-nodes counts for each zone.",
    )


# For each reason, what completes "held by" for a stuck node, and its finding.
_ROWS: dict[Reason | HoldReason, tuple[str, Callable[[_Case], Finding]]] = {
    HoldReason.PLACEHOLDER: ("placeholder pods", _placeholder),
    HoldReason.SIDECAR: ("sidecars of finished work", _sidecar),
    HoldReason.BACK_OFF: ("pods that fail to start", _back_off),
    HoldReason.FINALIZER: ("finalizers", _finalizer),
    HoldReason.EVICTION_REFUSED: ("PDBs that refuse eviction", _eviction_refused),
    HoldReason.SLOW_DELETION: ("a deletion that does not finish", _slow_deletion),
    Reason.SYSTEM_POD: ("kube-system pods with no PDB", _system_pod),
    Reason.PDB: ("exhausted PDBs", _exhausted_pdb),
    Reason.NO_CONTROLLER: ("pods with no controller", _no_controller),
    Reason.CONTROLLER_GONE: ("orphaned pods", _controller_gone),
    Reason.NOT_SAFE: ("pods not safe to evict", _not_safe),
    Reason.LOCAL_STORAGE: ("local storage", _local_storage),
    Reason.NO_PLACE: ("pods with nowhere to go", _no_place),
    Reason.DISABLED: ("scale-down disabled", _disabled),
    Reason.UTILIZATION: ("DaemonSet and system requests", _utilization),
    Reason.MIN_SIZE: ("autoscaling switched off", _min_size),
}
HOLDERS = {reason.value: _ROWS[reason][0] for reason in REASONS}  # A reason with no row fails on import.
