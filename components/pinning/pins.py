"""Decides which workloads are pinned to the system pool. `up`, `doctor` and `fits` all ask `choose_pins`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from ..common.text import counted
from ..gke.labels import COMPUTE_CLASS_LABEL, DEFAULT_CLASS_FOR_ALL_LABEL, DEFAULT_CLASS_LABEL, POOL_LABEL
from ..gke.system_workloads import DNS, SYSTEM_NAMESPACE
from ..kube.objects import Deployment, Namespace, Node, Pod, Workload
from ..simulation.misfits import SELECTOR_RULES, Misfit, Rule
from ..simulation.scheduler import Scheduler
from ..simulation.templates import fresh_node
from .annotation import added_keys, is_healthy, own_keys, selects
from .room import pinned_pod

if TYPE_CHECKING:
    from ..settings.models import SystemWorkloadsSettings

AT_A_TIME = 3
_HOW_TO_SILENCE = " Add it to systemWorkloads.exclude to silence this."


class Reason(Enum):
    """Why a workload is not moved to the system pool."""

    PLACED_ELSEWHERE = auto()
    TAINT = auto()
    VOLUME = auto()
    PAUSED = auto()
    NOT_ROLLING = auto()
    UNHEALTHY = auto()


class Skip(NamedTuple):
    workload: Workload
    reason: Reason
    text: str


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
    skipped: list[Skip] = field(default_factory=list)
    skipped_namespaces: list[str] = field(default_factory=list)  # Those with a default ComputeClass.
    moves_pods: bool = False
    warnings: list[str] = field(default_factory=list)
    refusal: str | None = None


def is_excluded(namespace: str, name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(f"{namespace}/{name}" if "/" in pattern else name, pattern) for pattern in patterns)


def is_wanted(settings: "SystemWorkloadsSettings", namespace: str, name: str) -> bool:
    return namespace in settings.namespaces and not is_excluded(namespace, name, settings.exclude)


def in_waves(pins: Sequence[PlannedPin]) -> list[list[PlannedPin]]:
    """Groups the pins a few at a time. kube-dns is alone and last, when the rest have shown that pins work."""
    dns = [pin for pin in pins if (pin.namespace, pin.name) == (SYSTEM_NAMESPACE, DNS)]
    rest = sorted((pin for pin in pins if pin not in dns), key=lambda pin: (pin.namespace, pin.name))
    waves = [rest[start : start + AT_A_TIME] for start in range(0, len(rest), AT_A_TIME)]
    return [*waves, dns] if dns else waves


def class_in_the_way(namespace: Namespace, nodes: Sequence[Node]) -> str | None:
    """A warning if GKE makes the namespace's new pods select a ComputeClass that `nodes` lack, so no pin can work."""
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
    workloads: Iterable[Workload],
    nodes: Sequence[Node],
    selector: Mapping[str, str],
    namespaces: Iterable[Namespace] = (),
    advice: str = _HOW_TO_SILENCE,
) -> PinChoice:
    """Chooses the workloads to pin. `advice` ends the warning about one that is left unpinned.

    `nodes` are the system pool's. An empty `selector` is one that a preview does not know yet.
    """
    classed = {each.name: warning for each in namespaces if (warning := class_in_the_way(each, nodes))}
    choice = PinChoice(skipped_namespaces=[*classed], warnings=[*classed.values()])
    shown = ",".join(f"{key}={value}" for key, value in selector.items())
    if not nodes:
        choice.refusal = f"No node has the label {shown}. Check the system pool's name, and that it has a node."
    samples = [fresh_node(node, index) for index, node in enumerate(nodes)]
    for workload in (each for each in workloads if each.metadata.namespace not in classed):
        pin = PlannedPin(workload.kind, workload.metadata.namespace, workload.name)
        earlier = added_keys(workload)
        move = _Move(workload, selector, _misfits_on(samples, pinned_pod(workload, selector)))
        if (pin.namespace, pin.name) == (SYSTEM_NAMESPACE, DNS) and move.taints:
            choice.refusal = (
                f"The system pool ({shown}) is tainted {move.taints}, which kube-dns does not tolerate, and GKE "
                "reverts added tolerations. Remove the taint, or use another pool."
            )
        is_on = selects(workload, selector) and earlier.keys() <= selector.keys() if selector else bool(earlier)
        skips = (Skip(workload, reason, text) for reason, rule in _RULES if (text := rule(move)))
        if is_on or (skip := next(skips, None)) is None:
            choice.pins.append(pin)
            choice.on_the_pool.append(workload)
            choice.moves_pods |= not is_on
        elif earlier:
            if POOL_LABEL in earlier:  # That pool is ours, and this change deletes it.
                choice.refusal = (
                    f"{workload.key} is pinned to the system pool that this change gives up, and cannot be "
                    f"moved: {skip.text}. Fix that, or add it to systemWorkloads.exclude to unpin it."
                )
            choice.pins.append(replace(pin, selector=earlier))
            choice.warnings.append(f"{workload.key} keeps its earlier pin, so keep that pool: {skip.text}.")
        else:
            choice.skipped.append(skip)
            choice.warnings.append(f"{workload.key} is not pinned: {skip.text}.{advice}")
    return choice


