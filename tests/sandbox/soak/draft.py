"""A stack's settings as the soak edits them, and the paths of all settings."""

import json
from copy import deepcopy
from dataclasses import dataclass, field, replace
from types import UnionType
from typing import Annotated, Union, get_args, get_origin

import yaml
from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from components.plan.stack import plan_stack_file
from components.settings.models import ClusterSettings
from components.settings.problems import SettingsError
from sandbox import CHECKOUT
from tests.sandbox.helpers import PROJECT


@dataclass(frozen=True)
class Draft:
    """The settings, and what their writer can see of the cluster."""

    settings: dict
    adoptable: dict = field(default_factory=dict)  # By GKE's name, the settings that `gke-zero import` writes.
    with_nodes: dict = field(default_factory=dict)  # GKE's name for each pool that has a node: its key, or None.

    def __str__(self):
        return json.dumps(self.settings)

    def at(self, path):
        value = self.settings
        for key in path.split("."):
            value = (value or {}).get(key)
        return value

    def changed(self, changes):
        """`changes` gives a value for each path. None removes it."""
        settings = deepcopy(self.settings)
        for path, value in changes.items():
            *parents, last = path.split(".")
            if value is None and self.at(path) is None:
                continue
            block = settings
            for key in parents:
                block = block.setdefault(key, {})
            if value is None:
                block.pop(last, None)
            else:
                block[last] = deepcopy(value)
        may_be_empty = ("alerts",)
        return replace(
            self, settings={key: each for key, each in settings.items() if each != {} or key in may_be_empty}
        )

    @property
    def config(self):
        return {"gcp:project": PROJECT} | {f"gke-zero:{key}": value for key, value in self.settings.items()}

    @property
    def pools(self):
        return self.at("pools") or {}

    @property
    def classes(self):
        return self.at("classes") or {}

    @property
    def adopted(self):
        """The key of each adopted pool, by GKE's name."""
        every = {**self.pools, "system": self.at("systemPool") or {}}
        return {pool["adopt"]: key for key, pool in every.items() if "adopt" in pool}

    @property
    def pinned_to(self):
        """The value that pins select: GKE's name for a pool, or `system`."""
        return self.at("existing.systemPool") or self.at("systemPool.adopt") or "system"

    def class_of(self, pool):
        return next((name for name, each in self.classes.items() if pool in each["pools"]), None)

    def plan(self):
        """What `gke-zero check` makes of it, or None if that refuses it."""
        try:
            plan = plan_stack_file(CHECKOUT / "Pulumi.soak.yaml", yaml.safe_dump({"config": deepcopy(self.config)}))
        except SettingsError:
            return None
        return None if plan.over_cost_limit else plan


def setting_paths(model=ClusterSettings, prefix=""):
    """Each path, with whether it is a block of other settings. `*` stands for the name of an entry."""
    for name, declared in model.model_fields.items():
        path = prefix + to_camel(name)
        inner, has_entries = _model_in(declared.annotation)
        yield path, bool(inner) and not has_entries
        if inner:
            yield from setting_paths(inner, f"{path}.*." if has_entries else f"{path}.")


def _model_in(annotation):
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (dict, list):
        return _model_in(arguments[-1])[0], True
    if origin in (Union, UnionType, Annotated):
        return next((found for found in map(_model_in, arguments) if found[0]), (None, False))
    return (annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None), False
