"""What a reader of one kind of object takes and gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import msgspec

from ....common.errors import InputError
from ....gke.provider_fields import field_at

Json = dict[str, Any]
T = TypeVar("T")

_NO_MAXIMUM = 2**31 - 1  # Operators fill in the largest int32.
_SCHEDULING_FIELDS = (
    *("nodeSelector", "tolerations", "affinity", "topologySpreadConstraints"),
    *("priorityClassName", "runtimeClassName", "hostNetwork"),
)


@dataclass(frozen=True)
class PodSet:
    """The pods that an object makes from one template."""

    template: Json
    fewest: int = 1  # In replicas.
    most: int | None = 1
    role: str = ""
    each: int = 1  # Pods in a replica.
    ends: bool = False
    is_incidental: bool = False  # A small helper of the operator's, which is at home on the system pool.
    controller: str | None = None  # The built-in kind that owns the pods, if the object itself does not.


class Unjudged(NamedTuple):
    """Pods of which the input says too little."""

    reason: str


@dataclass(frozen=True)
class Fields:
    """A mapping in a manifest, read by dotted paths. A value of the wrong type is reported with its path."""

    data: Json
    path: str = ""

    def __bool__(self) -> bool:
        return bool(self.data)

    def get(self, path: str, kind: type[T], default: T) -> T:
        value = field_at(self.data, path) if path else self.data
        try:
            return default if value is None else msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            raise InputError(f"{self._to(path)}: {error}") from None

    def text(self, path: str, default: str = "") -> str:
        return self.get(path, str, default)

    def count(self, path: str, default: int = 1) -> int:
        if (count := self.get(path, int, default)) < 0:
            raise InputError(f"{self._to(path)} is negative")
        return count

    def maximum(self, path: str, default: int | None = None) -> int | None:
        """A count that may be unlimited, which is None."""
        count = self.count(path, _NO_MAXIMUM if default is None else default)
        return count if count < _NO_MAXIMUM else None

    def mapping(self, path: str) -> Json:
        return self.get(path, Json, {})

    def at(self, path: str) -> Fields:
        return Fields(self.mapping(path), self._to(path))

    def each(self, path: str) -> list[Fields]:
        return [Fields(item, f"{self._to(path)}[{at}]") for at, item in enumerate(self.get(path, list[Json], []))]

    def scheduling(self) -> Json:
        """The fields of a pod's spec that an operator takes under their own names."""
        return {key: self.data[key] for key in _SCHEDULING_FIELDS if key in self.data}

    def _to(self, path: str) -> str:
        return ".".join(filter(None, (self.path, path)))


class Source(NamedTuple):
    """The object that is being read."""

    kind: str
    name: str
    find: Callable[[str, str], Fields | None]
    """Another object of the input that it can refer to, by kind and name."""


Pods = Iterable[PodSet | Unjudged]
Reader = Callable[[Fields, Source], Pods]


def with_container(template: Json, name: str, **requests: str) -> Json:
    """The template with a container that its operator adds."""
    added = {"spec": {"containers": [{"name": name, "resources": {"requests": requests}}]}}
    return merged(template, added)


def merged(base: Json, *patches: Json) -> Json:
    """As a strategic merge patch: mappings by key, and lists of named items by name. Other lists are replaced."""
    result = dict(base)
    for key, new in (pair for patch in patches for pair in patch.items()):
        old = result.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            new = merged(old, new)
        elif isinstance(old, list) and isinstance(new, list) and all(map(_is_item, (*old, *new))):
            items = {str(item.get("name", at)): item for at, item in enumerate(old)}
            for item in new:
                items[str(item.get("name"))] = merged(items.get(str(item.get("name")), {}), item)
            new = [*items.values()]
        result[key] = new
    return result


def _is_item(value: object) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(("name", "image"))


def whole_number(text: object, what: str) -> int:
    """A count in a place that takes only text, such as an annotation."""
    if not (str(text).isdecimal() and len(str(text)) < 11):
        raise InputError(f"{what} is {text!r:.60}, which is not a whole number")
    return int(str(text))
