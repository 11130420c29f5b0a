"""Kubernetes objects, with only the fields that this package reads."""

from datetime import datetime
from typing import Annotated, NamedTuple

from msgspec import Meta, field
from msgspec.structs import replace

from ..common.errors import InputError
from ..common.text import plain
from ..gke.labels import DEFAULT_CLASS_FOR_ALL_LABEL, DEFAULT_CLASS_LABEL, Taint
from .podspec import Container, PodSpec, Resources
from .quantities import PODS, Amounts, Quantity, amounts
from .selectors import LabelSelector, NodeSelector, Part

Time = Annotated[datetime, Meta(tz=True)]

DAEMON_ANNOTATION = "cluster-autoscaler.kubernetes.io/daemonset-pod"
ACTIVE_BUFFER = "buffer.x-k8s.io/active-capacity"
MIRROR_ANNOTATION = "kubernetes.io/config.mirror"
LAST_YEAR = 2999
"""Later times are mistakes, and near 9999 date arithmetic overflows."""


class OwnerReference(Part, frozen=True):
    kind: str
    name: str
    uid: str = ""
    api_version: str = ""
    controller: bool = False

    @property
    def is_built_in(self) -> bool:
        """Whether its kind is Kubernetes' own. An operator's may share the name, as OpenKruise's StatefulSet does."""
        return "." not in self.api_version


class Metadata(Part, frozen=True):
    name: str = ""
    namespace: str = "default"
    uid: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    generation: int = 0
    resource_version: str = ""
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    owner_references: tuple[OwnerReference, ...] = ()
    finalizers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        created, deleted = self.creation_timestamp, self.deletion_timestamp
        if (created and created.year > LAST_YEAR) or (deleted and deleted.year > LAST_YEAR):
            latest = max(filter(None, (created, deleted)))
            raise ValueError(f"the timestamp {latest:%Y-%m-%d} is after the year {LAST_YEAR}")


class _Versioned(Part, frozen=True, kw_only=True):
    api_version: str = ""


class Object(_Versioned, frozen=True, tag_field="kind", tag=True):
    """A Kubernetes object. Each subclass is named after its kind, which msgspec uses as the tag."""

    metadata: Metadata

    @property
    def kind(self) -> str:
        return type(self).__name__

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def key(self) -> str:
        """`namespace/name`, for kinds that have a namespace."""
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def controller(self) -> OwnerReference | None:
        for owner in self.metadata.owner_references:
            if owner.controller:
                return owner
        return None


class Condition(Part, frozen=True):
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Time | None = None


class NodeSpec(Part, frozen=True):
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False
    provider_id: str = field(default="", name="providerID")


class NodeInfo(Part, frozen=True):
    kubelet_version: str = ""


class NodeStatus(Part, frozen=True):
    allocatable: dict[str, Quantity] = field(default_factory=dict)
    conditions: tuple[Condition, ...] = ()
    node_info: NodeInfo = NodeInfo()


class Node(Object, frozen=True):
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()

    @property
    def is_ready(self) -> bool:
        return any(c.type == "Ready" and c.status == "True" for c in self.status.conditions)

    def allocatable(self) -> Amounts:
        try:
            return amounts(self.status.allocatable)
        except InputError as error:
            raise InputError(f"The node {plain(self.name)}: {error}") from None


class StateDetail(Part, frozen=True):
    reason: str = ""
    finished_at: Time | None = None


class ContainerState(Part, frozen=True):
    waiting: StateDetail | None = None
    running: StateDetail | None = None
    terminated: StateDetail | None = None


class ContainerStatus(Part, frozen=True):
    name: str = ""
    resources: Resources | None = None
    state: ContainerState = ContainerState()
    restart_count: int = 0


class PodStatus(Part, frozen=True):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()
    nominated_node_name: str = ""
    start_time: Time | None = None
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class WorkloadName(NamedTuple):
    kind: str
    namespace: str
    name: str

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"


