"""Kubernetes quantities as whole numbers: CPU in millicores, everything else in units."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

from ..common.errors import InputError

CPU = "cpu"
MEMORY = "memory"
PODS = "pods"
EPHEMERAL_STORAGE = "ephemeral-storage"

Quantity = str | int | float
Amounts = dict[str, int]

_QUANTITY = re.compile(r"(\+?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:[eE][-+]?\d{1,2})?)([a-zA-Z]*)")
_SUFFIXES = {
    **{name: Fraction(1000) ** power for power, name in enumerate(("n", "u", "m", ""), -3)},
    **{name: Fraction(1000) ** power for power, name in enumerate("kMGTPE", 1)},
    **{f"{name}i": Fraction(1024) ** power for power, name in enumerate("KMGTPE", 1)},
}


@lru_cache(maxsize=8192)
def amount(resource: str, quantity: Quantity) -> int:
    """Parse a quantity, rounding up as the scheduler does. It must fit the scheduler's 64 bits.

    The Kubernetes client has a parser, but importing it takes longer than a whole diagnosis.
    """
    match = _QUANTITY.fullmatch(str(quantity))
    if not match or match[2] not in _SUFFIXES:
        raise InputError(
            f"{quantity!r:.60} is not a quantity of {resource!r:.60}. Write it as Kubernetes does, such as 250m or 2Gi."
        )
    value = math.ceil(Fraction(match[1]) * _SUFFIXES[match[2]] * (1000 if resource == CPU else 1))
    if value > 2**63:
        raise InputError(
            f"{quantity!r:.60} is too large for a quantity of {resource!r:.60}. Check its digits and unit."
        )
    return value


def amounts(quantities: Mapping[str, Quantity]) -> Amounts:
    return {resource: amount(resource, quantity) for resource, quantity in quantities.items()}


def mebibytes(size: int) -> int:
    return math.ceil(size / 2**20)


def describe(resource: str, value: int) -> str:
    """An amount with its resource, such as `20m CPU` or `512Mi memory`."""
    if resource == CPU:
        return f"{value}m CPU"
    if resource in (MEMORY, EPHEMERAL_STORAGE) or resource.startswith("hugepages-"):
        size = f"{value / 2**30:.1f}Gi" if value >= 10 * 2**30 else f"{mebibytes(value)}Mi"
        return f"{size} {resource}"
    if resource == PODS:
        return f"{value} pod slot{'' if value == 1 else 's'}"
    return f"{value} {resource}"
