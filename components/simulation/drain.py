"""The autoscaler's drainability rules, in its order: whether it would evict a pod."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, StrEnum
from itertools import groupby
from operator import attrgetter
from typing import Self

from ..gke.system_workloads import SYSTEM_NAMESPACE
from ..gke.versions import parse_version
from ..kube.objects import Node, Pod, PodDisruptionBudget
from ..kube.selectors import SelectorIndex
from ..kube.snapshot import KINDS, Snapshot
from .scheduler import Unplaced

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SAFE_LOCAL_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
LOWEST_PRIORITY = -10
SYSTEM_POD_GRACE = timedelta(hours=1)

_TERMINATION_SLACK_SECONDS = 30
_REPLICATING = {"ReplicaSet", "StatefulSet", "Job", "ReplicationController"}


@dataclass(frozen=True)
class Behaviour:
    """Where the autoscaler's rules differ between GKE versions. The defaults are those of the newest."""

    system_pods_expire: bool = True
    local_storage_blocks: bool = False
    drained_node_is_a_domain: bool = True

    @classmethod
    def of(cls, nodes: Iterable[Node]) -> Self:
        """The rules at the newest node's version, since a dump does not show the control plane's."""
        stated = {node.status.node_info.kubelet_version for node in nodes}
        versions = [version for version in map(parse_version, stated) if version]
        if not versions:
            return cls()
        version = max(versions)
        return cls(
            system_pods_expire=version >= (1, 32, 4, 1236000),
            local_storage_blocks=version < (1, 22),
            drained_node_is_a_domain=(1, 34, 5) <= version < (1, 35) or version >= (1, 35, 2),
        )


class Reason(StrEnum):
    """Why the autoscaler keeps a node, as GKE's log ids. It has none for utilisation."""

    SYSTEM_POD = "no.scale.down.node.pod.kube.system.unmovable"
    PDB = "no.scale.down.node.pod.not.enough.pdb"
    NO_CONTROLLER = "no.scale.down.node.pod.not.backed.by.controller"
    CONTROLLER_GONE = "no.scale.down.node.pod.controller.not.found"
    NOT_SAFE = "no.scale.down.node.pod.not.safe.to.evict.annotation"
    LOCAL_STORAGE = "no.scale.down.node.pod.has.local.storage"
    NO_PLACE = "no.scale.down.node.no.place.to.move.pods"
    DISABLED = "no.scale.down.node.scale.down.disabled.annotation"
    UTILIZATION = "utilization.above.threshold"
    MIN_SIZE = "no.scale.down.node.node.group.min.size.reached"


@dataclass(frozen=True)
class Blocker:
    reason: Reason
    pod: Pod | None = None
    pdb: PodDisruptionBudget | None = None
    expires: datetime | None = None
    no_room: Unplaced | None = None
    """Why the pod fits on no other node. For a pod that blocks anyway, the next thing in its way."""
    fits_if_repacked: bool = False
    """The node's pods would all fit elsewhere, in a packing that the autoscaler does not try."""


class Outcome(Enum):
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


