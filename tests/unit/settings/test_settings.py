"""Each wrong setting is one problem, with its path and the fix."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from pydantic.alias_generators import to_camel

from components.nodepool.cluster import ClusterFacts
from components.plan.cluster_rules import Subnet
from components.settings import models
from components.settings.problems import SettingsError
from tests.unit.plans import node_config, plan, pool, problems, warnings

T4 = "nvidia-tesla-t4"
MANAGED = "components.gke.io/gke-managed-components=true:NoSchedule"
COMPACT = {"placementPolicy": {"type": "COMPACT"}}
THEIR_VPC = {"name": "vpc", "subnetwork": "gke", "podRange": "pods"}
EXISTING = {"existing": {"cluster": "prod"}}


def subnet(nodes="10.0.0.0/20", pods="10.16.0.0/14", private_access=True):
    return Subnet(nodes, {"pods": pods}, private_access)


WRONG_VALUES = [
    ({"location": None}, "location: missing. Add it, such as location: us-central1-a."),
    ({"location": "US Central", "zones": ["europe-west1-b"]}, "location: 'US Central' is not a zone or a region."),
    ({"region": "us-central1"}, "region: unknown setting. Did you mean location?"),
    ({"maxNodes": 3}, "maxNodes: this is a pool's setting. Indent it under a pool."),
    ({"xyzzy": 1}, "xyzzy: unknown setting. Choose from alerts, authorizedNetworks,"),
    (
        {"releaseChannel": "REGULAR"},
        "releaseChannel: 'REGULAR' is not one of rapid, regular, stable, extended, none. Did",
    ),
    ({"releaseChannel": "non", "version": "1.35.3-gke.1"}, "releaseChannel: 'non' is not one of"),
    ({"version": 1.355}, "version: 1.355 is not a GKE version."),
    ({"releaseChannel": "none", "release_channel": "none"}, "release_channel: also given as releaseChannel."),
    ({"name": "My_Cluster"}, "name: 'My_Cluster' is not a name that GKE takes."),
    ({"zones": "us-central1-a"}, "zones: expected a list, such as [a, b], not 'us-central1-a'."),
    ({"zones": []}, "zones: the list is empty."),
    ({"zones": ["a"]}, "zones[0]: 'a' is not a zone. Write it in full"),
    ({"zones": ["us-central1-a"] * 2}, "zones: us-central1-a is listed twice."),
    (
        {"authorizedNetworks": ["10.0.0.5/24"]},
        "authorizedNetworks[0]: 10.0.0.5/24 has host bits set. Did you mean 10.0.0.0/24?",
    ),
    ({"authorizedNetworks": ["office"]}, "authorizedNetworks[0]: 'office' is not an IPv4 range."),
    ({"authorizedNetworks": [f"10.0.{n}.0/24" for n in range(101)]}, "authorizedNetworks: the list is too long."),
    ({"nodeServiceAccount": "nodes"}, "nodeServiceAccount: 'nodes' is not a service account."),
    ({"resourceLabels": {"goog-x": "a"}}, "resourceLabels.goog-x: Google reserves"),
    ({"resourceLabels": {"team": "ML"}}, "resourceLabels.team: 'ML' is not a label value."),
    ({"maxMonthlyCost": "$5,000"}, "maxMonthlyCost: expected a number, not '$5,000'."),
    ({"maxMonthlyCost": 0}, "maxMonthlyCost: 0 is too small. Use more than 0."),
    ({"deletionProtection": "maybe"}, "deletionProtection: expected true or false, not 'maybe'."),
    ({"maintenance": {"start": "2am"}}, "maintenance.start: '2am' is not a time of day."),
    ({"maintenance": {"start": "02:00", "hours": 25}}, "maintenance.hours: 25 is too large. Use 24 or less."),
    ({"pools": [{"name": "db"}]}, "pools: expected a mapping of keys to values, not a list."),
    (
        {"pools": {"db": None}},
        "pools.db: expected a mapping of settings, not an empty value. Write it as {machineType: ..., maxNodes: ...}.",
    ),
    (
        {"classes": {"fast": ["a"]}},
        "classes.fast: expected a mapping of settings, not a list. Write it as {pools: ...}.",
    ),
    ({"alerts": ["a"]}, "alerts: expected a mapping of settings, not a list. Its keys are channels, idleFor, "),
    ({"existing": "prod"}, "existing: expected a mapping of settings, not 'prod'. Write it as {cluster: ...}."),
    (
        {"pools": {"a" * 33: pool()["pools"]["p"]}},
        f"pools.{'a' * 33}: '{'a' * 33}' is not a name that GKE takes. Use up to 32",
    ),
    (
        {"pools": {"p": {"machineTyp": "n2-standard-4", "maxNodes": 1}}},
        "pools.p.machineTyp: unknown setting. Did you mean machineType?",
    ),
    (
        {"pools": {"p": {"machine_type": "n2-standard-4", "max_node": 1}}},
        "pools.p.max_node: unknown setting. Did you mean max_nodes?",
    ),
    (pool(maxNodes=0, minNodes=3), "pools.p.maxNodes: 0 would never allow a node. Use 1 or more, or remove the pool."),
    (pool(maxNodes=True), "pools.p.maxNodes: true is not a number."),
    (pool(maxNodes=2.5), "pools.p.maxNodes: expected a whole number, not 2.5."),
    (pool(diskSizeGb=10), "pools.p.diskSizeGb: 10 is too small. Use 15 or more."),
    (pool(taints=["team=ml"]), "pools.p.taints[0]: 'team=ml' is not a taint. Write it as kubectl does"),
    (pool(taints=["team=ml:NO_SCHEDULE"]), "pools.p.taints[0]: NO_SCHEDULE is not an effect. Did you mean NoSchedule?"),
    (pool(labels={"node-role.kubernetes.io/db": ""}), "pools.p.labels.node-role.kubernetes.io/db: GKE reserves"),
    (pool(labels={"gke-zero/pool": "x"}), "pools.p.labels.gke-zero/pool: gke-zero sets this label"),
    (pool(labels={"a b": "x"}), "pools.p.labels.a b: 'a b' is not a label key."),
    (pool(labels={"v": 1.10}), "pools.p.labels.v: 1.1 was read as a number"),
    (pool(gpu={"typ": T4}), "pools.p.gpu.typ: unknown setting. Did you mean type?"),
    ({"systemPool": {"minNodes": 0}}, "systemPool.minNodes: 0 would leave DNS with no node."),
    ({"systemPool": {"flexStart": True}}, "systemPool.flexStart: does not suit the system pool."),
    ({"\x1b[2J": 1}, "\\x1b[2J: unknown setting."),
]
WRONG_OVERRIDES = [
    (
        {"overrides": {"verticalPodAutoscalin": {}}},
        "overrides.verticalPodAutoscalin: container.Cluster has no such field. Did you mean verticalPodAutoscaling?",
    ),
    (
        {"overrides": {"release_channel": {"channel": "RAPID"}}},
        "overrides.release_channel: the setting releaseChannel owns",
    ),
    ({"overrides": {"enableAutopilot": True}}, "overrides.enableAutopilot: cannot be set"),
    (pool(overrides=node_config(spot=True)), "pools.p.overrides.nodeConfig.spot: the setting spot owns this field."),
    (pool(overrides={"name": "fixed"}), "pools.p.overrides.name: cannot be set: a pool with a fixed name"),
    (pool(overrides=node_config(tags="web")), "pools.p.overrides.nodeConfig.tags: expected a list."),
    (pool(overrides=node_config(gvnic=True)), "pools.p.overrides.nodeConfig.gvnic: expected a mapping, not bool."),
    (
        pool(overrides={"maxPodsPerNode": "many"}),
        "pools.p.overrides.maxPodsPerNode: expected a whole number, not 'many'.",
    ),
    (pool(overrides={"management": None}), "pools.p.overrides.management: has no value."),
    (
        pool(overrides={"nodeDrainConfigs": [{"oops": 1}]}),
        "pools.p.overrides.nodeDrainConfigs[0].oops: container.NodePool has no",
    ),
]
REJECTED_BY_GKE = [
    (pool(flexStart=True, spot=True), "pools.p.flexStart: GKE rejects flexStart with spot."),
    (pool(flexStart=True, reservation="any"), "pools.p.flexStart: GKE rejects flexStart with reservation."),
    (
        pool(flexStart=True, overrides={"management": {"autoRepair": True}}),
        "pools.p.flexStart: GKE rejects flexStart with autoRepair.",
    ),
    (pool(queuedProvisioning=True, spot=True), "pools.p.queuedProvisioning: GKE rejects queuedProvisioning with spot."),
    (
        pool(queuedProvisioning=True, reservation="r"),
        "pools.p.queuedProvisioning: GKE rejects queuedProvisioning with reservation",
    ),
    (
        pool(queuedProvisioning=True, overrides=COMPACT),
        "pools.p.queuedProvisioning: GKE rejects queuedProvisioning with compact",
    ),
    (
        pool(queuedProvisioning=True, minNodes=1),
        "pools.p.queuedProvisioning: GKE rejects queuedProvisioning with minNodes",
    ),
    (pool(spot=True, overrides=node_config(preemptible=True)), "pools.p.spot: GKE rejects spot with preemptible."),
    (pool(spot=True, reservation="any"), "pools.p.spot: GKE rejects spot with reservation."),
    (
        {"location": "us-central1", **pool(overrides=COMPACT)},
        "pools.p.overrides.placementPolicy: GKE rejects compact placement with several",
    ),
    (
        pool(overrides=COMPACT | {"upgradeSettings": {"strategy": "BLUE_GREEN"}}),
        "pools.p.overrides.placementPolicy: GKE rejects compact placement with blue-green",
    ),
    (
        pool(localSsds=1, overrides=node_config(localNvmeSsdBlockConfig={"localSsdCount": 1})),
        "pools.p.localSsds: GKE rejects localSsds with raw block",
    ),
    (
        pool(overrides={"upgradeSettings": {"maxSurge": 0}}),
        "pools.p.overrides.upgradeSettings: with maxSurge and maxUnavailable both 0",
    ),
    (
        pool(gpu={"type": T4}),
        "pools.p.gpu.type: n2-standard-4 cannot take nvidia-tesla-t4. Use a machine type such as n1-standard-4.",
    ),
    (
        pool("n1-standard-4", gpu={"type": "nvidia-l4"}),
        "pools.p.gpu.type: n1-standard-4 cannot take nvidia-l4. Use a machine type such as g2-standard-4.",
    ),
    (
        pool("n1-standard-4", gpu={"type": "t4"}),
        "pools.p.gpu.type: n1-standard-4 cannot take t4. N1 takes nvidia-tesla-t4,",
    ),
    (pool("n1-standard-4", gpu={"count": 1}), "pools.p.gpu.type: missing"),
    (pool("n1-standard-4", gpu={"type": T4, "count": 3}), "pools.p.gpu.count: 3 is not offered. Use 1, 2 or 4."),
    (pool("n1-standard-64", gpu={"type": T4}), "pools.p.gpu.count: 1 nvidia-tesla-t4 can go with 48 vCPUs"),
    (pool("g2-standard-4", gpu={"count": 2}), "pools.p.gpu: g2-standard-4 comes with 1 nvidia-l4."),
    (
        pool("g2-standard-4", taints=["nvidia.com/gpu=yes:NoSchedule"]),
        "pools.p.taints: nvidia.com/gpu=yes:NoSchedule repeats",
    ),
    (
        pool("n4-standard-4", diskType="pd-ssd"),
        "pools.p.diskType: n4-standard-4 cannot boot from pd-ssd. Use hyperdisk-balanced.",
    ),
    (pool("e2-standard-4", localSsds=1), "pools.p.localSsds: e2-standard-4 takes none."),
    (pool("c3-standard-8-lssd", localSsds=1), "pools.p.localSsds: c3-standard-8-lssd comes with exactly 2."),
    (pool("n2-custom-3-8192"), "pools.p.machineType: "),
    (pool(minNodes=3), "pools.p.minNodes: 3 is above maxNodes, 2."),
    (pool(maxNodes=1001), "pools.p.maxNodes: 1,001 is past GKE's 1,000 nodes a zone."),
    (pool(zones=["europe-west1-b"]), "pools.p.zones[0]: europe-west1-b is not in the cluster's region."),
    (pool(labels={f"key-{n}": "v" * 60 for n in range(17)}), "pools.p.labels: 1,126 characters in all"),
    (pool(overrides={"maxPodsPerNode": 4}), "pools.p.overrides.maxPodsPerNode: 4 will not do"),
    (
        pool(overrides={"management": {"autoUpgrade": False}}),
        "pools.p.overrides.management.autoUpgrade: a release channel needs",
    ),
    ({"pools": {"system": pool()["pools"]["p"]}}, "pools.system: this is the system pool's name."),
    (
        {"systemPool": {"machineType": "t2a-standard-2"}},
        "systemPool.machineType: GKE would taint these nodes kubernetes.io/arch",
    ),
    ({"systemPool": {"taints": ["a=b:NoSchedule"]}}, "systemPool.taints: GKE's pods do not tolerate a=b:NoSchedule"),
    (
        {"networkPolicy": "calico", "systemPool": {"taints": [MANAGED]}},
        "systemPool.taints: Calico's pods do not tolerate",
    ),
    ({"network": {"name": "vpc"}}, "network.subnetwork: missing."),
    ({"network": {"podRange": "pods"}}, "network.podRange: is for a VPC that you have."),
    ({"network": THEIR_VPC | {"podCidr": "10.4.0.0/14"}}, "network.podCidr: is for a VPC that gke-zero makes."),
    ({"network": THEIR_VPC | {"project": "host"}}, "network: GKE cannot add ranges to a shared VPC."),
    ({"network": {"nodeCidr": "10.0.0.0/16"}}, "network.serviceCidr: 10.0.16.0/20 overlaps nodeCidr"),
    (
        {"network": {"podCidr": "10.4.0.0/20"}, **pool(maxNodes=15)},
        "network.podCidr: 10.4.0.0/20 has 4,096 addresses, and 17 nodes at full size need 4,352. Use a /19",
    ),
    (
        {"network": {"nodeCidr": "10.0.0.0/28"}, **pool(maxNodes=11)},
        "network.nodeCidr: 10.0.0.0/28 has 16 addresses, and 13 nodes",
    ),
    (
        {"network": THEIR_VPC, "subnet": subnet(pods="10.4.0.0/23"), **pool()},
        "network.podRange: 10.4.0.0/23 has 512 addresses",
    ),
    (
        {"network": THEIR_VPC, "subnet": subnet(nodes="10.0.0.0/29"), **pool(maxNodes=3)},
        "network.subnetwork: 10.0.0.0/29 has 8",
    ),
    (
        {"network": THEIR_VPC | {"serviceRange": "svc"}, "subnet": subnet()},
        "network.serviceRange: the subnetwork has no secondary range svc.",
    ),
    (EXISTING | {"releaseChannel": "rapid"}, "releaseChannel: an existing cluster is not changed"),
    ({"existing": {"cluster": "prod", "systemPool": "main"}, "systemPool": {}}, "systemPool: would add a system pool"),
    (EXISTING | {"found": ClusterFacts(autopilot=True)}, "existing.cluster: this is an Autopilot cluster."),
]
WARNED_OF = [
    (pool("n9-standard-4"), "pools.p.machineType: n9-standard-4 is not in our table"),
    (pool("e2-micro"), "pools.p.machineType: GKE's own pods fill a e2-micro"),
    (pool(taints=[MANAGED]), "pools.p.taints: components.gke.io/gke-managed-components=true:NoSchedule keeps none"),
    (pool(taints=["CriticalAddonsOnly:NoSchedule"]), "pools.p.taints: CriticalAddonsOnly:NoSchedule keeps none"),
    (pool("t2a-standard-4", taints=["a=b:PreferNoSchedule"]), "pools.p.taints: a=b:PreferNoSchedule keeps none"),
    ({"systemWorkloads": {"pin": False}, **pool(taints=[])}, "pools.p.taints: with no taint and no pins"),
    ({"location": "us-central1", **pool(minNodes=1)}, "pools.p.minNodes: the pool starts empty"),
    (pool(overrides={"maxPodsPerNode": 8}), "pools.p.overrides.maxPodsPerNode: GKE's own pods may take all 8"),
    ({"systemPool": {"spot": True}}, "systemPool.spot: Google can take Spot nodes at any time"),
    ({"location": "us-centrl1-a"}, "location: us-centrl1 is not in our table of regions. Did you mean us-central1?"),
    ({"authorizedNetworks": ["0.0.0.0/0"]}, "authorizedNetworks: 0.0.0.0/0 opens the IP endpoint to everyone."),
    (
        {"overrides": {"controlPlaneEndpointsConfig": {"ipEndpointsConfig": {"enabled": True}}}},
        "overrides: the IP endpoint is open",
    ),
    (
        {"network": THEIR_VPC, "subnet": subnet(private_access=False)},
        "network.subnetwork: Private Google Access is off",
    ),
    ({"pools": {f"p{n}": pool()["pools"]["p"] for n in range(201)}}, "pools: Google advises under 200 pools"),
    (
        {
            "network": THEIR_VPC,
            "systemPool": {"machineType": "n2-highmem-16"},
            "pools": {f"p{n}": pool(maxNodes=1000)["pools"]["p"] for n in range(15)},
        },
        "pools: 15,0",
    ),
]


def named(cases):
    return [pytest.param(*case, id=case[1][:60]) for case in cases]


@pytest.mark.parametrize(("written", "expected"), named(WRONG_VALUES + WRONG_OVERRIDES + REJECTED_BY_GKE))
def test_is_refused(written, expected):
    (problem,) = problems(**written)
    assert problem.startswith(expected)


@pytest.mark.parametrize(("written", "expected"), named(WARNED_OF))
def test_is_warned_of(written, expected):
    (warning,) = warnings(**written)
    assert warning.startswith(expected)


def test_wrong_values_conflicts_and_sizes_are_all_reported_at_once():
    wrong = {"machineType": "n2-standard-4", "maxNodes": "ten", "spot": True, "flexStart": True, "overrides": {"x": 1}}
    found = problems(
        relaseChannel="stable",
        pools={"a": wrong, "b": {"machine_type": "n2-standard-4", "max_nodes": 1, "min_nodes": 2}},
        systemPool={"zones": ["europe-west1-b"]},
    )
    assert [problem.partition(":")[0] for problem in found] == [
        "pools.a.maxNodes",
        "relaseChannel",
        "pools.a.overrides.x",
        "pools.a.flexStart",
        "pools.b.min_nodes",
        "systemPool.zones[0]",
    ]


def test_one_pools_problem_hides_none_of_anothers():
    pools = {
        "a": {"machineType": "n2-standard-4", "maxNodes": 0},
        "b": {"machineType": "n2-standard-4", "maxNodes": 1, "minNodes": 2},
    }
    assert [problem.partition(":")[0] for problem in problems(pools=pools)] == ["pools.a.maxNodes", "pools.b.minNodes"]


def test_a_flood_of_problems_is_cut_short():
    with pytest.raises(SettingsError, match=r"(?s)has 80 problems:.*\n  and 30 more$"):
        plan(**{f"key{n}": 1 for n in range(80)})


def test_what_yaml_and_pulumi_make_of_plain_values_means_the_same():
    clean = plan(deletionProtection=False, **pool(spot=True, labels={"a": "false", "b": "1"}))
    typed = plan(deletionProtection="false", zones=None, **pool(maxNodes="2", spot="true", labels={"a": False, "b": 1}))
    assert (typed.planned, typed.cluster_inputs) == (clean.planned, clean.cluster_inputs)


MODELS = [model for model in vars(models).values() if isinstance(model, type) and issubclass(model, models.Settings)]
KEYS = st.sampled_from(
    sorted({to_camel(name) for model in MODELS for name in model.model_fields} | {"p", "nodeConfig"})
)
LEAVES = st.sampled_from(
    [None, True, 0, 1, 3, 1.5, -1, 10**30, "", "us-central1", "n2-standard-4", "a=b:NoSchedule", "x"]
)
JUNK = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3), max_leaves=6
)


@seed(1)
@settings(max_examples=150, deadline=None, database=None)
@given(st.dictionaries(KEYS, JUNK, max_size=2), st.dictionaries(KEYS, JUNK, max_size=3))
def test_any_input_is_a_plan_or_a_list_of_problems(top, in_pool):
    try:
        assert plan(**{**pool(**in_pool), **top}).location
    except SettingsError as error:
        assert error.problems
