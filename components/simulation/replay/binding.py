"""Where a replay's pods go: the oldest first, each to the fullest node that it fits."""

from collections.abc import Iterator
from heapq import heapify, heappop, heapreplace
from itertools import islice
from math import inf

from .state import Kind, LiveNode, LivePod

_LOOKAHEAD = 300  # Kinds of Pending pod that are tried on a node, so that a long queue of unlike pods stays quick.


def best_node(kind: Kind) -> LiveNode | None:
    """Nodes that the autoscaler has marked come after the others, and a spare one last."""
    best, highest = None, -inf
    cpu, memory, gpus = kind.cpu, kind.memory, kind.gpus
    for pool in kind.pools:
        for node in pool.partly_used:
            if cpu <= node.cpu and memory <= node.memory and gpus <= node.gpus:
                score = -(node.cpu - cpu) / pool.cpu - (node.memory - memory) / pool.memory
                if (score := score if node.unneeded_since == inf else score - 2) > highest:
                    best, highest = node, score
        if pool.empty:
            node = next(reversed(pool.empty))  # The last to empty is the last to be marked.
            score = -(node.cpu - cpu) / pool.cpu - (node.memory - memory) / pool.memory
            if (score := score if node.unneeded_since == inf else score - 2) > highest:
                best, highest = node, score
    return best or next((node for pool in kind.pools for node in pool.spares), None)


def queue(pod: LivePod) -> None:
    kind = pod.kind
    if not kind.pending:
        for pool in kind.pools:
            pool.waiting[kind] = None
    kind.pending.append(pod)


def dequeue_for(node: LiveNode) -> Iterator[LivePod]:
    """The Pending pods that fit the node, oldest first. Bind each before taking the next."""
    if not node.fits(node.pool.smallest):
        return
    cpu, memory = node.cpu, node.memory
    oldest = [
        (kind.pending[0].number, kind)
        for kind in islice(node.pool.waiting, _LOOKAHEAD)
        if kind.cpu <= cpu and kind.memory <= memory
    ]
    heapify(oldest)
    while oldest:
        kind = oldest[0][1]
        if not node.fits(kind):
            heappop(oldest)
            continue
        pod = kind.pending.popleft()
        if kind.pending:
            heapreplace(oldest, (kind.pending[0].number, kind))
        else:
            heappop(oldest)
            for pool in kind.pools:
                del pool.waiting[kind]
        yield pod
