"""Checks `overrides` against the provider's own fields."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter
from pydantic.alias_generators import to_snake

from ..common.text import did_you_mean, either
from ..gke.provider_fields import Kind, allowed_values, field_at, provider_fields, same_name
from ..nodepool.features import FEATURES
from ..nodepool.features.software import SHORT_LIVED
from ..nodepool.ownership import FIXED, SHARED, owner, setting_for
from ..settings.problems import KeyPath, Problem
from ..settings.values import as_text, is_output

_SCALARS: dict[str, tuple[type, str]] = {
    "string": (str, "text"),
    "boolean": (bool, "true or false"),
    "integer": (int, "a whole number"),
    "number": (float, "a number"),
}
_RESOURCES = {"cluster": "container.Cluster", "pool": "container.NodePool", "network": "the VPC"}


def checked_overrides(
    kind: Kind, overrides: Mapping[str, Any], sent: Mapping[str, Any] | None = None
) -> tuple[dict[str, Any], list[Problem]]:
    """The overrides that are right, in the provider's camelCase, and the problems with the rest.

    One that only repeats what its setting has `sent` is neither.
    """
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
            if value is None or value != field_at(sent or {}, dotted):
                refuse((*path, known), f"the setting {setting} owns this field. Use that.")
        else:
            return known, check(value, fields[known], (*path, known))
        return name, None

    def choice(value: Any, path: KeyPath) -> Any:
        dotted = ".".join(each for each in path if isinstance(each, str))
        allowed = allowed_values(kind, dotted)
        if not allowed or value in allowed or (dotted, value) == SHORT_LIVED:  # The pool's own rules judge that one.
            return value
        refuse(path, f"{value!r} is not allowed. Use {either(filter(None, allowed))}.")
        return None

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
                return choice(TypeAdapter(wanted).validate_python(as_text(value) if wanted is str else value), path)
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


def said_twice(kind: Kind, settings: object, overrides: Mapping[str, Any]) -> Iterator[Problem]:
    """Where both a setting and the checked `overrides` set a field that either may."""
    for path, setting in SHARED[kind].items():
        if _is_set(settings, setting) and field_at(overrides, path) is not None:
            yield Problem(("overrides", *path.split(".")), f"the setting {setting} sets this field too. Remove one.")


def set_by_older_names(settings: object, overrides: Mapping[str, Any]) -> list[str]:
    """The fields of a pool that no setting asks for, and that `overrides` sets under an older name."""
    return [
        path
        for feature in FEATURES
        for path, older in feature.older_names.items()
        if field_at(overrides, older) and not _is_set(settings, setting_for("pool", path) or "")
    ]


def _is_set(settings: object, setting: str) -> bool:
    for name in setting.split("."):
        settings = getattr(settings, to_snake(name), None)
    return bool(settings)


def without_outputs(value: Any) -> Any:
    """Fields as far as they are known while planning."""
    if isinstance(value, Mapping):
        return {key: without_outputs(inner) for key, inner in value.items() if not is_output(inner)}
    return [without_outputs(inner) for inner in value if not is_output(inner)] if isinstance(value, list) else value
