"""GPUs, attached or built in."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ...common.text import counted, either
from ...gke import hardware
from ...gke import labels as keys
from ...gke.machines import Machine, machine
from ...gke.provider_fields import field_at, merged
from ...settings.problems import Problem
from ..model import Gpu, Pool
from .base import Attributes, Feature, Fields, LiveNode, Proposal
from .machine import MACHINE_TYPE, machine_type_of

if TYPE_CHECKING:
    from ...settings.models import AnyPool, GpuSettings

_ACCELERATORS = "nodeConfig.guestAccelerators"
_DRIVERS = {"default": "DEFAULT", "latest": "LATEST", "none": "INSTALLATION_DISABLED"}
_STRATEGIES = {"timeSharing": "TIME_SHARING", "mps": "MPS"}
COUNT_LABEL = "cloud.google.com/gke-accelerator-count"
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
        COUNT_LABEL,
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
            "count": gpu.count,
            "gpuDriverInstallationConfig": {"gpuDriverVersion": _DRIVERS[gpu.driver]},
            **({"gpuSharingConfig": sharing} if gpu.shared_clients > 1 else {}),
            **({"gpuPartitionSize": gpu.partition_size} if gpu.partition_size else {}),
        }
        return {_ACCELERATORS: [accelerator]}

    def read(self, fields: Fields, base: Pool) -> Attributes:
        first = next(iter(field_at(fields, _ACCELERATORS) or ()), None)
        if first is None:
            return {"gpu": base.gpu or built_in_gpu(machine_type_of(fields, base))}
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
        count = node.allocatable.get(keys.GPU_RESOURCE, 0) // one.units or node.count(COUNT_LABEL) or 1
        return {"gpu": replace(one, count=count)}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        gpu = pool.gpu
        if gpu is None:
            return {}
        shared = gpu.shared_clients > 1
        return {
            keys.ACCELERATOR_LABEL: gpu.type,
            COUNT_LABEL: gpu.count,
            _DRIVER_LABEL: gpu.driver != "none" and gpu.driver,
            _PARTITION_LABEL: gpu.partition_size,
            _STRATEGY_LABEL: shared and ("mps" if gpu.sharing == "mps" else "time-sharing"),
            _CLIENTS_LABEL: shared and gpu.shared_clients,
        }

    def taints(self, pool: Pool) -> Mapping[keys.Taint, bool]:
        return {keys.GPU_TAINT: pool.gpu is not None}

    def resources(self, pool: Pool) -> Mapping[str, str]:
        uses_dra = pool.labels.get(keys.GPU_DRA_LABEL) == "true"
        return {keys.GPU_RESOURCE: str(pool.gpu.units)} if pool.gpu and not uses_dra else {}

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        gpu, built_in = pool.gpu, built_in_gpu(pool.machine_type)
        if gpu is None:
            return {}
        is_shared = gpu.shared_clients > 1
        chosen = {
            "type": gpu.type if built_in is None or gpu.type != built_in.type else None,
            "count": gpu.count if built_in is None and gpu.count != 1 else None,
            "driver": gpu.driver if gpu.driver != "default" else None,
            "sharedClients": gpu.shared_clients if is_shared else None,
            "sharing": gpu.sharing if is_shared and gpu.sharing == "mps" else None,
            "partitionSize": gpu.partition_size,
        }
        return {"gpu": merged(chosen, {})}

    def problems(self, proposal: Proposal) -> Iterator[Problem]:
        if gpu := proposal.settings.gpu:
            yield from _gpu_problems(gpu, machine(proposal.pool.machine_type))
            yield from _sharing_problems(gpu, proposal.pool)

    def warnings(self, proposal: Proposal) -> Iterator[Problem]:
        gpu = proposal.pool.gpu
        if gpu and proposal.is_new_workload_pool:
            yield from any_zone_warnings(proposal.pool, "GPU")
            if end := hardware.GPUS_ENDING.get(gpu.type.removesuffix("-vws")):
                message = f"Google ends {gpu.type} on {end}. Plan a move, such as to g2-standard-4."
                yield Problem(("gpu", "type"), message)


def built_in_gpu(machine_type: str) -> Gpu | None:
    known = machine(machine_type)
    return Gpu(known.gpu_type, math.ceil(known.gpu_count)) if known and known.gpu_type else None


def any_zone_warnings(pool: Pool, kind: str) -> Iterator[Problem]:
    if not pool.zones:
        yield Problem(
            ("zones",),
            f"left out, the pool spans the cluster's zones, and GKE refuses it if one has no {kind} of this "
            "type. Name zones that do: `gcloud compute accelerator-types list` shows them.",
        )


def _gpu_problems(gpu: GpuSettings, known: Machine | None) -> Iterator[Problem]:
    if known and known.gpu_type:
        count = math.ceil(known.gpu_count)
        if gpu.type not in (None, known.gpu_type, f"{known.gpu_type}-vws") or gpu.count not in (None, count):
            yield Problem(
                ("gpu",),
                f"{known.name} comes with {count} {known.gpu_type}. Leave type and count out, or change machineType.",
            )
    elif gpu.type is None:
        yield Problem(
            ("gpu", "type"), "missing, as this machine type has no GPU built in. Add one, such as nvidia-tesla-t4."
        )
    elif gpu.type.removesuffix("-vws") in hardware.RETIRED_GPUS:
        yield Problem(("gpu", "type"), f"Google has shut {gpu.type} down. Use a machine type such as g2-standard-4.")
    elif known:
        yield from _attached_gpu_problems(known, gpu.type, gpu.count or 1)


def _attached_gpu_problems(known: Machine, gpu_type: str, count: int) -> Iterator[Problem]:
    model = gpu_type.removesuffix("-vws")
    most_vcpus = hardware.ATTACHED_GPUS.get(model, {})
    if known.family != "n1" or not most_vcpus:
        other = hardware.smallest_with_gpu(model)
        fix = f"Use a machine type such as {other}." if other else f"N1 takes {', '.join(hardware.ATTACHED_GPUS)}."
        yield Problem(("gpu", "type"), f"{known.name} cannot take {gpu_type}. {fix}")
    elif count not in most_vcpus:
        yield Problem(("gpu", "count"), f"{count} is not offered. Use {either(most_vcpus)}.")
    elif known.vcpus > most_vcpus[count]:
        yield Problem(
            ("gpu", "count"),
            f"{counted(count, gpu_type)} can go with {most_vcpus[count]} vCPUs, and {known.name} has "
            f"{known.vcpus}. Add GPUs, or use a smaller type.",
        )


def _sharing_problems(gpu: GpuSettings, pool: Pool) -> Iterator[Problem]:
    if gpu.sharing and not gpu.shared_clients:
        yield Problem(("gpu", "sharedClients"), f"missing, and {gpu.sharing} needs it. Add it, such as 4.")
    sizes = hardware.GPU_PARTITIONS.get(pool.gpu.type) if pool.gpu else None
    if pool.gpu and gpu.partition_size and sizes is not None and gpu.partition_size not in sizes:
        fix = f"Use {either(sizes)}." if sizes else "Share it with sharedClients."
        yield Problem(("gpu", "partitionSize"), f"{pool.gpu.type} has no partition {gpu.partition_size}. {fix}")
