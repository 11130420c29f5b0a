"""Stands in for Pulumi's gcp plugin. It runs inside the sandbox, and the plugin on PATH only points here."""

import secrets
import socketserver
import threading
import typing
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.struct_pb2 import Struct
from pulumi import _types
from pulumi.runtime import proto
from pulumi.runtime.proto import provider_pb2_grpc
from pulumi.runtime.rpc import UNKNOWN

from components.gke.provider_fields import Kind, lookup_names
from components.gke.replacement import Effect, effect

from . import SandboxError
from .api import Json
from .google import Google

_AUTO_NAMED = ("Cluster", "NodePool", "Network", "Subnetwork", "Router", "RouterNat")
_TABLED: dict[str, Kind] = {"Cluster": "cluster", "NodePool": "pool"}
_DEFAULTED = "__defaults"  # Where the real plugin notes that it chose the name.
_IMPORTING = threading.Lock()  # pulumi-gcp loads its modules lazily, which two threads cannot do at once.


class PluginHost(socketserver.ThreadingTCPServer):
    """Each connection is one launch of the plugin, and gets a provider of its own until it hangs up."""

    daemon_threads = True

    def __init__(self, google: Google) -> None:
        super().__init__(("127.0.0.1", 0), _Launch)
        self.google = google
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


