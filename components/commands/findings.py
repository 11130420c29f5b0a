"""The Finding that `doctor` and `fits` report, and the fixes that both suggest."""

import re
from typing import Self

from msgspec import Struct, structs

from ..gke.labels import GPU_DRA_LABEL, GPU_RESOURCE, TPU_RESOURCE, is_reserved
from ..kube.quantities import EPHEMERAL_STORAGE, PODS
from ..simulation.misfits import Misfit, Rule

MISFIT_FIXES = {
    Rule.CORDON: "uncordon that node",
    Rule.TAINT: "add a toleration for {}",
    Rule.NODE_SELECTOR: "give a pool the label {}, or correct its nodeSelector",
    Rule.NODE_AFFINITY: "provide a pool that meets its node affinity, or widen it",
    Rule.MISSING_PVC: "create the PVC {}",
    Rule.UNBOUND_PVC: "fix the PVC {} or its StorageClass",
    Rule.LOCAL_PVC: "provide a local volume for the PVC {}, or use a StorageClass that makes disks",
    Rule.VOLUME: "give the pool a node that has {}, or move the data",
    Rule.HOST_PORT: "drop host port {}",
    Rule.POD_AFFINITY: "start the pods that it must run beside, or make its pod affinity preferred",
    Rule.ANTI_AFFINITY: "make the anti-affinity preferred",
    Rule.SPREAD: "let its spread over {} be ScheduleAnyway, or set nodeTaintsPolicy: Honor",
    Rule.RESOURCE: "request less {}, or use a pool with more room",
    Rule.DEVICE_CLAIM: f"keep one node in the pool, or request {GPU_RESOURCE} in place of the ResourceClaim "
    f"(for GPUs, the pool label {GPU_DRA_LABEL}=true also tells the autoscaler)",
    Rule.QUEUE: "submit it through Kueue, or create a ProvisioningRequest and name it in the pod's annotation "
    "autoscaling.x-k8s.io/consume-provisioning-request",
    Rule.CLASS: "add the pool to the priorities of {}",
}
_RESOURCE_FIXES = {
    GPU_RESOURCE: "use a pool with enough GPUs",
    TPU_RESOURCE: "use a pool with enough TPUs",
    EPHEMERAL_STORAGE: "request less ephemeral-storage, or use a larger boot disk or local SSD as ephemeral storage",
    PODS: "use a pool that allows more pods a node",
}
_SCALE_UP_FIXES = {
    r"quota": "Raise the quota that it names, under IAM & Admin > Quotas.",
    r"ip[ _]space": "Add a range of pod addresses to the cluster, or allow fewer pods a node.",
    r"exhausted|stockout|out of resources|enough resources": (
        "The zone is out of stock. Add zones to the pool, or offer another machine type."
    ),
    r"service[ _]account|permission": "Restore the node service account and its roles.",
    r"reservation": "Check that the reservation exists, matches the pool and has room.",
}
_CHECK_QUOTA = "Check quota and stock for the machine type, or add zones to the pool."


class Entry(Struct, rename="camel", frozen=True):
    """A part of a report, which `--json` prints in camelCase."""


class Finding(Entry, frozen=True, omit_defaults=True):
    """A cause and its fix. `--json` leaves out the empty fields, and prints None, which is "not known", as null."""

    message: str
    fix: str
    kind: str = ""
    pool: str | None = ""
    group: str | None = ""
    """The pool's instance group."""
    detail: str = ""
    """What follows `message` for this case alone. A report prints `message` and `fix` once for all alike."""
    command: str | None = ""
    """The command that follows `fix` for this case."""

    def also(self, detail: str, fix: str) -> Self:
        return structs.replace(self, detail=joined(self.detail, detail), fix=joined(self.fix, fix))


def misfit_fix(misfit: Misfit) -> str:
    """What would fix one misfit, as a phrase."""
    subject = misfit.subject
    if misfit.rule is Rule.NODE_SELECTOR and is_reserved(subject.partition("=")[0]):
        return f"provide a pool whose nodes have {subject}, or select another label"
    wanted = list(misfit.selector.requirements()) if misfit.rule is Rule.NODE_AFFINITY and misfit.selector else []
    if len(wanted) == 1 and wanted[0].operator in ("In", "Exists") and not is_reserved(wanted[0].key):
        return (
            f"put {wanted[0].key} in the pool's own labels, as one that is set after a node has started does not count "
            "for a pool at zero, or correct its node affinity"
        )
    is_special = misfit.rule is Rule.RESOURCE and subject in _RESOURCE_FIXES
    return _RESOURCE_FIXES[subject] if is_special else MISFIT_FIXES[misfit.rule].format(subject)


def scale_up_fix(failure: str, otherwise: str = _CHECK_QUOTA) -> str:
    """The fix for what Google said when it could not add a node."""
    known = (fix for pattern, fix in _SCALE_UP_FIXES.items() if re.search(pattern, failure, re.IGNORECASE))
    return next(known, otherwise)


def sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:]}."


def joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))
