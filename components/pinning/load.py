"""Estimates how many system nodes GKE's own pods need, with no cluster. room.py judges the real pods.

It packs them itself, since loading the scheduler would slow every `check`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, inf
from typing import Self

from ..gke.allocatable import Allocatable
from ..gke.machines import machine
from ..gke.system_workloads import DNS, Addons, SystemWorkload, node_agents, system_workloads
from ..nodepool.limits import AUTO_PROVISIONED, ClusterLimits, most_of
from ..nodepool.model import Pool

NO_RESERVE = Allocatable(0, 0)
_ASSUMED_CORES = 8  # Of a machine type that our table lacks.
_MOST_SYSTEM_NODES = 1000
_ADD_ON = Allocatable(500, 1024)


@dataclass(frozen=True)
class Load:
    """What the system pods ask of a system pool of `nodes` nodes, a kube-dns rollout included."""

    nodes: int
    cluster_nodes: int
    cpu_milli: int
    memory_mib: int
    offered: Allocatable  # By all the nodes together.
    nodes_for_room: int | None  # None when no number of nodes of this type will do.
    nodes_for_host_ports: int

    @property
    def has_room(self) -> bool:
        return self.nodes_for_room is not None and self.nodes_for_room <= self.nodes

    @property
    def fits(self) -> bool:
        return self.has_room and self.nodes_for_host_ports <= self.nodes


@dataclass(frozen=True)
class Demand:
    """The size of the rest of the cluster, idle or with every pool full, which the system pods grow with."""

    addons: Addons
    nodes: int
    cores: int
    reserve: Allocatable  # For the user's own add-ons.
    peak: bool = False

    @classmethod
    def idle(cls, addons: Addons, pools: Sequence[Pool], reserve: Allocatable = NO_RESERVE) -> Self:
        cores = sum(pool.min_nodes * _cores(pool) for pool in pools)
        return cls(addons, sum(pool.min_nodes for pool in pools), cores, reserve)

    def at_peak(self, pools: Sequence[Pool], limits: ClusterLimits | None) -> Self:
        growing = [*pools, AUTO_PROVISIONED] if limits else pools
        nodes, cores = most_of(growing, limits, lambda _: 1), most_of(growing, limits, _cores)
        return replace(self, nodes=nodes, cores=cores, peak=True)

    def fits_on(self, system: Pool) -> bool:
        """Whether the pool holds the load within its maximum. A machine type that our table lacks is taken to."""
        node = system.allocatable()
        return node is None or (self.fewest_nodes(system, node, max(system.min_nodes, 1)) or inf) <= system.max_nodes

    def on(self, system: Pool, node: Allocatable, nodes: int) -> Load:
        cluster_nodes = self.nodes + nodes
        agents = node_agents(self.addons, cluster_nodes)
        workloads = system_workloads(self.addons, cluster_nodes, self.cores + nodes * _cores(system))
        pods = [(workload, workload.replicas + self._surge(workload)) for workload in workloads]
        pods += _as_pods(self.reserve)
        agent_cpu, agent_memory = sum(a.cpu_milli for a in agents), sum(a.memory_mib for a in agents)
        spare = (node.cpu_milli - agent_cpu, node.memory_mib - agent_memory, system.max_pods - len(agents))
        return Load(
            nodes=nodes,
            cluster_nodes=cluster_nodes,
            cpu_milli=nodes * agent_cpu + sum(pod.cpu_milli * count for pod, count in pods),
            memory_mib=nodes * agent_memory + sum(pod.memory_mib * count for pod, count in pods),
            offered=Allocatable(node.cpu_milli * nodes, node.memory_mib * nodes),
            nodes_for_room=_pack(pods, spare),
            nodes_for_host_ports=max((count for pod, count in pods if pod.host_port), default=0),
        )

    def fewest_nodes(self, system: Pool, node: Allocatable, at_least: int) -> int | None:
        """The fewest system nodes that hold the load, which itself grows with each. None if no number does."""
        nodes = at_least
        while nodes <= _MOST_SYSTEM_NODES:
            load = self.on(system, node, nodes)
            if load.nodes_for_room is None:
                break
            if load.fits:
                return nodes
            nodes = max(load.nodes_for_room, load.nodes_for_host_ports)
        return None

    def _surge(self, workload: SystemWorkload) -> int:
        """How many more pods a rollout takes.

        A rollout starts a new pod first. calico-typha's can wait for a new node; kube-dns's should not.
        """
        return int(workload.name == DNS or (self.peak and workload.host_port is not None))


def _as_pods(reserve: Allocatable) -> list[tuple[SystemWorkload, int]]:
    """The reserve as pods and their number. We do not know the add-ons' pods, so they are small and alike."""
    count = max(ceil(reserve.cpu_milli / _ADD_ON.cpu_milli), ceil(reserve.memory_mib / _ADD_ON.memory_mib))
    if not count:
        return []
    return [(SystemWorkload("add-on", ceil(reserve.cpu_milli / count), ceil(reserve.memory_mib / count)), count)]


def _cores(pool: Pool) -> int:
    known = machine(pool.machine_type)
    return known.vcpus if known else _ASSUMED_CORES


def _pack(pods: list[tuple[SystemWorkload, int]], spare: tuple[int, ...]) -> int | None:
    """How many nodes hold the pods by first fit, largest first. Host ports are counted apart."""
    if min(spare) <= 0:
        return None
    nodes: list[list[int]] = []
    sized = [((pod.cpu_milli, pod.memory_mib, 1), count) for pod, count in pods if count]
    for request, count in sorted(sized, key=lambda pod: -max(r / s for r, s in zip(pod[0], spare, strict=True))):
        if any(asked > free for asked, free in zip(request, spare, strict=True)):
            return None
        index = 0
        while count:
            if index == _MOST_SYSTEM_NODES:
                return None
            if index == len(nodes):
                nodes.append(list(spare))
            taken = min(count, *(free // asked for free, asked in zip(nodes[index], request, strict=True) if asked))
            nodes[index] = [free - asked * taken for free, asked in zip(nodes[index], request, strict=True)]
            count, index = count - taken, index + 1
    return len(nodes)
