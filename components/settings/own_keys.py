"""Tells the keys that a user's own program reads from our settings, misspelt ones included."""

from ..common.text import nearest
from ..gke.provider_fields import same_name
from .config_keys import EXTENDS, POOL_DEFAULTS, setting_keys
from .models import ClusterSettings, PoolSettings
from .validation import meant_setting
from .written import Written


def declared_keys(project: Written) -> set[str]:
    """The keys to which Pulumi.yaml gives a type or a description."""
    config = project.entries.get("config", Written(None, "")).entries
    return {key.rpartition(":")[2] for key, each in config.items() if {"type", "description"} & each.entries.keys()}


def users_keys(own: Written, project: Written) -> list[str]:
    """The keys that are no settings, and are either declared or like none."""
    declared = declared_keys(project)
    others = {key: each for key, each in own.entries.items() if not setting_keys([key])}
    return [key for key, each in others.items() if key in declared or not _is_meant_for_us(key, each)]


def _is_meant_for_us(key: str, written: Written) -> bool:
    if meant_setting(ClusterSettings, key) or nearest(key, (EXTENDS, POOL_DEFAULTS)):
        return True
    # A pool, or one of its settings, that is not indented enough.
    is_a_pool = any(same_name(name, ("machineType", "maxNodes", "fixedNodes")) for name in written.entries)
    return is_a_pool or bool(same_name(key, PoolSettings.model_fields))
