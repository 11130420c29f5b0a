"""Which pool an instance group belongs to, where no node of it says.

GKE names a group gke-CLUSTER-POOL-HASH. It cuts the two names to share about 32 characters, and
leaves each at least about half of them. Our own pools' names end in a random suffix.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ..gke.labels import GKE_POOL_LABEL, POOL_LABEL
from ..kube.objects import Node

_SHORTEST_CUT = 15
_FULL_STEM = len("gke-") + 31
_USUAL_PREFIXES = ("zero-", "")  # The name of the stack program's Cluster. A pool on its own has none.
_OUR_SUFFIX = r"-[0-9a-f]{7}"
_HASH = r"-[0-9a-f]{6}"  # Comes before that where Google would refuse the component's name, as for a capital.


class KnownPool(NamedTuple):
    name: str
    gke_name: str | None = None
    """None where only our own name for it is known."""
    groups: frozenset[str] = frozenset()
    """Its instance groups without `-grp`, where a description lists them."""


class AutoNames:
    """Reads the names that Pulumi makes for our pools: their component's name, their own and a suffix."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        """Learns the components' names from the nodes of our pools."""
        labels = (node.metadata.labels for node in nodes)
        pairs = {(each[POOL_LABEL], each.get(GKE_POOL_LABEL, "")) for each in labels if POOL_LABEL in each}
        matches = (re.fullmatch(f"(.+-){re.escape(ours)}(?:{_HASH})?{_OUR_SUFFIX}", gkes) for ours, gkes in pairs)
        self._seen = sorted({match[1] for match in matches if match}, key=len, reverse=True)
        self._prefixes = (*self._seen, *_USUAL_PREFIXES)

    def pool_of(self, gke_name: str, names: Collection[str]) -> str | None:
        """Which of our pools has this name at GKE."""
        if not (match := re.fullmatch(f"(.+){_OUR_SUFFIX}", gke_name)):
            return None
        stems = match[1], re.sub(f"{_HASH}$", "", match[1])
        readings = [stem.removeprefix(each) for stem in stems for each in self._prefixes if stem.startswith(each)]
        if not self._seen:  # No node shows the component's name, so it may be any.
            readings += [ending for stem in stems for ending in _endings(stem)]
        return next((each for each in readings if each in names), None)

    def likely_pool(self, gke_name: str) -> str:
        prefixes = "|".join(map(re.escape, self._prefixes))
        return re.sub(f"^(?:{prefixes})(.+?)(?:{_HASH})?{_OUR_SUFFIX}$", r"\1", gke_name)

    def may_begin(self, name: str, part: str) -> bool:
        """Whether GKE's name for our pool may begin so."""
        wholes = (prefix + name for prefix in self._prefixes)
        return any(
            each.startswith(part) or re.fullmatch(rf"{re.escape(each)}-[0-9a-f]{{0,7}}", part) for each in wholes
        )


def group_of(node: Node) -> str:
    """The node's instance group, without `-grp`."""
    return node.name.rpartition("-")[0]


def stem_of(group: str) -> str:
    """The part that the groups of one pool share."""
    return group.rpartition("-")[0] or group


def _cluster_in_name(node: Node) -> str:
    """As much of the cluster's name as the node's own shows."""
    stem, pool = stem_of(group_of(node)), node.metadata.labels.get(GKE_POOL_LABEL, "")
    found = (
        cluster for cluster, part in _splits(stem) if part == pool or (_is_cut(stem, part) and pool.startswith(part))
    )
    return next(found, "")


def cluster_in_names(nodes: Iterable[Node]) -> str:
    """The longest part of the cluster's name that any node's name shows."""
    return max(map(_cluster_in_name, nodes), key=len, default="")


def may_be_cluster(name: str, nodes: Iterable[Node]) -> bool:
    """Whether the nodes' names show this cluster name, whole or cut."""
    seen = cluster_in_names(nodes)
    return name == seen or (_may_be_cut(seen) and name.startswith(seen))


def _may_be_cut(cluster: str) -> bool:
    return len(cluster) >= _SHORTEST_CUT


class GroupNames:
    def __init__(self, nodes: Sequence[Node], pools: Iterable[KnownPool]) -> None:
        """Learns the cluster's name from `nodes`, which holds one of each group that has any."""
        self._pools = list(pools)
        self._listed = {group: pool.name for pool in self._pools for group in pool.groups}
        self._clusters = {cluster for node in nodes if (cluster := _cluster_in_name(node))}
        self._sees_whole_name = any(
            len(stem_of(group_of(node))) < _FULL_STEM for node in nodes if _cluster_in_name(node)
        )
        self._auto_names = AutoNames(nodes)
        labels = [node.metadata.labels for node in nodes]
        self._ours = {each.get(GKE_POOL_LABEL): each[POOL_LABEL] for each in labels if POOL_LABEL in each}

    def listed(self, group: str) -> str | None:
        """The pool whose description lists the group."""
        return self._listed.get(group)

    def guess(self, group: str, elsewhere: Collection[str], is_alone: bool) -> str | None:
        """The pool that the group's name shows. None if it is cut, and could be more than one.

        `elsewhere` are the pools with another group in its zone, and `is_alone` is whether it is
        the only one there with such a name and no known pool.
        """
        stem = stem_of(group)
        ours = [(cluster, part) for cluster, part in _splits(stem) if self._is_this_cluster(cluster, stem)]
        unlisted = [pool for pool in self._pools if not pool.groups]
        for _, part in ours or _splits(stem):
            if _is_cut(stem, part):
                names = {pool.name for pool in unlisted if self._begins_with(pool, part)}.difference(elsewhere)
                if names:
                    return names.pop() if len(names) == 1 and is_alone else None
            elif name := self._ours.get(part) or self._named(unlisted, part):
                return name
        whole = [part for _, part in ours if not _is_cut(stem, part)]
        if len(ours) != 1 or not whole:
            return None
        return self._auto_names.likely_pool(whole[0]) if self._ours else whole[0]

    def _named(self, pools: Sequence[KnownPool], whole: str) -> str | None:
        exact = (pool.name for pool in pools if (pool.gke_name or pool.name) == whole)
        return next(exact, None) or self._auto_names.pool_of(whole, [pool.name for pool in pools if not pool.gke_name])

    def _begins_with(self, pool: KnownPool, part: str) -> bool:
        return pool.gke_name.startswith(part) if pool.gke_name else self._auto_names.may_begin(pool.name, part)

    def _is_this_cluster(self, part: str, stem: str) -> bool:
        """Whether the first part of a stem agrees with what the nodes' names show of the cluster's."""
        is_cut_here = len(stem) >= _FULL_STEM and _may_be_cut(part)
        return any(
            part == seen
            or (is_cut_here and seen.startswith(part))
            or (not self._sees_whole_name and _may_be_cut(seen) and part.startswith(seen))
            for seen in self._clusters
        )


def _endings(name: str) -> list[str]:
    """What follows each hyphen, the longest first."""
    return [name[at + 1 :] for at, letter in enumerate(name) if letter == "-"]


def _splits(stem: str) -> list[tuple[str, str]]:
    """Each way to read it as a cluster and a pool, the longest pool first."""
    names = stem.removeprefix("gke-")
    return [(names[:at], names[at + 1 :]) for at in range(1, len(names) - 1) if names[at] == "-" != names[at + 1]]


def _is_cut(stem: str, pool_part: str) -> bool:
    return len(stem) >= _FULL_STEM and len(pool_part) >= _SHORTEST_CUT
