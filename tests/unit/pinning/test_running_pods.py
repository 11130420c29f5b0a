"""Trying a change to pools on the running pods."""

import json
import shlex
from dataclasses import replace

import pytest

from components.gke.replacement import Effect
from components.pinning.running_pods import StrandsSystemPodError, confirm_pins_have_moved, try_update
from components.simulation.impact.changes import PoolChange
from components.simulation.impact.message import read_message
from tests.unit.cluster_builders import apart, daemon_set, mounts, thing, zonal_disk
from tests.unit.live_cluster import CLASS, GKES, OURS, A, B, C, LiveCluster, their_pool

ML = {"machineType": "n2-standard-8", "maxNodes": 3}
MAIN = {"adopt": "main", "machineType": "e2-standard-4", "minNodes": 1, "maxNodes": 3}
MANAGED = "components.gke.io/gke-managed-components=true:NoSchedule"
DEFAULT_CLASS = "cloud.google.com/default-compute-class-non-daemonset"
SYSTEM = {OURS: "system"}


def with_trainer(replicas=1, cpu="5", pool=ML, **settings):
    cluster = LiveCluster(pools={"ml": pool}, **settings)
    nodes = [cluster.node("ml") for _ in range(replicas)]
    cluster.run("ml/trainer", *nodes, cpu=cpu, **cluster.placements["ml"])
    return cluster


def advised_patch(message):
    *_, patch = shlex.split(next(line for line in message.splitlines() if "kubectl" in line))
    return json.loads(patch)["spec"]["template"]["spec"]


def refusal(cluster, **edits):
    with pytest.raises(StrandsSystemPodError) as raised:
        cluster.tried(**edits)
    return str(raised.value)


@pytest.mark.parametrize(
    "edit",
    [{}, {"maxNodes": 9}, {"minNodes": 1}, {"taints": []}, {"overrides": {"upgradeSettings": {"maxSurge": 2}}}],
    ids=str,
)
def test_a_change_that_no_pod_can_notice_needs_no_look(edit):
    update = with_trainer().update(pools={"ml": ML | edit, "new": ML})
    assert not (update.may_affect_pods or update.may_change_defaults)


@pytest.mark.parametrize(
    ("before", "after", "effect"),
    [
        ({}, {"diskSizeGb": 200}, Effect.RECREATE_NODES),
        ({"resourceLabels": {"team": "a"}}, {}, Effect.RECREATE_NODES),
        ({}, {"spot": True}, Effect.REPLACE),
        ({"spot": True}, {}, Effect.REPLACE),
        ({"localSsds": 1}, {}, Effect.REPLACE),
        ({"reservation": "mine"}, {}, Effect.REPLACE),
        ({}, {"nodeServiceAccount": "other@p.iam.gserviceaccount.com"}, Effect.REPLACE),
        ({"nodeServiceAccount": "other@p.iam.gserviceaccount.com"}, {}, Effect.REPLACE),
        ({"overrides": {"nodeConfig": {"metadata": {"a": "1"}}}}, {}, Effect.REPLACE),
    ],
    ids=str,
)
def test_an_edit_that_takes_nodes_counts_their_pods(before, after, effect):
    cluster = with_trainer(2, pool=ML | before)
    changes = cluster.update(pools={"ml": ML | after}).changes
    assert {each.name: each.effect for each in changes if each.may_affect_pods} == {"ml": effect}
    assert cluster.message(pools={"ml": ML | after}).startswith("Running pods: this restarts 2 pods on 2 nodes.\n")


def test_a_pool_that_shrinks_under_a_pod_strands_it():
    message = with_trainer().message(pools={"ml": ML | {"machineType": "n2-standard-4"}})
    assert message.splitlines() == [
        "Running pods: this strands ml/trainer, and restarts 1 pod on 1 node.",
        "Pool ml: strands ml/trainer, and restarts 1 pod on 1 node.",
        "  Deployment ml/trainer: 1 pod would stay Pending: an empty n2-standard-4 node of ml is 1080m CPU short.",
        "    Give the pool larger nodes.",
    ]
    (pool,) = read_message(f"warning: {message}\n").pools
    assert (pool.name, pool.strands, pool.expects_restarts, len(pool.details)) == ("ml", True, True, 2)


