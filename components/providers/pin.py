"""A pin, as a Pulumi resource.

A DeploymentPatch would not do: it misses drift, fails once GKE renames its target, and takes the whole nodeSelector
with it when deleted.
"""

from collections.abc import Mapping
from typing import Any, NotRequired

from pulumi import dynamic

from ..common.errors import ClusterError
from ..kube.client import ONE_LOOK, Client
from ..kube.edits import Target
from ..kube.reads import read_identity
from ..pinning import patching
from .base import OnCluster, Provider, Resource, client_for, known_to_differ, patient_client_for


class PinInputs(OnCluster):
    kind: str
    namespace: str
    workload: str
    nodeSelector: dict[str, str]


class StoredPin(PinInputs):
    ownKeys: NotRequired[list[str]]  # Those of the selector that the workload had before, and keeps afterwards.


class PinProvider(Provider[StoredPin]):
    inputs = PinInputs

    def compare(self, id_: str, old: StoredPin, new: StoredPin) -> dynamic.DiffResult:
        """An update for a new input or a lost pin, and a replacement only on another cluster."""
        if _has_moved(old, new):
            return dynamic.DiffResult(changes=True, replaces=["cluster"])
        changes = self.differ(old, new) or not patching.is_in_place(
            _target(client_for(new), new), new["nodeSelector"], id_
        )
        return dynamic.DiffResult(changes=changes)

    def apply(self, id_: str, old: StoredPin | None, new: StoredPin) -> Mapping[str, Any] | None:
        target = _target(patient_client_for(new), new)
        _restore_annotation(target, id_, old)
        own_keys = patching.pin(target, new["nodeSelector"], id_, new["timeoutSeconds"])
        return {"ownKeys": own_keys} if own_keys else None

    def remove(self, id_: str, stored: StoredPin) -> None:
        target = _target(client_for(stored), stored)
        _restore_annotation(target, id_, stored)
        patching.unpin(target, id_, stored["timeoutSeconds"])


class Pin(Resource, module="gke-zero", name="Pin"):
    managed_by = PinProvider


def _target(client: Client, pin: PinInputs) -> Target:
    return Target(client, pin["kind"], pin["namespace"], pin["workload"])


def _restore_annotation(target: Target, owner: str, stored: StoredPin | None) -> None:
    """Writes a lost `gke-zero/pin` annotation again from the state.

    Version 1.0.0 stored no `cluster`, and did not store which keys were the workload's own either.
    """
    if stored and stored.get("cluster"):
        added = {key: value for key, value in stored["nodeSelector"].items() if key not in stored.get("ownKeys", ())}
        patching.restore_annotation(target, added, owner)


def _has_moved(old: StoredPin, new: StoredPin) -> bool:
    before = {"cluster": old.get("cluster")}
    if not before["cluster"] and isinstance(new.get("cluster"), str) and known_to_differ(old, new, "kubeconfig"):
        try:
            before["cluster"] = read_identity(client_for(old, ONE_LOOK))
        except ClusterError:  # Most likely the same cluster, whose old endpoint has closed.
            return False
    return bool(known_to_differ(before, new, "cluster"))
