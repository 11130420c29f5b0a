"""`gke-zero placement`, whose output `fits` checks."""

import json
import shlex
from pathlib import Path

import pytest
import yaml

from .samples import DB, STACK, TOLERATION, app, nodes


def test_a_placement_in_each_form(command):
    def printed(*options):
        return command("placement", "db", *options).out

    assert yaml.safe_load(printed()) == DB
    assert yaml.safe_load(printed("--under", "singleuser.pod")) == {"singleuser": {"pod": DB}}
    assert yaml.safe_load(printed("--as", "affinity")).keys() == {"affinity", "tolerations"}
    flavor = yaml.safe_load(printed("--as", "kueue"))
    assert (flavor["kind"], flavor["spec"]) == (
        "ResourceFlavor",
        {"nodeLabels": DB["nodeSelector"], "tolerations": [TOLERATION]},
    )
    *words, patch = shlex.split(printed("--as", "patch", "--workload", "cronjob/a b;c"))
    assert words == ["kubectl", "patch", "cronjob/a b;c", "--type=merge", "-p"]
    spec = json.loads(patch)["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    selected = {key: value for key, value in spec["nodeSelector"].items() if value is not None}
    assert spec | {"nodeSelector": selected} == DB
    assert spec["nodeSelector"]["cloud.google.com/compute-class"] is None  # Takes it out of a class.
    assert "cloud.google.com/compute-class: inference" in command("placement", "inference").out


@pytest.mark.parametrize("form", ["yaml", "affinity", "kueue"])
def test_a_placement_quotes_what_kubernetes_would_read_as_a_boolean(command, form):
    Path("Pulumi.dev.yaml").write_text(STACK.replace("maxNodes: 10", "maxNodes: 10, taints: ['gpu=y:NoSchedule']"))
    assert "value: 'y'" in command("placement", "db", "--as", form).out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["inferense"], "Did you mean inference?"),
        (["db"], "differs between Pulumi.dev.yaml and Pulumi.prod.yaml"),
        (["l4", "--as", "patch", "--workload", "job/x"], "cannot be patched"),
        (["l4", "--as", "kueue", "--under", "x"], "does not go with"),
        (["l4", "--stack", "gone"], "Cannot read gone"),
    ],
)
def test_a_placement_that_cannot_be_given(command, words, message):
    Path("Pulumi.prod.yaml").write_text(STACK.replace("maxNodes: 10", "maxNodes: 10, taints: []"))
    result = command("placement", *words)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert command("placement", "db", "--stack", "prod").status == 0


@pytest.mark.parametrize(
    ("setting", "pool"),
    [
        ("", "system"),
        ("  systemPool: {taints: ['components.gke.io/gke-managed-components=true:NoSchedule']}\n", "system"),
        ("  existing: {cluster: prod, systemPool: main}\n", "main"),
    ],
)
def test_the_system_pools_placement_reaches_it(command, fits, setting, pool):
    Path("Pulumi.dev.yaml").write_text(STACK + setting)
    report = fits(app("100m", **yaml.safe_load(command("placement", "system").out)))
    assert (nodes(report["workloads"][0]), report["findings"]) == ({pool: 1}, 0)
