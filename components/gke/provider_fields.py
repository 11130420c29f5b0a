"""The fields of container.Cluster, container.NodePool and a VPC's resources, as pulumi-gcp names them."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from .tables import table

Kind = Literal["cluster", "pool", "network"]


def provider_fields(kind: Kind) -> dict[str, Any]:
    """Each field's shape: a scalar's name, 'map', a list of one shape, or a dict of fields."""
    fields: dict[str, Any] = table("provider-fields")[kind]
    return fields


def allowed_values(kind: Kind, path: str) -> list[str]:
    """What a text field may be. Empty if the provider takes any."""
    values: list[str] = table("provider-choices").get(kind, {}).get(path, [])
    return values


def same_name(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that is `name` in camelCase or in snake_case."""
    wanted = _letters(name)
    return next((candidate for candidate in names if _letters(candidate) == wanted), None)


def field_at(inputs: Mapping[str, Any], path: str) -> Any:
    """The value at a dotted path, or None."""
    value: Any = inputs
    for name in path.split("."):
        value = value.get(name) if isinstance(value, Mapping) else None
    return value


def is_within(path: str, fields: Iterable[str]) -> bool:
    """Whether a dotted path is one of these fields, or lies inside one."""
    return any(f"{path}.".startswith(f"{field}.") for field in fields)


def merged(ours: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merges `overrides` over our fields.

    Blocks and maps are merged deeply, lists are replaced, and what is unset or empty is left out.
    """
    result = {}
    for key in {**ours, **overrides}:
        value = overrides.get(key, ours.get(key))
        if isinstance(value, Mapping):
            value = merged(ours.get(key) or {}, overrides.get(key, {})) or None
        if value is not None:
            result[key] = value
    return result


def nested(by_path: Mapping[str, Any]) -> dict[str, Any]:
    """Blocks within blocks, from values by dotted path."""
    fields: dict[str, Any] = {}
    for path, value in by_path.items():
        *blocks, name = path.split(".")
        block = fields
        for each in blocks:
            block = block.setdefault(each, {})
        block[name] = value
    return fields


def _letters(name: str) -> str:
    return name.replace("_", "").lower()


def as_resource_fields(value: Any, shape: Any) -> Any:
    """The Python SDK's view of a resource or of a lookup, in the resource's own camelCase.

    A lookup gives each block a plural name and wraps it in a list.
    """
    if isinstance(shape, list):
        return [as_resource_fields(item, shape[0]) for item in value or ()]
    if not isinstance(shape, dict):
        return value
    block = (value[0] if value else {}) if isinstance(value, list) else value or {}
    given = {_letters(key): inner for key, inner in block.items() if inner is not None}
    fields = {}
    for name, inner_shape in shape.items():
        spelling = next((key for key in map(_letters, lookup_names(name)) if key in given), None)
        if spelling:
            fields[name] = as_resource_fields(given[spelling], inner_shape)
    return fields


def lookup_names(name: str) -> tuple[str, ...]:
    """What a lookup may call a field of the resource."""
    return name, f"{name}s", f"{name}es", f"{name[:-1]}ies"
