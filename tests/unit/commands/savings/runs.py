"""Runs `gke-zero savings` on a stack and some jobs."""

import json
from pathlib import Path

import yaml

HEADER = "name,start,duration,cpu,memory,gpus,placement,evictable"
N2 = {"machineType": "n2-standard-4", "maxNodes": 10}
HOUR, DAY = 3600, 86400


def write_stack(pools=None, **settings):
    config = {"location": "us-central1-a", "pools": pools or {"cpu": N2}, **settings}
    Path("Pulumi.dev.yaml").write_text(yaml.safe_dump({"config": config}))
    return config


def job(start, duration=600, cpu=3, memory="1Gi", gpus=0, placement="", evictable=True):
    return f"job,{start},{duration},{cpu},{memory},{gpus},{placement},{evictable}"


def write_jobs(*rows):
    Path("jobs.csv").write_text("\n".join([HEADER, *rows]) + "\n")


def savings(gke_zero, *words, status=0):
    result = gke_zero("savings", "--jobs", "jobs.csv", "--json", *words)
    assert result.status == status, result.err or result.out
    return json.loads(result.out)


def replayed(gke_zero, rows, pools=None, *words, **settings):
    write_stack(pools, **settings)
    write_jobs(*rows)
    return savings(gke_zero, "--no-search", *words)["replay"]
