"""What pools and a cluster cost in a month, idle and full, in US dollars at list prices."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..gke import prices
from ..nodepool.limits import AUTO_PROVISIONED, ClusterLimits, most_of
from ..nodepool.model import Pool
from ..nodepool.warm import Window
from .ceiling import ceiling
from .node_price import NodePrice, node_price


@dataclass(frozen=True)
class Monthly:
    """Dollars a month with no work, and with every pool at its maximum. None is unknown."""

    minimum: float | None
    maximum: float | None


@dataclass(frozen=True)
class Cost:
    pools: Mapping[str, Monthly]
    auto_provisioned: Monthly | None
    """If no pool grew. The limits hold for all together, so the total is less than the sum of its parts."""
    auto_provisioned_price: NodePrice
    """The same, with its estimates and the prices that it lacks."""
    nodes: Monthly
    """All nodes, auto-provisioned ones included."""
    fee: Monthly
    nat: Monthly
    total: Monthly
    known_min: float
    """The total without the parts that have no price, so a lower bound. Likewise known_max."""
    known_max: float
    known_max_by_pool: Mapping[str, float]
    unknown: Mapping[str, str]
    """By pool, the price that we lack."""
    estimates: tuple[str, ...]
    """A sentence for each price that stands in for one that we lack."""
    basis: str
    """One sentence with the prices' date and what is left out."""


def node_monthly(pool: Pool, region: str) -> float | None:
    """One node with its GPUs, local SSDs and boot disk. None where a price is unknown."""
    return node_price(pool, region).monthly


def cluster_cost(
    pools: Mapping[str, Pool],
    region: str,
    *,
    fee: bool,
    nat: bool,
    limits: ClusterLimits | None = None,
    warm: Mapping[str, Window] | None = None,
) -> Cost:
    """Totals the cost of a cluster and its pools, for the preview, `check` and `review`.

    `fee` says whether the cluster is this stack's to pay for, and so its auto-provisioned nodes. Likewise `nat`.
    """
    declared, warm = list(pools.values()), warm or {}
    pools = dict(zip(pools, limits.capped(declared), strict=True)) if limits else pools
    nodes = {name: node_price(pool, region) for name, pool in pools.items()}
    by_pool = {name: pool_monthly(pool, nodes[name].monthly, warm.get(name)) for name, pool in pools.items()}
    known = {name: pool_monthly(pool, nodes[name].known, warm.get(name)) for name, pool in pools.items()}
    all_nodes, known_nodes, auto = total(*by_pool.values()), total(*known.values()), None
    if limits and fee:
        most = ceiling(declared, limits, region)
        nodes[AUTO_PROVISIONED.name], auto = most.auto_provisioned, Monthly(0.0, most.auto_provisioned.monthly)
        at_minimums = sum(pool.min_nodes * nodes[name].known for name, pool in pools.items())
        known_nodes = Monthly(known_nodes.minimum, at_minimums + most.with_pools)
        priced = None not in (all_nodes.maximum, auto.maximum)
        all_nodes = Monthly(all_nodes.minimum, known_nodes.maximum if priced else None)
    cluster_fee = fee_monthly() if fee else Monthly(0.0, 0.0)
    most_nodes = most_of([*declared, AUTO_PROVISIONED] if limits else declared, limits, lambda _: 1)
    fewest_nodes = sum(_idle_nodes(pool, warm.get(name)) for name, pool in pools.items())
    gateway = _nat_monthly(fewest_nodes, most_nodes) if nat else Monthly(0.0, 0.0)
    known_total = total(known_nodes, cluster_fee, gateway)
    return Cost(
        pools=by_pool,
        auto_provisioned=auto,
        auto_provisioned_price=nodes.get(AUTO_PROVISIONED.name, NodePrice()),
        nodes=all_nodes,
        fee=cluster_fee,
        nat=gateway,
        total=total(all_nodes, cluster_fee, gateway),
        known_min=known_total.minimum or 0.0,
        known_max=known_total.maximum or 0.0,
        known_max_by_pool={name: part.maximum or 0.0 for name, part in known.items()},
        unknown={name: "; ".join(node.unknown) for name, node in nodes.items() if node.unknown},
        estimates=tuple(dict.fromkeys(note for node in nodes.values() for note in node.estimates)),
        basis=basis(),
    )


def pool_monthly(pool: Pool, a_node: float | None, warm: Window | None = None) -> Monthly:
    """What a pool costs. No nodes cost nothing, even if the price of one is unknown."""

    def times(count: float) -> float | None:
        return 0.0 if count == 0 else None if a_node is None else count * a_node

    return Monthly(times(_idle_nodes(pool, warm)), times(pool.max_nodes))


def _idle_nodes(pool: Pool, warm: Window | None) -> float:
    """How many nodes the pool has with no work, on average."""
    always = max(pool.min_nodes, min(pool.spare, pool.max_nodes))
    if warm is None:
        return always
    in_window = max(always, min(max(warm.nodes, warm.spare), pool.max_nodes))
    return always + (in_window - always) * warm.hours_a_month / prices.HOURS_A_MONTH


def fee_monthly() -> Monthly:
    fee = prices.CLUSTER_FEE_HOURLY * prices.HOURS_A_MONTH
    return Monthly(fee, fee)


def _nat_monthly(fewest_nodes: float, most_nodes: int) -> Monthly:
    def gateway(nodes: float) -> float:
        return min(nodes * prices.NAT_HOURLY_A_NODE, prices.NAT_HOURLY_MOST) * prices.HOURS_A_MONTH

    return Monthly(gateway(fewest_nodes), gateway(most_nodes))


def total(*parts: Monthly) -> Monthly:
    """The sum, which is unknown where any part is."""

    def add(amounts: list[float | None]) -> float | None:
        return None if None in amounts else sum((amount or 0.0 for amount in amounts), 0.0)

    return Monthly(add([part.minimum for part in parts]), add([part.maximum for part in parts]))


def basis() -> str:
    return (
        f"List prices of {prices.prices_date()} in US dollars at {prices.HOURS_A_MONTH} hours a month, "
        "without discounts, the free-tier credit, traffic, IP addresses, load balancers, volumes or logs."
    )
