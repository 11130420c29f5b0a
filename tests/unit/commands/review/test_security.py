"""`review` on weakened security or protection, and on deleted data."""

import re
from pathlib import Path

import pulumi_gcp
import pytest

from components.commands.review.preview import CLUSTER, DELETION_LOCK, NODE_POOL
from components.commands.review.stored_data import _GOOGLES
from components.commands.review.values import SECRET, UNKNOWN
from components.gke.provider_fields import provider_fields
from components.gke.safeguards import SAFEGUARDS, weakened
from components.plan.cluster import plan_cluster
from components.settings.models import ClusterSettings
from tests.unit.commands.review.previews import OUR_CLUSTER, OUR_POOL, POOL, edited, reviewed, step, verdicts

WEAKENED = "security-weakened"
OFFICE, EVERYONE = "192.0.2.0/24", "0.0.0.0/0"
AUTHORIZED = "masterAuthorizedNetworksConfig"
GUARD = "gke-zero:index:Cluster$gke-zero:index:DeletionGuard"
SQL = "gcp:sql/databaseInstance:DatabaseInstance"
PROVISIONED = "clusterAutoscaling.autoProvisioningDefaults"
ACCOUNT = "nodes@p.iam.gserviceaccount.com"
BASE = {
    "pool": POOL,
    "cluster": edited(
        {"location": "us-central1"},
        {f"{AUTHORIZED}.cidrBlocks": [{"cidrBlock": OFFICE}], "clusterAutoscaling.enabled": True},
    ),
}


def of_a_machine(block):
    return [
        (f"{block}.shieldedInstanceConfig.enableSecureBoot", True, False),
        (f"{block}.shieldedInstanceConfig.enableIntegrityMonitoring", None, False),
        (f"{block}.bootDiskKmsKey", "key", None),
        (f"{block}.serviceAccount", ACCOUNT, None),
        (f"{block}.serviceAccount", ACCOUNT, "123-compute@developer.gserviceaccount.com"),
        (f"{block}.oauthScopes", ["logging-write"], ["https://www.googleapis.com/auth/cloud-platform"]),
    ]


