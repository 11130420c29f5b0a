"""Which running workloads a new taint would shut out of their pool. It only reads."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence

from ..gke.labels import GKE_POOL_LABEL, POOL_LABEL, Taint
from ..kube.client import Client
from ..kube.objects import Node, Pod
from ..pool.model import Pool
from ..text import counted
from . import survey

_MOST_NAMED = 20


def taint_warnings(client: Client, pools: Sequence[Pool], is_moved: Callable[[Pod], bool]) -> Iterator[str]:
    """A warning for each pool whose new taints shut pods out. `is_moved` tells those that pins take away."""
    nodes = survey.read_nodes(client, {})
    tainted = [(pool, own, new) for pool in pools if (own := _nodes_of(pool, nodes)) and (new := _new(pool, own))]
    pods = [pod for pod in survey.read_pods(client, [None]) if not is_moved(pod)] if tainted else []
    for pool, own, new in tainted:
        names = {node.name for node in own}
        if warning := shut_out(pool.name, new, [pod for pod in pods if pod.spec.node_name in names]):
            yield warning


def shut_out(pool: str, taints: Sequence[Taint], pods: Iterable[Pod]) -> str | None:
    """Names each workload of these pods that lacks a toleration, with the lines that it needs."""
    needs = {
        _workload(pod): (lacking, pod.is_daemon)
        for pod in pods
        if not (pod.is_finished or pod.is_static)
        and (lacking := [taint for taint in taints if not pod.spec.tolerates(taint)])
    }
    if not needs:
        return None
    evicts = any(taint.effect == "NoExecute" for lacking, _ in needs.values() for taint in lacking)
    outcome = "Their pods are evicted at once" if evicts else "Their pods stay for now, but new ones will not run there"
    lines = [
        f"Pool {pool} gets the taint {', '.join(map(str, taints))}, which {counted(len(needs), 'workload')} running "
        f"there cannot tolerate. {outcome}. To keep one on the pool, add this to its pod's spec first:"
    ]
    for name, (lacking, is_daemon) in sorted(needs.items())[:_MOST_NAMED]:
        lines += [f"  {name}", f"    tolerations: {json.dumps([taint.toleration() for taint in lacking])}"]
        lines += [] if is_daemon else [f"    nodeSelector: {json.dumps({POOL_LABEL: pool})}"]
    return "\n".join(lines + ([f"  and {len(needs) - _MOST_NAMED:,} more"] if len(needs) > _MOST_NAMED else []))


def _nodes_of(pool: Pool, nodes: Iterable[Node]) -> list[Node]:
    label = (GKE_POOL_LABEL, pool.gke_name) if pool.gke_name else (POOL_LABEL, pool.name)
    return [node for node in nodes if label in node.metadata.labels.items()]


def _new(pool: Pool, nodes: Sequence[Node]) -> list[Taint]:
    return [taint for taint in pool.taints if taint.repels and all(taint not in node.spec.taints for node in nodes)]


def _workload(pod: Pod) -> str:
    owner = pod.controller
    kind, name = (owner.kind, owner.name) if owner else ("Pod", pod.name)
    if kind == "ReplicaSet" and (suffix := pod.metadata.labels.get("pod-template-hash")):
        kind, name = "Deployment", name.removesuffix(f"-{suffix}")
    return f"{kind} {pod.metadata.namespace}/{name}"
