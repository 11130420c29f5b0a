"""Decides when a cluster's system workloads have stopped appearing and starting, so that pinning can begin."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from ..gke.system_workloads import DNS, SYSTEM_NAMESPACE, SystemWorkload
from ..kube.objects import Workload
from .annotation import is_healthy, record_of

_NEW_FOR = timedelta(minutes=30)
_QUIET_WHEN_COMPLETE = 5.0
_QUIET_WHEN_INCOMPLETE = 60.0  # Some clusters never get every add-on that we expect.
_QUIET_WHEN_UNHEALTHY = 10.0  # A new node scales kube-dns up, and its new pod takes a moment.


def is_new_cluster(workloads: Sequence[Workload], now: datetime) -> bool:
    born = min((each.metadata.creation_timestamp or now for each in workloads), default=now)
    return now - born < _NEW_FOR and not any(map(record_of, workloads))


def dns_is_ready(workloads: Iterable[Workload]) -> bool:
    return any(
        each.key == f"{SYSTEM_NAMESPACE}/{DNS}" and (each.status.available_replicas or not each.spec.replicas)
        for each in workloads
    )


def has_settled(
    workloads: Sequence[Workload], expected: Iterable[SystemWorkload], unchanged_for: float, now: datetime
) -> bool:
    """Whether pinning can start.

    `unchanged_for` is how many seconds we have watched the workloads and their health stay the same.
    """
    healthy = all(is_healthy(each) or record_of(each) for each in workloads)
    if not is_new_cluster(workloads, now):
        return healthy or unchanged_for >= _QUIET_WHEN_UNHEALTHY
    if not dns_is_ready(workloads):
        return False
    names = {each.key.partition("-v")[0] if "metrics-server" in each.name else each.key for each in workloads}
    if healthy and all(f"{each.namespace}/{each.name}" in names for each in expected if each.replicas):
        newest = max(each.metadata.creation_timestamp or now for each in workloads)
        return max(unchanged_for, (now - newest).total_seconds()) >= _QUIET_WHEN_COMPLETE
    return unchanged_for >= _QUIET_WHEN_INCOMPLETE
