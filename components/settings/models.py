"""Every setting. One model serves stack files, in camelCase, and Python, in snake_case.

The models check single values. Rules that span settings are in plan/ and nodepool/features/. The descriptions here are
the source of the JSON Schema and of docs/settings.md.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from ..gke.hardware import hosts_in, tpu_host
from ..gke.system_workloads import SYSTEM_NAMESPACES
from . import values as v
from .construction import WithOurErrors

__all__ = [
    "AlertSettings",
    "ClassSettings",
    "ClusterSettings",
    "ComputeClassArgs",
    "ExclusionSettings",
    "ExistingSettings",
    "GpuSettings",
    "LimitsSettings",
    "MaintenanceSettings",
    "NetworkSettings",
    "PoolSettings",
    "ReserveSettings",
    "SystemPoolArgs",
    "SystemPoolSettings",
    "SystemWorkloadsArgs",
    "SystemWorkloadsSettings",
    "TpuSettings",
    "WarmSettings",
    "WorkloadPoolArgs",
]

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


class Settings(BaseModel, metaclass=WithOurErrors):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, written: Any) -> Any:
        """Drops keys with no value, since `pools:` with every entry commented out is null in YAML."""
        if not isinstance(written, Mapping):
            return written
        known = {*cls.model_fields, *map(to_camel, cls.model_fields)}
        return {key: value for key, value in written.items() if value is not None or key not in known}


class GpuSettings(Settings):
    type: v.Word | None = Field(
        default=None,
        description="Such as `nvidia-tesla-t4`. Worked out for machine types with built-in GPUs.",
    )
    count: v.Count | None = Field(
        default=None, ge=1, description="GPUs on each node. The built-in number, or 1, when left out."
    )
    driver: Literal["default", "latest", "none"] = Field(default="default", description="Which driver GKE installs.")
    shared_clients: v.Count | None = Field(
        default=None, ge=2, le=48, description="How many containers may share each GPU, or each partition."
    )
    sharing: Literal["timeSharing", "mps"] | None = Field(
        default=None,
        description="How `sharedClients` share it: by time when left out. Pods that use MPS need `hostIPC: true`.",
    )
    partition_size: v.Word | None = Field(default=None, description="Multi-instance GPU partitions, such as `1g.5gb`.")


class TpuSettings(Settings):
    topology: v.Topology = Field(
        description="Such as `2x2` for one host or `4x4` for a slice of four. A slice is in one zone, and has all "
        "its nodes or none."
    )
    workload_policy: v.Word | None = Field(
        default=None, description="The name of a Compute Engine workload policy, which a tpu7x slice needs."
    )


class WarmSettings(Settings):
    nodes: v.Count = Field(default=1, ge=1, description="The fewest nodes in the window, busy ones included.")
    spare: v.Count = Field(default=0, ge=0, description="Empty nodes kept ahead of the load, in the window only.")
    days: list[Day] = Field(default=list(get_args(Day)), min_length=1, description="The days on which it opens.")
    start: v.Clock = Field(description="When it opens, in `timeZone`. Nodes take some minutes to come.")
    hours: v.Amount = Field(gt=0, le=24, description="Its length, such as `10` or `8.5`. It may pass midnight.")
    time_zone: v.TimeZone = Field(default="UTC", description="Such as `Europe/London`. Daylight saving is followed.")


class NodeSettings(Settings):
    """What the system pool and workload pools share."""

    adopt: v.GkePoolName | None = Field(
        default=None, description="GKE's name for a pool that you have, to take it over. Needs `existing`."
    )
    fixed_nodes: v.Count | None = Field(
        default=None,
        ge=0,
        le=15_000,
        description="The size of an adopted pool that does not autoscale, in place of `minNodes` and `maxNodes`. "
        "It is priced, and never resized.",
    )
    zones: v.Zones | None = Field(
        default=None,
        min_length=1,
        description="Zones for the nodes. A workload pool defaults to the cluster's, and the system pool to "
        "the first two of those (`-b` and `-c` where a regional cluster lists none).",
    )
    spot: bool = Field(default=False, description="Use Spot VMs. Conflicts with `reservation`.")
    preemptible: bool = Field(
        default=False, description="Use preemptible VMs: Spot's price, and 24 hours at most. Conflicts with `spot`."
    )
    threads_per_core: v.Count | None = Field(
        default=None,
        ge=1,
        le=2,
        description="`1` turns simultaneous multithreading off: pods get half the vCPUs, at the whole machine's price.",
    )
    image: Literal["cos", "ubuntu", "windows"] | None = Field(
        default=None,
        description="The node image. When left out a new pool gets `cos`, and a pool that exists keeps its own. "
        "`windows` is Server 2022.",
    )
    disk_size_gb: v.Count | None = Field(
        default=None,
        ge=15,
        le=65536,
        description="Boot disk size: 100 when left out, or 50 on the system pool.",
    )
    disk_type: Literal["pd-standard", "pd-balanced", "pd-ssd", "hyperdisk-balanced"] | None = Field(
        default=None,
        description="Boot disk type. Balanced, of the kind that the machine takes, when left out.",
    )
    local_ssds: v.Count = Field(
        default=0,
        ge=0,
        le=48,
        description="Local SSDs on each node, as ephemeral storage. Built-in ones need no setting.",
    )
    image_streaming: bool = Field(default=False, description="Start containers before their image has arrived.")
    labels: v.NodeLabels = Field(default={}, description="Kubernetes labels, beside `gke-zero/pool`.")
    resource_labels: v.ResourceLabels = Field(default={}, description="Google Cloud labels on the VMs.")
    version: v.Version | None = Field(
        default=None,
        description="This pool's version, in place of the cluster's `nodeVersion`.",
    )
    reservation: v.Reservation | None = Field(
        default=None,
        description="`any`, `none`, a reservation's name, or `projects/PROJECT/reservations/NAME` for a shared one. "
        "`/reservationBlocks/BLOCK` may follow.",
    )
    node_service_account: v.ServiceAccount | None = Field(
        default=None, description="The nodes' account, where it differs from the cluster's."
    )
    hourly_price: v.Amount | None = Field(
        default=None,
        gt=0,
        le=10_000,
        description="US dollars an hour for one node, with its GPUs and disks. Every cost uses it in place of the list "
        "price. Google never sees it.",
    )
    overrides: dict[str, Any] = Field(default={}, description="Any other field of `container.NodePool`.")

    @model_validator(mode="before")
    @classmethod
    def _a_fixed_pool_has_no_limits(cls, written: Any) -> Any:
        given = (
            {to_camel(str(key)) for key, value in written.items() if value is not None}
            if isinstance(written, Mapping)
            else ()
        )
        if "fixedNodes" not in given:
            return written
        if "minNodes" in given or "maxNodes" in given:
            raise ValueError("fixedNodes cannot go with minNodes or maxNodes. To let the pool autoscale, remove it.")
        return {**written, "maxNodes": 1} if cls.model_fields["max_nodes"].is_required() else written  # Never read.

    @property
    def reserves(self) -> bool:
        return self.reservation not in (None, "none")


class _Sized(Settings):
    machine_type: v.MachineType = Field(description="Such as `n2-standard-4` or `n2-custom-6-20480`.")
    max_nodes: v.Count = Field(ge=1, description="The most nodes, over all zones. A TPU slice needs none.")
    min_nodes: v.Count = Field(default=0, ge=0, description="Nodes kept at all hours, over all zones.")


class PoolSettings(NodeSettings, _Sized):
    default_disk_gb: ClassVar[int] = 100

    taints: list[v.TaintText] | None = Field(
        default=None,
        description="As `key=value:NoSchedule`. Replaces the default, `gke-zero/pool=<name>:NoSchedule`; `[]` "
        "leaves the pool untainted. In a class, the class's taint is always there, and the default is not.",
    )
    gpu: GpuSettings | None = Field(default=None, description="GPUs, attached or built in.")
    tpu: TpuSettings | None = Field(default=None, description="The shape of a TPU pool. One host when left out.")
    sandbox: Literal["gvisor"] | None = Field(
        default=None,
        description="Use GKE Sandbox. The placement then has `runtimeClassName: gvisor`. Needs the `cos` image.",
    )
    queued_provisioning: bool = Field(
        default=False,
        description="Get all of a job's nodes at once, through a ProvisioningRequest. Conflicts with `spot`, "
        "`reservation` and `minNodes`.",
    )
    flex_start: bool = Field(
        default=False,
        description="Use flex-start VMs. Turns auto-repair off. Conflicts with `spot` and `reservation`.",
    )
    spare: v.Count = Field(
        default=0, ge=0, description="Empty nodes kept ahead of the load at all hours. Work takes their room at once."
    )
    warm: WarmSettings | None = Field(
        default=None, description="Weekly hours in which nodes wait for work. Conflicts with `queuedProvisioning`."
    )

    @model_validator(mode="before")
    @classmethod
    def _a_slice_has_one_size(cls, written: Any) -> Any:
        sizes = ("maxNodes", "max_nodes", "fixedNodes", "fixed_nodes")
        if not isinstance(written, Mapping) or any(written.get(key) is not None for key in sizes):
            return written
        tpu = written.get("tpu")
        topology = tpu.get("topology") if isinstance(tpu, Mapping) else getattr(tpu, "topology", None)
        host = tpu_host(str(written.get("machineType") or written.get("machine_type")))
        hosts = hosts_in(topology, host.chips) if host and isinstance(topology, str) else 1
        return {**written, "maxNodes": hosts} if hosts > 1 else written


class ReserveSettings(Settings):
    cpu: v.Cpu = Field(default=0, description="Such as `500m` or `2`.")
    memory: v.Memory = Field(default="0Mi", description="Such as `512Mi` or `2Gi`.")


class SystemPoolSettings(NodeSettings):
    default_disk_gb: ClassVar[int] = 50
    # What only a workload pool can have.
    gpu: ClassVar[None] = None
    tpu: ClassVar[None] = None
    sandbox: ClassVar[None] = None
    queued_provisioning: ClassVar[bool] = False
    flex_start: ClassVar[bool] = False

    machine_type: v.MachineType = Field(default="e2-standard-2", description="Not Arm, and with no GPU or TPU.")
    min_nodes: v.Count | None = Field(
        default=None, ge=1, description="When left out, enough for the idle cluster and a kube-dns rollout."
    )
    max_nodes: v.Count | None = Field(
        default=None, ge=1, description="When left out, enough for the cluster with every pool full."
    )
    taints: list[v.TaintText] = Field(
        default=[],
        description="Only `components.gke.io/gke-managed-components=true:NoSchedule`, which keeps your own pods off.",
    )
    reserve: ReserveSettings = Field(
        default_factory=ReserveSettings, description="Room for your own add-ons, over the whole pool."
    )


AnyPool = PoolSettings | SystemPoolSettings


class ClassOptions(Settings):
    """A class's settings, but for its pools."""

    move_back: bool = Field(
        default=False, description="Restart pods on an earlier pool of the list once that has nodes to give again."
    )
    scale_down_minutes: v.Count | None = Field(
        default=None, ge=1, le=1440, description="How long a node is unneeded before it goes. GKE's own when left out."
    )
    namespaces: v.Namespaces = Field(
        default=[], description="Their new pods go to this class with no placement. One that is missing is made."
    )
    fallback: v.Families = Field(
        default=[],
        description="Machine families, such as `n4`, of which GKE makes on-demand pools when yours have no node to "
        "give. Needs `limits`.",
    )


