"""A pool to and from GKE's API, as `gcloud container node-pools list --format json` prints it."""

from collections.abc import Mapping
from typing import Any

from ..gke.provider_fields import field_at, merged, nested
from .model import Pool
from .provider import from_provider, to_provider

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


def to_api(pool: Pool) -> dict[str, Any]:
    """The pool as the API would describe it, as far as `to_provider` writes it."""
    fields = {"name": pool.gke_name or pool.name, **to_provider(pool)}
    for ours, theirs in (*_RENAMED, ("nodeCount", "initialNodeCount")):
        fields = _moved(fields, ours, theirs)
    fields = merged(fields, {"autoscaling": {"enabled": pool.autoscales or None}})
    return _with_accelerator_names(fields, "config", "accelerators", _IN_AN_ACCELERATOR)


def _moved(fields: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    value = field_at(fields, old)
    return fields if value is None else merged(fields, nested({old: None, new: value}))


def _with_accelerator_names(fields: dict[str, Any], block: str, key: str, names: Mapping[str, str]) -> dict[str, Any]:
    entries = field_at(fields, f"{block}.{key}")
    if not entries:
        return fields
    renamed = [{names.get(name, name): value for name, value in entry.items()} for entry in entries]
    return {**fields, block: {**fields[block], key: renamed}}
