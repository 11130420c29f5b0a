"""A problem with a setting, and the error that reports all of them at once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..common.errors import InputError
from ..common.text import counted, plain
from ..gke.provider_fields import same_name

KeyPath = tuple[str | int, ...]

_MOST_SHOWN = 50
_LONGEST_MESSAGE = 600


@dataclass(frozen=True)
class Problem:
    path: KeyPath
    message: str

    def __str__(self) -> str:
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path)[1:]
        return plain(f"{where}: {self.message}" if where else self.message)[:_LONGEST_MESSAGE]


class SettingsError(InputError, ValueError):
    """Every problem with some settings. `locate` gives 'file:line' for a path, where they came from a file."""

    def __init__(
        self, source: str, problems: Sequence[Problem], locate: Callable[[KeyPath], str] | None = None
    ) -> None:
        lines = [f"{locate(problem.path)}: {problem}" if locate else str(problem) for problem in problems]
        if len(lines) > _MOST_SHOWN:
            lines[_MOST_SHOWN:] = [f"and {len(lines) - _MOST_SHOWN:,} more"]
        super().__init__("\n  ".join([f"{plain(source)} has {counted(len(problems), 'problem')}:", *lines]))
        self.problems = problems


def under(parents: KeyPath, problems: Iterable[Problem]) -> list[Problem]:
    return [Problem((*parents, *problem.path), problem.message) for problem in problems]


def as_written(problem: Problem, written: Any) -> Problem:
    """The problem with its path in the user's own spelling, camelCase or snake_case."""
    path: list[str | int] = []
    for key in problem.path:
        if isinstance(written, Mapping) and isinstance(key, str) and key not in written:
            key = same_name(key, map(str, written)) or key
        written = written.get(key) if isinstance(written, Mapping) else None
        path.append(key)
    return Problem(tuple(path), problem.message)
