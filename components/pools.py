"""The system pool and workload pools, in a Cluster or on their own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import pulumi
import pulumi_gcp as gcp

from .engine.lookups import FoundCluster, TheirCluster, locate_cluster, look_up_cluster
from .engine.names import LONGEST_GKE_NAME, google_name, python_names
from .engine.offerings import warn_of_unoffered_machines
from .engine.options import refuse_import
from .engine.outputs import LONG_TIMEOUTS, after, known_or_none, without_traceback
from .engine.stated_price import record_price
from .gke.labels import GKE_POOL_LABEL, POOL_LABEL, SYSTEM_POOL
from .guards.adoption import Adoption
from .planning.lone_pool import plan_lone_system_pool, plan_lone_workload_pool
from .planning.placement import Placement
from .planning.plan import PoolSet
from .planning.pool_inputs import PoolPlan, Takeover
from .planning.stack import checked_plan
from .pool.cluster import ClusterFacts
from .pool.credentials import with_secrets
from .pool_safety import PoolSafety, access_to, deletable_cluster_behind
from .resources import WarmHours
from .settings.dicts import SystemPoolArgsDict, WorkloadPoolArgsDict
from .settings.models import SystemPoolArgs, WorkloadPoolArgs
from .settings.problems import SettingsError

_FROM_THE_CLUSTER = ("nodeLocations", "networkConfig")  # Fields that a first plan may lack.

Dependencies = pulumi.Input[Sequence[pulumi.Resource]]


@dataclass(frozen=True)
class PoolContext:
    """A pool's part of the plan, and what it needs of its cluster."""

    first: PoolPlan  # From the settings alone, unless it is adopted.
    final: pulumi.Output[PoolPlan]  # With what Google says of an existing cluster.
    cluster: pulumi.Input[str]
    location: str
    project: pulumi.Input[str] | None
    node_account: pulumi.Input[str | None]
    safety: PoolSafety
    cluster_id: str | None = None  # Known where a pool is adopted.
    cluster_version: pulumi.Input[str | None] = None
    own_cluster: pulumi.Resource | None = None  # One that takes its pools along when it is deleted.
    inherits_account: bool = False
    holds_pins: bool = False

    @property
    def selector(self) -> dict[str, str]:
        """What pins select it by, if it is a system pool."""
        takeover = self.first.takeover
        return {GKE_POOL_LABEL: takeover.gke_name} if takeover else {POOL_LABEL: SYSTEM_POOL}

    def on_the_cluster(self, parent: pulumi.Resource, depends_on: Dependencies) -> pulumi.ResourceOptions:
        """Options for a Kubernetes object, which goes when its cluster does."""
        goes_with = self.own_cluster or deletable_cluster_behind(self.cluster)
        return pulumi.ResourceOptions(parent=parent, depends_on=depends_on, deleted_with=goes_with, protect=False)


class _Pool(pulumi.ComponentResource):
    node_pool: gcp.container.NodePool

    def __init__(
        self,
        kind: str,
        name: str,
        args: object,
        opts: pulumi.ResourceOptions | None,
        model: type[WorkloadPoolArgs | SystemPoolArgs],
        plan: Callable[[Any, ClusterFacts | None], PoolSet],
    ) -> None:
        def checked(found: Mapping[str, Any] | None) -> tuple[WorkloadPoolArgs | SystemPoolArgs, PoolSet]:
            facts = ClusterFacts.from_provider(found) if found else None
            with without_traceback():
                return checked_plan(model, args, lambda settings: plan(settings, facts), f"{kind} {name}")

        refuse_import(f"{kind} {name}", opts)
        if isinstance(args, PoolContext):
            super().__init__(f"gke-zero:index:{kind}", name, None, opts)
            self._context = args
        else:
            settings, first = checked(None)  # Before any resource, this one included.
            super().__init__(f"gke-zero:index:{kind}", name, None, opts)
            cluster = locate_cluster(settings.cluster, settings.location, settings.project)
            found = look_up_cluster(cluster, self, to_adopt=bool(settings.adopt))
            first = checked(found.today)[1] if found.today else first
            final = known_or_none(found.fields).apply(lambda fields: self._warn(checked(fields)[1], cluster.project))
            self._context = _on_its_own(settings, cluster, first, final, found)
            self._context.safety.warn_of_new_taints([self._context.first.spec], self)
        self.node_pool = self._make_node_pool(name, self._context)
        if price := self._context.first.spec.hourly_price:
            record_price(name, price, self._context.location, self._context.final, self)
        self.register_outputs({"name": self.node_pool.name})

    @classmethod
    def _in_cluster(cls, name: str, context: PoolContext, opts: pulumi.ResourceOptions) -> Self:
        """Makes a pool of a Cluster, which has planned them all together."""
        return cast("Callable[..., Self]", cls)(name, context, opts)

    def _warn(self, plan: PoolSet, project: pulumi.Input[str] | None) -> PoolSet:
        for warning in plan.warnings:
            pulumi.log.warn(str(warning), self)
        warn_of_unoffered_machines(plan, project, self)
        return plan

    def _make_node_pool(self, name: str, pool: PoolContext) -> gcp.container.NodePool:
        def field(key: str) -> pulumi.Output[Any]:
            return pool.final.apply(lambda plan: _with_account(plan, pool.node_account).get(key))

        takeover = pool.first.takeover
        keywords = python_names(gcp.container.NodePoolArgs, {*pool.first.inputs, *_FROM_THE_CLUSTER})
        inputs: dict[str, Any] = {keyword: field(key) for key, keyword in keywords.items()}
        # A resize by hand changes initialNodeCount, and the cluster's other pools may come and go.
        # A difference in either field would replace this pool.
        ignored = ["initialNodeCount", *(["nodeConfig.serviceAccount"] if pool.inherits_account else [])]
        options = pulumi.ResourceOptions(
            parent=self,
            depends_on=after(pool.safety.check(pool.final, pool.selector, self)) if pool.holds_pins else [],
            ignore_changes=[*ignored, *pool.first.ignore_changes],
            replace_on_changes=list(pool.first.replace_on_changes),
            custom_timeouts=LONG_TIMEOUTS,
            # Deleted on its own, it would wait an hour on budgets for pods that have nowhere to go.
            deleted_with=pool.own_cluster,
        )
        return gcp.container.NodePool(
            # Under one name, a pool that loses its `adopt` would get our defaults, and be replaced.
            f"{name}-adopted" if takeover else google_name(name, LONGEST_GKE_NAME),
            name=takeover.gke_name if takeover else None,
            cluster=pool.cluster,
            location=pool.location,
            project=pool.project,
            **inputs,
            opts=options.merge(self._adopting(name, takeover)) if takeover else options,
        )

    def _adopting(self, name: str, takeover: Takeover) -> pulumi.ResourceOptions:
        path = f"{self._context.cluster_id}/nodePools/{takeover.gke_name}"
        refusal = str(SettingsError(f"The pool {name}", takeover.refusals)) if takeover.refusals else None
        adoption = Adoption(name, {"pool": path, "refusal": refusal}, pulumi.ResourceOptions(parent=self))
        return pulumi.ResourceOptions(import_=path, retain_on_delete=True, depends_on=[adoption])


