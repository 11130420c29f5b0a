"""What is known of the pools, from their nodes, the autoscaler's status and `--pools`."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ..autoscaler.limits import Group, groups_from_status, groups_of_pool, pool_of, zone_of
from ..autoscaler.scheduler import Scheduler
from ..autoscaler.templates import Template, node_like, template_node, unbound
from ..gke import labels as keys
from ..gke.pools import Gpu, PoolSpec
from ..gke.system_workloads import SYSTEM_NAMESPACES
from ..kube.objects import DaemonSet, Node, Pod
from ..kube.quantities import CPU
from ..kube.snapshot import Snapshot
from ..planning.cost import node_monthly

_SYSTEM_POOL_WORDS = ("system", "core", "default", "main", "infra")
_TOLERATED_BY_GKE = (keys.MANAGED_COMPONENTS_KEY, keys.CRITICAL_ADDONS_KEY)


class DescribedPool(NamedTuple):
    spec: PoolSpec
    limits_are_per_zone: bool = False


class Inventory:
    def __init__(self, snapshot: Snapshot, described: Sequence[DescribedPool] = ()) -> None:
        self._snapshot = snapshot
        self._prices: dict[tuple[object, ...], float | None] = {}
        self.specs = {pool.spec.name: pool.spec for pool in described}
        self.nodes: dict[str, list[Node]] = defaultdict(list)
        for node in snapshot.nodes:
            self.nodes[pool_of(node)].append(node)
        status = groups_from_status(snapshot, self.specs)
        self.has_status = status is not None
        # The status says what the autoscaler believes, so it comes before a description.
        self.groups: dict[str, list[Group]] = defaultdict(list)
        for group in status or ():
            self.groups[group.pool].append(group)
        for spec, per_zone in described:
            if spec.name not in self.groups:
                self.groups[spec.name] = groups_of_pool(spec, self.nodes[spec.name], per_zone=per_zone)
        self.names = sorted({*self.nodes, *self.groups})

    def monthly(self, node: Node) -> float | None:
        """The list price. Without a description of the pool, that of a node with the default disk."""
        labels = node.metadata.labels
        region = labels.get(keys.REGION_LABEL) or keys.region_of(zone_of(node))
        spec = self.specs.get(pool_of(node)) or _spec_of(node)
        identity = (spec.name, spec.machine_type, spec.spot, spec.gpu, region)
        if identity not in self._prices:
            self._prices[identity] = node_monthly(spec, region)
        return self._prices[identity]

    @cached_property
    def system_pool(self) -> str | None:
        """The pool that system pods are meant for. None if no running pool suits them."""
        if self.nodes.get(keys.SYSTEM_POOL):
            return keys.SYSTEM_POOL
        system_pods = [
            pod for pod in self._snapshot.pods if pod.metadata.namespace in SYSTEM_NAMESPACES and not pod.is_daemon
        ]

        def merit(name: str) -> tuple[object, ...]:
            nodes = self.nodes[name]
            pins = {(key, name) for key in (keys.POOL_LABEL, keys.GKE_POOL_LABEL)}
            names = {node.name for node in nodes}
            return (
                any(not pins.isdisjoint(pod.spec.node_selector.items()) for pod in system_pods),
                any(group.min_nodes for group in self.groups.get(name, ())),
                any(word in name for word in _SYSTEM_POOL_WORDS),
                -nodes[0].allocatable().get(CPU, 0),
                sum(pod.spec.node_name in names for pod in system_pods),
            )

        suitable = [name for name, nodes in self.nodes.items() if nodes and _suits_system_pods(nodes[0])]
        return max(suitable, key=merit, default=None)

    def unseen_pools(self) -> list[str]:
        """Pools that exist, but of whose nodes we can picture none."""
        return [
            name
            for name in self.names
            if not self.nodes.get(name) and not (name in self.specs and self.specs[name].allocatable())
        ]

    def templates(self, scheduler: Scheduler) -> list[Template]:
        """A new node for each pool and zone. As for the autoscaler, a running node is the best model."""
        cluster_zones = sorted({zone_of(node) for node in self._snapshot.nodes}) or [""]
        templates = []
        for name in self.names:
            spec, groups = self.specs.get(name), self.groups.get(name, [])
            # Later entries win, so put the healthy nodes last.
            ranked = sorted(self.nodes.get(name, ()), key=lambda node: node.is_ready)
            models = {zone_of(node): node for node in ranked}
            zones = {*models, *(group.zone for group in groups if group.zone), *(spec.zones if spec else ())}
            for zone in sorted(zones) or cluster_zones:
                model = models.get(zone) or (ranked[-1] if ranked else None)
                node = node_like(model, zone) if model else spec and template_node(spec, zone)
                if node:
                    group = next((group for group in groups if group.zone in (None, zone)), None)
                    templates.append(Template(node, group, self._residents(model or node, scheduler)))
        return templates

    def _residents(self, like: Node, scheduler: Scheduler) -> list[Pod]:
        """Static pods, and DaemonSet pods too if the DaemonSets were not read, from a similar node."""
        model = self._snapshot.find(Node, like.name) or min(
            (nodes[0] for nodes in self.nodes.values() if nodes),
            key=lambda node: _has_gpu(node) != _has_gpu(like),
            default=None,
        )
        copies_daemons = not self._snapshot.has_read(DaemonSet)
        pods = scheduler.pods_on(model.name) if model else []
        return [unbound(pod) for pod in pods if pod.is_static or (copies_daemons and pod.is_daemon)]


def _has_gpu(node: Node) -> bool:
    return keys.ACCELERATOR_LABEL in node.metadata.labels or keys.GPU_RESOURCE in node.status.allocatable


def _is_spot(node: Node) -> bool:
    return any(node.metadata.labels.get(key) == "true" for key in (keys.SPOT_LABEL, keys.PREEMPTIBLE_LABEL))


def _suits_system_pods(node: Node) -> bool:
    taints = node_like(node, zone_of(node)).spec.taints
    repels = any(taint.repels and taint.key not in _TOLERATED_BY_GKE for taint in taints)
    is_linux = node.metadata.labels.get("kubernetes.io/os", "linux") == "linux"
    return is_linux and not (repels or _has_gpu(node) or _is_spot(node))


def _spec_of(node: Node) -> PoolSpec:
    labels = node.metadata.labels
    gpu = None
    if keys.ACCELERATOR_LABEL in labels:
        clients = labels.get("cloud.google.com/gke-max-shared-clients-per-gpu", "")
        shares = int(clients) if clients.isdecimal() and len(clients) < 4 else 1
        count = max(node.allocatable().get(keys.GPU_RESOURCE, 0) // max(shares, 1), 1)
        gpu = Gpu(labels[keys.ACCELERATOR_LABEL], count)
    return PoolSpec(pool_of(node), labels.get(keys.INSTANCE_TYPE_LABEL, ""), spot=_is_spot(node), gpu=gpu)
