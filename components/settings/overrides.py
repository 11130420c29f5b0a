"""Checks `overrides` against the provider's own fields, and merges them into what we send."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from ..gke.ownership import FIXED, owner
from ..gke.provider_fields import Kind, provider_fields, same_name
from ..text import did_you_mean
from .problems import KeyPath, Problem
from .values import as_text, is_output

_SCALARS: dict[str, tuple[type, str]] = {
    "string": (str, "text"),
    "boolean": (bool, "true or false"),
    "integer": (int, "a whole number"),
    "number": (float, "a number"),
}
_RESOURCES = {"cluster": "container.Cluster", "pool": "container.NodePool"}


def checked_overrides(kind: Kind, overrides: Mapping[str, Any]) -> tuple[dict[str, Any], list[Problem]]:
    """The overrides that are right, in the provider's camelCase, and the problems with the rest."""
    problems: list[Problem] = []

    def refuse(path: KeyPath, message: str) -> None:
        problems.append(Problem(("overrides", *path), message))

    def field(name: str, value: Any, fields: dict[str, Any], path: KeyPath) -> tuple[str, Any]:
        known = same_name(name, fields)
        dotted = ".".join(map(str, (*path, known)))
        if known is None:
            refuse((*path, name), f"{_RESOURCES[kind]} has no such field.{did_you_mean(name, fields)}")
        elif dotted in FIXED[kind]:
            refuse((*path, known), f"cannot be set: {FIXED[kind][dotted]}. Remove it.")
        elif setting := owner(kind, dotted):
            refuse((*path, known), f"the setting {setting} owns this field. Use that.")
        else:
            return known, check(value, fields[known], (*path, known))
        return name, None

    def check(value: Any, shape: Any, path: KeyPath) -> Any:
        if value is None:
            refuse(path, "has no value. Give one, or remove it.")
        elif is_output(value) and isinstance(shape, dict):
            refuse(path, "a block cannot be an Output, since it is checked and merged. Its fields can.")
        elif is_output(value):
            return value
        elif isinstance(shape, list):
            if isinstance(value, list | tuple):
                items = (check(item, shape[0], (*path, index)) for index, item in enumerate(value))
                return [item for item in items if item is not None]
            refuse(path, "expected a list. Put the value in [ ].")
        elif isinstance(shape, str) and shape != "map":
            wanted, in_words = _SCALARS[shape]
            try:
                return TypeAdapter(wanted).validate_python(as_text(value) if wanted is str else value)
            except ValueError:
                refuse(path, f"expected {in_words}, not {value!r}.")
        elif not isinstance(value, Mapping):
            refuse(path, f"expected a mapping, not {type(value).__name__}.")
        else:
            pairs = [
                (str(key), check(inner, "string", (*path, str(key))))
                if shape == "map"
                else field(str(key), inner, shape, path)
                for key, inner in value.items()
            ]
            # An empty block would give a diff that never clears.
            return {key: inner for key, inner in pairs if inner is not None} or None
        return None

    return check(overrides, provider_fields(kind), ()) or {}, problems


def merged(ours: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Blocks and maps are merged deeply, lists are replaced, and what is unset or empty is left out."""
    result = {}
    for key in {**ours, **overrides}:
        value = overrides.get(key, ours.get(key))
        if isinstance(value, Mapping):
            value = merged(ours.get(key) or {}, overrides.get(key, {})) or None
        if value is not None:
            result[key] = value
    return result
