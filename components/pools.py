"""The system pool and workload pools, in a Cluster or on their own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pulumi
import pulumi_gcp as gcp

from .engine import LONG_TIMEOUTS, google_name, known_or_none, python_names, without_traceback
from .gke.clusters import ClusterFacts
from .gke.labels import POOL_LABEL, SYSTEM_POOL
from .lookups import look_up_cluster
from .planning.lone_pool import plan_lone_system_pool, plan_workload_pool
from .planning.placement import Placement
from .planning.plan import PoolsPlan
from .planning.pool_inputs import PoolPlan
from .planning.stack import checked_plan
from .settings.models import SystemPoolArgs, WorkloadPoolArgs

_LONGEST_NAME = 32  # GKE takes 40 characters, and auto-naming adds 8.
_FROM_THE_CLUSTER = ("nodeLocations", "networkConfig")  # Fields that a first plan may lack.


@dataclass(frozen=True)
class PlannedPool:
    """How a Cluster hands a pool its part of the plan."""

    first: PoolPlan  # From the settings alone.
    final: pulumi.Output[PoolPlan]  # With what Google says of an existing cluster.
    cluster: pulumi.Input[str]
    location: str
    project: pulumi.Input[str] | None
    node_account: pulumi.Input[str | None]
    inherits_account: bool = False


class _Pool(pulumi.ComponentResource):
    node_pool: gcp.container.NodePool

    def _make(self, name: str, pool: PlannedPool) -> None:
        inputs = pool.final.apply(lambda plan: _with_account(plan.inputs, pool.node_account))
        fields = python_names(gcp.container.NodePoolArgs, {*pool.first.inputs, *_FROM_THE_CLUSTER})
        keywords: dict[str, Any] = {
            keyword: inputs.apply(lambda given, field=field: given.get(field))  # type: ignore[misc]
            for field, keyword in fields.items()
        }
        # A resize by hand changes initialNodeCount, and the cluster's other pools may come and go.
        # A difference in either field would replace this pool.
        ignored = ["initialNodeCount", *(["nodeConfig.serviceAccount"] if pool.inherits_account else [])]
        self.node_pool = gcp.container.NodePool(
            google_name(name, _LONGEST_NAME),
            cluster=pool.cluster,
            location=pool.location,
            project=pool.project,
            **keywords,
            opts=pulumi.ResourceOptions(parent=self, ignore_changes=ignored, custom_timeouts=LONG_TIMEOUTS),
        )
        self.register_outputs({"name": self.node_pool.name})

    def _on_its_own(
        self,
        label: str,
        args: WorkloadPoolArgs | SystemPoolArgs,
        first: PoolsPlan,
        plan: Callable[[ClusterFacts], PoolsPlan],
    ) -> PlannedPool:
        def replan(found: dict[str, Any] | None) -> PoolsPlan:
            with without_traceback():
                final = plan(ClusterFacts.from_provider(found)) if found else first
            for warning in final.warnings:
                pulumi.log.warn(str(warning), self)
            return final

        final = known_or_none(look_up_cluster(args.cluster, args.location, args.project, self)).apply(replan)
        return PlannedPool(
            first.planned[label],
            final.apply(lambda pools: pools.planned[label]),
            args.cluster,
            args.location,
            args.project,
            final.apply(lambda pools: pools.cluster.node_account),
            inherits_account=args.node_service_account is None,
        )


class WorkloadPool(_Pool):
    """A tainted pool that scales from zero, on any GKE Standard cluster."""

    placement: Placement
    """What a pod needs to reach this pool."""

    def __init__(
        self,
        name: str,
        args: WorkloadPoolArgs | Mapping[str, Any] | PlannedPool,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        def plan(found: ClusterFacts | None) -> tuple[WorkloadPoolArgs, PoolsPlan]:
            return checked_plan(
                WorkloadPoolArgs,
                args,
                lambda pool: plan_workload_pool(pool.name or google_name(name, _LONGEST_NAME), pool, found),
                f"WorkloadPool {name}",
            )

        if isinstance(args, PlannedPool):
            super().__init__("gke-zero:index:WorkloadPool", name, None, opts)
            planned = args
        else:
            with without_traceback():
                settings, first = plan(None)
            super().__init__("gke-zero:index:WorkloadPool", name, None, opts)
            planned = self._on_its_own(next(iter(first.planned)), settings, first, lambda found: plan(found)[1])
        self.placement = Placement.of(planned.first.spec)
        self._make(name, planned)


class SystemPool(_Pool):
    """A small untainted pool, sized for the cluster's system pods."""

    node_selector: pulumi.Output[dict[str, str]]
    """For SystemWorkloads. A preview knows it, and `up` gives it once the pool is there."""
    max_nodes: pulumi.Output[int]

    def __init__(
        self,
        name: str,
        args: SystemPoolArgs | Mapping[str, Any] | PlannedPool,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        def plan(found: ClusterFacts | None) -> tuple[SystemPoolArgs, PoolsPlan]:
            return checked_plan(
                SystemPoolArgs, args, lambda pool: plan_lone_system_pool(pool, found), f"SystemPool {name}"
            )

        if isinstance(args, PlannedPool):
            super().__init__("gke-zero:index:SystemPool", name, None, opts)
            planned = args
        else:
            with without_traceback():
                settings, first = plan(None)
            super().__init__("gke-zero:index:SystemPool", name, None, opts)
            planned = self._on_its_own(SYSTEM_POOL, settings, first, lambda found: plan(found)[1])
        self._make(name, planned)
        self.node_selector = self.node_pool.urn.apply(lambda _: {POOL_LABEL: SYSTEM_POOL})
        self.max_nodes = planned.final.apply(lambda pool: pool.spec.max_nodes)


def _with_account(inputs: dict[str, Any], account: pulumi.Input[str | None]) -> dict[str, Any]:
    return {**inputs, "nodeConfig": {"serviceAccount": account, **inputs["nodeConfig"]}}
