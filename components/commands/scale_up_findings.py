"""Says which pool would scale up for a Pending pod, or why the nearest would not."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from ..common.text import counted, did_you_mean
from ..gke.labels import ACCELERATOR_LABEL, CLUSTER_DEFAULT_CLASS, GKE_POOL_LABEL, GPU_RESOURCE
from ..kube.kubectl import kubectl
from ..kube.objects import ComputeClass, DaemonSet, Node, Pod
from ..kube.quantities import describe
from ..kube.snapshot import Snapshot
from ..simulation.cluster_pools import POOL_LABELS, ClusterPools, lacks_its_gpus
from ..simulation.compute_classes import class_named_by, in_class_order
from ..simulation.drain import LOWEST_PRIORITY
from ..simulation.idle_pods import PATIENCE, has_lasted
from ..simulation.limits import Group, pool_of
from ..simulation.misfits import SELECTOR_RULES, Misfit, Rule
from ..simulation.scale_up import DescribedTemplate, Option, provisioning_request
from ..simulation.scheduler import Scheduler
from ..simulation.templates import STARTUP_TAINT_PREFIXES, is_from_a_device_plugin, is_set_after_boot, is_start_up_taint
from .findings import Finding, joined, misfit_fix, scale_up_fix, sentence

# The reasons in the autoscaler's noScaleUp log entries.
FAILING_PREDICATE = "no.scale.up.mig.failing.predicate"
_SKIPPED = "no.scale.up.mig.skipped"
_IN_BACKOFF = "no.scale.up.in.backoff"

DRIVER_FIX = (
    "Have GKE install the driver (gpu-driver-version=default in the pool's --accelerator, or gpu.driver in a "
    "stack file), or apply Google's nvidia-driver-installer DaemonSet. If one of those is in place, read the logs "
    "of the nvidia-gpu-device-plugin pod on the node."
)
_ASK_FOR_POOLS = "Pools at zero cannot be seen from here: describe them with --pools."
_SEE_EVENTS = "See what the autoscaler makes of it, in the pod's events."
_DRIVER_INSTALLERS = ("nvidia-driver", "gpu-driver", "gpu-operator")

_Lack = tuple[str, str]
"""What is missing as a phrase, and its fix as a sentence."""


class PendingFinding(Finding, frozen=True):
    """The finding for a Pending pod, with how its scale-up stands. `kind` is the autoscaler's reason."""

    is_problem: bool = True
    wakes: bool = False
    missing: Sequence[str] = ()
    cannot_tell: bool = False
    is_waiting: bool = False
    """The fix is to wait, which is no fix once that has taken too long."""
    is_under_way: bool = False
    """A node that fits has been ordered."""
    lacks_driver: bool = False


def wait(message: str, fix: str = "Wait.", *, pool: str = "", is_under_way: bool = False) -> PendingFinding:
    """The finding where nothing is wrong so far. `pool` is the one that the pod wakes."""
    return PendingFinding(
        message, fix, pool=pool, is_problem=False, wakes=bool(pool), is_waiting=True, is_under_way=is_under_way
    )


def too_low_a_priority(pod: Pod) -> PendingFinding:
    message = f"Its priority is {pod.spec.priority}, and a pod below {LOWEST_PRIORITY} wakes no pool."
    return PendingFinding(message, f"Give it a PriorityClass of {LOWEST_PRIORITY} or more.", missing=["priority"])


