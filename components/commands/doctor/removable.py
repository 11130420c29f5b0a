"""What can still keep a node that nothing blocks."""

from datetime import datetime, timedelta

from ...common.text import counted
from ...simulation.idle_pods import has_lasted
from ...simulation.limits import Group
from ...simulation.scale_down import Verdict
from .cluster_name import ClusterName
from .wording import log_query

BEING_DELETED = "ToBeDeletedByClusterAutoscaler"

_CANDIDATE = "DeletionCandidateOfClusterAutoscaler"
_UNNEEDED_TIME = timedelta(minutes=10)
_OLD = timedelta(hours=1)


def what_is_left(verdict: Verdict, cluster: ClusterName, now: datetime) -> list[str]:
    """One note for each: the delay, the minimum, autoscaling, its status, and where to look next."""
    node, group = verdict.node, verdict.group
    taints = {taint.key for taint in node.spec.taints}
    if BEING_DELETED in taints:
        return ["The autoscaler is deleting it now."]
    created = node.metadata.creation_timestamp
    if _CANDIDATE in taints:
        delay = "the autoscaler has marked it unneeded, and removes it about 10 minutes after that"
    elif not node.is_ready:
        delay = "the autoscaler waits about 20 minutes for a node that is not Ready"
    elif created and now - created < _UNNEEDED_TIME:
        delay = "it is under 10 minutes old, and the autoscaler waits at least that long"
    else:
        delay = "the autoscaler waits until it has been unneeded for about 10 minutes, and after any scale-up"
    notes = [f"Delay: {delay}.", *_of_group(group)]
    if has_lasted(created, _OLD, now) and _CANDIDATE not in taints and not (group and group.candidates):
        notes.append(
            f"Since when: a dump cannot tell how long it has been {'empty' if verdict.is_empty else 'unneeded'}. "
            "If it outlasts the delay, the autoscaler's noScaleDown log entries say why: "
            + log_query("noDecisionStatus.noScaleDown", cluster)
        )
    return notes


def _of_group(group: Group | None) -> list[str]:
    if group is None:
        return [
            "Minimum: not known. It counts for each zone, so a minimum of 1 in three zones keeps 3 nodes.",
            "Autoscaling: not known. It may be switched off for the pool.",
            "Status: not read, so the autoscaler may be unhealthy.",
        ]
    where = f" in {group.zone}" if group.zone else ""
    if not group.healthy:
        status = "the autoscaler finds this group unhealthy, and may leave it alone"
    elif group.candidates is None:
        status = "the group is healthy" if group.name else "not read, so the autoscaler may be unhealthy"
    elif group.candidates:
        status = f"the autoscaler is waiting to remove {counted(group.candidates, 'node')}{where}"
    else:
        status = f"the autoscaler lists no candidate{where}"
    return [
        f"Minimum: {group.min_nodes}{where}, and the pool is above it with {counted(group.size, 'node')}.",
        "Autoscaling: on.",
        f"Status: {status}.",
    ]
