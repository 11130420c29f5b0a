"""Rules that depend on other pods: host ports, pod affinity, anti-affinity and topology spread.

Each distinct rule keeps a running tally of the pods that it concerns, so checking one never
walks the cluster's pods.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import NamedTuple

from ..kube.objects import Pod
from ..kube.podspec import PodAffinityTerm, PodSpec, SpreadConstraint
from ..kube.selectors import LabelSelector, Requirement, anchors
from .misfits import Misfit, Rule
from .nodesets import EVERY_NODE, NodeIndex, NodeSet, Obstacle

_ANY_ADDRESS = "0.0.0.0"
_NAMESPACE_NAME = "kubernetes.io/metadata.name"
_NOTHING = (Requirement("", "In"),)


class Tally:
    """How many of certain pods run in each topology domain. With no key, a domain is one node."""

    def __init__(self, index: NodeIndex, key: str | None, counted: Callable[[], NodeSet] | None = None) -> None:
        self._index, self._key, self._counted = index, key, counted
        self._counts: dict[str | int | None, int] = {}
        self.levels: dict[int, NodeSet] = defaultdict(int)
        """For each count above zero, the nodes whose domain has that count."""

    def change(self, position: int, by: int) -> None:
        """Count a pod in or out. A change of 0 enters a new node in its domain."""
        if self._counted and by and not self._counted() >> position & 1:
            return
        name: str | int | None = position
        if self._key is None:
            domain = 1 << position
        else:
            name = self._index.nodes[position].metadata.labels.get(self._key)
            domain = self._index.domain(self._key, position)
        before = self._counts.get(name, 0)
        self._counts[name] = after = before + by
        if before:
            self.levels[before] &= ~domain
            if not self.levels[before]:
                del self.levels[before]
        if after and domain:
            self.levels[after] |= domain

    def above(self, count: int) -> NodeSet:
        nodes = 0
        for level, domains in self.levels.items():
            if level > count:
                nodes |= domains
        return nodes

    def least(self, among: NodeSet) -> int:
        if among & ~self.above(0):
            return 0
        return min((level for level, nodes in self.levels.items() if nodes & among), default=0)


class Scope(NamedTuple):
    """The pods that a rule is about."""

    labels: tuple[Requirement, ...]
    namespaces: frozenset[str]
    namespace_labels: tuple[Requirement, ...] | None = None

    def __str__(self) -> str:
        return f"pods with {', '.join(map(str, self.labels))}" if self.labels else "other pods"


class Spread(NamedTuple):
    constraint: SpreadConstraint
    tally: Tally
    counted: Callable[[], NodeSet]
    counts_itself: bool


class Ties:
    """The tallies that one pod adds to, and those that restrict it."""

    __slots__ = ("avoids", "counts_in", "joins", "may_start_group", "pod", "position", "spreads")

    def __init__(self, pod: Pod) -> None:
        self.pod = pod
        self.position: int | None = None
        self.counts_in: tuple[Tally, ...] = ()
        self.avoids: tuple[tuple[Misfit, Tally], ...] = ()
        self.joins: tuple[tuple[Misfit, Tally, str], ...] = ()
        self.spreads: tuple[Spread, ...] = ()
        self.may_start_group = False

    def count_in(self, tally: Tally) -> None:
        self.counts_in += (tally,)
        if self.position is not None:
            tally.change(self.position, 1)

    def move(self, position: int | None) -> None:
        for tally in self.counts_in:
            if self.position is not None:
                tally.change(self.position, -1)
            if position is not None:
                tally.change(position, 1)
        self.position = position


class _Watch(NamedTuple):
    """What to do with each pod that lies in all of the scopes."""

    scopes: tuple[Scope, ...]
    action: Callable[[Ties], None]


class Neighbours:
    def __init__(self, index: NodeIndex, namespaces: Mapping[str, Mapping[str, str]]) -> None:
        self._index = index
        self._namespaces = namespaces
        self._tallies: dict[Hashable, Tally] = {}
        self._known: list[Ties] = []
        # Watches are filed under a label that their pods must carry, or else under None.
        self._watches: dict[tuple[str, str] | None, list[_Watch]] = defaultdict(list)

    def enrol(self, pods: Iterable[Pod]) -> list[Ties]:
        """Tie pods to the rules that concern them. Many at once is much faster than one by one."""
        enrolled = [Ties(pod) for pod in pods]
        for ties in enrolled:
            self._read_rules(ties)
        watches = self._watches
        for ties in enrolled if watches else ():
            for label in (None, *ties.pod.metadata.labels.items()):
                for watch in watches.get(label, ()):
                    self._apply(watch, ties)
        self._known += enrolled
        return enrolled

    def node_added(self, position: int) -> None:
        for tally in self._tallies.values():
            if tally.levels:
                tally.change(position, 0)

    def obstacles(self, ties: Ties, present: NodeSet, draining: NodeSet) -> list[Obstacle]:
        """What keeps a pod off which nodes. Draining nodes are present, but tainted and empty."""
        found = [(misfit, tally.above(0)) for misfit, tally in ties.avoids]
        # The first pod of a group that is drawn to itself may start anywhere.
        is_first = ties.may_start_group and not any(tally.levels for _, tally, _ in ties.joins)
        for misfit, tally, key in ties.joins:
            found.append((misfit, ~(self._index.having(key) if is_first else tally.above(0))))
        for constraint, tally, counted, counts_itself in ties.spreads:
            key = constraint.topology_key
            domains = counted() & present
            if constraint.node_taints_policy == "Honor":
                domains &= ~draining
            least = tally.least(domains) if self._spans(domains, constraint) else 0
            crowded = tally.above(least + constraint.max_skew - counts_itself)
            found.append((Misfit(Rule.SPREAD, key), crowded | ~self._index.having(key)))
        return found

    def _spans(self, nodes: NodeSet, constraint: SpreadConstraint) -> bool:
        for _ in range(constraint.min_domains):
            if not nodes:
                return False
            nodes &= ~self._index.domain(constraint.topology_key, nodes.bit_length() - 1)
        return True

    def _read_rules(self, ties: Ties) -> None:
        spec = ties.pod.spec
        for port in spec.host_ports():
            self._hold_port(ties, f"{port.host_port}/{port.protocol}", port.host_ip or _ANY_ADDRESS)
        for term in spec.affinity.pod_anti_affinity.required:
            self._repel(ties, _term_scope(ties.pod, term), term.topology_key)
        if terms := spec.affinity.pod_affinity.required:
            # The scheduler counts only neighbours that meet every term.
            scopes = tuple(_term_scope(ties.pod, term) for term in terms)
            ties.may_start_group = self._covers(scopes, ties.pod)
            for scope, term in zip(scopes, terms, strict=True):
                key = term.topology_key
                misfit = Misfit(Rule.POD_AFFINITY, f"{scope} in the same {key}")
                ties.joins += ((misfit, self._matching(scopes, key), key),)
        for constraint in spec.topology_spread_constraints:
            if constraint.when_unsatisfiable == "DoNotSchedule":
                ties.spreads += (self._spread(ties.pod, constraint),)

    def _hold_port(self, ties: Ties, port: str, address: str) -> None:
        def holders(address: str | None) -> Tally:
            return self._tallies.setdefault((port, address), Tally(self._index, None))

        ties.count_in(holders(address))
        ties.count_in(holders(None))
        rivals = [None] if address == _ANY_ADDRESS else [address, _ANY_ADDRESS]
        ties.avoids += tuple((Misfit(Rule.HOST_PORT, port), holders(rival)) for rival in rivals)

    def _repel(self, ties: Ties, scope: Scope, key: str) -> None:
        """Anti-affinity works both ways: the pods that it names also avoid the pod that has it."""
        identity = ("repelling", scope, key)
        if identity not in self._tallies:
            repelling = self._tallies[identity] = Tally(self._index, key)
            avoid = Misfit(Rule.ANTI_AFFINITY, f"a {key} whose pods shun {scope}"), repelling

            def be_repelled(other: Ties) -> None:
                other.avoids += (avoid,)

            self._watch(_Watch((scope,), be_repelled))
        ties.count_in(self._tallies[identity])
        misfit = Misfit(Rule.ANTI_AFFINITY, f"{scope} in the same {key}")
        ties.avoids += ((misfit, self._matching((scope,), key)),)

    def _matching(self, scopes: tuple[Scope, ...], key: str) -> Tally:
        identity = ("matching", scopes, key)
        if identity not in self._tallies:
            tally = self._tallies[identity] = Tally(self._index, key)
            self._watch(_Watch(scopes, lambda ties: ties.count_in(tally)))
        return self._tallies[identity]

    def _spread(self, pod: Pod, constraint: SpreadConstraint) -> Spread:
        labels = _requirements(pod, constraint.label_selector, constraint.match_label_keys)
        scopes = (Scope(labels, frozenset([pod.metadata.namespace])),)

        def counted() -> NodeSet:
            return self._spread_over(pod.spec, constraint)

        spec = pod.spec
        rules = repr((spec.node_selector, spec.affinity.node_affinity, spec.tolerations))
        identity = (scopes, repr(constraint), repr(spec.topology_spread_constraints), rules)
        if identity not in self._tallies:
            tally = self._tallies[identity] = Tally(self._index, constraint.topology_key, counted)

            def count(ties: Ties) -> None:
                if ties.pod.metadata.deletion_timestamp is None:
                    ties.count_in(tally)

            # Here alone, an empty selector counts no pod.
            if labels:
                self._watch(_Watch(scopes, count))
        return Spread(constraint, self._tallies[identity], counted, self._covers(scopes, pod))

    def _spread_over(self, spec: PodSpec, constraint: SpreadConstraint) -> NodeSet:
        admission = self._index.admission(spec)
        nodes = admission.selected if constraint.node_affinity_policy == "Honor" else EVERY_NODE
        if constraint.node_taints_policy == "Honor":
            nodes &= admission.tolerated
        for each in spec.topology_spread_constraints:
            if each.when_unsatisfiable == "DoNotSchedule":
                nodes &= self._index.having(each.topology_key)
        return nodes

    def _watch(self, watch: _Watch) -> None:
        for label in anchors(watch.scopes[0].labels):
            self._watches[label].append(watch)
        for ties in self._known:
            self._apply(watch, ties)

    def _apply(self, watch: _Watch, ties: Ties) -> None:
        if self._covers(watch.scopes, ties.pod):
            watch.action(ties)

    def _covers(self, scopes: tuple[Scope, ...], pod: Pod) -> bool:
        namespace = pod.metadata.namespace
        for scope in scopes:
            if namespace not in scope.namespaces:
                if scope.namespace_labels is None:
                    return False
                labels = {_NAMESPACE_NAME: namespace, **self._namespaces.get(namespace, {})}
                if not _meets(scope.namespace_labels, labels):
                    return False
            if not _meets(scope.labels, pod.metadata.labels):
                return False
        return True


def _meets(requirements: tuple[Requirement, ...], labels: Mapping[str, str]) -> bool:
    return all(each.accepts(labels.get(each.key)) for each in requirements)


def _term_scope(pod: Pod, term: PodAffinityTerm) -> Scope:
    labels = _requirements(pod, term.label_selector, term.match_label_keys, term.mismatch_label_keys)
    if term.namespace_selector is not None:
        return Scope(labels, frozenset(term.namespaces), term.namespace_selector.requirements())
    return Scope(labels, frozenset(term.namespaces or [pod.metadata.namespace]))


def _requirements(
    pod: Pod, selector: LabelSelector | None, same: Iterable[str], different: Iterable[str] = ()
) -> tuple[Requirement, ...]:
    if selector is None:
        return _NOTHING
    own = pod.metadata.labels
    return (
        *selector.requirements(),
        *(Requirement(key, "In", (own[key],)) for key in same if key in own),
        *(Requirement(key, "NotIn", (own[key],)) for key in different if key in own),
    )
