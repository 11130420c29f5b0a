"""Pins, PDBs and pools on clusters that gke-zero did not make."""

import re
import time

import yaml

from components.kube.objects import PodDisruptionBudget
from components.nodepool.placement import Placement
from components.pinning.annotation import is_rolled_out
from components.plan.stack import plan_stack_file
from sandbox import CHECKOUT
from sandbox.cluster import manifests
from sandbox.cluster.endpoint import Fault
from sandbox.cluster.kubelets import CRASHING_LABEL
from sandbox.tools.processes import wait_until

from .helpers import (
    adopt,
    assert_no_traceback,
    assert_protected,
    changes,
    messages,
    pdbs_on,
    pods,
    pool_of,
    selector_of,
    specs,
    their_cluster,
    their_pool,
    wait_for_nodes,
    workloads,
)

MAIN = {"cloud.google.com/gke-nodepool": "main-pool"}


def follow_how_to(stack, heading):
    """Uses the stack file that the manual prints under this heading."""
    manual = (CHECKOUT / "docs/existing-clusters.md").read_text()
    printed = re.search(rf"## {heading}.*?```yaml\n(config:.*?)```", manual, re.S)[1]
    stack.file.write_text(yaml.safe_dump(yaml.safe_load(stack.file.read_text()) | yaml.safe_load(printed)))


def stuck_cluster(google, pool, prepare):
    """The workload pool came first, so every system pod started on it."""
    cluster = their_cluster(google, prepare=prepare)
    cluster.autoscaler.paused = True
    cluster.add_pool(pool)
    cluster.wait_until_steady()
    cluster.add_pool(their_pool("main-pool", 1, 10))
    return cluster


def assert_stuck(cluster, pool, *holders):
    cluster.autoscaler.paused = False
    time.sleep(2 * cluster.autoscaler.unneeded_seconds)
    cluster.wait_until_steady()
    (node,) = cluster.nodes_of(pool)
    there = [pod.name for pod in cluster.snapshot().pods if pod.spec.node_name == node.name]
    assert all(any(name.startswith(holder) for name in there) for holder in holders), there


def test_heapster_and_metrics_server_let_go_of_the_db_node_and_destroy_restores_all(stack, google):
    heapster = manifests.workload("heapster-v1.6.1", "kube-system", labels={"k8s-app": "heapster", "version": "v1.6.1"})
    db_pool = their_pool("db-pool", 0, 10, nodes=1, machine="n2-highmem-4")
    cluster = stuck_cluster(google, db_pool, lambda cluster: cluster.addon_manager.extra.append(heapster))
    assert_stuck(cluster, "db-pool", "heapster", "metrics-server")
    before, made = specs(cluster), len(google.log)

    follow_how_to(stack, "Free a pool")
    stack.up()
    wait_for_nodes(cluster, "db-pool", 0)
    assert_protected(cluster, "main-pool")
    assert "certificate-authority-data" in stack.outputs()["kubeconfig"]

    stack.destroy()
    assert specs(cluster) == before
    assert not cluster.api.items("PodDisruptionBudget")
    assert set(cluster.pools) == {"main-pool", "db-pool"}
    assert len(google.log) == made


def test_three_stateful_sets_take_their_pool_to_zero_with_them(stack, google):
    adapter = manifests.workload("custom-metrics-stackdriver-adapter", "custom-metrics")
    apps = their_pool("apps", 0, 3, nodes=1, machine="n2-standard-4")
    cluster = stuck_cluster(google, apps, lambda cluster: cluster.addon_manager.extra.append(adapter))
    on_apps = {
        "nodeSelector": {"cloud.google.com/gke-nodepool": "apps"},
        "containers": [manifests.container("500m")],
    }
    for name in "abc":
        cluster.api.create(manifests.workload(name, kind="StatefulSet", pod=on_apps))

    def scale(replicas):
        for name in "abc":
            cluster.api.patch("StatefulSet", "default", name, {"spec": {"replicas": replicas}})

    cluster.wait_until_steady()
    scale(0)
    assert_stuck(cluster, "apps", "kube-dns", "custom-metrics")

    follow_how_to(stack, "Include an add-on")
    stack.up()
    wait_for_nodes(cluster, "apps", 0)
    assert selector_of(cluster, "custom-metrics-stackdriver-adapter", "custom-metrics") == MAIN
    scale(1)
    wait_for_nodes(cluster, "apps", 1)
    assert_protected(cluster, "main-pool")
    scale(0)
    wait_for_nodes(cluster, "apps", 0)


