"""Logs a plan's warnings, and asks Google whether each zone offers the machine types that the plan puts there."""

from collections import defaultdict
from collections.abc import Container, Iterator
from typing import TypeVar

import pulumi

from ..common.text import plain
from ..gke.machines import machine
from ..nodepool.model import Pool
from ..plan.cluster import PoolSet
from .lookups import ask_compute

Planned = TypeVar("Planned", bound=PoolSet)


def report_warnings(plan: Planned, project: pulumi.Input[str] | None, component: pulumi.Resource) -> Planned:
    for warning in plan.warnings:
        pulumi.log.warn(str(warning), component)
    _warn_of_unoffered_machines(plan, project, component)
    return plan


def _warn_of_unoffered_machines(plan: PoolSet, project: pulumi.Input[str] | None, parent: pulumi.Resource) -> None:
    """Warns, in a preview, of each machine type that its zone lacks.

    It never fails, since Google cannot answer before a new project's APIs are on.
    """
    if not pulumi.runtime.is_dry_run():
        return

    def ask(project: str | None) -> None:
        for zone, types in types_by_zone(plan).items():
            try:
                named = " OR ".join(f'(name = "{name}")' for name in types)
                found = ask_compute("getMachineTypes", parent, zone=zone, project=project, filter=named)
            except Exception:  # The SDK raises nothing narrower.
                note = f"Not checked: whether {zone} and any later zone offer the machine types. Google did not answer."
                pulumi.log.info(plain(note), parent)
                return
            for warning in unoffered(plan, zone, {each["name"] for each in found.get("machineTypes") or ()}):
                pulumi.log.warn(plain(warning), parent)

    pulumi.Output.from_input(project).apply(ask)


def types_by_zone(plan: PoolSet) -> dict[str, list[str]]:
    """The machine types that each zone must offer. A pool whose zones GKE chooses is left out."""
    needed: dict[str, set[str]] = defaultdict(set)
    for planned in plan.planned.values():
        for zone in planned.spec.zones:
            needed[zone].add(_listed_as(planned.spec))
    return {zone: sorted(types) for zone, types in sorted(needed.items())}


def unoffered(plan: PoolSet, zone: str, offered: Container[str]) -> Iterator[str]:
    for pool in (planned.spec for planned in plan.planned.values()):
        if zone in pool.zones and _listed_as(pool) not in offered:
            yield (
                f"Pool {pool.name}: {zone} does not offer {pool.machine_type}, so GKE will refuse the pool. For zones "
                f"that do, run: gcloud compute machine-types list --filter name={_listed_as(pool)}"
            )


def _listed_as(pool: Pool) -> str:
    """The type to look for in Google's list, which has no custom ones. A zone has those if it has their family."""
    known = machine(pool.machine_type)
    return f"{known.family}-standard-4" if known and known.custom else pool.machine_type
