"""Rules of GKE's and of its provider that no setting's own form shows."""

import pytest

from components.cost.quota import quota_when_full
from components.plan.alerts import policy_inputs
from components.simulation.limits import groups_from_status
from tests.unit.cluster_builders import autoscaler_status, group, node, snapshot
from tests.unit.plans import plan, problems

L4 = {"machineType": "g2-standard-4", "maxNodes": 4, "zones": ["us-central1-a"]}
SECURE_BOOT = "nodeConfig.shieldedInstanceConfig.enableSecureBoot"


def stack(pool=L4, **written):
    return {"pools": {"p": pool}, **written}


def overriding(**overrides):
    return stack(L4 | {"overrides": overrides})


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (
            overriding(nodeConfig={"imageType": "ubuntu"}),
            "UBUNTU runs Docker, which GKE has refused since 1.24. Use UBUNTU_C",
        ),
        ({"overrides": {"databaseEncryption": {"state": "ENCRYPTD"}}}, "DECRYPTED or ENCRYPTED."),
        ({"overrides": {"binaryAuthorization": {"evaluationMode": "ENFORCE"}}}, "PROJECT_SINGLETON_POLICY_ENFORCE"),
        (
            {"overrides": {"loggingConfig": {"enableComponents": ["SYSTEM_COMPONENTS", "pods"]}}},
            "'pods' is not allowed",
        ),
        (overriding(nodeConfig={"kubeletConfig": {"cpuManagerPolicy": "Static"}}), "Use none or static."),
        (overriding(upgradeSettings={"strategy": "SHORT_LIVED"}), "GKE chooses SHORT_LIVED by itself"),
        (stack(classes={"default": {"pools": ["p"]}}), "a class named default"),
        (stack(L4 | {"queuedProvisioning": True}, classes={"c": {"pools": ["p"]}}), "p has queuedProvisioning"),
    ],
)
def test_is_refused(written, words):
    assert words in str(problems(**written)[0])


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (stack(L4 | {"version": "1.13.6-gke.5"}), "no longer offers 1.13.6-gke.5"),
        (stack(nodeVersion="1.29"), "no longer offers 1.29"),
        (stack(overrides={"clusterAutoscaling": {"defaultComputeClassEnabled": True}}), "GKE grows p, system only if"),
        (stack(L4 | {"flexStart": True, "warm": {"start": "08:00", "hours": 8, "nodes": 2}}), "count on one"),
    ],
)
def test_is_warned_of_alone(written, words):
    (warning,) = plan(**written).warnings
    assert words in warning.message


def test_a_driver_built_on_ubuntu_can_load_and_no_existing_pool_is_replaced():
    def made(**pool):
        found = plan(**stack(L4 | pool)).planned["p"]
        return found.inputs["nodeConfig"]["shieldedInstanceConfig"][
            "enableSecureBoot"
        ], SECURE_BOOT in found.ignore_changes

    own = {"gpu": {"driver": "none"}}
    assert made(image="ubuntu", **own) == (False, True)
    assert made(**own) == (True, True)
    assert made(image="ubuntu") == (True, False)
    explicit = {"nodeConfig": {"shieldedInstanceConfig": {"enableSecureBoot": False}}}
    assert made(image="ubuntu", overrides=explicit, **own) == (False, False)


def test_a_named_reservations_nodes_are_upgraded_without_a_surge():
    def upgrades(**pool):
        return plan(**stack(L4 | pool)).planned["p"].inputs["upgradeSettings"]

    assert upgrades(reservation="ours") == {"maxSurge": 0, "maxUnavailable": 1}
    assert upgrades(reservation="any") == {"maxSurge": 1, "maxUnavailable": 0}
    assert upgrades(reservation="ours", overrides={"upgradeSettings": {"maxSurge": 2}}) == {
        "maxSurge": 2,
        "maxUnavailable": 0,
    }


@pytest.mark.parametrize("setting", ["flexStart", "queuedProvisioning"])
def test_short_lived_accelerators_count_with_spot(setting):
    assert quota_when_full([plan(**stack(L4 | {setting: True})).pools["p"]])["gpus"] == {"nvidia-l4 Spot": 4}


def test_tpu_nodes_are_known_by_both_forms_of_their_names():
    made = plan(**stack({"machineType": "ct5lp-hightpu-1t", "maxNodes": 2}, alerts={}))
    policy = policy_inputs(made.settings, made.pools["p"], "c", ["zones/z/instanceGroupManagers/gke-c-p-0a1b2c3d-grp"])
    assert (
        "(gke-c-p-0a1b2c3d|gke-tpu-0a1b2c3d)-" in policy["conditions"][0]["conditionPrometheusQueryLanguage"]["query"]
    )
    found = snapshot(node("gke-tpu-0a1b2c3d-wxyz", "p"), autoscaler_status(group("gke-c-p-0a1b2c3d", 1, 0, 2)))
    assert [(each.pool, each.max_nodes, each.nodes) for each in groups_from_status(found)] == [
        ("p", 2, {"gke-tpu-0a1b2c3d-wxyz"})
    ]