class ScaleUpExplainer:
    def __init__(self, snapshot: Snapshot, pools: ClusterPools, scheduler: Scheduler, now: datetime) -> None:
        self._snapshot, self._pools, self._scheduler, self._now = snapshot, pools, scheduler, now
        self.failures = {name: pool.failure for name, pool in pools.described.items() if pool.failure}
        self._unseen = pools.unseen_pools()
        knows_names = pools.has_status or bool(pools.described)
        is_listed = any(pool.groups for pool in pools.described.values())
        self._sees_all = knows_names and not self._unseen and (is_listed or not pools.unnamed_groups)

    def explain(self, pod: Pod, options: Sequence[Option]) -> PendingFinding:
        """Which pool the pod wakes, or why none. `options` are the pod's, nearest first."""
        options = in_class_order(pod, options, self._snapshot)
        if coming := next((each.template.pool for each in options if each.is_on_its_way), None):
            return _growing(coming, "is growing, and its new node fits")
        waking = next((each for each in options if each.wakes and each.template.pool not in self.failures), None)
        driverless = self._node_without_a_driver(pod)
        if driverless and not (waking and waking.template.pool != pool_of(driverless)):
            return self._for_a_driver(driverless)
        if waking:
            return self._would_wake(pod, waking)
        if by_name := self._of_the_pool_it_names(pod, options):
            return by_name
        # A pool that only a start-up taint bars is the one that was meant, even if a full one would take the pod.
        first = next(filter(_is_barred_only_at_start_up, options), options[0] if options else None)
        nearest = self._of_the_nearest(first) if first else PendingFinding("No pool is known.", _ASK_FOR_POOLS)
        if maker := self._what_may_make_a_pool(pod):
            message = f"Cannot tell: {maker}, which is not simulated. {nearest.message}"
            return replace(
                nearest, message=message, fix=_SEE_EVENTS, is_problem=False, cannot_tell=True, is_waiting=True
            )
        return nearest

    def _would_wake(self, pod: Pod, option: Option) -> PendingFinding:
        pool, group = option.template.pool, option.template.group
        if request := provisioning_request(pod):
            look = kubectl(pod.metadata.namespace, "describe", "provisioningrequest", request)
            message = f"It fits a new node of {pool}, which comes once the ProvisioningRequest {request} is met."
            return PendingFinding(message, f"See how far that has got: {look}", pool=pool, is_problem=False, wakes=True)
        unless = "" if group else ", unless the pool is at its maximum or does not autoscale"
        message = f"It fits a new node of {pool} and should wake it{unless}."
        gpu = self._pools.spec(pool).gpu
        if gpu and gpu.driver == "none" and GPU_RESOURCE in self._scheduler.requests(pod) and not self._has_installer:
            lack = "the pool's driver installation is disabled, and no installer was seen"
            message += f" But that node would advertise no GPU: {lack}."
            return PendingFinding(message, DRIVER_FIX, wakes=True, pool=pool, missing=[lack], lacks_driver=True)
        return wait(message, "Wait: a node takes minutes.", pool=pool)

    @cached_property
    def _has_installer(self) -> bool:
        names = (each.name for each in (*self._snapshot.all(DaemonSet), *self._snapshot.pods))
        return any(word in name for name in names for word in _DRIVER_INSTALLERS)

    @cached_property
    def _driverless(self) -> list[Node]:
        """The nodes that lack their GPUs, in pools where no node has them."""
        lacking = (nodes for nodes in self._pools.nodes.values() if nodes and all(map(lacks_its_gpus, nodes)))
        return [node for nodes in lacking for node in nodes]

    def _node_without_a_driver(self, pod: Pod) -> Node | None:
        """A running node that would take the pod, if only it advertised its GPUs."""
        if GPU_RESOURCE not in self._scheduler.requests(pod):
            return None
        for node in self._driverless:
            if all(each.subject == GPU_RESOURCE for each in self._scheduler.why_not(pod, node.name)):
                return node
        return None

    def _for_a_driver(self, node: Node) -> PendingFinding:
        pool = pool_of(node)
        if not is_past_its_start(node, self._now):
            return _growing(pool, "has a new node, which is installing its GPU driver")
        lack = no_driver([node], self._pools)
        return PendingFinding(
            f"It would fit in {pool}, but {lack}.", DRIVER_FIX, pool=pool, missing=[lack], lacks_driver=True
        )

    def _of_the_pool_it_names(self, pod: Pod, options: Sequence[Option]) -> PendingFinding | None:
        """The finding for a pod that selects, by name, a pool that we have no node or template of."""
        for key in POOL_LABELS:
            name = pod.spec.node_selector.get(key)
            if not name or any(each.template.node.metadata.labels.get(key) == name for each in options):
                continue
            ours = self._pools.auto_names.pool_of(name, self._pools.names) if key == GKE_POOL_LABEL else None
            if unseen := next((pool for pool in (name, ours) if pool in self._unseen), None):
                return self._of_an_unseen_pool(unseen)
            known = {each.template.pool for each in options}
            if name in known or not options:
                return None
            hint = did_you_mean(name, {*known, *self._unseen})
            is_sure = self._sees_all or (self._pools.has_status and not self._pools.unnamed_groups)
            fix = f"No pool named {name} is known.{hint} "
            fix += "Create it, or correct the selector." if is_sure else _ASK_FOR_POOLS
            return replace(self._of_the_nearest(options[0]), fix=fix, cannot_tell=not is_sure)
        return None

    def _of_an_unseen_pool(self, pool: str) -> PendingFinding:
        groups = self._pools.groups.get(pool, [])
        if any(group.is_growing for group in groups):
            return _growing(pool, "is growing")
        stops = [list(self._stops(pool, group)) for group in groups] or [list(self._stops(pool, None))]
        if all(stops):
            lacks, reason = stops[0], _IN_BACKOFF if groups and not groups[0].at_maximum else _SKIPPED
            missing = [lack for lack, _ in lacks]
            message = f"It asks for the pool {pool}, but {'; '.join(missing)}."
            return PendingFinding(message, joined(*(fix for _, fix in lacks)), pool=pool, kind=reason, missing=missing)
        described = self._pools.described.get(pool)
        if described and (machine := described.spec.machine_type):
            message = f"Cannot tell: it asks for the pool {pool}, and the size of {machine} is not known."
            return _cannot_tell(message, "Compare its requests with that machine type.", pool)
        message = f"Cannot tell: it asks for the pool {pool}, which has no node to show its labels and size."
        return PendingFinding(message, _ASK_FOR_POOLS, pool=pool, cannot_tell=True)

    def _of_the_nearest(self, option: Option) -> PendingFinding:
        pool = option.template.pool
        lacks = [self._lack(misfit, option) for misfit in option.misfits]
        lacks += self._stops(pool, option.template.group)
        doubts = f"{' and '.join(option.doubts)}, which is not simulated" if option.doubts else None
        if not lacks:
            message = f"Cannot tell whether it wakes {pool}: it depends on {doubts}. All else fits."
            return _cannot_tell(message, _SEE_EVENTS, pool)
        missing = [lack for lack, _ in lacks]
        fixes = list(dict.fromkeys(fix for _, fix in lacks))
        may_fit_elsewhere = bool(option.misfits) and not self._sees_all
        if may_fit_elsewhere:
            # Advice to change a selector would be harmful, if it selects a pool that is merely out of sight.
            is_meant_elsewhere = any(misfit.rule in SELECTOR_RULES for misfit in option.misfits)
            fixes = [_ASK_FOR_POOLS] if is_meant_elsewhere else [*fixes, _ASK_FOR_POOLS]
        reason = FAILING_PREDICATE if option.misfits else _SKIPPED if option.at_maximum else _IN_BACKOFF
        message = joined(
            f"The nearest pool is {pool}, but {'; '.join(missing)}.", doubts and f"Cannot tell about {doubts}."
        )
        return PendingFinding(
            message, joined(*fixes), pool=pool, kind=reason, missing=missing, cannot_tell=may_fit_elsewhere
        )

    def _stops(self, pool: str, group: Group | None) -> Iterator[_Lack]:
        """What keeps the pool from growing for any pod."""
        if failure := self.failures.get(pool):
            yield f"the pool's status is {failure.rstrip('.')}", failure_fix(failure)
        if group is None:
            return
        if not group.autoscales:
            yield "the pool does not autoscale", "Switch on autoscaling for the pool."
        elif group.at_maximum:
            yield self._at_maximum(pool, group), "Raise the pool's maximum, or wait for other work to finish."
        if group.in_backoff:
            cause = f" ({group.backoff_cause.rstrip('.')})" if group.backoff_cause else ""
            yield f"the autoscaler is backing off from the pool after a failure{cause}", backoff_fix(group)

    def _at_maximum(self, pool: str, group: Group) -> str:
        """A zone's maximum is its share of the pool's, or what the other zones leave, so it is not what was written."""
        groups, described = self._pools.groups.get(pool, []), self._pools.described.get(pool)
        if len(groups) < 2:
            return f"the pool is at its maximum of {counted(group.max_nodes, 'node')}"
        if not all(each.at_maximum for each in groups):
            return f"the pool is at its maximum in {group.zone}, with {counted(group.size, 'node')} there"
        total = sum(each.size for each in groups)
        most = described.spec.max_nodes if described and described.spec.limits_by_zone else total
        shares = f", which allows {group.max_nodes} in each zone" if most > total else f" in its {len(groups)} zones"
        return f"the pool is at its maximum of {counted(max(most, total), 'node')}{shares}"

    def _lack(self, misfit: Misfit, option: Option) -> _Lack:
        subject, node = misfit.subject, option.template.node
        is_at_zero = isinstance(option.template, DescribedTemplate)
        keys = [each.key for each in misfit.selector.requirements()] if misfit.selector else []
        late = [key for key in keys if is_set_after_boot(key) or key in self._pools.labels_set_after_boot]
        if is_at_zero and (late := [key for key in late if key not in node.metadata.labels]):
            return (
                f"{misfit}, and {late[0]} is set only after a node has started, so a pool at zero never shows it",
                "Set that label on the pool itself, select one that the pool has from the start, or keep one node.",
            )
        if _is_start_up_taint(misfit):
            return (
                f"{misfit}, a start-up taint that the autoscaler takes for a lasting one",
                f"Rename the taint under {' or '.join(STARTUP_TAINT_PREFIXES)}, which the autoscaler ignores, on the "
                "pool and in the agent that removes it (for Cilium, agentNotReadyTaintKey). "
                "Do not tolerate it: the pod would start before the agent.",
            )
        if misfit.rule is not Rule.RESOURCE:
            return str(misfit), sentence(misfit_fix(misfit))
        if subject in node.status.allocatable and node.allocatable()[subject]:
            room = describe(subject, max(option.room.get(subject, 0), 0))
            return f"a new node is {misfit}, with {room} beside its DaemonSets", sentence(misfit_fix(misfit))
        if subject == GPU_RESOURCE and ACCELERATOR_LABEL in node.metadata.labels:
            return "its nodes advertise none of their GPUs", DRIVER_FIX
        if not is_from_a_device_plugin(subject):
            return f"its nodes have no {subject}", sentence(misfit_fix(misfit))
        if is_at_zero:
            return (
                f"a device plugin adds {subject} only after a node has started, so a pool at zero never shows it",
                f"Remove the request for {subject}, or keep one node in the pool.",
            )
        return (
            f"its nodes have no {subject}",
            f"Run the device plugin for {subject} on the pool, or remove the request.",
        )

    def _what_may_make_a_pool(self, pod: Pod) -> str | None:
        if any(key in pod.spec.node_selector for key in POOL_LABELS):
            return None
        name = class_named_by(pod)
        found = self._snapshot.find(ComputeClass, name or CLUSTER_DEFAULT_CLASS)
        if found and found.makes_pools:
            return f"the ComputeClass {found.name} creates its own pools"
        if name and not found:
            return f"the ComputeClass {name} was not read, and may create its own pools"
        if self._pools.has_auto_provisioning:
            return "node auto-provisioning may create a pool for it"
        return None


