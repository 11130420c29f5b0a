"""What `savings` prints, as `--json` has it. Times are seconds, money is US dollars, and None is unknown."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from heapq import nlargest
from itertools import accumulate
from typing import Any

import msgspec

from ...simulation.replay.model import PoolUse, Span, hours_of

_POINTS, _SPELLS = 240, 3


class _Figures(msgspec.Struct, rename="camel", kw_only=True):
    pass


class Spell(_Figures):
    start: float  # From the period's start.
    seconds: float
    node: str | None


class Totals(_Figures, kw_only=True):
    node_hours: float
    cost: float | None
    idle_hours: float | None  # None for the system pool, whose work is GKE's own pods.
    idle_cost: float | None
    idle_share: float | None  # Of the node-hours.
    unknown_hours: float


class PoolFigures(Totals, kw_only=True):
    machine_type: str | None
    peak_nodes: int
    longest_idle: list[Spell]


class Timeline(_Figures):
    """The mean number of nodes in each step of the period, over all pools."""

    step: float
    nodes: list[float]
    idle: list[float]
    unknown: list[float]


class Period(Totals, kw_only=True):
    start: datetime | None  # None for jobs whose starts are plain seconds.
    seconds: float
    pods: int
    pools: dict[str, PoolFigures]
    timeline: Timeline


class Past(Period, kw_only=True):
    cluster: str
    gaps: list[Span]
    pods_with_no_node: int


class Replay(Period, kw_only=True):
    waited_share: float
    mean_wait: float
    p95_wait: float
    evictions: int


class Choice(_Figures):
    cost: float | None
    idle_share: float | None
    waited_share: float
    mean_wait: float
    p95_wait: float
    settings: dict[str, Any]  # To merge into the stack's. Empty for today's.
    new_classes: list[str]


class Search(_Figures):
    tried: int
    today_is_best: bool
    choices: list[Choice]
    spot: Choice | None


class Report(_Figures, kw_only=True):
    stack: str | None = None
    history: Past | None = None
    replay: Replay | None = None
    search: Search | None = None
    assumptions: dict[str, float]
    findings: list[str] = []
    notes: list[str] = []


def pool_figures(
    use: PoolUse, machine_type: str | None, hourly: float | None, can_idle: bool, nodes: Mapping[Span, str]
) -> PoolFigures:
    hours, idle = hours_of(use.nodes), hours_of(use.idle) if can_idle else None

    def priced(amount: float | None) -> float | None:
        return amount and (None if hourly is None else round(amount * hourly, 2))

    longest = nlargest(_SPELLS, use.idle if can_idle else (), key=lambda span: span[1] - span[0])
    return PoolFigures(
        machine_type=machine_type,
        node_hours=round(hours, 3),
        cost=priced(hours),
        idle_hours=idle and round(idle, 3),
        idle_cost=priced(idle),
        idle_share=idle and round(idle / hours, 4),
        unknown_hours=round(hours_of(use.unknown), 3) if can_idle else 0.0,
        peak_nodes=peak_of(use.nodes),
        longest_idle=[Spell(start, end - start, nodes.get((start, end))) for start, end in longest],
    )


def totals(pools: Iterable[PoolFigures]) -> dict[str, Any]:
    """The fields of Totals. A sum is unknown where any part is."""

    def money(amounts: Sequence[float | None]) -> float | None:
        return None if None in amounts else round(sum(filter(None, amounts), 0.0), 2)

    pools = list(pools)
    idling = [each for each in pools if each.idle_hours is not None]
    hours, idle = sum(each.node_hours for each in pools), sum(each.idle_hours or 0 for each in idling)
    return {
        "node_hours": round(hours, 3),
        "cost": money([each.cost for each in pools]),
        "idle_hours": round(idle, 3),
        "idle_cost": money([each.idle_cost for each in idling]),
        "idle_share": round(idle / (hours or 1), 4),
        "unknown_hours": round(sum(each.unknown_hours for each in pools), 3),
    }


def timeline(uses: Sequence[PoolUse], seconds: float) -> Timeline:
    step = max(seconds, 1) / _POINTS

    def means(spans: Iterable[Span]) -> list[float]:
        changes = [0.0] * (_POINTS + 2)
        for span in spans:
            for time, sign in zip(span, (1, -1), strict=True):
                at, part = divmod(min(time / step, _POINTS), 1)
                changes[int(at)] += sign * (1 - part)
                changes[int(at) + 1] += sign * part
        return [abs(round(each, 2)) for each in accumulate(changes[:_POINTS])]

    nodes, idle, unknown = (
        means(span for use in uses for span in vars(use)[key]) for key in ("nodes", "idle", "unknown")
    )
    return Timeline(step, nodes, idle, unknown)


def peak_of(spans: Sequence[Span]) -> int:
    changes = sorted([*((start, 1) for start, _ in spans), *((end, -1) for _, end in spans)])
    return max(accumulate(change for _, change in changes), default=0)
