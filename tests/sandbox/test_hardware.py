"""Special hardware and auto-provisioning, through Google's provider."""

from components.nodepool.node import node_of
from components.nodepool.provider import from_api
from components.plan.stack import plan_stack_file
from sandbox.cluster import manifests
from sandbox.tools.processes import wait_until

from .helpers import ACCOUNT, ZONE, changes, messages, pool_of

VERSION = "1.35.3-gke.1943000"
_GVISOR = {"nodeConfig": {"sandboxConfig": {"type": "GVISOR"}}}
POOLS = {
    "slice": {"machineType": "ct5lp-hightpu-4t", "tpu": {"topology": "2x4"}},
    "mps": {"machineType": "g2-standard-8", "maxNodes": 1, "gpu": {"sharing": "mps", "sharedClients": 4}},
    "windows": {"machineType": "n2-standard-4", "maxNodes": 1, "image": "windows", "preemptible": True},
    "flex": {"machineType": "g2-standard-4", "maxNodes": 1, "flexStart": True},
    "gvisor": {"machineType": "n2-standard-4", "maxNodes": 1, "overrides": _GVISOR},
    "cube": {"machineType": "tpu7x-standard-4t", "tpu": {"topology": "2x2x2", "workloadPolicy": "cube"}},
    "mig": {
        "machineType": "a2-ultragpu-1g",
        "maxNodes": 1,
        "image": "ubuntu",
        "gpu": {"partitionSize": "2g.20gb", "driver": "latest"},
        "reservation": "projects/shared/reservations/r1/reservationBlocks/b1",
    },
}
# For each pool to wake: what each pod asks for, how many pods, and the nodes that they need.
WORK = {"slice": ({"google.com/tpu": "4"}, 2, 2), "mps": ({"nvidia.com/gpu": "1"}, 4, 1), "windows": ({}, 1, 1)}


def test_it_deploys_with_no_lasting_diff_and_each_placement_wakes_its_pool(stack, google):
    stack.configure(
        pools=POOLS,
        nodeServiceAccount=ACCOUNT,
        systemWorkloads={"pin": False, "budget": False},
        networkPolicy="none",
        autoProvisioning=True,
        limits={"cpu": 1024, "memoryGb": 8192, "gpus": {"nvidia-l4": 32}},
        version=1.35,
        nodeVersion=VERSION,
        maintenance={
            "start": "02:00",
            "exclusions": {
                "hold": {"scope": "noMinorOrNodeUpgrades"},
                "holidays": {"start": "2026-12-20", "end": "2027-01-05"},
            },
        },
    )
    stack.up()
    cluster = google.cluster
    google.compute.not_offered.add((ZONE, "g2-standard-8"))
    preview = stack.preview("--refresh")
    assert [change for change in changes(preview) if change[0] != "refresh"] == []
    assert messages(preview).count("does not offer") == 1
    assert f"Pool mps: {ZONE} does not offer g2-standard-8" in messages(preview)
    defaults = cluster.description["autoscaling"]["autoprovisioningNodePoolDefaults"]
    assert (defaults["serviceAccount"], defaults["shieldedInstanceConfig"]["enableSecureBoot"]) == (ACCOUNT, True)

    for name, planned in plan_stack_file(stack.file).planned.items():
        pool = pool_of(cluster, name)
        made = pool.node(ZONE, "a")
        for ours in (node_of(planned.spec, ZONE), node_of(from_api(pool.described()), ZONE)):
            identity = {"cloud.google.com/gke-nodepool": pool.name, "kubernetes.io/hostname": "a"}
            identity["gke-zero/made-by"] = pool_of(cluster, "system").config["labels"]["gke-zero/made-by"]
            assert {**ours.labels, **identity} == made.metadata.labels, name
            assert set(ours.taints) == set(made.spec.taints), name
            # Both sides only estimate ephemeral storage.
            assert {**ours.allocatable, "ephemeral-storage": ""} == {**made.status.allocatable, "ephemeral-storage": ""}

    placements = stack.outputs()["placements"]
    assert not [node for name in POOLS for node in cluster.nodes_of(name)]
    for name, (asked, count, _) in WORK.items():
        container = manifests.container() | {"resources": {"limits": asked}}
        for index in range(count):
            metadata = {"name": f"{name}-{index}", "namespace": "default"}
            spec = {**placements[name], "containers": [container]}
            cluster.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    def hosts():
        return [pod.spec.node_name for pod in cluster.snapshot().pods if pod.metadata.namespace == "default"]

    wait_until(lambda: all(hosts()), "every pod has a node")
    woken = {name: len(cluster.nodes_of(name)) for name in POOLS if cluster.nodes_of(name)}
    assert woken == {name: nodes for name, (*_, nodes) in WORK.items()}
    assert set(hosts()) == {node.name for name in WORK for node in cluster.nodes_of(name)}
