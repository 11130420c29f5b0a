"""Stands in for GKE's API: it checks each request, and has a cluster carry it out."""

from collections.abc import Callable
from math import inf
from typing import Protocol

from ..cluster.api import Json
from ..cluster.gke_cluster import GkeCluster
from ..cluster.node_pools import NodePool
from . import schema
from .errors import GoogleError, already_exists, not_found
from .gke_defaults import new_cluster, new_pool
from .iam import Iam
from .kms import DISKS_AGENT, SECRETS_AGENT, Kms
from .operations import Operation, Operations
from .rest import Request, Route
from .updates import updated_cluster, updated_pool

_CLUSTERS = "container/projects/*/locations/*/clusters"
_POOLS = f"{_CLUSTERS}/*/nodePools"
# The verb of each call that sets one field: its request's schema, and the field.
_CLUSTER_SETTERS = {
    "setMaintenancePolicy": ("SetMaintenancePolicyRequest", "maintenancePolicy"),
    "setNetworkPolicy": ("SetNetworkPolicyRequest", "networkPolicy"),
    "setResourceLabels": ("SetLabelsRequest", "resourceLabels"),
}
_RESOURCE_EXHAUSTED = 8


class Fleet(Protocol):
    clusters: dict[str, GkeCluster]

    def start_cluster(self, description: Json, pools: list[Json]) -> GkeCluster: ...
    def delete_cluster(self, path: str) -> None: ...


