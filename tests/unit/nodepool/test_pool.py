"""A pool survives the way to Google and back, and makes the node that GKE would."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest
from pydantic.alias_generators import to_camel

from components.commands.review.values import differences
from components.cost.totals import node_monthly
from components.gke.provider_fields import field_at, merged, provider_fields
from components.gke.system_workloads import Addons
from components.gke.versions import parse_version
from components.kube.quantities import amounts
from components.nodepool.cluster import ClusterFacts
from components.nodepool.features import FEATURES
from components.nodepool.node import ADDON_LABELS, MODELLED_LABELS, node_of, pool_from_node
from components.nodepool.ownership import OWNERS, SHARED, setting_for
from components.nodepool.placement import Placement
from components.nodepool.provider import from_api, from_provider, to_provider
from components.plan.adoption.pool import plan_adopted_pool
from components.plan.adoption.pool_settings import settings_for
from components.plan.overrides import checked_overrides
from components.plan.pool_inputs import Size, pool_from_settings
from components.settings.models import GpuSettings, PoolSettings, TpuSettings
from sandbox import CHECKOUT
from sandbox.google.schema import check
from tests.gke_api import to_api
from tests.unit.plans import ZONE, node_config, plan, pool

GKE = "cloud.google.com/"
T4, A100 = {"type": "nvidia-tesla-t4"}, {"machineType": "a2-highgpu-1g"}
SLICE = {"machineType": "tpu7x-standard-4t", "tpu": {"topology": "2x2x2"}}
ONE_THREAD = node_config(advancedMachineFeatures={"threadsPerCore": 1})
# For each setting: (a pool without it, the edit).
EDITS = {
    "machineType": ({}, {"machineType": "n1-standard-16"}),
    "minNodes": ({}, {"minNodes": 1}),
    "maxNodes": ({}, {"maxNodes": 9}),
    "zones": ({}, {"zones": ["us-central1-b", "us-central1-c"]}),
    "spot": ({}, {"spot": True}),
    "preemptible": ({}, {"preemptible": True}),
    "flexStart": ({}, {"flexStart": True}),
    "queuedProvisioning": ({}, {"queuedProvisioning": True}),
    "reservation": ({"reservation": "any"}, {"reservation": "projects/p/reservations/r/reservationBlocks/b"}),
    "image": ({"image": "ubuntu"}, {"image": "windows"}),
    "imageStreaming": ({}, {"imageStreaming": True}),
    "version": ({}, {"version": "1.35.3-gke.1"}),
    "sandbox": ({}, {"sandbox": "gvisor"}),
    "threadsPerCore": ({}, {"threadsPerCore": 1}),
    "diskSizeGb": ({}, {"diskSizeGb": 200}),
    "diskType": ({}, {"diskType": "pd-ssd"}),
    "localSsds": ({}, {"localSsds": 2}),
    "labels": ({}, {"labels": {"tier": "gold", "empty": ""}}),
    "taints": ({}, {"taints": ["a=b:NoExecute", "c:PreferNoSchedule"]}),
    "resourceLabels": ({}, {"resourceLabels": {"team": "ml"}}),
    "nodeServiceAccount": ({}, {"nodeServiceAccount": "nodes@p.iam.gserviceaccount.com"}),
    "gpu.type": ({}, {"gpu": T4}),
    "gpu.count": ({"gpu": T4}, {"gpu": T4 | {"count": 2}}),
    "gpu.driver": (A100, {"gpu": {"driver": "none"}}),
    "gpu.sharedClients": (A100, {"gpu": {"sharedClients": 4}}),
    "gpu.sharing": (A100 | {"gpu": {"sharedClients": 4}}, {"gpu": {"sharedClients": 4, "sharing": "mps"}}),
    "gpu.partitionSize": (A100, {"gpu": {"partitionSize": "1g.5gb"}}),
    "tpu.topology": (SLICE, {"tpu": {"topology": "2x2x4"}}),
    "tpu.workloadPolicy": (SLICE, {"tpu": {"topology": "2x2x2", "workloadPolicy": "cube"}}),
}


def described(written):
    settings = PoolSettings.model_validate({"machineType": "n1-standard-8", "maxNodes": 2, **written})
    size, zones = Size(settings.min_nodes, settings.max_nodes, 0), tuple(settings.zones or [ZONE])
    made = pool_from_settings("p", settings, size, zones, ClusterFacts(private_nodes=True))
    return replace(made, limits_by_zone=made.is_slice)


def node(machine="n2-standard-4", **written):
    return node_of(plan(**pool(machine, **written)).pools["p"], ZONE)


NOT_FIELDS = ("overrides", "warm", "spare", "adopt", "fixedNodes", "hourlyPrice")  # None of these is a field at Google.


def test_every_setting_has_a_round_trip():
    blocks = {"gpu": GpuSettings, "tpu": TpuSettings}
    nested = {f"{block}.{to_camel(name)}" for block, model in blocks.items() for name in model.model_fields}
    assert EDITS.keys() == {*map(to_camel, PoolSettings.model_fields), *nested} - {*blocks, *NOT_FIELDS}


@pytest.mark.parametrize("setting", EDITS)
def test_a_setting_survives_the_round_trip(setting):
    without, edit = EDITS[setting]
    before, after = described(without), described(without | edit)
    assert before != after
    assert from_provider(to_provider(after)) == after
    assert from_api(to_api(after)) == replace(after, gke_name="p")
    # `review` can name it, and the provider has every field that it writes.
    blamed = {setting_for("pool", change.name) for change in differences(to_provider(before), to_provider(after))}
    assert {setting, setting.partition(".")[0]} & blamed
    assert not [
        problem for problem in checked_overrides("pool", to_provider(after))[1] if "owns" not in problem.message
    ]
    assert node_of(after, ZONE).labels.keys() <= MODELLED_LABELS | after.labels.keys()


@pytest.mark.parametrize("setting", EDITS)
def test_import_drops_no_setting(setting):
    without, edit = EDITS[setting]
    if setting == "image":  # Windows has a version too, so it is imported as `overrides`.
        without, edit = edit, without
    live = to_provider(described(without | edit)) | {"name": "theirs"}
    written, _ = settings_for(live)
    # GKE upgrades a pool by itself, so a file that held its version would take it back.
    assert field_at(written, setting) == (None if setting == "version" else field_at(edit, setting))


def as_on_the_wire(block):
    """Google's JSON has 64-bit numbers as text, and no empty values."""
    int64 = ("acceleratorCount", "maxSharedClientsPerGpu", "threadsPerCore")
    return {key: str(value) if key in int64 else value for key, value in block.items() if value != ""}


