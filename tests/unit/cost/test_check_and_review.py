"""`check` prices a stack's settings, and `review` the resources that it registers. They must agree."""

import json
from pathlib import Path

import pytest

from tests.mocks import run_cluster
from tests.unit.commands.review.previews import reviewed, step
from tests.unit.plans import ZONE, pool

WARM = {"warm": {"nodes": 2, "days": ["mon", "tue"], "start": "08:00", "hours": 9}}
LIMITS = {"autoProvisioning": True, "limits": {"cpu": 64, "memoryGb": 512}}
STACKS = {
    "plain": pool(minNodes=1),
    "regional": {"location": "us-central1", **pool(maxNodes=40, spot=True)},
    "warm hours": pool(**WARM),
    "spare nodes": pool(spare=1),
    "spare nodes in warm hours": pool(maxNodes=5, spare=1, hourlyPrice=2.5, warm=WARM["warm"] | {"spare": 4}),
    "a fallback": {"limits": LIMITS["limits"], "classes": {"work": {"pools": ["p"], "fallback": ["n4"]}}} | pool(),
    "a stated price": pool(hourlyPrice=2.5, **WARM) | {"systemPool": {"hourlyPrice": 0.1}},
    "no price": pool("a4-highgpu-8g"),
    "limits": LIMITS | pool(),
    "limits that cap a pool": LIMITS | pool(maxNodes=100, hourlyPrice=2.5, **WARM),
    "limits that cap warm hours": LIMITS | pool("n2-standard-32", maxNodes=4, **WARM),
    "limits that leave an unpriced pool no node": LIMITS | pool("a4-highgpu-8g"),
    "limits on GPUs": LIMITS | {"limits": LIMITS["limits"] | {"gpus": {"nvidia-l4": 4}}} | pool("g2-standard-4"),
}


@pytest.mark.parametrize("settings", STACKS.values(), ids=STACKS)
def test_check_and_review_give_the_same_costs(gke_zero, settings):
    settings = {"location": ZONE, **settings}
    Path("Pulumi.dev.yaml").write_text(json.dumps({"config": settings}))
    result = gke_zero("check", "--json")
    assert result.status == 0, result.err
    check = json.loads(result.out)
    review = reviewed(
        *(
            step("create", each.type, each.inputs, name=each.name, state={"parent": each.request.parent})
            for each in run_cluster(settings).resources
        )
    )
    line = next(each for each in review["costs"] if each["name"] == "p")
    for amount in ("monthlyMin", "monthlyMax"):
        assert review[amount]["after"] == pytest.approx(check[amount], abs=0.01)
        assert line[amount]["after"] == pytest.approx(check["pools"]["p"][amount], abs=0.01)
