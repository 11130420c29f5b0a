"""Keeps in the state the mark by which a component knows its pools, so that a renamed stack still does."""

import pulumi
from pulumi import dynamic

from .base import Props, Provider


class PoolOwnerProvider(Provider):
    """The mark is the resource's id, which never changes, and which a preview knows even of an update."""

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=_olds["__provider"] != _news["__provider"])

    def create(self, props: Props) -> dynamic.CreateResult:
        return dynamic.CreateResult(props["mark"], dict(props))

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(dict(_news))

    def is_gone(self, props: Props) -> bool:
        return False


class PoolOwner(dynamic.Resource, module="gke-zero", name="PoolOwner"):
    def __init__(self, name: str, first_mark: pulumi.Input[str], opts: pulumi.ResourceOptions) -> None:
        options = opts.merge(pulumi.ResourceOptions(ignore_changes=["mark"]))
        super().__init__(PoolOwnerProvider(), name, {"mark": first_mark}, options)
