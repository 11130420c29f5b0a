"""Simulates a stack's idle cluster, whose pools scale up as pods are scheduled on it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, cycle, islice

from msgspec import structs

from ...gke.labels import is_zone
from ...gke.system_workloads import SystemWorkload, system_workloads
from ...kube.objects import (
    ClassPriority,
    ComputeClass,
    ComputeClassSpec,
    DaemonSet,
    Deployment,
    Metadata,
    Node,
    Object,
    Pod,
    PodTemplate,
    Workload,
    WorkloadSpec,
)
from ...kube.podspec import Container, PodSpec, Resources
from ...kube.quantities import CPU, MEMORY
from ...kube.selectors import LabelSelector
from ...kube.snapshot import Snapshot
from ...nodepool.model import Pool
from ...nodepool.node import agents_on
from ...pinning.room import NoRoom, lack_of_room
from ...plan.cluster import Plan
from ...simulation.growth import Growth
from ...simulation.limits import groups_of_pool
from ...simulation.scale_up import DescribedTemplate, Option, options_for
from ...simulation.scheduler import Scheduler
from ...simulation.templates import Template, renamed, template_node
from .workloads import Declared

ASSUMED_SYSTEM_MACHINE = "e2-standard-4"


@dataclass
class Landing:
    """Where a workload's pods went, by pool."""

    pods: Counter[str] = field(default_factory=Counter)
    nodes: dict[str, set[str]] = field(default_factory=dict)

    def add(self, pool: str, node: str) -> None:
        self.pods[pool] += 1
        self.nodes.setdefault(pool, set()).add(node)


class IdleCluster:
    def __init__(
        self, plan: Plan, objects: Iterable[Object], daemons: Sequence[Pod], system: Pool | None = None
    ) -> None:
        """Starts each pool at its minimum. `daemons` holds a pod of each of the user's DaemonSets.

        `system` stands in for the plan's system pool.
        """
        system = system or plan.pinned_to or _their_system_pool(plan)
        self.system_pool, self._addons, self._daemons = system.name, plan.cluster.addons, daemons
        self.pools = {pool.name: _as_made(pool, plan) for pool in (system, *plan.pools.values())}
        self.snapshot = Snapshot([*objects, *self._classes(plan)])
        self.scheduler = Scheduler((), (), self.snapshot)
        self.templates = {name: self._templates_of(pool) for name, pool in self.pools.items()}
        self._growth = Growth(self.scheduler, [*chain(*self.templates.values())], daemons, self.snapshot)
        for name, pool in self.pools.items():
            for template in islice(cycle(self.templates[name]), max(pool.min_nodes, name == self.system_pool)):
                self._growth.add_node(template)
        homes = cycle(node.name for node in self.system_nodes)
        self._gke_workloads = [*map(_workload_of, system_workloads(self._addons, len(self._growth.added)))]
        for workload in self._gke_workloads:
            for home in islice(homes, workload.spec.replicas):
                self.scheduler.add_pod(workload.new_pod(workload.name), home)

    @property
    def sizes(self) -> Counter[str]:
        return Counter(template.pool for template in self._growth.added.values())

    @property
    def system_nodes(self) -> list[Node]:
        return [renamed(each.node, name) for name, each in self._growth.added.items() if each.pool == self.system_pool]

    def lack_of_room(self, pinned: Iterable[Workload], selector: Mapping[str, str]) -> NoRoom | None:
        """Asks what `up` asks before it pins: whether these fit the system pool with GKE's own workloads."""
        pods = [
            structs.replace(pod, spec=structs.replace(pod.spec, node_name=node.name))
            for node in self.system_nodes
            for pod in self.scheduler.pods_on(node.name)
        ]
        workloads = {each.key: each for each in (*self._gke_workloads, *pinned)}
        most = self.pools[self.system_pool].max_nodes
        return lack_of_room([*workloads.values()], Snapshot([*self.system_nodes, *pods]), selector, most)

    def options(self, pods: Sequence[Pod], pools: Iterable[str] | None = None) -> list[list[Option]]:
        """For each pod, what a new node of each pool would do for it, nearest first."""
        names = self.pools if pools is None else pools
        templates = [self._growth.grown(each) for name in names for each in self.templates[name]]
        return options_for(pods, templates, self.scheduler, self._daemons)

    def run(self, workloads: Sequence[Declared]) -> dict[Declared, Landing]:
        """Starts all the workloads at once, and lets the autoscaler settle."""
        queue = sorted(workloads, key=lambda each: -each.pod.spec.priority)
        moves, _ = self._growth.place([each.pod for each in queue for _ in range(each.count)])
        landings = {id(each.pod): Landing() for each in workloads}
        for pod, node in moves:
            landings[id(pod)].add(self._growth.added[node].pool, node)
        return {each: landings[id(each.pod)] for each in workloads}

    def _templates_of(self, pool: Pool) -> list[Template]:
        nodes = {zone: template_node(pool, zone, addons=self._addons) for zone in pool.zones}
        groups = {group.zone: group for group in groups_of_pool(pool, ())}
        agents = [_workload_of(each).new_pod(each.name) for each in agents_on(pool, self._addons)]
        return [
            DescribedTemplate(node, groups.get(zone) or groups[None], agents, pool)
            for zone, node in nodes.items()
            if node
        ]

    def _classes(self, plan: Plan) -> Iterable[ComputeClass]:
        for name, each in plan.classes.items():
            rules = tuple(ClassPriority((str(self.pools[pool.name].gke_name),)) for pool in each.pools)
            yield ComputeClass(Metadata(name), ComputeClassSpec(rules))


def _their_system_pool(plan: Plan) -> Pool:
    name = str(plan.their_system_pool)
    return Pool(name, ASSUMED_SYSTEM_MACHINE, min_nodes=1, max_nodes=1000, gke_name=name)


def _as_made(pool: Pool, plan: Plan) -> Pool:
    """The pool with zones where GKE chooses them, and with a name of GKE's that no manifest can know."""
    location = plan.location
    zones = pool.zones or ((location,) if is_zone(location) else tuple(f"{location}-{each}" for each in "abc"))
    return replace(pool, zones=zones, gke_name=pool.gke_name or f"auto-named-{pool.name}")


def _workload_of(load: SystemWorkload) -> Workload:
    labels, resources = {"k8s-app": load.name}, Resources({CPU: f"{load.cpu_milli}m", MEMORY: f"{load.memory_mib}Mi"})
    template = PodTemplate(Metadata(labels=labels), PodSpec(containers=(Container(resources=resources),)))
    spec = WorkloadSpec(load.replicas, selector=LabelSelector(labels), template=template)
    return (DaemonSet if load.kind == "DaemonSet" else Deployment)(Metadata(load.name, load.namespace), spec)
