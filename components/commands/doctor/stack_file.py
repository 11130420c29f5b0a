"""Writes the stack file that pins system workloads and gives them PDBs, where that would free a node."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...gke.labels import GKE_POOL_LABEL, POOL_LABEL, SYSTEM_POOL
from ...gke.system_workloads import SYSTEM_NAMESPACES
from ...kube.objects import Node, Pod
from ...kube.snapshot import Snapshot
from ...pinning.room import add_if_all_fit
from ...simulation.cluster_pools import ClusterName
from ...simulation.drain import Reason
from ...simulation.scale_down import Verdict
from ...simulation.scheduler import Scheduler
from .inventory import Inventory, why_unfit
from .report import Advice

_GKE_NAME = re.compile(r"[a-z]([-a-z0-9]{0,38}[a-z0-9])?")
_LOCATION = re.compile(r"[a-z]+-[a-z]+[0-9]{1,2}(-[a-z][a-z0-9]*)?")
_ANY_LINUX_NODE = {"kubernetes.io/os", "beta.kubernetes.io/os"}
_FIXED_BY_A_PIN = (Reason.SYSTEM_POD, Reason.PDB, Reason.NOT_SAFE, Reason.LOCAL_STORAGE)
_CHECK = "check with `gcloud container clusters list`"


class PinCure(NamedTuple):
    stack_file: str | None = None
    advice: Advice | None = None
    """In place of a file, for a cluster that has a stack already."""


def pin_cure(
    stuck: Sequence[Verdict],
    snapshot: Snapshot,
    inventory: Inventory,
    scheduler: Scheduler,
) -> PinCure:
    """A stack file or advice for getting pins and PDBs, if they would unblock a pod on one of the stuck nodes."""
    holding = {pod.metadata.namespace for verdict in stuck for pod in _freed_by_a_stack(verdict, inventory.system_pool)}
    system_nodes = inventory.nodes[inventory.system_pool] if inventory.system_pool else []
    others = _add_ons(sorted(holding.difference(SYSTEM_NAMESPACES)), snapshot, system_nodes, scheduler)
    if holding.isdisjoint(SYSTEM_NAMESPACES) and not others:
        return PinCure()
    if _has_our_system_pool(snapshot, inventory):
        # Naming that pool under `existing` would make its stack give it up, and delete it under the pins.
        listed = f"Add {', '.join(others)} to its systemWorkloads.namespaces, and run" if others else "Run"
        message = (
            f"A gke-zero stack made this cluster's system pool. {listed} `pulumi up` there, which pins "
            "whatever is new. Leave its `existing` as it is."
        )
        return PinCure(advice=Advice(message, []))
    pool, remark = _pool_to_name(snapshot, inventory, others)
    if pool is None and holding.isdisjoint(SYSTEM_NAMESPACES):
        return PinCure()
    return PinCure(
        _text(inventory.stated_name, ClusterName.of_nodes(snapshot.nodes), pool, remark, others if pool else [])
    )


def _has_our_system_pool(snapshot: Snapshot, inventory: Inventory) -> bool:
    made = (pool.spec.labels for pool in inventory.described.values() if pool.spec.gke_name)
    labels = (*(node.metadata.labels for node in snapshot.nodes), *made)
    return any(each.get(POOL_LABEL) == SYSTEM_POOL for each in labels)


def _pool_to_name(snapshot: Snapshot, inventory: Inventory, namespaces: Sequence[str]) -> tuple[str | None, str | None]:
    """GKE's name for the system pool, or else why the stack has to add one."""
    if inventory.system_pool is None:
        return None, None
    labels = inventory.nodes[inventory.system_pool][0].metadata.labels
    name = labels.get(GKE_POOL_LABEL, "")
    if POOL_LABEL in labels or not _GKE_NAME.fullmatch(name):
        return None, None
    unfit = why_unfit(inventory.system_pool, snapshot, inventory, (*SYSTEM_NAMESPACES, *namespaces))
    return (None, f"{name} {unfit}, so this adds a system pool") if unfit else (name, None)


def _text(
    given: ClusterName | None, guess: ClusterName, pool: str | None, remark: str | None, others: Sequence[str]
) -> str:
    from ...common.yaml_writer import to_yaml

    def value(known: str | None, guessed: str, form: re.Pattern[str], example: str) -> tuple[str, str]:
        if known and form.fullmatch(known):
            return known, ""
        if form.fullmatch(guessed):
            return guessed, f"  # from the nodes: {_CHECK}"
        return example, f"  # only an example: {_CHECK}"

    location, on_location = value(given and given.location, guess.location, _LOCATION, "us-central1")
    cluster, on_cluster = value(given and given.cluster, guess.cluster, _GKE_NAME, "my-cluster")
    config = {
        "gcp:project": (given and given.project) or guess.project or "PROJECT",
        "gke-zero:location": location,
        "gke-zero:existing": {"cluster": cluster, **({"systemPool": pool} if pool else {})},
        **({"gke-zero:systemWorkloads": {"namespaces": [*SYSTEM_NAMESPACES, *others]}} if others else {}),
    }
    comments = {
        "  gke-zero:location": on_location,
        "    cluster": on_cluster + (f"\n    # {remark}" if remark else ""),
        "    systemPool": "  # leave this out to get a new, small one",
    }
    lines = to_yaml({"config": config}, compact=False).splitlines()
    return "".join(f"{line}{comments.get(line.partition(': ')[0], '')}\n" for line in lines)


def _freed_by_a_stack(verdict: Verdict, system_pool: str | None) -> Iterable[Pod]:
    """The blocking pods that a stack would free. On the system pool only a PDB helps.

    Elsewhere a pin moves the pod, whatever holds it.
    """
    is_elsewhere = verdict.pool != system_pool
    for blocker in verdict.blockers:
        for pod in [blocker.pod] if blocker.pod else verdict.ordinary_pods:
            if not pod.is_replicated:
                continue
            reasons: tuple[Reason, ...] = _FIXED_BY_A_PIN
            if pod.metadata.namespace in SYSTEM_NAMESPACES:
                reasons += (Reason.NO_PLACE, Reason.UTILIZATION)
            if blocker.reason in (reasons if is_elsewhere else (Reason.SYSTEM_POD,)):
                yield pod


def _add_ons(
    namespaces: Sequence[str], snapshot: Snapshot, system_nodes: Sequence[Node], scheduler: Scheduler
) -> list[str]:
    """The namespaces that can be pinned whole: no pod selects nodes or has a PVC, and the system pool has room."""
    pods: dict[str, list[Pod]] = {name: [] for name in namespaces if name != "default"}
    for pod in snapshot.pods if pods else ():
        if pod.metadata.namespace in pods and pod.is_replicated and not pod.is_finished:
            pods[pod.metadata.namespace].append(pod)
    homes = {node.name for node in system_nodes}
    pool = Scheduler(system_nodes, [pod for home in homes for pod in scheduler.pods_on(home)])
    return [
        namespace
        for namespace, own in pods.items()
        if not any(map(_needs_certain_nodes, own))
        and add_if_all_fit(pool, [pod for pod in own if pod.spec.node_name not in homes])
    ]


def _needs_certain_nodes(pod: Pod) -> bool:
    spec = pod.spec
    return bool(
        spec.node_selector.keys() - _ANY_LINUX_NODE
        or spec.affinity.node_affinity.required
        or spec.affinity.pod_anti_affinity.required
        or any(volume.persistent_volume_claim for volume in spec.volumes)
    )
