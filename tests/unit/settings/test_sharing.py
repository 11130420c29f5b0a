"""`extends`, `poolDefaults` and `check --resolved`."""

import json
from pathlib import Path

import pytest
import yaml

BASE = """\
location: us-central1-a
poolDefaults: {diskSizeGb: 200, labels: {team: ml}}
pools:
  db: {machineType: n2-highmem-4, maxNodes: 10}
  old: {machineType: n2-standard-4, maxNodes: 1}
"""


def write(config, **files):
    for name, text in {"base": BASE, **files}.items():
        Path(f"{name}.yaml").write_text(text)
    lines = "".join(f"  gke-zero:{line}\n" for line in config)
    Path("Pulumi.dev.yaml").write_text(f"config:\n{lines}")


def test_files_merge_deeply_null_removes_and_the_result_means_the_same(gke_zero):
    write(
        [
            "extends: base.yaml",
            "pools: {old: null, db: {maxNodes: 3, labels: {tier: gold}}, web: {machineType: e2-standard-2, "
            "maxNodes: 1, labels: null}}",
        ]
    )
    printed = gke_zero("check", "--resolved").out
    labels = {"team": "ml", "tier": "gold"}
    assert yaml.safe_load(printed)["config"] == {
        "gke-zero:location": "us-central1-a",
        "gke-zero:pools": {
            "db": {"diskSizeGb": 200, "labels": labels, "machineType": "n2-highmem-4", "maxNodes": 3},
            "web": {"diskSizeGb": 200, "machineType": "e2-standard-2", "maxNodes": 1},
        },
    }
    Path("Pulumi.flat.yaml").write_text(printed)
    shared, flat = json.loads(gke_zero("check", "--json").out)
    assert shared | {"file": ""} == flat | {"file": ""}


def test_an_adopted_pool_takes_no_defaults(gke_zero):
    write(["extends: base.yaml", "existing: {cluster: c}", "pools: {db: {adopt: db}}"])
    assert "diskSizeGb" not in json.loads(gke_zero("check", "--resolved", "--json").out)["resolved"]["pools"]["db"]


@pytest.mark.parametrize(
    ("config", "files", "message"),
    [
        ([], {"base": BASE.replace("maxNodes: 10", "maxNodes: 0")}, "base.yaml:4: pools.db.maxNodes: 0 would never"),
        ([], {"base": BASE.replace("diskSizeGb", "diskSizGb")}, "base.yaml:2: poolDefaults.diskSizGb: unknown"),
        (["pools: {db: {maxNodes: x}}"], {}, "Pulumi.dev.yaml:3: pools.db.maxNodes: expected"),
        (["poolDefaults: {adopt: x}"], {}, "cannot be a default"),
        ([], {"base": "extends: b.yaml", "b": "extends: base.yaml"}, "b.yaml:1: extends: this is a cycle"),
        ([], {"base": "extends: gone.yaml"}, "base.yaml:1: extends: there is no file gone.yaml"),
        ([], {"base": "extends: 3"}, "expected a file's path"),
        ([], {"base": f"extends: [{'b.yaml, ' * 20}]", "b": "{}"}, "over 16 files"),
        ([], {"base": "name: {secure: abc}"}, "Pulumi decrypts only the stack's own file"),
        ([], {"base": "config: {gcp:project: p}"}, "reads gcp:project only from a stack's file"),
        ([], {"base": "runtime: python"}, "describes the project"),
        ([], {"base": "- a"}, "expected a mapping of settings"),
    ],
)
def test_an_error_names_where_the_value_was_written(gke_zero, config, files, message):
    write(["extends: base.yaml", *config], **files)
    result = gke_zero("check")
    assert result.status == 2
    assert message in result.err
