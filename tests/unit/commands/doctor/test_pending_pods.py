"""Why did this pod wake no pool?"""

import json

import pytest

from components.commands.doctor.diagnosis import diagnose
from components.commands.doctor.gcloud_pools import pools_from_gcloud
from components.commands.doctor.pools_input import read_pools
from components.common.errors import InputError
from tests.unit.cluster_builders import (
    GPU,
    NOW,
    POOL,
    ZONE,
    ago,
    autoscaler_status,
    daemon_set,
    dump,
    gcloud_pool,
    group,
    mounts,
    needs,
    node,
    node_affinity,
    pod,
    snapshot,
    static_pod,
    zonal_disk,
)

SYSTEM = "gke-prod-system-00000000-s1"
FULL = [node(SYSTEM, "system"), pod("filler", SYSTEM, cpu="2")]
DEDICATED = [{"key": "team", "value": "db", "effect": "NO_SCHEDULE"}]
POOLS = [
    gcloud_pool("db", labels={"role": "db"}, taints=DEDICATED),
    gcloud_pool("gpu", "g2-standard-8", accelerators=[{"acceleratorType": "nvidia-l4", "acceleratorCount": "1"}]),
]
ANYWHERE = [{"operator": "Exists"}]
PREDICATE = "no.scale.up.mig.failing.predicate"


def answers(*items, pools=POOLS):
    return diagnose(snapshot(*FULL, *items), NOW, pools_from_gcloud("f", json.dumps(pools))).pending


def for_db(name="p", **fields):
    return pod(name, **{"nodeSelector": {"role": "db"}, "tolerations": ANYWHERE} | fields)


def db_group(size, most, **fields):
    return autoscaler_status(group("gke-prod-db-11111111", size, 0, most, **fields))


STOCKOUT = {"status": "Backoff", "backoffInfo": {"errorCode": "QUOTA_EXCEEDED"}}
MISSING = {
    "a toleration": ([for_db(tolerations=[])], "db", PREDICATE, "the taint team=db:NoSchedule"),
    "a selector": ([for_db(nodeSelector={"role": "db", "disk": "ssd"})], "db", PREDICATE, "needs disk=ssd"),
    "room beside the DaemonSets": (
        [for_db(cpu="3800m"), daemon_set("logs", "300m"), daemon_set("gpu", "2", nodeSelector={POOL: "gpu"})],
        "db",
        PREDICATE,
        "180m CPU short, with 3620m CPU beside its DaemonSets",
    ),
    "room beside daemons seen only as pods": (
        [for_db(cpu="3800m"), pod("d", SYSTEM, owner="DaemonSet/d"), static_pod("proxy", SYSTEM)],
        "db",
        PREDICATE,
        "80m CPU short",
    ),
    "a GPU": ([for_db(requests={GPU: "1"})], "db", PREDICATE, f"its nodes have no {GPU}"),
    "a second GPU": (
        [pod("p", requests={GPU: "2"}, tolerations=ANYWHERE)],
        "gpu",
        PREDICATE,
        f"1 {GPU} short",
    ),
    "GKE's own taint": ([pod("p", requests={GPU: "1"})], "gpu", PREDICATE, f"the taint {GPU}=present"),
    "the disk's zone": (
        [for_db(volumes=mounts("d")), *zonal_disk("d", "us-central1-f")],
        "db",
        PREDICATE,
        f"its volume needs {ZONE}=us-central1-f",
    ),
    "priority": ([for_db(priority=-11)], None, None, "priority"),
    "the maximum": ([for_db(), db_group(0, 0)], "db", "no.scale.up.mig.skipped", "at its maximum of 0 nodes"),
    "backoff": (
        [for_db(), db_group(0, 3, scaleUp=STOCKOUT)],
        "db",
        "no.scale.up.in.backoff",
        "QUOTA_EXCEEDED",
    ),
    "autoscaling": (
        [pod("p", nodeSelector={POOL: "system"}), db_group(0, 3)],
        "system",
        "no.scale.up.mig.skipped",
        "does not autoscale",
    ),
}


@pytest.mark.parametrize(("items", "pool", "reason", "phrase"), MISSING.values(), ids=MISSING)
def test_the_nearest_pool_and_what_is_missing(items, pool, reason, phrase):
    (answer,) = answers(*items)
    assert (answer.finding, answer.wakes, answer.pool, answer.reason) == (True, False, pool, reason)
    assert [phrase in each for each in answer.missing] == [True]
    assert answer.fix