@pytest.mark.parametrize("setting", EDITS)
def test_the_apis_names_are_those_of_googles_schema(setting):
    without, edit = EDITS[setting]
    check("NodePool", json.loads(json.dumps(to_api(described(without | edit))), object_hook=as_on_the_wire))


def test_fields_that_only_overrides_set_are_read_by_the_names_of_googles_schema():
    config = {
        "machineType": "c3-standard-8",
        "linuxNodeConfig": {"hugepages": {"hugepageSize2m": 3, "hugepageSize1g": 2}},
        "confidentialNodes": {"confidentialInstanceType": "TDX"},
        "localNvmeSsdBlockConfig": {"localSsdCount": 4},
        "ephemeralStorageLocalSsdConfig": {"dataCacheCount": 5},
        "localSsdCount": 6,
    }
    live = {"name": "a", "config": config, "maxPodsConstraint": {"maxPodsPerNode": "32"}}
    check("NodePool", live)
    read = from_api(live)
    assert (read.hugepages_2m, read.hugepages_1g, read.confidential, read.max_pods) == (3, 2, "TDX", 32)
    assert (read.block_ssds, read.cache_ssds, read.scsi_ssds) == (4, 5, 6)


def read_back(made):
    return pool_from_node(made.labels, made.taints, amounts(made.allocatable))