class WorkloadPool(_Pool):
    """A tainted pool that scales from zero, on any GKE Standard cluster."""

    placement: Placement
    """What a pod needs to reach this pool."""

    def __init__(
        self,
        name: str,
        args: WorkloadPoolArgs | WorkloadPoolArgsDict,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        def plan(settings: WorkloadPoolArgs, found: ClusterFacts | None) -> PoolSet:
            return plan_lone_workload_pool(settings.name or google_name(name, LONGEST_GKE_NAME), settings, found)

        super().__init__("WorkloadPool", name, args, opts, WorkloadPoolArgs, plan)
        pool, planned = self._context, self._context.first
        self.placement = Placement.of(planned.spec)
        if planned.warm:
            placement = pool.final.apply(lambda plan: Placement.of(plan.spec).manifest())
            props = {"pool": planned.spec.name, **planned.warm.inputs(), "placement": placement}
            WarmHours(name, props | pool.safety.connection(), pool.on_the_cluster(self, [self.node_pool]))


class SystemPool(_Pool):
    """A small untainted pool, sized for the cluster's system pods."""

    node_selector: pulumi.Output[dict[str, str]]
    """For SystemWorkloads. A preview knows it, and `up` gives it once the pool is there."""
    max_nodes: pulumi.Output[int]

    def __init__(
        self,
        name: str,
        args: SystemPoolArgs | SystemPoolArgsDict,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("SystemPool", name, args, opts, SystemPoolArgs, plan_lone_system_pool)
        pool, ready = self._context, [self.node_pool.urn]
        if not pool.first.takeover:  # An adopted pool is never deleted.
            goes_with = pool.own_cluster or (opts and opts.deleted_with) or deletable_cluster_behind(pool.cluster)
            ready.append(pool.safety.guard(name, self.node_pool, self, goes_with).urn)
        self.node_selector = pulumi.Output.all(*ready).apply(lambda _: pool.selector)
        self.max_nodes = pool.final.apply(lambda plan: plan.spec.max_nodes)


def _on_its_own(
    settings: WorkloadPoolArgs | SystemPoolArgs,
    cluster: TheirCluster,
    first: PoolSet,
    final: pulumi.Output[PoolSet],
    found: FoundCluster,
) -> PoolContext:
    *_, label = first.planned  # A system pool comes after the pools that it is sized for.
    return PoolContext(
        first.planned[label],
        final.apply(lambda plan: plan.planned[label]),
        cluster.name,
        cluster.location,
        cluster.project,
        final.apply(lambda plan: plan.cluster.node_account),
        PoolSafety(access_to(found.fields)),
        cluster_id=found.id,
        cluster_version=final.apply(lambda plan: plan.cluster.addons.version),
        inherits_account=settings.node_service_account is None and not found.today,
        holds_pins=label == SYSTEM_POOL,
    )


def _with_account(plan: PoolPlan, account: pulumi.Input[str | None]) -> dict[str, Any]:
    """The pool's inputs with the node account. An adopted pool keeps its own, and its credentials stay secret."""
    config = {"serviceAccount": account, **plan.inputs["nodeConfig"]}
    return with_secrets(plan.inputs, pulumi.Output.secret) if plan.takeover else {**plan.inputs, "nodeConfig": config}
