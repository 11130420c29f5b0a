"""Each pool of a cluster as it is, and as an update will leave it."""

from dataclasses import dataclass

from ...gke.labels import OWNER_LABELS, POOL_LABEL
from ...gke.replacement import Effect
from ...nodepool.model import Pool
from ...nodepool.node import node_taints


@dataclass(frozen=True)
class PoolChange:
    today: Pool | None  # None for a pool that is added.
    planned: Pool | None  # None for one that is deleted.
    effect: Effect = Effect.IN_PLACE
    is_released: bool = False  # `planned` then still has what its pods may depend on.

    @property
    def name(self) -> str:
        pool = self.planned or self.today
        assert pool
        return pool.name

    @property
    def restarts_pods(self) -> bool:
        """Whether it takes nodes from under their pods, whatever those ask for."""
        today, planned = self.today, self.planned
        if today is None or planned is None:
            return today is not None
        return self.effect is not Effect.IN_PLACE or not set(today.zones) <= set(planned.zones)

    @property
    def may_affect_pods(self) -> bool:
        today, planned = self.today, self.planned
        if today is None or planned is None or self.restarts_pods or self.is_released:
            return today is not None
        relabelled = {key for key, _ in today.labels.items() ^ planned.labels.items()} - set(OWNER_LABELS)
        return (
            bool(relabelled - ({POOL_LABEL} - today.labels.keys()))
            or not set(node_taints(planned)) <= set(node_taints(today))
            or self.lowers_maximum
        )

    @property
    def lowers_maximum(self) -> bool:
        today, planned = self.today, self.planned
        if today is None or planned is None:
            return False
        return planned.max_nodes < today.max_nodes or most_in_a_zone(planned) < most_in_a_zone(today)


def most_in_a_zone(pool: Pool) -> int:
    return pool.max_nodes // len(pool.zones) if pool.limits_by_zone and pool.zones else pool.max_nodes
