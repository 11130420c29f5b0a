"""Why will this pool not shrink?"""

import json
import re
import shlex

import pytest
import yaml

from components.commands.doctor.diagnosis import diagnose
from components.commands.doctor.gcloud_pools import pools_from_gcloud
from components.commands.doctor.pools_input import read_pools
from components.plan.stack import plan_stack_file
from components.simulation.cluster_pools import ClusterName
from tests.unit.cluster_builders import (
    GPU,
    NOW,
    POOL,
    SAFE,
    ago,
    apart,
    autoscaler_status,
    budget,
    container,
    gcloud_pool,
    group,
    mounts,
    named,
    node,
    pod,
    snapshot,
    static_pod,
    thing,
)

SYSTEM, GPU_NODE = "gke-prod-main-00000000-s1", "gke-prod-gpu-11111111-g1"
G2 = {"node.kubernetes.io/instance-type": "g2-standard-4", "cloud.google.com/gke-accelerator": "nvidia-l4"}
NODES = [node(SYSTEM, "main"), node(GPU_NODE, "gpu", labels=G2, allocatable={GPU: "1"})]
DNS = pod("kube-system/kube-dns-1", GPU_NODE)
WEB = {"app": "web"}


def examine(*items, pools=(), **options):
    return diagnose(snapshot(*NODES, *items), NOW, pools_from_gcloud("f", json.dumps(pools)), **options)


def gpu_group(size=1, least=0, **fields):
    return group("gke-prod-gpu-11111111", size, least, 4, **fields)


def test_a_stack_files_own_price_is_used(tmp_path):
    file = tmp_path / "Pulumi.dev.yaml"
    pools = {"gpu": {"machineType": "g2-standard-4", "maxNodes": 4, "hourlyPrice": 2}}
    file.write_text(json.dumps({"config": {"location": "us-central1-a", "pools": pools}}))
    report = diagnose(snapshot(*NODES, DNS, autoscaler_status(gpu_group())), NOW, read_pools(str(file), []))
    assert named(report.pools, "gpu").idle_monthly == 1460


def test_a_system_pod_on_an_idle_gpu_node():
    report = examine(DNS, autoscaler_status(gpu_group()))
    pool, (blocker,) = report.pools[0], named(report.nodes, GPU_NODE).blockers
    assert (report.findings, pool.name, pool.idle_nodes, pool.limits[0].max_nodes) == (1, "gpu", 1, 4)
    assert 500 < pool.idle_monthly < 550
    assert pool.held_by == {"no.scale.down.node.pod.kube.system.unmovable": 1}
    assert (blocker.pod, blocker.expires.isoformat()) == (
        "kube-system/kube-dns-1",
        "2026-12-01T12:40:00+00:00",
    )
    assert "12:40 UTC" in blocker.message
    assert yaml.safe_load(report.stack_file)["config"] == {
        "gcp:project": "acme",
        "gke-zero:location": "us-central1-a",
        "gke-zero:existing": {"cluster": "prod", "systemPool": "main"},
    }


def test_before_1_32_4_the_block_never_expires():
    old = [node(SYSTEM, version="v1.31.9-gke.1"), node(GPU_NODE, version="v1.30.1-gke.1")]
    (blocker,) = named(examine(*old, DNS).nodes, GPU_NODE).blockers
    assert blocker.expires is None
    assert "for ever" in blocker.message


