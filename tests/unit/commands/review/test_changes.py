import json

import pytest

from components.commands.review.preview import CLUSTER, NAT, NODE_POOL, PIN
from components.commands.review.report import review_preview
from components.commands.review.values import UNKNOWN
from components.gke.replacement import Effect, effect
from tests.unit.commands.review.previews import (
    OUR_CLUSTER,
    OUR_PIN,
    OUR_POOL,
    POOL,
    TAINT,
    edited,
    preview,
    reviewed,
    step,
    verdicts,
)

CLUSTER_INPUTS = {"name": "prod", "location": "us-central1", "datapathProvider": "ADVANCED_DATAPATH"}
PIN_INPUTS = {
    "namespace": "kube-system",
    "workload": "kube-dns",
    "nodeSelector": {"a": "b"},
    "kubeconfig": "k",
}


def summary(*steps):
    return reviewed(*steps)["changes"][0]["summary"]


@pytest.mark.parametrize(
    ("field", "value", "kind", "setting"),
    [
        ("nodeConfig.machineType", "n2-standard-8", "nodes-recreated", "machineType"),
        ("nodeConfig.machineType", UNKNOWN, "nodes-recreated", "machineType"),
        ("nodeConfig.resourceLabels.team", "ml", "nodes-recreated", "resourceLabels.team"),
        ("nodeConfig.gvnic.enabled", True, "nodes-recreated", "overrides.nodeConfig.gvnic.enabled"),
        ("nodeConfig.nextYearsField", 1, "nodes-recreated", "overrides.nodeConfig.nextYearsField"),
        ("nodeConfig", UNKNOWN, "nodes-recreated", "overrides.nodeConfig"),
        ("version", "1.36", "nodes-recreated", "version"),
        ("nodeConfig.taints", [{**TAINT, "value": "web"}], "pods-shut-out", "taints"),
        ("nodeConfig.taints", [{**TAINT, "value": UNKNOWN}], "pods-shut-out", "taints"),
        ("nodeConfig.taints", [TAINT, {"key": "k", "effect": "PREFER_NO_SCHEDULE"}], "harmless", "taints"),
        ("nodeConfig.taints", None, "harmless", "taints"),
        ("nodeConfig.labels.tier", "gold", "harmless", "labels.tier"),
        ("autoscaling.totalMaxNodeCount", 2, "harmless", "maxNodes"),
    ],
)
def test_an_update_names_its_setting(field, value, kind, setting):
    old = edited(POOL, {"nodeConfig.labels.gke-zero/pool": "main"})
    review = reviewed(step("update", OUR_POOL, old, {field: value}))
    assert verdicts(review) == [(kind, [f"pools.main.{setting}"])]
    assert review["disruptive"] is (kind != "harmless")


@pytest.mark.parametrize(
    ("field", "old", "new", "kind"),
    [
        ("nodeConfig.labels.tier", "gold", "silver", "pods-shut-out"),
        ("nodeConfig.labels.tier", "", None, "pods-shut-out"),
        ("nodeLocations", ["us-central1-a", "us-central1-b"], ["us-central1-a"], "nodes-removed"),
        ("nodeLocations", ["us-central1-a"], UNKNOWN, "nodes-removed"),
        ("nodeLocations", ["us-central1-a"], ["us-central1-b", "us-central1-a"], "harmless"),
        ("nodeCount", 3, 0, "nodes-removed"),
        ("nodeCount", 3, UNKNOWN, "nodes-removed"),
        ("nodeCount", 3, 4, "harmless"),
        ("version", "1.35", None, "harmless"),
    ],
)
def test_a_plain_pool_names_the_providers_field(field, old, new, kind):
    review = reviewed(step("update", NODE_POOL, edited(POOL, {field: old}), {field: new}))
    assert verdicts(review) == [(kind, [field])]


def test_taints_are_explained_in_kubectls_spelling():
    evicting = step("update", OUR_POOL, POOL, {"nodeConfig.taints": [{**TAINT, "effect": "NO_EXECUTE"}]})
    [cause] = reviewed(evicting)["changes"][0]["causes"]
    assert (cause["before"], cause["after"]) == ("team=ml:NoSchedule", "team=ml:NoExecute")
    assert "evicted at once" in summary(evicting)
    assert "keep it from zero" in summary(step("update", OUR_POOL, POOL, {"nodeConfig.taints": []}))


def test_the_providers_diff_decides_which_edits_count():
    edits = {"nodeConfig.diskSizeGb": 100, "autoscaling.totalMaxNodeCount": 9, "nodeConfig.__defaults": ["x"]}
    diff = {"autoscaling.totalMaxNodeCount": {"kind": "update"}}
    assert verdicts(reviewed(step("update", OUR_POOL, POOL, edits, detailedDiff=diff))) == [
        ("harmless", ["pools.db.maxNodes"])
    ]


