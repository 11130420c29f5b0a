"""The autoscaler's scale-up loop: packs all Pending pods for each pool, grows the best, and goes on with the rest."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from ..gke.labels import GKE_POOL_LABEL, QUEUED_TAINT
from ..kube.objects import Node, Pod
from ..kube.quantities import CPU, MEMORY, Amounts
from ..kube.snapshot import Snapshot
from .compute_classes import class_of, priority_in
from .drain import is_expendable
from .estimator import Batch, Estimate, estimate, largest_first
from .expander import GroupLoad, Offer, hourly_for_expander, score, vcpus_of, workload_group
from .limits import pool_of, zone_of
from .misfits import Misfit
from .nodesets import members
from .scale_up import add_node, new_node, provisioning_request
from .scheduler import Move, Scheduler
from .templates import Template, renamed

_NO_LIMIT = 1000  # For a pool whose maximum is not known. The autoscaler adds no more nodes at once.


class ScaleUp(NamedTuple):
    """One decision of the autoscaler."""

    nodes: list[Template]  # One for each new node, all of one pool.
    pods: list[Pod]


class _NewNode(NamedTuple):
    pods: list[Pod]  # Those that it starts with.
    offer: Offer


@dataclass(eq=False)
class _Option:
    """A pool's zones that admit the same pods."""

    zones: list[Template]
    batches: list[Batch]
    estimate: Estimate | None = None
    limit: int = 0  # The most nodes that the estimate could use.
    score: float | None = None


@dataclass
class _Plan:
    """The nodes that there are, with those that one pass of the loop has ordered so far."""

    loads: dict[Hashable, GroupLoad] = field(default_factory=lambda: defaultdict(GroupLoad))
    in_zone: Counter[Hashable] = field(default_factory=Counter)
    ordered: Counter[int] = field(default_factory=Counter)  # By the id of a group.


def can_wake_a_pool(pod: Pod) -> bool:
    """Whether it surely counts for a scale-up. The devices that a ResourceClaim asks for are not simulated."""
    return not (is_expendable(pod) or pod.spec.resource_claims)


