"""A simulation of the scheduler's filters. It does not preempt, and it ignores preferences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from ..kube.objects import Namespace, Node, Pod
from ..kube.quantities import CPU, MEMORY, Amounts
from ..kube.snapshot import Snapshot
from .misfits import WISHES, Misfit, Rule
from .neighbours import Neighbours, Ties
from .nodesets import NodeIndex, NodeSet, Obstacle, RoomIndex, clear_of, members
from .volumes import volume_obstacles

# The real scheduler also stops looking once it has this many nodes to choose from.
_NODES_COMPARED = 100


class Unplaced(NamedTuple):
    """A pod that fits nowhere, with the node that came closest, if any node is left."""

    pod: Pod
    nearest: str | None
    misfits: list[Misfit]


@dataclass
class Packing:
    moves: list[tuple[Pod, str]] = field(default_factory=list)
    unplaced: list[Unplaced] = field(default_factory=list)
    short: Amounts = field(default_factory=dict)
    """What the unplaced pods ask beyond all that is free on the nodes open to them."""

    @property
    def fits(self) -> bool:
        return not self.unplaced


@dataclass
class _Trial:
    """A what-if, laid over the scheduler's state."""

    present: NodeSet
    draining: NodeSet = 0
    free: dict[int, Amounts] = field(default_factory=dict)
    undo: list[tuple[Ties, int | None]] = field(default_factory=list)

    def move(self, ties: Ties, position: int | None) -> None:
        if ties.counts_in:
            self.undo.append((ties, ties.position))
            ties.move(position)