class Pod(Object, frozen=True):
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    @property
    def is_finished(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def is_static(self) -> bool:
        return MIRROR_ANNOTATION in self.metadata.annotations

    @property
    def is_daemon(self) -> bool:
        owner = self.controller
        if owner is not None and owner.kind == "DaemonSet":
            return True
        return self.metadata.annotations.get(DAEMON_ANNOTATION) == "true"

    @property
    def is_replicated(self) -> bool:
        """Whether it belongs to a Deployment or a StatefulSet, which are what a pin changes."""
        owner = self.controller
        return owner is not None and owner.kind in ("ReplicaSet", "StatefulSet") and owner.is_built_in

    @property
    def workload(self) -> WorkloadName:
        """What a person edits to change the pod: its controller, a ReplicaSet's Deployment, or the pod itself."""
        owner = self.controller
        kind, name = (owner.kind, owner.name) if owner else ("Pod", self.name)
        if kind == "ReplicaSet" and (suffix := self.metadata.labels.get("pod-template-hash")):
            kind, name = "Deployment", name.removesuffix(f"-{suffix}")
        return WorkloadName(kind, self.metadata.namespace, name)

    def condition(self, name: str) -> Condition | None:
        return next((each for each in self.status.conditions if each.type == name), None)

    def pvc_names(self) -> list[str]:
        """The PVCs that the pod mounts, those of its ephemeral volumes included."""
        return [
            claim.claim_name if (claim := volume.persistent_volume_claim) else f"{self.name}-{volume.name}"
            for volume in self.spec.volumes
            if volume.persistent_volume_claim or volume.ephemeral
        ]

    def requests(self) -> Amounts:
        """What the scheduler sets aside for the pod, its slot under the pod limit included."""
        try:
            return self._requests()
        except InputError as error:
            raise InputError(f"The pod {plain(self.key)}: {error}") from None

    def _requests(self) -> Amounts:
        spec = self.spec
        total = {PODS: 1}
        for container in spec.containers:
            _add(total, self._held_by(container))
        if spec.init_containers:
            # An init container runs alone, apart from the sidecars that started before it.
            sidecars: Amounts = {}
            peak: Amounts = {}
            for container in spec.init_containers:
                own = amounts(container.resources.requests)
                if container.is_sidecar:
                    _add(sidecars, own)
                else:
                    _raise_to(peak, _add(own, sidecars))
            _raise_to(_add(total, sidecars), peak)
        if spec.resources:
            total.update(amounts(spec.resources.requests))
        return _add(total, amounts(spec.overhead)) if spec.overhead else total

    def _held_by(self, container: Container) -> Amounts:
        """What a container holds: during a resize in place, the larger of its old and new requests."""
        held = amounts(container.resources.requests)
        for status in self.status.container_statuses:
            if status.name == container.name and status.resources:
                _raise_to(held, amounts(status.resources.requests))
        return held


def _add(total: Amounts, more: Amounts) -> Amounts:
    for resource, value in more.items():
        total[resource] = total.get(resource, 0) + value
    return total


def _raise_to(total: Amounts, floor: Amounts) -> None:
    for resource, value in floor.items():
        total[resource] = max(total.get(resource, 0), value)


class PodTemplate(Part, frozen=True):
    metadata: Metadata = Metadata()
    spec: PodSpec = PodSpec()


class RollingUpdate(Part, frozen=True):
    max_unavailable: int | str | None = None
    partition: int = 0


class Strategy(Part, frozen=True):
    type: str = "RollingUpdate"
    rolling_update: RollingUpdate = RollingUpdate()


class ClaimTemplate(Part, frozen=True):
    metadata: Metadata = Metadata()


class WorkloadSpec(Part, frozen=True):
    replicas: int = 1
    paused: bool = False
    selector: LabelSelector | None = None
    template: PodTemplate = PodTemplate()
    strategy: Strategy = Strategy()
    update_strategy: Strategy = Strategy()
    volume_claim_templates: tuple[ClaimTemplate, ...] = ()


class WorkloadStatus(Part, frozen=True):
    observed_generation: int = 0
    replicas: int = 0
    updated_replicas: int = 0
    ready_replicas: int = 0
    available_replicas: int = 0
    current_revision: str = ""
    update_revision: str = ""


class Workload(Object, frozen=True):
    """A controller whose pod template matters here."""

    spec: WorkloadSpec = WorkloadSpec()
    status: WorkloadStatus = WorkloadStatus()

    @property
    def full_name(self) -> WorkloadName:
        return WorkloadName(self.kind, self.metadata.namespace, self.name)

    def new_pod(self, name: str) -> Pod:
        """A pod as the API server would store it, had this workload just created it."""
        template = self.spec.template
        metadata = replace(
            template.metadata,
            name=name,
            namespace=self.metadata.namespace,
            owner_references=(OwnerReference(self.kind, self.name, controller=True),),
        )
        spec = replace(
            template.spec,
            containers=tuple(map(_with_default_requests, template.spec.containers)),
            init_containers=tuple(map(_with_default_requests, template.spec.init_containers)),
        )
        return Pod(metadata, spec, PodStatus(phase="Pending"))


def _with_default_requests(container: Container) -> Container:
    limits, requests = container.resources.limits, container.resources.requests
    return replace(container, resources=Resources(limits | requests, limits))


class Deployment(Workload, frozen=True):
    pass


class StatefulSet(Workload, frozen=True):
    pass


class DaemonSet(Workload, frozen=True):
    pass


class ReplicaSet(Object, frozen=True):
    pass


class Job(Object, frozen=True):
    pass


class ReplicationController(Object, frozen=True):
    pass


class PdbSpec(Part, frozen=True):
    selector: LabelSelector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    unhealthy_pod_eviction_policy: str | None = None


class PdbStatus(Part, frozen=True):
    disruptions_allowed: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0
    expected_pods: int = 0


class PodDisruptionBudget(Object, frozen=True):
    spec: PdbSpec = PdbSpec()
    status: PdbStatus = PdbStatus()

    def selects(self, pod: Pod) -> bool:
        return (
            self.metadata.namespace == pod.metadata.namespace
            and self.spec.selector is not None
            and self.spec.selector.matches(pod.metadata.labels)
        )


class VolumeAffinity(Part, frozen=True):
    required: NodeSelector | None = None


class ObjectReference(Part, frozen=True):
    kind: str = ""
    namespace: str = "default"
    name: str = ""
    uid: str = ""


class VolumeSpec(Part, frozen=True):
    node_affinity: VolumeAffinity = VolumeAffinity()
    storage_class_name: str = ""
    claim_ref: ObjectReference | None = None


class PersistentVolume(Object, frozen=True):
    spec: VolumeSpec = VolumeSpec()


class ClaimSpec(Part, frozen=True):
    volume_name: str = ""
    storage_class_name: str | None = None


class PersistentVolumeClaim(Object, frozen=True):
    spec: ClaimSpec = ClaimSpec()


class TopologyLabel(Part, frozen=True):
    key: str
    values: tuple[str, ...] = ()


class Topology(Part, frozen=True):
    match_label_expressions: tuple[TopologyLabel, ...] = ()


class StorageClass(Object, frozen=True):
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allowed_topologies: tuple[Topology, ...] = ()


class EventSeries(Part, frozen=True):
    last_observed_time: Time | None = None


class Event(Object, frozen=True):
    """An event, in the spelling of either API: core/v1 or events.k8s.io."""

    reason: str = ""
    message: str = ""
    note: str = ""
    involved_object: ObjectReference | None = None
    regarding: ObjectReference | None = None
    last_timestamp: Time | None = None
    deprecated_last_timestamp: Time | None = None
    event_time: Time | None = None
    series: EventSeries | None = None

    @property
    def subject(self) -> ObjectReference:
        return self.involved_object or self.regarding or ObjectReference()

    @property
    def text(self) -> str:
        return self.message or self.note

    @property
    def last_seen(self) -> datetime | None:
        repeated = self.series.last_observed_time if self.series else None
        once = self.event_time or self.metadata.creation_timestamp
        return repeated or self.last_timestamp or self.deprecated_last_timestamp or once


class Switch(Part, frozen=True):
    enabled: bool = False


class ClassGpu(Part, frozen=True):
    type: str = ""


class ClassPriority(Part, frozen=True):
    nodepools: tuple[str, ...] = ()
    machine_family: str = ""
    machine_type: str = ""
    spot: bool | None = None
    gpu: ClassGpu = ClassGpu()


class ComputeClassSpec(Part, frozen=True):
    priorities: tuple[ClassPriority, ...] = ()
    when_unsatisfiable: str = "DoNotScaleUp"
    node_pool_auto_creation: Switch = Switch()
    autopilot: Switch = Switch()


class ComputeClass(Object, frozen=True):
    spec: ComputeClassSpec = ComputeClassSpec()

    @property
    def makes_pools(self) -> bool:
        return self.spec.node_pool_auto_creation.enabled or self.spec.autopilot.enabled


class CapacityBufferSpec(Part, frozen=True):
    provisioning_strategy: str = ACTIVE_BUFFER
    replicas: int | None = None


class CapacityBuffer(Object, frozen=True):
    spec: CapacityBufferSpec = CapacityBufferSpec()

    @property
    def keeps_running_nodes(self) -> bool:
        return self.spec.provisioning_strategy == ACTIVE_BUFFER and self.spec.replicas != 0


class Namespace(Object, frozen=True):
    @property
    def default_class(self) -> str | None:
        """The ComputeClass that GKE makes its new pods select."""
        return self.metadata.labels.get(DEFAULT_CLASS_FOR_ALL_LABEL) or self.metadata.labels.get(DEFAULT_CLASS_LABEL)


class ConfigMap(Object, frozen=True):
    data: dict[str, str] = field(default_factory=dict)
