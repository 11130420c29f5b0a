"""Stands in for the cluster autoscaler. The rules are the library's; only the waits are short."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import yaml

from components.gke.labels import GKE_POOL_LABEL
from components.kube.objects import DaemonSet, Node
from components.kube.snapshot import STATUS_CONFIG_MAP, Snapshot
from components.simulation.drain import is_expendable
from components.simulation.growth import Growth, can_wake_a_pool
from components.simulation.limits import Group
from components.simulation.scale_down import autoscalers_view, judge_nodes
from components.simulation.scale_up import add_node, is_waiting
from components.simulation.templates import Template, daemon_pods

from .api import Api, Json
from .kubelets import is_starting
from .node_pools import NodePool


@dataclass
class Autoscaler:
    """Adds nodes for waiting pods, and finds those that can go. Tests change the public fields."""

    api: Api
    paused: bool = False
    node_delay: float = 0  # How long a new node takes to join.
    unneeded_seconds: float = 1
    hopeless: frozenset[str] = frozenset()  # The UIDs of the waiting pods that no pool would serve, at its last look.
    _unneeded_since: dict[str, float] = field(default_factory=dict)
    _status: Json | None = None

    def grow(self, snapshot: Snapshot, pools: Sequence[NodePool]) -> bool:
        """Whether any pod is waiting for room that it is going to get."""
        waiting = [pod for pod in snapshot.pods if is_waiting(pod) and not pod.is_daemon and not is_expendable(pod)]
        if self.paused or not waiting:
            return False
        scheduler, daemons = autoscalers_view(snapshot), daemon_pods(snapshot.all(DaemonSet))
        for pool in pools:
            for name, zone in pool.nodes.items():
                if (live := snapshot.find(Node, name)) is None or is_starting(live):
                    if live:
                        scheduler.remove_node(name)
                    add_node(scheduler, pool.node(zone, name), (), daemons)
        # GKE would try a pool that has no stock, fail, and back off from it.
        templates = [template for pool in pools if not pool.shortage for template in _templates(pool)]
        growth = Growth(scheduler, templates, daemons, snapshot)
        moves, left = growth.place(waiting, lambda pod: can_wake_a_pool(pod) and bool(pod.condition("PodScheduled")))
        for template in growth.added.values():
            pool = next(each for each in pools if each.name == template.node.metadata.labels[GKE_POOL_LABEL])
            pool.order(template.zone, self.node_delay)
        self.hopeless = frozenset(pod.metadata.uid for pod in left if pod.condition("PodScheduled"))
        return bool(moves)

    def unneeded(self, snapshot: Snapshot, pools: Sequence[NodePool]) -> list[str]:
        """Nodes that have been removable for long enough, the emptiest first."""
        groups = [group for pool in pools for group in pool.groups()]
        verdicts = [] if self.paused else judge_nodes(snapshot, datetime.now(UTC), groups)
        removable = sorted((v for v in verdicts if v.removable and v.group), key=lambda v: len(v.to_move))
        now = time.monotonic()
        self._unneeded_since = {v.node.name: self._unneeded_since.get(v.node.name, now) for v in removable}
        return [name for name, since in self._unneeded_since.items() if now - since >= self.unneeded_seconds]

    @property
    def is_considering(self) -> bool:
        return bool(self._unneeded_since)

    def publish_status(self, pools: Sequence[NodePool]) -> None:
        entries = [
            {
                "name": pool.group_link(group.zone or "", "instanceGroups"),
                "health": {
                    "status": "Healthy",
                    "cloudProviderTarget": group.size,
                    "minSize": group.min_nodes,
                    "maxSize": group.max_nodes,
                },
            }
            for pool in pools
            for group in pool.groups()
            if group.autoscales
        ]
        if (status := {"autoscalerStatus": "Running", "nodeGroups": entries}) != self._status:
            metadata = {"name": STATUS_CONFIG_MAP, "namespace": "kube-system"}
            data = {"status": yaml.safe_dump(status)}
            self.api.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
            self._status = status


def _templates(pool: NodePool) -> list[Template]:
    """One for each zone. With total limits they share a group."""
    limits = pool.description.get("autoscaling") or {}
    total = limits.get("totalMaxNodeCount") if limits.get("enabled") else None
    whole = Group(pool.name, len(pool.nodes), 0, total) if total else None
    return [Template(pool.node(group.zone or ""), whole or group) for group in pool.groups()]
