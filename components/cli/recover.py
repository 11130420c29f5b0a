"""`gke-zero recover`: a stack's state, mended after `pulumi up` was killed."""

import json
import sys
from typing import Annotated

import typer

from ..errors import InputError
from ..text import plain

MAX_BYTES = 200 * 1024 * 1024


def recover(
    file: Annotated[
        typer.FileBinaryRead,
        typer.Argument(metavar="[FILE]", help="What `pulumi stack export` wrote.", show_default="standard input"),
    ] = "-",  # type: ignore[assignment]
) -> None:
    """Print a stack's state with what a killed `pulumi up` was creating adopted into it.

    Exits 1 if a resource is left pending. Run `pulumi refresh` afterwards.

    \b
    Example:
      pulumi stack export > state.json
      gke-zero recover state.json | pulumi stack import
    """
    from ..planning import recovery

    source = plain(getattr(file, "name", "<stdin>"))
    content = b"" if file.isatty() else file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{source} is over {MAX_BYTES >> 20} MiB, the limit for a stack's state. Is it one?")
    try:
        mended = recovery.recover(json.loads(content))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{source} is not a stack's whole state. Give what `pulumi stack export` prints.") from None
    notes = [f"Adopted {found}." for found in mended.adopted]
    notes += [f"Left pending, as its id is unknown. Delete or import it yourself: {urn}" for urn in mended.unknown]
    print("\n".join(map(plain, notes)) or "Nothing was left half made.", file=sys.stderr)
    print(json.dumps(mended.state, indent=4))
    raise typer.Exit(1 if mended.unknown else 0)
