"""Orders of edits and failures that could leave system pods with nowhere to run, on the real engine."""

import pytest

from components.pinning.annotation import ANNOTATION
from sandbox.cluster import manifests
from sandbox.cluster.endpoint import Fault

from .helpers import ACCOUNT, adopt, assert_protected, messages, specs, their_cluster, their_pool, wait_for_nodes
from .promise import (
    after_writes,
    assert_as_it_began,
    assert_promise_kept,
    never_fewer_than,
    our_pools,
    pinned,
    ready_pods,
)

MANAGED = "components.gke.io/gke-managed-components=true:NoSchedule"
SECOND_GENERATION = {"overrides": {"nodeConfig": {"metadata": {"generation": "2"}}}}


def refused(result):
    assert result.status, result.output
    return result.output


@pytest.fixture
def stack(stack):
    stack.configure(nodeServiceAccount=ACCOUNT)
    return stack


@pytest.fixture
def cluster(google):
    """With an add-on that tolerates no taint, and needs more than a small node."""
    cluster = their_cluster(google, their_pool("main-pool", 1, 3, machine="n2-standard-4"))
    cluster.api.create(manifests.workload("add-on", "kube-system", pod={"containers": [manifests.container("900m")]}))
    cluster.wait_until_steady()
    return cluster


def test_a_system_pool_changes_only_in_ways_that_its_pods_survive(stack, google, cluster):
    adopt(stack, None)
    stack.pulumi("preview", "--save-plan", "plan.json", PULUMI_EXPERIMENTAL="true")
    stack.pulumi("up", "--yes", "--skip-preview", "--plan", "plan.json", PULUMI_EXPERIMENTAL="true")
    assert_protected(cluster)
    (pool,), made = our_pools(cluster), len(google.log)

    adopt(stack, pool)
    assert "existing.systemPool" in refused(stack.up(check=False))
    adopt(stack, None, systemPool={"taints": [MANAGED]})
    preview = messages(stack.preview(check=False))
    assert "kube-system/add-on would have nowhere to run after this change" in preview
    stack.configure(systemPool={"machineType": "e2-medium", "minNodes": 3, "maxNodes": 3})
    assert "node of system is" in refused(stack.up(check=False))
    assert len(google.log) == made

    stack.configure(systemPool=SECOND_GENERATION, systemWorkloads={"timeoutMinutes": 0.25})
    with never_fewer_than(1, cluster):
        cluster.on_pool = lambda pool: setattr(pool, "boots", False)
        assert f"The system pool {pool} is kept. Its replacement" in refused(stack.up(check=False))
        assert pool in our_pools(cluster)
        assert_promise_kept(cluster)
        cluster.on_pool = lambda pool: None
        stack.configure(systemPool=None, systemWorkloads=None)
        stack.up()
    assert len(our_pools(cluster)) == 1
    assert pool not in our_pools(cluster)
    assert_protected(cluster)


def test_a_system_pool_is_given_up_only_once_no_pin_needs_it(stack, cluster):
    adopt(stack, None)
    stack.up("--exclude", "**DeletionLock**")  # A lock that is left out on purpose is no failure.
    for name in ("kube-dns", "event-exporter-gke"):
        cluster.api.patch("Deployment", "kube-system", name, {"metadata": {"annotations": {ANNOTATION: None}}})
    assert "placed elsewhere" not in stack.up().output
    cluster.api.patch("Deployment", "kube-system", "kube-dns", {"metadata": {"annotations": {ANNOTATION: None}}})
    cluster.api.patch("Deployment", "kube-system", "add-on", {"spec": {"paused": True}})

    adopt(stack, "main-pool")
    assert "it is paused. Fix that, or add it to systemWorkloads.exclude" in refused(stack.up(check=False))

    adopt(stack, "main-pool", systemWorkloads={"exclude": ["add-on"]})
    with never_fewer_than(1, cluster):
        cluster.traffic.fault = Fault(403, method="PATCH", path="/deployments/k")
        output = refused(stack.up("--continue-on-error", check=False))
        assert "A step failed, so nothing is deleted" in output
        assert "integrity" not in output
        assert our_pools(cluster)
        assert_promise_kept(cluster)
        cluster.traffic.fault = None
        stack.up()
    assert set(cluster.pools) == {"main-pool"}
    assert_promise_kept(cluster)
    assert pinned(cluster) == dict.fromkeys(specs(cluster).keys() - {"add-on"}, "main-pool")


