"""What pools and a cluster cost in a month, idle and full, in US dollars at list prices."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..gke import prices
from ..gke.machines import Machine, machine, needs_hyperdisk
from ..gke.pools import PoolSpec

_LOCAL_SSD_GIB = 375


@dataclass(frozen=True)
class Monthly:
    """With every pool at its minimum, and at its maximum. None is unknown."""

    minimum: float | None
    maximum: float | None


@dataclass(frozen=True)
class NodePrice:
    """A month of one node, or of one of its parts."""

    known: float = 0.0
    """The sum of the parts that have a price, estimated ones included."""
    unknown: tuple[str, ...] = ()
    estimates: tuple[str, ...] = ()

    @property
    def monthly(self) -> float | None:
        return None if self.unknown else self.known

    def __add__(self, other: "NodePrice") -> "NodePrice":
        return NodePrice(self.known + other.known, self.unknown + other.unknown, self.estimates + other.estimates)


@dataclass(frozen=True)
class Cost:
    pools: Mapping[str, Monthly]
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


def node_monthly(pool: PoolSpec, region: str) -> float | None:
    """One node with its GPUs, local SSDs and boot disk. None where a price is unknown."""
    return node_price(pool, region).monthly


def node_price(pool: PoolSpec, region: str) -> NodePrice:
    if region not in prices.regions():
        return NodePrice(unknown=(f"no prices for the region {region}",))
    shape = machine(pool.machine_type)
    if shape is None:
        return NodePrice(unknown=(f"no price for {pool.machine_type}",)) + _boot_disk(pool, region)
    return (
        _machine(pool, shape, region)
        + _attached_gpus(pool, shape, region)
        + _attached_ssds(pool, shape, region)
        + _boot_disk(pool, region)
    )


def cluster_cost(pools: Mapping[str, PoolSpec], region: str, *, fee: bool, nat: bool) -> Cost:
    """`fee` and `nat` say whether the cluster and the NAT gateway are this stack's to pay for."""
    nodes = {name: node_price(pool, region) for name, pool in pools.items()}
    by_pool = {name: pool_monthly(pool, nodes[name].monthly) for name, pool in pools.items()}
    cluster_fee = fee_monthly() if fee else Monthly(0.0, 0.0)
    fewest = sum(pool.min_nodes for pool in pools.values())
    most = sum(pool.max_nodes for pool in pools.values())
    gateway = nat_monthly(fewest, most) if nat else Monthly(0.0, 0.0)
    known = {name: pool_monthly(pool, nodes[name].known) for name, pool in pools.items()}
    known_total = total(*known.values(), cluster_fee, gateway)
    return Cost(
        pools=by_pool,
        fee=cluster_fee,
        nat=gateway,
        total=total(*by_pool.values(), cluster_fee, gateway),
        known_min=known_total.minimum or 0.0,
        known_max=known_total.maximum or 0.0,
        known_max_by_pool={name: part.maximum or 0.0 for name, part in known.items()},
        unknown={name: "; ".join(node.unknown) for name, node in nodes.items() if node.unknown},
        estimates=tuple(dict.fromkeys(note for node in nodes.values() for note in node.estimates)),
        basis=basis(),
    )


def pool_monthly(pool: PoolSpec, a_node: float | None) -> Monthly:
    """No nodes cost nothing, whatever the price of one."""

    def times(count: int) -> float | None:
        return 0.0 if count == 0 else None if a_node is None else count * a_node

    return Monthly(times(pool.min_nodes), times(pool.max_nodes))


def fee_monthly() -> Monthly:
    fee = prices.CLUSTER_FEE_HOURLY * prices.HOURS_A_MONTH
    return Monthly(fee, fee)


def nat_monthly(fewest_nodes: int, most_nodes: int) -> Monthly:
    def gateway(nodes: int) -> float:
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


def _machine(pool: PoolSpec, shape: Machine, region: str) -> NodePrice:
    hourly = prices.machine_hourly(shape, region, spot=pool.spot)
    if hourly is None:
        kind = "Spot price" if pool.spot else "price"
        return NodePrice(unknown=(f"no {kind} for {shape.name} in {region}",))
    note = "Custom machine types are estimated from their family's rates."
    return NodePrice(hourly * prices.HOURS_A_MONTH, estimates=(note,) if shape.custom else ())


def _attached_gpus(pool: PoolSpec, shape: Machine, region: str) -> NodePrice:
    if pool.gpu is None or shape.gpu_type:
        return NodePrice()
    hourly = prices.ATTACHED_GPU_HOURLY.get(pool.gpu.type)
    if hourly is None:
        return NodePrice(unknown=(f"no price for the GPU {pool.gpu.type}",))
    notes = {
        "GPUs attached to Spot nodes are counted at the on-demand price, and will cost less.": pool.spot,
        "Attached GPUs are counted at their US price, and may cost more here.": not region.startswith("us-"),
    }
    return NodePrice(
        hourly * pool.gpu.count * prices.HOURS_A_MONTH,
        estimates=tuple(note for note, applies in notes.items() if applies),
    )


def _attached_ssds(pool: PoolSpec, shape: Machine, region: str) -> NodePrice:
    # A pool on a type with built-in SSDs declares those same SSDs.
    if not pool.local_ssds or shape.local_ssd_gib:
        return NodePrice()
    note = "Local SSDs attached to Spot nodes are counted at the on-demand price, and will cost less."
    ssds = _disk("local-ssd", pool.local_ssds * _LOCAL_SSD_GIB, region)
    return ssds + NodePrice(estimates=(note,) if pool.spot else ())


def _boot_disk(pool: PoolSpec, region: str) -> NodePrice:
    default = "hyperdisk-balanced" if needs_hyperdisk(pool.machine_type) else "pd-balanced"
    disk_type = pool.disk_type or default
    if disk_type != "hyperdisk-balanced":
        return _disk(disk_type, pool.disk_size_gb, region)
    note = "Hyperdisk boot disks are counted at the price of pd-balanced."
    return _disk("pd-balanced", pool.disk_size_gb, region) + NodePrice(estimates=(note,))


def _disk(disk_type: str, gib: int, region: str) -> NodePrice:
    price = prices.disk_gib_monthly(disk_type, region)
    if price is None:
        return NodePrice(unknown=(f"no price for {disk_type} disks in {region}",))
    return NodePrice(price * gib)
