"""`gke-zero fits`: which pools some manifests would wake, from a stack file alone."""

from __future__ import annotations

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
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON: an object, or a list for several.")] = False,
) -> None:
    """Which pool would each workload wake, at what price, and would it let go?

    Needs no cluster. Exits 1 on findings and 2 on bad input.

    \b
    Examples:
      helm template ./chart | gke-zero fits - --stack prod
      gke-zero fits job.yaml --json
    """
    import msgspec

    from ...plan.stack import plan_stack_file
    from .manifests import ADVICE, read_manifests
    from .report import fit

    plans = {name_of(file): plan_stack_file(file) for file in chosen_stack_files(stack)}
    texts = ((name_of(file), read_text(file, ADVICE, limit=MAX_BYTES)) for file in files or [STDIN])
    manifests = read_manifests(texts, namespace)
    reports = [fit(manifests, plan, name) for name, plan in plans.items()]
    if as_json:
        typer.echo(msgspec.json.format(msgspec.json.encode(reports if len(reports) > 1 else reports[0])))
    else:
        print("\n\n".join("\n".join(map(plain, _lines(report))) for report in reports))
    if any(report.findings for report in reports):
        raise typer.Exit(FINDINGS)


def _lines(report: Fits) -> Iterator[str]:
    yield f"{report.stack}:"
    for each in report.workloads:
        where = f"{counted(each.placed, 'pod')} on {_priced(each.uses)}" if each.uses else None
        yield f"  {each.workload}: {', '.join(filter(None, (where, each.note))) or 'gets no node'}"
        for finding in each.findings:
            yield from (f"    {finding.message}", f"    Fix: {finding.fix}")
    if report.together:
        yield f"All at once: {_priced(report.together)}."
    yield from (f"Not checked: {what}." for what in report.not_checked)
    yield f"{counted(report.findings, 'finding')}." if report.findings else "No findings."


def _priced(uses: Sequence[Use]) -> str:
    return " and ".join(
        f"{counted(use.nodes, 'node')} of {use.pool} ({'no price' if use.hourly is None else f'${use.hourly:,.2f}/h'})"
        for use in uses
    )
