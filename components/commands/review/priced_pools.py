"""Reads what a price depends on from the node pools of a preview, before and after the change."""

import re
from dataclasses import dataclass, replace
from typing import Any

from ...gke.labels import is_zone, region_of
from ...nodepool.features import FEATURES
from ...nodepool.model import Pool
from ...nodepool.provider import from_provider
from ...nodepool.warm import Window
from ...settings.models import WarmSettings
from ...settings.validation import validate
from .preview import CLUSTER, NODE_POOL, STATED_PRICE, WARM_HOURS, Preview, State, Step
from .values import holds_opaque, is_opaque, readable, value_at

_OF_A_WINDOW = ("nodes", "spare", "days", "start", "hours", "timeZone")
_COUNT_FIELDS = (
    "autoscaling.minNodeCount",
    "autoscaling.maxNodeCount",
    "autoscaling.totalMinNodeCount",
    "autoscaling.totalMaxNodeCount",
)


@dataclass(frozen=True)
class PreviewPool:
    spec: Pool
    """With defaults where a value is unknown or secret."""
    fields: dict[str, Any]
    region: str | None
    size_known: bool
    hardware_known: bool
    warm: Window | None = None


def pools_of(step: Step, preview: Preview, *, after: bool) -> list[PreviewPool]:
    """A pool itself, or those that a cluster declares inline, on one side of the change."""
    if not step.exists(after):
        return []
    state = step.state(after)
    if step.type == CLUSTER and step.is_ours and state.import_id:  # An import lists its pools, which are priced apart.
        return []
    if step.type == CLUSTER:
        return [_read_pool(inputs) for inputs in _inline_pools(step, state, preview)]
    inputs = state.inputs
    # What GKE chose last time will hold, unless the pool is made anew.
    chosen = {} if after and step.action == "replace" else step.old.outputs
    cluster = _cluster_of(state, preview, after)
    cluster_id = inputs.get("cluster") if "/" in str(inputs.get("cluster")) else None
    location = _location(inputs.get("location"), cluster_id, chosen.get("location"), cluster.get("location"))
    if not inputs.get("location"):
        location = location or _location(*_default_locations(preview))
    zones = inputs.get("nodeLocations") or _zones(chosen) or _cluster_zones(cluster)
    if step.old.retain_on_delete and not inputs.get("autoscaling"):  # We send no size for an adopted fixed pool.
        inputs = {"nodeCount": chosen.get("nodeCount"), **inputs}
    seen = _read_pool({**inputs, "location": location, "nodeLocations": zones})
    price: Any = _sibling_inputs(step, STATED_PRICE, preview, after).get("hourlyPrice")
    is_a_price = type(price) in (int, float) and 0 < price < 10**6
    spare: Any = _sibling_inputs(step, WARM_HOURS, preview, after).get("alwaysSpare")
    spare = int(spare) if type(spare) in (int, float) and 0 < spare < 10**6 else 0
    spec = replace(seen.spec, hourly_price=price if is_a_price else None, spare=spare)
    is_known = is_a_price or (seen.hardware_known and price is None)
    return [replace(seen, spec=spec, hardware_known=is_known, warm=_warm_hours(step, preview, after))]


def sibling_pool(step: Step, preview: Preview) -> Step | None:
    """The pool that shares a component with these warm hours or this price, if the preview shows it."""
    return next((pool for pool in preview.of_type(NODE_POOL) if pool.new.parent == step.new.parent), None)


def _warm_hours(pool: Step, preview: Preview, after: bool) -> Window | None:
    if not (inputs := _sibling_inputs(pool, WARM_HOURS, preview, after)):
        return None
    settings, problems = validate(WarmSettings, {key: inputs.get(key) for key in _OF_A_WINDOW})
    return Window.from_inputs(settings.model_dump(by_alias=True)) if settings and not problems else None


def _sibling_inputs(pool: Step, resource_type: str, preview: Preview, after: bool) -> dict[str, Any]:
    """The inputs of the resource of this type in the pool's component, on one side of the change."""
    for step in preview.of_type(resource_type):
        if step.new.parent == pool.new.parent and step.exists(after):
            return step.state(after).inputs
    return {}


def cluster_location(step: Step, preview: Preview, *, after: bool) -> str:
    """The cluster's zone or region. Empty where the preview does not show it."""
    stated = step.state(after).inputs.get("location")
    return _location(stated, step.old.outputs.get("location"), *_default_locations(preview))


def _read_pool(inputs: dict[str, Any]) -> PreviewPool:
    def known(*paths: str) -> bool:
        return not any(holds_opaque(value_at(inputs, tuple(path.split(".")))) for path in paths)

    spec = from_provider(readable(inputs))
    totals = bool(value_at(inputs, ("autoscaling", "totalMaxNodeCount")))
    fixed_size = not inputs.get("autoscaling") and known("nodeCount", "initialNodeCount")
    return PreviewPool(
        spec=spec,
        fields=inputs,
        region=region_of(inputs["location"]) if inputs["location"] else None,
        size_known=known(*_COUNT_FIELDS) and (totals or known("nodeLocations")) and (spec.autoscales or fixed_size),
        hardware_known=known(*(field for feature in FEATURES for field in feature.priced)),
    )


def _inline_pools(step: Step, state: State, preview: Preview) -> list[dict[str, Any]]:
    cluster = state.inputs
    default_pool = {key: cluster.get(key) for key in ("initialNodeCount", "nodeConfig")}
    keeps_default = cluster.get("initialNodeCount") and not cluster.get("removeDefaultNodePool")
    declared = cluster.get("nodePools") or ([default_pool] if keeps_default else [])
    location = cluster_location(step, preview, after=state is step.new)
    entries = declared if isinstance(declared, list) else [declared]
    # An unknown entry is a pool of unknown size.
    pools = [{"autoscaling": entry} if is_opaque(entry) else entry for entry in entries]
    return [
        {**pool, "location": location, "nodeLocations": pool.get("nodeLocations") or _cluster_zones(cluster)}
        for pool in pools
    ]


def _cluster_of(pool: State, preview: Preview, after: bool) -> dict[str, Any]:
    """The inputs of the cluster that the pool names, or of the only one."""
    clusters = [step.state(after).inputs for step in preview.of_type(CLUSTER)]
    wanted = str(pool.inputs.get("cluster")).rpartition("/")[2]
    named = [cluster for cluster in clusters if cluster.get("name") == wanted] or clusters
    return named[0] if len(named) == 1 else {}


def _cluster_zones(cluster: dict[str, Any]) -> Any:
    """All the cluster's zones. A zonal cluster's nodeLocations are only those beside its own."""
    zones, location = cluster.get("nodeLocations"), _location(cluster.get("location"))
    if isinstance(zones, list) and zones and is_zone(location):
        return list(dict.fromkeys([location, *zones]))
    return zones


def _zones(outputs: dict[str, Any]) -> list[str]:
    zones = outputs.get("nodeLocations")
    return [zone for zone in zones if isinstance(zone, str)] if isinstance(zones, list) else []


def _default_locations(preview: Preview) -> tuple[Any, Any]:
    return preview.config.get("gcp:zone"), preview.config.get("gcp:region")


def _location(*candidates: Any) -> str:
    """The first that is a zone, a region, or a cluster's full id. Empty when none is."""
    pattern = r"(?:projects/[^/]+/(?:locations|zones)/)?([a-z]+-[a-z]+[0-9]+(?:-[a-z0-9]+)?)(?:/clusters/.+)?"
    matches = (re.fullmatch(pattern, each) for each in candidates if isinstance(each, str))
    return next((match[1] for match in matches if match), "")
