"""Simulates a stack's idle cluster, whose pools scale up as pods are scheduled on it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice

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
from ...simulation.compute_classes import in_class_order
from ...simulation.drain import is_expendable
from ...simulation.limits import Group
from ...simulation.scale_up import DescribedTemplate, Option, add_node, options_for
from ...simulation.scheduler import Scheduler
from ...simulation.templates import Template, renamed, template_node

ASSUMED_SYSTEM_MACHINE = "e2-standard-4"


class IdleCluster:
    def __init__(self, plan: Plan, objects: Iterable[Object], daemons: Sequence[Pod]) -> None:
        """Starts each pool at its minimum. `daemons` holds a pod of each of the user's DaemonSets."""
        system = plan.pinned_to or _their_system_pool(plan)
        self.system_pool, self._addons, self._daemons = system.name, plan.cluster.addons, daemons
        self.pools = {pool.name: _as_made(pool, plan) for pool in (system, *plan.pools.values())}
        self.snapshot = Snapshot([*objects, *self._classes(plan)])
        self.scheduler = Scheduler((), (), self.snapshot)
        self.nodes: dict[str, str] = {}  # Name: pool.
        self._running: list[Node] = []
        self.sizes: Counter[str] = Counter()
        self._templates = [template for pool in self.pools.values() for template in self._templates_of(pool)]
        for pool in self.pools.values():
            own = [each for each in self._templates if each.pool == pool.name]
            for template in islice(cycle(own), max(pool.min_nodes, pool.name == self.system_pool)):
                self._add_node(template)
        homes = cycle(name for name, pool in self.nodes.items() if pool == self.system_pool)
        self._gke_workloads = [*map(_workload_of, system_workloads(self._addons, len(self.nodes)))]
        for workload in self._gke_workloads:
            for home in islice(homes, workload.spec.replicas):
                self.scheduler.add_pod(workload.new_pod(workload.name), home)

    @property
    def system_nodes(self) -> list[Node]:
        return [node for node in self._running if self.nodes[node.name] == self.system_pool]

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

    def options(self, pod: Pod) -> list[Option]:
        """What a new node of each pool would do for the pod, best first."""
        templates = [
            replace(each, group=Group(each.pool, self.sizes[each.pool], pool.min_nodes, pool.max_nodes))
            for each in self._templates
            for pool in [self.pools[each.pool]]
        ]
        return in_class_order(pod, options_for([pod], templates, self.scheduler, self._daemons)[0], self.snapshot)

    def run(self, pod: Pod, count: int) -> Counter[str]:
        """Puts as many copies as fit on nodes, running ones first. Returns how many each node took."""
        taken: Counter[str] = Counter()
        open_nodes = list(self.nodes)
        while True:
            for node in open_nodes:
                while taken.total() < count and not self.scheduler.why_not(pod, node):
                    self.scheduler.add_pod(structs.replace(pod), node)
                    taken[node] += 1
            if taken.total() == count or is_expendable(pod):
                return taken
            option = next((each for each in self.options(pod) if each.wakes), None)
            if option is None:
                return taken
            pool = self.pools[option.template.pool]
            open_nodes = [self._add_node(option.template) for _ in range(pool.max_nodes if pool.is_slice else 1)]

    def _add_node(self, template: Template) -> str:
        name = f"{template.pool}-{len(self.nodes)}"
        self._running.append(renamed(template.node, name))
        residents, daemons = (map(structs.replace, pods) for pods in (template.residents, self._daemons))
        add_node(self.scheduler, self._running[-1], residents, daemons)  # The scheduler tells pods apart by identity.
        self.nodes[name] = template.pool
        self.sizes[template.pool] += 1
        return name

    def _templates_of(self, pool: Pool) -> list[Template]:
        nodes = (template_node(pool, zone, addons=self._addons) for zone in pool.zones)
        agents = [_workload_of(each).new_pod(each.name) for each in agents_on(pool, self._addons)]
        return [DescribedTemplate(node, None, agents) for node in nodes if node]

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
