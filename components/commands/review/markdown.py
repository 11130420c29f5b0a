"""Renders a review as Markdown for a pull request. Whatever a user wrote goes in as code, so it stays text."""

import re
from collections import Counter
from collections.abc import Iterator

from ...common.text import counted, plain
from ...cost.totals import Monthly
from .changes import Cause, Change, ChangeKind
from .costs import Costs
from .report import Review

# GitHub refuses a comment of more than 65,536 characters. Each section of changes can grow, as can costs and warnings.
_MOST_SECTION_CHARACTERS = 7_500
_MOST_VALUE_CHARACTERS = 200
_MOST_DETAILS = 6000
_MOST_CAUSES = 8
_MOST_NAMES = 30
_PROPER_NOUN = re.compile(
    "AlloyDB|API|Big|Cloud SQL|CRD|Filestore|Firestore|Helm|Kafka|KMS|Kubernetes|Lustre|Mem|NAT|NetApp|Oracle"
    "|Parallelstore|PDB|PV|Redis|Spanner|Stateful"
)
# Every other kind is listed first, as disruptive.
_HEADINGS = {
    ChangeKind.SECURITY_WEAKENED: "Weaker security or protection",
    ChangeKind.MAY_DISRUPT: "May disrupt",
    ChangeKind.NOT_JUDGED: "Not judged",
    ChangeKind.HARMLESS: "Harmless",
}


def as_markdown(review: Review) -> str:
    return "\n\n".join(_blocks(review)) + "\n"


def _blocks(review: Review) -> Iterator[str]:
    title = f"## Stack {_code(review.stack)}" if review.stack else "## Preview"
    if review.costs is None:
        yield f"{title}: the preview failed"
        yield "What it would change and cost is unknown. Pulumi said:"
        yield _fitted([_fenced(error) for error in review.errors])
        return
    disruptive = [change for change in review.changes if change.kind not in _HEADINGS]
    yield f"{title}: {_headline(len(disruptive), review)}"
    if review.running_pods:
        yield _fitted([f"Running pods: {_with_names_as_code(each)}" for each in review.running_pods.summaries], 2000)
    if disruptive:
        yield "### Disruptive, worst first"
        yield _list(disruptive)
    for kind, heading in _HEADINGS.items():
        if section := [change for change in review.changes if change.kind is kind]:
            yield f"### {heading}"
            yield _list(section)
    if explained := [pool for pool in (review.running_pods.pools if review.running_pods else ()) if pool.details]:
        yield "### Running pods"
        yield _fitted([_fenced("\n".join([f"Pool {pool.name}", *pool.details])[:_MOST_DETAILS]) for pool in explained])
    yield "### Cost a month"
    yield from _cost_blocks(review.costs)
    if review.warnings:
        yield "### Warnings"
        yield _fitted([_fenced(warning) for warning in review.warnings])


def _headline(disruptive: int, review: Review) -> str:
    kinds = Counter(change.kind for change in review.changes)
    weakened, doubtful, rest = (
        kinds[kind] for kind in (ChangeKind.SECURITY_WEAKENED, ChangeKind.MAY_DISRUPT, ChangeKind.NOT_JUDGED)
    )
    parts = [counted(disruptive, "disruptive change")] if disruptive else []
    parts += [counted(weakened, "weakened safeguard")] if weakened else []
    parts += [f"{counted(doubtful, 'change')} that may disrupt a cluster or pool"] if doubtful else []
    if parts:
        return ", ".join(parts) + (f", and {rest:,} not judged" if rest else "")
    if rest:
        return f"{counted(rest, 'change')} not judged, which may disrupt"
    return "no disruption to the cluster" if review.changes else "no changes"


def _list(changes: list[Change]) -> str:
    alike: dict[tuple[object, ...], list[Change]] = {}
    for change in changes:
        alike.setdefault((change.noun, change.consequence, change.causes, change.running_pods), []).append(change)
    return _fitted([_item(group) for group in alike.values()])


