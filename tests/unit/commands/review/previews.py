"""Small previews in the engine's format, for cases that the recorded ones do not hold."""

import json
from collections import Counter
from copy import deepcopy

from components.commands.review.preview import CLUSTER, NODE_POOL, PIN, STACK
from components.commands.review.report import as_json, review_preview

OUR_CLUSTER = f"gke-zero:index:Cluster${CLUSTER}"
OUR_POOL = f"gke-zero:index:Cluster$gke-zero:index:WorkloadPool${NODE_POOL}"
OUR_PIN = f"gke-zero:index:Cluster$gke-zero:index:SystemWorkloads${PIN}"
TAINT = {"key": "team", "value": "ml", "effect": "NO_SCHEDULE"}
POOL = {
    "cluster": "prod",
    "location": "us-central1-a",
    "autoscaling": {"totalMinNodeCount": 1, "totalMaxNodeCount": 4},
    "nodeConfig": {"machineType": "n2-standard-4", "labels": {"gke-zero/pool": "db"}, "taints": [TAINT]},
}
NODE = 0.194236 * 730 + 10  # A month of that pool's node.


def urn(types, name):
    return f"urn:pulumi:dev::infra::{types}::{name}"


def edited(inputs, edits):
    """A copy with each dotted path set, or removed where the value is None."""
    copy = deepcopy(inputs)
    for path, value in edits.items():
        *parents, last = path.split(".")
        holder = copy
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[last] = value
        if value is None:
            del holder[last]
    return copy


def step(op, types, inputs, edits=None, *, name="main", outputs=None, state=None, **fields):
    extra = {"custom": True, "parent": urn("gke-zero:index:Cluster", "main"), **(state or {})}
    states = {
        "oldState": {"inputs": inputs, "outputs": outputs or inputs, **extra},
        "newState": {"inputs": edited(inputs, edits or {}), **extra},
    }
    states.pop({"create": "oldState", "delete": "newState"}.get(op), None)
    return {"op": op, "urn": urn(types, name), **states, "detailedDiff": None, **fields}


def preview(*steps, hidden_sames=0, **fields):
    steps = [step("same", STACK, {}, name="infra-dev", state={"custom": False}), *steps]
    summary = Counter(each["op"] for each in steps) + Counter(same=hidden_sames)
    return json.dumps({"steps": steps, "changeSummary": summary, **fields})


def reviewed(*steps, **fields):
    return as_json(review_preview(preview(*steps, **fields), "preview.json"))


def verdicts(review):
    """Each change as (kind, the settings that it blames)."""
    return [(change["kind"], [cause["setting"] for cause in change["causes"]]) for change in review["changes"]]
