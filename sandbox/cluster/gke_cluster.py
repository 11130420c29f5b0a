"""Stands in for one GKE cluster: a real control plane, with Google's side around it."""

import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress

from components.common.errors import ApiError
from components.kube.objects import Deployment, Node, Pod, StatefulSet, Workload
from components.kube.snapshot import Snapshot
from components.pinning.annotation import is_rolled_out

from .. import SandboxError
from ..google.gke_defaults import new_pool
from ..tools.processes import wait_until
from .addon_manager import AddonManager, addons_of
from .api import Json
from .autoscaler import Autoscaler
from .certificates import Authority
from .control_plane import ControlPlane
from .endpoints import Endpoints
from .kubelets import Kubelets, is_starting
from .node_pools import NodePool

_SCALE_DOWN_PATIENCE = 5.0


class GkeCluster:
    def __init__(self, description: Json, plane: ControlPlane, public: Authority, own: Authority) -> None:
        self.plane, self.api, self._mirror = plane, plane.api, plane.ready()
        self.endpoints = Endpoints(self.api, public, own)
        self.traffic = self.endpoints.traffic
        self.pools: dict[str, NodePool] = {}
        self.addon_manager = AddonManager(self.api, addons_of(description))
        self.configure(description)
        self.autoscaler = Autoscaler(self.api)
        self.drain_patience = 20.0  # GKE waits an hour for a PDB, and then deletes the pods.
        self.on_pool: Callable[[NodePool], None] = lambda pool: None  # For tests: called before its first node.
        self.failures: list[str] = []  # Of the stand-ins themselves.
        self._kubelets = Kubelets(self.api)
        self._changing_nodes = threading.RLock()
        self._stopping = threading.Event()
        self._loops = [
            threading.Thread(target=self._repeat, args=step, daemon=True)
            for step in ((self._tend_pods, 0.03), (self._tend_nodes, 0.25))
        ]

    @property
    def path(self) -> str:
        return str(self.description["selfLink"].partition("/v1/")[2])

    @property
    def networks(self) -> list[str]:
        return [self.description["networkConfig"][key] for key in ("network", "subnetwork")]

    def start(self) -> None:
        for loop in self._loops:
            loop.start()

    def stop(self) -> None:
        self._stopping.set()
        self.endpoints.close()
        for loop in self._loops:
            loop.join()

    def configure(self, description: Json) -> None:
        self.description = description  # As GKE's API holds it, without endpoints and pools.
        self.endpoints.configure(description)
        self.addon_manager.addons = addons_of(description)

    def described(self) -> Json:
        """The cluster as `clusters.get` gives it. Its `nodeConfig` is that of its first pool."""
        pools = [pool.described() for pool in list(self.pools.values())]
        first = {"nodeConfig": pools[0]["config"]} if pools else {}
        return {**self.description, **self.endpoints.described(self.description), **first, "nodePools": pools}

    def snapshot(self) -> Snapshot:
        return self._mirror.snapshot()

    def filled_in(self, asked: Json) -> Json:
        """The pool that GKE would make of this request."""
        return new_pool(asked, self.description, [pool.description for pool in list(self.pools.values())])

    def add_pool(self, asked: Json) -> NodePool:
        """Makes a pool from a request to GKE's API. One that gets no nodes stays, as it does on GKE."""
        with self._changing_nodes:
            pool = NodePool(self.path.split("/")[1], self.description["name"], self.filled_in(asked))
            self.on_pool(pool)
            self.pools[pool.name] = pool
            self.resize(pool, pool.description["initialNodeCount"])
        return pool

    def update_pool(self, pool: NodePool, description: Json, *, recreate: bool) -> None:
        """Gives a pool a new description.

        Nodes take new labels and taints where they stand. Otherwise a new one comes before an old one goes.
        """
        with self._changing_nodes:
            old, pool.description = pool.description, description
            pool.recreations += recreate
            self._relabel(pool, old)
            running = dict(pool.nodes)
            for zone in set(pool.zones) - set(old["locations"]):
                for _ in range(len(running) // len(old["locations"])):
                    pool.order(zone)
            self._start_nodes(pool)
        for name, zone in running.items():
            if recreate and zone in pool.zones:
                with self._changing_nodes:
                    pool.order(zone)
                    self._start_nodes(pool)
            if recreate or zone not in pool.zones:
                self._retire(pool, [name], gently=True)

    def resize(self, pool: NodePool, nodes_per_zone: int) -> None:
        """Resizes as `gcloud container clusters resize` does, which also changes the pool's initialNodeCount."""
        with self._changing_nodes:
            pool.description["initialNodeCount"] = nodes_per_zone
            surplus = [name for group in pool.groups() for name in sorted(group.nodes)[nodes_per_zone:]]
            for zone in pool.zones:
                for _ in range(nodes_per_zone - pool.size_in(zone)):
                    pool.order(zone)
            self._start_nodes(pool)
        self._retire(pool, surplus, gently=True)

    def delete_pool(self, pool: NodePool) -> None:
        """Deletes a pool and its nodes. As on GKE, PDBs count only if the pool asks for that."""
        with self._changing_nodes:
            del self.pools[pool.name]
        self._retire(pool, list(pool.nodes), gently=pool.respects_budgets)

    def nodes_of(self, label: str) -> list[Node]:
        """The nodes of a pool, by our name for it or by GKE's."""
        keys = ("gke-zero/pool", "cloud.google.com/gke-nodepool")
        return [node for node in self.snapshot().nodes if label in map(node.metadata.labels.get, keys)]

    def wait_until_steady(self, seconds: float = 60) -> None:
        """Waits until nothing rolls, and the autoscaler has nothing left to do."""
        since = time.monotonic()

        def has_been_steady() -> bool:
            nonlocal since
            if not self._is_steady():
                since = time.monotonic()
            return time.monotonic() - since > 0.8

        wait_until(has_been_steady, "the cluster is steady", seconds)

    def _start_nodes(self, pool: NodePool) -> None:
        """Brings up the nodes that are on order, and raises as GKE's operation fails."""
        if not pool.arrivals:
            return
        if pool.shortage:
            raise SandboxError(f"Not all instances running in IGM. Current errors: {pool.shortage}")
        pool.arrivals = dict.fromkeys(pool.arrivals, 0.0)
        pool.deliver(self.api)
        self.autoscaler.publish_status([*self.pools.values()])
        self._wait_for(lambda snapshot: set(pool.nodes) <= {n.name for n in snapshot.nodes}, "the nodes join")
        self.addon_manager.reconcile(self.snapshot())
        self._wait_for(lambda snapshot: not any(map(is_starting, snapshot.nodes)), "the nodes start")

    def _relabel(self, pool: NodePool, old: Json) -> None:
        if all(old["config"].get(key) == pool.config.get(key) for key in ("labels", "taints")):
            return
        for name in pool.nodes.keys() - pool.arrivals.keys():
            labels = dict.fromkeys(old["config"].get("labels", ())) | pool.config.get("labels", {})
            taints = pool.manifest(pool.nodes[name], name)["spec"]["taints"]
            self.api.patch("Node", None, name, {"metadata": {"labels": labels}, "spec": {"taints": taints}})

    def _retire(self, pool: NodePool, names: list[str], *, gently: bool) -> None:
        for name in names:
            with suppress(ApiError):  # It may be yet to join, or the autoscaler may have taken it.
                self._cordon(name, True)
        for name in names:
            if gently:
                self._drain(name, self.drain_patience)
            with self._changing_nodes:
                pool.remove(self.api, name, self.snapshot().pods)

    def _is_steady(self) -> bool:
        snapshot = self.snapshot()
        workloads: list[Workload] = [*snapshot.all(Deployment), *snapshot.all(StatefulSet)]
        ordered = sum(len(pool.nodes) for pool in list(self.pools.values()))
        return (
            len(snapshot.nodes) == ordered
            and not self.autoscaler.is_considering
            and all(each.spec.paused or is_rolled_out(each) for each in workloads)
            and not any(pod.metadata.deletion_timestamp for pod in snapshot.pods)
        )

    def _wait_for(self, condition: Callable[[Snapshot], bool], what: str) -> None:
        wait_until(lambda: self._stopping.is_set() or condition(self.snapshot()), what, pause=0.05)

    def _repeat(self, step: Callable[[], None], pause: float) -> None:
        while not self._stopping.wait(pause):
            try:
                step()
            except ApiError as error:
                if error.status not in (404, 409):  # Someone else got there first. The next round sees it.
                    self.failures.append(traceback.format_exc())
            except Exception:
                self.failures.append(traceback.format_exc())

    def _tend_pods(self) -> None:
        self._mirror.changed.wait(0.25)
        self._mirror.changed.clear()
        self._kubelets.run(self.snapshot())

    def _tend_nodes(self) -> None:
        with self._changing_nodes:
            pools = list(self.pools.values())
            snapshot = self.snapshot()
            self.addon_manager.reconcile(snapshot)
            growing = self.autoscaler.grow(snapshot, pools)
            for pool in pools:
                pool.deliver(self.api)
            self.autoscaler.publish_status(pools)
            unneeded = self.autoscaler.unneeded(snapshot, pools)
            if unneeded and not growing:
                self._scale_down(next(pool for pool in pools if unneeded[0] in pool.nodes), unneeded[0])

    def _scale_down(self, pool: NodePool, name: str) -> None:
        self._cordon(name, True)
        if self._drain(name, _SCALE_DOWN_PATIENCE):
            pool.remove(self.api, name, self.snapshot().pods)
            self._wait_for(lambda snapshot: snapshot.find(Node, name) is None, "the node has gone")
        else:
            self._cordon(name, False)

    def _cordon(self, name: str, unschedulable: bool) -> None:
        self.api.patch("Node", None, name, {"spec": {"unschedulable": unschedulable}})

    def _drain(self, name: str, patience: float) -> bool:
        """Evicts a node's pods through the real eviction API, so real PDBs apply. Gives whether all went."""

        def evict_all() -> bool:
            pods: list[Pod] = self.snapshot().pods
            left = [pod for pod in pods if pod.spec.node_name == name and not (pod.is_daemon or pod.is_finished)]
            for pod in left:
                self.api.evict(pod.metadata.namespace, pod.name)
            return not left or self._stopping.is_set()

        with suppress(SandboxError):
            return wait_until(evict_all, "the node is drained", patience, pause=0.2)
        return False
