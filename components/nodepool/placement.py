"""What a pod needs in its spec to reach a pool, or a class of pools."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from ..gke.labels import COMPUTE_CLASS_LABEL, OS_LABEL, POOL_LABEL, TPU_LABEL, TPU_TOPOLOGY_LABEL
from .model import Pool
from .node import node_of, node_taints

NO_AUTO_PROVISIONING_LABEL = "gke-zero/no-auto-provisioning"
"""GKE auto-provisions no pool for a pod that selects a label of the user's, and has no toleration to match it."""
PLACEMENT_KEYS = (POOL_LABEL, NO_AUTO_PROVISIONING_LABEL, COMPUTE_CLASS_LABEL, TPU_LABEL, TPU_TOPOLOGY_LABEL)
"""What an earlier placement may have left in a workload's selector."""


@dataclass(frozen=True)
class Placement(Mapping[str, Any]):
    """What a pod needs to reach a pool. Spread it into a spec: `PodSpecArgs(containers=[...], **pool.placement)`."""

    node_selector: dict[str, str]
    tolerations: list[dict[str, str]]
    runtime_class_name: str | None = None

    @classmethod
    def of(cls, pool: Pool) -> Self:
        # GKE may grow a class's pool only for a pod that names the class. Outside a class, it admits a pod that asks
        # for TPUs only if it selects both of their labels.
        required = (COMPUTE_CLASS_LABEL,) if pool.compute_class else (TPU_LABEL, TPU_TOPOLOGY_LABEL)
        selected = (POOL_LABEL, NO_AUTO_PROVISIONING_LABEL, *required, *([OS_LABEL] if pool.windows else []))
        labels = {**node_of(pool, "").labels, POOL_LABEL: pool.name}
        return cls({key: labels[key] for key in selected if key in labels}, _tolerations([pool]), pool.runtime_class)

    @classmethod
    def of_class(cls, name: str, pools: Sequence[Pool]) -> Self:
        """Reaches any of the class's pools."""
        windows = {OS_LABEL: "windows"} if pools and all(pool.windows for pool in pools) else {}
        runtime = pools[0].runtime_class if pools and all(pool.runtime_class for pool in pools) else None
        return cls({COMPUTE_CLASS_LABEL: name, **windows}, _tolerations(pools), runtime)

    @property
    def affinity(self) -> dict[str, Any]:
        """An affinity to use in place of node_selector. It is required, since a mere preference wakes no pool."""
        terms = [{"key": key, "operator": "In", "values": [value]} for key, value in self.node_selector.items()]
        required = {"nodeSelectorTerms": [{"matchExpressions": terms}]}
        return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}

    def manifest(self) -> dict[str, Any]:
        """The placement as a Kubernetes manifest spells it."""
        runtime = {"runtimeClassName": self.runtime_class_name} if self.runtime_class_name else {}
        return {"nodeSelector": self.node_selector, "tolerations": self.tolerations, **runtime}

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def __iter__(self) -> Iterator[str]:
        return (key for key, value in vars(self).items() if value is not None)

    def __len__(self) -> int:
        return len(self.manifest())


def _tolerations(pools: Sequence[Pool]) -> list[dict[str, str]]:
    taints = dict.fromkeys(taint for pool in pools for taint in node_taints(pool))
    return [taint.toleration() for taint in taints]
