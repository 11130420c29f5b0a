"""`savings` reads series whose answer is known from the real Prometheus, under GKE's names."""

import csv
import json
import time
from functools import partial
from pathlib import Path

import pytest
import urllib3

from sandbox.google.errors import GoogleError
from tests.monitoring import google_apis
from tests.unit.commands.invoking import run_command
from tests.unit.commands.savings.runs import write_stack

from .prometheus import prometheus, write_samples

POOLS = {
    "main": ("e2-standard-2", "gke-prod-main-11111111"),
    "batch": ("n2-standard-4", "gke-prod-batch-22222222"),
    "l4": ("g2-standard-4", "gke-prod-l4-33333333"),
}
MAIN, BATCH, L4 = (f"{group}-x1" for _, group in POOLS.values())
GONE = "gke-prod-old-44444444-x1"
OUTAGE = range(480, 540)


def series(zero):
    """Minutes count from `zero`, 30 hours ago. So the 355th is at the end of a page."""

    def one(metric, minutes, value, cluster="prod", **labels):
        where = {"project_id": "my-project", "location": "us-central1-a", "cluster_name": cluster}
        names = {"__name__": f"kubernetes_io:{metric}", "monitored_resource": f"k8s_{metric.partition('_')[0]}"}
        # The 200th is late, and shares a minute with the next.
        times = [zero + 60 * each + (80 if each == 200 else 30) for each in minutes if each not in OUTAGE]
        return names | where | labels, [(each, value) for each in times]

    def container(key, on, minutes, cpu=None, kind="Job", name="main", gpus=0, **more):
        namespace, pod = key.split("/")
        metadata = {"metadata_system_node_name": on, "metadata_system_top_level_controller_type": kind}
        labels = {"namespace_name": namespace, "pod_name": pod, "container_name": name, **metadata, **more}
        yield one("container_uptime", minutes, 1, **labels)
        if cpu:
            yield one("container_cpu_request_cores", minutes, cpu, **labels)
            yield one("container_memory_request_bytes", minutes, 2**30, **labels)
        if gpus:
            yield one("container_accelerator_request", minutes, gpus, resource_name="nvidia.com/gpu", **labels)

    lives = {MAIN: (range(1795), 1.93), BATCH: (range(600), 3.92), L4: (range(700, 820), 3.92), GONE: (range(60), 7.91)}
    for node, (minutes, cores) in lives.items():
        yield one("node_cpu_allocatable_cores", minutes, cores, node_name=node)
        yield from container(f"kube-system/proxy-{node}", node, minutes, 0.1, kind="Node")
    yield from container("ml/first", BATCH, range(120), 1)
    yield from container("ml/first", BATCH, range(120), 0.5, name="helper")
    yield from container("ml/second", BATCH, range(300, 420), 3)
    yield from container("datadog/agent", BATCH, range(600), 0.2, kind="DaemonSet")
    yield from container("gke-zero-warm/batch-1", BATCH, range(600))
    yield from container("ml/elsewhere", BATCH, range(600), 1, cluster="staging")
    yield from container("ml/train", L4, range(700, 760), 2, gpus=1)
    yield from container("ml/no-requests", L4, range(760, 790))
    yield from container("ml/old", GONE, range(30), 1)


def test_it_reads_what_happened_and_replays_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    gke_zero, troubles, statuses = partial(run_command, monkeypatch, capsys), [429, 503], set()

    def answer(request):
        if troubles:
            raise GoogleError(troubles.pop(), "Try again.")
        answered = urllib3.request("GET", f"{address}/api/v1/query_range", fields=request.query)
        statuses.add(answered.status)
        if answered.status != 200:
            raise GoogleError(answered.status, answered.json()["error"])
        return answered.json()

    flags = "--web.enable-remote-write-receiver", "--query.max-samples=2000"
    with prometheus(tmp_path, {}, *flags) as address, google_apis(monkeypatch, POOLS, answer):
        write_samples(address, series(int(time.time()) // 60 * 60 - 30 * 3600))
        live = "savings", "--kubeconfig", "kubeconfig", "--days", "2"
        alone = gke_zero(*live)
        pools = {name: {"adopt": name, "machineType": POOLS[name][0], "maxNodes": 3} for name in ("batch", "l4")}
        write_stack(pools, existing={"cluster": "prod", "systemPool": "main"})
        report = json.loads(gke_zero(*live, "--json", "--save-jobs", "jobs.csv").out)
        text = gke_zero(*live).out
    assert (troubles, statuses) == ([], {200, 422})  # Some pages were too large, and were halved.

    past = report["history"]["pools"]
    assert {name: [each[f"{key}Hours"] for key in ("node", "idle", "unknown")] for name, each in past.items()} == {
        "main": [pytest.approx(1795 / 60, abs=0.001), None, 0],
        "batch": [10, 5, 1],
        "l4": [2, 0.5, 0],
        "gke-prod-old": [1, 0.5, 0],
    }
    hourly = 0.194236 + 10 / 730
    assert (past["batch"]["cost"], past["batch"]["idleCost"]) == (round(10 * hourly, 2), round(5 * hourly, 2))
    assert (past["gke-prod-old"]["cost"], report["history"]["cost"]) == (None, None)
    assert [(each["seconds"], each["node"]) for each in past["batch"]["longestIdle"]] == [
        (hours * 3600, BATCH) for hours in (3, 1, 1)
    ]
    assert 3600 in [end - start for start, end in report["history"]["gaps"]]

    saved = csv.DictReader(Path("jobs.csv").read_text().splitlines())
    assert {row.pop("name"): [*row.values()][1:] for row in saved} == {
        "ml/first": ["7200", "1500m", "2048Mi", "0", "batch"],
        "ml/second": ["7200", "3000m", "1024Mi", "0", "batch"],
        "ml/train": ["3600", "2000m", "1024Mi", "1", "l4"],
        "ml/no-requests": ["1800", "0m", "0Mi", "0", "l4"],
        "ml/old": ["1800", "1000m", "1024Mi", "0", "gke-prod-old"],
    }
    again = json.loads(gke_zero("savings", "--jobs", "jobs.csv", "--json").out)["replay"]
    assert again["nodeHours"] == report["replay"]["nodeHours"]
    assert report["search"]["choices"]
    assert all(words in text for words in ("over $", "Real cost", "3 h on batch", "leaves out 1 pod of gke-prod-old"))
    assert (alone.status, "give --stack FILE" in alone.out, "A replay of" in alone.out) == (0, True, False)
