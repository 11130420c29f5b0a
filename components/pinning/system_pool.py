"""Decides whether a pool suits the system pods, and which of a cluster's pools is the system pool.

The preview, `doctor` and `import` all ask here.
"""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from math import inf
from typing import NamedTuple

from ..gke import labels as keys
from ..gke.labels import Taint
from ..gke.system_workloads import Addons
from ..nodepool.model import Pool, Provisioning
from ..nodepool.node import gke_taints, node_taints
from .load import Demand


class Reason(Enum):
    """Why a pool does not suit the system pods. Only a taint is refused, since only that surely strands one."""

    WINDOWS = auto()
    GVISOR = auto()
    MACHINE_TAINT = auto()  # GKE adds it for the hardware, as for Arm or a GPU.
    CALICO_TAINT = auto()  # All of GKE's pods tolerate it but Calico's.
    TAINT = auto()
    INTERRUPTIBLE = auto()  # Spot, preemptible or flex-start.
    TOO_SMALL = auto()  # By our estimate, at its maximum, for the idle cluster.


class Objection(NamedTuple):
    reason: Reason
    taint: Taint | None = None


class Candidate(NamedTuple):
    """One of a cluster's pools, with what is known of its use."""

    pool: Pool
    is_available: bool  # It is sure to have a node, and the caller can use it.
    has_pins: bool = False
    system_pods: int = 0


# The first that applies to a taint gives the reason.
_TAINT_RULES: tuple[tuple[Reason, Callable[[Taint, Pool], bool]], ...] = (
    (Reason.WINDOWS, lambda taint, pool: taint == keys.WINDOWS_TAINT and pool.windows),
    (Reason.GVISOR, lambda taint, pool: taint == keys.GVISOR_TAINT and pool.gvisor),
    (Reason.MACHINE_TAINT, lambda taint, pool: taint in gke_taints(pool)),
    (Reason.CALICO_TAINT, lambda taint, _: taint.key == keys.MANAGED_COMPONENTS_KEY),
    (Reason.TAINT, lambda *_: True),
)


def objections(pool: Pool, idle: Demand) -> Iterator[Objection]:
    """Everything against running the system pods on the pool, the gravest first."""
    for taint in node_taints(pool):
        reason = next(reason for reason, applies in _TAINT_RULES if applies(taint, pool))
        if taint.repels and (reason is not Reason.CALICO_TAINT or idle.addons.calico):
            yield Objection(reason, taint)
    if pool.provisioning is not Provisioning.ON_DEMAND:
        yield Objection(Reason.INTERRUPTIBLE)
    if not idle.fits_on(pool):
        yield Objection(Reason.TOO_SMALL)


def objections_to(candidate: Candidate, every: Sequence[Candidate], addons: Addons) -> list[Objection]:
    """The objections to one of a cluster's pools, with the others at their minimums."""
    return [*objections(candidate.pool, Demand.idle(addons, [each.pool for each in every if each is not candidate]))]


def likely_system_pool(every: Sequence[Candidate], addons: Addons) -> Candidate | None:
    """Picks the pool that the system pods are meant for. None if no pool suits them.

    Of two that are otherwise alike it takes the smaller machine, so that pins do not hold a large node.
    """
    ranked = []
    for each in filter(lambda each: each.is_available, every):
        pool, node, found = each.pool, each.pool.allocatable(), objections_to(each, every, addons)
        reasons = {objection.reason for objection in found}
        if any(objection.taint for objection in found) or (Reason.INTERRUPTIBLE in reasons and not each.has_pins):
            continue
        merit = (
            each.has_pins,
            pool.min_nodes > 0,
            pool.max_pods > 16,  # GKE's DaemonSets may take that many.
            keys.is_named_like_a_system_pool(pool.gke_name or pool.name),
            Reason.TOO_SMALL not in reasons,
            -(node.cpu_milli if node else inf),
            each.system_pods,
            pool.min_nodes,
        )
        ranked.append((merit, each))
    return max(ranked, key=lambda entry: entry[0])[1] if ranked else None
