"""Auto-provisioning, limits, versions and room on the system pool."""

from dataclasses import replace
from datetime import date
from itertools import product

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from components.cost.ceiling import ceiling
from components.cost.node_price import node_price
from components.gke.system_workloads import Addons
from components.infra.warnings import types_by_zone, unoffered
from components.nodepool.cluster import ClusterFacts, PoolOwner
from components.nodepool.limits import ClusterLimits, counted_resources, most_of
from components.nodepool.model import Pool
from components.nodepool.provider import from_provider
from components.plan.cluster import plan_cluster
from components.plan.cluster_inputs import with_identities
from components.plan.summary import summary_json
from components.settings.models import ClusterSettings
from tests.unit.live_cluster import LiveCluster
from tests.unit.plans import ZONE, plan, pool, problems, warnings

V34, V35 = "1.34.5-gke.1000", "1.35.3-gke.1943000"
HOLD = {"maintenance": {"start": "02:00", "exclusions": {"hold": {"scope": "noMinorOrNodeUpgrades"}}}}
CLOSED = {"controlPlaneEndpointsConfig": {"dnsEndpointConfig": {"allowExternalTraffic": False}}}


def auto(cpu=1024, memory=4096, **gpus):
    return {"autoProvisioning": True, "limits": {"cpu": cpu, "memoryGb": memory, "gpus": gpus}}


def exclusions(**by_name):
    return {"maintenance": {"start": "02:00", "exclusions": by_name}}


FREEZE = {"start": "2026-12-20", "end": "2027-01-05"}
REFUSED = [
    ({"autoProvisioning": True}, "limits: auto-provisioning needs limits on CPU and memory."),
    (
        {"overrides": {"clusterAutoscaling": {"enabled": True}}},
        "overrides.clusterAutoscaling.resourceLimits: auto-prov",
    ),
    ({"limits": auto()["limits"]}, "limits: GKE keeps limits only with auto-provisioning."),
    ({"autoProvisioning": True, "limits": {"cpu": 8}}, "limits.memoryGb: missing."),
    (
        {"autoProvisioning": True, "limits": {"cpu": 8, "memoryGb": 8, "gpus": {"cpu": 1}}},
        "limits.gpus.cpu: this is no",
    ),
    (
        auto() | {"overrides": {"clusterAutoscaling": {"enabled": True}}},
        "overrides.clusterAutoscaling.enabled: the setting",
    ),
    ({"existing": {"cluster": "c"}, "autoProvisioning": True}, "autoProvisioning: an existing cluster is not changed"),
    ({"version": V34, "nodeVersion": V35}, f"nodeVersion: {V35} is newer than the control plane"),
    ({"version": V35, **pool(version="1.35.4-gke.1")}, "pools.p.version: 1.35.4-gke.1 is newer than the control plane"),
    ({"version": 1.37, "systemPool": {"version": V34}}, f"systemPool.version: {V34} is 3 minor versions behind"),
    (
        {"existing": {"cluster": "c"}, "found": ClusterFacts(addons=Addons(version=V34)), "nodeVersion": V35},
        f"nodeVersion: {V35} is newer",
    ),
    (exclusions(a={"end": "2027-01-05"}), "maintenance.exclusions.a: noUpgrades needs a start and an end."),
    (exclusions(a=FREEZE | {"end": "2027-06-01"}), "maintenance.exclusions.a: noUpgrades can last 90 days."),
    (exclusions(a=FREEZE | {"end": "2026-01-05"}), "maintenance.exclusions.a: it ends before it starts."),
    (exclusions(a=FREEZE | {"end": "5 Jan"}), "maintenance.exclusions.a.end: '5 Jan' is not a date."),
    (exclusions(**dict.fromkeys("abcd", FREEZE)), "maintenance.exclusions: GKE takes 3 whose scope is noUpgrades."),
    (exclusions(**{f"e{n}": {"scope": "noMinorUpgrades"} for n in range(21)}), "maintenance.exclusions: 21 exclusions"),
    (HOLD | {"releaseChannel": "none"}, "maintenance.exclusions.hold: noMinorOrNodeUpgrades needs a release channel."),
    (
        {"systemPool": {"reserve": {"memory": 2}}},
        "systemPool.reserve.memory: 2 is not an amount as a pod would request",
    ),
    ({"systemPool": {"image": "windows"}}, "systemPool.image: the system pods need Linux."),
    (
        {"overrides": CLOSED, "systemWorkloads": {"pin": False}},
        "overrides.controlPlaneEndpointsConfig: this closes both",
    ),
]
WARNED_OF = [
    ({"releaseChannel": "none"}, "releaseChannel: none is closed to new customers"),
    ({"nodeVersion": V35}, f"nodeVersion: the release channel will upgrade the nodes past {V35}"),
    (HOLD | pool(version=1.35), "pools.p.version: 1.35 is partial"),
    (auto(**{"nvidia-l44": 1}), "limits: nvidia-l44 is not in our table of GPUs and TPUs. Did you mean nvidia-l4?"),
    (auto(cpu=8) | pool(minNodes=2), "limits: the pools' minimums take 10 vCPUs, over the limit of 8."),
    (auto(cpu=16) | pool("n2-standard-32"), "limits: the cluster's limits leave no room to start p."),
    (auto() | {"network": {"podCidr": "10.4.0.0/18"}}, "network.podCidr: 10.4.0.0/18 has 16,384 addresses"),
    ({"systemPool": {"maxNodes": 1, "reserve": {"cpu": 1}}}, "systemPool.maxNodes: 1 e2-standard-2 can hold"),
]


