"""The notes that say whose an object on the cluster is. They are a stored format."""

from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import msgspec

from ..errors import ApiError
from ..kube.client import Client
from ..system.targets import Json, read_if_there

OWNER_ANNOTATION, _STACK = "gke-zero/owner", "gke-zero/owner-stack"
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
