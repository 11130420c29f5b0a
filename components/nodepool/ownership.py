"""Which setting owns which field of the provider. `overrides` may set every other field."""

from ..gke.provider_fields import Kind, is_within
from .features import FEATURES

_CLUSTER = {
    "addonsConfig.networkPolicyConfig": "networkPolicy",
    "clusterIpv4Cidr": "network",
    "datapathProvider": "networkPolicy",
    "deletionProtection": "deletionProtection",
    "ipAllocationPolicy.clusterIpv4CidrBlock": "network",
    "ipAllocationPolicy.clusterSecondaryRangeName": "network",
    "ipAllocationPolicy.servicesIpv4CidrBlock": "network",
    "ipAllocationPolicy.servicesSecondaryRangeName": "network",
    "location": "location",
    "masterAuthorizedNetworksConfig.cidrBlocks": "authorizedNetworks",
    "minMasterVersion": "version",
    "name": "name",
    "network": "network",
    "networkPolicy": "networkPolicy",
    "nodeConfig.serviceAccount": "nodeServiceAccount",
    "nodeLocations": "zones",
    "nodePools": "pools",
    "nodeVersion": "nodeVersion",
    "project": "project",
    "releaseChannel": "releaseChannel",
    "resourceLabels": "resourceLabels",
    "subnetwork": "network",
}
OWNERS: dict[Kind, dict[str, str]] = {
    "pool": dict(sorted(pair for feature in FEATURES for pair in feature.owns.items())),
    "cluster": _CLUSTER,
    "network": {
        **{f"{part}.project": "project" for part in ("vpc", "subnetwork", "router", "nat")},
        **{f"{part}.region": "location" for part in ("subnetwork", "router", "nat")},
        "subnetwork.ipCidrRange": "network.nodeCidr",
        "subnetwork.secondaryIpRanges": "network.podCidr",
    },
}
# Fields that `overrides` may set too, where the setting is left out.
SHARED: dict[Kind, dict[str, str]] = {
    "pool": dict(sorted(pair for feature in FEATURES for pair in feature.shares.items())),
    "cluster": {
        "clusterAutoscaling.enabled": "autoProvisioning",
        "clusterAutoscaling.resourceLimits": "limits",
        "maintenancePolicy.dailyMaintenanceWindow": "maintenance",
        "maintenancePolicy.recurringMaintenanceWindow": "maintenance",
        "maintenancePolicy.recurringWindow": "maintenance",
        "maintenancePolicy.maintenanceExclusions": "maintenance.exclusions",
        "costManagementConfig": "costAllocation",
    },
    "network": {"nat.natIps": "natAddresses", "nat.natIpAllocateOption": "natAddresses"},
}

_AUTO_NAMED = "a pool with a fixed name is deleted before its replacement exists, so pools are auto-named"
_NO_DEFAULT_POOL = "the default pool is removed, and `pools` and `systemPool` take its place"

# Fields that no setting may change, with the reason.
FIXED: dict[Kind, dict[str, str]] = {
    "pool": {"name": _AUTO_NAMED, "namePrefix": _AUTO_NAMED},
    "cluster": {
        "enableAutopilot": "an Autopilot cluster has no pools to manage",
        "initialNodeCount": _NO_DEFAULT_POOL,
        "removeDefaultNodePool": _NO_DEFAULT_POOL,
    },
    "network": dict.fromkeys(("subnetwork.network", "router.network", "nat.router"), "it joins the parts of the VPC"),
}


def owner(kind: Kind, path: str) -> str | None:
    """The setting that alone may set the field at this dotted path, or a block around it."""
    return _setting_in(OWNERS[kind], path)


def setting_for(kind: Kind, path: str) -> str | None:
    """The setting that writes this field, whether or not `overrides` may too."""
    return owner(kind, path) or _setting_in(SHARED[kind], path)


def _setting_in(table: dict[str, str], path: str) -> str | None:
    return next((setting for field, setting in table.items() if is_within(path, [field])), None)
