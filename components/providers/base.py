"""What our dynamic providers share. Pulumi runs them all in one process, for the length of one command."""

import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from pulumi import dynamic

from ..common.errors import ClusterError, GkeZeroError
from ..kube.client import DEFAULT_PATIENCE_SECONDS, Client, UnreachableError
from ..kube.connections import ONE_LOOK, connect
from ..kube.reads import read_identity

Props = dict[str, Any]

_format_exc = traceback.format_exc

GONE_SWITCH = "PULUMI_K8S_DELETE_UNREACHABLE"

# A deletion gets only what was last stored, which is stale once the cluster's endpoint or the timeout has changed.
_newest_connections: dict[str, Props] = {}


class Provider(dynamic.ResourceProvider):
    """The base of our providers.

    Their resources have the inputs `kubeconfig` and `timeoutSeconds`, and `cluster` to tell clusters apart.
    """

    serialize_as_secret_always = False

    def configure(self, req: dynamic.ConfigureRequest) -> None:
        """Hides the tracebacks of our own failures. Only Pulumi's provider process calls this."""
        traceback.format_exc = _without_our_frames  # That process formats every failure with it.

    def read(self, id_: str, props: Props) -> dynamic.ReadResult:
        return dynamic.ReadResult("" if self.is_gone(props) else id_, props)

    def is_gone(self, props: Props) -> bool:
        """Whether the cluster is to be taken as deleted.

        That needs the user's word, for which the Kubernetes provider's switch serves us too.
        """
        if os.environ.get(GONE_SWITCH) != "true":
            return False
        with as_failure():
            try:
                return not self.is_the_cluster(read_identity(client_for(props, ONE_LOOK)), props)
            except UnreachableError:
                return True

    def is_the_cluster(self, identity: str, props: Props) -> bool:
        """Whether the cluster that answers is the one that the resource was made for."""
        return True


def note_connection(props: Props, *clusters: object) -> None:
    """Lets later deletions in this command reach the cluster as the program does now."""
    if isinstance(props["kubeconfig"], str):
        connection = {name: props[name] for name in ("kubeconfig", "timeoutSeconds")}
        _newest_connections.update({cluster: connection for cluster in clusters if isinstance(cluster, str)})


def with_newest_connection(props: Props) -> Props:
    return {**props, **_newest_connections.get(props.get("cluster", ""), {})}


def client_for(props: Props, patience: float = DEFAULT_PATIENCE_SECONDS) -> Client:
    return connect(props["kubeconfig"], min(patience, props["timeoutSeconds"]))


def differ(olds: Props, news: Props, names: Iterable[str]) -> bool:
    """Whether these inputs, or the way to the cluster, have changed.

    An input that a preview does not know yet differs. `__provider` does between checkout and package.
    """
    return any(olds.get(name) != news.get(name) for name in (*names, "kubeconfig", "timeoutSeconds", "__provider"))


def known_to_differ(olds: Props, news: Props, name: str) -> bool:
    return isinstance(olds.get(name), str) and isinstance(news.get(name), str) and olds[name] != news[name]


@contextmanager
def as_failure() -> Iterator[None]:
    """Turns our errors into ones that Pulumi shows as their message alone."""
    try:
        yield
    except GkeZeroError as error:
        raise RuntimeError(str(error)) from error


@contextmanager
def advising_on_endpoint() -> Iterator[None]:
    try:
        yield
    except UnreachableError as error:
        raise ClusterError(f"{error} If its endpoint changed, run `pulumi up` with no other change first.") from None


def _without_our_frames(limit: int | None = None, chain: bool = True) -> str:
    error = sys.exception()
    is_ours = isinstance(error, RuntimeError) and isinstance(error.__cause__, GkeZeroError)
    return _format_exc(0, False) if is_ours else _format_exc(limit, chain)