# Each is (field, stronger, weaker).
OF_NODES = [
    *of_a_machine("nodeConfig"),
    ("nodeConfig.workloadMetadataConfig.mode", "GKE_METADATA", "GCE_METADATA"),
    ("nodeConfig.kubeletConfig.insecureKubeletReadonlyPortEnabled", None, "TRUE"),
    ("nodeConfig.kubeletConfig.allowedUnsafeSysctls", None, ["net.*"]),
    ("nodeConfig.linuxNodeConfig.nodeKernelModuleLoading.policy", "ENFORCE_SIGNED_MODULES", None),
    ("nodeConfig.linuxNodeConfig.swapConfig.encryptionConfig.disabled", False, True),
    ("nodeConfig.containerdConfig.writableCgroups.enabled", None, True),
    ("nodeConfig.metadata.disable-legacy-endpoints", "true", "false"),
    ("nodeConfig.metadata.block-project-ssh-keys", "true", None),
    ("nodeConfig.confidentialNodes.enabled", True, None),
    ("nodeConfig.enableConfidentialStorage", True, False),
    ("nodeConfig.localSsdEncryptionMode", "EPHEMERAL_KEY_ENCRYPTION", None),
    ("nodeConfig.sandboxConfig", {"type": "GVISOR"}, None),
    ("deletionPolicy", "PREVENT", "DELETE"),
]
CASES = {
    "pool": [
        *OF_NODES,
        ("management.autoUpgrade", True, False),
        ("management.autoRepair", None, False),
        ("networkConfig.enablePrivateNodes", True, False),
        ("nodeDrainConfigs", [{"respectPdbDuringNodePoolDeletion": True}], None),
    ],
    "cluster": [
        *OF_NODES,
        *of_a_machine(PROVISIONED),
        (f"{PROVISIONED}.management.autoUpgrade", True, False),
        (f"{PROVISIONED}.management.autoRepair", True, False),
        (f"{AUTHORIZED}.cidrBlocks", [{"cidrBlock": OFFICE}], [{"cidrBlock": EVERYONE}]),
        (f"{AUTHORIZED}.cidrBlocks", [{"cidrBlock": OFFICE}], [{"cidrBlock": "192.0.0.0/16"}]),
        (AUTHORIZED, {"cidrBlocks": [{"cidrBlock": OFFICE}]}, None),
        (AUTHORIZED, {"gcpPublicCidrsAccessEnabled": False}, None),
        (f"{AUTHORIZED}.gcpPublicCidrsAccessEnabled", False, True),
        (f"{AUTHORIZED}.privateEndpointEnforcementEnabled", True, False),
        ("controlPlaneEndpointsConfig.ipEndpointsConfig.enabled", False, True),
        *(
            (f"controlPlaneEndpointsConfig.dnsEndpointConfig.{name}", False, True)
            for name in ("allowExternalTraffic", "enableK8sTokensViaDns", "enableK8sCertsViaDns")
        ),
        ("privateClusterConfig.enablePrivateEndpoint", True, False),
        ("privateClusterConfig.enablePrivateNodes", True, False),
        ("privateClusterConfig.masterGlobalAccessConfig.enabled", None, True),
        ("enableLegacyAbac", None, True),
        ("masterAuth.clientCertificateConfig.issueClientCertificate", False, True),
        ("anonymousAuthenticationConfig.mode", "LIMITED", "ENABLED"),
        ("rbacBindingConfig.enableInsecureBindingSystemAuthenticated", False, True),
        ("rbacBindingConfig.enableInsecureBindingSystemUnauthenticated", False, True),
        ("authenticatorGroupsConfig.securityGroup", "gke-security-groups@example.com", ""),
        ("workloadIdentityConfig.workloadPool", "p.svc.id.goog", None),
        ("networkPolicy.enabled", True, False),
        ("datapathProvider", "ADVANCED_DATAPATH", "LEGACY_DATAPATH"),
        ("binaryAuthorization.evaluationMode", "PROJECT_SINGLETON_POLICY_ENFORCE", "DISABLED"),
        ("allowNetAdmin", None, True),
        ("serviceExternalIpsConfig.enabled", False, True),
        ("autopilotPrivilegedAdmissions", ["a"], ["a", "b"]),
        ("databaseEncryption.state", "ENCRYPTED", "DECRYPTED"),
        ("inTransitEncryptionConfig", "IN_TRANSIT_ENCRYPTION_INTER_NODE_TRANSPARENT", "IN_TRANSIT_ENCRYPTION_DISABLED"),
        ("userManagedKeysConfig.controlPlaneDiskEncryptionKey", "key", None),
        ("userManagedKeysConfig.gkeopsEtcdBackupEncryptionKey", "key", None),
        ("loggingConfig.enableComponents", ["SYSTEM_COMPONENTS", "APISERVER"], ["SYSTEM_COMPONENTS"]),
        ("monitoringConfig.enableComponents", ["SYSTEM_COMPONENTS"], []),
        ("loggingService", None, "none"),
        ("monitoringService", None, "none"),
        ("clusterTelemetry.type", "ENABLED", "SYSTEM_ONLY"),
        ("securityPostureConfig.mode", None, "DISABLED"),
        ("securityPostureConfig.vulnerabilityMode", "VULNERABILITY_ENTERPRISE", "VULNERABILITY_BASIC"),
        ("protectConfig.workloadConfig.auditMode", "BASIC", "DISABLED"),
        ("protectConfig.workloadVulnerabilityMode", "BASIC", "DISABLED"),
        ("nodePoolDefaults.nodeConfigDefaults.insecureKubeletReadonlyPortEnabled", "FALSE", "TRUE"),
        ("nodePoolDefaults.nodeConfigDefaults.containerdConfig.writableCgroups.enabled", False, True),
        ("nodePoolAutoConfig.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled", "FALSE", "TRUE"),
        ("nodePoolAutoConfig.linuxNodeConfig.nodeKernelModuleLoading.policy", "ENFORCE_SIGNED_MODULES", None),
        ("nodeCreationConfig.nodeCreationMode", "VIA_CONTROL_PLANE", "VIA_KUBELET"),
        ("enableKubernetesAlpha", None, True),
        ("releaseChannel.channel", "REGULAR", "UNSPECIFIED"),
        ("gkeAutoUpgradeConfig.patchMode", "ACCELERATED", None),
        *(
            (field, True, False)
            for field in (
                *("deletionProtection", "enableShieldedNodes", "enableIntranodeVisibility", "enableFqdnNetworkPolicy"),
                *(
                    "enableCiliumClusterwideNetworkPolicy",
                    "podSecurityPolicyConfig.enabled",
                    "confidentialNodes.enabled",
                ),
                *("meshCertificates.enableCertificates", "workloadAltsConfig.enableAlts"),
                *("secretManagerConfig.rotationConfig.enabled", "secretSyncConfig.rotationConfig.enabled"),
                *("autopilotClusterPolicyConfig.noStandardNodePools", "autopilotClusterPolicyConfig.noSystemMutation"),
                *(
                    "autopilotClusterPolicyConfig.noSystemImpersonation",
                    "autopilotClusterPolicyConfig.noUnsafeWebhooks",
                ),
                "addonsConfig.gkeBackupAgentConfig.enabled",
            )
        ),
    ],
}