def _misfits_on(nodes: Sequence[Node], pod: Pod) -> list[Misfit]:
    """The selectors and taints that keep the pod off the node that suits it best."""
    scheduler, rules = Scheduler(nodes), (*SELECTOR_RULES, Rule.TAINT)
    by_node = ([misfit for misfit in scheduler.why_not(pod, node.name) if misfit.rule in rules] for node in nodes)
    return min(by_node, key=len, default=[])


class _Move(NamedTuple):
    workload: Workload
    selector: Mapping[str, str]
    misfits: Sequence[Misfit]

    @property
    def taints(self) -> str:
        return ", ".join(misfit.subject for misfit in self.misfits if misfit.rule is Rule.TAINT)


def _placed_elsewhere(move: _Move) -> str | None:
    own, node = own_keys(move.workload), move.workload.spec.template.spec.node_name
    clashing = (key for key, value in move.selector.items() if own.get(key, value) != value)
    causes = [f"its nodeSelector needs {key}={own[key]}" for key in clashing]
    causes += [str(misfit) for misfit in move.misfits if misfit.rule in SELECTOR_RULES]
    causes += [f"it names the node {node}"] if node else []
    return f"it is placed elsewhere on purpose ({causes[0]})" if causes else None


def _bound_to_a_volume(move: _Move) -> str | None:
    spec = move.workload.spec
    has_pvc = spec.volume_claim_templates or any(each.persistent_volume_claim for each in spec.template.spec.volumes)
    return "it is bound to a volume, which may not follow it" if has_pvc else None


def _not_rolling(move: _Move) -> str | None:
    spec = move.workload.spec
    strategy = spec.strategy if isinstance(move.workload, Deployment) else spec.update_strategy
    if strategy.type != "RollingUpdate":
        return f"it is not updated by rolling ({strategy.type})"
    return "it is not updated by rolling (a partition)" if strategy.rolling_update.partition else None


def _unhealthy(move: _Move) -> str | None:
    workload = move.workload
    if is_healthy(workload) or added_keys(workload):  # Re-pin an unhealthy workload: its old pool may be the cause.
        return None
    available = f"{workload.status.available_replicas} of {counted(workload.spec.replicas, 'pod')} available"
    return f"it is already unhealthy ({available})"


# The first that applies gives the reason.
_RULES: tuple[tuple[Reason, Callable[[_Move], str | None]], ...] = (
    (Reason.PLACED_ELSEWHERE, _placed_elsewhere),
    (Reason.TAINT, lambda move: move.taints and f"it does not tolerate the system pool's taint {move.taints}"),
    (Reason.VOLUME, _bound_to_a_volume),
    (Reason.PAUSED, lambda move: "it is paused" if move.workload.spec.paused else None),
    (Reason.NOT_ROLLING, _not_rolling),
    (Reason.UNHEALTHY, _unhealthy),
)
