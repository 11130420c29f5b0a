"""Simulates scale-up: adds nodes to pools, within their maximums, until the pods fit."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from ..kube.objects import Pod
from ..kube.quantities import CPU, MEMORY, Amounts
from .misfits import Misfit
from .nodesets import NodeIndex, members
from .scale_up import add_node, new_node
from .scheduler import Scheduler
from .templates import Template, renamed

_NODES_KEPT_OPEN = 8  # Of each template. Trying every new node for every pod would take quadratic time.


class Growth:
    """A scheduler whose pools can grow. Each template needs its `group`, which templates may share."""

    def __init__(self, scheduler: Scheduler, templates: Sequence[Template], daemons: Sequence[Pod]) -> None:
        self._scheduler, self._templates, self._daemons = scheduler, templates, daemons
        self._index = NodeIndex()
        for template in templates:
            self._index.add(template.node)
        self._added: Counter[int] = Counter()  # By the id of a group.
        self._open: dict[int, deque[str]] = defaultdict(lambda: deque(maxlen=_NODES_KEPT_OPEN))
        self._rooms: dict[int, Amounts] = {}

    def place(self, pods: Sequence[Pod], homes: Mapping[int, Iterable[Template]]) -> list[Pod]:
        """Puts the pods on nodes, running ones first, and returns those that do not fit.

        `homes` has, by a pod's id, the templates to try before the others.
        """
        left = self._on_running_nodes(pods)
        choices = {id(pod): self._admitting(pod) for pod in left}
        hopeless, unplaced = set(), []
        # Constrained pods first, or one that could go anywhere might use up the only pool of another.
        for pod in sorted(left, key=lambda pod: (len(choices[id(pod)]), self._smallness(pod))):
            alike = pod.workload, *self._scheduler.requests(pod).items(), *pod.pvc_names()
            preferred = {id(template) for template in homes.get(id(pod), ())}
            order = sorted(choices[id(pod)], key=lambda at: id(self._templates[at]) not in preferred)
            if alike in hopeless or not (self._on_a_recent_node(pod, order) or self._on_a_new_node(pod, order)):
                hopeless.add(alike)
                unplaced.append(pod)
        return self._on_running_nodes(unplaced) if len(unplaced) < len(left) else unplaced

    def why_not(self, pod: Pod, template: Template) -> list[Misfit]:
        """What keeps the pod off a new node of this template."""
        with new_node(template, self._scheduler, self._daemons) as name:
            return self._scheduler.why_not(pod, name)

    def have_room(self, pods: Sequence[Pod]) -> bool:
        """Whether the pods would all fit on the nodes that there are."""
        return not self._scheduler.pack(pods)[1]

    def can_grow(self, template: Template) -> bool:
        group = template.group
        return bool(group and group.autoscales and group.size + self._added[id(group)] < group.max_nodes)

    def room_on(self, template: Template) -> Amounts:
        """What a new node has free beside its DaemonSets."""
        if id(template) not in self._rooms:
            add_node(alone := Scheduler(()), template.node, template.residents, self._daemons)
            self._rooms[id(template)] = alone.free(template.node.name)
        return self._rooms[id(template)]

    def _on_running_nodes(self, pods: Sequence[Pod]) -> list[Pod]:
        moves, left = self._scheduler.pack(pods)
        for pod, node in moves:
            self._scheduler.add_pod(pod, node)
        return left

    def _smallness(self, pod: Pod) -> tuple[int, int]:
        requests = self._scheduler.requests(pod)
        return -requests.get(CPU, 0), -requests.get(MEMORY, 0)

    def _admitting(self, pod: Pod) -> list[int]:
        admission = self._index.admission(pod.spec)
        return list(members(admission.selected & admission.tolerated & (1 << len(self._templates)) - 1))

    def _on_a_recent_node(self, pod: Pod, order: Sequence[int]) -> bool:
        recent = (name for at in order for name in reversed(self._open[at]))
        if name := next((name for name in recent if not self._scheduler.why_not(pod, name)), None):
            self._scheduler.add_pod(pod, name)
        return bool(name)

    def _on_a_new_node(self, pod: Pod, order: Sequence[int]) -> bool:
        scheduler, requests = self._scheduler, self._scheduler.requests(pod)
        for at in order:
            template = self._templates[at]
            if not self.can_grow(template) or any(self.room_on(template).get(r, 0) < n for r, n in requests.items()):
                continue
            name = f"{template.node.name}-{self._added.total()}"
            # Copies, since the scheduler tells pods apart by identity.
            add_node(
                scheduler, renamed(template.node, name), map(replace, template.residents), map(replace, self._daemons)
            )
            if scheduler.why_not(pod, name):
                scheduler.remove_node(name)
                continue
            scheduler.add_pod(pod, name)
            self._added[id(template.group)] += 1
            self._open[at].append(name)
            return True
        return False
