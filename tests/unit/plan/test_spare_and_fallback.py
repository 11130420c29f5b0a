"""Spare nodes and a class's fallback: their plans, their resources, and what `doctor` makes of them."""

import json

import pulumi
import pytest

from components import ComputeClass, WorkloadPool
from components.commands.doctor.diagnosis import diagnose
from components.plan.alerts import watched_pools
from components.plan.summary import summary_json, summary_lines
from components.providers.warm_hours import WarmHoursProvider
from tests.mocks import CLUSTER, run, run_cluster
from tests.their_pools import described_pool, facts_of
from tests.unit import cluster_builders as k8s
from tests.unit.commands.review.previews import reviewed, step, verdicts
from tests.unit.plans import ZONE, plan, pool, problems

DYNAMIC = "pulumi-python:dynamic/gke-zero:"
MORNINGS = {"start": "06:00", "hours": 6}
LIMITS = {"limits": {"cpu": 64, "memoryGb": 256, "gpus": {"nvidia-l4": 4}}}


def with_fallback(*families, machine="n2-standard-4", **settings):
    return pool(machine, **settings) | {"classes": {"work": {"pools": ["p"], "fallback": [*families]}}}


@pytest.mark.parametrize(
    ("settings", "nodes"),
    [
        ({"spare": 2}, 2),
        ({"spare": 1, "minNodes": 3}, 3),
        ({"warm": MORNINGS | {"spare": 4}}, 1),
        ({"spare": 1, "warm": MORNINGS | {"spare": 5}}, 2),
    ],
)
def test_the_idle_cost_counts_spare_nodes(settings, nodes):
    figures = summary_json(plan(**pool(maxNodes=5, **settings)))["pools"]["p"]
    assert figures["monthlyMin"] == pytest.approx(figures["monthlyMax"] / 5 * nodes, abs=0.02)


@pytest.mark.parametrize(
    ("machine", "more", "requests"),
    [
        ("n2-standard-4", {}, {"cpu": "2931m", "memory": "11133Mi"}),
        ("e2-medium", {}, {"cpu": "271m", "memory": "1137Mi"}),
        ("g2-standard-24", {}, {"nvidia.com/gpu": "2"}),
        ("g2-standard-24", {"gpu": {"sharedClients": 4}}, {"nvidia.com/gpu": "1"}),
        ("ct5lp-hightpu-4t", {}, {"google.com/tpu": "4"}),
    ],
)
def test_a_placeholder_requests_most_of_a_node(machine, more, requests):
    assert plan(**pool(machine, spare=1, **more)).planned["p"].placeholder.items() >= requests.items()


def test_a_window_adds_only_the_spares_that_the_pool_lacks():
    made = run_cluster({"location": ZONE, **pool(maxNodes=5, spare=1, warm=MORNINGS | {"spare": 3})})
    (resource,) = made.of(f"{DYNAMIC}WarmHours")
    cron_jobs = WarmHoursProvider().live(resource.inputs).cron_jobs
    assert [(each.name, each.window.nodes, each.window.hours, bool(each.requests)) for each in cron_jobs] == [
        ("p", 1, 6, False),
        ("p.spare", 1, 24, True),
        ("p.warm-spare", 2, 6, True),
    ]


def test_a_pool_that_is_all_spare_has_no_alert():
    assert [len(watched_pools(plan(**pool(spare=spare)).pools.values(), None)) for spare in (1, 2)] == [1, 0]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (pool(spare=3), "pools.p.spare: 3 is above maxNodes"),
        (pool(warm=MORNINGS | {"spare": 3}), "pools.p.warm.spare: 3 is above maxNodes"),
        (pool("a2-highgpu-1g", spare=1, queuedProvisioning=True), "only a ProvisioningRequest"),
        (pool("ct5lp-hightpu-4t", spare=1, maxNodes=2, tpu={"topology": "2x4"}), "a slice runs all"),
        (pool("z9-standard-4", spare=1), "our table lacks the size"),
        (pool(adopt="p", maxNodes=None, fixedNodes=2, spare=1) | {"existing": {"cluster": "prod"}}, "a fixed size"),
        (with_fallback("n4"), "classes.work.fallback: GKE's own pools need the cluster's limits"),
        (with_fallback("n4") | LIMITS | {"autoProvisioning": False}, "need the cluster's limits"),
        (with_fallback("n4", "n44") | LIMITS, "fallback[1]: there is no machine family n44. Did you mean n4?"),
        (with_fallback("c4a") | LIMITS, "c4a is arm64"),
        (with_fallback("g2") | LIMITS, "g2 is for GPUs"),
        (with_fallback("n4", machine="g2-standard-4") | LIMITS, "n4 has no nvidia-l4. Use g2"),
        (with_fallback("a2", machine="a2-highgpu-1g") | LIMITS, "Add limits.gpus: {nvidia-tesla-a100: 8}"),
        (with_fallback("n4", sandbox="gvisor") | LIMITS, "p has gVisor, and GKE's own pools would not"),
    ],
)
def test_what_is_refused(settings, problem):
    assert problem in "\n".join(problems(**settings))


