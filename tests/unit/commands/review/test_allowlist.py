"""`review` calls a change harmless only where it knows it to be."""

import pytest

from components.commands.review.markdown import as_markdown
from components.commands.review.preview import CLUSTER, NAT, NODE_POOL
from components.commands.review.report import review_preview
from tests.unit.commands.review.previews import (
    NODE,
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

UNDER, DYNAMIC = "gke-zero:index:Cluster$", "gke-zero:index:Cluster$pulumi-python:dynamic/gke-zero:"
DNS = "controlPlaneEndpointsConfig.dnsEndpointConfig.allowExternalTraffic"
IP = "controlPlaneEndpointsConfig.ipEndpointsConfig.enabled"
CIDRS = "masterAuthorizedNetworksConfig.cidrBlocks"
A, B = {"cidrBlock": "192.0.2.0/24"}, {"cidrBlock": "198.51.100.0/24"}
ZONAL = edited({"location": "us-central1-a", "minMasterVersion": "1.34"}, {DNS: True, IP: True, CIDRS: [A]})
CLASS = {"className": "fast", "nodePools": ["a", "b"], "moveBack": False}
WARM = {"pool": "db", "nodes": 3, "days": ["mon"], "start": "08:00", "hours": 24.0, "timeZone": "UTC"}


def kinds(*steps):
    return [kind for kind, _ in verdicts(reviewed(*steps))]


@pytest.mark.parametrize(
    "type_",
    [
        "gcp:sql/user:User",
        "kubernetes:core/v1:NamespacePatch",
        "gcp:serviceaccount/account:Account",
        "kubernetes:policy/v1:PodDisruptionBudget",
    ],
)
def test_a_users_resource_under_our_cluster_is_not_judged_and_the_headline_counts_it(type_):
    deleted = step("delete", UNDER + type_, {}, name="orders")
    assert (kinds(deleted), reviewed(deleted)["notJudged"]) == (["not-judged"], 1)
    alone, both = (preview(deleted, *more) for more in ([], [step("delete", OUR_POOL, POOL)]))
    assert as_markdown(review_preview(alone, "f")).startswith(
        "## Stack `dev`: 1 change not judged, which may disrupt\n"
    )
    assert as_markdown(review_preview(both, "f")).startswith("## Stack `dev`: 1 disruptive change, and 1 not judged\n")


@pytest.mark.parametrize(
    ("edits", "kind", "words"),
    [
        ({DNS: False}, "access-cut", "closes its DNS endpoint"),
        ({IP: False, CIDRS: None}, "access-cut", "closes its IP endpoint"),
        ({CIDRS: [{"cidrBlock": "192.0.2.0/25"}]}, "access-cut", "fewer addresses"),
        ({CIDRS: [A, B]}, "security-weakened", "more addresses"),
        ({CIDRS: [{**A, "displayName": "office"}]}, "harmless", "in place"),
        ({"addonsConfig.gcePersistentDiskCsiDriverConfig.enabled": False}, "add-on-removed", "loses an add-on"),
        ({"addonsConfig.httpLoadBalancing.disabled": True}, "add-on-removed", "loses an add-on"),
        ({"addonsConfig.gcsFuseCsiDriverConfig.enabled": True}, "harmless", "in place"),
        ({"minMasterVersion": "1.36"}, "control-plane-down", "kubectl fails"),
        ({"minMasterVersion": "1.35"}, "harmless", "already runs"),
        ({"minMasterVersion": "1.33"}, "harmless", "never downgrades"),
        ({"dnsConfig.clusterDns": "CLOUD_DNS"}, "may-disrupt", "no rule"),
        ({"releaseChannel.channel": "RAPID"}, "may-disrupt", "no rule"),
        ({"nextYearsField": 1}, "may-disrupt", "no rule"),
    ],
)
def test_an_update_of_a_cluster(edits, kind, words):
    outputs = {"masterVersion": "1.35.3-gke.1943000"}
    (change,) = reviewed(step("update", OUR_CLUSTER, ZONAL, edits, outputs=outputs))["changes"]
    assert change["kind"] == kind
    assert words in change["summary"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({}, {"nodeConfig.machineType": "c4a-standard-4"}, ["nodes-recreated", "pods-shut-out"]),
        ({}, {"nodeConfig.imageType": "WINDOWS_LTSC_CONTAINERD"}, ["nodes-recreated", "pods-shut-out"]),
        ({"nodeConfig.tags": ["a"]}, {"nodeConfig.tags": ["a", "b"]}, ["harmless"]),
        ({"nodeConfig.tags": ["a"]}, {"nodeConfig.tags": None}, ["may-disrupt"]),
        ({}, {"autoscaling": None}, ["pods-shut-out"]),
        ({}, {"version": "1.36", "management.autoUpgrade": False}, ["nodes-recreated", "security-weakened"]),
    ],
)
def test_an_update_of_a_pool(before, after, expected):
    assert kinds(step("update", OUR_POOL, edited(POOL, before), after)) == expected


