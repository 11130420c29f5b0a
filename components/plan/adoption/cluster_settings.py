"""Between an adopted cluster's settings and its fields at Google, both ways. None of our own defaults applies."""

import re
from collections.abc import Mapping
from typing import Any

from ...gke.provider_fields import field_at, is_within, merged, nested
from ...gke.safeguards import AUTHORIZED, CIDR_BLOCKS, IP_ENDPOINT
from ...nodepool.credentials import may_hold_a_credential
from ...nodepool.leaves import Leaves
from ...nodepool.limits import CPU, MEMORY
from ...nodepool.ownership import owner
from ...settings.models import ClusterSettings
from ..auto_provisioning import resource_limits
from ..cluster_inputs import channel_inputs, network_policy_inputs
from ..hardening import hardened_inputs
from ..maintenance import maintenance_inputs, maintenance_setting
from ..overrides import checked_overrides
from .cluster_leaves import NEVER_WRITTEN, WINDOWS, cluster_leaves, is_gkes_default, live_leaves
from .writing import CIPHERTEXT_KEY, only_valid

GKES_DEFAULTS = {
    "releaseChannel": "regular",
    "networkPolicy": "none",
    "network": {"name": "default", "subnetwork": "default"},
}
"""What a file need not say."""

_EXCLUSIONS = "maintenancePolicy.maintenanceExclusions"
_RANGE_THAT_GKE_MADE = re.compile(r"gke-.+-(pods|services)-[0-9a-f]{8}")
_RANGES = {"podRange": "clusterSecondaryRangeName", "serviceRange": "servicesSecondaryRangeName"}


def declared_cluster(settings: ClusterSettings, live: Mapping[str, Any]) -> Leaves:
    """What the settings say, and no more. `live` is empty until the cluster has been looked up."""
    cidrs = [{"cidrBlock": cidr} for cidr in sorted(set(map(str, settings.authorized_networks)))]
    is_limited = AUTHORIZED in live
    fields = {
        "releaseChannel": channel_inputs(settings),
        "maintenancePolicy": maintenance_inputs(settings.maintenance),
        "resourceLabels": settings.resource_labels,
        "costManagementConfig": {"enabled": settings.cost_allocation},
        "clusterAutoscaling": {"enabled": settings.auto_provisions, "resourceLimits": resource_limits(settings)},
        # With its last range gone, the block stays. Without it, every address would be let in.
        AUTHORIZED: {"cidrBlocks": cidrs if cidrs or is_limited else None},
        **(network_policy_inputs(settings.network_policy) if "network_policy" in settings.model_fields_set else {}),
        **_network(settings, live),
        **{key: value for key, value in hardened_inputs(settings).items() if key != "nodeConfig"},
    }
    if cidrs and not is_limited:
        fields = merged(fields, {AUTHORIZED: {"gcpPublicCidrsAccessEnabled": False}})
    return cluster_leaves(merged(fields, checked_overrides("cluster", settings.overrides)[0]))


def cluster_settings_for(live: Mapping[str, Any]) -> tuple[dict[str, Any], ClusterSettings]:
    """The settings that describe a cluster as it is, as a person would write them and validated.

    They leave out what they cannot say, and whatever may hold a credential. A take-over carries those over.
    """
    written = {"location": live["location"], **_by_setting(live)}
    settings = only_valid(ClusterSettings, written)
    if settings is None:
        raise ValueError("the cluster has no usable location")
    said = [*declared_cluster(settings, live)]
    said += [*WINDOWS, _EXCLUSIONS] if settings.maintenance and settings.maintenance.exclusions else []
    said += WINDOWS if settings.maintenance else []
    said += ["privateClusterConfig.enablePrivateEndpoint"] if field_at(live, IP_ENDPOINT) is False else []
    unsaid = {
        path: value
        for path, value in live_leaves(live).items()
        if not (
            is_within(path, (*said, *NEVER_WRITTEN)) or owner("cluster", path) or may_hold_a_credential(path, value)
        )
    }
    rest = {path: value for path, value in unsaid.items() if not is_gkes_default(path, value)}
    rest |= {path: value for path, value in unsaid.items() if _is_required_beside(path, rest)}
    if overrides := checked_overrides("cluster", nested(dict(sorted(rest.items()))))[0]:
        written["overrides"] = overrides
    return written, settings.model_copy(update={"overrides": overrides})


