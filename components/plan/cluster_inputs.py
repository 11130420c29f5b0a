"""What we send to container.Cluster, in the provider's camelCase."""

from typing import Any

from ..gke import hardware
from ..gke.provider_fields import field_at, merged
from ..settings.models import ClusterSettings
from .auto_provisioning import auto_provisioning_inputs
from .hardening import hardened_inputs
from .maintenance import maintenance_inputs
from .network_inputs import POD_RANGE, SERVICE_RANGE
from .overrides import checked_overrides, without_outputs
from .pool_inputs import NODE_SCOPES, SHIELDED

# Stands in until `with_identities`, since only the provider may know the project.
_WORKLOAD_POOL = "PROJECT.svc.id.goog"


def cluster_inputs(settings: ClusterSettings) -> dict[str, Any]:
    """What we send to container.Cluster, but for the VPC and the service account, which are resources."""
    network = settings.network
    ranges = (POD_RANGE, SERVICE_RANGE) if network.name is None else (network.pod_range, network.service_range)
    overrides, _ = checked_overrides("cluster", settings.overrides)
    by_ip = field_at(overrides, "controlPlaneEndpointsConfig.ipEndpointsConfig.enabled")
    by_ip = bool(settings.authorized_networks) if by_ip is None else by_ip
    ours = {
        "name": settings.name,
        "project": settings.project,
        "location": settings.location,
        "nodeLocations": sorted(set(settings.zones or ()) - {settings.location}) or None,
        "deletionProtection": settings.protected,
        "resourceLabels": settings.resource_labels,
        "releaseChannel": channel_inputs(settings),
        "minMasterVersion": settings.version,
        "maintenancePolicy": maintenance_inputs(settings.maintenance),
        # GKE cannot make a cluster with no pool, so it makes one and the provider removes it.
        "removeDefaultNodePool": True,
        "initialNodeCount": 1,
        "nodeConfig": {"oauthScopes": NODE_SCOPES, "shieldedInstanceConfig": SHIELDED, **_small_disk(overrides)},
        "enableShieldedNodes": True,
        "workloadIdentityConfig": {"workloadPool": _WORKLOAD_POOL},
        "clusterAutoscaling": {
            "autoscalingProfile": "OPTIMIZE_UTILIZATION",
            **auto_provisioning_inputs(settings, field_at(overrides, "clusterAutoscaling.enabled") is True),
        },
        "networkingMode": "VPC_NATIVE",
        "ipAllocationPolicy": {
            "stackType": "IPV4",
            "clusterSecondaryRangeName": ranges[0],
            "servicesSecondaryRangeName": ranges[1],
        },
        **network_policy_inputs(settings.network_policy),
        # With no IP endpoint, provider 7 reads the second field as true and shows anything else as a change.
        "privateClusterConfig": {"enablePrivateNodes": True, "enablePrivateEndpoint": None if by_ip else True},
        "controlPlaneEndpointsConfig": {
            "dnsEndpointConfig": {"allowExternalTraffic": True},
            "ipEndpointsConfig": {"enabled": by_ip},
        },
        "masterAuthorizedNetworksConfig": _authorized(settings),
        "costManagementConfig": {"enabled": settings.cost_allocation},
    }
    return merged(merged(ours, hardened_inputs(settings)), overrides)


def with_identities(inputs: dict[str, Any], node_service_account: object, workload_pool: object) -> dict[str, Any]:
    """The short-lived default pool needs the account too: many organisations disable Google's default one."""
    identities: dict[str, Any] = {"nodeConfig": {"serviceAccount": node_service_account}}
    if inputs["workloadIdentityConfig"]["workloadPool"] is _WORKLOAD_POOL:
        identities["workloadIdentityConfig"] = {"workloadPool": workload_pool}
    defaults = field_at(inputs, "clusterAutoscaling.autoProvisioningDefaults")
    if field_at(inputs, "clusterAutoscaling.enabled") is True and "serviceAccount" not in defaults:
        identities["clusterAutoscaling"] = {"autoProvisioningDefaults": {"serviceAccount": node_service_account}}
    return merged(inputs, identities)


def channel_inputs(settings: ClusterSettings) -> dict[str, str]:
    return {"channel": "UNSPECIFIED" if settings.release_channel == "none" else settings.release_channel.upper()}


def network_policy_inputs(enforcer: str) -> dict[str, Any]:
    if enforcer == "dataplaneV2":
        return {"datapathProvider": "ADVANCED_DATAPATH"}
    # Dataplane V2 always enforces policies, so `none` too has the older datapath.
    calico = enforcer == "calico"
    return {
        "datapathProvider": "LEGACY_DATAPATH",
        "networkPolicy": {"enabled": calico, "provider": "CALICO" if calico else None},
        "addonsConfig": {"networkPolicyConfig": {"disabled": not calico}},
    }


def _small_disk(overrides: dict[str, Any]) -> dict[str, Any]:
    """The default pool's disk. GKE's own, in three zones, is over a new project's quota of 250 GB of SSD."""
    config = overrides.get("nodeConfig") or {}
    if "bootDisk" in config:
        return {}
    limits = hardware.machine_limits(str(without_outputs(config).get("machineType", "e2-medium")))
    takes_standard = limits is not None and "pd-standard" in limits.boot_disks
    return {"diskSizeGb": 30, "diskType": "pd-standard" if takes_standard else None}


def _authorized(settings: ClusterSettings) -> dict[str, Any] | None:
    if not settings.authorized_networks:
        return None
    return {
        "cidrBlocks": [{"cidrBlock": str(cidr)} for cidr in sorted(set(settings.authorized_networks), key=str)],
        "gcpPublicCidrsAccessEnabled": False,  # Or every VM of every Google customer is authorized too.
    }
