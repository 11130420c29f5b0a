"""Reads one live workload and its pods, and patches it without overwriting a concurrent change."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Self

import msgspec

from ..common.errors import ApiError, ClusterError, ignoring
from .client import Client
from .objects import Deployment, Pod, StatefulSet, Workload
from .snapshot import decode_page

Json = dict[str, Any]

_CONFLICT_TRIES = 6


class ReplicaSet(Workload, frozen=True):
    """A ReplicaSet with its pod template, which only unpinning needs."""


_KINDS: dict[str, type[Workload]] = {"Deployment": Deployment, "StatefulSet": StatefulSet, "ReplicaSet": ReplicaSet}


@dataclass(frozen=True)
class Target:
    client: Client
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, client: Client, workload: Workload) -> Self:
        return cls(client, workload.kind, workload.metadata.namespace, workload.name)

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def path(self) -> str:
        return f"/apis/apps/v1/namespaces/{self.namespace}/{self.kind.lower()}s/{self.name}"

    def read(self) -> Workload | None:
        """The workload as it is now. None when it has gone, as GKE's upgrades rename some."""
        found = read_if_there(self.client, self.path)
        return None if found is None else msgspec.convert(found, _KINDS[self.kind])

    def edit(self, patch_for: Callable[[Workload], Json | None]) -> None:
        edit(self.client, self.path, str(self), lambda found: patch_for(msgspec.convert(found, _KINDS[self.kind])))

    def pods(self, workload: Workload) -> list[Pod]:
        pages = self.client.pages(f"/api/v1/namespaces/{self.namespace}/pods", labelSelector=_query(workload))
        return [pod for page in pages for pod in decode_page(Pod, page)]

    def replica_sets(self, workload: Workload) -> list[ReplicaSet]:
        """The Deployment's ReplicaSets that still have replicas."""
        found = read_replica_sets(self.client, self.namespace, labelSelector=_query(workload))
        return [each for each in found if each.controller and each.controller.uid == workload.metadata.uid]


def read_replica_sets(client: Client, namespace: str, **query: str) -> list[ReplicaSet]:
    """The namespace's ReplicaSets that still have replicas."""
    pages = client.pages(f"/apis/apps/v1/namespaces/{namespace}/replicasets", **query)
    return [each for page in pages for each in decode_page(ReplicaSet, page) if each.spec.replicas]


def read_if_there(client: Client, path: str) -> Json | None:
    with ignoring(HTTPStatus.NOT_FOUND):
        return dict(msgspec.json.decode(client.get(path)))
    return None


def create_if_missing(client: Client, collection: str, manifest: Json) -> None:
    with ignoring(HTTPStatus.CONFLICT):
        client.post(collection, manifest)


def delete_if_there(client: Client, path: str) -> None:
    with ignoring(HTTPStatus.NOT_FOUND):
        client.delete(path)


def edit(client: Client, path: str, name: str, patch_for: Callable[[Json], Json | None]) -> None:
    """Merge-patches the resourceVersion that `patch_for` saw, and retries on a conflict. Skips a deleted object."""
    for attempt in range(1, _CONFLICT_TRIES + 1):
        if (current := read_if_there(client, path)) is None or (patch := patch_for(current)) is None:
            return
        version = {"resourceVersion": current["metadata"]["resourceVersion"]}
        try:
            client.patch(path, {**patch, "metadata": {**patch.get("metadata", {}), **version}})
            return
        except ApiError as error:
            if error.status not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                raise
            if attempt == _CONFLICT_TRIES:
                raise ClusterError(f"{error} Something else keeps changing {name}. Try again later.") from None
        time.sleep(0.1 * attempt)


def _query(workload: Workload) -> str:
    selector = workload.spec.selector
    return ",".join(map(str, selector.requirements())) if selector else ""
