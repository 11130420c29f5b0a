"""`gke-zero import --whole`, and the plan of the cluster that it takes over."""

import json

import pytest
import yaml

from components.commands.importing.stack_file import import_cluster
from components.gke.described_cluster import cluster_from_description
from components.gke.provider_fields import field_at, merged
from components.settings.pulumi_yaml import from_yaml
from sandbox.google.gke_defaults import new_cluster
from tests.their_clusters import random_clusters
from tests.their_pools import PASSWORD, REGISTRY, ZONES, described_cluster, described_pool, facts_of
from tests.unit.commands.invoking import run_command
from tests.unit.plans import plan, problems, warnings

MAIN = described_pool("main-pool", autoscaling={"minNodeCount": 1})
OFFICE = {"enabled": True, "cidrBlocks": [{"cidrBlock": "203.0.113.0/24", "displayName": "office"}]}
DAILY = {"window": {"dailyMaintenanceWindow": {"startTime": "03:00"}}}
LIMITS = [{"resourceType": "cpu", "maximum": "64"}, {"resourceType": "memory", "maximum": "256"}]


def cluster(**fields):
    made = new_cluster({"name": "prod", **fields}, "my-project", ZONES[0])
    return described_cluster(MAIN) | made | {"nodePools": [MAIN], "currentMasterVersion": "1.33.5-gke.100"}


def written(described):
    config = from_yaml(str(import_cluster(described, "the file", whole=True)), "the file").data()["config"]
    return {key.partition(":")[2]: value for key, value in config.items() if key != "gcp:project"}


def stack(described=None, **edits):
    """The imported settings with edits, beside the live cluster. None removes a setting."""
    described = described or cluster()
    live = cluster_from_description(described) | {"project": "my-project", "masterVersion": "1.33.5-gke.100"}
    return {"found": facts_of(MAIN, **live), **written(described), **edits}


def refusals(described=None, **edits):
    return [*map(str, plan(**stack(described, **edits)).adopted_cluster.takeover.refusals)]


def test_the_file_has_our_settings_then_overrides_and_no_default():
    described = cluster(
        releaseChannel={"channel": "STABLE"},
        maintenancePolicy=DAILY,
        masterAuthorizedNetworksConfig=OFFICE,
        resourceLabels={"team": "web"},
        autoscaling={"enableNodeAutoprovisioning": True, "resourceLimits": LIMITS},
        addonsConfig={"gcsFuseCsiDriverConfig": {"enabled": True}},
    )
    settings = written(described)
    assert settings["existing"] == {"cluster": "prod", "whole": True}
    assert (settings["releaseChannel"], settings["authorizedNetworks"]) == ("stable", ["203.0.113.0/24"])
    assert (settings["maintenance"], settings["limits"]) == (
        {"start": "03:00", "hours": 4},
        {"cpu": 64, "memoryGb": 256},
    )
    assert settings["overrides"]["addonsConfig"]["gcsFuseCsiDriverConfig"] == {"enabled": True}
    assert not {"enableShieldedNodes", "loggingConfig", "masterAuth", "endpoint"} & settings["overrides"].keys()


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_the_command_writes_a_file_that_check_accepts_and_that_has_no_secret(monkeypatch, capsys, tmp_path, dump):
    defaults = {"nodeConfigDefaults": {"containerdConfig": {"registryHosts": [REGISTRY]}}}
    described = cluster(nodePoolDefaults=defaults) | {"masterAuth": {"password": PASSWORD}}
    done = run_command(monkeypatch, capsys, "import", "--whole", stdin=dump(described))
    assert (done.status, PASSWORD in done.out + done.err) == (0, False)
    assert "which may hold credentials" in done.err
    (file := tmp_path / "Pulumi.prod.yaml").write_text(done.out)
    assert run_command(monkeypatch, capsys, "check", file).status == 0


def test_any_cluster_plans_with_no_change_as_it_was_imported():
    for drawn in random_clusters(7, 40):
        described = drawn | {"nodePools": [MAIN], "currentMasterVersion": "1.33.5-gke.100"}
        adopted = plan(**stack(described)).adopted_cluster
        assert (adopted.changed, adopted.takeover.refusals) == ((), ()), drawn["name"]
        assert PASSWORD not in json.dumps(written(described))