def test_added_pools_follow_the_cluster_and_only_chosen_pods_reach_them(stack, google):
    cluster = their_cluster(
        google,
        their_pool("default-pool", 1, 200),
        location="us-east1",
        locations=["us-east1-c", "us-east1-d"],
        networkConfig={"defaultEnablePrivateNodes": True},
    )
    adopt(stack, None, location="us-east1", pools={"big": {"machineType": "n2-highmem-8", "maxNodes": 2}})
    stack.up()

    assert_protected(cluster)
    system = pool_of(cluster, "system")
    for pool in (system, pool_of(cluster, "big")):
        assert sorted(pool.zones) == ["us-east1-c", "us-east1-d"]
        assert pool.description["networkConfig"]["enablePrivateNodes"]
        assert "workloadMetadataConfig" not in pool.config
    assert (
        sum(group.max_nodes for group in system.groups()) > plan_stack_file(stack.file).system_pool.max_nodes
    )  # For their 400 nodes.
    assert not changes(stack.preview())

    placement = Placement.of(plan_stack_file(stack.file).pools["big"])
    required = placement.affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    preferred = [{"weight": 100, "preference": required["nodeSelectorTerms"][0]}]
    preference = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
    cluster.api.create(manifests.workload("plain", pod={"containers": [manifests.container("4")]}))
    cluster.api.create(
        manifests.workload("prefers", pod={"tolerations": placement.tolerations, "affinity": preference})
    )
    time.sleep(2)
    assert not cluster.nodes_of("big")
    assert {pod.name.partition("-")[0]: pod.status.phase for pod in pods(cluster, ["default"])} == {
        "plain": "Pending",
        "prefers": "Running",
    }
    cluster.api.delete("Deployment", "default")
    for pod in (placement.manifest(), {"tolerations": placement.tolerations, "affinity": placement.affinity}):
        cluster.api.create(manifests.workload("chosen", pod=pod))
        wait_for_nodes(cluster, "big", 1)
        cluster.api.delete("Deployment", "default")
        wait_for_nodes(cluster, "big", 0)

    adopt(stack, "default-pool", location="us-east1")
    stack.up()
    assert set(cluster.pools) == {"default-pool"}
    assert_protected(cluster, "default-pool")
    assert "gke-zero/pool" not in selector_of(cluster, "kube-dns")


def test_what_cannot_move_safely_is_skipped_and_an_upgrade_is_mended_by_one_up(stack, google):
    cluster = their_cluster(
        google,
        their_pool("main-pool", 1, 3),
        their_pool("other", 1, 1),
        addonsConfig={"gcpFilestoreCsiDriverConfig": {"enabled": True}},
    )
    claim = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    unmovable = {
        "elsewhere": (
            {"pod": {"nodeSelector": {"cloud.google.com/gke-nodepool": "other"}}},
            "placed elsewhere",
        ),
        "stored": ({"pod": {"volumes": [claim]}, "replicas": 0}, "bound to a volume"),
        "paused": ({"paused": True, "replicas": 0}, "paused"),
        "sick": ({"labels": {CRASHING_LABEL: "yes"}}, "already unhealthy"),
        "recreated": ({"strategy": {"type": "Recreate"}}, "not updated by rolling"),
        "by-hand": (
            {"kind": "StatefulSet", "updateStrategy": {"type": "OnDelete"}},
            "not updated by rolling",
        ),
    }
    for name, (fields, _) in unmovable.items():
        cluster.api.create(manifests.workload(name, "kube-system", **fields))
    for name, labels in (("broad", {"app": "x"}), ("narrow", {"app": "x", "role": "y"}), ("steady", None)):
        cluster.api.create(manifests.workload(name, "kube-system", labels=labels))
    cluster.api.create(manifests.budget("theirs", {"role": "y"}))
    adopt(stack)
    output = stack.up().output

    for name, (_, reason) in unmovable.items():
        assert re.search(f"kube-system/{name} is not pinned: it is {reason}", output)
        assert not MAIN.items() <= workloads(cluster)[name].spec.template.spec.node_selector.items()
    assert selector_of(cluster, "narrow") == MAIN
    assert {len(pdbs_on(cluster, pod)) for pod in pods(cluster)} == {1}

    cluster.api.patch("Deployment", "kube-system", "steady", {"spec": {"paused": True}})
    cluster.addon_manager.metrics_version = "v1.36.0"
    cluster.addon_manager.extra += [manifests.workload("newcomer", "kube-system")]
    cluster.api.create(manifests.budget("from-gke", {"k8s-app": "glbc"}))
    dropped = {"spec": {"template": {"spec": {"nodeSelector": dict.fromkeys(MAIN)}}}}
    cluster.api.patch("Deployment", "kube-system", "kube-dns", dropped)
    (dns_budget,) = pdbs_on(
        cluster, next(pod for pod in pods(cluster) if pod.metadata.labels.get("k8s-app") == "kube-dns")
    )
    cluster.api.delete("PodDisruptionBudget", "kube-system", dns_budget)
    moved = ("metrics-server-v1.36.0", "newcomer", "kube-dns")
    wait_until(
        lambda: all(name in workloads(cluster) and is_rolled_out(workloads(cluster)[name]) for name in moved),
        "done",
    )

    assert changes(stack.preview()) == [
        ("create", "zero/kube-system/deployment/metrics-server-v1.36.0"),
        ("create", "zero/kube-system/deployment/newcomer"),
        ("create", "zero/newcomer"),
        ("delete", "zero/kube-system/deployment/metrics-server-v1.35.1"),
        ("delete", "zero/l7-default-backend"),
        ("replace", "zero/kube-dns"),
        ("update", "zero/kube-system/deployment/kube-dns"),
    ]
    stack.up()
    for name in (*moved, "steady"):
        assert MAIN.items() <= selector_of(cluster, name).items()
    assert {len(pdbs_on(cluster, pod)) for pod in pods(cluster)} == {1}


