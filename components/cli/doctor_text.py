"""`gke-zero doctor` for a person. Repeats are grouped and long lists cut, unless `show_all`."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from ..doctor.blockers import HOLDERS
from ..doctor.removal import describe_short
from ..doctor.report import (
    BlockerEntry,
    Diagnosis,
    Gap,
    NodeEntry,
    NodeState,
    PendingEntry,
    PoolEntry,
    Remark,
    Removal,
)
from ..doctor.wording import clock, sentence
from ..text import counted, plain

T = TypeVar("T")

_ROOMY = 20  # Lists up to this long are shown whole.
_POOLS_SHOWN = 15
_CASES_SHOWN = 2
_NAMES_SHOWN = 3
_HOLDER_NAMES: dict[str, str] = {reason.value: name for reason, name in HOLDERS.items()}


def render(report: Diagnosis | Removal, show_all: bool = False) -> str:
    page = _Page(show_all)
    sections = page.diagnosis(report) if isinstance(report, Diagnosis) else page.removal(report)
    paragraphs = ("\n".join(map(plain, lines)) for lines in sections)
    return "\n\n".join(filter(None, paragraphs))


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The largest group first."""
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return sorted(groups.values(), key=len, reverse=True)


class _Page:
    def __init__(self, show_all: bool) -> None:
        self._show_all = show_all

    def diagnosis(self, report: Diagnosis) -> Iterator[Iterable[str]]:
        yield self._listed(report.pools, _POOLS_SHOWN, "pool", lambda pool: [_pool_line(pool)], indent="")
        yield from self._stuck([node for node in report.nodes if node.state is NodeState.STUCK])
        yield from self._removable([node for node in report.nodes if node.removable])
        yield self._at_minimum([n for n in report.nodes if n.state is NodeState.AT_MINIMUM and n.empty])
        yield self._pending(report)
        yield self._overlaps(report)
        if report.stack_file:
            yield [
                "To apply pins and budgets, save this as Pulumi.STACK.yaml in gke-zero and run `pulumi up`.",
                "If a gke-zero stack manages this cluster already, update that stack instead.",
            ]
            yield report.stack_file.splitlines()
        yield _gaps(report.not_checked)
        verdict = counted(report.findings, "finding") if report.findings else "No findings"
        yield [f"{verdict} in {counted(len(report.nodes), 'node')}, as of {clock(report.now)}."]

    def _stuck(self, nodes: Sequence[NodeEntry]) -> Iterator[Iterable[str]]:
        held = [(node, blocker) for node in nodes for blocker in node.blockers]
        cases = _grouped(held, lambda pair: _cause(*pair))
        for reason, holder in HOLDERS.items():
            if own := [case for case in cases if case[0][1].reason == reason]:
                count = len({node.name for case in own for node, _ in case})
                yield [
                    f"{counted(count, 'node')} held by {holder} ({reason})",
                    *self._listed(own, _ROOMY if len(cases) <= _ROOMY else _CASES_SHOWN, "case", self._case),
                ]

    def _case(self, case: Sequence[tuple[NodeEntry, BlockerEntry]]) -> list[str]:
        # Of several pods that expire, the last says when the case ends.
        first = max(case, key=lambda pair: pair[1].expires.timestamp() if pair[1].expires else 0)[1]
        nodes = self._names(dict.fromkeys(node.name for node, _ in case))
        subject = nodes
        if first.pod:
            others = [blocker.pod or "" for _, blocker in case if blocker is not first]
            more = f" and {len(others):,} more of {first.workload}" if others else ""
            subject = f"{', '.join([first.pod, *others]) if self._show_all else first.pod + more} on {nodes}"
        return [f"  {subject}", f"    {first.message}", f"    Fix: {first.fix}"]

    def _removable(self, nodes: Sequence[NodeEntry]) -> Iterator[Iterable[str]]:
        for alike in _grouped(nodes, lambda node: node.empty):
            what = "holding only DaemonSet and static pods" if alike[0].empty else "whose pods fit elsewhere"
            groups = _grouped(alike, lambda node: tuple(node.notes))
            yield [
                f"Nothing blocks {counted(len(alike), 'node')} {what}. What is left:",
                *self._listed(groups, _CASES_SHOWN if len(nodes) > _ROOMY else _ROOMY, "case", self._notes),
            ]

    def _notes(self, nodes: Sequence[NodeEntry]) -> list[str]:
        return [f"  {self._names(node.name for node in nodes)}", *(f"    {note}" for note in nodes[0].notes)]

    def _at_minimum(self, nodes: Sequence[NodeEntry]) -> Iterable[str]:
        def lines(alike: Sequence[NodeEntry]) -> list[str]:
            blocker = alike[0].blockers[0]
            return [f"  {self._names(node.name for node in alike)}", f"    {blocker.message} {blocker.fix}"]

        if nodes:
            yield f"No pod blocks {counted(len(nodes), 'node')} holding only DaemonSet and static pods:"
            yield from self._listed(_grouped(nodes, lambda node: (node.pool, node.zone)), 6, "case", lines)

    def _pending(self, report: Diagnosis) -> Iterable[str]:
        def lines(alike: Sequence[PendingEntry]) -> list[str]:
            first = alike[0]
            reason = f" ({first.reason})" if first.reason else ""
            advice = f"Fix: {first.fix}" if first.finding else first.fix
            return [
                f"  {self._names(each.pod for each in alike)}{reason}",
                f"    {first.message}",
                f"    {advice}",
            ]

        if report.pending:
            groups = _grouped(report.pending, lambda entry: (entry.message, entry.fix))
            groups.sort(key=lambda alike: not alike[0].finding)
            yield counted(len(report.pending), "Pending pod")
            yield from self._listed(groups, _ROOMY if len(report.nodes) <= _ROOMY else 4, "case", lines)

    def _overlaps(self, report: Diagnosis) -> Iterable[str]:
        if overlaps := report.overlapping_budgets:
            pods = sum(len(each.pods) for each in overlaps)
            yield f"{counted(pods, 'pod')} under two budgets or more, so that every eviction is refused"
            yield from self._listed(
                overlaps,
                3,
                "case",
                lambda each: [f"  {self._names(each.pods)}: {' and '.join(each.budgets)}"],
            )
            yield f"    Fix: {overlaps[0].fix}"

    def removal(self, report: Removal) -> Iterator[Iterable[str]]:
        nodes = self._names(report.nodes)
        if not report.fits:
            short = f", and the other nodes are {describe_short(report.short)} short" if report.short else ""
            yield [f"No: without {nodes}, {counted(len(report.unplaced), 'pod')} would not fit{short}."]
        else:
            but = ", but see below" if report.findings else ""
            yield [f"Yes: without {nodes}, the pods fit on the other nodes{but}."]
        yield self._remarks("would fit nowhere, unless a pool grows", report.unplaced)
        yield self._remarks("would be lost, since nothing would recreate them", report.not_recreated)
        yield self._remarks("would stop a drain", report.eviction_refused)
        if report.moves:
            moves = self._listed(report.moves, 2 * _ROOMY, "pod", lambda move: [f"  {move.pod} -> {move.to}"])
            yield [f"{counted(len(report.moves), 'pod')} would move", *moves]
        if report.stays:
            stays = self._listed(report.stays, _ROOMY, "pod", lambda each: [f"  {each.pod}"])
            yield [f"{counted(len(report.stays), 'pod')} would go with the node and need no other", *stays]
        yield report.warnings
        yield _gaps(report.not_checked)

    def _remarks(self, title: str, remarks: Sequence[Remark]) -> Iterable[str]:
        if remarks:
            yield f"{counted(len(remarks), 'pod')} {title}"
            yield from self._listed(remarks, _ROOMY, "pod", lambda each: [f"  {each.pod}: {each.message}"])

    def _listed(
        self, items: Sequence[T], most: int, noun: str, lines: Callable[[T], list[str]], indent: str = "  "
    ) -> Iterator[str]:
        shown = items if self._show_all else items[:most]
        for item in shown:
            yield from lines(item)
        if rest := len(items) - len(shown):
            yield f"{indent}and {counted(rest, f'more {noun}')}: see --all"

    def _names(self, names: Iterable[str]) -> str:
        listed = list(names)
        if self._show_all or len(listed) <= _NAMES_SHOWN:
            return ", ".join(listed)
        return f"{listed[0]} and {len(listed) - 1:,} more"


