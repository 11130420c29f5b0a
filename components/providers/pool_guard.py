"""Drains a pool of its pins and system pods before it is deleted.

It depends on the pool, so Pulumi deletes it first, and keeps the pool if that fails. A new pool gets a new guard.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NotRequired

from pulumi import dynamic

from ..common.errors import ClusterError
from ..kube.client import ONE_LOOK, connect
from ..pinning import cordon
from ..pinning.drain import PoolNeededError, drain_pool, is_used_by_system_pods
from .base import OnCluster, Provider, Resource, advising_on_endpoint, client_for, note_connection, patient_client_for

# The pool that each component has now, by cluster. An older one of the same component is being replaced.
_current_pools: dict[tuple[str, str], str] = {}


class PoolGuardInputs(OnCluster):
    pool: str  # GKE's name for it.
    component: str
    namespaces: list[str]
    needsAnswer: NotRequired[bool]  # Whether a cluster that we cannot ask keeps the pool. Unset, if it once answered.
    isWorkloadPool: NotRequired[bool]


class StoredGuard(PoolGuardInputs):
    answered: bool


class PoolGuardProvider(Provider[StoredGuard]):
    inputs = PoolGuardInputs

    def compare(self, id_: str, old: StoredGuard, new: StoredGuard) -> dynamic.DiffResult:
        _note(new)
        if old["pool"] != new["pool"] or _is_on_another_cluster(old, new):
            return dynamic.DiffResult(changes=True, replaces=["pool"])
        if self.differ(old, new):
            return dynamic.DiffResult(changes=True)
        with suppress(ClusterError):
            # A killed run may have left the pool cordoned, and the program now keeps it.
            looks = old["answered"] or old.get("needsAnswer", False)
            return dynamic.DiffResult(changes=looks and id_ in _closed_pools(new["kubeconfig"]))
        return dynamic.DiffResult(changes=False)

    def new_id(self, new: StoredGuard) -> str:
        return new["pool"]

    def apply(self, id_: str, old: StoredGuard | None, new: StoredGuard) -> Mapping[str, Any]:
        """Uncordons a pool that a killed run left cordoned. It never fails, or the pool would have no guard."""
        _note(new)
        with suppress(ClusterError):
            cordon.reopen(client_for(new, ONE_LOOK), new["pool"])
            return {"answered": True}
        return {"answered": bool(old and old["answered"])}

    def remove(self, id_: str, stored: StoredGuard) -> None:
        pool, namespaces, timeout = stored["pool"], stored["namespaces"], stored["timeoutSeconds"]
        current = _current_pools.get((stored["cluster"], stored["component"]))
        if current == pool:  # Only the guard is replaced, and the pool stays.
            return
        try:
            with advising_on_endpoint():
                client = patient_client_for(stored) if stored["answered"] else client_for(stored, ONE_LOOK)
                if not stored.get("isWorkloadPool"):
                    drain_pool(client, pool, namespaces, timeout, current)
                elif is_used_by_system_pods(client, pool, namespaces):
                    drain_pool(client, pool, namespaces, timeout, is_system_pool=False)
        except ClusterError as error:
            if _needs_answer(stored) or isinstance(error, PoolNeededError):
                kind = "pool" if stored.get("isWorkloadPool") else "system pool"
                raise ClusterError(f"The {kind} {pool} is kept. {error}") from None

    def is_gone(self, stored: StoredGuard) -> bool:
        return _needs_answer(stored) and super().is_gone(stored)


class PoolGuard(Resource, module="gke-zero", name="PoolGuard"):
    managed_by = PoolGuardProvider


def _needs_answer(stored: StoredGuard) -> bool:
    return stored.get("needsAnswer", stored["answered"])


@cache
def _closed_pools(kubeconfig: str) -> set[str]:
    """One look for all of a command's guards."""
    return cordon.closed_pools(connect(kubeconfig, ONE_LOOK))


def _note(new: PoolGuardInputs) -> None:
    note_connection(new, new["cluster"])
    if isinstance(new["cluster"], str) and isinstance(new["pool"], str):
        _current_pools[new["cluster"], new["component"]] = new["pool"]


def _is_on_another_cluster(old: OnCluster, new: OnCluster) -> bool:
    """Whether the cluster's name has changed.

    The project does not count: were a new spelling of it to replace the guard, that would drain a pool that stays.
    """
    return isinstance(new["cluster"], str) and old["cluster"].split("/")[-1] != new["cluster"].split("/")[-1]