def test_smaller_nodes_are_fine_while_the_pool_can_add_enough_of_them():
    cluster = LiveCluster(pools={"ml": ML})
    cluster.run("ml/web", *[cluster.node("ml")] * 4, cpu="1800m", **cluster.placements["ml"])
    small = ML | {"machineType": "n2-standard-4"}
    assert "strands" not in cluster.message(pools={"ml": small | {"maxNodes": 2}})
    assert "2 pods would stay Pending: the pool ml is full" in cluster.message(pools={"ml": small | {"maxNodes": 1}})

    cluster.items.append(daemon_set("agent", "500m"))  # It takes room on each new node.
    message = cluster.message(pools={"ml": small | {"maxNodes": 2}})
    assert "Raise its maxNodes to 3." in message
    assert "strands" not in cluster.message(pools={"ml": small})


def test_pods_are_repacked_before_one_is_called_stranded():
    cluster = LiveCluster(pools={"ml": ML | {"maxNodes": 2}})
    first, second = cluster.node("ml"), cluster.node("ml")
    cluster.run("ml/a-small", first, second, cpu="1500m", **cluster.placements["ml"])
    cluster.run("ml/large", first, cpu="3", **cluster.placements["ml"])
    assert "strands" not in cluster.message(pools={"ml": {"machineType": "n2-standard-4", "maxNodes": 2}})


def test_a_lower_maximum_strands_pods_only_once_they_restart():
    message = with_trainer(3).message(pools={"ml": ML | {"maxNodes": 1}})
    assert message.startswith("Running pods: this strands ml/trainer.\n")
    assert "2 pods would stay Pending once restarted: the pool ml is full at its maximum of 1 node" in message
    assert "Raise its maxNodes to 3." in message
    assert "this affects no running pod." in with_trainer(2).message(pools={"ml": ML | {"maxNodes": 2}})


def test_pods_that_keep_apart_need_a_node_each():
    cluster = LiveCluster(pools={"ml": ML})
    nodes = [cluster.node("ml") for _ in range(3)]
    cluster.run("ml/db", *nodes, affinity=apart({"app": "db"}), **cluster.placements["ml"])
    assert "Raise its maxNodes to 3." in cluster.message(pools={"ml": ML | {"maxNodes": 1}})


@pytest.mark.parametrize(("effect", "when"), [("NoSchedule", " once restarted"), ("NoExecute", "")])
def test_a_new_taint_comes_with_a_patch_that_keeps_the_workloads_own_tolerations(effect, when):
    cluster = with_trainer()
    own = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": 20}
    cluster.run(
        "ml/web", cluster.node("ml"), nodeSelector={OURS: "ml"}, tolerations=[own, {"key": OURS, "value": "ml"}]
    )
    message = cluster.message(pools={"ml": ML | {"taints": [f"team=ml:{effect}"]}})
    assert (
        f"Deployment ml/web: 1 pod would stay Pending{when}: on the pool ml as it will be, it does not tolerate"
        in message
    )
    assert "run this before `up`:\n    kubectl -n ml patch deployment/web --type=merge" in message
    tolerations = advised_patch(message.partition("Deployment ml/web")[2])["tolerations"]
    assert (tolerations[0], tolerations[-1]["key"], len(tolerations)) == (own, "team", 3)


def test_a_workload_with_another_place_is_shut_out_and_not_stranded():
    cluster = LiveCluster([their_pool("main"), their_pool("other")], pools={"main": MAIN})
    node = cluster.node("main")
    cluster.run("shop/web", node)
    cluster.run("shop/report", node, kind="Job", nodeSelector={GKES: "main"})
    cluster.run("shop/logs", node, kind="DaemonSet")
    message = cluster.message(pools={"main": MAIN | {"taints": ["db=true:NoSchedule"]}})
    assert message.startswith("Running pods: this strands shop/report, and shuts out shop/web and shop/logs.\n")
    assert "Deployment shop/web: 1 pod would move to another pool once restarted" in message
    assert "add this to its pod spec before `up`" in message
    assert "kubectl -n shop patch daemonset/logs" in message