@pytest.mark.parametrize(
    ("edit", "says"),
    [
        ({"releaseChannel": "rapid"}, 'would change it. Write releaseChannel: "stable"'),
        ({"authorizedNetworks": None}, 'Write authorizedNetworks: ["203.0.113.0/24"]'),
        ({"resourceLabels": {"a": "b"}}, "resourceLabels: prod differs here"),
        ({"version": "1.34"}, "would upgrade it"),
        ({"hardened": True}, "hardened: prod differs here"),
    ],
)
def test_a_difference_bars_the_first_up_and_gives_the_value_to_write(edit, says):
    described = cluster(releaseChannel={"channel": "STABLE"}, masterAuthorizedNetworksConfig=OFFICE)
    assert refusals(described) == []
    (refusal,) = refusals(described, **edit)
    assert says in refusal


@pytest.mark.parametrize(
    "edit",
    [
        {"networkPolicy": "dataplaneV2"},
        {"network": {"name": "other", "subnetwork": "other"}},
        {"overrides": {"description": "new"}},
        {"overrides": {"defaultMaxPodsPerNode": 32}},
        {"overrides": {"dataplaneOptimizationMode": "SCALE_OPTIMIZED"}},  # Only the newer provider has it.
    ],
)
def test_an_edit_that_would_replace_the_cluster_is_refused(edit):
    assert "never replaces a cluster that it took over" in problems(**stack(**edit))[0]


def test_the_control_plane_goes_up_one_minor_version_at_a_time():
    assert plan(**stack(version="1.34")).cluster.addons.version == "1.34"
    assert problems(**stack(version="1.35"))[0].endswith("Use 1.34 first.")


def test_dropping_the_last_authorized_range_does_not_open_the_endpoint():
    settings = stack(cluster(masterAuthorizedNetworksConfig=OFFICE), authorizedNetworks=None)
    assert plan(**settings).cluster_inputs["masterAuthorizedNetworksConfig"]["cidrBlocks"] == []


def test_a_field_that_the_provider_keeps_is_pointed_out_when_it_is_left_out():
    described = cluster(addonsConfig={"gcsFuseCsiDriverConfig": {"enabled": True}})
    assert any(
        "gcsFuseCsiDriverConfig.enabled: prod keeps" in each for each in warnings(**stack(described, overrides={}))
    )


def test_hardened_says_what_it_cannot_do_in_place():
    assert any("the boot disks of main-pool" in each for each in warnings(**stack(hardened=True)))


def test_what_the_provider_would_refuse_or_fill_in_is_neither_written_nor_changed():
    logging = {"componentConfig": {"enableComponents": ["SYSTEM_COMPONENTS", "OF_NEXT_YEAR"]}}
    dns = {"dnsConfig": {"clusterDnsDomain": "prod.local", "clusterDnsScope": "OF_NEXT_YEAR"}}
    described = merged(cluster(loggingConfig=logging), {"networkConfig": dns})
    adopted = plan(**stack(described)).adopted_cluster
    assert "OF_NEXT_YEAR" not in json.dumps([written(described), adopted.inputs])
    assert field_at(adopted.inputs, "loggingConfig") is None
    assert {"dnsConfig.clusterDns", "dnsConfig.clusterDnsScope"} <= {*adopted.ignored}


def test_without_whole_the_clusters_own_settings_are_refused_and_the_way_is_named():
    (problem,) = problems(existing={"cluster": "prod"}, releaseChannel="stable")
    assert "existing.whole" in problem


def test_a_block_that_holds_nothing_is_not_removed():
    auto = {"linuxNodeConfig": {"cgroupMode": "CGROUP_MODE_V1", "nodeKernelModuleLoading": {}}}
    described = cluster() | {"nodePoolAutoConfig": auto, "fleet": {"preRegistered": True}}
    ignored = plan(**stack(described)).adopted_cluster.ignored
    assert {"fleet", "nodePoolAutoConfig.linuxNodeConfig.nodeKernelModuleLoading"} <= {*ignored}
    assert "fleet" not in plan(**stack(described, overrides={"fleet": {"project": "p"}})).adopted_cluster.ignored