def _cause(node: NodeEntry, blocker: BlockerEntry) -> Hashable:
    return blocker.reason, blocker.workload or blocker.pod or (node.pool, blocker.fix)


def _pool_line(pool: PoolEntry) -> str:
    parts = [f"{pool.name}: {counted(pool.nodes, 'node')} ({_limits(pool)})."]
    if pool.states:
        parts.append(sentence(", ".join(f"{count:,} {state}" for state, count in pool.states.items())))
    if pool.held_by:
        holders = [_HOLDER_NAMES[reason] for reason in pool.held_by]
        more = f" and {len(holders) - 2} more" if len(holders) > 2 else ""
        parts.append(f"Held by {', '.join(holders[:2])}{more}.")
    if pool.idle_nodes:
        cost = "price not known" if pool.idle_monthly is None else f"${pool.idle_monthly:,.0f} a month"
        parts.append(f"{pool.idle_nodes:,} idle, {cost}.")
    return " ".join(parts)


def _limits(pool: PoolEntry) -> str:
    """Zones' limits are never added up: with a total limit, each shows what the others leave."""
    scaled = [limit for limit in pool.limits if limit.autoscales]
    if not scaled:
        return "autoscaling off" if pool.limits else "limits not known"
    ranges = [f"{limit.min_nodes} to {limit.max_nodes}" for limit in scaled]
    if len(set(ranges)) == 1:
        return ranges[0] if len(ranges) == 1 else f"{ranges[0]} in each of {len(ranges)} zones"
    return ", ".join(f"{text} in {limit.zone}" for text, limit in zip(ranges, scaled, strict=True))


def _gaps(gaps: Sequence[Gap]) -> list[str]:
    return ["Not checked", *(f"  {gap.message}" for gap in gaps)] if gaps else []
