"""Holds a stack's cost to `maxMonthlyCost`. What has no price could cost anything, so it never passes."""

from collections.abc import Iterator

from ..common.text import dollars
from ..cost.totals import Cost
from ..gke.labels import SYSTEM_POOL, region_of
from ..gke.prices import regions
from ..nodepool.limits import AUTO_PROVISIONED
from ..settings.models import ClusterSettings
from ..settings.problems import Problem
from .auto_provisioning import limits_path

_MOST_NAMED = 5


def cost_limit_problem(settings: ClusterSettings, cost: Cost) -> Problem | None:
    limit = settings.max_monthly_cost
    if limit is None:
        return None
    if cost.known_max > limit:
        return Problem(("maxMonthlyCost",), _excess(settings, cost, limit))
    if fixes := " ".join(_missing_prices(settings, cost)):
        return Problem(("maxMonthlyCost",), f"cannot be enforced. {fixes} Or remove the limit.")
    return None


def _excess(settings: ClusterSettings, cost: Cost, limit: float) -> str:
    drivers: list[str] = []
    excess = cost.known_max - limit
    for name, amount in sorted(cost.known_max_by_pool.items(), key=lambda pool: -pool[1]):
        if amount and (excess > 0 or amount >= cost.known_max / 5):
            drivers.append(f"{name} ({dollars(amount)})")
            excess -= amount
    when, lower = "every pool full", f"maxNodes on {', '.join(drivers) or 'the pools'}"
    if cost.auto_provisioned:
        when, lower = "all the nodes that auto-provisioning allows", _limits(settings)
    return (
        f"with {when} a month costs {'at least ' if cost.unknown else ''}{dollars(cost.known_max)}, "
        f"over the limit of {dollars(limit)}. Lower {lower}, or raise the limit."
    )


def _missing_prices(settings: ClusterSettings, cost: Cost) -> Iterator[str]:
    """What lacks a price, and how to give it one. A pool that can have no node needs none."""
    if unpriced := [name for name, monthly in cost.pools.items() if monthly.maximum is None]:
        keys = ["systemPool" if name == SYSTEM_POOL else f"pools.{name}" for name in unpriced]
        if len(keys) > _MOST_NAMED:
            keys[_MOST_NAMED:] = [f"{len(keys) - _MOST_NAMED} more"]
        yield (
            f"The list has {cost.unknown[unpriced[0]]}. Add hourlyPrice, the US dollars that one node costs an hour, "
            f"to {', '.join(keys)}."
        )
    if cost.auto_provisioned and cost.auto_provisioned.maximum is None:
        fix = f"Take that type out of {_limits(settings)}, or state hourlyPrice on an on-demand pool that has it."
        fix = fix if region_of(settings.location) in regions() else "Turn auto-provisioning off."
        yield f"Auto-provisioned nodes have {cost.unknown[AUTO_PROVISIONED.name]}. {fix}"


def _limits(settings: ClusterSettings) -> str:
    return ".".join(map(str, limits_path(settings)))