def test_a_downgrade_is_called_one():
    (change,) = reviewed(step("update", NODE_POOL, {**POOL, "version": "1.35.3"}, {"version": "1.34.9"}))["changes"]
    assert "on an older version" in change["summary"]


def test_an_api_stays_on_unless_it_is_set_to_be_disabled():
    def deleted(**inputs):
        return reviewed(step("delete", f"{UNDER}gcp:projects/service:Service", inputs, name="main-iam"))["changes"][0]

    assert deleted(disableOnDestroy=False)["summary"] == "API main-iam leaves the stack, and stays on."
    assert deleted(disableOnDestroy=True)["kind"] == "not-judged"


@pytest.mark.parametrize(
    ("op", "type_", "inputs", "edits", "kind"),
    [
        ("update", UNDER + NAT, {}, {"natIps": ["a"]}, "not-judged"),
        ("update", OUR_PIN, {}, {"nextYearsField": 1}, "not-judged"),
        ("replace", OUR_PIN, {"cluster": "a"}, {"cluster": "b"}, "system-pods-restart"),
        ("create", f"{DYNAMIC}Class", CLASS, {}, "harmless"),
        ("update", f"{DYNAMIC}Class", CLASS, {"nodePools": ["b", "a"]}, "harmless"),
        ("update", f"{DYNAMIC}Class", CLASS, {"nodePools": ["a"]}, "pods-shut-out"),
        ("update", f"{DYNAMIC}Class", CLASS, {"moveBack": True}, "pods-moved"),
        ("delete", f"{DYNAMIC}Class", CLASS, {}, "pods-shut-out"),
        ("create", f"{DYNAMIC}NamespaceDefault", CLASS, {}, "pods-shut-out"),
        ("delete", f"{DYNAMIC}NamespaceDefault", CLASS, {}, "pods-shut-out"),
        ("update", f"{DYNAMIC}NamespaceDefault", CLASS, {"kubeconfig": "new"}, "harmless"),
        ("create", f"{UNDER}gcp:monitoring/alertPolicy:AlertPolicy", {}, {}, "harmless"),
    ],
)
def test_what_else_we_make(op, type_, inputs, edits, kind):
    assert kinds(step(op, type_, inputs, edits, name="main-x")) == [kind]


def test_a_class_in_a_new_cluster_disrupts_nothing():
    made = [step("create", OUR_CLUSTER, ZONAL), step("create", f"{DYNAMIC}NamespaceDefault", CLASS, name="main-x/n")]
    assert kinds(*made) == ["harmless", "harmless"]


def test_warm_hours_change_the_idle_cost():
    warm = step("create", f"{DYNAMIC}WarmHours", WARM)
    review = reviewed(step("same", OUR_POOL, POOL), warm)
    assert review["monthlyMin"]["change"] == pytest.approx(2 * NODE / 7, abs=0.01)
    assert review["monthlyMax"]["change"] == 0
    assert reviewed(warm, hidden_sames=1)["monthlyMin"]["change"] is None


def test_an_adoption_is_harmless_unless_it_adds_a_taint():
    kept, bare = {"retainOnDelete": True}, edited(POOL, {"nodeConfig.taints": None})
    live = edited(bare, {"nodeConfig.effectiveTaints": [TAINT]})

    def adopted(*taints):
        update = step("update", OUR_POOL, bare, {"nodeConfig.taints": [*taints]}, outputs=live, state=kept)
        return reviewed(step("import", OUR_POOL, bare, state=kept), update)

    assert "is adopted" in adopted(TAINT)["changes"][0]["summary"]
    assert (adopted(TAINT)["disruptive"], adopted(TAINT)["monthlyMax"]["change"]) == (False, 0)
    assert adopted(TAINT, {**TAINT, "key": "new"})["disruptive"]
    assert "keeps billing" in reviewed(step("delete", OUR_POOL, POOL, state=kept))["changes"][0]["summary"]


def test_an_update_that_shows_no_field_may_disrupt():
    review = reviewed(step("update", CLUSTER, ZONAL))
    assert (verdicts(review), review["disruptive"], review["notJudged"]) == ([("may-disrupt", [])], True, 1)
