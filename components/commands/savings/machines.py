"""The machine types that are worth a replay for one pool, by a quick estimate of their cost."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from heapq import nlargest
from math import ceil
from typing import NamedTuple

from ...gke.hardware import ATTACHED_GPUS
from ...gke.labels import GPU_RESOURCE
from ...gke.machines import Machine, machine, machine_names
from ...gke.system_workloads import Addons
from ...kube.quantities import CPU, MEMORY, PODS, Amounts
from ...nodepool.model import Pool
from ...simulation.replay.model import Shape
from ...simulation.replay.pools import holds, room_on
from .stack import Prices

_SPECIAL_FAMILIES = ("h3", "h4d")  # For HPC, with terms of their own.
_SHAPES_WEIGHED = 40


class Demand(NamedTuple):
    """What ran on a pool."""

    seconds: Mapping[Shape, float]
    awake: float  # For how long it had any node.


def promising_machines(
    pool: Pool, demand: Demand, addons: Addons, prices: Prices, families: Collection[str]
) -> list[Pool]:
    """The pool on other machines that hold each of its pods: the likeliest of each size, the cheapest first."""
    if pool.tpu or pool.hourly_price or pool.named_reservation or not demand.seconds:
        return []  # The user's price or reservation is for today's machine.
    cpus, memories, gpus, _ = zip(*demand.seconds, strict=True)
    largest = Shape(max(cpus), max(memories), max(gpus))
    weighed = nlargest(_SHAPES_WEIGHED, demand.seconds, key=demand.seconds.__getitem__)
    scale = sum(demand.seconds.values()) / (sum(demand.seconds[shape] for shape in weighed) or 1)
    best: dict[tuple[int, int], tuple[float, Pool]] = {}
    for known, other in _alike(pool, families):
        room, hourly = room_on(other, addons), prices.hourly(other)
        if room and hourly and holds(room, largest):
            packed = scale * sum(demand.seconds[shape] * _share_of(room, shape) for shape in weighed)
            # On average the last node is half empty.
            cost = hourly * max(demand.awake * max(pool.min_nodes, 1), packed + demand.awake / 2)
            size = known.vcpus, other.gpu.count if other.gpu else 0
            if size not in best or cost < best[size][0]:
                best[size] = cost, other
    return [other for _, other in sorted(best.values(), key=lambda pair: pair[0])]


def nodes_for(nodes: int, today: Amounts, other: Amounts) -> int:
    """How many of the other nodes have as much room, in GPUs or else in CPU."""
    resource = GPU_RESOURCE if today[GPU_RESOURCE] else CPU
    return max(round(nodes * today[resource] / other[resource]), 1)


def _alike(pool: Pool, families: Collection[str]) -> Iterator[tuple[Machine, Pool]]:
    """The pool on each other type with its architecture, its GPU model, and built-in SSDs if it has those."""
    today = machine(pool.machine_type)
    assert today
    for known in filter(None, map(machine, machine_names())):
        is_special = known.shared_core or known.name.endswith("-metal") or known.family in _SPECIAL_FAMILIES
        if is_special or (families and known.family not in families) or known.arch != today.arch:
            continue
        if known.gpu_type != today.gpu_type or (not known.gpu_type and known.local_ssd_gib < today.local_ssd_gib):
            continue
        other = replace(pool, machine_type=known.name, disk_type=None)
        for count in _gpu_counts(pool, today, known):
            changed = replace(other, gpu=pool.gpu and replace(pool.gpu, count=count))
            # Another number of GPUs or SSDs replaces a pool, which an adopted one may not be.
            replaces = changed.gpu != pool.gpu or known.local_ssd_gib != today.local_ssd_gib
            if (known.name, changed.gpu) != (today.name, pool.gpu) and not (pool.gke_name and replaces):
                yield known, changed


def _gpu_counts(pool: Pool, today: Machine, known: Machine) -> Sequence[int]:
    if pool.gpu is None:
        return [0]
    if known.gpu_type:  # A pod that had a whole GPU gets a whole one.
        return [ceil(known.gpu_count)] if known.gpu_count >= min(today.gpu_count, 1) else []
    most_vcpus = ATTACHED_GPUS.get(pool.gpu.type, {}) if known.family == today.family else {}
    return [count for count, most in most_vcpus.items() if known.vcpus <= most]


def _share_of(room: Amounts, shape: Shape) -> float:
    """How much of a node a pod takes: halfway between its largest request, and a node with only its like."""
    most = min(room[name] / asked for name, asked in ((CPU, shape.cpu), (MEMORY, shape.memory), (PODS, 1)) if asked)
    most = min(most, room[GPU_RESOURCE] / shape.gpus) if shape.gpus else most
    return (1 / most + 1 / int(most)) / 2
