"""Changes to pools that are tried on the running pods first, and pools that leave a stack, on the real engine."""

import json
import re
import sys

import pytest

from sandbox.cluster import manifests
from sandbox.tools.processes import wait_until

from .helpers import adopt, assert_protected, changes, messages, pods, their_cluster, their_pool
from .promise import GKES, OURS, assert_promise_kept, is_ready, never_fewer_than, our_pools

CLASS = "cloud.google.com/compute-class"
SIZE = {"machineType": "e2-standard-4", "minNodes": 1, "maxNodes": 3}
NO_PINS = {"pin": False, "budget": False}
FEW_PINS = {"exclude": ["k*-a*", "event-*", "l7-*", "metrics-*"]}


def refused(result):
    assert result.status, result.output
    assert "Traceback" not in result.output
    return result.output


def review(stack, preview):
    (stack.folder / "preview.json").write_text(json.dumps(preview))
    return stack.run(sys.executable, "-m", "components.commands", "review", "preview.json", check=False)


def wait_for_pods(cluster, namespace, where):
    """Waits until the namespace's pods all run on the pool of this label."""

    def run_there():
        nodes = {node.name for node in cluster.nodes_of(where)}
        found = pods(cluster, [namespace])
        return found and all(is_ready(pod) and pod.spec.node_name in nodes for pod in found)

    wait_until(run_there, f"the pods of {namespace} run on {where}")


@pytest.fixture
def cluster(google):
    cluster = their_cluster(google, their_pool("main-pool", 1, 3, machine="e2-standard-4"))
    cluster.wait_until_steady()
    return cluster


def test_protection_follows_the_pins_from_an_adopted_pool_to_a_workload_pool_and_on(stack, google, cluster):
    main, web = {"adopt": "main-pool", **SIZE}, {**SIZE, "taints": []}
    adopt(stack, pools={"main-pool": main, "web": web})
    stack.up()
    (name,) = our_pools(cluster, "web")

    stack.configure(pools={"web": web})
    dropped = review(stack, stack.preview())
    assert (dropped.status, "stay pinned to it" in dropped.stdout) == (1, True)

    # One edit moves the pins, and gives the pool that they leave new nodes that would not take them.
    pools = {"main-pool": {**main, "image": "ubuntu", "taints": ["app=true:NoExecute"]}, "web": web}
    adopt(stack, name, pools=pools)
    with never_fewer_than(1, cluster):
        assert "Its pin has not moved" in refused(stack.up("--target", "**zero-main-pool-adopted", check=False))
        stack.up()
    assert_protected(cluster, name)

    made = len(google.log)
    for edit in ({"spot": True}, {"taints": None}):
        stack.configure(pools={**pools, "web": web | edit})
        assert "would have nowhere to run" in " ".join(refused(stack.up(check=False)).split())
    assert len(google.log) == made

    stack.configure(pools={**pools, "main-pool": main})
    stack.up()
    assert not cluster.pools["main-pool"].config["taints"]
    with never_fewer_than(1, cluster):
        stack.destroy()
    assert_promise_kept(cluster)


def test_a_stranded_workload_is_named_in_review_and_the_advice_works(stack, cluster):
    ml = {"machineType": "n2-standard-8", "maxNodes": 2, "warm": {"start": "00:00", "hours": 24}}
    adopt(stack, systemWorkloads=NO_PINS, pools={"ml": ml}, classes={"fast": {"pools": ["ml"]}})
    stack.up()
    cluster.api.create(manifests.namespace("ml"))
    trainer = {**stack.outputs()["placements"]["fast"], "containers": [manifests.container("5")]}
    cluster.api.create(manifests.workload("trainer", "ml", pod=trainer))
    wait_for_pods(cluster, "ml", "ml")

    cluster.traffic.calls.clear()
    assert "no change to a pool affects any" in messages(stack.preview())
    assert not [path for _, path in cluster.traffic.calls if "/pods" in path]

    stack.configure(pools={"ml": ml | {"machineType": "n2-standard-4"}})
    shrunk = review(stack, stack.preview()).stdout
    assert "Running pods: this strands `ml/trainer`, and restarts 1 pod on 1 node." in shrunk

    stack.configure(pools={"ml": ml}, classes={"quick": {"pools": ["ml"]}})
    output = stack.up().output
    assert "gke-zero-warm" not in output
    stack.run("sh", "-c", re.search(r"kubectl -n ml patch .*", output)[0])
    wait_until(lambda: {pod.spec.node_selector[CLASS] for pod in pods(cluster, ["ml"])} == {"quick"}, "it has rolled")
    wait_for_pods(cluster, "ml", "ml")


def test_an_adopted_pool_has_one_owner_follows_the_file_and_is_left_as_it_came(sandbox, stack, google):
    tainted = their_pool("db-1a2b3c4", 1, 3, machine="e2-standard-4", taints=[("a", "1", "NoSchedule")])
    others = (their_pool(name, 1, 3, machine="e2-standard-4") for name in ("main-pool", "shop"))
    cluster = their_cluster(google, *others, tainted)
    db, shop = cluster.pools["db-1a2b3c4"], cluster.pools["shop"]
    cluster.api.create(manifests.namespace("shop"))
    cluster.api.create(manifests.workload("shop", "shop", pod={"nodeSelector": {GKES: "shop"}}))
    pools = {"db": {"adopt": db.name, **SIZE, "taints": ["a=1:NoSchedule"]}, "shop": {"adopt": "shop", **SIZE}}
    classes = {"fast": {"pools": ["shop"], "namespaces": ["shop"]}}
    adopt(
        stack, None, systemPool={"adopt": "main-pool", **SIZE}, systemWorkloads=FEW_PINS, pools=pools, classes=classes
    )
    stack.up()
    cluster.api.delete("Pod", "shop")  # Its successor gets the class from its namespace.

    second = sandbox.stack()
    adopt(second, systemWorkloads=NO_PINS, pools={"two": pools["db"]})
    assert "another stack or component has adopted it" in " ".join(refused(second.up(check=False)).split())

    stack.pulumi("stack", "rename", "renamed")
    stack.name = "renamed"
    stack.configure(pools={"shop": pools["shop"], "data": {"adopt": db.name, **SIZE}})
    stack.up()
    assert (db.config["taints"], db.config["labels"][OURS]) == ([], "data")
    assert not changes(stack.preview("--refresh"))

    cluster.api.create(manifests.workload("db", pod={"nodeSelector": {OURS: "data"}}))
    wait_for_pods(cluster, "default", "data")
    stack.destroy()
    assert db.config["labels"] == {OURS: "data", "gke-zero/adopted-by": ""}
    assert (shop.config["labels"], shop.config["taints"], cluster.pools["main-pool"].config["labels"]) == ({}, [], {})
    cluster.api.delete("Pod", "shop")
    wait_for_pods(cluster, "shop", "shop")