def kinds(*steps):
    return [kind for kind, _ in verdicts(reviewed(*steps))]


def planned(**settings):
    return plan_cluster(ClusterSettings(location="us-central1", **settings))


def edit_of_settings(before, after):
    old, new = (planned(**each).cluster_inputs for each in (before, after))
    return reviewed(step("update", OUR_CLUSTER, old, newState={"inputs": new}))


@pytest.mark.parametrize(
    ("kind", "field", "stronger", "weaker"), [(kind, *case) for kind, cases in CASES.items() for case in cases]
)
def test_a_weaker_value_is_named_and_a_stronger_one_is_not(kind, field, stronger, weaker):
    def changed(before, after):
        type_ = CLUSTER if kind == "cluster" else NODE_POOL
        return verdicts(reviewed(step("update", type_, edited(BASE[kind], {field: before}), {field: after})))

    found = changed(stronger, weaker)
    assert [settings[0].startswith(field) for verdict, settings in found if verdict == WEAKENED] == [True]
    assert "harmless" not in dict(found)
    assert WEAKENED not in dict(changed(weaker, stronger))


@pytest.mark.parametrize("kind", SAFEGUARDS)
def test_every_safeguard_has_a_case_and_names_fields_of_the_provider(kind):
    sides = [[edited(BASE[kind], {field: value}) for value in values] for field, *values in CASES[kind]]
    assert {each for pair in sides for each in weakened(kind, *pair)} == set(SAFEGUARDS[kind])
    for field in (field for each in SAFEGUARDS[kind] for field in (each.field, *each.also)):
        shape = provider_fields(kind)
        for name in field.split("."):
            shape = "string" if shape == "map" else shape[name]


@pytest.mark.parametrize(
    ("before", "after", "expected", "words"),
    [
        ([], [EVERYONE], [WEAKENED], "every address on the internet"),
        ([OFFICE], [EVERYONE], [WEAKENED], "every address on the internet"),
        ([OFFICE], ["0.0.0.0/1", "128.0.0.0/1"], [WEAKENED], "every address on the internet"),
        ([], [OFFICE], [WEAKENED], "opens an IP endpoint"),
        ([OFFICE], ["198.51.100.0/24"], ["access-cut", WEAKENED], "more addresses"),
        ([OFFICE], ["192.0.2.0/25", "192.0.2.128/25"], ["harmless"], "in place"),
        ([EVERYONE], [OFFICE], ["access-cut"], "fewer addresses"),
        ([OFFICE], [], ["access-cut"], "closes its IP endpoint"),
    ],
)
def test_authorized_networks_are_compared_by_address(before, after, expected, words):
    review = edit_of_settings(*({"authorized_networks": each} for each in (before, after)))
    assert verdicts(review) == [(kind, ["authorizedNetworks"]) for kind in expected]
    assert words in review["changes"][-1]["summary"]
    assert review["changes"][-1]["causes"][0]["after"] == (", ".join(after) or "(unset)")


def test_an_authorized_network_that_was_added_by_hand_is_cut_off():
    live = edited(BASE["cluster"], {f"{AUTHORIZED}.cidrBlocks": [{"cidrBlock": OFFICE}, {"cidrBlock": "10.0.0.0/8"}]})
    assert kinds(step("update", CLUSTER, BASE["cluster"], outputs=live, diffReasons=[AUTHORIZED])) == ["access-cut"]


