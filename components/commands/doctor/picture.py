"""Draws the picture that leads the report at a terminal: a row for each pool, and a cell for each node."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ...common.text import counted, dollars, plain
from .report import Diagnosis, NodeState, PoolEntry


class _Cell(NamedTuple):
    """How a node is drawn. Each state has its own shape too, for terminals and eyes that tell no colours apart."""

    shape: str
    in_ascii: str
    colour: str


_CELLS = {
    NodeState.STUCK: _Cell("█", "X", "red"),
    NodeState.REMOVABLE: _Cell("░", "-", "yellow"),
    NodeState.IN_USE: _Cell("▪", "o", "green"),
    NodeState.BUSY: _Cell("■", "#", "green"),
    NodeState.AT_MINIMUM: _Cell("□", "=", "blue"),
    NodeState.WARM: _Cell("◇", "w", "magenta"),
    NodeState.SYSTEM: _Cell("◆", "s", "cyan"),
    NodeState.STANDBY: _Cell("○", "b", "magenta"),
    NodeState.SUSPENDED: _Cell("◌", "z", "magenta"),
    NodeState.UNKNOWN: _Cell("?", "?", "white"),
}
_LONGEST_NAME = 20
_LINES_AROUND = 5  # The heading, the legend, the total and the prompt.


def draw(report: Diagnosis, console: Console | None = None, show_all: bool = False) -> None:
    """Print it within one screen, as far as one cell for each node allows. Rich itself honours NO_COLOR."""
    console = console or Console(highlight=False)
    is_ascii = console.options.ascii_only
    troubled = {problem.pool for problem in report.pool_problems}
    name_width = min(max((len(plain(pool.name)) for pool in report.pools), default=0), _LONGEST_NAME)
    cells_width = max(console.width - max(name_width, len("pool")) - len("  nodes") - len("  idle/month") - 2, 10)
    rows = report.pools
    if not show_all:
        rows = _fitting(
            sorted(rows, key=lambda pool: not pool.nodes and pool.name not in troubled),
            cells_width,
            console.height - _LINES_AROUND,
        )

    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("pool", no_wrap=True, max_width=_LONGEST_NAME, overflow="crop" if is_ascii else "ellipsis")
    table.add_column("nodes", justify="right", no_wrap=True)
    table.add_column("", max_width=cells_width, overflow="fold")
    table.add_column("idle/month", justify="right", no_wrap=True)
    for pool in rows:
        cells = Text.assemble(*(_cells(state, pool.states.get(state, 0), is_ascii) for state in _CELLS))
        if not pool.nodes:
            cells = Text("cannot grow", "red") if pool.name in troubled else Text("at zero", "dim")
        cost = Text(dollars(pool.idle_monthly), "red") if pool.idle_nodes else Text()
        table.add_row(Text(plain(pool.name), "bold"), f"{pool.nodes:,}", cells, cost)
    console.print(table)

    totals = Counter(node.state for node in report.nodes)
    legend = (
        Text.assemble(_cells(state, 1, is_ascii), f" {totals[state]:,} {state}") for state in _CELLS if totals[state]
    )
    console.print(Text("  ").join(legend))
    console.print(Text(_total(report.pools), "bold"), end="\n\n")


def _cells(state: NodeState, count: int, is_ascii: bool) -> Text:
    cell = _CELLS[state]
    return Text((cell.in_ascii if is_ascii else cell.shape) * count, cell.colour)


def _fitting(pools: Sequence[PoolEntry], width: int, height: int) -> list[PoolEntry]:
    """A row for each pool, or for as many as fit beside one last row for the others. Too many nodes just scroll."""

    def lines(nodes: int) -> int:
        return max(ceil(nodes / width), 1)

    for shown in range(min(len(pools), height), 0, -1):
        rows = [*pools[:shown], *([_together(pools[shown:])] if pools[shown:] else [])]
        if sum(lines(row.nodes) for row in rows) <= height:
            return rows
    return [*pools[:height], *([_together(pools[height:])] if pools[height:] else [])]


def _together(pools: Sequence[PoolEntry]) -> PoolEntry:
    costs = [pool.idle_monthly for pool in pools]
    return PoolEntry(
        name=f"+{len(pools):,} more",
        nodes=sum(pool.nodes for pool in pools),
        limits=[],
        states=sum((Counter(pool.states) for pool in pools), Counter()),
        held_by={},
        idle_nodes=sum(pool.idle_nodes for pool in pools),
        idle_monthly=None if None in costs else sum(filter(None, costs)),
    )


def _total(pools: Sequence[PoolEntry]) -> str:
    idle = sum(pool.idle_nodes for pool in pools)
    if not idle:
        return "No node is idle."
    costs = [pool.idle_monthly for pool in pools]
    known = sum(filter(None, costs))
    if not known:
        return f"{counted(idle, 'idle node')}, price not known."
    return f"{counted(idle, 'idle node')}, {'at least ' if None in costs else ''}{dollars(known)} a month."
