"""Compares a plan with the live pools: which are added, changed, replaced, released or deleted."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..gke.provider_fields import field_at, is_within, merged
from ..gke.replacement import Effect, effect
from ..nodepool import leaves
from ..nodepool.cluster import ClusterFacts
from ..nodepool.leaves import LABELS, RESOURCE_LABELS, TAINTS, are_alike, leaves_of
from ..nodepool.model import Pool
from ..nodepool.provider import to_provider
from ..settings.values import is_output
from ..simulation.impact.changes import PoolChange
from .hardening import OWN_KEY, is_own_key
from .overrides import without_outputs
from .pool_inputs import PoolPlan

_SERVICE_ACCOUNT = "nodeConfig.serviceAccount"
_COMPARED_AS_POOLS = (LABELS, TAINTS, "autoscaling", "initialNodeCount", "nodeCount", "nodeLocations")


def pool_changes(
    planned: Mapping[str, PoolPlan], cluster: ClusterFacts, is_default_account: Callable[[str | None], bool]
) -> list[PoolChange]:
    """One change for each pool that the cluster has or gets. `cluster.owner` says which are the plan's to change.

    `is_default_account` says whether a service account is the one that a pool gets where its settings name none.
    """
    owner = cluster.owner
    made = {name: pool for name, pool in cluster.pools.items() if owner and name in owner.made}
    changes: dict[str, PoolChange] = {}
    for label, plan in planned.items():
        # A replacement that failed leaves two pools of one label, of which the update keeps one at most.
        namesakes = [name for name, pool in made.items() if pool.name == label]
        found = [
            _change(plan, cluster, name, _keeps_account(plan, cluster.pools[name], is_default_account))
            for name in ([plan.takeover.gke_name] if plan.takeover else namesakes)
        ]
        nearest = min(found, key=lambda each: (each.effect is Effect.REPLACE, each.may_affect_pods), default=None)
        if nearest and nearest.today:
            changes[str(nearest.today.gke_name)] = nearest
        else:
            changes[_unknown_name(label)] = PoolChange(None, _as_added(plan.spec, cluster.zones))
    for name, pool in cluster.pools.items():
        if name not in changes:
            is_released = owner is not None and name not in made and pool.owner_mark == owner.mark
            changes[name] = PoolChange(pool, None if name in made else pool, is_released=is_released)
    return list(changes.values())


def _change(plan: PoolPlan, cluster: ClusterFacts, name: str, keeps_account: bool) -> PoolChange:
    today = cluster.pools[name]
    effects = {
        Effect.REPLACE if path in plan.replace_on_changes else effect("pool", path)
        for path in _changed_fields(plan, today, cluster.live_pools[name])
    }
    worst = Effect.REPLACE if not keeps_account else next((each for each in Effect if each in effects), Effect.IN_PLACE)
    if worst is Effect.REPLACE:
        return PoolChange(today, _as_added(plan.spec, cluster.zones or today.zones), worst)
    planned = replace(
        plan.spec,
        gke_name=name,
        zones=plan.spec.zones or today.zones,
        # GKE keeps these where they are not sent.
        image=plan.spec.image or today.image,
        version=plan.spec.version or today.version,
        disk_type=plan.spec.disk_type or today.disk_type,
        max_pods=today.max_pods,
    )
    if not planned.autoscales:  # Nothing resizes it.
        planned = replace(planned, min_nodes=today.min_nodes, max_nodes=today.max_nodes)
    return PoolChange(today, planned, worst)


def _keeps_account(plan: PoolPlan, today: Pool, is_default: Callable[[str | None], bool]) -> bool:
    named = field_at(plan.inputs, _SERVICE_ACCOUNT)
    if plan.takeover or is_output(named):
        return True
    return is_default(today.service_account) if named is None else bool(named == today.service_account)


def _changed_fields(plan: PoolPlan, today: Pool, live: Mapping[str, Any]) -> Iterator[str]:
    """The fields that differ, but for those that `PoolChange` compares itself.

    A field that only `overrides` had set and that is now left out is not seen: GKE fills in many such fields.
    """
    sent, current = leaves_of(merged(without_outputs(plan.inputs), {})), leaves_of(live)
    dropped = [] if plan.takeover else [path for path in leaves_of(to_provider(today)) if path not in sent]
    for path in (*sent, *(path for path in dropped if not is_within(path, leaves.LEFT_TO_GKE))):
        value = current.get(path)
        if path == RESOURCE_LABELS:
            value = {key: text for key, text in (value or {}).items() if not key.startswith("goog-")}
        is_compared = not is_within(path, (*_COMPARED_AS_POOLS, _SERVICE_ACCOUNT, *plan.ignore_changes))
        if sent.get(path) is OWN_KEY and is_own_key(value):
            continue
        if is_compared and not are_alike(path, sent.get(path), value):
            yield path


def _as_added(pool: Pool, zones: tuple[str, ...]) -> Pool:
    return replace(pool, gke_name=_unknown_name(pool.name), zones=pool.zones or zones)


def _unknown_name(label: str) -> str:
    """Stands for the name that Pulumi will choose. No pod can select it, and no pool can have it."""
    return f"new.{label}"
