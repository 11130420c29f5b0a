"""`gke-zero savings`: its options. The work is imported only when it runs."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...common.errors import InputError
from ...common.reading import name_of
from ...common.text import did_you_mean, plain
from ..options import check_threshold
from ..output import FINDINGS, progress_line
from ..stack_files import chosen_stack_files

if TYPE_CHECKING:
    from .figures import Report

_DEFAULT_DAYS = 30
_MOST_DAYS = 42  # Older samples are merged into 10-minute points, in which most jobs do not show.
_LONGEST_ASSUMPTION = 7 * 86400


def _time(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="TIME", help=help)
    return option


def savings(
    stack: Annotated[
        str | None, typer.Option(metavar="FILE", help="A stack's file or name. The one here when left out.")
    ] = None,
    days: Annotated[
        int | None, typer.Option(min=1, max=_MOST_DAYS, metavar="N", help="How far to look back. 30 when left out.")
    ] = None,
    jobs: Annotated[
        str | None, typer.Option(metavar="FILE", help="Replay this CSV, with no cluster. - is standard input.")
    ] = None,
    save_jobs: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the cluster's pods as CSV.")] = None,
    boot: Annotated[str, _time("From a node's order until it is Ready.")] = "90s",
    scale_down_delay: Annotated[str, _time("How long a node is unneeded before it goes.")] = "10m",
    delay_after_add: Annotated[str, _time("How long a scale-up holds scale-down back.")] = "10m",
    threshold: Annotated[
        float, typer.Option(metavar="SHARE", help="The utilisation above which a node is kept.")
    ] = 0.5,
    no_search: Annotated[bool, typer.Option("--no-search", help="Stop after the replay.")] = False,
    families: Annotated[
        str, typer.Option(metavar="LIST", help="Search only these machine families, such as n2,c4.")
    ] = "",
    discount: Annotated[str, typer.Option(metavar="RATE", help="Your discount on list prices, such as 30%.")] = "0",
    context: Annotated[str | None, typer.Option(metavar="NAME", help="The kubeconfig context to use.")] = None,
    kubeconfig: Annotated[str | None, typer.Option(metavar="FILE", help="The kubeconfig to use.")] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="PATH", help="The cluster's path, if its context has been renamed.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """What did the pools cost, how much of it was idle, and which settings would have been cheaper?

    Exits 1 if some pod fits no pool, and 2 on bad input.

    \b
    Examples:
      gke-zero savings                         the last 30 days of the current context's cluster
      gke-zero savings --save-jobs jobs.csv
      gke-zero savings --jobs jobs.csv --stack prod --discount 28%

    \b
    A CSV has the columns name,start,duration,cpu,memory, and may have gpus,placement,evictable:
      train-1,2026-12-01T08:00:00Z,3600,4,16Gi,1,gpu,false
    """
    import msgspec

    from ...simulation.replay.model import Assumptions
    from .figures import Report
    from .jobs_file import read_jobs, write_jobs
    from .report import add_history, add_replay, add_search, replayable
    from .stack import Prices, Replayer, Stack
    from .values import share_off

    check_threshold(threshold)
    times = {"--boot": boot, "--scale-down-delay": scale_down_delay, "--delay-after-add": delay_after_add}
    booting, delay, after_add = (_option(name, text, _assumed_seconds) for name, text in times.items())
    assumed, off = Assumptions(booting, delay, after_add, threshold), _option("--discount", discount, share_off)
    searched = _families(families)
    stated = {"bootSeconds": booting, "scaleDownDelaySeconds": delay, "delayAfterAddSeconds": after_add}
    report = Report(assumptions=stated | {"threshold": threshold, "discount": off})
    described = Stack.read(_one_stack_file(stack)) if stack or jobs else None
    replayed = None
    if jobs and described:
        if days or save_jobs or context or kubeconfig or cluster:
            raise InputError(
                "--jobs reads no cluster. Leave out --days, --save-jobs, --context, --kubeconfig and --cluster."
            )
        file = read_jobs(jobs)
        places = {shape: f"{file.name}:{line}" for shape, line in file.first_lines.items()}
        replayer = Replayer(file.jobs, assumed, Prices.at(described.plan.location, off))
        replayed = add_replay(report, described, replayer, places, file.has_dates)
    else:
        from .live import LiveCluster  # It loads the Kubernetes client.

        if save_jobs and (save_jobs.is_dir() or not os.access(save_jobs.parent, os.W_OK)):
            raise InputError(f"--save-jobs: cannot write {name_of(save_jobs)}. Name a file in a folder that exists.")
        live = LiveCluster(kubeconfig, context, cluster)
        described = described or live.stack_here()
        plan, prices = described.plan if described else None, Prices.at(live.name.location, off)
        history = live.history(days or _DEFAULT_DAYS, plan)
        add_history(report, history, live.name.cluster, plan.their_system_pool if plan else None, prices)
        if save_jobs:
            write_jobs(history.jobs, save_jobs)
        if described:
            replayer = Replayer(replayable(report, history.jobs, described), assumed, prices, history.seconds)
            replayed = add_replay(report, described, replayer, {}, has_dates=True)
        else:
            report.notes.append("For a replay and a search, give --stack FILE. `gke-zero import` writes one.")
    if replayed and not no_search:
        with progress_line() as show:
            add_search(report, *replayed, searched, lambda share: show(f"Searching: {share:.0%}"))
    report.stack = name_of(described.file.path) if described else None
    report.notes = [*dict.fromkeys(report.notes)]
    if as_json:
        typer.echo(msgspec.json.format(msgspec.json.encode(report)))
    else:
        print("\n\n".join(_sections(report, described.file.project if described else "", sys.stdout.isatty())))
    if report.findings:
        raise typer.Exit(FINDINGS)


def _sections(report: Report, project: str, with_plots: bool) -> Iterator[str]:
    from . import text

    if with_plots:
        from . import plots  # It loads plotext.

    past, replay, search = report.history, report.replay, report.search
    if past:
        yield "\n".join(text.history_lines(past))
        yield from [plots.nodes_over_time(past)] if with_plots else []
    if replay and (replay.pods or past):
        yield "\n".join(text.replay_lines(replay, past, str(report.stack)))
        yield from [plots.nodes_over_time(replay)] if with_plots and replay.node_hours else []
    if replay and search:
        yield from [plots.cost_against_wait(search, replay)] if with_plots else []
        yield "\n".join(text.search_lines(search, replay, project))
    yield "\n".join(text.closing_lines(report))


def _option(name: str, text: str, read: Callable[[str], float]) -> float:
    try:
        return read(text.strip())
    except ValueError as error:
        raise InputError(f"{name}: {plain(error)}") from None


def _assumed_seconds(text: str) -> float:
    from .values import seconds_in

    if (seconds := seconds_in(text)) > _LONGEST_ASSUMPTION:
        raise ValueError(f"{text} is over a week. Check its unit.")
    return seconds


def _families(text: str) -> list[str]:
    from ...gke.machines import families

    named = text.lower().replace(",", " ").split()
    for name in (each for each in named if each not in families()):
        fix = did_you_mean(name, families()) or " Write one such as n2."
        raise InputError(f"--families: {plain(name)} is no machine family.{fix}")
    return named


def _one_stack_file(stack: str | None) -> Path:
    first, *others = files = chosen_stack_files(stack)
    if others:
        raise InputError(f"There are several stacks here: {', '.join(map(name_of, files))}. Choose one with --stack.")
    return first
