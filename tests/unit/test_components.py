"""What the components register, under Pulumi's mocks."""

from datetime import UTC, datetime
from unittest import mock

import pulumi
import pytest

import components
from components import Cluster, ClusterSettings, PoolSettings, SystemPool, SystemWorkloads, WorkloadPool
from components.common.errors import ClusterError
from components.gke.provider_fields import provider_fields
from components.gke.system_workloads import Addons
from components.infra.names import google_name
from components.kube.client import Client
from components.pinning.discovery import settle
from components.settings.models import SystemWorkloadsSettings
from scripts.renew_provider_fields import fields
from tests.mocks import CLUSTER, POOL, run, run_cluster

from .pinning.test_pins_and_pdbs import workload
from .plans import ZONE, pool

PIN = "pulumi-python:dynamic/gke-zero:Pin"
ON_CLUSTER = {"cluster": "prod", "location": ZONE}
BATCH = {"machine_type": "n2-standard-4", "max_nodes": 2}


@pytest.fixture(scope="module")
def default():
    return run_cluster({"location": ZONE, **pool()})


def test_it_is_safe_with_no_settings(default):
    (cluster,) = default.of(CLUSTER)
    expected = {
        "privateClusterConfig": {"enablePrivateNodes": True, "enablePrivateEndpoint": True},
        "workloadIdentityConfig": {"workloadPool": "my-project.svc.id.goog"},
        "enableShieldedNodes": True,
        "datapathProvider": "ADVANCED_DATAPATH",
        "releaseChannel": {"channel": "REGULAR"},
        "clusterAutoscaling": {"autoscalingProfile": "OPTIMIZE_UTILIZATION", "enabled": False},
        "deletionProtection": True,
        "removeDefaultNodePool": True,
        "controlPlaneEndpointsConfig": {
            "dnsEndpointConfig": {"allowExternalTraffic": True},
            "ipEndpointsConfig": {"enabled": False},
        },
    }
    assert {key: cluster.inputs[key] for key in expected} == expected
    assert {grant.inputs["role"] for grant in default.of("gcp:projects/iAMMember:IAMMember")} == {
        "roles/container.defaultNodeServiceAccount",
        "roles/artifactregistry.reader",
    }
    (account,) = {each.inputs["nodeConfig"]["serviceAccount"] for each in (cluster, *default.of(POOL))}
    assert account.startswith("zero-nodes-")
    assert default.of("gcp:compute/subnetwork:Subnetwork")[0].inputs["privateIpGoogleAccess"]
    assert any("RouterNat" in urn for urn in cluster.request.dependencies)


def test_options_avoid_the_providers_traps(default):
    assert "nodeConfig" in default.of(CLUSTER)[0].request.ignoreChanges
    assert default.of(CLUSTER)[0].request.deleteBeforeReplaceDefined
    assert not default.of(CLUSTER)[0].request.deleteBeforeReplace
    assert all("initialNodeCount" in each.request.ignoreChanges for each in default.of(POOL))
    assert {each.type for each in default.resources if each.request.protect and "DeletionLock" not in each.type} == {
        CLUSTER,
        "gke-zero:index:DeletionGuard",
    }
    (provider,) = default.of("pulumi:providers:kubernetes")
    assert provider.inputs["clusterIdentifier"]
    assert "deleteUnreachable" not in provider.inputs


def test_only_the_budgets_provider_takes_over_what_is_already_there():
    providers = run(lambda: Cluster("ml", {"location": ZONE}).provider).of("pulumi:providers:kubernetes")
    assert {each.name: each.inputs.get("upsertExistingObjects") for each in providers} == {
        "ml": None,
        "ml-budgets": "true",
    }


def test_the_node_account_differs_between_stacks(default):
    account = "gcp:serviceaccount/account:Account"
    (dev,), (prod,) = default.of(account), run_cluster({"location": ZONE}, stack="prod").of(account)
    assert dev.inputs["accountId"] != prod.inputs["accountId"]


def test_image_streaming_adds_its_api_and_role():
    names = {each.name for each in run_cluster({"location": ZONE, **pool(imageStreaming=True)}).resources}
    assert {"zero-containerfilesystem", "zero-nodes-serviceusage.serviceUsageConsumer"} <= names


def test_models_and_outputs_serve_as_arguments():
    def program():
        text = pulumi.Output.from_input
        network = {"name": text("vpc"), "subnetwork": text("gke"), "project": text("host")}
        network |= {"pod_range": "pods", "service_range": "services"}
        account = "nodes@p.iam.gserviceaccount.com"
        pools = {"p": PoolSettings(**BATCH, overrides={"node_config": {"boot_disk_kms_key": text("key")}})}
        settings = ClusterSettings(
            location=ZONE, project=text("p"), network=network, node_service_account=text(account), pools=pools
        )
        Cluster("ml", settings)

    ran = run(program)
    assert ran.of(CLUSTER)[0].inputs["subnetwork"] == "projects/host/regions/us-central1/subnetworks/gke"
    assert ran.pool("p").inputs["nodeConfig"]["bootDiskKmsKey"] == "key"
    assert not [each for each in ran.resources if "compute" in each.type or "Account" in each.type]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda out: Cluster("c", {"location": ZONE, **pool(maxNodes=out(3))}), "maxNodes: this value shapes the plan"),
        (lambda out: Cluster("c", {"location": ZONE, "overrides": {"fleet": out({})}}), "a block cannot be an Output"),
        (
            lambda _: Cluster("c", {"location": ZONE, "max_monthly_cost": 1}),
            "Cluster c has 1 problem:\n  maxMonthlyCost: with",
        ),
        (lambda _: Cluster("c", None), "expected a mapping of settings"),
        (lambda _: WorkloadPool("w", BATCH), "WorkloadPool w has 2 problems"),
        (lambda _: WorkloadPool("system", ON_CLUSTER | BATCH), "this is the system pool's name"),
        (lambda _: SystemPool("s", ON_CLUSTER | {"min_nodes": 0}), "min_nodes: 0 would leave DNS with no node"),
        (lambda _: SystemWorkloads("w", {"kubeconfig": "", "node_selector": {}, "max_nodes": 0}), "has 3 problems"),
    ],
)
def test_bad_arguments_end_the_program_with_a_message(make, message):
    with pytest.raises(pulumi.RunError, match=message):
        run(lambda: make(pulumi.Output.from_input))


