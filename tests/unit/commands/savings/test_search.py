import json
import random
import sys
from itertools import permutations

import pytest

from components.gke.machines import machine
from components.gke.provider_fields import merged

from .runs import DAY, HOUR, N2, job, savings, write_jobs, write_stack

BIG = {"machineType": "n2-standard-64", "maxNodes": 4}
FIGURES = ("cost", "waitedShare", "meanWait", "p95Wait")


def office_jobs(count=120, seed=1, **fields):
    chance = random.Random(seed)
    starts = (chance.randrange(5) * DAY + chance.randrange(9 * HOUR, 17 * HOUR) for _ in range(count))
    return [job(start, chance.choice([300, 1800]), **fields) for start in starts]


def changed(search):
    return [each for each in (*search["choices"], search["spot"]) if each and each["settings"]]


def test_each_choice_passes_check_keeps_the_hardware_and_replays_as_it_says(gke_zero):
    pools = {
        "cpu": BIG | {"labels": {"w": "cpu"}, "taints": ["w=cpu:NoSchedule"]},
        "arm": {"machineType": "c4a-standard-32", "maxNodes": 2},
        "l4": {"machineType": "g2-standard-96", "maxNodes": 2},
        "t4": {"machineType": "n1-standard-32", "maxNodes": 2, "gpu": {"type": "nvidia-tesla-t4", "count": 4}},
    }
    today = write_stack(pools, maxMonthlyCost=36_000)
    rows = [*office_jobs(placement="w=cpu"), job(DAY, cpu=12, placement="w=cpu"), *office_jobs(30, 2, placement="arm")]
    write_jobs(*rows, *office_jobs(30, 3, gpus=1, placement="l4"), *office_jobs(30, 4, gpus=2, placement="t4"))
    report = savings(gke_zero)
    search = report["search"]
    assert not search["todayIsBest"]
    assert 2 <= len(search["choices"]) <= 5
    assert search["choices"][0]["cost"] < report["replay"]["cost"] / 3
    assert search["choices"][-1]["meanWait"] < report["replay"]["meanWait"]
    for one, other in permutations(search["choices"], 2):
        assert one["cost"] < other["cost"] or one["meanWait"] < other["meanWait"]
    assert "spot" not in json.dumps([each["settings"] for each in search["choices"]])
    assert all(each["spot"] for each in search["spot"]["settings"]["pools"].values())

    for choice in changed(search):
        settings = write_stack(**merged(today, choice["settings"]))
        assert gke_zero("check").status == 0
        types = {name: machine(each["machineType"]) for name, each in settings["pools"].items()}
        assert (types["cpu"].arch, types["arm"].arch, types["l4"].gpu_type) == ("amd64", "arm64", "nvidia-l4")
        assert settings["pools"]["t4"]["gpu"]["type"] == "nvidia-tesla-t4"
        again = savings(gke_zero, "--no-search")["replay"]
        assert [again[key] for key in FIGURES] == pytest.approx([choice[key] for key in FIGURES], 0.02)


def test_it_finds_the_hours_in_which_work_comes(gke_zero):
    write_stack({"cpu": N2 | {"hourlyPrice": 1}})
    write_jobs(*office_jobs(100), job(7 * DAY + 10 * HOUR))
    windows = [
        each["settings"].get("pools", {}).get("cpu", {}).get("warm") for each in changed(savings(gke_zero)["search"])
    ]
    (days, start), *_ = ((each["days"], each["start"]) for each in windows if each)
    assert (days, start in ("09:00", "10:00")) == (["mon", "tue", "wed", "thu", "fri"], True)


def test_it_says_when_todays_settings_are_best(gke_zero):
    write_stack({"cpu": {"machineType": "e2-highcpu-4", "maxNodes": 1, "minNodes": 1, "spot": True}})
    write_jobs(job(0, 30 * DAY))
    assert "Today's settings are best" in gke_zero("savings", "--jobs", "jobs.csv", "--families", "e2").out
    search = savings(gke_zero, "--families", "e2")["search"]
    assert (search["todayIsBest"], changed(search)) == (True, [])


@pytest.mark.parametrize("pool", [{"hourlyPrice": 3}, {"reservation": "ours"}])
def test_a_stated_price_or_a_reservation_keeps_its_machine(gke_zero, pool):
    write_stack({"cpu": BIG | pool})
    write_jobs(*office_jobs(20))
    search = savings(gke_zero)["search"]
    assert changed(search)
    assert ("machineType" not in json.dumps(search), search["spot"]) == (True, None)


def test_an_adopted_pool_gets_no_edit_that_would_replace_it(gke_zero):
    l4 = {"adopt": "l4", "machineType": "g2-standard-96", "maxNodes": 2}
    write_stack({"l4": l4, "cpu": BIG | {"adopt": "cpu"}}, existing={"cluster": "prod", "systemPool": "main"})
    write_jobs(*office_jobs(20, gpus=1, placement="l4"), *office_jobs(20, placement="cpu"))
    search = savings(gke_zero)["search"]
    edited = [each["settings"]["pools"] for each in changed(search)]
    assert any("machineType" in each.get("cpu", {}) for each in edited)
    assert (any("machineType" in each.get("l4", {}) for each in edited), search["spot"]) == (False, None)


@pytest.mark.parametrize(
    ("settings", "why"),
    [({"maxMonthlyCost": 10}, "over its maxMonthlyCost"), ({"location": "mars-north1-a"}, "a pool has no price")],
)
def test_it_says_why_it_did_not_search(gke_zero, settings, why):
    write_stack(**settings)
    write_jobs(job(0))
    report = savings(gke_zero)
    assert (report["search"], why in " ".join(report["notes"])) == (None, True)


def test_a_terminal_gets_plots_and_a_pipe_plain_text(gke_zero, monkeypatch):
    write_stack({"cpu": N2})
    write_jobs(*office_jobs())
    piped = gke_zero("savings", "--jobs", "jobs.csv").out
    assert piped.isascii()
    assert "\x1b" not in piped
    assert "Assumed: a node boots in 90 s" in piped
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    drawn = gke_zero("savings", "--jobs", "jobs.csv").out
    assert all(words in drawn for words in ("Nodes: # in use, x idle", "Cost against wait", "\x1b["))
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in gke_zero("savings", "--jobs", "jobs.csv").out


def test_with_nothing_to_try_it_does_not_call_todays_settings_best(gke_zero):
    write_stack()
    write_jobs(job(0, cpu="100m", placement="system"))
    report = savings(gke_zero)
    assert (report["search"], "Nothing was searched" in " ".join(report["notes"])) == (None, True)
