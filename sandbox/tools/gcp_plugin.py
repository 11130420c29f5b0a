"""Pulumi's gcp plugin, put together from its two real halves: the Terraform bridge and Google's provider.

    engine -> this proxy -> the bridge -> Google's provider -> the stand-ins in google/

The proxy renames type tokens, and makes up for three ways in which this bridge differs from pulumi-gcp's: it trims
diffs, keeps a cluster or pool that was made but failed to start, and reads by the engine's id. The provider decides
all else.
"""

import json
import re
import socketserver
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass
from google.rpc.status_pb2 import Status
from pulumi.runtime.proto import provider_pb2

# pulumi-gcp's tokens, and Terraform's names. The bridge loads only these.
TERRAFORM_NAMES = {
    "gcp:compute/address:Address": "google_compute_address",
    "gcp:compute/getMachineTypes:getMachineTypes": "google_compute_machine_types",
    "gcp:compute/getSubnetwork:getSubnetwork": "google_compute_subnetwork",
    "gcp:compute/network:Network": "google_compute_network",
    "gcp:compute/router:Router": "google_compute_router",
    "gcp:compute/routerNat:RouterNat": "google_compute_router_nat",
    "gcp:compute/subnetwork:Subnetwork": "google_compute_subnetwork",
    "gcp:container/cluster:Cluster": "google_container_cluster",
    "gcp:container/getCluster:getCluster": "google_container_cluster",
    "gcp:container/nodePool:NodePool": "google_container_node_pool",
    "gcp:kms/cryptoKey:CryptoKey": "google_kms_crypto_key",
    "gcp:kms/cryptoKeyIAMMember:CryptoKeyIAMMember": "google_kms_crypto_key_iam_member",
    "gcp:kms/keyRing:KeyRing": "google_kms_key_ring",
    "gcp:monitoring/alertPolicy:AlertPolicy": "google_monitoring_alert_policy",
    "gcp:monitoring/notificationChannel:NotificationChannel": "google_monitoring_notification_channel",
    "gcp:organizations/getProject:getProject": "google_project",
    "gcp:projects/iAMMember:IAMMember": "google_project_iam_member",
    "gcp:projects/service:Service": "google_project_service",
    "gcp:serviceaccount/account:Account": "google_service_account",
    "gcp:storage/bucket:Bucket": "google_storage_bucket",
    "gcp:storage/bucketIAMMember:BucketIAMMember": "google_storage_bucket_iam_member",
}
_LAUNCHER = """\
import os, signal, socket, subprocess, sys
bridge = subprocess.Popen([{bridge!r}, *sys.argv[1:]], stdout=subprocess.PIPE, env=os.environ | {environment!r})
signal.signal(signal.SIGINT, lambda *_: os.killpg(0, signal.SIGKILL))  # Or the engine waits 5 s for us.
sandbox = socket.create_connection(("127.0.0.1", {port}))
sandbox.sendall(bridge.stdout.readline())
print(sandbox.recv(16).decode(), end="", flush=True)
sandbox.recv(1)
bridge.kill()
"""
_BRIDGE_SETTINGS = {
    "PULUMI_TF_BRIDGE_ACCURATE_PF_BRIDGE_PREVIEW": "true",  # Or a preview has no detailedDiff.
    "GOGC": "800",  # Both halves start by building the schemas of a thousand resources.
}
_SERVICE = provider_pb2.DESCRIPTOR.services_by_name["ResourceProvider"]
_ANY_SIZE = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
# The provider's own settings for how long it waits on a real cloud.
_SHORT_WAITS = {"batchings": json.dumps([{"sendAfter": "100ms", "enableBatching": True}])}


def launcher(bridge: Path, port: int, environment: dict[str, str]) -> str:
    """The script that the engine starts. The bridge is its child, so it has the engine's environment."""
    return _LAUNCHER.format(bridge=str(bridge), port=port, environment=environment | _BRIDGE_SETTINGS)


class PluginHost(socketserver.ThreadingTCPServer):
    """Each connection is one launch of the plugin, and gets a proxy of its own until it hangs up."""

    daemon_threads = True

    def __init__(self, provider: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Launch)
        self.provider = provider
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


class _Launch(socketserver.StreamRequestHandler):
    server: PluginHost

    def handle(self) -> None:
        with grpc.insecure_channel(f"127.0.0.1:{int(self.rfile.readline())}", _ANY_SIZE) as bridge:
            server = grpc.server(
                ThreadPoolExecutor(64), [_Proxy(bridge, self.server.provider).handler()], None, _ANY_SIZE
            )
            port = server.add_insecure_port("127.0.0.1:0")
            server.start()
            self.wfile.write(b"%d\n" % port)
            self.rfile.read()
            server.stop(None)


