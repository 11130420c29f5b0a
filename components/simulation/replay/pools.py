"""A pool as a replay sees it, and which pools each pod may run on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...gke.labels import COMPUTE_CLASS_LABEL, GPU_RESOURCE, SYSTEM_POOL, TPU_RESOURCE
from ...gke.system_workloads import Addons
from ...kube.objects import Metadata, Node, Pod
from ...kube.podspec import Container, PodSpec, Resources, Toleration
from ...kube.quantities import CPU, MEMORY, PODS, Amounts
from ...nodepool.model import Pool
from ...nodepool.node import agents_on, left_for_pods, node_taints
from ...nodepool.warm import Window
from ..compute_classes import admitted
from ..expander import Offer, hourly_for_expander, vcpus_of
from ..misfits import Misfit
from ..scheduler import Scheduler
from .model import Shape

Reach = Mapping[Shape, Sequence["ReplayPool"]]
"""For each shape, the pools whose empty node takes it."""


@dataclass(frozen=True, eq=False)
class ReplayPool:
    spec: Pool
    node: Node
    room: Amounts  # What an empty node has for pods. TPU chips count as GPUs.
    warm: Window | None = None
    rank: int = 0  # Its place in its class's list.
    scale_down_seconds: float | None = None  # Its class's own.

    @property
    def name(self) -> str:
        return self.spec.name

    @cached_property
    def offer(self) -> Offer:
        return Offer(hourly_for_expander(self.spec, self.node.allocatable()), vcpus_of(self.node), self.room)

    def is_meant_by(self, placement: str) -> bool:
        key, is_label, value = placement.partition("=")
        if is_label:
            return self.node.metadata.labels.get(key) == value
        return placement in (self.name, self.spec.compute_class) if placement else self.name != SYSTEM_POOL

    def why_not(self, placement: str, *, with_gpus: bool) -> list[Misfit]:
        """What keeps pods off its nodes, whatever their size, where their placement means this pool."""
        device = TPU_RESOURCE if self.spec.tpu else GPU_RESOURCE
        container = Container(resources=Resources({device: "1"} if with_gpus else {}))
        spec = PodSpec(tolerations=self._tolerations_of(placement), containers=(container,))
        return Scheduler([self.node]).why_not(admitted(Pod(Metadata("job"), spec), {}), self.node.name)

    def _tolerations_of(self, placement: str) -> tuple[Toleration, ...]:
        """A pod is taken to tolerate its pool's class too."""
        key, is_label, value = placement.partition("=")
        if is_label:
            return Toleration(key, value=value), Toleration(COMPUTE_CLASS_LABEL, "Exists")
        taints = node_taints(self.spec) if placement else self.spec.taints
        return tuple(Toleration(taint.key, value=taint.value) for taint in taints)


def room_on(pool: Pool, addons: Addons) -> Amounts | None:
    """What an empty node has for pods. None for a machine type whose size we do not know."""
    left = left_for_pods(pool, addons)
    if left is None:
        return None
    return {
        CPU: left.cpu_milli,
        MEMORY: left.memory_mib * 2**20,
        GPU_RESOURCE: pool.gpu.units if pool.gpu else pool.tpu.chips if pool.tpu else 0,
        PODS: pool.max_pods - len(agents_on(pool, addons)),
    }


def holds(room: Amounts, shape: Shape) -> bool:
    return shape.cpu <= room[CPU] and shape.memory <= room[MEMORY] and shape.gpus <= room[GPU_RESOURCE]


def reach_of(shapes: Iterable[Shape], pools: Sequence[ReplayPool]) -> Reach:
    admitting: dict[tuple[str, bool], list[ReplayPool]] = {}
    reach = {}
    for shape in shapes:
        if (key := (shape.placement, shape.gpus > 0)) not in admitting:
            admitting[key] = [
                pool
                for pool in pools
                if pool.spec.max_nodes and pool.is_meant_by(key[0]) and not pool.why_not(key[0], with_gpus=key[1])
            ]
        reach[shape] = [pool for pool in admitting[key] if holds(pool.room, shape)]
    return reach
