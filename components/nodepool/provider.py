"""A pool to and from the fields of container.NodePool, also from GKE's API, gcloud and a lookup."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

from ..gke.provider_fields import field_at, lookup_names, merged, nested, provider_fields, same_name
from .features import FEATURES
from .features.base import Fields
from .model import Pool

_BARE = Pool("", "e2-medium", max_nodes=0, autoscales=False, limits_by_zone=True)  # What GKE makes of no fields.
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
# Where the provider and the API differ in a name, outer blocks first: (the provider's path, the API's).
_RENAMED = (
    ("nodeConfig", "config"),
    ("nodeLocations", "locations"),
    ("maxPodsPerNode", "maxPodsConstraint.maxPodsPerNode"),
    ("config.guestAccelerators", "config.accelerators"),
    ("config.linuxNodeConfig.hugepagesConfig", "config.linuxNodeConfig.hugepages"),
    ("config.windowsNodeConfig.osversion", "config.windowsNodeConfig.osVersion"),
)
_IN_AN_ACCELERATOR = {"type": "acceleratorType", "count": "acceleratorCount"}


def to_provider(pool: Pool, leave_out: Container[str] = ()) -> dict[str, Any]:
    """The fields that settings decide. What only `overrides` can say is read, but never written."""
    written = {path: value for each in FEATURES for path, value in each.write(pool).items() if path not in leave_out}
    return merged(nested(written), {})


def from_provider(fields: Fields, base: Pool = _BARE) -> Pool:
    """Reads a pool from its inputs or its state, or reads `overrides` over the pool that the settings describe."""
    stated = (pair for feature in FEATURES for pair in feature.read(fields, base).items())
    return replace(base, **{name: value for name, value in stated if value is not None})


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


def from_api(pool: Mapping[str, Any]) -> Pool:
    return from_provider(fields_from_api(pool))


def fields_from_api(pool: Mapping[str, Any]) -> dict[str, Any]:
    """The API's description, with the provider's name for each field that a feature reads."""
    fields = dict(pool)
    for ours, theirs in reversed(_RENAMED):
        fields = _moved(fields, theirs, ours)
    # The API shows raw use of built-in SSDs as a block with no count.
    if field_at(pool, "config.localNvmeSsdBlockConfig") == {}:
        fields["nodeConfig"] = {**fields["nodeConfig"], "localNvmeSsdBlockConfig": {"localSsdCount": 0}}
    if not field_at(pool, "autoscaling.enabled"):
        fields.pop("autoscaling", None)
    names = {theirs: ours for ours, theirs in _IN_AN_ACCELERATOR.items()}
    return _with_accelerator_names(fields, "nodeConfig", "guestAccelerators", names)


def _moved(fields: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    value = field_at(fields, old)
    return fields if value is None else merged(fields, nested({old: None, new: value}))


def _with_accelerator_names(fields: dict[str, Any], block: str, key: str, names: Mapping[str, str]) -> dict[str, Any]:
    entries = field_at(fields, f"{block}.{key}")
    if not entries:
        return fields
    renamed = [{names.get(name, name): value for name, value in entry.items()} for entry in entries]
    return {**fields, block: {**fields[block], key: renamed}}
