"""Compares the settings of an adopted pool or cluster with the live one: what changes, and what to refuse.

Pulumi applies any difference after an import, so we work the differences out first. The settings are compared with
those that `gke-zero import` would write today. Where the two agree, the live value is sent.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...gke.provider_fields import Kind, field_at, is_within
from ...gke.replacement import Effect, effect, replaces
from ...nodepool.credentials import may_hold_a_credential
from ...nodepool.leaves import LABELS, TAINTS, Leaves, are_alike
from ...nodepool.ownership import setting_for
from ...settings.problems import KeyPath, Problem

_SIZE_SETTINGS = ("fixedNodes", "minNodes", "maxNodes")
_SAFE_WAY = {
    "pool": "To change it, add a new pool, move the work there, and then drop this one.",
    "cluster": "gke-zero never replaces a cluster that it took over. To change it, move the work to a new one.",
}


@dataclass(frozen=True)
class Comparison:
    kind: Kind
    name: str  # GKE's.
    current: Leaves
    as_written: Mapping[str, Any]  # The settings that describe it as it is.
    baseline: Leaves  # What those declare.
    declared: Leaves  # What the user's declare.
    stays_if_left_out: Callable[[str], bool]

    @cached_property
    def changes(self) -> Leaves:
        """The fields that the user means to change. None drops one."""
        paths = {**self.baseline, **self.declared}
        return {path: self.declared.get(path) for path in paths if self._is_changed(path)}

    def refusals(self, paths: Iterable[str]) -> tuple[Problem, ...]:
        """Why these changes bar a first take-over."""
        return tuple(dict.fromkeys(self._refusals(paths)))

    def replacements(self, also: Iterable[str] = ()) -> tuple[Problem, ...]:
        """The changes that only a replacement could make, with those that `also` names."""
        forcing = [
            path for path, value in self.changes.items() if replaces(self.kind, path, self.current.get(path), value)
        ]
        return tuple(dict.fromkeys(map(self._replacement, (*forcing, *also))))

    def how_to_write(self, path: str, live_value: Any) -> tuple[KeyPath, str]:
        """The setting behind a field, and what it would hold for the pool or cluster as it is."""
        setting = setting_for(self.kind, path)
        if setting in _SIZE_SETTINGS:
            size = ", ".join(f"{key}: {self.as_written[key]}" for key in _SIZE_SETTINGS if key in self.as_written)
            return ("maxNodes",), f"Write {size} as its only limits"
        if setting is None or field_at(self.as_written, f"overrides.{path}") is not None:
            where, value = f"overrides.{path}", None if may_hold_a_credential(path, live_value) else live_value
        else:
            where, value = setting, field_at(self.as_written, setting)
        keys = tuple(where.split("."))
        return keys, "Remove it" if value is None else f"Write {keys[-1]}: {json.dumps(value, ensure_ascii=False)}"

    def _is_changed(self, path: str) -> bool:
        value, imported = self.declared.get(path), self.baseline.get(path)
        if value is None and self.stays_if_left_out(path):
            return False
        is_as_imported = value == imported or (value and are_alike(path, value, imported))
        return not (is_as_imported or (path != TAINTS and are_alike(path, value, self.current.get(path))))

    def _refusals(self, paths: Iterable[str]) -> Iterator[Problem]:
        for path in paths:
            where, fix = self.how_to_write(path, self.baseline.get(path))
            harm = "drop what it has" if self.changes[path] is None or path in (LABELS, TAINTS) else "change it"
            harm = "recreate every node" if _recreates_nodes(self.kind, path) else harm
            message = f"{self.name} differs here, so taking it over would {harm}. {fix}, and edit it after `up`."
            yield Problem(where, message)

    def _replacement(self, path: str) -> Problem:
        where, fix = self.how_to_write(path, self.current.get(path))
        message = f"{self.name} differs here, and only a replacement could change that. {fix} to keep it as it is."
        return Problem(where, f"{message} {_SAFE_WAY[self.kind]}")


def with_changes(fields: Leaves, changes: Mapping[str, Any]) -> Leaves:
    """Applies the changes to the fields. An empty block is dropped once a field is set in it."""
    kept = {path: value for path, value in fields.items() if not any(is_within(each, [path]) for each in changes)}
    return kept | {path: value for path, value in changes.items() if value is not None}


def _recreates_nodes(kind: Kind, path: str) -> bool:
    return effect(kind, path) is Effect.RECREATE_NODES or (kind == "pool" and effect(kind, path) is Effect.REPLACE)