@pytest.mark.parametrize(("written", "expected"), REFUSED, ids=[expected[:60] for _, expected in REFUSED])
def test_is_refused(written, expected):
    (problem,) = problems(**written)
    assert problem.startswith(expected)


@pytest.mark.parametrize(("written", "expected"), WARNED_OF, ids=[expected[:60] for _, expected in WARNED_OF])
def test_is_warned_of(written, expected):
    (warning,) = warnings(**written)
    assert warning.startswith(expected)


def test_endpoints_may_close_where_we_need_none_or_one_stays_open():
    assert not plan(overrides=CLOSED, systemWorkloads={"pin": False, "budget": False}).problems
    assert not plan(overrides=CLOSED, authorizedNetworks=["203.0.113.0/24"]).problems


def test_auto_provisioned_nodes_get_our_account_and_secure_boot_however_it_is_turned_on():
    listed = [{"resourceType": name, "maximum": most} for name, most in (("cpu", 8), ("memory", 32), ("nvidia-l4", 2))]
    by_setting = plan(**auto(8, 32, **{"nvidia-l4": 2}))
    by_overrides = plan(overrides={"clusterAutoscaling": {"enabled": True, "resourceLimits": listed}})
    assert (by_setting.cluster_inputs, by_setting.cost) == (by_overrides.cluster_inputs, by_overrides.cost)
    defaults = with_identities(by_setting.cluster_inputs, "ours", "")["clusterAutoscaling"]["autoProvisioningDefaults"]
    assert (defaults["serviceAccount"], defaults["shieldedInstanceConfig"]["enableSecureBoot"]) == ("ours", True)
    theirs = plan(
        **auto(), overrides={"clusterAutoscaling": {"autoProvisioningDefaults": {"serviceAccount": "theirs"}}}
    )
    sent = with_identities(theirs.cluster_inputs, "ours", "")["clusterAutoscaling"]
    assert sent["autoProvisioningDefaults"]["serviceAccount"] == "theirs"


