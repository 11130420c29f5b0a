from dataclasses import replace

import pytest

from components.gke.labels import Taint
from components.nodepool.model import Gpu, Pool
from components.simulation.drain import Reason
from components.simulation.group_names import KnownPool
from components.simulation.limits import groups_from_status, groups_of_pool
from components.simulation.scale_down import judge_nodes
from components.simulation.templates import template_node
from tests.unit.cluster_builders import (
    GPU,
    HOST,
    NOW,
    SAFE,
    ZONE,
    ago,
    autoscaler_status,
    budget,
    daemon_set,
    group,
    mounts,
    node,
    pod,
    snapshot,
    spread,
    static_pod,
    thing,
    zonal_disk,
)

WEB = {"app": "web"}
EXHAUSTED = budget("web", WEB, allowed=0)
OTHER_REPLICA_SET = thing("ReplicaSet", "other", "default")
SCRATCH = [{"name": "tmp", "emptyDir": {}}]


def verdict(*items, version="v1.36.1-gke.1200000", **options):
    found = snapshot(node("a", version=version), node("b", version=version), *items)
    return judge_nodes(found, NOW, groups_from_status(found) or (), **options)[0]


def reasons(*items, **options):
    return [blocker.reason for blocker in verdict(*items, **options).blockers]


DRAIN = {
    "a replicated pod moves": ([pod("p", "a")], None),
    "a static pod stays": ([static_pod("p", "a", nodeSelector={HOST: "a"})], None),
    "a bare pod": ([pod("p", "a", owner=None)], Reason.NO_CONTROLLER),
    "a finished one": ([pod("p", "a", owner=None, phase="Failed")], None),
    "an expendable one": ([pod("p", "a", owner=None, priority=-11)], None),
    "priority -10 is not expendable": ([pod("p", "a", owner=None, priority=-10)], Reason.NO_CONTROLLER),
    "terminating for exactly a minute": (
        [pod("p", "a", owner=None, deleted=ago(seconds=60))],
        Reason.NO_CONTROLLER,
    ),
    "terminating for longer": ([pod("p", "a", owner=None, deleted=ago(seconds=61))], None),
    "an operator's pod": ([pod("p", "a", owner="RayCluster/r", api="ray.io/v1")], Reason.NO_CONTROLLER),
    "a missing controller": (
        [pod("p", "a", annotations={SAFE: "true"}), OTHER_REPLICA_SET],
        Reason.CONTROLLER_GONE,
    ),
    "a missing DaemonSet": ([pod("p", "a", owner="DaemonSet/d"), daemon_set("x")], Reason.CONTROLLER_GONE),
    "an operator's namesake kind": ([pod("p", "a", api="apps.kruise.io/v1"), OTHER_REPLICA_SET], None),
    "a declared daemon": (
        [
            pod("p", "a", annotations={"cluster-autoscaler.kubernetes.io/daemonset-pod": "true"}),
            OTHER_REPLICA_SET,
        ],
        None,
    ),
    "not safe to evict": ([pod("p", "a", annotations={SAFE: "false"})], Reason.NOT_SAFE),
    "the annotation is case-sensitive": ([pod("p", "a", annotations={SAFE: "False"})], None),
    "on completion": ([pod("p", "a", annotations={SAFE: "on-completion"})], Reason.NOT_SAFE),
    "an exhausted PDB": ([pod("p", "a", labels=WEB), EXHAUSTED], Reason.PDB),
    "safe to evict beats it": ([pod("p", "a", labels=WEB, annotations={SAFE: "true"}), EXHAUSTED], None),
    "another namespace's PDB": ([pod("shop/p", "a", labels=WEB), EXHAUSTED], None),
    "an empty selector takes all": ([pod("p", "a"), budget("all", {}, allowed=0)], Reason.PDB),
    "no selector takes none": ([pod("p", "a"), budget("none", {}, allowed=0, selector=None)], None),
    "one disruption lets two pass": (
        [pod("p", "a", labels=WEB), pod("q", "a", labels=WEB), budget("b", WEB)],
        None,
    ),
    "a system pod of exactly an hour": ([pod("kube-system/p", "a", created=ago(hours=1))], Reason.SYSTEM_POD),
    "an older one, whatever follows": (
        [pod("kube-system/p", "a", created=ago(seconds=3601), annotations={SAFE: "false"})],
        None,
    ),
    "a system pod with a PDB": (
        [pod("kube-system/p", "a", labels=WEB), budget("kube-system/b", WEB)],
        None,
    ),
    "local storage": ([pod("p", "a", volumes=SCRATCH)], None),
    "a disk in another zone": ([pod("p", "a", volumes=mounts("d")), *zonal_disk("d", "z")], Reason.NO_PLACE),
    "expendable pods give way": ([pod("p", "a"), pod("q", "b", cpu="2", priority=-100)], None),
}


