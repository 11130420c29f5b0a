"""A class's fallback: the priorities by which GKE makes pools behind ours, and what would make them unsafe."""

from collections.abc import Iterator
from typing import Any

from ..common.text import did_you_mean
from ..gke.hardware import ATTACHED_GPUS
from ..gke.machines import architecture, families, machine, machine_names
from ..gke.provider_fields import field_at
from ..nodepool.cluster import ClusterFacts
from ..settings.problems import Problem
from .adoption.cluster_leaves import OF_NEW_POOLS
from .classes import ClassPlan


def fallback_priorities(plan: ClassPlan) -> list[dict[str, Any]]:
    """As a ComputeClass has them. A class of GPU pools falls back to the same GPUs."""
    gpu = next((pool.gpu for pool in plan.pools if pool.gpu), None)
    driver = {"driverVersion": gpu.driver} if gpu and gpu.driver == "latest" else {}
    gpus = {"gpu": {"type": gpu.type, "count": gpu.count, **driver}} if gpu else {}
    return [{"machineFamily": family, "spot": False, **gpus} for family in plan.fallback]


def fallback_problems(plan: ClassPlan, cluster: ClusterFacts | None) -> Iterator[Problem]:
    """`cluster` is None until it has been looked up. Paths are from the class down."""
    if not plan.fallback:
        return
    gpu = next((pool.gpu.type for pool in plan.pools if pool.gpu), None)
    if cluster and (lack := _lack_of_bounds(cluster, gpu)):
        yield Problem(("fallback",), lack)
    for pool in plan.pools:
        unlike = {
            "TPUs": pool.tpu,
            "Windows": pool.windows,
            "gVisor": pool.gvisor,
            "confidential nodes": pool.confidential,
        }
        unlike["shared GPUs"] = pool.gpu is not None and pool.gpu.units != pool.gpu.count
        if trait := next((name for name, has in unlike.items() if has), None):
            yield Problem(("fallback",), f"{pool.name} has {trait}, and GKE's own pools would not. List a second pool.")
    for index, family in enumerate(plan.fallback):
        if message := _unsuited(family, plan, gpu):
            yield Problem(("fallback", index), message)


def _lack_of_bounds(cluster: ClusterFacts, gpu: str | None) -> str | None:
    if cluster.limits is None:
        return (
            "GKE's own pools need the cluster's limits, or nothing bounds their cost. Add limits: {cpu: 256, memoryGb: "
            "1024}, with autoProvisioning on or left out. A cluster that you have needs existing.whole for that."
        )
    if gpu and gpu not in cluster.limits.accelerators:
        return f"GKE makes only the GPUs that the limits list. Add limits.gpus: {{{gpu}: 8}}."
    if (
        cluster.pools
        and field_at(cluster.fields, f"{OF_NEW_POOLS}.shieldedInstanceConfig.enableSecureBoot") is not True
    ):
        return f"the cluster makes its own pools without secure boot. Turn that on in its {OF_NEW_POOLS}."
    return None


def _unsuited(family: str, plan: ClassPlan, gpu: str | None) -> str | None:
    if family not in families():
        return f"there is no machine family {family}.{did_you_mean(family, families()) or ' Write one such as n4.'}"
    if plan.pools and architecture(family) not in {architecture(pool.machine_type) for pool in plan.pools}:
        return (
            f"{family} is {architecture(family)}, unlike the class's pools, so their images may not run. Use another."
        )
    having = {known.family for name in machine_names() if (known := machine(name)) and known.gpu_type == gpu}
    having = {"n1"} if gpu in ATTACHED_GPUS else having
    if family not in having:
        return f"{family} has no {gpu}. Use {' or '.join(sorted(having))}." if gpu else f"{family} is for GPUs. Use n4."
    return None
