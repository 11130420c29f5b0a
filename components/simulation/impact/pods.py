"""The pod that a workload would make next, which pins and a namespace's default class may make differ from today's."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from ...gke.labels import COMPUTE_CLASS_LABEL, WARM_NAMESPACE
from ...gke.system_workloads import SYSTEM_NAMESPACES
from ...kube.objects import Pod, Workload, WorkloadName
from ..compute_classes import admitted

Labels = Mapping[str, str]


@dataclass(frozen=True)
class PodChanges:
    """What an update changes beside the pools."""

    system_namespaces: Collection[str] = SYSTEM_NAMESPACES
    selectors: Mapping[WorkloadName, Labels] = field(default_factory=dict)
    """The nodeSelector of each workload whose pin is added, moved or removed."""
    pinned: Collection[WorkloadName] = ()
    """The workloads that have a pin afterwards."""
    defaults_today: Labels = field(default_factory=dict)
    """Each namespace's default class."""
    defaults_planned: Labels = field(default_factory=dict)


def live_pods(pods: Iterable[Pod]) -> list[Pod]:
    """Those that need a node. Warm pods do not: `up` makes them anew for the pool as it will be."""
    return [
        pod
        for pod in pods
        if not (pod.is_finished or pod.metadata.deletion_timestamp or pod.metadata.namespace == WARM_NAMESPACE)
    ]


def as_written(pod: Pod, workload: Workload | None, default_class: str | None) -> Pod:
    """The pod without the class that GKE gave it for its namespace, which it has or had as its default."""
    name = pod.spec.node_selector.get(COMPUTE_CLASS_LABEL)
    template = workload.spec.template.spec if workload else None
    if name is None or (COMPUTE_CLASS_LABEL in template.node_selector if template else name != default_class):
        return pod
    own = template.tolerations if template else ()
    tolerations = tuple(each for each in pod.spec.tolerations if each.key != COMPUTE_CLASS_LABEL or each in own)
    selector = {key: value for key, value in pod.spec.node_selector.items() if key != COMPUTE_CLASS_LABEL}
    return replace(pod, spec=replace(pod.spec, node_selector=selector, tolerations=tolerations))


def successor(written: Pod, selector: Labels | None, defaults: Labels) -> Pod:
    """The pod as GKE would admit it anew, with this nodeSelector in place of its own."""
    if selector is not None:
        written = replace(written, spec=replace(written.spec, node_selector=dict(selector)))
    return admitted(written, defaults) if written.metadata.namespace in defaults else written
