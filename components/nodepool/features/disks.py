"""A node's boot disk and local SSDs."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...common.text import either
from ...gke import hardware
from ...gke.machines import machine, needs_hyperdisk
from ...gke.provider_fields import field_at
from ...settings.problems import KeyPath, Problem
from ..model import DEFAULT_DISK_GB, Pool
from .base import NODE_CONFIG, AnyPool, Attributes, Feature, Fields, LiveNode, Proposal, conflicts
from .machine import MACHINE_TYPE, machine_type_of

EPHEMERAL_SSDS = "nodeConfig.ephemeralStorageLocalSsdConfig"

_OLDER_BLOCK = "nodeConfig.ephemeralStorageConfig"
_BOOT_DISK_LABEL = "cloud.google.com/gke-boot-disk"
_SSD_LABELS = (
    "cloud.google.com/gke-ephemeral-storage-local-ssd",
    "cloud.google.com/gke-local-nvme-ssd",
    "cloud.google.com/gke-local-ssd",
)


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

    def read(self, fields: Fields, base: Pool) -> Attributes:
        config = fields.get("nodeConfig") or {}
        return {
            "disk_size_gb": int(config.get("diskSizeGb") or field_at(config, "bootDisk.sizeGb") or base.disk_size_gb),
            "disk_type": config.get("diskType") or field_at(config, "bootDisk.diskType") or None,
        }

    def from_node(self, node: LiveNode) -> Attributes:
        return {"disk_type": node.labels.get(_BOOT_DISK_LABEL)}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        return {_BOOT_DISK_LABEL: pool.disk_type or hardware.default_disk_type(pool.machine_type)}

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        return {
            "diskSizeGb": pool.disk_size_gb != DEFAULT_DISK_GB and pool.disk_size_gb,
            "diskType": pool.disk_type != hardware.default_disk_type(pool.machine_type) and pool.disk_type,
        }

    def problems(self, proposal: Proposal) -> Iterator[Problem]:
        name, disk = proposal.pool.machine_type, proposal.settings.disk_type
        limits = hardware.machine_limits(name)
        if disk and limits and disk not in limits.boot_disks:
            yield Problem(("diskType",), f"{name} cannot boot from {disk}. Use {either(limits.boot_disks)}.")
        # Google's rule for new families holds also for types that its table lacks.
        elif disk and not limits and machine(name) and needs_hyperdisk(name) and not disk.startswith("hyperdisk"):
            yield Problem(("diskType",), f"{name} cannot boot from {disk}. Use hyperdisk-balanced.")


class LocalSsds(Feature):
    owns = {f"{EPHEMERAL_SSDS}.localSsdCount": "localSsds"}
    older_names = {f"{EPHEMERAL_SSDS}.localSsdCount": _OLDER_BLOCK}
    follows = {EPHEMERAL_SSDS: (MACHINE_TYPE,)}
    priced = (
        EPHEMERAL_SSDS,
        _OLDER_BLOCK,
        "nodeConfig.localNvmeSsdBlockConfig",
        "nodeConfig.localSsdCount",
    )
    label_keys = _SSD_LABELS

    def from_settings(self, settings: AnyPool) -> Attributes:
        return {"local_ssds": settings.local_ssds}

    def write(self, pool: Pool) -> dict[str, Any]:
        return {f"{EPHEMERAL_SSDS}.localSsdCount": pool.local_ssds or None}

    def read(self, fields: Fields, base: Pool) -> Attributes:
        def count(path: str) -> int:
            return int(field_at(fields, path) or 0)

        ssds = {
            "local_ssds": count(f"{EPHEMERAL_SSDS}.localSsdCount")
            or base.local_ssds
            or count(f"{_OLDER_BLOCK}.localSsdCount"),
            "block_ssds": count("nodeConfig.localNvmeSsdBlockConfig.localSsdCount"),
            "scsi_ssds": count("nodeConfig.localSsdCount"),
            "cache_ssds": count(f"{EPHEMERAL_SSDS}.dataCacheCount"),
        }
        # Built-in SSDs back ephemeral storage, unless the pool has another use for them.
        if built_in := hardware.built_in_local_ssds(machine_type_of(fields, base)):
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
        """Estimates ephemeral storage from GKE's reserve: a tenth for eviction, and a share for the system."""
        if pool.local_ssds:
            file_system = pool.local_ssds * hardware.local_ssd_gib(pool.machine_type) * 0.98
            reserved = min(25.0 + 25 * pool.local_ssds, 100)
        else:
            # The image's partitions take the rest: a 100 GB disk shows 94.3 GiB.
            file_system = pool.disk_size_gb * 0.984 - 4.15
            reserved = min(pool.disk_size_gb * 0.5, 6 + pool.disk_size_gb * 0.35, 100)
        return {"ephemeral-storage": f"{max(0, int((file_system * 0.9 - reserved) * 1024))}Mi"}

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        are_attached = field_at(fields, EPHEMERAL_SSDS) and not hardware.built_in_local_ssds(pool.machine_type)
        return {"localSsds": are_attached and pool.local_ssds}

    def problems(self, proposal: Proposal) -> Iterator[Problem]:
        pool, block = proposal.pool, (*NODE_CONFIG, "localNvmeSsdBlockConfig")
        scsi = {"nodeConfig.localSsdCount": pool.scsi_ssds}
        if pool.local_ssds:
            yield from conflicts(("localSsds",), "localSsds", {"raw block local SSDs": pool.block_ssds, **scsi})
        if pool.block_ssds:
            yield from conflicts(block, "raw block local SSDs", scsi)
        limits = hardware.machine_limits(pool.machine_type)
        uses: dict[KeyPath, int] = {
            ("localSsds",) if proposal.settings.local_ssds else NODE_CONFIG: pool.local_ssds + pool.cache_ssds,
            block: pool.block_ssds,
            (*NODE_CONFIG, "localSsdCount"): pool.scsi_ssds,
        }
        for path, count in uses.items():
            if limits is None or count in (0, limits.built_in_ssds, *limits.attachable_ssds):
                continue
            if limits.attachable_ssds:
                message = f"takes {either(limits.attachable_ssds)} local SSDs, and not {count}. Use one of those."
            elif limits.built_in_ssds:
                message = f"comes with exactly {limits.built_in_ssds}. Remove the setting."
            else:
                message = "takes none. Remove the setting, or use a type such as n2-standard-4."
            yield Problem(path, f"{pool.machine_type} {message}")
