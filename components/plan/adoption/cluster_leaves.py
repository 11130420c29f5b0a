"""A cluster's fields one by one: which are GKE's defaults, which its own state, and which it keeps if left out."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any

from ...gke.api_values import in_shape
from ...gke.provider_fields import allowed_values, is_within, provider_fields
from ...nodepool import leaves
from ...nodepool.leaves import Leaves, are_alike

OF_NEW_POOLS = "clusterAutoscaling.autoProvisioningDefaults"
WINDOWS = tuple(
    f"maintenancePolicy.{name}" for name in ("dailyMaintenanceWindow", "recurringMaintenanceWindow", "recurringWindow")
)
_NODE_DEFAULTS = "nodePoolDefaults.nodeConfigDefaults"

_NEVER_SENT = (
    f"{OF_NEW_POOLS}.management.upgradeOptions",
    "clusterIpv4Cidr",
    "controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint",
    "deletionPolicy",
    "deletionProtection",
    "enterpriseConfig.clusterTier",
    *(f"fleet.{name}" for name in ("membership", "membershipId", "membershipLocation", "preRegistered")),
    "location",
    "maintenancePolicy.dailyMaintenanceWindow.duration",
    "maintenancePolicy.disruptionBudget.lastDisruptionTime",
    "maintenancePolicy.disruptionBudget.lastMinorVersionDisruptionTime",
    "masterAuth",
    "minMasterVersion",
    "name",
    "nodeLocations",
    "nodeVersion",
    *(f"privateClusterConfig.{name}" for name in ("peeringName", "privateEndpoint", "publicEndpoint")),
    "project",
    "removeDefaultNodePool",
    "rollbackSafeUpgrade",
    "tpuConfig.ipv4CidrBlock",
    "userManagedKeysConfig.controlPlaneDiskEncryptionKeyVersions",
)
"""Outputs, credentials, and what names the cluster or belongs to its pools."""
NEVER_WRITTEN = (
    "initialNodeCount",
    "ipAllocationPolicy.networkTierConfig",
    "loggingService",
    "monitoringService",
    "networkingMode",
    "privateClusterConfig.privateEndpointSubnetwork",
    # pulumi-gcp reads the rest, and gcloud does not print them.
    "addonsConfig.istioConfig",
    "addonsConfig.kalmConfig",
    "clusterTelemetry",
    "podSecurityPolicyConfig",
    "protectConfig",
    "tpuConfig",
    "workloadAltsConfig",
)
"""GKE chooses these, or they follow from others. They stay as they are, and the file need not say so."""

LEFT_TO_GKE = (
    "addonsConfig",
    *(f"addonsConfig.{name}" for name in provider_fields("cluster")["addonsConfig"]),
    "anonymousAuthenticationConfig",
    "authenticatorGroupsConfig",
    "autopilotClusterPolicyConfig",
    "autopilotPrivilegedAdmissions",
    "clusterAutoscaling",
    OF_NEW_POOLS,
    *(f"{OF_NEW_POOLS}.{name}" for name in ("management", "oauthScopes", "upgradeSettings")),
    "clusterAutoscaling.autoProvisioningLocations",
    "clusterTelemetry",
    "confidentialNodes",
    "controlPlaneEndpointsConfig",
    "controlPlaneEndpointsConfig.dnsEndpointConfig",
    "controlPlaneEndpointsConfig.ipEndpointsConfig",
    "costManagementConfig",
    "databaseEncryption",
    "datapathProvider",
    "defaultMaxPodsPerNode",
    "defaultSnatStatus",
    "enableIntranodeVisibility",
    "enableL4IlbSubsetting",
    "enterpriseConfig",
    "gatewayApiConfig",
    "gkeAutoUpgradeConfig",
    "identityServiceConfig",
    "ipAllocationPolicy",
    "ipAllocationPolicy.autoIpamConfig",
    "ipAllocationPolicy.clusterIpv4CidrBlock",
    "ipAllocationPolicy.clusterSecondaryRangeName",
    "ipAllocationPolicy.networkTierConfig",
    "ipAllocationPolicy.podCidrOverprovisionConfig",
    "ipAllocationPolicy.servicesIpv4CidrBlock",
    "ipAllocationPolicy.servicesSecondaryRangeName",
    "loggingConfig",
    "loggingService",
    "managedMachineLearningDiagnosticsConfig",
    "managedOpentelemetryConfig",
    "masterAuthorizedNetworksConfig",
    "meshCertificates",
    "monitoringConfig",
    "monitoringConfig.advancedDatapathObservabilityConfig",
    "monitoringConfig.enableComponents",
    "monitoringConfig.managedPrometheus",
    "monitoringService",
    "networkingMode",
    "nodeCreationConfig",
    "nodePoolAutoConfig",
    "nodePoolDefaults",
    "notificationConfig",
    "podAutoscaling",
    "privateClusterConfig",
    "privateClusterConfig.masterGlobalAccessConfig",
    "privateIpv6GoogleAccess",
    "protectConfig",
    "rbacBindingConfig",
    "releaseChannel",
    "securityPostureConfig",
    "securityPostureConfig.mode",
    "securityPostureConfig.vulnerabilityMode",
    "serviceExternalIpsConfig",
    "subnetwork",
    "tpuConfig",
    "verticalPodAutoscaling",
    "workloadAltsConfig",
    "workloadIdentityConfig",
)
"""The provider keeps what a cluster has where one of these is not sent. tests/provider checks that it does."""

_INSECURE_BINDINGS = {
    f"rbacBindingConfig.enableInsecureBindingSystem{who}": True for who in ("Authenticated", "Unauthenticated")
}
_METRICS = ("SYSTEM_COMPONENTS", "STORAGE", "POD", "DEPLOYMENT", "STATEFULSET", "DAEMONSET", "HPA", "CADVISOR")
# What GKE gives a cluster that asks for nothing. Where that has changed over the years, each value is listed.
_DEFAULTS: dict[str, tuple[Any, ...]] = {
    "addonsConfig.cloudrunConfig.disabled": (True,),
    "addonsConfig.dnsCacheConfig.enabled": (True,),
    "addonsConfig.gcePersistentDiskCsiDriverConfig.enabled": (True,),
    "anonymousAuthenticationConfig.mode": ("ENABLED", "LIMITED"),
    "binaryAuthorization.evaluationMode": ("DISABLED",),
    "clusterAutoscaling.autoscalingProfile": ("BALANCED",),
    f"{OF_NEW_POOLS}.diskSize": (100,),
    f"{OF_NEW_POOLS}.imageType": ("COS_CONTAINERD",),
    f"{OF_NEW_POOLS}.management.autoRepair": (True,),
    f"{OF_NEW_POOLS}.management.autoUpgrade": (True,),
    f"{OF_NEW_POOLS}.oauthScopes": (leaves.DEFAULT_SCOPES,),
    f"{OF_NEW_POOLS}.serviceAccount": ("default",),
    f"{OF_NEW_POOLS}.shieldedInstanceConfig.enableIntegrityMonitoring": (True,),
    f"{OF_NEW_POOLS}.upgradeSettings.maxSurge": (1,),
    f"{OF_NEW_POOLS}.upgradeSettings.strategy": ("SURGE",),
    "controlPlaneEndpointsConfig.ipEndpointsConfig.enabled": (True,),
    "databaseEncryption.state": ("DECRYPTED",),
    "defaultMaxPodsPerNode": (110,),
    "enableShieldedNodes": (True,),
    "enterpriseConfig.desiredTier": ("STANDARD",),
    "gatewayApiConfig.channel": ("CHANNEL_DISABLED",),
    "inTransitEncryptionConfig": ("IN_TRANSIT_ENCRYPTION_DISABLED",),
    "ipAllocationPolicy.stackType": ("IPV4",),
    "loggingConfig.enableComponents": (["SYSTEM_COMPONENTS", "WORKLOADS"],),
    "monitoringConfig.enableComponents": tuple(
        [*_METRICS, "KUBELET", *later] for later in ((), ("DCGM",), ("JOBSET",), ("DCGM", "JOBSET"))
    ),
    "monitoringConfig.managedPrometheus.enabled": (True,),
    "nodeCreationConfig.nodeCreationMode": ("VIA_KUBELET",),
    "nodePoolAutoConfig.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled": ("FALSE",),
    f"{_NODE_DEFAULTS}.insecureKubeletReadonlyPortEnabled": ("FALSE",),
    f"{_NODE_DEFAULTS}.loggingVariant": ("DEFAULT",),
    "podAutoscaling.hpaProfile": ("PERFORMANCE",),
    "resourceUsageExportConfig.enableResourceConsumptionMetering": (True,),
    "securityPostureConfig.mode": ("BASIC",),
    "securityPostureConfig.vulnerabilityMode": ("VULNERABILITY_DISABLED",),
    **{path: (value,) for path, value in _INSECURE_BINDINGS.items()},
}


def cluster_leaves(fields: Mapping[str, Any]) -> Leaves:
    return {path: value for path, value in leaves.leaves_of(fields, provider_fields("cluster")).items() if value != {}}


def live_leaves(live: Mapping[str, Any]) -> Leaves:
    """The fields of a live cluster that the provider can be sent."""
    found = _INSECURE_BINDINGS | cluster_leaves(live)  # A cluster from before those fields allows the bindings.
    return {
        path: value for path, value in found.items() if not (is_within(path, _NEVER_SENT) or _is_refused(path, value))
    }


def beyond_the_provider(live: Mapping[str, Any]) -> list[str]:
    """The fields that have a value of GKE's which the provider reads, and would refuse."""
    found = cluster_leaves(live).items()
    return [path for path, value in found if _is_refused(path, value) and not _is_unspecified(path, value)]