ROOMY = node("b")
REFUSED = {"conditions": [{"type": "PodScheduled", "reason": "Unschedulable", "message": "too many disks"}]}
ON_SYSTEM = node_affinity({"matchFields": [needs("metadata.name", "In", SYSTEM)]})
OTHERS = {
    "it should wake one": ([for_db()], False, "fits a new node of db and should wake it."),
    "the limits are unknown": ([pod("p")], False, "unless the pool is at its maximum"),
    "the pool is growing": (
        [for_db(), db_group(1, 1, scaleUp={"status": "InProgress"})],
        False,
        "is growing",
    ),
    "it fits already": ([ROOMY, pod("p")], False, "fits on b"),
    "the scheduler knows more": ([ROOMY, pod("p", status=REFUSED)], True, "too many disks"),
    "another scheduler": ([ROOMY, pod("p", schedulerName="volcano")], False, "volcano"),
    "a gate": ([pod("p", schedulingGates=[{"name": "kueue"}])], False, "gate kueue"),
    "preemption": ([pod("p", status={"nominatedNodeName": SYSTEM})], False, "preempted"),
    "a DaemonSet's pod": ([pod("p", owner="DaemonSet/d", affinity=ON_SYSTEM)], True, "100m CPU short"),
}


@pytest.mark.parametrize(("items", "finding", "phrase"), OTHERS.values(), ids=OTHERS)
def test_other_reasons_to_be_pending(items, finding, phrase):
    (answer,) = answers(*items)
    assert answer.finding == finding
    assert phrase in answer.message


def test_only_pods_that_still_want_a_node_are_listed():
    assert answers(pod("p", SYSTEM, phase="Pending"), pod("q", deleted=ago(seconds=1)), pod("r", phase="Failed")) == []


def test_pods_of_one_controller_that_differ_get_their_own_answers():
    disks = zonal_disk("d0", "us-central1-a") + zonal_disk("d1", "us-central1-f")
    found = answers(*disks, *(for_db(f"p{n}", volumes=mounts(f"d{n}")) for n in range(2)))
    assert [each.wakes for each in found] == [True, False]


def test_a_running_node_stands_for_its_pool_in_every_zone_without_its_passing_taints():
    cordoned = node("gke-prod-db-11111111-x", "db", taints=["node.kubernetes.io/unschedulable"], unschedulable=True)
    status = autoscaler_status(group("gke-prod-db-11111111", 1, 0, 1), group("gke-prod-db-22222222", 0, 0, 1, "z"))
    (answer,) = answers(cordoned, status, pod("p", volumes=mounts("d")), *zonal_disk("d", "z"), pools=[])
    assert (answer.wakes, answer.pool) == (True, "db")


def test_without_pools_it_asks_for_them():
    report = diagnose(snapshot(*FULL, for_db(), db_group(0, 3)), NOW)
    assert report.pending[0].fix.startswith("Pools at zero cannot be seen")
    assert "would add: db" in report.not_checked[-1].message
    assert diagnose(snapshot(pod("p")), NOW).pending[0].message == "No pool is known."


def test_an_auto_named_pool_answers_to_both_of_its_names():
    pools = {"nodePools": [gcloud_pool("db-3fa9c01", labels={"gke-zero/pool": "db"})]}
    (answer,) = answers(pod("p", nodeSelector={POOL: "db-3fa9c01"}), pools=pools)
    assert (answer.wakes, answer.pool) == (True, "db")


@pytest.mark.parametrize(
    "text",
    [
        "[{",
        "[3]",
        dump(node("a")),
        json.dumps([gcloud_pool("a", accelerators=[{}])]),
        json.dumps([gcloud_pool("a", accelerators=[{"acceleratorType": {"a": 1}, "acceleratorCount": 1}])]),
        json.dumps([gcloud_pool("a", diskSizeGb=float("inf"))]).replace("Infinity", "1e999"),
        json.dumps([gcloud_pool("a", diskSizeGb="large")]),
        json.dumps([gcloud_pool("a", labels={"a": 1})]),
    ],
    ids=["cut off", "numbers", "a dump", "a missing field", "a mapping", "infinity", "a wrong number", "a wrong label"],
)
def test_a_bad_list_of_pools(text):
    with pytest.raises(InputError, match=r"(?s)f is not a list of node pools.*gcloud container node-pools list"):
        pools_from_gcloud("f", text)


def test_a_mistyped_pool():
    (answer,) = answers(pod("p", nodeSelector={POOL: "gpus"}))
    assert answer.fix == "No pool named gpus is known. Did you mean gpu? Create it, or correct the selector."


@pytest.mark.parametrize("prefix", ["gke-zero:", "infra:", ""])
@pytest.mark.parametrize("name", ["Pulumi.dev.yaml", "stack.yaml"])
def test_a_stack_file_describes_pools_whatever_its_prefix(tmp_path, name, prefix):
    pools = "{db: {machineType: n2-standard-4, maxNodes: 2}}"
    (tmp_path / name).write_text(f"config:\n  {prefix}location: us-central1-a\n  {prefix}pools: {pools}\n")
    assert [described.spec.name for described in read_pools(str(tmp_path / name), [])] == ["system", "db"]
