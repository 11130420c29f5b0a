"""Judges every step of a preview."""

from collections.abc import Iterator

from .changes import Change, ChangeKind
from .foreign import foreign_noun, judge_foreign
from .node_rules import judge_cluster, judge_pool
from .own_rules import DONE, judge_own
from .preview import CLUSTER, NODE_POOL, STACK, Preview, Step


def changes(preview: Preview) -> list[Change]:
    """Every change, worst first and then by name, since the engine's own order varies from run to run."""
    order = list(ChangeKind)
    found = [change for step in preview.steps for change in _judge(step, preview)]

    def rank(change: Change) -> tuple[object, ...]:
        minor = change.noun not in ("Cluster", "Pool")
        return order.index(change.kind), minor, change.noun, change.name, change.urn

    return sorted(found, key=rank)


def _judge(step: Step, preview: Preview) -> Iterator[Change]:
    if (step.action == "same" and step.urn not in preview.imported) or step.type == STACK or not step.new.custom:
        return
    if step.type == NODE_POOL:
        yield from judge_pool(step, preview)
    elif step.action == "same":
        yield Change(ChangeKind.HARMLESS, step.urn, "Resource", step.name, "is imported as it is.")
    elif step.action == "delete" and step.old.retain_on_delete:
        yield Change(ChangeKind.HARMLESS, step.urn, "Resource", step.name, "leaves the stack, and is kept.")
    elif step.type == CLUSTER:
        yield from judge_cluster(step)
    elif noun := foreign_noun(step):
        yield judge_foreign(step, noun)
    else:
        name, done = f"{step.name} ({step.type})", DONE[str(step.action)]
        yield judge_own(step, preview) or Change(ChangeKind.NOT_JUDGED, step.urn, "Resource", name, done)
