"""Finds the fields of a cluster or a pool that a step changes, and the settings that they come from."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ...gke.labels import Taint
from ...gke.provider_fields import Kind
from ...gke.replacement import Effect, effect
from ...nodepool.features import FEATURES
from ...nodepool.ownership import owner, setting_for
from ...nodepool.provider import from_provider
from .changes import Cause
from .preview import State, Step
from .values import FieldChange, Path, as_text, differences, holds_opaque, parse_path, readable, value_at

_SYSTEM_POOL_COMPONENT = "gke-zero:index:SystemPool"
_SET_FOR_THE_WHOLE_CLUSTER = ("location", "nodeServiceAccount", "project")
# Fields whose default gke-zero works out from others, which are then the cause of a change.
_WORKED_OUT_FROM = {
    **{path: sources for feature in FEATURES for path, sources in feature.follows.items()},
    "clusterAutoscaling.autoProvisioningDefaults": ("clusterAutoscaling.enabled",),
    "controlPlaneEndpointsConfig.ipEndpointsConfig": ("masterAuthorizedNetworksConfig.cidrBlocks",),
    "masterAuthorizedNetworksConfig.gcpPublicCidrsAccessEnabled": ("masterAuthorizedNetworksConfig.cidrBlocks",),
    "privateClusterConfig.enablePrivateEndpoint": ("masterAuthorizedNetworksConfig.cidrBlocks",),
}
# Google chooses these where a program leaves them out, so a first value is a change from its choice.
_CHOSEN_BY_GKE = ("nodeLocations", "nodeCount")


def changed_fields(step: Step) -> list[FieldChange]:
    """The fields that the step changes. The provider says which fields differ, and the inputs say how."""
    edits = _edits(step)
    reported = _paths(step.detailed_diff or [*step.diff_reasons, *step.replace_reasons])
    if not reported:
        return edits
    # A field that differs though its input does not has drifted, or is a secret.
    drifted = [
        change for path in reported if not any(edit.touches(path) for edit in edits) for change in _drift(step, path)
    ]
    return [edit for edit in edits if any(map(edit.touches, reported))] + drifted


def replacing_fields(step: Step) -> list[FieldChange]:
    """The fields that force the replacement. None do when it was asked for, as with --replace."""
    marked = _paths(path for path, diff in step.detailed_diff.items() if diff.kind.endswith("replace"))
    blamed = marked or _paths(step.replace_reasons)
    changed = changed_fields(step)
    suspects = [change for change in changed if any(map(change.touches, blamed))]
    forcing = [change for change in suspects or changed if effect(step.kind, change.name) is Effect.REPLACE]
    # A replacement of an auto-named resource always gets a new name.
    return [change for change in forcing or suspects if change.path != ("name",) or ("name",) in blamed]


def causes(step: Step, changes: Iterable[FieldChange]) -> tuple[Cause, ...]:
    edits = _edits(step) if step.is_ours else []
    blamed: list[FieldChange] = []
    for change in changes:
        inputs = [
            parse_path(source)
            for field, sources in _WORKED_OUT_FROM.items()
            if change.touches(parse_path(field))
            for source in sources
        ]
        totals = _totals(step, change)
        is_spread_anew = totals is not None and totals[0] == totals[1]
        inputs += [("nodeLocations",)] if is_spread_anew else []
        edited_inputs = [edit for edit in edits if any(map(edit.touches, inputs))]
        blamed += edited_inputs
        if not edited_inputs or (owner(step.kind, change.name) and not is_spread_anew):
            blamed.append(change)
    return tuple(dict.fromkeys(_cause(step, change) for change in blamed))


def pool_setting(step: Step) -> str | None:
    """Where the stack file describes this pool. None for a pool that a program makes on its own."""
    if not step.is_in_our_cluster:
        return None
    return "systemPool" if _SYSTEM_POOL_COMPONENT in step.types else f"pools.{step.pool_name}"


def taints(value: Any) -> list[Taint] | None:
    """The taints in a pool's nodeConfig.taints. None where they are unknown or secret."""
    entries = value or []
    if holds_opaque(entries) or not isinstance(entries, list):
        return None
    return [Taint.from_api({"key": "", "effect": "", **entry}) for entry in entries if isinstance(entry, dict)]


