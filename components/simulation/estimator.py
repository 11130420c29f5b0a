"""How many new nodes of one pool some Pending pods would take, as the autoscaler's binpacking estimates it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..kube.quantities import CPU, MEMORY, Amounts
from .neighbours import Separation


@dataclass(eq=False)
class Batch:
    """Pending pods that are alike."""

    requests: Amounts
    separation: Separation
    count: int  # Those for which no node has been ordered yet.


@dataclass(frozen=True)
class Estimate:
    nodes: int
    taken: dict[Batch, int]  # How many of each batch they hold.

    def total(self, resource: str, least: int = 0) -> int:
        """The requests of all its pods, each counted as at least `least`."""
        return sum(max(batch.requests.get(resource, 0), least) * count for batch, count in self.taken.items())

    @property
    def is_current(self) -> bool:
        """Whether all its pods still lack a node."""
        return all(batch.count >= count for batch, count in self.taken.items())


@dataclass(slots=True)
class _NewNode:
    free: Amounts
    marks: set[object] = field(default_factory=set)

    def room_for(self, batch: Batch) -> int:
        free, most = self.free, batch.separation.most_on_a_node
        for resource, wanted in batch.requests.items():
            if wanted and (most := min(most, free.get(resource, 0) // wanted)) <= 0:
                return 0
        return most if self.marks.isdisjoint(batch.separation.avoids) else 0

    def take(self, batch: Batch, count: int) -> None:
        for resource, wanted in batch.requests.items():
            self.free[resource] = self.free.get(resource, 0) - wanted * count
        self.marks |= batch.separation.marks


def largest_first(batches: Sequence[Batch], allocatable: Amounts) -> list[Batch]:
    def share(batch: Batch) -> float:
        return sum(batch.requests.get(resource, 0) / (allocatable.get(resource) or 1) for resource in (CPU, MEMORY))

    return sorted(batches, key=share, reverse=True)


def estimate(batches: Sequence[Batch], room: Amounts, most_nodes: int) -> Estimate:
    """Packs the batches in their order. `room` is what a new node has free."""
    with_room: list[_NewNode] = []
    nodes, taken = 0, {}
    smallest = {each: min((batch.requests.get(each, 0) for batch in batches), default=0) for each in room}
    for batch in (each for each in batches if each.count):
        left = batch.count - _deal(batch, with_room)
        while left and nodes < most_nodes and (count := min(left, (node := _NewNode(dict(room))).room_for(batch))):
            node.take(batch, count)
            with_room.append(node)
            nodes, left = nodes + 1, left - count
        if left < batch.count:
            taken[batch] = batch.count - left
            with_room = [node for node in with_room if all(node.free[r] >= least for r, least in smallest.items())]
    return Estimate(nodes, taken)


def _deal(batch: Batch, nodes: Sequence[_NewNode]) -> int:
    """Gives the nodes one pod each in turn, as the autoscaler does, and returns how many found room."""
    rooms = [(node, room) for node in nodes if (room := node.room_for(batch))]
    dealt = 0
    while rooms and dealt < batch.count:
        rooms = rooms[: batch.count - dealt]
        turns = min((batch.count - dealt) // len(rooms), *(room for _, room in rooms))
        for node, _ in rooms:
            node.take(batch, turns)
        dealt += turns * len(rooms)
        rooms = [(node, room - turns) for node, room in rooms if room > turns]
    return dealt
