"""Turns what a user wrote into settings, and pydantic's errors into problems with a fix."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

from pydantic import ValidationError
from pydantic.alias_generators import to_camel, to_snake
from pydantic_core import ErrorDetails

from ..common.text import did_you_mean, nearest
from ..gke.provider_fields import same_name
from .models import ClusterSettings, PoolSettings, Settings, SystemPoolSettings
from .problems import KeyPath, Problem
from .values import is_output

Model = TypeVar("Model", bound=Settings)

# Stand in for required values that are wrong or missing, so that the other rules can still run.
_STAND_INS = {"location": "us-central1", "machineType": "unknown-type", "maxNodes": 1}
_EXAMPLES = {
    "location": "us-central1-a",
    "machineType": "n2-standard-4",
    "maxNodes": "10",
    "start": '"02:00"',
    "cluster": "prod",
    "topology": "4x4",
    "cpu": "1024",
    "memoryGb": "4096",
}
_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "string": "text",
    "list": "a list, such as [a, b]",
    "dict": "a mapping of keys to values",
    "model": "a mapping of settings",
}
# Names from Terraform and gcloud that spelling alone would not lead to ours.
_SYNONYMS = {
    "region": "location",
    "zone": "location",
    "nodePools": "pools",
    "nodeLocations": "zones",
    "instanceType": "machineType",
    "imageType": "image",
    "resourceLimits": "limits",
    "nodeAutoProvisioning": "autoProvisioning",
    "max": "maxNodes",
    "min": "minNodes",
    "maxNodeCount": "maxNodes",
    "minNodeCount": "minNodes",
    "serviceAccount": "nodeServiceAccount",
    "accelerator": "gpu",
}


def validate(model: type[Model], written: Any, unread: Sequence[str] = ()) -> tuple[Model | None, list[Problem]]:
    """The settings and their problems. With problems, the settings hold only what was right."""
    try:
        return model.model_validate(written), []
    except ValidationError as error:
        errors = error.errors()
    return _valid_part(model, written, errors), _problems(model, errors, unread)


def wrong_values(model: type[Settings], written: Any) -> list[Problem]:
    """Validates partial settings, such as `poolDefaults`, where a missing key is no problem."""
    try:
        model.model_validate(written)
    except ValidationError as error:
        return _problems(model, [each for each in error.errors() if each["type"] != "missing"], ())
    return []


def _valid_part(model: type[Model], written: Any, errors: list[ErrorDetails]) -> Model | None:
    remainder = _copy(written)
    for _ in range(4):  # Dropping a value can empty the block around it, to the depth of the models.
        for error in reversed(errors):
            _drop(remainder, error)
        try:
            return model.model_validate(remainder)
        except ValidationError as still:
            errors = still.errors()
    return None


def _copy(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _copy(inner) for key, inner in value.items()}
    return [_copy(inner) for inner in value] if isinstance(value, list) else value


def _drop(written: Any, error: ErrorDetails) -> None:
    path = _path(error)
    missing = error["type"] == "missing"
    stand_in = _STAND_INS.get(str(path[-1])) if missing else None
    if missing and stand_in is None:
        path = path[:-1]
    with suppress(LookupError, TypeError):  # An earlier error may have dropped the parent.
        for key in path[:-1]:
            written = written[key]
        if stand_in is None:
            del written[path[-1]]
        else:
            written[path[-1]] = stand_in


def _path(error: ErrorDetails) -> KeyPath:
    return tuple(key for key in error["loc"] if key != "[key]")


def _problems(model: type[Settings], errors: list[ErrorDetails], unread: Sequence[str]) -> list[Problem]:
    # A misspelt key is one problem, not also a missing one.
    lacking = {_path(error)[:-1] for error in errors if error["type"] == "missing"}
    unknown = (_path(error) for error in errors if error["type"] == "extra_forbidden")
    misspelt = {
        (path[:-1], to_snake(meant_setting(_model_at(model, path[:-1]), str(path[-1])) or ""))
        for path in unknown
        if path[:-1] in lacking
    }
    elsewhere = f" Only Pulumi can read {unread[0]}, so it may come from there." if unread else ""
    return [
        Problem(path, _message(model, error) + (elsewhere if error["type"] == "missing" else ""))
        for error, path in zip(errors, map(_path, errors), strict=True)
        if error["type"] != "missing" or (path[:-1], to_snake(str(path[-1]))) not in misspelt
    ]


def _message(model: type[Settings], error: ErrorDetails) -> str:
    kind, value, limits, path = error["type"], error["input"], error.get("ctx", {}), _path(error)
    name = to_camel(str(path[-1])) if path else ""
    if kind == "extra_forbidden":
        return _unknown_setting(_model_at(model, path[:-1]), str(path[-1]))
    if kind == "missing":
        return f"missing. Add it, such as {name}: {_EXAMPLES[name]}." if name in _EXAMPLES else "missing. Add it."
    if is_output(value):
        return "this value shapes the plan, so it cannot be an Output. Pass a plain value."
    if kind == "value_error":
        return str(limits["error"])
    if kind == "literal_error":
        choices = limits["expected"].replace(" or ", ", ").replace("'", "")
        return f"{_shown(value)} is not one of {choices}.{did_you_mean(str(value), choices.split(', '))}"
    if kind == "greater_than_equal" and issubclass(_model_at(model, path[:-1]), SystemPoolSettings) and "Nodes" in name:
        return f"{value} would leave DNS with no node. Use 1 or more, or leave it out."
    if kind == "greater_than_equal" and name == "maxNodes":
        return f"{value} would never allow a node. Use 1 or more, or remove the pool."
    bounds = {
        "greater_than_equal": "{value} is too small. Use {ge} or more.",
        "greater_than": "{value} is too small. Use more than {gt:g}.",
        "less_than_equal": "{value} is too large. Use {le:g} or less.",
        "too_short": "the list is empty. Add an entry, or remove the setting.",
        "too_long": "the list is too long. GKE takes {max_length} entries.",
    }
    if kind in bounds:
        return bounds[kind].format(value=value, **limits)
    expected = f"expected {_EXPECTED.get(kind.partition('_')[0], 'another value')}, not {_shown(value)}."
    return f"{expected} {_keys_of(_model_at(model, path))}" if kind == "model_type" else expected


def _keys_of(model: type[Settings]) -> str:
    """The keys that a block needs, or else all that it takes."""
    if needed := [f"{to_camel(name)}: ..." for name, field in model.model_fields.items() if field.is_required()]:
        return f"Write it as {{{', '.join(needed)}}}."
    return f"Its keys are {', '.join(sorted(_names(model, snake_case=False)))}."


def _shown(value: Any) -> str:
    if isinstance(value, Mapping | list):
        return "a list" if isinstance(value, list) else "a mapping"
    return "an empty value" if value is None else repr(value)[:80]


def _unknown_setting(model: type[Settings], key: str) -> str:
    if key in model.model_fields and key != to_camel(key):
        return f"also given as {to_camel(key)}. Remove one."
    if issubclass(model, SystemPoolSettings) and same_name(key, PoolSettings.model_fields):
        return "does not suit the system pool. Use it on a workload pool."
    if meant := meant_setting(model, key):
        return f"unknown setting. Did you mean {meant}?"
    if model is ClusterSettings and same_name(key, PoolSettings.model_fields):
        return "this is a pool's setting. Indent it under a pool."
    return f"unknown setting. Choose from {', '.join(sorted(_names(model, snake_case='_' in key)))}."


def meant_setting(model: type[Settings], key: str) -> str | None:
    names = _names(model, snake_case="_" in key)
    return same_name(_SYNONYMS.get(same_name(key, _SYNONYMS) or "", key), names) or nearest(key, names)


@cache
def _names(model: type[Settings], *, snake_case: bool) -> list[str]:
    return [name if snake_case else to_camel(name) for name in model.model_fields]


def _model_at(model: type[Settings], path: KeyPath) -> type[Settings]:
    for key in path:
        name = same_name(str(key), model.model_fields)
        annotation = model.model_fields[name].annotation if name else None
        inner: list[Any] = [kind for kind in (annotation, *get_args(annotation)) if _is_model(kind)]
        if inner and get_origin(annotation) is dict:
            return _model_at(inner[0], path[path.index(key) + 2 :])
        model = inner[0] if inner else model
    return model


def _is_model(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Settings)
