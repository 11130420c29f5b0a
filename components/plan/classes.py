"""Classes: GKE's ComputeClasses over our pools, and what GKE would reject in them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from ..common.text import did_you_mean
from ..gke import labels as keys
from ..gke.labels import COMPUTE_CLASS_LABEL, Taint
from ..gke.machines import architecture
from ..gke.system_workloads import SYSTEM_NAMESPACES
from ..gke.versions import is_before
from ..nodepool.cluster import ClusterFacts
from ..nodepool.model import Pool
from ..nodepool.node import node_taints
from ..settings.models import ClassOptions, ClusterSettings, PoolSettings
from ..settings.problems import KeyPath, Problem, under

AnyWorkloadPool = TypeVar("AnyWorkloadPool", bound=PoolSettings)

_FIRST_WITH_CLASSES = "1.30.3-gke.1451000"
_FIRST_WITH_NAMESPACE_DEFAULTS = "1.33.1-gke.1788000"
# GKE adds the toleration to a pod that asks for the device.
_TOLERATED_UNASKED = (keys.GPU_TAINT, keys.TPU_TAINT)


@dataclass(frozen=True)
class ClassPlan:
    name: str
    pools: tuple[Pool, ...]  # In the order that GKE tries them.
    move_back: bool = False
    scale_down_minutes: int | None = None
    namespaces: tuple[str, ...] = ()
    fallback: tuple[str, ...] = ()  # Machine families.

    @classmethod
    def of(cls, name: str, options: ClassOptions, pools: Sequence[Pool]) -> Self:
        lists = tuple(options.namespaces), tuple(options.fallback)
        return cls(name, tuple(pools), options.move_back, options.scale_down_minutes, *lists)


def memberships(settings: ClusterSettings) -> dict[str, str]:
    """By pool, the first class that lists it."""
    return {pool: name for name, each in reversed(settings.classes.items()) for pool in each.pools}


def in_class(pool: AnyWorkloadPool, name: str | None) -> AnyWorkloadPool:
    """The pool's settings with the label and the taint that join it to the class.

    The taint replaces our default one, since the class's is the only toleration that GKE adds to a pod.
    """
    if name is None:
        return pool
    own = [taint for taint in pool.taints or () if not _is_of_a_class(taint)]
    labels = {**pool.labels, COMPUTE_CLASS_LABEL: name}
    return pool.model_copy(update={"labels": labels, "taints": [*own, Taint(COMPUTE_CLASS_LABEL, name)]})


def joining_problems(pool: PoolSettings, name: str | None) -> Iterator[Problem]:
    """Where the pool's own label or taint names another class. Paths are from the pool down."""
    taints = (taint.value for taint in pool.taints or () if isinstance(taint, Taint) and _is_of_a_class(taint))
    written = {"labels": pool.labels.get(COMPUTE_CLASS_LABEL), "taints": next(taints, None)}
    for setting, other in written.items():
        if name and other not in (None, name):
            message = f"this names the class {other}, but the pool is in {name}, and GKE allows one. Remove one."
            yield Problem((setting,), message)


def stack_class_problems(settings: ClusterSettings, version: str | None) -> Iterator[Problem]:
    """What is wrong between a stack's classes, and between them and its other settings."""
    class_of = memberships(settings)
    default_of = {each: name for name, listed in reversed(settings.classes.items()) for each in listed.namespaces}
    pinned = settings.system_workloads.namespaces if settings.system_workloads.pin else ()
    for name, each in settings.classes.items():
        path: KeyPath = ("classes", name)
        if name in (*settings.pools, keys.SYSTEM_POOL):
            yield Problem(path, "a pool has this name, and `placements` holds both. Choose another.")
        for index, pool in enumerate(each.pools):
            if pool not in settings.pools:
                yield Problem((*path, "pools", index), _no_such_pool(pool, settings.pools))
            elif class_of[pool] != name:
                message = f"{pool} is also in {class_of[pool]}, and GKE allows a pool one class. Add a pool like it."
                yield Problem((*path, "pools", index), message)
        queued = [name for name, pool in settings.pools.items() if pool.queued_provisioning]
        yield from under(path, queued_problems(each.pools, queued))
        for index, namespace in enumerate(each.namespaces):
            if default_of[namespace] != name:
                message = f"{default_of[namespace]} lists {namespace} too, and a namespace has one default. Remove one."
                yield Problem((*path, "namespaces", index), message)
        yield from under(path, class_problems(each, version, pinned))


