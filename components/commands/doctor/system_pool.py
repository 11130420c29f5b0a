"""Asks of one of the cluster's pools what the preview and `up` ask of `existing.systemPool`."""

from collections.abc import Sequence

from ...gke.labels import GKE_POOL_LABEL
from ...kube.objects import Deployment, Namespace, StatefulSet, Workload
from ...kube.snapshot import Snapshot
from ...pinning.pins import choose_pins
from ...pinning.room import lack_of_room
from ...pinning.system_pool import Reason, objections_to
from .inventory import Inventory


def why_unfit(name: str, snapshot: Snapshot, inventory: Inventory, namespaces: Sequence[str]) -> str | None:
    """Why the pool cannot take the pins of these namespaces, in words that follow its name. None if it can."""
    nodes, candidate = inventory.nodes[name], inventory.candidates[name]
    for objection in objections_to(candidate, [*inventory.candidates.values()], inventory.addons):
        if objection.taint:
            return "has a taint that system pods do not tolerate"
        if objection.reason is Reason.TOO_SMALL:
            return "is too small for the system pods"
    selector = {GKE_POOL_LABEL: nodes[0].metadata.labels[GKE_POOL_LABEL]}
    choice = choose_pins(workloads_in(snapshot, namespaces), nodes, selector, snapshot.all(Namespace))
    if choice.refusal:
        return "cannot take the pins"
    names = {node.name for node in nodes}
    on_it = Snapshot([*nodes, *(pod for pod in snapshot.pods if pod.spec.node_name in names)])
    if choice.moves_pods and lack_of_room(choice.on_the_pool, on_it, selector, candidate.pool.max_nodes):
        return "has too little room left for the system pods"
    return None


def workloads_in(snapshot: Snapshot, namespaces: Sequence[str]) -> list[Workload]:
    every: list[Workload] = [*snapshot.all(Deployment), *snapshot.all(StatefulSet)]
    return [each for each in every if each.metadata.namespace in namespaces]
