"""The cluster's pools, with what only doctor needs: the cluster's name, its nodes' prices and its system pool."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ...cost.totals import node_monthly
from ...gke import labels as keys
from ...gke.labels import GKE_POOL_LABEL
from ...gke.system_workloads import SYSTEM_NAMESPACES, Addons, addons_seen
from ...kube.objects import Namespace, Node, Pod, Workload
from ...kube.snapshot import Snapshot
from ...nodepool.node import MODELLED_LABELS
from ...pinning.pins import choose_pins
from ...pinning.room import lack_of_room, most_nodes
from ...pinning.system_pool import Candidate, Reason, likely_system_pool, objections_to
from ...simulation.cluster_pools import POOL_LABELS, ClusterName, ClusterPools, DescribedPool
from ...simulation.limits import pool_of, zone_of
from ...simulation.templates import node_like, pool_like
from .gcloud_pools import of_this_cluster


class Inventory(ClusterPools):
    def __init__(
        self, snapshot: Snapshot, described: Sequence[DescribedPool] = (), cluster: ClusterName | None = None
    ) -> None:
        """Keeps this cluster's `described` pools. `cluster` is its name, where a kubeconfig context gives that."""
        described = of_this_cluster(described, snapshot.nodes, cluster)
        super().__init__(snapshot, described)
        self.stated_name = cluster or next((pool.cluster for pool in described if pool.cluster), None)
        self.cluster = self.stated_name or ClusterName.of_nodes(snapshot.nodes)
        self._prices: dict[tuple[object, ...], float | None] = {}

    def monthly(self, node: Node) -> float | None:
        """The price of a described pool's node, or else the list price of one with a disk of the default size."""
        region = node.metadata.labels.get(keys.REGION_LABEL) or keys.region_of(zone_of(node))
        pool, gpus = pool_of(node), node.status.allocatable.get(keys.GPU_RESOURCE)
        identity = (pool, region, gpus, *map(node.metadata.labels.get, MODELLED_LABELS))
        if identity not in self._prices:
            spec = self.described[pool].spec if pool in self.described else pool_like(node)
            self._prices[identity] = node_monthly(spec, region)
        return self._prices[identity]

    @cached_property
    def system_pool(self) -> str | None:
        """The pool that system pods are meant for. None if no running pool suits them."""
        if self.nodes.get(keys.SYSTEM_POOL):
            return keys.SYSTEM_POOL
        chosen = likely_system_pool([*self.candidates.values()], self.addons)
        return chosen.pool.name if chosen else None

    @cached_property
    def candidates(self) -> dict[str, Candidate]:
        """Each pool that is running or described, with its nodes' taints and the autoscaler's limits."""
        pods = [pod for pod in self._system_pods if not pod.is_daemon]
        pinned_to = {pod.spec.node_selector.get(key) for pod in pods for key in POOL_LABELS}
        on_node = Counter(pod.spec.node_name for pod in pods)

        def candidate(name: str) -> Candidate:
            pool, nodes, groups = self.spec(name), self.nodes.get(name, []), self.groups.get(name, [])
            taints = node_like(nodes[0], zone_of(nodes[0])).spec.taints if nodes else pool.taints
            most = pool.max_nodes if name in self.described else most_nodes(nodes, groups)
            pool = replace(pool, taints=taints, min_nodes=sum(group.min_nodes for group in groups), max_nodes=most)
            return Candidate(pool, bool(nodes), name in pinned_to, sum(on_node[node.name] for node in nodes))

        return {
            name: candidate(name)
            for name in (*self.nodes, *self.described)
            if name in self.described or self.nodes[name]
        }

    @cached_property
    def addons(self) -> Addons:
        versions = {node.status.node_info.kubelet_version for node in self._snapshot.nodes}
        return addons_seen([pod.name for pod in self._system_pods], versions)

    @cached_property
    def _system_pods(self) -> list[Pod]:
        return [pod for pod in self._snapshot.pods if pod.metadata.namespace in SYSTEM_NAMESPACES]


def why_unfit(name: str, snapshot: Snapshot, inventory: Inventory, namespaces: Sequence[str]) -> str | None:
    """Why the pool cannot take the pins of these namespaces, in words that follow its name. None if it can."""
    nodes, candidate = inventory.nodes[name], inventory.candidates[name]
    for objection in objections_to(candidate, [*inventory.candidates.values()], inventory.addons):
        if objection.taint:
            return "has a taint that system pods do not tolerate"
        if objection.reason is Reason.TOO_SMALL:
            return "is too small for the system pods"
    selector = {GKE_POOL_LABEL: nodes[0].metadata.labels[GKE_POOL_LABEL]}
    choice = choose_pins(pinnable(snapshot, namespaces), nodes, selector, snapshot.all(Namespace))
    if choice.refusal:
        return "cannot take the pins"
    names = {node.name for node in nodes}
    on_it = Snapshot([*nodes, *(pod for pod in snapshot.pods if pod.spec.node_name in names)])
    if choice.moves_pods and lack_of_room(choice.on_the_pool, on_it, selector, candidate.pool.max_nodes):
        return "has too little room left for the system pods"
    return None


def pinnable(snapshot: Snapshot, namespaces: Sequence[str]) -> list[Workload]:
    workloads = snapshot.workloads.items()
    return [each for name, each in workloads if name.namespace in namespaces and name.kind != "DaemonSet"]
