"""The machine under a node, and its disks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...gke import hardware
from ...gke import labels as keys
from ...gke.machines import architecture, family, machine
from ...gke.provider_fields import field_at
from ..model import DEFAULT_DISK_GB, Pool
from .base import Attributes, Feature, Fields, LiveNode

if TYPE_CHECKING:
    from ...settings.models import AnyPool

MACHINE_TYPE = "nodeConfig.machineType"
EPHEMERAL_SSDS = "nodeConfig.ephemeralStorageLocalSsdConfig"

_HUGEPAGES = "nodeConfig.linuxNodeConfig.hugepagesConfig"
_ARCH_LABELS = (keys.ARM_TAINT.key, "beta.kubernetes.io/arch")
_TYPE_LABELS = (keys.INSTANCE_TYPE_LABEL, "beta.kubernetes.io/instance-type")
_FAMILY_LABEL = "cloud.google.com/machine-family"
_CPUS_LABEL = "cloud.google.com/gke-cpu-scaling-level"
_BOOT_DISK_LABEL = "cloud.google.com/gke-boot-disk"
_SSD_LABELS = (
    "cloud.google.com/gke-ephemeral-storage-local-ssd",
    "cloud.google.com/gke-local-nvme-ssd",
    "cloud.google.com/gke-local-ssd",
)


class MachineType(Feature):
    owns = {MACHINE_TYPE: "machineType"}
    priced = (MACHINE_TYPE,)
    label_keys = (*_ARCH_LABELS, *_TYPE_LABELS, _FAMILY_LABEL, _CPUS_LABEL)

    def from_settings(self, settings: AnyPool) -> Attributes:
        return {"machine_type": settings.machine_type}

    def write(self, pool: Pool) -> dict[str, Any]:
        return {MACHINE_TYPE: pool.machine_type}

    def read(self, fields: Fields) -> Attributes:
        return {
            "machine_type": machine_type_of(fields),
            "arm_taint": field_at(fields, "nodeConfig.taintConfig.architectureTaintBehavior") != "NONE",
            "hugepages_2m": int(field_at(fields, f"{_HUGEPAGES}.hugepageSize2m") or 0),
            "hugepages_1g": int(field_at(fields, f"{_HUGEPAGES}.hugepageSize1g") or 0),
        }

    def from_node(self, node: LiveNode) -> Attributes:
        return {
            "machine_type": node.machine_type,
            "arm_taint": architecture(node.machine_type) != "arm64" or keys.ARM_TAINT in node.taints,
            "hugepages_2m": node.allocatable.get("hugepages-2Mi", 0) // 2**21,
            "hugepages_1g": node.allocatable.get("hugepages-1Gi", 0) // 2**30,
        }

    def labels(self, pool: Pool) -> Mapping[str, object]:
        known = machine(pool.machine_type)
        return {
            **dict.fromkeys(_ARCH_LABELS, architecture(pool.machine_type)),
            **dict.fromkeys(_TYPE_LABELS, pool.machine_type),
            _FAMILY_LABEL: family(pool.machine_type),
            _CPUS_LABEL: known and known.vcpus,
        }

    def taints(self, pool: Pool) -> Mapping[keys.Taint, bool]:
        return {keys.ARM_TAINT: pool.arm_taint and architecture(pool.machine_type) == "arm64"}

    def resources(self, pool: Pool) -> Mapping[str, str]:
        room = pool.allocatable()
        return {
            **({"cpu": f"{room.cpu_milli}m", "memory": f"{room.memory_mib}Mi"} if room else {}),
            **({"hugepages-2Mi": f"{2 * pool.hugepages_2m}Mi"} if pool.hugepages_2m else {}),
            **({"hugepages-1Gi": f"{pool.hugepages_1g}Gi"} if pool.hugepages_1g else {}),
        }


class BootDisk(Feature):
    owns = {
        "nodeConfig.bootDisk.diskType": "diskType",
        "nodeConfig.bootDisk.sizeGb": "diskSizeGb",
        "nodeConfig.diskSizeGb": "diskSizeGb",
        "nodeConfig.diskType": "diskType",
    }
    follows = {"nodeConfig.diskType": (MACHINE_TYPE,)}
    priced = ("nodeConfig.diskSizeGb", "nodeConfig.diskType", "nodeConfig.bootDisk")
    label_keys = (_BOOT_DISK_LABEL,)

    def from_settings(self, settings: AnyPool) -> Attributes:
        return {
            "disk_size_gb": settings.disk_size_gb or settings.default_disk_gb,
            "disk_type": settings.disk_type or hardware.default_disk_type(settings.machine_type),
        }

    def write(self, pool: Pool) -> dict[str, Any]:
        return {"nodeConfig.diskSizeGb": pool.disk_size_gb, "nodeConfig.diskType": pool.disk_type}

    def read(self, fields: Fields) -> Attributes:
        config = fields.get("nodeConfig") or {}
        return {
            "disk_size_gb": int(config.get("diskSizeGb") or field_at(config, "bootDisk.sizeGb") or DEFAULT_DISK_GB),
            "disk_type": config.get("diskType") or field_at(config, "bootDisk.diskType") or None,
        }

    def from_node(self, node: LiveNode) -> Attributes:
        return {"disk_type": node.labels.get(_BOOT_DISK_LABEL)}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        return {_BOOT_DISK_LABEL: pool.disk_type or hardware.default_disk_type(pool.machine_type)}


class LocalSsds(Feature):
    owns = {f"{EPHEMERAL_SSDS}.localSsdCount": "localSsds"}
    follows = {EPHEMERAL_SSDS: (MACHINE_TYPE,)}
    priced = (
        EPHEMERAL_SSDS,
        "nodeConfig.ephemeralStorageConfig",
        "nodeConfig.localNvmeSsdBlockConfig",
        "nodeConfig.localSsdCount",
    )
    label_keys = _SSD_LABELS

    def from_settings(self, settings: AnyPool) -> Attributes:
        return {"local_ssds": settings.local_ssds}

    def write(self, pool: Pool) -> dict[str, Any]:
        return {f"{EPHEMERAL_SSDS}.localSsdCount": pool.local_ssds or None}

    def read(self, fields: Fields) -> Attributes:
        def count(path: str) -> int:
            return int(field_at(fields, path) or 0)

        ssds = {
            "local_ssds": count(f"{EPHEMERAL_SSDS}.localSsdCount")
            or count("nodeConfig.ephemeralStorageConfig.localSsdCount"),
            "block_ssds": count("nodeConfig.localNvmeSsdBlockConfig.localSsdCount"),
            "scsi_ssds": count("nodeConfig.localSsdCount"),
            "cache_ssds": count(f"{EPHEMERAL_SSDS}.dataCacheCount"),
        }
        # Built-in SSDs back ephemeral storage, unless the pool has another use for them.
        if built_in := hardware.built_in_local_ssds(machine_type_of(fields)):
            raw = field_at(fields, "nodeConfig.localNvmeSsdBlockConfig") not in (None, {})
            use = "block_ssds" if raw else "local_ssds"
            ssds[use] = ssds[use] or max(0, built_in - ssds["cache_ssds"])
        return dict(ssds)

    def from_node(self, node: LiveNode) -> Attributes:
        """Only built-in SSDs: a node's labels do not say how many are attached."""
        use = "block_ssds" if node.has(_SSD_LABELS[1]) else "local_ssds"
        return {use: hardware.built_in_local_ssds(node.machine_type)}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        return dict(zip(_SSD_LABELS, map(bool, (pool.local_ssds, pool.block_ssds, pool.scsi_ssds)), strict=True))

    def resources(self, pool: Pool) -> Mapping[str, str]:
        """Its ephemeral storage, estimated from GKE's reserve: a tenth for eviction, and a share for the system."""
        if pool.local_ssds:
            file_system = pool.local_ssds * hardware.local_ssd_gib(pool.machine_type) * 0.98
            reserved = min(25.0 + 25 * pool.local_ssds, 100)
        else:
            # The image's partitions take the rest: a 100 GB disk shows 94.3 GiB.
            file_system = pool.disk_size_gb * 0.984 - 4.15
            reserved = min(pool.disk_size_gb * 0.5, 6 + pool.disk_size_gb * 0.35, 100)
        return {"ephemeral-storage": f"{max(0, int((file_system * 0.9 - reserved) * 1024))}Mi"}


def machine_type_of(fields: Fields) -> str:
    return str(field_at(fields, MACHINE_TYPE) or "e2-medium")
