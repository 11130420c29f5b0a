"""`hardened`, overrides that weaken a default, and the VPC's own settings."""

import pulumi
import pytest

from components import Cluster
from components.commands.recover import recovered
from components.plan.hardening import OWN_KEY
from components.plan.network_inputs import network_inputs
from tests.mocks import run
from tests.unit.plans import plan, problems

KEY = "projects/keys/locations/us-central1/keyRings/r/cryptoKeys/k"
POOL = {"machineType": "g2-standard-4", "maxNodes": 2, "zones": ["us-central1-a"]}


def of_a_pool(**overrides):
    return {"pools": {"p": POOL | {"overrides": overrides}}}


WEAKER = [
    ({"overrides": {"enableLegacyAbac": True}}, "overrides.enableLegacyAbac: this turns on legacy ABAC"),
    ({"overrides": {"enableShieldedNodes": False}}, "turns off Shielded Nodes"),
    ({"overrides": {"privateClusterConfig": {"enablePrivateNodes": False}}}, "public IP addresses"),
    (of_a_pool(nodeConfig={"workloadMetadataConfig": {"mode": "GCE_METADATA"}}), "leaves Workload Identity"),
    (of_a_pool(management={"autoRepair": False}), "pools.p.overrides.management.autoRepair: this turns off"),
    (
        {"systemPool": {"overrides": {"nodeConfig": {"shieldedInstanceConfig": {"enableSecureBoot": False}}}}},
        "Secure Boot",
    ),
]


@pytest.mark.parametrize(("written", "words"), WEAKER)
def test_an_override_that_weakens_a_default_is_named_and_under_hardened_refused(written, words):
    assert any(words in str(each) for each in plan(**written).warnings)
    assert any(words in str(each) for each in problems(hardened=True, **written))


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ({"overrides": {"databaseEncryption": {"state": "DECRYPTED"}}}, "encrypts less of etcd"),
        ({"overrides": {"enableIntranodeVisibility": False}}, "hides traffic within a node"),
        (
            {"overrides": {"rbacBindingConfig": {"enableInsecureBindingSystemAuthenticated": True}}},
            "every Google account",
        ),
        (of_a_pool(nodeConfig={"bootDiskKmsKey": ""}), "stops encrypting boot disks"),
        ({"network": {"overrides": {"subnetwork": {"logConfig": {"flowSampling": 0}}}}}, "turns off flow logs"),
        ({"authorizedNetworks": ["0.0.0.0/1", "128.0.0.0/1"]}, "open to everyone"),
        ({"autoProvisioning": True, "limits": {"cpu": 64, "memoryGb": 256}}, "auto-provisioned pools"),
        ({"pools": {"p": POOL | {"image": "ubuntu", "gpu": {"driver": "none"}}}}, "needs Secure Boot"),
        ({"kmsKey": KEY.replace("us-central1", "global")}, "in the cluster's region"),
        ({"kmsKey": "k"}, "Give its full name"),
        ({"existing": {"cluster": "c"}}, "hardened"),
    ],
)
def test_what_hardened_refuses(written, words):
    (problem,) = problems(hardened=True, **written)
    assert words in str(problem)


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ({"kmsKey": KEY}, "only hardened uses this"),
        ({"costAllocation": True, "overrides": {"costManagementConfig": {"enabled": True}}}, "sets this field too"),
        ({"network": {"overrides": {"vpc": {"mut": 1500}}}}, "network.overrides.vpc.mut: the VPC has no such field"),
        ({"network": {"overrides": {"subnetwork": {"ipCidrRange": "10.0.0.0/8"}}}}, "network.nodeCidr owns"),
        ({"network": {"natAddresses": 1, "overrides": {"nat": {"natIps": ["a"]}}}}, "natAddresses sets this field too"),
        ({"network": {"name": "n", "subnetwork": "s", "natAddresses": 1}}, "for a VPC that gke-zero makes"),
    ],
)
def test_what_does_not_go_together(written, words):
    (problem,) = problems(**written)
    assert words in str(problem)


@pytest.mark.parametrize(("written", "key"), [({}, OWN_KEY), ({"kmsKey": KEY}, KEY)])
def test_one_key_covers_secrets_and_every_boot_disk(written, key):
    made = plan(hardened=True, pools={"p": POOL}, **written)
    configs = [made.cluster_inputs["nodeConfig"], *(each.inputs["nodeConfig"] for each in made.planned.values())]
    assert (
        {each["bootDiskKmsKey"] for each in configs} == {made.cluster_inputs["databaseEncryption"]["keyName"]} == {key}
    )
    assert made.warnings == []


def test_without_it_nothing_is_sent():
    made = plan(pools={"p": POOL})
    assert not {"databaseEncryption", "rbacBindingConfig", "costManagementConfig"} & made.cluster_inputs.keys()
    assert "bootDiskKmsKey" not in made.planned["p"].inputs["nodeConfig"]
    assert "logConfig" not in network_inputs(made.settings)["subnetwork"]


def test_the_key_and_its_grants_are_never_deleted_and_a_given_key_is_left_alone():
    def of_kms(**settings):
        made = run(lambda: Cluster("c", {"location": "us-central1", "hardened": True, **settings}))
        return [each for each in made.resources if each.type.startswith("gcp:kms") or each.name == "c-cloudkms"]

    api, *kept = of_kms()
    assert (api.inputs["service"], len(kept)) == ("cloudkms.googleapis.com", 4)
    assert all(each.request.retainOnDelete for each in kept)
    assert of_kms(kms_key=KEY) == []


def test_a_key_that_a_killed_up_was_making_is_recovered_and_still_kept():
    ring = KEY.partition("/cryptoKeys")[0]
    pending = {
        "gcp:kms/keyRing:KeyRing": {"project": "keys", "location": "us-central1", "name": "r"},
        "gcp:kms/cryptoKey:CryptoKey": {"keyRing": ring, "name": "k"},
        "gcp:kms/cryptoKeyIAMMember:CryptoKeyIAMMember": {"cryptoKeyId": KEY},
    }
    resources = [
        {"urn": kind, "type": kind, "inputs": inputs, "retainOnDelete": True} for kind, inputs in pending.items()
    ]
    found = recovered(
        {"deployment": {"pending_operations": [{"type": "creating", "resource": each} for each in resources]}}
    )
    assert (found.adopted, found.unknown) == ([ring, KEY], [])
    assert all(each["retainOnDelete"] for each in found.state["deployment"]["resources"])


def test_a_principal_needs_workload_identity():
    found = {"name": "prod", "project": "my-project", "location": "us-central1-a", "endpoint": "127.0.0.1"}
    settings = {"location": "us-central1-a", "existing": {"cluster": "prod"}}

    def program():
        pulumi.export("member", Cluster("c", settings).principal("default", "app"))

    with pytest.raises(pulumi.RunError, match="needs Workload Identity"):
        run(program, getCluster=found)