@pytest.mark.parametrize("setting", [each for each in EDITS if each not in ("labels", "diskSizeGb", "localSsds")])
def test_a_pool_read_from_its_node_makes_the_same_node(setting):
    without, edit = EDITS[setting]
    made = node_of(described(without | edit), ZONE)
    assert node_of(read_back(made), ZONE) == made


def test_a_windows_node_is_priced_with_its_licence():
    linux, windows = (read_back(node("n2-standard-8", image=image)) for image in ("cos", "windows"))
    assert [round(node_monthly(each, "us-central1")) for each in (linux, windows)] == [294, 562]


def test_features_name_only_fields_that_the_provider_has():
    worked_out = [path for each in FEATURES for field, sources in each.follows.items() for path in (field, *sources)]
    paths = [*OWNERS["pool"], *SHARED["pool"], *worked_out, *(path for each in FEATURES for path in each.priced)]
    assert [path for path in paths if field_at(provider_fields("pool"), path) is None] == []


def test_a_pool_of_a_fixed_size_survives_too():
    fixed = from_api({"name": "a", "initialNodeCount": 2, "locations": ["x-y1-a", "x-y1-b"], "autoscaling": {}})
    assert (fixed.min_nodes, fixed.max_nodes, fixed.autoscales) == (4, 4, False)
    assert from_api(to_api(fixed)) == fixed


@pytest.mark.parametrize(
    ("machine", "written", "present", "absent"),
    [
        (
            "n2-standard-4",
            {},
            {"iam.gke.io/gke-metadata-server-enabled": "true", f"{GKE}gke-provisioning": "standard"},
            [f"{GKE}gke-spot", f"{GKE}gke-accelerator"],
        ),
        (
            "custom-4-8192",
            {"spot": True},
            {f"{GKE}gke-spot": "true", f"{GKE}machine-family": "n1"},
            [f"{GKE}gke-preemptible"],
        ),
        ("n2-standard-4", {"preemptible": True}, {f"{GKE}gke-preemptible": "true"}, [f"{GKE}gke-spot"]),
        ("g2-standard-8", {"flexStart": True}, {f"{GKE}gke-flex-start": "true"}, [f"{GKE}gke-gpu-sharing-strategy"]),
        (
            "g2-standard-8",
            {"gpu": {"sharedClients": 2, "sharing": "mps"}},
            {f"{GKE}gke-gpu-sharing-strategy": "mps"},
            [],
        ),
        ("g2-standard-8", {"gpu": {"sharedClients": 2}}, {f"{GKE}gke-gpu-sharing-strategy": "time-sharing"}, []),
        ("a2-highgpu-1g", {"gpu": {"partitionSize": "1g.5gb"}}, {f"{GKE}gke-gpu-partition-size": "1g.5gb"}, []),
        (
            "ct5lp-hightpu-1t",
            {},
            {f"{GKE}gke-tpu-accelerator": "tpu-v5-lite-podslice", f"{GKE}gke-tpu-topology": "1x1"},
            [],
        ),
        (
            "n2-standard-4",
            {"image": "windows"},
            {"kubernetes.io/os": "windows", "node.kubernetes.io/windows-build": "10.0.20348"},
            [],
        ),
        (
            "n2-standard-4",
            {"reservation": "projects/p/reservations/r/reservationBlocks/b"},
            {f"{GKE}reservation-name": "r"},
            [],
        ),
        (
            "n2-standard-4",
            {"overrides": node_config(localSsdCount=1)},
            {f"{GKE}gke-local-ssd": "true"},
            [f"{GKE}gke-ephemeral-storage-local-ssd"],
        ),
    ],
)
def test_a_node_has_gkes_labels(machine, written, present, absent):
    labels = node(machine, **written).labels
    assert {key: labels.get(key) for key in (*present, *absent)} == present | dict.fromkeys(absent)


def test_the_add_ons_labels_are_on_linux_nodes_only():
    linux, windows = described({}), described({"image": "windows"})
    assert node_of(linux, ZONE, Addons(calico=True)).labels.keys() >= {*ADDON_LABELS}
    assert not {*ADDON_LABELS} & {*node_of(windows, ZONE, Addons()).labels, *node_of(linux, ZONE).labels}


