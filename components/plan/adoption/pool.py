"""Plans a pool that the user already has: what to send so that only their edits change it, and what to refuse."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...common.text import counted, did_you_mean
from ...gke.hardware import comes_with_local_ssds
from ...gke.labels import ADOPTED_BY_LABEL, MADE_BY_LABEL, POOL_LABEL
from ...gke.provider_fields import is_within, nested
from ...nodepool import leaves
from ...nodepool.cluster import ClusterFacts
from ...nodepool.credentials import may_hold_a_credential
from ...nodepool.features.machine import MACHINE_TYPE
from ...nodepool.leaves import (
    LABELS,
    RESOURCE_LABELS,
    TAINTS,
    Leaves,
    incomplete_blocks,
    leaves_of,
    without_gkes_choices,
)
from ...nodepool.model import Pool
from ...nodepool.provider import from_provider
from ...settings.models import AnyPool
from ...settings.problems import Problem
from ..overrides import without_outputs
from ..pool_inputs import PoolPlan, Takeover
from .comparison import Comparison, with_changes
from .pool_settings import declared_fields, settings_for


def plan_adopted_pool(name: str, settings: AnyPool, cluster: ClusterFacts) -> PoolPlan:
    """Plans a pool to take over. Until the cluster has been looked up, the plan holds only what the settings say."""
    gke_name = str(settings.adopt)
    live = cluster.live_pools.get(gke_name)
    if live is None:
        fields = declared_fields(settings, None)
        fields[LABELS] = {**fields.get(LABELS, {}), POOL_LABEL: name}
        inputs = nested(fields)
        place = {"name": gke_name, "nodeLocations": list(cluster.zones)}
        return PoolPlan(_as_pool(place | inputs, settings), inputs, takeover=Takeover(gke_name))

    today, current = cluster.pools[gke_name], without_gkes_choices(leaves_of(live))
    as_written, as_it_is = settings_for(live)
    baseline, declared = declared_fields(as_it_is, today), declared_fields(settings, today)
    for path in (LABELS, RESOURCE_LABELS):  # With those that no setting can say.
        unsaid = {key: value for key, value in current.get(path, {}).items() if key not in baseline.get(path, {})}
        declared[path], baseline[path] = unsaid | declared.get(path, {}), current.get(path, {})
    declared[LABELS][POOL_LABEL] = name
    comparison = Comparison("pool", gke_name, current, as_written, baseline, declared, _stays_if_left_out)
    changes = comparison.changes

    pool = _as_pool(nested(_after(current, changes)), settings)
    sent = _after({path: value for path, value in current.items() if _is_sent(path, value, declared)}, changes)
    sent[TAINTS] = declared.get(TAINTS)
    own_labels = {key: value for key, value in declared[RESOURCE_LABELS].items() if not key.startswith("goog-gke")}
    sent[RESOURCE_LABELS] = own_labels or None
    takeover = Takeover(
        gke_name,
        today,
        keeps_taints=TAINTS not in changes,
        ignored=incomplete_blocks(leaves_of(live) | declared),
        refusals=(*_made_by_us(today), *comparison.refusals(_beyond_additions(comparison))),
        problems=comparison.replacements(also=[MACHINE_TYPE] if _swaps_ssds(comparison) else []),
        warnings=tuple(_warnings(settings, today)),
    )
    return PoolPlan(pool, nested({path: value for path, value in sent.items() if value is not None}), takeover=takeover)


def adoption_problems(settings: AnyPool, cluster: ClusterFacts) -> Iterator[Problem]:
    """Whether the pool is there to be adopted. Paths are from the pool down."""
    name = settings.adopt
    if name is None:
        if settings.fixed_nodes is not None:
            yield Problem(("fixedNodes",), "is only for a pool that you adopt. Give a new pool maxNodes.")
    elif cluster.pools and name not in cluster.pools:
        fix = did_you_mean(name, cluster.pools) or f" It has: {', '.join(cluster.pools)}."
        yield Problem(("adopt",), f"the cluster has no pool {name}.{fix}")
    elif cluster.owner and (mark := cluster.pools[name].labels.get(ADOPTED_BY_LABEL)) and mark != cluster.owner.mark:
        yield Problem(
            ("adopt",),
            f"{name} has the label {ADOPTED_BY_LABEL}={mark}, so another stack or component has adopted it, and a pool "
            "has one owner. Remove it from that one first. If that stack is gone, take the label off the pool with "
            "`gcloud container node-pools update --node-labels`.",
        )


def namesake_warnings(name: str, cluster: ClusterFacts) -> Iterator[Problem]:
    """Warns of a new pool that is named like one which the cluster has."""
    if not any(each.is_made_by_us and each.name == name for each in cluster.pools.values()):
        for theirs in (each.gke_name for each in cluster.pools.values() if name in (each.gke_name, each.name)):
            yield Problem(
                (),
                f"the cluster already has a pool {theirs}, and this makes a second one beside it. To take that one "
                f"over, add adopt: {theirs}. `gke-zero import` writes its settings.",
            )


def _stays_if_left_out(path: str) -> bool:
    return is_within(path, (*leaves.LEFT_TO_GKE, *leaves.SENT_AS_THEY_ARE))


def _is_sent(path: str, value: Any, declared: Leaves) -> bool:
    return path in declared or not is_within(path, leaves.LEFT_TO_GKE) or may_hold_a_credential(path, value)


def _after(fields: Leaves, changes: Mapping[str, Any]) -> Leaves:
    after = with_changes(fields, changes)
    if all(value is None for path, value in changes.items() if path.startswith("autoscaling.")) and any(
        path.endswith(("maxNodeCount", "MaxNodeCount")) for path in changes
    ):
        after.pop("autoscaling.locationPolicy", None)  # Autoscaling is turned off.
    return after


def _as_pool(fields: Mapping[str, Any], settings: AnyPool) -> Pool:
    pool = from_provider(without_outputs(fields))
    size = settings.fixed_nodes
    return pool if size is None else replace(pool, min_nodes=size, max_nodes=size)


def _made_by_us(today: Pool) -> Iterator[Problem]:
    name = today.gke_name
    if today.is_made_by_us:
        yield Problem(
            ("adopt",),
            f"gke-zero made {name}, and the stack that did may delete it. If that stack is gone, take the labels "
            f"{POOL_LABEL} and {MADE_BY_LABEL} off the pool with `gcloud container node-pools update --node-labels`.",
        )


def _beyond_additions(comparison: Comparison) -> Iterator[str]:
    """The changes that bar a first take-over, which may only add labels and taints."""
    for path, value in comparison.changes.items():
        had = comparison.baseline.get(path) or ()
        if path == LABELS and all(value.get(key) == had[key] for key in had if key != POOL_LABEL):
            continue
        if not (path == TAINTS and all(taint in (value or ()) for taint in had)):
            yield path


def _swaps_ssds(comparison: Comparison) -> bool:
    """Another machine type brings other built-in SSDs, which only a new pool can have."""
    types = (comparison.changes.get(MACHINE_TYPE), comparison.current.get(MACHINE_TYPE))
    return MACHINE_TYPE in comparison.changes and any(comes_with_local_ssds(str(each)) for each in types)


def _warnings(settings: AnyPool, today: Pool) -> Iterator[Problem]:
    if not today.autoscales and settings.fixed_nodes not in (None, today.max_nodes):
        yield Problem(
            ("fixedNodes",),
            f"{today.gke_name} has {counted(today.max_nodes, 'node')}. This setting only prices it, so resize it with "
            "`gcloud container clusters resize`, or give it maxNodes in place of this.",
        )
