"""A command's one input: a file, or standard input for -."""

import sys
from pathlib import Path

from ..errors import InputError
from ..text import plain


def name_of(file: str) -> str:
    return "Standard input" if file == "-" else plain(file)


def read_up_to(limit: int, file: str, how_to_make_one: str) -> bytes:
    """One byte past the limit, which is enough to refuse a file however large."""
    if file == "-":
        if sys.stdin.isatty():
            raise InputError(f"Name a file, or pipe one in. {how_to_make_one}")
        return sys.stdin.buffer.read(limit + 1)
    try:
        with Path(file).open("rb") as stream:
            return stream.read(limit + 1)
    except OSError as problem:
        raise InputError(f"{name_of(file)}: {problem.strerror}. {how_to_make_one}") from None
