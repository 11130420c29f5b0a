"""Where a taint is the cure: pods that have no business on a pool keep landing on it."""

import shlex
from collections.abc import Iterator, Sequence

from ...gke.labels import GKE_POOL_LABEL, GKE_TAINTS, GPU_RESOURCE, POOL_LABEL, Taint
from ...kube.objects import Pod
from ...simulation.idle_pods import is_system
from ...simulation.limits import zone_of
from ...simulation.scale_down import Verdict
from ...simulation.templates import node_like
from .cluster_name import ClusterName
from .inventory import Inventory, has_gpu
from .report import Advice


def taint_advice(stuck: Sequence[Verdict], inventory: Inventory) -> Advice | None:
    """One piece of advice for all the pools on which a stray pod holds a node."""
    if inventory.system_pool is None:
        return None
    pools = {each.pool: each for each in stuck if each.pool != inventory.system_pool and any(_strays(each))}
    if not pools:
        return None
    message = (
        f"A taint is the lasting cure for {', '.join(pools)}: nothing keeps pods that need no such node off it. "
        "First give the pool's own workloads a toleration for it. Pods that run there stay until they are evicted."
    )
    commands = [command for verdict in pools.values() if (command := _command(verdict, inventory.stated_name))]
    if len(commands) < len(pools):
        message += " Taint a pool of gke-zero's in its stack file."
    return Advice(message, commands)


def _strays(verdict: Verdict) -> Iterator[Pod]:
    """The blocking pods that could run elsewhere, ask for nothing of this node, and could land on it again."""
    node = verdict.node
    taints = [taint for taint in node_like(node, zone_of(node)).spec.taints if taint.repels]
    homeless = {id(blocker.pod) for blocker in verdict.blockers if blocker.no_room}
    blocking = [blocker.pod for blocker in verdict.blockers if blocker.pod and not blocker.pod.is_daemon]
    for pod in blocking or filter(is_system, verdict.ordinary_pods):
        is_stray = is_system(pod) or (has_gpu(node) and GPU_RESOURCE not in pod.requests() and id(pod) not in homeless)
        if is_stray and all(map(pod.spec.tolerates, taints)) and not pod.spec.tolerates(_taint_for(verdict)):
            yield pod


def _taint_for(verdict: Verdict) -> Taint:
    return Taint("dedicated", verdict.pool)


def _command(verdict: Verdict, cluster: ClusterName | None) -> str | None:
    """The gcloud command. Its flag replaces the pool's taints, so those that the user set are repeated."""
    node = verdict.node
    name = node.metadata.labels.get(GKE_POOL_LABEL, "")
    if POOL_LABEL in node.metadata.labels or not name[:1].isalpha():
        return None
    kept = [taint for taint in node_like(node, zone_of(node)).spec.taints if taint not in GKE_TAINTS]
    taints = ",".join(f"{taint.key}={taint.value}:{taint.effect}" for taint in (*kept, _taint_for(verdict)))
    _, location, cluster_name = cluster or ("", "", "")
    where = (f"--cluster={cluster_name or 'CLUSTER'}", f"--location={location or 'LOCATION'}")
    return shlex.join(["gcloud", "container", "node-pools", "update", name, *where, f"--node-taints={taints}"])
