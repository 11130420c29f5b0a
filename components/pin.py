"""A pin, as a Pulumi resource.

State holds PinProvider by its import path, so neither this module nor the class may be renamed.
A DeploymentPatch would not do: it misses drift, fails once GKE renames its target, and takes the
whole nodeSelector with it when deleted.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any
from uuid import uuid4

import pulumi
from pulumi import dynamic

from .errors import GkeZeroError
from .kube import pinning
from .kube.client import DEFAULT_PATIENCE_SECONDS, Client, UnreachableError

Props = dict[str, Any]

_INPUTS = ("kind", "namespace", "workload", "nodeSelector", "kubeconfig", "timeoutSeconds", "__provider")
_client = cache(Client.from_kubeconfig)  # Each new client runs the auth plugin.
_connecting = Lock()


class PinProvider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        """Never a replacement. `delete` works from what was last stored, so any new input is an update."""
        if any(_olds.get(name) != _news.get(name) for name in _INPUTS):
            return dynamic.DiffResult(changes=True)
        with _target(_news, waits=False) as target:
            return dynamic.DiffResult(changes=not pinning.is_in_place(target, _news["nodeSelector"], _id))

    def create(self, props: Props) -> dynamic.CreateResult:
        owner = uuid4().hex[:12]
        return dynamic.CreateResult(owner, self.update(owner, {}, props).outs)

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        with _target(_news, waits=True) as target:
            pinning.pin(target, _news["nodeSelector"], _id, _news["timeoutSeconds"])
        return dynamic.UpdateResult(dict(_news))

    def delete(self, _id: str, _props: Props) -> None:
        with _target(_props, waits=False) as target:
            try:
                pinning.unpin(target, _id, _props["timeoutSeconds"])
            except UnreachableError:
                # The Kubernetes provider's switch for a cluster that is gone serves pins too.
                if os.environ.get("PULUMI_K8S_DELETE_UNREACHABLE") != "true":
                    raise


class Pin(dynamic.Resource, module="gke-zero", name="Pin"):
    def __init__(self, name: str, props: Mapping[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(PinProvider(), name, dict(props), opts)


@contextmanager
def _target(props: Props, *, waits: bool) -> Iterator[pinning.Target]:
    """A zonal API server can be down for minutes after a pool is made, so a rollout `waits` that out."""
    timeout = props["timeoutSeconds"]
    try:
        with _connecting:
            client = _client(
                props["kubeconfig"], timeout if waits else min(timeout, DEFAULT_PATIENCE_SECONDS)
            )
        yield pinning.Target(client, props["kind"], props["namespace"], props["workload"])
    except GkeZeroError as error:
        sys.tracebacklimit = 0  # Pulumi prints whatever a dynamic provider raises as a traceback.
        raise RuntimeError(str(error)) from None
