"""A Pending pod against what the cluster reports, and the causes that the scheduler's filters do not show."""

import json

import pytest

from components.commands.doctor.diagnosis import diagnose
from components.commands.doctor.gcloud_pools import pools_from_gcloud
from tests.unit.cluster_builders import (
    GPU,
    HOST,
    NOW,
    POOL,
    ZONE,
    ago,
    autoscaler_status,
    daemon_set,
    gcloud_pool,
    group,
    mounts,
    needs,
    node,
    node_affinity,
    pod,
    snapshot,
    thing,
    zonal_disk,
)

MAIN, DB = "gke-prod-main-00000000-s1", "gke-prod-db-11111111-d1"
ANYWHERE = [{"operator": "Exists"}]
L4 = {"acceleratorType": "nvidia-l4", "acceleratorCount": "1"}
CLASS = "cloud.google.com/compute-class"


def examine(*items, pools=None, **config):
    fixed = gcloud_pool("main", "e2-standard-2", {"enabled": True, "minNodeCount": 1, "maxNodeCount": 1})
    described = [fixed, gcloud_pool("db", **config)] if pools is None else pools
    found = snapshot(node(MAIN, "main"), pod("kube-system/filler", MAIN, cpu="2"), *items)
    return diagnose(found, NOW, pools_from_gcloud("f", json.dumps(described)))


def answer(*items, **options):
    (only,) = examine(*items, **options).pending
    return only


def refused(minutes=1, said="0/1 nodes are available", **fields):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": said}
    status = {"conditions": [condition | {"lastTransitionTime": ago(minutes=minutes)}]}
    return pod("p", status=status, created=ago(minutes=minutes), **fields)


def event(reason, message="", minutes=1, kind="Pod", name="p", **subject):
    about = {"kind": kind, "name": name, "namespace": "default", **subject}
    fields = {"reason": reason, "message": message, "involvedObject": about, "lastTimestamp": ago(minutes=minutes)}
    return thing("Event", f"{name}.{reason}.{minutes}", "default", **fields)


def db_group(size=0, **fields):
    main = group("gke-prod-main-00000000", 1, 1, 1)
    return autoscaler_status(main, group("gke-prod-db-11111111", size, 0, 3, **fields))


NEWER_API = thing(
    "Event",
    "e",
    "default",
    reason="FailedScaleUp",
    note="GCE out of resources",
    regarding={"kind": "Pod", "name": "p", "namespace": "default"},
    eventTime="2026-12-01T11:59:00.123456Z",
)
WAITS = {
    "14 minutes": ([refused(14)], False, "Wait"),
    "15 minutes": ([refused(15)], True, "noScaleUp"),
    "a growing group": ([refused(60), db_group(1, scaleUp={"status": "InProgress"})], False, "Wait"),
    "a node just ordered": ([refused(60), event("TriggeredScaleUp")], False, "has ordered a node"),
    "a node ordered long ago": ([refused(60), event("TriggeredScaleUp", minutes=59)], True, "noScaleUp"),
    "a failure, at once": ([refused(2), event("FailedScaleUp", "IP space exhausted")], True, "range of pod addresses"),
    "a failure in the newer API": ([refused(2), NEWER_API], True, "out of stock"),
    "a failure, then back-off": (
        [refused(9), event("NotTriggerScaleUp", "1 in backoff"), event("FailedScaleUp", "GCE quota exceeded", 5)],
        True,
        "Raise the quota",
    ),
    "a failure, then a new try": (
        [refused(9), event("FailedScaleUp", "", 5), event("TriggeredScaleUp")],
        False,
        "Wait",
    ),
    "the autoscaler's no": ([refused(2), event("NotTriggerScaleUp", "1 max node group size")], True, "noScaleUp"),
    "another pod's failure": ([refused(2), event("FailedScaleUp", name="q")], False, "Wait"),
}


@pytest.mark.parametrize(("items", "finding", "fix"), WAITS.values(), ids=WAITS)
def test_the_clusters_word_outranks_the_simulation_in_all_but_wakes(items, finding, fix):
    found = answer(*items)
    assert (found.finding, found.wakes, fix in found.fix) == (finding, True, True)
    assert ('The scheduler said: "0/1 nodes are available"' in found.message) == finding
    assert all(item.get("message", "") in found.message for item in items if finding)


def test_the_events_of_an_earlier_pod_of_that_name_do_not_count():
    again = refused(2)
    again["metadata"]["uid"] = "new"
    assert [answer(again, event("FailedScaleUp", uid=uid)).finding for uid in ("old", "new")] == [False, True]


