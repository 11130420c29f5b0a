"""Chooses one PDB for each kube-system workload, and never two on a pod, which would block eviction."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ..kube.objects import DaemonSet, Pod, PodDisruptionBudget, Workload
from ..kube.selectors import LabelSelector, Requirement
from ..kube.snapshot import Snapshot

Labels = Mapping[str, str]

_VERSION = "version"


@dataclass(frozen=True)
class PlannedPdb:
    name: str
    selector: LabelSelector | None  # None until the cluster exists.


@dataclass
class PdbChoice:
    pdbs: list[PlannedPdb] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def choose_pdbs(
    workloads: Sequence[Workload],
    wanted: Callable[[Workload], bool],
    namespace: Snapshot,
    is_ours: Callable[[PodDisruptionBudget], bool],
) -> PdbChoice:
    """Chooses the PDBs to create. `workloads` are all of kube-system's. `namespace` has its PDBs, DaemonSets and pods.

    Each PDB selects one set of pod labels and no other. Workloads with the very same labels share one.
    """
    choice = PdbChoice()
    foreign = [pdb for pdb in namespace.all(PodDisruptionBudget) if not is_ours(pdb)]
    # Kubernetes cannot count such pods for maxUnavailable, and the PDB would then allow nothing.
    uncountable = [_labels(daemon_set) for daemon_set in namespace.all(DaemonSet)]
    uncountable += [pod.metadata.labels for pod in namespace.pods if not (pod.is_finished or pod.is_replicated)]
    everyone = _distinct([*map(_labels, workloads), *uncountable])
    covered: list[Labels] = []
    for workload in sorted(filter(wanted, workloads), key=lambda each: (each.name, each.kind)):
        labels = _labels(workload)
        theirs = _selecting(foreign, workload, namespace.pods)
        if len(theirs) > 1:
            names = " and ".join(theirs)
            choice.warnings.append(f"{workload.key} is under the PDBs {names}, so it cannot be evicted. Delete one.")
        if theirs or labels in covered:
            continue
        if labels in uncountable:
            choice.warnings.append(f"{workload.key} gets no PDB: other pods have the same labels. Add one of its own.")
            continue
        covered.append(labels)
        name, selector = _selector(workload, [other for other in everyone if other != labels])
        taken = {pdb.name for pdb in choice.pdbs} | {each.name for each in workloads if each is not workload}
        unique = name if name not in taken else f"{workload.name}-{workload.kind.lower()}"
        choice.pdbs.append(PlannedPdb(unique, selector))
    return choice


def pdb_spec(selector: LabelSelector | None) -> dict[str, Any]:
    """The spec of one of our PDBs, as a manifest spells it."""
    spec: dict[str, Any] = {"maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow"}
    if selector is None:
        return spec
    expressions = [
        {key: value for key, value in msgspec.to_builtins(expression).items() if value}
        for expression in selector.match_expressions
    ]
    parts = {"matchLabels": selector.match_labels, "matchExpressions": expressions}
    return spec | {"selector": {key: value for key, value in parts.items() if value}}


def _labels(workload: Workload) -> Labels:
    return workload.spec.template.metadata.labels


def _distinct(label_sets: Iterable[Labels]) -> list[Labels]:
    """Each set of labels once, in a fixed order, so that the same cluster always gives the same selectors."""
    return [dict(items) for items in sorted({tuple(sorted(labels.items())) for labels in label_sets})]


def _selecting(pdbs: Iterable[PodDisruptionBudget], workload: Workload, pods: Iterable[Pod]) -> list[str]:
    """The names of the PDBs over the workload. Running pods count too, since only they may have the label."""
    own = [workload.new_pod(workload.name)]
    running = (pod for pod in pods if pod.workload == workload.full_name)
    own += [pod for pod in running if _labels(workload).items() <= pod.metadata.labels.items()]
    return max(([pdb.name for pdb in pdbs if pdb.selects(pod)] for pod in own), key=len)


def _selector(workload: Workload, others: Sequence[Labels]) -> tuple[str, LabelSelector]:
    own, labels = workload.spec.selector or LabelSelector(), _labels(workload)
    # GKE renames metrics-server with each version. Without the version, one PDB serves them all.
    unversioned = LabelSelector(
        {key: value for key, value in own.match_labels.items() if key != _VERSION}, own.match_expressions
    )
    if _VERSION in own.match_labels and unversioned.requirements() and not any(map(unversioned.matches, others)):
        return re.sub(r"-v[0-9][-0-9a-z.]*$", "", workload.name), unversioned
    for other in others:
        if own.matches(other):
            key = min(key for key in {*labels, *other} if labels.get(key) != other.get(key))
            if key in labels:
                own = LabelSelector({**own.match_labels, key: labels[key]}, own.match_expressions)
            else:
                own = LabelSelector(own.match_labels, (*own.match_expressions, Requirement(key, "DoesNotExist")))
    return workload.name, own
