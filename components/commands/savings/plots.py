"""The plots that a terminal gets. Each series has its own mark too, for eyes that tell no colours apart."""

import os
import shutil
import sys
from math import ceil

import plotext

from ...common.text import dollars
from .figures import Period, Replay, Search
from .text import numbered_choices

_HEIGHT, _WIDEST = 14, 120


def nodes_over_time(period: Period) -> str:
    line = period.timeline
    unit, name = (86400, "days") if period.seconds >= 3 * 86400 else (3600, "hours")
    width = _start()
    columns, steps = width - 8, len(line.nodes)

    def by_column(values: list[float]) -> list[float]:
        """Twice over, so that no column of the canvas falls between two points."""
        parts = (values[at * steps // columns : (at + 1) * steps // columns] for at in range(columns))
        return [sum(part) / len(part) for part in parts for _ in range(2)]

    nodes, idle = by_column(line.nodes), by_column(line.idle)
    not_busy = [sum(pair) for pair in zip(idle, by_column(line.unknown), strict=True)]
    top, length = 2 * ceil(max(*nodes, 1) / 2), max(period.seconds, 1) / unit
    for values, mark, colour in ((nodes, "#", "green"), (not_busy, "?", "white"), (idle, "x", "red")):
        # The bottom row stands for a value too, so a sliver must not fill it.
        if shown := [(at / len(values) * length, each) for at, each in enumerate(values) if each > top / _HEIGHT / 2]:
            plotext.scatter(*zip(*shown, strict=True), marker=mark, color=colour, fillx=True)
    plotext.xlim(0, length)
    plotext.ylim(0, top)
    plotext.yticks([0, top // 2, top], [f"{each:,}" for each in (0, top // 2, top)])
    plotext.title(f"Nodes: # in use, x idle{', ? no data' * any(line.unknown)}")
    plotext.xlabel(name)
    return _drawn()


def cost_against_wait(search: Search, today: Replay) -> str:
    points = {name: (each.mean_wait, each.cost or 0) for name, each in numbered_choices(search).items()}
    points |= {"S": (search.spot.mean_wait, search.spot.cost or 0)} if search.spot else {}
    points["T"] = today.mean_wait, today.cost or 0
    _start()
    for mark, (wait, cost) in points.items():
        plotext.scatter([wait], [cost], marker=mark, color={"T": "red", "S": "yellow"}.get(mark, "green"))
    plotext.xlim(0, 1.1 * max(1, *(wait for wait, _ in points.values())))
    top = 1.1 * max(2, *(cost for _, cost in points.values()))
    plotext.ylim(0, top)
    plotext.yticks([0, top / 2, top], [dollars(each) for each in (0, top / 2, top)])
    plotext.title(f"Cost against wait: T is today{', S is Spot' * bool(search.spot)}")
    plotext.xlabel("mean wait, seconds")
    return _drawn()


def _start() -> int:
    width = min(max(shutil.get_terminal_size().columns, 40), _WIDEST)
    plotext.clear_figure()
    plotext.theme("clear")
    plotext.limit_size(False, False)
    plotext.plot_size(width, _HEIGHT)
    plotext.frame(sys.stdout.encoding.lower().startswith("utf"))  # Its lines are not ASCII.
    return width


def _drawn() -> str:
    picture = plotext.build()
    return str(plotext.uncolorize(picture) if os.environ.get("NO_COLOR") else picture).rstrip("\n")
