"""Tries an update's changes to pools on a live cluster's pods, before any pool is touched. It only reads."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..common.errors import ClusterError
from ..gke.labels import GKE_POOL_LABEL, POOL_LABEL
from ..gke.replacement import Effect
from ..gke.system_workloads import SYSTEM_NAMESPACES
from ..kube.client import Client
from ..kube.objects import (
    DaemonSet,
    Deployment,
    Namespace,
    Node,
    PersistentVolume,
    PersistentVolumeClaim,
    Pod,
    StatefulSet,
    WorkloadName,
)
from ..kube.owner import ON_OTHERS
from ..kube.reads import read_workloads
from ..kube.snapshot import Snapshot, read_snapshot
from ..nodepool.cluster import ClusterFacts
from ..settings.models import SystemWorkloadsSettings
from ..simulation.impact.changes import PoolChange
from ..simulation.impact.findings import Impact, impact_of
from ..simulation.impact.message import as_refusal
from ..simulation.impact.nodes import planned_nodes
from ..simulation.impact.pods import PodChanges, live_pods
from .annotation import added_keys, node_selector_of, own_keys
from .claims import Holder
from .discovery import ClusterSnapshot, look, plan_pins, wanted_namespaces

_KINDS = (Node, Pod, Deployment, StatefulSet, DaemonSet, PersistentVolume, PersistentVolumeClaim, Namespace)
_PIN_ADVICE = (
    "Or have the system pods run on another pool, with existing.systemPool or systemPool. To unpin one, add it to "
    "systemWorkloads.exclude."
)


class StrandsSystemPodError(ClusterError):
    """The update would leave a system pod with nowhere to run."""


@dataclass(frozen=True)
class Pinning:
    """What a Cluster's settings ask of pins. A pool on its own has none of this, and pins stay as they are."""

    settings: SystemWorkloadsSettings
    selector: Mapping[str, str]
    stack: str
    component: str


@dataclass(frozen=True)
class Update:
    changes: Sequence[PoolChange]
    cluster: ClusterFacts
    pinning: Pinning | None = None
    default_classes: Mapping[str, str] | None = None  # By namespace. None leaves them as they are.

    @property
    def may_affect_pods(self) -> bool:
        return any(change.may_affect_pods for change in self.changes)

    @property
    def may_change_defaults(self) -> bool:
        return self.default_classes is not None and bool(self.default_classes or self._own_classes)

    def planned_defaults(self, namespaces: Sequence[Namespace]) -> dict[str, str]:
        today = _default_classes(namespaces)
        if self.default_classes is None:
            return today
        ours = {each.name for each in namespaces if ON_OTHERS.id in each.metadata.annotations}
        theirs = {name: each for name, each in today.items() if name not in ours or each not in self._own_classes}
        return {**self.default_classes, **theirs}

    @property
    def _own_classes(self) -> set[str]:
        pools = (
            each.today for each in self.changes if each.today and (each.planned is not each.today or each.is_released)
        )
        return {pool.compute_class for pool in pools if pool.compute_class}


@dataclass
class Verdict:
    impact: Impact | None = None  # None if nothing changes that a pod could notice.
    waiting: set[str] = field(default_factory=set)  # The pools that may change only once the pins have left them.
    pinned_pools_released: list[str] = field(default_factory=list)


def try_update(client: Client, update: Update) -> Verdict:
    """What the update does to the running pods. Raises if it strands a system pod."""
    if not update.may_affect_pods:
        namespaces = read_snapshot(client, [Namespace]).all(Namespace)
        if update.planned_defaults(namespaces) == _default_classes(namespaces):
            return Verdict()
    snapshot, system = _read(client, update)
    theirs = {name for name, holder in system.holders.items() if not _is_ours(holder, update)}
    if theirs:  # So there is another stack, and a pool that has no mark yet may well be its own.
        update = replace(update, changes=[_unless_unmarked(change) for change in update.changes])
    pods, refusal = _with_pins_planned(_pods_today(snapshot, system, update), snapshot, system, theirs, update)
    if refusal:
        raise StrandsSystemPodError(refusal)
    impact = _impact(update.changes, snapshot, pods, update)
    waiting = _waiting_for_pins(impact, update)
    # With no namespace left to claim, the pins come off only at the end, when Pulumi deletes them.
    if waiting and update.pinning and not set(wanted_namespaces(update.pinning.settings)) - theirs:
        _try_with_todays_pins(snapshot, system, update, "Or run `pulumi up` with only the pins turned off first.")
        waiting = set()
    released = [each.today for each in update.changes if each.is_released and each.today and update.pinning]
    selector = update.pinning.selector if update.pinning and pods.pinned else {}
    return Verdict(impact, waiting, [str(pool.gke_name) for pool in released if pool.gke_name in selector.values()])


def confirm_pins_have_moved(client: Client, update: Update) -> None:
    """Raises if the pools that waited still have pins that they would strand, as after a failure or `--target`."""
    _try_with_todays_pins(*_read(client, update), update, "Its pin has not moved, so run a whole `pulumi up` again.")


