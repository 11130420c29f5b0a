"""The base of the providers of classes, namespaces' defaults and warm hours, and the annotations that name an owner.

Unlike the Kubernetes provider's resources, these show drift in a plain preview, and never take over what someone else
made. The annotations are a stored format.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, ClassVar, Protocol
from uuid import uuid4

import msgspec
from pulumi import dynamic

from ..common.errors import ApiError
from ..gke.labels import OWNER_ANNOTATION
from ..kube.client import Client
from ..kube.edits import Json, read_if_there
from .base import (
    Props,
    Provider,
    advising_on_endpoint,
    as_failure,
    client_for,
    differ,
    known_to_differ,
    note_connection,
    with_newest_connection,
)

_STACK = "gke-zero/owner-stack"
NO_OWNER = {OWNER_ANNOTATION: None, _STACK: None}


@dataclass(frozen=True)
class Owner:
    id: str  # Of the Pulumi resource. A renamed one is made before the old one is deleted, and takes the object over.
    stack: str

    @property
    def notes(self) -> dict[str, str]:
        return {OWNER_ANNOTATION: self.id, _STACK: self.stack}

    def owns(self, found: Json) -> bool:
        return _notes(found).get(OWNER_ANNOTATION) == self.id

    def may_take(self, found: Json) -> bool:
        return self.owns(found) or _notes(found).get(_STACK) == self.stack


def maker_of(found: Json) -> str:
    stack = _notes(found).get(_STACK)
    return f"the stack {stack}" if stack else "something other than gke-zero"


def read(client: Client, path: str) -> Json | None:
    found = read_if_there(client, path)
    return None if found is None else dict(msgspec.json.decode(found))


def create_if_missing(client: Client, collection: str, manifest: Json) -> None:
    try:
        client.post(collection, manifest)
    except ApiError as error:
        if error.status != HTTPStatus.CONFLICT:
            raise


def holds(found: Any, wanted: Any) -> bool:
    """Whether a live value has all that is wanted. The API server adds defaults, and drops empty values."""
    if isinstance(wanted, Mapping):
        return all(holds((found or {}).get(key), inner) for key, inner in wanted.items())
    if isinstance(wanted, list):
        return len(found or ()) == len(wanted) and all(map(holds, found or (), wanted))
    return bool(found == wanted or not (found or wanted))


def _notes(found: Json) -> dict[str, str]:
    return found["metadata"].get("annotations") or {}


class _Live(Protocol):
    def is_in_place(self, client: Client, owner: Owner) -> bool: ...
    def put(self, client: Client, owner: Owner) -> None: ...
    def remove(self, client: Client, owner: Owner) -> None: ...


class ObjectProvider(Provider):
    identity: ClassVar[str]  # The input that names the object.
    inputs: ClassVar[tuple[str, ...]]

    def live(self, props: Props) -> _Live:
        raise NotImplementedError

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        note_connection(_news, _news["cluster"])
        if moved := [name for name in ("cluster", self.identity) if known_to_differ(_olds, _news, name)]:
            return dynamic.DiffResult(changes=True, replaces=moved)
        if differ(_olds, _news, (*self.inputs, self.identity, "cluster", "stack")):
            return dynamic.DiffResult(changes=True)
        with as_failure():
            return dynamic.DiffResult(changes=not self.live(_news).is_in_place(client_for(_news), _owner(_id, _news)))

    def create(self, props: Props) -> dynamic.CreateResult:
        id_ = uuid4().hex[:12]
        return dynamic.CreateResult(id_, self.update(id_, {}, props).outs)

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        with as_failure():
            # A zonal API server can be down for minutes after a pool is made.
            client, live, owner = client_for(_news, _news["timeoutSeconds"]), self.live(_news), _owner(_id, _news)
            is_edited = any(_olds.get(name) != _news.get(name) for name in (*self.inputs, "stack"))
            if is_edited or not live.is_in_place(client, owner):
                live.put(client, owner)
        return dynamic.UpdateResult(dict(_news))

    def delete(self, _id: str, _props: Props) -> None:
        props = with_newest_connection(_props)
        if not self.is_gone(props):
            with as_failure(), advising_on_endpoint():
                self.live(props).remove(client_for(props), _owner(_id, props))


def _owner(id_: str, props: Props) -> Owner:
    return Owner(id_, props["stack"])