class _PoolsInOrder(Settings):
    pools: v.PoolNames = Field(min_length=1, description="Names from `pools`, in the order that GKE tries them.")


class ClassSettings(ClassOptions, _PoolsInOrder):
    pass


class AlertSettings(Settings):
    idle_for: v.IdleTime = Field(default="1h", description="How long a node may run no workload: `10m` to `24h`.")
    channels: v.Channels = Field(
        default=[],
        max_length=16,
        description="Whom to tell: email addresses, or channels as `projects/PROJECT/notificationChannels/ID`.",
    )
    ignore_namespaces: v.Namespaces = Field(
        default=[], description="Whose pods are not work, beside GKE's own. List those of your DaemonSets."
    )


class SystemWorkloadsSettings(Settings):
    namespaces: list[v.Namespace] = Field(
        default=list(SYSTEM_NAMESPACES), description="Whose Deployments and StatefulSets to pin."
    )
    exclude: list[str] = Field(
        default=[],
        description="Workloads to leave alone, as `name` or `namespace/name`, with `*` for any text.",
    )
    pin: bool = Field(default=True, description="Pin the workloads to the system pool.")
    budget: bool = Field(default=True, description="Give kube-system's workloads PDBs.")
    timeout_minutes: v.Amount = Field(
        default=15,
        gt=0,
        le=240,
        description="How long to wait for the cluster to settle, and for each rollout.",
    )


