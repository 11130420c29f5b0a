"""Sets of nodes as the bits of an integer, so that a filter costs the same for 5 nodes or 5,000."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import accumulate
from operator import or_
from typing import NamedTuple

import msgspec

from ..gke.labels import Taint
from ..kube.objects import Node
from ..kube.podspec import PodSpec
from ..kube.quantities import Amounts
from ..kube.selectors import NodeSelector, Requirement, requirements_of
from .misfits import Misfit, Rule

NodeSet = int
"""Bit n stands for the nth node added. A complement is negative, and is cut down by `&`."""

EVERY_NODE: NodeSet = -1

Obstacle = tuple[Misfit, NodeSet]
"""A reason, and the nodes for which it holds."""

_encode = msgspec.msgpack.Encoder().encode


def members(nodes: NodeSet) -> Iterator[int]:
    """The positions, last first."""
    while nodes:
        position = nodes.bit_length() - 1
        yield position
        nodes ^= 1 << position


def first_from(start: int, nodes: NodeSet) -> int:
    """The first position from `start` on, going round to the beginning if there is none."""
    ahead = nodes >> start
    return start + (ahead & -ahead).bit_length() - 1 if ahead else (nodes & -nodes).bit_length() - 1


class Admission(NamedTuple):
    """Where a pod's selectors and tolerations let it go, whatever else is running."""

    selected: NodeSet
    tolerated: NodeSet
    obstacles: list[Obstacle]


class NodeIndex:
    """Nodes by label and by taint."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.positions: dict[str, int] = {}
        self.cordoned: NodeSet = 0
        self._labelled: dict[str, dict[str, NodeSet]] = defaultdict(lambda: defaultdict(int))
        self._tainted: dict[Taint, NodeSet] = defaultdict(int)
        self._meeting: dict[Requirement, NodeSet] = {}
        self._outside: dict[tuple[NodeSelector, Rule], Obstacle] = {}
        self._admissions: dict[bytes, Admission] = {}

    def add(self, node: Node) -> int:
        position = self.positions[node.name] = len(self.nodes)
        self.nodes.append(node)
        bit = 1 << position
        for key, value in node.metadata.labels.items():
            self._labelled[key][value] |= bit
        for taint in node.spec.taints:
            if taint.repels:
                self._tainted[taint] |= bit
        if node.spec.unschedulable:
            self.cordoned |= bit
        self._meeting.clear()
        self._outside.clear()
        self._admissions.clear()
        return position

    def until_a_node_is_added(self, compute: Callable[[], NodeSet]) -> Callable[[], NodeSet]:
        """`compute`, remembering its answer for as long as that holds."""
        size, nodes = -1, 0

        def remembered() -> NodeSet:
            nonlocal size, nodes
            if size != len(self.nodes):
                size, nodes = len(self.nodes), compute()
            return nodes

        return remembered

    def domain(self, key: str, position: int) -> tuple[str | None, NodeSet]:
        """This node's value of a label, and the nodes that share it. None share a missing label."""
        value = self.nodes[position].metadata.labels.get(key)
        return value, 0 if value is None else self._labelled[key][value]

    def having(self, key: str) -> NodeSet:
        return self.meeting(Requirement(key, "Exists"))

    def meeting(self, requirement: Requirement) -> NodeSet:
        if requirement not in self._meeting:
            by_value = self._labelled[requirement.key]
            if requirement.operator == "In":
                nodes = reduce(or_, (by_value.get(value, 0) for value in requirement.values), 0)
            else:
                # Start from what holds without the label, and flip the values that differ.
                unlabelled = requirement.accepts(None)
                nodes = EVERY_NODE if unlabelled else 0
                for value, labelled in by_value.items():
                    if requirement.accepts(value) != unlabelled:
                        nodes ^= labelled
            self._meeting[requirement] = nodes
        return self._meeting[requirement]

    def selected_by(self, selector: NodeSelector) -> NodeSet:
        selected = 0
        for term in selector.node_selector_terms:
            nodes = EVERY_NODE if term.match_expressions or term.match_fields else 0
            for requirement in term.match_expressions:
                nodes &= self.meeting(requirement)
            for requirement in term.match_fields:
                names = self.positions.keys() & requirement.values
                named = sum(1 << self.positions[name] for name in names)
                nodes &= named if requirement.operator == "In" else ~named
            selected |= nodes
        return selected

    def outside(self, selector: NodeSelector, rule: Rule) -> Obstacle:
        """The nodes that a selector rules out."""
        if (selector, rule) not in self._outside:
            self._outside[selector, rule] = Misfit(rule, str(selector), selector=selector), ~self.selected_by(selector)
        return self._outside[selector, rule]

    def admission(self, spec: PodSpec) -> Admission:
        rules = _encode((spec.node_selector, spec.affinity.node_affinity, spec.tolerations))
        if rules not in self._admissions:
            self._admissions[rules] = self._admit(spec)
        return self._admissions[rules]

    def _admit(self, spec: PodSpec) -> Admission:
        taints = [
            (Misfit(Rule.TAINT, str(taint)), nodes)
            for taint, nodes in self._tainted.items()
            if not spec.tolerates(taint)
        ]
        selectors = [
            self.outside(NodeSelector.of([requirement]), Rule.NODE_SELECTOR)
            for requirement in requirements_of(spec.node_selector)
        ]
        if (affinity := spec.affinity.node_affinity.required) is not None:
            selectors.append(self.outside(affinity, Rule.NODE_AFFINITY))
        return Admission(clear_of(selectors), clear_of(taints), taints + selectors)


def clear_of(obstacles: Sequence[Obstacle]) -> NodeSet:
    barred = 0
    for _, nodes in obstacles:
        barred |= nodes
    return ~barred


class RoomIndex:
    """Nodes by how much of each resource they have free."""

    def __init__(self, free: Sequence[Amounts]) -> None:
        self._free = free
        self._rankings: dict[str, tuple[list[int], list[NodeSet]]] = {}

    def with_room(self, requests: Amounts) -> NodeSet:
        nodes = EVERY_NODE
        for resource, wanted in requests.items():
            if wanted:
                deficits, roomiest = self._rankings.get(resource) or self._rank(resource)
                nodes &= roomiest[bisect_right(deficits, -wanted)]
        return nodes

    def _rank(self, resource: str) -> tuple[list[int], list[NodeSet]]:
        ranked = sorted((-free.get(resource, 0), at) for at, free in enumerate(self._free))
        self._rankings[resource] = ranking = (
            [deficit for deficit, _ in ranked],
            list(accumulate((1 << at for _, at in ranked), or_, initial=0)),
        )
        return ranking
