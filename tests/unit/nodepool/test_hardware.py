"""What Google's table lets each machine type do, and what is refused for it."""

import pytest

from components.gke import hardware
from components.gke.machines import machine, machine_names
from components.nodepool.node import node_of
from components.nodepool.provider import from_api
from components.plan.stack import plan_lone_workload_pool
from components.settings.models import WorkloadPoolArgs
from tests.gke_api import to_api
from tests.unit.plans import ZONE, node_config, plan, pool, problems, warnings

SSDS = "nodeConfig.ephemeralStorageLocalSsdConfig"
V5E = "ct5lp-hightpu-4t"


def planned(name, **settings):
    slice_only = {"tpu": {"topology": "4x4"}} if name.startswith("ct3p") else {}
    written = {"cluster": "c", "location": ZONE, "machineType": name, "maxNodes": 4, "spot": True}
    return plan_lone_workload_pool("p", WorkloadPoolArgs.model_validate(written | slice_only | settings), None)


def refused(name, **settings):
    return [problem.path for problem in planned(name, **settings).problems]


def hugepages(**sizes):
    return node_config(linuxNodeConfig={"hugepagesConfig": sizes})


@pytest.mark.parametrize("family", sorted({machine(name).family for name in machine_names()} - {"f1"}))
def test_every_type_makes_a_pool_and_is_refused_only_what_the_table_denies(family):
    for known in (machine(name) for name in machine_names() if machine(name).family == family):
        name, limits, made = known.name, hardware.machine_limits(known.name), planned(known.name)
        assert made.problems == [], name
        spec, inputs = made.pools["p"], made.planned["p"].inputs
        node = node_of(spec, ZONE)
        assert node_of(from_api(to_api(spec)), ZONE) == node, name
        assert {"cpu", "memory", "pods"} <= node.allocatable.keys(), name
        assert ("nvidia.com/gpu" in node.allocatable) == bool(known.gpu_type), name
        assert ("google.com/tpu" in node.allocatable) == hardware.is_tpu_type(name), name
        assert made.planned["p"].ignore_changes == ((SSDS,) if known.local_ssd_gib else ()), name
        if limits is None:
            continue
        assert inputs["nodeConfig"].get("diskType", limits.boot_disks[0]) in limits.boot_disks, name
        assert spec.local_ssds * hardware.local_ssd_gib(name) == known.local_ssd_gib, name
        assert hardware.local_ssd_gib(name) in (375, 3000), name
        for disk in ("pd-standard", "hyperdisk-balanced"):
            assert refused(name, diskType=disk) == ([] if disk in limits.boot_disks else [("diskType",)]), name
        takes_four = 4 in (limits.built_in_ssds, *limits.attachable_ssds)
        assert refused(name, localSsds=4) == ([] if takes_four else [("localSsds",)]), name


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("a4x-highgpu-4g", 4),
        ("z3-highmem-88", 12),
        ("z3-highmem-22-highlssd", 3),
        ("h4d-highmem-192-lssd", 10),
        ("c4-standard-288-lssd-metal", 6),
        ("c4-standard-288-lssd", 48),
        ("z4d-highmem-48-standardlssd", 3),
    ],
)
def test_built_in_ssds_are_sent_in_googles_count_and_then_left_to_it(name, count):
    made = planned(name).planned["p"]
    assert made.inputs["nodeConfig"]["ephemeralStorageLocalSsdConfig"] == {"localSsdCount": count}
    assert (made.ignore_changes, made.replace_on_changes) == ((SSDS,), ("nodeConfig.machineType",))


def test_a_type_that_we_lack_may_have_built_in_ssds_unless_the_user_asks_for_some():
    assert planned("a9-highgpu-8g").planned["p"].ignore_changes == (SSDS,)
    assert planned("c9-standard-8-lssd", localSsds=2).planned["p"].ignore_changes == (SSDS,)
    assert planned("n9-standard-8", localSsds=2).planned["p"].ignore_changes == ()
    assert planned("n2-standard-8", localSsds=2).planned["p"].ignore_changes == ()


