"""What happens to a deployed stack over the years."""

import json
import signal
import threading
import time

import pytest

from components.kube.objects import PodDisruptionBudget
from sandbox.cluster import manifests
from sandbox.cluster.endpoint import Fault
from sandbox.tools.processes import wait_until

from .helpers import assert_no_lasting_diff, assert_protected, kill, on_their_vpc, recover, their_cluster, their_pool
from .promise import never_fewer_than

DB = {"machineType": "n2-highmem-4", "maxNodes": 10}
BATCH = {"machineType": "n2-standard-8", "maxNodes": 2}


def operations(google, since):
    return [
        (operation, resource_id.rpartition("/")[2].rpartition("-")[0]) for operation, resource_id in google.log[since:]
    ]


def test_pools_change_alone_while_the_cluster_is_protected(sandbox, google):
    stack = sandbox.stack("prod")
    google.container.ssd_quota_gb = 250  # As in a new project.
    stack.up()
    google.container.ssd_quota_gb = float("inf")
    assert_no_lasting_diff(stack)
    cluster = google.cluster
    assert sorted(node.metadata.labels["topology.kubernetes.io/zone"] for node in cluster.nodes_of("system")) == [
        "us-central1-a",
        "us-central1-b",
    ]

    report = json.loads(stack.run("gke-zero", "doctor", "--json").stdout)
    assert sorted(pool["name"] for pool in report["pools"]) == ["batch", "db", "gpu", "system"]
    assert "read from Pulumi.prod.yaml. " in report["advice"][0]["message"]
    assert not report["notChecked"]

    made = len(google.log)
    refused = stack.destroy(check=False)
    assert refused.status
    assert "protected" in refused.output
    assert len(google.log) == made
    assert_protected(cluster)

    cluster.autoscaler.paused = True
    cluster.resize(next(pool for name, pool in cluster.pools.items() if "db" in name.split("-")), 1)
    stack.configure(pools={"new": BATCH, "gpu": None})
    stack.up("--refresh")
    assert operations(google, made) == [("create", "zero-new"), ("delete", "zero-gpu")]
    assert len(cluster.nodes_of("db")) == 3
    cluster.autoscaler.paused = False
    cluster.wait_until_steady()

    stack.configure(systemPool={"overrides": {"nodeConfig": {"metadata": {"generation": "2"}}}})
    made = len(google.log)
    with never_fewer_than(1, cluster):
        stack.up()
    assert operations(google, made) == [("create", "zero-system"), ("delete", "zero-system")]
    assert_protected(cluster)

    stack.configure(deletionProtection=False)
    stack.up()
    stack.destroy()
    assert not google.clusters


def test_control_a_pool_that_does_not_ask_is_deleted_with_no_regard_for_budgets(google):
    cluster = their_cluster(google, their_pool("old", 2, 2))
    cluster.api.create(manifests.budget("dns", {"k8s-app": "kube-dns"}, maxUnavailable=0))
    cluster.wait_until_steady()
    with pytest.raises(AssertionError, match="kube-dns fell to 0"), never_fewer_than(1, cluster):
        cluster.delete_pool(cluster.pools["old"])
        time.sleep(0.5)  # For the watch to see it.


def test_a_killed_or_interrupted_up_converges_with_no_orphan(stack, google):
    for point in ("/clusters/", "/nodePools/zero-db"):
        google.on_operation = lambda operation, path, point=point: (
            operation == "create" and point in path and kill(stack)
        )
        assert stack.up(check=False).status
        assert stack.state()["deployment"]["pending_operations"]
        if "nodePools" in point:
            stack.pulumi("cancel", "--yes")
            assert "Pulumi has no record of that, and would create it a second time" in stack.up(check=False).output
        recover(stack)
    google.on_operation = lambda operation, resource_id: None
    cluster = google.cluster

    for name, stop in (
        ("event-exporter-gke", lambda: stack.running.process.send_signal(signal.SIGINT)),
        ("kube-dns", lambda: kill(stack)),
    ):
        slow = cluster.traffic.fault = Fault(delay=0.5, method="PATCH", path=f"/deployments/{name}?", times=1)
        stopper = threading.Thread(
            target=lambda f=slow, stop=stop: wait_until(lambda: not f.times, "pinning") and stop()
        )
        stopper.start()
        assert stack.up(check=False).status
        stopper.join()
    recover(stack)
    stack.up()

    assert_protected(cluster)
    state = stack.state()["deployment"]
    assert not state.get("pending_operations")
    known = {resource.get("id") for resource in state["resources"]}
    (cluster_id,) = google.clusters
    assert {
        cluster_id,
        *google.others,
        *(f"{cluster_id}/nodePools/{name}" for name in cluster.pools),
    } <= known
    assert {budget.key for budget in cluster.snapshot().all(PodDisruptionBudget)} <= known
    assert len(cluster.pools) == 3
    assert [path for operation, path in google.log if operation == "delete"] == [f"{cluster_id}/nodePools/default-pool"]


def test_a_cluster_deleted_behind_our_back_is_rebuilt_or_destroyed(stack, google):
    on_their_vpc(stack, google, pools={"db": DB})
    theirs = google.others
    stack.up()

    def lose_the_cluster():
        google.delete_cluster(next(iter(google.clusters)))
        stack.pulumi("refresh", "--yes", "--skip-preview", PULUMI_K8S_DELETE_UNREACHABLE="true")

    lose_the_cluster()
    stack.up()
    assert_protected(google.cluster)

    lose_the_cluster()
    stack.destroy()
    assert not stack.state()["deployment"].get("resources")
    assert google.others == theirs
