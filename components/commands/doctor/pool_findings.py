"""Findings about whole pools: status ERROR, scale-up back-off, GPUs with no driver, and a missing taint."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import datetime

from ...gke.labels import GKE_POOL_LABEL, GKE_TAINTS, GPU_RESOURCE, POOL_LABEL, Taint
from ...kube.objects import Pod
from ...simulation.cluster_pools import ClusterName, has_gpu, lacks_its_gpus
from ...simulation.idle_pods import is_system
from ...simulation.limits import Group, zone_of
from ...simulation.scale_down import Verdict
from ...simulation.templates import node_like
from ..findings import Finding
from ..scale_up_findings import DRIVER_FIX, backoff_fix, failure_fix, is_past_its_start, no_driver
from .inventory import Inventory
from .report import Advice
from .wording import quoted


def pool_problems(inventory: Inventory, now: datetime) -> Iterator[Finding]:
    """Pools in error, groups that the autoscaler avoids, and GPU nodes with no driver."""
    for name in inventory.names:
        if name in inventory.described and (failure := inventory.described[name].failure):
            message = f"GKE gives the status of the pool {name} as {failure.rstrip('.')}."
            yield Finding(message, failure_fix(failure), "error", name, group=None)
        yield from (_group_problem(group) for group in inventory.groups.get(name, ()) if group.in_backoff)
        nodes = [node for node in inventory.nodes.get(name, ()) if lacks_its_gpus(node)]
        if late := [node for node in nodes if node.is_ready and is_past_its_start(node, now)]:
            yield Finding(f"In {name}, {no_driver(late, inventory)}.", DRIVER_FIX, "no.gpu.driver", name, group=None)
    yield from (_group_problem(group) for group in inventory.unnamed_groups if group.in_backoff)


def _group_problem(group: Group) -> Finding:
    name = f"{group.name}-grp"
    where = "".join((f" of the pool {group.pool}" if group.pool else "", f" in {group.zone}" if group.zone else ""))
    subject = f"The {'' if group.size else 'empty '}group {name}{where}"
    if group.scale_up != "Backoff":
        message = f"{subject} is unhealthy, so the autoscaler does not grow it."
        return Finding(message, backoff_fix(group), "unhealthy", group.pool or None, name)
    code = f" ({group.backoff_code})" if group.backoff_code not in ("", group.backoff_cause) else ""
    cause = f": {quoted(group.backoff_cause)}" if group.backoff_cause else "."
    message = f"{subject} is in back-off after a failed scale-up{code}{cause}"
    return Finding(message, backoff_fix(group), "backoff", group.pool or None, name)


def taint_advice(stuck: Sequence[Verdict], inventory: Inventory) -> Advice | None:
    """Advises a taint for the pools where a pod that could run elsewhere holds a node."""
    if inventory.system_pool is None:
        return None
    pools = {each.pool: each for each in stuck if each.pool != inventory.system_pool and any(_strays(each))}
    if not pools:
        return None
    message = (
        f"A taint is the lasting fix for {', '.join(pools)}: nothing keeps pods that need no such node off it. "
        "First give the pool's own workloads a toleration for it. Pods that run there stay until they are evicted."
    )
    commands = [command for verdict in pools.values() if (command := _taint_command(verdict, inventory.stated_name))]
    if len(commands) < len(pools):
        message += " Taint a pool of gke-zero's in its stack file."
    return Advice(message, commands)


def _strays(verdict: Verdict) -> Iterator[Pod]:
    """The blocking pods that could run elsewhere, ask for nothing of this node, and could land on it again."""
    node = verdict.node
    taints = node_like(node, zone_of(node)).spec.taints
    homeless = {id(blocker.pod) for blocker in verdict.blockers if blocker.no_room}
    blocking = [blocker.pod for blocker in verdict.blockers if blocker.pod and not blocker.pod.is_daemon]
    for pod in blocking or filter(is_system, verdict.ordinary_pods):
        is_stray = is_system(pod) or (has_gpu(node) and GPU_RESOURCE not in pod.requests() and id(pod) not in homeless)
        if is_stray and not pod.spec.repelled_by(taints) and not pod.spec.tolerates(_taint_for(verdict)):
            yield pod


def _taint_for(verdict: Verdict) -> Taint:
    return Taint("dedicated", verdict.pool)


def _taint_command(verdict: Verdict, cluster: ClusterName | None) -> str | None:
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