@pytest.mark.parametrize(("items", "reason"), DRAIN.values(), ids=DRAIN)
def test_what_blocks(items, reason):
    assert reasons(*items) == ([reason] if reason else [])


OLD_SYSTEM_POD = [pod("kube-system/p", "a", created=ago(days=2))]
ONE_A_HOST = [pod(n, n, labels=WEB, topologySpreadConstraints=spread(WEB, HOST)) for n in "ab"]
WAIVED = {"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": "x,tmp"}


@pytest.mark.parametrize(
    ("version", "items", "expected"),
    [
        ("v1.32.4-gke.1106000", OLD_SYSTEM_POD, [Reason.SYSTEM_POD]),
        ("v1.32.4-gke.1236000", OLD_SYSTEM_POD, []),
        ("unheard of", OLD_SYSTEM_POD, []),
        ("v1.21.9-gke.1", [pod("p", "a", volumes=SCRATCH)], [Reason.LOCAL_STORAGE]),
        ("v1.21.9-gke.1", [pod("p", "a", volumes=SCRATCH, annotations=WAIVED)], []),
        ("v1.21.9-gke.1", [pod("p", "a", volumes=[{"name": "shm", "emptyDir": {"medium": "Memory"}}])], []),
        ("v1.34.4-gke.1", ONE_A_HOST, []),
        ("v1.34.5-gke.1", ONE_A_HOST, [Reason.NO_PLACE]),
        ("v1.35.1-gke.1", ONE_A_HOST, []),
        ("v1.35.2-gke.1", ONE_A_HOST, [Reason.NO_PLACE]),
    ],
)
def test_rules_follow_the_version(version, items, expected):
    assert reasons(*items, version=version) == expected


UTILIZATION = {
    "the larger of CPU and memory": ([pod("p", "a", requests={"memory": "2Gi"})], 0.25),
    "DaemonSets count": ([pod("p", "a", cpu="1", owner="DaemonSet/d")], 0.5),
    "long-terminating pods do not": ([pod("p", "a", cpu="1", deleted=ago(hours=1))], 0),
    "GPUs alone on a GPU node": (
        [node("a", allocatable={GPU: "4"}), pod("p", "a", cpu="2", requests={GPU: 1})],
        0.25,
    ),
    "a GPU with no driver yet": (
        [node("a", labels={"cloud.google.com/gke-accelerator": "x"}), pod("p", "a")],
        0,
    ),
    "TPUs": (
        [node("a", allocatable={"google.com/tpu": "4"}), pod("p", "a", requests={"google.com/tpu": 4})],
        1,
    ),
}


@pytest.mark.parametrize(("items", "share"), UTILIZATION.values(), ids=UTILIZATION)
def test_utilization(items, share):
    assert verdict(*items).utilization == share


def test_exactly_at_the_threshold_is_fine():
    assert reasons(pod("p", "a", cpu="1000m")) == []
    assert reasons(pod("p", "a", cpu="1001m")) == [Reason.UTILIZATION]
    assert reasons(pod("p", "a", cpu="1001m"), threshold=0.65) == []


def test_every_blocker_is_given_at_once():
    disabled = node("a", annotations={"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"})
    pods = pod("p", "a", owner=None, cpu="1"), pod("q", "a", nodeSelector={HOST: "a"})
    assert reasons(disabled, *pods) == [
        Reason.DISABLED,
        Reason.UTILIZATION,
        Reason.NO_CONTROLLER,
        Reason.NO_PLACE,
    ]


