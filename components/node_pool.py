"""The system pool and workload pools, in a Cluster or on their own."""

from collections.abc import Callable
from typing import Any

import pulumi
import pulumi_gcp as gcp

from .infra.names import LONGEST_GKE_NAME, google_name
from .infra.node_pool import PoolContext, lone_pool_context, make_node_pool
from .infra.outputs import refuse_import, without_traceback
from .infra.pool_safety import deletable_cluster_behind
from .nodepool.cluster import ClusterFacts
from .nodepool.placement import Placement
from .plan.cluster import PoolSet
from .plan.stack import checked_plan, plan_lone_system_pool, plan_lone_workload_pool
from .providers.warm_hours import WarmHours
from .settings.dicts import SystemPoolArgsDict, WorkloadPoolArgsDict
from .settings.models import SystemPoolArgs, WorkloadPoolArgs


class _Pool(pulumi.ComponentResource):
    node_pool: gcp.container.NodePool

    def _register_alone(
        self,
        kind: str,
        name: str,
        args: object,
        opts: pulumi.ResourceOptions | None,
        model: type[WorkloadPoolArgs | SystemPoolArgs],
        plan: Callable[[Any, ClusterFacts | None], PoolSet],
    ) -> PoolContext:
        def checked(found: ClusterFacts | None) -> tuple[WorkloadPoolArgs | SystemPoolArgs, PoolSet]:
            with without_traceback():
                return checked_plan(model, args, lambda settings: plan(settings, found), f"{kind} {name}")

        refuse_import(f"{kind} {name}", opts)
        settings, first = checked(None)  # Before any resource, this one included.
        self._register(kind, name, opts)
        return lone_pool_context(name, settings, first, lambda found: checked(found)[1], self)

    def _register(self, kind: str, name: str, opts: pulumi.ResourceOptions | None) -> None:
        super().__init__(f"gke-zero:index:{kind}", name, None, opts)

    def _make_node_pool(self, name: str, pool: PoolContext) -> None:
        self._context, self.node_pool = pool, make_node_pool(name, pool, self)
        self.register_outputs({"name": self.node_pool.name})


class WorkloadPool(_Pool):
    """A tainted pool that scales from zero, on any GKE Standard cluster."""

    placement: Placement
    """What a pod needs to reach this pool."""

    def __init__(
        self, name: str, args: WorkloadPoolArgs | WorkloadPoolArgsDict, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        def plan(settings: WorkloadPoolArgs, found: ClusterFacts | None) -> PoolSet:
            return plan_lone_workload_pool(settings.name or google_name(name, LONGEST_GKE_NAME), settings, found)

        self._make_children(name, self._register_alone("WorkloadPool", name, args, opts, WorkloadPoolArgs, plan))

    def _make_children(self, name: str, pool: PoolContext) -> None:
        self._make_node_pool(name, pool)
        planned = pool.first
        self.placement = Placement.of(planned.spec)
        if pool.is_guarded and not planned.takeover:
            pool.safety.guard(name, self.node_pool, self, None, is_system_pool=False)
        if planned.warm or planned.placeholder:
            placement = pool.final.apply(lambda plan: Placement.of(plan.spec).manifest())
            inputs = {
                "pool": planned.spec.name,
                **(planned.warm.inputs() if planned.warm else {}),
                "placement": placement,
            }
            if planned.placeholder:
                inputs |= {
                    "alwaysSpare": planned.spec.spare,
                    "requests": pool.final.apply(lambda plan: plan.placeholder),
                }
            WarmHours(name, inputs | pool.safety.owned_by_stack, pool.on_the_cluster(self, [self.node_pool]))


class SystemPool(_Pool):
    """A small untainted pool, sized for the cluster's system pods."""

    node_selector: pulumi.Output[dict[str, str]]
    """For SystemWorkloads. A preview knows it, and `up` gives it once the pool is there."""
    max_nodes: pulumi.Output[int]

    def __init__(
        self, name: str, args: SystemPoolArgs | SystemPoolArgsDict, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        pool = self._register_alone("SystemPool", name, args, opts, SystemPoolArgs, plan_lone_system_pool)
        self._make_children(name, pool, opts.deleted_with if opts else None)

    def _make_children(self, name: str, pool: PoolContext, deleted_with: pulumi.Resource | None) -> None:
        self._make_node_pool(name, pool)
        ready = [self.node_pool.urn]
        if not pool.first.takeover:  # An adopted pool is never deleted.
            deleted_with = deleted_with or deletable_cluster_behind(pool.cluster)
            ready.append(pool.safety.guard(name, self.node_pool, self, deleted_with, is_system_pool=True).urn)
        self.node_selector = pulumi.Output.all(*ready).apply(lambda _: pool.selector)
        self.max_nodes = pool.final.apply(lambda plan: plan.spec.max_nodes)


class WorkloadPoolOfCluster(WorkloadPool):
    """The constructor that Cluster uses, which has planned all its pools together."""

    def __init__(self, name: str, pool: PoolContext, opts: pulumi.ResourceOptions) -> None:
        self._register("WorkloadPool", name, opts)
        self._make_children(name, pool)


class SystemPoolOfCluster(SystemPool):
    """The constructor that Cluster uses."""

    def __init__(self, name: str, pool: PoolContext, opts: pulumi.ResourceOptions) -> None:
        self._register("SystemPool", name, opts)
        self._make_children(name, pool, pool.own_cluster)
