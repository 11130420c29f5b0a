"""`gke-zero doctor` against `json.load` of the same dump.

The command is timed whole, start-up included. Of the baseline, only the call is timed. Times are
CPU seconds, the least of several alternating runs. The larger dump needs about 2.5 GB of memory.
"""

import gzip
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec

ROOT = Path(__file__).parent.parent
LARGE_CLUSTER = ROOT / "benchmarks" / "data" / "large-cluster.json.gz"
NOW = "2026-12-01T12:00:00Z"
MEMORY_GOAL_MB = 500

_JSON_LOAD = """
import json, sys, time
with open(sys.argv[1]) as dump:
    start = time.process_time()
    kept = json.load(dump)
    print(time.process_time() - start)
"""
# A child's peak memory starts from its parent's, so a small process stands in between.
_LAUNCH = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
sys.exit(status > 1)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    json_seconds: float


def measure() -> list[tuple[str, float, str]]:
    """The group's rows: what was timed, its ratio and its goal."""
    dump = gzip.decompress(LARGE_CLUSTER.read_bytes())
    items = json.loads(dump)["items"]
    with TemporaryDirectory() as folder:
        path = Path(folder, "cluster.json")
        _write(path, iter([_first_nodes(items, 3)]))
        small = doctor_cost(path, runs=5)
        path.write_bytes(dump)
        large = doctor_cost(path, runs=15)
        _write(path, (renamed_copy(items, number) for number in range(10)))
        huge = doctor_cost(path, runs=2)
    return [
        (f"doctor on 3 nodes ({small.seconds:.2f} s) / half a second", small.seconds / 0.5, "about 1"),
        _against_json("500", large),
        _against_json("5,000", huge),
        (
            f"doctor's peak memory on 500 nodes ({large.megabytes:.0f} MB) / {MEMORY_GOAL_MB} MB",
            large.megabytes / MEMORY_GOAL_MB,
            "under 1",
        ),
        ("doctor's time on 5,000 nodes / on 500", huge.seconds / large.seconds, "at most 12"),
        (
            f"doctor's peak memory on 5,000 nodes ({huge.megabytes:.0f} MB) / on 500",
            huge.megabytes / large.megabytes,
            "at most 12",
        ),
    ]


def _against_json(nodes: str, cost: Cost) -> tuple[str, float, str]:
    what = f"doctor on {nodes} nodes ({cost.seconds:.2f} s) / json.load ({cost.json_seconds:.2f} s)"
    return what, cost.seconds / cost.json_seconds, "at most 1.5"


def doctor_cost(path: Path, runs: int) -> Cost:
    command = [sys.executable, "-m", "components.commands", "doctor", "--json", "--now", NOW, "--from", str(path)]
    costs = [
        Cost(*_numbers(path.parent, _LAUNCH, *command), *_numbers(path.parent, _JSON_LOAD, str(path)))
        for _ in range(runs)
    ]
    return Cost(*map(min, zip(*costs, strict=True)))


def _numbers(folder: Path, program: str, *arguments: str) -> list[float]:
    # An installed package has its bytecode, so let the first run write it.
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    printed = subprocess.check_output([sys.executable, "-c", program, *arguments], cwd=ROOT, env=cached)
    return [float(word) for word in printed.split()]


def _first_nodes(items: list[Any], count: int) -> list[Any]:
    nodes = [item for item in items if item["kind"] == "Node"][:count]
    names = {node["metadata"]["name"] for node in nodes}
    return nodes + [item for item in items if item["kind"] == "Pod" and item["spec"].get("nodeName") in names]


def renamed_copy(items: list[Any], number: int) -> list[Any]:
    """The same pools and system workloads, with new nodes, teams and pods."""
    text = msgspec.json.encode(items).decode()
    copied: list[Any] = msgspec.json.decode(
        text.replace("gke-dev-", f"gke-dev{number}-").replace('"team-', f'"team{number}-')
    )
    for item in copied:
        if item["kind"] == "Pod":
            item["metadata"]["name"] += f"-{number}"
    return copied


def _write(path: Path, batches: Iterator[list[Any]]) -> None:
    """Writes the items as one dump, indented as kubectl does it."""
    with path.open("wb") as dump:
        opening = b'{\n    "apiVersion": "v1",\n    "items": ['
        for batch in batches:
            indented = msgspec.json.format(msgspec.json.encode(batch), indent=4)
            dump.write(opening + indented[1:-2].replace(b"\n", b"\n    "))
            opening = b","
        dump.write(b'\n    ],\n    "kind": "List"\n}\n')
