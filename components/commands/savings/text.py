"""The report as plain text."""

import textwrap
from collections.abc import Collection, Iterator
from datetime import timedelta

from ...common.text import counted, dollars, plain, table
from ...common.yaml_writer import to_yaml
from ...gke.prices import prices_date
from .figures import Choice, Past, Period, Replay, Report, Search, Totals, totals
from .values import in_words

_WIDTH = 110
_SPELLS = 5
_FIGURES = ("Node-hours", "Cost", "Idle", "Idle cost")


def history_lines(past: Past) -> Iterator[str]:
    yield f"What happened on {plain(past.cluster)} in the {in_words(past.seconds)} from {_when(past, 0)}"
    rows = [
        (name, getattr(each, "machine_type", None) or "", *_figures(each), _no_data(each))
        for name, each in _rows(past).items()
    ]
    yield from table([("Pool", "Machine", *_FIGURES, "No data"), *rows], range(2, 7))
    spells = [(name, spell) for name, pool in past.pools.items() for spell in pool.longest_idle]
    yield from ["Longest idle spells:"] if spells else []
    for name, spell in sorted(spells, key=lambda pair: -pair[1].seconds)[:_SPELLS]:
        yield plain(f"  {in_words(spell.seconds)} on {name} from {_when(past, spell.start)}: {spell.node}")
    if missing := sum(end - start for start, end in past.gaps):
        yield f"No node reported for {in_words(missing)}, first at {_when(past, past.gaps[0][0])}. That is unknown."
    if past.pods_with_no_node:
        yield f"No node is known for {counted(past.pods_with_no_node, 'pod')}. While one ran, no node counts as idle."


def replay_lines(replay: Replay, past: Past | None, stack: str) -> Iterator[str]:
    yield f"A replay of {counted(replay.pods, 'pod')} over {in_words(replay.seconds)}, on the pools of {stack}"
    rows = [("Pool", "Machine", *_FIGURES, *(("Real hours", "Real cost", "Real idle", "Off by") if past else ()))]
    for name, each in _rows(replay).items():
        beside = _really(each, [name] if name in replay.pools else replay.pools, past) if past else ()
        rows.append((name, getattr(each, "machine_type", None) or "", *_figures(each), *beside))
    yield from table(rows, range(2, 10))
    yield (
        f"{replay.waited_share:.0%} of the pods wait for a node. The mean wait is {in_words(replay.mean_wait)}, "
        f"and 95% start within {in_words(replay.p95_wait)}."
    )


def search_lines(search: Search, today: Replay, project: str) -> Iterator[str]:
    offered = numbered_choices(search) | ({"Spot": search.spot} if search.spot else {})
    tried = f"{counted(search.tried, 'other setting')} that were tried"
    if search.today_is_best:
        yield f"Today's settings are best: of the {tried}, none is better on both cost and wait."
    else:
        yield f"What would be cheaper: of the {tried}, none beats these on both cost and wait."
    if not offered:
        return
    rows: dict[str, Choice | Replay] = {"today": today, **offered}
    figures = [(name, *_choice_figures(each, today)) for name, each in rows.items()]
    yield from table(
        [("Choice", "Cost", "Change", "Idle", "Pods that wait", "Mean wait", "95% within"), *figures], range(1, 7)
    )
    for name, choice in offered.items():
        yield ""
        yield "# Spot. No replay can predict its preemptions." if name == "Spot" else f"# Choice {name}"
        if choice.new_classes:
            yield "# Only a class sets a delay. Give its pods the new placement: `gke-zero placement CLASS`."
        prefixed = {f"{project}:{key}" if project else key: value for key, value in choice.settings.items()}
        yield from map(plain, to_yaml(prefixed).splitlines())
    yield ""
    yield "Merge a choice into `config` in the stack file, and `gke-zero review` its preview: it may recreate nodes."


def numbered_choices(search: Search) -> dict[str, Choice]:
    return {str(at): each for at, each in enumerate((each for each in search.choices if each.settings), 1)}


def closing_lines(report: Report) -> Iterator[str]:
    assumed = report.assumptions
    notes = list(report.notes)
    if report.replay:
        boot, delay, after_add = (
            in_words(assumed[f"{key}Seconds"]) for key in ("boot", "scaleDownDelay", "delayAfterAdd")
        )
        notes.append(
            f"Assumed: a node boots in {boot}. One that is at most {assumed['threshold']:.0%} requested goes after "
            f"{delay}, but not within {after_add} of a scale-up. A pod takes as long on any machine type."
        )
    rate = f"less {assumed['discount'] * 100:g}%" if assumed["discount"] else "without discounts"
    notes.append(f"Nodes alone, at list prices of {prices_date()} in US dollars, {rate}.")
    for note in notes:
        yield from textwrap.wrap(plain(note), _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    yield from report.findings


def _rows(period: Period) -> dict[str, Totals]:
    rows: dict[str, Totals] = dict(period.pools)
    return rows | {"in all": period} if len(rows) > 1 else rows


def _figures(each: Totals) -> tuple[str, ...]:
    cost, idle_cost = _money(each.cost), _money(each.idle_cost)
    if (
        isinstance(each, Period)
        and each.cost is None
        and (known := sum(pool.cost or 0 for pool in each.pools.values()))
    ):
        cost = f"over {_money(known)}"
        idle = sum(pool.idle_cost or 0 for pool in each.pools.values())
        idle_cost = f"over {_money(idle)}" if each.idle_cost is None else idle_cost
    idling = ("", "") if each.idle_share is None else (f"{each.idle_share:.0%}", idle_cost)
    return f"{each.node_hours:,.1f}", cost, *idling


def _really(replayed: Totals, pools: Collection[str], past: Past) -> tuple[str, ...]:
    """What happened on these pools, their nodes of another size included."""
    real = Totals(**totals(each for name, each in past.pools.items() if name.partition(" ")[0] in pools))
    hours, cost, idle, _ = _figures(real)
    off_by = f"{replayed.node_hours / real.node_hours - 1:+z.0%}" if real.node_hours else ""
    return hours, cost, "" if replayed.idle_share is None else idle, off_by


def _choice_figures(each: Choice | Replay, today: Replay) -> tuple[str, ...]:
    change = f"{(each.cost or 0) / today.cost - 1:+z.0%}" if today.cost and each is not today else ""
    shares = f"{each.idle_share or 0:.0%}", f"{each.waited_share:.0%}"
    return _money(each.cost), change, *shares, in_words(each.mean_wait), in_words(each.p95_wait)


def _money(amount: float | None) -> str:
    return f"${amount:.2f}" if amount and amount < 100 else dollars(amount)


def _no_data(each: Totals) -> str:
    return f"{each.unknown_hours:,.1f} h" if each.unknown_hours else "none"


def _when(period: Period, seconds: float) -> str:
    assert period.start
    return f"{period.start + timedelta(seconds=seconds):%Y-%m-%d %H:%M} UTC"
