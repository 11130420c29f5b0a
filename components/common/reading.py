"""Turns a file, a pipe or standard input into text. Every command reads its input here."""

import gzip
import json
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO, UnsupportedOperation
from pathlib import Path
from typing import IO, Any

from .errors import InputError
from .text import plain

STDIN = "-"
MAX_BYTES = 200 * 2**20

_GZIP_MAGIC = b"\x1f\x8b"


def name_of(file: str | Path) -> str:
    """What messages call the file."""
    return "Standard input" if str(file) == STDIN else plain(file)


def read_text(file: str | Path, advice: str = "", *, limit: int = MAX_BYTES) -> str:
    """Reads a file in UTF-8, UTF-16 or UTF-32, gzipped or not. `advice` ends each error."""
    name = name_of(file)
    try:
        with _opened(file, advice) as stream:
            data = _read_up_to(limit, stream, name)
        if data[:2] == _GZIP_MAGIC:
            # Measured first, so that one past the limit is never held in memory.
            check_size(gzip.GzipFile(fileobj=BytesIO(data)).seek(limit + 1), name, limit)
            data = gzip.decompress(data)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{name} is a cut-off or damaged gzip file. Write it again.") from None
    except (OSError, ValueError) as error:  # No path can hold a null byte.
        cause = error.strerror if isinstance(error, OSError) else None
        raise InputError(f"Cannot read {name}: {cause or plain(error)}. {advice}".rstrip()) from None
    return decode(data, name, advice)


def decode(data: bytes, name: str, advice: str = "") -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        problem = f"{name}:{line}: not text in a Unicode encoding. Save it as UTF-8. If it is an archive, unpack it."
        raise InputError(f"{problem} {advice}".rstrip()) from None


def check_size(size: int, name: str, limit: int = MAX_BYTES) -> None:
    if size > limit:
        stated = f"{limit >> 20:,} MiB" if limit >> 20 else f"{limit >> 10} KiB"
        raise InputError(f"{name} is over the limit of {stated}. Is it the right file?")


def parse_json(text: str, name: str, advice: str) -> Any:
    """The one JSON document in the text."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}:{error.lineno}: not one JSON document ({error.msg}). {advice}") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply. {advice}") from None
    except ValueError:
        raise InputError(f"{name} has a number with thousands of digits. {advice}") from None


@contextmanager
def _opened(file: str | Path, advice: str) -> Iterator[IO[bytes]]:
    if str(file) != STDIN:
        with Path(file).open("rb") as stream:
            yield stream
    elif sys.stdin is None or sys.stdin.isatty():
        raise InputError(f"Name a file, or pipe one in. {advice}".rstrip())
    else:
        yield sys.stdin.buffer


def _read_up_to(limit: int, stream: IO[bytes], name: str) -> bytes:
    on_disk = 0
    with suppress(UnsupportedOperation):
        on_disk = os.fstat(stream.fileno()).st_size
    check_size(on_disk, name, limit)
    chunks, size = [], 0
    while chunk := stream.read(max(on_disk - size, 2**20)):  # A file on disk is one chunk, which saves a copy.
        chunks.append(chunk)
        size += len(chunk)
        check_size(size, name, limit)
    return b"".join(chunks)
