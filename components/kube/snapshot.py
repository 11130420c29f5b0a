"""A cluster's objects at one moment, and how to read them from the API."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from http import HTTPStatus
from typing import Generic, Protocol, TypeVar, cast

import msgspec

from ..common.errors import ApiError, ClusterError, ignoring
from ..common.text import plain
from ..gke.system_workloads import SYSTEM_NAMESPACE
from .objects import (
    CapacityBuffer,
    ComputeClass,
    ConfigMap,
    DaemonSet,
    Deployment,
    Event,
    Job,
    Namespace,
    Node,
    Object,
    PersistentVolume,
    PersistentVolumeClaim,
    Pod,
    PodDisruptionBudget,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
    StorageClass,
    Workload,
    WorkloadName,
)

T = TypeVar("T", bound=Object)

STATUS_CONFIG_MAP = "cluster-autoscaler-status"

LIST_PATHS: dict[type[Object], str] = {
    Node: "/api/v1/nodes",
    # Pods come before their controllers, so that one created meanwhile never looks orphaned.
    Pod: "/api/v1/pods",
    Deployment: "/apis/apps/v1/deployments",
    ReplicaSet: "/apis/apps/v1/replicasets",
    StatefulSet: "/apis/apps/v1/statefulsets",
    DaemonSet: "/apis/apps/v1/daemonsets",
    Job: "/apis/batch/v1/jobs",
    ReplicationController: "/api/v1/replicationcontrollers",
    PodDisruptionBudget: "/apis/policy/v1/poddisruptionbudgets",
    PersistentVolume: "/api/v1/persistentvolumes",
    PersistentVolumeClaim: "/api/v1/persistentvolumeclaims",
    Namespace: "/api/v1/namespaces",
}
KINDS: dict[str, type[Object]] = {kind.__name__: kind for kind in LIST_PATHS} | {"ConfigMap": ConfigMap}

EVIDENCE_PATHS: dict[type[Object], str] = {
    Event: "/api/v1/events",
    StorageClass: "/apis/storage.k8s.io/v1/storageclasses",
    ComputeClass: "/apis/cloud.google.com/v1/computeclasses",
    CapacityBuffer: "/apis/autoscaling.x-k8s.io/v1beta1/capacitybuffers",
}
"""Kinds that only help to say why a pod waits or a node stays. A cluster need not serve them all."""
ALL_KINDS = KINDS | {kind.__name__: kind for kind in EVIDENCE_PATHS}

CANNOT_START = ("FailedAttachVolume", "FailedMount", "FailedCreatePodSandBox")
"""The reasons of the events of a pod that has a node, and gets no further."""

# A busy cluster has many times more events than pods.
_EVENT_FILTERS = (
    *("source=cluster-autoscaler", "involvedObject.kind=PersistentVolumeClaim"),
    *(f"reason={each}" for each in CANNOT_START),
)


class Snapshot:
    """Objects by kind. A kind that was not read is unknown, which is not the same as empty."""

    def __init__(self, objects: Iterable[Object] = (), read: Iterable[type[Object]] = ()) -> None:
        """Indexes the objects. `read` names kinds that were looked for, even if none was found.

        Of two objects with one kind and name, the later is kept.
        """
        self._kinds: dict[type[Object], dict[tuple[str, str], Object]] = {k: {} for k in read}
        self.presumed_empty: list[type[Object]] = []
        self.partial: str | None = None
        """Why a dump seems to hold only some of the cluster's pods, if it does."""
        self.skipped: list[str] = []
        """Files of a dump whose objects are of no known kind."""
        for item in objects:
            name = item.metadata.namespace, item.metadata.name
            self._kinds.setdefault(type(item), {})[name] = item

    def all(self, kind: type[T]) -> list[T]:
        return cast("list[T]", list(self._kinds.get(kind, {}).values()))

    def find(self, kind: type[T], name: str, namespace: str = "default") -> T | None:
        """Look an object up. Leave `namespace` out for a kind that has none."""
        return cast("T | None", self._kinds.get(kind, {}).get((namespace, name)))

    def has_read(self, kind: type[Object]) -> bool:
        return kind in self._kinds

    @property
    def why_pods_are_missing(self) -> str | None:
        return self.partial if self.has_read(Pod) else "It has no pods."

    def presume_empty(self, kinds: Iterable[type[Object]]) -> None:
        """Treat kinds that were not read as having no objects, and remember that it is a guess."""
        for kind in kinds:
            self._kinds[kind] = {}
            self.presumed_empty.append(kind)

    @cached_property
    def controller_kinds(self) -> set[str]:
        return {owner.kind for pod in self.pods if (owner := pod.controller)}

    def events_of(self, item: Object) -> list[Event]:
        """Its events, oldest first. Those of an earlier object of the same name are left out."""
        uid = item.metadata.uid
        events = self._events.get((item.kind, item.metadata.namespace, item.name), [])
        own = [each for each in events if not uid or each.subject.uid in ("", uid)]
        return sorted(own, key=lambda each: each.last_seen.timestamp() if each.last_seen else 0)

    @cached_property
    def _events(self) -> dict[tuple[str, str, str], list[Event]]:
        events: dict[tuple[str, str, str], list[Event]] = {}
        for event in self.all(Event):
            subject = event.subject
            events.setdefault((subject.kind, subject.namespace, subject.name), []).append(event)
        return events

    @cached_property
    def nodes(self) -> list[Node]:
        return self.all(Node)

    @cached_property
    def pods(self) -> list[Pod]:
        return self.all(Pod)

    @cached_property
    def workloads(self) -> dict[WorkloadName, Workload]:
        found: list[Workload] = [*self.all(Deployment), *self.all(StatefulSet), *self.all(DaemonSet)]
        return {each.full_name: each for each in found}

    def workload_of(self, pod: Pod) -> Object | None:
        """The object that `pod.workload` names, if the pod has a controller and that was read."""
        kind, namespace, name = pod.workload
        return self.find(KINDS[kind], name, namespace) if pod.controller and kind in KINDS else None


