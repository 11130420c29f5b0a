"""Explains why pods of a workload would stay Pending."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from ...common.text import counted, did_you_mean
from ...gke.labels import GKE_POOL_LABEL, GVISOR_TAINT, POOL_LABEL
from ...kube.objects import ComputeClass, Pod
from ...plan.cluster import Plan
from ...simulation.cluster_pools import ClusterPools, DescribedPool
from ...simulation.compute_classes import class_named_by
from ...simulation.drain import is_expendable
from ...simulation.misfits import Rule
from ...simulation.scale_up import Option
from ..findings import Finding
from ..scale_up_findings import ScaleUpExplainer, too_low_a_priority
from .idle_cluster import IdleCluster
from .workloads import Declared


def why_pending(left: Mapping[Declared, int], plan: Plan, cluster: IdleCluster) -> dict[Declared, tuple[Finding, bool]]:
    """For each workload with so many pods left, the finding and whether it is sure."""
    makes_pools = plan.cluster.limits is not None
    pools = ClusterPools(
        cluster.snapshot, [DescribedPool(p, auto_provisioning=makes_pools) for p in cluster.pools.values()]
    )
    explainer = ScaleUpExplainer(cluster.snapshot, pools, cluster.scheduler, datetime.now(UTC))

    def explained(workload: Declared, options: Sequence[Option]) -> tuple[Finding, bool]:
        pod, count = workload.pod, workload.count
        if missing := missing_target(pod, plan, cluster):
            return missing, True
        answer = too_low_a_priority(pod) if is_expendable(pod) else explainer.explain(pod, options)
        fix = answer.fix
        misfits = next((each.misfits for each in options if each.template.pool == answer.pool), ())
        if answer.pool in plan.pools and any(each.rule in (Rule.TAINT, Rule.NODE_SELECTOR) for each in misfits):
            fix += f" `gke-zero placement {answer.pool}` prints what reaches that pool."
        if not answer.is_problem:
            return Finding(answer.message, fix, "pending"), False
        some = "It" if left[workload] == count else f"{counted(left[workload], 'pod')} of {count:,}"
        return Finding(f"{some} would stay Pending. {answer.message}", fix, "pending"), True

    options = cluster.options([each.pod for each in left])
    return {each: explained(each, own) for each, own in zip(left, options, strict=True)}


def missing_target(pod: Pod, plan: Plan, cluster: IdleCluster) -> Finding | None:
    """The finding for a pod that selects a class or a pool that the stack lacks."""

    def lacking(what: str, fix: str) -> Finding:
        return Finding(f"It would get no node: the stack has no {what}.", fix.strip(), "pending")

    name = class_named_by(pod)
    classes = [each.name for each in cluster.snapshot.all(ComputeClass)]
    if name and name not in classes and not name.startswith("autopilot"):  # GKE has such classes built in.
        fix = f" Add it under `classes`, or put its manifest in the input. There are: {', '.join(classes) or 'none'}."
        return lacking(f"class {name}", did_you_mean(name, classes) or fix)
    has_sandbox = plan.cluster.limits or any(pool.runtime_class for pool in cluster.pools.values())
    if pod.spec.runtime_class_name == GVISOR_TAINT.value and not has_sandbox:
        fix = "Add a pool with `sandbox: gvisor`, or remove runtimeClassName."
        return lacking("sandbox pool, which the RuntimeClass gvisor selects", fix)
    gke_names = {str(pool.gke_name) for pool in cluster.pools.values()}
    for key, names in ((POOL_LABEL, cluster.pools.keys()), (GKE_POOL_LABEL, gke_names)):
        if (name := pod.spec.node_selector.get(key)) is None or name in names:
            continue
        if name in cluster.pools:
            fix = f"GKE's name for {name} is generated. Select it as `gke-zero placement {name}` prints."
            return lacking(f"pool that GKE calls {name}", fix)
        fix = f"Add it under `pools`, or correct the selector. There are: {', '.join(cluster.pools)}."
        return lacking(f"pool {name}", did_you_mean(name, cluster.pools) or fix)
    return None
