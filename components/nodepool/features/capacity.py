"""Where a pool's nodes are, how many there may be, and on what terms Google supplies them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...gke import labels as keys
from ...gke.provider_fields import field_at
from ..model import ZONES_IN_A_REGION, Pool, Provisioning
from .base import Attributes, Feature, Fields, LiveNode

if TYPE_CHECKING:
    from ...settings.models import AnyPool

_SHORT_LIVED = ("nodeConfig.flexStart", "queuedProvisioning")
_AFFINITY = "nodeConfig.reservationAffinity"
_CONSUMES = {"any": "ANY_RESERVATION", "none": "NO_RESERVATION"}
_PROVISIONING_LABEL = "cloud.google.com/gke-provisioning"
_FLEX_START_LABEL = "cloud.google.com/gke-flex-start"
_RESERVATION_LABEL = "cloud.google.com/reservation-name"


class Place(Feature):
    owns = {"cluster": "cluster", "location": "location", "nodeLocations": "zones", "project": "project"}

    def write(self, pool: Pool) -> dict[str, Any]:
        return {"nodeLocations": sorted(pool.zones) or None}

    def read(self, fields: Fields) -> Attributes:
        return {"zones": _zones(fields)}


class Limits(Feature):
    owns = {
        "autoscaling.maxNodeCount": "maxNodes",
        "autoscaling.minNodeCount": "minNodes",
        "autoscaling.totalMaxNodeCount": "maxNodes",
        "autoscaling.totalMinNodeCount": "minNodes",
        "initialNodeCount": "minNodes",
        "nodeCount": "minNodes",
    }
    follows = {"autoscaling.locationPolicy": ("nodeConfig.spot", "nodeConfig.preemptible", _AFFINITY, *_SHORT_LIVED)}

    def write(self, pool: Pool) -> dict[str, Any]:
        zones = len(pool.zones) or ZONES_IN_A_REGION
        if not pool.autoscales:
            return {"nodeCount": pool.max_nodes // zones}
        # GKE rejects total limits on a TPU slice.
        if pool.limits_by_zone or pool.is_slice:
            limits = {"minNodeCount": pool.min_nodes // zones, "maxNodeCount": pool.max_nodes // zones}
        else:
            limits = {"totalMinNodeCount": pool.min_nodes, "totalMaxNodeCount": pool.max_nodes}
        return {"autoscaling": {**limits, "locationPolicy": "ANY" if _takes_any_zone(pool) else "BALANCED"}}

    def read(self, fields: Fields) -> Attributes:
        zones = len(_zones(fields)) or (ZONES_IN_A_REGION if fields.get("location") else 1)
        limits = fields.get("autoscaling") or {}
        if limits.get("totalMaxNodeCount"):
            least, most = int(limits.get("totalMinNodeCount") or 0), int(limits["totalMaxNodeCount"])
            return {"min_nodes": least, "max_nodes": most}
        if limits.get("maxNodeCount"):
            least, most = int(limits.get("minNodeCount") or 0), int(limits["maxNodeCount"])
            return {"min_nodes": least * zones, "max_nodes": most * zones, "limits_by_zone": True}
        fixed = int(fields.get("nodeCount", fields.get("initialNodeCount")) or 0) * zones
        return {"min_nodes": fixed, "max_nodes": fixed, "autoscales": False, "limits_by_zone": True}


class ProvisioningModel(Feature):
    owns = {"nodeConfig.flexStart": "flexStart", "nodeConfig.spot": "spot", "queuedProvisioning": "queuedProvisioning"}
    shares = {"nodeConfig.preemptible": "preemptible"}
    priced = ("nodeConfig.spot", "nodeConfig.preemptible")
    label_keys = (
        _PROVISIONING_LABEL,
        _FLEX_START_LABEL,
        keys.SPOT_LABEL,
        keys.PREEMPTIBLE_LABEL,
        keys.QUEUED_TAINT.key,
    )

    def from_settings(self, settings: AnyPool) -> Attributes:
        provisioning = _provisioning(settings.spot, settings.preemptible, settings.flex_start)
        return {"provisioning": provisioning, "queued": settings.queued_provisioning}

    def write(self, pool: Pool) -> dict[str, Any]:
        return {
            "nodeConfig.spot": pool.provisioning is Provisioning.SPOT,
            "nodeConfig.preemptible": pool.provisioning is Provisioning.PREEMPTIBLE or None,
            "nodeConfig.flexStart": pool.provisioning is Provisioning.FLEX_START or None,
            "queuedProvisioning.enabled": pool.queued or None,
        }

    def read(self, fields: Fields) -> Attributes:
        chosen = (bool(field_at(fields, f"nodeConfig.{name}")) for name in ("spot", "preemptible", "flexStart"))
        return {"provisioning": _provisioning(*chosen), "queued": bool(field_at(fields, "queuedProvisioning.enabled"))}

    def from_node(self, node: LiveNode) -> Attributes:
        chosen = map(node.has, (keys.SPOT_LABEL, keys.PREEMPTIBLE_LABEL, _FLEX_START_LABEL))
        return {"provisioning": _provisioning(*chosen), "queued": node.has(keys.QUEUED_TAINT.key)}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        return {
            _PROVISIONING_LABEL: pool.provisioning.value,
            keys.SPOT_LABEL: pool.provisioning is Provisioning.SPOT,
            keys.PREEMPTIBLE_LABEL: pool.provisioning is Provisioning.PREEMPTIBLE,
            _FLEX_START_LABEL: pool.provisioning is Provisioning.FLEX_START,
            keys.QUEUED_TAINT.key: pool.queued,
        }

    def taints(self, pool: Pool) -> Mapping[keys.Taint, bool]:
        return {keys.QUEUED_TAINT: pool.queued}


class Reservation(Feature):
    owns = {_AFFINITY: "reservation"}
    follows = {_AFFINITY: _SHORT_LIVED}
    label_keys = (_RESERVATION_LABEL,)

    def from_settings(self, settings: AnyPool) -> Attributes:
        return {"reservation": "none" if settings.flex_start or settings.queued_provisioning else settings.reservation}

    def write(self, pool: Pool) -> dict[str, Any]:
        if not pool.named_reservation:
            return {f"{_AFFINITY}.consumeReservationType": _CONSUMES.get(pool.reservation or "")}
        specific = {"key": "compute.googleapis.com/reservation-name", "values": [pool.reservation]}
        return {_AFFINITY: {"consumeReservationType": "SPECIFIC_RESERVATION", **specific}}

    def read(self, fields: Fields) -> Attributes:
        affinity = field_at(fields, _AFFINITY) or {}
        words = (word for word, kind in _CONSUMES.items() if kind == affinity.get("consumeReservationType"))
        return {"reservation": next(words, None) or next(iter(affinity.get("values") or ()), None)}

    def from_node(self, node: LiveNode) -> Attributes:
        return {"reservation": node.labels.get(_RESERVATION_LABEL)}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        path = (pool.named_reservation or "").partition("/reservationBlocks/")[0]
        return {_RESERVATION_LABEL: path.rpartition("/")[2] or None}


def _zones(fields: Fields) -> tuple[str, ...]:
    location = fields.get("location") or ""
    return tuple(fields.get("nodeLocations") or ([location] if keys.is_zone(location) else ()))


def _provisioning(spot: bool, preemptible: bool, flex_start: bool) -> Provisioning:
    chosen = {Provisioning.FLEX_START: flex_start, Provisioning.SPOT: spot, Provisioning.PREEMPTIBLE: preemptible}
    return next((model for model, wanted in chosen.items() if wanted), Provisioning.ON_DEMAND)


def _takes_any_zone(pool: Pool) -> bool:
    """Whether its nodes are scarce, and so best taken where there is stock. The system pool's must be spread."""
    special = pool.provisioning is not Provisioning.ON_DEMAND or pool.queued or pool.reservation not in (None, "none")
    return pool.name != keys.SYSTEM_POOL and bool(special or pool.gpu or pool.tpu)
