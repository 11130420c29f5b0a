"""One scale-up loop of a replay: the estimator and the expander of `fits`, with nodes that are still booting."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..estimator import Batch, Estimate, estimate, largest_first
from ..expander import GroupLoad, score, workload_group
from ..neighbours import Separation
from .state import Kind, LivePool

_UNRESTRICTED = Separation(frozenset(), frozenset(), 2**31)
_POD_AGE, _GPU_POD_AGE = 2, 30  # Seconds. The autoscaler waits so long for more pods of a burst.


class Order(NamedTuple):
    pool: LivePool | None = None
    nodes: int = 0
    more_to_come: bool = False  # Whether the next loop has something to do.


def next_order(pools: Sequence[LivePool], now: float) -> Order:
    """The one pool that grows in this loop."""
    growable = [pool for pool in pools if pool.headroom > 0]
    batches = {kind: Batch(kind.requests, _UNRESTRICTED, len(kind.pending)) for p in growable for kind in p.waiting}
    unclaimed = {pool: pool.booting - _claim_booting_nodes(pool, batches) for pool in pools if pool.booting}
    lacking = {pool: count for pool in growable if (count := _lacks(pool, unclaimed.get(pool, 0))) > 0}
    batches = {kind: batch for kind, batch in batches.items() if batch.count}
    if not batches:
        return Order(*next(iter(lacking.items())), len(lacking) > 1) if lacking else Order()
    if _are_too_new(batches, now):
        return Order(more_to_come=True)
    options = {
        pool: _packed(pool, its, pool.headroom)
        for pool in growable
        if (its := [batches[kind] for kind in pool.waiting if kind in batches and _is_next_for(kind, pool)])
    }
    best, *others = options
    if others:
        best = min(options, key=lambda pool: score(pool.described.offer, options[pool], _load_beside(pool, pools)))
    is_all = sum(options[best].taken.values()) == sum(batch.count for batch in batches.values())
    return Order(best, options[best].nodes, bool(lacking) or not is_all)


def _packed(pool: LivePool, batches: Sequence[Batch], most_nodes: int) -> Estimate:
    room = pool.described.room
    return estimate(largest_first(batches, room) if batches[1:] else batches, room, most_nodes)


def _claim_booting_nodes(pool: LivePool, batches: Mapping[Kind, Batch]) -> int:
    """Takes the pods that will fit the pool's booting nodes off their batches, and gives the nodes that they need."""
    packed = _packed(pool, [batch for kind, batch in batches.items() if kind in pool.waiting], pool.booting)
    for batch, count in packed.taken.items():
        batch.count -= count
    return packed.nodes


def _lacks(pool: LivePool, unclaimed: int) -> int:
    """The nodes that its warm pods and placeholders still need."""
    return min(max(pool.fewest - len(pool.nodes), pool.spares_wanted - len(pool.spares) - unclaimed), pool.headroom)


def _are_too_new(batches: Mapping[Kind, Batch], now: float) -> bool:
    ages = {kind: now - kind.pending[-batch.count].since for kind, batch in batches.items()}
    with_gpus = [age for kind, age in ages.items() if kind.gpus]
    return max(ages.values()) < _POD_AGE or (bool(with_gpus) and max(with_gpus) < _GPU_POD_AGE)


def _is_next_for(kind: Kind, pool: LivePool) -> bool:
    return not kind.has_priorities or pool is next(each for each in kind.pools if each.headroom > 0)


def _load_beside(pool: LivePool, pools: Sequence[LivePool]) -> GroupLoad:
    load, group = GroupLoad(), workload_group(pool.described.node)
    for other in (each for each in pools if each.nodes and workload_group(each.described.node) == group):
        count = len(other.nodes)
        cpu, memory = sum(node.cpu for node in other.nodes), sum(node.memory for node in other.nodes)
        load.add(count * other.described.offer.vcpus, count * other.cpu - cpu, count * other.memory - memory)
    return load
