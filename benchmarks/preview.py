"""`pulumi preview` against a flat program, with many pools, and its calls to the Kubernetes API."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from components.kube.objects import Deployment, StatefulSet
from sandbox import manifests
from sandbox.box import Sandbox
from sandbox.gke_cluster import GkeCluster
from sandbox.stacks import Stack

from .timing import alternating, row

_RUNS = 7
_ADDED_WORKLOADS = 20


def measure() -> Iterator[tuple[str, float, str]]:
    with Sandbox() as sandbox:
        deployed, new = _as_a_user_runs_it(sandbox.stack()), _as_a_user_runs_it(sandbox.stack())
        deployed.up()
        resources = deployed.state()["deployment"]["resources"]
        yield _against_flat("first preview", new, resources)
        yield _against_flat("preview when deployed", deployed, resources, "--expect-no-changes")
        yield _many_pools(new, _as_a_user_runs_it(sandbox.stack()))
        yield _api_calls(deployed, sandbox.google.cluster)


def _as_a_user_runs_it(stack: Stack) -> Stack:
    """Without the sandbox's tuning of the garbage collector."""
    return replace(stack, environment={key: value for key, value in stack.environment.items() if key != "PYTHONPATH"})


def _against_flat(what: str, ours: Stack, resources: object, *options: str) -> tuple[str, float, str]:
    flat = replace(ours, folder=ours.folder.with_suffix(".flat"))
    shutil.copytree(ours.folder, flat.folder, symlinks=True)
    shutil.copy(Path(__file__).with_name("flat_program.py"), flat.folder / "__main__.py")
    (flat.folder / "deployed.json").write_text(json.dumps(resources))
    if options and any(step["op"] != "same" for step in flat.preview()["steps"]):
        raise AssertionError("The flat program does not declare the same resources.")
    seconds = alternating(lambda: ours.pulumi("preview", *options), lambda: flat.pulumi("preview"), _RUNS)
    return row(what, "a flat program", seconds, "at most 1.15")


def _many_pools(hundred: Stack, ten: Stack) -> tuple[str, float, str]:
    for stack, count in ((hundred, 100), (ten, 10)):
        stack.configure(pools={f"pool-{n}": {"machineType": "n2-standard-4", "maxNodes": 2} for n in range(count)})
    seconds = alternating(lambda: hundred.pulumi("preview"), lambda: ten.pulumi("preview"), runs=3)
    return row("preview with 100 pools", "with 10", seconds, "at most 10")


def _api_calls(stack: Stack, cluster: GkeCluster) -> tuple[str, float, str]:
    def count() -> tuple[int, int]:
        cluster.traffic.calls.clear()
        stack.pulumi("preview", "--expect-no-changes")
        snapshot = cluster.snapshot()
        return len(cluster.traffic.calls), len(snapshot.all(Deployment)) + len(snapshot.all(StatefulSet))

    few_calls, few = count()
    for number in range(_ADDED_WORKLOADS):
        cluster.api.create(manifests.workload(f"add-on-{number}", "kube-system"))
    cluster.wait_until_steady()
    stack.up()
    many_calls, many = count()
    what = f"API calls for each added workload ({few_calls} calls for {few} workloads, {many_calls} for {many})"
    return what, (many_calls - few_calls) / (many - few), "at most 1"
