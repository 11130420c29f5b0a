"""What the real Pulumi makes of blank keys, stated prices and a user's kubeconfig."""

import json
import sys

import pytest

from components.commands.review.report import as_json, review_preview

from .helpers import ACCOUNT, assert_no_lasting_diff, changes, messages, specs, their_cluster, their_pool

BASE = f"""\
location: us-central1-a
existing: {{cluster: prod, systemPool: main-pool}}
nodeServiceAccount: {ACCOUNT}
systemWorkloads: {{pin: false, budget: false}}
pools:
  db: {{machineType: n2-highmem-4, maxNodes: 2, hourlyPrice: 1}}
  gpu: {{machineType: g2-standard-4, maxNodes: 2}}
"""
PINS = """
import pulumi
from components import SystemWorkloads

if {plain}:  # As releases up to 1.1.0 took a kubeconfig in which they saw no credential.
    pulumi.Output.secret = staticmethod(pulumi.Output.from_input)
selector = {{"cloud.google.com/gke-nodepool": "main-pool"}}
SystemWorkloads("pins", {{"kubeconfig": open("theirs").read(), "node_selector": selector}}).provider
"""


@pytest.fixture
def cluster(google):
    cluster = their_cluster(google, their_pool("main-pool", 1, 3), their_pool("theirs", 0, 1))
    cluster.wait_until_steady()
    return cluster


def write(stack, pools):
    salt = [line for line in stack.file.read_text().splitlines() if line.startswith("encryptionsalt")]
    keys = ["  gcp:project: my-project", "  gke-zero:extends: shared.yaml", f"  gke-zero:pools:{pools}"]
    (stack.folder / "shared.yaml").write_text(BASE)
    stack.file.write_text("\n".join([*salt, "config:", *keys, ""]))


def reviewed(stack, *options):
    return as_json(review_preview(json.dumps(stack.preview(*options)), "preview.json"))


def test_no_blank_and_no_rewrite_deletes_a_pool_or_brings_one_back(stack, cluster):
    def assert_refused(message, *options):
        assert message in messages(stack.preview(*options, check=False))
        if not options:
            assert (
                message
                in stack.run(sys.executable, "-m", "components.commands", "check", stack.file.name, check=False).stderr
            )

    def new_pools():
        steps = stack.preview()["steps"]
        return sorted(step["urn"].rpartition("::zero-")[2] for step in steps if ":NodePool::" in step["urn"])

    def rewrite():
        stack.pulumi("config", "set", "maxMonthlyCost", "90000")

    write(stack, "\n    # db: {maxNodes: 8}")
    assert new_pools() == ["db", "gpu"]
    rewrite()
    assert_refused('pools: is ""')

    write(stack, "\n    gpu: null\n    db:\n      # maxNodes: 8")
    assert new_pools() == ["db"]
    rewrite()
    assert_refused("pools.db: is null above `# maxNodes: 8`")

    write(stack, ' "null"')
    rewrite()
    assert new_pools() == []

    write(stack, "\n    gpu: null")
    rewrite()
    assert new_pools() == ["db"]
    stack.file.rename(stack.folder / "elsewhere.yaml")
    assert_refused("the program cannot see in the stack's file", "--config-file", "elsewhere.yaml")


def test_a_stated_price_reaches_review_and_the_outputs_but_never_google(stack, google, cluster):
    adopted = "theirs: {adopt: theirs, machineType: e2-standard-2, maxNodes: 1, hourlyPrice: 0.5}"
    write(stack, f" {{gpu: null, {adopted}}}")
    assert reviewed(stack, "--show-sames")["monthlyMax"]["after"] == 1825
    stack.up()
    assert stack.outputs()["monthlyMax"] == 1825
    assert_no_lasting_diff(stack)

    write(stack, f" {{gpu: null, db: {{maxNodes: 3}}, {adopted}}}")
    assert reviewed(stack)["monthlyMax"]["change"] == 730  # With no --show-sames.

    write(stack, f" {{gpu: null, db: {{hourlyPrice: 2}}, {adopted}}}")
    review = reviewed(stack, "--show-sames")
    assert (review["monthlyMax"], review["changes"]) == ({"before": 1825, "after": 3285, "change": 1460}, [])
    writes = len(google.log)
    stack.up()
    assert (stack.outputs()["monthlyMax"], len(google.log)) == (3285, writes)


def test_a_kubeconfig_that_was_stored_as_plain_text_becomes_a_secret_and_nothing_restarts(stack, google, cluster):
    credential = "hunter2-in-the-kubeconfig"
    (stack.folder / "theirs").write_text(f"{google.kubeconfig.read_text()}\n# {credential}\n")
    (stack.folder / "__main__.py").write_text(PINS.format(plain=True))
    stack.up()
    assert credential in json.dumps(stack.state())
    before = specs(cluster)

    (stack.folder / "__main__.py").write_text(PINS.format(plain=False))
    assert {operation for operation, _ in changes(stack.preview())} <= {"update"}
    review = reviewed(stack, "--show-sames")
    assert (review["disruptive"], review["notJudged"]) == (False, 0)
    stack.up()
    assert credential not in json.dumps(stack.state())
    assert specs(cluster) == before
    assert_no_lasting_diff(stack)

    (stack.folder / "theirs").write_text(f"{google.kubeconfig.read_text()}\n# {credential}, rotated\n")
    stack.up("--refresh")
    assert credential not in json.dumps(stack.state())
    assert specs(cluster) == before
