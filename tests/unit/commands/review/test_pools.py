"""`review` on zones, limits by zone, adopted pools, and the guards that act when they are deleted."""

import pytest

from tests.unit.commands.review.previews import OUR_CLUSTER, OUR_POOL, POOL, edited, reviewed, step, urn, verdicts

A, B, C = (f"us-central1-{letter}" for letter in "abc")
REGIONAL = {**POOL, "location": "us-central1"}
BY_ZONE = {**REGIONAL, "autoscaling": {"minNodeCount": 1, "maxNodeCount": 3}}
DYNAMIC = "gke-zero:index:Cluster$pulumi-python:dynamic/gke-zero:"


def shown(review):
    return [
        (change["kind"], cause["setting"], cause["before"], cause["after"])
        for change in review["changes"]
        for cause in change["causes"]
    ]


def in_three_zones(type_, inputs, edits):
    return reviewed(step("update", type_, inputs, edits, outputs={**inputs, "nodeLocations": [A, B, C]}))


@pytest.mark.parametrize(
    ("type_", "inputs", "setting"),
    [(OUR_POOL, REGIONAL, "pools.db.zones"), (OUR_CLUSTER, {"location": "us-central1"}, "zones")],
)
def test_first_zones_are_set_against_those_that_gke_chose(type_, inputs, setting):
    fewer = in_three_zones(type_, inputs, {"nodeLocations": [A]})
    assert shown(fewer) == [("nodes-removed", setting, f"{A}, {B}, {C}", A)]
    for zones in ([A, B, C], [C, B, A], [A, B, C, "us-central1-f"]):
        assert verdicts(in_three_zones(type_, inputs, {"nodeLocations": zones})) == [("harmless", [setting])]
    assert verdicts(reviewed(step("update", type_, inputs, {"nodeLocations": [A]}))) == [("may-disrupt", [setting])]


def test_a_first_node_count_is_set_against_the_pools_size():
    fixed = edited(POOL, {"autoscaling": None})
    review = reviewed(step("update", OUR_POOL, fixed, {"nodeCount": 1}, outputs={**fixed, "nodeCount": 3}))
    assert review["changes"][0]["kind"] == "nodes-removed"


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"autoscaling.maxNodeCount": 4}, [("harmless", "pools.db.maxNodes", "9", "12")]),
        ({"autoscaling.minNodeCount": 0}, [("harmless", "pools.db.minNodes", "3", "0")]),
        (
            {"nodeLocations": [A], "autoscaling": {"minNodeCount": 3, "maxNodeCount": 9}},
            [("nodes-removed", "pools.db.zones", f"{A}, {B}, {C}", A)],
        ),
    ],
)
def test_limits_by_zone_are_shown_as_the_totals_that_the_settings_hold(edits, expected):
    assert shown(in_three_zones(OUR_POOL, BY_ZONE, edits)) == expected


def test_a_limit_that_drifted_is_shown_from_its_live_total():
    live = edited(BY_ZONE, {"autoscaling.maxNodeCount": 5, "nodeLocations": [A, B]})
    review = reviewed(step("update", OUR_POOL, BY_ZONE, outputs=live, diffReasons=["autoscaling"]))
    assert shown(review) == [("harmless", "pools.db.maxNodes", "10", "6")]


def adopted(op, pool, edits=None, **fields):
    state = {"retainOnDelete": True, "importID": f"prod/{pool}"}
    return step(op, OUR_POOL, {**POOL, "name": pool}, edits, state=state, **fields)


@pytest.mark.parametrize("has_update", [False, True])
@pytest.mark.parametrize("shows_replacement_steps", [False, True])
def test_another_adopt_lets_one_pool_go_and_takes_the_other(has_update, shows_replacement_steps):
    swap = {**adopted("replace", "p4"), "newState": adopted("same", "p5")["newState"]}
    update = adopted("update", "p5", {"nodeConfig.taints": [{"key": "new", "effect": "NO_SCHEDULE"}]})
    steps = [swap, *([update] if has_update else [])]
    if shows_replacement_steps:
        steps = [{**swap, "op": "import-replacement"}, *steps, {**adopted("delete", "p4"), "op": "delete-replaced"}]
    review = reviewed(*steps)
    assert [change["kind"] for change in review["changes"]] == ["pods-shut-out"] * has_update + ["harmless"] * 2
    assert ("harmless", "pools.db.adopt", "p4", "p5") in shown(review)


def test_another_import_deletes_a_pool_that_is_not_retained():
    old, new = (step("replace", OUR_POOL, POOL, state={"importID": name}) for name in "ab")
    assert [kind for kind, _ in verdicts(reviewed({**old, "newState": new["newState"]}))] == [
        "pool-deleted",
        "harmless",
    ]


def test_a_dropped_adopt_and_a_renamed_entry():
    released = adopted("delete", "p1", name="main-db-adopted")
    assert ("harmless", "pools.db.adopt", "p1", "(unset)") in shown(reviewed(released, step("create", OUR_POOL, POOL)))
    summaries = [change["summary"] for change in reviewed(released, adopted("import", "p1"))["changes"]]
    assert "Pool db stays in the stack, under another name." in summaries


def test_replacing_a_retained_pool_deletes_no_node():
    assert "keeps its nodes. Its name is then taken" in reviewed(adopted("replace", "p1"))["changes"][0]["summary"]


@pytest.mark.parametrize(
    ("guard", "pool", "pool_state", "drains"),
    [
        ("replace", "same", {}, False),
        ("delete", "same", {}, True),
        ("delete", "delete", {"retainOnDelete": True}, True),
        ("delete", "replace", {"parent": urn("gke-zero:index:WorkloadPool", "other")}, True),
        ("replace", "replace", {}, False),
        ("delete", "delete", {}, False),
        ("update", "same", {}, False),
    ],
)
def test_a_pool_guard_that_goes_without_its_pool_drains_it(guard, pool, pool_state, drains):
    review = reviewed(step(guard, f"{DYNAMIC}PoolGuard", {"pool": "a"}), step(pool, OUR_POOL, POOL, state=pool_state))
    (change,) = (each for each in review["changes"] if "PoolGuard" in each["urn"])
    assert (change["disruptive"], "cordoned" in change["summary"]) == (drains, drains)


def test_a_claim_that_is_replaced_on_the_same_cluster_takes_the_pins_off():
    def replaced(edits):
        return verdicts(reviewed(step("replace", f"{DYNAMIC}Claim", {"cluster": "a", "token": "t"}, edits)))

    assert (replaced({}), replaced({"cluster": "b"})) == ([("system-pods-restart", [])], [("harmless", [])])
