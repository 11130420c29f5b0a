"""Rules that depend on other pods: host ports, pod affinity, anti-affinity and topology spread.

Each distinct rule keeps a running tally of the pods that it concerns, so checking one never
walks the cluster's pods.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from ..gke.labels import HOSTNAME_LABEL
from ..kube.objects import Pod
from ..kube.podspec import PodAffinityTerm, PodSpec, SpreadConstraint
from ..kube.selectors import LabelSelector, Requirement, SelectorIndex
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
        self.levels: dict[int, NodeSet] = {}
        """For each count above zero, the nodes whose domain has that count."""

    @property
    def is_by_node(self) -> bool:
        return self._key in (None, HOSTNAME_LABEL)

    def change(self, position: int, by: int) -> None:
        """Count a pod in or out. A change of 0 enters a new node in its domain."""
        if self._counted and by and not self._counted() >> position & 1:
            return
        name, domain = (position, 1 << position) if self._key is None else self._index.domain(self._key, position)
        if not domain:
            return
        levels = self.levels
        before = self._counts.get(name, 0)
        self._counts[name] = after = before + by
        if before:
            if rest := levels[before] & ~domain:
                levels[before] = rest
            else:
                del levels[before]
        if after:
            levels[after] = levels.get(after, 0) | domain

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


class Separation(NamedTuple):
    """What keeps pods from sharing a node. A pod avoids a node where another has left one of these marks."""

    marks: frozenset[object]
    avoids: frozenset[object]
    most_on_a_node: int


class PodRules:
    """The tallies that a pod adds to, and those that restrict it. Pods that are alike share one."""

    __slots__ = ("avoids", "counts_in", "joins", "may_start_group", "pod", "positions", "spreads")

    def __init__(self, pod: Pod) -> None:
        self.pod = pod
        self.positions: list[int] = []
        """The node of each of these pods that has one."""
        self.counts_in: list[Tally] = []
        self.avoids: list[tuple[Misfit, Tally]] = []
        self.joins: list[tuple[Misfit, Tally, str]] = []
        self.spreads: list[Spread] = []
        self.may_start_group = False

    def count_in(self, tally: Tally) -> None:
        self.counts_in.append(tally)
        for position in self.positions:
            tally.change(position, 1)

    def count(self, position: int, by: int) -> None:
        for tally in self.counts_in:
            tally.change(position, by)


class _Watch(NamedTuple):
    """What to do with each pod that lies in all of the scopes."""

    scopes: tuple[Scope, ...]
    action: Callable[[PodRules], None]


class Neighbours:
    def __init__(self, index: NodeIndex, namespaces: Mapping[str, Mapping[str, str]]) -> None:
        self._index = index
        self._namespaces = namespaces
        self._tallies: dict[Hashable, Tally] = {}
        self._over_several_nodes: list[Tally] = []
        self._known: dict[str, list[PodRules]] = defaultdict(list)
        # By namespace. Watches that select their namespaces are under None.
        self._watches: dict[str | None, SelectorIndex[_Watch]] = defaultdict(SelectorIndex)

    def enrol(self, new: Sequence[PodRules]) -> None:
        """Fill in the rules that concern these pods. Many at once is much faster than one by one."""
        for rules in new:
            self._read_rules(rules)
        for rules in new:
            metadata = rules.pod.metadata
            for namespace in (metadata.namespace, None):
                if namespace in self._watches:
                    for watch in self._watches[namespace].candidates(metadata.labels):
                        self._apply(watch, rules)
            self._known[metadata.namespace].append(rules)

    def node_added(self, position: int) -> None:
        for tally in self._over_several_nodes:
            if tally.levels:
                tally.change(position, 0)

    def separation(self, rules: PodRules, present: NodeSet) -> Separation:
        """The rules that bear on a new node's own pods."""
        marks = frozenset(tally for tally in rules.counts_in if tally.is_by_node)
        avoids = frozenset(tally for _, tally in rules.avoids if tally.is_by_node)
        limits = [sys.maxsize if marks.isdisjoint(avoids) else 1]
        for constraint, tally, counted, counts_itself in rules.spreads:
            if tally.is_by_node and counts_itself and (others := counted() & present):
                limits.append(tally.least(others) + constraint.max_skew)
        return Separation(marks, avoids, min(limits))

    def obstacles(self, rules: PodRules, present: NodeSet, draining: NodeSet) -> list[Obstacle]:
        """What keeps a pod off which nodes. Draining nodes are present, but tainted and empty."""
        found = [(misfit, tally.above(0)) for misfit, tally in rules.avoids]
        # The first pod of a group with affinity to itself may start anywhere.
        is_first = rules.may_start_group and not any(tally.levels for _, tally, _ in rules.joins)
        for misfit, tally, key in rules.joins:
            found.append((misfit, ~(self._index.having(key) if is_first else tally.above(0))))
        for constraint, tally, counted, counts_itself in rules.spreads:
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
            nodes &= ~self._index.domain(constraint.topology_key, nodes.bit_length() - 1)[1]
        return True

    def _read_rules(self, rules: PodRules) -> None:
        spec = rules.pod.spec
        for port in spec.host_ports():
            self._hold_port(rules, f"{port.host_port}/{port.protocol}", port.host_ip or _ANY_ADDRESS)
        for term in spec.affinity.pod_anti_affinity.required:
            self._repel(rules, _term_scope(rules.pod, term), term.topology_key)
        if terms := spec.affinity.pod_affinity.required:
            # The scheduler counts only neighbours that meet every term.
            scopes = tuple(_term_scope(rules.pod, term) for term in terms)
            rules.may_start_group = self._covers(scopes, rules.pod)
            for scope, term in zip(scopes, terms, strict=True):
                key = term.topology_key
                misfit = Misfit(Rule.POD_AFFINITY, f"{scope} in the same {key}")
                rules.joins.append((misfit, self._matching(scopes, key), key))
        for constraint in spec.topology_spread_constraints:
            if constraint.when_unsatisfiable == "DoNotSchedule":
                rules.spreads.append(self._spread(rules.pod, constraint))

    def _hold_port(self, rules: PodRules, port: str, address: str) -> None:
        def holders(address: str | None) -> Tally:
            return self._tallies.setdefault((port, address), Tally(self._index, None))

        rules.count_in(holders(address))
        rules.count_in(holders(None))
        rivals = [None] if address == _ANY_ADDRESS else [address, _ANY_ADDRESS]
        rules.avoids += [(Misfit(Rule.HOST_PORT, port), holders(rival)) for rival in rivals]

    def _repel(self, rules: PodRules, scope: Scope, key: str) -> None:
        """Enter one anti-affinity term. It works both ways: the pods that it names also avoid the pod that has it."""
        identity = ("repelling", scope, key)
        if identity not in self._tallies:
            repelling = self._new_tally(identity, key)
            avoid = Misfit(Rule.ANTI_AFFINITY, f"a {key} whose pods shun {scope}"), repelling
            self._watch(_Watch((scope,), lambda other: other.avoids.append(avoid)))
        rules.count_in(self._tallies[identity])
        misfit = Misfit(Rule.ANTI_AFFINITY, f"{scope} in the same {key}")
        rules.avoids.append((misfit, self._matching((scope,), key)))

    def _new_tally(self, identity: Hashable, key: str, counted: Callable[[], NodeSet] | None = None) -> Tally:
        tally = self._tallies[identity] = Tally(self._index, key, counted)
        if not tally.is_by_node:
            self._over_several_nodes.append(tally)
        return tally

    def _matching(self, scopes: tuple[Scope, ...], key: str) -> Tally:
        identity = ("matching", scopes, key)
        if identity not in self._tallies:
            tally = self._new_tally(identity, key)
            self._watch(_Watch(scopes, lambda rules: rules.count_in(tally)))
        return self._tallies[identity]

    def _spread(self, pod: Pod, constraint: SpreadConstraint) -> Spread:
        labels = _requirements(pod, constraint.label_selector, constraint.match_label_keys)
        scopes = (Scope(labels, frozenset([pod.metadata.namespace])),)

        counted = self._index.until_a_node_is_added(lambda: self._spread_over(pod.spec, constraint))
        spec = pod.spec
        placement = spec.node_selector, spec.affinity.node_affinity, spec.tolerations
        identity = (scopes, msgspec.json.encode((constraint, spec.topology_spread_constraints, placement)))
        if identity not in self._tallies:
            tally = self._new_tally(identity, constraint.topology_key, counted)

            def count(rules: PodRules) -> None:
                if rules.pod.metadata.deletion_timestamp is None:
                    rules.count_in(tally)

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
        scope = watch.scopes[0]
        is_by_name = scope.namespace_labels is None
        for filed_under in scope.namespaces if is_by_name else [None]:
            self._watches[filed_under].add(scope.labels, watch)
        for namespace in scope.namespaces if is_by_name else self._known:
            for rules in self._known.get(namespace, ()):
                self._apply(watch, rules)

    def _apply(self, watch: _Watch, rules: PodRules) -> None:
        if self._covers(watch.scopes, rules.pod):
            watch.action(rules)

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
