"""Sorts pods into classes that the scheduler's filters cannot tell apart, so that each is worked out once."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

import msgspec

from ..kube.objects import Pod
from ..kube.quantities import Amounts
from .neighbours import PodRules
from .nodesets import NodeSet, RoomIndex

_encode = msgspec.json.Encoder().encode

# Together, all that the filters read of a pod but its volumes.
_CONTAINERS = attrgetter("spec.containers", "spec.init_containers", "spec.resources", "spec.overhead")
_PLACEMENT = attrgetter(
    "spec.affinity", "spec.node_selector", "spec.tolerations", "spec.topology_spread_constraints", "spec.host_network"
)
_IDENTITY = attrgetter("metadata.labels", "metadata.namespace", "metadata.deletion_timestamp")


class Admitted:
    """The nodes whose labels, taints and room suit some pods, for as long as the index `under` is current."""

    __slots__ = ("nodes", "under")

    def __init__(self) -> None:
        self.nodes: NodeSet = 0
        self.under: RoomIndex | None = None


class PodClass(PodRules):
    """Pods that are alike. Classes that differ only in their labels may share `requests` and `admitted`."""

    __slots__ = ("admitted", "requests")

    def __init__(self, pod: Pod, requests: Amounts, admitted: Admitted) -> None:
        super().__init__(pod)
        self.requests, self.admitted = requests, admitted


class PodClasses:
    def __init__(self) -> None:
        self.by_id: dict[int, PodClass] = {}
        self._pods: list[Pod] = []  # Kept alive, or a new pod could get the id of a freed one.
        self._classes: dict[tuple[bytes, bytes, bytes], PodClass] = {}

    def add(self, pods: Iterable[Pod]) -> list[PodClass]:
        """Gives each pod its class, and returns the classes that are new.

        Kubernetes lists a workload's pods together, so they are taken in runs. In a run of one size, a DaemonSet's
        differ in their placement and a StatefulSet's in their labels.
        """
        classes, by_id, new = self._classes, self.by_id, []
        unknown = [pod for pod in pods if id(pod) not in by_id]
        self._pods += unknown
        for size, sized_alike in groupby(unknown, _size):
            size_key, requests = _encode(size), None
            for placement, placed_alike in groupby(sized_alike, _PLACEMENT):
                placement_key, admitted = _encode(placement), Admitted()
                for identity, (first, *rest) in groupby(placed_alike, _IDENTITY):
                    key = size_key, placement_key, _encode(identity)
                    alike = classes.get(key)
                    if alike is None:
                        requests = requests or first.requests()
                        alike = classes[key] = PodClass(first, requests, admitted)
                        new.append(alike)
                    for pod in (first, *rest):
                        by_id[id(pod)] = alike
        return new


def _size(pod: Pod) -> object:
    """All that the pod's requests follow from."""
    statuses = pod.status.container_statuses
    return _CONTAINERS(pod), statuses and [(each.name, each.resources) for each in statuses]
