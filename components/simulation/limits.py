"""Reads each pool's minimum and maximum from the autoscaler's status or from the pool's description."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from ..common.errors import InputError
from ..gke.ids import tpu_node_prefix
from ..gke.labels import GKE_POOL_LABEL, OS_LABEL, POOL_LABEL, ZONE_LABEL
from ..gke.system_workloads import SYSTEM_NAMESPACE
from ..kube.objects import ConfigMap, Node
from ..kube.selectors import Part
from ..kube.snapshot import STATUS_CONFIG_MAP, Snapshot
from ..nodepool.model import Pool
from .group_names import GroupNames, KnownPool, group_of, stem_of

NO_POOL = "(no pool)"

_GROUP_URL = re.compile(r"(?:.*/zones/(?P<zone>[^/]+)/[^/]+/)?(?P<prefix>.*?)(?:-grp)?")
_TEXT_GROUP = re.compile(
    r"\s*(?P<name>\S+)\s+Health:\s+(?P<health>\w+) [^\n]*"
    r"cloudProviderTarget=(?P<size>\d{1,9}) \(minSize=(?P<min>\d{1,9}), maxSize=(?P<max>\d{1,9})\)"
)


@dataclass(frozen=True)
class Group:
    """Nodes that share a minimum and a maximum: a pool in one zone, or with no zone the whole pool."""

    pool: str
    """Empty where nothing shows which pool it belongs to."""
    size: int
    min_nodes: int
    max_nodes: int
    zone: str | None = None
    autoscales: bool = True
    nodes: frozenset[str] = frozenset()
    healthy: bool = True
    scale_up: str = ""
    """As the autoscaler reports it: NoActivity, InProgress or Backoff."""
    backoff_cause: str = ""
    candidates: int | None = None
    """How many nodes the autoscaler is waiting to remove, if it says."""
    backoff_code: str = ""
    name: str = ""
    """That of its instance group, without `-grp`."""

    @property
    def at_maximum(self) -> bool:
        return not self.autoscales or self.size >= self.max_nodes

    @property
    def in_backoff(self) -> bool:
        return self.scale_up == "Backoff" or not self.healthy

    @property
    def is_growing(self) -> bool:
        return self.scale_up == "InProgress" and self.size > len(self.nodes)


def pool_of(node: Node) -> str:
    """The name of the node's pool. Our own label comes first, since the pools that we make are auto-named."""
    labels = node.metadata.labels
    return labels.get(POOL_LABEL) or labels.get(GKE_POOL_LABEL) or NO_POOL


def zone_of(node: Node) -> str:
    return node.metadata.labels.get(ZONE_LABEL, "")


def groups_of_pool(pool: Pool, nodes: Iterable[Node]) -> list[Group]:
    """The pool's limits as one group, or as one for each zone where GKE holds each to its share."""
    own = [node for node in nodes if pool_of(node) == pool.name]
    zones: Sequence[str | None] = pool.zones if pool.limits_by_zone and pool.zones else [None]
    groups = []
    for zone in zones:
        names = frozenset(node.name for node in own if zone in (None, zone_of(node)))
        least, most = pool.min_nodes // len(zones), pool.max_nodes // len(zones)
        groups.append(Group(pool.name, len(names), least, most, zone, pool.autoscales, names))
    return groups


class _Health(Part, frozen=True):
    status: str = "Healthy"
    cloud_provider_target: int = 0
    min_size: int = 0
    max_size: int = 0


class _Backoff(Part, frozen=True):
    error_code: str = ""
    error_message: str = ""


class _Activity(Part, frozen=True):
    status: str = ""
    candidates: int = 0
    backoff_info: _Backoff = _Backoff()


class _Entry(Part, frozen=True):
    name: str
    health: _Health
    scale_up: _Activity = _Activity()
    scale_down: _Activity = _Activity()


class _Status(Part, frozen=True):
    autoscaler_status: str = ""
    node_groups: tuple[_Entry, ...] = ()


