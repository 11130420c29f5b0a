"""Removes from an adopted pool the taints that its settings lack.

Google's provider knows only of the taints that it set itself, so it cannot be told to remove any other.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pulumi
from pulumi import dynamic

from ..kube.client import DEFAULT_PATIENCE_SECONDS
from ..kube.gke_api import GkeApi
from ..nodepool.api import from_api, to_api
from ..nodepool.model import Pool
from ..nodepool.node import gke_taints
from .base import Props, Provider, as_failure


class PoolTaintsProvider(Provider):
    """Runs after the pool's own update. `unwanted` has the taints that the program found and the settings lack."""

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=bool(_news["unwanted"]) or _olds["__provider"] != _news["__provider"])

    def create(self, props: Props) -> dynamic.CreateResult:
        return dynamic.CreateResult("taints", self.update("", {}, props).outs)

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        if unwanted := _news["unwanted"]:
            with as_failure():
                gke, path = GkeApi.as_user_of(_news["kubeconfig"], DEFAULT_PATIENCE_SECONDS), _news["pool"]
                for pool in map(from_api, gke.node_pools(_news["cluster"])):
                    kept = tuple(taint for taint in pool.taints if str(taint) not in unwanted)
                    if path.endswith(f"/{pool.gke_name}") and kept != pool.taints:
                        write_taints(gke, path, replace(pool, taints=kept), _news["timeoutSeconds"])
        return dynamic.UpdateResult(dict(_news))

    def is_gone(self, props: Props) -> bool:
        return False


class PoolTaints(dynamic.Resource, module="gke-zero", name="PoolTaints"):
    def __init__(self, name: str, props: Mapping[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(PoolTaintsProvider(), name, dict(props), opts)


def write_taints(gke: GkeApi, path: str, pool: Pool, timeout: float) -> None:
    declared = replace(pool, taints=tuple(taint for taint in pool.taints if taint not in gke_taints(pool)))
    gke.update_pool(path, {"taints": {"taints": to_api(declared)["config"].get("taints", [])}}, timeout)
