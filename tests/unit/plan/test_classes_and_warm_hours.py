"""Classes and warm hours: their plans, their resources, and what `doctor` makes of them."""

import json
from datetime import UTC, datetime

import pulumi
import pytest

from components import ComputeClass, WorkloadPool
from components.commands.doctor.diagnosis import diagnose
from components.commands.doctor.gcloud_pools import pools_from_gcloud
from components.nodepool.warm import Window
from components.plan.summary import summary_json, summary_lines
from components.simulation.cluster_pools import DescribedPool
from tests.mocks import run, run_cluster
from tests.unit import cluster_builders as k8s
from tests.unit.plans import ZONE, plan, pool, problems, warnings

CLASS = "cloud.google.com/compute-class"
L4 = {"machineType": "g2-standard-4", "maxNodes": 2}
POOLS = {"l4-spot": {**L4, "spot": True}, "l4": L4}
WARM = {
    "nodes": 2,
    "days": ["mon", "tue", "wed", "thu", "fri"],
    "start": "08:00",
    "hours": 10,
    "timeZone": "Europe/London",
}
DYNAMIC = "pulumi-python:dynamic/gke-zero:"


def stack(name="inference", **settings):
    return {"pools": POOLS, "classes": {name: {"pools": ["l4-spot", "l4"], **settings}}}


def test_a_class_labels_and_taints_its_pools_and_each_keeps_a_placement():
    made = plan(**stack(moveBack=True, scaleDownMinutes=5, namespaces=["vendor"]))
    assert [str(taint) for taint in made.pools["l4"].taints] == [f"{CLASS}=inference:NoSchedule"]
    assert made.placements["inference"].node_selector == {CLASS: "inference"}
    assert made.placements["l4"].node_selector == {"gke-zero/pool": "l4", CLASS: "inference"}
    assert "Class inference: l4-spot, then l4. Pods move back." in " ".join(summary_lines(made))


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (stack("gke-fast"), "GKE reserves class names"),
        (stack("l4"), "a pool has this name"),
        (stack(pools=["l4", "l5"]), "there is no pool l5"),
        (stack(pools=["system"]), "would strand the system pods"),
        (stack(namespaces=["kube-system"]), "tied to the system pool"),
        (stack(scaleDownMinutes=1441), "too large"),
        ({**stack(), "version": "1.29"}, "classes need GKE 1.30.3"),
        ({**stack(namespaces=["a"]), "version": "1.32"}, "this needs GKE 1.33.1"),
        ({"pools": POOLS, "classes": {"a": {"pools": ["l4"]}, "b": {"pools": ["l4"]}}}, "l4 is also in a"),
        (
            {"pools": POOLS, "classes": {n: {"pools": [n[:-2]], "namespaces": ["x"]} for n in ("l4-c", "l4-spot-c")}},
            "a namespace has one default",
        ),
        ({**stack(), "pools": {**POOLS, "l4": {**L4, "labels": {CLASS: "other"}}}}, "GKE allows one"),
        (pool(warm={**WARM, "nodes": 3}), "3 is above maxNodes"),
        (pool(warm={**WARM, "timeZone": "London"}), "Did you mean Europe/London?"),
        (pool(warm=WARM, queuedProvisioning=True), "only a ProvisioningRequest wakes"),
    ],
)
def test_what_gke_would_refuse(settings, problem):
    assert problem in "\n".join(problems(**settings))


def test_they_need_an_endpoint():
    closed = {"controlPlaneEndpointsConfig": {"dnsEndpointConfig": {"allowExternalTraffic": False}}}
    (problem,) = problems(**stack(), overrides=closed, systemWorkloads={"pin": False, "budget": False})
    assert "classes, warm hours and spare nodes need one" in problem


def test_the_idle_cost_counts_warm_hours():
    report = summary_json(plan(**pool(warm=WARM)))["pools"]["p"]
    assert report["monthlyMin"] == pytest.approx(report["monthlyMax"] * 50 / 168, abs=0.01)


@pytest.mark.parametrize(
    ("now", "closes"),
    [
        ("2026-03-27T08:00", "2026-03-27T18:00"),
        ("2026-03-27T07:59", None),
        ("2026-03-27T18:00", None),
        ("2026-03-28T09:00", None),
        ("2026-03-30T07:00", "2026-03-30T17:00"),  # The clocks have gone forward.
    ],
)
def test_a_window_follows_its_time_zone(now, closes):
    def utc(text):
        return text and datetime.fromisoformat(text).replace(tzinfo=UTC)

    assert Window.from_inputs(WARM).closes_after(utc(now)) == utc(closes)


