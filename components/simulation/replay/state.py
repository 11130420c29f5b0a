"""The pools, nodes and pods of a replay under way. A month has millions of events, so these are kept lean."""

from __future__ import annotations

from collections import deque
from math import inf

from ...gke.labels import GPU_RESOURCE
from ...kube.quantities import CPU, MEMORY, PODS
from .model import PoolUse, Shape
from .pools import ReplayPool


class Kind:
    """The pods of one shape, with those that are Pending, oldest first."""

    __slots__ = ("cpu", "gpus", "has_priorities", "memory", "pending", "pools", "requests")

    def __init__(self, shape: Shape, pools: list[LivePool]) -> None:
        self.cpu, self.memory, self.gpus, placement = shape
        self.requests = {CPU: self.cpu, MEMORY: self.memory, GPU_RESOURCE: self.gpus, PODS: 1}
        classes = {pool.described.spec.compute_class for pool in pools}
        self.has_priorities = len(classes) == 1 and None not in classes and bool(placement)
        self.pools = sorted(pools, key=lambda pool: pool.described.rank)
        self.pending: deque[LivePod] = deque()


class LivePod:
    __slots__ = ("ends", "evictable", "kind", "left", "node", "number", "since")

    def __init__(self, number: int, kind: Kind, since: float, left: float, evictable: bool) -> None:
        self.number, self.kind, self.evictable = number, kind, evictable
        self.since, self.left, self.ends = since, left, inf  # When it was made, and how long it has to run.
        self.node: LiveNode | None = None


class LiveNode:
    __slots__ = (
        "cpu",
        "gpus",
        "idle_since",
        "is_unchanged",
        "memory",
        "ordered",
        "pods",
        "pool",
        "recheck_at",
        "slots",
        "unevictable",
        "unneeded_since",
    )

    def __init__(self, pool: LivePool, ordered: float) -> None:
        room = pool.described.room
        self.pool, self.ordered = pool, ordered
        self.idle_since = inf  # Until it has booted.
        self.cpu, self.memory, self.gpus, self.slots = room[CPU], room[MEMORY], room[GPU_RESOURCE], room[PODS]  # Free.
        self.pods: dict[LivePod, None] = {}
        self.unevictable = 0
        self.unneeded_since = inf
        self.recheck_at = -inf  # The autoscaler leaves it alone until then, as its pods could not move.
        self.is_unchanged = False  # Whether its pool is as it was at that check.

    def fits(self, kind: Kind) -> bool:
        return kind.cpu <= self.cpu and kind.memory <= self.memory and kind.gpus <= self.gpus and self.slots > 0

    def take(self, kind: Kind, count: int) -> None:
        self.cpu -= count * kind.cpu
        self.memory -= count * kind.memory
        self.gpus -= count * kind.gpus
        self.slots -= count


class LivePool:
    """Its dictionaries are ordered sets."""

    def __init__(self, described: ReplayPool, threshold: float) -> None:
        spec, allocatable, gpus = described.spec, described.node.allocatable(), described.room[GPU_RESOURCE]
        self.described, self.use = described, PoolUse()
        self.cpu, self.memory, self.gpus = allocatable[CPU], allocatable[MEMORY], gpus  # Of one node.
        self.most, self.fewest, self.spares_wanted = spec.max_nodes, spec.min_nodes, 0
        self.nodes: dict[LiveNode, None] = {}  # But for those on their way out.
        self.leaving = self.booting = 0
        self.empty: dict[LiveNode, None] = {}
        self.partly_used: dict[LiveNode, None] = {}  # With room for its smallest pod.
        self.underused: dict[LiveNode, None] = {}  # Empty ones too.
        self.spares: dict[LiveNode, None] = {}  # Each is held by a placeholder, and is in none of the three above.
        self.waiting: dict[Kind, None] = {}
        self.smallest = Kind(Shape(self.cpu, self.memory, gpus), [])
        self.review_at = inf  # When scale-down next has something to look at.
        self._free_when_underused = (1 - threshold) * self.cpu, (1 - threshold) * self.memory, (1 - threshold) * gpus

    @property
    def headroom(self) -> int:
        return self.most - len(self.nodes) - self.leaving

    def expect(self, kind: Kind) -> None:
        least = self.smallest
        least.cpu, least.memory = min(least.cpu, kind.cpu), min(least.memory, kind.memory)
        least.gpus = min(least.gpus, kind.gpus)

    def is_underused(self, node: LiveNode) -> bool:
        """As for the autoscaler, a GPU node is judged by its GPUs alone."""
        cpu, memory, gpus = self._free_when_underused
        return node.gpus >= gpus if self.gpus else node.cpu >= cpu and node.memory >= memory

    def close(self, node: LiveNode) -> None:
        """Keeps pods and scale-down away from the node."""
        for nodes in (self.empty, self.partly_used, self.underused, self.spares):
            nodes.pop(node, None)