NODES = [node("gke-prod-apps-1a2b3c4d-x1"), node("gke-prod-fixed-99999999-y1", "fixed")]
TEXT_STATUS = """Cluster-autoscaler status at 2023-09-02 14:57:47.683724023 +0000 UTC:
Cluster-wide:
  Health:      Healthy (ready=2 unready=0 notStarted=0 longNotStarted=0 registered=2 longUnregistered=0)

NodeGroups:
  Name:        https://content.googleapis.com/compute/v1/projects/p/zones/z/instanceGroups/gke-prod-apps-1a2b3c4d-grp
  Health:      Healthy (ready=1 unready=0 registered=1 cloudProviderTarget=1 (minSize=1, maxSize=7))
               LastProbeTime:      2023-09-02 14:57:47.467422992 +0000 UTC m=+238.237952298
  ScaleUp:     Backoff (ready=1 cloudProviderTarget=1)
  ScaleDown:   CandidatesPresent (candidates=1)
"""
YAML_STATUS = """time: 2026-12-01 11:59:58.1 +0000 UTC
autoscalerStatus: Running
nodeGroups:
- name: https://www.googleapis.com/compute/v1/projects/p/zones/z/instanceGroups/gke-prod-apps-1a2b3c4d-grp
  health: {cloudProviderTarget: 1, minSize: 1, maxSize: 7, status: Healthy, lastProbeTime: null}
  scaleUp: {status: Backoff}
  scaleDown: {status: CandidatesPresent, candidates: 1}
"""


@pytest.mark.parametrize("text", [TEXT_STATUS, YAML_STATUS], ids=["text", "yaml"])
def test_the_status_gives_limits_and_a_pool_with_no_entry_is_fixed(text):
    apps, fixed = groups_from_status(snapshot(*NODES, autoscaler_status(text=text)))
    assert (apps.pool, apps.zone, apps.size, apps.min_nodes, apps.max_nodes) == ("apps", "z", 1, 1, 7)
    assert (apps.scale_up, apps.candidates, apps.nodes) == ("Backoff", 1, {"gke-prod-apps-1a2b3c4d-x1"})
    assert (fixed.pool, fixed.autoscales) == ("fixed", False)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "autoscalerStatus: Initializing",
        "Cluster-autoscaler status at 2023:\nInitializing",
        "{",
        "<html><body>Sign in</body></html>",
        "nodeGroups: !!bool x",
        "nodeGroups: 3",
    ],
)
def test_a_status_that_says_nothing_does_not_switch_autoscaling_off(text):
    assert groups_from_status(snapshot(*NODES, autoscaler_status(text=text))) is None


LONG = "gke-a-long-cluster-n-nb-n2-highmem-6"
RUNNING = node(f"{LONG}-aaaaaaaa-x1", "nb-n2-highmem-64")
OURS = node("gke-prod-system-0a1b2c3-00000000-s1", "system-0a1b2c3", labels={"gke-zero/pool": "system"})
NAMINGS = {
    "a sibling zone": (NODES, "gke-prod-apps", [], "apps"),
    "a pool that nothing else shows": (NODES, "gke-prod-big-gpu", ["gpu"], "big-gpu"),
    "a described pool, with our suffix": (NODES, "gke-prod-gpu-3fa9c01", ["gpu", "big-gpu"], "gpu"),
    "our suffix, in a cluster of ours": ([OURS], "gke-prod-gpu-3fa9c01", [], "gpu"),
    "a suffix of somebody else's": (NODES, "gke-prod-gpu-3fa9c01", [], "gpu-3fa9c01"),
    "our suffix, cut": ([RUNNING], "gke-a-long-cluster-n-notebooks-big-3f", ["notebooks-big"], "notebooks-big"),
    "a cut name with one candidate": ([RUNNING], LONG, ["nb-n2-highmem-64"], "nb-n2-highmem-64"),
    "a cut name with two": ([RUNNING], LONG, ["nb-n2-highmem-64", "nb-n2-highmem-64-spot"], ""),
    "a cut name that a running pool shares": ([RUNNING], LONG, [], ""),
    "a short pool in a cut cluster": ([RUNNING], "gke-a-long-cluster-name-that-goes-l4", ["l4"], "l4"),
    "the same, with no sign of where the cluster ends": ([RUNNING], "gke-a-long-cluster-name-that-goes-l4", [], ""),
    "a long cluster seen whole": (
        [node("gke-research-cluster-main-00000000-s1", "main")],
        "gke-research-cluster-gpu-pool",
        [],
        "gpu-pool",
    ),
    "a name that holds no pool": (NODES, "gke-tpu", [], ""),
}


