"""Says on which pools a DaemonSet runs, and finds those where work runs without it."""

import json
from collections.abc import Mapping

from ...gke.labels import WINDOWS_TAINT
from ...kube.objects import Pod
from ...simulation.misfits import SELECTOR_RULES
from ..findings import Finding
from .idle_cluster import IdleCluster


def daemon_set_coverage(pod: Pod, cluster: IdleCluster, working: Mapping[str, str]) -> tuple[list[Finding], str]:
    """The findings and the note. `working` has a workload for each pool on which one runs."""
    (options,) = cluster.options([pod])
    selected = {
        each.template.pool: each.template.node
        for each in options
        if not any(m.rule in SELECTOR_RULES for m in each.misfits)
    }
    barring = {pool: pod.spec.repelled_by(selected[pool].spec.taints) for pool in cluster.pools if pool in selected}
    reached = ", ".join(pool for pool in barring if not barring[pool])
    note = f"wakes nothing, and runs on the nodes of {reached or 'no pool'}"
    barring = {pool: taints for pool, taints in barring.items() if taints and WINDOWS_TAINT not in taints}
    if barring:
        note += f". It does not tolerate the taints of {', '.join(barring)}"
    missed = [pool for pool in barring if pool in working and pool != cluster.system_pool]
    if not missed:
        return [], note
    keys = dict.fromkeys(taint.key for pool in missed for taint in barring[pool])
    tolerations = ", ".join(f"{{key: {json.dumps(key)}, operator: Exists}}" for key in keys)
    message = f"It will not run on {' or '.join(missed)}, where {working[missed[0]]} does."
    fix = f"Add to its tolerations: {tolerations}. If it is not meant for those nodes, give it a nodeSelector."
    return [Finding(message, fix, "daemon-set")], note
