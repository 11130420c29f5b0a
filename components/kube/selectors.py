"""Label selectors and node selectors."""

from collections.abc import Iterable, Mapping
from typing import Generic, Literal, TypeVar

from msgspec import Struct, field

T = TypeVar("T")


class Part(Struct, rename="camel", frozen=True, gc=False):
    """A piece of a Kubernetes object. Fields that nothing here reads are skipped when decoding."""


class Requirement(Part, frozen=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """Whether a label with this value, or None for no such label, meets the requirement."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        try:
            (bound,) = self.values
            difference = int(value or "") - int(bound)
        except ValueError:
            return False
        return difference > 0 if self.operator == "Gt" else difference < 0

    def __str__(self) -> str:
        values = ", ".join(self.values)
        return {
            "In": f"{self.key}={values}" if len(self.values) == 1 else f"{self.key} in ({values})",
            "NotIn": f"{self.key} notin ({values})",
            "Exists": self.key,
            "DoesNotExist": f"!{self.key}",
            "Gt": f"{self.key}>{values}",
            "Lt": f"{self.key}<{values}",
        }[self.operator]


class LabelSelector(Part, frozen=True):
    """Selects by labels. An empty one matches everything, and an absent one, held as None, nothing."""

    match_labels: dict[str, str] = field(default_factory=dict)
    match_expressions: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(
            requirement.accepts(labels.get(requirement.key)) for requirement in self.match_expressions
        )

    def requirements(self) -> tuple[Requirement, ...]:
        return requirements_of(self.match_labels) + self.match_expressions


class NodeSelectorTerm(Part, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    def __str__(self) -> str:
        return " and ".join(map(str, self.match_expressions + self.match_fields)) or "nothing"


class NodeSelector(Part, frozen=True):
    """Selects the nodes that meet any one of its terms."""

    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()

    @classmethod
    def of(cls, *terms: Iterable[Requirement]) -> "NodeSelector":
        return cls(tuple(NodeSelectorTerm(tuple(term)) for term in terms))

    def requirements(self) -> list[Requirement]:
        """Those on labels, of all terms."""
        return [each for term in self.node_selector_terms for each in term.match_expressions]

    def __str__(self) -> str:
        return " or ".join(map(str, self.node_selector_terms)) or "nothing"


class SelectorIndex(Generic[T]):
    """Finds the items whose selectors may match some labels, without trying every selector.

    It is a tree with a level for each label that a selector demands. A label that all of a chart's
    selectors share is then one step, where an index on a single label would try them all.
    """

    __slots__ = ("_branches", "_items")

    def __init__(self) -> None:
        self._items: list[T] = []
        self._branches: dict[tuple[str, str], SelectorIndex[T]] = {}

    def add(self, requirements: Iterable[Requirement], item: T) -> None:
        demands = {each.key: each.values for each in requirements if each.operator == "In"}
        if not demands:
            self._items.append(item)
            return
        *fixed, (last_key, last_values) = sorted(demands.items(), key=lambda demand: (len(demand[1]), demand[0]))
        level = self
        # Only the last demand may branch, or a selector would be filed under every combination.
        for key, values in fixed:
            if len(values) == 1:
                level = level._branch(key, values[0])
        for value in set(last_values):
            level._branch(last_key, value)._items.append(item)

    def candidates(self, labels: Mapping[str, str]) -> list[T]:
        """Every item whose selector matches, and perhaps some more."""
        found: list[T] = []
        levels = [self]
        for level in levels:
            found += level._items
            if branches := level._branches:
                levels += [branches[label] for label in labels.items() if label in branches]
        return found

    def _branch(self, key: str, value: str) -> "SelectorIndex[T]":
        return self._branches.get((key, value)) or self._branches.setdefault((key, value), SelectorIndex())


def requirements_of(labels: Mapping[str, str]) -> tuple[Requirement, ...]:
    return tuple(Requirement(key, "In", (value,)) for key, value in labels.items())
