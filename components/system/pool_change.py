"""Judges a system pool as an update will leave it, against the workloads that are already pinned to it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ..gke.labels import HOSTNAME_LABEL, INSTANCE_TYPE_LABEL
from ..kube.client import Client
from ..kube.objects import Node, Pod, Workload
from ..kube.quantities import CPU, MEMORY, PODS
from ..kube.snapshot import Snapshot
from . import claims, survey
from .pin_record import selects
from .room import fresh_node, lack_of_room, maximum_from_status, misfits_on

_GKES_DOMAINS = ("kubernetes.io", "k8s.io", "gke.io", "google.com")


@dataclass(frozen=True)
class PoolChange:
    today: list[Node]
    planned: list[Node]  # One for each zone.
    max_nodes: int
    is_smaller: bool

    @property
    def may_repel(self) -> bool:
        """Whether it adds a taint, drops a zone, or loses or changes a label."""
        return not all(any(_is_as_open(after, before) for after in self.planned) for before in self.today)


def harm_of_change(
    client: Client,
    selector: Mapping[str, str],
    templates: Sequence[Node],
    max_nodes: int,
    namespaces: Collection[str],
    stays_pinned: Callable[[Workload], bool],
    is_ours: Callable[[claims.Holder], bool],
) -> str | None:
    """Why a pinned pod would stay Pending once the pool's nodes are like `templates`. None if none would."""
    nodes = survey.read_nodes(client, selector)
    if not nodes or not templates:
        return None
    change = compare(Snapshot([*nodes, *survey.read_autoscaler_status(client)]), templates, max_nodes)
    if not change.is_smaller and not change.may_repel:
        return None
    # Another holder's pins have its own system pool, which bears the same label.
    theirs = {namespace for namespace, holder in claims.read_holders(client).items() if not is_ours(holder)}
    workloads = survey.read_workloads(client, [each for each in namespaces if each not in theirs])
    pinned = [each for each in workloads if selects(each, selector) and stays_pinned(each)]
    return harm(change, pinned, survey.read_pods_on(client, change.today[0]) if change.is_smaller else [], selector)


def compare(pool: Snapshot, templates: Sequence[Node], max_nodes: int) -> PoolChange:
    """Sets the planned pool against today's. `pool` holds today's nodes and the autoscaler's status."""
    today = pool.nodes[0]
    planned = [fresh_node(_as_gke_makes_it(each, today), index) for index, each in enumerate(templates[:max_nodes])]
    before, after = today.allocatable(), planned[0].allocatable()
    has_less = any(after.get(resource, 0) < before.get(resource, 0) for resource in (CPU, MEMORY, PODS))
    return PoolChange(pool.nodes, planned, max_nodes, has_less or max_nodes < maximum_from_status(pool))


def harm(
    change: PoolChange, pinned: Sequence[Workload], pods_of_a_node: Sequence[Pod], selector: Mapping[str, str]
) -> str | None:
    """Why a pinned pod would stay Pending, or None.

    Only what the change itself breaks counts, so a pool that is in trouble can still be mended.
    """
    today = [fresh_node(node, index) for index, node in enumerate(change.today)]
    for workload in pinned:
        misfits = misfits_on(workload, change.planned, selector)
        if misfits and workload.spec.replicas and not misfits_on(workload, today, selector):
            return (
                f"{workload.key} is pinned to the system pool, and could not run there after this change: "
                f"{misfits[0]}. Undo the change, or add {workload.name} to systemWorkloads.exclude to unpin it."
            )
    if not change.is_smaller or not pinned:
        return None
    agents = [_on(node, pod) for node in change.planned for pod in pods_of_a_node if pod.is_daemon or pod.is_static]
    refusal = lack_of_room(pinned, Snapshot([*change.planned, *agents]), selector, change.max_nodes)
    return refusal and f"This change leaves too little room for what is pinned. {refusal}"


def _on(node: Node, pod: Pod) -> Pod:
    metadata = replace(pod.metadata, name=f"{pod.name}-{node.name}")
    return replace(pod, metadata=metadata, spec=replace(pod.spec, node_name=node.name))


def _is_as_open(after: Node, before: Node) -> bool:
    labels = {key: value for key, value in before.metadata.labels.items() if key != HOSTNAME_LABEL}
    return set(after.spec.taints) <= set(before.spec.taints) and labels.items() <= after.metadata.labels.items()


def _as_gke_makes_it(template: Node, today: Node) -> Node:
    """The template with the labels that GKE adds and we do not model, and with today's size if the type stays."""
    gkes = {key: value for key, value in today.metadata.labels.items() if key.partition("/")[0].endswith(_GKES_DOMAINS)}
    node = replace(template, metadata=replace(template.metadata, labels=gkes | template.metadata.labels))
    if node.metadata.labels.get(INSTANCE_TYPE_LABEL) != today.metadata.labels.get(INSTANCE_TYPE_LABEL):
        return node
    size = {**today.status.allocatable, PODS: template.status.allocatable[PODS]}
    return replace(node, status=replace(node.status, allocatable=size))