@pytest.mark.parametrize(
    "reported",
    [{"detailedDiff": {'nodeConfig["machineType"]': {"kind": "update"}}}, {"diffReasons": ["nodeConfig"]}],
)
def test_drift_that_up_will_undo_is_a_change(reported):
    live = edited(POOL, {"nodeConfig.machineType": "n2-standard-32", "nodeConfig.imageType": "COS_CONTAINERD"})
    [change] = reviewed(step("update", OUR_POOL, POOL, outputs=live, **reported))["changes"]
    assert (change["kind"], [cause["before"] for cause in change["causes"]]) == (
        "nodes-recreated",
        ["n2-standard-32"],
    )


def test_a_replacement_blames_only_what_forces_it_and_still_reports_taints():
    edits = {
        "name": "db-2",
        "nodeConfig.spot": True,
        "nodeConfig.diskSizeGb": 50,
        "nodeConfig.taints": [{**TAINT, "key": "k"}],
    }
    replaced = step("replace", OUR_POOL, {**POOL, "name": "db-1"}, edits, replaceReasons=["nodeConfig"])
    assert verdicts(reviewed(replaced)) == [
        ("pool-replaced", ["pools.db.spot"]),
        ("pods-shut-out", ["pools.db.taints"]),
    ]


def test_a_worked_out_field_blames_the_setting_that_it_follows():
    gpus = [[{"type": "nvidia-l4", "count": count}] for count in (1, 2)]
    old = edited(POOL, {"nodeConfig.machineType": "g2-standard-4", "nodeConfig.guestAccelerators": gpus[0]})
    larger = {"nodeConfig.machineType": "g2-standard-24", "nodeConfig.guestAccelerators": gpus[1]}
    assert verdicts(reviewed(step("replace", OUR_POOL, old, larger))) == [
        ("pool-replaced", ["pools.db.machineType", "pools.db.gpu"])
    ]
    pinned = reviewed(step("update", OUR_POOL, POOL, {"version": "1.36", "management.autoUpgrade": False}))
    assert {setting for _, settings in verdicts(pinned) for setting in settings} == {"pools.db.version"}


def test_a_replacement_that_was_asked_for_blames_no_setting():
    replaced = step("replace", NODE_POOL, {**POOL, "name": "db-1"}, {"name": "db-2"})
    assert verdicts(reviewed(replaced)) == [("pool-replaced", [])]
    assert "--replace" in summary(replaced)


def test_a_pool_with_a_fixed_name_is_gone_first():
    replaced = step("replace", NODE_POOL, {**POOL, "name": "db"}, {"nodeConfig.spot": True})
    assert "gone before the new pool exists" in summary(replaced)


@pytest.mark.parametrize(
    "order",
    [
        ("create-replacement", "replace", "delete-replaced"),
        ("delete-replaced", "replace", "create-replacement"),
    ],
)
def test_the_three_steps_of_a_replacement_are_one_change(order):
    review = reviewed(*(step(op, OUR_POOL, POOL, {"nodeConfig.spot": True}) for op in order))
    assert verdicts(review) == [("pool-replaced", ["pools.db.spot"])]


def test_what_a_refresh_found_is_not_a_change():
    document = json.loads(preview(step("create", OUR_POOL, POOL, name="gone")))
    found = [step("delete", OUR_POOL, POOL, name="gone"), step("update", OUR_PIN, PIN_INPUTS)]
    document["steps"][:0] = [{**document["steps"][0], "op": "refresh"}, *found]
    [change] = review_preview(json.dumps(document).encode(), "preview.json").changes
    assert change.consequence == "is created."


def test_a_pool_on_its_own_has_no_prefix():
    alone = step("update", f"gke-zero:index:WorkloadPool${NODE_POOL}", POOL, {"nodeConfig.diskSizeGb": 50})
    assert verdicts(reviewed(alone)) == [("nodes-recreated", ["diskSizeGb"])]


@pytest.mark.parametrize(
    ("field", "value", "kind", "setting"),
    [
        ("enableShieldedNodes", True, "nodes-recreated", "overrides.enableShieldedNodes"),
        ("minMasterVersion", "1.36", "harmless", "version"),
        ("resourceLabels.team", "ml", "harmless", "resourceLabels.team"),
        ("enableL4IlbSubsetting", True, "may-disrupt", "overrides.enableL4IlbSubsetting"),
    ],
)
def test_a_cluster_update(field, value, kind, setting):
    assert verdicts(reviewed(step("update", OUR_CLUSTER, CLUSTER_INPUTS, {field: value}))) == [(kind, [setting])]


