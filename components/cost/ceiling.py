"""The most that nodes can cost in a month under the limits of a cluster with auto-provisioning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from ..gke.hardware import ATTACHED_GPUS
from ..gke.machines import machine_names
from ..nodepool.limits import AUTO_PROVISIONED, CPU, MEMORY, ClusterLimits, counted_resources
from ..nodepool.model import Gpu, Pool, Provisioning
from ..nodepool.provider import from_provider
from .node_price import NodePrice, node_price

_GENERAL_FAMILIES = ("n2", "n4", "e2")  # The first that the region has sets the rates.


@dataclass(frozen=True)
class Ceiling:
    """The most that a cluster's limits let it cost, beyond what the pools cost at their minimums."""

    auto_provisioned: NodePrice  # If no pool grew.
    with_pools: float  # The known part, for any mix of the two.


def ceiling(pools: Sequence[Pool], limits: ClusterLimits, region: str) -> Ceiling:
    """Prices all that the limits allow at fixed rates, and adds what each pool's nodes cost above those rates."""
    spare = {name: max(0.0, left) for name, left in limits.spare(pools).items()}
    general = _general_rates(region)
    rates: dict[str, float] = {}
    if general is None or not {CPU, MEMORY} <= spare.keys():
        reason = f"no prices for the region {region}" if general is None else "no limits are known"
        auto = NodePrice(unknown=(reason,))
    else:
        family, rates = general
        note = f"Auto-provisioned nodes are estimated at {family}'s rates, and each GPU at its dearest machine's."
        auto = NodePrice(sum(rates[name] * spare[name] for name in (CPU, MEMORY)), estimates=(note,))
        for name in limits.accelerators:
            auto += _accelerators(name, spare, rates, region, pools)
    above_rates = sum(
        max(0, pool.max_nodes - pool.min_nodes) * max(0.0, node_price(pool, region).known - _at(rates, pool))
        for pool in limits.capped(pools)
    )
    return Ceiling(auto, auto.known + above_rates)


def _general_rates(region: str) -> tuple[str, dict[str, float]] | None:
    """The monthly prices of a vCPU, with its share of a boot disk, and of a GB of memory."""
    for family in _GENERAL_FAMILIES:
        nodes = [replace(AUTO_PROVISIONED, machine_type=f"{family}-{kind}-4") for kind in ("standard", "highmem")]
        standard, highmem = (node_price(node, region).monthly for node in nodes)
        if standard and highmem:
            a_gb = (highmem - standard) / 16  # They have 16 and 32 GB.
            return family, {CPU: (standard - 16 * a_gb) / 4, MEMORY: a_gb}
    return None


def _accelerators(
    name: str, spare: Mapping[str, float], rates: dict[str, float], region: str, pools: Sequence[Pool]
) -> NodePrice:
    """What the GPUs or TPUs of one type add to their machines' CPU and memory. Their rate joins `rates`."""
    # GKE may make on-demand nodes, so a price that is stated for cheaper terms bounds nothing.
    stated = (pool for pool in pools if pool.hourly_price and pool.provisioning is Provisioning.ON_DEMAND)
    alike = (pool for pool in stated if {CPU, MEMORY, name} <= counted_resources(pool).keys())
    nodes = (*_accelerator_nodes().get(name, ()), *alike)
    offers = [(node, price) for node in nodes if (price := node_price(node, region).monthly)]
    if not offers:
        return NodePrice(unknown=(f"no price for {name} in {region}",) if spare[name] else ())
    uses = [counted_resources(node) for node, _ in offers]
    extras = (max(0.0, price - _at(rates, node)) for node, price in offers)
    rates[name] = max(extra / used[name] for extra, used in zip(extras, uses, strict=True))
    # The limits on CPU and memory may run out first.
    most = max(used[name] * min(spare[each] / used[each] for each in (CPU, MEMORY, name)) for used in uses)
    return NodePrice(rates[name] * most)


@cache
def _accelerator_nodes() -> dict[str, list[Pool]]:
    """By type of GPU or TPU, a node of each machine type that has it."""
    attached = (replace(AUTO_PROVISIONED, machine_type="n1-standard-1", gpu=Gpu(name, 1)) for name in ATTACHED_GPUS)
    names = (name for name in machine_names() if name.startswith(("a", "g", "ct", "tpu")))
    nodes: dict[str, list[Pool]] = {}
    for node in (*attached, *(from_provider({"nodeConfig": {"machineType": name}}) for name in names)):
        for accelerator in counted_resources(node).keys() - {CPU, MEMORY}:
            nodes.setdefault(accelerator, []).append(node)
    return nodes


def _at(rates: Mapping[str, float], node: Pool) -> float:
    return sum(rates.get(name, 0.0) * amount for name, amount in counted_resources(node).items())
