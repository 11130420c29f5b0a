"""What is wrong with a pool itself, whether or not a pod waits for it."""

from collections.abc import Iterator
from datetime import datetime

from ...simulation.limits import Group
from ..findings import Finding
from ..scale_up_findings import DRIVER_FIX, backoff_fix, failure_fix, is_past_its_start, no_driver
from .inventory import Inventory, lacks_its_gpus
from .wording import quoted


def pool_problems(inventory: Inventory, now: datetime) -> Iterator[Finding]:
    """Pools in error, groups that the autoscaler avoids, and GPU nodes with no driver."""
    for name in inventory.names:
        if name in inventory.described and (failure := inventory.described[name].failure):
            message = f"GKE gives the status of the pool {name} as {failure.rstrip('.')}."
            yield Finding(message, failure_fix(failure), "error", name, group=None)
        yield from (_of_group(group) for group in inventory.groups.get(name, ()) if group.in_backoff)
        nodes = [node for node in inventory.nodes.get(name, ()) if lacks_its_gpus(node)]
        if late := [node for node in nodes if node.is_ready and is_past_its_start(node, now)]:
            yield Finding(f"In {name}, {no_driver(late, inventory)}.", DRIVER_FIX, "no.gpu.driver", name, group=None)
    yield from (_of_group(group) for group in inventory.unnamed_groups if group.in_backoff)


def _of_group(group: Group) -> Finding:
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
