"""What a diagnosis holds. `--json` prints these as they are, in camelCase."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from msgspec import Struct, field


class Entry(Struct, rename="camel", frozen=True):
    pass


class BlockerEntry(Entry, frozen=True):
    reason: str
    pod: str | None
    workload: str | None
    message: str
    fix: str
    expires: datetime | None = None


class NodeState(StrEnum):
    STUCK = "stuck"
    REMOVABLE = "removable"
    BUSY = "busy"
    AT_MINIMUM = "at minimum"
    SYSTEM = "needed by system pods"


class NodeEntry(Entry, frozen=True):
    name: str
    pool: str
    zone: str
    state: NodeState
    utilization: float
    removable: bool
    empty: bool
    """It holds only DaemonSet and static pods."""
    idle: bool
    monthly: float | None
    blockers: list[BlockerEntry]
    notes: list[str]
    """For a node that nothing blocks, what else can keep it."""


class LimitEntry(Entry, frozen=True):
    zone: str | None
    min_nodes: int
    max_nodes: int
    autoscales: bool


class PoolEntry(Entry, frozen=True):
    name: str
    nodes: int
    limits: list[LimitEntry]
    states: dict[NodeState, int]
    held_by: dict[str, int]
    """For each reason, how many stuck nodes have it."""
    idle_nodes: int
    idle_monthly: float | None


class PendingEntry(Entry, frozen=True):
    pod: str
    workload: str | None
    finding: bool
    wakes: bool
    pool: str | None
    """The pool that would take the pod, or else the nearest."""
    reason: str | None
    missing: Sequence[str]
    message: str
    fix: str


class OverlapEntry(Entry, frozen=True):
    budgets: list[str]
    pods: list[str]
    fix: str


class Gap(Entry, frozen=True):
    kind: str
    message: str


class Diagnosis(Entry, frozen=True):
    now: datetime
    findings: int
    pools: list[PoolEntry]
    nodes: list[NodeEntry]
    pending: list[PendingEntry]
    overlapping_budgets: list[OverlapEntry]
    stack_file: str | None
    not_checked: list[Gap]


class PodOnNode(Entry, frozen=True):
    pod: str
    source: str = field(name="from")


class Move(PodOnNode, frozen=True):
    to: str


class Remark(PodOnNode, frozen=True):
    message: str


class UnplacedEntry(Remark, frozen=True):
    nearest: str | None
    short: dict[str, int]
    fix: str


class Removal(Entry, frozen=True):
    nodes: list[str]
    fits: bool
    short: dict[str, int]
    moves: list[Move]
    unplaced: list[UnplacedEntry]
    stays: list[PodOnNode]
    not_recreated: list[Remark]
    eviction_refused: list[Remark]
    warnings: list[str]
    not_checked: list[Gap]

    @property
    def findings(self) -> int:
        return len(self.unplaced) + len(self.not_recreated) + len(self.eviction_refused)