class _Launch(socketserver.StreamRequestHandler):
    server: PluginHost

    def handle(self) -> None:
        server = grpc.server(ThreadPoolExecutor(32))
        provider_pb2_grpc.add_ResourceProviderServicer_to_server(_Provider(self.server.google), server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        self.wfile.write(b"%d\n" % port)
        self.rfile.read()
        server.stop(None)


def _reporting(method: Callable[[Any, Any], Any]) -> Any:
    @wraps(method)
    def call(self: Any, request: Any, context: Any) -> Any:
        try:
            return method(self, request)
        except SandboxError as error:
            context.abort(grpc.StatusCode.UNKNOWN, str(error))

    return call


class _Provider(provider_pb2_grpc.ResourceProviderServicer):
    def __init__(self, google: Google) -> None:
        self._google, self._project = google, None

    @_reporting
    def GetPluginInfo(self, request: Any) -> Any:
        from importlib.metadata import version

        return proto.PluginInfo(version=version("pulumi-gcp"))

    @_reporting
    def Configure(self, request: Any) -> Any:
        self._project = MessageToDict(request.args).get("project")
        return proto.ConfigureResponse(supportsPreview=True)

    @_reporting
    def Cancel(self, request: Any) -> Any:
        return Empty()

    @_reporting
    def Check(self, request: Any) -> Any:
        olds, news = MessageToDict(request.olds), MessageToDict(request.news)
        if _kind(request.urn) in _AUTO_NAMED and "name" not in news:
            suffix = request.randomSeed.hex()[:7] or secrets.token_hex(4)[:7]
            name = olds["name"] if olds.get(_DEFAULTED) else f"{request.urn.rpartition('::')[2]}-{suffix}"
            news |= {"name": name, _DEFAULTED: ["name"]}
        return proto.CheckResponse(inputs=_struct(news))

    @_reporting
    def Diff(self, request: Any) -> Any:
        kind, news = _kind(request.urn), MessageToDict(request.news)
        ignored = (_DEFAULTED, *request.ignoreChanges)
        changed = [
            path
            for path in _differences(MessageToDict(request.old_inputs), news)
            if not any(f"{path}.".startswith(f"{field}.") for field in ignored)
        ]
        replacing = [path for path in changed if _replaces(kind, path)]
        kinds = proto.PropertyDiff
        return proto.DiffResponse(
            changes=proto.DiffResponse.DIFF_SOME if changed else proto.DiffResponse.DIFF_NONE,
            diffs=sorted({path.partition(".")[0] for path in changed}),
            replaces=sorted({path.partition(".")[0] for path in replacing}),
            deleteBeforeReplace=kind in _AUTO_NAMED and not news.get(_DEFAULTED),
            hasDetailedDiff=True,
            detailedDiff={
                path: kinds(kind=kinds.UPDATE_REPLACE if path in replacing else kinds.UPDATE) for path in changed
            },
        )

    @_reporting
    def Create(self, request: Any) -> Any:
        inputs = self._in_project(request.properties)
        if request.preview:  # What GKE computes is left out, which makes it unknown.
            return proto.CreateResponse(properties=_struct(inputs))
        resource_id, state = self._google.create(_kind(request.urn), inputs)
        return proto.CreateResponse(id=resource_id, properties=_struct(state))

    @_reporting
    def Update(self, request: Any) -> Any:
        inputs = self._in_project(request.news)
        if request.preview:
            return proto.UpdateResponse(properties=_struct(_overlaid(MessageToDict(request.olds), inputs)))
        return proto.UpdateResponse(properties=_struct(self._google.update(request.id, inputs)))

    @_reporting
    def Delete(self, request: Any) -> Any:
        if MessageToDict(request.properties).get("deletionProtection"):
            raise SandboxError("Cannot destroy cluster because deletion_protection is set to true.")
        self._google.delete(request.id)
        return Empty()

    @_reporting
    def Read(self, request: Any) -> Any:
        state = self._google.read(request.id)
        if state is None:
            return proto.ReadResponse()
        inputs = MessageToDict(request.inputs)
        inputs |= {key: state[key] for key in ("initialNodeCount", "autoscaling") if key in inputs and key in state}
        return proto.ReadResponse(id=request.id, properties=_struct(state), inputs=_struct(inputs))

    @_reporting
    def Invoke(self, request: Any) -> Any:
        args, function = self._in_project(request.args), request.tok.rpartition(":")[2]
        if function == "getCluster":
            with _IMPORTING:
                from pulumi_gcp.container import GetClusterResult

            cluster = self._google.describe_cluster(
                "projects/{project}/locations/{location}/clusters/{name}".format_map(args)
            )
            found = _as_lookup(cluster, GetClusterResult)
        elif function == "getSubnetwork":
            path = "projects/{project}/regions/{region}/subnetworks/{name}".format_map(args)
            if (found := self._google.read(path)) is None:
                raise SandboxError(f"{path} not found")
        else:
            raise SandboxError(f"The sandbox has no stand-in for {request.tok}.")
        return proto.InvokeResponse(**{"return": _struct(found)})

    def _in_project(self, properties: Any) -> Json:
        inputs: Json = {"project": self._project, **MessageToDict(properties)}
        if not inputs["project"]:
            raise SandboxError("project: required field is not set. Set gcp:project.")
        inputs.pop(_DEFAULTED, None)
        return inputs


def _kind(urn: str) -> str:
    return urn.split("::")[2].rpartition(":")[2]


def _struct(values: Json) -> Any:
    return ParseDict(values, Struct())


def _differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    if isinstance(old or {}, dict) and isinstance(new or {}, dict) and (old or new):
        for key in {**(old or {}), **(new or {})}:
            step = f'["{key}"]' if not key.isidentifier() else f".{key}" if path else key
            yield from _differences((old or {}).get(key), (new or {}).get(key), path + step)
    elif old != new or new == UNKNOWN:
        yield path


def _replaces(kind: str, path: str) -> bool:
    if kind in _TABLED:
        return effect(_TABLED[kind], path) is Effect.REPLACE
    return path in (
        "name",
        "project",
        "region",
        "network",
        "router",
        "accountId",
        "role",
        "member",
        "service",
    )


def _overlaid(state: Json, inputs: Json) -> Json:
    nested = {key for key, value in inputs.items() if isinstance(value, dict) and isinstance(state.get(key), dict)}
    return state | inputs | {key: _overlaid(state[key], inputs[key]) for key in nested}


def _as_lookup(value: Any, annotation: Any) -> Any:
    """In the shape that the SDK declares for a lookup: blocks are lists, with plural names."""
    if typing.get_args(annotation) and not _types.is_output_type(annotation):
        if isinstance(value, dict) and typing.get_args(annotation)[0] is str:
            return value
        return [
            _as_lookup(item, typing.get_args(annotation)[0]) for item in (value if isinstance(value, list) else [value])
        ]
    if not _types.is_output_type(annotation):
        return value
    fields = _types.output_type_types(annotation)
    return {
        name: _as_lookup(inner, fields[name])
        for key, inner in value.items()
        for name in lookup_names(key)
        if name in fields
    }
