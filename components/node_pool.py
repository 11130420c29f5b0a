"""The system pool and workload pools, in a Cluster or on their own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, cast

import pulumi
import pulumi_gcp as gcp

from .gke.labels import ADOPTED_BY_LABEL, GKE_POOL_LABEL, MADE_BY_LABEL, POOL_LABEL, SYSTEM_POOL
from .infra.lookups import locate_cluster, look_up_cluster
from .infra.names import LONGEST_GKE_NAME, google_name, python_names
from .infra.offerings import warn_of_unoffered_machines
from .infra.outputs import LONG_TIMEOUTS, after, refuse_import, without_traceback
from .infra.own_pools import is_named_after
from .infra.pool_safety import PoolSafety, access_to, deletable_cluster_behind, own_pools
from .infra.stated_price import record_price
from .nodepool.cluster import ClusterFacts
from .nodepool.credentials import with_secrets
from .nodepool.node import node_taints
from .nodepool.placement import Placement
from .pinning.running_pods import Update
from .plan.cluster import PoolSet
from .plan.lone_pool import plan_lone_system_pool, plan_lone_workload_pool
from .plan.pool_changes import pool_changes
from .plan.pool_inputs import PoolPlan, Takeover
from .plan.stack import checked_plan
from .providers.adoption import Adoption
from .providers.pool_taints import PoolTaints
from .providers.warm_hours import WarmHours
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
    node_service_account: pulumi.Input[str | None]
    safety: PoolSafety
    mark: pulumi.Output[str]  # Its owner's.
    go_ahead: pulumi.Output[Any]  # Comes once the pool may be changed, and never if the update is refused.
    cluster_id: str | None = None  # Known where a pool is adopted.
    cluster_version: pulumi.Input[str | None] = None
    own_cluster: pulumi.Resource | None = None  # One that takes its pools along when it is deleted.
    inherits_account: bool = False
    is_guarded: bool = False  # For a workload pool. A system pool always is.

    @property
    def selector(self) -> dict[str, str]:
        """What pins select it by, if it is a system pool."""
        takeover = self.first.takeover
        return {GKE_POOL_LABEL: takeover.gke_name} if takeover else {POOL_LABEL: SYSTEM_POOL}

    def on_the_cluster(self, parent: pulumi.Resource, depends_on: Dependencies) -> pulumi.ResourceOptions:
        """Options for a Kubernetes object, which goes when its cluster does."""
        deleted_with = self.own_cluster or deletable_cluster_behind(self.cluster)
        return pulumi.ResourceOptions(parent=parent, depends_on=depends_on, deleted_with=deleted_with, protect=False)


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
        def checked(found: ClusterFacts | None) -> tuple[WorkloadPoolArgs | SystemPoolArgs, PoolSet]:
            with without_traceback():
                return checked_plan(model, args, lambda settings: plan(settings, found), f"{kind} {name}")

        refuse_import(f"{kind} {name}", opts)
        if isinstance(args, PoolContext):
            super().__init__(f"gke-zero:index:{kind}", name, None, opts)
            self._context = args
        else:
            settings, first = checked(None)  # Before any resource, this one included.
            super().__init__(f"gke-zero:index:{kind}", name, None, opts)
            cluster = locate_cluster(settings.cluster, settings.location, settings.project)
            found = look_up_cluster(cluster, self, to_adopt=bool(settings.adopt))
            first = checked(ClusterFacts.from_provider(found.today))[1] if found.today else first
            *_, label = first.planned  # A system pool comes after the pools that it is sized for.
            ownership = own_pools(name, found.fields, [label], partial(is_named_after, name), self)
            final = ownership.cluster.apply(lambda facts: self._warn(checked(facts)[1], cluster.project))
            safety = PoolSafety(access_to(found.fields))
            self._context = PoolContext(
                first.planned[label],
                final.apply(lambda plan: plan.planned[label]),
                cluster.name,
                cluster.location,
                cluster.project,
                final.apply(lambda plan: plan.cluster.node_service_account),
                safety,
                ownership.mark,
                safety.check(final.apply(partial(_update_of_one_pool, label)), self),
                cluster_id=found.id,
                cluster_version=final.apply(lambda plan: plan.cluster.addons.version),
                inherits_account=settings.node_service_account is None and not found.today,
            )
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
            return pool.final.apply(lambda plan: _completed(plan, pool.node_service_account, pool.mark).get(key))

        takeover = pool.first.takeover
        keywords = python_names(gcp.container.NodePoolArgs, {*pool.first.inputs, *_FROM_THE_CLUSTER})
        inputs: dict[str, Any] = {keyword: field(key) for key, keyword in keywords.items()}
        # A resize by hand changes initialNodeCount, and the cluster's other pools may come and go.
        # A difference in either field would replace this pool.
        ignored = ["initialNodeCount", *(["nodeConfig.serviceAccount"] if pool.inherits_account else [])]
        options = pulumi.ResourceOptions(
            parent=self,
            depends_on=after(pool.go_ahead),
            ignore_changes=[*ignored, *pool.first.ignore_changes],
            replace_on_changes=list(pool.first.replace_on_changes),
            custom_timeouts=LONG_TIMEOUTS,
            # Deleted on its own, it would wait an hour on PDBs for pods that have nowhere to go.
            deleted_with=pool.own_cluster,
        )
        made = gcp.container.NodePool(
            # Under one name, a pool that loses its `adopt` would get our defaults, and be replaced.
            f"{name}-adopted" if takeover else google_name(name, LONGEST_GKE_NAME),
            name=takeover.gke_name if takeover else None,
            cluster=pool.cluster,
            location=pool.location,
            project=pool.project,
            **inputs,
            opts=options.merge(self._adopting(name, takeover)) if takeover else options,
        )
        if takeover and takeover.today:
            unwanted = [str(taint) for taint in takeover.today.taints if taint not in node_taints(pool.first.spec)]
            props = {"pool": self._path(takeover), "unwanted": unwanted, **pool.safety.way_in()}
            PoolTaints(name, props, pulumi.ResourceOptions(parent=self, depends_on=[made]))
        return made

    def _adopting(self, name: str, takeover: Takeover) -> pulumi.ResourceOptions:
        pool, path = self._context, self._path(takeover)
        refusal = str(SettingsError(f"The pool {name}", takeover.refusals)) if takeover.refusals else None
        adopter = takeover.today and takeover.today.labels.get(ADOPTED_BY_LABEL)
        props = {
            "pool": path,
            # A pool that only gets another key in `pools` is ours already.
            "refusal": pool.mark.apply(lambda mark: None if mark == adopter else refusal),
            "mark": pool.mark,
            "added": list(takeover.added),
            **pool.safety.way_in(),
        }
        adoption = Adoption(name, props, pulumi.ResourceOptions(parent=self, depends_on=after(pool.go_ahead)))
        return pulumi.ResourceOptions(import_=path, retain_on_delete=True, depends_on=[adoption])

    def _path(self, takeover: Takeover) -> str:
        return f"{self._context.cluster_id}/nodePools/{takeover.gke_name}"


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
        if pool.is_guarded and not planned.takeover:
            pool.safety.guard(name, self.node_pool, self, None, is_system_pool=False)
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
            deleted_with = pool.own_cluster or (opts and opts.deleted_with) or deletable_cluster_behind(pool.cluster)
            ready.append(pool.safety.guard(name, self.node_pool, self, deleted_with, is_system_pool=True).urn)
        self.node_selector = pulumi.Output.all(*ready).apply(lambda _: pool.selector)
        self.max_nodes = pool.final.apply(lambda plan: plan.spec.max_nodes)


def _update_of_one_pool(label: str, plan: PoolSet) -> Update | None:
    changes = pool_changes({label: plan.planned[label]}, plan.cluster, lambda _: True)
    return Update(changes, plan.cluster) if plan.cluster.owner else None


def _completed(plan: PoolPlan, account: pulumi.Input[str | None], mark: pulumi.Output[str]) -> dict[str, Any]:
    """The pool's inputs with its owner's mark and the service account. An adopted pool keeps its own account."""
    config = plan.inputs["nodeConfig"]
    config = {**config, "labels": {**config["labels"], ADOPTED_BY_LABEL if plan.takeover else MADE_BY_LABEL: mark}}
    if plan.takeover:
        return with_secrets({**plan.inputs, "nodeConfig": config}, pulumi.Output.secret)
    return {**plan.inputs, "nodeConfig": {"serviceAccount": account, **config}}
