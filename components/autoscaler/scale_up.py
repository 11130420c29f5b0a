"""Which pool the autoscaler would grow for a Pending pod, or what stops each."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ..gke.labels import GPU_RESOURCE
from ..kube.objects import Pod
from ..kube.quantities import CPU, Amounts
from .misfits import WISHES, Misfit, Rule
from .scheduler import Scheduler
from .templates import Template


@dataclass(frozen=True)
class Option:
    """What a new node of one pool, in one zone, would do for one pod."""

    template: Template
    misfits: Sequence[Misfit]
    room: Amounts
    """What the node has free beside its DaemonSets."""

    @property
    def at_maximum(self) -> bool:
        group = self.template.group
        return group is not None and (not group.autoscales or group.size >= group.max_nodes)

    @property
    def in_backoff(self) -> bool:
        group = self.template.group
        return group is not None and (group.scale_up == "Backoff" or not group.healthy)

    @property
    def is_on_its_way(self) -> bool:
        """Whether such a node has been ordered already, and would take the pod."""
        group = self.template.group
        is_ordered = group is not None and group.scale_up == "InProgress" and group.size > len(group.nodes)
        return is_ordered and not self.misfits

    @property
    def wakes(self) -> bool:
        return not (self.misfits or self.at_maximum or self.in_backoff)


def is_waiting(pod: Pod) -> bool:
    """Whether the pod still wants a node."""
    return not (pod.spec.node_name or pod.is_finished or pod.metadata.deletion_timestamp)


def options_for(
    pods: Sequence[Pod], templates: Iterable[Template], scheduler: Scheduler, daemons: Sequence[Pod] = ()
) -> list[list[Option]]:
    """For each pod alone, every template's option, nearest first. `daemons` is from `daemon_pods`.

    Priority is left to the caller: an expendable pod wakes nothing, whatever its options.
    """
    options: list[list[Option]] = [[] for _ in pods]
    for template in templates if pods else ():
        with new_node(template, scheduler, daemons) as name:
            room = scheduler.free(name)
            for pod, found in zip(pods, options, strict=True):
                found.append(Option(template, scheduler.why_not(pod, name), room))
    return [sorted(found, key=_distance) for found in options]


@contextmanager
def new_node(template: Template, scheduler: Scheduler, daemons: Sequence[Pod] = ()) -> Iterator[str]:
    """Add a template's node with its DaemonSet pods for the length of the block, and give its name."""
    name = template.node.name
    scheduler.add_node(template.node)
    try:
        for pod in template.residents:
            scheduler.add_pod(pod, name)
        for pod in daemons:
            if all(misfit.rule is Rule.RESOURCE for misfit in scheduler.why_not(pod, name)):
                scheduler.add_pod(pod, name)
        yield name
    finally:
        scheduler.remove_node(name)


def _distance(option: Option) -> tuple[float, ...]:
    """A pool that the pod asks for is nearer than one that would merely hold it."""
    misfits = option.misfits
    shortages = [each for each in misfits if each.rule is Rule.RESOURCE]
    return (
        sum(each.rule in WISHES for each in misfits),
        sum(not option.room.get(each.subject) for each in shortages),
        len(misfits),
        sum(each.short / (each.short + max(option.room.get(each.subject, 0), 0)) for each in shortages),
        option.at_maximum,
        option.in_backoff,
        # Of pools that would do, the autoscaler prefers the cheaper.
        option.room.get(GPU_RESOURCE, 0),
        option.room.get(CPU, 0),
    )
