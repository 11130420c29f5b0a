"""The alert's query on the real Prometheus. test_classes.py sends the policy through Google's provider."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import urllib3

from components.plan.alerts import policy_inputs
from sandbox.tools.processes import wait_until
from tests.unit.plans import ZONE, plan, pool, problems, warnings

from .prometheus import prometheus

A, B, OTHER = "gke-prod-zero-p-1a2b3c4-aaaaaaaa", "gke-prod-zero-p-1a2b3c4-bbbbbbbb", "gke-prod-zero-p-1a2b3c4-cccccccc"
GKES = ["kube-system", "gmp-system", "gke-managed-cim"]
# By cluster: the pool's minimum, each node with the namespaces of its pods, and the nodes that must fire.
CASES = {
    "idle": (0, {f"{A}-x1": GKES, f"{B}-x2": GKES}, [f"{A}-x1", f"{B}-x2"]),
    "one-busy": (0, {f"{A}-x1": [*GKES, "shop"], f"{A}-x2": GKES}, [f"{A}-x2"]),
    "ignored-daemon": (0, {f"{A}-x1": [*GKES, "datadog"]}, [f"{A}-x1"]),
    "above-minimum": (1, {f"{A}-x1": ["shop"], f"{B}-x2": GKES}, [f"{B}-x2"]),
    "at-minimum": (2, {f"{A}-x1": GKES, f"{B}-x2": GKES, f"{OTHER}-x3": GKES}, []),
    "warm": (0, {f"{A}-x1": [*GKES, "gke-zero-warm"]}, []),
    "like-a-system-namespace": (0, {f"{A}-x1": ["my-kube-system"]}, []),
    "another-pool-with-a-cut-name": (0, {f"{OTHER}-x1": GKES}, []),
    "at-zero": (0, {}, []),
}


def series():
    for cluster, (_, nodes, _) in CASES.items():
        for node, namespaces in nodes.items():
            labels = f'cluster="{cluster}",location="{ZONE}",node="{node}"'
            yield f"kubelet_running_pods{{{labels}}} 9\n"
            yield f'container_memory_working_set_bytes{{{labels},id="/"}} 1\n'  # The machine's own.
            for each in namespaces:
                yield f'container_memory_working_set_bytes{{{labels},namespace="{each}",pod="p"}} 1\n'


class Exporter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write("".join(sorted(series())).encode())

    def log_message(self, *_):
        pass


def policy(cluster, least):
    made = plan(**pool(minNodes=least, maxNodes=5), alerts={"idleFor": "1h30m", "ignoreNamespaces": ["datadog"]})
    return policy_inputs(
        made.settings, made.pools["p"], cluster, [f"https://x/instanceGroupManagers/{g}-grp" for g in (A, B)]
    )


@pytest.fixture
def query(tmp_path):
    exporter = HTTPServer(("127.0.0.1", 0), Exporter)
    threading.Thread(target=exporter.serve_forever, args=(0.05,), daemon=True).start()
    job = {"job_name": "nodes", "static_configs": [{"targets": [f"127.0.0.1:{exporter.server_port}"]}]}

    def ask(text):
        answer = urllib3.request("GET", f"{address}/api/v1/query", fields={"query": text}, retries=False)
        return sorted(each["metric"]["node"] for each in answer.json()["data"]["result"])

    try:
        with prometheus(tmp_path, {"global": {"scrape_interval": "200ms"}, "scrape_configs": [job]}) as address:
            wait_until(lambda: ask("kubelet_running_pods"), "Prometheus has scraped")
            yield ask
    finally:
        exporter.shutdown()
        exporter.server_close()


def test_it_fires_for_idle_nodes_and_no_others(query):
    def firing(cluster, least):
        return query(policy(cluster, least)["conditions"][0]["conditionPrometheusQueryLanguage"]["query"])

    assert {name: firing(name, case[0]) for name, case in CASES.items()} == {
        name: case[2] for name, case in CASES.items()
    }


def test_its_text_names_the_pool_its_price_and_the_command():
    inputs = policy("prod", 0)
    assert inputs["conditions"][0]["conditionPrometheusQueryLanguage"]["duration"] == "5400s"
    text = inputs["documentation"]["content"]
    assert all(words in text for words in ("pool `p`", "0.21 US dollars an hour", "gke-zero doctor"))


def test_it_is_refused_where_the_metrics_are_off():
    def refusal(**monitoring):
        return problems(alerts={}, overrides={"monitoringConfig": monitoring})[0]

    assert "lacks managed Prometheus" in refusal(managedPrometheus={"enabled": False})
    assert "lacks CADVISOR" in refusal(enableComponents=["SYSTEM_COMPONENTS", "KUBELET"])
    assert "quiet in warm hours" in problems(alerts={"ignoreNamespaces": ["gke-zero-warm"]})[0]
    assert "Use 10m to 24h" in problems(alerts={"idleFor": "1m"})[0]
    assert [
        each.partition(",")[0][:30] for each in warnings(alerts={}, **pool(image="windows")) if "alerts" in each
    ] == [
        "alerts: with no channels",
        "alerts: no alert watches p: Wi",
    ]
