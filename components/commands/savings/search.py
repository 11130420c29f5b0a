"""Searches for settings that no others beat on both cost and wait.

Pools that share no pod are searched apart, each group with its own jobs, so that all of them together take about 30
replays. The few sums that are offered are then replayed whole.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat, starmap, zip_longest
from typing import NamedTuple, TypeVar

from ...gke.labels import SYSTEM_POOL
from ...nodepool.model import Provisioning
from ...simulation.replay.pools import reach_of
from .moves import Moves
from .stack import Edits, Replayer, Trial

_STAGES = ((Moves.machines, 10), (Moves.delays, 5), (Moves.limits, 4), (Moves.readiness, 8))  # With their replays.
_WORTH_IT = 0.02  # A smaller share of the cost or the wait is within the replay's own error.
_LONGER_WAIT = 600  # Seconds that a choice may add to the mean wait, unless today's is longer still.
_MOST_SUMS = 60


class _Point(NamedTuple):
    cost: float
    wait: float  # Of all pods together.
    edits: Edits


Scored = TypeVar("Scored")


@dataclass(frozen=True)
class Found:
    choices: Sequence[Trial]  # The cheapest first. Today's settings are among them if nothing beats them.
    spot: Trial | None
    tried: int


def search(replayer: Replayer, today: Trial, families: Collection[str], progress: Callable[[float], None]) -> Found:
    replayer = replace(replayer, at_least=today.outcome.end)
    groups, sums, tried = _groups(replayer, today), [_Point(0, 0, {})], 0
    limit = today.stack.plan.settings.max_monthly_cost
    allowance = None if limit is None else max(limit - today.stack.plan.cost.known_max, 0) / (len(groups) or 1)
    for done, pools in enumerate(groups):
        trials = []
        for trial in _trials(_for_group(replayer, today, pools), today, families, allowance):
            trials.append(trial)
            progress((done + len(trials) / (1 + sum(most for _, most in _STAGES))) / len(groups))
        tried += len(trials) - 1
        base = trials[0]
        gains = [_gain(each, base) for each in trials]
        gains = [each for each in gains if not each.edits or _is_worth_it(each, _point(base))]
        added = (_Point(a.cost + b.cost, a.wait + b.wait, {**a.edits, **b.edits}) for a in sums for b in gains)
        sums = _spread(unbeaten(added, lambda each: each[:2]), _MOST_SUMS)
    whole = (
        _replayed(replayer, today, each.edits)
        for each in _worth_showing(sums, 2 * _WORTH_IT * _point(today).cost)
        if each.edits
    )
    better = [each for each in whole if each and _is_worth_it(_gain(each, today), _point(today))]
    choices = unbeaten([today, *better], _cost_and_wait)
    best = next(each for each in choices if each.total_wait <= today.total_wait)
    return Found(choices, _on_spot(replayer, best), tried)


def unbeaten(options: Iterable[Scored], scores: Callable[[Scored], tuple[float, ...]]) -> list[Scored]:
    """Those that no other matches or beats on both scores, by the first."""
    kept: list[Scored] = []
    for each in sorted(options, key=scores):
        if not kept or scores(each)[1] < scores(kept[-1])[1]:
            kept.append(each)
    return kept


def _groups(replayer: Replayer, today: Trial) -> list[frozenset[str]]:
    """The pools that share pods or a class."""
    stack = today.stack
    shared = {
        frozenset(pool.name for pool in each) for each in reach_of(replayer.shapes, [*stack.pools.values()]).values()
    }
    shared |= {frozenset(each.pools).intersection(stack.pools) for each in stack.plan.settings.classes.values()}
    groups = [frozenset([name]) for name in today.outcome.pools]
    for together in shared:
        met = [each for each in groups if each & together]
        groups = [*(each for each in groups if each not in met), frozenset(chain(*met))]
    used = {name for name, use in today.outcome.pools.items() if use.nodes and name != SYSTEM_POOL}
    return sorted((each for each in groups if each & used), key=min)


def _for_group(replayer: Replayer, today: Trial, pools: Collection[str]) -> Replayer:
    reach = reach_of(replayer.shapes, [today.stack.pools[name] for name in pools])
    return replace(replayer, jobs=replayer.jobs.only(lambda shape: bool(reach[shape])), pools=pools)


def _trials(replayer: Replayer, whole: Trial, families: Collection[str], allowance: float | None) -> Iterator[Trial]:
    """Today's first. Each stage starts from the best so far. `allowance` is what the cost when full may gain."""
    pools = sorted(replayer.pools or ())
    today = replayer.run(whole.stack.with_only(pools))
    assert today
    yield today
    moves = [Moves(name, replayer, today, families) for name in pools if name != SYSTEM_POOL]
    mean = today.outcome.mean_wait
    longest, most_when_full = mean + max(mean, _LONGER_WAIT), today.stack.plan.cost.known_max + (allowance or 0)
    kept, seen = [today], [today.stack.edits]

    def attempt(base: Trial, edits: Edits) -> Trial | None:
        stack = None if {**base.stack.edits, **edits} in seen else base.stack.edited(edits)
        if stack is None or (allowance is not None and stack.plan.cost.known_max > most_when_full):
            return None
        seen.append(stack.edits)
        return replayer.run(stack)

    for stage, most in _STAGES:
        cheapest, *_ = front = unbeaten(kept, _cost_and_wait)
        no_slower = next(each for each in front if each.total_wait <= today.total_wait)
        no_dearer = next(each for each in reversed(front) if _point(each).cost <= _point(today).cost)
        other = no_dearer if stage is Moves.readiness else cheapest
        bases = [no_slower] if other is no_slower else [no_slower, other]
        offers = [zip(repeat(base), stage(of_pool, base)) for base in bases for of_pool in moves]
        in_turn = filter(None, chain.from_iterable(zip_longest(*offers)))
        for trial in islice(filter(None, starmap(attempt, in_turn)), most):
            if trial.cost is not None and trial.outcome.mean_wait <= longest:
                kept.append(trial)
                yield trial


