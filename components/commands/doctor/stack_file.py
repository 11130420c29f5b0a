"""The stack file that pins system workloads and gives them PDBs, where that is the cure."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...gke.labels import GKE_POOL_LABEL, POOL_LABEL, SYSTEM_POOL
from ...gke.system_workloads import SYSTEM_NAMESPACES
from ...kube.objects import Node, Pod
from ...kube.snapshot import Snapshot
from ...simulation.drain import Reason
from ...simulation.scale_down import Verdict
from ...simulation.scheduler import Scheduler
from .blockers import is_pinnable
from .cluster_name import ClusterName
from .inventory import Inventory
from .report import Advice

_BARE_WORD = re.compile(r"[a-z][-a-z0-9]*")
_GKE_NAME = re.compile(r"[a-z]([-a-z0-9]{0,38}[a-z0-9])?")
_LOCATION = re.compile(r"[a-z]+-[a-z]+[0-9]{1,2}(-[a-z][a-z0-9]*)?")
_YAML_WORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
_ANY_LINUX_NODE = {"kubernetes.io/os", "beta.kubernetes.io/os"}
_CURED_BY_A_PIN = (Reason.SYSTEM_POD, Reason.PDB, Reason.NOT_SAFE, Reason.LOCAL_STORAGE)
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
    """How to get the pins and PDBs that would free one of the stuck nodes of something, if any would."""
    holding = {pod.metadata.namespace for verdict in stuck for pod in _curable(verdict, inventory.system_pool)}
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
    from .system_pool import why_unfit  # Few runs get this far, so few pay for the import.

    unfit = why_unfit(inventory.system_pool, snapshot, inventory, (*SYSTEM_NAMESPACES, *namespaces))
    return (None, f"{name} {unfit}, so this adds a system pool") if unfit else (name, None)


def _text(
    given: ClusterName | None, guess: ClusterName, pool: str | None, remark: str | None, others: Sequence[str]
) -> str:
    def value(known: str | None, guessed: str, form: re.Pattern[str], example: str) -> str:
        if known and form.fullmatch(known):
            return _scalar(known)
        if form.fullmatch(guessed):
            return f"{_scalar(guessed)}  # from the nodes: {_CHECK}"
        return f"{example}  # only an example: {_CHECK}"

    lines = [
        "config:",
        f"  gcp:project: {_scalar((given and given.project) or guess.project or 'PROJECT')}",
        f"  gke-zero:location: {value(given and given.location, guess.location, _LOCATION, 'us-central1')}",
        "  gke-zero:existing:",
        f"    cluster: {value(given and given.cluster, guess.cluster, _GKE_NAME, 'my-cluster')}",
    ]
    if pool:
        lines.append(f"    systemPool: {_scalar(pool)}  # leave this out to get a new, small one")
    elif remark:
        lines.append(f"    # {remark}")
    if others:
        namespaces = ", ".join(map(_scalar, (*SYSTEM_NAMESPACES, *others)))
        lines += ["  gke-zero:systemWorkloads:", f"    namespaces: [{namespaces}]"]
    return "\n".join(lines) + "\n"


def _curable(verdict: Verdict, system_pool: str | None) -> Iterable[Pod]:
    """The blocking pods that a stack would free. On the system pool only a PDB helps.

    Elsewhere a pin moves the pod, whatever holds it.
    """
    is_elsewhere = verdict.pool != system_pool
    for blocker in verdict.blockers:
        for pod in [blocker.pod] if blocker.pod else verdict.ordinary_pods:
            if not is_pinnable(pod):
                continue
            reasons: tuple[Reason, ...] = _CURED_BY_A_PIN
            if pod.metadata.namespace in SYSTEM_NAMESPACES:
                reasons += (Reason.NO_PLACE, Reason.UTILIZATION)
            if blocker.reason in (reasons if is_elsewhere else (Reason.SYSTEM_POD,)):
                yield pod


def _add_ons(
    namespaces: Sequence[str], snapshot: Snapshot, system_nodes: Sequence[Node], scheduler: Scheduler
) -> list[str]:
    """The namespaces that can be pinned whole: no pod asks for a place, and the system pool has room."""
    pods: dict[str, list[Pod]] = {name: [] for name in namespaces if name != "default"}
    for pod in snapshot.pods if pods else ():
        if pod.metadata.namespace in pods and is_pinnable(pod) and not pod.is_finished:
            pods[pod.metadata.namespace].append(pod)
    at_home = {node.name for node in system_nodes}
    room: Counter[str] = Counter()
    for node in at_home:
        room.update(scheduler.free(node))
    chosen = []
    for namespace, own in pods.items():
        if any(map(_asks_for_a_place, own)):
            continue
        needed: Counter[str] = Counter()
        for pod in own:
            needed.update({} if pod.spec.node_name in at_home else pod.requests())
        if needed <= +room:
            room -= needed
            chosen.append(namespace)
    return chosen


def _asks_for_a_place(pod: Pod) -> bool:
    spec = pod.spec
    return bool(
        spec.node_selector.keys() - _ANY_LINUX_NODE
        or spec.affinity.node_affinity.required
        or spec.affinity.pod_anti_affinity.required
        or any(volume.persistent_volume_claim for volume in spec.volumes)
    )


def _scalar(text: str) -> str:
    """The text as a YAML string. Where it needs quotes, JSON's do."""
    return text if _BARE_WORD.fullmatch(text) and text not in _YAML_WORDS else json.dumps(text)
