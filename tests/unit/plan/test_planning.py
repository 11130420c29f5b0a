"""Sizes, placements and inputs."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from components.gke.access import Access
from components.gke.system_workloads import Addons, node_agents, system_workloads
from components.nodepool.cluster import ClusterFacts
from components.nodepool.model import Pool
from components.nodepool.placement import Placement
from components.plan.summary import summary_json, summary_lines
from tests.unit.plans import ZONE, node_config, plan, pool, problems, warnings


def size(**written):
    system = plan(**written).system_pool
    return system.machine_type, system.min_nodes, system.max_nodes


def inputs(machine="n2-standard-4", **written):
    return plan(**pool(machine, **written)).planned["p"].inputs


@pytest.mark.parametrize(("nodes", "cpu"), [(1, 816), (6, 1001)])
def test_the_system_load_adds_up_to_that_of_a_real_cluster(nodes, cpu):
    addons = Addons(version="1.36.1")
    assert sum(each.cpu_milli * each.replicas for each in node_agents(addons) + system_workloads(addons, nodes)) == cpu


@pytest.mark.parametrize(
    ("nodes", "cores", "dns", "konnectivity", "typha"),
    [(1, 2, 1, 1, 1), (2, 4, 2, 2, 2), (9, 1025, 5, 6, 2), (100, 400, 7, 12, 3), (1000, 2000, 63, 25, 6)],
)
def test_replicas_grow_with_the_cluster(nodes, cores, dns, konnectivity, typha):
    replicas = {each.name: each.replicas for each in system_workloads(Addons(calico=True), nodes, cores)}
    assert [replicas[name] for name in ("kube-dns", "konnectivity-agent", "calico-typha")] == [dns, konnectivity, typha]


def test_the_system_pool_is_as_small_as_is_safe():
    assert size() == ("e2-standard-2", 1, 2)
    assert size(location="us-east1") == ("e2-standard-2", 2, 4)
    assert size(networkPolicy="calico") == ("e2-standard-2", 2, 3)
    assert size(**pool(minNodes=64, maxNodes=64))[1] == 2


def test_a_regional_system_pool_has_a_node_in_each_of_two_zones_unless_told_otherwise():
    system = plan(location="us-east1").planned["system"].inputs
    assert system["nodeLocations"] == ["us-east1-b", "us-east1-c"]
    assert (system["initialNodeCount"], system["autoscaling"]["minNodeCount"]) == (1, 1)
    assert plan(location="us-east1", systemPool={"minNodes": 1}).system_pool.zones == ("us-east1-b",)
    assert plan(location="us-east1", zones=["us-east1-d"]).system_pool.zones == ("us-east1-d",)
    three = {"zones": ["us-east1-b", "us-east1-c", "us-east1-d"]}
    assert size(location="us-east1", systemPool=three)[1:] == (3, 6)
    assert (
        "too few to start a node in each of 3 zones"
        in problems(location="us-east1", systemPool=three | {"maxNodes": 2})[0]
    )


@seed(1)
@settings(max_examples=40, deadline=None, database=None)
@given(
    st.integers(1, 500),
    st.integers(1, 500),
    st.sampled_from(["dataplaneV2", "calico"]),
    st.sampled_from([ZONE, "us-east1"]),
)
def test_growing_a_pool_only_ever_raises_the_system_pools_maximum(nodes, more, policy, location):
    small, large = (plan(location=location, networkPolicy=policy, **pool(maxNodes=n)) for n in (nodes, nodes + more))
    assert small.sizing.peak.fits and large.sizing.peak.fits
    assert small.system_pool.max_nodes <= large.system_pool.max_nodes
    assert small.planned["system"].inputs | {"autoscaling": 0} == large.planned["system"].inputs | {"autoscaling": 0}
    assert small.cluster_inputs == large.cluster_inputs


def test_a_size_that_cannot_hold_the_idle_load_is_warned_of_with_the_figures():
    (warning,) = warnings(systemPool={"machineType": "e2-medium", "minNodes": 1, "maxNodes": 1})
    assert "1 e2-medium can hold 940m CPU" in warning
    assert "we estimate 1,236m" in warning
    assert warnings(systemPool={"machineType": "e2-medium", "minNodes": 1})[0].startswith("systemPool.minNodes")


def test_a_size_that_cannot_hold_the_peak_is_a_warning():
    (warning,) = warnings(systemPool={"maxNodes": 1}, **pool(maxNodes=200))
    assert warning.startswith("systemPool.maxNodes: 1 e2-standard-2 can hold 1,930m")
    assert "with every pool full (201 nodes in all)" in warning
    (warning,) = warnings(networkPolicy="calico", systemPool={"machineType": "n2-standard-8", "maxNodes": 2}, **pool())
    assert "calico-typha needs 3 nodes with every pool full" in warning


@pytest.mark.parametrize(
    ("machine", "written", "keys"),
    [
        ("n2-standard-4", {}, ["gke-zero/pool"]),
        ("g2-standard-4", {}, ["gke-zero/pool", "nvidia.com/gpu"]),
        ("c4a-standard-4", {"taints": ["a:NoExecute"]}, ["a", "kubernetes.io/arch"]),
        ("g2-standard-4", {"taints": ["nvidia.com/gpu=present:NoSchedule"]}, ["nvidia.com/gpu"]),
        ("n2-standard-4", {"taints": [], "spot": True}, []),
        (
            "n2-standard-4",
            {"taints": [], "overrides": node_config(sandboxConfig={"type": "GVISOR"})},
            ["sandbox.gke.io/runtime"],
        ),
    ],
)
def test_placement_tolerates_gkes_taints_which_the_pool_does_not_declare(machine, written, keys):
    planned = plan(**pool(machine, **written)).planned["p"]
    placement = Placement.of(planned.spec)
    assert [toleration["key"] for toleration in placement.tolerations] == keys
    assert {**placement} == {"node_selector": {"gke-zero/pool": "p"}, "tolerations": placement.tolerations}
    declared = [taint["key"] for taint in planned.inputs["nodeConfig"].get("taints", ())]
    assert declared == [key for key in keys if key in ("gke-zero/pool", "a")]


def test_a_pool_sends_complete_blocks_and_no_empty_one():
    gpu = inputs("g2-standard-24", gpu={"sharedClients": 4, "driver": "latest"})
    assert gpu["nodeConfig"]["guestAccelerators"] == [
        {
            "type": "nvidia-l4",
            "count": 2,
            "gpuDriverInstallationConfig": {"gpuDriverVersion": "LATEST"},
            "gpuSharingConfig": {"gpuSharingStrategy": "TIME_SHARING", "maxSharedClientsPerGpu": 4},
        }
    ]
    assert gpu["autoscaling"] == {"totalMinNodeCount": 0, "totalMaxNodeCount": 2, "locationPolicy": "ANY"}
    plain = inputs(overrides=node_config(kubeletConfig={}, metadata={"a": 1}))
    assert not {"kubeletConfig", "resourceLabels", "ephemeralStorageLocalSsdConfig"} & set(plain["nodeConfig"])
    assert not {"name", "nodeCount", "version"} & set(plain)
    assert plain["nodeConfig"]["metadata"] == {"disable-legacy-endpoints": "true", "a": "1"}
    assert inputs("c3-standard-8-lssd")["nodeConfig"]["ephemeralStorageLocalSsdConfig"] == {"localSsdCount": 2}
    assert inputs("n4-standard-4")["nodeConfig"]["diskType"] == "hyperdisk-balanced"
    flex = inputs("g2-standard-4", flexStart=True)
    assert not flex["management"]["autoRepair"]
    assert flex["nodeConfig"]["reservationAffinity"] == {"consumeReservationType": "NO_RESERVATION"}
    none = inputs(reservation="none", spot=True)["nodeConfig"]["reservationAffinity"]
    assert none == {"consumeReservationType": "NO_RESERVATION"}
    assert inputs(reservation="mine")["nodeConfig"]["reservationAffinity"]["values"] == ["mine"]


def test_overrides_merge_deeply_in_either_spelling():
    merged = inputs(overrides={"node_config": {"shielded_instance_config": {"enable_secure_boot": False}}})[
        "nodeConfig"
    ]
    assert merged["shieldedInstanceConfig"] == {"enableSecureBoot": False, "enableIntegrityMonitoring": True}
    assert merged["machineType"] == "n2-standard-4"


def test_a_version_holds_the_nodes_and_a_window_has_a_fixed_date():
    window = {"days": ["sun", "sat"], "start": "22:00"}
    held = plan(releaseChannel="none", version="1.35.3-gke.1", maintenance=window, **pool())
    assert held.cluster_inputs["minMasterVersion"] == held.planned["p"].inputs["version"] == "1.35.3-gke.1"
    assert not held.planned["system"].inputs["management"]["autoUpgrade"]
    assert held.cluster_inputs["maintenancePolicy"]["recurringWindow"] == {
        "startTime": "2024-01-01T22:00:00Z",
        "endTime": "2024-01-02T06:00:00Z",
        "recurrence": "FREQ=WEEKLY;BYDAY=SA,SU",
    }


def test_the_default_ranges_hold_a_thousand_nodes():
    assert not plan(**pool(maxNodes=1000)).problems


def test_the_cost_limit_names_the_pools_that_drive_the_cost():
    pools = {"big": pool("a2-highgpu-1g", maxNodes=10)["pools"]["p"], "small": pool()["pools"]["p"]}
    excess = str(plan(maxMonthlyCost=5000, pools=pools).over_cost_limit)
    assert "Lower maxNodes on big ($26,916), or raise" in excess
    assert plan(maxMonthlyCost=30000, pools=pools).over_cost_limit is None


def test_an_unknown_price_is_never_shown_as_zero():
    unknown = plan(**pool("n9-standard-4"))
    report = summary_json(unknown)
    assert (report["monthlyMax"], report["pools"]["p"]["monthlyMax"], report["pools"]["p"]["monthlyMin"]) == (
        None,
        None,
        0,
    )
    assert next(line for line in summary_lines(unknown) if "a month in all" in line).endswith("unknown")


def test_our_own_pools_on_an_existing_cluster_are_not_counted_twice():
    theirs = {"big": Pool("big", "n2-standard-4", 0, 300)}
    ours = {
        "zero-p-1a2b3c4": Pool("p", "n2-standard-4", 0, 300, labels={"gke-zero/pool": "p"}, gke_name="zero-p-1a2b3c4")
    }
    written = {"existing": {"cluster": "prod"}, **pool(maxNodes=300)}
    first, second = (size(found=ClusterFacts(pools=pools), **written) for pools in (theirs, theirs | ours))
    assert first == second > size(**written)


@pytest.mark.parametrize(
    ("external", "ip_on", "host", "certificate"),
    [(True, True, "x.gke.goog", None), (False, True, "192.0.2.1", "CA"), (False, False, "x.gke.goog", None)],
)
def test_only_an_ip_endpoint_gets_the_clusters_ca(external, ip_on, host, certificate):
    endpoints = {
        "dnsEndpointConfig": {"endpoint": "x.gke.goog", "allowExternalTraffic": external},
        "ipEndpointsConfig": {"enabled": ip_on},
    }
    cluster = {"name": "c", "project": "p; rm", "location": ZONE, "endpoint": "192.0.2.1" if ip_on else "x.gke.goog"}
    access = Access.from_provider(
        cluster | {"controlPlaneEndpointsConfig": endpoints, "masterAuth": {"clusterCaCertificate": "CA"}}
    )
    assert (access.host, access.ca_certificate) == (host, certificate)
    assert "--project 'p; rm'" in access.connect_command
    assert ("--dns-endpoint" in access.connect_command) == (certificate is None)
