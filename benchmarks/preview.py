"""`pulumi preview` against a flat program, with many pools or workloads, and its calls to the Kubernetes API."""

import json
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

from components.kube.objects import Deployment, StatefulSet
from sandbox.box import Sandbox
from sandbox.cluster import manifests
from sandbox.cluster.api import Json
from sandbox.cluster.gke_cluster import GkeCluster
from sandbox.stacks import Stack

from .timing import alternating, row

_RUNS = 7
_ADDED_WORKLOADS = 20


def measure() -> Iterator[tuple[str, float, str]]:
    with Sandbox() as sandbox:
        deployed, new = sandbox.stack(), sandbox.stack()
        deployed.up()
        cluster, state = sandbox.google.cluster, deployed.state()
        yield _against_flat("first preview", new, _flat(sandbox, state, cluster))
        flat = _flat(sandbox, state, cluster)
        _take_over(flat, state)
        yield _against_flat("preview when deployed", deployed, flat, "--expect-no-changes")
        yield _many_pools(new, sandbox.stack())
        yield _api_calls(deployed, cluster)
        yield _many_workloads(deployed, cluster)


def _flat(sandbox: Sandbox, state: Json, cluster: GkeCluster) -> Stack:
    resources = deepcopy(state["deployment"]["resources"])
    for pin in (each for each in resources if each["type"].endswith(":Pin")):
        live = cluster.api.get(*(pin["inputs"][key] for key in ("kind", "namespace", "workload")))
        pin["wholeSelector"] = live["spec"]["template"]["spec"]["nodeSelector"]
    flat = sandbox.stack(program=Path(__file__).with_name("flat_program.py").read_text())
    (flat.folder / "deployed.json").write_text(json.dumps(resources))
    return flat


def _take_over(flat: Stack, state: Json) -> None:
    """Gives the flat program the deployed state without our dynamic resources, and lets it make its patches."""
    resources = state["deployment"]["resources"]
    kept = [each for each in resources if "pulumi-python" not in each["type"]]
    urns = {each["urn"] for each in kept}
    unlinked = [
        {**each, "dependencies": [*urns & {*each.get("dependencies", ())}], "propertyDependencies": {}} for each in kept
    ]
    (flat.folder / "state.json").write_text(
        json.dumps({**state, "deployment": {**state["deployment"], "resources": unlinked}})
    )
    flat.pulumi("stack", "import", "--file", "state.json")
    flat.up()


def _against_flat(what: str, ours: Stack, flat: Stack, *options: str) -> tuple[str, float, str]:
    seconds = alternating(lambda: ours.pulumi("preview", *options), lambda: flat.pulumi("preview", *options), _RUNS)
    return row(what, "a flat program", seconds, "at most 1.15")


def _many_workloads(stack: Stack, cluster: GkeCluster) -> tuple[str, float, str]:
    """Each is a Deployment of kube-system with no pod, whose pin and PDB the preview is yet to make."""
    seconds = []
    for numbers in (range(100), range(100, 400)):
        for number in numbers:
            cluster.api.create(manifests.workload(f"many-{number}", "kube-system", replicas=0))
        cluster.wait_until_steady()
        seconds.append(alternating(lambda: stack.pulumi("preview"), lambda: None, runs=3)[0])
    return row("preview with 400 more system workloads", "with 100 more", (seconds[1], seconds[0]), "at most 4")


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
