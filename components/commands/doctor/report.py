"""The types of doctor's reports, which are also the shape of `--json`."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from msgspec import field

from ...simulation.drain import Reason
from ...simulation.idle_pods import HoldReason
from ..findings import Entry, Finding


class BlockerEntry(Entry, frozen=True):
    reason: Reason | HoldReason
    pod: str | None
    workload: str | None
    message: str
    fix: str
    expires: datetime | None = None
    detail: str = ""
    """The end of `message`, which is about this case alone."""
    command: str | None = None
    """The end of `fix`, if that is a command."""


class WorkEntry(Entry, frozen=True):
    pod: str
    workload: str | None
    since: datetime | None
    waiting: str | None = None
    """Why it does not run yet."""


class NodeState(StrEnum):
    STUCK = "stuck"
    REMOVABLE = "removable"
    IN_USE = "in use"
    BUSY = "busy"
    AT_MINIMUM = "at minimum"
    WARM = "kept warm"
    SYSTEM = "needed by system pods"
    STANDBY = "on standby"
    SUSPENDED = "suspended"
    UNKNOWN = "not known"


class NodeEntry(Entry, frozen=True):
    name: str
    pool: str
    zone: str
    created: datetime | None
    state: NodeState
    utilization: float
    removable: bool
    empty: bool
    """It holds only DaemonSet and static pods."""
    idle: bool
    monthly: float | None
    blockers: list[BlockerEntry]
    """The autoscaler's reasons."""
    holds: list[BlockerEntry]
    """Causes that the autoscaler does not report: pods that do no work, and evictions that the API refuses."""
    work: list[WorkEntry]
    """The user's running pods, unless the node is busy."""
    notes: list[str]
    """For a node that nothing blocks, what else can keep it."""

    @property
    def causes(self) -> list[BlockerEntry]:
        """The holds, and the blockers that do not merely follow from an idle pod."""
        idle = {hold.pod for hold in self.holds if hold.pod and hold.reason is not HoldReason.EVICTION_REFUSED}
        follows = (each for each in self.blockers if each.pod in idle or (idle and each.reason is Reason.UTILIZATION))
        hidden = set(follows)
        return [*self.holds, *(each for each in self.blockers if each not in hidden)]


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
    max_in_all_zones: int | None = None
    """The limit that its zones share, where its description has one."""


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
    cannot_tell: bool
    """Something that is not simulated may wake a pool after all."""
    since: datetime | None
    """When the scheduler first found it Unschedulable."""
    detail: str
    """The end of `message`: how long it has waited, and what the scheduler and the autoscaler said."""


class Advice(Entry, frozen=True):
    message: str
    commands: list[str]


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
    pool_problems: list[Finding]
    overlapping_budgets: list[OverlapEntry]
    advice: list[Advice]
    stack_file: str | None
    not_checked: list[Gap]
    cannot_tell: str | None
    """Why the dump seems to lack pods, in which case nodes may be busier than they look."""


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
    cannot_tell: str | None
    """Why the dump seems to lack pods, in which case `fits` is false even if those that it has would fit."""

    @property
    def findings(self) -> int:
        return len(self.unplaced) + len(self.not_recreated) + len(self.eviction_refused) + bool(self.cannot_tell)
