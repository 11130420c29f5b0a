"""GPUs and TPUs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, Any

from ...gke import hardware
from ...gke import labels as keys
from ...gke.machines import machine
from ...gke.provider_fields import field_at
from ..model import Gpu, Pool, Tpu
from .base import Attributes, Feature, Fields, LiveNode
from .machine import MACHINE_TYPE, machine_type_of

if TYPE_CHECKING:
    from ...settings.models import AnyPool

TPU_TOPOLOGY = "placementPolicy.tpuTopology"
_ACCELERATORS = "nodeConfig.guestAccelerators"
_DRIVERS = {"default": "DEFAULT", "latest": "LATEST", "none": "INSTALLATION_DISABLED"}
_STRATEGIES = {"timeSharing": "TIME_SHARING", "mps": "MPS"}
_COUNT_LABEL = "cloud.google.com/gke-accelerator-count"
_DRIVER_LABEL = "cloud.google.com/gke-gpu-driver-version"
_PARTITION_LABEL = "cloud.google.com/gke-gpu-partition-size"
_STRATEGY_LABEL = "cloud.google.com/gke-gpu-sharing-strategy"
_CLIENTS_LABEL = "cloud.google.com/gke-max-shared-clients-per-gpu"


class Gpus(Feature):
    owns = {_ACCELERATORS: "gpu"}
    follows = {_ACCELERATORS: (MACHINE_TYPE,)}
    priced = (_ACCELERATORS,)
    label_keys = (
        keys.ACCELERATOR_LABEL,
        _COUNT_LABEL,
        _DRIVER_LABEL,
        _PARTITION_LABEL,
        _STRATEGY_LABEL,
        _CLIENTS_LABEL,
    )

    def from_settings(self, settings: AnyPool) -> Attributes:
        built_in, wanted = built_in_gpu(settings.machine_type), settings.gpu
        gpu_type = (wanted and wanted.type) or (built_in and built_in.type)
        if wanted is None or not gpu_type:
            return {"gpu": built_in}
        count = wanted.count or (built_in.count if built_in else 1)
        sharing = wanted.sharing or "timeSharing"
        return {"gpu": Gpu(gpu_type, count, wanted.shared_clients or 1, sharing, wanted.partition_size, wanted.driver)}

    def write(self, pool: Pool) -> dict[str, Any]:
        gpu = pool.gpu
        if gpu is None:
            return {}
        sharing = {"gpuSharingStrategy": _STRATEGIES[gpu.sharing], "maxSharedClientsPerGpu": gpu.shared_clients}
        accelerator = {
            "type": gpu.type,
            "count": ceil(gpu.count),
            "gpuDriverInstallationConfig": {"gpuDriverVersion": _DRIVERS[gpu.driver]},
            **({"gpuSharingConfig": sharing} if gpu.shared_clients > 1 else {}),
            **({"gpuPartitionSize": gpu.partition_size} if gpu.partition_size else {}),
        }
        return {_ACCELERATORS: [accelerator]}

    def read(self, fields: Fields) -> Attributes:
        first = next(iter(field_at(fields, _ACCELERATORS) or ()), None)
        if first is None:
            return {"gpu": built_in_gpu(machine_type_of(fields))}
        driver = field_at(first, "gpuDriverInstallationConfig.gpuDriverVersion")
        gpu = Gpu(
            first["type"],
            int(first["count"]),
            shared_clients=int(field_at(first, "gpuSharingConfig.maxSharedClientsPerGpu") or 1),
            sharing="mps" if field_at(first, "gpuSharingConfig.gpuSharingStrategy") == "MPS" else "timeSharing",
            partition_size=first.get("gpuPartitionSize") or None,
            driver=next((word for word, name in _DRIVERS.items() if name == driver), "default"),
        )
        return {"gpu": gpu}

    def from_node(self, node: LiveNode) -> Attributes:
        if keys.ACCELERATOR_LABEL not in node.labels:
            return {}
        one = Gpu(
            node.labels[keys.ACCELERATOR_LABEL],
            count=1,
            shared_clients=node.count(_CLIENTS_LABEL) or 1,
            sharing="mps" if node.labels.get(_STRATEGY_LABEL) == "mps" else "timeSharing",
            partition_size=node.labels.get(_PARTITION_LABEL),
            driver=node.labels.get(_DRIVER_LABEL, "none"),
        )
        # A node advertises no GPU until its driver is installed.
        count = node.allocatable.get(keys.GPU_RESOURCE, 0) // one.units or node.count(_COUNT_LABEL) or 1
        return {"gpu": replace(one, count=count)}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        gpu = pool.gpu
        if gpu is None:
            return {}
        shared = gpu.shared_clients > 1
        return {
            keys.ACCELERATOR_LABEL: gpu.type,
            _COUNT_LABEL: ceil(gpu.count),
            _DRIVER_LABEL: gpu.driver != "none" and gpu.driver,
            _PARTITION_LABEL: gpu.partition_size,
            _STRATEGY_LABEL: shared and ("mps" if gpu.sharing == "mps" else "time-sharing"),
            _CLIENTS_LABEL: shared and gpu.shared_clients,
        }

    def taints(self, pool: Pool) -> Mapping[keys.Taint, bool]:
        return {keys.GPU_TAINT: pool.gpu is not None}

    def resources(self, pool: Pool) -> Mapping[str, str]:
        by_claim = pool.labels.get(keys.GPU_DRA_LABEL) == "true"
        return {keys.GPU_RESOURCE: str(pool.gpu.units)} if pool.gpu and not by_claim else {}


class Tpus(Feature):
    shares = {TPU_TOPOLOGY: "tpu.topology", "placementPolicy.policyName": "tpu.workloadPolicy"}
    follows = {"placementPolicy.type": (TPU_TOPOLOGY, "placementPolicy.policyName")}
    label_keys = (keys.TPU_LABEL, keys.TPU_TOPOLOGY_LABEL, _COUNT_LABEL)

    def from_settings(self, settings: AnyPool) -> Attributes:
        wanted = settings.tpu
        chosen = (wanted.topology, wanted.workload_policy) if wanted else (None, None)
        return {"tpu": tpu_of(settings.machine_type, *chosen)}

    def write(self, pool: Pool) -> dict[str, Any]:
        """The fields of a slice. One host needs only its machine type."""
        if pool.tpu is None or not pool.is_slice:
            return {}
        policy = pool.tpu.workload_policy
        # The provider requires a type, even where a workload policy takes its place.
        placement = {"type": "" if policy else "COMPACT", "tpuTopology": pool.tpu.topology, "policyName": policy}
        return {"placementPolicy": placement}

    def read(self, fields: Fields) -> Attributes:
        placement = fields.get("placementPolicy") or {}
        return {"tpu": tpu_of(machine_type_of(fields), placement.get("tpuTopology"), placement.get("policyName"))}

    def from_node(self, node: LiveNode) -> Attributes:
        return {"tpu": tpu_of(node.machine_type, node.labels.get(keys.TPU_TOPOLOGY_LABEL))}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        tpu = pool.tpu
        return {keys.TPU_LABEL: tpu.type, keys.TPU_TOPOLOGY_LABEL: tpu.topology, _COUNT_LABEL: tpu.chips} if tpu else {}

    def taints(self, pool: Pool) -> Mapping[keys.Taint, bool]:
        return {keys.TPU_TAINT: pool.tpu is not None}

    def resources(self, pool: Pool) -> Mapping[str, str]:
        by_claim = pool.labels.get(keys.TPU_DRA_LABEL) == "true"
        return {keys.TPU_RESOURCE: str(pool.tpu.chips)} if pool.tpu and not by_claim else {}


def tpu_of(machine_type: str, topology: str | None = None, workload_policy: str | None = None) -> Tpu | None:
    """The TPU of a machine type, as one host unless a topology is given. None for a type that has none."""
    if host := hardware.tpu_host(machine_type):
        return Tpu(host.type, host.chips, topology or host.topology, workload_policy or None)
    if not hardware.is_tpu_type(machine_type):
        return None
    chips = re.search(r"-([1-9][0-9]?)t\b", machine_type)
    return Tpu(None, int(chips[1]) if chips else 4, topology or None, workload_policy or None)


def built_in_gpu(machine_type: str) -> Gpu | None:
    known = machine(machine_type)
    return Gpu(known.gpu_type, ceil(known.gpu_count)) if known and known.gpu_type else None
