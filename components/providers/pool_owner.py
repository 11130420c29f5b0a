"""Keeps in the state the mark by which a component knows its pools, so that a renamed stack still does."""

from typing import TypedDict

from .base import Provider, Resource


class PoolOwnerInputs(TypedDict):
    mark: str  # Only the first counts, so give it in `ignore_changes`.


class PoolOwnerProvider(Provider[PoolOwnerInputs]):
    inputs = PoolOwnerInputs

    def new_id(self, new: PoolOwnerInputs) -> str:
        """The mark itself, since a preview knows a resource's id even when that resource is updated."""
        return new["mark"]

    def is_gone(self, stored: PoolOwnerInputs) -> bool:
        return False


class PoolOwner(Resource, module="gke-zero", name="PoolOwner"):
    managed_by = PoolOwnerProvider
