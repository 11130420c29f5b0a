"""Rebuild components/gke/data/prices.json from a newer price list.

    python -m scripts.renew_prices pricing.yml

pricing.yml is the file of that name in Cyclenerd/google-cloud-pricing-cost-calculator. Google
prices a machine by its vCPUs, memory, GPUs and local SSDs, so a few rates for each family and
region reproduce the whole list. A family that the rates do not fit is split by series, and a
series by type. The rates must hold every price to 0.01%.

If it lists machine types that it does not know, add them to machines.json and run it again. A type
with a new GPU also needs a line in gke/machines.py. Then check the fee, NAT and attached GPUs in
gke/prices.py against Google's price pages, and update the date in docs/cost.md and the prices that
tests start their sums from: `make test` names those that moved.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from components.gke.machines import Machine, machine, machine_names
from components.gke.prices import billed_amounts, rate_keys
from components.gke.tables import FOLDER

TOLERANCE = 1e-4
_DISKS = {"hdd": "pd-standard", "balanced": "pd-balanced", "ssd": "pd-ssd", "local": "local-ssd"}
_PLANS = {"onDemand": "hour", "spot": "hour_spot"}

Vector = list[float]
Prices = dict[Machine, dict[str, dict[str, float]]]
"""For each machine and region, the list's `hour` and `hour_spot`."""
Rates = dict[str, list[Vector | None]]
"""For each plan, the rates of each region in the table's order."""


def build_table(price_list: dict[str, Any]) -> dict[str, Any]:
    compute = price_list["compute"]
    prices: Prices = {
        known: listed["cost"]
        for name, listed in sorted(compute["instance"].items())
        if (known := machine(name)) and not known.custom and listed.get("cost")
    }
    disks = {ours: compute["storage"][theirs]["cost"] for theirs, ours in _DISKS.items()}
    regions = sorted({region for costs in prices.values() for region in costs})
    rates = dict(_fit_groups(prices, regions, depth=0))
    priced = {each.name for each in prices}
    return {
        "credit": "Fitted to Cyclenerd/google-cloud-pricing-cost-calculator, Apache-2.0",
        "date": f"{datetime.fromtimestamp(price_list['about']['timestamp'], UTC):%Y-%m-%d}",
        "regions": regions,
        "unpriced": [
            name for name in machine_names() if name not in priced and any(key in rates for key in rate_keys(name))
        ],
        "disks": {disk: [costs.get(region, {}).get("month") for region in regions] for disk, costs in disks.items()},
        "rates": rates,
    }


def _fit_groups(prices: Prices, regions: list[str], depth: int) -> Iterator[tuple[str, Rates]]:
    """Rates for the widest groups that they fit: families, then series, then single types."""
    groups: dict[str, Prices] = defaultdict(dict)
    for each, costs in prices.items():
        # A shared core is billed as a fraction of a vCPU, so it fits no family's rates.
        key = each.name if each.shared_core else rate_keys(each.name)[-1 - depth]
        groups[key][each] = costs
    for key, group in groups.items():
        if rates := _fit_group(group, regions):
            yield key, rates
        else:
            yield from _fit_groups(group, regions, depth + 1)


def _fit_group(group: Prices, regions: list[str]) -> Rates | None:
    amounts = [billed_amounts(each) for each in group]
    rates: Rates = {plan: [] for plan in _PLANS}
    for plan, field in _PLANS.items():
        for region in regions:
            hourly = [costs.get(region, {}).get(field) or 0.0 for costs in group.values()]
            if not any(hourly):
                rates[plan].append(None)
            elif all(hourly) and (fitted := _fit(amounts, hourly)):
                rates[plan].append(fitted)
            else:
                return None
    return rates


def _fit(amounts: Sequence[Sequence[float]], hourly: Vector) -> Vector | None:
    """The rates with the least relative error, or None where they miss a price."""
    rows = [[amount / price for amount in row] for row, price in zip(amounts, hourly, strict=True)]
    rates = [float(f"{rate:.5g}") or 0 for rate in _solve_for_ones(rows)]
    if any(abs(_dot(row, rates) - 1) > TOLERANCE for row in rows):
        return None
    while not rates[-1]:
        rates.pop()
    return rates


def _solve_for_ones(rows: list[Vector]) -> Vector:
    """Least squares by Gram-Schmidt. A column that earlier ones explain gets the rate 0."""
    width = len(rows[0])
    basis: list[tuple[Vector, Vector]] = []
    for index, column in enumerate(zip(*rows, strict=True)):
        rest, recipe = list(column), [float(other == index) for other in range(width)]
        for axis, axis_recipe in basis:
            share = _dot(rest, axis) / _dot(axis, axis)
            rest, recipe = _less(rest, share, axis), _less(recipe, share, axis_recipe)
        if _dot(rest, rest) > 1e-12 * _dot(column, column):
            basis.append((rest, recipe))
    return [sum(sum(axis) / _dot(axis, axis) * recipe[index] for axis, recipe in basis) for index in range(width)]


def _dot(left: Sequence[float], right: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(left, right, strict=True))


def _less(vector: Vector, times: float, other: Vector) -> Vector:
    return [a - times * b for a, b in zip(vector, other, strict=True)]


def as_text(table: dict[str, Any]) -> str:
    """JSON with a line for each group and disk, so that a renewal gives a readable diff."""

    def lines(entries: dict[str, Any], depth: int) -> str:
        rows = [
            f"{'  ' * depth}{json.dumps(key)}: "
            + (lines(value, depth + 1) if isinstance(value, dict) else json.dumps(value, separators=(",", ":")))
            for key, value in entries.items()
        ]
        return "{\n" + ",\n".join(rows) + f"\n{'  ' * (depth - 1)}}}"

    return lines(table, 1) + "\n"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Rebuild the price table from a pricing.yml.")
    parser.add_argument("price_list", type=Path, metavar="pricing.yml")
    parser.add_argument("--output", type=Path, default=FOLDER / "prices.json")
    options = parser.parse_args(arguments)
    try:
        price_list = yaml.load(options.price_list.read_bytes(), yaml.CSafeLoader)
        table = build_table(price_list)
    except (OSError, yaml.YAMLError, KeyError, TypeError) as problem:
        parser.error(f"{options.price_list} is not the calculator's pricing.yml: {problem!r}")
    options.output.write_text(as_text(table), encoding="utf-8")
    print(f"Wrote the prices of {table['date']} for {len(table['regions'])} regions.")
    if new := [name for name in price_list["compute"]["instance"] if machine(name) is None]:
        print(f"To price these too, add them to machines.json and run again: {', '.join(new)}")


if __name__ == "__main__":
    main()
