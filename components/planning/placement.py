"""What a pod needs in its spec to reach a pool."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from ..gke.labels import POOL_LABEL
from ..gke.pools import PoolSpec


@dataclass(frozen=True)
class Placement(Mapping[str, Any]):
    """Spread it into a pod spec: `PodSpecArgs(containers=[...], **pool.placement)`."""

    node_selector: dict[str, str]
    tolerations: list[dict[str, str]]

    @classmethod
    def of(cls, pool: PoolSpec) -> Self:
        tolerations = [
            {"key": taint.key, "operator": "Equal", "value": taint.value, "effect": taint.effect}
            for taint in pool.node_taints()
        ]
        return cls({POOL_LABEL: pool.name}, tolerations)

    @property
    def affinity(self) -> dict[str, Any]:
        """In place of node_selector. It is required, since a mere preference wakes no pool."""
        terms = [{"key": key, "operator": "In", "values": [value]} for key, value in self.node_selector.items()]
        required = {"nodeSelectorTerms": [{"matchExpressions": terms}]}
        return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}

    def manifest(self) -> dict[str, Any]:
        """As a Kubernetes manifest spells it."""
        return {"nodeSelector": self.node_selector, "tolerations": self.tolerations}

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))