def _is_required_beside(path: str, written: Leaves) -> bool:
    """Whether it is a part of a window that is written, which reads only as a whole."""
    return any(is_within(path, [window]) and any(is_within(each, [window]) for each in written) for window in WINDOWS)


def _by_setting(live: Mapping[str, Any]) -> dict[str, Any]:
    channel = field_at(live, "releaseChannel.channel") or "UNSPECIFIED"
    is_on = field_at(live, "clusterAutoscaling.enabled")
    written = {
        "releaseChannel": "none" if channel == "UNSPECIFIED" else channel.lower(),
        "network": _network_setting(live),
        "networkPolicy": _network_policy_setting(live),
        "authorizedNetworks": sorted(each["cidrBlock"] for each in field_at(live, CIDR_BLOCKS) or ()),
        "maintenance": maintenance_setting(live.get("maintenancePolicy") or {}, on_channel=channel != "UNSPECIFIED"),
        "resourceLabels": {key: text for key, text in live.get("resourceLabels", {}).items() if key != CIPHERTEXT_KEY},
        "costAllocation": field_at(live, "costManagementConfig.enabled"),
        "autoProvisioning": is_on,
        "limits": is_on and _limits_setting(field_at(live, "clusterAutoscaling.resourceLimits") or ()),
    }
    return {key: value for key, value in written.items() if value}


def _network_policy_setting(live: Mapping[str, Any]) -> str:
    if live.get("datapathProvider") == "ADVANCED_DATAPATH":
        return "dataplaneV2"
    return "calico" if field_at(live, "networkPolicy.enabled") else "none"


def _limits_setting(limits: Any) -> dict[str, Any] | None:
    """None where `limits` cannot say them: it has no minimum."""
    most = {each.get("resourceType"): each.get("maximum") for each in limits}
    if any(each.get("minimum") for each in limits) or not (all(most.values()) and {CPU, MEMORY} <= most.keys()):
        return None
    return {"cpu": most.pop(CPU), "memoryGb": most.pop(MEMORY), **({"gpus": most} if most else {})}


def _network_setting(live: Mapping[str, Any]) -> dict[str, Any]:
    host, name = _project_and_name(live.get("network"))
    ranges = {key: field_at(live, f"ipAllocationPolicy.{field}") or "" for key, field in _RANGES.items()}
    written = {
        "name": name,
        "subnetwork": _project_and_name(live.get("subnetwork"))[1],
        "project": host if host != live.get("project") else None,
        **{key: name for key, name in ranges.items() if not _RANGE_THAT_GKE_MADE.fullmatch(name)},
    }
    return {key: value for key, value in written.items() if value}


def _network(settings: ClusterSettings, live: Mapping[str, Any]) -> dict[str, Any]:
    """The VPC stays the user's, so these fields are only compared. An Output cannot be."""
    network = settings.network

    def as_live(field: str, given: object) -> object:
        if not isinstance(given, str):
            return None
        (host, name), (live_host, live_name) = _project_and_name(given), _project_and_name(live.get(field))
        host = host or (network.project if isinstance(network.project, str) else live_host)
        return live[field] if name == live_name and live_host in (host, None) else f"{host}/{name}"

    ranges = dict(zip(_RANGES.values(), (network.pod_range, network.service_range), strict=True))
    return {
        "network": as_live("network", network.name),
        "subnetwork": as_live("subnetwork", network.subnetwork),
        "ipAllocationPolicy": {field: name for field, name in ranges.items() if isinstance(name, str)},
    }


def _project_and_name(path: str | None) -> tuple[str | None, str]:
    return (path or "").partition("projects/")[2].partition("/")[0] or None, (path or "").rpartition("/")[2]
