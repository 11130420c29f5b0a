"""Stands in for the two of Google's APIs that `savings` calls."""

from contextlib import contextmanager
from pathlib import Path

from sandbox.google.rest import RestServer

from .their_pools import described_pool

KUBECONFIG = """
current-context: gke_my-project_us-central1-a_prod
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
contexts: [{name: gke_my-project_us-central1-a_prod, context: {cluster: c, user: u}}]
users: [{name: u, user: {token: made-up}}]
"""


@contextmanager
def google_apis(monkeypatch, pools, answer_query):
    """`pools` has a machine type and an instance group by name. It writes `kubeconfig` in the current folder."""
    listed = [
        described_pool(name, config={"machineType": machine}, instanceGroupUrls=[f"https://x/{group}-grp"])
        for name, (machine, group) in pools.items()
    ]
    server = RestServer(
        [
            (
                "GET container/projects/my-project/locations/us-central1-a/clusters/prod/nodePools",
                lambda _: {"nodePools": listed},
            ),
            ("GET container/.+", lambda _: {}),
            ("GET monitoring/projects/my-project/location/global/prometheus/api/v1/query_range", answer_query),
        ]
    )
    monkeypatch.setenv("GOOGLE_CONTAINER_CUSTOM_ENDPOINT", f"http://127.0.0.1:{server.server_port}/container/v1/")
    monkeypatch.setenv("GOOGLE_MONITORING_CUSTOM_ENDPOINT", f"http://127.0.0.1:{server.server_port}/monitoring/")
    Path("kubeconfig").write_text(KUBECONFIG)
    try:
        yield server
    finally:
        server.close()
    assert server.failures == []
