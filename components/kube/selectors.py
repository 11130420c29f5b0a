"""Label selectors and node selectors."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct, field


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
    """An empty selector matches everything. An absent one, held as None, matches nothing."""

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
    """A node must meet any one of the terms."""

    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()

    def __str__(self) -> str:
        return " or ".join(map(str, self.node_selector_terms)) or "nothing"


def anchors(requirements: Iterable[Requirement]) -> set[tuple[str, str] | None]:
    """Labels of which whatever meets the requirements has exactly one, for indexing. Else {None}."""
    anchor = next((each for each in requirements if each.operator == "In"), None)
    return {(anchor.key, value) for value in anchor.values} if anchor else {None}


def requirements_of(labels: Mapping[str, str]) -> tuple[Requirement, ...]:
    return tuple(Requirement(key, "In", (value,)) for key, value in labels.items())
