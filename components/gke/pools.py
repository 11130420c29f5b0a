"""One description of a node pool, whoever made it, and the nodes that GKE makes from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from . import labels as keys
from .allocatable import Allocatable, allocatable
from .labels import Taint
from .machines import architecture, machine

DEFAULT_MAX_PODS = 110
DEFAULT_DISK_GB = 100
ZONES_IN_A_REGION = 3  # A regional pool that names no zones gets three.

_EFFECTS = {api: effect for effect, api in keys.API_EFFECTS.items()}


@dataclass(frozen=True)
class Gpu:
    type: str
    count: float
    shared_clients: int = 1


@dataclass(frozen=True)
class PoolSpec:
    name: str
    machine_type: str
    min_nodes: int = 0  # Both counts are totals over all zones.
    max_nodes: int = 1
    autoscales: bool = True
    zones: tuple[str, ...] = ()  # Empty where GKE chooses.
    spot: bool = False
    disk_size_gb: int = DEFAULT_DISK_GB
    disk_type: str | None = None  # None is the machine family's default.
    local_ssds: int = 0
    gpu: Gpu | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()  # As declared; see node_taints.
    max_pods: int = DEFAULT_MAX_PODS
    image_streaming: bool = False
    ubuntu: bool = False
    gvisor: bool = False
    queued: bool = False
    version: str | None = None

    @classmethod
    def from_provider(cls, inputs: Mapping[str, Any]) -> Self:
        """From the inputs or the state of a container.NodePool, in Pulumi's camelCase."""
        config = inputs.get("nodeConfig") or {}
        node_labels = dict(config.get("labels") or {})
        machine_type = config.get("machineType") or "e2-medium"
        zones = tuple(inputs.get("nodeLocations") or ())
        location = inputs.get("location") or ""
        if not zones and keys.is_zone(location):
            zones = (location,)
        zone_count = len(zones) or (ZONES_IN_A_REGION if location else 1)
        limits = _limits(inputs.get("autoscaling") or {}, zone_count)
        fixed = int(inputs.get("nodeCount", inputs.get("initialNodeCount")) or 0) * zone_count
        boot_disk = config.get("bootDisk") or {}
        sandbox = config.get("sandboxConfig") or {}
        return cls(
            name=node_labels.get(keys.POOL_LABEL) or inputs.get("name") or "",
            machine_type=machine_type,
            min_nodes=limits[0] if limits else fixed,
            max_nodes=limits[1] if limits else fixed,
            autoscales=limits is not None,
            zones=zones,
            spot=bool(config.get("spot") or config.get("preemptible")),
            disk_size_gb=int(config.get("diskSizeGb") or boot_disk.get("sizeGb") or DEFAULT_DISK_GB),
            disk_type=config.get("diskType") or boot_disk.get("diskType") or None,
            local_ssds=_local_ssds(config),
            gpu=_gpu(config.get("guestAccelerators") or (), machine_type),
            labels=node_labels,
            taints=tuple(
                Taint(taint["key"], taint.get("value") or "", _EFFECTS.get(taint["effect"], taint["effect"]))
                for taint in config.get("taints") or ()
            ),
            max_pods=int(inputs.get("maxPodsPerNode") or DEFAULT_MAX_PODS),
            image_streaming=bool((config.get("gcfsConfig") or {}).get("enabled")),
            ubuntu=str(config.get("imageType")).upper().startswith("UBUNTU"),
            gvisor=str(sandbox.get("type") or sandbox.get("sandboxType")).lower() == "gvisor",
            queued=bool((inputs.get("queuedProvisioning") or {}).get("enabled")),
            version=inputs.get("version") or None,
        )

    @classmethod
    def from_api(cls, pool: Mapping[str, Any]) -> Self:
        """From one entry of `gcloud container node-pools list --format json`."""
        config = pool.get("config") or {}
        accelerators = [
            {**entry, "type": entry["acceleratorType"], "count": entry["acceleratorCount"]}
            for entry in config.get("accelerators") or ()
        ]
        autoscaling = pool.get("autoscaling") or {}
        return cls.from_provider(
            {
                **pool,
                "nodeConfig": {**config, "guestAccelerators": accelerators},
                "nodeLocations": pool.get("locations"),
                "autoscaling": autoscaling if autoscaling.get("enabled") else None,
                "maxPodsPerNode": (pool.get("maxPodsConstraint") or {}).get("maxPodsPerNode"),
            }
        )

    def allocatable(self) -> Allocatable | None:
        """What one node offers its pods. None for a machine type that our table lacks."""
        shape = machine(self.machine_type)
        if shape is None:
            return None
        return allocatable(
            shape,
            max_pods=self.max_pods,
            image_streaming=self.image_streaming,
            version=self.version,
            ubuntu=self.ubuntu,
        )

    def gke_taints(self) -> tuple[Taint, ...]:
        """The taints that GKE adds itself."""
        applies = {
            keys.GPU_TAINT: self.gpu is not None,
            keys.TPU_TAINT: self.machine_type.startswith(("ct", "tpu")),
            keys.ARM_TAINT: architecture(self.machine_type) == "arm64",
            keys.GVISOR_TAINT: self.gvisor,
            keys.QUEUED_TAINT: self.queued,
        }
        return tuple(taint for taint, added in applies.items() if added)

    def node_taints(self) -> tuple[Taint, ...]:
        """Every taint on the pool's nodes."""
        return tuple(dict.fromkeys((*self.taints, *self.gke_taints())))

    def node_labels(self, zone: str) -> dict[str, str]:
        """Every label on a node in this zone, but for its hostname."""
        arch = architecture(self.machine_type)
        labels = {
            "kubernetes.io/os": "linux",
            "beta.kubernetes.io/os": "linux",
            "kubernetes.io/arch": arch,
            "beta.kubernetes.io/arch": arch,
            "cloud.google.com/machine-family": self.machine_type.split("-")[0],
            "cloud.google.com/gke-os-distribution": "ubuntu" if self.ubuntu else "cos",
            "topology.gke.io/zone": zone,
            keys.GKE_POOL_LABEL: self.name,
            keys.INSTANCE_TYPE_LABEL: self.machine_type,
            keys.ZONE_LABEL: zone,
            keys.REGION_LABEL: keys.region_of(zone),
        }
        if self.gpu:
            labels[keys.ACCELERATOR_LABEL] = self.gpu.type
        if self.gpu and self.gpu.shared_clients > 1:
            labels["cloud.google.com/gke-gpu-sharing-strategy"] = "time-sharing"
            labels["cloud.google.com/gke-max-shared-clients-per-gpu"] = str(self.gpu.shared_clients)
        if self.spot:
            labels[keys.SPOT_LABEL] = "true"
        if self.local_ssds:
            labels["cloud.google.com/gke-ephemeral-storage-local-ssd"] = "true"
        if self.gvisor:
            labels[keys.GVISOR_TAINT.key] = keys.GVISOR_TAINT.value
        return {**labels, **self.labels}