BUSY = pod("train", GPU_NODE, requests={GPU: "1"})
PLAIN_NODE = node(GPU_NODE, "gpu", taints=["t"])
STATES = {
    "real work": ([BUSY, DNS], GPU_NODE, "busy"),
    "at its minimum": ([DNS, autoscaler_status(gpu_group(least=1))], GPU_NODE, "at minimum"),
    "unused with autoscaling off": ([autoscaler_status()], GPU_NODE, "stuck"),
    "used with autoscaling off": ([pod("p", GPU_NODE), autoscaler_status()], GPU_NODE, "at minimum"),
    "filled by DaemonSets": (
        [PLAIN_NODE, pod("d", GPU_NODE, cpu="1500m", owner="DaemonSet/d")],
        GPU_NODE,
        "stuck",
    ),
    "filled by system pods": ([PLAIN_NODE, pod("gmp-system/p", GPU_NODE, cpu="1500m")], GPU_NODE, "stuck"),
    "the only home of system pods": (
        [PLAIN_NODE, pod("kube-system/p", SYSTEM)],
        SYSTEM,
        "needed by system pods",
    ),
    "a spare system node": ([pod("kube-system/p", SYSTEM)], SYSTEM, "stuck"),
}


@pytest.mark.parametrize(("items", "name", "state"), STATES.values(), ids=STATES)
def test_only_a_stuck_node_is_a_finding(items, name, state):
    report = examine(*items)
    assert (named(report.nodes, name).state, report.findings) == (state, state == "stuck")


LEFT = {
    "nothing is known": (
        [],
        ["about 10 minutes", "Minimum: not known", "may be switched off", "Status: not read"],
    ),
    "a candidate": (
        [autoscaler_status(gpu_group(scaleDown={"status": "CandidatesPresent", "candidates": 1}))],
        ["Minimum: 0 in us-central1-a", "Autoscaling: on", "waiting to remove 1 node"],
    ),
    "no candidate": (
        [autoscaler_status(gpu_group(scaleDown={"status": "NoCandidates"}))],
        ["lists no candidate"],
    ),
    "old": ([], ["cannot tell how long it has been empty", "noScaleDown:*", 'cluster_name:"prod"', "--project=acme"]),
    "unhealthy": ([autoscaler_status(gpu_group(health="Unhealthy"))], ["finds this group unhealthy"]),
    "new": ([node(GPU_NODE, created=ago(minutes=3))], ["under 10 minutes old"]),
    "not Ready": ([node(GPU_NODE, ready=False)], ["20 minutes"]),
    "marked": (
        [node(GPU_NODE, taints=["DeletionCandidateOfClusterAutoscaler:PreferNoSchedule"])],
        ["marked it"],
    ),
    "going": ([node(GPU_NODE, taints=["ToBeDeletedByClusterAutoscaler"])], ["deleting it now"]),
}


@pytest.mark.parametrize(("items", "phrases"), LEFT.values(), ids=LEFT)
def test_what_is_left_for_a_node_with_only_daemons(items, phrases):
    daemons = pod("d", GPU_NODE, owner="DaemonSet/d"), static_pod("kube-system/proxy", GPU_NODE)
    found = named(examine(*daemons, *items).nodes, GPU_NODE)
    assert (found.empty, found.removable) == (True, True)
    assert [phrase for phrase in phrases if phrase not in " ".join(found.notes)] == []


def test_gclouds_minimum_counts_for_each_zone():
    pools = [gcloud_pool("gpu", autoscaling={"enabled": True, "minNodeCount": 1, "maxNodeCount": 2})]
    (blocker,) = named(examine(pools=pools).nodes, GPU_NODE).blockers
    assert blocker.message == "Its pool is at its minimum of 1 node in us-central1-a."


def on_gpu(**fields):
    return pod("p", GPU_NODE, labels=WEB, **{"created": ago(days=2)} | fields)