def is_past_its_start(node: Node, now: datetime) -> bool:
    return has_lasted(node.metadata.creation_timestamp, PATIENCE, now)


def no_driver(nodes: Sequence[Node], pools: ClusterPools) -> str:
    """A phrase for nodes of one pool that lack their GPUs."""
    first, gpu = nodes[0], pools.spec(pool_of(nodes[0])).gpu
    others = f", like {counted(len(nodes) - 1, 'other node')}" if len(nodes) > 1 else ""
    why = "driver installation is disabled" if gpu and gpu.driver == "none" else "its driver is not running"
    return f"{first.name} has {first.metadata.labels[ACCELERATOR_LABEL]} and advertises no GPU{others}: {why}"


def failure_fix(failure: str) -> str:
    return f"{scale_up_fix(failure, 'Fix what it names.')} Then update or recreate the pool."


def backoff_fix(group: Group) -> str:
    if group.scale_up != "Backoff":
        return "Repair or delete its nodes that are not Ready."
    return scale_up_fix(f"{group.backoff_code} {group.backoff_cause}")


def _is_barred_only_at_start_up(option: Option) -> bool:
    is_open = bool(option.misfits) and not (option.at_maximum or option.in_backoff)
    return is_open and all(map(_is_start_up_taint, option.misfits))


def _is_start_up_taint(misfit: Misfit) -> bool:
    return misfit.rule is Rule.TAINT and is_start_up_taint(misfit.subject.partition("=")[0].partition(":")[0])


def _cannot_tell(message: str, fix: str, pool: str) -> PendingFinding:
    return PendingFinding(message, fix, pool=pool, is_problem=False, cannot_tell=True, is_waiting=True)


def _growing(pool: str, how: str) -> PendingFinding:
    return wait(f"The pool {pool} {how}.", pool=pool, is_under_way=True)