def _read(client: Client, update: Update) -> tuple[Snapshot, ClusterSnapshot]:
    settings = update.pinning.settings if update.pinning else SystemWorkloadsSettings()
    system = look(client, settings, [], update.pinning.stack if update.pinning else "")
    workloads = read_workloads(client, sorted({*SYSTEM_NAMESPACES, *settings.namespaces, *system.holders}))
    return read_snapshot(client, _KINDS), replace(system, workloads=workloads)


def _impact(
    changes: Sequence[PoolChange], snapshot: Snapshot, pods: PodChanges, update: Update, advice: str = _PIN_ADVICE
) -> Impact:
    impact = impact_of(changes, snapshot, pods, update.cluster.addons)
    is_pinned = any(finding.workload in pods.pinned for finding in impact.stranded)
    if refusal := as_refusal(impact, advice if is_pinned else ""):
        raise StrandsSystemPodError(refusal)
    return impact


def _try_with_todays_pins(snapshot: Snapshot, system: ClusterSnapshot, update: Update, advice: str) -> None:
    """Tries the changes that are made in place. Pools are deleted later, once the pins are off."""
    changes = [
        each if _is_in_place(each) or not each.today else PoolChange(each.today, each.today) for each in update.changes
    ]
    _impact(changes, snapshot, _pods_today(snapshot, system, update), update, advice)


def _pods_today(snapshot: Snapshot, system: ClusterSnapshot, update: Update) -> PodChanges:
    listed = wanted_namespaces(update.pinning.settings) if update.pinning else ()
    namespaces = snapshot.all(Namespace)
    return PodChanges(
        system_namespaces={*SYSTEM_NAMESPACES, *listed, *system.holders},
        pinned={each.full_name for each in system.workloads if added_keys(each)},
        defaults_today=_default_classes(namespaces),
        defaults_planned=update.planned_defaults(namespaces),
    )


def _with_pins_planned(
    pods: PodChanges, snapshot: Snapshot, system: ClusterSnapshot, theirs: Collection[str], update: Update
) -> tuple[PodChanges, str | None]:
    """The pods with the pins that SystemWorkloads is going to choose, and why it would refuse to."""
    if update.pinning is None:
        return pods, None
    settings, selector = update.pinning.settings, update.pinning.selector
    templates = planned_nodes(snapshot, update.changes, update.cluster.addons).templates.values()
    nodes = [each.node for pool in templates for each in pool if selector.items() <= each.node.metadata.labels.items()]
    namespaces = [name for name in wanted_namespaces(settings) if name not in theirs and settings.pin]
    _, choice = plan_pins(system, settings, namespaces, nodes, selector)
    pins = {(pin.kind, pin.namespace, pin.name): pin.selector or selector for pin in choice.pins}
    ours = {*wanted_namespaces(settings), *system.holders} - {*theirs}
    selectors, pinned = {}, set(pods.pinned)
    running: dict[WorkloadName, set[tuple[str | None, ...]]] = defaultdict(set)
    for pod in live_pods(snapshot.pods):
        running[pod.workload].add(_pools_named_by(pod.spec.node_selector))
    for workload in (each for each in system.workloads if each.metadata.namespace in ours):
        name = workload.full_name
        pinned = pinned | {name} if name in pins else pinned - {name}
        planned = {**own_keys(workload), **pins.get(name, {})}
        # A rollout that is paused or unfinished leaves an earlier pin on pods. The pool's guard takes that off.
        if planned != node_selector_of(workload) or running[name] - {_pools_named_by(planned)}:
            selectors[name] = planned
    return replace(pods, selectors=selectors, pinned=pinned), choice.refusal if nodes and namespaces else None


def _pools_named_by(selector: Mapping[str, str]) -> tuple[str | None, ...]:
    return selector.get(POOL_LABEL), selector.get(GKE_POOL_LABEL)


def _waiting_for_pins(impact: Impact, update: Update) -> set[str]:
    selector = update.pinning.selector if update.pinning else {}

    def gets_the_pins(change: PoolChange) -> bool:
        return bool(change.planned and {change.planned.gke_name, change.planned.name} & set(selector.values()))

    return {
        change.name
        for change in update.changes
        if _is_in_place(change)
        and (
            change.name in impact.left_by_unpinned or (change.name in impact.left_by_pins and not gets_the_pins(change))
        )
    }


def _is_in_place(change: PoolChange) -> bool:
    is_ours = change.planned is not change.today and not change.is_released
    return bool(is_ours and change.today and change.planned and change.effect is not Effect.REPLACE)


def _is_ours(holder: Holder, update: Update) -> bool:
    pinning, owner = update.pinning, update.cluster.owner
    if pinning and owner and holder.mark == owner.mark:
        return True
    # A claim from before 1.2 has no mark, and a renamed component gets a new one.
    is_renamed = pinning and holder.component not in ("", pinning.component)
    return bool(pinning and holder.stack == pinning.stack and not holder.mark and not is_renamed)


def _unless_unmarked(change: PoolChange) -> PoolChange:
    is_a_guess = change.today and change.planned is None and not change.today.owner_mark
    return PoolChange(change.today, change.today) if is_a_guess else change


def _default_classes(namespaces: Sequence[Namespace]) -> dict[str, str]:
    return {each.name: each.default_class for each in namespaces if each.default_class}
