"""Renders doctor's reports as text. Repeats are grouped and long lists cut, unless `show_all`."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

from ...common.text import counted, plain
from ...kube.dump import DUMP_COMMAND
from ...simulation.drain import Reason
from ..findings import Finding, joined, sentence
from .blockers import HOLDERS, REASONS
from .node_removal import describe_short
from .report import (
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
from .wording import age, clock

T = TypeVar("T")

_ROOMY = 20  # Lists up to this long are shown whole.
_POOLS_SHOWN = 15
_CASES_SHOWN = 2
_NAMES_SHOWN = 3


class _Held(NamedTuple):
    node: NodeEntry
    by: BlockerEntry

    @property
    def explanation(self) -> tuple[str, str]:
        """The message and the fix, without what is about this pod alone."""
        by = self.by
        return by.message.removesuffix(by.detail).rstrip(), by.fix.removesuffix(by.command or "").rstrip()

    @property
    def culprit(self) -> Hashable:
        return self.by.workload or self.by.pod or (self.node.pool, self.by.command)


def render(report: Diagnosis | Removal, show_all: bool = False, *, with_pools: bool = True) -> str:
    """The report as text. `with_pools` is False where a picture has shown the pools."""
    page = _Page(show_all)
    sections = page.diagnosis(report, with_pools) if isinstance(report, Diagnosis) else page.removal(report)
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

    def diagnosis(self, report: Diagnosis, with_pools: bool) -> Iterator[Iterable[str]]:
        def nodes(state: NodeState) -> list[NodeEntry]:
            return [node for node in report.nodes if node.state is state]

        if with_pools:
            yield self._listed(report.pools, _POOLS_SHOWN, "pool", lambda pool: [_pool_line(pool)], indent="")
        yield self._problems(report.pool_problems)
        yield from self._stuck(nodes(NodeState.STUCK), report.now)
        yield self._in_use(nodes(NodeState.IN_USE), report.now)
        yield from self._removable(nodes(NodeState.REMOVABLE), report.now)
        yield from self._removable(nodes(NodeState.UNKNOWN), report.now)
        yield self._at_minimum([node for node in nodes(NodeState.AT_MINIMUM) if node.idle])
        yield self._pending(report)
        yield self._overlaps(report)
        for advice in report.advice:
            yield [advice.message, *self._listed(advice.commands, _NAMES_SHOWN, "command", lambda each: [f"  {each}"])]
        if report.stack_file:
            yield [
                "To apply pins and PDBs, save this as Pulumi.STACK.yaml in a gke-zero project and run `pulumi up`.",
                "If a gke-zero stack manages this cluster already, update that stack instead.",
            ]
            yield report.stack_file.splitlines()
        yield _gaps(report.not_checked)
        yield [_verdict(report)]

    def _problems(self, problems: Sequence[Finding]) -> Iterable[str]:
        if problems:
            yield f"{counted(len(problems), 'problem')} with pools"
        for alike in _grouped(problems, lambda problem: problem.fix):
            yield from self._listed(alike, _ROOMY, "problem", lambda problem: [f"  {problem.message}"])
            yield f"    Fix: {alike[0].fix}"

    def _stuck(self, nodes: Sequence[NodeEntry], now: datetime) -> Iterator[Iterable[str]]:
        held = [_Held(node, cause) for node in nodes for cause in node.causes]
        is_roomy = len({(each.by.reason, each.culprit) for each in held}) <= _ROOMY
        most = _ROOMY if is_roomy else _CASES_SHOWN

        def explained(alike: Sequence[_Held]) -> list[str]:
            message, fix = alike[0].explanation
            cases = _grouped(alike, lambda each: each.culprit)
            return [
                f"  {message}",
                f"  Fix: {fix}",
                *self._listed(cases, most, "case", lambda case: self._case(case, now), "    "),
            ]

        for reason in REASONS:
            if own := [each for each in held if each.by.reason is reason]:
                count = len({each.node.name for each in own})
                log_id = f" ({reason})" if isinstance(reason, Reason) else ""
                yield [
                    f"{counted(count, 'node')} held by {HOLDERS[reason]}{log_id}",
                    *self._listed(_grouped(own, lambda each: each.explanation), most, "kind", explained),
                ]

    def _case(self, case: Sequence[_Held], now: datetime) -> list[str]:
        """One workload's pods, with what is about them alone."""
        # Of several pods that expire, the last says when the case ends.
        node, first = max(case, key=lambda each: each.by.expires.timestamp() if each.by.expires else 0)
        subject = self._names(dict.fromkeys(each.node.name for each in case))
        if first.pod:
            since = next((each.since for each in node.work if each.pod == first.pod), None)
            name = _with_age(first.pod, since, now)
            others = [each.by.pod or "" for each in case if each.by is not first]
            more = f" and {len(others):,} more of {first.workload}" if others else ""
            subject = f"{', '.join([name, *others]) if self._show_all else name + more} on {subject}"
        return [f"    {subject}", *(f"      {line}" for line in (first.detail, first.command) if line)]

    def _in_use(self, nodes: Sequence[NodeEntry], now: datetime) -> Iterable[str]:
        def lines(node: NodeEntry) -> list[str]:
            pods = (_with_age(each.pod, each.since, now, each.waiting) for each in node.work)
            return [f"  {node.name}: {self._names(pods)}"]

        if nodes:
            work = "work" if any(each.waiting for node in nodes for each in node.work) else "running work"
            yield f"{counted(len(nodes), 'under-used node')} held by {work}, which is a finding only after a day"
            yield from self._listed(nodes, _ROOMY if len(nodes) <= _ROOMY else _CASES_SHOWN, "node", lines)

    def _removable(self, nodes: Sequence[NodeEntry], now: datetime) -> Iterator[Iterable[str]]:
        said: set[str] = set()

        def lines(alike: Sequence[NodeEntry]) -> list[str]:
            notes = [
                f"{note.partition(':')[0]}: as above." if note in said and len(note) > 40 else note
                for note in alike[0].notes
            ]
            said.update(alike[0].notes)
            names = self._names(_with_age(node.name, node.created, now) for node in alike)
            return [f"  {names}", *(f"    {note}" for note in notes)]

        for alike in _grouped(nodes, lambda node: node.empty):
            what = "holding only DaemonSet and static pods" if alike[0].empty else "whose pods fit elsewhere"
            groups = _grouped(alike, lambda node: tuple(node.notes))
            yield [
                f"Nothing blocks {counted(len(alike), 'node')} {what}. What is left:"
                if alike[0].state is NodeState.REMOVABLE
                else f"Cannot tell about {counted(len(alike), 'node')} {what} in this dump. If it lacks no pod:",
                *self._listed(groups, _CASES_SHOWN if len(nodes) > _ROOMY else _ROOMY, "case", lines),
            ]

    def _at_minimum(self, nodes: Sequence[NodeEntry]) -> Iterable[str]:
        def lines(alike: Sequence[NodeEntry]) -> list[str]:
            idle = [hold.pod for node in alike for hold in node.holds if hold.pod]
            pods = f" Doing no work there: {self._names(idle)}." if idle else ""
            return [f"  {self._names(node.name for node in alike)}", f"    {alike[0].blockers[0].message}{pods}"]

        if nodes:
            yield f"{counted(len(nodes), 'idle node')} kept by a pool's size, and by no work:"
            yield from self._listed(_grouped(nodes, lambda node: (node.pool, node.zone)), 6, "case", lines)
            yield from (f"  {fix}" for fix in dict.fromkeys(node.blockers[0].fix for node in nodes))

    def _pending(self, report: Diagnosis) -> Iterable[str]:
        said: set[str] = set()

        def lines(alike: Sequence[PendingEntry]) -> list[str]:
            first = min(alike, key=lambda each: each.since.timestamp() if each.since else float("inf"))
            reason = f" ({first.reason})" if first.reason else ""
            fix = "as above." if first.finding and first.fix in said else first.fix
            details = [first.detail]
            if self._show_all and len({each.detail for each in alike}) > 1:
                details = [f"{each.pod}: {each.detail}" for each in alike if each.detail]
            lines = [_answer(first), *details, f"Fix: {fix}" if first.finding else fix]
            said.add(first.fix if first.finding else "")
            return [f"  {self._names(each.pod for each in alike)}{reason}", *(f"    {line}" for line in lines if line)]

        if report.pending:
            groups = _grouped(report.pending, lambda entry: (_answer(entry), entry.fix, entry.finding))
            groups.sort(key=lambda alike: not alike[0].finding)
            yield counted(len(report.pending), "Pending pod")
            yield from self._listed(groups, _ROOMY if len(report.nodes) <= _ROOMY else 4, "case", lines)

    def _overlaps(self, report: Diagnosis) -> Iterable[str]:
        if overlaps := report.overlapping_budgets:
            pods = sum(len(each.pods) for each in overlaps)
            yield f"{counted(pods, 'pod')} under two PDBs or more, so that every eviction is refused"
            yield from self._listed(
                overlaps,
                3,
                "case",
                lambda each: [f"  {self._names(each.pods)}: {' and '.join(each.budgets)}"],
            )
            yield f"    Fix: {overlaps[0].fix}"

    def removal(self, report: Removal) -> Iterator[Iterable[str]]:
        nodes = self._names(report.nodes)
        if report.unplaced:
            short = f", and the other nodes are {describe_short(report.short)} short" if report.short else ""
            yield [f"No: without {nodes}, {counted(len(report.unplaced), 'pod')} would not fit{short}."]
        elif report.cannot_tell:
            yield [
                f"Cannot tell whether {nodes} can go: the dump seems to lack pods. {report.cannot_tell}",
                "Ask the live cluster, or write the dump with:",
                f"  {DUMP_COMMAND} > cluster.json",
            ]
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


