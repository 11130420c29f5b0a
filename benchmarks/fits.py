"""`gke-zero fits` on 100 pools, against `check` on the same stack and against itself at a tenth of the size."""

import random
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from .timing import alternating, row, run_command

_MACHINES = ("e2-standard-4", "n2-standard-8", "n2-highmem-4", "c2-standard-16", "n2d-standard-32")
_POOLS, _TEAMS = 100, 20


def measure() -> list[tuple[str, float, str]]:
    with tempfile.TemporaryDirectory() as folder:
        stack = Path(folder, "Pulumi.big.yaml")
        stack.write_text(yaml.safe_dump(_stack()))

        def fits(count: int, *, tolerating: bool = True) -> partial[None]:
            file = Path(folder, f"{count}-{tolerating}.yaml")
            file.write_text(yaml.safe_dump_all(_workloads(count, tolerating)))
            return partial(run_command, int(not tolerating), "fits", str(file), "--stack", str(stack))

        check, some = partial(run_command, 0, "check", str(stack)), fits(500)
        return [
            row("fits, 500 workloads on 100 pools", "check", alternating(some, check, 5), "at most 10"),
            row("fits, 500 left Pending", "check", alternating(fits(500, tolerating=False), check, 3), "at most 10"),
            row("fits, 5,000 workloads", "500", alternating(fits(5000), some, 3), "at most 10"),
        ]


def _stack() -> dict[str, Any]:
    """Each team has a pool of each machine type, so that every pod has a choice."""
    pools = {
        f"pool-{at}": {
            "machineType": _MACHINES[at // _TEAMS],
            "maxNodes": 30,
            "labels": {"team": f"t{at % _TEAMS}"},
            "taints": [f"team=t{at % _TEAMS}:NoSchedule"],
        }
        for at in range(_POOLS)
    }
    return {"config": {"location": "us-central1", "zones": [f"us-central1-{each}" for each in "abc"], "pools": pools}}


def _workloads(count: int, tolerating: bool) -> list[dict[str, Any]]:
    chance, workloads = random.Random(1), []
    for at in range(count):
        name, team = f"app-{at}", f"t{chance.randrange(_TEAMS)}"
        requests = {"cpu": f"{chance.randrange(100, 3000, 10)}m", "memory": f"{chance.randrange(128, 8192, 64)}Mi"}
        pod = {
            "containers": [{"name": "main", "image": "app", "resources": {"requests": requests}}],
            "nodeSelector": {"team": team},
            "tolerations": [{"key": "team", "value": team}] if tolerating else [],
        }
        template = {"metadata": {"labels": {"app": name}}, "spec": pod}
        spec = {"replicas": chance.randint(1, 5), "selector": {"matchLabels": {"app": name}}, "template": template}
        workloads.append({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
    return workloads