def test_a_pool_declared_within_a_cluster():
    pools = [[{"nodeConfig": {"machineType": name}}] for name in ("e2-medium", "e2-small")]
    update = step("update", CLUSTER, {**CLUSTER_INPUTS, "nodePools": pools[0]}, {"nodePools": pools[1]})
    assert verdicts(reviewed(update)) == [("nodes-recreated", ["nodePools[0].nodeConfig.machineType"])]


def test_deleting_a_protected_cluster_says_that_up_will_fail():
    deleted = step("delete", OUR_CLUSTER, {**CLUSTER_INPUTS, "deletionProtection": True})
    assert verdicts(reviewed(deleted)) == [("cluster-deleted", [])]
    assert "deletion protection is on" in summary(deleted)


@pytest.mark.parametrize(
    ("op", "edits", "kind"),
    [
        ("create", {}, "system-pods-restart"),
        ("delete", {}, "system-pods-restart"),
        ("update", {}, "system-pods-restart"),
        ("update", {"nodeSelector.a": "c", "kubeconfig": "new"}, "system-pods-restart"),
        ("update", {"nodeSelector": UNKNOWN}, "system-pods-restart"),
        *[("update", {key: "new"}, "harmless") for key in ("kubeconfig", "timeoutSeconds", "owner", "__provider")],
    ],
)
def test_which_changes_to_a_pin_restart_pods(op, edits, kind):
    [change] = reviewed(step(op, OUR_PIN, PIN_INPUTS, edits))["changes"]
    assert (change["kind"], change["name"]) == (kind, "kube-system/kube-dns")


@pytest.mark.parametrize(("cluster", "pin"), [(OUR_CLUSTER, OUR_PIN), (CLUSTER, PIN)])
def test_pins_in_a_new_cluster_disrupt_nothing(cluster, pin):
    review = reviewed(step("create", cluster, CLUSTER_INPUTS), step("create", pin, PIN_INPUTS, name="main/dns"))
    assert review["disruptive"] is False


def test_a_new_cluster_does_not_excuse_the_pins_of_another():
    other_pin = step("create", OUR_PIN, PIN_INPUTS, name="main-2/dns")
    assert reviewed(step("create", OUR_CLUSTER, CLUSTER_INPUTS), other_pin)["disruptive"] is True


def test_a_new_pod_range_is_not_harmless():
    subnet = "gke-zero:index:Cluster$gcp:compute/subnetwork:Subnetwork"
    ranges = [{"secondaryIpRanges": [{"ipCidrRange": cidr}]} for cidr in ("10.16.0.0/12", "10.32.0.0/12")]
    assert verdicts(reviewed(step("update", subnet, *ranges))) == [("network-interrupted", ["network"])]


def test_worst_first_and_what_is_not_ours_is_not_called_harmless():
    review = reviewed(
        step("delete", "gcp:sql/user:User", {}),
        step("delete", OUR_POOL, POOL, name="kept", state={"retainOnDelete": True}),
        step("read", CLUSTER, CLUSTER_INPUTS),
        step("create", OUR_PIN, PIN_INPUTS),
        step(
            "update",
            OUR_POOL,
            POOL,
            {"nodeConfig.diskSizeGb": 50, "nodeConfig.taints": [{**TAINT, "key": "k"}]},
        ),
        step("delete", f"gke-zero:index:Cluster${NAT}", {}),
        step("delete", OUR_POOL, POOL, name="old"),
    )
    assert [change["kind"] for change in review["changes"]] == [
        "pool-deleted",
        "network-interrupted",
        "nodes-recreated",
        "pods-shut-out",
        "system-pods-restart",
        "harmless",
        "not-judged",
    ]


@pytest.mark.parametrize(
    ("kind", "path", "expected"),
    [
        ("pool", "nodeConfig.guestAccelerators[0].count", Effect.REPLACE),
        ("pool", 'nodeConfig.labels["a.b/spot"]', Effect.IN_PLACE),
        ("pool", "nodeConfig", Effect.REPLACE),
        ("pool", "nodeConfig.localSsdCountX", Effect.RECREATE_NODES),
        ("cluster", "networkPolicy.enabled", Effect.RECREATE_NODES),
        ("cluster", "nodeConfig.spot", Effect.REPLACE),
        ("cluster", "nodePools", Effect.REPLACE),
        ("cluster", "nodePools[1].autoscaling", Effect.IN_PLACE),
    ],
)
def test_the_table_of_effects_reads_the_engines_paths(kind, path, expected):
    assert effect(kind, path) is expected
