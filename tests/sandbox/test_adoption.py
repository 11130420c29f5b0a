"""Taking over pools through Google's provider, and the script for those who want no Pulumi."""

import json
import sys

import yaml

from sandbox.cluster import manifests
from sandbox.tools.processes import wait_until
from tests.their_pools import PASSWORD, REGISTRY, described_pool, random_pools

from .helpers import assert_no_lasting_diff, assert_protected, messages, pods, specs, their_cluster, wait_for_nodes
from .promise import assert_as_it_began

MAIN = described_pool("main-pool", initialNodeCount=1, autoscaling={"minNodeCount": 1})
DB = described_pool("db-pool", initialNodeCount=1, config={"machineType": "n2-highmem-4", "tags": ["db"]})

_LOOK_LIKE_OTHER_TYPES = {"a": "y", "b": "12e4567", "c": "089", "d": "2024-1-1", "e": "1.10", "010": "x"}
_GVISOR = {
    "sandboxConfig": {"type": "GVISOR"},
    "labels": {"sandbox.gke.io/runtime": "gvisor"},
    "taints": [{"key": "sandbox.gke.io/runtime", "value": "gvisor", "effect": "NO_SCHEDULE"}],
}
AWKWARD = [
    described_pool("texts", config={"labels": _LOOK_LIKE_OTHER_TYPES, "tags": ["on", "y"]}),
    described_pool("pci", config={"labels": {"secure": "high"}, "resourceLabels": {"secure": "high"}}),
    described_pool("keys", config={"metadata": {"key": PASSWORD}, "containerdConfig": {"registryHosts": [REGISTRY]}}),
    described_pool("flex", config={"flexStart": True}, upgradeSettings={"strategy": "SHORT_LIVED", "maxSurge": None}),
    described_pool("gvisor", config=_GVISOR),
]


def gke_zero(stack, *words, check=True):
    return stack.run(sys.executable, "-m", "components.commands", *words, check=check).stdout


def import_into(stack, cluster, *options):
    """Gives the pools that `gke-zero import` wrote."""
    (stack.folder / "described.json").write_text(json.dumps(cluster.described()))
    printed = gke_zero(stack, "import", "described.json", *options)
    salt = yaml.safe_load(stack.file.read_text())["encryptionsalt"]
    stack.file.write_text(f"encryptionsalt: {salt}\n{printed}")
    return yaml.safe_load(printed)["config"]["gke-zero:pools"]


def assert_takes_over_with_no_write_but_the_label(stack, google, cluster):
    before = json.loads(json.dumps(cluster.described()))
    pools = import_into(stack, cluster)
    # Appended, so that Pulumi reads the text as `import` printed it.
    stack.file.write_text(f"{stack.file.read_text()}  gke-zero:systemWorkloads: {{pin: false, budget: false}}\n")
    stack.up()
    (mark,) = {pool.config["labels"]["gke-zero/adopted-by"] for pool in cluster.pools.values()}
    for pool in before["nodePools"]:
        label = pool["name"] if pool["name"] in pools else "system"
        pool["config"]["labels"] = {
            **pool["config"].get("labels", {}),
            "gke-zero/pool": label,
            "gke-zero/adopted-by": mark,
        }
    assert cluster.described()["nodePools"] == before["nodePools"]
    writes = sorted(call for call in google.server.calls if not call.startswith("GET"))
    assert writes == sorted(f"PUT container/{cluster.path}/nodePools/{name}" for name in cluster.pools)
    assert_no_lasting_diff(stack)


def stuck_cluster(google):
    """System pods started on db-pool, and keep its node."""
    cluster = their_cluster(google, DB)
    cluster.wait_until_steady()
    cluster.add_pool(MAIN)
    cluster.wait_until_steady()
    (node,) = cluster.nodes_of("db-pool")
    assert node.name in {pod.spec.node_name for pod in pods(cluster)}
    return cluster


def test_pools_with_arbitrary_fields_round_trip(stack, google):
    cluster = their_cluster(google, MAIN, *AWKWARD, *random_pools(1, 20))
    assert_takes_over_with_no_write_but_the_label(stack, google, cluster)
    assert PASSWORD not in stack.file.read_text()
    assert PASSWORD not in stack.pulumi("stack", "export").stdout


def test_a_stuck_pool_is_imported_tainted_and_reaches_zero(stack, google):
    cluster = stuck_cluster(google)
    began, pool = specs(cluster), cluster.pools["db-pool"]
    cluster.api.create(manifests.workload("report", pod={"nodeSelector": {"cloud.google.com/gke-nodepool": "db-pool"}}))
    pools = import_into(stack, cluster)
    pools["db-pool"]["taints"] = ["db=true:NoSchedule"]
    stack.configure(pools=pools)

    preview = stack.preview("--show-sames")
    assert "Deployment default/report" in messages(preview)
    assert "kube-dns" not in messages(preview).partition("cannot tolerate")[2]
    (stack.folder / "preview.json").write_text(json.dumps(preview))
    review = json.loads(gke_zero(stack, "review", "--json", "preview.json", check=False))
    of_pools = [(each["kind"], each["name"]) for each in review["changes"] if "NodePool" in each["urn"]]
    assert [each for each in of_pools if each[0] != "harmless"] == [("pods-shut-out", "db-pool")]
    assert (review["notJudged"], review["monthlyMax"]["change"]) == (0, 0)

    cluster.api.delete("Deployment", "default")
    stack.up()
    wait_for_nodes(cluster, "db-pool", 0)
    assert_protected(cluster, "main-pool")
    cluster.api.create(manifests.workload("db", pod=stack.outputs()["placements"]["db-pool"]))
    wait_for_nodes(cluster, "db-pool", 1)

    stack.configure(pools={**pools, "db-pool": {**pools["db-pool"], "maxNodes": 4, "taints": ["db=yes:NoSchedule"]}})
    stack.up()
    assert (pool.description["autoscaling"]["maxNodeCount"], pool.config["taints"][0]["value"]) == (4, "yes")

    stack.destroy()
    assert cluster.pools["db-pool"] is pool
    assert (pool.recreations, pool.config["tags"], sorted(cluster.pools)) == (0, ["db"], ["db-pool", "main-pool"])
    assert {name: spec for name, spec in specs(cluster).items() if name != "db"} == began

    # The label is still on the pool, yet the file is stale.
    stack.configure(pools=pools)
    refused = stack.up(check=False)
    assert "Write maxNodes: 4 as its only limits" in refused.output
    assert "Traceback" not in refused.output
    assert pool.description["autoscaling"]["maxNodeCount"] == 4


def test_the_script_frees_a_stuck_pool_and_undoes_itself(stack, google):
    cluster = stuck_cluster(google)
    began = specs(cluster)
    (stack.folder / "pins.sh").write_text(gke_zero(stack, "doctor", "--script"))
    assert specs(cluster) == began
    stack.run("sh", "pins.sh")
    wait_for_nodes(cluster, "db-pool", 0)
    assert_protected(cluster, "main-pool")
    stack.run("sh", "pins.sh", "undo")
    assert_as_it_began(cluster, began)

    cluster.autoscaler.paused = True
    for node in cluster.nodes_of("main-pool"):
        cluster.api.patch("Node", None, node.name, {"spec": {"taints": [{"key": "full", "effect": "NoSchedule"}]}})
    failed = stack.run("sh", "pins.sh", check=False, TIMEOUT="1s")
    assert (failed.status, "its pin is off again" in failed.stderr) == (1, True)
    wait_until(lambda: specs(cluster) == began, "no pin is left")
