"""A value as a user wrote it, in which every part knows its file and line."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from ..common.errors import InputError
from ..common.yaml_reader import MAX_DEPTH, TOO_DEEP
from .problems import KeyPath


class Empty(Enum):
    """The ways in which a key can have no value."""

    NULL = auto()
    BLANK = auto()
    TEXT = auto()  # `""`, as the whole value of a key under `config:`.
    UNSEEN = auto()  # Pulumi handed it to the program, and no file that we read shows how it was written.


@dataclass(frozen=True)
class Written:
    value: Any
    """A scalar, a list of Written, or a dict of them."""
    place: str
    """'file:line'. For a mapping's entry, the line of its key."""
    # The rest matter only where the value is None.
    form: Empty = Empty.NULL
    comments: tuple[str, ...] = ()
    """The comment lines that follow its key."""
    is_saved_by_pulumi: bool = False

    @classmethod
    def at(cls, place: str, data: Any, depth: int = 0) -> "Written":
        """Wraps plain data, all of which comes from one file and line."""
        if depth > MAX_DEPTH:
            raise InputError(f"{place}: {TOO_DEEP}.")
        if isinstance(data, dict):
            return cls({key: cls.at(place, inner, depth + 1) for key, inner in data.items()}, place)
        return cls([cls.at(place, inner, depth + 1) for inner in data] if isinstance(data, list) else data, place)

    @property
    def entries(self) -> dict[str, "Written"]:
        """A mapping's entries. Empty for any other value."""
        return self.value if isinstance(self.value, dict) else {}

    def data(self) -> Any:
        """The value without its places."""
        if isinstance(self.value, dict):
            return {key: inner.data() for key, inner in self.value.items()}
        return [inner.data() for inner in self.value] if isinstance(self.value, list) else self.value

    def places(self, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
        """The path and place of the value, and of all that it holds."""
        yield path, self.place
        for key, inner in enumerate(self.value) if isinstance(self.value, list) else self.entries.items():
            yield from inner.places((*path, key))
