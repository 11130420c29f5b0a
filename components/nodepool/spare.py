"""Spare nodes: what the placeholder that holds one requests, and what would defeat it."""

from collections.abc import Iterator

from ..gke.labels import GPU_RESOURCE, TPU_RESOURCE
from ..gke.system_workloads import Addons
from ..settings.problems import KeyPath, Problem
from .model import Pool
from .node import left_for_pods


def placeholder_requests(pool: Pool, addons: Addons) -> dict[str, str]:
    """Nearly a whole node. The rest is for the user's DaemonSets, since a placeholder that did not fit would hold none.

    It always takes over half, so that two never share a node.
    """
    left = left_for_pods(pool, addons)
    assert left

    def most_of(room: int, least_to_leave: int) -> int:
        return room - min(max(room // 10, least_to_leave), room * 2 // 5)

    # The API server would write a whole number of CPUs or GiB in another way, which would read as drift.
    return {
        "cpu": f"{most_of(left.cpu_milli, 500) | 1}m",
        "memory": f"{most_of(left.memory_mib, 1024) | 1}Mi",
        # GKE lets a container have only one share or partition.
        **({GPU_RESOURCE: str(pool.gpu.count if pool.gpu.units == pool.gpu.count else 1)} if pool.gpu else {}),
        **({TPU_RESOURCE: str(pool.tpu.chips)} if pool.tpu else {}),
    }


def spare_problems(count: int, pool: Pool, path: KeyPath) -> Iterator[Problem]:
    if not count:
        return
    if pool.queued:
        yield Problem(path, "only a ProvisioningRequest wakes a pool with queuedProvisioning. Remove one of them.")
    elif pool.is_slice:
        yield Problem(path, f"a slice runs all of its hosts or none. Use warm hours with nodes: {pool.max_nodes}.")
    elif not pool.autoscales:
        yield Problem(path, "the pool has a fixed size, so it cannot stay ahead. Let it autoscale, or remove this.")
    elif count > pool.max_nodes:
        yield Problem(path, f"{count} is above maxNodes, {pool.max_nodes}. Lower it, or raise that.")
    elif pool.allocatable() is None:
        message = f"our table lacks the size of {pool.machine_type}, which its placeholder needs. Use warm.nodes."
        yield Problem(path, message)
