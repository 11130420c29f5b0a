"""Logs a plan's warnings, and asks Google whether each zone offers the machine types that the plan puts there."""

from typing import TypeVar

import pulumi

from ..common.text import plain
from ..plan.cluster import PoolSet
from ..plan.offerings import types_by_zone, unoffered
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
