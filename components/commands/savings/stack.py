"""A stack's settings, with edits, and the replay of some jobs on its pools."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ...cost.node_price import node_price
from ...gke.labels import SYSTEM_POOL, is_zone, region_of
from ...gke.prices import HOURS_A_MONTH
from ...gke.provider_fields import merged, nested
from ...kube.quantities import CPU, MEMORY, PODS
from ...nodepool.model import Pool
from ...plan.cluster import Plan
from ...plan.stack import plan_stack
from ...settings.problems import SettingsError
from ...settings.stack_file import StackFile, read_stack_file
from ...simulation.replay.clock import replay
from ...simulation.replay.model import Assumptions, Jobs, Outcome, Shape, hours_of
from ...simulation.replay.pools import ReplayPool, reach_of, room_on
from ...simulation.templates import template_node

Edits = Mapping[str, Any]
"""New values of settings by dotted path. None removes one."""


@dataclass(frozen=True)
class Stack:
    file: StackFile
    plan: Plan
    edits: Edits = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        file = read_stack_file(path)
        return cls(file, plan_stack(file))

    def edited(self, edits: Edits) -> "Stack | None":
        """None where `check` would refuse the settings. Their cost limit is left to the caller."""
        file = replace(self.file, settings=merged(self.file.settings, nested(edits)))
        try:
            return Stack(file, plan_stack(file), {**self.edits, **edits})
        except SettingsError:
            return None

    def with_only(self, pools: Collection[str]) -> "Stack":
        """Without the other workload pools, as far as it is valid so. A large stack is slow to plan."""
        classes = self.plan.settings.classes
        kept = {*pools, *(name for each in classes.values() if set(each.pools) & {*pools} for name in each.pools)}
        others = [f"pools.{name}" for name in self.plan.pools if name not in kept]
        others += [f"classes.{name}" for name, each in classes.items() if kept.isdisjoint(each.pools)]
        return replace(self.edited(dict.fromkeys(others)) or self, edits=self.edits)

    @cached_property
    def pools(self) -> dict[str, ReplayPool]:
        """Those whose machine type we know, each within the cluster's limits."""
        plan, pools = self.plan, {}
        zone = plan.location if is_zone(plan.location) else f"{plan.location}-b"
        for spec in plan.cluster.limits.capped(plan.all_pools) if plan.cluster.limits else plan.all_pools:
            node = template_node(spec, next(iter(spec.zones), zone), addons=plan.cluster.addons)
            if node and (room := room_on(spec, plan.cluster.addons)) and min(room[CPU], room[MEMORY], room[PODS]) > 0:
                of_class = plan.classes.get(spec.compute_class or "")
                listed = [each.name for each in of_class.pools] if of_class else []
                minutes = of_class.scale_down_minutes if of_class else None
                rank = listed.index(spec.name) if spec.name in listed else 0
                pools[spec.name] = ReplayPool(
                    spec, node, room, plan.warm.get(spec.name), rank, minutes and minutes * 60
                )
        return pools


@dataclass(frozen=True)
class Prices:
    region: str
    discount: float = 0.0

    @classmethod
    def at(cls, location: str, discount: float) -> Self:
        return cls(region_of(location), discount)

    def hourly(self, pool: Pool) -> float | None:
        """A price that the pool states is the user's own already, and gets no discount."""
        monthly = node_price(pool, self.region).monthly
        return None if monthly is None else monthly / HOURS_A_MONTH * (1 if pool.hourly_price else 1 - self.discount)


@dataclass(frozen=True)
class Trial:
    stack: Stack
    outcome: Outcome
    cost: float | None

    @cached_property
    def total_wait(self) -> float:
        return sum(self.outcome.waits)


@dataclass(frozen=True)
class Replayer:
    """Replays the same jobs on any settings."""

    jobs: Jobs
    assumed: Assumptions
    prices: Prices
    at_least: float = 0  # Seconds, so that nodes that never go cost the same in each replay.
    pools: Collection[str] | None = None  # When left out, the workload pools, and the system pool if a job is there.

    @cached_property
    def shapes(self) -> dict[Shape, float]:
        """The seconds for which pods of each shape run."""
        seconds: dict[Shape, float] = {}
        for job in self.jobs.in_order:
            seconds[job.shape] = seconds.get(job.shape, 0) + job.duration
        return seconds

    def run(self, stack: Stack) -> Trial | None:
        """None where some pod has no pool."""
        pools = [pool for name, pool in stack.pools.items() if self.pools is None or name in self.pools]
        reach = reach_of(self.shapes, pools)
        if not all(reach.values()):
            return None
        pools = [pool for pool in pools if pool.name != SYSTEM_POOL or any(pool in each for each in reach.values())]
        outcome = replay(self.jobs, pools, reach, self.assumed, self.at_least)
        used = [(hours, pool) for pool in pools if (hours := hours_of(outcome.pools[pool.name].nodes))]
        costs = [None if (rate := self.prices.hourly(pool.spec)) is None else rate * hours for hours, pool in used]
        return Trial(stack, outcome, None if None in costs else sum(filter(None, costs), 0.0))
