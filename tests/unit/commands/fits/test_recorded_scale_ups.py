"""`fits` against what kubernetes/autoscaler 1.36.1 did with the same stacks and manifests. See docs/figures.md."""

import gzip
import json
from pathlib import Path

import yaml

RECORDINGS = Path(__file__).parents[3] / "data" / "autoscaler-scale-ups.jsonl.gz"


def agrees(gke_zero, case):
    Path("Pulumi.dev.yaml").write_text(yaml.safe_dump(case["stack"]))
    report = json.loads(gke_zero("fits", "-", "--json", stdin=yaml.safe_dump_all(case["manifests"])).out)
    nodes = {use["pool"]: use["nodes"] for use in report["together"]}
    left = {each["workload"].rpartition("/")[2]: each["pods"] - each["placed"] for each in report["workloads"]}
    pending = {name: count for name, count in left.items() if count}
    return any((nodes, pending) == (each["nodes"], each["pending"]) for each in case["outcomes"])


def test_it_ends_with_the_autoscalers_nodes_and_pending_pods(gke_zero):
    cases = [json.loads(line) for line in gzip.decompress(RECORDINGS.read_bytes()).splitlines()]
    missed = {case["id"] for case in cases if not agrees(gke_zero, case)}
    # In these GKE's formula, which is ours, chooses otherwise than the open-source expander that was recorded.
    by_another_formula = {case["id"] for case in cases if case.get("sameByGkeFormula") is False}
    assert len(cases) == 100
    assert missed - by_another_formula <= {"up-161"}
    assert len(missed) <= 5
    assert all(case["expanderMatters"] for case in cases if case["id"] in missed)