def empty_blocks(looked_up: Mapping[str, Any], sent: Leaves) -> list[str]:
    """The blocks that hold nothing to send, such as a fleet that was left. The provider would write to remove them.

    Within a block, a lookup may give one that is absent in the same way.
    """
    shape = provider_fields("cluster")
    own = {name: value for name, value in looked_up.items() if value != {} and name not in ("nodeConfig", "nodePools")}
    blocks = []
    for path, value in leaves.leaves_of(in_shape(own, shape), shape).items():
        around = accumulate(path.split("."), lambda outer, name: f"{outer}.{name}")
        outermost = next((block for block in around if not any(is_within(each, [block]) for each in sent)), None)
        if outermost and (value == {} or is_within(path, _NEVER_SENT)) and not is_within(outermost, _NEVER_SENT):
            blocks.append(outermost)
    return [*dict.fromkeys(blocks)]


def is_gkes_default(path: str, value: Any) -> bool:
    return _is_unspecified(path, value) or any(are_alike(path, value, each) for each in _DEFAULTS.get(path, (None,)))


def is_left_to_gke(path: str, declared: Iterable[str]) -> bool:
    """Whether the provider keeps this field, as it lies in a block that is not sent at all."""
    around = [block for block in LEFT_TO_GKE if is_within(path, [block])]
    return bool(around) and not any(is_within(each, [max(around, key=len)]) for each in declared)


def _is_unspecified(path: str, value: Any) -> bool:
    return isinstance(value, str) and value.endswith("UNSPECIFIED") and path != "releaseChannel.channel"


def _is_refused(path: str, value: Any) -> bool:
    allowed = allowed_values("cluster", path)
    return bool(allowed) and any(each not in allowed for each in (value if isinstance(value, list) else [value]))
