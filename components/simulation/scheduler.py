"""A simulation of the scheduler's filters. It does not preempt, and it ignores preferences."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from ..kube.objects import Namespace, Node, Pod
from ..kube.quantities import CPU, MEMORY, Amounts
from ..kube.snapshot import Snapshot
from .misfits import SELECTOR_RULES, Misfit, Rule
from .neighbours import Neighbours, PodRules, Separation
from .nodesets import NodeIndex, NodeSet, Obstacle, RoomIndex, clear_of, first_from, members
from .pod_classes import PodClass, PodClasses
from .volumes import Volumes

# The real scheduler also stops looking once it has this many nodes to choose from.
_NODES_COMPARED = 100


Move = tuple[Pod, str]
"""A pod and the name of its new node."""


class _Prefer(Enum):
    ANY = auto()
    ROOMIEST = auto()
    FULLEST = auto()


class Unplaced(NamedTuple):
    """A pod that fits nowhere, with the node that came closest, if any node is left."""

    pod: Pod
    nearest: str | None
    misfits: list[Misfit]


@dataclass
class Packing:
    moves: list[Move] = field(default_factory=list)
    unplaced: list[Unplaced] = field(default_factory=list)
    short: Amounts = field(default_factory=dict)
    """What the unplaced pods ask beyond all that is free on the nodes open to them."""

    @property
    def fits(self) -> bool:
        return not self.unplaced


@dataclass
class _Trial:
    """A trial placement, kept apart from the scheduler's state."""

    present: NodeSet
    draining: NodeSet = 0
    added: dict[int, list[Amounts]] = field(default_factory=dict)
    """For each node, the requests of the pods that the trial has put there."""
    full: dict[tuple[tuple[str, int], ...], NodeSet] = field(default_factory=dict)
    """For each size of pod, the nodes that the trial has left no room on, so that none is asked twice."""
    undo: list[tuple[PodRules, int, int]] = field(default_factory=list)
    last: tuple[PodClass, int] | None = None
    """The pod that was placed last, and where."""

    def count(self, rules: PodRules, position: int, by: int) -> None:
        self.undo.append((rules, position, -by))
        rules.count(position, by)


