"""A replay's events in order: pods come and end, nodes boot and go, warm hours open, and the autoscaler loops."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from heapq import heappop, heappush
from itertools import count
from math import ceil, inf
from typing import Any

from .binding import best_node, dequeue_for, queue
from .model import Assumptions, Jobs, Outcome
from .pools import Reach, ReplayPool
from .scaling_down import catch_up, review
from .scaling_up import next_order
from .state import Kind, LiveNode, LivePod, LivePool

_LOOP_SECONDS = 10
_TAINT_SECONDS = 5  # From a node's taint to its drain.
_MOST_REMOVED = 10  # In one loop, of which one may have pods.


def replay(jobs: Jobs, pools: Sequence[ReplayPool], reach: Reach, assumed: Assumptions, at_least: float = 0) -> Outcome:
    """Runs until every job has ended, each pool is back at its minimum, and `at_least` seconds have passed.

    Each job must reach a pool.
    """
    return _Replay(jobs, pools, reach, assumed).run(at_least)


class _Replay:
    def __init__(self, jobs: Jobs, pools: Sequence[ReplayPool], reach: Reach, assumed: Assumptions) -> None:
        live = {pool: LivePool(pool, assumed.threshold) for pool in pools}
        self._jobs, self._assumed, self._pools = jobs, assumed, [*live.values()]
        self._kinds = {shape: Kind(shape, [live[pool] for pool in its]) for shape, its in reach.items()}
        for kind in self._kinds.values():
            for pool in kind.pools:
                pool.expect(kind)
        self._events: list[tuple[float, int, Callable[[Any], None], Any]] = []
        self._numbers = count(len(jobs.in_order))  # A pod that replaces an evicted one is newer than any job's.
        self._now = self._scale_down_from = 0.0
        self._next_loop, self._may_scale_up = inf, False
        self._waits = [0.0] * len(jobs.in_order)
        self._unfinished, self._evictions = len(jobs.in_order), 0

    def run(self, at_least: float) -> Outcome:
        for pool in self._pools:
            self._keep_hours(pool)
            for _ in range(min(max(pool.fewest, pool.spares_wanted), pool.most)):
                self._boot(self._order(pool))
        for number, (start, duration, shape, evictable, _) in enumerate(self._jobs.in_order):
            while self._step(start):
                pass
            self._now = start
            self._schedule(LivePod(number, self._kinds[shape], start, duration, evictable))
        while (self._unfinished or not self._has_settled()) and self._step(inf):
            pass
        while self._step(at_least):
            pass
        self._now = max(self._now, at_least)
        for pool in self._pools:
            for node in pool.nodes:
                self._record(node)
        uses = {pool.described.name: pool.use for pool in self._pools}
        return Outcome(uses, sorted(self._waits[self._jobs.already_running :]), self._evictions, self._now)

    def _step(self, until: float) -> bool:
        """Does the next thing, if it is due by then. At one moment events come first, then new jobs, then the loop."""
        events = self._events
        if events and events[0][0] <= until and events[0][0] <= self._next_loop:
            self._now, _, handle, subject = heappop(events)
            handle(subject)
        elif self._next_loop < until:
            self._now, self._next_loop = self._next_loop, inf
            self._loop()
        else:
            return False
        return True

    def _has_settled(self) -> bool:
        return all(not p.leaving and len(p.nodes) <= max(p.fewest, p.spares_wanted) for p in self._pools)

    def _after(self, seconds: float, handle: Callable[[Any], None], subject: Any) -> None:
        heappush(self._events, (self._now + seconds, next(self._numbers), handle, subject))

    def _loop_by(self, time: float) -> None:
        if time < self._next_loop:
            self._next_loop = ceil(time / _LOOP_SECONDS) * _LOOP_SECONDS

    def _ask_for_scale_up(self) -> None:
        self._may_scale_up = True
        self._loop_by(self._now)

    def _ask_for_review(self, pool: LivePool) -> None:
        pool.review_at = self._now
        self._loop_by(self._now)

    def _schedule(self, pod: LivePod) -> None:
        if node := best_node(pod.kind):
            self._bind(pod, node)
            if node in node.pool.spares:
                del node.pool.spares[node]
                self._ask_for_scale_up()
            self._file(node)
        else:
            queue(pod)
            self._ask_for_scale_up()

    def _bind(self, pod: LivePod, node: LiveNode) -> None:
        now = self._now
        if not node.pods and now > node.idle_since:
            node.pool.use.idle.append((node.idle_since, now))
        if now > pod.since and pod.number < len(self._waits):
            self._waits[pod.number] = now - pod.since
        node.take(pod.kind, 1)
        node.pods[pod], pod.node, pod.ends = None, node, now + pod.left
        node.unevictable += not pod.evictable
        self._after(pod.left, self._end, pod)

    def _end(self, pod: LivePod) -> None:
        if (node := pod.node) is None:  # It was evicted.
            return
        self._unfinished -= 1
        del node.pods[pod]
        node.take(pod.kind, -1)
        node.unevictable -= not pod.evictable
        node.idle_since = self._now
        if node in node.pool.nodes:
            self._fill(node)

    def _fill(self, node: LiveNode) -> None:
        if node.pool.waiting:
            for pod in dequeue_for(node):
                self._bind(pod, node)
        self._file(node)

    def _file(self, node: LiveNode) -> None:
        """Enters a node that has changed in its pool's sets."""
        pool = node.pool
        pool.empty.pop(node, None)
        if node.pods and node.fits(pool.smallest):
            pool.partly_used[node] = None
        else:
            pool.partly_used.pop(node, None)
        is_spare = not node.pods and len(pool.spares) < pool.spares_wanted
        if not node.pods:
            (pool.spares if is_spare else pool.empty)[node] = None
        if pool.underused or not node.pods:
            self._ask_for_review(pool)
        if not is_spare and (not node.pods or pool.is_underused(node)):
            pool.underused[node] = None
            self._ask_for_review(pool)
        elif node in pool.underused:
            del pool.underused[node]
            node.unneeded_since = inf
            if node.is_unchanged:
                catch_up(node, self._now)

    def _order(self, pool: LivePool) -> LiveNode:
        node = LiveNode(pool, self._now)
        pool.nodes[node] = None
        pool.booting += 1
        return node

    def _boot(self, node: LiveNode) -> None:
        pool = node.pool
        pool.booting -= 1
        node.idle_since = self._now
        self._fill(node)
        if pool.waiting or len(pool.spares) < pool.spares_wanted:
            self._ask_for_scale_up()

    def _remove(self, node: LiveNode) -> None:
        self._record(node)
        node.pool.leaving -= 1
        for pod in node.pods:
            pod.node = None
            self._evictions += 1
            self._schedule(LivePod(next(self._numbers), pod.kind, self._now, pod.ends - self._now, True))
        if node.pool.headroom == 1:
            self._ask_for_scale_up()

    def _record(self, node: LiveNode) -> None:
        node.pool.use.nodes.append((node.ordered, self._now))
        if not node.pods and self._now > node.idle_since:
            node.pool.use.idle.append((node.idle_since, self._now))

    def _keep_hours(self, pool: LivePool) -> None:
        """Sets the pool's warm pods and placeholders for this moment, and comes back when they change."""
        spec, window = pool.described.spec, pool.described.warm
        pool.fewest, pool.spares_wanted = spec.min_nodes, spec.spare
        if window:
            moment = self._jobs.origin + timedelta(seconds=self._now)
            if closes := window.closes_after(moment):
                pool.fewest, pool.spares_wanted = max(pool.fewest, window.nodes), max(spec.spare, window.spare)
            self._after(((closes or window.opens_after(moment)) - moment).total_seconds(), self._keep_hours, pool)
        for node in [*pool.spares, *pool.empty]:
            pool.spares.pop(node, None)
            self._file(node)
        self._ask_for_review(pool)
        self._ask_for_scale_up()

    def _loop(self) -> None:
        if not (self._may_scale_up and self._scale_up()):
            self._scale_down()
        soonest = self._now if self._may_scale_up else min([pool.review_at for pool in self._pools])
        self._loop_by(max(soonest, self._now + 1))

    def _scale_up(self) -> bool:
        pool, nodes, self._may_scale_up = next_order(self._pools, self._now)
        if pool is None:
            return False
        for _ in range(nodes):
            self._after(self._assumed.boot_seconds, self._boot, self._order(pool))
        self._scale_down_from = self._now + self._assumed.delay_after_add_seconds
        self._may_scale_up |= pool.spares_wanted > len(pool.spares)
        return True

    def _scale_down(self) -> None:
        now, removed, has_drained = self._now, 0, False
        for pool in self._pools:
            if pool.review_at > now:
                continue
            pool.review_at = review(pool, now)
            delay = pool.described.scale_down_seconds or self._assumed.scale_down_delay_seconds
            for node in [node for node in pool.underused if node.unneeded_since < inf]:
                due = max(node.unneeded_since + delay + 1, self._scale_down_from)
                may_go = removed < _MOST_REMOVED and not (node.pods and has_drained) and len(pool.nodes) > pool.fewest
                if due <= now and may_go:
                    pool.close(node)
                    del pool.nodes[node]
                    pool.leaving += 1
                    removed, has_drained = removed + 1, has_drained or bool(node.pods)
                    self._after(_TAINT_SECONDS, self._remove, node)
                pool.review_at = min(pool.review_at, due)