def test_destroy_finds_a_pin_that_the_state_lacks_and_waits_for_dns_on_a_pool_at_zero(stack, google):
    cluster = their_cluster(google, their_pool("main-pool", 0, 2, nodes=1))
    cluster.wait_until_steady()
    before = specs(cluster)
    adopt(stack, None)
    after_writes(cluster, 1, lambda: setattr(cluster.traffic, "fault", Fault(401)), "/deployments/kube-dns")
    assert "answered 401" in refused(stack.up(check=False))
    assert not any(each["urn"].endswith("deployment/kube-dns") for each in stack.state()["deployment"]["resources"])
    assert pinned(cluster)["kube-dns"] == "system"
    wait_for_nodes(cluster, "main-pool", 0)

    cluster.traffic.fault, cluster.autoscaler.node_delay = None, 2
    with never_fewer_than(1, cluster):
        stack.destroy()
        assert ready_pods(cluster)
    assert set(cluster.pools) == {"main-pool"}
    assert_as_it_began(cluster, before)


def test_a_stack_follows_a_new_endpoint_and_restores_a_cluster_that_it_leaves(stack, google, cluster):
    before = specs(cluster)
    adopt(stack, None)
    stack.up()

    cluster.endpoints.move()
    cluster.addon_manager.metrics_version = "v1.36.0"
    cluster.wait_until_steady()
    stack.up()
    assert pinned(cluster)["metrics-server-v1.36.0"] == "system"

    cluster.addon_manager.metrics_version = "v1.35.1"
    other = their_cluster(google, their_pool("main-pool", 1, 3), name="other")
    stack.configure(existing={"cluster": "other"})
    (stack.folder / "preview.json").write_text(stack.pulumi("preview", "--json", "--show-sames").stdout)
    review = stack.run("python", "-m", "components.commands", "review", "preview.json", check=False)
    assert "moves to another cluster" in review.stdout
    with never_fewer_than(1, cluster):
        stack.up()
    assert set(cluster.pools) == {"main-pool"}
    assert_as_it_began(cluster, before)
    assert_protected(other)


def test_our_own_cluster_keeps_budgets_while_a_pool_is_replaced_and_its_pools_while_it_is_protected(stack, google):
    apps = {"machineType": "n2-standard-4", "maxNodes": 3}
    stack.configure(pools={"apps": apps}, deletionProtection=True)
    stack.up()
    cluster = google.cluster
    cluster.api.create(manifests.workload("web", replicas=3, pod=stack.outputs()["placements"]["apps"]))
    cluster.api.create(manifests.budget("web", {"app": "web"}, "default", minAvailable=2))
    wait_for_nodes(cluster, "apps", 1)
    cluster.wait_until_steady()

    (old,) = our_pools(cluster, "apps")
    stack.configure(pools={"apps": apps | SECOND_GENERATION})
    with never_fewer_than(2, cluster, ("app", "web")):
        stack.up()
    assert old not in cluster.pools

    made = len(google.log)
    assert "turn-off-deletionProtection-and-run-up-first" in refused(stack.pulumi("destroy", "--yes", check=False))
    stack.pulumi("state", "unprotect", "--all", "--yes")
    output = refused(stack.destroy("--continue-on-error", check=False))
    assert "`pulumi config set deletionProtection false`" in output
    assert "Traceback" not in output
    assert len(google.log) == made
    assert_protected(cluster)

    stack.configure(deletionProtection=False)
    stack.up()
    made = len(google.log)
    stack.destroy()
    assert not google.clusters
    assert not [entry for entry in google.log[made:] if "/nodePools/" in entry[1]]  # So no PDB is waited for.
