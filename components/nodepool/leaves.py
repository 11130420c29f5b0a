"""A pool's fields one by one: which are defaults, which GKE keeps if they are left out, and which it chose itself."""

from collections.abc import Mapping
from typing import Any

from ..gke.labels import GVISOR_TAINT
from ..gke.provider_fields import is_within, provider_fields
from .features.software import SHORT_LIVED

Leaves = dict[str, Any]
"""By dotted path. A list or a map is one value, and a block that holds nothing is an empty dict."""

LABELS, RESOURCE_LABELS, TAINTS = "nodeConfig.labels", "nodeConfig.resourceLabels", "nodeConfig.taints"

NEVER_WRITTEN = (
    "deletionPolicy",
    "ignoreNodeCountChanges",
    "initialNodeCount",
    "name",
    "namePrefix",
    "networkConfig.acceleratorNetworkProfile",
    "networkConfig.enablePrivateNodes",
    "networkConfig.podCidrOverprovisionConfig",
    "networkConfig.podIpv4CidrBlock",
    "networkConfig.podRange",
    "networkConfig.subnetwork",
    "nodeConfig.bootDisk.diskType",
    "nodeConfig.bootDisk.sizeGb",
    "nodeConfig.kubeletConfig.insecureKubeletReadonlyPortEnabled",
    "nodeConfig.kubeletConfig.maxParallelImagePulls",
    "nodeCount",
    "version",
)
"""GKE chooses these, and changes some of them by itself. A file that held them would fight it."""
LEFT_TO_GKE = (
    *NEVER_WRITTEN,
    "autoscaling.locationPolicy",
    "maxPodsPerNode",
    "nodeConfig.diskSizeGb",
    "nodeConfig.diskType",
    "nodeConfig.imageType",
    "nodeConfig.kubeletConfig.cpuCfsQuota",
    "nodeConfig.loggingVariant",
    "nodeConfig.metadata",
    "nodeConfig.minCpuPlatform",
    "nodeConfig.oauthScopes",
    "nodeConfig.serviceAccount",
    "nodeConfig.windowsNodeConfig",
    "nodeConfig.workloadMetadataConfig",
    "nodeLocations",
)
"""The provider keeps what a pool has where these are not sent."""
SENT_AS_THEY_ARE = ("management", "nodeConfig.shieldedInstanceConfig", "upgradeSettings")
"""In these blocks, the provider would give a field that is left out a default of its own."""
BETA_ONLY = (
    "nodeConfig.ephemeralStorageConfig",
    "nodeConfig.gpudirectStrategy",
    "nodeConfig.hostMaintenancePolicy",
    "nodeConfig.sandboxConfig.sandboxType",
)
"""pulumi-gcp reads these, and gcloud does not print them."""

# The lists whose order means nothing, of a pool or a cluster.
_SETS = (
    "autoProvisioningLocations",
    "cidrBlocks",
    "enableComponents",
    "enabledApis",
    "maintenanceExclusions",
    "nodeLocations",
    "oauthScopes",
    "podRangeNames",
    "resourceLimits",
    "serviceAccountSigningKeys",
    "serviceAccountVerificationKeys",
    "taints",
)
_SCOPES = ("devstorage.read_only", "logging.write", "monitoring", "service.management.readonly", "servicecontrol")
DEFAULT_SCOPES = [f"https://www.googleapis.com/auth/{scope}" for scope in (*_SCOPES, "trace.append")]
_DEFAULTS: dict[str, Any] = {
    "management.autoRepair": True,
    "management.autoUpgrade": True,
    "maxPodsPerNode": 110,
    "nodeConfig.imageType": "COS_CONTAINERD",
    "nodeConfig.loggingVariant": "DEFAULT",
    "nodeConfig.metadata": {"disable-legacy-endpoints": "true"},
    "nodeConfig.oauthScopes": DEFAULT_SCOPES,
    "nodeConfig.shieldedInstanceConfig.enableIntegrityMonitoring": True,
    "nodeConfig.workloadMetadataConfig.mode": "GKE_METADATA",
    "upgradeSettings.maxSurge": 1,
    "upgradeSettings.strategy": "SURGE",
}
_IMAGE = "nodeConfig.nodeImageConfigs"
_GKE_IMAGE_PROJECTS = ("gke-node-images", "gke-windows-node-images", "ubuntu-os-gke-cloud", "windows-cloud")
# By block, the field that the provider requires in it.
_REQUIRED = {
    "nodeConfig.hostMaintenancePolicy": "maintenanceInterval",
    "nodeConfig.taintConfig": "architectureTaintBehavior",
}


def leaves_of(fields: Mapping[str, Any], shape: Any = None, within: str = "") -> Leaves:
    shape = shape or provider_fields("pool")
    leaves: Leaves = {}
    for name, value in fields.items():
        if isinstance(shape[name], dict) and value:
            leaves |= leaves_of(value, shape[name], f"{within}{name}.")
        else:
            leaves[within + name] = value
    return leaves


def is_default(path: str, value: Any) -> bool:
    return are_alike(path, value, _DEFAULTS.get(path))


def are_alike(path: str, one: Any, other: Any) -> bool:
    """Whether the provider takes two values for the same. Absent, zero and unspecified are."""
    if path in (LABELS, RESOURCE_LABELS, "resourceLabels"):  # A label with an empty value is still a label.
        return bool((one or {}) == (other or {}))
    first, second = _bare(one), _bare(other)
    if path.rpartition(".")[2] in _SETS and isinstance(first, list) and isinstance(second, list):
        return all(each in second for each in first) and all(each in first for each in second)
    return bool(first == second)


def _bare(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: bare for key, inner in value.items() if (bare := _bare(inner)) is not None} or None
    if isinstance(value, list):
        return list(map(_bare, value)) or None
    return None if isinstance(value, str) and value.endswith("UNSPECIFIED") else value or None


def without_gkes_choices(fields: Leaves) -> Leaves:
    """The fields that a stack file may hold, and the provider may be sent."""
    dropped = list(incomplete_blocks(fields))
    if _has_gkes_image(fields):  # After an upgrade, the provider would put the old one back as a custom image.
        dropped.append(_IMAGE)
    if fields.get(SHORT_LIVED[0]) == SHORT_LIVED[1]:
        dropped.append("upgradeSettings")
    kept = {path: value for path, value in fields.items() if not is_within(path, dropped)}
    if LABELS in kept:  # GKE adds gVisor's label, and refuses it from others.
        kept[LABELS] = {key: value for key, value in kept[LABELS].items() if key != GVISOR_TAINT.key}
    return kept


def incomplete_blocks(fields: Leaves) -> tuple[str, ...]:
    """The blocks that lack a field which the provider requires. Their absence would be a change, so ignore them."""
    return tuple(
        block
        for block, required in _REQUIRED.items()
        if f"{block}.{required}" not in fields and any(is_within(path, [block]) for path in fields)
    )


def _has_gkes_image(fields: Leaves) -> bool:
    images = fields.get(_IMAGE)
    if not isinstance(images, list) or str(fields.get("nodeConfig.imageType")).upper().startswith("CUSTOM"):
        return False
    return all(each.get("imageProject") in _GKE_IMAGE_PROJECTS or not each for each in images)
