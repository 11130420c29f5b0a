"""Can I delete these nodes?"""

import pytest

from components.commands.doctor.node_removal import plan_removal
from components.common.errors import InputError
from components.kube.dump import snapshot_from_dumps
from tests.unit.cluster_builders import HOST, ago, budget, dump, node, pod, snapshot, spread, static_pod, thing

WEB = {"app": "web"}
THREE_NODES = [
    *(node(name, cpu="1", allocatable={"memory": "3800808Ki"}) for name in ("n1", "n2", "n3")),
    *(static_pod(f"kube-system/fluentd-{name}", name) for name in ("n1", "n2", "n3")),
    pod("a", "n1"),
    pod("b", "n1"),
    pod("c", "n2"),
    pod("kube-system/heapster", "n2"),
    pod("kube-system/kube-ui", "n2"),
    pod("kube-system/kube-dns", "n3", cpu="310m"),
    pod("kube-system/l7-lb-controller", "n3", cpu="110m"),
]


FINISHED = pod("kube-system/setup", "b", phase="Succeeded")  # It shows that the dump is of all namespaces.


def removing(*items, names=("a",)):
    return plan_removal(snapshot(node("a"), node("b"), FINISHED, *items), names)


@pytest.mark.parametrize(("name", "moves"), [("n2", 3), ("n3", 2)])
def test_either_of_two_nodes_can_go(name, moves):
    plan = plan_removal(snapshot(*THREE_NODES), [name])
    assert (plan.fits, plan.findings, len(plan.moves), plan.short) == (True, 0, moves, {})
    assert all(move.source == name != move.to for move in plan.moves)
    assert [each.pod for each in plan.stays] == [f"kube-system/fluentd-{name}"]


def test_both_cannot():
    plan = plan_removal(snapshot(*THREE_NODES), ["n2", "n3", "n2"])
    (unplaced,) = plan.unplaced
    assert (plan.fits, plan.short, plan.nodes) == (False, {"cpuMilli": 20}, ["n2", "n3"])
    assert (unplaced.nearest, unplaced.short) == ("n1", {"cpuMilli": 20})


def test_room_that_is_enough_only_in_sum():
    halves = [pod(f"half-{name}", name, requests={"memory": "4Gi"}) for name in "bc"]
    plan = removing(node("c"), *halves, pod("p", "a", requests={"memory": "5Gi"}))
    assert (plan.fits, plan.short, plan.unplaced[0].short) == (False, {}, {"memoryMib": 1024})


def test_removing_every_node():
    (unplaced,) = removing(pod("p", "a"), names="ab").unplaced
    assert (unplaced.nearest, unplaced.message) == (None, "There is no other node.")


def test_a_dump_of_one_namespace_is_no_all_clear():
    plan = plan_removal(snapshot_from_dumps([("f", dump(node("a"), node("b"), pod("kube-system/p", "a")))]), ["a"])
    assert (plan.fits, plan.cannot_tell, plan.findings) == (False, "Every pod is in kube-system.", 1)


def test_what_becomes_of_each_pod():
    plan = removing(
        thing("ReplicaSet", "app", "default"),
        pod("bare", "a", owner=None, cpu="9"),
        pod("orphan", "a", owner="ReplicaSet/gone"),
        pod("daemon", "a", owner="DaemonSet/d"),
        pod("replaced", "a", deleted=ago(seconds=1)),
        pod("db-0", "a", owner="StatefulSet/db", deleted=ago(seconds=1)),
        pod("ray", "a", owner="RayCluster/r", api="ray.io/v1"),
        pod("done", "a", owner=None, phase="Succeeded"),
    )
    fates = [[each.pod.partition("/")[2] for each in part] for part in (plan.moves, plan.stays, plan.not_recreated)]
    assert fates == [["db-0", "ray"], ["daemon", "replaced"], ["bare", "orphan"]]
    assert (plan.fits, plan.findings) == (True, 2)


@pytest.mark.parametrize(
    ("budgets", "phase", "refusals"),
    [
        ([budget("x", WEB, 0)], "Running", ["The PDB x allows no disruption."]),
        ([budget("x", WEB), budget("y", WEB)], "Running", ["It is under more than one PDB: x and y."]),
        ([budget("x", WEB)], "Running", []),
        ([budget("x", WEB, 0)], "Pending", []),
    ],
)
def test_budgets_that_would_stop_a_drain(budgets, phase, refusals):
    plan = removing(pod("p", "a", labels=WEB, phase=phase), *budgets)
    assert [each.message for each in plan.eviction_refused] == refusals


def test_a_deleted_node_is_no_topology_domain():
    assert removing(*(pod(n, n, labels=WEB, topologySpreadConstraints=spread(WEB, HOST)) for n in "ab")).fits


WARNINGS = {
    "preempting": [pod("p", "a"), pod("placeholder", "b", cpu="2", priority=-100)],
    "may compete": [pod("p", "a"), pod("waiting")],
    "packed closely": [
        node("c"),
        *(pod(f"p{n}", "a", cpu=cpu) for n, cpu in enumerate(["1", "1", ".7", ".7", ".6"])),
    ],
}


@pytest.mark.parametrize(("phrase", "items"), WARNINGS.items(), ids=WARNINGS)
def test_a_yes_with_a_catch(phrase, items):
    plan = removing(*items)
    assert plan.fits
    assert [phrase in warning for warning in plan.warnings] == [True]


def test_a_mistyped_node():
    with pytest.raises(InputError, match=r"no node gke-prod-x2\. Did you mean gke-prod-x1\?"):
        removing(node("gke-prod-x1"), pod("p", "a"), names=["gke-prod-x2"])


def test_a_dump_with_no_pods_cannot_say_yes():
    with pytest.raises(InputError, match="needs the pods"):
        plan_removal(snapshot(node("a"), node("b")), ["a"])
