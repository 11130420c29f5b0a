"""What one node costs in a month, in US dollars: at the price that its pool states, or else at list prices."""

from dataclasses import dataclass

from ..gke import hardware, prices
from ..gke.machines import Machine, machine
from ..nodepool.model import Pool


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


def node_price(pool: Pool, region: str) -> NodePrice:
    if pool.hourly_price is not None:
        note = "A pool that states an hourlyPrice is counted at that, and not at list prices."
        return NodePrice(pool.hourly_price * prices.HOURS_A_MONTH, estimates=(note,))
    if region not in prices.regions():
        return NodePrice(unknown=(f"no prices for the region {region}",))
    known = machine(pool.machine_type)
    if host := hardware.tpu_host(pool.machine_type):
        return _tpu_host(pool, host) + boot_disk_price(pool, region)
    if known is None:
        return NodePrice(unknown=(f"no price for {pool.machine_type}",)) + boot_disk_price(pool, region)
    return (
        _machine(pool, known, region)
        + _attached_gpus(pool, known, region)
        + _attached_ssds(pool, known, region)
        + boot_disk_price(pool, region)
        + _licence(pool, known)
    )


def _machine(pool: Pool, known: Machine, region: str) -> NodePrice:
    hourly = prices.machine_hourly(known, region, spot=pool.spot)
    if hourly is None:
        kind = "Spot price" if pool.spot else "price"
        return NodePrice(unknown=(f"no {kind} for {known.name} in {region}",))
    note = "Custom machine types are estimated from their family's rates."
    return NodePrice(hourly * prices.HOURS_A_MONTH, estimates=(note,) if known.custom else ())


def _tpu_host(pool: Pool, host: hardware.TpuHost) -> NodePrice:
    notes = {
        "TPUs are counted at an undated US price, from GKE's autoscaler.": True,
        "Spot TPUs are counted at the on-demand price, and will cost less.": pool.spot,
    }
    estimates = tuple(note for note, applies in notes.items() if applies)
    return NodePrice(host.us_hourly * prices.HOURS_A_MONTH, estimates=estimates)


def _licence(pool: Pool, known: Machine) -> NodePrice:
    if not pool.windows:
        return NodePrice()
    note = f"Windows nodes include a licence, at an undated ${prices.WINDOWS_HOURLY_A_VCPU} a vCPU-hour."
    return NodePrice(prices.WINDOWS_HOURLY_A_VCPU * known.vcpus * prices.HOURS_A_MONTH, estimates=(note,))


def _attached_gpus(pool: Pool, known: Machine, region: str) -> NodePrice:
    if pool.gpu is None or known.gpu_type:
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


def _attached_ssds(pool: Pool, known: Machine, region: str) -> NodePrice:
    # A pool on a type with built-in SSDs declares those same SSDs.
    if not pool.all_ssds or known.local_ssd_gib:
        return NodePrice()
    note = "Local SSDs attached to Spot nodes are counted at the on-demand price, and will cost less."
    ssds = _disk("local-ssd", pool.all_ssds * hardware.local_ssd_gib(known.name), region)
    return ssds + NodePrice(estimates=(note,) if pool.spot else ())


def boot_disk_price(pool: Pool, region: str) -> NodePrice:
    disk_type = pool.disk_type or hardware.default_disk_type(pool.machine_type) or "pd-balanced"
    if disk_type != "hyperdisk-balanced":
        return _disk(disk_type, pool.disk_size_gb, region)
    note = "Hyperdisk boot disks are counted at the price of pd-balanced."
    return _disk("pd-balanced", pool.disk_size_gb, region) + NodePrice(estimates=(note,))


def _disk(disk_type: str, gib: int, region: str) -> NodePrice:
    price = prices.disk_gib_monthly(disk_type, region)
    if price is None:
        return NodePrice(unknown=(f"no price for {disk_type} disks in {region}",))
    return NodePrice(price * gib)
