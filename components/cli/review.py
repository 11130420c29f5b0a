"""gke-zero review."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

_DISRUPTIVE = 1
_PREVIEW_FAILED = 2


def review(
    file: Annotated[str, typer.Argument(metavar="[FILE]", help="The preview. Standard input if left out, or -.")] = "-",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of Markdown.")] = False,
) -> None:
    """What will this preview disrupt, and cost? Prints Markdown for a pull request.

    \b
    Example:
      pulumi preview --json --show-sames | gke-zero review

    Exit status: 0 nothing disruptive, 1 a disruptive change, 2 a failed preview or bad input.
    """
    from ..review import markdown, report

    result = report.review_preview(_read(file), "Standard input" if file == "-" else file)
    text = json.dumps(report.as_json(result), indent=2) + "\n" if as_json else markdown.as_markdown(result)
    # Markdown is UTF-8, whatever the console's own encoding.
    typer.echo(text.encode(), nl=False)
    if result.errors:
        raise typer.Exit(_PREVIEW_FAILED)
    if result.disruptive:
        raise typer.Exit(_DISRUPTIVE)


def _read(file: str) -> bytes:
    """One byte past the limit is enough to refuse a file, however large."""
    from ..errors import InputError
    from ..review.preview import HOW_TO_MAKE_ONE, MAX_BYTES
    from ..text import plain

    if file == "-":
        if sys.stdin.isatty():
            raise InputError("Name a file, or pipe one in: pulumi preview --json --show-sames | gke-zero review")
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        with Path(file).open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as problem:
        raise InputError(f"{plain(file)}: {problem.strerror}. {HOW_TO_MAKE_ONE}") from None