def _worth_showing(sums: Sequence[_Point], little: float = 0) -> list[_Point]:
    """The two ends, the best that are no slower and no dearer than today, and the best deal in between.

    It offers no longer wait to save `little` money.
    """
    sums = sums[sum(each.cost <= sums[0].cost + little for each in sums) - 1 :]
    no_slower = next((each for each in sums if each.wait <= 0), sums[-1])
    no_dearer = next((each for each in reversed(sums) if each.cost <= 0), sums[0])
    costs, waits = sums[-1].cost - sums[0].cost or 1, sums[0].wait - sums[-1].wait or 1
    knee = min(sums, key=lambda each: each.cost / costs + each.wait / waits)
    return [each for each in sums if each in (sums[0], no_slower, no_dearer, knee, sums[-1])]


def _spread(points: Sequence[_Point], most: int) -> list[_Point]:
    """At most about so many, with both ends and those that match today."""
    every, named = len(points) // most + 1, _worth_showing(points)
    return [each for at, each in enumerate(points) if at % every == 0 or each in named]


def _replayed(replayer: Replayer, base: Trial, edits: Edits) -> Trial | None:
    stack = base.stack.edited(edits)
    trial = replayer.run(stack) if stack and not stack.plan.over_cost_limit else None
    return trial if trial and trial.cost is not None else None


def _on_spot(replayer: Replayer, best: Trial) -> Trial | None:
    """The same with each pool on Spot that may be. An adopted pool would have to be replaced."""
    edits = {}
    for name, use in best.outcome.pools.items():
        spec = best.stack.pools[name].spec
        is_free = spec.provisioning is Provisioning.ON_DEMAND and not (
            spec.gke_name or spec.hourly_price or spec.queued
        )
        if use.nodes and name != SYSTEM_POOL and is_free and spec.reservation in (None, "none"):
            edits[f"pools.{name}.spot"] = True
    trial = _replayed(replayer, best, edits) if edits else None
    return trial if trial and _point(trial).cost < _point(best).cost * (1 - _WORTH_IT) else None


def _is_worth_it(gain: _Point, base: _Point) -> bool:
    return gain.cost < -_WORTH_IT * base.cost or gain.wait < -_WORTH_IT * base.wait


def _gain(trial: Trial, base: Trial) -> _Point:
    return _Point(_point(trial).cost - _point(base).cost, trial.total_wait - base.total_wait, trial.stack.edits)


def _point(trial: Trial) -> _Point:
    return _Point(trial.cost or 0.0, trial.total_wait, trial.stack.edits)


def _cost_and_wait(trial: Trial) -> tuple[float, float]:
    return _point(trial)[:2]
