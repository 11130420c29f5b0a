"""The weekly hours in which a pool keeps nodes with no work to do, and what would defeat them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import count
from typing import Any, Self
from zoneinfo import ZoneInfo

from ..common.text import counted
from ..gke.prices import HOURS_A_MONTH
from ..settings.problems import Problem
from .model import Pool

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


@dataclass(frozen=True)
class Window:
    nodes: int
    days: tuple[str, ...]  # On which it opens, in the week's order.
    start: str  # As 08:00, on the time zone's clocks.
    hours: float  # Elapsed, whatever the clocks do meanwhile.
    time_zone: str
    spare: int = 0  # Empty nodes, ahead of the load.

    @classmethod
    def from_inputs(cls, inputs: Mapping[str, Any]) -> Self:
        """Reads a window from the settings or a WarmHours resource's inputs, in camelCase."""
        days = tuple(day for day in DAYS if day in inputs["days"])
        start, spare = inputs["start"].zfill(5), int(inputs.get("spare") or 0)
        return cls(int(inputs["nodes"]), days, start, float(inputs["hours"]), inputs["timeZone"], spare)

    def inputs(self) -> dict[str, Any]:
        hours = {"days": list(self.days), "start": self.start, "hours": self.hours, "timeZone": self.time_zone}
        return {"nodes": self.nodes, **({"spare": self.spare} if self.spare else {}), **hours}

    def __str__(self) -> str:
        first, last = DAYS.index(self.days[0]), DAYS.index(self.days[-1])
        is_a_run = len(self.days) == last - first + 1 > 2
        days = "daily" if self.days == DAYS else f"{DAYS[first]}-{DAYS[last]}" if is_a_run else " ".join(self.days)
        spare = f" with {self.spare} spare" if self.spare else ""
        return f"{counted(self.nodes, 'node')}{spare}, {days} from {self.start} for {self.hours:g} h, {self.time_zone}"

    @property
    def hours_a_month(self) -> float:
        return len(self.days) * self.hours / (7 * 24) * HOURS_A_MONTH

    @property
    def length(self) -> timedelta:
        return timedelta(seconds=max(1, round(self.hours * 3600)))

    @property
    def schedule(self) -> str:
        """When it opens, as cron writes it."""
        days = ",".join(str((DAYS.index(day) + 1) % 7) for day in self.days)
        return f"{self._clock.minute} {self._clock.hour} * * {days}"

    def closes_after(self, now: datetime) -> datetime | None:
        """When the window that is open at this moment closes. None if it is shut."""
        today = now.astimezone(ZoneInfo(self.time_zone)).date()
        openings = (opening for back in range(3) for opening in self._openings(today - timedelta(days=back)))
        latest = max((opening for opening in openings if opening <= now), default=None)
        return latest + self.length if latest and now < latest + self.length else None

    def opens_after(self, now: datetime) -> datetime:
        today = now.astimezone(ZoneInfo(self.time_zone)).date()
        openings = (opening for ahead in count() for opening in self._openings(today + timedelta(days=ahead)))
        return next(opening for opening in openings if opening > now)

    def skipped_day(self, since: date) -> date | None:
        """The first of its days within a year on which the clocks jump over its start."""
        days = (since + timedelta(days=ahead) for ahead in range(372))
        return next((day for day in days if DAYS[day.weekday()] in self.days and not any(self._openings(day))), None)

    @property
    def _clock(self) -> time:
        return time.fromisoformat(self.start)

    def _openings(self, day: date) -> Iterator[datetime]:
        """Each moment, in UTC, at which the clocks show its start. Cron too sees none or two when they change."""
        zone = ZoneInfo(self.time_zone)
        for fold in (0, 1) if DAYS[day.weekday()] in self.days else ():
            moment = datetime.combine(day, self._clock, zone).replace(fold=fold).astimezone(UTC)
            if moment.astimezone(zone).time() == self._clock:
                yield moment


def warm_problems(window: Window, pool: Pool) -> Iterator[Problem]:
    if pool.queued:
        yield Problem(("warm",), "only a ProvisioningRequest wakes a pool with queuedProvisioning. Remove one of them.")
    elif window.nodes > pool.max_nodes:
        yield Problem(
            ("warm", "nodes"), f"{window.nodes} is above maxNodes, {pool.max_nodes}. Lower it, or raise that."
        )
    elif pool.is_slice and window.nodes != pool.max_nodes:
        yield Problem(("warm", "nodes"), f"a slice runs all of its hosts or none. Use {pool.max_nodes}.")


def warm_warnings(window: Window, pool: Pool) -> Iterator[Problem]:
    if not pool.autoscales:
        yield Problem(
            ("warm",), "the pool has a fixed size, so this changes nothing. Let it autoscale, or remove this."
        )
    if pool.short_lived and window.nodes > 1 and not pool.is_slice:
        message = "GKE ignores the anti-affinity that spreads warm pods over flex-start nodes, so count on one. Use 1."
        yield Problem(("warm", "nodes"), message)
    if day := window.skipped_day(date.today()):
        yield Problem(
            ("warm", "start"),
            f"the clocks in {window.time_zone} skip {window.start} on {day}, so the pool stays cold that day. "
            "Start an hour earlier or later.",
        )