def test_turning_auto_provisioning_off_weakens_none_of_its_defaults():
    on = edited(BASE["cluster"], {f"{PROVISIONED}.serviceAccount": ACCOUNT})
    assert WEAKENED not in kinds(step("update", CLUSTER, on, {"clusterAutoscaling": {"enabled": False}}))


def test_what_runs_counts_where_the_program_said_nothing_or_it_has_drifted():
    field = "loggingConfig.enableComponents"
    live, less = edited({}, {field: ["SYSTEM_COMPONENTS", "WORKLOADS"]}), {field: ["SYSTEM_COMPONENTS"]}
    assert kinds(step("update", CLUSTER, {}, less, outputs=live)) == [WEAKENED]
    assert kinds(step("update", CLUSTER, edited({}, less), outputs=live, diffReasons=["loggingConfig"])) == [WEAKENED]
    assert kinds(step("update", CLUSTER, {}, {"resourceLabels.a": "b"}, outputs=live)) == ["harmless"]


def test_a_replacement_and_an_inline_pool_are_judged_too():
    field = "nodeConfig.shieldedInstanceConfig.enableSecureBoot"
    old, edits = edited(POOL, {field: True}), {field: False, "nodeConfig.spot": True}
    diff = {"nodeConfig.spot": {"kind": "update-replace"}}
    assert verdicts(reviewed(step("replace", OUR_POOL, old, edits, detailedDiff=diff))) == [
        ("pool-replaced", ["pools.db.spot"]),
        (WEAKENED, [f"pools.db.overrides.{field}"]),
    ]
    pools = [[{"name": "a", "management": {"autoUpgrade": value}}] for value in (True, False)]
    inline = step("update", CLUSTER, {"nodePools": pools[0]}, {"nodePools": pools[1]})
    assert verdicts(reviewed(inline)) == [(WEAKENED, ["nodePools[0].management.autoUpgrade"])]


@pytest.mark.parametrize("hidden", [UNKNOWN, SECRET])
def test_a_safeguard_whose_value_is_hidden_is_not_harmless(hidden):
    assert kinds(step("update", CLUSTER, {"deletionProtection": True}, {"deletionProtection": hidden})) == [
        "may-disrupt"
    ]
    assert kinds(step("update", NODE_POOL, POOL, {"management": hidden})) == ["may-disrupt"]


@pytest.mark.parametrize(
    ("settings", "blamed"),
    [
        ({}, []),
        ({"authorized_networks": [OFFICE], "deletion_protection": False, "network_policy": "none"}, []),
        (
            {"release_channel": "none", "version": "1.35", "pools": {"a": {"machineType": "e2-medium", "maxNodes": 1}}},
            [],
        ),
        ({"authorized_networks": [EVERYONE]}, ["authorizedNetworks"]),
        ({"overrides": {"enableLegacyAbac": True}}, ["overrides.enableLegacyAbac"]),
        (
            {"system_pool": {"overrides": {"nodeConfig": {"shieldedInstanceConfig": {"enableSecureBoot": False}}}}},
            ["systemPool.overrides.nodeConfig.shieldedInstanceConfig.enableSecureBoot"],
        ),
    ],
)
def test_a_new_stack_is_set_against_our_defaults(settings, blamed):
    plan, system = planned(**settings), OUR_POOL.replace("Workload", "System")
    pools = (step("create", system, pool.inputs, name=name) for name, pool in plan.planned.items())
    found = verdicts(reviewed(step("create", OUR_CLUSTER, plan.cluster_inputs), *pools))
    assert [settings[0] for kind, settings in found if kind != "harmless"] == blamed


def test_a_service_account_that_is_not_made_yet_is_not_taken_for_the_default_one():
    edits = {"nodeConfig.serviceAccount": UNKNOWN, "nodeConfig.oauthScopes": ["cloud-platform"]}
    assert kinds(step("create", NODE_POOL, POOL, edits)) == ["harmless"]


def with_option(unchanged, option, after=False):
    return {**unchanged, "newState": {**unchanged["newState"], option: after}}


