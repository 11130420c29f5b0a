"""Every field of a pool that exists, in the provider's spelling, whether gcloud or a lookup described it."""

from collections.abc import Mapping
from typing import Any

from ..gke.provider_fields import field_at, lookup_names, provider_fields, same_name
from .api import fields_from_api

# The provider requires these in their block, or takes them to be true where they are left out.
_SAID_EVEN_IF_ZERO: dict[str, Any] = {
    **dict.fromkeys(("enabled", "disabled", "autoRepair", "autoUpgrade", "enableIntegrityMonitoring"), False),
    "threadsPerCore": 0,
}
_SAID_IN_BLOCK: dict[str, dict[str, Any]] = {
    "placementPolicy": {"type": ""},
    **{
        block: {"localSsdCount": 0}
        for block in ("ephemeralStorageConfig", "ephemeralStorageLocalSsdConfig", "localNvmeSsdBlockConfig")
    },
}
_API_NAMES = {"disable": "disabled"}
_SCALARS: dict[str, type] = {"string": str, "integer": int, "number": float, "boolean": bool}


def from_description(pool: Mapping[str, Any]) -> dict[str, Any]:
    """A pool's fields from GKE's API. A value of the wrong type raises TypeError or ValueError."""
    fields = fields_from_api(pool)
    variant = field_at(pool, "config.loggingConfig.variantConfig.variant")
    fields["nodeConfig"] = {**fields["nodeConfig"], "loggingVariant": variant}
    return _block(fields, provider_fields("pool"), "")


def from_lookup(pool: Mapping[str, Any]) -> dict[str, Any]:
    """A pool's fields from the provider's lookup, which lists them all, and gives an absent block as an empty one."""
    config = pool.get("nodeConfig") or {}
    # A lookup lists under `taints` only those that the provider itself set, which is none.
    config = {**config, "taints": config.get("effectiveTaints") or config.get("taints"), "effectiveTaints": None}
    fields = _block(_without_absent_blocks({**pool, "nodeConfig": config}), provider_fields("pool"), "")
    return fields | ({"nodeCount": int(pool["nodeCount"])} if pool.get("nodeCount") is not None else {})


def _without_absent_blocks(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_absent_blocks, value))
    if isinstance(value, Mapping):
        return {key: _without_absent_blocks(inner) for key, inner in value.items() if inner != {}}
    return value


def _converted(value: Any, shape: Any, name: str) -> Any:
    """The value in this shape. Zeros are left out, but a block that holds nothing else stays: the provider sees it."""
    if isinstance(shape, list):
        return [_converted(item, shape[0], name) for item in (value if isinstance(value, list) else [value])]
    if isinstance(shape, dict):
        return _block(value, shape, name)
    if isinstance(value, Mapping) and (shape != "map" or isinstance(value.get("tags"), Mapping)):
        value = next(iter(value.values()), "" if shape == "string" else 0)  # The API wraps some values in a message.
    if shape == "map":
        return {str(key): _converted(inner, "string", key) for key, inner in dict(value).items()}
    if isinstance(value, list | Mapping) or (shape == "boolean" and not isinstance(value, bool)):
        raise TypeError(f"{name} is not a {shape}")
    return str(value).upper() if shape == "string" and isinstance(value, bool) else _SCALARS[shape](value)


def _block(value: Any, shape: Mapping[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} is not a mapping")
    block = {key: zero for key, zero in _SAID_EVEN_IF_ZERO.items() if key in shape} | _SAID_IN_BLOCK.get(name, {})
    for key, inner in value.items():
        spellings = (same_name(each, shape) for each in lookup_names(_API_NAMES.get(key, str(key))))
        if (field := next(filter(None, spellings), None)) and inner is not None:
            converted = _converted(inner, shape[field], field)
            if converted or isinstance(shape[field], dict):
                block[field] = converted
    return block
