"""What Pulumi's own process for dynamic providers reports when one of ours fails. No engine is needed for that."""

import os
import pickle
import subprocess
import sys
from base64 import b64encode

import grpc
import pytest
from pulumi import dynamic
from pulumi.runtime import proto
from pulumi.runtime.proto.provider_pb2_grpc import ResourceProviderStub

from components.providers.base import GONE_SWITCH, Provider
from tests.mocks import ROOT


@pytest.fixture
def host():
    command, env = [sys.executable, "-u", "-m", "pulumi.dynamic"], os.environ | {GONE_SWITCH: "true"}
    with subprocess.Popen(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = f"127.0.0.1:{int(process.stdout.readline())}"
            with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
                yield ResourceProviderStub(channel)
        finally:
            process.kill()


def failure(call, request, provider, **inputs):
    request.properties.update({"__provider": b64encode(pickle.dumps(provider)).decode(), **inputs})
    with pytest.raises(grpc.RpcError) as failed:
        call(request, timeout=120)
    return failed.value.details()


def test_our_error_is_shown_as_its_message_and_a_bug_keeps_its_traceback(host):
    anyones = failure(host.Create, proto.CreateRequest(), dynamic.ResourceProvider())
    ours = failure(host.Read, proto.ReadRequest(id="a"), Provider(), kubeconfig="clusters: [\n", timeoutSeconds=1)
    bug = failure(host.Read, proto.ReadRequest(id="a"), Provider())
    (line,) = ours.strip().splitlines()
    assert "The kubeconfig cannot be used" in line
    assert "'kubeconfig'" in bug
    assert ("Traceback" in bug) == ("Traceback" in anyones)  # Older releases of Pulumi print none.
