"""Which setting owns which field of the provider. `overrides` may set every other field."""

from .provider_fields import Kind

_POOL = {
    "autoscaling.maxNodeCount": "maxNodes",
    "autoscaling.minNodeCount": "minNodes",
    "autoscaling.totalMaxNodeCount": "maxNodes",
    "autoscaling.totalMinNodeCount": "minNodes",
    "cluster": "cluster",
    "initialNodeCount": "minNodes",
    "location": "location",
    "nodeConfig.bootDisk.diskType": "diskType",
    "nodeConfig.bootDisk.sizeGb": "diskSizeGb",
    "nodeConfig.diskSizeGb": "diskSizeGb",
    "nodeConfig.diskType": "diskType",
    "nodeConfig.ephemeralStorageLocalSsdConfig.localSsdCount": "localSsds",
    "nodeConfig.flexStart": "flexStart",
    "nodeConfig.gcfsConfig": "imageStreaming",
    "nodeConfig.guestAccelerators": "gpu",
    "nodeConfig.labels": "labels",
    "nodeConfig.machineType": "machineType",
    "nodeConfig.reservationAffinity": "reservation",
    "nodeConfig.resourceLabels": "resourceLabels",
    "nodeConfig.serviceAccount": "nodeServiceAccount",
    "nodeConfig.spot": "spot",
    "nodeConfig.taints": "taints",
    "nodeCount": "minNodes",
    "nodeLocations": "zones",
    "project": "project",
    "queuedProvisioning": "queuedProvisioning",
    "version": "version",
}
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
    "maintenancePolicy.dailyMaintenanceWindow": "maintenance",
    "maintenancePolicy.recurringMaintenanceWindow": "maintenance",
    "maintenancePolicy.recurringWindow": "maintenance",
    "masterAuthorizedNetworksConfig.cidrBlocks": "authorizedNetworks",
    "minMasterVersion": "version",
    "name": "name",
    "network": "network",
    "networkPolicy": "networkPolicy",
    "nodeConfig.serviceAccount": "nodeServiceAccount",
    "nodeLocations": "zones",
    "nodePools": "pools",
    "nodeVersion": "version",
    "project": "project",
    "releaseChannel": "releaseChannel",
    "resourceLabels": "resourceLabels",
    "subnetwork": "network",
}
OWNERS: dict[Kind, dict[str, str]] = {"pool": _POOL, "cluster": _CLUSTER}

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
}


def owner(kind: Kind, path: str) -> str | None:
    """The setting that owns the field at this dotted path, or a block around it."""
    return next((setting for owned, setting in OWNERS[kind].items() if f"{path}.".startswith(f"{owned}.")), None)