@pytest.mark.parametrize("kubeconfig", ["/a/path", "users: [{user: {exec: {env: [{name: KEY, value: hunter2}]}}}]"])
def test_a_users_kubeconfig_is_always_a_secret(kubeconfig):
    args = {"kubeconfig": kubeconfig, "node_selector": {"a": "b"}, "pin": False, "budget": False}
    providers = run(lambda: SystemWorkloads("w", args).provider).of("pulumi:providers:kubernetes")
    assert [each.inputs["kubeconfig"]["value"] for each in providers] == [kubeconfig] * 2  # A secret's wrapping.


def test_a_missing_auth_plugin_is_reported():
    with pytest.raises(pulumi.RunError, match="gcloud components install gke-gcloud-auth-plugin"):
        run_cluster({"location": ZONE}, auth_plugin=None)


def test_a_pool_on_its_own_takes_what_our_defaults_would_get_wrong_from_its_cluster():
    their_pool = {"name": "main", "nodeConfigs": [{"serviceAccount": "theirs@p.iam.gserviceaccount.com"}]}
    their_pool["autoscalings"] = [{"minNodeCount": 1, "maxNodeCount": 400}]
    found = {"name": "prod", "location": ZONE, "nodeLocations": ["us-central1-f"], "nodePools": [their_pool]}

    def program():
        WorkloadPool("batch", ON_CLUSTER | BATCH)
        SystemPool("base", ON_CLUSTER)

    ran = run(program, getCluster=found)
    batch = ran.pool("batch")
    assert batch.inputs["nodeLocations"] == [ZONE, "us-central1-f"]
    assert batch.inputs["nodeConfig"]["serviceAccount"] == "theirs@p.iam.gserviceaccount.com"
    assert "nodeConfig.serviceAccount" in batch.request.ignoreChanges
    assert "workloadMetadataConfig" not in batch.inputs["nodeConfig"]
    assert ran.pool("system").inputs["autoscaling"]["totalMaxNodeCount"] > 5
    with pytest.raises(pulumi.RunError, match="Autopilot"):
        run(program, getCluster=found | {"enableAutopilot": True})


def test_pins_and_budgets_can_be_turned_off(default):
    off = run_cluster({"location": ZONE, "systemWorkloads": {"pin": False, "budget": False}})
    assert len(default.of(PIN)) == 12
    assert not [each for each in off.resources if each.type == PIN or "Budget" in each.type]


@pytest.mark.parametrize("name", ["My_Cluster", "9", "x" * 50, "é"])
def test_any_resource_name_gives_one_that_google_takes(name):
    assert ClusterSettings(location=ZONE, name=google_name(name, 32) + "-1a2b3c4")
    assert google_name(name, 32) != google_name(name + "!", 32)


def test_a_new_cluster_whose_dns_never_starts_is_not_pinned():
    sick = [workload("kube-dns", available=0, created=datetime.now(UTC).isoformat())]
    with (
        mock.patch("components.kube.reads.read_workloads", return_value=sick),
        pytest.raises(ClusterError, match="kube-dns had no Ready pod"),
    ):
        settle(None, SystemWorkloadsSettings(timeout_minutes=0.001), Addons())


@pytest.mark.parametrize("kubeconfig", ["/no/such/file", "clusters: [\n", "clusters: []\n"])
def test_a_kubeconfig_that_cannot_be_used_is_named(kubeconfig):
    with pytest.raises(ClusterError, match="The kubeconfig cannot be used"):
        Client.from_kubeconfig(kubeconfig)


def test_the_installed_provider_has_every_field_in_our_table():
    def missing(ours, theirs):
        if isinstance(ours, dict):
            return [name for name in ours if name not in theirs or missing(ours[name], theirs[name])]
        return []

    assert not missing({kind: provider_fields(kind) for kind in ("cluster", "pool")}, fields())


def test_every_export_loads():
    assert [name for name in components.__all__ if getattr(components, name).__name__ != name] == []
    assert not hasattr(components, "Clustre")


@pytest.mark.parametrize("pins", [True, False])
def test_a_cluster_that_does_not_answer_stops_a_change_only_if_it_has_pins(pins):
    labels = {"gke-zero/pool": "gone"}
    gone = {"name": "zero-gone-1a2b3c4", "nodeConfigs": [{"machineType": "e2-medium", "labels": labels}]}
    found = {"name": "prod", "project": "p", "endpoint": "127.0.0.1", "nodePools": [gone]}
    settings = {"location": ZONE, "existing": {"cluster": "prod"}, "systemWorkloads": {"pin": pins, "budget": False}}
    with mock.patch("components.infra.pool_safety.connect", side_effect=ClusterError("No answer.")):
        if pins:
            with pytest.raises(pulumi.RunError, match=r"No answer.\nNothing was changed."):
                run_cluster(settings, getCluster=found)
        else:
            assert "Running pods: not checked. No answer." in run_cluster(settings, getCluster=found).messages
