"""The stand-ins for Google's side, through their REST API and with no engine."""

import json
import subprocess
import sys

import certifi
import pytest

from components.common.errors import ApiError, ClusterError
from components.gke.access import Access
from components.kube.client import Client
from sandbox.cluster import manifests
from sandbox.cluster.endpoint import Fault
from sandbox.google.errors import GoogleError

from .helpers import ZONE, pods, their_cluster, their_pool
from .promise import after_writes


def call(google, method, path, body):
    """Returns once the operation has ended."""
    operation = google.server.answer(method, f"/container/v1/{path}", json.dumps(body).encode())
    assert google.operations.poll(operation["name"]).error is None


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ({"machineTyp": "e2-medium"}, 'Unknown name "machineTyp"'),
        ({"diskSizeGb": "large"}, "nodePool.config.diskSizeGb"),
        ({"taints": [{"key": "a", "effect": "NoSchedule"}]}, r"taints\[0\].effect"),
        ({"workloadMetadataConfig": {"mode": "GKE_METADATA"}}, "needs Workload Identity"),
        (
            {"machineType": "t2a-standard-4", "taints": [{"key": "kubernetes.io/arch", "effect": "NO_SCHEDULE"}]},
            "more than one taint",
        ),
        ({"diskSizeGb": 300}, "SSD_TOTAL_GB"),
    ],
)
def test_a_request_that_gke_would_refuse_is_refused(google, config, complaint):
    cluster = their_cluster(google)
    google.container.ssd_quota_gb = 250
    with pytest.raises(GoogleError, match=complaint):
        call(google, "POST", f"{cluster.path}/nodePools", {"nodePool": their_pool("new", 1, 1) | {"config": config}})
    assert not cluster.pools


def test_nodes_are_drained_and_swapped_only_where_gke_would(google):
    zones = [ZONE, "us-central1-b"]
    cluster = their_cluster(google, their_pool("main-pool", 1, 1), location="us-central1", locations=zones)
    cluster.api.create(manifests.budget("dns", {"k8s-app": "kube-dns"}))
    pool, path = cluster.pools["main-pool"], f"{cluster.path}/nodePools/main-pool"

    def after(**update):
        call(google, "PUT", path, update)
        cluster.wait_until_steady()
        assert {pod.spec.node_name for pod in pods(cluster)} <= set(pool.nodes)
        return {node.name: node.metadata.labels for node in cluster.snapshot().nodes}

    first = set(pool.nodes)
    relabelled = after(labels={"labels": {"tier": "gold"}})
    assert set(relabelled) == first
    assert {labels["tier"] for labels in relabelled.values()} == {"gold"}

    resized = after(machineType="n2-standard-4")
    assert first.isdisjoint(resized)
    assert [labels["node.kubernetes.io/instance-type"] for labels in resized.values()] == ["n2-standard-4"] * 2

    ((name, labels),) = after(locations=[ZONE]).items()
    assert name in resized
    assert labels["topology.kubernetes.io/zone"] == ZONE


def test_whatever_a_test_starts_asks_our_port_for_metadata(sandbox):
    shown = subprocess.check_output([sys.executable, "-c", "import os; print(os.environ['GCE_METADATA_HOST'])"])
    assert (
        shown.decode().strip()
        == sandbox.environment["GCE_METADATA_HOST"]
        == f"127.0.0.1:{sandbox.dead_end.server_port}"
    )


def test_the_dns_endpoint_verifies_on_a_python_with_no_certificates_of_its_own(sandbox, google, monkeypatch, tmp_path):
    endpoints = {"dnsEndpointConfig": {"allowExternalTraffic": True}}
    host, _ = their_cluster(google, controlPlaneEndpointsConfig=endpoints).endpoints.address
    monkeypatch.setenv("PATH", str(sandbox.folder / "bin"))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    kubeconfig = Access("prod", "p", "z", host, None).kubeconfig
    with pytest.raises(ClusterError, match="is not trusted"):
        Client.from_kubeconfig(kubeconfig).get("/version")
    monkeypatch.setattr(certifi, "where", lambda: str(google.public_authority.file))
    assert b"gitVersion" in Client.from_kubeconfig(kubeconfig).get("/version")


def test_a_denial_by_the_clusters_policy_is_not_blamed_on_permissions(google):
    denial = 'GKE Warden authz [denied by managed-namespaces-limitation]: the namespace "kube-system" is managed'
    their_cluster(google).traffic.fault = Fault(403, message=denial)
    with pytest.raises(ApiError, match=r"is managed\. No permission helps: .* noSystemMutation"):
        Client.from_file(google.kubeconfig).get("/version")


def test_a_new_cluster_inherits_no_namespace_on_its_way_out(google):
    api = their_cluster(google).api
    api.create(manifests.namespace("leaving"))
    api.delete("Namespace", None, "leaving")
    assert api.get("Namespace", None, "leaving")
    google.reset()
    assert "leaving" not in [each["metadata"]["name"] for each in their_cluster(google).api.items("Namespace")]


def test_a_fault_that_is_due_after_a_write_waits_for_one_that_lands(google):
    cluster = their_cluster(google)
    client, path = Client.from_file(google.kubeconfig), "/api/v1/namespaces/default"
    after_writes(cluster, 1, lambda: setattr(cluster.traffic, "fault", Fault(401)), path)
    with pytest.raises(ApiError, match="answered 409"):
        client.patch(path, {"metadata": {"resourceVersion": "1", "labels": {"try": "first"}}})
    client.patch(path, {"metadata": {"labels": {"try": "second"}}})
    with pytest.raises(ApiError, match="answered 401"):
        client.get(path)
    assert cluster.api.get("Namespace", None, "default")["metadata"]["labels"]["try"] == "second"