SENTENCES = {
    "a bare pod": ([on_gpu(owner=None)], "No controller", "safe-to-evict=true"),
    "an operator's": ([on_gpu(owner="Workflow/w", api="argoproj.io/v1")], "The kind is Workflow", "If its controller"),
    "an orphan": (
        [on_gpu(), thing("ReplicaSet", "x")],
        "ReplicaSet app no longer",
        "-n default delete pod p",
    ),
    "not safe": ([on_gpu(annotations={SAFE: "false"})], '"false"', "drop the annotation"),
    "on completion": ([on_gpu(annotations={SAFE: "on-completion"})], "when it finishes", "Wait"),
    "a strict PDB": ([on_gpu(), budget("b", WEB, 0)], "minAvailable: 1, 1 of 1", "patch pdb b"),
    "a sick workload": (
        [on_gpu(), budget("b", WEB, 0, 0, maxUnavailable=1)],
        "maxUnavailable: 1, 0 of 1",
        "Fix",
    ),
    "no place": ([on_gpu(nodeSelector={POOL: "gpu"})], f"node, {SYSTEM}, its", f"whose nodes have {POOL}=gpu"),
    "the next blocker too": (
        [on_gpu(owner=None, nodeSelector={POOL: "gpu"})],
        "also fits nowhere",
        "needs a place on another node too",
    ),
    "a system Job": ([pod("kube-system/p", GPU_NODE, owner="Job/j")], "no PDB", "another namespace"),
    "local storage": (
        [node(n, version="v1.21.0") for n in (SYSTEM, GPU_NODE)] + [on_gpu(volumes=[{"name": "v", "hostPath": {}}])],
        "on the node (v)",
        "safe-to-evict-local-volumes",
    ),
}


@pytest.mark.parametrize(("items", "message", "fix"), SENTENCES.values(), ids=SENTENCES)
def test_each_blocker_has_its_sentence_and_fix(items, message, fix):
    (blocker,) = named(examine(*items).nodes, GPU_NODE).blockers
    assert message in blocker.message
    assert fix in blocker.fix


def test_a_suggested_command_keeps_a_name_as_one_word():
    name = "x; touch $(y) 'z'"
    (blocker,) = named(examine(pod(name, GPU_NODE, owner=None, created=ago(days=2))).nodes, GPU_NODE).blockers
    assert name in shlex.split(blocker.fix[blocker.fix.index("kubectl") :])


def test_pods_under_two_budgets():
    report = examine(on_gpu(), pod("q", SYSTEM), budget("one", WEB), budget("all", {}))
    (overlap,) = report.overlapping_budgets
    assert (overlap.budgets, overlap.pods, report.findings) == (
        ["default/all", "default/one"],
        ["default/p"],
        2,
    )
    assert "under all and one" in named(report.nodes, GPU_NODE).holds[0].message


def add_on(key="certs/p", **fields):
    return [pod(key, GPU_NODE, labels=WEB, created=ago(days=2), **fields), budget(key, WEB, 0)]


def test_an_add_ons_namespace_joins_the_stack_file():
    config = yaml.safe_load(examine(*add_on("no/p")).stack_file)["config"]
    assert config["gke-zero:systemWorkloads"] == {"namespaces": ["kube-system", "gmp-system", "gke-managed-cim", "no"]}


NOT_CURED = {
    "a bare pod": [pod("kube-system/p", GPU_NODE, owner=None)],
    "a busy node": [BUSY, DNS],
    "the default namespace": add_on("default/p"),
    "a namespace with work for the pool": [*add_on(), pod("certs/q", nodeSelector={POOL: "gpu"})],
    "a namespace that asks for a GPU": [*add_on(), pod("certs/q", requests={GPU: "1"})],
    "a namespace too large for the system pool": [*add_on(cpu="1"), pod("x", SYSTEM, cpu="1500m")],
}


@pytest.mark.parametrize("items", NOT_CURED.values(), ids=NOT_CURED)
def test_no_stack_file_where_pins_are_not_the_cure(items):
    assert examine(*items).stack_file is None


def test_the_stack_file_asks_for_a_system_pool_if_none_suits():
    spot = node(SYSTEM, "main", zone="us-central1-b", labels={"cloud.google.com/gke-spot": "true"})
    config = yaml.safe_load(examine(DNS, spot).stack_file)["config"]
    assert (config["gke-zero:existing"], config["gke-zero:location"]) == ({"cluster": "prod"}, "us-central1")


