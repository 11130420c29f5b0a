"""What would stop a first `pulumi up` on a real project: quota, paths and the cluster's policy."""

import pulumi
import pytest

from components import WorkloadPool
from components.common.errors import InputError
from components.gke.ids import parse_cluster
from components.nodepool.cluster import ClusterFacts
from tests.mocks import POOL, run, run_cluster
from tests.unit.plans import ZONE, node_config, plan, pool, problems

PATH = f"projects/theirs/zones/{ZONE}/clusters/prod"
FOUND = {"name": "prod", "project": "theirs", "location": ZONE}
TAINTS_ALONE = {"pin": False, "budget": False}
BATCH = {"location": ZONE, "machine_type": "n2-standard-4", "max_nodes": 2}


def policy(**rules):
    return {"autopilotClusterPolicyConfig": rules}


def cluster_with(**rules):
    return ClusterFacts.from_provider({"location": ZONE, **policy(**rules)})


@pytest.mark.parametrize(
    ("overrides", "disk"),
    [
        ({}, {"diskSizeGb": 30, "diskType": "pd-standard"}),
        (node_config(machineType="n4-standard-2"), {"diskSizeGb": 30}),
        (node_config(bootDisk={"sizeGb": 20}), {}),
    ],
)
def test_the_default_pool_takes_no_ssd_quota_unless_its_machine_must(overrides, disk):
    config = plan(overrides=overrides).cluster_inputs["nodeConfig"]
    assert {key: value for key, value in config.items() if key.startswith("disk")} == disk


@pytest.mark.parametrize(
    ("settings", "private"),
    [
        ({}, True),
        ({"authorizedNetworks": ["203.0.113.0/24"]}, None),
        ({"overrides": {"controlPlaneEndpointsConfig": {"ipEndpointsConfig": {"enabled": True}}}}, None),
    ],
)
def test_the_endpoint_is_private_exactly_while_there_is_no_ip_endpoint(settings, private):
    assert plan(**settings).cluster_inputs["privateClusterConfig"].get("enablePrivateEndpoint") is private


@pytest.mark.parametrize("hours", [4, 8])
def test_one_window_a_week_is_enough(hours):
    inputs = plan(maintenance={"days": ["sat"], "start": "02:00", "hours": hours}).cluster_inputs
    assert inputs["maintenancePolicy"]["recurringWindow"]["recurrence"] == "FREQ=WEEKLY;BYDAY=SA"


@pytest.mark.parametrize(
    ("reference", "project", "parsed"),
    [
        ("prod", None, ("prod", None)),
        ("prod", "mine", ("prod", "mine")),
        (PATH, None, ("prod", "theirs")),
        (PATH.replace("zones", "locations"), "theirs", ("prod", "theirs")),
        (f"https://container.googleapis.com/v1/{PATH}", None, ("prod", "theirs")),
        (PATH.replace("theirs", "123456"), "mine", ("prod", "mine")),
    ],
)
def test_a_cluster_is_named_or_given_by_its_path(reference, project, parsed):
    assert parse_cluster(reference, ZONE, project) == parsed


def test_a_path_must_agree_with_the_settings_beside_it():
    assert problems(existing={"cluster": PATH}, location="us-east1") == [
        "existing.cluster: this path is in us-central1-a, but location is us-east1. Make them the same."
    ]
    with pytest.raises(InputError, match="in the project theirs, but project is mine"):
        parse_cluster(PATH, ZONE, "mine")
    for path in (lambda: PATH, lambda: pulumi.Output.from_input(PATH)):
        with pytest.raises(pulumi.RunError, match="but project is mine"):
            run(lambda p=path: WorkloadPool("batch", {**BATCH, "cluster": p(), "project": "mine"}), getCluster=FOUND)


def test_everything_goes_in_the_project_of_the_path():
    settings = {"location": ZONE, "existing": {"cluster": PATH}, "systemWorkloads": TAINTS_ALONE, **pool()}
    made = run_cluster(settings, getCluster=FOUND | {"endpoint": "127.0.0.1"})
    in_google = [each for each in made.resources if each.type.startswith("gcp:")]
    assert {each.type.rpartition(":")[2] for each in in_google} == {"Service", "Account", "IAMMember", "NodePool"}
    assert {each.inputs["project"] for each in in_google} == {"theirs"}
    assert {each.inputs["cluster"] for each in made.of(POOL)} == {"prod"}

    alone = run(lambda: WorkloadPool("batch", {**BATCH, "cluster": pulumi.Output.from_input(PATH)}), getCluster=FOUND)
    assert [(each.inputs["project"], each.inputs["cluster"]) for each in alone.of(POOL)] == [("theirs", "prod")]


@pytest.mark.parametrize("left_on", [{}, {"pin": False}, {"budget": False}])
def test_no_system_mutation_is_refused_unless_pins_and_budgets_are_off(left_on):
    theirs = {"found": cluster_with(noSystemMutation=True), "existing": {"cluster": "prod"}}
    for cluster in (theirs, {"overrides": policy(noSystemMutation=True)}):
        (problem,) = problems(**cluster, systemWorkloads=left_on)
        assert problem.startswith("systemWorkloads: the cluster's policy has noSystemMutation")
        assert plan(**cluster, systemWorkloads=TAINTS_ALONE, **pool()).pools


def test_no_standard_node_pools_is_refused_where_we_would_add_one():
    (problem,) = problems(found=cluster_with(noStandardNodePools=True), existing={"cluster": "prod"})
    assert problem.startswith("existing.cluster: its policy has noStandardNodePools")
    (problem,) = problems(overrides=policy(noStandardNodePools=True))
    assert problem.startswith("overrides: its policy has noStandardNodePools")
    found = FOUND | {"autopilotClusterPolicyConfigs": [{"noStandardNodePools": True}]}
    with pytest.raises(pulumi.RunError, match="cluster: its policy has noStandardNodePools"):
        run(lambda: WorkloadPool("batch", {**BATCH, "cluster": "prod"}), getCluster=found)
