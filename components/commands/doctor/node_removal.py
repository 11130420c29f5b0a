"""`doctor --remove`: where the pods would go if some nodes were deleted."""

from collections.abc import Iterable, Sequence

from ...common.errors import InputError
from ...common.text import counted, did_you_mean, plain
from ...kube.dump import DUMP_COMMAND
from ...kube.objects import Node, Pod
from ...kube.quantities import CPU, EPHEMERAL_STORAGE, MEMORY, Amounts, describe, mebibytes
from ...kube.snapshot import Snapshot
from ...simulation.drain import Pdbs, is_expendable, is_orphaned
from ...simulation.misfits import Rule
from ...simulation.scale_down import autoscalers_view
from ...simulation.scale_up import is_waiting
from ...simulation.scheduler import Packing, Scheduler, Unplaced
from ..findings import sentence
from .not_checked import unread_kinds
from .report import Move, PodOnNode, Remark, Removal, UnplacedEntry
from .wording import no_room, room_fix

_IN_MIB = {MEMORY: "memoryMib", EPHEMERAL_STORAGE: "ephemeralStorageMib"}


def plan_removal(snapshot: Snapshot, names: Iterable[str]) -> Removal:
    """What deleting these nodes together would do, with no pool growing to make up for them."""
    nodes = _existing(snapshot, names)
    scheduler = Scheduler(snapshot.nodes, snapshot.pods, snapshot)
    stays, lost, movers = [], [], []
    for pod in (pod for node in nodes for pod in scheduler.pods_on(node)):
        if pod.is_static or pod.is_daemon or _is_replaced_already(pod):
            stays.append(pod)
        elif pod.controller is None or is_orphaned(pod, snapshot):
            lost.append(pod)
        else:
            movers.append(pod)

    warnings = []
    packing, tight = _pack(scheduler, movers, nodes)
    if not packing.fits and any(is_expendable(pod) for pod in snapshot.pods):
        needed = [pod for pod in movers if not is_expendable(pod)]
        preempting, tight_preempting = _pack(autoscalers_view(snapshot), needed, nodes)
        if preempting.fits and len(needed) == len(movers):
            packing, tight = preempting, tight_preempting
            warnings.append("The pods fit only by preempting pods of priority below -10.")
    if tight:
        warnings.append("The pods fit only if packed closely, which the scheduler may not do.")
    if waiting := sum(map(is_waiting, snapshot.pods)):
        warnings.append(f"{counted(waiting, 'Pending pod')} may compete for the same room.")

    return Removal(
        nodes=nodes,
        fits=packing.fits and not snapshot.partial,
        short=_in_units(packing.short),
        moves=sorted((Move(pod.key, pod.spec.node_name, to) for pod, to in packing.moves), key=_by_pod),
        unplaced=sorted(map(_unplaced_entry, packing.unplaced), key=_by_pod),
        stays=[PodOnNode(pod.key, pod.spec.node_name) for pod in stays],
        not_recreated=[Remark(pod.key, pod.spec.node_name, _why_lost(pod)) for pod in lost],
        eviction_refused=_refusals(movers + lost, Pdbs(snapshot)),
        warnings=warnings,
        not_checked=unread_kinds(snapshot),
        cannot_tell=snapshot.partial,
    )


def describe_short(short: dict[str, int]) -> str:
    """A `short` field in words."""
    resources = {"cpuMilli": (CPU, 1)} | {name: (resource, 2**20) for resource, name in _IN_MIB.items()}
    return " and ".join(
        describe(resource, value * unit)
        for name, value in short.items()
        for resource, unit in [resources.get(name, (name, 1))]
    )


def _existing(snapshot: Snapshot, names: Iterable[str]) -> list[str]:
    if not snapshot.has_read(Pod):
        raise InputError(f"--remove needs the pods, and the dump has none. Write it with:\n  {DUMP_COMMAND}")
    nodes = list(dict.fromkeys(names))
    for name in nodes:
        if snapshot.find(Node, name) is None:
            hint = did_you_mean(name, (node.name for node in snapshot.nodes))
            raise InputError(plain(f"--remove: there is no node {name}.{hint or ' See `kubectl get nodes`.'}"))
    return nodes


def _is_replaced_already(pod: Pod) -> bool:
    """Whether it is terminating, and so has a successor. Only a StatefulSet waits for the old pod to go."""
    owner = pod.controller
    return pod.metadata.deletion_timestamp is not None and not (owner and owner.kind == "StatefulSet")


def _pack(scheduler: Scheduler, pods: Sequence[Pod], nodes: Sequence[str]) -> tuple[Packing, bool]:
    """A packing, spread as the scheduler would or else close, and whether only the close one fits."""
    spread = scheduler.place(pods, without=nodes, roomiest=True)
    if spread.fits:
        return spread, False
    close = scheduler.place(pods, without=nodes)
    return (close, close.fits) if len(close.unplaced) < len(spread.unplaced) else (spread, False)


def _by_pod(entry: PodOnNode) -> tuple[str, str]:
    return entry.source, entry.pod


def _in_units(short: Amounts) -> dict[str, int]:
    names = {CPU: "cpuMilli", **_IN_MIB}
    return {
        names.get(resource, resource): mebibytes(value) if resource in _IN_MIB else value
        for resource, value in short.items()
    }


def _unplaced_entry(unplaced: Unplaced) -> UnplacedEntry:
    pod = unplaced.pod
    short = {misfit.subject: misfit.short for misfit in unplaced.misfits if misfit.rule is Rule.RESOURCE}
    return UnplacedEntry(
        pod.key,
        pod.spec.node_name,
        sentence(no_room(unplaced)),
        unplaced.nearest,
        _in_units(short),
        room_fix(unplaced),
    )


def _why_lost(pod: Pod) -> str:
    owner = pod.controller
    return f"Its {owner.kind} {owner.name} no longer exists." if owner else "It has no controller."


def _refusals(pods: Iterable[Pod], pdbs: Pdbs) -> list[Remark]:
    refusals = []
    for pod in pods:
        refusing = pdbs.refusing(pod)
        names = " and ".join(pdb.name for pdb in refusing)
        if len(refusing) > 1:
            refusals.append(Remark(pod.key, pod.spec.node_name, f"It is under more than one PDB: {names}."))
        elif refusing:
            refusals.append(Remark(pod.key, pod.spec.node_name, f"The PDB {names} allows no disruption."))
    return refusals