def test_a_fallback_gets_our_account_and_secure_boot_within_the_limits():
    settings = with_fallback("g2", machine="g2-standard-24") | LIMITS
    made = run_cluster({"location": ZONE, **settings})
    scaling, inputs = made.of(CLUSTER)[0].inputs["clusterAutoscaling"], made.of(f"{DYNAMIC}Class")[0].inputs
    defaults = scaling["autoProvisioningDefaults"]
    assert (scaling["enabled"], defaults["shieldedInstanceConfig"]["enableSecureBoot"]) == (True, True)
    assert (
        inputs["serviceAccount"] == defaults["serviceAccount"] == made.pool("p").inputs["nodeConfig"]["serviceAccount"]
    )
    gpu = {"type": "nvidia-l4", "count": 2}
    assert json.loads(inputs["fallback"]) == [{"machineFamily": "g2", "spot": False, "gpu": gpu}]
    assert plan(**settings).cost.auto_provisioned.maximum > 0
    assert "Then GKE makes pools of g2" in "\n".join(summary_lines(plan(**settings)))


def test_a_cluster_of_the_users_must_have_limits_and_secure_boot_already():
    limits = [{"resourceType": name, "maximum": 64} for name in ("cpu", "memory")]
    settings = with_fallback("n4") | {"existing": {"cluster": "prod"}}

    def found(**scaling):
        return facts_of(described_pool("main"), clusterAutoscaling={"resourceLimits": limits, **scaling})

    assert "need the cluster's limits" in problems(found=found(), **settings)[0]
    assert "without secure boot" in problems(found=found(enabled=True), **settings)[0]
    secure = {"shieldedInstanceConfig": {"enableSecureBoot": True}}
    assert plan(found(enabled=True, autoProvisioningDefaults=secure), **settings).classes["work"].fallback == ("n4",)

    def on_its_own():
        args = {"cluster": "prod", "location": ZONE, "compute_class": "work", **pool()["pools"]["p"]}
        ComputeClass("c", {"pools": [WorkloadPool("p", args)], "fallback": ["n4"]})

    with pytest.raises(pulumi.RunError, match="need the cluster's limits"):
        run(on_its_own, getCluster={"name": "prod"})


def test_review_stops_at_a_fallback_that_goes():
    inputs = {"className": "work", "nodePools": ["p"], "fallback": "[{}]"}
    ((kind, _),) = verdicts(reviewed(step("update", f"{DYNAMIC}Class", inputs, {"fallback": None})))
    assert kind != "harmless"


def placeholder(on):
    marks = {"labels": {"gke-zero/warm": "db.spare"}, "annotations": {"gke-zero/warm-hours": "at all hours"}}
    return k8s.pod(
        "gke-zero-warm/x", on, cpu="1500m", owner="Job/db", priority=-10, nodeSelector={k8s.POOL: "db"}, **marks
    )


def test_doctor_calls_neither_a_spare_node_waste_nor_its_placeholder_stuck():
    report = diagnose(k8s.snapshot(k8s.node("spare", "db"), k8s.node("empty", "db"), placeholder("spare")), k8s.NOW)
    node = k8s.named(report.nodes, "spare")
    assert (node.state, node.idle, report.findings) == ("kept warm", False, 0)
    assert "It is a spare node" in node.blockers[0].message

    full = "gke-prod-db-12345678"
    busy = k8s.node(f"{full}-x1", "db"), k8s.pod("work", f"{full}-x1", cpu="1500m")
    report = diagnose(k8s.snapshot(*busy, placeholder(None), k8s.autoscaler_status(k8s.group(full, 1, 0, 1))), k8s.NOW)
    assert (report.findings, "work has all of the pool's" in report.pending[0].message) == (0, True)
