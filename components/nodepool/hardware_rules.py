"""What a machine type cannot do, by Google's table. Paths are from the pool down."""

import re
from collections.abc import Iterator

from ..common.text import either
from ..gke import hardware
from ..gke.allocatable import DEFAULT_MAX_PODS
from ..gke.machines import architecture, custom_type_problem, family, machine, needs_hyperdisk
from ..gke.provider_fields import field_at
from ..settings.models import AnyPool
from ..settings.problems import KeyPath, Problem
from .features.base import Fields
from .model import Pool, Provisioning

_IN_NODE_CONFIG = ("overrides", "nodeConfig")
_HUGEPAGES = (*_IN_NODE_CONFIG, "linuxNodeConfig", "hugepagesConfig")


def hardware_problems(settings: AnyPool, pool: Pool) -> Iterator[Problem]:
    name = pool.machine_type
    if problem := custom_type_problem(name):
        yield Problem(("machineType",), problem)
    if name in hardware.RETIRED_MACHINES:
        yield Problem(("machineType",), f"GKE no longer makes {name} nodes. Use a type such as e2-medium.")
    on_demand = pool.provisioning is Provisioning.ON_DEMAND and not pool.queued
    if on_demand and name.removesuffix("-nolssd") in hardware.NEVER_ON_DEMAND:
        yield Problem(("machineType",), f"{name} is not offered on demand. Add spot: true or flexStart: true.")
    if pool.windows:
        yield from _windows_problems(settings, pool)
    if (known := machine(name)) and pool.hugepages_mib >= known.memory_mib:
        message = f"{pool.hugepages_mib:,} MiB of hugepages, and {name} has {known.memory_mib:,} in all. Use fewer."
        yield Problem(_HUGEPAGES, message)
    limits = hardware.machine_limits(name)
    if limits is None:
        # Google's rule for new families holds also for types that its table lacks.
        if known and needs_hyperdisk(name) and not (settings.disk_type or "hyperdisk").startswith("hyperdisk"):
            yield Problem(("diskType",), f"{name} cannot boot from {settings.disk_type}. Use hyperdisk-balanced.")
        return
    if settings.disk_type and settings.disk_type not in limits.boot_disks:
        yield Problem(("diskType",), f"{name} cannot boot from {settings.disk_type}. Use {either(limits.boot_disks)}.")
    yield from _local_ssd_problems(settings, pool, limits)
    if pool.confidential and pool.confidential not in limits.confidential and not pool.windows:
        fix = (
            f"Set confidentialInstanceType: {either(limits.confidential)}."
            if limits.confidential
            else "Use a type such as n2d-standard-4."
        )
        yield Problem((*_IN_NODE_CONFIG, "confidentialNodes"), f"{name} cannot run {pool.confidential} nodes. {fix}")
    if pool.hugepages_1g and not limits.hugepages_1g:
        message = f"{name} has no 1 GiB hugepages. Use hugepageSize2m, or a type such as c3-standard-8."
        yield Problem((*_HUGEPAGES, "hugepageSize1g"), message)


def hardware_warnings(pool: Pool, inputs: Fields) -> Iterator[Problem]:
    limits = hardware.machine_limits(pool.machine_type)
    # The table says where the autoscaler would place nodes so, which may be fewer types than GKE allows.
    if field_at(inputs, "placementPolicy.type") == "COMPACT" and limits and not (limits.compact_placement or pool.tpu):
        message = f"Google's table has no compact placement for {pool.machine_type}. Use a type such as c3-standard-8."
        yield Problem(("overrides", "placementPolicy"), message)


def image_path(settings: AnyPool) -> KeyPath:
    return ("image",) if settings.image else (*_IN_NODE_CONFIG, "imageType")


def _local_ssd_problems(settings: AnyPool, pool: Pool, limits: hardware.MachineLimits) -> Iterator[Problem]:
    uses: dict[KeyPath, int] = {
        ("localSsds",) if settings.local_ssds else _IN_NODE_CONFIG: pool.local_ssds + pool.cache_ssds,
        (*_IN_NODE_CONFIG, "localNvmeSsdBlockConfig"): pool.block_ssds,
        (*_IN_NODE_CONFIG, "localSsdCount"): pool.scsi_ssds,
    }
    for path, count in uses.items():
        if count in (0, limits.built_in_ssds, *limits.attachable_ssds):
            continue
        if limits.attachable_ssds:
            message = f"takes {either(limits.attachable_ssds)} local SSDs, and not {count}. Use one of those."
        elif limits.built_in_ssds:
            message = f"comes with exactly {limits.built_in_ssds}. Remove the setting."
        else:
            message = "takes none. Remove the setting, or use a type such as n2-standard-4."
        yield Problem(path, f"{pool.machine_type} {message}")


def _windows_problems(settings: AnyPool, pool: Pool) -> Iterator[Problem]:
    name = pool.machine_type
    unsupported = {
        "GPUs or TPUs": pool.gpu or pool.tpu,
        f"the {family(name)} family": architecture(name) == "arm64" or re.match(r"[a-z]([4-9]|[0-9]{2})|z3|g1", name),
        "imageStreaming": pool.image_streaming,
        "local SSDs as ephemeral storage": pool.local_ssds,
        "confidential nodes": pool.confidential,
        "gVisor": pool.gvisor,
        f"over {DEFAULT_MAX_PODS} pods a node": pool.max_pods > DEFAULT_MAX_PODS,
    }
    if asked := [feature for feature, wanted in unsupported.items() if wanted]:
        yield Problem(image_path(settings), f"GKE does not run Windows with {either(asked)}. Change one of them.")