@pytest.mark.parametrize(
    ("machine", "written", "resource", "amount"),
    [
        ("a2-highgpu-2g", {"gpu": {"partitionSize": "2g.10gb", "sharedClients": 2}}, "nvidia.com/gpu", "12"),
        ("n4-standard-16", {"overrides": ONE_THREAD}, "cpu", "7910m"),
        ("n4-standard-16", {"threadsPerCore": 2}, "cpu", "15890m"),
        ("t2d-standard-16", {"overrides": ONE_THREAD}, "cpu", "15890m"),
        ("g4-standard-12", {}, "nvidia.com/gpu", "1"),
        ("g2-standard-4", {"labels": {f"{GKE}gke-nvidia-gpu-dra-driver": "true"}}, "nvidia.com/gpu", None),
        ("ct6e-standard-8t", {}, "google.com/tpu", "8"),
        ("ct9-standard-2t", {}, "google.com/tpu", "2"),
        (
            "c3-standard-8",
            {"overrides": node_config(linuxNodeConfig={"hugepagesConfig": {"hugepageSize1g": 2}})},
            "hugepages-1Gi",
            "2Gi",
        ),
    ],
)
def test_what_a_node_offers(machine, written, resource, amount):
    assert node(machine, **written).allocatable.get(resource) == amount


def test_only_ssds_that_back_ephemeral_storage_add_to_it():
    def gib(machine="n2-standard-8", **written):
        return int(node(machine, **written).allocatable["ephemeral-storage"].removesuffix("Mi")) // 1024

    raw = (node_config(localSsdCount=1), node_config(localNvmeSsdBlockConfig={"localSsdCount": 1}))
    assert [gib(overrides=each) for each in raw] == [gib(), gib()] == [43, 43]
    assert (gib(localSsds=1), gib("z3-highmem-8-highlssd")) == (280, 2596)
    built_in = {"name": "a", "config": {"machineType": "c3-standard-8-lssd", "localNvmeSsdBlockConfig": {}}}
    assert (from_api(built_in).block_ssds, from_api(built_in).local_ssds) == (2, 0)


def test_one_thread_a_core_keeps_the_whole_machines_memory_and_price():
    whole, half = (plan(**pool(threadsPerCore=threads)).pools["p"] for threads in (None, 1))
    assert half.allocatable().memory_mib == whole.allocatable().memory_mib
    assert node_monthly(half, "us-central1") == node_monthly(whole, "us-central1")


@pytest.mark.parametrize("overrides", [ONE_THREAD, node_config(sandboxConfig={"type": "GVISOR"})])
def test_an_adopted_pool_may_keep_the_overrides_that_an_earlier_import_wrote(overrides):
    live = plan(**pool(overrides=overrides)).planned["p"].inputs | {"name": "theirs"}
    cluster = ClusterFacts(pools={"theirs": from_provider(live)}, live_pools={"theirs": live})
    written, today = settings_for(live)
    earlier = merged(written, {"sandbox": None, "threadsPerCore": None, "overrides": overrides})
    assert earlier != written
    kept = plan_adopted_pool("p", PoolSettings.model_validate(earlier), cluster)
    assert kept == plan_adopted_pool("p", today, cluster)
    assert (kept.takeover.problems, kept.takeover.refusals) == ((), ())


def test_hugepages_come_out_of_memory():
    pages = node_config(linuxNodeConfig={"hugepagesConfig": {"hugepageSize2m": 512}})
    plain, paged = (plan(**pool(overrides=each)).pools["p"].allocatable() for each in ({}, pages))
    assert plain.memory_mib - paged.memory_mib == 1024


