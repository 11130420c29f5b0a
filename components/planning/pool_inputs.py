"""What we send to container.NodePool, in the provider's camelCase."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Any

from ..gke import hardware
from ..gke.clusters import ClusterFacts
from ..gke.labels import API_EFFECTS, POOL_LABEL, Taint
from ..gke.machines import machine
from ..gke.pools import DEFAULT_DISK_GB, ZONES_IN_A_REGION, PoolSpec
from ..gke.provider_fields import field_at
from ..settings.models import GpuSettings, PoolSettings, SystemPoolSettings
from ..settings.overrides import checked_overrides, merged

NODE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
SHIELDED = {"enableSecureBoot": True, "enableIntegrityMonitoring": True}
_SYSTEM_DISK_GB = 50
_DRIVERS = {"default": "DEFAULT", "latest": "LATEST", "none": "INSTALLATION_DISABLED"}

AnyPool = PoolSettings | SystemPoolSettings


@dataclass(frozen=True)
class Size:
    """Totals over all zones."""

    minimum: int
    maximum: int
    initial: int


@dataclass(frozen=True)
class PoolPlan:
    spec: PoolSpec
    inputs: dict[str, Any]  # All but the cluster, its place and the default node account.


def plan_pool(name: str, pool: AnyPool, size: Size, zones: tuple[str, ...], cluster: ClusterFacts) -> PoolPlan:
    overrides, _ = checked_overrides("pool", pool.overrides)
    workload = pool if isinstance(pool, PoolSettings) else None
    version = pool.version or cluster.node_version
    short_lived = bool(workload and (workload.flex_start or workload.queued_provisioning))
    surges = not short_lived and field_at(overrides, "upgradeSettings.strategy") in (None, "SURGE")
    ours = {
        "nodeLocations": sorted(zones) or None,
        "initialNodeCount": initial_per_zone(size, len(zones) or ZONES_IN_A_REGION),
        "autoscaling": _autoscaling(pool, size, len(zones)),
        "version": version,
        "management": {"autoRepair": not short_lived, "autoUpgrade": version is None},
        "upgradeSettings": {"maxSurge": 1, "maxUnavailable": 0} if surges else None,
        "networkConfig": {"enablePrivateNodes": cluster.private_nodes or None},
        "queuedProvisioning": {"enabled": True} if workload and workload.queued_provisioning else None,
        # Deleting a pool otherwise ignores budgets, and would take every kube-dns pod at once.
        "nodeDrainConfigs": None if workload else [{"respectPdbDuringNodePoolDeletion": True}],
        "nodeConfig": _node_config(name, pool, cluster, overrides),
    }
    inputs = merged(ours, overrides)
    spec = replace(
        PoolSpec.from_provider({"maxPodsPerNode": cluster.max_pods, **inputs}),
        min_nodes=size.minimum,
        max_nodes=size.maximum,
    )
    declared = [Taint(POOL_LABEL, name)] if pool.taints is None else pool.taints
    taints = tuple(taint for taint in declared if isinstance(taint, Taint) and taint not in spec.gke_taints())
    if taints:
        inputs["nodeConfig"]["taints"] = [
            {"key": taint.key, "value": taint.value, "effect": API_EFFECTS[taint.effect]} for taint in taints
        ]
    return PoolPlan(replace(spec, taints=taints), inputs)


def initial_per_zone(size: Size, zone_count: int) -> int:
    """GKE starts this many in each zone, and never grows a pool just to reach its minimum."""
    return min(ceil(size.initial / zone_count), size.maximum // zone_count)


def _autoscaling(pool: AnyPool, size: Size, zone_count: int) -> dict[str, Any]:
    if isinstance(pool, PoolSettings):
        scarce = any((pool.spot, pool.reserves, pool.flex_start, pool.queued_provisioning, _gpus(pool)))
    else:
        scarce = False
        # Only limits by zone promise a node in each zone.
        if zone_count > 1 and size.minimum % zone_count == size.maximum % zone_count == 0:
            return {
                "minNodeCount": size.minimum // zone_count,
                "maxNodeCount": size.maximum // zone_count,
                "locationPolicy": "BALANCED",
            }
    return {
        "totalMinNodeCount": size.minimum,
        "totalMaxNodeCount": size.maximum,
        "locationPolicy": "ANY" if scarce else "BALANCED",
    }


def _node_config(name: str, pool: AnyPool, cluster: ClusterFacts, overrides: dict[str, Any]) -> dict[str, Any]:
    workload = pool if isinstance(pool, PoolSettings) else None
    return {
        "machineType": pool.machine_type,
        "spot": pool.spot,
        "flexStart": True if workload and workload.flex_start else None,
        "diskSizeGb": pool.disk_size_gb or (DEFAULT_DISK_GB if workload else _SYSTEM_DISK_GB),
        "diskType": pool.disk_type or hardware.default_disk_type(pool.machine_type),
        "ephemeralStorageLocalSsdConfig": {"localSsdCount": _local_ssds(pool, overrides) or None},
        "gcfsConfig": {"enabled": pool.image_streaming},
        "guestAccelerators": _gpus(workload) if workload else None,
        "reservationAffinity": _reservation(pool),
        "labels": {**pool.labels, POOL_LABEL: name},
        "resourceLabels": pool.resource_labels,
        "serviceAccount": pool.node_service_account,
        "oauthScopes": NODE_SCOPES,
        # GKE adds this key itself, and a difference in metadata replaces the pool.
        "metadata": {"disable-legacy-endpoints": "true"},
        "shieldedInstanceConfig": SHIELDED,
        "workloadMetadataConfig": {"mode": "GKE_METADATA"} if cluster.addons.workload_identity else None,
    }


def _local_ssds(pool: AnyPool, overrides: dict[str, Any]) -> int:
    """GKE reports built-in SSDs back, so leaving them out would show as a replacement."""
    shape = machine(pool.machine_type)
    if pool.local_ssds or not shape or field_at(overrides, "nodeConfig.localNvmeSsdBlockConfig"):
        return pool.local_ssds
    return hardware.built_in_local_ssds(shape) or 0


def _gpus(pool: PoolSettings) -> list[dict[str, Any]] | None:
    shape, gpu = machine(pool.machine_type), pool.gpu or GpuSettings()
    gpu_type = gpu.type or (shape.gpu_type if shape else None)
    if gpu_type is None:
        return None
    sharing = {"gpuSharingStrategy": "TIME_SHARING", "maxSharedClientsPerGpu": gpu.shared_clients}
    accelerator = {
        "type": gpu_type,
        "count": gpu.count or (ceil(shape.gpu_count) if shape else 0) or 1,
        "gpuDriverInstallationConfig": {"gpuDriverVersion": _DRIVERS[gpu.driver]},
        "gpuSharingConfig": sharing if gpu.shared_clients else None,
        "gpuPartitionSize": gpu.partition_size,
    }
    return [merged(accelerator, {})]


def _reservation(pool: AnyPool) -> dict[str, Any] | None:
    short_lived = isinstance(pool, PoolSettings) and (pool.flex_start or pool.queued_provisioning)
    if short_lived or pool.reservation == "none":
        return {"consumeReservationType": "NO_RESERVATION"}
    if pool.reservation in (None, "any"):
        return {"consumeReservationType": "ANY_RESERVATION"} if pool.reservation else None
    return {
        "consumeReservationType": "SPECIFIC_RESERVATION",
        "key": "compute.googleapis.com/reservation-name",
        "values": [pool.reservation],
    }