class Scheduler:
    """Nodes and the pods on them. Pods are told apart by identity, so names need not be unique."""

    def __init__(self, nodes: Iterable[Node], pods: Iterable[Pod] = (), snapshot: Snapshot | None = None) -> None:
        """Unfinished pods take room on their nodes. `snapshot` gives volumes and namespaces."""
        self._snapshot = snapshot or Snapshot()
        self._index = NodeIndex()
        namespaces = {each.name: each.metadata.labels for each in self._snapshot.all(Namespace)}
        self._neighbours = Neighbours(self._index, namespaces)
        self._present: NodeSet = 0
        self._sizes: list[tuple[int, int]] = []
        self._free: list[Amounts] = []
        self._pods: list[list[Pod]] = []
        self._known: dict[int, tuple[Ties, Amounts]] = {}
        self._room: RoomIndex | None = None
        for node in nodes:
            self.add_node(node)
        unfinished = [pod for pod in pods if not pod.is_finished]
        self._enrol(unfinished)
        for pod in unfinished:
            if pod.spec.node_name in self._index.positions:
                self.add_pod(pod, pod.spec.node_name)

    def add_node(self, node: Node) -> None:
        position = self._index.add(node)
        self._present |= 1 << position
        allocatable = node.allocatable()
        self._sizes.append((allocatable.get(CPU) or 1, allocatable.get(MEMORY) or 1))
        self._free.append(allocatable)
        self._pods.append([])
        self._neighbours.node_added(position)
        self._room = None

    def remove_node(self, name: str) -> None:
        """Take a node away, and its pods with it."""
        for pod in self.pods_on(name):
            self.remove_pod(pod)
        self._present &= ~(1 << self._index.positions.pop(name))

    def add_pod(self, pod: Pod, node: str) -> None:
        """Put a pod on a node, whether or not it fits."""
        position = self._index.positions[node]
        ties, requests = self._entry(pod)
        ties.move(position)
        self._pods[position].append(pod)
        _take(self._free[position], requests)
        self._room = None

    def remove_pod(self, pod: Pod) -> None:
        """Take a pod off its node, if it has one."""
        ties, requests = self._entry(pod)
        if (position := ties.position) is not None:
            ties.move(None)
            self._pods[position] = [other for other in self._pods[position] if other is not pod]
            _take(self._free[position], {resource: -value for resource, value in requests.items()})
            self._room = None

    def pods_on(self, node: str) -> list[Pod]:
        return list(self._pods[self._index.positions[node]])

    def free(self, node: str) -> Amounts:
        return dict(self._free[self._index.positions[node]])

    def requests(self, pod: Pod) -> Amounts:
        return self._entry(pod)[1]

    def why_not(self, pod: Pod, node: str) -> list[Misfit]:
        """Every reason that a pod without a node does not fit this one. Empty if it fits."""
        trial = _Trial(self._present)
        return self._misfits(pod, self._index.positions[node], self._obstacles(pod, trial), trial)

    def place(
        self,
        pods: Sequence[Pod],
        *,
        without: Iterable[str] = (),
        draining: bool = False,
        roomiest: bool = False,
    ) -> Packing:
        """Find room for all the pods together, and leave the state as it was.

        The pods have no node, or are on the nodes named in `without`, which count as gone. If
        those are `draining` they still count as empty topology domains. Each pod takes the first
        node that fits, or with `roomiest` the emptiest, as the real scheduler prefers.
        """
        self._enrol(pods)
        gone = [self._index.positions[name] for name in without]
        order = sorted(pods, key=self._size, reverse=True)
        with self._trial(gone, draining) as trial:
            moves, failed = self._pack(order, trial, roomiest)
            packing = Packing(moves, [self._explain(pod, trial) for pod in failed], self._short(failed, trial))
        if packing.fits:
            return packing
        # A choosy pod may have lost its only node to one that could have gone anywhere.
        with self._trial(gone, draining) as trial:
            if not any(self._open_to(pod, trial) & self._rooms().with_room(self.requests(pod)) for pod in failed):
                return packing
            moves, failed = self._pack(failed + [pod for pod, _ in moves], trial, roomiest)
        return packing if failed else Packing(moves)

    def _enrol(self, pods: Iterable[Pod]) -> None:
        if new := [pod for pod in pods if id(pod) not in self._known]:
            for ties in self._neighbours.enrol(new):
                self._known[id(ties.pod)] = ties, ties.pod.requests()

    def _entry(self, pod: Pod) -> tuple[Ties, Amounts]:
        if id(pod) not in self._known:
            self._enrol([pod])
        return self._known[id(pod)]

    def _size(self, pod: Pod) -> tuple[int, int]:
        requests = self._known[id(pod)][1]
        return requests.get(CPU, 0), requests.get(MEMORY, 0)

    @contextmanager
    def _trial(self, gone: Sequence[int], draining: bool) -> Iterator[_Trial]:
        leaving = sum(1 << position for position in set(gone))
        trial = _Trial(self._present, leaving) if draining else _Trial(self._present & ~leaving)
        try:
            for position in gone:
                for pod in self._pods[position]:
                    trial.move(self._known[id(pod)][0], None)
            yield trial
        finally:
            for ties, earlier in reversed(trial.undo):
                ties.move(earlier)

    def _pack(self, pods: list[Pod], trial: _Trial, roomiest: bool) -> tuple[list[tuple[Pod, str]], list[Pod]]:
        """The moves, and the pods left over."""
        moves = []
        while True:
            failed = []
            for pod in pods:
                ties, requests = self._known[id(pod)]
                position = self._choose(pod, requests, trial, roomiest)
                if position is None:
                    failed.append(pod)
                    continue
                trial.move(ties, position)
                trial.free[position] = _take(dict(self._free_in(trial, position)), requests)
                moves.append((pod, self._index.nodes[position].name))
            # Affinity or spread may admit a pod once others have moved.
            if len(failed) == len(pods):
                return moves, failed
            pods = failed

    def _free_in(self, trial: _Trial, position: int) -> Amounts:
        return trial.free.get(position) or self._free[position]

    def _rooms(self) -> RoomIndex:
        self._room = self._room or RoomIndex(self._free)
        return self._room

    def _obstacles(self, pod: Pod, trial: _Trial) -> list[Obstacle]:
        """Everything but resources."""
        ties = self._entry(pod)[0]
        found = [(_CORDON, self._index.cordoned), *self._index.admission(pod.spec).obstacles]
        if pod.spec.volumes:
            found += volume_obstacles(pod, self._snapshot, self._index)
        if ties.avoids or ties.joins or ties.spreads:
            found += self._neighbours.obstacles(ties, trial.present, trial.draining)
        return found

    def _open_to(self, pod: Pod, trial: _Trial) -> NodeSet:
        return trial.present & ~trial.draining & clear_of(self._obstacles(pod, trial))

    def _choose(self, pod: Pod, requests: Amounts, trial: _Trial, roomiest: bool) -> int | None:
        # The index knows the room before the trial, so nodes used since are checked again.
        candidates = self._open_to(pod, trial) & self._rooms().with_room(requests)
        fitting = (
            position
            for position in members(candidates)
            if position not in trial.free or _has_room(trial.free[position], requests)
        )
        if not roomiest:
            return next(fitting, None)
        cpu, memory = self._size(pod)

        def share_left(position: int) -> float:
            free, (all_cpu, all_memory) = self._free_in(trial, position), self._sizes[position]
            return (free.get(CPU, 0) - cpu) / all_cpu + (free.get(MEMORY, 0) - memory) / all_memory

        return max(islice(fitting, _NODES_COMPARED), key=share_left, default=None)

    def _misfits(self, pod: Pod, position: int, obstacles: Sequence[Obstacle], trial: _Trial) -> list[Misfit]:
        free = self._free_in(trial, position)
        return [*dict.fromkeys(misfit for misfit, nodes in obstacles if nodes >> position & 1)] + [
            Misfit(Rule.RESOURCE, resource, wanted - free.get(resource, 0))
            for resource, wanted in self.requests(pod).items()
            if wanted > max(free.get(resource, 0), 0)
        ]

    def _explain(self, pod: Pod, trial: _Trial) -> Unplaced:
        nearest = trial.present & ~trial.draining
        if not nearest:
            return Unplaced(pod, None, [])
        obstacles, requests = self._obstacles(pod, trial), self.requests(pod)
        # Narrow by what the pod asks for first, since that says where it is meant to run.
        for _, barred in sorted(obstacles, key=lambda obstacle: obstacle[0].rule not in WISHES):
            nearest = nearest & ~barred or nearest
        for resource, wanted in requests.items():
            nearest = nearest & self._rooms().with_room({resource: wanted}) or nearest

        def share_missing(position: int) -> float:
            free = self._free_in(trial, position)
            return sum(max(0, 1 - free.get(r, 0) / wanted) for r, wanted in requests.items() if wanted)

        position = min(islice(members(nearest), _NODES_COMPARED), key=share_missing)
        misfits = self._misfits(pod, position, obstacles, trial)
        return Unplaced(pod, self._index.nodes[position].name, misfits)

    def _short(self, pods: Sequence[Pod], trial: _Trial) -> Amounts:
        balance: Amounts = {}
        usable = 0
        for pod in pods:
            if nodes := self._open_to(pod, trial):
                usable |= nodes
                _take(balance, self.requests(pod))
        short = {}
        for resource, left in balance.items():
            for position in members(usable & self._rooms().with_room({resource: 1})):
                if left >= 0:
                    break
                left += self._free_in(trial, position)[resource]
            if left < 0:
                short[resource] = -left
        return short


_CORDON = Misfit(Rule.CORDON)


def _take(free: Amounts, requests: Amounts) -> Amounts:
    for resource, wanted in requests.items():
        free[resource] = free.get(resource, 0) - wanted
    return free


def _has_room(free: Amounts, requests: Amounts) -> bool:
    return all(free.get(resource, 0) >= wanted for resource, wanted in requests.items() if wanted)