def selecting(labels, **fields):
    return refused(nodeSelector=labels, tolerations=ANYWHERE, **fields)


def compute_class(name, creates):
    return thing("ComputeClass", name, spec={"nodePoolAutoCreation": {"enabled": creates}})


NEW_LABEL = "cloud.google.com/gke-some-new-feature"
WITH_NAP = {"name": "prod", "autoscaling": {"enableNodeAutoprovisioning": True}, "nodePools": [gcloud_pool("db")]}
DRA = {"labels": {"cloud.google.com/gke-nvidia-gpu-dra-driver": "true"}}
CANNOT_TELL = {
    "a label of GKE's": ([selecting({NEW_LABEL: "true"})], {}),
    "one in node affinity": ([refused(affinity=node_affinity({"matchExpressions": [needs(NEW_LABEL, "Exists")]}))], {}),
    "one of gke.io": ([selecting({"disk-type.gke.io/hyperdisk-ml": "true"})], {}),
    "a resource of GKE's": ([refused(requests={"networking.gke.io.networks/blue.IP": "1"})], {}),
    "a class that creates pools": ([selecting({CLASS: "c"}), compute_class("c", True)], {}),
    "a class that was not read": ([selecting({CLASS: "c"})], {}),
    "a default class": ([refused(cpu="60"), compute_class("default", True)], {}),
    "auto-provisioning": ([refused(cpu="60")], {"pools": WITH_NAP}),
    "a pool that GKE made": ([refused(cpu="60"), node("gke-prod-nap-e2-x-22222222-n1", "nap-e2-x")], {}),
    "a device claim that GKE predicts": ([refused(resourceClaims=[{"name": "gpu"}])], DRA),
    "a machine type of unknown size": ([selecting({POOL: "db"})], {"machine": "z9-unheard-4"}),
}


@pytest.mark.parametrize(("items", "options"), CANNOT_TELL.values(), ids=CANNOT_TELL)
def test_what_is_not_simulated_cannot_be_told(items, options):
    found = answer(*items, **options)
    assert (found.cannot_tell, found.wakes, found.finding) == (True, False, False)
    assert found.message.startswith("Cannot tell")
    assert "selector" not in found.fix.lower()


def claim(name="d", storage="fast"):
    return thing("PersistentVolumeClaim", name, "default", spec={"storageClassName": storage})


def storage_class(name="fast", mode="WaitForFirstConsumer", provisioner="pd.csi.storage.gke.io", **fields):
    return thing("StorageClass", name, volumeBindingMode=mode, provisioner=provisioner, **fields)


def local_disk(host):
    bound, disk = zonal_disk("d", "")
    disk["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"] = [{"matchExpressions": [needs(HOST, "In", host)]}]
    return [refused(volumes=mounts("d")), bound, disk]