def test_a_context_names_the_cluster_and_stays_text():
    assert ClusterName.of_context("minikube") is None
    report = examine(DNS, cluster=ClusterName.of_context("gke_p\n  evil: 1_europe-west4_on"))
    assert yaml.safe_load(report.stack_file)["config"] == {
        "gcp:project": "p\n  evil: 1",
        "gke-zero:location": "europe-west4",
        "gke-zero:existing": {"cluster": "on", "systemPool": "main"},
    }


OUR_POOL = node(SYSTEM, "system-0a1b2c3", labels={"gke-zero/pool": "system"})


@pytest.mark.parametrize(
    ("items", "pools"),
    [([OUR_POOL], []), ([], [gcloud_pool("system-0a1b2c3", labels={"gke-zero/pool": "system"})])],
    ids=["running", "described"],
)
def test_a_system_pool_of_ours_is_never_named_as_an_existing_one(items, pools):
    report = examine(DNS, *items, pools=pools)
    assert report.stack_file is None
    assert "Run `pulumi up` there" in report.advice[-1].message


def test_a_stack_of_ours_is_told_which_namespace_to_add():
    assert "Add certs to its systemWorkloads.namespaces" in examine(OUR_POOL, *add_on()).advice[-1].message


def deployment(name, cpu):
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container(cpu)]}}
    healthy = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return thing("Deployment", name, "kube-system", spec=spec, status=healthy)


UNFIT = {
    "a workload pool of ours": [node(SYSTEM, "web-0a1b2c3", labels={"gke-zero/pool": "web"})],
    "tainted for critical add-ons": [node(SYSTEM, "main", taints=["CriticalAddonsOnly=true"])],
    "too small a machine": [node(SYSTEM, "main", labels={"node.kubernetes.io/instance-type": "e2-small"})],
    "full of the user's pods": [pod("web", SYSTEM, cpu="1800m"), deployment("kube-dns", "260m")],
    "tainted, with Calico": [
        node(SYSTEM, "main", taints=["components.gke.io/gke-managed-components=true"]),
        static_pod("kube-system/kube-proxy-a", SYSTEM),
        pod("kube-system/calico-node-a", SYSTEM, owner="DaemonSet/calico-node"),
    ],
}


@pytest.mark.parametrize("items", UNFIT.values(), ids=UNFIT)
def test_the_stack_file_names_no_pool_that_a_stack_would_not_take(items):
    assert yaml.safe_load(examine(DNS, *items).stack_file)["config"]["gke-zero:existing"] == {"cluster": "prod"}


def test_a_pool_that_can_grow_has_room_for_the_pins():
    status = autoscaler_status(group("gke-prod-main-00000000", 1, 1, 3), gpu_group())
    assert "systemPool: main" in examine(DNS, *UNFIT["full of the user's pods"], status).stack_file


@pytest.mark.parametrize("nodes", [NODES, [node("a", "Main!", zone=""), node(GPU_NODE, "G", zone="")]])
def test_the_stack_file_passes_planning_whatever_the_nodes_are_called(nodes, tmp_path):
    (tmp_path / "Pulumi.fix.yaml").write_text(diagnose(snapshot(*nodes, DNS), NOW).stack_file)
    assert plan_stack_file(tmp_path / "Pulumi.fix.yaml").settings.existing