def test_limits_bound_the_addresses_the_system_pool_the_quota_and_the_cost():
    pools = {f"p{n}": {"machineType": "n2-standard-16", "maxNodes": 1000} for n in range(16)}
    assert problems(pools=pools)[0].startswith("network.nodeCidr")
    held = plan(pools=pools, **auto())
    assert held.warnings == []
    assert held.sizing.peak.cluster_nodes - held.sizing.peak.nodes == 1024 // 4
    assert summary_json(held)["quota"]["vcpus"]["n2"] == 1022
    # 1,024 vCPUs and 4,096 GB of n2, a boot disk for every four vCPUs, and the cluster's fee and NAT.
    assert held.cost.total.maximum == pytest.approx(730 * (1024 * 0.031611 + 4096 * 0.004237) + 2560 + 106, rel=0.01)


def test_auto_provisioned_gpus_cost_what_their_machines_do():
    cost = plan(**auto(8 * 208 + 2, 8 * 1872 + 8, **{"nvidia-h100-80gb": 64})).cost
    assert cost.auto_provisioned.maximum == pytest.approx(8 * 88.49 * 730, rel=0.02)


def test_what_auto_provisioning_may_make_without_a_price_is_unknown():
    cost = plan(**auto(**{"nvidia-b200": 8})).cost
    assert (cost.total.maximum, cost.total.minimum) == (None, plan().cost.total.minimum)
    assert cost.unknown == {"auto-provisioned nodes": "no price for nvidia-b200 in us-central1"}
    assert plan(**auto(), location="mars-north1-a").cost.auto_provisioned.maximum is None


TYPES = ["e2-standard-2", "n2-highmem-8", "c3-highcpu-22", "g2-standard-4", "g2-standard-24"]


@seed(1)
@settings(max_examples=40, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(TYPES), min_size=1, max_size=3), st.integers(1, 90), st.integers(1, 400), st.integers(0, 5)
)
def test_no_mix_of_nodes_within_the_limits_passes_the_bounds(types, cpu, memory, gpus):
    pools = [replace(from_provider({"nodeConfig": {"machineType": name}}), max_nodes=4) for name in types]
    limits = ClusterLimits({"cpu": cpu, "memory": memory, "nvidia-l4": gpus})
    uses, prices = (
        [counted_resources(each) for each in pools],
        [node_price(each, "us-central1").known for each in pools],
    )
    most_nodes, most_dollars = most_of(pools, limits, lambda _: 1), ceiling(pools, limits, "us-central1").with_pools
    for counts in product(range(5), repeat=len(pools)):
        used = {
            name: sum(n * each.get(name, 0) for n, each in zip(counts, uses, strict=True)) for name in limits.maximum
        }
        if all(used[name] <= most for name, most in limits.maximum.items()):
            assert sum(counts) <= most_nodes
            assert sum(n * price for n, price in zip(counts, prices, strict=True)) <= most_dollars + 0.01


def test_on_a_channel_a_version_is_the_control_planes_floor_and_nodes_follow_the_channel():
    for written, text in ((1.35, "1.35"), (1.4, "1.40")):
        made = plan(version=written, **pool())
        assert (made.cluster_inputs["minMasterVersion"], made.warnings) == (text, [])
        assert "version" not in made.planned["p"].inputs


def test_the_control_plane_can_go_first_and_then_one_pool():
    made = plan(version=V35, nodeVersion=V34, **HOLD, **pool(version=V35))
    assert [made.planned[name].inputs["version"] for name in ("system", "p")] == [V34, V35]
    assert all(each.inputs["management"]["autoUpgrade"] for each in made.planned.values())
    assert made.warnings == []
    assert not plan(version=1.35, nodeVersion=V35, **HOLD).problems
    assert "whether the nodes' versions suit" in plan(nodeVersion=V35).not_checked[0]


def test_an_exclusion_ends_on_its_date_or_with_support():
    holidays = {"start": date(2026, 12, 20), "end": "2027-01-05T09:00:00+01:00"}
    made = plan(**exclusions(holidays=holidays, hold={"scope": "noMinorUpgrades"}))
    hold, holidays = made.cluster_inputs["maintenancePolicy"]["maintenanceExclusions"]
    assert hold["exclusionOptions"] == {"scope": "NO_MINOR_UPGRADES", "endTimeBehavior": "UNTIL_END_OF_SUPPORT"}
    assert (holidays["startTime"], holidays["endTime"]) == ("2026-12-20T00:00:00Z", "2027-01-05T08:00:00Z")


