"""Places a cluster's running pods on its pools as they will be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ...kube.objects import DaemonSet, Node, Pod
from ...kube.snapshot import Snapshot
from ..drain import is_expendable
from ..growth import Growth
from ..misfits import Misfit
from ..nodesets import NodeIndex
from ..scheduler import Scheduler
from ..templates import PASSING_TAINTS, Template, daemon_pods
from .nodes import Fate, NodeChange, PlannedNodes
from .pods import PodChanges, as_written, live_pods, successor


@dataclass(eq=False)
class Displaced:
    """A running pod that the update takes from its node, or whose successor could not run there."""

    pod: Pod
    successor: Pod
    node: NodeChange
    restarts: bool  # In the update itself. Otherwise it runs on until something else restarts it.
    is_shut_out: bool  # Whether the change to its pool keeps its successor off the node, or takes the node away.
    is_system: bool
    is_stranded: bool = False
    stays_in_pool: bool = False


@dataclass
class Placing:
    displaced: list[Displaced]
    growth: Growth  # With every pod that has a place on it.

    @property
    def stranded(self) -> list[Displaced]:
        return [each for each in self.displaced if each.is_stranded]


class Admissions:
    """Which of some nodes a pod's selectors and tolerations rule out."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._index = NodeIndex()
        self._positions = {id(node): self._index.add(node) for node in nodes}

    def misfits(self, pod: Pod, node: Node) -> set[Misfit]:
        at = self._positions[id(node)]
        return {misfit for misfit, barred in self._index.admission(pod.spec).obstacles if barred >> at & 1}

    def count_admitting(self, pod: Pod) -> int:
        admission = self._index.admission(pod.spec)
        return (admission.selected & admission.tolerated & (1 << len(self._positions)) - 1).bit_count()


def place_pods(snapshot: Snapshot, today: PlannedNodes, planned: PlannedNodes, pods: PodChanges) -> Placing:
    """Finds each displaced pod a place, if there is one. `today` is the cluster with no change."""
    staying, displaced = _sort_pods(snapshot, today, planned, pods)
    placing = _place(snapshot, planned, staying, displaced, on_own_node=True)
    if placing.stranded and any(each.stays_in_pool for each in displaced):
        # Small pods that kept their nodes may have left no room for a large one.
        repacked = _place(snapshot, planned, *_sort_pods(snapshot, today, planned, pods), on_own_node=False)
        return min(placing, repacked, key=lambda each: (sum(p.is_system for p in each.stranded), len(each.stranded)))
    return placing


def _sort_pods(
    snapshot: Snapshot, today: PlannedNodes, planned: PlannedNodes, changes: PodChanges
) -> tuple[list[tuple[Pod, Node]], list[Displaced]]:
    """The pods that keep their place, each with its node, and the others."""
    before = Admissions([*snapshot.nodes, *(template.node for template in _all_templates(today))])
    after = Admissions([each.planned for each in planned.nodes.values() if each.planned])
    staying, displaced = [], []
    for pod in live_pods(snapshot.pods):
        node, name, namespace = planned.nodes.get(pod.spec.node_name), pod.workload, pod.metadata.namespace
        if node is None:
            continue
        if pod.is_daemon or pod.is_static:
            staying += [(pod, node.planned)] if node.planned else []
            continue
        written = as_written(pod, snapshot.workloads.get(name), changes.defaults_today.get(namespace))
        unchanged = successor(written, None, changes.defaults_today)
        following = successor(written, changes.selectors.get(name), changes.defaults_planned)
        barred_today = before.misfits(unchanged, node.today)
        barred = after.misfits(following, node.planned) if node.planned else set()
        is_evicted = any(m.subject.endswith(":NoExecute") for m in barred - barred_today)
        restarts = node.fate in (Fate.RECREATED, Fate.DELETED) or is_evicted
        # A pod whose successor has no place even today is not this update's doing, unless that restarts it.
        was_placeless = bool(barred_today) and not before.count_admitting(unchanged)
        if node.planned and not restarts and (not barred or was_placeless or _is_passing(barred, barred_today, node)):
            staying += [] if is_expendable(pod) else [(pod, node.planned)]
            continue
        is_shut_out = node.planned is None or bool(after.misfits(unchanged, node.planned) - barred_today)
        is_system = namespace in changes.system_namespaces and pod.controller is not None
        following = replace(following, spec=replace(following.spec, node_name=""))
        displaced.append(Displaced(pod, following, node, restarts, is_shut_out, is_system))
    return staying, displaced


def _is_passing(barred: set[Misfit], barred_today: set[Misfit], node: NodeChange) -> bool:
    """Whether only the node's state of the moment keeps the pod off it, such as a cordon or memory pressure."""
    return barred <= barred_today and all(misfit.subject.startswith(PASSING_TAINTS) for misfit in barred)


def _place(
    snapshot: Snapshot,
    planned: PlannedNodes,
    staying: Sequence[tuple[Pod, Node]],
    displaced: list[Displaced],
    *,
    on_own_node: bool,
) -> Placing:
    scheduler = Scheduler([each.planned for each in planned.nodes.values() if each.planned], (), snapshot)
    scheduler.enrol([*(pod for pod, _ in staying), *(each.successor for each in displaced)])
    for pod, node in staying:
        scheduler.add_pod(pod, node.name)
    growth = Growth(scheduler, list(_all_templates(planned)), daemon_pods(snapshot.all(DaemonSet)), snapshot)
    templates = Admissions([each.node for each in _all_templates(planned)])
    # System pods go first, as their priority would let them.
    for is_system in (True, False):
        moving = {}
        for each in (each for each in displaced if each.is_system is is_system):
            own = each.node.planned
            if on_own_node and own and not scheduler.why_not(each.successor, own.name):
                scheduler.add_pod(each.successor, own.name)
                each.stays_in_pool = True
            else:
                moving[id(each.successor)] = each
        moves, left = scheduler.pack([each.successor for each in moving.values()])
        for pod, name in moves:
            scheduler.add_pod(pod, name)
        # Constrained pods first, or one that could go anywhere might use up the only pool of another.
        left.sort(key=templates.count_admitting)
        for pod in growth.place(left, can_wake=lambda _: True)[1]:
            moving[id(pod)].is_stranded = True
    return Placing(displaced, growth)


def _all_templates(nodes: PlannedNodes) -> Iterator[Template]:
    return (template for templates in nodes.templates.values() for template in templates)
