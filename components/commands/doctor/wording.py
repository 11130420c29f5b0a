"""Phrases, times and Cloud Logging queries that doctor's messages share."""

import json
import shlex
from datetime import UTC, datetime

from ...common.text import counted
from ...kube.objects import Pod
from ...simulation.cluster_pools import ClusterName
from ...simulation.misfits import Rule
from ...simulation.scheduler import Unplaced
from ..findings import misfit_fix, sentence

_LONGEST_QUOTE = 600


def no_room(unplaced: Unplaced) -> str:
    if unplaced.nearest is None:
        return "there is no other node"
    short = " and ".join(str(each) for each in unplaced.misfits if each.rule is Rule.RESOURCE)
    rules = "; ".join(str(each) for each in unplaced.misfits if each.rule is not Rule.RESOURCE)
    if not rules:
        return f"the nearest node, {unplaced.nearest}, is {short}"
    return f"on the nearest node, {unplaced.nearest}, {rules}" + (f"; that node is also {short}" if short else "")


def room_fix(unplaced: Unplaced) -> str:
    if not unplaced.misfits:
        return "Add a node for it, in a cheaper pool if it can run there."
    return sentence("; ".join(dict.fromkeys(map(misfit_fix, unplaced.misfits))))


def quoted(said: str) -> str:
    words = " ".join(said.split())
    return f'"{words}"' if len(words) <= _LONGEST_QUOTE else f'"{words[:_LONGEST_QUOTE]}..."'


def clock(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")


def age(since: datetime, now: datetime) -> str:
    """The time between the two in words, rounded down: `20 minutes`, `30 hours` or `6 days`."""
    minutes = max(int((now - since).total_seconds()) // 60, 0)
    if minutes < 120:
        return counted(minutes, "minute")
    return counted(minutes // 60, "hour") if minutes < 48 * 60 else counted(minutes // (24 * 60), "day")


def log_query(field: str, cluster: ClusterName) -> str:
    """The command that reads one kind of the autoscaler's entries in Cloud Logging."""
    terms = ['log_id("container.googleapis.com/cluster-autoscaler-visibility")', f"jsonPayload.{field}:*"]
    if cluster.cluster:  # The colon matches part of a name, since a node's may show only that.
        terms.append(f"resource.labels.cluster_name:{json.dumps(cluster.cluster)}")
    project = [f"--project={cluster.project}"] if cluster.project else []
    return shlex.join(["gcloud", "logging", "read", " AND ".join(terms), *project, "--limit=20"])


def workload_name(pod: Pod) -> str | None:
    """The pod's workload, such as `Deployment shop/web`. None for a pod with no controller."""
    return str(pod.workload) if pod.controller else None