class Reader(Protocol):
    """The reading half of `client.Client`, which is slow to import."""

    def pages(self, path: str, **query: str) -> Iterator[bytes]: ...

    def get(self, path: str, /) -> bytes: ...


class _Page(msgspec.Struct, Generic[T]):
    items: list[T] | None = None


def decode_page(kind: type[T], page: bytes) -> list[T]:
    """The items of one page of an API list, which do not state their own kind."""
    try:
        return msgspec.json.decode(page, type=_Page[kind]).items or []  # type: ignore[valid-type]
    except msgspec.DecodeError as error:
        raise ClusterError(f"The cluster's list of {kind.__name__}s is unreadable: {_fault(page, error)}") from None


def _fault(answer: bytes, error: Exception) -> str:
    if answer.lstrip().startswith(b"<"):
        return "the answer is an HTML page. Check for a proxy or a sign-in page before the API server."
    return plain(error)


def read_snapshot(
    client: Reader,
    kinds: Iterable[type[Object]] = KINDS.values(),
    progress: Callable[[str, int], None] = lambda kind, count: None,
) -> Snapshot:
    """Read a live cluster. A forbidden kind is left unread, unless it is nodes or pods.

    Of ConfigMaps, only the autoscaler's status is fetched, and of Events the autoscaler's, PVCs' and failed starts.
    """
    objects: list[Object] = []
    read = []
    for kind in kinds:
        found: list[Object] = []
        try:
            for batch in _batches(client, kind):
                found += batch
                progress(kind.__name__, len(found))
        except ApiError as error:
            is_unserved = error.status == HTTPStatus.NOT_FOUND and kind in EVIDENCE_PATHS
            if not is_unserved and (error.status != HTTPStatus.FORBIDDEN or kind in (Node, Pod)):
                raise
        else:
            objects += found
            read.append(kind)
    return Snapshot(objects, read)


def _batches(client: Reader, kind: type[Object]) -> Iterator[list[Object]]:
    if kind is ConfigMap:
        yield _autoscaler_status(client)
        return
    path = (LIST_PATHS | EVIDENCE_PATHS)[kind]
    for query in [{"fieldSelector": each} for each in _EVENT_FILTERS] if kind is Event else [{}]:
        yield from (decode_page(kind, page) for page in client.pages(path, **query))


def _autoscaler_status(client: Reader) -> list[Object]:
    with ignoring(HTTPStatus.NOT_FOUND):
        answer = client.get(f"/api/v1/namespaces/{SYSTEM_NAMESPACE}/configmaps/{STATUS_CONFIG_MAP}")
        try:
            return [msgspec.json.decode(answer, type=ConfigMap)]
        except msgspec.DecodeError as error:
            raise ClusterError(f"The ConfigMap {STATUS_CONFIG_MAP} is unreadable: {_fault(answer, error)}") from None
    return []
