"""Google's side of the sandbox: its APIs on one port, and the clusters behind them."""

import json
import secrets
import threading
from collections.abc import Callable
from itertools import count
from pathlib import Path

from ..cluster.api import Json
from ..cluster.certificates import Authority
from ..cluster.control_plane import ControlPlane, kubeconfig_for
from ..cluster.gke_cluster import GkeCluster
from ..cluster.node_pools import STOCK_OUT
from .compute import Compute
from .container import Container
from .gke_defaults import new_cluster
from .iam import Iam
from .kms import Kms
from .monitoring import Monitoring
from .operations import Operations, Trouble
from .rest import RestServer
from .storage import Storage

# The provider's name for each API, and where we serve it.
_ENDPOINTS = {
    "CLOUD_BILLING": "billing",
    "COMPUTE": "compute",
    "CONTAINER": "container",
    "IAM": "iam",
    "IAM_BETA": "iam",
    "KMS": "kms",
    "RESOURCE_MANAGER": "resourcemanager",
    "SERVICE_USAGE": "serviceusage",
    "STORAGE": "storage",
}


class Google:
    def __init__(self, folder: Path) -> None:
        self._folder, self._serial = folder, count()
        self.token = secrets.token_hex(16)
        self.public_authority = Authority("public", folder)
        self.kubeconfig = folder / "kubeconfig"  # For the newest cluster, as gcloud would leave it.
        self.clusters: dict[str, GkeCluster] = {}  # By path.
        self.log: list[tuple[str, str]] = []  # Each finished operation, and its resource's path.
        # For tests: called with a new cluster before it starts, and with each entry of the log.
        self.on_cluster: Callable[[GkeCluster], None] = lambda cluster: None
        self.on_operation: Callable[[str, str], None] = lambda operation, path: None
        self.operations = Operations(self._finished)
        self.iam = Iam(self.operations)
        self.compute = Compute(self.operations, self.iam, self.clusters)
        self.kms, self.storage = Kms(self.iam), Storage()
        self.container = Container(self.operations, self.iam, self.kms, self)
        self.monitoring = Monitoring(self.iam)
        apis = (self.iam, self.compute, self.container, self.monitoring, self.kms, self.storage)
        self.server = RestServer([route for api in apis for route in api.routes()])
        self._planes: list[ControlPlane] = []
        self._idle_planes = [self._new_plane()]
        self._lock = threading.Lock()

    @property
    def environment(self) -> dict[str, str]:
        """Points Google's provider here."""
        base = f"http://127.0.0.1:{self.server.server_port}"
        endpoints = {f"GOOGLE_{name}_CUSTOM_ENDPOINT": f"{base}/{api}/v1/" for name, api in _ENDPOINTS.items()}
        endpoints["GOOGLE_MONITORING_CUSTOM_ENDPOINT"] = f"{base}/monitoring/"  # The provider adds its version.
        return {"GOOGLE_OAUTH_ACCESS_TOKEN": "placeholder", **endpoints}

    @property
    def cluster(self) -> GkeCluster:
        """The only one."""
        (cluster,) = self.clusters.values()
        return cluster

    @property
    def troubles(self) -> list[Trouble]:
        return self.operations.troubles

    @property
    def others(self) -> set[str]:
        """The ids of all that exists beside clusters, pools, keys and enabled APIs."""
        accounts = (account["name"] for account in self.iam.accounts.values())
        return {
            *self.compute.resources,
            *self.monitoring.resources,
            *self.storage.buckets,
            *accounts,
            *map("/".join, self.iam.grants),
        }

    @property
    def failures(self) -> list[str]:
        """Tracebacks of the stand-ins themselves."""
        of_clusters = [failure for cluster in self.clusters.values() for failure in cluster.failures]
        return [*self.server.failures, *self.operations.failures, *of_clusters]

    def add_cluster(self, asked: Json, project: str, location: str) -> GkeCluster:
        """One that the user already has, as GKE's API describes clusters. Its `nodePools` may be empty."""
        self.iam.services |= {(project, f"{api}.googleapis.com") for api in ("container", "compute")}
        return self.start_cluster(new_cluster(asked, project, location), asked.get("nodePools", []))

    def start_cluster(self, description: Json, pools: list[Json]) -> GkeCluster:
        with self._lock:
            plane = self._idle_planes.pop() if self._idle_planes else self._new_plane()
            own = Authority(f"cluster-{next(self._serial)}", self._folder)
        cluster = GkeCluster(description, plane, self.public_authority, own)
        self.on_cluster(cluster)
        cluster.start()
        self.clusters[cluster.path] = cluster
        host, by_dns = cluster.endpoints.address
        server = {
            "server": f"https://{host}",
            "certificate-authority": str((self.public_authority if by_dns else own).file),
        }
        context = "_".join(["gke", *cluster.path.split("/")[1::2]])
        self.kubeconfig.write_text(json.dumps(kubeconfig_for(context, server, {"token": self.token})))
        for pool in pools:
            cluster.add_pool(pool)
        return cluster

    def delete_cluster(self, path: str) -> None:
        cluster = self.clusters.pop(path)
        cluster.stop()
        cluster.plane.wipe()
        self._idle_planes.append(cluster.plane)

    def end_stock(self, label: str) -> None:
        """Makes Compute Engine give no more VMs to the only cluster's pool of this name, as gke-zero labels it."""
        for pool in self.cluster.pools.values():
            if pool.config.get("labels", {}).get("gke-zero/pool") == label:
                pool.shortage = STOCK_OUT

    def reset(self) -> None:
        """Empties the project."""
        self.on_cluster, self.on_operation = lambda cluster: None, lambda operation, path: None
        self.operations.wait_for_all()
        for path in list(self.clusters):
            self.delete_cluster(path)
        while len(self._idle_planes) > 1:  # A second is seldom needed, and costs more to keep than to start.
            self._planes.remove(spare := self._idle_planes.pop())
            spare.stop()
        self.container.ssd_quota_gb = float("inf")
        kept = (self.iam.services, self.iam.accounts, self.iam.grants, self.compute.resources, self.compute.not_offered)
        records = (self.log, self.troubles, self.server.calls, self.server.failures, self.operations.failures)
        stored = (self.kms.resources, self.kms.policies, self.storage.buckets, self.storage.policies)
        for collection in (*kept, *stored, self.monitoring.resources, *records):
            collection.clear()

    def close(self) -> None:
        self.server.close()
        for plane in self._planes:
            plane.stop()
        for cluster in self.clusters.values():
            cluster.stop()

    def _finished(self, operation: str, path: str) -> None:
        self.log.append((operation, path))
        self.on_operation(operation, path)

    def _new_plane(self) -> ControlPlane:
        self._planes.append(ControlPlane(self._folder / f"plane-{next(self._serial)}", self.token))
        return self._planes[-1]
