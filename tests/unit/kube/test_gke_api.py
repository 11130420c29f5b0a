"""Calls to GKE's own API, against a server on loopback."""

import pytest

from components.common.errors import ClusterError
from components.kube.gke_api import GkeApi
from sandbox.google.errors import GoogleError
from sandbox.google.rest import RestServer

CLUSTER = "projects/p/locations/l/clusters/c"
KUBECONFIG = """
current-context: c
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
contexts: [{name: c, context: {cluster: c, user: u}}]
users: [{name: u, user: {token: made-up}}]
"""
BUSY = GoogleError(400, "Cluster is running incompatible operation 1.")
RUNNING, DONE = ({"name": "2", "status": status} for status in ("RUNNING", "DONE"))


@pytest.fixture
def gke(monkeypatch):
    """Gives a client whose calls get these answers in turn, and then the last for ever."""
    answers = []

    def answer(_):
        given = answers.pop(0) if answers[1:] else answers[0]
        if isinstance(given, Exception):
            raise given
        return given

    def answering(*given):
        answers.extend(given)
        return GkeApi.from_kubeconfig(KUBECONFIG, 1), server.calls

    server = RestServer([(".+", answer)])
    monkeypatch.setenv("GOOGLE_CONTAINER_CUSTOM_ENDPOINT", f"http://127.0.0.1:{server.server_port}/container/v1/")
    yield answering
    server.close()


def test_an_update_waits_for_other_operations_and_then_for_its_own(gke):
    api, calls = gke(BUSY, RUNNING, RUNNING, DONE)
    api.update_pool(f"{CLUSTER}/nodePools/db", {"labels": {}}, 60)
    assert (
        calls
        == [f"PUT container/{CLUSTER}/nodePools/db"] * 2 + ["GET container/projects/p/locations/l/operations/2"] * 2
    )


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (BUSY, "busy with other operations"),
        (RUNNING, "it had not finished"),
        (DONE | {"error": {"message": "No such taint."}}, "GKE did not update the pool: No such taint."),
        (GoogleError(403, "Required container.clusters.update"), "GKE's API answered 403 to PUT .*clusters.update"),
    ],
)
def test_an_update_that_fails_says_why(gke, answer, message):
    with pytest.raises(ClusterError, match=message):
        gke(answer)[0].update_pool(f"{CLUSTER}/nodePools/db", {"labels": {}}, 0.1)


def test_a_cluster_that_is_gone_has_no_pools(gke):
    assert gke(GoogleError(404, "Not found."))[0].node_pools(CLUSTER) == []