def test_a_pod_that_had_no_place_already_is_not_blamed_on_an_edit_that_leaves_it_running():
    cluster = LiveCluster(pools={"ml": ML})
    cluster.run("ml/stale", cluster.node("ml"), nodeSelector={OURS: "ml"})
    assert "affects no running pod" in cluster.message(pools={"ml": ML | {"labels": {"a": "b"}}})
    assert "strands ml/stale" in cluster.message(pools={"ml": ML | {"diskSizeGb": 200}})


def test_labels_that_we_do_not_model_stay_on_recreated_nodes_and_hardware_labels_follow_the_edit():
    cluster = LiveCluster(pools={"ml": ML})
    node, tolerations = cluster.node("ml", labels={"nvidia.com/late": "yes"}), cluster.placements["ml"]["tolerations"]
    cluster.run("ml/late", node, nodeSelector={"nvidia.com/late": "yes"}, tolerations=tolerations)
    cluster.run("ml/n2", node, nodeSelector={"cloud.google.com/machine-family": "n2"}, tolerations=tolerations)
    message = cluster.message(pools={"ml": ML | {"machineType": "e2-standard-8"}})
    assert "this strands ml/n2, and restarts 2 pods" in message
    assert "kubectl" not in message
    assert "does not tolerate the taint kubernetes.io/arch" in cluster.message(
        pools={"ml": ML | {"machineType": "t2a-standard-8"}}
    )
    assert "Not checked: whether they fit" in cluster.message(pools={"ml": ML | {"machineType": "n9-standard-2"}})


def test_a_dropped_zone_strands_a_pod_whose_disk_is_there():
    cluster = LiveCluster(location="us-central1", zones=(A, B, C), pools={"ml": ML})
    node = cluster.node("ml", C)
    cluster.items += zonal_disk("data", C)
    cluster.run("default/db", node, kind="StatefulSet", volumes=mounts("data"), **cluster.placements["ml"])
    cluster.run("default/web", node, **cluster.placements["ml"])
    message = cluster.message(pools={"ml": ML | {"zones": [A]}})
    assert "this strands default/db, and restarts 2 pods on 1 node." in message
    assert f"Keep {C} in the pool's zones." in message


def test_a_renamed_pool_is_advised_before_any_other_and_a_gpu_pool_is_not():
    gpu = {"machineType": "g2-standard-8", "maxNodes": 1}
    cluster = LiveCluster(pools={"gpu": gpu, "big": ML | {"machineType": "n2-standard-16"}, "ml": ML})
    cluster.run("ml/trainer", cluster.node("ml"), cpu="5", **cluster.placements["ml"])
    kept = {name: pool for name, pool in cluster.settings["pools"].items() if name != "ml"}
    message = cluster.message(pools=kept | {"train": ML})
    assert (
        "the pool ml is deleted.\n    Keep the pool, or move it to the pool train: run this right after `up`" in message
    )
    assert advised_patch(message)["nodeSelector"] == {OURS: "train"}
    assert "move it to the pool big" in cluster.message(pools=kept)


def test_a_pod_that_selects_gkes_name_is_stranded_by_a_replacement():
    cluster = LiveCluster(pools={"ml": ML | {"taints": []}})
    cluster.run("ml/web", cluster.node("ml"), nodeSelector={GKES: "zero-ml-1a2b3c4"})
    message = cluster.message(pools={"ml": ML | {"taints": [], "spot": True}})
    assert "the pool ml is replaced under a new name" in message
    assert advised_patch(message) == {"nodeSelector": {GKES: None, OURS: "ml"}}


def test_advice_on_classes_replaces_the_old_selector_and_leaves_warm_pods_out():
    cluster = LiveCluster(pools={"a": ML}, classes={"fast": {"pools": ["a"]}})
    node = cluster.node("a")
    cluster.run("default/web", node, **cluster.placements["fast"])
    cluster.run("gke-zero-warm/a", node, kind="Job", **cluster.placements["a"])
    renamed = cluster.message(classes={"quick": {"pools": ["a"]}})
    assert advised_patch(renamed)["nodeSelector"] == {CLASS: "quick"}
    assert "gke-zero-warm" not in renamed
    assert advised_patch(cluster.message(classes=None))["nodeSelector"] == {CLASS: None, OURS: "a"}

    joining = with_trainer().message(classes={"fast": {"pools": ["ml"]}})
    assert advised_patch(joining)["nodeSelector"] == {CLASS: "fast"}


