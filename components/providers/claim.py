"""A component's hold on the pins and PDBs of some namespaces.

It is made before any of them and deleted after them all, so it can remove those that never reached Pulumi's state.
"""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

import pulumi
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

_HOLDER = ("token", "stack", "component", "place", "mark")
_INPUTS = (*_HOLDER, "cluster", "namespaces", "pinnedNamespaces", "exclude")


class ClaimProvider(Provider):
    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        _note(_news)
        with as_failure():
            has_no_way_back = known_to_differ(_olds, _news, "cluster") and _olds["kubeconfig"] == _news["kubeconfig"]
            if has_no_way_back and not self.is_gone(_olds):
                raise _another_cluster()
            if moved := [name for name in ("cluster", "token") if known_to_differ(_olds, _news, name)]:
                return dynamic.DiffResult(changes=True, replaces=moved)
            if differ(_olds, _news, _INPUTS):
                return dynamic.DiffResult(changes=True)
            return dynamic.DiffResult(changes=_held(client_for(_news), _news) != set(_news["namespaces"]))

    def create(self, props: Props) -> dynamic.CreateResult:
        return dynamic.CreateResult(uuid4().hex[:12], self.update("", {}, props).outs)

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        """Claims the namespaces, and takes off the pins that the settings no longer ask for."""
        _note(_news)
        with as_failure():
            client, holder = client_for(_news, _news["timeoutSeconds"]), _holder(_news)
            both = _held(client, _news) | set(_news["namespaces"])
            claims.hold(client, holder, both)
            sweep_pins(
                client, both, lambda each: bool(record_of(each)) and not _pins(_news, each), _news["timeoutSeconds"]
            )
            claims.hold(client, holder, _news["namespaces"])
        return dynamic.UpdateResult(dict(_news))

    def delete(self, _id: str, _props: Props) -> None:
        props = with_newest_connection(_props)
        if self.is_gone(props):
            return

        def is_pinned(workload: Workload) -> bool:
            return bool(record_of(workload) or (added_keys(workload) and _pins(props, workload)))

        with as_failure(), advising_on_endpoint():
            client = client_for(props)
            if not self.is_the_cluster(read_identity(client), props):
                raise _another_cluster()
            sweep_pins(client, _held(client, props), is_pinned, props["timeoutSeconds"])
            sweep_pdbs(client, props["token"])
            claims.release(client, _holder(props))

    def is_the_cluster(self, identity: str, props: Props) -> bool:
        return bool(identity == props["cluster"])


class Claim(dynamic.Resource, module="gke-zero", name="Claim"):
    def __init__(self, name: str, props: Mapping[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(ClaimProvider(), name, dict(props), opts)


def _note(props: Props) -> None:
    note_connection(props, props["cluster"], props.get("clusterIdentifier"))


def _holder(props: Props) -> claims.Holder:
    return claims.Holder(**{name: props[name] for name in _HOLDER if name in props})  # 1.1.0 stored no mark.


def _held(client: Client, props: Props) -> set[str]:
    return {namespace for namespace, holder in claims.read_holders(client).items() if holder.token == props["token"]}


def _pins(props: Props, workload: Workload) -> bool:
    namespace = workload.metadata.namespace
    return namespace in props["pinnedNamespaces"] and not is_excluded(namespace, workload.name, props["exclude"])


def _another_cluster() -> ClusterError:
    return ClusterError(
        "The kubeconfig now leads to another cluster, so the pins on the first could not be taken off. Point it "
        f"back. If the first is gone for good, run this one command with {GONE_SWITCH}=true."
    )
