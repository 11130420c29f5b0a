"""Diagnoses a cluster's stuck nodes, Pending pods and pools."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from ...kube.snapshot import Snapshot
from ...simulation.cluster_pools import ClusterName, DescribedPool
from ...simulation.drain import Pdbs
from ...simulation.scale_down import DEFAULT_THRESHOLD, Verdict, autoscalers_view, judge_nodes
from ..stack_files import for_this_project
from .inventory import Inventory
from .node_states import NodeJudge, pool_entries
from .not_checked import unknown_pools, unread_events, unread_kinds
from .pending_pods import pending_entries
from .pool_findings import pool_problems, taint_advice
from .report import Advice, Diagnosis, NodeState, OverlapEntry
from .stack_file import pin_cure


def diagnose(
    snapshot: Snapshot,
    now: datetime,
    pools: Sequence[DescribedPool] = (),
    threshold: float = DEFAULT_THRESHOLD,
    cluster: ClusterName | None = None,
) -> Diagnosis:
    inventory, scheduler, pdbs = Inventory(snapshot, pools, cluster), autoscalers_view(snapshot), Pdbs(snapshot)
    groups = [group for own in inventory.groups.values() for group in own]
    verdicts = judge_nodes(snapshot, now, groups, threshold=threshold, scheduler=scheduler, pdbs=pdbs)
    nodes = list(map(NodeJudge(snapshot, inventory, pdbs, now, threshold).entry, verdicts))
    stuck = [verdict for verdict, node in zip(verdicts, nodes, strict=True) if node.state is NodeState.STUCK]
    pending = pending_entries(snapshot, inventory, scheduler, now)
    problems = list(pool_problems(inventory, now))
    overlaps = _overlapping_pdbs(verdicts, pdbs) if pdbs.overlap() else []
    pins = pin_cure(stuck, snapshot, inventory, scheduler)
    return Diagnosis(
        now=now,
        findings=len(stuck) + sum(entry.finding for entry in pending) + len(problems) + len(overlaps),
        pools=pool_entries(nodes, inventory),
        nodes=nodes,
        pending=pending,
        pool_problems=problems,
        overlapping_budgets=overlaps,
        advice=[each for each in (taint_advice(stuck, inventory), pins.advice, _source(pools)) if each],
        stack_file=pins.stack_file and for_this_project(pins.stack_file),
        not_checked=[
            *unread_kinds(snapshot),
            *unread_events(snapshot, bool(pending)),
            *unknown_pools(inventory, bool(pending)),
        ],
        cannot_tell=snapshot.why_pods_are_missing,
    )


def _source(pools: Sequence[DescribedPool]) -> Advice | None:
    files = dict.fromkeys(pool.found_in for pool in pools if pool.found_in)
    message = f"Pools at zero were read from {' and '.join(files)}. To name the file yourself, use --pools."
    return Advice(message, []) if files else None


def _overlapping_pdbs(verdicts: Sequence[Verdict], pdbs: Pdbs) -> list[OverlapEntry]:
    """Pods under several PDBs. The autoscaler picks their nodes, and then every eviction is refused."""
    pods: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for verdict in verdicts:
        for pod in verdict.ordinary_pods:
            if len(selecting := pdbs.selecting(pod)) > 1:
                pods[tuple(sorted(pdb.key for pdb in selecting))].append(pod.key)
    fix = "Delete all but one of the PDBs, or narrow their selectors."
    return [OverlapEntry(list(keys), sorted(pods[keys]), fix) for keys in sorted(pods)]
