"""Where a pool's nodes are, how many there may be, and on what terms Google supplies them."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...common.text import counted
from ...gke import hardware
from ...gke import labels as keys
from ...gke.provider_fields import field_at
from ...settings.problems import Problem
from ..model import ZONES_IN_A_REGION, Pool, Provisioning
from .base import AnyPool, Attributes, Feature, Fields, LiveNode, Proposal, conflicts

_MOST_NODES_IN_A_ZONE = 1000
_SHORT_LIVED = ("nodeConfig.flexStart", "queuedProvisioning")
_AFFINITY = "nodeConfig.reservationAffinity"
_CONSUMES = {"any": "ANY_RESERVATION", "none": "NO_RESERVATION"}
_PROVISIONING_LABEL = "cloud.google.com/gke-provisioning"
_FLEX_START_LABEL = "cloud.google.com/gke-flex-start"
_RESERVATION_LABEL = "cloud.google.com/reservation-name"
_MODELS = {"spot": Provisioning.SPOT, "preemptible": Provisioning.PREEMPTIBLE, "flexStart": Provisioning.FLEX_START}
# Each choice, and the ones that GKE rejects beside it.
_CONFLICTS = {
    "flexStart": ("spot", "preemptible", "autoRepair", "reservation"),
    "queuedProvisioning": ("spot", "preemptible", "reservation", "compact placement", "minNodes above 0"),
    "spot": ("preemptible", "reservation"),
    "preemptible": ("reservation",),
}


class Place(Feature):
    owns = {"cluster": "cluster", "location": "location", "nodeLocations": "zones", "project": "project"}

    def write(self, pool: Pool) -> dict[str, Any]:
        return {"nodeLocations": sorted(pool.zones) or None}

    def read(self, fields: Fields, base: Pool) -> Attributes:
        return {"zones": _zones(fields) or None}

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        return {"zones": sorted(pool.zones)}

    def problems(self, proposal: Proposal) -> Iterator[Problem]:
        yield from zone_problems(proposal.settings.zones, proposal.location)
        if _is_compact(proposal):
            blue_green = field_at(proposal.inputs, "upgradeSettings.strategy") == "BLUE_GREEN"
            others = {"several zones": len(proposal.pool.zones) != 1, "blue-green upgrades": blue_green}
            yield from conflicts(("overrides", "placementPolicy"), "compact placement", others)

    def warnings(self, proposal: Proposal) -> Iterator[Problem]:
        name = proposal.pool.machine_type
        limits = hardware.machine_limits(name)
        # The table says where the autoscaler would place nodes so, which may be fewer types than GKE allows.
        if _is_compact(proposal) and limits and not (limits.compact_placement or proposal.pool.tpu):
            message = f"Google's table has no compact placement for {name}. Use a type such as c3-standard-8."
            yield Problem(("overrides", "placementPolicy"), message)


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
        zones = pool.zone_count
        if not pool.autoscales:
            return {"nodeCount": pool.max_nodes // zones}
        # GKE rejects total limits on a TPU slice.
        if pool.limits_by_zone or pool.is_slice:
            limits = {"minNodeCount": pool.min_nodes // zones, "maxNodeCount": pool.max_nodes // zones}
        else:
            limits = {"totalMinNodeCount": pool.min_nodes, "totalMaxNodeCount": pool.max_nodes}
        return {"autoscaling": {**limits, "locationPolicy": "ANY" if _takes_any_zone(pool) else "BALANCED"}}

    def read(self, fields: Fields, base: Pool) -> Attributes:
        zones = len(_zones(fields)) or (ZONES_IN_A_REGION if fields.get("location") else 1)
        limits = fields.get("autoscaling") or {}
        if limits.get("totalMaxNodeCount"):
            least, most = int(limits.get("totalMinNodeCount") or 0), int(limits["totalMaxNodeCount"])
            return {"min_nodes": least, "max_nodes": most, "autoscales": True, "limits_by_zone": False}
        if limits.get("maxNodeCount"):
            least, most = int(limits.get("minNodeCount") or 0), int(limits["maxNodeCount"])
            return {"min_nodes": least * zones, "max_nodes": most * zones, "autoscales": True, "limits_by_zone": True}
        if (count := fields.get("nodeCount", fields.get("initialNodeCount"))) is None:
            return {}
        fixed = int(count) * zones
        return {"min_nodes": fixed, "max_nodes": fixed, "autoscales": False, "limits_by_zone": True}

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        limits = {"minNodes": pool.min_nodes, "maxNodes": pool.max_nodes}
        return limits if pool.autoscales else {"fixedNodes": pool.max_nodes}

    def problems(self, proposal: Proposal) -> Iterator[Problem]:
        pool, least, most = proposal.pool, proposal.settings.min_nodes, proposal.settings.max_nodes
        if least and most and least > most:
            yield Problem(("minNodes",), f"{least} is above maxNodes, {most}. Lower it, or raise that.")
        allowed = _MOST_NODES_IN_A_ZONE * pool.zone_count
        if pool.max_nodes > allowed and not pool.is_slice:
            yield Problem(
                ("maxNodes",),
                f"{pool.max_nodes:,} is past GKE's {_MOST_NODES_IN_A_ZONE:,} nodes a zone. Use {allowed:,} or fewer, "
                "or add zones.",
            )

    def warnings(self, proposal: Proposal) -> Iterator[Problem]:
        pool, zones = proposal.pool, proposal.pool.zone_count
        if not proposal.is_new_workload_pool or pool.is_slice:
            return
        if (starting := proposal.inputs["initialNodeCount"] * zones) < pool.min_nodes:
            how = f"with {counted(starting, 'node')}" if starting else "empty"
            yield Problem(
                ("minNodes",),
                f"the pool starts {how}: GKE starts the same number in each of its {zones} zones, and adds no node "
                f"just to reach a minimum. It keeps {pool.min_nodes} once pods have needed that many. To start warm, "
                f"name fewer zones or use a multiple of {zones}.",
            )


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

    def read(self, fields: Fields, base: Pool) -> Attributes:
        stated = {model: field_at(fields, f"nodeConfig.{name}") for name, model in _MODELS.items()}
        chosen = (base.provisioning is model if value is None else bool(value) for model, value in stated.items())
        return {"provisioning": _provisioning(*chosen), "queued": field_at(fields, "queuedProvisioning.enabled")}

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

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        return {name: pool.provisioning is model for name, model in _MODELS.items()} | {
            "queuedProvisioning": pool.queued
        }

    def problems(self, proposal: Proposal) -> Iterator[Problem]:
        settings, pool, inputs = proposal.settings, proposal.pool, proposal.inputs
        chosen = {
            "flexStart": settings.flex_start,
            "queuedProvisioning": pool.queued,
            "spot": settings.spot,
            "preemptible": settings.preemptible or field_at(inputs, "nodeConfig.preemptible") is True,
            "autoRepair": field_at(inputs, "management.autoRepair") is True,
            "reservation": settings.reserves,
            "minNodes above 0": settings.min_nodes,
            "compact placement": _is_compact(proposal),
        }
        for choice, others in _CONFLICTS.items():
            if chosen[choice]:
                yield from conflicts((choice,), choice, {other: chosen[other] for other in others})
        name, on_demand = pool.machine_type, pool.provisioning is Provisioning.ON_DEMAND and not pool.queued
        if on_demand and name.removesuffix("-nolssd") in hardware.NEVER_ON_DEMAND:
            yield Problem(("machineType",), f"{name} is not offered on demand. Add spot: true or flexStart: true.")

    def warnings(self, proposal: Proposal) -> Iterator[Problem]:
        if proposal.is_system and proposal.pool.spot:
            message = "Google can take Spot nodes at any time, and DNS goes with them. Remove it."
            yield Problem(("spot" if proposal.settings.spot else "preemptible",), message)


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

    def read(self, fields: Fields, base: Pool) -> Attributes:
        affinity = field_at(fields, _AFFINITY) or {}
        words = (word for word, kind in _CONSUMES.items() if kind == affinity.get("consumeReservationType"))
        return {"reservation": next(words, None) or next(iter(affinity.get("values") or ()), None)}

    def from_node(self, node: LiveNode) -> Attributes:
        return {"reservation": node.labels.get(_RESERVATION_LABEL)}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        path = (pool.named_reservation or "").partition("/reservationBlocks/")[0]
        return {_RESERVATION_LABEL: path.rpartition("/")[2] or None}

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        return {"reservation": None if pool.short_lived else pool.reservation}


def zone_problems(zones: list[str] | None, location: str) -> Iterator[Problem]:
    region = keys.region_of(location)
    for index, zone in enumerate(zones or ()):
        if keys.region_of(zone) != region:
            yield Problem(("zones", index), f"{zone} is not in the cluster's region. Use a zone of {region}.")


def _is_compact(proposal: Proposal) -> bool:
    """Whether it asks for compact placement. A TPU slice has rules of its own."""
    return field_at(proposal.inputs, "placementPolicy.type") == "COMPACT" and not proposal.pool.is_slice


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
