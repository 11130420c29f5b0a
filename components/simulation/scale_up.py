"""Which pool the autoscaler would grow for a Pending pod, or what stops each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial

from ..gke.labels import GPU_RESOURCE, HOSTNAME_LABEL, QUEUED_TAINT, is_reserved
from ..kube.objects import Node, Pod
from ..kube.quantities import CPU, Amounts
from ..nodepool.node import MODELLED_LABELS
from .misfits import SELECTOR_RULES, Misfit, Rule
from .scheduler import Scheduler
from .templates import DRA_DRIVER_LABELS, Template, is_set_after_boot

_REQUEST_ANNOTATIONS = (
    "autoscaling.x-k8s.io/consume-provisioning-request",
    "cluster-autoscaler.kubernetes.io/consume-provisioning-request",
)
# A pool's description need not say whether its nodes are private, nor its default disk.
_SURELY_ABSENT = {*MODELLED_LABELS, HOSTNAME_LABEL} - {
    f"cloud.google.com/{name}" for name in ("private-node", "gke-boot-disk", "gke-cpu-scaling-level")
}


class DescribedTemplate(Template):
    """A template from a pool's description, where no node runs. It has only the labels that we model."""


@dataclass(frozen=True)
class Option:
    """What a new node of one pool, in one zone, would do for one pod."""

    template: Template
    misfits: Sequence[Misfit]
    room: Amounts
    """What the node has free beside its DaemonSets."""
    doubts: Sequence[str] = ()
    """What the pod asks for that the node may or may not have."""

    @property
    def at_maximum(self) -> bool:
        return self.template.group is not None and self.template.group.at_maximum

    @property
    def in_backoff(self) -> bool:
        return self.template.group is not None and self.template.group.in_backoff

    @property
    def is_on_its_way(self) -> bool:
        """Whether such a node has been ordered already, and would take the pod."""
        return self.template.group is not None and self.template.group.is_growing and not self.misfits

    @property
    def wakes(self) -> bool:
        return not (self.misfits or self.doubts or self.at_maximum or self.in_backoff)


def provisioning_request(pod: Pod) -> str | None:
    """The name of the ProvisioningRequest that the pod consumes."""
    return next(filter(None, map(pod.metadata.annotations.get, _REQUEST_ANNOTATIONS)), None)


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
            room, unmodelled = scheduler.free(name), cache(partial(_unmodelled, template))
            for pod, found in zip(pods, options, strict=True):
                found.append(_option(pod, template, scheduler.why_not(pod, name), room, unmodelled))
    return [sorted(found, key=_distance) for found in options]


@contextmanager
def new_node(template: Template, scheduler: Scheduler, daemons: Sequence[Pod] = ()) -> Iterator[str]:
    """Add a template's node with its DaemonSet pods for the length of the block, and give its name."""
    add_node(scheduler, template.node, template.residents, daemons)
    try:
        yield template.node.name
    finally:
        scheduler.remove_node(template.node.name)


def add_node(scheduler: Scheduler, node: Node, residents: Iterable[Pod], daemons: Iterable[Pod]) -> None:
    """Adds a node with its template's own pods, and each DaemonSet's pod that it admits, room aside."""
    scheduler.add_node(node)
    for pod in residents:
        scheduler.add_pod(pod, node.name)
    for pod in daemons:
        if all(misfit.rule is Rule.RESOURCE for misfit in scheduler.why_not(pod, node.name)):
            scheduler.add_pod(pod, node.name)


def _option(
    pod: Pod, template: Template, refused: Sequence[Misfit], room: Amounts, unmodelled: Callable[[Misfit], list[str]]
) -> Option:
    """Add the autoscaler's own conditions to the scheduler's, and set aside what we cannot know."""
    labels, is_described = template.node.metadata.labels, isinstance(template, DescribedTemplate)
    misfits, doubts = [], []
    for misfit in refused:
        if is_described and (unknown := unmodelled(misfit)):
            doubts += unknown
        else:
            misfits.append(misfit)
    if QUEUED_TAINT in template.node.spec.taints and not provisioning_request(pod):
        misfits.append(Misfit(Rule.QUEUE))
    if pod.spec.resource_claims:
        claims = ", ".join(claim.name for claim in pod.spec.resource_claims)
        if is_described and not any(labels.get(key) == "true" for key in DRA_DRIVER_LABELS):
            misfits.append(Misfit(Rule.DEVICE_CLAIM, claims))
        else:
            doubts.append(f"its ResourceClaim ({claims})")
    return Option(template, misfits, room, doubts and list(dict.fromkeys(doubts)))


def _unmodelled(template: Template, misfit: Misfit) -> list[str]:
    """The labels or the resource of GKE's that we do not model, if the misfit may be due to them alone."""
    labels = template.node.metadata.labels
    if misfit.rule is Rule.RESOURCE:
        return [f"the resource {misfit.subject}"] if is_reserved(misfit.subject) else []
    for term in misfit.selector.node_selector_terms if misfit.selector else ():
        unmet = [each.key for each in term.match_expressions if not each.accepts(labels.get(each.key))]
        if unmet and not term.match_fields and all(_is_unmodelled(key) and key not in labels for key in unmet):
            return [f"the label {key}" for key in unmet]
    return []


def _is_unmodelled(key: str) -> bool:
    return is_reserved(key) and key not in _SURELY_ABSENT and not is_set_after_boot(key)


def _distance(option: Option) -> tuple[float, ...]:
    """A key that sorts the nearest first: a pool that the pod asks for, before one that would merely hold it."""
    misfits = option.misfits
    shortages = [each for each in misfits if each.rule is Rule.RESOURCE]
    return (
        sum(each.rule in SELECTOR_RULES for each in misfits),
        sum(not option.room.get(each.subject) for each in shortages),
        len(misfits),
        sum(each.short / (each.short + max(option.room.get(each.subject, 0), 0)) for each in shortages),
        option.at_maximum,
        option.in_backoff,
        len(option.doubts),
        # Only to make the order the same each time. Growth says which pool the autoscaler would choose.
        option.room.get(GPU_RESOURCE, 0),
        option.room.get(CPU, 0),
    )