def _answer(entry: PendingEntry) -> str:
    return entry.message.removesuffix(entry.detail).rstrip()


def _with_age(name: str, since: datetime | None, now: datetime, waiting: str | None = None) -> str:
    facts = ", ".join(filter(None, (f"{age(since, now)} old" if since else None, waiting and f"in {waiting}")))
    return f"{name} ({facts})" if facts else name


def _verdict(report: Diagnosis) -> str:
    findings = counted(report.findings, "finding") if report.findings else "No findings"
    unknown = sum(entry.cannot_tell and not entry.finding for entry in report.pending)
    doubt = f"Cannot tell for {counted(unknown, 'Pending pod')}." if unknown else None
    partial = "Cannot tell which nodes are idle: the dump seems to lack pods." if report.cannot_tell else None
    return joined(partial, doubt, f"{findings} in {counted(len(report.nodes), 'node')}, as of {clock(report.now)}.")


def _pool_line(pool: PoolEntry) -> str:
    parts = [f"{pool.name}: {counted(pool.nodes, 'node')} ({_limits(pool)})."]
    if pool.states:
        parts.append(sentence(", ".join(f"{count:,} {state}" for state, count in pool.states.items())))
    if pool.held_by:
        holders = [HOLDERS[reason] for reason in pool.held_by]
        more = f" and {len(holders) - 2} more" if len(holders) > 2 else ""
        parts.append(f"Held by {', '.join(holders[:2])}{more}.")
    if pool.idle_nodes:
        cost = "price not known" if pool.idle_monthly is None else f"${pool.idle_monthly:,.0f} a month"
        parts.append(f"{pool.idle_nodes:,} idle, {cost}.")
    return " ".join(parts)


def _limits(pool: PoolEntry) -> str:
    """The limits in words. Zones' are never added up: with a total, each shows what the others leave."""
    scaled = [limit for limit in pool.limits if limit.autoscales]
    if not scaled:
        return "autoscaling off" if pool.limits else "limits not known"
    ranges = [f"{limit.min_nodes} to {limit.max_nodes}" for limit in scaled]
    if len(ranges) == 1:
        return ranges[0]
    total = f", and at most {pool.max_in_all_zones} in all" if pool.max_in_all_zones else ""
    if len(set(ranges)) == 1:
        return f"{ranges[0]} in each of {len(ranges)} zones{total}"
    return ", ".join(f"{text} in {limit.zone}" for text, limit in zip(ranges, scaled, strict=True)) + total


def _gaps(gaps: Sequence[Gap]) -> list[str]:
    return ["Not checked", *(f"  {gap.message}" for gap in gaps)] if gaps else []
