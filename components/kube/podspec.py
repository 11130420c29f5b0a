"""The parts of a pod's spec that decide where it can run."""

from collections.abc import Iterable

from msgspec import field

from ..gke.labels import Taint
from .quantities import Quantity
from .selectors import LabelSelector, NodeSelector, Part

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Resources(Part, frozen=True):
    requests: dict[str, Quantity] = field(default_factory=dict)
    limits: dict[str, Quantity] = field(default_factory=dict)


class Port(Part, frozen=True):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: str = "TCP"


class Container(Part, frozen=True):
    name: str = ""
    resources: Resources = Resources()
    ports: tuple[Port, ...] = ()
    restart_policy: str = ""
    image: str = ""
    command: tuple[str, ...] = ()

    @property
    def is_sidecar(self) -> bool:
        """For an init container: whether it keeps running beside the others."""
        return self.restart_policy == "Always"


class Toleration(Part, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""
    toleration_seconds: int | None = None

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (self.operator == "Exists" or self.value == taint.value)
        )


class NodeAffinity(Part, frozen=True):
    required: NodeSelector | None = field(default=None, name=_REQUIRED)


class PodAffinityTerm(Part, frozen=True):
    topology_key: str
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class PodAffinity(Part, frozen=True):
    required: tuple[PodAffinityTerm, ...] = field(default=(), name=_REQUIRED)


class Affinity(Part, frozen=True):
    """A pod's required affinities. A preference never keeps a pod off a node."""

    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class SpreadConstraint(Part, frozen=True):
    topology_key: str
    max_skew: int = 1
    when_unsatisfiable: str = "DoNotSchedule"
    label_selector: LabelSelector | None = None
    min_domains: int = 1
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"
    match_label_keys: tuple[str, ...] = ()


class ClaimSource(Part, frozen=True):
    claim_name: str


class EmptyDir(Part, frozen=True):
    medium: str = ""


class Volume(Part, frozen=True):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    empty_dir: EmptyDir | None = None
    host_path: Part | None = None
    ephemeral: Part | None = None

    @property
    def is_on_node_disk(self) -> bool:
        on_disk = self.empty_dir is not None and self.empty_dir.medium != "Memory"
        return on_disk or self.host_path is not None


class Named(Part, frozen=True):
    name: str = ""


class PodSpec(Part, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources | None = None
    overhead: dict[str, Quantity] | None = None
    node_name: str = ""
    node_selector: dict[str, str] = field(default_factory=dict)
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    volumes: tuple[Volume, ...] = ()
    host_network: bool = False
    priority: int = 0
    priority_class_name: str = ""
    restart_policy: str = "Always"
    runtime_class_name: str = ""
    scheduler_name: str = "default-scheduler"
    scheduling_gates: tuple[Named, ...] = ()
    resource_claims: tuple[Named, ...] = ()
    termination_grace_period_seconds: int = 30

    def tolerates(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)

    def repelled_by(self, taints: Iterable[Taint]) -> list[Taint]:
        return [taint for taint in taints if taint.repels and not self.tolerates(taint)]

    def host_ports(self) -> list[Port]:
        """The ports that the pod holds on its node for as long as it runs."""
        sidecars = tuple(each for each in self.init_containers if each.is_sidecar)
        return [
            Port(port.container_port, number, port.host_ip, port.protocol)
            for container in self.containers + sidecars
            for port in container.ports
            if (number := port.host_port or (port.container_port if self.host_network else 0))
        ]