def test_no_network_policy_runs_neither_calico_nor_dataplane_v2():
    addons = plan(networkPolicy="none").cluster.addons
    assert (addons.calico, addons.dataplane_v2) == (False, False)


def test_a_reserve_enters_the_system_pools_size():
    plain, roomy = plan(), plan(systemPool={"reserve": {"cpu": "2500m", "memory": "2Gi"}})
    assert (plain.system_pool.min_nodes, roomy.system_pool.min_nodes) == (1, 3)
    assert plan(systemPool={"reserve": {"memory": "20Gi"}}).system_pool.min_nodes == 5


def test_a_real_calico_cluster_that_our_estimate_finds_tight_is_accepted():
    tight = plan(
        networkPolicy="calico",
        systemPool={"machineType": "n2-highmem-2", "minNodes": 1, "maxNodes": 40},
        **pool(minNodes=1),
    )
    assert [warning.path for warning in tight.warnings] == [("systemPool", "minNodes")]


def test_existing_system_pool_may_be_another_stacks_but_not_our_own():
    ours = Pool("system", "e2-standard-4", 1, 3, labels={"gke-zero/pool": "system"}, gke_name="zero-system-1a2b3c4")
    existing = {"cluster": "c", "systemPool": ours.gke_name}

    def found(*made):
        return ClusterFacts(pools={ours.gke_name: ours}, owner=PoolOwner("mark", frozenset(made)))

    (problem,) = problems(found=found(ours.gke_name), existing=existing)
    assert problem.startswith("existing.systemPool: zero-system-1a2b3c4 is the system pool that this stack added")
    assert plan_cluster(ClusterSettings(location=ZONE, existing=existing), found()).problems == []


def test_a_misspelt_system_pool_gets_the_nearest_name():
    found = ClusterFacts(pools={"main-pool": Pool("main-pool", "e2-standard-4", gke_name="main-pool")})
    (problem,) = problems(found=found, existing={"cluster": "c", "systemPool": "main-poll"})
    assert problem == "existing.systemPool: the cluster has no pool main-poll. Did you mean main-pool?"


def test_a_workload_pool_that_holds_the_pins_is_judged_as_it_will_be_so_that_a_taint_can_be_undone():
    found = LiveCluster(**pool()).facts
    existing = {"cluster": "c", "systemPool": "zero-p-1a2b3c4"}
    assert "is tainted gke-zero/pool=p" in problems(found=found, existing=existing, **pool())[0]
    assert plan_cluster(ClusterSettings(location=ZONE, existing=existing, **pool(taints=[])), found).problems == []


def test_a_pools_name_hides_none_of_its_problems():
    wrong = {"machineType": "n2-standard-4", "maxNodes": 1, "diskSizeGb": 1, "spot": True, "flexStart": True}
    for name in ("gpu", "network", "version", "zones", "limits"):
        found = problems(pools={name: wrong}, releaseChannel="fast")
        assert {problem.partition(":")[0] for problem in found} == {
            f"pools.{name}.diskSizeGb",
            f"pools.{name}.flexStart",
            "releaseChannel",
        }


def test_each_zone_is_asked_for_its_pools_types_and_a_custom_one_by_its_family():
    made = plan(**pool("n2-custom-6-20480", zones=[ZONE, "us-central1-b"]))
    assert types_by_zone(made) == {ZONE: ["e2-standard-2", "n2-standard-4"], "us-central1-b": ["n2-standard-4"]}
    (warning,) = unoffered(made, ZONE, {"e2-standard-2"})
    assert warning.startswith("Pool p: us-central1-a does not offer n2-custom-6-20480")
