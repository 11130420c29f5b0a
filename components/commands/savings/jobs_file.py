"""Reads and writes jobs as CSV."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from io import StringIO
from pathlib import Path
from typing import TypeVar

from ...common.errors import InputError
from ...common.reading import name_of, read_text
from ...common.text import counted, nearest, plain
from ...kube.quantities import CPU, MEMORY, amount, mebibytes
from ...simulation.replay.model import Job, Jobs, Shape
from .values import seconds_in

MAX_ROWS = 2_000_000
MAX_DAYS = 3660

Value = TypeVar("Value")

_REQUIRED = ("name", "start", "duration", "cpu", "memory")
_COLUMNS = (*_REQUIRED, "gpus", "placement", "evictable")
_HEADER = f"The first line needs the columns {', '.join(_REQUIRED)}."
_MOST_SHOWN = 10
_DAY = 86400
_UNIX_TIME_FROM = 10**9
_A_MONDAY = datetime(2024, 1, 1, tzinfo=UTC)  # Plain seconds count from here, which gives warm hours a weekday.
_YES_OR_NO = dict.fromkeys(("", "true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,\s])\d{3}(\1\d{3})*([.,]\d+)?")
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class JobsFile:
    name: str
    jobs: Jobs
    first_lines: dict[Shape, int]
    has_dates: bool


def read_jobs(file: str) -> JobsFile:
    name, text = name_of(file), read_text(file, "Give a CSV file of jobs.")
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS + 1:
        raise InputError(f"{name} is over the limit of {MAX_ROWS:,} rows. Give a shorter period.")
    delimiter = max(",;\t", key=text[:10_000].lstrip().partition("\n")[0].count)
    rows = _rows(text, delimiter, name)
    line, header = next(rows, (1, []))
    places, cells = _places(header, f"{name}:{line}"), _Cells(delimiter)
    jobs: list[Job] = []
    first_lines: dict[Shape, int] = {}
    problems: list[str] = []
    for line, row in rows:
        try:
            if any(row[len(header) :]):
                raise ValueError("it has more cells than the header. Put quotes around a value with a comma.")
            row += [""] * (len(header) + 1 - len(row))
            jobs.append(job := cells.job([row[at] for at in places]))
            first_lines.setdefault(job.shape, line)
        except ValueError as error:
            problems.append(f"{name}:{line}: {plain(error)}")
            if len(problems) == _MOST_SHOWN:
                break
    if problems:
        heading = f"{name} has {counted(len(problems), 'bad row')}{', or more' * (len(problems) == _MOST_SHOWN)}:"
        raise InputError("\n  ".join([heading, *problems]))
    if not jobs:
        raise InputError(f"{name} has no job. Add a row for each pod under the header.")
    jobs.sort(key=lambda job: job.start)
    midnight = jobs[0].start // _DAY * _DAY
    has_dates = midnight >= _UNIX_TIME_FROM
    origin = (datetime.fromtimestamp(0, UTC) if has_dates else _A_MONDAY) + timedelta(seconds=midnight)
    return JobsFile(name, Jobs([Job(job[0] - midnight, *job[1:]) for job in jobs], origin), first_lines, has_dates)


def write_jobs(jobs: Jobs, file: Path) -> None:
    def as_text(cell: str) -> str:
        return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell

    try:
        with file.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(_COLUMNS[:-1])
            for start, duration, (cpu, memory, gpus, placement), _, name in jobs.in_order:
                when = f"{jobs.origin + timedelta(seconds=start):%Y-%m-%dT%H:%M:%SZ}"
                requests = f"{cpu}m", f"{mebibytes(memory)}Mi", gpus
                writer.writerow([as_text(name), when, round(duration), *requests, as_text(placement)])
    except OSError as error:
        raise InputError(f"--save-jobs: cannot write {name_of(file)}: {error.strerror}. Name another file.") from None


def _rows(text: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that has a value, with its line. Excel may start a file by naming its separator."""
    reader = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]) and not (line == 1 and cells[0].startswith("sep=")):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}:{line}: not CSV ({plain(error)}). Check that each quote is closed.") from None


