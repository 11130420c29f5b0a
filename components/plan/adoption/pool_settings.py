"""Between an adopted pool's settings and its fields at Google, both ways. None of our own defaults applies."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...gke.provider_fields import is_within, merged, nested
from ...nodepool import leaves
from ...nodepool.credentials import may_hold_a_credential
from ...nodepool.features import FEATURES
from ...nodepool.leaves import Leaves, are_alike, is_default, leaves_of, without_gkes_choices
from ...nodepool.model import ZONES_IN_A_REGION, Pool
from ...nodepool.node import without_gke_taints
from ...nodepool.ownership import owner
from ...nodepool.provider import from_provider, to_provider
from ...settings.models import AnyPool, PoolSettings
from ..overrides import checked_overrides
from .writing import CIPHERTEXT_KEY, only_valid

_POLICY = "autoscaling.locationPolicy"


def declared_fields(settings: AnyPool, live: Pool | None) -> Leaves:
    """What the settings say, and no more. `live` gives the form of the limits, and what a system pool leaves out."""
    chosen = {key: value for feature in FEATURES for key, value in feature.from_settings(settings).items()}
    if live and "machine_type" not in settings.model_fields_set:
        chosen["machine_type"] = live.machine_type
    least = settings.min_nodes if settings.min_nodes is not None else live.min_nodes if live else 1
    most = settings.max_nodes or (live.max_nodes if live else least)
    zones = tuple(settings.zones or (live.zones if live else ()))
    spread = len(zones) or ZONES_IN_A_REGION
    by_zone = bool(live and live.autoscales and live.limits_by_zone) and least % spread == most % spread == 0
    pool = Pool("", min_nodes=least, max_nodes=most, zones=zones, limits_by_zone=by_zone, **chosen)
    pool = without_gke_taints(pool)
    is_fixed = settings.fixed_nodes is not None or (live and not live.autoscales and settings.max_nodes is None)
    only_if_set = {
        "autoscaling": None if is_fixed else {"locationPolicy": None},
        "nodeLocations": settings.zones,
        "nodeConfig": {"diskSizeGb": settings.disk_size_gb, "diskType": settings.disk_type},
    }
    fields = merged(merged(to_provider(pool), only_if_set), checked_overrides("pool", settings.overrides)[0])
    return without_gkes_choices(leaves_of(fields))


def settings_for(live: Mapping[str, Any], cluster_zones: Sequence[str] = ()) -> tuple[dict[str, Any], PoolSettings]:
    """The settings that describe a pool as it is, as a person would write them and validated.

    They leave out what they cannot say, such as a label that GKE reserves, and whatever may hold a credential.
    A take-over carries those over as they are.
    """
    pool = from_provider(live)
    written = _by_setting(live, pool, cluster_zones)
    settings = only_valid(PoolSettings, written)
    if settings is None or "machineType" not in written:
        raise ValueError(f"the pool {pool.gke_name} has no usable name, machine type or size")
    said = declared_fields(settings, pool)
    rest = {
        path: value
        for path, value in without_gkes_choices(leaves_of(live)).items()
        if not (is_within(path, (*leaves.NEVER_WRITTEN, *leaves.BETA_ONLY)) or owner("pool", path))
        and not (is_default(path, value) or (path in said and are_alike(path, said[path], value)))
        and not may_hold_a_credential(path, value)
        and not (path == _POLICY and value == ("ANY" if pool.spot else "BALANCED"))
    }
    if rest:
        written["overrides"] = nested(rest)
    return written, settings.model_copy(update={"overrides": written.get("overrides", {})})


def _by_setting(live: Mapping[str, Any], pool: Pool, cluster_zones: Sequence[str]) -> dict[str, Any]:
    written: dict[str, Any] = {"adopt": pool.gke_name, "machineType": None}  # These two come first.
    for feature in FEATURES:
        written |= feature.to_settings(without_gke_taints(pool), live)
    if set(pool.zones) == set(cluster_zones):
        del written["zones"]
    for labels in ("labels", "resourceLabels"):
        written[labels].pop(CIPHERTEXT_KEY, None)
    return {key: value for key, value in written.items() if value or key == "fixedNodes"}
