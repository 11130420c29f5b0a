"""What GKE would reject in a pool's GPUs or TPUs. Paths are from the pool down."""

import math
import re
from collections.abc import Iterator

from ..common.text import counted, either
from ..gke import hardware
from ..gke.machines import Machine, machine
from ..settings.models import GpuSettings, PoolSettings
from ..settings.problems import KeyPath, Problem
from .model import Pool, Provisioning, Tpu


def accelerator_problems(settings: PoolSettings, pool: Pool) -> Iterator[Problem]:
    known = machine(pool.machine_type)
    if settings.gpu:
        yield from _gpu_problems(settings.gpu, known)
        yield from _sharing_problems(settings.gpu, pool)
    if pool.tpu:
        yield from _tpu_problems(settings, pool, pool.tpu)
    elif settings.tpu:
        yield Problem(("tpu",), f"{pool.machine_type} has no TPU. Use a machine type such as ct5lp-hightpu-4t.")


def accelerator_warnings(pool: Pool) -> Iterator[Problem]:
    if (pool.gpu or pool.tpu) and not pool.zones:
        kind = "GPU" if pool.gpu else "TPU"
        yield Problem(
            ("zones",),
            f"left out, the pool spans the cluster's zones, and GKE refuses it if one has no {kind} of this "
            "type. Name zones that do: `gcloud compute accelerator-types list` shows them.",
        )
    if pool.gpu and (end := hardware.GPUS_ENDING.get(pool.gpu.type.removesuffix("-vws"))):
        yield Problem(("gpu", "type"), f"Google ends {pool.gpu.type} on {end}. Plan a move, such as to g2-standard-4.")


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


def _tpu_problems(settings: PoolSettings, pool: Pool, tpu: Tpu) -> Iterator[Problem]:
    if pool.queued and pool.provisioning is Provisioning.FLEX_START:
        message = "GKE rejects a TPU with both flexStart and queuedProvisioning. Remove this one."
        yield Problem(("queuedProvisioning",), message)
    path: KeyPath = ("tpu", "topology") if settings.tpu else ("overrides", "placementPolicy", "tpuTopology")
    host = hardware.tpu_host(pool.machine_type)
    # A topology of one host is not sent, so only the settings have it.
    topology = settings.tpu.topology if settings.tpu else tpu.topology
    if host and (problem := _topology_problem(pool.machine_type, host, topology)):
        yield Problem(path if tpu.topology else ("tpu",), problem)
    elif pool.is_slice:
        yield from _slice_problems(pool, tpu)
        if host and host.needs_workload_policy and not tpu.workload_policy:
            yield Problem(
                ("tpu", "workloadPolicy"),
                f"missing, and a {tpu.type} slice needs one. Make it with `gcloud compute resource-policies create "
                f"workload-policy NAME --type HIGH_THROUGHPUT --accelerator-topology {tpu.topology}`.",
            )
    elif settings.tpu and settings.tpu.workload_policy:
        yield Problem(("tpu", "workloadPolicy"), f"{tpu.topology} is one host, which takes no policy. Remove it.")


def _topology_problem(name: str, host: hardware.TpuHost, topology: str | None) -> str | None:
    example = "4x4" if host.dimensions == 2 else "2x2x2"
    if topology is None:
        return f"{name} comes only in slices. Add a topology, such as tpu: {{topology: {example}}}."
    if topology == host.topology:
        return None
    if not host.joins_slices:
        return f"{name} is one host of {host.topology}. Use that, or for a slice a type with 4 chips that joins one."
    if not re.fullmatch("x".join(["[0-9]{1,4}"] * host.dimensions), topology):
        return f"{host.type} topologies have {host.dimensions} dimensions. Write one such as {example}."
    sides = [int(side) for side in topology.split("x")]
    # A host is a 2x2 square of chips.
    if any(side % 2 for side in sides[:2]) or math.prod(sides) <= host.chips:
        alone = f"{host.topology} for one host, or " if host.topology else ""
        return f"{topology} is not made of whole {name} hosts. Use {alone}a slice such as {example}."
    if host.dimensions == 2 and topology not in host.flat_slices:
        return f"{host.type} has no {topology} slice. Use {either(host.flat_slices)}."
    return None


def _slice_problems(pool: Pool, tpu: Tpu) -> Iterator[Problem]:
    hosts = f"a {tpu.topology} slice has {tpu.hosts} hosts"
    if pool.max_nodes != tpu.hosts:
        yield Problem(("maxNodes",), f"{hosts}, not {pool.max_nodes}. Use {tpu.hosts}, and a pool for each slice.")
    if pool.min_nodes not in (0, tpu.hosts):
        yield Problem(("minNodes",), f"{hosts}, and runs all or none. Use 0 or {tpu.hosts}.")
    if len(pool.zones) != 1:
        yield Problem(("zones",), "a TPU slice is in one zone. Name exactly one.")
