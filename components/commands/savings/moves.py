"""The edits of one pool that the search tries, in stages. Each gives its likeliest first."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import accumulate
from typing import Any

from ...nodepool.warm import DAYS
from ...simulation.replay.model import Shape, hours_of
from ...simulation.replay.pools import ReplayPool, reach_of, room_on
from .figures import peak_of
from .machines import Demand, nodes_for, promising_machines
from .spans import joined
from .stack import Edits, Replayer, Trial

_DELAYS = (1, 30, 3, 120)  # Minutes.
_BUSY_SHARE, _LONGEST_WINDOW = 0.9, 16  # Warm hours take in this share of the jobs' starts, or there are none.


@dataclass(frozen=True)
class Moves:
    name: str
    replayer: Replayer
    today: Trial
    families: Collection[str]

    def machines(self, base: Trial) -> Iterator[Edits]:
        pool, plan = self._pool(base), base.stack.plan
        demand = Demand(self._shapes, hours_of(joined(base.outcome.pools[self.name].nodes)) * 3600)
        written = plan.settings.pools[self.name]
        for other in promising_machines(pool.spec, demand, plan.cluster.addons, self.replayer.prices, self.families):
            room = room_on(other, plan.cluster.addons)
            assert room
            edits: dict[str, Any] = {"machineType": other.machine_type}
            if other.gpu and other.gpu != pool.spec.gpu and written.gpu:
                edits["gpu.count"] = other.gpu.count
            if not pool.spec.autoscales:
                yield self._of_pool(edits)
                continue
            most = max(nodes_for(written.max_nodes, pool.room, room), written.min_nodes)
            if plan.settings.max_monthly_cost:  # No dearer when full.
                rates = [self.replayer.prices.hourly(each) or 1 for each in (pool.spec, other)]
                most = max(min(most, int(written.max_nodes * rates[0] / rates[1])), 1)
            yield self._of_pool(edits | ({} if most == written.max_nodes else {"maxNodes": most}))

    def limits(self, base: Trial) -> Iterator[Edits]:
        spec, peak = self._pool(base).spec, peak_of(base.outcome.pools[self.name].nodes)
        if not spec.autoscales or spec.is_slice:
            return
        if spec.min_nodes:
            yield self._of_pool({"minNodes": 0})
        if peak >= spec.max_nodes:
            yield self._of_pool({"maxNodes": 2 * spec.max_nodes})
        if peak // 2 >= max(spec.min_nodes, 1):
            yield self._of_pool({"maxNodes": peak // 2})
        if peak > spec.min_nodes:
            yield self._of_pool({"minNodes": spec.min_nodes + 1})

    def delays(self, base: Trial) -> Iterator[Edits]:
        """Only a class can set one. A new class would cut a pod off from its other pools."""
        pool, plan = self._pool(base), base.stack.plan
        name, made = pool.spec.compute_class, {}
        if name is None and len(self.replayer.pools or ()) == 1 and self._shapes:
            name = f"{self.name}-work"
            made = {} if name in plan.classes else {f"classes.{name}.pools": [self.name]}
        if made or pool.spec.compute_class in plan.classes:
            now = pool.scale_down_seconds or self.replayer.assumed.scale_down_delay_seconds
            yield from (made | {f"classes.{name}.scaleDownMinutes": each} for each in _DELAYS if each * 60 != now)

    def readiness(self, base: Trial) -> Iterator[Edits]:
        pool = self._pool(base)
        if not pool.spec.autoscales or pool.spec.is_slice:
            return
        if pool.warm or pool.spec.spare:
            yield self._of_pool(({"warm": None} if pool.warm else {}) | ({"spare": 0} if pool.spec.spare else {}))
        if not self._shapes:
            return
        hours, peak = (
            pool.warm.inputs() if pool.warm else self._busy_hours,
            peak_of(base.outcome.pools[self.name].nodes),
        )
        for count in dict.fromkeys((1, max(peak // 4, 2))):
            if hours:
                yield self._of_pool({"warm": hours | {"nodes": 1, "spare": count}})
            yield self._of_pool({"spare": pool.spec.spare + count})
            if hours and (pool.warm is None or pool.warm.nodes != count):
                yield self._of_pool({"warm": hours | {"nodes": count}})

    @cached_property
    def _shapes(self) -> dict[Shape, float]:
        reach = reach_of(self.replayer.shapes, [self._pool(self.today)])
        return {shape: seconds for shape, seconds in self.replayer.shapes.items() if reach[shape]}

    @cached_property
    def _busy_hours(self) -> dict[str, Any] | None:
        """The shortest window, in UTC, in which most of its jobs start."""
        jobs = self.replayer.jobs
        zero = jobs.origin.weekday() * 24 + jobs.origin.hour + jobs.origin.minute / 60
        starts = [job.start for job in jobs.in_order[jobs.already_running :] if job.shape in self._shapes]
        in_week = Counter(int(zero + start / 3600) % (7 * 24) for start in starts)
        sums = [0, *accumulate(sum(in_week[day * 24 + hour % 24] for day in range(7)) for hour in range(48))]
        for length in range(1, _LONGEST_WINDOW + 1) if starts else ():
            first = max(range(24), key=lambda hour: sums[hour + length] - sums[hour])
            if sums[first + length] - sums[first] >= _BUSY_SHARE * len(starts):
                by_day = [sum(in_week[(day * 24 + first + at) % 168] for at in range(length)) for day in range(7)]
                has_a_week = timedelta(seconds=starts[-1] - starts[0]) >= timedelta(days=6)
                days = [day for day, n in zip(DAYS, by_day, strict=True) if n >= max(by_day) / 5 or not has_a_week]
                return {"days": days, "start": f"{first:02}:00", "hours": length, "timeZone": "UTC"}
        return None

    def _pool(self, trial: Trial) -> ReplayPool:
        return trial.stack.pools[self.name]

    def _of_pool(self, edits: dict[str, Any]) -> Edits:
        return {f"pools.{self.name}.{path}": value for path, value in edits.items()}
