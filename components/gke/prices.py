"""Google's list prices in US dollars, with no discounts. A price that we lack is None.

data/prices.json holds hourly rates for a vCPU, a GiB of memory, a GPU and a GiB of local SSD, by
family and region. scripts/renew_prices.py writes it.
"""

from .machines import Machine, extended_memory_mib, family
from .tables import table

HOURS_A_MONTH = 730
CLUSTER_FEE_HOURLY = 0.10
NAT_HOURLY_A_NODE = 0.0014
NAT_HOURLY_MOST = 0.0448
ATTACHED_GPU_HOURLY = {
    "nvidia-tesla-t4": 0.35,
    "nvidia-tesla-p4": 0.60,
    "nvidia-tesla-p100": 1.46,
    "nvidia-tesla-v100": 2.48,
}
"""On demand in the US, for a GPU attached to an N1."""
WINDOWS_HOURLY_A_VCPU = 0.046
"""The licence, which is the same in every region and for Spot."""

# The price list has no custom types, so these three are estimates from Google's usual terms.
_CUSTOM_PREMIUM = 1.05
_EXTENDED_MEMORY_PREMIUM = 2.25
_BILLED_SHARED_VCPUS = {"micro": 0.25, "small": 0.5, "medium": 1.0}


def prices_date() -> str:
    """The day of the price list, as YYYY-MM-DD."""
    return str(table("prices")["date"])


def regions() -> list[str]:
    """Every region that has prices."""
    return list(table("prices")["regions"])


def machine_hourly(machine: Machine, region: str, *, spot: bool = False) -> float | None:
    """A machine with its built-in GPUs and local SSDs."""
    prices = table("prices")
    key = next((key for key in rate_keys(machine.name) if key in prices["rates"]), None)
    if key is None or machine.name in prices["unpriced"] or region not in prices["regions"]:
        return None
    rates = prices["rates"][key]["spot" if spot else "onDemand"][prices["regions"].index(region)]
    if rates is None:
        return None
    # The table leaves out trailing rates of zero.
    amounts = billed_amounts(machine)
    return float(sum(rate * amount for rate, amount in zip(rates, amounts, strict=False)))


def disk_gib_monthly(disk_type: str, region: str) -> float | None:
    """A GiB of pd-standard, pd-balanced, pd-ssd or local-ssd."""
    prices = table("prices")
    if disk_type not in prices["disks"] or region not in prices["regions"]:
        return None
    price: float | None = prices["disks"][disk_type][prices["regions"].index(region)]
    return price


def rate_keys(name: str) -> tuple[str, str, str]:
    """Where a type's rates may be filed, narrowest first: its name, its series, its family."""
    return name, "-".join(name.split("-")[:2]), family(name)


def billed_amounts(machine: Machine) -> tuple[float, float, float, float]:
    """The vCPUs, GiB of memory, GPUs and GiB of local SSD that the rates apply to."""
    vcpus, gib = float(machine.vcpus), machine.memory_mib / 1024
    if machine.custom:
        if machine.shared_core:
            vcpus = _BILLED_SHARED_VCPUS[machine.name.split("-")[2]]
        extended_gib = extended_memory_mib(machine) / 1024
        vcpus *= _CUSTOM_PREMIUM
        gib = (gib - extended_gib) * _CUSTOM_PREMIUM + extended_gib * _EXTENDED_MEMORY_PREMIUM
    return vcpus, gib, machine.gpu_count, machine.local_ssd_gib
