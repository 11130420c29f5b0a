"""Judges every step of a preview."""

from collections.abc import Iterable, Iterator

from .changes import Change, ChangeKind
from .foreign import foreign_noun, judge_foreign
from .node_rules import judge_cluster, judge_pool
from .own_rules import DONE, judge_own
from .preview import CLUSTER, DELETION_LOCK, NODE_POOL, STACK, Preview, Step
from .running_pods import RunningPods, with_running_pods
from .security import judge_options, lifts_deletion_protection
from .stored_data import judge_stored_data


def changes(preview: Preview) -> tuple[list[Change], RunningPods | None]:
    """Every change, and what the preview found of the running pods."""
    judged = _worst_first(change for step in preview.steps for change in _judge(step, preview))
    with_pods, running_pods = with_running_pods(judged, preview)
    return _worst_first(with_pods), running_pods


def _worst_first(found: Iterable[Change]) -> list[Change]:
    """Then by name, since the engine's own order varies from run to run."""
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
    elif step.action == "delete" and step.old.is_kept:
        yield Change(ChangeKind.HARMLESS, step.urn, "Resource", step.name, "leaves the stack, and is kept.")
    elif step.type == CLUSTER:
        yield from judge_cluster(step)
    elif noun := foreign_noun(step):
        yield judge_foreign(step, noun)
    elif step.type != DELETION_LOCK or not lifts_deletion_protection(step):
        yield from list(judge_stored_data(step)) or [judge_own(step, preview) or _not_judged(step)]


def _not_judged(step: Step) -> Change:
    return Change(ChangeKind.NOT_JUDGED, step.urn, "Resource", f"{step.name} ({step.type})", DONE[str(step.action)])
