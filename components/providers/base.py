"""The base of our dynamic providers. Pulumi runs them all in one process, for the length of one command."""

import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Generic, TypedDict, TypeVar, cast
from uuid import uuid4

import pulumi
from pulumi import dynamic

from ..common.errors import ClusterError, GkeZeroError
from ..kube.client import DEFAULT_PATIENCE_SECONDS, ONE_LOOK, Client, UnreachableError, connect
from ..kube.reads import read_identity

Props = dict[str, Any]

GONE_SWITCH = "PULUMI_K8S_DELETE_UNREACHABLE"

_format_exc = traceback.format_exc


class Connection(TypedDict):
    kubeconfig: str
    timeoutSeconds: float


class OnCluster(Connection):
    cluster: str  # Tells one cluster from another.


Inputs = TypeVar("Inputs", bound=Mapping[str, Any])

# A deletion gets only what was last stored, which is stale once the cluster's endpoint or the timeout has changed.
_newest_connections: dict[str, Connection] = {}


class Provider(dynamic.ResourceProvider, Generic[Inputs]):
    """Turns Pulumi's calls into `compare`, `apply` and `remove`, which have typed inputs.

    In a preview, `compare` may get an unknown for any input. Stored inputs may lack one that a later release added,
    and `refresh` passes them to `compare` as `new` too.
    """

    inputs: ClassVar[Any]  # The TypedDict of its inputs.
    is_on_the_cluster: ClassVar[bool] = True
    serialize_as_secret_always = False

    def compare(self, id_: str, old: Inputs, new: Inputs) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=self.differ(old, new))

    def new_id(self, new: Inputs) -> str:
        return uuid4().hex[:12]

    def apply(self, id_: str, old: Inputs | None, new: Inputs) -> Mapping[str, Any] | None:
        """Creates or updates the live object. Gives anything to store beside the inputs."""
        return None

    def remove(self, id_: str, stored: Inputs) -> None:
        """Deletes the live object. It is not called once the cluster `is_gone`."""

    def is_gone(self, stored: Inputs) -> bool:
        """Whether the cluster counts as deleted: only with PULUMI_K8S_DELETE_UNREACHABLE=true."""
        if os.environ.get(GONE_SWITCH) != "true" or not self.is_on_the_cluster:
            return False
        try:
            identity = read_identity(client_for(cast("Connection", stored), ONE_LOOK))
        except UnreachableError:
            return True
        return not self.is_the_cluster(identity, stored)

    def is_the_cluster(self, identity: str, stored: Inputs) -> bool:
        """Whether the cluster that answers is the one that the resource was made for."""
        return True

    def differ(self, old: Inputs, new: Inputs) -> bool:
        """Whether an input has changed, or the provider's import path. An unknown input has."""
        return any(old.get(name) != new.get(name) for name in (*self.inputs.__annotations__, "__provider"))

    def configure(self, req: dynamic.ConfigureRequest) -> None:
        """Hides the tracebacks of our own failures. Only Pulumi's provider process calls this."""
        traceback.format_exc = _without_our_frames  # That process formats every failure with it.

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        with as_failure():
            return self.compare(_id, cast("Inputs", _olds), cast("Inputs", _news))

    def create(self, props: Props) -> dynamic.CreateResult:
        id_ = self.new_id(cast("Inputs", props))
        return dynamic.CreateResult(id_, self.update(id_, {}, props).outs)

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        with as_failure():
            outputs = self.apply(_id, cast("Inputs", _olds) or None, cast("Inputs", _news))
        return dynamic.UpdateResult({**_news, **(outputs or {})})

    def read(self, id_: str, props: Props) -> dynamic.ReadResult:
        with as_failure():
            return dynamic.ReadResult("" if self.is_gone(cast("Inputs", props)) else id_, props)

    def delete(self, _id: str, _props: Props) -> None:
        stored = cast("Inputs", {**_props, **_newest_connections.get(_props.get("cluster", ""), {})})
        with as_failure(), advising_on_endpoint():
            if not self.is_gone(stored):
                self.remove(_id, stored)


class Resource(dynamic.Resource):
    """A resource of ours. A subclass gives `module`, `name` and `managed_by`."""

    managed_by: ClassVar[type[Provider[Any]]]

    def __init__(self, name: str, inputs: Mapping[str, pulumi.Input[Any]], opts: pulumi.ResourceOptions) -> None:
        declared = self.managed_by.inputs
        assert declared.__required_keys__ <= inputs.keys() <= declared.__annotations__.keys(), sorted(inputs)
        super().__init__(self.managed_by(), name, dict(inputs), opts)


def note_connection(new: Connection, *clusters: object) -> None:
    """Lets later deletions in this command reach the cluster as the program does now."""
    if isinstance(new["kubeconfig"], str):
        connection = Connection(kubeconfig=new["kubeconfig"], timeoutSeconds=new["timeoutSeconds"])
        _newest_connections.update({cluster: connection for cluster in clusters if isinstance(cluster, str)})


def client_for(inputs: Connection, patience: float = DEFAULT_PATIENCE_SECONDS) -> Client:
    return connect(inputs["kubeconfig"], min(patience, inputs["timeoutSeconds"]))


def patient_client_for(inputs: Connection) -> Client:
    """A client that retries for the whole timeout: a zonal API server can be down for minutes after a pool's change."""
    return client_for(inputs, inputs["timeoutSeconds"])


def known_to_differ(old: Mapping[str, Any], new: Mapping[str, Any], *names: str) -> list[str]:
    """Those of these text inputs that have changed, and are not merely unknown."""
    known = (name for name in names if isinstance(old.get(name), str) and isinstance(new.get(name), str))
    return [name for name in known if old[name] != new[name]]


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
