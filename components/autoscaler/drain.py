"""Whether the autoscaler would evict a pod: its rules, in its order."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, StrEnum

from ..gke.system_workloads import SYSTEM_NAMESPACE
from ..kube.objects import Pod, PodDisruptionBudget
from ..kube.selectors import anchors
from ..kube.snapshot import KINDS, Snapshot
from .scheduler import Unplaced
from .versions import Behaviour

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SAFE_LOCAL_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
LOWEST_PRIORITY = -10
SYSTEM_POD_GRACE = timedelta(hours=1)

_TERMINATION_SLACK_SECONDS = 30
_REPLICATING = {"ReplicaSet", "StatefulSet", "Job", "ReplicationController"}


class Reason(StrEnum):
    """GKE's log ids. It has none for utilisation."""

    UTILIZATION = "utilization.above.threshold"
    DISABLED = "no.scale.down.node.scale.down.disabled.annotation"
    MIN_SIZE = "no.scale.down.node.node.group.min.size.reached"
    NO_PLACE = "no.scale.down.node.no.place.to.move.pods"
    SYSTEM_POD = "no.scale.down.node.pod.kube.system.unmovable"
    BUDGET = "no.scale.down.node.pod.not.enough.pdb"
    NO_CONTROLLER = "no.scale.down.node.pod.not.backed.by.controller"
    NOT_SAFE = "no.scale.down.node.pod.not.safe.to.evict.annotation"
    CONTROLLER_GONE = "no.scale.down.node.pod.controller.not.found"
    LOCAL_STORAGE = "no.scale.down.node.pod.has.local.storage"


@dataclass(frozen=True)
class Blocker:
    reason: Reason
    pod: Pod | None = None
    budget: PodDisruptionBudget | None = None
    expires: datetime | None = None
    no_room: Unplaced | None = None
    """Why the pod fits on no other node. For a pod that blocks anyway, the next thing in its way."""


class Fate(Enum):
    STAYS = "stays with its node"
    MOVES = "moves"


def is_expendable(pod: Pod) -> bool:
    return pod.spec.priority < LOWEST_PRIORITY


def is_long_terminating(pod: Pod, now: datetime) -> bool:
    deleted = pod.metadata.deletion_timestamp
    patience = pod.spec.termination_grace_period_seconds + _TERMINATION_SLACK_SECONDS
    return deleted is not None and (now - deleted).total_seconds() > patience


def is_orphaned(pod: Pod, snapshot: Snapshot) -> bool:
    """Whether the pod's controller is known to be gone."""
    owner = pod.controller
    if owner is None or not owner.is_built_in:
        return False
    if owner.kind != "DaemonSet" and (owner.kind not in _REPLICATING or pod.is_daemon):
        return False
    kind = KINDS[owner.kind]
    return snapshot.has_read(kind) and snapshot.find(kind, owner.name, pod.metadata.namespace) is None


class Budgets:
    """Disruption budgets, found by the pods that they select."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._filed: dict[str, dict[tuple[str, str] | None, list[PodDisruptionBudget]]] = {}
        for budget in snapshot.all(PodDisruptionBudget):
            if budget.spec.selector is not None:
                filed = self._filed.setdefault(budget.metadata.namespace, defaultdict(list))
                for label in anchors(budget.spec.selector.requirements()):
                    filed[label].append(budget)

    def selecting(self, pod: Pod) -> list[PodDisruptionBudget]:
        filed = self._filed.get(pod.metadata.namespace)
        if not filed:
            return []
        labels = (None, *pod.metadata.labels.items())
        return [budget for label in labels for budget in filed.get(label, ()) if budget.selects(pod)]


class DrainRules:
    def __init__(self, snapshot: Snapshot, now: datetime, behaviour: Behaviour) -> None:
        self._snapshot, self._now, self._behaviour = snapshot, now, behaviour
        self._budgets = Budgets(snapshot)

    def judge(self, pod: Pod) -> Fate | Blocker:
        """The first rule that applies decides."""
        if pod.is_static or is_long_terminating(pod, self._now):
            return Fate.STAYS
        if is_orphaned(pod, self._snapshot):
            return Blocker(Reason.CONTROLLER_GONE, pod)
        if pod.is_daemon:
            return Fate.STAYS
        safe_to_evict = pod.metadata.annotations.get(SAFE_TO_EVICT)
        if safe_to_evict == "true":
            return Fate.MOVES
        if safe_to_evict == "on-completion":
            return Blocker(Reason.NOT_SAFE, pod)
        owner = pod.controller
        if owner is None or owner.kind not in _REPLICATING:
            return Blocker(Reason.NO_CONTROLLER, pod)
        budgets = self._budgets.selecting(pod)
        if pod.metadata.namespace == SYSTEM_NAMESPACE and not budgets:
            return self._judge_system_pod(pod)
        if safe_to_evict == "false":
            return Blocker(Reason.NOT_SAFE, pod)
        if self._behaviour.local_storage_blocks and local_volumes(pod):
            return Blocker(Reason.LOCAL_STORAGE, pod)
        for budget in budgets:
            if budget.status.disruptions_allowed < 1:
                return Blocker(Reason.BUDGET, pod, budget)
        return Fate.MOVES

    def _judge_system_pod(self, pod: Pod) -> Fate | Blocker:
        created = pod.metadata.creation_timestamp
        if created is None or not self._behaviour.system_pods_expire:
            return Blocker(Reason.SYSTEM_POD, pod)
        if self._now - created > SYSTEM_POD_GRACE:
            return Fate.MOVES
        return Blocker(Reason.SYSTEM_POD, pod, expires=created + SYSTEM_POD_GRACE)


def local_volumes(pod: Pod) -> list[str]:
    waived = pod.metadata.annotations.get(SAFE_LOCAL_VOLUMES, "").split(",")
    return [each.name for each in pod.spec.volumes if each.is_on_node_disk and each.name not in waived]