def test_a_system_pool_that_will_not_do_is_refused_and_nothing_is_patched(stack, google):
    cluster = their_cluster(
        google,
        their_pool("main-pool", 1, 1),
        their_pool("tainted", 1, 3, taints=[("team", "ml", "NoSchedule")]),  # Where the add-on runs today.
        their_pool("tiny", 0, 1, machine="e2-small"),
    )
    cluster.autoscaler.paused = True
    big = {"containers": [manifests.container("1500m")], "tolerations": [{"operator": "Exists"}]}
    cluster.api.create(manifests.workload("big-add-on", "kube-system", pod=big))
    refusals = {
        "tiny": "No node has the label cloud.google.com/gke-nodepool=tiny",
        "main-pool": "The system pool is too small, even at its maximum of 1 node",  # Only the live cluster shows it.
    }
    wait_until(
        lambda: workloads(cluster).get("big-add-on") and workloads(cluster)["big-add-on"].status.ready_replicas,
        "up",
    )
    for name, refusal in refusals.items():
        adopt(stack, name)
        result = stack.up(check=False)
        assert result.status
        assert refusal in result.output
        assert "Traceback" not in result.output
    assert {method for method, _ in cluster.traffic.calls} == {"GET"}
    assert not cluster.snapshot().all(PodDisruptionBudget)


def test_a_node_that_never_comes_fails_up_before_kube_dns_is_touched(stack, google):
    cluster = their_cluster(google, their_pool("main-pool", 1, 3), their_pool("other", 1, 1, machine="n2-standard-8"))
    cluster.autoscaler.node_delay = float("inf")
    cluster.api.create(
        manifests.workload("filler", pod={"nodeSelector": MAIN, "containers": [manifests.container("700m")]})
    )
    cluster.wait_until_steady()
    cluster.api.create(manifests.workload("add-on", "kube-system", pod={"containers": [manifests.container("1")]}))
    adopt(stack, systemWorkloads={"timeoutMinutes": 0.1})
    result = stack.up(check=False)

    assert result.status
    assert re.search("kube-system/add-on did not roll out .* The scheduler says: .*Insufficient cpu", result.output)
    assert_no_traceback(result)
    assert "error: RuntimeError: kube-system/add-on did not" in result.output
    assert not selector_of(cluster, "add-on")
    assert not MAIN.items() <= selector_of(cluster, "kube-dns").items()
    wait_until(lambda: {pod.status.phase for pod in pods(cluster)} == {"Running"}, "no pod is Pending", 5)


def test_a_misspelt_cluster_is_refused_with_googles_reason(stack, google):
    their_cluster(google)
    adopt(stack, None, existing={"cluster": "prdo"}, pools={"db": {"machineType": "n2-highmem-4", "maxNodes": 1}})
    result = stack.up(check=False)
    assert "Cannot look up the cluster prdo in us-central1-a: " in result.output
    assert "/clusters/prdo not found. Check the name" in result.output
    assert "Traceback" not in result.output
    assert not google.log


def test_an_api_server_in_trouble_is_named_and_never_plans_a_deletion(stack, google):
    cluster = their_cluster(google, their_pool("main-pool", 1, 3))
    only_dns = {"exclude": ["k*-a*", "event-*", "l7-*", "metrics-*"]}
    adopt(stack, systemWorkloads=only_dns)
    cluster.traffic.fault = Fault(403, method="PATCH", path="/apps/")
    refused = stack.up(check=False)
    assert "answered 403 to PATCH /apis/apps/v1/namespaces/kube-system/deployments/kube-dns" in refused.output
    assert "error: RuntimeError: The Kubernetes API answered 403" in refused.output
    cluster.traffic.fault = Fault(429, times=2)
    stack.up()
    assert MAIN.items() <= selector_of(cluster, "kube-dns").items()

    stack.configure(systemWorkloads={**only_dns, "timeoutMinutes": 0.05})
    faults = [
        (Fault(), "Cannot reach the Kubernetes API"),
        (Fault(403, path="poddisruptionbudgets"), "answered 403"),
    ]
    for fault, cause in faults:
        cluster.traffic.fault = fault
        preview = stack.preview(check=False)
        assert cause in messages(preview)
        assert "Traceback" not in messages(preview)
        assert not changes(preview)