class Pdbs:
    """PDBs, found by the pods that they select."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._by_namespace: dict[str, SelectorIndex[PodDisruptionBudget]] = defaultdict(SelectorIndex)
        for pdb in snapshot.all(PodDisruptionBudget):
            if pdb.spec.selector is not None:
                self._by_namespace[pdb.metadata.namespace].add(pdb.spec.selector.requirements(), pdb)
        self._pods = snapshot.pods  # Kept alive, or a new pod could get the id of a freed one.
        self._by_pod: dict[int, Sequence[PodDisruptionBudget]] = {}
        # Kubernetes lists a workload's pods together, so one look-up does for them all.
        for _, (first, *rest) in groupby(self._pods, attrgetter("metadata.namespace", "metadata.labels")):
            self._by_pod |= dict.fromkeys(map(id, (first, *rest)), self._look_up(first))

    def selecting(self, pod: Pod) -> Sequence[PodDisruptionBudget]:
        known = self._by_pod.get(id(pod))
        return self._look_up(pod) if known is None else known

    def overlap(self) -> bool:
        """Whether any pod of the snapshot is under more than one PDB."""
        return max(map(len, self._by_pod.values()), default=0) > 1

    def _look_up(self, pod: Pod) -> Sequence[PodDisruptionBudget]:
        index = self._by_namespace.get(pod.metadata.namespace)
        return [pdb for pdb in index.candidates(pod.metadata.labels) if pdb.selects(pod)] if index else ()

    def refusing(self, pod: Pod) -> Sequence[PodDisruptionBudget]:
        """The PDBs for which the eviction API refuses the pod, whatever the autoscaler makes of it."""
        selecting = self.selecting(pod)
        if not selecting or pod.status.phase == "Pending" or pod.metadata.deletion_timestamp:
            return ()
        if len(selecting) > 1:
            return selecting
        spec, status = selecting[0].spec, selecting[0].status
        if status.disruptions_allowed >= 1:
            return ()
        ready = pod.condition("Ready")
        is_healthy = status.current_healthy >= status.desired_healthy > 0
        lets_unready_go = is_healthy or spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
        return () if ready and ready.status != "True" and lets_unready_go else selecting


class DrainRules:
    def __init__(self, snapshot: Snapshot, now: datetime, behaviour: Behaviour, pdbs: Pdbs) -> None:
        self._snapshot, self._now, self._behaviour, self._pdbs = snapshot, now, behaviour, pdbs
        # Kubernetes lists a workload's pods together, and what lets the first of them go lets them all.
        self._outcomes: dict[int, Outcome] = {}
        for _, (first, *rest) in groupby(snapshot.pods, self._grounds):
            if isinstance(outcome := self._apply_rules(first), Outcome):
                for pod in (first, *rest):
                    self._outcomes[id(pod)] = outcome

    def judge(self, pod: Pod) -> Outcome | Blocker:
        """What draining the pod's node would do with it."""
        return self._outcomes.get(id(pod)) or self._apply_rules(pod)

    def _grounds(self, pod: Pod) -> object:
        """All that the rules read of a pod."""
        metadata = pod.metadata
        if metadata.deletion_timestamp or self._behaviour.local_storage_blocks:
            return id(pod)
        is_aged = metadata.namespace == SYSTEM_NAMESPACE and not pod.is_daemon
        return (
            metadata.owner_references,
            metadata.annotations,
            metadata.namespace,
            self._pdbs.selecting(pod),
            is_aged and metadata.creation_timestamp,
        )

    def _apply_rules(self, pod: Pod) -> Outcome | Blocker:
        """The first rule that applies decides."""
        metadata = pod.metadata
        if pod.is_static or is_long_terminating(pod, self._now):
            return Outcome.STAYS
        if is_orphaned(pod, self._snapshot):
            return Blocker(Reason.CONTROLLER_GONE, pod)
        if pod.is_daemon:
            return Outcome.STAYS
        safe_to_evict = metadata.annotations.get(SAFE_TO_EVICT)
        if safe_to_evict == "true":
            return Outcome.MOVES
        if safe_to_evict == "on-completion":
            return Blocker(Reason.NOT_SAFE, pod)
        owner = pod.controller
        if owner is None or owner.kind not in _REPLICATING:
            return Blocker(Reason.NO_CONTROLLER, pod)
        pdbs = self._pdbs.selecting(pod)
        if metadata.namespace == SYSTEM_NAMESPACE and not pdbs:
            return self._judge_system_pod(pod)
        if safe_to_evict == "false":
            return Blocker(Reason.NOT_SAFE, pod)
        if self._behaviour.local_storage_blocks and local_volumes(pod):
            return Blocker(Reason.LOCAL_STORAGE, pod)
        for pdb in pdbs:
            if pdb.status.disruptions_allowed < 1:
                return Blocker(Reason.PDB, pod, pdb)
        return Outcome.MOVES

    def _judge_system_pod(self, pod: Pod) -> Outcome | Blocker:
        created = pod.metadata.creation_timestamp
        if created is None or not self._behaviour.system_pods_expire:
            return Blocker(Reason.SYSTEM_POD, pod)
        if self._now - created > SYSTEM_POD_GRACE:
            return Outcome.MOVES
        return Blocker(Reason.SYSTEM_POD, pod, expires=created + SYSTEM_POD_GRACE)


def local_volumes(pod: Pod) -> list[str]:
    waived = pod.metadata.annotations.get(SAFE_LOCAL_VOLUMES, "").split(",")
    return [each.name for each in pod.spec.volumes if each.is_on_node_disk and each.name not in waived]
