"""Cordons a pool while system pods leave it, steers kube-dns away from it, and undoes both.

The nodes' label and kube-dns's affinity let a later run undo what a killed one left. They are stored formats.
"""

from ..gke.labels import GKE_POOL_LABEL
from ..gke.system_workloads import DNS, SYSTEM_NAMESPACE
from ..kube import reads
from ..kube.client import Client
from ..kube.edits import Json, Target, edit
from ..kube.objects import Node, Workload

_CLOSED = "gke-zero/closed"  # A node's label. Its value says whether _KEEP is ours too.
_KEEP = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
_CORDONED, _CORDONED_AND_KEPT = "cordoned", "cordoned-and-kept"
_MARK = "gke-zero.closed"  # No pool can have this name.
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def dns_of(client: Client) -> Target:
    return Target(client, "Deployment", SYSTEM_NAMESPACE, DNS)


def cordon(client: Client, pool: str) -> list[Node]:
    """Cordons the pool's nodes, and returns them. One that was cordoned already is not ours to uncordon."""
    nodes = reads.read_nodes(client, {GKE_POOL_LABEL: pool})
    for node in nodes:
        if not node.spec.unschedulable:
            # The autoscaler would remove an emptied node, and then add another to the same pool.
            kept = {} if _KEEP in node.metadata.annotations else {_KEEP: "true"}
            labels = {_CLOSED: _CORDONED_AND_KEPT if kept else _CORDONED}
            _patch_node(client, node, {"labels": labels, "annotations": kept}, unschedulable=True)
    return nodes


def closed_nodes(client: Client) -> set[str]:
    """The names of the nodes that we have cordoned, in any pool, since two can be leaving at once."""
    return {node.name for node in reads.read_nodes(client, {_CLOSED: None})}


def closed_pools(client: Client) -> set[str]:
    """GKE's names for the pools that have a node which we cordoned, or that kube-dns is steered away from."""
    dns = dns_of(client).read()
    cordoned = {node.metadata.labels.get(GKE_POOL_LABEL, "") for node in reads.read_nodes(client, {_CLOSED: None})}
    return cordoned | (steered_from(dns) if dns else set())


def reopen(client: Client, pool: str) -> None:
    """Undoes `cordon` and `steer_dns`."""
    for node in reads.read_nodes(client, {GKE_POOL_LABEL: pool, _CLOSED: None}):
        kept = {_KEEP: None} if node.metadata.labels[_CLOSED] == _CORDONED_AND_KEPT else {}
        _patch_node(client, node, {"labels": {_CLOSED: None}, "annotations": kept}, unschedulable=None)
    steer_dns(client, pool, away=False)


def steered_from(dns: Workload) -> set[str]:
    required = dns.spec.template.spec.affinity.node_affinity.required
    return {rule.values[0] for rule in (required.requirements() if required else ()) if rule.values[1:] == (_MARK,)}


def steer_dns(client: Client, pool: str, *, away: bool) -> None:
    """Rolls kube-dns with a node affinity for any other pool, or takes that off again.

    Unlike an eviction, a rollout starts the new pod first. And the autoscaler cannot answer it from this pool.
    """

    def patch(dns: Json) -> Json | None:
        affinity = dns["spec"]["template"]["spec"].get("affinity")
        wanted = steered(affinity, pool, away=away)
        return (
            {"spec": {"template": {"spec": {"affinity": _merge_patch(affinity, wanted)}}}}
            if wanted != affinity
            else None
        )

    target = dns_of(client)
    edit(client, target.path, str(target), patch)


def steered(affinity: Json | None, pool: str, *, away: bool) -> Json | None:
    """The affinity with our rule added to each of its terms, or taken out of each."""
    rule = {"key": GKE_POOL_LABEL, "operator": "NotIn", "values": [pool, _MARK]}
    nodes = (affinity or {}).get("nodeAffinity") or {}
    terms = (nodes.get(_REQUIRED) or {}).get("nodeSelectorTerms") or [{}]
    if any(rule in term.get("matchExpressions", ()) for term in terms) == away:
        return affinity

    def changed(term: Json) -> Json | None:
        others = [each for each in term.get("matchExpressions", ()) if each != rule]
        return _with(term, "matchExpressions", [*others, rule] if away else others)

    required = _with({}, "nodeSelectorTerms", list(filter(None, map(changed, terms))))
    return _with(affinity or {}, "nodeAffinity", _with(nodes, _REQUIRED, required))


def _with(block: Json, key: str, value: object) -> Json | None:
    """The block with this value, or without the key if the value is empty. None if nothing is left."""
    rest = {name: each for name, each in block.items() if name != key}
    return {**rest, key: value} if value else rest or None


def _merge_patch(old: object, new: object) -> object:
    if not isinstance(old, dict) or not isinstance(new, dict):
        return new
    return {key: _merge_patch(old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)}


def _patch_node(client: Client, node: Node, metadata: Json, *, unschedulable: bool | None) -> None:
    patch = {"metadata": metadata, "spec": {"unschedulable": unschedulable}}
    edit(client, f"/api/v1/nodes/{node.name}", f"the node {node.name}", lambda _: patch)
