"""Resource inputs as a preview holds them: some unknown, some secret, and how two versions differ."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
SECRET = "[secret]"
_SIGNATURE_KEY = "4dabf18193072939515e22adb298388d"
_SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270"

_EMPTY: tuple[Any, ...] = (None, "", [], {})
_REQUIRED_KEYS = {"taints": ("key", "effect"), "guestAccelerators": ("type", "count")}
_LARGEST_NUMBER = 2**63
_PATH_STEP = re.compile(r'\["((?:[^"\\]|\\.)*)"\]|\[([0-9]{1,9})\]|([^.\[\]]+)')

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class FieldChange:
    path: Path
    before: Any
    after: Any

    @property
    def name(self) -> str:
        """The path as text, such as nodeConfig.spot or nodePools[0].version."""
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return "".join(steps).removeprefix(".")

    def touches(self, other: Path) -> bool:
        """Whether either path lies within the other."""
        return all(ours == theirs for ours, theirs in zip(self.path, other, strict=False))


def cleaned(value: Any) -> Any:
    """The value with every secret masked, and without the bookkeeping that Google's provider adds."""
    if isinstance(value, list):
        return [cleaned(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    if value.get(_SIGNATURE_KEY) == _SECRET_SIGNATURE:
        return SECRET
    return {key: cleaned(entry) for key, entry in value.items() if key not in ("__defaults", "__meta")}


def is_opaque(value: Any) -> bool:
    return value in (UNKNOWN, SECRET)


def holds_opaque(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(holds_opaque, value.values()))
    return any(map(holds_opaque, value)) if isinstance(value, list) else is_opaque(value)


def readable(value: Any) -> Any:
    """The value without the fields that are unknown or secret, and without any list that holds one."""
    if not isinstance(value, dict):
        return value
    return {key: readable(entry) for key, entry in value.items() if isinstance(entry, dict) or not holds_opaque(entry)}


def value_at(value: Any, path: Path) -> Any:
    """The value at a path, or None. Whatever lies within an unknown or secret value is so too."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        elif not is_opaque(value):
            return None
    return value


def wrongly_typed(value: Any, shape: Any, path: Path = ()) -> Path | None:
    """The path of the first field whose type is not the one that the provider's `shape` gives."""
    if value is None or shape is None or is_opaque(value):
        return None
    if isinstance(shape, list):
        if not isinstance(value, list) or None in value:
            return path
        children = [(entry, shape[0], (*path, index)) for index, entry in enumerate(value)]
    elif isinstance(shape, dict) or shape == "map":
        required = _REQUIRED_KEYS.get(str(path[-2]), ()) if len(path) > 1 else ()
        if not isinstance(value, dict) or any(value.get(key) is None for key in required):
            return path
        children = [
            (entry, "string" if shape == "map" else shape.get(key), (*path, key)) for key, entry in value.items()
        ]
    elif shape in ("integer", "number"):
        return None if isinstance(value, int | float) and abs(value) < _LARGEST_NUMBER else path
    else:
        return None if isinstance(value, str if shape == "string" else bool) else path
    return next((found for child in children if (found := wrongly_typed(*child))), None)


def parse_path(text: str) -> Path:
    """A path as the engine spells it, up to the first list, since lists are compared whole."""
    path: list[str | int] = []
    for quoted, index, name in _PATH_STEP.findall(text):
        if index and path != ["nodePools"]:
            break
        path.append(int(index) if index else name or re.sub(r"\\(.)", r"\1", quoted))
    return tuple(path)


def differences(before: Any, after: Any, path: Path = ()) -> Iterator[FieldChange]:
    """The innermost fields that differ. Absent and empty are alike."""
    if before == after or (before in _EMPTY and after in _EMPTY):
        return
    if all(side is None or isinstance(side, Mapping) for side in (before, after)):
        old, new = before or {}, after or {}
        for key in sorted({*old, *new}):
            # A label with an empty value is still a label.
            if path[-1:] == ("labels",) and old.get(key) != new.get(key):
                yield FieldChange((*path, key), old.get(key), new.get(key))
            else:
                yield from differences(old.get(key), new.get(key), (*path, key))
    elif path == ("nodePools",) and isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, (*path, index))
    else:
        yield FieldChange(path, before, after)


def as_text(value: Any) -> str:
    if value == UNKNOWN:
        return "(known after up)"
    if value is None:
        return "(unset)"
    if isinstance(value, list):
        return ", ".join(map(as_text, value)) or "(none)"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {as_text(entry)}" for key, entry in value.items()) + "}"
    return value if isinstance(value, str) and value else json.dumps(value)
