"""`hourlyPrice` serves every cost, and nothing without a price passes `maxMonthlyCost`."""

import json
from pathlib import Path

import pulumi
import pytest
from pytest import approx

from components import WorkloadPool
from components.commands.review.preview import STATED_PRICE
from components.plan.alerts import policy_inputs
from tests.mocks import POOL as NODE_POOL
from tests.mocks import run, run_cluster
from tests.provider.cases import LOOKUPS
from tests.unit.commands.review.previews import NODE, OUR_POOL, POOL, reviewed, step
from tests.unit.plans import ZONE, plan, pool, problems

B200 = "a4-highgpu-8g"
ELSEWHERE = {"location": "mars-north1-a"}
PRICED_SYSTEM = {"systemPool": {"hourlyPrice": 0.1}}


def auto(**gpus):
    return {"autoProvisioning": True, "limits": {"cpu": 1000, "memoryGb": 20_000, "gpus": gpus}}


WITH_B200 = auto(**{"nvidia-b200": 16})


def write(**settings):
    Path("Pulumi.dev.yaml").write_text(json.dumps({"config": {"location": ZONE, **settings}}))


@pytest.mark.parametrize(
    ("unpriced", "advice", "followed"),
    [
        (pool(B200), "costs an hour, to pools.p.", pool(B200, hourlyPrice=90)),
        (pool("n9-standard-4"), "no price for n9-standard-4", pool("n9-standard-4", hourlyPrice=1)),
        (ELSEWHERE | pool(), "to pools.p, systemPool.", PRICED_SYSTEM | pool(hourlyPrice=1)),
        (WITH_B200, "Take that type out of limits", auto()),
        (WITH_B200 | pool(B200, hourlyPrice=30, spot=True), "on an on-demand pool", pool(B200, hourlyPrice=90)),
        (ELSEWHERE | PRICED_SYSTEM | auto(), "Turn auto-provisioning off", {"autoProvisioning": False, "limits": None}),
        (
            {"existing": {"cluster": "c"}} | pool(B200, adopt="theirs"),
            "to pools.p.",
            pool(B200, adopt="theirs", hourlyPrice=90),
        ),
    ],
)
def test_what_has_no_price_is_refused_and_the_advice_works(gke_zero, unpriced, advice, followed):
    write(maxMonthlyCost=10**6, **unpriced)
    refused = gke_zero("check")
    assert refused.status == 1
    assert "maxMonthlyCost: cannot be enforced." in refused.err and advice in refused.err
    write(maxMonthlyCost=10**6, **unpriced | followed)
    passed = gke_zero("check", "--json")
    assert passed.status == 0 and json.loads(passed.out)["monthlyMax"] > 0


def test_a_pool_that_can_have_no_node_needs_no_price():
    empty = {"p": {"adopt": "theirs", "machineType": B200, "fixedNodes": 0}}
    assert plan(existing={"cluster": "c"}, pools=empty, maxMonthlyCost=500).over_cost_limit is None


@pytest.mark.parametrize(("price", "message"), [(0, "too small"), ("$90", "expected a number"), (True, "not a number")])
def test_a_wrong_price_is_refused(price, message):
    (problem,) = problems(**pool(hourlyPrice=price))
    assert problem.startswith("pools.p.hourlyPrice:") and message in problem


def test_the_preview_holds_the_limit_at_the_stated_price():
    settings = {"location": ZONE, "maxMonthlyCost": 5000}
    with pytest.raises(pulumi.RunError, match="cannot be enforced"):
        run_cluster(settings | pool(B200, maxNodes=64))
    with pytest.raises(pulumi.RunError, match=r"Lower maxNodes on p \(\$4,204,800\)"):
        run_cluster(settings | pool(B200, maxNodes=64, hourlyPrice=90))


def test_the_ceiling_prices_auto_provisioned_gpus_like_the_pool_that_has_them():
    with_gpus, without = (plan(**limits, **pool(B200, hourlyPrice=90)).cost for limits in (WITH_B200, auto()))
    # Two auto-provisioned nodes cost what the pool's two do.
    assert with_gpus.total.maximum == approx(without.total.maximum)
    assert with_gpus.auto_provisioned.maximum > 2 * 90 * 730 > without.auto_provisioned.maximum


def test_check_the_alert_and_fits_use_it(gke_zero):
    settings = {"alerts": {}, **PRICED_SYSTEM, **pool(hourlyPrice=2.5, minNodes=1, taints=[], labels={"a": "b"})}
    write(**settings)
    report = json.loads(gke_zero("check", "--json").out)
    assert [report["pools"]["p"][key] for key in ("nodeHourly", "monthlyMin", "monthlyMax")] == [2.5, 1825, 3650]
    assert report["systemPool"]["nodeHourly"] == 0.1
    assert "states an hourlyPrice" in report["costNotes"][0]
    planned = plan(**settings)
    text = policy_inputs(planned.settings, planned.pools["p"], "c", [])["documentation"]["content"]
    assert "The stated price of one n2-standard-4 node is 2.50 US dollars an hour, or 1,825 a month" in text
    spec = {"nodeSelector": {"a": "b"}, "containers": [{"name": "c"}]}
    pod = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec})
    (fit,) = json.loads(gke_zero("fits", "-", "--json", stdin=pod).out)["workloads"]
    assert fit["uses"] == [{"pool": "p", "nodes": 1, "hourly": 2.5}]


def test_it_reaches_the_stack_and_never_google():
    def sent(**price):
        made = run_cluster({"location": ZONE, "systemPool": price, **pool(**price)})
        return {each.name: each.inputs for each in made.of(NODE_POOL)}, made.of(STATED_PRICE)

    (before, none), (after, records) = sent(), sent(hourlyPrice=3)
    assert (before, none) == (after, [])
    assert {each.name: each.inputs["hourlyPrice"] for each in records} == {"zero-system": 3, "zero-p": 3}


def test_the_record_of_a_lone_pool_changes_with_all_that_is_billed():
    def record(**edit):
        args = {"cluster": "prod", "location": "us-central1", "machine_type": B200, "max_nodes": 2, "hourly_price": 9}
        (made,) = run(lambda: WorkloadPool("train", args | edit), **LOOKUPS).of(STATED_PRICE)
        return json.dumps(made.inputs, sort_keys=True)

    edits = [{}, {"max_nodes": 3}, {"spot": True}, {"hourly_price": 8}]
    assert len({record(**edit) for edit in edits}) == len(edits)
    assert record(labels={"a": "b"}) == record()


def price(op, before, after=None):
    return step(op, STATED_PRICE, {"hourlyPrice": before}, after and {"hourlyPrice": after}, state={"custom": False})


@pytest.mark.parametrize(
    ("record", "before", "after"),
    [
        (price("create", 2), 4 * NODE, 5840),
        (price("update", 2, 3), 5840, 8760),
        (price("same", 2), 5840, 5840),
        (price("delete", 2), 5840, 4 * NODE),
        (price("update", 2, "[secret]"), 5840, None),
    ],
)
def test_review_has_it_before_and_after(record, before, after):
    review = reviewed(step("same", OUR_POOL, POOL), record)
    change = after and after - before
    assert review["monthlyMax"] == approx({"before": before, "after": after, "change": change}, abs=0.01)
    assert (review["changes"], review["disruptive"]) == ([], False)


def test_review_does_not_call_a_new_price_no_change_when_the_pool_is_left_out():
    review = reviewed(price("update", 2, 3), hidden_sames=5)
    assert review["monthlyMax"]["change"] is None
    assert review["costs"][0]["unknown"] == ("the preview leaves out its pool",)