def _limits(autoscaling: Mapping[str, Any], zone_count: int) -> tuple[int, int] | None:
    if autoscaling.get("totalMaxNodeCount"):
        return int(autoscaling.get("totalMinNodeCount") or 0), int(autoscaling["totalMaxNodeCount"])
    if autoscaling.get("maxNodeCount"):
        low, high = int(autoscaling.get("minNodeCount") or 0), int(autoscaling["maxNodeCount"])
        return low * zone_count, high * zone_count
    return None


def _local_ssds(config: Mapping[str, Any]) -> int:
    blocks = ("ephemeralStorageLocalSsdConfig", "ephemeralStorageConfig", "localNvmeSsdBlockConfig")
    holders = (config, *(config.get(block) or {} for block in blocks))
    return sum(int(holder.get("localSsdCount") or 0) for holder in holders)


def _gpu(accelerators: Sequence[Mapping[str, Any]], machine_type: str) -> Gpu | None:
    if accelerators:
        first = accelerators[0]
        clients = (first.get("gpuSharingConfig") or {}).get("maxSharedClientsPerGpu")
        return Gpu(first["type"], int(first["count"]), int(clients or 1))
    shape = machine(machine_type)
    return Gpu(shape.gpu_type, shape.gpu_count) if shape and shape.gpu_type else None