def groups_from_status(snapshot: Snapshot, pools: Iterable[KnownPool] = ()) -> list[Group] | None:
    """Every group in the cluster, or None if the status is absent, unreadable or not yet filled in.

    The status names no pools, so `pools` helps to place a group that has no node.
    """
    config_map = snapshot.find(ConfigMap, STATUS_CONFIG_MAP, SYSTEM_NAMESPACE)
    entries = _entries(config_map.data.get("status", "")) if config_map else None
    if entries is None:
        return None
    members: dict[str, list[Node]] = defaultdict(list)
    listed_as = {tpu_node_prefix(name): name for _, name in map(_zone_and_name, entries)}
    for node in snapshot.nodes:
        members[listed_as.get(group_of(node), group_of(node))].append(node)
    names = GroupNames([nodes[0] for nodes in members.values()], pools)
    groups = _with_pools([_group(entry, members, names) for entry in entries], names)

    # A Windows node's name is cut too short to show its group.
    listed = {group.name for group in groups}
    lacking = {(group.pool, group.zone): at for at, group in enumerate(groups) if group.size and not group.nodes}
    for nodes in (nodes for name, nodes in members.items() if name not in listed):
        pool, zone, own = pool_of(nodes[0]), zone_of(nodes[0]), frozenset(node.name for node in nodes)
        if (at := lacking.get((pool, zone))) is not None:
            groups[at] = replace(groups[at], nodes=groups[at].nodes | own)
        elif nodes[0].metadata.labels.get(OS_LABEL) != "windows":
            groups.append(Group(pool, len(own), len(own), len(own), zone, False, own))
    return groups


def _zone_and_name(entry: _Entry) -> tuple[str | None, str]:
    url = _GROUP_URL.fullmatch(entry.name)
    return (url["zone"], url["prefix"]) if url else (None, entry.name)


def _group(entry: _Entry, members: Mapping[str, Sequence[Node]], names: GroupNames) -> Group:
    zone, name = _zone_and_name(entry)
    nodes, backoff = members.get(name, ()), entry.scale_up.backoff_info
    return Group(
        pool_of(nodes[0]) if nodes else names.listed(name) or "",
        entry.health.cloud_provider_target,
        entry.health.min_size,
        entry.health.max_size,
        zone,
        nodes=frozenset(node.name for node in nodes),
        healthy=entry.health.status == "Healthy",
        scale_up=entry.scale_up.status,
        backoff_cause=backoff.error_message or backoff.error_code,
        backoff_code=backoff.error_code,
        candidates=entry.scale_down.candidates if entry.scale_down.status else None,
        name=name,
    )


def _with_pools(groups: Sequence[Group], names: GroupNames) -> list[Group]:
    """Give each group that has no pool the one that its name shows. A pool has one group in a zone."""
    taken: dict[str | None, set[str]] = defaultdict(set)
    for group in groups:
        taken[group.zone].add(group.pool)
    rivals = Counter((stem_of(group.name), group.zone) for group in groups if not group.pool)

    def guess(group: Group) -> str:
        return names.guess(group.name, taken[group.zone], rivals[stem_of(group.name), group.zone] == 1) or ""

    return [group if group.pool else replace(group, pool=guess(group)) for group in groups]


def _entries(status: str) -> Sequence[_Entry] | None:
    if status.lstrip().startswith("Cluster-autoscaler status"):  # Text, up to GKE 1.29.
        entries = [entry for text in re.split(r"\bName:", status)[1:] if (entry := _text_entry(text))]
        return entries if "Cluster-wide:" in status else None
    from ..common.yaml_reader import yaml_documents  # PyYAML is slow to import.

    try:
        parsed = msgspec.convert(next(yaml_documents(status), None), _Status)
    except (msgspec.ValidationError, InputError):
        return None
    return parsed.node_groups if parsed.node_groups or parsed.autoscaler_status == "Running" else None


def _text_entry(text: str) -> _Entry | None:
    found = _TEXT_GROUP.match(text)
    if not found:
        return None
    up = re.search(r"ScaleUp:\s+(\w+)", text)
    down = re.search(r"ScaleDown:\s+(\w+) \(candidates=(\d{1,9})", text)
    return _Entry(
        found["name"],
        _Health(found["health"], int(found["size"]), int(found["min"]), int(found["max"])),
        _Activity(up[1]) if up else _Activity(),
        _Activity(down[1], int(down[2])) if down else _Activity(),
    )
