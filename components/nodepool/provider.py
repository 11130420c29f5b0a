"""A pool to and from the fields of container.NodePool, also from GKE's API, gcloud and a lookup."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

from ..gke.api_values import in_shape, without_absent_blocks
from ..gke.provider_fields import field_at, merged, nested, provider_fields
from .features import FEATURES
from .features.base import Fields
from .model import Pool

_BARE = Pool("", "e2-medium", max_nodes=0, autoscales=False, limits_by_zone=True)  # What GKE makes of no fields.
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
    converted: dict[str, Any] = in_shape(fields, provider_fields("pool"))
    return converted


def from_lookup(pool: Mapping[str, Any]) -> dict[str, Any]:
    """A pool's fields from the provider's lookup."""
    config = pool.get("nodeConfig") or {}
    # A lookup lists under `taints` only those that the provider itself set, which is none.
    config = {**config, "taints": config.get("effectiveTaints") or config.get("taints"), "effectiveTaints": None}
    fields: dict[str, Any] = in_shape(without_absent_blocks({**pool, "nodeConfig": config}), provider_fields("pool"))
    return fields | ({"nodeCount": int(pool["nodeCount"])} if pool.get("nodeCount") is not None else {})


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
