"""Remembers that this stack has taken a pool over, so that only the first take-over must match the live pool.

Our label cannot tell, since it stays on a pool that a stack has let go.
"""

from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi import dynamic

from ..engine.dynamic import Props, Provider, as_failure
from ..errors import InputError


class AdoptionProvider(Provider):
    def check(self, _olds: Props, news: Props) -> dynamic.CheckResult:
        """Refuses a first take-over that differs from the live pool, in previews too. `refusal` is not stored."""
        if news.get("refusal") and _olds.get("pool") != news["pool"]:
            with as_failure():
                raise InputError(news["refusal"])
        return dynamic.CheckResult({key: value for key, value in news.items() if key != "refusal"}, [])

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=any(_olds.get(name) != _news.get(name) for name in ("pool", "__provider")))

    def create(self, props: Props) -> dynamic.CreateResult:
        return dynamic.CreateResult("adoption", dict(props))

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(dict(_news))

    def is_gone(self, props: Props) -> bool:
        return False


class Adoption(dynamic.Resource, module="gke-zero", name="Adoption"):
    def __init__(self, name: str, props: Mapping[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(AdoptionProvider(), name, dict(props), opts)
