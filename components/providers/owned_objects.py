"""The base of the providers of ComputeClasses, namespaces' default classes and warm hours.

Unlike the Kubernetes provider's resources, these show drift in a plain preview, and never take over what someone else
made.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, TypeVar

from pulumi import dynamic

from ..kube.client import Client
from ..kube.edits import Json
from ..kube.owner import ON_OTHERS, UNRECORDED, Owner
from .base import OnCluster, Provider, client_for, known_to_differ, note_connection, patient_client_for


class OfStack(OnCluster):
    stack: str


Inputs = TypeVar("Inputs", bound=OfStack)


class LiveObject(Protocol):
    def is_in_place(self, client: Client, owner: Owner) -> bool: ...
    def put(self, client: Client, owner: Owner) -> None: ...
    def remove(self, client: Client, owner: Owner) -> None: ...


class ObjectProvider(Provider[Inputs]):
    identity: ClassVar[str]  # The input that names the object.

    def live(self, inputs: Inputs) -> LiveObject:
        raise NotImplementedError

    def compare(self, id_: str, old: Inputs, new: Inputs) -> dynamic.DiffResult:
        note_connection(new, new["cluster"])
        if id_ == UNRECORDED:  # Deleted last, it would take its successor's object along.
            return dynamic.DiffResult(changes=True, replaces=["stack"], delete_before_replace=True)
        changes = self.differ(old, new) or not self.live(new).is_in_place(client_for(new), Owner(id_, new["stack"]))
        return dynamic.DiffResult(changes=changes, replaces=known_to_differ(old, new, "cluster", self.identity))

    def apply(self, id_: str, old: Inputs | None, new: Inputs) -> None:
        client, live, owner = patient_client_for(new), self.live(new), Owner(id_, new["stack"])
        if old is None or (self.live(old), old["stack"]) != (live, owner.stack) or not live.is_in_place(client, owner):
            live.put(client, owner)

    def remove(self, id_: str, stored: Inputs) -> None:
        self.live(stored).remove(client_for(stored), Owner(id_, stored["stack"]))


def owner_of(found: Json) -> Owner:
    return ON_OTHERS.read(found["metadata"].get("annotations") or {})


def maker_of(found: Json) -> str:
    stack = owner_of(found).stack
    return f"the stack {stack}" if stack else "something other than gke-zero"


def holds(found: Any, wanted: Any) -> bool:
    """Whether a live value has all that is wanted. The API server adds defaults, and drops empty values."""
    if isinstance(wanted, Mapping):
        return all(holds((found or {}).get(key), inner) for key, inner in wanted.items())
    if isinstance(wanted, list):
        return len(found or ()) == len(wanted) and all(map(holds, found or (), wanted))
    return bool(found == wanted or not (found or wanted))
