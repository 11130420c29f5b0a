"""A ComputeClass over our pools, and the label that makes it a namespace's default."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import NotRequired

from ..common.errors import ApiError, ClusterError
from ..common.text import plain
from ..gke.labels import DEFAULT_CLASS_FOR_ALL_LABEL, DEFAULT_CLASS_LABEL
from ..kube.client import Client
from ..kube.edits import Json, create_if_missing, delete_if_there, edit, read_if_there
from ..kube.owner import ON_OTHERS, Owner
from .base import Resource
from .owned_objects import ObjectProvider, OfStack, holds, maker_of, owner_of

CLASSES = "/apis/cloud.google.com/v1/computeclasses"
NAMESPACES = "/api/v1/namespaces"


@dataclass(frozen=True)
class LiveClass:
    name: str
    pools: Sequence[str]  # GKE's names, in order.
    move_back: bool
    scale_down_minutes: int | None
    fallback: Sequence[Json] = ()  # Priorities by which GKE makes pools of its own.
    service_account: str | None = None  # Of those pools.

    @property
    def spec(self) -> Json:
        """The class's spec as a merge patch, in which None takes a field off."""
        delay = self.scale_down_minutes
        return {
            "priorities": [*({"nodepools": [pool]} for pool in self.pools), *self.fallback],
            "nodePoolAutoCreation": {"enabled": True} if self.fallback else None,
            "nodePoolConfig": {"serviceAccount": self.service_account} if self.service_account else None,
            "whenUnsatisfiable": "DoNotScaleUp",  # Or GKE would grow a pool that is not on the list.
            "activeMigration": {"optimizeRulePriority": self.move_back},
            "autoscalingPolicy": {"consolidationDelayMinutes": delay} if delay else None,
        }

    def is_in_place(self, client: Client, owner: Owner) -> bool:
        found = read_if_there(client, self._path)
        return found is not None and owner_of(found).id == owner.id and holds(found.get("spec"), self.spec)

    def put(self, client: Client, owner: Owner) -> None:
        metadata = {"name": self.name, "annotations": ON_OTHERS.write(owner)}
        spec = {key: value for key, value in self.spec.items() if value}
        manifest = {"apiVersion": "cloud.google.com/v1", "kind": "ComputeClass", "metadata": metadata, "spec": spec}
        try:
            create_if_missing(client, CLASSES, manifest)
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                raise ClusterError("The cluster does not serve ComputeClasses. Upgrade it, and try again.") from None
            raise

        def patch(found: Json) -> Json:
            if not owner.may_take_from(owner_of(found)):
                raise ClusterError(
                    f"The cluster already has a ComputeClass {self.name}, made by {plain(maker_of(found))}. Give "
                    "this class another name, or delete that one."
                )
            return {"metadata": {"annotations": ON_OTHERS.write(owner)}, "spec": self.spec}

        edit(client, self._path, self.name, patch)

    def remove(self, client: Client, owner: Owner) -> None:
        if (found := read_if_there(client, self._path)) and owner.made(owner_of(found)):
            delete_if_there(client, self._path)

    @property
    def _path(self) -> str:
        return f"{CLASSES}/{self.name}"


@dataclass(frozen=True)
class LiveDefault:
    """A namespace's default class.

    A namespace that is missing is made. It is never deleted, and a label that the user set stays theirs.
    """

    namespace: str
    class_name: str

    def is_in_place(self, client: Client, owner: Owner) -> bool:
        found = read_if_there(client, self._path)
        return found is not None and _labels(found).get(DEFAULT_CLASS_LABEL) == self.class_name

    def put(self, client: Client, owner: Owner) -> None:
        def patch(found: Json) -> Json | None:
            labels = _labels(found)
            for key in (
                DEFAULT_CLASS_FOR_ALL_LABEL,
                *([] if owner.may_take_from(owner_of(found)) else [DEFAULT_CLASS_LABEL]),
            ):
                if labels.get(key) not in (None, self.class_name):
                    raise ClusterError(
                        f"The namespace {self.namespace} already defaults to the class {plain(labels[key])}. Remove "
                        f"its label {key}, or take it out of the class's namespaces."
                    )
            if DEFAULT_CLASS_LABEL in labels and not owner.may_take_from(owner_of(found)):
                return None
            return {
                "metadata": {"labels": {DEFAULT_CLASS_LABEL: self.class_name}, "annotations": ON_OTHERS.write(owner)}
            }

        if read_if_there(client, self._path) is None:
            create_if_missing(client, NAMESPACES, {"metadata": {"name": self.namespace}})
        edit(client, self._path, self.namespace, patch)

    def remove(self, client: Client, owner: Owner) -> None:
        off = {"metadata": {"labels": {DEFAULT_CLASS_LABEL: None}, "annotations": ON_OTHERS.write(None)}}
        edit(client, self._path, self.namespace, lambda found: off if owner.made(owner_of(found)) else None)

    @property
    def _path(self) -> str:
        return f"{NAMESPACES}/{self.namespace}"


def _labels(found: Json) -> dict[str, str]:
    return found["metadata"].get("labels") or {}


class ClassInputs(OfStack):
    className: str
    nodePools: list[str]
    moveBack: bool
    scaleDownMinutes: NotRequired[float]
    fallback: NotRequired[str]  # JSON, since Pulumi would turn a count into a float.
    serviceAccount: NotRequired[str]


class NamespaceDefaultInputs(OfStack):
    className: str
    namespace: str


class ClassProvider(ObjectProvider[ClassInputs]):
    inputs, identity = ClassInputs, "className"

    def live(self, inputs: ClassInputs) -> LiveClass:
        minutes = int(inputs.get("scaleDownMinutes") or 0)
        fallback = json.loads(inputs.get("fallback") or "[]"), inputs.get("serviceAccount")
        return LiveClass(inputs["className"], inputs["nodePools"], inputs["moveBack"], minutes or None, *fallback)


class NamespaceDefaultProvider(ObjectProvider[NamespaceDefaultInputs]):
    inputs, identity = NamespaceDefaultInputs, "namespace"

    def live(self, inputs: NamespaceDefaultInputs) -> LiveDefault:
        return LiveDefault(inputs["namespace"], inputs["className"])


class Class(Resource, module="gke-zero", name="Class"):
    managed_by = ClassProvider


class NamespaceDefault(Resource, module="gke-zero", name="NamespaceDefault"):
    managed_by = NamespaceDefaultProvider
