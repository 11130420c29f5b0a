"""Finds what in a manifest would stop the autoscaler from removing its nodes."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from math import ceil

from msgspec.structs import replace

from ...kube.objects import PdbStatus, PodDisruptionBudget
from ...kube.snapshot import Snapshot
from ...pinning.room import pods_in
from ...simulation.drain import SAFE_TO_EVICT, Behaviour, Blocker, DrainRules, Pdbs, Reason
from ...simulation.idle_pods import is_placeholder, is_sidecar
from ..findings import Finding
from .workloads import Declared


class Holds:
    def __init__(self, workloads: Sequence[Declared], pdbs: Iterable[PodDisruptionBudget]) -> None:
        snapshot = Snapshot(_when_healthy(pdb, workloads) for pdb in pdbs)
        self._pdbs = Pdbs(snapshot)
        self._rules = DrainRules(snapshot, datetime.now(UTC), Behaviour.of([]), self._pdbs)

    def of(self, workload: Declared) -> Iterator[Finding]:
        """What would keep this workload's nodes. A pod that ends lets its node go, whatever would stop its eviction."""
        pod = workload.pod
        if is_placeholder(pod) and not workload.ends:
            fix = "Give the pool warm hours in its place, which end."
            yield Finding("It is a placeholder, so it keeps its nodes at all hours.", fix, "placeholder")
        if workload.ends:
            names = [each.name for each in pod.spec.containers]
            if (sidecars := [name for name in names if is_sidecar(pod, name)]) and sidecars != names:
                message = f"Its sidecar {sidecars[0]} may run on after the work, so that the pod never completes."
                yield Finding(message, "Make it an init container with restartPolicy: Always.", "sidecar")
            return
        pdbs = self._pdbs.selecting(pod)
        if len(pdbs) > 1:
            message = f"It is under the PDBs {' and '.join(each.name for each in pdbs)}, so it cannot be evicted."
            yield Finding(message, "Keep one of them, or narrow their selectors.", "budgets")
        for pdb in (each for each in pdbs if each.status.disruptions_allowed < 1):
            message = f"The PDB {pdb.name} allows no eviction, so its nodes can never be packed or removed."
            yield Finding(message, "Use maxUnavailable: 1, or run more pods than minAvailable.", "budget")
        if not workload.fewest and workload.most != 0:  # What scales it takes its pods away.
            return
        outcome = self._rules.judge(pod)
        if isinstance(outcome, Blocker) and outcome.reason is Reason.NOT_SAFE:
            message = "It is annotated as not safe to evict, and never ends, so it keeps whichever node it gets."
            yield Finding(message, f"If it can be restarted, remove {SAFE_TO_EVICT}.", "not-safe-to-evict")
        # The autoscaler evicts no pod of an operator's own kind either, but nothing else would be safe for those.
        elif isinstance(outcome, Blocker) and outcome.reason is Reason.NO_CONTROLLER and not pod.controller:
            message = "No controller would recreate it, so the autoscaler never evicts it."
            yield Finding(message, "Make it a Deployment or a Job.", "no-controller")


def _when_healthy(pdb: PodDisruptionBudget, workloads: Sequence[Declared]) -> PodDisruptionBudget:
    """The PDB with its status once its pods are Ready, and any HorizontalPodAutoscaler is at its minimum."""
    pods, spec = sum(each.fewest for each in workloads if pdb.selects(each.pod)), pdb.spec
    if spec.max_unavailable is not None:
        allowed = ceil(pods_in(spec.max_unavailable, pods))
    else:
        allowed = pods - ceil(pods_in(spec.min_available, pods))
    return replace(pdb, status=PdbStatus(allowed if pods else 1, pods, pods - allowed, pods))
