"""One scale-down loop of a replay: which of a pool's nodes are unneeded, and which have been so for long enough."""

from collections.abc import Iterator
from itertools import chain
from math import ceil, inf

from .state import Kind, LiveNode, LivePool

_RECHECK_SECONDS = 300


def review(pool: LivePool, now: float) -> float:
    """Marks the pool's unneeded nodes. Gives the time at which one that was left alone is next looked at."""
    if len(pool.nodes) <= pool.fewest:
        for node in pool.underused:
            node.unneeded_since = inf
        return inf
    next_check, with_pods = inf, []
    for node in pool.underused:
        if node.is_unchanged:
            catch_up(node, now)
        if node.recheck_at > now:
            next_check = min(next_check, node.recheck_at)
        elif node.pods:
            with_pods.append(node)
        elif node.unneeded_since == inf:
            node.unneeded_since = now
    if with_pods:
        _try_draining(with_pods, now)
    return next_check


def catch_up(node: LiveNode, now: float) -> None:
    """Passes over the checks that a node would have failed while nothing changed."""
    node.recheck_at += max(0, ceil((now - node.recheck_at) / _RECHECK_SECONDS)) * _RECHECK_SECONDS
    node.is_unchanged = False


def _try_draining(nodes: list[LiveNode], now: float) -> None:
    """Each node counts only on the room that those before it have left."""
    nodes.sort(key=lambda node: node.unneeded_since)
    going: set[LiveNode] = set()
    moves: list[tuple[LiveNode, Kind]] = []
    for node in nodes:
        before = len(moves)
        going.add(node)
        kinds = [*(pod.kind for pod in node.pods), *(kind for to, kind in moves if to is node)]
        if not node.unevictable and all(_move(kind, going, moves) for kind in kinds):
            node.unneeded_since = min(node.unneeded_since, now)
        else:
            going.remove(node)
            _undo(moves, before)
            node.unneeded_since, node.recheck_at, node.is_unchanged = inf, now + _RECHECK_SECONDS, True
    _undo(moves, 0)


def _move(kind: Kind, going: set[LiveNode], moves: list[tuple[LiveNode, Kind]]) -> bool:
    for node in _staying(kind):
        if node.fits(kind) and node not in going:
            node.take(kind, 1)
            moves.append((node, kind))
            return True
    return False


def _staying(kind: Kind) -> Iterator[LiveNode]:
    for pool in kind.pools:
        yield from chain(pool.partly_used, (node for node in pool.empty if node.unneeded_since == inf))


def _undo(moves: list[tuple[LiveNode, Kind]], keep: int) -> None:
    while len(moves) > keep:
        node, kind = moves.pop()
        node.take(kind, -1)