class NetworkSettings(Settings):
    name: v.ResourceName | None = Field(default=None, description="A VPC that you have. Otherwise one is made.")
    subnetwork: v.ResourceName | None = Field(default=None, description="Its subnetwork for the nodes.")
    project: v.ResourceName | None = Field(default=None, description="The host project of a shared VPC.")
    pod_range: v.ResourceName | None = Field(
        default=None, description="Name of the subnetwork's secondary range for pods. Otherwise GKE adds one."
    )
    service_range: v.ResourceName | None = Field(default=None, description="The same, for Services.")
    node_cidr: v.Cidr = Field(default="10.0.0.0/20", description="Node range of a VPC that gke-zero makes.")
    pod_cidr: v.Cidr = Field(default="10.16.0.0/12", description="Its pod range. A node takes a /24.")
    service_cidr: v.Cidr = Field(default="10.0.16.0/20", description="Its Service range.")
    nat_addresses: v.Count | None = Field(
        default=None,
        ge=1,
        le=300,
        description="Reserve this many static addresses for its NAT, for others' allowlists.",
    )
    overrides: dict[str, Any] = Field(
        default={}, description="Any other field of its `vpc`, `subnetwork`, `router` and `nat`, under those keys."
    )


class ExclusionSettings(Settings):
    scope: Literal["noUpgrades", "noMinorUpgrades", "noMinorOrNodeUpgrades"] = Field(
        default="noUpgrades", description="Which automatic upgrades it stops."
    )
    start: v.Moment | None = Field(
        default=None, description="A date, or a time such as `2026-12-20T18:00:00Z`. At once when left out."
    )
    end: v.Moment | None = Field(
        default=None,
        description="When left out, the end of support for the cluster's minor version. `noUpgrades` needs both "
        "dates, at most 90 days apart.",
    )


