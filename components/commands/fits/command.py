"""`gke-zero fits`: which pools some manifests would wake, from a stack file alone."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ...common.reading import STDIN, name_of, read_text
from ...common.text import counted, plain
from ..output import FINDINGS
from ..stack_files import chosen_stack_files

if TYPE_CHECKING:
    from .report import Fits, Use

MAX_BYTES = 16 * 2**20  # YAML takes about thirty times its size in memory.


def fits(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Manifests. Standard input if left out, or -.")
    ] = None,
    stack: Annotated[
        str | None, typer.Option(metavar="FILE", help="A stack's file or name. Every stack here when left out.")
    ] = None,
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", metavar="NAME", help="For manifests that name none.")
    ] = "default",
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="A kind that need not be judged. May be repeated.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON: an object, or a list for several.")] = False,
) -> None:
    """Which pool would each workload wake, at what price, and would it let go?

    Needs no cluster. Exits 1 on findings or on an object that it cannot judge, and 2 on bad input.

    \b
    Examples:
      helm template ./chart | gke-zero fits - --stack prod
      gke-zero fits job.yaml --json
    """
    import msgspec

    from ...plan.stack import plan_stack_file
    from .admission import policies_in
    from .manifests import ADVICE, read_manifests
    from .report import fit
    from .workloads import workloads_in

    plans = {name_of(file): plan_stack_file(file) for file in chosen_stack_files(stack)}
    texts = ((name_of(file), read_text(file, ADVICE, limit=MAX_BYTES)) for file in files or [STDIN])
    manifests = read_manifests(texts, namespace)
    workloads, policies = workloads_in(manifests), policies_in(manifests)
    ignored = {kind.strip().lower() for kinds in ignore or () for kind in kinds.split(",")}
    reports = [fit(workloads, policies, plan, name, ignored) for name, plan in plans.items()]
    if as_json:
        typer.echo(msgspec.json.format(msgspec.json.encode(reports if len(reports) > 1 else reports[0])))
    else:
        print("\n\n".join("\n".join(map(plain, _lines(report))) for report in reports))
    if any(report.findings or report.not_judged for report in reports):
        raise typer.Exit(FINDINGS)


def _lines(report: Fits) -> Iterator[str]:
    yield f"{report.stack}:"
    for each in report.workloads:
        where = f"{counted(each.placed, 'pod')} on {_priced(each.uses)}" if each.uses else None
        yield f"  {each.workload}: {', '.join(filter(None, (where, each.note))) or 'gets no node'}"
        for finding in (finding for finding in each.findings if finding.kind != "system-pool"):
            yield from (f"    {finding.message}", f"    Fix: {finding.fix}")
    yield from (f"  {each.object}: not judged, as {each.reason}" for each in report.not_judged)
    for finding in (finding for each in report.workloads for finding in each.findings if finding.kind == "system-pool"):
        yield from (finding.message, f"Fix: {finding.fix}")
    if report.together:
        yield f"All at once: {_priced(report.together)}."
    yield from (f"Not checked: {what}." for what in report.not_checked)
    yield _headline(report)


def _headline(report: Fits) -> str:
    unsure, unjudged = sum(each.cannot_tell for each in report.workloads), {each.object for each in report.not_judged}
    counts = [
        counted(report.findings, "finding") if report.findings or unjudged else "No findings",
        f"{counted(unsure, 'workload')} whose place cannot be told" if unsure else None,
        f"{counted(len(unjudged), 'object')} not judged" if unjudged else None,
    ]
    kinds = shlex.quote(",".join(dict.fromkeys(each.kind for each in report.not_judged)))
    return ", ".join(filter(None, counts)) + (f". To accept that, add --ignore {kinds}" if unjudged else ".")


def _priced(uses: Sequence[Use]) -> str:
    return " and ".join(
        f"{counted(use.nodes, 'node')} of {use.pool} ({'no price' if use.hourly is None else f'${use.hourly:,.2f}/h'})"
        for use in uses
    )
