"""The limits of a cluster with auto-provisioning, and the most that its pools can come to under them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..gke.machines import machine
from ..gke.provider_fields import field_at
from .model import Pool

CPU, MEMORY = "cpu", "memory"  # GKE's names. Any other resource is a type of GPU or TPU.

# GKE chooses the size of an auto-provisioned node, and favours larger ones as the cluster grows.
AUTO_PROVISIONED = Pool("auto-provisioned nodes", "e2-standard-4", max_nodes=15_000)


@dataclass(frozen=True)
class ClusterLimits:
    """The most that a cluster's nodes may have together, auto-provisioned or not."""

    maximum: Mapping[str, float] = field(default_factory=dict)  # vCPUs, GB, or accelerators of a type.

    @classmethod
    def from_provider(cls, cluster: Mapping[str, Any]) -> Self | None:
        """Reads a cluster's limits. None without auto-provisioning, when the provider neither reads nor keeps them."""
        if field_at(cluster, "clusterAutoscaling.enabled") is not True:
            return None
        listed = field_at(cluster, "clusterAutoscaling.resourceLimits") or ()
        stated = ((each.get("resourceType"), each.get("maximum")) for each in listed)
        return cls({name: most for name, most in stated if isinstance(name, str) and isinstance(most, int | float)})

    @property
    def accelerators(self) -> dict[str, float]:
        return {name: most for name, most in self.maximum.items() if name not in (CPU, MEMORY)}

    def spare(self, pools: Iterable[Pool]) -> dict[str, float]:
        """What is left of each limit with every pool at its minimum. Negative where that is already too much."""
        left = dict(self.maximum)
        for pool in pools:
            for name, amount in counted_resources(pool).items():
                if name in left:
                    left[name] -= amount * pool.min_nodes
        return left

    def capped(self, pools: Sequence[Pool]) -> list[Pool]:
        """Each pool with the maximum that it could reach if no other grew."""
        spare = self.spare(pools)

        def cap(pool: Pool) -> Pool:
            room = [max(0, spare[name]) // each for name, each in counted_resources(pool).items() if name in spare]
            most = int(min([pool.max_nodes, *(pool.min_nodes + nodes for nodes in room)]))
            return replace(pool, max_nodes=0 if pool.is_slice and most < pool.max_nodes else most)

        return [cap(pool) for pool in pools]


def counted_resources(pool: Pool) -> dict[str, float]:
    """What one node counts against limits. Nothing for a machine type that our table lacks."""
    known = machine(pool.machine_type)
    return {
        **({CPU: known.vcpus, MEMORY: known.memory_mib / 1024} if known else {}),
        **({pool.gpu.type: pool.gpu.count} if pool.gpu and pool.gpu.count > 0 else {}),
        **({pool.tpu.type: pool.tpu.chips} if pool.tpu and pool.tpu.type else {}),
    }


def most_of(pools: Sequence[Pool], limits: ClusterLimits | None, a_node: Callable[[Pool], float]) -> int:
    """An upper bound on a sum over nodes, such as their number or their addresses, with the cluster full."""
    if limits is None:
        return math.ceil(sum(pool.max_nodes * a_node(pool) for pool in pools))
    spare = limits.spare(pools)
    growth = [(pool.max_nodes - pool.min_nodes, a_node(pool), counted_resources(pool)) for pool in limits.capped(pools)]
    bounds = []
    # Each limit alone gives a bound: spend it first on the nodes that add the most for their share of it.
    for name in spare.keys() or [CPU]:
        left, added = max(0, spare.get(name, math.inf)), 0.0
        for nodes, value, uses in sorted(growth, key=lambda row: row[2].get(name, 0) / (row[1] or 1e-9)):
            taken = min(nodes, left / uses[name]) if name in uses else nodes
            left, added = left - taken * uses.get(name, 0), added + taken * value
        bounds.append(added)
    return math.floor(sum(pool.min_nodes * a_node(pool) for pool in pools) + min(bounds) + 1e-6)
