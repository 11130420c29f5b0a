"""Under auto-provisioning, a pool's pods go only to that pool."""

import json
from pathlib import Path

import pytest
import yaml

from components import WorkloadPool
from components.nodepool.placement import NO_AUTO_PROVISIONING_LABEL as LABEL
from tests.mocks import POOL, run
from tests.their_pools import ZONES, described_cluster, facts_of
from tests.unit.commands.test_import import DB, EXISTING, LOOKUP, MAIN, db
from tests.unit.plans import plan, pool

ON = {"autoProvisioning": True, "limits": {"cpu": 256, "memoryGb": 1024}}
FOUND = facts_of(MAIN, DB, clusterAutoscaling={"enabled": True})


def may_get_a_new_pool(placement):
    """WorkloadSeparationTaintsAndLabels of GKE's autoscaler: each selected key of the user's must be tolerated."""
    tolerated = {(each["key"], each["value"]) for each in placement["tolerations"] if "Prefer" not in each["effect"]}
    own = [pair for pair in placement["nodeSelector"].items() if pair[0].startswith("gke-zero/")]
    return tolerated.issuperset(own)


@pytest.mark.parametrize("cluster", [ON, {"found": FOUND, "existing": EXISTING}])
@pytest.mark.parametrize(
    ("taints", "needs_the_label"),
    [(None, True), (["gke-zero/pool=p:NoExecute"], True), (["team=ml:NoSchedule"], False), ([], False)],
)
def test_no_placement_asks_for_a_new_pool(cluster, taints, needs_the_label):
    made, without = plan(**cluster, **pool(taints=taints)), plan(**pool(taints=taints))
    placement = made.placements["p"]
    assert not may_get_a_new_pool(placement.manifest())
    assert placement.node_selector.items() <= made.planned["p"].inputs["nodeConfig"]["labels"].items()
    assert (placement != without.placements["p"]) == needs_the_label
    assert without.placements["p"].node_selector == {"gke-zero/pool": "p"}


def test_a_pool_in_a_class_needs_no_label():
    made = plan(**ON, **pool(), classes={"c": {"pools": ["p"]}})
    assert LABEL not in made.pools["p"].labels
    assert not may_get_a_new_pool(made.placements["p"].manifest())


def test_an_adopted_pool_gets_the_label_with_our_taint():
    assert LABEL not in plan(**db() | {"found": FOUND}).pools["db-pool"].labels
    made = plan(**db(taints=["team=ml:NoSchedule", "gke-zero/pool=db-pool:NoSchedule"]) | {"found": FOUND})
    assert not may_get_a_new_pool(made.placements["db-pool"].manifest())


def test_the_preview_of_an_existing_cluster_asks_for_the_label_that_placement_needs():
    def warnings(**settings):
        return [str(each) for each in plan(**settings).warnings if LABEL in each.message]

    (warning,) = warnings(found=FOUND, existing=EXISTING, **pool())
    assert warning.startswith("pools.p.labels: the cluster has auto-provisioning")
    followed = {"existing": EXISTING, **pool(labels={LABEL: "true"})}
    assert warnings(found=FOUND, **followed) == warnings(**ON, **pool()) == []
    assert plan(**followed).placements == plan(found=FOUND, **followed).placements


def test_the_file_that_import_writes_gives_new_pools_the_label(gke_zero):
    described = described_cluster(MAIN, autoscaling={"enableNodeAutoprovisioning": True})
    file = gke_zero("import", stdin=json.dumps(described)).out
    Path("Pulumi.prod.yaml").write_text(file.replace("pools: {}", "pools: {p: {machineType: e2-medium, maxNodes: 1}}"))
    assert not may_get_a_new_pool(yaml.safe_load(gke_zero("placement", "p").out))


def test_a_pool_on_its_own_and_its_warm_pods_get_the_label_from_the_lookup():
    args = {"cluster": "prod", "location": ZONES[0], **pool(warm={"start": "08:00", "hours": 8})["pools"]["p"]}
    made = run(lambda: WorkloadPool("p", args), getCluster=LOOKUP | {"clusterAutoscalings": [{"enabled": True}]})
    (sent,) = made.of(POOL)
    (warm,) = (each for each in made.resources if each.type.endswith("WarmHours"))
    assert warm.inputs["placement"]["nodeSelector"].items() <= sent.inputs["nodeConfig"]["labels"].items()
    assert not may_get_a_new_pool(warm.inputs["placement"])
