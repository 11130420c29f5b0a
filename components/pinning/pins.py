"""Which system workloads to pin, and why not the others."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from ..common.text import counted
from ..gke.labels import COMPUTE_CLASS_LABEL, DEFAULT_CLASS_FOR_ALL_LABEL, DEFAULT_CLASS_LABEL, POOL_LABEL
from ..gke.system_workloads import DNS, SYSTEM_NAMESPACE
from ..kube.objects import Deployment, Namespace, Node, Workload
from ..simulation.misfits import SELECTOR_RULES, Misfit
from ..simulation.templates import fresh_node
from .annotation import added_keys, is_healthy, own_keys, selects
from .room import misfits_on, taints_in

AT_A_TIME = 3
_HOW_TO_SILENCE = " Add it to systemWorkloads.exclude to silence this."


@dataclass(frozen=True)
class PlannedPin:
    kind: str
    namespace: str
    name: str
    selector: Mapping[str, str] | None = None  # None is the system pool's.


@dataclass
class PinChoice:
    pins: list[PlannedPin] = field(default_factory=list)
    on_the_pool: list[Workload] = field(default_factory=list)  # Once every pin has rolled out.
    moves_pods: bool = False
    warnings: list[str] = field(default_factory=list)
    refusal: str | None = None


def is_excluded(namespace: str, name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(f"{namespace}/{name}" if "/" in pattern else name, pattern) for pattern in patterns)


def in_waves(pins: Sequence[PlannedPin]) -> list[list[PlannedPin]]:
    """The pins a few at a time, with kube-dns alone and last, when the rest have shown that pins work."""
    dns = [pin for pin in pins if (pin.namespace, pin.name) == (SYSTEM_NAMESPACE, DNS)]
    rest = sorted((pin for pin in pins if pin not in dns), key=lambda pin: (pin.namespace, pin.name))
    waves = [rest[start : start + AT_A_TIME] for start in range(0, len(rest), AT_A_TIME)]
    return [*waves, dns] if dns else waves


def class_in_the_way(namespace: Namespace, nodes: Sequence[Node]) -> str | None:
    """Why no pin can work here: GKE makes the namespace's new pods select a ComputeClass that `nodes` lack."""
    for label in (DEFAULT_CLASS_FOR_ALL_LABEL, DEFAULT_CLASS_LABEL):
        name = namespace.metadata.labels.get(label)
        if name and not any(node.metadata.labels.get(COMPUTE_CLASS_LABEL) == name for node in nodes):
            return (
                f"Nothing in {namespace.name} is pinned, and earlier pins there come off: its label {label}={name} "
                "sends new pods to that ComputeClass, so a pinned one would stay Pending. Remove the label to pin "
                f"them, or take {namespace.name} out of systemWorkloads.namespaces."
            )
    return None


def choose_pins(
    workloads: Iterable[Workload], nodes: Sequence[Node], selector: Mapping[str, str], advice: str = _HOW_TO_SILENCE
) -> PinChoice:
    """Which workloads to pin. `advice` ends the warning about one that is left unpinned.

    `nodes` are the system pool's. An empty `selector` is one that a preview does not know yet.
    """
    choice = PinChoice()
    shown = ",".join(f"{key}={value}" for key, value in selector.items())
    if not nodes:
        choice.refusal = f"No node has the label {shown}. Check the system pool's name, and that it has a node."
    samples = [fresh_node(node, index) for index, node in enumerate(nodes)]
    for workload in workloads:
        pin = PlannedPin(workload.kind, workload.metadata.namespace, workload.name)
        earlier = added_keys(workload)
        misfits = misfits_on(workload, samples, selector)
        if (workload.metadata.namespace, workload.name) == (SYSTEM_NAMESPACE, DNS) and (taints := taints_in(misfits)):
            choice.refusal = (
                f"The system pool ({shown}) is tainted {taints}, which kube-dns does not tolerate, and GKE "
                "reverts added tolerations. Remove the taint, or use another pool."
            )
        is_on = selects(workload, selector) and earlier.keys() <= selector.keys() if selector else bool(earlier)
        # Its earlier pool may be what ails it, so moving on is the likelier cure.
        ailment = None if earlier else _why_unhealthy(workload)
        reason = None if is_on else _why_not_movable(workload, misfits, selector) or ailment
        if reason is None:
            choice.pins.append(pin)
            choice.on_the_pool.append(workload)
            choice.moves_pods |= not is_on
        elif earlier:
            if POOL_LABEL in earlier:  # That pool is ours, and would be deleted from under it.
                choice.refusal = (
                    f"{workload.key} is pinned to the system pool that this change gives up, and cannot be "
                    f"moved: {reason}. Fix that, or add it to systemWorkloads.exclude to unpin it."
                )
            choice.pins.append(PlannedPin(pin.kind, pin.namespace, pin.name, earlier))
            choice.warnings.append(f"{workload.key} keeps its earlier pin, so keep that pool: {reason}.")
        else:
            choice.warnings.append(f"{workload.key} is not pinned: {reason}.{advice}")
    return choice


def _why_not_movable(workload: Workload, misfits: Sequence[Misfit], selector: Mapping[str, str]) -> str | None:
    spec, pod = workload.spec, workload.spec.template.spec
    strategy = spec.strategy if isinstance(workload, Deployment) else spec.update_strategy
    own = own_keys(workload)
    elsewhere = [
        f"its nodeSelector needs {key}={own[key]}" for key in selector if own.get(key) not in (None, selector[key])
    ]
    elsewhere += [str(misfit) for misfit in misfits if misfit.rule in SELECTOR_RULES]
    elsewhere += [f"it names the node {pod.node_name}"] if pod.node_name else []
    if elsewhere:
        return f"it is placed elsewhere on purpose ({elsewhere[0]})"
    if taints := taints_in(misfits):
        return f"it does not tolerate the system pool's taint {taints}"
    if spec.volume_claim_templates or any(volume.persistent_volume_claim for volume in pod.volumes):
        return "it is bound to a volume, which may not follow it"
    if spec.paused:
        return "it is paused"
    if strategy.type != "RollingUpdate" or strategy.rolling_update.partition:
        how = "a partition" if strategy.type == "RollingUpdate" else strategy.type
        return f"it is not updated by rolling ({how})"
    return None


def _why_unhealthy(workload: Workload) -> str | None:
    available = f"{workload.status.available_replicas} of {counted(workload.spec.replicas, 'pod')} available"
    return None if is_healthy(workload) else f"it is already unhealthy ({available})"
