"""Adds the result of the preview's check of the running pods to the changes of their pools."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...simulation.impact.message import PoolReport, Report, read_message, read_released_with_pins
from .changes import Change, ChangeKind
from .preview import NODE_POOL, Preview

_TAKE_NODES = (ChangeKind.POOL_DELETED, ChangeKind.POOL_REPLACED, ChangeKind.NODES_RECREATED, ChangeKind.NODES_REMOVED)
_TAKE_THE_CLUSTER = (ChangeKind.CLUSTER_DELETED, ChangeKind.CLUSTER_REPLACED)
_NOT_SEEN = "not checked for this change."


@dataclass(frozen=True)
class RunningPods:
    summaries: list[str]  # One for each component that looked.
    pools: list[PoolReport]
    is_checked: bool  # For every change that could affect them.


def is_about_running_pods(message: str) -> bool:
    return bool(read_message(message) or read_released_with_pins(message))


def with_running_pods(changes: list[Change], preview: Preview) -> tuple[list[Change], RunningPods | None]:
    """The changes with what each does to running pods, and those that only the pods show to be disruptive."""
    if not changes or any(change.kind in _TAKE_THE_CLUSTER for change in changes):
        return changes, None
    reports = list(filter(None, map(read_message, preview.messages)))
    pools = {pool.name: pool for report in reports for pool in report.pools}
    worst: dict[str, Change] = {}
    for change in changes:
        if change.noun == "Pool" and change.kind in (*_TAKE_NODES, ChangeKind.PODS_SHUT_OUT):
            worst.setdefault(change.name, change)
    beside = {id(change): _result_for(change, pools.get(name)) for name, change in worst.items()}
    changes = [replace(change, running_pods=beside.get(id(change))) for change in changes]
    changes += _only_pods_show([pool for pool in pools.values() if pool.name not in worst], preview)
    unseen = [name for name, change in worst.items() if beside[id(change)] == _NOT_SEEN]
    return changes, _overall(reports, unseen)


def _result_for(change: Change, pool: PoolReport | None) -> str:
    """The pool's result. The check compares settings, so it misses `--replace` and a removed component."""
    return pool.summary if pool and (pool.expects_restarts or change.kind not in _TAKE_NODES) else _NOT_SEEN


def _only_pods_show(pools: list[PoolReport], preview: Preview) -> Iterator[Change]:
    steps = preview.of_type(NODE_POOL)
    urns = {name: step.urn for step in steps for name in (step.pool_name, step.old.inputs.get("name")) if name}
    for pool in pools:
        if pool.strands:
            what = "has pods that would be left with no node to run on."
            yield Change(ChangeKind.PODS_SHUT_OUT, urns.get(pool.name, ""), "Pool", pool.name, what, (), pool.summary)
    for name in filter(None, map(read_released_with_pins, preview.messages)):
        what = "leaves the stack while the system pods stay pinned to it. Deleting it would take DNS down."
        yield Change(ChangeKind.SECURITY_WEAKENED, urns.get(name, ""), "Pool", name, what)


def _overall(reports: list[Report], unseen: list[str]) -> RunningPods | None:
    if not reports and not unseen:
        return None
    failed = [report for report in reports if not report.is_checked]
    # An all-clear says nothing beside a change that the check did not see.
    telling = [report for report in reports if report.pools or not report.is_checked] or ([] if unseen else reports)
    summaries = list(dict.fromkeys(report.summary for report in telling))
    if unseen and not failed:
        summaries.append("not checked for each change below that says so." if telling else "not checked.")
    return RunningPods(summaries, [pool for report in reports for pool in report.pools], not (failed or unseen))
