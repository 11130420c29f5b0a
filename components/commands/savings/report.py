"""Puts the history, the replay and the search into one report."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache

from ...common.text import counted, did_you_mean, plain
from ...cost.node_price import node_price
from ...gke.labels import GPU_RESOURCE, SYSTEM_POOL
from ...gke.provider_fields import nested
from ...kube.quantities import CPU, MEMORY, describe
from ...nodepool.model import Pool
from ...simulation.replay.model import Jobs, PoolUse, Shape
from ...simulation.replay.pools import reach_of
from .figures import Choice, Past, PoolFigures, Replay, Report, Search, pool_figures, timeline, totals
from .history import History
from .search import search
from .stack import Prices, Replayer, Stack, Trial

_MOST_FINDINGS = 10


def add_history(report: Report, history: History, cluster: str, system_pool: str | None, prices: Prices) -> None:
    pools, uses = {}, []
    for name, row in history.pools.items():
        hourly = prices.hourly(row.spec) if row.spec else None
        machine_type = row.spec.machine_type if row.spec and row.size == 1 else None
        can_idle = row.pool not in (SYSTEM_POOL, system_pool)
        pools[name] = pool_figures(row.use, machine_type, hourly and hourly * row.size, can_idle, row.idle_nodes)
        uses.append(row.use if can_idle else PoolUse(row.use.nodes))
        if row.spec is None:
            report.notes.append(f"The pool of the nodes {name}-* is gone, so their price is unknown.")
        elif row.use.nodes:
            report.notes += _price_notes(row.spec, prices)
        if row.size != 1:
            report.notes.append(f"{name} were nodes of another size than today's, and are priced in proportion.")
    report.history = Past(
        **totals(pools.values()),
        cluster=cluster,
        start=history.jobs.origin,
        seconds=history.seconds,
        pods=len(history.jobs.in_order),
        pools=pools,
        timeline=timeline(uses, history.seconds),
        gaps=list(history.gaps),
        pods_with_no_node=history.pods_with_no_node,
    )


def replayable(report: Report, jobs: Jobs, stack: Stack) -> Jobs:
    """The history's pods that ran on the stack's pools.

    A pod's requests add up those of its init containers too, so they are cut to what its node had.
    """

    @cache
    def as_it_ran(shape: Shape) -> Shape:
        room = stack.pools[shape.placement].room
        was = report.history.pools.get(shape.placement) if report.history else None
        if was is None or was.machine_type != stack.pools[shape.placement].spec.machine_type:
            return shape
        return shape._replace(cpu=min(shape.cpu, room[CPU]), memory=min(shape.memory, room[MEMORY]))

    others = Counter(job.shape.placement for job in jobs.in_order if job.shape.placement not in stack.pools)
    for pool, count in others.items():
        report.notes.append(f"The replay leaves out {counted(count, 'pod')} of {pool}, a pool that the stack lacks.")
    kept = jobs.only(lambda shape: shape.placement in stack.pools)
    return replace(kept, in_order=[job._replace(shape=as_it_ran(job.shape)) for job in kept.in_order])


def add_replay(
    report: Report, stack: Stack, replayer: Replayer, places: Mapping[Shape, str], has_dates: bool
) -> tuple[Replayer, Trial]:
    """Replays the pods that have a pool, and reports the others. `places` has where a shape is first written."""
    reach = reach_of(replayer.shapes, [*stack.pools.values()])
    if not all(reach.values()):
        report.findings += _pods_with_no_pool(replayer.jobs, {s for s, to in reach.items() if not to}, stack, places)
        replayer = replace(replayer, jobs=replayer.jobs.only(lambda shape: bool(reach[shape])))
    trial = replayer.run(stack)
    assert trial
    outcome, pools = trial.outcome, _pools_of(trial, replayer.prices)
    uses = [PoolUse(use.nodes) if name == SYSTEM_POOL else use for name, use in outcome.pools.items()]
    report.replay = Replay(
        **totals(pools.values()),
        start=replayer.jobs.origin if has_dates else None,
        seconds=outcome.end,
        pods=len(replayer.jobs.in_order),
        pools=pools,
        timeline=timeline(uses, outcome.end),
        waited_share=round(outcome.waited_share, 4),
        mean_wait=round(outcome.mean_wait, 2),
        p95_wait=round(outcome.p95_wait, 1),
        evictions=outcome.evictions,
    )
    report.notes += _replay_notes(trial, replayer, has_dates)
    return replayer, trial


def add_search(
    report: Report, replayer: Replayer, today: Trial, families: Collection[str], progress: Callable[[float], None]
) -> None:
    def choice(trial: Trial) -> Choice:
        outcome, summed = trial.outcome, totals(_pools_of(trial, replayer.prices).values())
        waits = round(outcome.waited_share, 4), round(outcome.mean_wait, 2), round(outcome.p95_wait, 1)
        new_classes = [name for name in trial.stack.plan.classes if name not in today.stack.plan.classes]
        return Choice(summed["cost"], summed["idle_share"], *waits, nested(trial.stack.edits), new_classes)

    obstacles = {
        "some pods fit no pool": bool(report.findings),
        "a pool has no price. Give it an hourlyPrice": today.cost is None,
        "the stack is over its maxMonthlyCost": bool(today.stack.plan.over_cost_limit),
    }
    if obstacle := next((text for text, applies in obstacles.items() if applies), None):
        report.notes.append(f"Nothing was searched, as {obstacle}.")
        return
    found = search(replayer, today, families, progress)
    if not found.tried:
        report.notes.append("Nothing was searched, as no workload pool that had a node can be changed.")
        return
    is_best = any(each is today for each in found.choices)
    spot = choice(found.spot) if found.spot else None
    report.search = Search(found.tried, is_best, [*map(choice, found.choices)], spot)
    if found.spot:
        specs = (found.spot.stack.pools[name].spec for name, use in found.spot.outcome.pools.items() if use.nodes)
        report.notes += (note for spec in specs for note in _price_notes(spec, replayer.prices))


def _pools_of(trial: Trial, prices: Prices) -> dict[str, PoolFigures]:
    specs = {name: trial.stack.pools[name].spec for name in trial.outcome.pools}
    return {
        name: pool_figures(use, specs[name].machine_type, prices.hourly(specs[name]), name != SYSTEM_POOL, {})
        for name, use in trial.outcome.pools.items()
    }


def _pods_with_no_pool(jobs: Jobs, shapes: Collection[Shape], stack: Stack, places: Mapping[Shape, str]) -> list[str]:
    """A finding for each cause, with its first pod."""
    causes = {shape: _why_no_pool(shape, stack) for shape in shapes}
    homeless = [job for job in jobs.in_order if job.shape in causes]
    counts = Counter(causes[job.shape] for job in homeless)
    first = {causes[job.shape]: job for job in reversed(homeless)}
    findings = []
    for cause, count in counts.most_common(_MOST_FINDINGS):
        name, shape = first[cause].name, first[cause].shape
        more = f" and {counted(count - 1, 'other')} were" if count > 1 else " was"
        asks = [describe(CPU, shape.cpu), describe(MEMORY, shape.memory)]
        asks += [counted(shape.gpus, "GPU")] if shape.gpus else []
        place = f"{places[shape]}: " if shape in places else ""
        findings.append(plain(f"{place}{name:.100} ({', '.join(asks)}){more} left out: {cause}"))
    return findings


def _why_no_pool(shape: Shape, stack: Stack) -> str:
    plan, placement = stack.plan, shape.placement
    names = [*plan.planned, *plan.classes]
    if placement in plan.planned and placement not in stack.pools:
        return f"our table lacks the size of {plan.planned[placement].spec.machine_type}."
    if placement and "=" not in placement and placement not in names:
        return (
            f"there is no pool or class {placement:.100}.{did_you_mean(placement, names) or ' Name one of the stack.'}"
        )
    pools = [pool for pool in stack.pools.values() if pool.is_meant_by(placement)]
    if not pools:
        return f"no pool has the label {placement:.100}. Add it to one." if placement else "there is no workload pool."
    if shape.gpus and not any(pool.room[GPU_RESOURCE] for pool in pools):
        return f"{', '.join(pool.name for pool in pools)} has no GPU. Place it on a pool that has."
    refusals = {pool.name: pool.why_not(placement, with_gpus=shape.gpus > 0) for pool in pools}
    if all(refusals.values()):
        name, misfits = min(refusals.items(), key=lambda pair: len(pair[1]))
        return f"on {name}, {misfits[0]}. Place it by the pool's name."
    largest = max((pool for pool in pools if not refusals[pool.name]), key=lambda pool: [*pool.room.values()])
    if not largest.spec.max_nodes:
        return f"{largest.name} may have no node. Raise its limits."
    room = [describe(name, largest.room[name]) for name in (CPU, MEMORY)]
    room += [counted(largest.room[GPU_RESOURCE], "GPU")] if shape.gpus else []
    return f"a node of {largest.name} has room for {', '.join(room)}. Give the pool larger nodes."


def _price_notes(pool: Pool, prices: Prices) -> Iterator[str]:
    price = node_price(pool, prices.region)
    yield from price.estimates
    yield from (f"Unknown cost of {pool.name}: {reason}." for reason in price.unknown)


def _replay_notes(trial: Trial, replayer: Replayer, has_dates: bool) -> Iterator[str]:
    plan = trial.stack.plan
    for name, use in trial.outcome.pools.items():
        yield from _price_notes(trial.stack.pools[name].spec, replayer.prices) if use.nodes else ()
    if len(plan.pools) > 1 and any(not shape.placement for shape in replayer.shapes):
        yield "A pod with no placement may run on any workload pool that it fits."
    if not has_dates:
        yield from ["Second 0 is taken to be a Monday at 00:00 UTC, for warm hours."] if plan.warm else []
    if plan.cluster.limits:
        yield "The replay makes no auto-provisioned pool."