class MaintenanceSettings(Settings):
    days: list[Day] = Field(
        default=["mon", "tue", "wed", "thu", "fri", "sat", "sun"],
        min_length=1,
        description="Days of the week.",
    )
    start: v.Clock = Field(description="When the window opens, in UTC.")
    hours: v.Count = Field(
        default=8, ge=4, le=24, description="Its length. Any weekly window gives GKE its 48 hours in 92 days."
    )
    exclusions: dict[v.Word, ExclusionSettings] = Field(
        default={}, description="Times with no automatic upgrade, by name."
    )


class LimitsSettings(Settings):
    cpu: v.Count = Field(ge=1, le=10**7, description="The most vCPUs in the cluster.")
    memory_gb: v.Count = Field(ge=1, le=10**8, description="The most memory in the cluster, in GB.")
    gpus: dict[v.Word, Annotated[v.Count, Field(ge=1, le=10**6)]] = Field(
        default={},
        description="The most GPUs, or TPU chips, by type, such as `{nvidia-l4: 32}`. GKE auto-provisions only the "
        "types that are listed.",
    )


class ExistingSettings(Settings):
    cluster: v.ClusterReference = Field(description="The name of a GKE Standard cluster in `location`.")
    system_pool: v.GkePoolName | None = Field(
        default=None, description="Its pool to pin to. When left out, a system pool is added."
    )
    whole: bool = Field(
        default=False,
        description="Take over the cluster's own settings too. It is never replaced or deleted, and none of our "
        "defaults applies. `gke-zero import --whole` writes them.",
    )


