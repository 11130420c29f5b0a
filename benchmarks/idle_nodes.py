"""Workload nodes left idle after a burst of work, with all of taints, pins and PDBs, and with fewer."""

import time
from collections.abc import Iterator
from random import Random

from components.gke.labels import POOL_LABEL, SYSTEM_POOL
from components.kube.objects import Node
from sandbox.box import Sandbox
from sandbox.cluster import manifests
from sandbox.cluster.api import Json
from sandbox.cluster.gke_cluster import GkeCluster

_SEEDS = range(5)
_POOLS = {"small": ("n2-standard-4", 3400), "large": ("n2-highmem-8", 7400)}  # With the mCPU that a pod can get.
# Name: taints, pins, PDBs.
_VARIANTS = {
    "plain pools": (False, False, False),
    "taints only": (True, False, False),
    "PDBs only": (False, False, True),
    "pins only": (False, True, False),
    "gke-zero": (True, True, True),
}


def measure() -> Iterator[tuple[str, float, str]]:
    with Sandbox() as sandbox:
        stack = sandbox.stack()
        for name, (taints, pins, budgets) in _VARIANTS.items():
            untainted: Json = {} if taints else {"taints": []}
            pools = {
                pool: {"machineType": machine, "maxNodes": 4, **untainted} for pool, (machine, _) in _POOLS.items()
            }
            stack.configure(pools=pools, systemWorkloads={"pin": pins, "budget": budgets})
            stack.up()
            placements = stack.outputs()["placements"]
            left = [_burst(sandbox.google.cluster, placements, Random(seed)) for seed in _SEEDS]
            goal = "none" if name == "gke-zero" else "as it comes"
            yield f"idle nodes left by a burst with {name} (by seed: {left})", sum(left) / len(left), goal


def _burst(cluster: GkeCluster, placements: Json, random: Random) -> int:
    """Runs one burst: work wakes both pools, three system pods restart meanwhile, and the work ends."""
    for pool, (_, room) in _POOLS.items():
        pod = {**placements[pool], "containers": [manifests.container(f"{random.randint(room // 10, room)}m")]}
        cluster.api.create(manifests.workload(pool, pod=pod, replicas=random.randint(1, 3)))
    _let_it_play_out(cluster)
    system_pods = [pod for pod in cluster.snapshot().pods if not pod.is_daemon and pod.metadata.namespace != "default"]
    for restarted in random.sample(sorted(system_pods, key=lambda each: each.key), 3):
        cluster.api.delete("Pod", restarted.metadata.namespace, restarted.name)
    _let_it_play_out(cluster)
    cluster.api.delete("Deployment", "default")
    _let_it_play_out(cluster)
    idle = _workload_nodes(cluster)
    for pool_with_nodes in cluster.pools.values():  # So that the next burst starts from zero.
        for node in idle:
            if node.name in pool_with_nodes.nodes:
                pool_with_nodes.remove(cluster.api, node.name, cluster.snapshot().pods)
    _let_it_play_out(cluster)
    return len(idle)


def _let_it_play_out(cluster: GkeCluster) -> None:
    time.sleep(cluster.autoscaler.unneeded_seconds)
    cluster.wait_until_steady()


def _workload_nodes(cluster: GkeCluster) -> list[Node]:
    return [node for node in cluster.snapshot().nodes if node.metadata.labels[POOL_LABEL] != SYSTEM_POOL]