def _places(header: Sequence[str], where: str) -> list[int]:
    """Where each column is. One that is absent is past the last."""
    names = [cell.lower() for cell in header]
    absent = [column for column in _COLUMNS if column not in names]
    for cell in names:
        if cell in _COLUMNS and names.count(cell) > 1:
            raise InputError(f"{where}: the column {cell} is there twice. Remove one.")
        if cell not in _COLUMNS and (meant := nearest(cell, absent)):
            raise InputError(f"{where}: unknown column {plain(cell):.60}. Did you mean {meant}?")
    if lacking := [column for column in _REQUIRED if column in absent]:
        raise InputError(f"{where}: there is no column {', '.join(lacking)}. {_HEADER}")
    return [names.index(column) if column in names else len(names) for column in _COLUMNS]


class _Cells:
    """Reads a file's rows. Most repeat another's requests, so each of those is read once."""

    def __init__(self, delimiter: str) -> None:
        self._delimiter, self._shape = delimiter, cache(self._read_shape)
        self._first: float | None = None

    def job(self, row: Sequence[str]) -> Job:
        name, start, duration, cpu, memory, gpus, placement, evictable = row
        starts, lasts = self._cell("start", start, _moment), self._cell("duration", duration, seconds_in)
        self._first = starts if self._first is None else self._first
        if abs(starts - self._first) > MAX_DAYS * _DAY:
            raise ValueError(f"start: {start} is over ten years from the first row's. Use one form in all rows.")
        if lasts > MAX_DAYS * _DAY:
            raise ValueError(f"duration: {duration} is over ten years. Write it in seconds.")
        if (may_move := _YES_OR_NO.get(evictable.lower())) is None:
            raise ValueError(f"evictable: {evictable!r:.60} is neither true nor false.")
        return Job(starts, lasts, self._shape(cpu, memory, gpus, placement), may_move, name)

    def _read_shape(self, cpu: str, memory: str, gpus: str, placement: str) -> Shape:
        requests = self._cell("cpu", cpu, lambda text: amount(CPU, text)), self._cell("memory", memory, _bytes)
        return Shape(
            *requests, self._cell("gpus", gpus or "0", _whole), placement if "=" in placement else placement.lower()
        )

    def _cell(self, column: str, text: str, read: Callable[[str], Value]) -> Value:
        try:
            if not text:
                raise ValueError("it is empty. Give it a value, or remove the row.")
            return read(text if text.isalnum() else _plain_number(text, self._delimiter))
        except (ValueError, InputError) as error:
            raise ValueError(f"{column}: {error}") from None


def _plain_number(text: str, delimiter: str) -> str:
    """Without a spreadsheet's grouping, and with a decimal point. Where commas part the cells, none marks a decimal."""
    if grouped := _GROUPED.fullmatch(text):
        mark = grouped[1]
        if mark.isspace() or mark == delimiter:
            return _plain_number(text.replace(mark, ""), delimiter)
        if (mark, delimiter) in ((".", ";"), (",", "\t")):
            raise ValueError(f"the {mark!r} in {text} may mark thousands or decimals. Save it with no grouping.")
    return text if delimiter == "," else text.replace(",", ".")


def _moment(text: str) -> float:
    """Seconds, or a time as Unix counts it. A time with no zone is in UTC."""
    if text.replace(".", "", 1).isdecimal() and float(text) < 10 * _UNIX_TIME_FROM:
        return float(text)
    padded = re.sub(r"(?<= )(?=\d:)", "0", text.upper().removesuffix(" UTC"))  # A spreadsheet shows 08:00 as 8:00.
    try:
        time = datetime.fromisoformat(padded)
    except ValueError:
        cause = "may be day first or month first" if re.match(r"\d\d?[/.]\d\d?[/.]\d", text) else "is not a time"
        raise ValueError(f"{text!r:.60} {cause}. Write one such as 2026-12-01T08:00:00Z, or seconds.") from None
    if not 2002 <= time.year <= 2200:
        raise ValueError(f"{text} is not in the years 2002 to 2200. Check its digits.")
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _bytes(text: str) -> int:
    size = amount(MEMORY, text)
    if 0 < size < 2**20 and not text.endswith(("k", "Ki")):
        raise ValueError(f"{text} is less than a megabyte. Give it a unit, as in 512Mi or 2Gi.")
    return size


def _whole(text: str) -> int:
    if not (whole := re.fullmatch(r"(\d{1,6})(\.0*)?", text)):
        raise ValueError(f"{text!r:.60} is not a whole number. On a shared GPU, count each client as 1.")
    return int(whole[1])
