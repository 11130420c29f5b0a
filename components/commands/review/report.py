"""Reviews a preview: judges each step, prices the stack, and gives the result as JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from typing import Any

from ...cost.totals import Monthly
from .changes import ACTION_DONE, Change, ChangeKind
from .clusters_and_pools import judge_cluster, judge_other_providers, judge_pool
from .component_resources import judge_component_resource
from .costs import Costs, costs
from .masking import masked
from .preview import CLUSTER, DELETION_LOCK, NODE_POOL, STACK, Preview, Step, read_preview
from .running_pods import RunningPods, is_about_running_pods, with_running_pods
from .security import judge_options, lifts_deletion_protection
from .stored_data import judge_stored_data

_MOST_MESSAGE_CHARACTERS = 4000


@dataclass(frozen=True)
class Review:
    stack: str | None
    errors: list[str] = field(default_factory=list)
    """Pulumi's own, where the preview failed. Nothing else is then reported."""
    changes: list[Change] = field(default_factory=list)
    costs: Costs | None = None
    warnings: list[str] = field(default_factory=list)
    running_pods: RunningPods | None = None
    changes_anything: bool = False

    @property
    def disruptive(self) -> bool:
        return any(change.kind.disruptive for change in self.changes)

    @property
    def digest(self) -> str:
        """The same for two reviews of a stack that show the same disruptive changes."""
        harm = sorted(
            json.dumps([each.kind.name, each.urn, each.consequence, sorted(map(str, each.causes))])
            for each in self.changes
            if each.kind.disruptive
        )
        return sha256(json.dumps([self.stack, harm]).encode()).hexdigest()[:16]

    @property
    def not_judged(self) -> int:
        return sum(change.kind in (ChangeKind.MAY_DISRUPT, ChangeKind.NOT_JUDGED) for change in self.changes)


def review_preview(text: str, source: str) -> Review:
    """Reviews the output of `pulumi preview --json`. `source` names it in messages."""
    preview = read_preview(text, source)
    stack = preview.steps[0].stack if preview.steps else None
    if preview.errors:
        return Review(stack, errors=_messages(preview.errors))
    judged = _worst_first(change for step in preview.steps for change in _judge(step, preview))
    found, running_pods = with_running_pods(judged, preview)
    warnings = _messages([each for each in preview.warnings if not (running_pods and is_about_running_pods(each))])
    changes_anything = any(step.action not in (None, "same") and step.type != STACK for step in preview.steps)
    return Review(stack, [], _worst_first(found), costs(preview), warnings, running_pods, changes_anything)


def _worst_first(found: Iterable[Change]) -> list[Change]:
    """Sorts by kind and then by name, since the engine's own order varies from run to run."""
    order = list(ChangeKind)

    def rank(change: Change) -> tuple[object, ...]:
        minor = change.noun not in ("Cluster", "Pool")
        return order.index(change.kind), minor, change.noun, change.name, change.urn

    return sorted(found, key=rank)


def _judge(step: Step, preview: Preview) -> Iterator[Change]:
    yield from judge_options(step, preview)
    if (step.action == "same" and step.urn not in preview.imported) or step.type == STACK or not step.new.custom:
        return
    if step.type == NODE_POOL:
        yield from judge_pool(step, preview)
    elif step.action == "same":
        yield Change(ChangeKind.HARMLESS, step.urn, "Resource", step.name, "is imported as it is.")
    elif step.type == CLUSTER:
        yield from judge_cluster(step, preview)
    elif step.action == "delete" and step.old.is_kept:
        yield Change(ChangeKind.HARMLESS, step.urn, "Resource", step.name, "leaves the stack, and is kept.")
    elif noun := step.other_providers_noun:
        yield judge_other_providers(step, noun)
    elif step.type != DELETION_LOCK or not lifts_deletion_protection(step):
        yield from list(judge_stored_data(step)) or [judge_component_resource(step, preview) or _not_judged(step)]


def _not_judged(step: Step) -> Change:
    return Change(
        ChangeKind.NOT_JUDGED, step.urn, "Resource", f"{step.name} ({step.type})", ACTION_DONE[str(step.action)]
    )


def as_json(review: Review) -> dict[str, Any]:
    priced = review.costs
    unknown = Monthly(None, None)
    totals = (priced.before, priced.after, priced.change) if priced else (unknown, unknown, unknown)
    lines = priced.lines if priced else []
    return {
        "stack": review.stack,
        "failed": bool(review.errors),
        "errors": review.errors,
        "disruptive": None if review.errors else review.disruptive,
        "digest": None if review.errors else review.digest,
        "notJudged": review.not_judged,
        "changes": [_change_json(change) for change in review.changes],
        "runningPods": review.running_pods and _running_pods_json(review.running_pods),
        **_amounts_json(*totals),
        "costs": [
            {
                "item": line.noun,
                "name": line.name,
                **_amounts_json(line.before, line.after, line.change),
                "unknown": line.unknown,
                "estimates": line.estimates,
            }
            for line in lines
        ],
        "costBasis": priced.basis if priced else None,
        "warnings": review.warnings,
    }


def _change_json(change: Change) -> dict[str, Any]:
    return {
        "kind": change.kind.value,
        "disruptive": change.kind.disruptive,
        "name": change.name,
        "urn": change.urn,
        "summary": f"{change.noun} {change.name} {change.consequence}",
        "causes": [asdict(cause) for cause in change.causes],
        "runningPods": change.running_pods,
    }


def _running_pods_json(pods: RunningPods) -> dict[str, Any]:
    return {"checked": pods.is_checked, "summary": " ".join(pods.summaries), "pools": list(map(asdict, pods.pools))}


def _amounts_json(before: Monthly, after: Monthly, change: Monthly) -> dict[str, Any]:
    def cents(amount: float | None) -> float | None:
        return None if amount is None else round(amount, 2) + 0.0  # Adding turns -0.0 into 0.0.

    sides = {"before": before, "after": after, "change": change}
    return {
        "monthlyMin": {side: cents(monthly.minimum) for side, monthly in sides.items()},
        "monthlyMax": {side: cents(monthly.maximum) for side, monthly in sides.items()},
    }


def _messages(diagnostics: list[str]) -> list[str]:
    return list(dict.fromkeys(map(_message, diagnostics)))


def _message(diagnostic: str) -> str:
    text = masked(diagnostic.strip())
    text = re.sub(r"^(error|warning): ", "", text)
    half = _MOST_MESSAGE_CHARACTERS // 2
    # A traceback ends with its cause, and a list of problems starts with it.
    return text if len(text) <= _MOST_MESSAGE_CHARACTERS else f"{text[:half]}\n...\n{text[-half:]}"
