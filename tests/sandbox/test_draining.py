"""Emptying a system pool, against the real API server and scheduler, with no engine."""

import pytest

from components.common.errors import ClusterError
from components.kube.client import Client
from components.kube.edits import Target
from components.pinning import cordon, patching
from components.pinning.annotation import ANNOTATION, OUR_SYSTEM_POOL
from components.pinning.drain import PoolNeededError, drain_pool
from components.providers.pool_guard import PoolGuardProvider, _closed_pools, _current_pools
from sandbox.cluster import manifests
from sandbox.cluster.endpoint import Fault

from .helpers import pods, selector_of, specs, their_cluster, their_pool
from .promise import GKES, assert_promise_kept, never_fewer_than, pinned, ready_pods, traces

POOL, NAMESPACES = "zero-system-1", ["kube-system"]


def system_pool(name=POOL, nodes=1, most=2):
    return their_pool(name, nodes, most, labels=OUR_SYSTEM_POOL)


def on_our_pool(google, *other_pools, add_ons=(), nodes=1):
    """A cluster whose system pods all started on our pool."""
    cluster = their_cluster(google, system_pool(nodes=nodes))
    for manifest in add_ons:
        cluster.api.create(manifest)
    cluster.wait_until_steady()
    for pool in other_pools:
        cluster.add_pool(pool)
    return cluster, Client.from_file(google.kubeconfig, patience=2)


def is_off_the_pool(cluster, *staying):
    nodes = {node.name for node in cluster.nodes_of(POOL)}
    there = [pod.name for pod in pods(cluster) if pod.spec.node_name in nodes and not pod.metadata.deletion_timestamp]
    return all(name.startswith(("kube-dns", "konnectivity-agent", *staying)) for name in there)


def test_every_kind_of_pin_comes_off_and_a_lone_dns_pod_moves_with_no_gap(google):
    add_ons = [manifests.workload(name, "kube-system") for name in ("paused", "no-note", "by-gke-name", "held")]
    add_ons += [manifests.workload("set", "kube-system", "StatefulSet"), manifests.workload("far", "default")]
    cluster, client = on_our_pool(google, their_pool("main-pool", 0, 2), add_ons=add_ons)
    before = specs(cluster)
    for name in ("kube-dns", "paused", "no-note", "set", "far", "by-gke-name"):
        target = Target(
            client,
            "StatefulSet" if name == "set" else "Deployment",
            "default" if name == "far" else "kube-system",
            name,
        )
        patching.pin(target, {GKES: POOL} if name == "by-gke-name" else OUR_SYSTEM_POOL, "unknown-to-the-state", 30)
    cluster.api.patch("Deployment", "kube-system", "paused", {"spec": {"paused": True}})
    cluster.api.patch("Deployment", "kube-system", "no-note", {"metadata": {"annotations": {ANNOTATION: None}}})
    cluster.api.create(manifests.budget("held", {"app": "held"}, maxUnavailable=0))

    with never_fewer_than(1, cluster):
        drain_pool(client, POOL, NAMESPACES, 60)
        assert is_off_the_pool(cluster, "held")  # GKE's own drain waits for that PDB.
        cluster.api.delete("PodDisruptionBudget", "kube-system", "held")
        cluster.delete_pool(cluster.pools[POOL])
    assert_promise_kept(cluster)
    assert specs(cluster) == before


def test_a_dns_pod_that_no_eviction_would_move_is_steered_to_a_pool_at_zero(google):
    cluster, client = on_our_pool(google, their_pool("main-pool", 0, 2))
    before = specs(cluster)
    cluster.api.patch("Deployment", "kube-system", "kube-dns", {"spec": {"paused": True}})
    with pytest.raises(PoolNeededError, match=r"kube-dns runs only there, and is paused.*rollout resume"):
        drain_pool(client, POOL, NAMESPACES, 60)
    cluster.api.patch("Deployment", "kube-system", "kube-dns", {"spec": {"paused": False}})

    with never_fewer_than(1, cluster):
        drain_pool(client, POOL, NAMESPACES, 60)
    theirs = {node.name for node in cluster.nodes_of("main-pool")}
    assert any(pod.spec.node_name in theirs for pod in ready_pods(cluster))
    assert specs(cluster) == before


