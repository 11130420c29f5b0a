"""Whether a stack would accept one of the cluster's pools as its system pool."""

from collections.abc import Sequence
from dataclasses import replace

from ...gke.allocatable import Allocatable
from ...gke.labels import GKE_POOL_LABEL
from ...gke.system_workloads import SYSTEM_NAMESPACES, Addons
from ...kube.objects import Deployment, StatefulSet, Workload
from ...kube.snapshot import Snapshot
from ...nodepool.cluster import ClusterFacts
from ...nodepool.node import taints_against_system_pods
from ...pinning.load import Demand
from ...pinning.pins import choose_pins
from ...pinning.room import lack_of_room
from ...simulation.limits import zone_of
from ...simulation.templates import node_like
from .inventory import Inventory


def why_unfit(name: str, snapshot: Snapshot, inventory: Inventory, namespaces: Sequence[str]) -> str | None:
    """What planning or pinning would hold against the pool, to follow its name. None if they would take it."""
    nodes, addons = inventory.nodes[name], _addons(snapshot)
    if taints_against_system_pods(node_like(nodes[0], zone_of(nodes[0])).spec.taints, calico=addons.calico):
        return "has a taint that system pods do not tolerate"
    groups = inventory.groups.get(name, [])
    # With total limits each zone reports all the headroom, so only one zone's is sure.
    most = len(nodes) + max((group.max_nodes - group.size for group in groups), default=0)
    pool = inventory.spec(name)
    if name in inventory.described:
        most = pool.max_nodes
    if room := pool.allocatable():
        others = [
            replace(inventory.spec(other), min_nodes=sum(group.min_nodes for group in own))
            for other, own in inventory.groups.items()
            if other != name and (other in inventory.described or inventory.nodes.get(other))
        ]
        needed = Demand.of(ClusterFacts(addons=addons), others, Allocatable(0, 0), peak=False).fewest_nodes(
            pool, room, 1
        )
        if needed is None or needed > most:
            return "is too small for the system pods"

    selector = {GKE_POOL_LABEL: nodes[0].metadata.labels[GKE_POOL_LABEL]}
    every: list[Workload] = [*snapshot.all(Deployment), *snapshot.all(StatefulSet)]
    choice = choose_pins([each for each in every if each.metadata.namespace in namespaces], nodes, selector)
    if choice.refusal:
        return "cannot take the pins"
    names = {node.name for node in nodes}
    on_it = Snapshot([*nodes, *(pod for pod in snapshot.pods if pod.spec.node_name in names)])
    if choice.moves_pods and lack_of_room(choice.on_the_pool, on_it, selector, most):
        return "has too little room left for the system pods"
    return None


def _addons(snapshot: Snapshot) -> Addons:
    """The cluster's add-ons, by their pods. One of the defaults is taken to be on unless there are signs of others."""
    names = {pod.name for pod in snapshot.pods if pod.metadata.namespace in SYSTEM_NAMESPACES}

    def runs(prefix: str) -> bool:
        return any(name.startswith(prefix) for name in names)

    version = max((node.status.node_info.kubelet_version for node in snapshot.nodes), default="")
    if not (runs("anetd") or runs("kube-proxy")):
        return Addons(version=version or None)
    return Addons(
        dataplane_v2=runs("anetd"),
        calico=runs("calico-node"),
        workload_identity=runs("gke-metadata-server"),
        managed_prometheus=runs("collector"),
        http_load_balancing=runs("l7-default-backend"),
        filestore=runs("filestore-node"),
        node_local_dns=runs("node-local-dns"),
        version=version or None,
    )
