"""The replay, on cases with a plain answer, and against kubernetes/autoscaler 1.36.1. See docs/figures.md."""

import gzip
import json
import random
from pathlib import Path

import pytest
import yaml

from .runs import DAY, HOUR, N2, job, replayed, savings, write_jobs, write_stack

RECORDINGS = Path(__file__).parents[3] / "data" / "autoscaler-replays.jsonl.gz"
CASES = [json.loads(line) for line in gzip.decompress(RECORDINGS.read_bytes()).splitlines()]
N2_HOURLY = 0.194236 + 10 / 730
L4 = {"machineType": "g2-standard-8", "maxNodes": 4}
OFFICE = {"start": "08:00", "hours": 10}


def seconds(replay, pool="cpu", figure="nodeHours"):
    return pytest.approx(replay["pools"][pool][figure] * HOUR, abs=2)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_it_comes_close_to_the_real_autoscaler(gke_zero, case):
    def row(pod):
        requests = f"{pod['cpuMilli']}m", f"{pod['memoryMib']}Mi", pod["gpus"]
        return job(
            pod["submit"], pod["duration"], *requests, "work=" + ("gpu" if pod["gpus"] else "cpu"), pod["evictable"]
        )

    Path("Pulumi.dev.yaml").write_text(yaml.safe_dump(case["stack"]))
    write_jobs(*map(row, case["pods"]))
    (real,), settings = case["runs"], case["settings"]
    replay = savings(
        gke_zero,
        *("--no-search", "--boot", settings["bootSeconds"], "--threshold", settings["utilizationThreshold"]),
        *("--scale-down-delay", settings["unneededSeconds"], "--delay-after-add", settings["delayAfterAddSeconds"]),
    )["replay"]
    assert {name: each["nodeHours"] for name, each in replay["pools"].items()} == pytest.approx(real["nodeHours"], 0.05)
    assert replay["waitedShare"] == pytest.approx(real["waitedShare"], abs=0.05)


def test_one_job_waits_for_a_loop_and_a_boot_and_its_node_for_the_delay(gke_zero):
    replay = replayed(gke_zero, [job(100, HOUR)])
    # Ordered at 110, Ready at 200, empty at 3800, tainted at 4410 and gone at 4415.
    assert (seconds(replay), seconds(replay, figure="idleHours")) == (4305, 615)
    assert (replay["waitedShare"], replay["p95Wait"], replay["seconds"]) == (1, 100, 4415)
    assert replay["cost"] == pytest.approx(4305 / HOUR * N2_HOURLY, abs=0.006)
    assert replay["pools"]["cpu"]["longestIdle"] == [{"start": 3800, "seconds": 615, "node": None}]
    assert sum(replay["timeline"]["nodes"]) * replay["timeline"]["step"] == pytest.approx(4305, 0.001)


def test_a_discount_is_for_list_prices_and_not_for_a_stated_one(gke_zero):
    pools, rows = {"cpu": N2, "own": N2 | {"hourlyPrice": 2}}, [job(0, DAY, placement=name) for name in ("cpu", "own")]
    full = replayed(gke_zero, rows, pools)["pools"]
    for rate in ("25%", "25", "0.25"):
        less = replayed(gke_zero, rows, pools, "--discount", rate)["pools"]
        assert (less["cpu"]["cost"], less["own"]) == (pytest.approx(0.75 * full["cpu"]["cost"], 0.01), full["own"])


def test_a_spare_node_takes_each_job_at_once_and_another_comes_behind_it(gke_zero):
    replay = replayed(gke_zero, [job(1000, DAY), job(2000, DAY), job(2001, DAY)], {"cpu": N2 | {"spare": 1}})
    assert (replay["waitedShare"], replay["pools"]["cpu"]["peakNodes"]) == (pytest.approx(1 / 3, 0.01), 4)


def test_spare_nodes_in_warm_hours_leave_the_night_at_zero(gke_zero):
    rows = [job(9 * HOUR, HOUR), job(9.5 * HOUR, HOUR), job(23 * HOUR, 60)]
    warm, spare = (replayed(gke_zero, rows, {"cpu": N2 | {"warm": OFFICE | more}}) for more in ({}, {"spare": 1}))
    assert (warm["waitedShare"], spare["waitedShare"]) == (0.6667, 0.3333)
    for replay in (warm, spare):
        nodes, step = replay["timeline"]["nodes"], replay["timeline"]["step"]
        assert [nodes[int(hour * HOUR / step)] for hour in (7, 13, 20)] == [0, 1, 0]