def test_with_nowhere_to_go_the_pool_is_kept_and_opened_again(google):
    big = manifests.workload("big", "kube-system", pod={"containers": [manifests.container("800m")]})
    cluster, client = on_our_pool(google, their_pool("tainted", 0, 1, taints=[("a", "b", "NoSchedule")]), add_ons=[big])
    before, (node,) = specs(cluster), cluster.nodes_of(POOL)
    keep = {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
    cluster.api.patch("Node", None, node.name, {"metadata": {"annotations": keep}})

    with (
        never_fewer_than(1, cluster),
        pytest.raises(PoolNeededError, match=r"kube-dns had no Ready pod .* scheduler says"),
    ):
        drain_pool(client, POOL, NAMESPACES, 2)
    with pytest.raises(PoolNeededError, match="Its replacement, tainted, had no Ready node after 1 s"):
        drain_pool(client, POOL, NAMESPACES, 1, successor="tainted")
    assert not cordon.closed_pools(client)
    assert cluster.api.get("Node", None, node.name)["metadata"]["annotations"] == keep
    assert specs(cluster) == before

    cluster.add_pool(their_pool("dns-only", 2, 2, machine="e2-medium"))
    cluster.autoscaler.paused = True
    with pytest.raises(PoolNeededError, match=r"was not Ready on another pool after 6 s.*Insufficient cpu"):
        drain_pool(client, POOL, NAMESPACES, 6)
    assert_promise_kept(cluster)
    assert not any(node.spec.unschedulable for node in cluster.nodes_of(POOL))


def test_pins_stay_while_another_system_pool_serves_them(google):
    cluster, client = on_our_pool(google, nodes=2)
    patching.pin(cordon.dns_of(client), OUR_SYSTEM_POOL, "owner", 30)
    cluster.add_pool(system_pool("zero-system-2"))
    with never_fewer_than(1, cluster):
        drain_pool(client, POOL, NAMESPACES, 60, successor="zero-system-2")
        assert is_off_the_pool(cluster)
    assert pinned(cluster) == {"kube-dns": "system"}


def test_a_guard_mends_what_a_killed_run_left_and_insists_only_where_it_must(google):
    cluster, client = on_our_pool(google)
    props = {"pool": POOL, "cluster": "projects/p/locations/l/clusters/prod", "component": "mended"}
    props |= {"kubeconfig": google.kubeconfig.read_text(), "namespaces": NAMESPACES, "timeoutSeconds": 1}
    provider = PoolGuardProvider()
    answered = provider.create(props).outs
    assert provider.diff(POOL, answered, props).changes is False

    cordon.cordon(client, POOL)
    cordon.steer_dns(client, POOL, away=True)
    _closed_pools.cache_clear()  # A new command.
    difference = provider.diff(POOL, answered, props)
    assert (difference.changes, difference.replaces) == (True, None)
    provider.update(POOL, answered, props)
    assert list(traces(cluster)) == [f"Node/{node.name}" for node in cluster.nodes_of(POOL)]  # Its label.
    assert not cordon.closed_pools(client)
    assert OUR_SYSTEM_POOL.keys().isdisjoint(selector_of(cluster, "kube-dns"))

    cluster.traffic.fault = Fault(403)
    never_answered = provider.create(props).outs
    _current_pools.clear()  # A new command, whose program no longer has the pool.
    for stored in (answered, never_answered | {"needsAnswer": True}):
        with pytest.raises(RuntimeError, match=f"The system pool {POOL} is kept. The Kubernetes API answered 403"):
            provider.delete(POOL, stored)
    for stored in (never_answered, answered | {"needsAnswer": False}):
        provider.delete(POOL, stored)
    with pytest.raises(ClusterError, match="403"):
        drain_pool(client, POOL, NAMESPACES, 1)


def test_a_pin_comes_off_where_the_other_system_pool_is_tainted_against_it(google):
    taint = ("components.gke.io/gke-managed-components", "true", "NoSchedule")
    tainted = their_pool("zero-system-2", 1, 2, labels=OUR_SYSTEM_POOL, taints=[taint])
    add_on = manifests.workload("add-on", "kube-system")
    cluster, client = on_our_pool(google, tainted, their_pool("main-pool", 1, 1), add_ons=[add_on])
    for name in ("add-on", "kube-dns"):
        patching.pin(Target(client, "Deployment", "kube-system", name), OUR_SYSTEM_POOL, "a", 30)
    drain_pool(client, POOL, NAMESPACES, 30)
    assert pinned(cluster) == {"kube-dns": "system"}
