"""Declares a container.NodePool from its plan, with what an adopted one needs beside it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pulumi
import pulumi_gcp as gcp

from ..gke.labels import ADOPTED_BY_LABEL, GKE_POOL_LABEL, MADE_BY_LABEL, POOL_LABEL, SYSTEM_POOL
from ..gke.provider_fields import field_at
from ..nodepool.cluster import ClusterFacts
from ..nodepool.credentials import with_secrets
from ..nodepool.features import FEATURES
from ..nodepool.node import node_taints
from ..pinning.running_pods import Update
from ..plan.cluster import PoolSet
from ..plan.hardening import with_key
from ..plan.overrides import without_outputs
from ..plan.pool_changes import pool_changes
from ..plan.pool_inputs import PoolPlan, Takeover
from ..providers.adoption import PoolTaints
from ..settings.models import SystemPoolArgs, WorkloadPoolArgs
from .adoption import adopting, refusal_of
from .lookups import locate_cluster, look_up_cluster
from .names import LONGEST_GKE_NAME, google_name, python_names, short_hash
from .outputs import LONG_TIMEOUTS, after
from .own_pools import is_named_after, own_pools
from .pool_safety import PoolSafety, access_to, deletable_cluster_behind
from .warnings import report_warnings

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
    found: pulumi.Output[ClusterFacts] | None = None  # The cluster of a pool that is made on its own.
    own_cluster: pulumi.Resource | None = None  # One that takes its pools along when it is deleted.
    inherits_account: bool = False
    own_key: pulumi.Output[str] | None = None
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


def lone_pool_context(
    name: str,
    settings: WorkloadPoolArgs | SystemPoolArgs,
    first: PoolSet,
    plan: Callable[[ClusterFacts | None], PoolSet],
    component: pulumi.Resource,
) -> PoolContext:
    """Looks up the cluster of a pool that is made on its own, and plans the pool again with what that finds."""
    cluster = locate_cluster(settings.cluster, settings.location, settings.project)
    found = look_up_cluster(cluster, component, at_once=bool(settings.adopt))
    first = plan(ClusterFacts.from_provider(found.today)) if found.today else first
    *_, label = first.planned  # A system pool comes after the pools that it is sized for.
    ownership = own_pools(name, found.fields, [label], partial(is_named_after, name), component)
    final = ownership.cluster.apply(lambda facts: report_warnings(plan(facts), cluster.project, component))
    safety = PoolSafety(access_to(found.fields))
    return PoolContext(
        first.planned[label],
        final.apply(lambda known: known.planned[label]),
        cluster.name,
        cluster.location,
        cluster.project,
        final.apply(lambda known: known.cluster.node_service_account),
        safety,
        ownership.mark,
        safety.check(final.apply(partial(_update_of_one_pool, label)), component, "The pool was not changed."),
        cluster_id=found.id,
        found=final.apply(lambda known: known.cluster),
        inherits_account=settings.node_service_account is None and not found.today,
    )


def make_node_pool(name: str, pool: PoolContext, parent: pulumi.Resource) -> gcp.container.NodePool:
    def field(key: str) -> pulumi.Output[Any]:
        return pool.final.apply(lambda plan: _completed(plan, pool).get(key))

    takeover = pool.first.takeover
    keywords = python_names(gcp.container.NodePoolArgs, {*pool.first.inputs, *_FROM_THE_CLUSTER})
    inputs: dict[str, Any] = {keyword: field(key) for key, keyword in keywords.items()}
    # A resize by hand changes initialNodeCount, and the cluster's other pools may come and go.
    # A difference in either field would replace this pool.
    ignored = ["initialNodeCount", *(["nodeConfig.serviceAccount"] if pool.inherits_account else [])]
    options = pulumi.ResourceOptions(
        parent=parent,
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
        opts=options.merge(_adopting(name, pool, takeover, parent)) if takeover else options,
    )
    if takeover and takeover.today:
        unwanted = [str(taint) for taint in takeover.today.taints if taint not in node_taints(pool.first.spec)]
        props = {"pool": _id_of(pool, takeover), "unwanted": unwanted, **pool.safety.connection}
        PoolTaints(name, props, pulumi.ResourceOptions(parent=parent, depends_on=[made]))
    if price := pool.first.spec.hourly_price:
        record_price(name, price, pool.location, pool.final, parent)
    return made


def _adopting(name: str, pool: PoolContext, takeover: Takeover, parent: pulumi.Resource) -> pulumi.ResourceOptions:
    refusal = refusal_of(f"The pool {name}", takeover)
    adopter = takeover.today and takeover.today.labels.get(ADOPTED_BY_LABEL)
    props = {
        # A pool that only gets another key in `pools` is ours already.
        "refusal": pool.mark.apply(lambda mark: None if mark == adopter else refusal),
        "mark": pool.mark,
        "added": list(takeover.added),
        **pool.safety.connection,
    }
    options = pulumi.ResourceOptions(parent=parent, depends_on=after(pool.go_ahead))
    return adopting(name, _id_of(pool, takeover), props, options)


def _id_of(pool: PoolContext, takeover: Takeover) -> str:
    return f"{pool.cluster_id}/nodePools/{takeover.gke_name}"


def _update_of_one_pool(label: str, plan: PoolSet) -> Update | None:
    changes = pool_changes({label: plan.planned[label]}, plan.cluster, lambda _: True)
    return Update(changes, plan.cluster) if plan.cluster.owner else None


def _completed(plan: PoolPlan, pool: PoolContext) -> dict[str, Any]:
    """The pool's inputs with its owner's mark, the service account and the key. An adopted pool keeps its own."""
    config = plan.inputs["nodeConfig"]
    config = {**config, "labels": {**config["labels"], ADOPTED_BY_LABEL if plan.takeover else MADE_BY_LABEL: pool.mark}}
    if plan.takeover:
        return with_secrets({**plan.inputs, "nodeConfig": config}, pulumi.Output.secret)
    return {
        **plan.inputs,
        "nodeConfig": {"serviceAccount": pool.node_service_account, **with_key(config, pool.own_key)},
    }


def record_price(
    name: str, hourly_price: float, location: str, plan: pulumi.Output[PoolPlan], pool: pulumi.Resource
) -> None:
    """Records a pool's `hourlyPrice` for `review`, in a component, which has no provider to call.

    No field of the pool can hold it: a resource label recreates every node, and a node's label is public.
    """
    inputs = {"hourlyPrice": hourly_price, "location": location, "billed": plan.apply(_billed)}
    options = pulumi.ResourceOptions(parent=pool, protect=False)
    pulumi.ComponentResource("gke-zero:index:StatedPrice", name, inputs, options).register_outputs({})


def _billed(plan: PoolPlan) -> str:
    """Changes with whatever else the pool's cost depends on, so that a preview without --show-sames has the price."""
    inputs, spec = without_outputs(plan.inputs), plan.spec
    hardware = [field_at(inputs, path) for feature in FEATURES for path in feature.priced]
    counts = [
        spec.gke_name,
        spec.min_nodes,
        spec.max_nodes,
        plan.warm and plan.warm.inputs(),
        *filter(None, [spec.spare]),
    ]
    return short_hash(json.dumps([hardware, counts], sort_keys=True, default=str))