REFUSED = [
    (pool("c3-standard-4", diskType="pd-standard"), "diskType: c3-standard-4 cannot boot from pd-standard."),
    (pool("x4-480-6t-metal", diskType="pd-ssd"), "diskType: x4-480-6t-metal cannot boot from pd-ssd."),
    (pool("n2-custom-16-32768", localSsds=1), "localSsds: n2-custom-16-32768 takes 2, 4, 8, 16 or 24"),
    (pool("a4x-highgpu-4g", localSsds=32), "localSsds: a4x-highgpu-4g comes with exactly 4."),
    (pool(overrides=node_config(localSsdCount=3)), "overrides.nodeConfig.localSsdCount: n2-standard-4 takes 1, 2, 4"),
    (
        pool(overrides=node_config(localSsdCount=1, localNvmeSsdBlockConfig={"localSsdCount": 1})),
        "overrides.nodeConfig.localNvmeSsdBlockConfig: GKE rejects raw block local SSDs with",
    ),
    (
        pool(overrides=node_config(confidentialNodes={"enabled": True})),
        "overrides.nodeConfig.confidentialNodes: n2-standard-4 cannot run SEV nodes. Use a type",
    ),
    (
        pool(overrides=hugepages(hugepageSize1g=1)),
        "overrides.nodeConfig.linuxNodeConfig.hugepagesConfig.hugepageSize1g: n2-standard-4 has no 1 GiB",
    ),
    (
        pool(overrides=hugepages(hugepageSize2m=8192)),
        "overrides.nodeConfig.linuxNodeConfig.hugepagesConfig: 16,384 MiB of",
    ),
    (pool("a3-highgpu-2g"), "machineType: a3-highgpu-2g is not offered on demand."),
    (pool(preemptible=True, reservation="r"), "preemptible: GKE rejects preemptible with reservation."),
    (pool(preemptible=True, flexStart=True), "flexStart: GKE rejects flexStart with preemptible."),
    (pool(reservation="Block 1"), "reservation: 'Block 1' is not a reservation."),
    (
        pool(image="ubuntu", overrides=node_config(imageType="COS_CONTAINERD")),
        "overrides.nodeConfig.imageType: the setting image sets this field too.",
    ),
    (pool("g2-standard-4", image="windows"), "image: GKE does not run Windows with GPUs or TPUs."),
    (
        pool("n4-standard-4", image="windows", imageStreaming=True),
        "image: GKE does not run Windows with the n4 family or imageStreaming.",
    ),
    (pool(sandbox="gvisor", image="windows"), "image: GKE does not run Windows with gVisor."),
    (pool(sandbox="gvisor", image="ubuntu"), "sandbox: GKE Sandbox runs only on Container-Optimized OS"),
    (
        pool("n1-standard-4", sandbox="gvisor", gpu={"type": "nvidia-tesla-v100"}),
        "sandbox: GKE Sandbox does not support nvidia-tesla-v100.",
    ),
    (
        pool(sandbox="gvisor", overrides=node_config(sandboxConfig={"type": "GVISOR"})),
        "overrides.nodeConfig.sandboxConfig: the setting sandbox sets this field too.",
    ),
    *(
        (pool(name, threadsPerCore=1), f"threadsPerCore: {name} has no threads per core to set.")
        for name in ("e2-medium", "n1-standard-1", "t2d-standard-4", "c4a-standard-4")
    ),
    (pool(image="windows", localSsds=1), "image: GKE does not run Windows with local SSDs"),
    (pool("n1-standard-4", gpu={"type": "nvidia-tesla-p100"}), "gpu.type: Google has shut nvidia-tesla-p100 down."),
    (pool("g2-standard-4", gpu={"sharing": "mps"}), "gpu.sharedClients: missing, and mps needs it."),
    (
        pool("g2-standard-4", gpu={"partitionSize": "1g.5gb"}),
        "gpu.partitionSize: nvidia-l4 has no partition 1g.5gb. Share",
    ),
    (
        pool("a2-ultragpu-1g", gpu={"partitionSize": "1g.5gb"}),
        "gpu.partitionSize: nvidia-a100-80gb has no partition 1g.5gb. Use 1g.10gb,",
    ),
    (pool(tpu={"topology": "2x2"}), "tpu: n2-standard-4 has no TPU."),
    (pool(V5E, tpu={"topology": 16}), "tpu.topology: 16 is not a TPU topology."),
    (pool(V5E, tpu={"topology": "2x2x2"}), "tpu.topology: tpu-v5-lite-podslice topologies have 2 dimensions."),
    (
        pool(V5E, tpu={"topology": "1x1"}),
        "tpu.topology: 1x1 is not made of whole ct5lp-hightpu-4t hosts. Use 2x2 for one",
    ),
    (pool(V5E, tpu={"topology": "6x6"}), "tpu.topology: tpu-v5-lite-podslice has no 6x6 slice. Use 2x4, 4x4,"),
    (pool("ct5lp-hightpu-8t", tpu={"topology": "4x4"}), "tpu.topology: ct5lp-hightpu-8t is one host of 2x4."),
    (pool("ct3p-hightpu-4t"), "tpu: ct3p-hightpu-4t comes only in slices."),
    (pool(V5E, tpu={"topology": "2x4"}, minNodes=1), "minNodes: a 2x4 slice has 2 hosts, and runs all or none."),
    ({"location": "us-central1", **pool(V5E, tpu={"topology": "2x4"})}, "zones: a TPU slice is in one zone."),
    (pool("tpu7x-standard-4t", tpu={"topology": "2x2x2"}), "tpu.workloadPolicy: missing, and a tpu7x slice needs one."),
    (pool(V5E, tpu={"topology": "2x2", "workloadPolicy": "a"}), "tpu.workloadPolicy: 2x2 is one host"),
    (
        pool(V5E, tpu={"topology": "2x4"}, overrides={"autoscaling": {"maxNodeCount": 3}}),
        "overrides.autoscaling.maxNodeCount: the setting maxNodes owns",
    ),
]