class Growth:
    """A scheduler whose pools can grow. Templates that share a maximum share their `group`."""

    def __init__(
        self, scheduler: Scheduler, templates: Sequence[Template], daemons: Sequence[Pod], snapshot: Snapshot
    ) -> None:
        """`daemons` holds a pod of each DaemonSet, and `snapshot` the ComputeClasses."""
        self._scheduler, self._templates, self._daemons, self._snapshot = scheduler, templates, daemons, snapshot
        self.added: dict[str, Template] = {}
        """The nodes that it has added, by name."""
        self._grown: Counter[int] = Counter()  # By the id of a group.
        self._new_nodes: dict[int, _NewNode] = {}
        self._numbers = count()

    def place(
        self, pods: Sequence[Pod], can_wake: Callable[[Pod], bool] = can_wake_a_pool
    ) -> tuple[list[Move], list[Pod]]:
        """Binds the pods in their order, with new nodes where needed. Returns the moves and the pods left Pending.

        Nodes that end up empty are taken away again, as scale-down would.
        """
        moves, left = self._scheduler.bind(pods)
        while scale_ups := self.scale_ups([pod for pod in left if can_wake(pod)]):
            new = [[self.add_node(template) for template in each.nodes] for each in scale_ups]
            bound, left = self._scheduler.bind(left)
            used = {node for _, node in bound}
            for names in new:
                if not (self.added[names[0]].spec.is_slice and used.intersection(names)):
                    self._remove_nodes([name for name in names if name not in used])
            if not bound:
                break
            moves += bound
        return moves, left

    def scale_ups(self, pods: Sequence[Pod]) -> list[ScaleUp]:
        """What the autoscaler would order for pods that fit no node, in its order. Nothing is added."""
        alike: dict[Hashable, list[Pod]] = defaultdict(list)
        for pod, key in zip(pods, self._scheduler.equivalence_keys(pods), strict=True):
            alike[key, provisioning_request(pod) is None].append(pod)
        waiting = {
            Batch(self._scheduler.requests(each[0]), self._scheduler.separation(each[0]), len(each)): each
            for each in alike.values()
        }
        options = self._options({batch: each[0] for batch, each in waiting.items()}) if waiting else []
        plan, scale_ups = self._plan() if options else _Plan(), []
        while options := [option for option in options if self._weigh(option, plan)]:
            best = min(options, key=lambda option: option.score or 0)
            assert best.estimate
            taken = [
                pod for batch, n in best.estimate.taken.items() for pod in waiting[batch][batch.count - n : batch.count]
            ]
            scale_ups.append(ScaleUp(self._order(best, best.estimate, plan, options), taken))
        return scale_ups

    def add_node(self, template: Template) -> str:
        """Adds a node with the pods that it starts with, and returns its name."""
        name = f"{template.node.name}-{next(self._numbers)}"
        self._scheduler.add_node(renamed(template.node, name))
        for pod in self._new_node(template).pods:
            self._scheduler.add_pod(pod, name)
        self.added[name] = template
        self._grown[id(template.group)] += 1
        return name

    def why_not(self, pod: Pod, template: Template) -> list[Misfit]:
        """What keeps the pod off a new node of this template."""
        with new_node(template, self._scheduler, self._daemons) as name:
            return self._scheduler.why_not(pod, name)

    def have_room(self, pods: Sequence[Pod]) -> bool:
        """Whether the pods would all fit on the nodes that there are."""
        return not self._scheduler.pack(pods)[1]

    def headroom(self, template: Template) -> int:
        """How many more nodes its group may have."""
        group = template.group
        if group is None:
            return max(_NO_LIMIT - self._grown[id(None)], 0)
        is_open = group.autoscales and not group.in_backoff
        return max(group.max_nodes - group.size - self._grown[id(group)], 0) if is_open else 0

    def grown(self, template: Template) -> Template:
        """The template with the size that its group has now."""
        group = template.group
        return replace(template, group=group and replace(group, size=group.size + self._grown[id(group)]))

    def room_on(self, template: Template) -> Amounts:
        """What a new node has free beside its DaemonSets."""
        return self._new_node(template).offer.room

    def _new_node(self, template: Template) -> _NewNode:
        if id(template) not in self._new_nodes:
            node = template.node
            add_node(alone := Scheduler(()), node, template.residents, self._daemons)
            hourly = hourly_for_expander(template.spec, node.allocatable())
            offer = Offer(hourly, vcpus_of(node), alone.free(node.name))
            self._new_nodes[id(template)] = _NewNode(alone.pods_on(node.name), offer)
        return self._new_nodes[id(template)]

    def _remove_nodes(self, names: Sequence[str]) -> None:
        for name in reversed(names):
            self._scheduler.remove_node(name)
            self._grown[id(self.added.pop(name).group)] -= 1

    def _options(self, examples: dict[Batch, Pod]) -> list[_Option]:
        offered: dict[int, list[Batch]] = defaultdict(list)
        templates = [each for each in self._templates if self.headroom(each)]
        for batch, admitting in zip(examples, self._admitting([*examples.values()], templates), strict=True):
            for template in admitting:
                offered[id(template)].append(batch)
        options: dict[Hashable, _Option] = {}
        for template in (each for each in templates if id(each) in offered):
            key = _pool_key(template.node), *offered[id(template)]
            if key not in options:
                options[key] = _Option([], largest_first(offered[id(template)], template.node.allocatable()))
            options[key].zones.append(template)
        return [*options.values()]

    def _admitting(self, pods: Sequence[Pod], templates: Sequence[Template]) -> Iterator[list[Template]]:
        """For each pod, the templates that may grow for it. Of a ComputeClass, only those of its first priority."""
        names = [self.add_node(template) for template in templates]
        fitting = self._scheduler.among_new_nodes(pods, len(names))
        self._remove_nodes(names)
        unqueued = sum(1 << at for at, each in enumerate(templates) if QUEUED_TAINT not in each.node.spec.taints)
        for pod, nodes in zip(pods, fitting, strict=True):
            found = [templates[at] for at in members(nodes if provisioning_request(pod) else nodes & unqueued)]
            if compute_class := class_of(pod, self._snapshot):
                ranks = [priority_in(compute_class, each.node) for each in found]
                first = min((rank for rank in ranks if rank is not None), default=-1)
                found = [each for each, rank in zip(found, ranks, strict=True) if rank == first]
            yield found

    def _plan(self) -> _Plan:
        plan = _Plan()
        for node, cpu, memory in self._scheduler.requested():
            plan.loads[workload_group(node)].add(vcpus_of(node), cpu, memory)
            plan.in_zone[_pool_key(node), zone_of(node)] += 1
        return plan

    def _weigh(self, option: _Option, plan: _Plan) -> bool:
        """Brings the option's estimate and score up to date, and says whether it still takes a pod."""
        first = option.zones[0]
        limit = sum({id(each.group): self._left(each, plan) for each in option.zones}.values())
        if option.estimate is None or option.limit != limit or not option.estimate.is_current:
            option.estimate, option.limit = estimate(option.batches, self.room_on(first), limit), limit
            option.score = None
            if option.estimate.nodes and first.spec.tpu and first.spec.is_slice:  # Its hosts come together.
                option.estimate = Estimate(min(first.spec.tpu.hosts, limit), option.estimate.taken)
        if option.estimate.nodes and option.score is None:
            option.score = score(self._new_node(first).offer, option.estimate, plan.loads[workload_group(first.node)])
        return option.estimate.nodes > 0

    def _left(self, template: Template, plan: _Plan) -> int:
        return self.headroom(template) - plan.ordered[id(template.group)]

    def _order(self, option: _Option, chosen: Estimate, plan: _Plan, options: Sequence[_Option]) -> list[Template]:
        """Enters the option's nodes in the plan, balanced over its zones, and takes their pods off the batches."""
        first, nodes = option.zones[0], []
        pool, load = _pool_key(first.node), plan.loads[workload_group(first.node)]
        for _ in range(chosen.nodes):
            open_zones = (each for each in option.zones if self._left(each, plan))
            nodes.append(template := min(open_zones, key=lambda each: plan.in_zone[pool, each.zone]))
            plan.in_zone[pool, template.zone] += 1
            plan.ordered[id(template.group)] += 1
        for batch, taken in chosen.taken.items():
            batch.count -= taken
        load.add(chosen.nodes * vcpus_of(first.node), chosen.total(CPU), chosen.total(MEMORY))
        for other in options:
            if plan.loads[workload_group(other.zones[0].node)] is load:
                other.score = None
        return nodes


def _pool_key(node: Node) -> Hashable:
    """While a pool is replaced, two of GKE's have the same label of ours."""
    return pool_of(node), node.metadata.labels.get(GKE_POOL_LABEL)
