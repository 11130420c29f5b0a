"""Holds a cluster's stack together: once Pulumi's protection has been lifted by hand, and when an `up` goes wrong.

The lock comes after all else of its cluster, so it is the first to be deleted, and is skipped if anything failed.
"""

from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi import dynamic

from ..common.errors import InputError
from .base import Props, Provider, as_failure, differ


class DeletionLockProvider(Provider):
    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=differ(_olds, _news, ["deletionProtection"]))

    def create(self, props: Props) -> dynamic.CreateResult:
        return dynamic.CreateResult("deletionProtection", dict(props))

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(dict(_news))

    def delete(self, _id: str, _props: Props) -> None:
        if _props["deletionProtection"] and not self.is_gone(_props):
            with as_failure():
                raise InputError(
                    "deletionProtection is on, so the cluster and its pools stay. To delete them, turn it off "
                    "(`pulumi config set deletionProtection false`), run `pulumi up`, and then try again."
                )


class DeletionLock(dynamic.Resource, module="gke-zero", name="DeletionLock"):
    def __init__(self, name: str, props: Mapping[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(DeletionLockProvider(), name, dict(props), opts)
