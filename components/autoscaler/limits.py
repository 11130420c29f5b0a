"""How far each pool may shrink and grow, from the autoscaler's status or from a pool's description."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec

from ..gke.labels import GKE_POOL_LABEL, POOL_LABEL, ZONE_LABEL
from ..gke.pools import PoolSpec
from ..gke.system_workloads import SYSTEM_NAMESPACE
from ..kube.objects import ConfigMap, Node
from ..kube.selectors import Part
from ..kube.snapshot import STATUS_CONFIG_MAP, Snapshot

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


def pool_of(node: Node) -> str:
    """The name in our own label comes first, since the pools that we make are auto-named."""
    labels = node.metadata.labels
    return labels.get(POOL_LABEL) or labels.get(GKE_POOL_LABEL) or NO_POOL


def zone_of(node: Node) -> str:
    return node.metadata.labels.get(ZONE_LABEL, "")


def groups_of_pool(pool: PoolSpec, nodes: Iterable[Node], *, per_zone: bool = False) -> list[Group]:
    """With `per_zone`, each zone gets an equal share of the pool's limits."""
    own = [node for node in nodes if pool_of(node) == pool.name]
    zones: Sequence[str | None] = pool.zones if per_zone and pool.zones else [None]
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


def groups_from_status(snapshot: Snapshot, pools: Iterable[str] = ()) -> list[Group] | None:
    """Every group in the cluster, or None if the status is absent, unreadable or not yet filled in.

    The status names no pools, so `pools` helps to name a group that has no node.
    """
    config_map = snapshot.find(ConfigMap, STATUS_CONFIG_MAP, SYSTEM_NAMESPACE)
    entries = _entries(config_map.data.get("status", "")) if config_map else None
    if entries is None:
        return None
    by_prefix: dict[str, list[Node]] = defaultdict(list)
    for node in snapshot.nodes:
        by_prefix[node.name.rpartition("-")[0]].append(node)
    # Groups of one pool differ only in their last part, so an empty one is named by its siblings.
    siblings = {_stem(prefix): pool_of(nodes[0]) for prefix, nodes in by_prefix.items()}
    known = sorted({*pools, *siblings.values()})
    groups = []
    for entry in entries:
        url = _GROUP_URL.fullmatch(entry.name)
        zone, prefix = (url["zone"], url["prefix"]) if url else (None, entry.name)
        nodes = by_prefix.pop(prefix, [])
        pool = pool_of(nodes[0]) if nodes else siblings.get(_stem(prefix)) or _guess_pool(prefix, known)
        groups.append(_group(entry, pool, zone, nodes))
    for nodes in by_prefix.values():
        if nodes[0].metadata.labels.get("kubernetes.io/os") == "windows":
            continue  # Their names are cut too short to show their group.
        names, size = frozenset(node.name for node in nodes), len(nodes)
        groups.append(Group(pool_of(nodes[0]), size, size, size, zone_of(nodes[0]), False, names))
    return groups


def _group(entry: _Entry, pool: str, zone: str | None, nodes: Sequence[Node]) -> Group:
    backoff = entry.scale_up.backoff_info
    return Group(
        pool,
        entry.health.cloud_provider_target,
        entry.health.min_size,
        entry.health.max_size,
        zone,
        nodes=frozenset(node.name for node in nodes),
        healthy=entry.health.status == "Healthy",
        scale_up=entry.scale_up.status,
        backoff_cause=backoff.error_message or backoff.error_code,
        candidates=entry.scale_down.candidates if entry.scale_down.status else None,
    )


def _stem(prefix: str) -> str:
    return prefix.rpartition("-")[0] or prefix


def _guess_pool(prefix: str, pools: Sequence[str]) -> str:
    """GKE names a group gke-CLUSTER-POOL-HASH, cutting both names to fit. We add a suffix to POOL."""
    stem = _stem(prefix)
    words = stem.split("-")
    for start in range(2, len(words)):
        tail = "-".join(words[start:])
        unsuffixed = re.sub(r"-[0-9a-f]{0,7}$", "", tail)
        for found in (
            [pool for pool in pools if pool == tail],
            [pool for pool in pools if pool == unsuffixed],
            [pool for pool in pools if pool.startswith(tail) and len(stem) >= len("gke-") + 31],
        ):
            if len(found) == 1:
                return found[0]
    return stem


def _entries(status: str) -> Sequence[_Entry] | None:
    if status.lstrip().startswith("Cluster-autoscaler status"):  # Text, up to GKE 1.29.
        entries = [entry for text in re.split(r"\bName:", status)[1:] if (entry := _text_entry(text))]
        return entries if "Cluster-wide:" in status else None
    try:
        parsed = msgspec.yaml.decode(status, type=_Status)
    except msgspec.DecodeError:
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
