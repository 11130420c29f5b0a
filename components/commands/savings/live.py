"""Finds the cluster, its pools and its stack file, and reads its history."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from kubernetes.config import list_kube_config_contexts

from ...common.errors import ClusterError, InputError
from ...common.reading import name_of
from ...common.text import plain
from ...gke.ids import cluster_in_path
from ...gke.labels import SYSTEM_POOL, WARM_NAMESPACE
from ...kube.gke_api import GkeApi
from ...nodepool.model import Pool
from ...nodepool.provider import from_api
from ...plan.alerts import namespaces_without_work
from ...plan.cluster import Plan
from ...simulation.cluster_pools import ClusterName
from ..output import progress_line
from ..stack_files import stack_files_in
from .history import History, history_of
from .monitoring import MonitoringApi, read_metrics
from .stack import Stack

_PATIENCE_SECONDS = 120.0
_LAG = timedelta(minutes=5)  # A sample can take four minutes to show.


class LiveCluster:
    def __init__(self, kubeconfig: str | None, context: str | None, path: str | None) -> None:
        gke = GkeApi.from_file(kubeconfig, context, _PATIENCE_SECONDS)
        self.name = _name(context or list_kube_config_contexts(kubeconfig)[1]["name"], path)
        self._monitoring = MonitoringApi.from_file(kubeconfig, context, _PATIENCE_SECONDS)
        path = "projects/{}/locations/{}/clusters/{}".format(*self.name)
        self._pools = [(from_api(each), each.get("instanceGroupUrls", [])) for each in gke.node_pools(path)]
        if not self._pools:
            raise ClusterError(f"GKE lists no node pool for {plain(path)}. Check that it exists, and is Standard.")

    def stack_here(self) -> Stack | None:
        """The stack file in this folder that describes the cluster."""
        found = []
        for file in stack_files_in(Path()):
            try:
                stack = Stack.read(file)
            except InputError:  # Nobody asked for this file, and `gke-zero check` reports on it.
                continue
            found += [stack] if self._is_described_by(stack) else []
        named = [stack for stack in found if stack.plan.cluster_name] or found
        if len(named) > 1:
            files = " or ".join(name_of(stack.file.path) for stack in named)
            raise InputError(f"{plain(self.name.cluster)} could be the cluster of {files}. Choose one with --stack.")
        return next(iter(named), None)

    def history(self, days: int, plan: Plan | None) -> History:
        seconds = days * 86400
        origin = datetime.now(UTC).replace(second=0, microsecond=0) - _LAG - timedelta(seconds=seconds)
        ignored = [WARM_NAMESPACE, *(namespaces_without_work(plan.settings) if plan else ())]
        with progress_line() as show:

            def progress(share: float) -> None:
                show(f"Reading the metrics of {plain(self.name.cluster)}: {share:.0%}")

            metrics = read_metrics(self._monitoring, self.name, ignored, origin, seconds, progress)
        if not metrics.node_cores:
            raise ClusterError(
                f"Cloud Monitoring has no metric of a node of {plain(self.name.cluster)} in that time. "
                "Check that the cluster's monitoring has SYSTEM_COMPONENTS."
            )
        return history_of(metrics, [(_as_in(plan, pool), groups) for pool, groups in self._pools], origin, seconds)

    def _is_described_by(self, stack: Stack) -> bool:
        plan = stack.plan
        if plan.location != self.name.location:
            return False
        if plan.cluster_name:
            return plan.cluster_name == self.name.cluster
        ours = {pool.name for pool, _ in self._pools if pool.is_made_by_us}
        return ours == {SYSTEM_POOL, *plan.pools}


def _name(context: str, path: str | None) -> ClusterName:
    if path is None and (name := ClusterName.of_context(context)):
        return name
    if path and (parts := cluster_in_path(path)):
        return ClusterName(*parts)
    cause = (
        f"--cluster: {plain(path)} is no cluster's path" if path else f"{plain(context)} is not a context of gcloud's"
    )
    raise InputError(f"{cause}. Name the cluster as --cluster projects/PROJECT/locations/LOCATION/clusters/NAME.")


def _as_in(plan: Plan | None, pool: Pool) -> Pool:
    """The live pool with the name and the stated price that it has in the stack."""
    name = plan.adopted.get(str(pool.gke_name), pool.name) if plan else pool.name
    planned = plan.planned.get(name) if plan else None
    return replace(pool, name=name, hourly_price=planned.spec.hourly_price if planned else None)