class Container:
    def __init__(self, operations: Operations, iam: Iam, kms: Kms, fleet: Fleet) -> None:
        self._operations, self._iam, self._kms, self._fleet = operations, iam, kms, fleet
        self.ssd_quota_gb = inf

    def routes(self) -> list[Route]:
        return [
            (f"POST {_CLUSTERS}", self._create_cluster),
            (f"GET {_CLUSTERS}/*", self._get_cluster),
            (f"PUT {_CLUSTERS}/*", self._update_cluster),
            *((f"POST {_CLUSTERS}/*:{verb}", self._setter(*how)) for verb, how in _CLUSTER_SETTERS.items()),
            (f"DELETE {_CLUSTERS}/*", self._delete_cluster),
            (f"POST {_POOLS}", self._create_pool),
            (f"GET {_POOLS}", lambda request: {"nodePools": self._get_cluster(request)["nodePools"]}),
            (f"GET {_POOLS}/*", self._get_pool),
            (f"PUT {_POOLS}/*", self._update_pool),
            (f"POST {_POOLS}/*:setManagement", self._set_management),
            (f"POST {_POOLS}/*:setSize", self._set_size),
            (f"DELETE {_POOLS}/*", self._delete_pool),
            ("GET container/projects/*/locations/*/operations/*", self._poll),
        ]

    def _create_cluster(self, request: Request) -> Json:
        self._iam.require(request.part("projects"), "container")
        schema.check("CreateClusterRequest", request.body)
        asked = request.body["cluster"]
        path = f"{request.path}/{asked['name']}"
        if path in self._fleet.clusters or self._operations.running_on(path):
            raise already_exists(path)
        cluster = new_cluster(asked, request.part("projects"), request.part("locations"))
        default = {
            "name": "default-pool",
            "initialNodeCount": asked.get("initialNodeCount"),
            "config": asked.get("nodeConfig"),
        }
        pools = asked.get("nodePools") or [default]
        self._check_keys(request, cluster, pools)
        self._check_quota([new_pool(pool, cluster, []) for pool in pools])
        return self._start("create", path, lambda: self._fleet.start_cluster(cluster, pools))

    def _get_cluster(self, request: Request) -> Json:
        return self._cluster(request).described()

    def _update_cluster(self, request: Request) -> Json:
        schema.check("UpdateClusterRequest", request.body)
        cluster, update = self._cluster(request), dict(request.body["update"])
        if name := update.pop("desiredNodePoolId", None):
            fields = {
                "desiredNodePoolAutoscaling": "autoscaling",
                "desiredImageType": "imageType",
                "desiredNodeVersion": "nodeVersion",
            }
            of_pool = Request(f"{request.path}/nodePools/{name}", {}, {})
            return self._change_pool(of_pool, {fields[key]: value for key, value in update.items()})
        description = updated_cluster(cluster.description, update)
        self._check_keys(request, description, [])
        return self._start("update", request.path, lambda: cluster.configure(description))

    def _setter(self, message: str, field: str) -> Callable[[Request], Json]:
        def set_field(request: Request) -> Json:
            schema.check(message, request.body)
            cluster, change = self._cluster(request), {field: request.body.get(field) or {}}
            return self._start("update", request.path, lambda: cluster.configure(cluster.description | change))

        return set_field

    def _delete_cluster(self, request: Request) -> Json:
        self._cluster(request)
        return self._start("delete", request.path, lambda: self._fleet.delete_cluster(request.path))

    def _create_pool(self, request: Request) -> Json:
        schema.check("CreateNodePoolRequest", request.body)
        cluster, asked = self._cluster(request), request.body["nodePool"]
        path = f"{request.path}/{asked['name']}"
        if asked["name"] in cluster.pools or self._operations.running_on(path):
            raise already_exists(path)
        self._check_keys(request, cluster.description, [asked])
        self._check_quota([cluster.filled_in(asked)])
        return self._start("create", path, lambda: cluster.add_pool(asked))

    def _get_pool(self, request: Request) -> Json:
        return self._pool(request).described()

    def _update_pool(self, request: Request) -> Json:
        schema.check("UpdateNodePoolRequest", request.body)
        return self._change_pool(request, request.body)

    def _set_management(self, request: Request) -> Json:
        schema.check("SetNodePoolManagementRequest", request.body)
        return self._change_pool(request, request.body)

    def _change_pool(self, request: Request, update: Json) -> Json:
        cluster, pool = self._cluster(request), self._pool(request)
        description, recreates = updated_pool(pool.description, update, cluster.description)
        return self._start("update", request.path, lambda: cluster.update_pool(pool, description, recreate=recreates))

    def _set_size(self, request: Request) -> Json:
        schema.check("SetNodePoolSizeRequest", request.body)
        cluster, pool = self._cluster(request), self._pool(request)
        return self._start("update", request.path, lambda: cluster.resize(pool, request.body.get("nodeCount") or 0))

    def _delete_pool(self, request: Request) -> Json:
        cluster, pool = self._cluster(request), self._pool(request)
        return self._start("delete", request.path, lambda: cluster.delete_pool(pool))

    def _cluster(self, request: Request) -> GkeCluster:
        path = request.path.partition("/nodePools")[0]
        if path not in self._fleet.clusters:
            raise not_found(path)
        return self._fleet.clusters[path]

    def _pool(self, request: Request) -> NodePool:
        if (pool := self._cluster(request).pools.get(request.part("nodePools"))) is None:
            raise not_found(request.path)
        return pool

    def _check_keys(self, request: Request, cluster: Json, pools: list[Json]) -> None:
        project = request.part("projects")
        self._kms.require(cluster.get("databaseEncryption", {}).get("keyName"), project, SECRETS_AGENT)
        for pool in pools:
            self._kms.require((pool.get("config") or {}).get("bootDiskKmsKey"), project, DISKS_AGENT)

    def _check_quota(self, new: list[Json]) -> None:
        pools = [pool for cluster in list(self._fleet.clusters.values()) for pool in list(cluster.pools.values())]
        sizes = [(pool.description["config"], len(pool.nodes)) for pool in pools]
        sizes += [(pool["config"], pool["initialNodeCount"] * len(pool["locations"])) for pool in new]
        needed = sum(
            each["diskSizeGb"] * nodes for each, nodes in sizes if each["diskType"] in ("pd-balanced", "pd-ssd")
        )
        if needed > self.ssd_quota_gb:
            short = f"is short '{needed - self.ssd_quota_gb}'"
            raise GoogleError(403, f'Insufficient regional quota to satisfy request: resource "SSD_TOTAL_GB": {short}.')

    def _start(self, kind: str, path: str, work: Callable[[], object]) -> Json:
        return _described(self._operations.start(kind, path, work))

    def _poll(self, request: Request) -> Json:
        return _described(self._operations.poll(request.part("operations")))


def _described(operation: Operation) -> Json:
    described: Json = {"name": operation.name, "status": "DONE" if operation.ended.is_set() else "RUNNING"}
    if operation.error:
        described |= {
            "statusMessage": operation.error,
            "error": {"code": _RESOURCE_EXHAUSTED, "message": operation.error},
        }
    return described
