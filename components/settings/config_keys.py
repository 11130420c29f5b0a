"""Selects this project's keys under `config:`, and parses their values."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping

from ..common.errors import InputError
from ..common.text import plain
from ..common.yaml_reader import TOO_DEEP
from ..gke.provider_fields import same_name
from .models import ClusterSettings
from .written import Empty, Written

OUR_NAME = "gke-zero"
EXTENDS = "extends"
POOL_DEFAULTS = "poolDefaults"

PROVIDERS = ("gcp", "google-native", "kubernetes", "pulumi")


def settings_in(config: Mapping[str, Written], project: str) -> dict[str, Written]:
    """The project's keys, without its prefix."""
    settings: dict[str, Written] = {}
    keys: dict[str, str] = {}
    for key, written in config.items():
        if is_of_project(key, project):
            name = key.rpartition(":")[2]
            if keys.setdefault(name, key) != key:
                raise InputError(f"{written.place}: {plain(key)} repeats {plain(keys[name])}. Remove one.")
            settings[name] = config_value(name, written)
    return settings


def is_of_project(key: str, project: str) -> bool:
    return key.rpartition(":")[0] in ("", project, f"{project}:config")


def config_value(name: str, written: Written) -> Written:
    """Parses a key's value. Pulumi passes a mapping or a list as JSON text, and a blank or null as empty text."""
    if written.value == "":
        return Written(None, written.place, Empty.TEXT)
    if written.value == "null" and name != "name":  # JSON's null, the only one that Pulumi saves as it was written.
        return Written(None, written.place)
    if isinstance(written.value, str) and written.value.startswith(("{", "[")):
        try:
            return Written.at(written.place, json.loads(written.value))
        except RecursionError:
            raise InputError(f"{written.place}: {TOO_DEEP}.") from None
        except ValueError:
            pass  # Validation reports it.
    return written


def is_encrypted(written: Written) -> bool:
    return list(written.entries) == ["secure"] and isinstance(written.entries["secure"].value, str)


def setting_keys(keys: Iterable[str]) -> list[str]:
    """The keys that are named like a setting, whatever their prefix."""
    names = [*ClusterSettings.model_fields, EXTENDS, POOL_DEFAULTS]
    return [key for key in keys if same_name(key.rpartition(":")[2], names)]


def likeliest_project(keys: Iterable[str]) -> str:
    """The prefix that most settings have. Empty where none has one."""
    prefixes = Counter(key.partition(":")[0] for key in setting_keys(keys) if ":" in key)
    return next((prefix for prefix, _ in prefixes.most_common() if prefix not in PROVIDERS), "")