def test_a_class_fills_its_pools_in_order_and_has_its_own_delay(gke_zero):
    pools = {"dear": N2 | {"maxNodes": 1}, "cheap": N2 | {"spot": True}}
    classes = {"work": {"pools": ["dear", "cheap"], "scaleDownMinutes": 60}}
    replay = replayed(gke_zero, [job(0, placement="work")] * 3, pools, classes=classes)
    assert {name: each["peakNodes"] for name, each in replay["pools"].items()} == {"dear": 1, "cheap": 2}
    assert seconds(replay, "dear", "idleHours") == 3615


def test_a_pod_with_no_placement_takes_a_workload_pool_and_a_gpu_only_if_it_asks(gke_zero):
    pools = {"cpu": N2, "gpu": L4}
    assert replayed(gke_zero, [job(0)], pools)["pools"]["gpu"]["nodeHours"] == 0
    assert replayed(gke_zero, [job(0, gpus=1)], pools)["pools"]["cpu"]["nodeHours"] == 0
    assert "system" in replayed(gke_zero, [job(0, cpu="100m", placement="system")], pools)["pools"]


def test_the_clusters_limits_hold_a_pool(gke_zero):
    limits = {"autoProvisioning": True, "limits": {"cpu": 10, "memoryGb": 100}}
    assert replayed(gke_zero, [job(0)] * 5, **limits)["pools"]["cpu"]["peakNodes"] == 2


@pytest.mark.parametrize("seed", range(12))
def test_any_jobs_all_run_within_the_pools_limits(gke_zero, seed):
    chance = random.Random(seed)
    extras = [{}, {"spare": 1}, {"minNodes": 1}, {"warm": OFFICE | {"spare": 2}}, {"spare": 1, "warm": OFFICE}]
    shared = {"labels": {"w": "x"}, "taints": ["w=x:NoSchedule"]}
    pools = {name: N2 | shared | {"maxNodes": chance.randint(2, 6)} | chance.choice(extras) for name in "ab"}
    jobs = [(chance.randrange(DAY), chance.choice([0, 30, 900, 9000]), chance.randrange(0, 3400)) for _ in range(400)]
    rows = [
        job(start, length, f"{cpu}m", placement=chance.choice(["a", "w=x"]), evictable=chance.random() < 0.8)
        for start, length, cpu in jobs
    ]
    replay = replayed(
        gke_zero, rows, pools, "--boot", chance.choice([0, 90]), "--scale-down-delay", chance.choice([0, 600])
    )
    assert all(replay["pools"][name]["peakNodes"] <= pools[name]["maxNodes"] for name in pools)
    assert replay["seconds"] >= max(start + length for start, length, _ in jobs)
    in_use = (replay["nodeHours"] - replay["idleHours"]) * HOUR
    assert sum(length * cpu for _, length, cpu in jobs) / 3431 <= in_use


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (job(0, cpu=4, placement="cpu"), "a node of cpu has room for 3431m CPU"),
        (job(0, placement="cpus"), "there is no pool or class cpus. Did you mean cpu?"),
        (job(0, placement="team=ml"), "no pool has the label team=ml"),
        (job(0, placement="tier=gold"), "on cpu, it does not tolerate the taint gke-zero/pool=cpu"),
        (job(0, gpus=1, placement="cpu"), "cpu has no GPU"),
        (job(0, gpus=2), "1 GPU. Give the pool larger nodes"),
        (job(0, placement="odd"), "our table lacks the size of z9-standard-4"),
    ],
)
def test_a_pod_that_fits_no_pool_is_a_finding_and_stops_the_search(gke_zero, row, cause):
    write_stack({"cpu": N2 | {"labels": {"tier": "gold"}}, "gpu": L4, "odd": N2 | {"machineType": "z9-standard-4"}})
    write_jobs(job(0), row, row)
    report = savings(gke_zero, status=1)
    (finding,) = report["findings"]
    assert finding.startswith("jobs.csv:3: job (")
    assert "and 1 other were left out" in finding
    assert cause in finding
    assert (report["replay"]["pods"], report["search"]) == (1, None)