@pytest.mark.parametrize(("written", "expected"), REFUSED, ids=[expected[:60] for _, expected in REFUSED])
def test_is_refused(written, expected):
    (problem,) = problems(**written)
    assert problem.startswith(f"pools.p.{expected}")


@pytest.mark.parametrize(
    "written",
    [
        pool("a3-highgpu-1g", flexStart=True),
        pool(
            "c3-standard-4",
            overrides=node_config(confidentialNodes={"enabled": True, "confidentialInstanceType": "TDX"}),
        ),
        pool("c3-standard-8-lssd", overrides=node_config(localNvmeSsdBlockConfig={"localSsdCount": 2})),
        pool("n2-custom-12-32768", localSsds=2),
        pool("n9-standard-4", localSsds=3, diskType="pd-ssd"),
        pool(V5E, tpu={"topology": "2x4"}, queuedProvisioning=True),
        pool(overrides={"maxPodsPerNode": 512}),
    ],
)
def test_is_accepted(written):
    assert plan(**written).problems == []


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"location": "us-central1", **pool("g2-standard-4")}, "zones: left out, the pool spans the cluster's zones"),
        ({"location": "us-central1", **pool(V5E)}, "zones: left out, the pool spans the cluster's zones"),
        (
            pool("n1-standard-4", gpu={"type": "nvidia-tesla-t4"}),
            "gpu.type: Google ends nvidia-tesla-t4 on 2027-08-01.",
        ),
        (
            pool("e2-standard-4", overrides={"placementPolicy": {"type": "COMPACT"}}),
            "overrides.placementPolicy: Google's",
        ),
        ({"location": "us-central1", **pool(minNodes=4, maxNodes=9)}, "minNodes: the pool starts with 3 nodes"),
    ],
)
def test_is_warned_of(written, expected):
    (warning,) = warnings(**written)
    assert warning.startswith(f"pools.p.{expected}")


@pytest.mark.parametrize(("minimum", "a_zone"), [(1, 0), (3, 1), (5, 1), (6, 2)])
def test_a_workload_pool_never_starts_above_its_minimum(minimum, a_zone):
    made = plan(location="us-central1", **pool(minNodes=minimum, maxNodes=9)).planned["p"]
    assert made.inputs["initialNodeCount"] == a_zone


def test_a_confidential_cluster_holds_every_pool_to_it():
    (problem,) = problems(overrides={"confidentialNodes": {"enabled": True}}, **pool("n2d-standard-4"))
    assert problem.startswith("systemPool.overrides.nodeConfig.confidentialNodes: e2-standard-2 cannot run SEV")
