"""A pin, as a Pulumi resource.

A DeploymentPatch would not do: it misses drift, fails once GKE renames its target, and takes the
whole nodeSelector with it when deleted.
"""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

import pulumi
from pulumi import dynamic

from ..common.errors import ClusterError
from ..kube.client import DEFAULT_PATIENCE_SECONDS
from ..kube.connections import ONE_LOOK
from ..kube.edits import Target
from ..kube.reads import read_identity
from ..pinning import patching
from .base import (
    Props,
    Provider,
    advising_on_endpoint,
    as_failure,
    client_for,
    differ,
    known_to_differ,
    with_newest_connection,
)

_INPUTS = ("kind", "namespace", "workload", "nodeSelector", "cluster")


class PinProvider(Provider):
    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        """An update for a new input or a lost pin, and a replacement only on another cluster.

        `delete` works from what is stored, so every new input must be stored.
        """
        if _has_moved(_olds, _news):
            return dynamic.DiffResult(changes=True, replaces=["cluster"])
        if differ(_olds, _news, _INPUTS):
            return dynamic.DiffResult(changes=True)
        with as_failure():
            return dynamic.DiffResult(changes=not patching.is_in_place(_target(_news), _news["nodeSelector"], _id))

    def create(self, props: Props) -> dynamic.CreateResult:
        owner = uuid4().hex[:12]
        return dynamic.CreateResult(owner, self.update(owner, {}, props).outs)

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        with as_failure():
            # A zonal API server can be down for minutes after a pool is made.
            target = _target(_news, _news["timeoutSeconds"])
            _restore_note(target, _id, _olds)
            own_keys = patching.pin(target, _news["nodeSelector"], _id, _news["timeoutSeconds"])
        return dynamic.UpdateResult({**_news, "ownKeys": own_keys} if own_keys else dict(_news))

    def delete(self, _id: str, _props: Props) -> None:
        props = with_newest_connection(_props)
        if not self.is_gone(props):
            with as_failure(), advising_on_endpoint():
                target = _target(props)
                _restore_note(target, _id, props)
                patching.unpin(target, _id, props["timeoutSeconds"])


class Pin(dynamic.Resource, module="gke-zero", name="Pin"):
    def __init__(self, name: str, props: Mapping[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(PinProvider(), name, dict(props), opts)


def _target(props: Props, patience: float = DEFAULT_PATIENCE_SECONDS) -> Target:
    return Target(client_for(props, patience), props["kind"], props["namespace"], props["workload"])


def _restore_note(target: Target, owner: str, stored: Props) -> None:
    """Writes the workload's note again from the state, if the note is lost and the state has what it said.

    Version 1.0.0 stored no `cluster`, and did not store which keys were the workload's own either.
    """
    if "cluster" in stored:
        added = {key: value for key, value in stored["nodeSelector"].items() if key not in stored.get("ownKeys", ())}
        patching.restore_annotation(target, added, owner)


def _has_moved(olds: Props, news: Props) -> bool:
    if "cluster" not in olds and isinstance(news.get("cluster"), str) and known_to_differ(olds, news, "kubeconfig"):
        try:
            olds = {"cluster": read_identity(client_for(olds, ONE_LOOK))}
        except ClusterError:  # Most likely the same cluster, whose old endpoint has closed.
            return False
    return known_to_differ(olds, news, "cluster")
