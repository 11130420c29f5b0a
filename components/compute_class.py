"""Pools that fall back to each other, as one of GKE's ComputeClasses."""

import json
from typing import Any

import pulumi

from .infra.node_pool import PoolContext
from .infra.outputs import after, known_or_none, refuse_import, without_traceback
from .node_pool import WorkloadPool
from .nodepool.cluster import ClusterFacts
from .nodepool.placement import Placement
from .plan.classes import ClassPlan, class_problems, class_warnings, queued_problems
from .plan.fallback import fallback_priorities, fallback_problems
from .providers.compute_class import Class, NamespaceDefault
from .settings.dicts import ComputeClassArgsDict
from .settings.models import ComputeClassArgs
from .settings.problems import Problem, SettingsError
from .settings.validation import validate


class ComputeClass(pulumi.ComponentResource):
    """A ComputeClass whose pools GKE tries in order. Each needs the class's name as its `compute_class`."""

    placement: Placement
    """What a pod needs to reach whichever of the pools has a node to give."""

    def __init__(
        self, name: str, args: ComputeClassArgs | ComputeClassArgsDict, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        source = f"ComputeClass {name}"
        refuse_import(source, opts)
        settings, problems = validate(ComputeClassArgs, args)
        with without_traceback():
            if settings is None or (problems := problems or _member_problems(settings.pools)):
                raise SettingsError(source, problems)
        super().__init__("gke-zero:index:ComputeClass", name, None, opts)
        pools: list[WorkloadPool] = settings.pools
        context, specs = pools[0]._context, [pool._context.first.spec for pool in pools]
        plan = ClassPlan.of(str(specs[0].compute_class), settings, specs)
        self.placement = Placement.of_class(plan.name, specs)

        def check(found: ClusterFacts | None) -> None:
            if context.safety.workloads is None:  # A Cluster has judged its classes with its other settings.
                names, queued = [each.name for each in plan.pools], [each.name for each in plan.pools if each.queued]
                version = found.addons.version if found else None
                refusals = [
                    *class_problems(settings, version, ()),
                    *queued_problems(names, queued),
                    *fallback_problems(plan, found),
                ]
                with without_traceback():
                    if refusals:
                        raise SettingsError(source, refusals)
                for warning in class_warnings(plan):
                    pulumi.log.warn(str(warning), self)

        made = Class(
            name,
            {
                **context.safety.owned_by_stack,
                "className": plan.name,
                # A new pool is listed before the one that it replaces is deleted.
                "nodePools": [pool.node_pool.name for pool in pools],
                "moveBack": plan.move_back,
                "scaleDownMinutes": plan.scale_down_minutes,
                **(_fallback_inputs(plan, context) if plan.fallback else {}),
            },
            context.on_the_cluster(self, after(known_or_none(context.found).apply(check))),
        )
        for namespace in plan.namespaces:
            props = {**context.safety.owned_by_stack, "className": plan.name, "namespace": namespace}
            NamespaceDefault(f"{name}/{namespace}", props, context.on_the_cluster(self, [made]))
        self.register_outputs({})


def _fallback_inputs(plan: ClassPlan, first: PoolContext) -> dict[str, Any]:
    """GKE's pools get the service account of the class's first."""
    account = plan.pools[0].service_account
    is_its_own = account is not None and not (isinstance(account, str) and account == "default")
    return {
        "fallback": json.dumps(fallback_priorities(plan)),
        "serviceAccount": account if is_its_own else first.node_service_account,
    }


def _member_problems(pools: list[Any]) -> list[Problem]:
    if strangers := [index for index, pool in enumerate(pools) if not isinstance(pool, WorkloadPool)]:
        return [Problem(("pools", index), "expected a WorkloadPool. Pass the component itself.") for index in strangers]
    if len(set(pools)) < len(pools):
        return [Problem(("pools",), "a pool is listed twice. Remove one.")]
    names = [pool._context.first.spec.compute_class for pool in pools]
    return [
        Problem(("pools", index), f"this pool is in {name or 'no class'}. Give each pool the same compute_class.")
        for index, name in enumerate(names)
        if name is None or name != (names[0] or name)
    ]