def _item(alike: list[Change]) -> str:
    change = alike[0]
    if len(alike) == 1:
        lines = [f"- {change.noun} {_code(change.name)} {change.consequence}"]
    else:
        noun = change.noun if _PROPER_NOUN.match(change.noun) else change.noun.lower()
        names = ", ".join(_code(each.name) for each in alike[:_MOST_NAMES])
        rest = f" and {len(alike) - _MOST_NAMES:,} more" if len(alike) > _MOST_NAMES else ""
        lines = [f"- {counted(len(alike), noun)}: {names}{rest}. Each {change.consequence}"]
    lines += [f"  - Running pods: {_with_names_as_code(change.running_pods)}"] if change.running_pods else []
    causes = list(dict.fromkeys(map(_cause, change.causes)))
    lines += [f"  - {cause}" for cause in causes[:_MOST_CAUSES]]
    if len(causes) > _MOST_CAUSES:
        lines.append(f"  - and {len(causes) - _MOST_CAUSES:,} more")
    return "\n".join(lines)


def _with_names_as_code(sentence: str) -> str:
    """A sentence of the preview's. Any word that is not plain English or a number goes in as code."""

    def word(found: re.Match[str]) -> str:
        return found[0] if re.fullmatch(r"[A-Za-z]+|[0-9,]+", found[0]) else _code(found[0])

    return re.sub(r"\S+?(?=[.,:]?(?:\s|$))(?<![.,:])", word, plain(sentence)[:1000])


def _cause(cause: Cause) -> str:
    if cause.before is None or cause.after is None or cause.before == cause.after:
        return f"Setting: {_code(cause.setting)}"
    return f"{_code(cause.setting)}: {_code(cause.before)} → {_code(cause.after)}"


def _cost_blocks(costs: Costs) -> Iterator[str]:
    rows = [
        _row(f"{line.noun} {_code(line.name)}".replace("|", "\\|"), line.before, line.after, line.change)
        for line in costs.lines
        if line.changes
    ]
    header = "| | Idle, before | after | change | Full, before | after | change |\n|---|--:|--:|--:|--:|--:|--:|"
    totals = _row("**Whole stack**", costs.before, costs.after, costs.change)
    yield "\n".join([header, totals, *([_fitted(rows)] if rows else [])])
    if not costs.totals_shown:
        yield (
            "The totals are unknown, and the change leaves out NAT and unchanged warm hours, since the preview "
            "omits unchanged resources. Add `--show-sames` to `pulumi preview`."
        )
    unknown = [
        f"- {line.noun} {_code(line.name)} cannot be priced: {_code('; '.join(line.unknown))}"
        for line in costs.lines
        if line.unknown
    ]
    if unknown:
        yield _fitted(unknown, _MOST_SECTION_CHARACTERS // 5)
    estimates = dict.fromkeys(note for line in costs.lines for note in line.estimates)
    yield " ".join(
        [
            "Idle is every pool with no work, warm and spare nodes included, and full at its maximum.",
            costs.basis,
            *estimates,
        ]
    )


def _row(label: str, before: Monthly, after: Monthly, change: Monthly) -> str:
    idle = (_dollars(before.minimum), _dollars(after.minimum), _signed(change.minimum))
    full = (_dollars(before.maximum), _dollars(after.maximum), _signed(change.maximum))
    return f"| {' | '.join((label, *idle, *full))} |"


def _dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.2f}"


def _signed(amount: float | None) -> str:
    if amount is None or round(amount, 2) == 0:
        return "unknown" if amount is None else "none"
    return f"{'+' if amount > 0 else '-'}{_dollars(abs(amount))}"


def _fitted(items: list[str], room: int = _MOST_SECTION_CHARACTERS) -> str:
    for count, item in enumerate(items):
        room -= len(item) + 1
        if room < 0 and count:
            return "\n".join(items[:count]) + f"\n\nAnd {len(items) - count:,} more, which `--json` lists."
    return "\n".join(items)


def _code(text: str) -> str:
    text = plain(text)
    if len(text) > _MOST_VALUE_CHARACTERS:
        text = text[:_MOST_VALUE_CHARACTERS] + "..."
    ticks = "`" * (_longest_run_of_backticks(text) + 1)
    padding = " " if "`" in text or not text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def _fenced(text: str) -> str:
    body = "\n".join(plain(line.expandtabs()) for line in text.splitlines())
    fence = "`" * max(3, _longest_run_of_backticks(body) + 1)
    return f"{fence}text\n{body}\n{fence}"


def _longest_run_of_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