@pytest.mark.parametrize(("nodes", "stem", "described", "pool"), NAMINGS.values(), ids=NAMINGS)
def test_naming_a_group_that_has_no_node(nodes, stem, described, pool):
    found = snapshot(*nodes, autoscaler_status(group(f"{stem}-ffffffff", 0, 0, 4, "us-central1-f")))
    assert groups_from_status(found, map(KnownPool, described))[0].pool == pool


def test_a_pool_has_one_group_in_a_zone_and_a_listed_group_needs_no_guess():
    groups = [group(f"{LONG}-{letter * 8}", int(letter == "a"), 0, 4) for letter in "abc"]
    found = snapshot(RUNNING, autoscaler_status(*groups))
    known = [KnownPool("nb-n2-highmem-64"), KnownPool("nb-n2-highmem-60")]
    assert [each.pool for each in groups_from_status(found, known)] == ["nb-n2-highmem-64", "", ""]
    known.append(KnownPool("nb-n2-highmem-61", groups=frozenset([f"{LONG}-cccccccc"])))
    assert [each.pool[-2:] for each in groups_from_status(found, known)] == ["64", "60", "61"]


def test_a_windows_node_joins_the_group_that_its_pool_lists():
    windows = node("gke-1a2b3c-w1", "win", labels={"kubernetes.io/os": "windows"})
    found = snapshot(windows, autoscaler_status(group("gke-1a2b3c4d", 1, 1, 4)))
    (only,) = groups_from_status(found, [KnownPool("win", groups=frozenset(["gke-1a2b3c4d"]))])
    assert (only.pool, only.nodes) == ("win", {"gke-1a2b3c-w1"})


def test_the_autoscaler_takes_the_first_node_that_fits_and_never_goes_back():
    others = [node("b", cpu="1"), node("c", cpu="1")]
    sizes = ["500m", "500m", "1"]  # The first two would share a node, but each takes the next.

    def blockers(order):
        found = snapshot(node("a", cpu="8"), *others, *(pod(f"p{n}", "a", cpu=cpu) for n, cpu in enumerate(order)))
        return [(each.reason, each.fits_if_repacked) for each in judge_nodes(found, NOW)[0].blockers]

    # The second order would work, but a dump does not show which the autoscaler takes.
    assert blockers(sizes) == blockers(sizes[::-1]) == [(Reason.NO_PLACE, True)]
    assert blockers(["500m"] * 4) == []
    assert blockers([*sizes, "100m"]) == [(Reason.NO_PLACE, False)]


def test_a_minimum_counts_for_each_zone_or_for_the_pool():
    found = snapshot(node("a", zone="x"), node("b", zone="x"), node("c", zone="y"))
    pool = Pool("apps", "e2-standard-2", min_nodes=2, max_nodes=6, zones=("x", "y"))

    def removable(per_zone):
        groups = groups_of_pool(replace(pool, limits_by_zone=per_zone), found.nodes)
        return [each.node.name for each in judge_nodes(found, NOW, groups) if each.removable]

    assert (removable(True), removable(False)) == (["a", "b"], ["a", "b", "c"])


def test_a_template_node_matches_a_real_one():
    pool = Pool("gpu", "n1-standard-8", gpu=Gpu("nvidia-tesla-t4", 2, shared_clients=3), taints=(Taint("t"),))
    made = template_node(pool, "us-central1-b")
    assert (made.allocatable()["cpu"], made.allocatable()[GPU]) == (7910, 6)
    assert made.allocatable()["ephemeral-storage"] == pytest.approx(47060071478, rel=0.001)
    assert [each.key for each in made.spec.taints] == ["t", GPU]
    assert made.metadata.labels[ZONE] == "us-central1-b"
    assert template_node(Pool("new", "z9-unheard-4"), "z") is None


def test_local_ssds_hold_a_template_nodes_ephemeral_storage():
    made = template_node(Pool("scratch", "n2-standard-8", local_ssds=2), "z")
    assert 500 < made.allocatable()["ephemeral-storage"] / 2**30 < 750
