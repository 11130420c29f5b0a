"""Whether a pool suits the system pods, and that the preview, `doctor` and `import` agree on it."""

import pytest

from components.commands.doctor.inventory import Inventory
from components.commands.importing.stack_file import import_cluster
from components.gke.labels import MANAGED_COMPONENTS_KEY, Taint
from components.gke.system_workloads import Addons, addons_seen
from components.nodepool.model import Gpu, Image, Pool, Provisioning
from components.pinning.load import Demand
from components.pinning.room import add_if_all_fit
from components.pinning.system_pool import Reason, objections
from components.simulation.scheduler import Scheduler
from tests.their_pools import ZONES, described_cluster, described_pool, facts_of
from tests.unit.cluster_builders import autoscaler_status, group, node, pod, snapshot
from tests.unit.plans import plan, problems

MANAGED = Taint(MANAGED_COMPONENTS_KEY, "true")


@pytest.mark.parametrize(
    ("fields", "calico", "reasons"),
    [
        ({}, True, []),
        ({"image": Image.WINDOWS}, False, [Reason.WINDOWS]),
        ({"gvisor": True}, False, [Reason.GVISOR]),
        ({"machine_type": "t2a-standard-4"}, False, [Reason.MACHINE_TAINT]),
        ({"machine_type": "t2a-standard-4", "arm_taint": False}, False, []),
        ({"gpu": Gpu("nvidia-tesla-t4", 1)}, False, [Reason.MACHINE_TAINT]),
        ({"taints": (MANAGED,)}, False, []),
        ({"taints": (MANAGED,)}, True, [Reason.CALICO_TAINT]),
        ({"taints": (Taint("a", "b", "PreferNoSchedule"),)}, False, []),
        ({"provisioning": Provisioning.FLEX_START}, False, [Reason.INTERRUPTIBLE]),
        (
            {"taints": (Taint("a", "b"),), "provisioning": Provisioning.SPOT, "machine_type": "e2-micro"},
            False,
            [Reason.TAINT, Reason.INTERRUPTIBLE, Reason.TOO_SMALL],
        ),
    ],
)
def test_the_reasons_against_a_pool_in_order(fields, calico, reasons):
    pool = Pool(**{"name": "p", "machine_type": "n1-standard-4", "max_nodes": 3, **fields})
    assert [each.reason for each in objections(pool, Demand.idle(Addons(calico=calico), []))] == reasons


@pytest.mark.parametrize(
    ("pools", "chosen"),
    [
        ({"a": ("e2-standard-16", 3), "b": ("e2-standard-2", 1)}, "b"),
        ({"a": ("e2-standard-16", 3), "b": ("e2-micro", 1)}, "a"),
        ({"a": ("e2-standard-16", 1), "b": ("e2-standard-2", 0)}, "a"),
        ({"a": ("e2-standard-2", 1), "core": ("e2-standard-4", 1)}, "core"),
        ({"a": ("e2-standard-4", 1, "spot")}, None),
    ],
)
def test_import_and_doctor_pick_the_same_pool(pools, chosen):
    described, items, groups = [], [], []
    for name, (machine, least, *spot) in pools.items():
        config = {"machineType": machine, "spot": bool(spot)}
        described.append(described_pool(name, config=config, autoscaling={"minNodeCount": least}))
        labels = {"node.kubernetes.io/instance-type": machine, "cloud.google.com/gke-spot": str(bool(spot)).lower()}
        items.append(node(f"gke-prod-{name}-1a2b3c4d-aaaa", name, labels=labels))
        groups.append(group(f"gke-prod-{name}-1a2b3c4d", 1, least, 10))
    config = import_cluster(described_cluster(*described), "the file").config
    assert config.get("gke-zero:systemPool", {}).get("adopt") == chosen
    assert Inventory(snapshot(*items, autoscaler_status(*groups))).system_pool == chosen


def test_a_pool_that_has_the_pins_stays_the_system_pool_on_spot():
    spot = node("n", "a", labels={"cloud.google.com/gke-spot": "true"})
    dns = pod("kube-system/kube-dns-a", "n", nodeSelector={"cloud.google.com/gke-nodepool": "a"})
    assert Inventory(snapshot(spot, node("m", "main"), dns)).system_pool == "a"


def test_an_existing_system_pool_must_suit_calico_too():
    taint = {"key": MANAGED_COMPONENTS_KEY, "value": "true", "effect": "NO_SCHEDULE"}
    main = described_pool("main", config={"taints": [taint]})
    stack = {"location": ZONES[0], "existing": {"cluster": "prod", "systemPool": "main"}}
    assert not plan(found=facts_of(main), **stack).problems
    (problem,) = problems(found=facts_of(main, networkPolicy={"enabled": True}), **stack)
    assert f"main is tainted {MANAGED}" in problem


def test_the_newest_kubelet_is_found_by_number():
    assert addons_seen([], ["v1.35.9-gke.1", "v1.35.10-gke.1", ""]).version == "v1.35.10-gke.1"


def test_room_is_counted_node_by_node_and_taken_all_or_none():
    def pods(*cpus):
        return snapshot(node("far"), *(pod(f"p{at}", "far", cpu=cpu) for at, cpu in enumerate(cpus))).pods

    pool = Scheduler(snapshot(node("a", cpu="1"), node("b", cpu="1")).nodes)
    assert not add_if_all_fit(pool, pods("600m", "600m", "600m"))
    assert add_if_all_fit(pool, pods("600m", "600m"))
    assert not add_if_all_fit(pool, pods("600m"))
