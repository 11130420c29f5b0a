"""What comes off an adopted pool when it leaves the stack."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from ...gke.labels import ADOPTED_BY_LABEL, COMPUTE_CLASS_LABEL, GKE_POOL_LABEL, POOL_LABEL, SYSTEM_POOL
from ...kube.objects import Pod
from ...kube.snapshot import Snapshot
from ...nodepool.model import Pool
from ...nodepool.placement import NO_AUTO_PROVISIONING_LABEL
from .pods import as_written, live_pods

OUR_KEYS = (POOL_LABEL, NO_AUTO_PROVISIONING_LABEL, COMPUTE_CLASS_LABEL)
"""Those of the labels and taints that we may add to an adopted pool, beside its owner's mark."""


def released(pool: Pool, added: Collection[str], cluster: Snapshot | None, others: Iterable[Pool]) -> Pool:
    """The pool without what we added, which `added` gives by key.

    A label stays while pods select it, and where `cluster` could not be read. No pod needs a taint to run.
    """
    ours = {key: value for key, value in pool.labels.items() if key in added}
    needed = ours.keys() if cluster is None else _selected(ours, _pods_that_need(pool, cluster))
    if pool.name == SYSTEM_POOL and any(other.name == SYSTEM_POOL for other in others):
        needed -= {POOL_LABEL}  # Pins mean the other pool.
    labels = {key: value for key, value in pool.labels.items() if key not in {*ours, ADOPTED_BY_LABEL} - needed}
    return replace(
        pool,
        # With our label and no mark, its name alone would say whether we made it.
        labels=labels | ({ADOPTED_BY_LABEL: ""} if POOL_LABEL in labels else {}),
        taints=tuple(each for each in pool.taints if not (each.key == COMPUTE_CLASS_LABEL and each.key in added)),
    )


def _pods_that_need(pool: Pool, cluster: Snapshot) -> list[Pod]:
    """Those that run on the pool, or wait for any node."""
    nodes = {node.name for node in cluster.nodes if node.metadata.labels.get(GKE_POOL_LABEL) == pool.gke_name}
    there = (pod for pod in live_pods(cluster.pods) if pod.spec.node_name in nodes or not pod.spec.node_name)
    return [as_written(pod, cluster.workloads.get(pod.workload), None) for pod in there]


def _selected(labels: Mapping[str, str], pods: Sequence[Pod]) -> set[str]:
    keys = {key for pod in pods for key, _ in labels.items() & pod.spec.node_selector.items()}
    affinities = filter(None, (pod.spec.affinity.node_affinity.required for pod in pods))
    rules = (rule for affinity in affinities for rule in affinity.requirements() if rule.key in labels)
    return keys | {rule.key for rule in rules if rule.accepts(labels[rule.key]) and not rule.accepts(None)}