MOUNTING = refused(volumes=mounts("d"))
ELSEWHERE = [{"matchLabelExpressions": [{"key": ZONE, "values": ["us-central1-f"]}]}]
NO_DRIVER = L4 | {"gpuDriverInstallationConfig": {"gpuDriverVersion": "INSTALLATION_DISABLED"}}
CAUSES = {
    "a class that does not exist": ([MOUNTING, claim(), storage_class("other")], {}, "fast does not exist", "Fix"),
    "a disk that cannot be made": (
        [
            MOUNTING,
            claim(),
            storage_class(mode="Immediate"),
            event("ProvisioningFailed", "SSD_TOTAL_GB", kind="PersistentVolumeClaim", name="d"),
        ],
        {},
        "SSD_TOTAL_GB",
        "describe pvc d",
    ),
    "an unbound claim, by the scheduler's word alone": (
        [refused(20, "pod has unbound immediate PersistentVolumeClaims", volumes=mounts("d"))],
        {},
        "PVC d is unbound",
        "Fix",
    ),
    "an ephemeral volume's claim": (
        [refused(volumes=[{"name": "v", "ephemeral": {}}]), claim("p-v"), storage_class("other")],
        {},
        "PVC p-v is unbound",
        "Fix",
    ),
    "a PVC that does not exist": ([MOUNTING, claim("other")], {}, "PVC d does not exist", "Create the PVC"),
    "a PVC for a local volume": (
        [MOUNTING, claim(), storage_class(provisioner="kubernetes.io/no-provisioner")],
        {},
        "needs a local volume",
        "Keep a node",
    ),
    "the same, by the scheduler's word": (
        [refused(1, "1 node(s) didn't find available persistent volumes to bind", volumes=mounts("d")), claim()],
        {},
        "needs a local volume",
        "Keep a node",
    ),
    "a local volume on a full node": (local_disk(MAIN), {}, "100m CPU short", f"run on {MAIN}"),
    "a local volume on a lost node": (local_disk("gone"), {}, "not in the cluster", "Delete the PVC"),
    "a class for another zone": (
        [MOUNTING, claim(), storage_class(allowedTopologies=ELSEWHERE)],
        {},
        f"needs {ZONE}=us-central1-f",
        "Give the pool a node",
    ),
    "a label from Node Feature Discovery": (
        [selecting({"feature.node.kubernetes.io/cpu-cpuid.AVX512F": "true"})],
        {},
        "only after a node has started",
        "keep one node",
    ),
    "a label that an agent sets elsewhere": (
        [selecting({"example.io/ready": "1", POOL: "db"}), node(MAIN, "main", labels={"example.io/ready": "1"})],
        {},
        "only after a node has started",
        "Set that label on the pool",
    ),
    "a plugin that running nodes lack": (
        [selecting({POOL: "db"}, requests={"example.io/fpga": "1"}), node(DB, "db")],
        {},
        "have no example.io/fpga",
        "Run the device plugin",
    ),
    "Istio's start-up taint": (
        [refused()],
        {"taints": [{"key": "cni.istio.io/not-ready", "effect": "NO_SCHEDULE"}]},
        "a start-up taint",
        "Do not tolerate it",
    ),
    "a class with no pool": ([selecting({CLASS: "c"}), compute_class("c", False)], {}, f"{CLASS}=c", "Give a pool"),
    "a named pool, whatever auto-provisioning does": (
        [selecting({POOL: "db"}, cpu="60")],
        {"pools": WITH_NAP},
        "CPU short",
        "Request less",
    ),
}


@pytest.mark.parametrize(("items", "options", "cause", "fix"), CAUSES.values(), ids=CAUSES)
def test_a_cause_is_named_with_its_fix(items, options, cause, fix):
    found = answer(*items, **options)
    assert (found.finding, found.wakes, found.cannot_tell) == (True, False, False)
    assert cause in found.message
    assert fix in found.fix


def test_a_disk_that_is_made_where_the_pod_lands_stops_nothing():
    assert answer(MOUNTING, claim(), storage_class()).wakes


@pytest.mark.parametrize("prefix", ["ignore-taint", "startup-taint", "status-taint"])
def test_the_taints_that_the_autoscaler_ignores(prefix):
    taint = {"key": f"{prefix}.cluster-autoscaler.kubernetes.io/cni", "effect": "NO_EXECUTE"}
    assert answer(refused(), taints=[taint]).wakes


def test_an_add_ons_label_is_on_a_new_node_if_it_is_on_the_running_ones():
    ready = {"addon.gke.io/node-local-dns-ds-ready": "true"}
    items = refused(cpu="3900m"), daemon_set("node-local-dns", "30m", nodeSelector=ready)
    assert [answer(*items, node(MAIN, "main", labels=labels)).wakes for labels in ({}, ready)] == [True, False]


def test_an_empty_zone_is_modelled_on_the_description_and_not_on_a_node_elsewhere():
    labelled = node(DB, "db", zone="us-central1-b", labels={"example.io/ready": "1"})
    waiting = selecting({"example.io/ready": "1", ZONE: "us-central1-a"})
    assert not answer(labelled, waiting, locations=["us-central1-a", "us-central1-b"]).wakes


@pytest.mark.parametrize("domain", ["autoscaling.x-k8s.io", "cluster-autoscaler.kubernetes.io"])
def test_a_pod_that_consumes_a_provisioning_request_wakes_a_queued_pool(domain):
    pools = [gcloud_pool("db") | {"queuedProvisioning": {"enabled": True}}]
    found = answer(selecting({POOL: "db"}, annotations={f"{domain}/consume-provisioning-request": "r"}), pools=pools)
    assert (found.wakes, found.fix.endswith("describe provisioningrequest r")) == (True, True)


WANTS_GPU = selecting({}, requests={GPU: "1"})


def test_a_pool_at_zero_with_no_driver_needs_an_installer():
    options = {"machine": "g2-standard-8", "accelerators": [NO_DRIVER]}
    alone, installed = (answer(WANTS_GPU, *more, **options) for more in ([], [daemon_set("nvidia-driver-installer")]))
    assert (alone.wakes, alone.finding, installed.finding) == (True, True, False)
    assert "install the driver" in alone.fix


