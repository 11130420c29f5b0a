"""The node that GKE makes from a pool, and whether system pods can run on it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from ..gke import labels as keys
from ..gke.allocatable import Allocatable
from ..gke.labels import Taint
from ..gke.system_workloads import Addons, SystemWorkload, node_agents
from .features import FEATURES
from .features.base import LiveNode
from .model import Pool

_ZONE_LABELS = (keys.ZONE_LABEL, "topology.gke.io/zone", "failure-domain.beta.kubernetes.io/zone")
_REGION_LABELS = (keys.REGION_LABEL, "failure-domain.beta.kubernetes.io/region")
_TOLERATED_BY_SOME = {keys.MANAGED_COMPONENTS_KEY, keys.CRITICAL_ADDONS_KEY, keys.ARM_TAINT.key, keys.GVISOR_TAINT.key}

ADDON_LABELS = (
    "addon.gke.io/node-local-dns-ds-ready",
    "cloud.google.com/gke-netd-ready",
    "node.kubernetes.io/masq-agent-ds-ready",
    "projectcalico.org/ds-ready",
)
"""Keys that follow from the cluster's add-ons, and so are alike on all of its Linux nodes."""
MODELLED_LABELS = frozenset({*_ZONE_LABELS, *_REGION_LABELS, *(key for each in FEATURES for key in each.label_keys)})
"""Keys that follow from the pool: a node has one exactly where `node_of` gives it."""


@dataclass(frozen=True)
class PoolNode:
    labels: Mapping[str, str]  # All but its hostname.
    taints: tuple[Taint, ...]
    allocatable: Mapping[str, str]  # Without cpu and memory for a machine type that our table lacks.


def node_of(pool: Pool, zone: str, addons: Addons | None = None) -> PoolNode:
    """A new node of the pool. Without `addons` it lacks the ADDON_LABELS."""
    labels: dict[str, object] = dict.fromkeys(_ZONE_LABELS, zone) | dict.fromkeys(_REGION_LABELS, keys.region_of(zone))
    if addons and not pool.windows:
        labels |= zip(ADDON_LABELS, (addons.node_local_dns, True, addons.calico, addons.calico), strict=True)
    for feature in FEATURES:
        labels |= feature.labels(pool)
    present = {key: value for key, value in labels.items() if value is not None and value is not False}
    return PoolNode(
        {key: "true" if value is True else str(value) for key, value in present.items()},
        node_taints(pool),
        {name: amount for feature in FEATURES for name, amount in feature.resources(pool).items()},
    )


def pool_from_node(labels: Mapping[str, str], taints: Iterable[Taint], allocatable: Mapping[str, int]) -> Pool:
    """The pool that a running node shows. `allocatable` is in whole numbers, as `Node.allocatable()` gives it.

    What no node shows has its default: the limits, zones, disk size, attached SSDs and the user's own labels.
    """
    node = LiveNode(labels, tuple(taints), allocatable)
    pool = Pool(**{name: value for feature in FEATURES for name, value in feature.from_node(node).items()})
    return without_gke_taints(pool)


def without_gke_taints(pool: Pool) -> Pool:
    """The pool without the taints that GKE adds itself, which GKE refuses in a request."""
    return replace(pool, taints=tuple(taint for taint in pool.taints if taint not in gke_taints(pool)))


def gke_taints(pool: Pool) -> tuple[Taint, ...]:
    """The taints that GKE adds itself."""
    return tuple(taint for feature in FEATURES for taint, added in feature.taints(pool).items() if added)


def node_taints(pool: Pool) -> tuple[Taint, ...]:
    """Every taint on the pool's nodes."""
    return tuple(dict.fromkeys((*pool.taints, *gke_taints(pool))))


def agents_on(pool: Pool, addons: Addons) -> list[SystemWorkload]:
    """GKE's own pods on each node. None on Windows, where the node's reserve already covers them."""
    return [] if pool.windows else node_agents(addons, gpu=pool.gpu is not None)


def left_for_pods(pool: Pool, addons: Addons) -> Allocatable | None:
    """What one node has left beside GKE's own pods. None for a machine type that our table lacks."""
    node, agents = pool.allocatable(), agents_on(pool, addons)
    return node and Allocatable(
        max(0, node.cpu_milli - sum(agent.cpu_milli for agent in agents)),
        max(0, node.memory_mib - sum(agent.memory_mib for agent in agents)),
    )


def keeps_system_pods_off(taints: Iterable[Taint]) -> bool:
    """Whether none of GKE's Deployments can land on a node with these taints."""
    return any(taint.repels and taint.key not in _TOLERATED_BY_SOME for taint in taints)