def test_a_window_may_pass_midnight_and_a_start_that_the_clocks_skip_is_warned_of():
    night = Window.from_inputs({**WARM, "days": ["sun"], "start": "22:00", "timeZone": "UTC"})
    assert night.schedule == "0 22 * * 0"
    assert night.closes_after(datetime(2026, 3, 30, 1, tzinfo=UTC)) == datetime(2026, 3, 30, 8, tzinfo=UTC)
    assert "stays cold that day" in warnings(**pool(warm={**WARM, "days": ["sun"], "start": "01:30"}))[0]


def test_a_first_preview_shows_them_and_they_go_with_the_cluster():
    settings = stack(namespaces=["vendor"])
    made = run_cluster({"location": ZONE, **settings, "pools": {**POOLS, "l4": {**L4, "warm": WARM}}})
    found = [made.of(DYNAMIC + kind) for kind in ("Class", "NamespaceDefault", "WarmHours")]
    assert found[0][0].inputs["nodePools"] == ["zero-l4-spot-1a2b3c4", "zero-l4-1a2b3c4"]
    assert [each.request.deletedWith.rpartition("::")[2] for (each,) in found] == ["zero"] * 3
    assert list(made.result.placements) == ["l4-spot", "l4", "inference"]


def lone_class(*names, version="1.35.3", members=lambda pools: pools):
    def program():
        place = {"cluster": "prod", "location": ZONE, **L4}
        pools = [WorkloadPool(f"p{index}", {**place, "compute_class": name}) for index, name in enumerate(names)]
        return ComputeClass("c", {"pools": members(pools)})

    return run(program, getCluster={"name": "prod", "masterVersion": version})


def test_a_class_over_pools_on_their_own():
    assert lone_class("fast", "fast").result.placement.node_selector == {CLASS: "fast"}
    for names, options, message in [
        (["fast", None], {}, "this pool is in no class"),
        (["fast"], {"version": "1.29.1"}, "classes need GKE"),
        (["fast"], {"members": lambda pools: pools * 2}, "listed twice"),
        (["fast"], {"members": lambda pools: ["p0"]}, "expected a WorkloadPool"),
    ]:
        with pytest.raises(pulumi.RunError, match=message):
            lone_class(*names, **options)


def woken(priorities, pools, **spec):
    toleration = [{"operator": "Exists"}]
    cluster = k8s.snapshot(
        k8s.node("n"),
        k8s.thing("ComputeClass", "inference", spec={"priorities": priorities, **spec}),
        k8s.pod("job", nodeSelector={CLASS: "inference"}, tolerations=toleration),
    )
    return diagnose(cluster, k8s.NOW, pools).pending[0]


def test_doctor_follows_a_class_that_we_made_though_a_stack_file_lacks_gkes_names():
    pools = [DescribedPool(each) for each in plan(**stack()).pools.values()]
    rules = [{"nodepools": ["zero-l4-spot-1a2b3c4"]}, {"nodepools": ["zero-l4-5d6e7f8"]}]
    assert (woken(rules, pools).pool, woken(rules[::-1], pools).pool) == ("l4-spot", "l4")


def test_doctor_follows_a_class_that_we_did_not_make():
    members = [
        k8s.gcloud_pool("small", "e2-standard-2", labels={CLASS: "inference"}),
        k8s.gcloud_pool("large", "n2-standard-8", labels={CLASS: "inference"}, spot=True),
    ]
    pools = pools_from_gcloud("pools.json", json.dumps(members))
    assert woken([{"machineFamily": "n2", "spot": True}, {"machineFamily": "e2"}], pools).pool == "large"
    assert woken([{"machineFamily": "c3"}], pools).missing == ["its ComputeClass inference does not list the pool"]
    assert woken([{"machineFamily": "c3"}], pools, whenUnsatisfiable="ScaleUpAnyway").wakes


def test_doctor_does_not_call_a_warm_node_waste():
    warm = k8s.pod(
        "gke-zero-warm/db-x",
        "warm",
        owner="Job/db",
        labels={"gke-zero/warm": "db"},
        annotations={"gke-zero/warm-hours": "1 node, daily"},
        priority=-10,
        containers=[{"name": "warm", "image": "registry.k8s.io/pause:3.10"}],
        nodeSelector={k8s.POOL: "db"},
    )
    report = diagnose(k8s.snapshot(k8s.node("warm", "db"), k8s.node("other", "main"), warm), k8s.NOW)
    node = k8s.named(report.nodes, "warm")
    assert (node.state, node.idle, node.work, report.findings) == ("kept warm", False, [], 0)
    assert node.blockers[0].message.endswith("They are: 1 node, daily.")