@pytest.mark.parametrize(("minutes", "findings"), [(5, 0), (20, 2)])
def test_a_gpu_node_gets_time_to_install_its_driver(minutes, findings):
    fresh = node(DB, "db", labels={"cloud.google.com/gke-accelerator": "nvidia-l4"}, created=ago(minutes=minutes))
    report = examine(fresh, WANTS_GPU, machine="g2-standard-8", accelerators=[L4])
    assert (report.findings, "driver" in report.pending[0].message) == (findings, True)


BACKOFF = {"status": "Backoff", "backoffInfo": {"errorCode": "RESOURCE_POOL_EXHAUSTED"}}
CUT = "gke-research-platfor-nb-gpu-t4-highme-bbbbbbbb"
PROBLEMS = {
    "back-off": ([db_group(scaleUp=BACKOFF)], [], ("db", "backoff", "out of stock")),
    "an unhealthy group": ([db_group(health="Unhealthy")], [], ("db", "unhealthy", "not Ready")),
    "a group of no known pool": (
        [autoscaler_status(group("gke-prod-main-00000000", 1, 1, 1), group(CUT, 0, 0, 3, scaleUp=BACKOFF))],
        [],
        (None, "backoff", "out of stock"),
    ),
    "running with an error": (
        [],
        [gcloud_pool("db") | {"status": "RUNNING_WITH_ERROR", "conditions": [{"message": "Quota exceeded"}]}],
        ("db", "error", "Raise the quota"),
    ),
}


@pytest.mark.parametrize(("items", "pools", "expected"), PROBLEMS.values(), ids=PROBLEMS)
def test_a_pools_problem_is_a_finding_with_no_pod_waiting(items, pools, expected):
    report, (pool, kind, fix) = examine(*items, pools=pools), expected
    assert [(each.pool, each.kind, fix in each.fix) for each in report.pool_problems] == [(pool, kind, True)]
    assert report.findings == 1
    assert {each.name for each in report.pools} <= {"main", "db"}


def test_a_pool_in_error_gives_way_to_one_that_works():
    pools = [gcloud_pool("small", "e2-standard-2") | {"status": "ERROR"}, gcloud_pool("large", "e2-standard-8")]
    assert answer(selecting({}, cpu="1"), db_group(), pools=pools).pool == "large"


def test_a_selector_is_not_blamed_while_its_pool_may_be_out_of_sight():
    found = answer(selecting({"role": "db"}), db_group(), pools=[])
    assert (found.cannot_tell, found.fix) == (
        True,
        "Pools at zero cannot be seen from here: describe them with --pools.",
    )


def test_the_pool_is_the_one_that_the_autoscaler_would_choose_for_the_whole_batch():
    limits = {"enabled": True, "maxNodeCount": 200}
    pools = [
        gcloud_pool("small", "n2-standard-2", limits),
        gcloud_pool("large", "e2-standard-16", limits),
        gcloud_pool("main"),
    ]

    def chosen(count):
        return {each.pool for each in examine(*(pod(f"p{n}", cpu="1300m") for n in range(count)), pools=pools).pending}

    assert (chosen(1), chosen(120)) == ({"small"}, {"large"})


def test_a_pool_that_the_default_class_leaves_out_is_not_grown():
    def default(**spec):
        return answer(
            pod("p", cpu="1"), thing("ComputeClass", "default", spec={"priorities": [{"machineFamily": "n4"}], **spec})
        )

    assert (default().wakes, default().missing) == (False, ["its ComputeClass default does not list the pool"])
    assert default(whenUnsatisfiable="ScaleUpAnyway").wakes


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ([(6, 6), (5, 5), (5, 5)], "at its maximum of 16 nodes in its 3 zones"),
        ([(6, 6), (5, 6), (5, 6)], "at its maximum in us-central1-a, with 6 nodes there"),
    ],
)
def test_a_maximum_is_the_pools_and_not_one_zones(sizes, words):
    zones = [f"us-central1-{each}" for each in "abc"]
    groups = [group(f"gke-prod-db-0000000{at}", size, 0, most, zones[at]) for at, (size, most) in enumerate(sizes)]
    pools = [gcloud_pool("db", autoscaling={"enabled": True, "totalMaxNodeCount": 16}, locations=zones)]
    waiting = pod(
        "p", cpu="1", nodeSelector={"topology.kubernetes.io/zone": zones[0], "cloud.google.com/gke-nodepool": "db"}
    )
    assert words in answer(waiting, autoscaler_status(*groups), pools=pools).message