@pytest.mark.parametrize(
    ("machine", "setting", "overrides"),
    [
        ("n2-standard-4", {"preemptible": True}, node_config(preemptible=True)),
        ("n2-standard-4", {"sandbox": "gvisor"}, node_config(sandboxConfig={"type": "GVISOR"})),
        ("n2-standard-4", {"threadsPerCore": 1}, ONE_THREAD),
        ("n2-standard-4", {"image": "ubuntu"}, node_config(imageType="UBUNTU_CONTAINERD")),
        (
            "n2-standard-4",
            {"image": "windows"},
            node_config(imageType="WINDOWS_LTSC_CONTAINERD", windowsNodeConfig={"osversion": "OS_VERSION_LTSC2022"}),
        ),
        (
            "ct6e-standard-4t",
            {"tpu": {"topology": "2x4"}},
            {"placementPolicy": {"type": "COMPACT", "tpuTopology": "2x4"}},
        ),
    ],
)
def test_a_setting_and_its_overrides_plan_the_same(machine, setting, overrides):
    by_setting, by_overrides = (
        plan(**pool(machine, **each)).planned["p"] for each in (setting, {"overrides": overrides})
    )
    # Only the setting changes the placement, so that a pool with overrides keeps its pods as they are.
    assert replace(by_setting, spec=replace(by_setting.spec, runtime_class=None)) == by_overrides


def test_a_slice_has_limits_by_zone_and_one_host_needs_only_its_type():
    pools = {
        "slice": {"machineType": "ct5p-hightpu-4t", "tpu": {"topology": "2x2x4"}},
        "host": {"machineType": "ct5p-hightpu-4t", "maxNodes": 3, "tpu": {"topology": "2x2x1"}},
    }
    whole, host = (plan(pools=pools).planned[name] for name in pools)
    assert whole.inputs["autoscaling"] == {"minNodeCount": 0, "maxNodeCount": 4, "locationPolicy": "ANY"}
    assert whole.inputs["placementPolicy"] == {"type": "COMPACT", "tpuTopology": "2x2x4"}
    assert (host.inputs["autoscaling"]["totalMaxNodeCount"], host.inputs.get("placementPolicy")) == (3, None)
    assert Placement.of(whole.spec).node_selector == {
        "gke-zero/pool": "slice",
        f"{GKE}gke-tpu-accelerator": "tpu-v5p-slice",
        f"{GKE}gke-tpu-topology": "2x2x4",
    }


def test_a_windows_placement_selects_and_tolerates_windows():
    placement = Placement.of(plan(**pool(image="windows")).pools["p"])
    assert placement.node_selector == {"gke-zero/pool": "p", "kubernetes.io/os": "windows"}
    assert [each["key"] for each in placement.tolerations] == ["gke-zero/pool", "node.kubernetes.io/os"]


def test_a_sandboxed_node_has_gvisors_label_and_taint_and_the_pool_declares_neither():
    planned = plan(**pool(sandbox="gvisor", taints=[])).planned["p"]
    made, config = node_of(planned.spec, ZONE), planned.inputs["nodeConfig"]
    assert made.labels["sandbox.gke.io/runtime"] == "gvisor"
    assert list(map(str, made.taints)) == ["sandbox.gke.io/runtime=gvisor:NoSchedule"]
    assert (config["labels"], config.get("taints")) == ({"gke-zero/pool": "p"}, None)


def test_the_older_field_for_gvisor_is_not_joined_by_the_newer():
    planned = plan(**pool(overrides=node_config(sandboxConfig={"sandboxType": "gvisor"}))).planned["p"]
    assert planned.spec.gvisor
    assert planned.inputs["nodeConfig"]["sandboxConfig"] == {"sandboxType": "gvisor"}


def test_the_older_block_for_ephemeral_ssds_is_not_joined_by_the_newer():
    planned = plan(**pool(overrides=node_config(ephemeralStorageConfig={"localSsdCount": 2}))).planned["p"]
    assert planned.spec.local_ssds == 2
    assert "ephemeralStorageLocalSsdConfig" not in planned.inputs["nodeConfig"]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("v1.35.3-gke.1943000", (1, 35, 3, 1943000)),
        ("1.35", (1, 35)),
        ("v1.34.1+k3s", (1, 34, 1)),
        ("latest", ()),
        (None, ()),
    ],
)
def test_versions(text, numbers):
    assert parse_version(text) == numbers


def test_reading_a_pool_loads_no_settings():
    program = "import sys, components.nodepool.provider, components.nodepool.node; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=CHECKOUT).returncode == 0
