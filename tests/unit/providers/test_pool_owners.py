"""Whose a pool is, what comes off it when it is released, and what stops a rerun after a kill."""

from unittest import mock

import pytest

from components.common.errors import ClusterError
from components.gke.labels import Taint
from components.infra import own_pools
from components.infra.interrupted import RECOVERY_STEPS, refusal_of_a_rerun
from components.nodepool.model import Pool
from components.plan.cluster import plan_cluster
from components.providers import adoption
from components.settings.models import ClusterSettings
from components.simulation.impact.released import OUR_KEYS, released
from tests.mocks import POOL, ROOT
from tests.unit.cluster_builders import needs, node, node_affinity, pod, snapshot, thing
from tests.unit.live_cluster import CLASS, OURS, LiveCluster, their_pool

MADE, ADOPTED = "gke-zero/made-by", "gke-zero/adopted-by"


@pytest.fixture(autouse=True)
def dev_stack():
    with mock.patch.object(own_pools, "stack_name", return_value="gke-zero/dev"):
        yield


def live(gke_name, label, account=None, taints=(), **labels):
    labels = {OURS: label, **labels}
    return Pool(label, "e2-medium", gke_name=gke_name, labels=labels, taints=taints, service_account=account)


def made_by(mark, *pools, planned=("db",)):
    return own_pools.owner_of(mark, pools, planned, lambda pool: own_pools.is_named_as_of_cluster("zero", pool)).made


def test_a_new_mark_is_the_same_each_time_unless_a_pool_has_it():
    mark = own_pools.unused_mark("zero", [])
    assert mark == own_pools.unused_mark("zero", [live("a", "a", **{MADE: "other"})])
    assert mark.startswith("gke-zero-dev-zero-")
    assert own_pools.unused_mark("zero", [live("a", "a", **{ADOPTED: mark})]) != mark
    odd = own_pools.unused_mark("é/" * 80 + "a_b" * 40, [])
    assert len(odd) <= 63
    assert odd.replace("-", "").isalnum()
    assert odd.isascii()


def test_the_mark_outranks_the_name():
    assert not live("db-1a2b3c4", "db", **{ADOPTED: "mine"}).is_made_by_us
    assert not live("db-1a2b3c4", "db", **{ADOPTED: ""}).is_made_by_us
    mine, theirs = (live(f"zero-db-{end * 7}", "db", **{MADE: mark}) for end, mark in (("a", "mine"), ("b", "theirs")))
    assert made_by("mine", mine, theirs, live("main", "main", **{ADOPTED: "mine"})) == {mine.gke_name}


def test_a_pool_with_no_mark_yet_is_known_by_its_name_and_account():
    old, gone = live("zero-db-aaaaaaa", "db"), live("zero-gone-aaaaaaa", "gone")
    another = live("zero-db-bbbbbbb", "db", "zero-nodes-123456@p.iam.gserviceaccount.com")
    assert made_by("mine", old, gone, another, live("ml-db-ccccccc", "db")) == {old.gke_name, gone.gke_name}
    # Once any pool has the mark, only one that the upgrade has yet to reach is still guessed at.
    marked = live("zero-web-ddddddd", "web", **{MADE: "mine"})
    assert made_by("mine", old, gone, marked) == {old.gke_name, marked.gke_name}


def test_a_pool_that_another_has_adopted_is_refused():
    cluster = LiveCluster([their_pool("p1", labels={OURS: "one", ADOPTED: "other-1a2b3c"})])
    pools = {"two": {"adopt": "p1", "machineType": "e2-standard-4", "minNodes": 1, "maxNodes": 3}}
    (problem,) = plan_cluster(
        ClusterSettings.model_validate(cluster.settings | {"pools": pools}), cluster.facts
    ).problems
    assert f"pools.two.adopt: p1 has the label {ADOPTED}=other-1a2b3c, so another stack" in str(problem)