GPU_TAINTED = node(GPU_NODE, "gpu", labels=G2, allocatable={GPU: "1"}, taints=["t"])
ON_ARM = node(GPU_NODE, "gpu", taints=["kubernetes.io/arch=arm64", "soft=x:PreferNoSchedule"])
TAINTS = {
    "a system pod on an open pool": ([DNS], "dedicated=gpu:NoSchedule"),
    "a taint that it tolerates": (
        [ON_ARM, pod("kube-system/p", GPU_NODE, tolerations=[{"key": "kubernetes.io/arch", "operator": "Exists"}])],
        "soft=x:PreferNoSchedule,dedicated=gpu:NoSchedule",
    ),
    "GKE's own taint on a Windows pool": (
        [
            node(GPU_NODE, "gpu", taints=["node.kubernetes.io/os=windows"]),
            pod("kube-system/p", GPU_NODE, tolerations=[{"key": "node.kubernetes.io/os", "operator": "Exists"}]),
        ],
        "dedicated=gpu:NoSchedule",
    ),
    "a pod that needs no GPU": ([on_gpu(owner=None)], "dedicated=gpu:NoSchedule"),
    "a pod that asks for the pool": ([on_gpu(nodeSelector={POOL: "gpu"})], None),
    "a pool that has one": ([GPU_TAINTED, DNS], None),
    "a pod that tolerates all": ([pod("kube-system/p", GPU_NODE, tolerations=[{"operator": "Exists"}])], None),
}


@pytest.mark.parametrize(("items", "taints"), TAINTS.values(), ids=TAINTS)
def test_where_a_taint_is_the_cure(items, taints):
    report = examine(*items)
    assert named(report.nodes, GPU_NODE).state == "stuck"
    commands = [shlex.split(command)[-1] for advice in report.advice for command in advice.commands]
    assert commands == ([f"--node-taints={taints}"] if taints else [])


def test_a_cluster_name_is_found_beside_a_shortened_pool_name():
    name = "gke-research-cluster-nb-n2-highmem-6-1a2b3c4d-x1"
    report = diagnose(snapshot(node(name, "nb-n2-highmem-64", taints=["t"]), pod("kube-system/p", name)), NOW)
    assert yaml.safe_load(report.stack_file)["config"]["gke-zero:existing"] == {"cluster": "research-cluster"}


def test_what_was_not_read_is_reported_and_blocks_nothing():
    shunning = apart(WEB, namespaceSelector={"matchLabels": WEB})
    report = examine(on_gpu(volumes=mounts("d"), affinity=shunning))
    assert named(report.nodes, GPU_NODE).removable
    assert [gap.kind for gap in report.not_checked] == [
        *("ReplicaSet", "PodDisruptionBudget", "PersistentVolumeClaim", "PersistentVolume", "Namespace"),
        "ConfigMap",
    ]
    assert "every node looks empty" in examine().not_checked[0].message


def test_an_unknown_price_is_not_zero():
    unheard = node(GPU_NODE, "gpu", labels={"node.kubernetes.io/instance-type": "z9-unheard-4"})
    assert named(examine(unheard, pod("p", SYSTEM)).pools, "gpu").idle_monthly is None


def test_a_windows_node_is_not_taken_for_one_that_does_not_autoscale():
    windows = node("gke-1a2b3c-w1", "win", labels={"kubernetes.io/os": "windows"})
    report = examine(windows, DNS, autoscaler_status(gpu_group()))
    assert named(report.nodes, "gke-1a2b3c-w1").removable
    assert "not known: win" in report.not_checked[-1].message


def test_pods_on_nodes_that_the_dump_lacks_are_reported():
    gaps = {gap.kind: gap.message for gap in examine(pod("p", "elsewhere")).not_checked}
    assert "1 node not read, such as elsewhere" in gaps["Node"]


def test_device_claims_are_reported_as_not_checked():
    assert "ResourceClaim" in [gap.kind for gap in examine(on_gpu(resourceClaims=[{"name": "gpu"}])).not_checked]


def test_a_shortage_on_the_nearest_node_is_a_sentence():
    (blocker,) = named(examine(on_gpu(cpu="1900m"), pod("full", SYSTEM, cpu="1900m")).nodes, GPU_NODE).blockers[-1:]
    assert re.search(rf"nowhere else: the nearest node, {SYSTEM}, is \d+m CPU short\.$", blocker.message)
