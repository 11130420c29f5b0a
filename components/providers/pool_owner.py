"""Keeps in the state the mark by which a component knows its pools, so that a renamed stack still does."""

from typing import TypedDict

from .base import Provider, Resource


class PoolOwnerInputs(TypedDict):
    mark: str  # Only the first counts, so give it in `ignore_changes`.


class PoolOwnerProvider(Provider[PoolOwnerInputs]):
    inputs, is_on_the_cluster = PoolOwnerInputs, False

    def new_id(self, new: PoolOwnerInputs) -> str:
        """The mark itself, since a preview knows a resource's id even when that resource is updated."""
        return new["mark"]


class PoolOwner(Resource, module="gke-zero", name="PoolOwner"):
    managed_by = PoolOwnerProvider
