"""Moves the pins and system pods off a pool before it is deleted.

It depends on the pool, so Pulumi deletes it first, and keeps the pool if that fails. A new pool gets a new guard.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import pulumi
from pulumi import dynamic

from ..common.errors import ClusterError
from ..kube.connections import ONE_LOOK, connect
from ..pinning import cordon
from ..pinning.drain import PoolNeededError, drain_pool, is_used_by_system_pods
from .base import (
    Props,
    Provider,
    advising_on_endpoint,
    as_failure,
    client_for,
    differ,
    note_connection,
    with_newest_connection,
)

_INPUTS = ("pool", "cluster", "component", "namespaces", "needsAnswer")

# The pool that each component has now, by cluster. An older one of the same component is being replaced.
_current_pools: dict[tuple[str, str], str] = {}


class PoolGuardProvider(Provider):
    """Empties the pool when the guard is deleted.

    `needsAnswer` says whether a cluster that we cannot ask keeps its pool. Unset, it does if it once answered.
    """

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        _note(_news)
        if _olds["pool"] != _news["pool"] or _is_on_another_cluster(_olds, _news):
            return dynamic.DiffResult(changes=True, replaces=["pool"])
        if differ(_olds, _news, _INPUTS):
            return dynamic.DiffResult(changes=True)
        with suppress(ClusterError):
            # A killed run may have left the pool closed, and the program now keeps it.
            looks = _olds["answered"] or _olds.get("needsAnswer")
            return dynamic.DiffResult(changes=bool(looks) and _id in _closed_pools(_news["kubeconfig"]))
        return dynamic.DiffResult(changes=False)

    def create(self, props: Props) -> dynamic.CreateResult:
        return dynamic.CreateResult(props["pool"], self.update(props["pool"], {}, props).outs)

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        """Reopens a pool that a killed run left closed. It never fails, or the pool would be left with no guard."""
        _note(_news)
        answered = _olds.get("answered", False)
        with suppress(ClusterError):
            cordon.reopen(client_for(_news, ONE_LOOK), _news["pool"])
            answered = True
        return dynamic.UpdateResult({**_news, "answered": answered})

    def delete(self, _id: str, _props: Props) -> None:
        props, pool = with_newest_connection(_props), _props["pool"]
        needs_answer = props.get("needsAnswer", props["answered"])
        if needs_answer and self.is_gone(props):
            return
        current = _current_pools.get((props["cluster"], props["component"]))
        if current == pool:  # Only the guard is replaced, and the pool stays.
            return
        with as_failure():
            try:
                with advising_on_endpoint():
                    # A zonal API server can be down for minutes after a pool is made or deleted.
                    client = client_for(props, props["timeoutSeconds"] if props["answered"] else ONE_LOOK)
                    if not props.get("isWorkloadPool"):
                        drain_pool(client, pool, props["namespaces"], props["timeoutSeconds"], current)
                    elif is_used_by_system_pods(client, pool, props["namespaces"]):
                        drain_pool(client, pool, props["namespaces"], props["timeoutSeconds"], is_system_pool=False)
            except ClusterError as error:
                if needs_answer or isinstance(error, PoolNeededError):
                    kind = "pool" if props.get("isWorkloadPool") else "system pool"
                    raise ClusterError(f"The {kind} {pool} is kept. {error}") from None


class PoolGuard(dynamic.Resource, module="gke-zero", name="PoolGuard"):
    def __init__(self, name: str, props: Mapping[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(PoolGuardProvider(), name, {**props, "component": name}, opts)


@cache
def _closed_pools(kubeconfig: str) -> set[str]:
    """One look for all of a command's guards."""
    return cordon.closed_pools(connect(kubeconfig, ONE_LOOK))


def _note(props: Props) -> None:
    note_connection(props, props["cluster"])
    if isinstance(props["cluster"], str) and isinstance(props["pool"], str):
        _current_pools[props["cluster"], props["component"]] = props["pool"]


def _is_on_another_cluster(olds: Props, news: Props) -> bool:
    """Whether the cluster's name has changed.

    The project does not count: were a new spelling of it to replace the guard, that would empty a pool that stays.
    """
    return isinstance(news["cluster"], str) and olds["cluster"].split("/")[-1] != news["cluster"].split("/")[-1]
