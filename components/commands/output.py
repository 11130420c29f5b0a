"""The commands' exit statuses, their progress, and the handling of a closed pipe or a full disk."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import typer

from ..common.errors import InputError

FINDINGS, BAD_INPUT = 1, 2
_CLOSED_PIPE = 141  # What a shell reports of a program that SIGPIPE ended.
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)


def handling_write_errors(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        try:
            try:
                command(**options)
            finally:
                if sys.stdout:
                    sys.stdout.flush()
        except BrokenPipeError:
            _drop_output()
            raise typer.Exit(_CLOSED_PIPE) from None
        except OSError as error:
            if error.errno not in _WRITE_ERRORS:
                raise
            _drop_output()
            raise InputError(f"Cannot write the output: {error.strerror}. Send it somewhere else.") from None
        except UnicodeEncodeError as error:
            character = ascii(error.object[error.start])
            raise InputError(
                f"Cannot write the output: its encoding, {error.encoding}, lacks {character}. "
                "Set PYTHONIOENCODING=utf-8."
            ) from None

    return run


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """One line at a terminal, which each call writes over, and which is gone at the end."""

    def show(line: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")


def _drop_output() -> None:
    """Discards what is unwritten, or Python would try again on its way out, and print a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
