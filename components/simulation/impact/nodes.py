"""The nodes of a cluster as a change to its pools will leave them, and those that each pool could add."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeVar

from msgspec.structs import replace

from ...gke.labels import GKE_POOL_LABEL
from ...gke.replacement import Effect
from ...gke.system_workloads import Addons
from ...kube.objects import Node, Pod
from ...kube.quantities import CPU
from ...kube.snapshot import Snapshot
from ...nodepool.model import Pool
from ...nodepool.node import node_of
from ..limits import Group, zone_of
from ..templates import Template, node_like, renamed, template_node, unbound
from .changes import PoolChange, most_in_a_zone

Key = TypeVar("Key")
Value = TypeVar("Value")


class Fate(Enum):
    STAYS = auto()  # Perhaps with other labels and taints.
    RECREATED = auto()
    DELETED = auto()
    SURPLUS = auto()  # It runs on, above the pool's new maximum, but the pool could not have it again.


@dataclass(frozen=True)
class NodeChange:
    today: Node
    fate: Fate
    planned: Node | None  # The node itself, or the one that takes its place.
    pool: PoolChange | None  # None where GKE did not list its pool.


@dataclass
class PlannedNodes:
    nodes: dict[str, NodeChange]  # By today's name.
    templates: dict[int, list[Template]]  # By the id of a PoolChange, with one for each zone.
    unsized: list[str]  # Pools that get a machine type which our table lacks.


def planned_nodes(snapshot: Snapshot, changes: Sequence[PoolChange], addons: Addons) -> PlannedNodes:
    members: dict[str | None, list[Node]] = defaultdict(list)
    for node in snapshot.nodes:
        members[node.metadata.labels.get(GKE_POOL_LABEL)].append(node)
    load = Counter(pod.spec.node_name for pod in snapshot.pods if not pod.is_daemon)
    static = {pod.name.removesuffix(pod.spec.node_name): unbound(pod) for pod in snapshot.pods if pod.is_static}
    planned = PlannedNodes({node.name: NodeChange(node, Fate.STAYS, node, None) for node in snapshot.nodes}, {}, [])
    for change in changes:
        own = sorted(members[change.today.gke_name], key=lambda node: -load[node.name]) if change.today else []
        fates = list(_node_changes(change, own, addons))
        planned.nodes |= {each.today.name: each for each in fates}
        remaining = [each.planned for each in fates if each.planned]
        planned.templates[id(change)] = list(_templates(change, own, remaining, [*static.values()], addons))
        if change.planned and change.planned.allocatable() is None and change.effect is not Effect.IN_PLACE:
            planned.unsized.append(change.name)
    return planned


def as_planned(node: Node, change: PoolChange, addons: Addons) -> Node:
    """The node with whatever differs between our models of its pool, so that what we do not model stays as it is."""
    if change.today is change.planned or change.today is None or change.planned is None:
        return node
    before, after = (node_of(pool, zone_of(node), addons) for pool in (change.today, change.planned))
    taints = _changed(*(dict.fromkeys(each, True) for each in (node.spec.taints, before.taints, after.taints)))
    labels = _changed(node.metadata.labels, before.labels, after.labels)
    # A node's size is known better from the node, unless it gets another. An unknown size is taken to stay.
    is_resized = change.effect is not Effect.IN_PLACE and CPU in after.allocatable
    size = node.status.allocatable
    return replace(
        node,
        metadata=replace(node.metadata, labels=labels),
        spec=replace(node.spec, taints=tuple(taints)),
        status=replace(
            node.status, allocatable=_changed(size, before.allocatable, after.allocatable) if is_resized else size
        ),
    )


def _changed(live: Mapping[Key, Value], before: Mapping[Key, Value], after: Mapping[Key, Value]) -> dict[Key, Value]:
    kept = {key: value for key, value in live.items() if key in after or key not in before}
    return kept | {key: value for key, value in after.items() if before.get(key) != value}


def _node_changes(change: PoolChange, nodes: Sequence[Node], addons: Addons) -> Iterator[NodeChange]:
    """What becomes of each node. Where the pool may keep only some, it keeps the first."""
    pool, kept = change.planned, Counter[str]()
    for node in nodes:
        zone = zone_of(node)
        if pool is None or (change.today and zone in change.today.zones and zone not in pool.zones):
            yield NodeChange(node, Fate.DELETED, None, change)
        elif change.lowers_maximum and (kept.total() >= pool.max_nodes or kept[zone] >= most_in_a_zone(pool)):
            yield NodeChange(node, Fate.SURPLUS if change.effect is Effect.IN_PLACE else Fate.DELETED, None, change)
        else:
            kept[zone] += 1
            planned = as_planned(node, change, addons)
            if change.effect is Effect.IN_PLACE:
                yield NodeChange(node, Fate.STAYS, planned, change)
            else:
                yield NodeChange(node, Fate.RECREATED, renamed(node_like(planned, zone), f"{node.name}.new"), change)


def _templates(
    change: PoolChange, today: Sequence[Node], remaining: Sequence[Node], static: Sequence[Pod], addons: Addons
) -> Iterator[Template]:
    pool = change.planned
    if pool is None:
        return
    whole = _group(pool, len(remaining), pool.max_nodes)
    for zone in pool.zones:
        node = (
            node_like(as_planned(today[0], change, addons), zone) if today else template_node(pool, zone, None, addons)
        )
        in_zone = _group(pool, sum(zone_of(each) == zone for each in remaining), most_in_a_zone(pool))
        if node:
            name = f"new-node-of-{pool.gke_name}-in-{zone}"
            yield Template(renamed(node, name), in_zone if pool.limits_by_zone else whole, static, pool)


def _group(pool: Pool, size: int, most: int) -> Group:
    return Group(pool.name, size, 0, most, autoscales=pool.autoscales)
