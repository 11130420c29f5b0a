"""The Finding that `doctor` and `fits` report, and the fixes that both suggest."""

import re
from typing import Self, assert_never

from msgspec import Struct, structs

from ..gke.labels import GPU_DRA_LABEL, GPU_RESOURCE, TPU_RESOURCE
from ..kube.quantities import EPHEMERAL_STORAGE, PODS
from ..simulation.misfits import Misfit, Rule
from ..simulation.node_keys import is_reserved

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
    match misfit.rule:
        case Rule.CORDON:
            return "uncordon that node"
        case Rule.TAINT:
            return f"add a toleration for {subject}"
        case Rule.NODE_SELECTOR:
            if is_reserved(subject.partition("=")[0]):
                return f"provide a pool whose nodes have {subject}, or select another label"
            return f"give a pool the label {subject}, or correct its nodeSelector"
        case Rule.NODE_AFFINITY:
            return "provide a pool that meets its node affinity, or widen it"
        case Rule.MISSING_PVC:
            return f"create the PVC {subject}"
        case Rule.UNBOUND_PVC:
            return f"fix the PVC {subject} or its StorageClass"
        case Rule.LOCAL_PVC:
            return f"provide a local volume for the PVC {subject}, or use a StorageClass that makes disks"
        case Rule.VOLUME:
            return f"give the pool a node that has {subject}, or move the data"
        case Rule.HOST_PORT:
            return f"drop host port {subject}"
        case Rule.POD_AFFINITY:
            return "start the pods that it must run beside, or make its pod affinity preferred"
        case Rule.ANTI_AFFINITY:
            return "make the anti-affinity preferred"
        case Rule.SPREAD:
            return f"let its spread over {subject} be ScheduleAnyway, or set nodeTaintsPolicy: Honor"
        case Rule.RESOURCE:
            return _RESOURCE_FIXES.get(subject, f"request less {subject}, or use a pool with more room")
        case Rule.DEVICE_CLAIM:
            return (
                f"keep one node in the pool, or request {GPU_RESOURCE} in place of the ResourceClaim "
                f"(for GPUs, the pool label {GPU_DRA_LABEL}=true also tells the autoscaler)"
            )
        case Rule.QUEUE:
            return (
                "submit it through Kueue, or create a ProvisioningRequest and name it in the pod's annotation "
                "autoscaling.x-k8s.io/consume-provisioning-request"
            )
        case Rule.CLASS:
            return f"add the pool to the priorities of {subject}"
        case _:
            assert_never(misfit.rule)


def scale_up_fix(failure: str, otherwise: str = _CHECK_QUOTA) -> str:
    """The fix for what Google said when it could not add a node."""
    known = (fix for pattern, fix in _SCALE_UP_FIXES.items() if re.search(pattern, failure, re.IGNORECASE))
    return next(known, otherwise)


def sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:]}."


def joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))