class _Proxy:
    def __init__(self, bridge: Any, provider: Path) -> None:
        self._bridge = bridge
        included = ",".join(sorted(set(TERRAFORM_NAMES.values())))
        arguments = provider_pb2.ParameterizeRequest.ParametersArgs(args=[str(provider), "--include", included])
        self._loading = self._method("Parameterize").future(provider_pb2.ParameterizeRequest(args=arguments))

    def handler(self) -> Any:
        methods = {
            method.name: grpc.unary_unary_rpc_method_handler(
                self._forwarding(method.name),
                GetMessageClass(method.input_type).FromString,
                lambda response: response.SerializeToString(),
            )
            for method in _SERVICE.methods
            if not method.server_streaming
        }
        return grpc.method_handlers_generic_handler(_SERVICE.full_name, methods)

    def _method(self, name: str) -> Any:
        answer = GetMessageClass(_SERVICE.methods_by_name[name].output_type)
        path = f"/{_SERVICE.full_name}/{name}"
        return self._bridge.unary_unary(path, lambda request: request.SerializeToString(), answer.FromString)

    def _forwarding(self, name: str) -> Callable[[Any, Any], Any]:
        def forward(request: Any, context: Any) -> Any:
            if unknown := _rename_tokens(request):
                context.abort(grpc.StatusCode.UNKNOWN, f"The sandbox has no stand-in for {unknown}.")
            try:
                self._loading.result()
                return self._call(name, request)
            except grpc.RpcError as error:
                half_made = self._half_made(request, error) if name == "Create" else None
                context.set_trailing_metadata(half_made or error.trailing_metadata())
                context.abort(error.code(), error.details())

        return forward

    def _half_made(self, request: Any, error: Any) -> list[tuple[str, bytes]] | None:
        """Tells the engine of the cluster or pool that a failed Create left, so that the state holds it."""
        if request.preview or "/container" not in request.urn or "already exists" in error.details().lower():
            return None
        inputs = MessageToDict(request.properties)
        parts = (inputs[field] for field in ("project", "location", "cluster", "name") if inputs.get(field))
        try:
            found = self._method("Read")(provider_pb2.ReadRequest(id="/".join(parts), urn=request.urn))
        except (grpc.RpcError, ValueError):  # The latter once the engine has been killed.
            return None
        failure = provider_pb2.ErrorResourceInitFailed(
            id=found.id, properties=found.properties, reasons=[error.details()]
        )
        status = Status(code=error.code().value[0], message=error.details())
        status.details.add().Pack(failure)
        return [("grpc-status-details-bin", status.SerializeToString())] if found.id else None

    def _call(self, name: str, request: Any) -> Any:
        sdk_version = _prepare_config(name, request)
        if name == "Read" and request.properties:
            _supply_id(request)
        response = self._method(name)(request)
        if name == "GetPluginInfo":
            response.version = version("pulumi-gcp")
        elif name == "CheckConfig" and sdk_version:
            response.inputs["version"] = sdk_version
        elif name == "Diff":
            _trim_diff(request, response)
        return response


def _rename_tokens(request: Any) -> str | None:
    """Gives the request the bridge's tokens. Returns one that the sandbox lacks."""
    for field in ("tok", "type", "urn"):
        text = getattr(request, field, "")
        if found := re.search(r"gcp:\w+/\w+:(\w+)(?=::|$)", text):
            if found[0] not in TERRAFORM_NAMES:
                return found[0]
            name = TERRAFORM_NAMES[found[0]].removeprefix("google_").title().replace("_", "")
            name = f"get{name}" if found[1].startswith("get") else name
            token = f"google:index/{name[0].lower()}{name[1:]}:{name}"
            setattr(request, field, text[: found.start()] + token + text[found.end() :])
    return None


def _prepare_config(method: str, request: Any) -> str | None:
    """Takes out pulumi-gcp's version, which Google's provider does not know of, and returns it."""
    taken = None
    if method in ("CheckConfig", "DiffConfig", "Configure"):
        for config in (getattr(request, field, None) for field in ("args", "olds", "old_inputs", "news")):
            if config is not None and "version" in config:
                taken = config.fields.pop("version").string_value
    if method == "Configure":
        request.args.update({key: value for key, value in _SHORT_WAITS.items() if key not in request.args})
    return taken


def _supply_id(request: Any) -> None:
    """Adds the id in the field where this bridge keeps it, which a state that `recover` fixed lacks."""
    if "__pulumi_raw_state_delta" not in request.properties:
        request.properties[request.urn.split("::")[2].rpartition("/")[2].partition(":")[0] + "Id"] = request.id


def _trim_diff(request: Any, response: Any) -> None:
    """Drops the bridge's own field, and computed ones that are listed only as empty, or as redone by a replacement."""
    inputs = MessageToDict(request.news), MessageToDict(request.old_inputs)
    kinds = provider_pb2.PropertyDiff
    for path, change in list(response.detailedDiff.items()):
        forces = change.kind in (kinds.ADD_REPLACE, kinds.DELETE_REPLACE, kinds.UPDATE_REPLACE)
        is_incidental = change.kind == kinds.ADD or (response.replaces and not forces)
        is_computed = is_incidental and not any(_has(each, path) for each in inputs)
        if path == "__meta" or is_computed:
            del response.detailedDiff[path]
    if response.detailedDiff:
        response.diffs[:] = sorted({re.split(r"[.\[]", path)[0] for path in response.detailedDiff})


def _has(inputs: Any, path: str) -> bool:
    for quoted, index, name in re.findall(r'\["(.*?)"\]|\[(\d+)\]|([^.\[]+)', path):
        try:
            inputs = inputs[int(index) if index else quoted or name]
        except (LookupError, TypeError):
            return False
    return True
