"""The fields of container.Cluster, without its pools, from GKE's API or from the provider's lookup.

Both give the same for one cluster, which tests/sandbox checks against the provider.
"""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from .api_values import in_shape, without_absent_blocks
from .provider_fields import field_at, provider_fields

_OF_POOLS = ("nodeConfig", "nodePools")
_IP = "controlPlaneEndpointsConfig.ipEndpointsConfig"
_OF_NEW_POOLS = "clusterAutoscaling.autoProvisioningDefaults"
_NODE_DEFAULTS = "nodePoolDefaults.nodeConfigDefaults"
_IN_NETWORK_CONFIG = (
    "datapathProvider",
    "defaultSnatStatus",
    "disableL4LbFirewallReconciliation",
    "dnsConfig",
    "enableCiliumClusterwideNetworkPolicy",
    "enableFqdnNetworkPolicy",
    "enableMultiNetworking",
    "gatewayApiConfig",
    "inTransitEncryptionConfig",
    "network",
    "networkPerformanceConfig",
    "privateIpv6GoogleAccess",
    "serviceExternalIpsConfig",
    "subnetwork",
)
# By the provider's path, the API's. Outer blocks come first.
_SOURCES = (
    *((name, f"networkConfig.{name}") for name in _IN_NETWORK_CONFIG),
    ("allowNetAdmin", "autopilot.workloadPolicyConfig.allowNetAdmin"),
    ("autopilotClusterPolicyConfig", "autopilot.clusterPolicyConfig"),
    ("autopilotPrivilegedAdmissions", "autopilot.privilegedAdmissionConfig.allowlistPaths"),
    ("clusterAutoscaling", "autoscaling"),
    ("clusterAutoscaling.enabled", "autoscaling.enableNodeAutoprovisioning"),
    ("clusterAutoscaling.defaultComputeClassEnabled", "autoscaling.defaultComputeClassConfig.enabled"),
    (_OF_NEW_POOLS, "autoscaling.autoprovisioningNodePoolDefaults"),
    (f"{_OF_NEW_POOLS}.diskSize", "autoscaling.autoprovisioningNodePoolDefaults.diskSizeGb"),
    ("dataplaneOptimizationMode", "networkConfig.dataplaneV2Config.scalabilityMode"),
    ("defaultMaxPodsPerNode", "defaultMaxPodsConstraint.maxPodsPerNode"),
    ("enableAutopilot", "autopilot.enabled"),
    ("enableIntranodeVisibility", "networkConfig.enableIntraNodeVisibility"),
    ("enableL4IlbSubsetting", "networkConfig.enableL4ilbSubsetting"),
    ("enableLegacyAbac", "legacyAbac.enabled"),
    ("enableShieldedNodes", "shieldedNodes.enabled"),
    ("loggingConfig.enableComponents", "loggingConfig.componentConfig.enableComponents"),
    ("monitoringConfig.enableComponents", "monitoringConfig.componentConfig.enableComponents"),
    ("monitoringConfig.managedPrometheus", "monitoringConfig.managedPrometheusConfig"),
    (f"{_NODE_DEFAULTS}.loggingVariant", f"{_NODE_DEFAULTS}.loggingConfig.variantConfig.variant"),
    (
        f"{_NODE_DEFAULTS}.insecureKubeletReadonlyPortEnabled",
        f"{_NODE_DEFAULTS}.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled",
    ),
    ("privateClusterConfig.enablePrivateNodes", "networkConfig.defaultEnablePrivateNodes"),
    (
        "resourceUsageExportConfig.enableResourceConsumptionMetering",
        "resourceUsageExportConfig.consumptionMeteringConfig.enabled",
    ),
)


def cluster_from_description(described: Mapping[str, Any]) -> dict[str, Any]:
    """A value of the wrong type raises TypeError or ValueError."""
    fields = deepcopy({key: value for key, value in described.items() if key not in (*_OF_POOLS, "masterAuth")})
    # The provider reads the rest of this deprecated block from the fields that took its place.
    fields["privateClusterConfig"] = {
        "masterIpv4CidrBlock": field_at(described, "privateClusterConfig.masterIpv4CidrBlock")
    }
    for ours, theirs in _SOURCES:
        if (value := field_at(described, theirs)) is not None:
            _put(fields, ours, deepcopy(value))
    if (by_ip := field_at(described, _IP)) is not None:  # An older description has only the deprecated fields.
        _put(fields, "privateClusterConfig.enablePrivateEndpoint", not by_ip.get("enablePublicEndpoint"))
        _put(fields, "privateClusterConfig.masterGlobalAccessConfig", {"enabled": by_ip.get("globalAccess")})
        _put(fields, "privateClusterConfig.privateEndpointSubnetwork", by_ip.get("privateEndpointSubnetwork"))
        _put(fields, "masterAuthorizedNetworksConfig", by_ip.get("authorizedNetworksConfig"))
    if not field_at(fields, "masterAuthorizedNetworksConfig.enabled"):
        fields.pop("masterAuthorizedNetworksConfig", None)
    if not field_at(described, "ipAllocationPolicy.useIpAliases"):
        fields.pop("ipAllocationPolicy", None)
    fields["maintenancePolicy"] = _maintenance(described.get("maintenancePolicy") or {})
    return _completed(fields)


def cluster_from_lookup(found: Mapping[str, Any]) -> dict[str, Any]:
    return _completed(without_absent_blocks({key: value for key, value in found.items() if key not in _OF_POOLS}))


def _maintenance(policy: Mapping[str, Any]) -> dict[str, Any] | None:
    """The provider sees no exclusion in a policy that has no window."""
    window = dict(policy.get("window") or {})
    exclusions = window.pop("maintenanceExclusions", None) or {}
    if not window:
        return None
    if recurring := window.get("recurringWindow"):
        window["recurringWindow"] = {**recurring["window"], **recurring}
    listed = [_exclusion(name, each) for name, each in sorted(exclusions.items())]
    return {**window, "maintenanceExclusions": listed, "disruptionBudget": policy.get("disruptionBudget")}


def _exclusion(name: str, described: Mapping[str, Any]) -> dict[str, Any]:
    options = described.get("maintenanceExclusionOptions")
    return {
        "exclusionName": name,
        "startTime": described.get("startTime"),
        "endTime": None if options and options.get("endTimeBehavior") else described.get("endTime"),
        "exclusionOptions": None if options is None else {"scope": "NO_UPGRADES", **options},
    }


def _completed(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Says each flag of a block that is there. GKE leaves out a false one, and some are true unless they are sent."""
    shape = provider_fields("cluster")
    converted = {
        name: _with_every_flag(value, shape[name]) for name, value in in_shape(fields, shape).items() if value != {}
    }
    if not field_at(converted, "binaryAuthorization.enabled"):  # It conflicts with evaluationMode.
        converted.get("binaryAuthorization", {}).pop("enabled", None)
    return {"enableShieldedNodes": False, **converted}


def _with_every_flag(value: Any, shape: Any) -> Any:
    if not isinstance(shape, dict):
        return value
    flags = {name: False for name, inner in shape.items() if inner == "boolean"}
    return flags | {name: _with_every_flag(inner, shape[name]) for name, inner in value.items()}


def _put(fields: dict[str, Any], path: str, value: Any) -> None:
    *blocks, name = path.split(".")
    for block in blocks:
        fields = fields.setdefault(block, {})
    fields[name] = value
