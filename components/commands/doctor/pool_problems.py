"""What is wrong with a pool itself, whether or not a pod waits for it."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from ...common.text import counted
from ...gke.labels import ACCELERATOR_LABEL
from ...kube.objects import Node
from ...simulation.limits import Group, pool_of
from .inventory import Inventory, lacks_its_gpus
from .report import PoolProblem
from .wording import quoted, scale_up_cure
from .work import PATIENCE, has_lasted

DRIVER_FIX = (
    "Have GKE install the driver (gpu-driver-version=default in the pool's --accelerator, or gpu.driver in a "
    "stack file), or apply Google's nvidia-driver-installer DaemonSet. If one of those is in place, read the logs "
    "of the nvidia-gpu-device-plugin pod on the node."
)


def pool_problems(inventory: Inventory, now: datetime) -> Iterator[PoolProblem]:
    """Pools in error, groups that the autoscaler avoids, and GPU nodes with no driver."""
    for name in inventory.names:
        if name in inventory.described and (failure := inventory.described[name].failure):
            message = f"GKE gives the status of the pool {name} as {failure.rstrip('.')}."
            yield PoolProblem(name, None, "error", message, failure_fix(failure))
        yield from (_of_group(group) for group in inventory.groups.get(name, ()) if group.in_backoff)
        nodes = [node for node in inventory.nodes.get(name, ()) if lacks_its_gpus(node)]
        if late := [node for node in nodes if node.is_ready and is_past_its_start(node, now)]:
            yield PoolProblem(name, None, "no.gpu.driver", f"In {name}, {no_driver(late, inventory)}.", DRIVER_FIX)
    yield from (_of_group(group) for group in inventory.unnamed_groups if group.in_backoff)


def is_past_its_start(node: Node, now: datetime) -> bool:
    return has_lasted(node.metadata.creation_timestamp, PATIENCE, now)


def no_driver(nodes: Sequence[Node], inventory: Inventory) -> str:
    """A phrase for nodes of one pool that lack their GPUs."""
    first, gpu = nodes[0], inventory.spec(pool_of(nodes[0])).gpu
    others = f", like {counted(len(nodes) - 1, 'other node')}" if len(nodes) > 1 else ""
    why = "driver installation is disabled" if gpu and gpu.driver == "none" else "its driver is not running"
    return f"{first.name} has {first.metadata.labels[ACCELERATOR_LABEL]} and advertises no GPU{others}: {why}"


def failure_fix(failure: str) -> str:
    return f"{scale_up_cure(failure, 'Mend what it names.')} Then update or recreate the pool."


def backoff_fix(group: Group) -> str:
    if group.scale_up != "Backoff":
        return "Repair or delete its nodes that are not Ready."
    return scale_up_cure(f"{group.backoff_code} {group.backoff_cause}")


def _of_group(group: Group) -> PoolProblem:
    name = f"{group.name}-grp"
    where = "".join((f" of the pool {group.pool}" if group.pool else "", f" in {group.zone}" if group.zone else ""))
    subject = f"The {'' if group.size else 'empty '}group {name}{where}"
    if group.scale_up != "Backoff":
        message = f"{subject} is unhealthy, so the autoscaler does not grow it."
        return PoolProblem(group.pool or None, name, "unhealthy", message, backoff_fix(group))
    code = f" ({group.backoff_code})" if group.backoff_code not in ("", group.backoff_cause) else ""
    cause = f": {quoted(group.backoff_cause)}" if group.backoff_cause else "."
    message = f"{subject} is in back-off after a failed scale-up{code}{cause}"
    return PoolProblem(group.pool or None, name, "backoff", message, backoff_fix(group))
