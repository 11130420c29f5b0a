"""Checks requests against Google's published schemas, the discovery documents in Google's Python client."""

import json
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from ..cluster.api import Json
from .errors import GoogleError

_GKE = "container.v1"
_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
}


@cache
def _schemas(api: str) -> Json:
    document = files("googleapiclient") / "discovery_cache" / "documents" / f"{api}.json"
    schemas: Json = json.loads(document.read_bytes())["schemas"]
    return schemas


def fields_of(message: str) -> set[str]:
    return set(_schemas(_GKE)[message]["properties"])


def check(message: str, body: Json, api: str = _GKE) -> None:
    if faults := list(_faults(api, {"$ref": message}, body, message)):
        raise GoogleError(400, f"Invalid JSON payload received. {' '.join(faults)}")


def _faults(api: str, schema: Json, value: Any, path: str) -> Iterator[str]:
    schema = _schemas(api)[schema["$ref"]] if "$ref" in schema else schema
    if value is None or schema["type"] == "any":
        return
    if not isinstance(value, _TYPES[schema["type"]]) or value not in schema.get("enum", [value]):
        yield f"Invalid value at '{path}': {value!r}."
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _faults(api, schema["items"], item, f"{path}[{index}]")
    elif isinstance(value, dict):
        for name, inner in value.items():
            if field := schema.get("properties", {}).get(name, schema.get("additionalProperties")):
                yield from _faults(api, field, inner, f"{path}.{name}")
            else:
                yield f"Unknown name \"{name}\" at '{path}'."
