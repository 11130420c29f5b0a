"""`gke-zero savings` on a month of jobs, against `check`, against a tenth of the jobs, and with its search."""

import random
import tempfile
from functools import partial
from pathlib import Path

import yaml

from .timing import alternating, row, run_command

_DAYS = 30
_POOLS = {
    "cpu": {"machineType": "n2-standard-16", "maxNodes": 500},
    "gpu": {"machineType": "g2-standard-24", "maxNodes": 200},
}


def measure() -> list[tuple[str, float, str]]:
    with tempfile.TemporaryDirectory() as folder:
        stack = Path(folder, "Pulumi.jobs.yaml")
        stack.write_text(yaml.safe_dump({"config": {"location": "us-central1-a", "pools": _POOLS}}))

        def search(count: int) -> partial[None]:
            file = Path(folder, f"{count}.csv")
            file.write_text(_jobs(count))
            return partial(run_command, 0, "savings", "--jobs", str(file), "--stack", str(stack))

        check = partial(run_command, 0, "check", str(stack))
        some, many = (partial(search(count), "--no-search") for count in (10_000, 100_000))
        return [
            row("savings, a replay of 10,000 jobs", "check", alternating(some, check, 7), "at most 10"),
            row("savings, 100,000 jobs", "10,000", alternating(many, some, 3), "at most 12"),
            row("savings, the search on 10,000 jobs", "one replay", alternating(search(10_000), some, 3), "at most 50"),
        ]


def _jobs(count: int) -> str:
    """Bursts of up to 20 like jobs, most of them by day."""
    chance, rows = random.Random(1), list[str]()
    while len(rows) < count:
        start = chance.randrange(_DAYS) * 86400 + round(chance.gauss(13, 4) % 24 * 3600)
        cpu, gpus = chance.choice((0.5, 1, 2, 4, 7)), int(chance.random() < 0.2)
        asks = f"{cpu},{cpu * chance.choice((1, 2, 4))}Gi,{gpus},{'gpu' if gpus else 'cpu'}"
        for _ in range(chance.randint(1, 20)):
            rows.append(f"job-{len(rows)},{start + chance.randrange(60)},{round(chance.lognormvariate(6.8, 1))},{asks}")
    return "\n".join(["name,start,duration,cpu,memory,gpus,placement", *rows[:count]])
