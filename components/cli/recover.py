"""`gke-zero recover`: the command that mends a stack after `pulumi up` was killed."""

import json
import shlex
from typing import Annotated

import typer

from ..errors import InputError
from ..text import plain

MAX_BYTES = 200 * 1024 * 1024


def recover(
    file: Annotated[
        typer.FileBinaryRead,
        typer.Argument(metavar="[FILE]", help="What `pulumi stack export` wrote, or - for stdin."),
    ] = "-",  # type: ignore[assignment]
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """What did a killed `pulumi up` leave behind, and which command adopts it?

    \b
    Example:
      pulumi stack export | gke-zero recover
    """
    from ..planning.recovery import pending_creates, recovery_command

    source = plain(getattr(file, "name", "<stdin>"))
    content = b"" if file.isatty() else file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{source} is over {MAX_BYTES >> 20} MiB, the limit for a stack's state. Is it one?")
    try:
        pending = pending_creates(json.loads(content)["deployment"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{source} is not a stack's state. Run: pulumi stack export | gke-zero recover"
        ) from None
    command = recovery_command(pending) if pending else None
    if as_json:
        print(json.dumps({"pending": [vars(create) for create in pending], "command": command}, indent=2))
    elif command:
        for create in pending:
            print(plain(f"# {'adopt' if create.id else 'forget'} {create.urn}"))
        print(plain(shlex.join(command)))
    else:
        print("# Nothing was left half made. Run `pulumi up`.")
    raise typer.Exit(1 if pending else 0)
