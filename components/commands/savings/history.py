"""From a cluster's metrics to when each pool had nodes, when those were idle, and which pods ran."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from math import ceil

from ...gke.ids import node_prefixes
from ...nodepool.model import Pool
from ...simulation.group_names import stem_of
from ...simulation.replay.model import Job, Jobs, PoolUse, Shape, Span, hours_of
from .monitoring import STEP, Metrics, Series
from .spans import joined, without

_SAME_SIZE = 0.1  # How far a node's allocatable CPU may be from our figure for its machine type.


@dataclass
class PoolHistory:
    """A pool's nodes of one size."""

    pool: str
    spec: Pool | None  # None for a pool that is gone.
    size: float = 1.0  # Its nodes' CPU, over that of the pool's machine type today.
    use: PoolUse = field(default_factory=PoolUse)
    idle_nodes: dict[Span, str] = field(default_factory=dict)


@dataclass(frozen=True)
class History:
    pools: Mapping[str, PoolHistory]
    jobs: Jobs
    seconds: int
    gaps: Sequence[Span]  # When no node reported.
    pods_with_no_node: int


@dataclass
class _Pod:
    """Each dictionary is by node. Containers whose node is not known are under the empty name."""

    spans: dict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))
    requests: dict[str, list[float]] = field(default_factory=lambda: defaultdict(lambda: [0.0, 0.0, 0.0]))
    is_daemon: bool = False


def history_of(
    metrics: Metrics, pools: Sequence[tuple[Pool, Sequence[str]]], origin: datetime, seconds: int
) -> History:
    """`pools` has each live pool with the links of its instance groups."""
    pool_of = _PoolsByNode(pools)
    reported = {
        node: without(each.spans, metrics.incomplete) for (node,), each in metrics.nodes_with_containers.items()
    }
    work: dict[str, list[Span]] = defaultdict(list)
    jobs, homeless = [], 0
    for name, pod in _pods(metrics).items():
        if lost := _unplaced_time(pod):
            work[""] += lost
            homeless += 1
        for node, span, requests in _runs(pod, reported):
            work[node].append(span)
            cpu, memory, gpus = requests
            shape = Shape(round(cpu * 1000), ceil(memory), ceil(gpus), pool_of(node)[0])
            jobs.append(Job(span[0], span[1] - span[0], shape, name=name))

    rows = {pool.name: PoolHistory(pool.name, pool) for pool, _ in pools}
    anywhere = joined(work[""])  # A pod that was on some node, so that none is known to be idle.
    for (node,), cores in sorted(metrics.node_cores.items()):
        row = _row_for(*pool_of(node), cores.peak, rows)
        seen = joined([*cores.spans, *reported.get(node, ())])
        life = [(seen[0][0], seen[-1][1])]
        not_busy = without(life, joined(work[node]))
        doubtful = [*without(life, reported.get(node, [])), *without(life, cores.spans), *anywhere]
        idle = without(not_busy, joined(doubtful))
        row.use.nodes += life
        row.use.idle += idle
        row.use.unknown += without(not_busy, idle)
        row.idle_nodes |= dict.fromkeys(idle, node)
    jobs.sort()
    gaps = without([(0, seconds)], joined(span for each in metrics.node_cores.values() for span in each.spans))
    already_running = sum(job.start <= (gaps[0][1] if gaps and not gaps[0][0] else 0) for job in jobs)
    return History(rows, Jobs(jobs, origin, already_running), seconds, gaps, homeless)


class _PoolsByNode:
    """No metric names a node's pool, but a node's name starts with its instance group's."""

    def __init__(self, pools: Sequence[tuple[Pool, Sequence[str]]]) -> None:
        self._by_prefix = {
            prefix: pool for pool, groups in pools for prefix in node_prefixes(groups, tpu=pool.tpu is not None)
        }
        self._by_stem: dict[str, dict[str, Pool]] = defaultdict(dict)
        for prefix, pool in self._by_prefix.items():
            stem = stem_of(prefix)
            self._by_stem[_without_suffix(stem) if pool.is_made_by_us else stem][pool.name] = pool

    def __call__(self, node: str) -> tuple[str, Pool | None]:
        """A group that is gone belongs to the one pool that is named like it, as after a replacement."""
        prefix = node.rpartition("-")[0]
        stem = stem_of(prefix)
        alike = self._by_stem.get(stem) or self._by_stem.get(_without_suffix(stem), {})
        pool = self._by_prefix.get(prefix) or (next(iter(alike.values())) if len(alike) == 1 else None)
        return (pool.name if pool else stem or node), pool


def _without_suffix(stem: str) -> str:
    """Without Pulumi's random suffix, which GKE may have cut."""
    return re.sub(r"-[0-9a-f]{3,7}$", "", stem)


def _row_for(name: str, pool: Pool | None, cores: float, rows: dict[str, PoolHistory]) -> PoolHistory:
    today = pool and pool.allocatable()
    size = cores * 1000 / today.cpu_milli if today and cores else 1.0
    if abs(size - 1) <= _SAME_SIZE:
        return rows.setdefault(name, PoolHistory(name, pool))
    return rows.setdefault(f"{name} ({ceil(cores)} vCPUs)", PoolHistory(name, pool, size))


def _pods(metrics: Metrics) -> dict[str, _Pod]:
    """All but DaemonSets' pods, which go with their node."""
    pods: dict[str, _Pod] = defaultdict(_Pod)
    tables = metrics.pods, metrics.cpu, metrics.memory, metrics.accelerators
    for key in dict.fromkeys(key for table in tables for key in table):
        namespace, name, node, controller = key
        pod = pods[f"{namespace}/{name}"]
        present, *asked = (table.get(key, Series()) for table in tables)
        pod.spans[node] = joined([*pod.spans[node], *(span for each in (present, *asked) for span in each.spans)], STEP)
        pod.requests[node] = [max(before, each.peak) for before, each in zip(pod.requests[node], asked, strict=True)]
        pod.is_daemon |= controller == "DaemonSet"
    return {name: pod for name, pod in pods.items() if not pod.is_daemon}


def _unplaced_time(pod: _Pod) -> list[Span]:
    """When it ran on a node that we cannot tell."""
    placed = [spans for node, spans in pod.spans.items() if node]
    return [] if len(placed) == 1 else without(pod.spans.get("", ()), joined(span for each in placed for span in each))


def _runs(pod: _Pod, reported: Mapping[str, Sequence[Span]]) -> Iterator[tuple[str, Span, list[float]]]:
    """Each stay on a node. A pod goes on through a gap in its node's data."""
    nodes, loose = [node for node in pod.spans if node], pod.spans.get("", [])
    for node in nodes:
        own, requests = pod.spans[node], pod.requests[node]
        # A sidecar may have no node for all of its life, and any container for its first minutes.
        if hours_of(without(own, loose)) < hours_of(own) / 2:
            requests = [main + beside for main, beside in zip(requests, pod.requests[""], strict=True)]
        spans = joined([*own, *loose], STEP) if len(nodes) == 1 else own
        gaps = without([(spans[0][0], spans[-1][1])], reported.get(node, ()))
        for span in joined([*spans, *gaps], STEP):
            yield node, span, requests