def test_a_namespaces_default_class_is_tried_though_no_pool_changes():
    classes = {"fast": {"pools": ["a"]}}
    cluster = LiveCluster(pools={"a": ML, "b": ML}, classes=classes)
    cluster.run("shop/web", cluster.node("b"), **cluster.placements["b"])
    assert cluster.tried().impact is None
    assert cluster.calls == ["/api/v1/namespaces"]
    message = cluster.message(classes={"fast": {"pools": ["a"], "namespaces": ["shop"]}})
    assert "shop/web: 1 pod would stay Pending once restarted: its namespace gets the default class fast" in message


def test_a_class_that_admission_added_goes_with_the_namespaces_default():
    cluster = LiveCluster(pools={"a": ML}, classes={"fast": {"pools": ["a"], "namespaces": ["shop"]}})
    owned = {"annotations": {"gke-zero/owner": "1"}}
    cluster.items.append(thing("Namespace", "shop", labels={DEFAULT_CLASS: "fast"}, metadata=owned))
    cluster.run("shop/web", cluster.node("a"), cpu="5", admitted=cluster.placements["fast"])
    assert "affects no running pod" in cluster.message(classes={"quick": {"pools": ["a"], "namespaces": ["shop"]}})
    assert "its namespace loses its default class fast" in cluster.message(classes={"fast": {"pools": ["a"]}})


def test_workloads_past_the_twentieth_are_named_without_a_cause():
    cluster = LiveCluster(pools={"ml": ML})
    node = cluster.node("ml")
    for number in range(22):
        cluster.run(f"ml/app-{number:02}", node, **cluster.placements["ml"])
    message = cluster.message(pools={})
    assert "ml/app-04 and 17 more, and restarts 22 pods" in message
    assert message.endswith("\n  Also stranded: Deployment ml/app-20, Deployment ml/app-21.")


def on_our_system_pool(**settings):
    cluster = LiveCluster([their_pool("main")], **settings)
    node = cluster.node("system")
    cluster.run(
        "kube-system/kube-dns", node, pin=SYSTEM, tolerations=[{"key": MANAGED.partition("=")[0], "operator": "Exists"}]
    )
    return cluster, cluster.run("kube-system/add-on", node, cpu="1200m", pin=SYSTEM)


@pytest.mark.parametrize(
    ("pool", "cause"),
    [({"taints": [MANAGED]}, "does not tolerate the taint"), ({"machineType": "e2-medium"}, "260m CPU short")],
)
def test_a_pinned_pod_may_not_lose_its_place_unless_it_is_unpinned_first(pool, cause):
    cluster, _ = on_our_system_pool()
    message = refusal(cluster, systemPool=pool)
    assert message.startswith("kube-system/add-on would have nowhere to run after this change: ")
    assert cause in message

    unpinned = {"systemPool": pool, "systemWorkloads": {"exclude": ["add-on"]}}
    assert cluster.tried(**unpinned).waiting == {"system"}
    with pytest.raises(StrandsSystemPodError, match="Its pin has not moved"):
        confirm_pins_have_moved(cluster, cluster.update(**unpinned))
    assert "only the pins turned off" in refusal(
        cluster, systemPool=pool, systemWorkloads={"pin": False, "budget": False}
    )


def test_the_system_pool_goes_only_if_every_pin_can_move():
    cluster, add_on = on_our_system_pool()
    theirs = {"cluster": "prod", "systemPool": "main"}
    verdict = cluster.tried(existing=theirs)
    assert (verdict.waiting, verdict.impact.stranded) == (set(), [])
    add_on["spec"]["paused"] = True
    assert "it is paused" in refusal(cluster, existing=theirs)


def test_a_pin_that_only_old_pods_still_have_lets_their_pool_go_but_not_change_under_them():
    cluster, add_on = on_our_system_pool(systemWorkloads={"exclude": ["add-on"]})
    add_on["metadata"]["annotations"] = {}
    add_on["spec"]["template"]["spec"] = {**add_on["spec"]["template"]["spec"], "nodeSelector": {}}
    assert cluster.tried(existing={"cluster": "prod", "systemPool": "main"}).impact.stranded == []
    with pytest.raises(StrandsSystemPodError, match="add-on would have nowhere to run"):
        confirm_pins_have_moved(cluster, cluster.update(systemPool={"taints": [MANAGED]}))


