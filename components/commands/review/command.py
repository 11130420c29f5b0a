"""gke-zero review."""

import json
from typing import Annotated

import typer

from ...common.reading import name_of, read_text
from ..output import BAD_INPUT, FINDINGS


def review(
    file: Annotated[str, typer.Argument(metavar="[FILE]", help="The preview. Standard input if left out, or -.")] = "-",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of Markdown.")] = False,
    drift: Annotated[bool, typer.Option("--drift", help="Exit 1 on any change, however harmless.")] = False,
    digest: Annotated[
        bool, typer.Option("--digest", help="Print only a digest of the harm, to tie an approval to, and exit 0.")
    ] = False,
) -> None:
    """What will this preview disrupt, and cost? Prints Markdown for a pull request.

    \b
    Example:
      pulumi preview --json --show-sames | gke-zero review

    Exit status: 0 no harm found. 1 a disruption, deleted data, weaker security or protection, or a change to a
    cluster or pool that it cannot judge. 2 a failed preview or bad input.
    """
    from . import markdown, report
    from .preview import HOW_TO_MAKE_ONE

    result = report.review_preview(read_text(file, HOW_TO_MAKE_ONE), name_of(file))
    if digest and not result.errors:
        print(result.digest)
        return
    text = json.dumps(report.as_json(result), indent=2) + "\n" if as_json else markdown.as_markdown(result)
    # Markdown is UTF-8, whatever the console's own encoding.
    typer.echo(text.encode(), nl=False, err=digest)
    if result.errors:
        raise typer.Exit(BAD_INPUT)
    if result.disruptive or (drift and result.changes_anything):
        raise typer.Exit(FINDINGS)