@pytest.mark.parametrize("is_ours", [True, False], ids=["our cluster", "an existing cluster"])
def test_turning_deletion_protection_off_is_said_once(is_ours):
    on, off, protect = {"deletionProtection": True}, {"deletionProtection": False}, {"protect": True}
    steps = [
        step("same", GUARD, {}, state={**protect, "custom": False}),
        step("update", f"{GUARD}${DELETION_LOCK}", on, off, state=protect),
        *([step("update", OUR_CLUSTER, on, off, state=protect)] if is_ours else []),
    ]
    review = reviewed(*(with_option(each, "protect") for each in steps))
    assert verdicts(review) == [(WEAKENED, ["deletionProtection"])]
    assert review["changes"][0]["summary"].startswith("Cluster main loses its deletion protection")
    assert kinds(step("update", f"{GUARD}${DELETION_LOCK}", off, on)) == ["harmless"]


@pytest.mark.parametrize("option", ["protect", "retainOnDelete"])
def test_an_option_that_comes_off_an_unchanged_resource(option):
    assert verdicts(reviewed(with_option(step("same", SQL, {}, state={option: True}), option))) == [
        (WEAKENED, [option])
    ]
    assert kinds(with_option(step("same", SQL, {}), option, True)) == []


@pytest.mark.parametrize(
    ("field", "stronger", "weaker"),
    [
        ("deletionPolicy", "ABANDON", "DELETE"),
        ("deletionProtection", True, False),
        ("deletionProtection", "PROTECTED", "UNPROTECTED"),
        ("deletionProtectionEnabled", True, None),
        ("settings.deletionProtectionEnabled", True, False),
        ("enableDropProtection", True, False),
        ("deleteProtectionState", "DELETE_PROTECTION_ENABLED", "DELETE_PROTECTION_DISABLED"),
        ("forceDestroy", None, True),
        ("deleteContentsOnDestroy", False, True),
        ("settings.backupConfiguration.enabled", True, False),
        ("versioning.enabled", True, False),
    ],
)
def test_data_that_loses_its_protection(field, stronger, weaker):
    assert verdicts(reviewed(step("update", SQL, edited({}, {field: stronger}), {field: weaker}))) == [
        (WEAKENED, [field])
    ]
    assert kinds(step("update", SQL, edited({}, {field: weaker}), {field: stronger})) == ["not-judged"]


@pytest.mark.parametrize(
    "type_",
    [
        SQL,
        "gcp:storage/bucket:Bucket",
        "gcp:kms/cryptoKey:CryptoKey",
        "kubernetes:core/v1:Namespace",
        "kubernetes:core/v1:PersistentVolume",
        "kubernetes:core/v1:PersistentVolumeClaim",
        "kubernetes:apps/v1:StatefulSet",
        "kubernetes:apiextensions.k8s.io/v1:CustomResourceDefinition",
        "kubernetes:helm.sh/v3:Release",
    ],
)
def test_data_is_lost_by_deletion_and_by_replacement_unless_it_is_retained(type_):
    def judged(op, inputs=None, **fields):
        return verdicts(reviewed(step(op, type_, inputs or {}, **fields)))

    assert judged("delete") == [("data-deleted", [])]
    assert judged("replace", replaceReasons=["name"]) == [("data-deleted", ["name"])]
    assert judged("delete", state={"retainOnDelete": True}) == [("harmless", [])]
    assert judged("delete", {"deletionPolicy": "ABANDON"}) == [("harmless", [])]
    assert judged("replace", state={"retainOnDelete": True}) == judged("update") == [("not-judged", [])]


def test_a_view_and_a_retained_volume_hold_no_data():
    view = step("delete", "gcp:bigquery/table:Table", {"view": {"query": "SELECT 1"}})
    volume = step(
        "delete", "kubernetes:core/v1:PersistentVolume", {"spec": {"persistentVolumeReclaimPolicy": "Retain"}}
    )
    assert kinds(view, volume) == ["not-judged", "not-judged"]


def test_googles_kinds_of_data_are_the_providers():
    tokens = re.findall(r'"gcp:(\w+)/\w+(:\w+)"', Path(pulumi_gcp.__file__).read_text())
    assert set(_GOOGLES) <= set(map("".join, tokens))
