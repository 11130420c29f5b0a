import pytest

from components.commands.review.preview import CLUSTER, NAT, NODE_POOL
from components.commands.review.values import SECRET, UNKNOWN
from tests.unit.commands.review.previews import NODE, POOL, edited, reviewed, step

GROW = step("update", NODE_POOL, POOL, {"autoscaling.totalMaxNodeCount": 6})
CLUSTER_INPUTS = {
    "name": "prod",
    "location": "us-central1",
    "removeDefaultNodePool": True,
    "initialNodeCount": 1,
}
NAT_A_NODE = 0.0014 * 730


def amounts(before, after, change):
    return pytest.approx({"before": before, "after": after, "change": change}, abs=0.05)


def test_totals_count_pools_the_fee_and_nat():
    review = reviewed(step("same", CLUSTER, CLUSTER_INPUTS), step("same", NAT, {}), GROW)
    a_node = NODE + NAT_A_NODE
    assert review["monthlyMin"] == amounts(73 + a_node, 73 + a_node, 0)
    assert review["monthlyMax"] == amounts(73 + 4 * a_node, 73 + 6 * a_node, 2 * a_node)


def test_without_sames_only_the_change_is_known():
    review = reviewed(GROW, step("delete", NODE_POOL, POOL, name="old"), hidden_sames=5)
    assert review["monthlyMin"] == amounts(None, None, -NODE)
    assert review["monthlyMax"] == amounts(None, None, -2 * NODE)


PER_ZONE = edited(POOL, {"autoscaling": {"minNodeCount": 0, "maxNodeCount": 2}, "location": None})
TWO_ZONES = ["us-central1-a", "us-central1-b"]


@pytest.mark.parametrize(
    ("edits", "others", "fields", "zones"),
    [
        pytest.param({"location": "us-central1"}, [], {}, 3, id="a region has three"),
        pytest.param({"location": "us-central1", "nodeLocations": TWO_ZONES}, [], {}, 2, id="its own"),
        pytest.param({"cluster": "projects/p/locations/us-central1-a/clusters/c"}, [], {}, 1, id="a cluster's id"),
        pytest.param({}, [], {"config": {"gcp:zone": "us-central1-a"}}, 1, id="the provider's zone"),
        pytest.param({"cluster": UNKNOWN}, [{"nodeLocations": TWO_ZONES}], {}, 2, id="the only cluster's"),
        pytest.param(
            {},
            [{"location": "us-central1-f", "nodeLocations": TWO_ZONES[:1]}, {"name": "other"}],
            {},
            2,
            id="a zonal cluster's own and extra zones",
        ),
    ],
)
def test_limits_for_each_zone_are_multiplied_by_the_zones(edits, others, fields, zones):
    clusters = [step("same", CLUSTER, {**CLUSTER_INPUTS, **each}, name=str(each)) for each in others]
    review = reviewed(step("create", NODE_POOL, edited(PER_ZONE, edits)), *clusters, **fields)
    assert review["monthlyMax"]["change"] == pytest.approx(2 * zones * NODE, abs=0.05)


def test_a_pool_keeps_the_zones_that_gke_chose():
    live = {"location": "us-central1", "nodeLocations": TWO_ZONES}
    review = reviewed(step("update", NODE_POOL, PER_ZONE, {"autoscaling.maxNodeCount": 3}, outputs=live))
    assert review["monthlyMax"] == amounts(4 * NODE, 6 * NODE, 2 * NODE)


@pytest.mark.parametrize(
    "pools",
    [
        {"initialNodeCount": 2, "nodeConfig": POOL["nodeConfig"]},
        {"nodePools": [{"nodeCount": 1, "nodeConfig": POOL["nodeConfig"]}] * 2},
    ],
)
def test_pools_within_a_cluster_count(pools):
    review = reviewed(step("create", CLUSTER, {"location": "us-central1-a", **pools}))
    assert review["monthlyMin"] == amounts(0, 73 + 2 * NODE, 73 + 2 * NODE)


@pytest.mark.parametrize(
    "edits",
    [
        {"nodeConfig.machineType": UNKNOWN},
        {"nodeConfig.machineType": SECRET},
        {"nodeConfig.machineType": "a4-highgpu-8g"},
        {"nodeConfig.guestAccelerators": [{"type": UNKNOWN, "count": 1}]},
        {"nodeConfig": UNKNOWN},
        {"autoscaling.totalMaxNodeCount": UNKNOWN},
        {"autoscaling.totalMaxNodeCount": None},
        {"autoscaling": None, "nodeCount": UNKNOWN},
        {"autoscaling": {"maxNodeCount": 1}, "nodeLocations": UNKNOWN},
        {"location": UNKNOWN},
    ],
)
def test_what_cannot_be_priced_is_unknown_with_a_reason(edits):
    review = reviewed(step("create", NODE_POOL, edited(POOL, edits)), step("same", NAT, {}))
    assert review["monthlyMax"] == amounts(0, None, None)
    assert review["costs"][0]["unknown"]


def test_unknown_pools_within_a_cluster_have_no_price():
    review = reviewed(step("create", CLUSTER, {"location": "us-central1", "nodePools": UNKNOWN}))
    assert review["monthlyMax"]["after"] is None


def test_unknown_values_that_no_price_depends_on_do_not_matter():
    edits = {"cluster": UNKNOWN, "nodeLocations": UNKNOWN, "nodeConfig.taints": [UNKNOWN], "version": SECRET}
    assert reviewed(step("create", NODE_POOL, edited(POOL, edits)))["monthlyMax"] == amounts(0, 4 * NODE, 4 * NODE)


def test_an_unpriced_pool_that_stays_as_it_is_hides_only_the_totals():
    unpriced = edited(POOL, {"nodeConfig.machineType": "a4-highgpu-8g", "autoscaling.totalMinNodeCount": 0})
    review = reviewed(GROW, step("update", NODE_POOL, unpriced, {"nodeConfig.labels.a": "b"}, name="b200"))
    assert review["monthlyMin"] == amounts(NODE, NODE, 0)
    assert review["monthlyMax"] == amounts(None, None, 2 * NODE)
