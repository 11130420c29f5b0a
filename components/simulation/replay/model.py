"""What a replay takes and gives. Times are seconds from its start."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from math import ceil
from typing import NamedTuple

Span = tuple[float, float]


class Shape(NamedTuple):
    """What a pod requests, and where it may run."""

    cpu: int  # Millicores.
    memory: int  # Bytes.
    gpus: int = 0  # Or TPU chips.
    placement: str = ""  # A pool, a class or key=value. Empty is any workload pool.


class Job(NamedTuple):
    start: float
    duration: float
    shape: Shape
    evictable: bool = True
    name: str = ""


@dataclass(frozen=True)
class Jobs:
    in_order: Sequence[Job]  # By their start.
    origin: datetime  # The moment of second 0.
    already_running: int = 0  # The first so many were running at second 0, so their waits do not count.

    def only(self, keeps: Callable[[Shape], bool]) -> "Jobs":
        running = sum(keeps(job.shape) for job in self.in_order[: self.already_running])
        return Jobs([job for job in self.in_order if keeps(job.shape)], self.origin, running)


@dataclass(frozen=True)
class Assumptions:
    boot_seconds: float
    scale_down_delay_seconds: float
    delay_after_add_seconds: float
    threshold: float


@dataclass
class PoolUse:
    """When a pool had nodes. Each span is of one node."""

    nodes: list[Span] = field(default_factory=list)
    idle: list[Span] = field(default_factory=list)  # Ready, with none of the user's pods.
    unknown: list[Span] = field(default_factory=list)  # With no data on its pods.


@dataclass(frozen=True)
class Outcome:
    pools: Mapping[str, PoolUse]
    waits: Sequence[float]  # Of each job until its first start, shortest first.
    evictions: int
    end: float

    @property
    def waited_share(self) -> float:
        return sum(wait > 0 for wait in self.waits) / (len(self.waits) or 1)

    @property
    def mean_wait(self) -> float:
        return sum(self.waits) / (len(self.waits) or 1)

    @property
    def p95_wait(self) -> float:
        """By nearest rank."""
        return self.waits[ceil(0.95 * len(self.waits)) - 1] if self.waits else 0.0


def hours_of(spans: Sequence[Span]) -> float:
    return sum(end - start for start, end in spans) / 3600
