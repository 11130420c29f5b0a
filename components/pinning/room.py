"""Checks on the scheduler that workloads fit the system pool together. load.py estimates it with no cluster."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from msgspec.structs import replace

from ..common.text import counted
from ..kube.objects import Deployment, Node, Pod, Workload
from ..kube.quantities import CPU, MEMORY, describe
from ..kube.snapshot import Snapshot
from ..simulation.drain import is_expendable
from ..simulation.limits import Group, groups_from_status, zone_of
from ..simulation.scheduler import Packing, Scheduler
from ..simulation.templates import fresh_node, node_like, unbound
from .annotation import own_keys

_MOST_NODES_SIMULATED = 200


class NoRoom(NamedTuple):
    message: str
    fix: str


def pinned_pod(workload: Workload, selector: Mapping[str, str]) -> Pod:
    pod = workload.new_pod(workload.name)
    return replace(pod, spec=replace(pod.spec, node_selector={**selector, **own_keys(workload)}))


def lack_of_room(
    workloads: Sequence[Workload], pool: Snapshot, selector: Mapping[str, str], max_nodes: int | None
) -> NoRoom | None:
    """Why the workloads could not all run on the pool at its maximum, and roll there. None if they can."""
    most = max_nodes or most_nodes(pool.nodes, (each for each in groups_from_status(pool) or () if each.nodes))
    usable = [node for node in pool.nodes if not node.spec.unschedulable]
    staying = [pod for pod in pool.pods if not is_expendable(pod) and not _belongs(pod, workloads)]
    scheduler = Scheduler([_once_started(node) for node in usable], staying)
    for index, node in enumerate(islice(cycle(pool.nodes), max(0, min(most, _MOST_NODES_SIMULATED) - len(pool.nodes)))):
        added = fresh_node(node, index)
        scheduler.add_node(added)
        for pod in pool.pods:
            if pod.spec.node_name == node.name and (pod.is_daemon or pod.is_static):
                scheduler.add_pod(unbound(pod), added.name)
    pods = [pinned_pod(workload, selector) for workload in workloads for _ in range(_replicas(workload))]
    for surging in (None, *filter(_starts_new_pod_first, workloads)):
        packing = scheduler.place([*pods, pinned_pod(surging, selector)] if surging else pods)
        if not packing.fits:
            return _too_small(packing, surging, max(most, len(pool.nodes)))
    return None


def add_if_all_fit(pool: Scheduler, pods: Iterable[Pod]) -> bool:
    """Puts pods that run elsewhere on the pool's present nodes, all or none. Returns whether they fit."""
    moves, left = pool.pack([replace(pod, spec=replace(pod.spec, node_name="")) for pod in pods])
    for pod, node in () if left else moves:
        pool.add_pod(pod, node)
    return not left


def _once_started(node: Node) -> Node:
    """The node without the taints that will pass, such as those of one that is still starting."""
    return replace(node, spec=node_like(node, zone_of(node)).spec)


def _belongs(pod: Pod, workloads: Iterable[Workload]) -> bool:
    return not pod.is_daemon and any(
        workload.metadata.namespace == pod.metadata.namespace
        and workload.spec.selector
        and workload.spec.selector.matches(pod.metadata.labels)
        for workload in workloads
    )


def _replicas(workload: Workload) -> int:
    # The second node that its rollout needs gives calico-typha a second replica.
    is_lone_typha = workload.name == "calico-typha" and workload.spec.replicas == 1
    return 2 if is_lone_typha else workload.spec.replicas


def _starts_new_pod_first(workload: Workload) -> bool:
    if not isinstance(workload, Deployment) or not workload.spec.replicas:
        return False
    allowed = workload.spec.strategy.rolling_update.max_unavailable
    return pods_in("25%" if allowed in (None, "") else allowed, _replicas(workload)) < 1  # Kubernetes rounds this down.


def pods_in(amount: int | str | None, pods: int) -> float:
    """How many of `pods` a count or a percentage stands for. Other text, which Kubernetes rejects, is 0."""
    if isinstance(amount, int):
        return amount
    share = (amount or "").removesuffix("%")
    return pods * int(share) / 100 if share.isdecimal() and len(share) < 4 else 0


def most_nodes(nodes: Sequence[Node], groups: Iterable[Group]) -> int:
    """The most nodes that a pool can have. With no autoscaler status to go by, only those that are there count."""
    # With total limits each zone reports all the headroom, so only one zone's is sure.
    return len(nodes) + max((group.max_nodes - group.size for group in groups), default=0)


def _too_small(packing: Packing, surging: Workload | None, nodes: int) -> NoRoom:
    first = packing.unplaced[0]
    reasons = "; ".join(map(str, first.misfits)) or "no node is open to it"
    short = [describe(resource, packing.short[resource]) for resource in (CPU, MEMORY) if resource in packing.short]
    during = f" while {surging.name} rolls, which takes one more pod" if surging else ""
    in_all = f" In all it is {' and '.join(short)} short." if short else ""
    return NoRoom(
        f"The system pool is too small, even at its maximum of {counted(nodes, 'node')}: {first.pod.key} would "
        f"stay Pending{during} ({reasons}).{in_all}",
        f"Raise the pool's maximum, use larger nodes, or add {first.pod.name} to systemWorkloads.exclude.",
    )
