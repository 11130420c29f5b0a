"""Phrases and commands that more than one question uses."""

import json
import re
import shlex
from datetime import UTC, datetime
from typing import NamedTuple, assert_never

from ...common.text import counted
from ...gke.labels import GPU_DRA_LABEL, GPU_RESOURCE, TPU_RESOURCE
from ...kube.objects import Pod
from ...kube.quantities import EPHEMERAL_STORAGE, PODS
from ...kube.snapshot import Snapshot
from ...simulation.misfits import Misfit, Rule
from ...simulation.node_keys import is_reserved
from ...simulation.scheduler import Unplaced
from .cluster_name import ClusterName

_RESOURCE_CURES = {
    GPU_RESOURCE: "use a pool with enough GPUs",
    TPU_RESOURCE: "use a pool with enough TPUs",
    EPHEMERAL_STORAGE: "request less ephemeral-storage, or use a larger boot disk or local SSD as ephemeral storage",
    PODS: "use a pool that allows more pods a node",
}
_SCALE_UP_CURES = {
    r"quota": "Raise the quota that it names, under IAM & Admin > Quotas.",
    r"ip[ _]space": "Add a range of pod addresses to the cluster, or allow fewer pods a node.",
    r"exhausted|stockout|out of resources|enough resources": (
        "The zone is out of stock. Add zones to the pool, or offer another machine type."
    ),
    r"service[ _]account|permission": "Restore the node service account and its roles.",
    r"reservation": "Check that the reservation exists, matches the pool and has room.",
}
_CHECK_QUOTA = "Check quota and stock for the machine type, or add zones to the pool."
_LONGEST_QUOTE = 600


class Explanation(NamedTuple):
    """Why a node is held, and the fix.

    `cause` and `advice` hold for every case of its kind, so a report says them once.
    """

    cause: str
    advice: str
    detail: str = ""
    command: str | None = None

    @property
    def message(self) -> str:
        return joined(self.cause, self.detail)

    @property
    def fix(self) -> str:
        return joined(self.advice, self.command)

    def also(self, detail: str, advice: str) -> "Explanation":
        return self._replace(detail=joined(self.detail, detail), advice=joined(self.advice, advice))


def cure(misfit: Misfit) -> str:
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
        case Rule.MISSING_CLAIM:
            return f"create the claim {subject}"
        case Rule.UNBOUND_CLAIM:
            return f"fix the claim {subject} or its StorageClass"
        case Rule.LOCAL_CLAIM:
            return f"provide a local volume for the claim {subject}, or use a StorageClass that makes disks"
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
            return _RESOURCE_CURES.get(subject, f"request less {subject}, or use a pool with more room")
        case Rule.DEVICE_CLAIM:
            return (
                f"keep one node in the pool, or request {GPU_RESOURCE} in place of the claim "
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


def scale_up_cure(failure: str, otherwise: str = _CHECK_QUOTA) -> str:
    """The fix for what Google said when it could not add a node."""
    known = (fix for pattern, fix in _SCALE_UP_CURES.items() if re.search(pattern, failure, re.IGNORECASE))
    return next(known, otherwise)


def no_room(unplaced: Unplaced) -> str:
    if unplaced.nearest is None:
        return "there is no other node"
    return f"on {unplaced.nearest}, the nearest, {'; '.join(map(str, unplaced.misfits))}"


def room_fix(unplaced: Unplaced) -> str:
    if not unplaced.misfits:
        return "Add a node for it, in a cheaper pool if it can run there."
    return sentence("; ".join(dict.fromkeys(map(cure, unplaced.misfits))))


def sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:]}."


def joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


def quoted(said: str) -> str:
    words = " ".join(said.split())
    return f'"{words}"' if len(words) <= _LONGEST_QUOTE else f'"{words[:_LONGEST_QUOTE]}..."'


def clock(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")


def age(since: datetime, now: datetime) -> str:
    """The time between the two in words, rounded down: `20 minutes`, `30 hours` or `6 days`."""
    minutes = max(int((now - since).total_seconds()) // 60, 0)
    if minutes < 120:
        return counted(minutes, "minute")
    return counted(minutes // 60, "hour") if minutes < 48 * 60 else counted(minutes // (24 * 60), "day")


def kubectl(namespace: str | None, verb: str, kind: str, name: str, *rest: str) -> str:
    """A command on one object. A name such as --all is joined to its kind, so that it stays a name."""
    scope = ("-n", namespace) if namespace else ()
    target = (f"{kind}/{name}",) if name.startswith("-") else (kind, name)
    return shlex.join(["kubectl", *scope, *verb.split(), *target, *rest])


def log_query(field: str, cluster: ClusterName) -> str:
    """The command that reads one kind of the autoscaler's entries in Cloud Logging."""
    terms = ['log_id("container.googleapis.com/cluster-autoscaler-visibility")', f"jsonPayload.{field}:*"]
    if cluster.cluster:  # The colon matches part of a name, since a node's may show only that.
        terms.append(f"resource.labels.cluster_name:{json.dumps(cluster.cluster)}")
    project = [f"--project={cluster.project}"] if cluster.project else []
    return shlex.join(["gcloud", "logging", "read", " AND ".join(terms), *project, "--limit=20"])


def workload_name(pod: Pod, snapshot: Snapshot) -> str | None:
    """What a person edits to change the pod, such as `Deployment shop/web`."""
    owner = snapshot.workload_of(pod) or pod.controller
    return f"{owner.kind} {pod.metadata.namespace}/{owner.name}" if owner else None