class Scheduler:
    """Nodes and the pods on them. Names of pods need not be unique, and one object may stand for many pods."""

    def __init__(self, nodes: Iterable[Node], pods: Iterable[Pod] = (), snapshot: Snapshot | None = None) -> None:
        """Puts the unfinished pods on their nodes. `snapshot` gives volumes and namespaces."""
        snapshot = snapshot or Snapshot()
        self._index = NodeIndex()
        self._volumes = Volumes(snapshot, self._index)
        namespaces = {each.name: each.metadata.labels for each in snapshot.all(Namespace)}
        self._neighbours = Neighbours(self._index, namespaces)
        self._present: NodeSet = 0
        self._sizes: list[tuple[int, int]] = []
        self._free: list[Amounts] = []
        self._pods: list[list[Pod]] = []
        self._classes = PodClasses()
        self._class_of = self._classes.by_id
        self._room: RoomIndex | None = None
        for node in nodes:
            self.add_node(node)
        unfinished = [pod for pod in pods if not pod.is_finished]
        self.enrol(unfinished)
        positions = self._index.positions
        for pod in unfinished:
            if pod.spec.node_name in positions:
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
        position = self._index.positions.pop(name)
        for pod in self._pods[position]:
            alike = self._class_of[id(pod)]
            alike.positions.remove(position)
            alike.count(position, -1)
        self._pods[position] = []
        self._present &= ~(1 << position)

    def add_pod(self, pod: Pod, node: str) -> None:
        """Put a pod on a node, whether or not it fits."""
        alike = self._class_of.get(id(pod)) or self._class(pod)
        position = self._index.positions[node]
        alike.positions.append(position)
        if alike.counts_in:
            alike.count(position, 1)
        self._pods[position].append(pod)
        _take(self._free[position], alike.requests)
        self._room = None

    def pods_on(self, node: str) -> list[Pod]:
        return list(self._pods[self._index.positions[node]])

    def free(self, node: str) -> Amounts:
        return dict(self._free[self._index.positions[node]])

    def requests(self, pod: Pod) -> Amounts:
        return self._class(pod).requests

    def requested(self) -> Iterator[tuple[Node, int, int]]:
        """Each node, with the CPU and the memory that its pods request."""
        for at in self._index.positions.values():
            (cpu, memory), free = self._sizes[at], self._free[at]
            yield self._index.nodes[at], cpu - free.get(CPU, cpu), memory - free.get(MEMORY, memory)

    def equivalence_keys(self, pods: Sequence[Pod]) -> list[Hashable]:
        """For each pod, a key that it shares with those that fit the same nodes."""
        self.enrol(pods)
        return [(self._class_of[id(pod)], *pod.pvc_names()) for pod in pods]

    def separation(self, pod: Pod) -> Separation:
        return self._neighbours.separation(self._class(pod), self._present)

    def among_new_nodes(self, pods: Sequence[Pod], count: int) -> list[NodeSet]:
        """Which of the `count` nodes that were added last each pod fits, were it the only one. Bit 0 is the first."""
        first = len(self._index.nodes) - count
        older, found = self._present & (1 << first) - 1, []
        for pod in pods:
            alike = self._class(pod)
            # Only a spread depends on which other empty nodes there are.
            trials = (older | 1 << at for at in range(first, first + count)) if alike.spreads else [self._present]
            found.append(sum(self._candidates(pod, alike, _Trial(present)) >> first for present in trials))
        return found

    def why_not(self, pod: Pod, node: str) -> list[Misfit]:
        """Every reason that a pod without a node does not fit this one. Empty if it fits."""
        trial = _Trial(self._present)
        return self._misfits(pod, self._index.positions[node], self._obstacles(pod, trial), trial)

    def pvc_misfits(self, pod: Pod) -> list[Misfit]:
        """What the pod's PVCs require of any node."""
        return [misfit for misfit, _ in self._volumes.obstacles(pod)]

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
        self.enrol(pods)
        gone = [self._index.positions[name] for name in without]
        order, prefer = sorted(pods, key=self._size, reverse=True), _Prefer.ROOMIEST if roomiest else _Prefer.ANY
        with self._trial(gone, draining) as trial:
            moves, failed = self._pack(order, trial, prefer)
            packing = Packing(moves, [self._explain(pod, trial) for pod in failed], self._short(failed, trial))
        if packing.fits:
            return packing
        # A constrained pod may have lost its only node to one that could have gone anywhere.
        with self._trial(gone, draining) as trial:
            if not any(self._candidates(pod, self._class(pod), trial) for pod in failed):
                return packing
            moves, failed = self._pack(failed + [pod for pod, _ in moves], trial, prefer)
        return packing if failed else Packing(moves)

    def pack(self, pods: Sequence[Pod]) -> tuple[list[Move], list[Pod]]:
        """The moves for pods that have no node, and the pods left over. Unlike `place`, it does not say why.

        Those with the fewest nodes to choose from go first, and of those the largest. The state stays as it was.
        """
        self.enrol(pods)
        with self._trial([], False) as trial:
            choices = {id(pod): self._candidates(pod, self._class(pod), trial).bit_count() for pod in pods}
            order = sorted(pods, key=lambda pod: (-choices[id(pod)], self._size(pod)), reverse=True)
            return self._pack(order, trial, _Prefer.ANY)

    def bind(self, pods: Sequence[Pod]) -> tuple[list[Move], list[Pod]]:
        """Puts each pod in turn on the fullest node that it fits, as GKE's `optimize-utilization` scheduler does."""
        self.enrol(pods)
        with self._trial([], False) as trial:
            moves, left = self._pack([*pods], trial, _Prefer.FULLEST)
        for pod, node in moves:
            self.add_pod(pod, node)
        return moves, left

    def place_in_turn(
        self, pods: Sequence[Pod], *, without: str, draining: bool = False
    ) -> tuple[list[Unplaced], bool]:
        """The pods that the autoscaler finds no node for, when it tries to empty `without`.

        It takes the pods as they come, and gives each the first node that fits after the one that
        it used last. It never goes back on a choice, so it can miss a packing that `place` finds.
        The flag says whether nodes filled up, and some pod had so few to choose from that others could take them all.
        """
        unplaced, start, is_tight, met_a_full_node = [], 0, False, False
        with self._trial([self._index.positions[without]], draining) as trial:
            for pod in pods:
                alike = self._class_of[id(pod)]
                nodes = self._candidates(pod, alike, trial)
                is_tight = is_tight or nodes.bit_count() < len(pods)
                while nodes:
                    position = first_from(start, nodes)
                    if position not in trial.added or _has_room(self._free_in(trial, position), alike.requests):
                        self._put(alike, position, trial)
                        start = position + 1
                        break
                    nodes ^= 1 << position
                    met_a_full_node = True
                else:
                    unplaced.append(self._explain(pod, trial))
        return unplaced, is_tight and met_a_full_node

    def enrol(self, pods: Iterable[Pod]) -> None:
        """Reads the rules of pods that are yet to be added. Many at once is much faster than one by one."""
        self._neighbours.enrol(self._classes.add(pods))

    def _class(self, pod: Pod) -> PodClass:
        if id(pod) not in self._class_of:
            self.enrol([pod])
        return self._class_of[id(pod)]

    def _size(self, pod: Pod) -> tuple[int, int]:
        requests = self._class_of[id(pod)].requests
        return requests.get(CPU, 0), requests.get(MEMORY, 0)

    @contextmanager
    def _trial(self, gone: Sequence[int], draining: bool) -> Iterator[_Trial]:
        leaving = sum(1 << position for position in set(gone))
        trial = _Trial(self._present, leaving) if draining else _Trial(self._present & ~leaving)
        try:
            for position in set(gone):
                for pod in self._pods[position]:
                    if (alike := self._class_of[id(pod)]).counts_in:
                        trial.count(alike, position, -1)
            yield trial
        finally:
            for rules, position, by in reversed(trial.undo):
                rules.count(position, by)

    def _pack(self, pods: list[Pod], trial: _Trial, prefer: _Prefer) -> tuple[list[Move], list[Pod]]:
        """The moves, and the pods left over."""
        moves = []
        while True:
            failed = []
            for pod in pods:
                position = self._choose(pod, trial, prefer)
                if position is None:
                    failed.append(pod)
                else:
                    self._put(self._class_of[id(pod)], position, trial)
                    moves.append((pod, self._index.nodes[position].name))
            # Affinity or spread may admit a pod once others have moved.
            if len(failed) == len(pods):
                return moves, failed
            pods = failed

    def _put(self, alike: PodClass, position: int, trial: _Trial) -> None:
        if alike.counts_in:
            trial.count(alike, position, 1)
        trial.added.setdefault(position, []).append(alike.requests)
        trial.last = alike, position

    def _free_in(self, trial: _Trial, position: int) -> Amounts:
        added = trial.added.get(position)
        if not added:
            return self._free[position]
        if len(added) > 1:  # Summed only now, since most nodes of a trial are never asked again.
            total = dict(added.pop())
            while added:
                for resource, wanted in added.pop().items():
                    total[resource] = total.get(resource, 0) + wanted
            added.append(total)
        return _take(dict(self._free[position]), added[0])

    def _rooms(self) -> RoomIndex:
        self._room = self._room or RoomIndex(self._free)
        return self._room

    def _obstacles(self, pod: Pod, trial: _Trial) -> list[Obstacle]:
        """What keeps the pod off which nodes, apart from lack of resources."""
        return [
            (_CORDON, self._index.cordoned),
            *self._index.admission(pod.spec).obstacles,
            *self._volumes.obstacles(pod),
            *self._neighbours.obstacles(self._class(pod), trial.present, trial.draining),
        ]

    def _open_to(self, pod: Pod, trial: _Trial) -> NodeSet:
        return trial.present & ~trial.draining & clear_of(self._obstacles(pod, trial))

    def _candidates(self, pod: Pod, alike: PodClass, trial: _Trial) -> NodeSet:
        """The nodes that are open to the pod, and had room for it before the trial."""
        room = self._room or self._rooms()
        admitted = alike.admitted
        if admitted.under is not room:
            admission = self._index.admission(pod.spec)
            nodes = admission.selected & admission.tolerated & ~self._index.cordoned
            admitted.nodes, admitted.under = nodes & room.with_room(alike.requests), room
        nodes = admitted.nodes & (trial.present ^ trial.draining)
        if pod.spec.volumes:
            nodes &= clear_of(self._volumes.obstacles(pod))
        if alike.avoids or alike.joins or alike.spreads:
            nodes &= clear_of(self._neighbours.obstacles(alike, trial.present, trial.draining))
        return nodes

    def _choose(self, pod: Pod, trial: _Trial, prefer: _Prefer) -> int | None:
        alike = self._class_of[id(pod)]
        candidates = self._candidates(pod, alike, trial)
        if prefer is _Prefer.FULLEST and trial.last and trial.last[0] is alike:  # Its node has only got fuller.
            for position in self._with_room(candidates & 1 << trial.last[1], alike.requests, trial):
                return position
        fitting = self._with_room(candidates, alike.requests, trial)
        if prefer is _Prefer.ANY:
            return next(fitting, None)
        cpu, memory = self._size(pod)

        def share_left(position: int) -> float:
            free, (all_cpu, all_memory) = self._free_in(trial, position), self._sizes[position]
            return (free.get(CPU, 0) - cpu) / all_cpu + (free.get(MEMORY, 0) - memory) / all_memory

        best = max if prefer is _Prefer.ROOMIEST else min
        return best(islice(fitting, _NODES_COMPARED), key=share_left, default=None)

    def _with_room(self, nodes: NodeSet, requests: Amounts, trial: _Trial) -> Iterator[int]:
        size = tuple(requests.items())
        for position in members(nodes & ~trial.full.get(size, 0)):
            if position not in trial.added or _has_room(self._free_in(trial, position), requests):
                yield position
            else:
                trial.full[size] = trial.full.get(size, 0) | 1 << position

    def _misfits(self, pod: Pod, position: int, obstacles: Sequence[Obstacle], trial: _Trial) -> list[Misfit]:
        free = self._free_in(trial, position)
        node = self._index.nodes[position]
        return [*dict.fromkeys(misfit.on(node) for misfit, nodes in obstacles if nodes >> position & 1)] + [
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
        for _, barred in sorted(obstacles, key=lambda obstacle: obstacle[0].rule not in SELECTOR_RULES):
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
