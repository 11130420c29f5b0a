"""What a changed field of container.Cluster or container.NodePool does to the resource.

Which fields replace it comes from Google's Terraform provider 7.33, which pulumi-gcp wraps, and
tests/provider checks every field against it. For fields that only the beta provider has, it comes from that one's
source at 7.45. Which recreate nodes comes from GKE's documentation.
"""

import re
from enum import Enum
from typing import Any

from .provider_fields import Kind, is_within


class Effect(Enum):
    REPLACE = "replace"
    RECREATE_NODES = "recreate-nodes"
    IN_PLACE = "in-place"


# A block stands for every field in it. One that cannot be added or removed in place counts whole.
_REPLACES: dict[Kind, tuple[str, ...]] = {
    "pool": (
        "cluster",
        "initialNodeCount",
        "location",
        "maxPodsPerNode",
        "name",
        "namePrefix",
        "networkConfig.acceleratorNetworkProfile",
        "networkConfig.additionalNodeNetworkConfigs",
        "networkConfig.additionalPodNetworkConfigs",
        "networkConfig.createPodRange",
        "networkConfig.podCidrOverprovisionConfig",
        "networkConfig.podIpv4CidrBlock",
        "networkConfig.podRange",
        "networkConfig.subnetwork",
        "nodeConfig.advancedMachineFeatures",
        "nodeConfig.bootDiskKmsKey",
        "nodeConfig.confidentialNodes.confidentialInstanceType",
        "nodeConfig.enableConfidentialStorage",
        "nodeConfig.ephemeralStorageConfig",
        "nodeConfig.ephemeralStorageLocalSsdConfig",
        "nodeConfig.flexStart",
        "nodeConfig.guestAccelerators",
        "nodeConfig.hostMaintenancePolicy",
        "nodeConfig.localNvmeSsdBlockConfig",
        "nodeConfig.localSsdCount",
        "nodeConfig.localSsdEncryptionMode",
        "nodeConfig.maxRunDuration",
        "nodeConfig.metadata",
        "nodeConfig.minCpuPlatform",
        "nodeConfig.nodeGroup",
        "nodeConfig.oauthScopes",
        "nodeConfig.preemptible",
        "nodeConfig.reservationAffinity",
        "nodeConfig.sandboxConfig",
        "nodeConfig.secondaryBootDisks",
        "nodeConfig.serviceAccount",
        "nodeConfig.shieldedInstanceConfig",
        "nodeConfig.soleTenantConfig",
        "nodeConfig.spot",
        "placementPolicy",
        "project",
        "queuedProvisioning",
    ),
    "cluster": (
        "clusterAutoscaling.autoProvisioningDefaults.bootDiskKmsKey",
        "clusterIpv4Cidr",
        "confidentialNodes",
        "datapathProvider",
        "dataplaneOptimizationMode",
        "defaultMaxPodsPerNode",
        "description",
        "enableAutopilot",
        "enableFqdnNetworkPolicy",
        "enableK8sBetaApis",
        "enableKubernetesAlpha",
        "enableL4IlbSubsetting",
        "enableTpu",
        "initialNodeCount",
        "ipAllocationPolicy.clusterIpv4CidrBlock",
        "ipAllocationPolicy.clusterSecondaryRangeName",
        "ipAllocationPolicy.podCidrOverprovisionConfig",
        "ipAllocationPolicy.servicesIpv4CidrBlock",
        "ipAllocationPolicy.servicesSecondaryRangeName",
        "location",
        "masterAuth",
        "name",
        "network",
        "networkingMode",
        "privateClusterConfig.masterIpv4CidrBlock",
        "privateClusterConfig.privateEndpointSubnetwork",
        "project",
        "subnetwork",
        "tpuConfig",
        "userManagedKeysConfig.aggregationCa",
        "userManagedKeysConfig.clusterCa",
        "userManagedKeysConfig.etcdApiCa",
        "userManagedKeysConfig.etcdPeerCa",
    ),
}

_RECREATES_NODES: dict[Kind, tuple[str, ...]] = {
    # All of nodeConfig, so that a field newer than this table is not taken for harmless.
    "pool": ("nodeConfig", "networkConfig.networkPerformanceConfig", "version"),
    "cluster": (
        "addonsConfig.dnsCacheConfig",
        "addonsConfig.networkPolicyConfig",
        "enableIntranodeVisibility",
        "enableShieldedNodes",
        "networkPolicy",
        "nodePoolDefaults.nodeConfigDefaults.gcfsConfig",
        "nodeVersion",
    ),
}

_CANNOT_BE_TURNED_OFF = ("enableFqdnNetworkPolicy", "enableL4IlbSubsetting")
_BETA_APIS = "enableK8sBetaApis.enabledApis"

_SET_ON_RUNNING_NODES = (
    "nodeConfig.labels",
    "nodeConfig.resourceManagerTags",
    "nodeConfig.tags",
    "nodeConfig.taints",
)


def effect(kind: Kind, path: str) -> Effect:
    """What a change to a field does, such as nodeConfig.spot or nodeConfig.taints[0].key.

    A block gets its worst field's effect.
    """
    path = re.sub(r"\[[0-9]+\]", "", path).replace("[", ".")
    if kind == "cluster" and is_within(path, ["nodeConfig"]):
        return effect("pool", path)
    if kind == "cluster" and is_within(path, ["nodePools"]):
        return Effect.REPLACE if path == "nodePools" else effect("pool", path.removeprefix("nodePools."))
    if _touches(path, _REPLACES[kind]):
        return Effect.REPLACE
    if is_within(path, _SET_ON_RUNNING_NODES):
        return Effect.IN_PLACE
    return Effect.RECREATE_NODES if _touches(path, _RECREATES_NODES[kind]) else Effect.IN_PLACE


def replaces(kind: Kind, path: str, before: Any, after: Any) -> bool:
    """Whether this change to one field replaces the resource. A few can be turned on in place, but not off."""
    if path in _CANNOT_BE_TURNED_OFF:
        return bool(before) and after is not True
    if path == _BETA_APIS:
        return bool(before) and not (isinstance(after, list) and all(each in after for each in before))
    return effect(kind, path) is Effect.REPLACE


def _touches(path: str, fields: tuple[str, ...]) -> bool:
    return is_within(path, fields) or any(is_within(field, [path]) for field in fields)