class ClusterSettings(Settings):
    location: v.Location = Field(description="A zone for a zonal cluster, or a region for a regional one.")
    name: v.ClusterName | None = Field(default=None, description="The cluster's name; auto-named when left out.")
    project: v.ResourceName | None = Field(default=None, description="When left out, `gcp:project`.")
    zones: v.Zones | None = Field(default=None, min_length=1, description="The pools' default zones.")
    release_channel: Literal["rapid", "regular", "stable", "extended", "none"] = Field(
        default="regular", description="How soon GKE upgrades the cluster. `none` is closed to new customers."
    )
    version: v.Version | None = Field(
        default=None,
        description="The control plane's lowest version, such as `1.35`. With no channel it is also the nodes'.",
    )
    node_version: v.Version | None = Field(
        default=None,
        description="The full version of each pool that names none. On a channel, hold it with an exclusion.",
    )
    network_policy: Literal["dataplaneV2", "calico", "none"] = Field(
        default="dataplaneV2", description="What enforces NetworkPolicies."
    )
    network: NetworkSettings = Field(default_factory=NetworkSettings, description="The VPC.")
    authorized_networks: list[v.Cidr] = Field(
        default=[], max_length=100, description="Opens the control plane's IP endpoint to these ranges."
    )
    hardened: bool = Field(
        default=False,
        description="Encrypt secrets and boot disks with a KMS key, and [more](hardening.md). Replaces pools.",
    )
    kms_key: v.KmsKey | None = Field(
        default=None, description="The full name of a key of your own for `hardened`. Otherwise one is made."
    )
    cost_allocation: bool | None = Field(
        default=None, description="Split the cluster's cost by namespace and label in the billing export."
    )
    maintenance: MaintenanceSettings | None = Field(default=None, description="When GKE may upgrade.")
    node_service_account: v.ServiceAccount | None = Field(
        default=None,
        description="The nodes' account. Otherwise one is made, with only the roles that nodes need.",
    )
    resource_labels: v.ResourceLabels = Field(default={}, description="Google Cloud labels on the cluster.")
    deletion_protection: bool | None = Field(
        default=None,
        description="Refuse to destroy or replace the cluster. On when left out, unless `existing`.",
    )
    max_monthly_cost: v.Amount | None = Field(
        default=None, gt=0, description="Fail the preview if a month with every pool full costs more dollars."
    )
    auto_provisioning: bool = Field(
        default=False,
        description="Let GKE make pools of its own for pods that fit none of yours. Needs `limits`. "
        "A class's `fallback` turns it on.",
    )
    limits: LimitsSettings | None = Field(
        default=None, description="Bounds on all nodes together, your pools' included. Needs auto-provisioning."
    )
    system_pool: SystemPoolSettings = Field(default_factory=SystemPoolSettings, description="The system pool.")
    system_workloads: SystemWorkloadsSettings = Field(
        default_factory=SystemWorkloadsSettings, description="Pins and PDBs."
    )
    existing: ExistingSettings | None = Field(default=None, description="Add to a cluster that you already have.")
    pools: dict[v.PoolName, PoolSettings] = Field(default={}, description="Workload pools, by name.")
    classes: dict[v.ClassName, ClassSettings] = Field(
        default={}, description="Lists of pools that fall back to each other, by name."
    )
    alerts: AlertSettings | None = Field(default=None, description="Tell someone when a workload node stands idle.")
    overrides: dict[str, Any] = Field(default={}, description="Any other field of `container.Cluster`.")

    @property
    def manages_cluster(self) -> bool:
        """Whether the cluster's own settings are this stack's: it makes the cluster, or has taken it over."""
        return self.existing is None or self.existing.whole

    @property
    def auto_provisions(self) -> bool:
        """A fallback turns it on, since GKE holds only such a cluster to limits and to our nodes' settings."""
        if "auto_provisioning" in self.model_fields_set:
            return self.auto_provisioning
        return self.limits is not None and any(each.fallback for each in self.classes.values())

    @property
    def protected(self) -> bool:
        return self.existing is None if self.deletion_protection is None else self.deletion_protection


class OnCluster(Settings):
    """Where a pool goes when it is made on its own."""

    cluster: v.ClusterReference = Field(description="The name or id of a GKE Standard cluster.")
    location: v.Location = Field(description="The cluster's zone or region.")
    project: v.ResourceName | None = Field(default=None, description="When left out, `gcp:project`.")


class WorkloadPoolArgs(PoolSettings, OnCluster):
    name: v.PoolName | None = Field(
        default=None, description="The value of `gke-zero/pool`. When left out, the resource's name."
    )
    compute_class: v.ClassName | None = Field(
        default=None, description="The class that the pool joins. Pass the pool to a ComputeClass, which makes it."
    )


class ComputeClassArgs(ClassOptions):
    pools: list[Any] = Field(min_length=1, description="WorkloadPool components, in the order that GKE tries them.")


class SystemPoolArgs(SystemPoolSettings, OnCluster):
    pools: dict[v.PoolName, PoolSettings] = Field(
        default={}, description="Workload pools to size for that are not on the cluster yet."
    )


class SystemWorkloadsArgs(SystemWorkloadsSettings):
    kubeconfig: v.Kubeconfig = Field(description="Its contents, or its path. Always stored as a secret.")
    node_selector: v.NodeSelector = Field(description="Labels that select the system pool's nodes.")
    max_nodes: v.NodeLimit | None = Field(
        default=None,
        description="The system pool's maximum. When left out, read from the autoscaler's status.",
    )
    cluster_identifier: v.ResourceName | None = Field(
        default=None, description="Changes only when the cluster is another one, such as the cluster's id."
    )
