"""The "Not checked" section: the kinds and pools that the input lacks."""

from collections.abc import Iterator

from ...common.text import counted
from ...gke.system_workloads import SYSTEM_NAMESPACE
from ...kube.objects import (
    DaemonSet,
    Event,
    Job,
    Namespace,
    PersistentVolume,
    PersistentVolumeClaim,
    Pod,
    PodDisruptionBudget,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
)
from ...kube.snapshot import STATUS_CONFIG_MAP, Snapshot
from .inventory import Inventory
from .report import Gap

STATUS_COMMAND = f"kubectl -n {SYSTEM_NAMESPACE} get configmap {STATUS_CONFIG_MAP} -o json"


def unread_kinds(snapshot: Snapshot) -> list[Gap]:
    """Each kind that was absent or forbidden, where some pod makes it matter."""
    gaps = [Gap(kind.__name__, f"No {kind.__name__}s were read, so {effect}.") for kind, effect in _effects(snapshot)]
    gaps += [
        Gap(
            kind.__name__,
            f"The dump has no {kind.__name__}s but is otherwise whole, so the one that pods name is taken as "
            "deleted. If you left them out, dump them too.",
        )
        for kind in snapshot.presumed_empty
    ]
    if snapshot.partial:
        gaps.append(Gap("Pod", f"{snapshot.partial} Without -A, a dump hides pods, and their nodes look emptier."))
    gaps += [Gap("List", f"{name} was skipped, as its list states no kind.") for name in snapshot.skipped]
    if any(pod.spec.resource_claims for pod in snapshot.pods):
        gaps.append(Gap("ResourceClaim", "ResourceClaims are not checked, so pods with one may fit fewer nodes."))
    known = {"", *(node.name for node in snapshot.nodes)}
    if absent := {
        pod.spec.node_name for pod in snapshot.pods if pod.spec.node_name not in known and not pod.is_finished
    }:
        nodes = counted(len(absent), "node")
        gaps.append(Gap("Node", f"Pods are on {nodes} not read, such as {min(absent)}. Both are left out."))
    return gaps


def _effects(snapshot: Snapshot) -> Iterator[tuple[type, str]]:
    pods, has_read = snapshot.pods, snapshot.has_read
    if not has_read(Pod):
        yield Pod, "every node looks empty"
    for kind in (ReplicaSet, StatefulSet, DaemonSet, Job, ReplicationController):
        name = kind.__name__
        if not has_read(kind) and name in snapshot.controller_kinds:
            yield kind, "their pods' controllers are taken to exist"
    if not has_read(PodDisruptionBudget):
        yield PodDisruptionBudget, "PDBs are not checked, and pods are taken to have none"
    storage = [kind for kind in (PersistentVolumeClaim, PersistentVolume) if not has_read(kind)]
    if storage and any(pod.pvc_names() for pod in pods if pod.spec.volumes):
        yield from ((kind, "disks' zones are not checked") for kind in storage)
    if not has_read(Namespace) and any(map(_selects_namespaces, pods)):
        yield Namespace, "namespace selectors match on names alone"


def _selects_namespaces(pod: Pod) -> bool:
    affinity = pod.spec.affinity
    terms = affinity.pod_affinity.required + affinity.pod_anti_affinity.required
    return any(term.namespace_selector and term.namespace_selector.requirements() for term in terms)


def unread_events(snapshot: Snapshot, has_pending: bool) -> list[Gap]:
    message = "No Events were read, so the autoscaler's reasons for Pending pods are missing."
    return [Gap("Event", message)] if has_pending and not snapshot.has_read(Event) else []


def unknown_pools(inventory: Inventory, has_pending: bool) -> list[Gap]:
    gaps = []
    unlimited = ", ".join(name for name in inventory.names if name not in inventory.groups)
    if unlimited and inventory.has_status:
        gaps.append(Gap("NodePool", f"The limits of these pools are not known: {unlimited}. Use --pools."))
    elif unlimited:
        why = "is unreadable or not yet filled in" if inventory.has_status_object else "was not read"
        gaps.append(
            Gap(
                "ConfigMap",
                f"The autoscaler's status {why}, so pools' limits are not checked. "
                f"Use --pools, or add a dump of: {STATUS_COMMAND}",
            )
        )
    if unnamed := [f"{group.name}-grp" for group in inventory.unnamed_groups]:
        gaps.append(
            Gap(
                "NodePool",
                f"These groups have no node, and their names do not show their pools: {', '.join(unnamed)}. "
                "Give gcloud's list of pools to --pools.",
            )
        )
    if has_pending and (unseen := inventory.unseen_pools()):
        names = ", ".join(unseen)
        gaps.append(Gap("NodePool", f"No node of known size shows what these pools would add: {names}."))
    return gaps
