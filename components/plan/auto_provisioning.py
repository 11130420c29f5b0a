"""Node auto-provisioning and its limits: what we send, what GKE would reject, and how a pool keeps its pods."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..common.text import did_you_mean
from ..gke.hardware import accelerator_types
from ..gke.labels import POOL_LABEL, Taint
from ..nodepool.cluster import ClusterFacts
from ..nodepool.limits import CPU, MEMORY, ClusterLimits
from ..nodepool.model import Pool
from ..nodepool.placement import NO_AUTO_PROVISIONING_LABEL
from ..settings.models import ClusterSettings, PoolSettings
from ..settings.problems import KeyPath, Problem
from .pool_inputs import NODE_SCOPES, SHIELDED

_UNITS = {CPU: "vCPUs", MEMORY: "GB"}
_IN_OVERRIDES = ("overrides", "clusterAutoscaling", "resourceLimits")


def auto_provisioning_inputs(settings: ClusterSettings, by_overrides: bool) -> dict[str, Any]:
    """What we send as clusterAutoscaling. Left out, `enabled` would keep its last value."""
    if not (settings.auto_provisions or by_overrides):
        return {"enabled": False}
    return {
        "enabled": True,
        "resourceLimits": resource_limits(settings),
        # GKE's own defaults are the Compute Engine account and no secure boot.
        "autoProvisioningDefaults": {"oauthScopes": NODE_SCOPES, "shieldedInstanceConfig": SHIELDED},
    }


def resource_limits(settings: ClusterSettings) -> list[dict[str, Any]] | None:
    limits = settings.limits
    maximum = {CPU: limits.cpu, MEMORY: limits.memory_gb, **dict(sorted(limits.gpus.items()))} if limits else {}
    return [{"resourceType": name, "maximum": most} for name, most in maximum.items()] or None


def kept_from_auto_provisioning(pool: PoolSettings, cluster: ClusterFacts) -> PoolSettings:
    """The pool's settings, with the label that keeps its pods off auto-provisioned pools where it needs that."""
    if not _lacks_the_label(pool, cluster):
        return pool
    return pool.model_copy(update={"labels": {**pool.labels, NO_AUTO_PROVISIONING_LABEL: "true"}})


def placement_warnings(pool: PoolSettings, cluster: ClusterFacts) -> Iterator[Problem]:
    """Warns where only the lookup of the cluster tells of auto-provisioning, too late for a placement."""
    if cluster.pools and _lacks_the_label(pool, cluster):
        yield Problem(
            ("labels",),
            "the cluster has auto-provisioning, which can make other pools for this one's pods, past maxNodes. "
            "A placement is often worked out with no lookup of the cluster, so add "
            f'{NO_AUTO_PROVISIONING_LABEL}: "true" here, and give your pods the new placement.',
        )


def _lacks_the_label(pool: PoolSettings, cluster: ClusterFacts) -> bool:
    """To select and tolerate one key asks GKE for new pools with that label and taint. Our default taint does so."""
    by_default = pool.taints is None and not pool.adopt
    written = (taint for taint in pool.taints or () if isinstance(taint, Taint))
    has_our_taint = by_default or any(taint.key == POOL_LABEL and taint.repels for taint in written)
    return cluster.limits is not None and has_our_taint and NO_AUTO_PROVISIONING_LABEL not in pool.labels


def limits_path(settings: ClusterSettings) -> KeyPath:
    return ("limits",) if settings.limits or settings.auto_provisions else _IN_OVERRIDES


def limit_problems(settings: ClusterSettings, limits: ClusterLimits | None, listed: Sequence[Any]) -> Iterator[Problem]:
    """What GKE would refuse in the limits. `listed` is the resourceLimits that we send."""
    if settings.limits and limits is None:
        message = "GKE keeps limits only with auto-provisioning. Add autoProvisioning: true, or rely on maxNodes."
        yield Problem(("limits",), message)
    elif limits and not {CPU, MEMORY} <= {each.get("resourceType") for each in listed}:
        message = "auto-provisioning needs limits on CPU and memory. Add limits: {cpu: 256, memoryGb: 1024}."
        yield Problem(limits_path(settings), message)
    for name in (CPU, MEMORY):
        if settings.limits and name in settings.limits.gpus:
            yield Problem(("limits", "gpus", name), "this is no type of GPU. Use limits.cpu and limits.memoryGb.")


def limit_warnings(settings: ClusterSettings, limits: ClusterLimits, pools: Sequence[Pool]) -> Iterator[Problem]:
    path = limits_path(settings) if settings.manages_cluster else ("existing", "cluster")
    for name in limits.accelerators:
        if name not in accelerator_types() and settings.manages_cluster:
            yield Problem(
                path, f"{name} is not in our table of GPUs and TPUs.{did_you_mean(name, accelerator_types())}"
            )
    for name, spare in limits.spare(pools).items():
        if spare < 0:
            most, unit = limits.maximum[name], _UNITS.get(name, name)
            message = f"the pools' minimums take {most - spare:,g} {unit}, over the limit of {most:,g}. Raise it."
            yield Problem(path, message)
            return
    if stuck := [pool.name for pool in limits.capped(pools) if not pool.max_nodes]:
        yield Problem(path, f"the cluster's limits leave no room to start {', '.join(stuck)}. Raise them.")
