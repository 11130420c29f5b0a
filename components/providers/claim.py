"""Records in `kube-system/gke-zero` that a component owns the pins and PDBs of some namespaces.

The Claim is made before any of them and deleted after them all, so it can remove those that never reached the state.
"""

from typing import NotRequired

from pulumi import dynamic

from ..common.errors import ClusterError
from ..kube.client import Client
from ..kube.objects import Workload
from ..kube.reads import read_identity
from ..pinning import claims
from ..pinning.annotation import added_keys, record_of
from ..pinning.patching import sweep_pdbs, sweep_pins
from ..pinning.pins import is_excluded
from .base import (
    GONE_SWITCH,
    OnCluster,
    Provider,
    Resource,
    client_for,
    known_to_differ,
    note_connection,
    patient_client_for,
)


class ClaimInputs(OnCluster):
    token: str
    stack: str
    component: str
    place: str
    mark: NotRequired[str]  # 1.1.0 stored none.
    clusterIdentifier: NotRequired[str]
    namespaces: list[str]
    pinnedNamespaces: list[str]
    exclude: list[str]


class ClaimProvider(Provider[ClaimInputs]):
    inputs = ClaimInputs

    def compare(self, id_: str, old: ClaimInputs, new: ClaimInputs) -> dynamic.DiffResult:
        _note(new)
        moved = known_to_differ(old, new, "cluster", "token")
        if "cluster" in moved and old["kubeconfig"] == new["kubeconfig"] and not self.is_gone(old):
            raise _another_cluster()
        changes = bool(moved) or self.differ(old, new) or _held(client_for(new), new) != set(new["namespaces"])
        return dynamic.DiffResult(changes=changes, replaces=moved)

    def apply(self, id_: str, old: ClaimInputs | None, new: ClaimInputs) -> None:
        """Claims the namespaces, and takes off the pins that the settings no longer ask for."""
        _note(new)
        client, holder = patient_client_for(new), _holder(new)
        both = _held(client, new) | set(new["namespaces"])
        claims.hold(client, holder, both)
        sweep_pins(client, both, lambda each: bool(record_of(each)) and not _pins(new, each), new["timeoutSeconds"])
        claims.hold(client, holder, new["namespaces"])

    def remove(self, id_: str, stored: ClaimInputs) -> None:
        def is_pinned(workload: Workload) -> bool:
            return bool(record_of(workload) or (added_keys(workload) and _pins(stored, workload)))

        client = client_for(stored)
        if not self.is_the_cluster(read_identity(client), stored):
            raise _another_cluster()
        sweep_pins(client, _held(client, stored), is_pinned, stored["timeoutSeconds"])
        sweep_pdbs(client, stored["token"])
        claims.release(client, _holder(stored))

    def is_the_cluster(self, identity: str, stored: ClaimInputs) -> bool:
        return identity == stored["cluster"]


class Claim(Resource, module="gke-zero", name="Claim"):
    managed_by = ClaimProvider


def _note(claim: ClaimInputs) -> None:
    note_connection(claim, claim["cluster"], claim.get("clusterIdentifier"))


def _holder(claim: ClaimInputs) -> claims.Holder:
    return claims.Holder(claim["token"], claim["stack"], claim["component"], claim["place"], claim.get("mark", ""))


def _held(client: Client, claim: ClaimInputs) -> set[str]:
    return {namespace for namespace, holder in claims.read_holders(client).items() if holder.token == claim["token"]}


def _pins(claim: ClaimInputs, workload: Workload) -> bool:
    namespace = workload.metadata.namespace
    return namespace in claim["pinnedNamespaces"] and not is_excluded(namespace, workload.name, claim["exclude"])


def _another_cluster() -> ClusterError:
    return ClusterError(
        "The kubeconfig now leads to another cluster, so the pins on the first could not be taken off. Point it "
        f"back. If the first is gone for good, run this one command with {GONE_SWITCH}=true."
    )
