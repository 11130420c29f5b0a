"""Values from GKE's API or from the provider's lookup, in the shape that the provider's resources take."""

from collections.abc import Mapping
from typing import Any

from .provider_fields import lookup_names, same_name

# The provider requires these in their block, or takes them to be true where they are left out.
_SAID_EVEN_IF_ZERO: dict[str, Any] = {
    **dict.fromkeys(("enabled", "disabled", "autoRepair", "autoUpgrade", "enableIntegrityMonitoring"), False),
    "threadsPerCore": 0,
}
_SAID_IN_BLOCK: dict[str, dict[str, Any]] = {
    "placementPolicy": {"type": ""},
    "loggingConfig": {"enableComponents": []},
    "windowStartTime": dict.fromkeys(("hours", "minutes", "seconds"), 0),
    **{
        block: {"localSsdCount": 0}
        for block in ("ephemeralStorageConfig", "ephemeralStorageLocalSsdConfig", "localNvmeSsdBlockConfig")
    },
}
_API_NAMES = {"disable": "disabled"}
_SCALARS: dict[str, type] = {"string": str, "integer": int, "number": float, "boolean": bool}


def in_shape(value: Any, shape: Any, name: str = "") -> Any:
    """The value in this shape. One of the wrong type raises TypeError or ValueError.

    Zeros are left out, but a block that holds nothing else stays: the provider sees it.
    """
    if isinstance(shape, list):
        return [in_shape(item, shape[0], name) for item in (value if isinstance(value, list) else [value])]
    if isinstance(shape, dict):
        return _block(value, shape, name)
    if isinstance(value, Mapping) and (shape != "map" or isinstance(value.get("tags"), Mapping)):
        value = next(iter(value.values()), "" if shape == "string" else 0)  # The API wraps some values in a message.
    if shape == "map":
        return {str(key): in_shape(inner, "string", key) for key, inner in dict(value).items()}
    if isinstance(value, list | Mapping) or (shape == "boolean" and not isinstance(value, bool)):
        raise TypeError(f"{name} is not a {shape}")
    return str(value).upper() if shape == "string" and isinstance(value, bool) else _SCALARS[shape](value)


def without_absent_blocks(looked_up: Any) -> Any:
    """A lookup lists every field, and gives an absent block as an empty one."""
    if isinstance(looked_up, list):
        return list(map(without_absent_blocks, looked_up))
    if isinstance(looked_up, Mapping):
        return {key: without_absent_blocks(inner) for key, inner in looked_up.items() if inner != {}}
    return looked_up


def _block(value: Any, shape: Mapping[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} is not a mapping")
    block = {key: zero for key, zero in _SAID_EVEN_IF_ZERO.items() if key in shape} | _SAID_IN_BLOCK.get(name, {})
    for key, inner in value.items():
        spellings = (same_name(each, shape) for each in lookup_names(_API_NAMES.get(key, str(key))))
        if (field := next(filter(None, spellings), None)) and inner is not None:
            converted = in_shape(inner, shape[field], field)
            if converted or isinstance(shape[field], dict):
                block[field] = converted
    return block
