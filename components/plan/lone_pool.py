"""Plans a pool that is made on its own, for a cluster that we did not plan."""

from ..gke.labels import SYSTEM_POOL
from ..nodepool.cluster import ClusterFacts
from ..settings.models import SystemPoolArgs, WorkloadPoolArgs
from ..settings.problems import Problem
from .cluster import PoolSet, assumed_facts
from .cluster_access import denied_pools, reference_problems
from .cluster_rules import existing_problems


def plan_lone_workload_pool(name: str, args: WorkloadPoolArgs, found: ClusterFacts | None) -> PoolSet:
    plan = _for_cluster(args, found)
    plan.add_workload_pool(name, args, (), args.compute_class)
    if name == SYSTEM_POOL:
        plan.problems.append(Problem(("name",), "this is the system pool's name. Choose another, or use SystemPool."))
    return plan


def plan_lone_system_pool(args: SystemPoolArgs, found: ClusterFacts | None) -> PoolSet:
    plan = _for_cluster(args, found)
    for name, pool in args.pools.items():
        plan.add_workload_pool(name, pool, ("pools", name))
    there = [pool for pool in plan.cluster.pools.values() if pool.name not in (SYSTEM_POOL, *args.pools)]
    there = [pool for pool in there if pool.gke_name not in plan.adopted]
    plan.add_system_pool(args, there, ())
    return plan


def _for_cluster(args: WorkloadPoolArgs | SystemPoolArgs, found: ClusterFacts | None) -> PoolSet:
    plan = PoolSet(args.location, found or assumed_facts(args.location))
    plan.problems += reference_problems(args.cluster, args.location, args.project)
    plan.problems += () if args.adopt else denied_pools(plan.cluster)
    plan.problems += existing_problems(plan.cluster)
    return plan