def queued_problems(pools: Sequence[str], queued: Collection[str]) -> Iterator[Problem]:
    """Refuses the class's pools that are among `queued`. Paths are from the class down."""
    for index, pool in enumerate(pools):
        if pool in queued:
            message = (
                f"{pool} has queuedProvisioning, and a class takes no such pool. Use flexStart alone, or remove it."
            )
            yield Problem(("pools", index), message)


def default_class_warnings(pools: Iterable[Pool], cluster: ClusterFacts) -> Iterator[Problem]:
    if cluster.has_default_class and (
        names := [each.name for each in pools if each.autoscales and not each.compute_class]
    ):
        yield Problem(
            ("pools",),
            f"the cluster's default ComputeClass is on, so GKE grows {', '.join(names)} only if a priority of "
            "the class `default` matches, or it has whenUnsatisfiable: ScaleUpAnyway. Check that class.",
        )


def class_problems(options: ClassOptions, version: str | None, pinned: Sequence[str]) -> Iterator[Problem]:
    """What is wrong with one class.

    `pinned` are the namespaces whose pods must stay on the system pool. Paths are from the class down.
    """
    if is_before(version, _FIRST_WITH_CLASSES):
        yield Problem((), f"classes need GKE {_FIRST_WITH_CLASSES}, and the cluster has {version}. Upgrade it first.")
    elif options.namespaces and is_before(version, _FIRST_WITH_NAMESPACE_DEFAULTS):
        yield Problem(
            ("namespaces",),
            f"this needs GKE {_FIRST_WITH_NAMESPACE_DEFAULTS}, and the cluster has {version}. Upgrade it first, or "
            "give the pods the class's placement.",
        )
    for index, namespace in enumerate(options.namespaces):
        if namespace in pinned or namespace == keys.WARM_NAMESPACE:
            where = "the system pool" if namespace in pinned else "their own pools"
            message = f"the pods of {namespace} are tied to {where}, so a class would leave them Pending. Remove it."
            yield Problem(("namespaces", index), message)


def class_warnings(plan: ClassPlan) -> Iterator[Problem]:
    """What may surprise in one class. Paths are from the class down."""
    platforms = {"Windows" if pool.windows else architecture(pool.machine_type) for pool in plan.pools}
    if len(platforms) > 1:
        message = f"these mix {' and '.join(sorted(platforms))} nodes, so the pods' images must run on each."
        yield Problem(("pools",), message)
    for index, pool in enumerate(plan.pools):
        if not pool.autoscales:
            yield Problem(("pools", index), f"{pool.name} has a fixed size, so the class cannot grow it.")
        if plan.namespaces and (taints := _against_unedited_pods(pool)):
            yield Problem(
                ("namespaces",),
                f"a pod there reaches {pool.name} only if it tolerates {', '.join(map(str, taints))}. GKE adds "
                "just the class's toleration.",
            )
    for index, namespace in enumerate(plan.namespaces):
        if namespace in SYSTEM_NAMESPACES:
            message = f"GKE's own pods in {namespace} will keep the class's pools from reaching zero. Remove it."
            yield Problem(("namespaces", index), message)


def hand_label_warnings(pool: Pool, classes: Mapping[str, ClassPlan]) -> Iterator[Problem]:
    """Warns of a class label on a pool that no class of ours lists. Paths are from the pool down."""
    name = pool.compute_class
    if name in classes:
        yield Problem(("labels",), f"the class {name} does not list this pool, so GKE will not grow it. List it there.")
    elif name and Taint(COMPUTE_CLASS_LABEL, name) not in pool.taints:
        yield Problem(
            ("taints",),
            f"GKE joins a pool to a class by its label and a taint. Add {Taint(COMPUTE_CLASS_LABEL, name)}.",
        )


def _is_of_a_class(taint: Taint | str) -> bool:
    return isinstance(taint, Taint) and taint.key == COMPUTE_CLASS_LABEL


def _against_unedited_pods(pool: Pool) -> list[Taint]:
    taints = node_taints(pool)
    return [each for each in taints if each.repels and not _is_of_a_class(each) and each not in _TOLERATED_UNASKED]


def _no_such_pool(name: str, pools: Mapping[str, object]) -> str:
    if name == keys.SYSTEM_POOL:
        return "a class's taint would strand the system pods. List workload pools only."
    return f"there is no pool {name}.{did_you_mean(name, pools) or ' Add it under pools, or remove it here.'}"