IN_A_CLASS = live(
    "apps", "db", taints=(Taint("own"), Taint(CLASS, "fast")), tier="gold", **{CLASS: "fast", ADOPTED: "m"}
)


@pytest.mark.parametrize(
    ("spec", "kept"),
    [
        ({}, {}),
        ({"nodeSelector": {OURS: "db"}}, {OURS: "db", ADOPTED: ""}),
        ({"affinity": node_affinity({"matchExpressions": [needs(CLASS, "In", "fast")]})}, {CLASS: "fast"}),
        ({"affinity": node_affinity({"matchExpressions": [needs(OURS, "NotIn", "gpu")]})}, {}),
    ],
    ids=["nothing", "selector", "affinity", "avoids another"],
)
def test_a_released_pool_keeps_only_the_labels_that_its_pods_select(spec, kept):
    after = released(IN_A_CLASS, OUR_KEYS, snapshot(node("n"), pod("web", "n", **spec)), [])
    assert (after.labels, after.taints) == ({"tier": "gold", **kept}, (Taint("own"),))


def test_a_class_that_only_admission_selected_or_that_the_user_wrote_is_told_apart():
    template = {"template": {"spec": {}}}
    shop = [
        thing("StatefulSet", "web", "default", spec=template),
        pod("web-0", "n", owner="StatefulSet/web", nodeSelector={CLASS: "fast"}),
    ]
    assert released(IN_A_CLASS, OUR_KEYS, snapshot(node("n"), *shop), []).labels == {"tier": "gold"}
    theirs = released(IN_A_CLASS, [OURS], snapshot(node("n")), [])
    assert (theirs.labels[CLASS], theirs.taints) == ("fast", IN_A_CLASS.taints)


def test_labels_stay_where_the_pods_cannot_be_seen_but_the_system_label_yields_to_our_system_pool():
    assert released(IN_A_CLASS, OUR_KEYS, None, []).labels == {**IN_A_CLASS.labels, ADOPTED: ""}
    pinned = snapshot(node("n"), pod("kube-system/dns", "n", nodeSelector={OURS: "system"}))
    assert released(live("apps", "system"), OUR_KEYS, pinned, [live("zero-system-1", "system")]).labels == {}


@pytest.mark.parametrize("added", [[OURS], [OURS, CLASS]])
def test_a_release_that_fails_stops_the_deletion_only_for_a_taint(added, capsys):
    props = {"pool": "projects/p/locations/l/clusters/c/nodePools/db", "mark": "m", "added": added}
    with mock.patch.object(adoption, "_release", side_effect=ClusterError("GKE's API answered 403.")):
        if CLASS in added:
            with pytest.raises(RuntimeError, match="node-pools update db --cluster c --location l --project p"):
                adoption.AdoptionProvider().delete("adoption", props)
        else:
            adoption.AdoptionProvider().delete("adoption", props)
            assert "keeps what gke-zero added to it. GKE's API answered 403." in capsys.readouterr().err


def test_only_a_pending_creation_of_ours_stops_a_rerun_and_the_steps_are_the_manuals():
    def refusal(operation, types):
        inputs = {"project": "p", "location": "l", "cluster": "c", "name": "zero-b-1"}
        resource = {"urn": f"urn:pulumi:dev::p::{types}::b", "type": POOL, "inputs": inputs}
        return refusal_of_a_rerun({"deployment": {"pending_operations": [{"type": operation, "resource": resource}]}})

    ours = f"gke-zero:index:WorkloadPool${POOL}"
    assert "creating projects/p/locations/l/clusters/c/nodePools/zero-b-1" in refusal("creating", ours)
    assert [refusal("updating", ours), refusal("creating", POOL), refusal_of_a_rerun({"deployment": None})] == [
        None
    ] * 3
    assert "\n".join(RECOVERY_STEPS) in (ROOT / "docs/day-two.md").read_text()
