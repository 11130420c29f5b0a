"""An impact as the message that a preview prints, and that `review` reads back."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...common.text import counted, plain
from .findings import Impact, Outcome, PoolImpact, WorkloadImpact

_START = "Running pods: "
_NOT_CHECKED = "not checked. "
_POOL = re.compile(r"Pool (\S+): (.+)")
_STRANDS, _UNAFFECTED = "strands ", "affects no running pod"
_MOST_NAMED = 5
_RELEASED = re.compile(r"The pool (\S+) leaves the stack, but the system pods stay pinned to it\.")

NONE_AFFECTED = f"{_START}no change to a pool affects any."


@dataclass
class PoolReport:
    name: str
    summary: str  # As 'strands ml/trainer, and restarts 14 pods on 3 nodes.'
    details: list[str] = field(default_factory=list)

    @property
    def strands(self) -> bool:
        return self.summary.startswith(_STRANDS)

    @property
    def expects_restarts(self) -> bool:
        """Whether the check saw that the pool's nodes go, even if no pod is on them."""
        return "restarts " in self.summary


@dataclass
class Report:
    summary: str
    pools: list[PoolReport]

    @property
    def is_checked(self) -> bool:
        return not self.summary.startswith(_NOT_CHECKED)


def not_checked(cause: str) -> str:
    return f"{_START}{_NOT_CHECKED}{plain(cause)}"


def released_with_pins(pool: str) -> str:
    return (
        f"The pool {pool} leaves the stack, but the system pods stay pinned to it. Deleting it would take DNS down. "
        "If you mean to, first point existing.systemPool at another pool, or remove that setting, and run `pulumi up`."
    )


def read_released_with_pins(message: str) -> str | None:
    """GKE's name for the pool, if `released_with_pins` wrote the message."""
    found = _RELEASED.search(message)
    return found[1] if found else None


def as_message(impact: Impact) -> str:
    lines = [f"{_START}this {_summary(impact.pools)}"]
    for pool in impact.pools:
        lines += [f"Pool {pool.name}: {_summary([pool])}", *_details(pool)]
    return "\n".join(map(plain, lines))


def as_refusal(impact: Impact, pin_advice: str) -> str | None:
    """Why the update may not go on, if it would strand a system pod."""
    stranded = [finding for finding in impact.stranded if finding.is_system]
    if not stranded:
        return None
    first, *rest = stranded
    others = f" So would {_listed(rest)}." if rest else ""
    lines = [
        f"{first.workload.key} would have nowhere to run after this change: {first.cause}.{others}",
        *first.fix.split("\n"),
        *filter(None, [pin_advice]),
    ]
    return "\n".join(map(plain, lines))


def read_message(message: str) -> Report | None:
    """Reads what `as_message` or `not_checked` wrote. None for any other message."""
    first, *lines = message.strip().removeprefix("warning: ").split("\n")
    if not first.startswith(_START):
        return None
    report = Report(first.removeprefix(_START), [])
    for line in lines:
        if heading := _POOL.fullmatch(line):
            report.pools.append(PoolReport(heading[1], heading[2]))
        elif report.pools:
            report.pools[-1].details.append(line.removeprefix("  "))
    return report


def _summary(pools: Sequence[PoolImpact]) -> str:
    findings = [finding for pool in pools for finding in pool.findings]
    stranded, shut_out = ([each for each in findings if each.outcome is outcome] for outcome in Outcome)
    restarts = [pool.restarts for pool in pools if pool.restarts]
    pods, nodes = sum(each[0] for each in restarts), sum(each[1] for each in restarts)
    parts = [
        *([f"{_STRANDS}{_listed(stranded)}"] if stranded else []),
        *([f"shuts out {_listed(shut_out)}"] if shut_out else []),
        *([f"restarts {counted(pods, 'pod')} on {counted(nodes, 'node')}"] if pods else []),
    ]
    text = ", and ".join(parts) or (f"{_UNAFFECTED}, and restarts none" if restarts else _UNAFFECTED)
    is_unsized = any(pool.is_unsized for pool in pools)
    return f"{text}. Not checked: whether they fit a machine type that our table lacks." if is_unsized else f"{text}."


def _listed(findings: Sequence[WorkloadImpact]) -> str:
    names = list(dict.fromkeys(each.workload.key for each in findings))
    *first, last = [*names[:_MOST_NAMED], *([f"{len(names) - _MOST_NAMED:,} more"] if names[_MOST_NAMED:] else [])]
    return f"{', '.join(first)} and {last}" if first else last


def _details(pool: PoolImpact) -> Iterator[str]:
    for each in (finding for finding in pool.findings if finding.cause):
        yield f"  {each.workload}: {_outcome(each)}: {each.cause}."
        yield from (f"    {line}" for line in each.fix.split("\n"))
    for outcome in Outcome:
        if rest := [str(each.workload) for each in pool.findings if each.outcome is outcome and not each.cause]:
            yield f"  Also {outcome.value}: {', '.join(rest)}."


def _outcome(finding: WorkloadImpact) -> str:
    pods, when = counted(finding.pods, "pod"), "" if finding.at_once else " once restarted"
    if finding.outcome is Outcome.STRANDED:
        return f"{pods} would stay Pending{when}"
    if finding.workload.kind == "DaemonSet":
        return "it would no longer start on this pool"
    return f"{pods} would move to another pool{when}"
