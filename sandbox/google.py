"""Stands in for a Google Cloud project's resources. Clusters and pools act; the rest is only kept."""

import json
import secrets
import threading
from collections.abc import Callable
from itertools import count
from pathlib import Path

from components.gke.access import Access
from components.gke.ids import ID_FORMATS

from . import SandboxError
from .api import Json
from .certificates import Authority
from .control_plane import ControlPlane, kubeconfig_for
from .gke_cluster import GkeCluster
from .node_pools import NodePool

_IDS = {
    **{token.rpartition(":")[2]: form for token, form in ID_FORMATS.items()},
    "IAMMember": "{project}/{role}/{member}",
    "Service": "{project}/{service}",
}
_MADE_TWICE_HARMLESSLY = ("Service", "IAMMember")


class Google:
    def __init__(self, folder: Path) -> None:
        self._folder, self._serial = folder, count()
        self.token = secrets.token_hex(16)
        self.public_authority = Authority("public", folder)
        self.kubeconfig = folder / "kubeconfig"  # For the newest cluster, as gcloud would leave it.
        self.clusters: dict[str, GkeCluster] = {}
        self.others: dict[str, Json] = {}
        self.log: list[tuple[str, str]] = []  # Each finished operation, and its resource's id.
        # For tests: called with a new cluster before it starts, and with each entry of the log.
        self.on_cluster: Callable[[GkeCluster], None] = lambda cluster: None
        self.on_operation: Callable[[str, str], None] = lambda operation, resource_id: None
        self._planes: list[ControlPlane] = []
        self._idle_planes = [self._new_plane()]
        self._lock = threading.Lock()

    @property
    def cluster(self) -> GkeCluster:
        """The only one."""
        (cluster,) = self.clusters.values()
        return cluster

    def create(self, kind: str, inputs: Json) -> tuple[str, Json]:
        if kind not in _IDS:
            raise SandboxError(f"The sandbox has no stand-in for {kind}.")
        resource_id = _IDS[kind].format_map({**inputs, "cluster": inputs.get("cluster", "").rpartition("/")[2]})
        if kind not in _MADE_TWICE_HARMLESSLY and self.read(resource_id):
            raise SandboxError(f"googleapi: Error 409: Already exists: {resource_id}")
        if kind == "Cluster":
            self._create_cluster(resource_id, inputs)
        elif kind == "NodePool":
            self._cluster_of(resource_id).add_pool(inputs)
        else:
            self.others[resource_id] = inputs | ({"email": resource_id.split("/")[-1]} if kind == "Account" else {})
        self._done("create", resource_id)
        return resource_id, self.read(resource_id) or {}

    def read(self, resource_id: str) -> Json | None:
        if resource_id in self.clusters:
            return self.clusters[resource_id].state
        pool = self._pool(resource_id)
        return pool.state if pool else self.others.get(resource_id)

    def update(self, resource_id: str, inputs: Json) -> Json:
        if resource_id in self.clusters:
            self.clusters[resource_id].configure(inputs)
        elif pool := self._pool(resource_id):
            self._cluster_of(resource_id).update_pool(pool, inputs)
        elif resource_id in self.others:
            self.others[resource_id] |= inputs
        else:
            raise SandboxError(f"googleapi: Error 404: Not found: {resource_id}")
        self._done("update", resource_id)
        return self.read(resource_id) or {}

    def delete(self, resource_id: str) -> None:
        if cluster := self.clusters.pop(resource_id, None):
            cluster.stop()
            cluster.plane.wipe()
            self._idle_planes.append(cluster.plane)
        elif pool := self._pool(resource_id):
            self._cluster_of(resource_id).delete_pool(pool)
        elif self.others.get(resource_id, {}).get("disableOnDestroy") is not False:
            self.others.pop(resource_id, None)
        self._done("delete", resource_id)

    def describe_cluster(self, resource_id: str) -> Json:
        cluster = self._cluster_of(resource_id)
        return {**cluster.state, "nodePools": [pool.described() for pool in list(cluster.pools.values())]}

    def reset(self) -> None:
        """An empty project again."""
        self.on_cluster, self.on_operation = lambda cluster: None, lambda operation, resource_id: None
        for resource_id in list(self.clusters):
            self.delete(resource_id)
        self.others.clear()
        self.log.clear()

    def close(self) -> None:
        for plane in self._planes:
            plane.stop()
        for cluster in self.clusters.values():
            cluster.stop()

    def _done(self, operation: str, resource_id: str) -> None:
        self.log.append((operation, resource_id))
        self.on_operation(operation, resource_id)

    def _new_plane(self) -> ControlPlane:
        self._planes.append(ControlPlane(self._folder / f"plane-{next(self._serial)}", self.token))
        return self._planes[-1]

    def _create_cluster(self, resource_id: str, inputs: Json) -> None:
        with self._lock:
            plane = self._idle_planes.pop() if self._idle_planes else self._new_plane()
            own = Authority(f"cluster-{next(self._serial)}", self._folder)
        cluster = GkeCluster(inputs, plane, self.public_authority, own)
        self.on_cluster(cluster)
        cluster.start()
        self.clusters[resource_id] = cluster
        access = Access.from_provider(cluster.state)
        trusted = own if access.ca_certificate else self.public_authority
        server = {"server": f"https://{access.host}", "certificate-authority": str(trusted.file)}
        self.kubeconfig.write_text(json.dumps(kubeconfig_for(access.context, server, {"token": self.token})))

    def _cluster_of(self, resource_id: str) -> GkeCluster:
        cluster_id = resource_id.partition("/nodePools/")[0]
        if cluster_id not in self.clusters:
            raise SandboxError(f"googleapi: Error 404: Not found: {cluster_id}")
        return self.clusters[cluster_id]

    def _pool(self, resource_id: str) -> NodePool | None:
        cluster_id, _, name = resource_id.partition("/nodePools/")
        return self.clusters[cluster_id].pools.get(name) if cluster_id in self.clusters else None