def _edits(step: Step) -> list[FieldChange]:
    def from_what_runs(edit: FieldChange) -> FieldChange:
        live = value_at(step.old.outputs, edit.path) if edit.path[-1] in _CHOSEN_BY_GKE else None
        return edit if live in (None, []) else replace(edit, before=live)

    return list(map(from_what_runs, differences(step.old.inputs, step.new.inputs)))


def _totals(step: Step, change: FieldChange) -> tuple[int | None, int | None] | None:
    """minNodes or maxNodes before and after, which count all zones though the provider's field may count one."""
    setting = setting_for("pool", change.name) if step.is_ours and step.kind == "pool" else None
    if setting not in ("minNodes", "maxNodes") or holds_opaque([change.before, change.after]):
        return None

    def total(state: State) -> int | None:
        zones = state.inputs.get("nodeLocations") or step.old.outputs.get("nodeLocations")
        pool = from_provider(readable({**state.inputs, "nodeLocations": zones}))
        if not pool.autoscales and change.path[0] == "autoscaling":
            return None
        return pool.min_nodes if setting == "minNodes" else pool.max_nodes

    # With drift, the inputs are the same on both sides.
    has_drifted = value_at(step.old.inputs, change.path) == change.after
    was = State(inputs=step.old.inputs | step.old.outputs) if has_drifted else step.old
    return total(was), total(step.new)


def _paths(spelled: Iterable[str]) -> list[Path]:
    return [path for path in dict.fromkeys(map(parse_path, spelled)) if path]


def _drift(step: Step, path: Path) -> list[FieldChange]:
    live, wanted = value_at(step.old.outputs, path), value_at(step.new.inputs, path)
    if isinstance(wanted, dict):
        # The state also holds GKE's defaults, for fields that nobody asked for.
        asked_for = [change for change in differences(live, wanted, path) if change.after is not None]
        return asked_for or [FieldChange(path, live, wanted)]
    return [FieldChange(path, live, wanted)]


def _cause(step: Step, change: FieldChange) -> Cause:
    setting = _setting(step, change)
    if not _safe_to_show(step.kind, change):
        return Cause(setting, change.name)
    if totals := _totals(step, change):
        return Cause(setting, change.name, *map(as_text, totals))
    if setting == "networkPolicy" and change.name == "datapathProvider":
        return Cause(setting, change.name, _network_policy(step.old.inputs), _network_policy(step.new.inputs))
    return Cause(setting, change.name, _shown(change.path, change.before), _shown(change.path, change.after))


def _network_policy(cluster: dict[str, Any]) -> str:
    datapath = as_text(cluster.get("datapathProvider"))
    without_calico = value_at(cluster, ("networkPolicy", "enabled")) is False
    return {"ADVANCED_DATAPATH": "dataplaneV2", "LEGACY_DATAPATH": "none" if without_calico else "calico"}.get(
        datapath, datapath
    )


def _setting(step: Step, change: FieldChange) -> str:
    if not step.is_ours:
        return change.name
    setting = setting_for(step.kind, change.name) or f"overrides.{change.name}"
    if setting in ("labels", "resourceLabels"):
        setting = change.name.removeprefix("nodeConfig.")
    prefix = pool_setting(step) if step.kind == "pool" else None
    return f"{prefix}.{setting}" if prefix and setting not in _SET_FOR_THE_WHOLE_CLUSTER else setting


def _safe_to_show(kind: Kind, change: FieldChange) -> bool:
    """Whether the field is a setting of ours, or a number.

    Other text, such as metadata and registry headers, holds tokens that nobody marked secret.
    """
    if setting_for(kind, change.name) not in (None, "pools"):
        return True
    return all(value is None or isinstance(value, int | float) for value in (change.before, change.after))


def _shown(path: Path, value: Any) -> str:
    listed = taints(value) if path[-1] == "taints" else None
    if path[-1] == "cidrBlocks" and isinstance(value, list):
        return as_text([value_at(block, ("cidrBlock",)) for block in value])
    return as_text(value if listed is None else [str(taint) for taint in listed])
