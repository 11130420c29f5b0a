"""Findings for a Pending pod whose PVCs rule out every new node."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from ...gke.labels import HOSTNAME_LABEL
from ...kube.kubectl import kubectl
from ...kube.objects import Node, PersistentVolume, PersistentVolumeClaim, Pod, StorageClass
from ...kube.selectors import NodeSelector
from ...kube.snapshot import Snapshot
from ...simulation.idle_pods import PATIENCE, has_lasted
from ...simulation.misfits import Rule
from ...simulation.scheduler import Scheduler
from ...simulation.volumes import selectors_of
from ..findings import joined, sentence
from ..scale_up_findings import FAILING_PREDICATE, PendingFinding
from .wording import quoted

# From the scheduler's messages. They stand in for a StorageClass that was not read.
_SAYS_UNBOUND = "unbound immediate PersistentVolumeClaims"
_SAYS_NO_VOLUME = "didn't find available persistent volumes to bind"


def pvc_finding(pod: Pod, snapshot: Snapshot, scheduler: Scheduler, now: datetime) -> PendingFinding | None:
    """The finding for a pod that fits no running node, if a PVC of its own also rules out every new one."""
    names = pod.pvc_names()
    if not names:
        return None
    found = (snapshot.find(PersistentVolumeClaim, name, pod.metadata.namespace) for name in names)
    pvcs = [pvc for pvc in found if pvc]
    unbound = [pvc.name for pvc in pvcs if not pvc.spec.volume_name]
    if not snapshot.has_read(PersistentVolumeClaim):
        unbound = names
    misfits = {misfit.rule: misfit.subject for misfit in scheduler.pvc_misfits(pod)}
    scheduled = pod.condition("PodScheduled")
    said = scheduled.message if scheduled else ""
    if name := misfits.get(Rule.MISSING_PVC):
        return _no_node_helps(f"its PVC {name} does not exist", f"Create the PVC {name}.")
    suspects = " or ".join(unbound)
    if name := misfits.get(Rule.UNBOUND_PVC, suspects if _SAYS_UNBOUND in said else None):
        return _unbound(pod, name, snapshot, now)
    disks = {pvc.name: disk for pvc in pvcs if (disk := snapshot.find(PersistentVolume, pvc.spec.volume_name))}
    if finding := _in_two_zones(disks) or _on_one_node(pod, disks, snapshot, scheduler):
        return finding
    if name := misfits.get(Rule.LOCAL_PVC, suspects if _SAYS_NO_VOLUME in said else None):
        return _no_node_helps(
            f"its PVC {name} needs a local volume, which a node has only after it has started",
            "Keep a node with a free local volume, or use an emptyDir on local SSD or a StorageClass that makes disks.",
        )
    return None


def is_refused_for_a_pvc(pod: Pod) -> bool:
    scheduled = pod.condition("PodScheduled")
    return scheduled is not None and (_SAYS_UNBOUND in scheduled.message or _SAYS_NO_VOLUME in scheduled.message)


def _no_node_helps(cause: str, fix: str) -> PendingFinding:
    return PendingFinding(f"No new node will help: {cause}.", fix, kind=FAILING_PREDICATE, missing=[cause])


def _unbound(pod: Pod, name: str, snapshot: Snapshot, now: datetime) -> PendingFinding:
    pvc = snapshot.find(PersistentVolumeClaim, name, pod.metadata.namespace)
    wanted = pvc.spec.storage_class_name if pvc else None
    cause = f"its PVC {name} is unbound"
    is_hopeless = bool(wanted and snapshot.has_read(StorageClass) and not snapshot.find(StorageClass, wanted))
    if is_hopeless:
        cause += f", and its StorageClass {wanted} does not exist"
    elif pvc:
        cause += f", with the StorageClass {wanted}" if wanted else ", and names no StorageClass"
    failures = [event for event in (snapshot.events_of(pvc) if pvc else ()) if "Failed" in event.reason]
    look = kubectl(pod.metadata.namespace, "describe", "pvc", pvc.name) if pvc else None
    finding = _no_node_helps(cause, joined("Fix the PVC or its StorageClass.", look and f"Its events say more: {look}"))
    return replace(
        finding,
        message=joined(finding.message, f"The PVC's last failure: {quoted(failures[-1].text)}" if failures else None),
        # A disk takes a moment to make.
        is_problem=is_hopeless or bool(failures) or has_lasted(pod.metadata.creation_timestamp, PATIENCE, now),
    )


def _in_two_zones(disks: dict[str, PersistentVolume]) -> PendingFinding | None:
    zones = {name: places for name, disk in disks.items() for places in _allowed_values(disk, "/zone")}
    if len(zones) < 2 or set.intersection(*zones.values()):
        return None
    where = ", ".join(f"{name} in {' or '.join(sorted(places))}" for name, places in zones.items())
    return _no_node_helps(
        f"its disks are in different zones ({where}), so no node can ever hold it",
        "Restore a snapshot of one disk in the other's zone. "
        "A StorageClass with volumeBindingMode: WaitForFirstConsumer keeps a pod's new disks together.",
    )


def _on_one_node(
    pod: Pod, disks: dict[str, PersistentVolume], snapshot: Snapshot, scheduler: Scheduler
) -> PendingFinding | None:
    for name, disk in disks.items():
        for hosts in _allowed_values(disk, HOSTNAME_LABEL):
            host = min(hosts, default="")
            cause = f"its PVC {name} is bound to a local volume of {host}"
            if snapshot.find(Node, host) is None:
                fix = "The data went with that node. Delete the PVC and the pod, so that a new volume is made."
                return _no_node_helps(f"{cause}, a node that is not in the cluster", fix)
            there = "; ".join(map(str, scheduler.why_not(pod, host)))
            return _no_node_helps(
                f"{cause}, where {there}", sentence(f"let it run on {host}, or move the data to a disk")
            )
    return None


def _allowed_values(disk: PersistentVolume, key_ending: str) -> Iterator[set[str]]:
    """The values of such a label that the volume allows, for each of its selectors that limits them."""
    for selector in selectors_of(disk):
        terms = [_values(NodeSelector((term,)), key_ending) for term in selector.node_selector_terms]
        if terms and all(terms):
            yield set().union(*terms)


def _values(selector: NodeSelector, key_ending: str) -> set[str]:
    demands = (each for each in selector.requirements() if each.operator == "In" and each.key.endswith(key_ending))
    return {value for each in demands for value in each.values}
