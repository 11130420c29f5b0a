"""Blocks `destroy` while deletionProtection is on, even once Pulumi's own protection has been lifted by hand.

The lock depends on all else of its cluster, so it is the first to be deleted, and is skipped if anything failed.
"""

from ..common.errors import InputError
from .base import Connection, Provider, Resource


class DeletionLockInputs(Connection):
    deletionProtection: bool


class DeletionLockProvider(Provider[DeletionLockInputs]):
    inputs = DeletionLockInputs

    def new_id(self, new: DeletionLockInputs) -> str:
        return "deletionProtection"

    def remove(self, id_: str, stored: DeletionLockInputs) -> None:
        if stored["deletionProtection"]:
            raise InputError(
                "deletionProtection is on, so the cluster and its pools stay. To delete them, turn it off "
                "(`pulumi config set deletionProtection false`), run `pulumi up`, and then try again."
            )

    def is_gone(self, stored: DeletionLockInputs) -> bool:
        return stored["deletionProtection"] and super().is_gone(stored)


class DeletionLock(Resource, module="gke-zero", name="DeletionLock"):
    managed_by = DeletionLockProvider