def test_another_stacks_pins_stay_where_they_are():
    cluster, _ = on_our_system_pool()
    cluster.holders["kube-system"] |= {"mark": "another"}
    assert "the pool system is deleted" in refusal(cluster, existing={"cluster": "prod", "systemPool": "main"})
    cluster.holders["kube-system"] |= {"mark": "dev-1a2b3c", "stack": "gke-zero/before-the-rename"}
    assert not cluster.tried(existing={"cluster": "prod", "systemPool": "main"}).impact.stranded


@pytest.mark.parametrize("pools", [{}, {"web": ML | {"taints": [], "spot": True}}], ids=["removed", "replaced"])
def test_a_workload_pool_stays_while_existing_system_pool_names_it(pools):
    cluster = LiveCluster(
        [their_pool("main")], existing={"cluster": "prod", "systemPool": "main"}, pools={"web": ML | {"taints": []}}
    )
    cluster.settings["existing"]["systemPool"] = "zero-web-1a2b3c4"
    cluster.run("kube-system/kube-dns", cluster.node("web"), pin={GKES: "zero-web-1a2b3c4"})
    for pin in (True, False):  # With no pins, the setting would be left naming a pool that is gone.
        with pytest.raises(AssertionError, match="this update deletes or replaces zero-web-1a2b3c4"):
            cluster.update(pools=pools, systemWorkloads={"pin": pin})
    assert not cluster.tried(pools=pools, existing={"cluster": "prod", "systemPool": "main"}).impact.stranded


def test_a_pool_that_the_pins_leave_changes_after_they_have_and_is_not_released_unnoticed():
    cluster = LiveCluster(
        [their_pool("main")], existing={"cluster": "prod", "systemPool": "main"}, pools={"main": MAIN}
    )
    cluster.run("kube-system/kube-dns", cluster.node("main"), pin={GKES: "main"})
    tainted = {"main": MAIN | {"taints": ["app=true:NoSchedule"]}}
    assert cluster.tried(existing={"cluster": "prod"}, pools=tainted).waiting == {"main"}
    assert cluster.tried(pools={"main": MAIN | {"image": "ubuntu"}}).waiting == set()
    assert cluster.tried(pools={}).pinned_pools_released == ["main"]
    assert cluster.tried(pools={}, existing={"cluster": "prod"}).pinned_pools_released == []


def test_a_system_pod_with_no_pin_is_protected_too():
    off = {"pin": False, "budget": False}
    cluster = LiveCluster([their_pool("main", taints=[{"key": "a", "effect": "NO_SCHEDULE"}])], systemWorkloads=off)
    cluster.run("kube-system/kube-dns", cluster.node("system"))
    message = refusal(cluster, systemPool={"taints": [MANAGED]})
    assert "kube-system/kube-dns would have nowhere to run" in message
    assert "unpin" not in message


def test_a_refusal_names_the_pool_that_the_pins_would_move_to():
    web = ML | {"taints": []}
    cluster = LiveCluster(
        [their_pool("main")], existing={"cluster": "prod", "systemPool": "main"}, pools={"main": MAIN, "web": web}
    )
    cluster.run("kube-system/kube-dns", cluster.node("main"), cpu="2", pin={GKES: "main"})
    to_web = {"cluster": "prod", "systemPool": "zero-web-1a2b3c4"}
    pools = {"main": MAIN, "web": web | {"machineType": "n2-standard-2"}}
    assert "an empty n2-standard-2 node of web is" in refusal(cluster, existing=to_web, pools=pools)


def test_a_pool_with_no_mark_is_not_taken_for_ours_where_another_stack_holds_the_pins():
    cluster, _ = on_our_system_pool()
    cluster.holders["kube-system"] = {"token": "t", "stack": "gke-zero/other", "component": "zero"}
    update = cluster.update(existing={"cluster": "prod", "systemPool": "main"})
    (gone,) = (each for each in update.changes if each.planned is None)
    unmarked = PoolChange(replace(gone.today, labels=SYSTEM), None)
    changes = [unmarked if each is gone else each for each in update.changes]
    assert try_update(cluster, replace(update, changes=changes)).impact.pools == []
