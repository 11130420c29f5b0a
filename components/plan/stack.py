"""From what a user wrote, for a stack or a pool on its own, to a plan, with every problem reported at once."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ..gke.labels import SYSTEM_POOL
from ..nodepool.cluster import ClusterFacts
from ..settings.models import ClusterSettings, SystemPoolArgs, WorkloadPoolArgs
from ..settings.problems import KeyPath, Problem, SettingsError, as_written
from ..settings.stack_file import StackFile, read_stack_file
from ..settings.validation import Model, validate
from .cluster import Plan, PoolSet, assumed_facts, plan_cluster
from .cluster_rules import denied_pools, existing_problems, reference_problems

Planned = TypeVar("Planned", bound=PoolSet)

# For the rules about a setting, the others that they read: beside it, or at the top level.
_JUDGED_WITH = {
    "zones": ("location",),
    "version": ("version", "releaseChannel"),
    "nodeversion": ("version",),
    "minnodes": ("maxNodes",),
    "maxnodes": ("zones", "tpu"),
    "machinetype": ("spot", "preemptible", "flexStart", "queuedProvisioning"),
    "gpu": ("gpu", "machineType"),
    "tpu": ("tpu", "machineType"),
    "network": ("network", "limits"),
    "maintenance": ("maintenance", "releaseChannel"),
    "limits": ("autoProvisioning",),
}


def checked_plan(
    model: type[Model],
    written: Any,
    plan: Callable[[Model], Planned],
    source: str,
    locate: Callable[[KeyPath], str] | None = None,
    unread: Sequence[str] = (),
) -> tuple[Model, Planned]:
    """Validates and plans, or raises SettingsError, which names `source`.

    `unread` is what may hold settings that `written` lacks.
    """
    settings, problems = validate(model, written, unread)
    planned = plan(settings) if settings else None
    later = [as_written(problem, written) for problem in planned.problems] if planned else []
    problems += _without_echoes(later, problems)
    if problems or settings is None or planned is None:
        raise SettingsError(source, [*map(_with_the_way_out, problems)] if locate else problems, locate)
    return settings, planned


def plan_stack(stack: StackFile) -> Plan:
    _, plan = checked_plan(ClusterSettings, stack.settings, plan_cluster, str(stack.path), stack.locate, stack.unread)
    if any(pool.gpu or pool.tpu for pool in plan.pools.values()):
        plan.not_checked.append("whether the zones offer these GPUs or TPUs. A preview asks about each machine type")
    plan.not_checked += [*stack.unread, *filter(None, [stack.about_undeclared_keys])]
    plan.warnings += stack.warnings
    return plan


def plan_stack_file(path: Path, content: str | bytes | None = None) -> Plan:
    return plan_stack(read_stack_file(path, content))


def _with_the_way_out(problem: Problem) -> Problem:
    """A stack file's key that only looks like a setting may be the user's own."""
    if len(problem.path) == 1 and problem.message.startswith(("unknown setting", "this is a pool's setting")):
        return Problem(problem.path, f"{problem.message} If the key is your own, give it a type in Pulumi.yaml.")
    return problem


def _without_echoes(later: Sequence[Problem], earlier: Sequence[Problem]) -> list[Problem]:
    """The `later` problems that are news. Rules ran on what was left of wrong settings, so some only repeat."""
    wrong = {_spelt_alike(problem.path) for problem in earlier}
    around_wrong = {path[:depth] for path in wrong for depth in range(len(path))}

    def is_echo(path: tuple[str, ...]) -> bool:
        # What follows `pools` is a pool's name, whatever setting it is spelt like.
        depth = {"pools": 2, "systempool": 1}.get(path[0], 0) if path else 0
        others = _spelt_alike(_JUDGED_WITH.get(path[depth], ())) if depth < len(path) else ()
        causes = [path, *((*path[:depth], other) for other in others), *((other,) for other in others)]
        return any(
            cause in around_wrong or any(cause[:end] in wrong for end in range(len(cause) + 1)) for cause in causes
        )

    return [problem for problem in later if not is_echo(_spelt_alike(problem.path))]


def _spelt_alike(path: KeyPath) -> tuple[str, ...]:
    return tuple(str(key).replace("_", "").lower() for key in path)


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
