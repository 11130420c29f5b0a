"""Who owns an object that we keep on a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

UNRECORDED = "unrecorded"
"""The id that `recover` gives a resource whose own was lost in a kill. Its object is then known by its stack."""


@dataclass(frozen=True)
class Owner:
    id: str  # From the stack's state, so a renamed stack keeps it.
    stack: str  # project/stack

    def made(self, other: "Owner") -> bool:
        """Whether an object of `other` goes when this owner's resource is deleted."""
        return self.stack == other.stack if self.id == UNRECORDED else self.id == other.id

    def may_take_from(self, other: "Owner") -> bool:
        """Whether an object of `other` is this owner's to change.

        A renamed resource has a new id, and is made before the old one is deleted, so the same stack counts too.
        """
        return bool(self.id and self.id == other.id) or self.stack == other.stack


class OwnerAnnotations(NamedTuple):
    """The keys of the annotations that name an object's owner. They are a stored format."""

    id: str
    stack: str

    def read(self, annotations: Mapping[str, str]) -> Owner:
        """Its id and its stack are empty where the object does not say."""
        return Owner(annotations.get(self.id, ""), annotations.get(self.stack, ""))

    def write(self, owner: Owner | None) -> dict[str, str | None]:
        """As a merge patch, in which None removes them."""
        return {self.id: owner.id if owner else None, self.stack: owner.stack if owner else None}


ON_PDBS = OwnerAnnotations("gke-zero/claim", "gke-zero/stack")
ON_OTHERS = OwnerAnnotations("gke-zero/owner", "gke-zero/owner-stack")
"""On a ComputeClass, a namespace that has our default class, and the CronJob of warm hours."""
