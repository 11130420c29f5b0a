"""Each model as a TypedDict, for passing a plain dict. `make generate` writes this file from models.py."""

from typing import Annotated, Any, Literal, Required, TypedDict

from pydantic import Field

from . import models as m
from . import values as v


class GpuSettingsDict(TypedDict, total=False):
    type: v.Word | None
    count: v.Count | None
    driver: Literal["default", "latest", "none"]
    shared_clients: v.Count | None
    sharing: Literal["timeSharing", "mps"] | None
    partition_size: v.Word | None


class TpuSettingsDict(TypedDict, total=False):
    topology: Required[v.Topology]
    workload_policy: v.Word | None


class WarmSettingsDict(TypedDict, total=False):
    nodes: v.Count
    spare: v.Count
    days: list[m.Day]
    start: Required[v.Clock]
    hours: Required[v.Amount]
    time_zone: v.TimeZone


class _NodeSettingsDict(TypedDict, total=False):
    adopt: v.GkePoolName | None
    fixed_nodes: v.Count | None
    zones: v.Zones | None
    spot: bool
    preemptible: bool
    threads_per_core: v.Count | None
    image: Literal["cos", "ubuntu", "windows"] | None
    disk_size_gb: v.Count | None
    disk_type: Literal["pd-standard", "pd-balanced", "pd-ssd", "hyperdisk-balanced"] | None
    local_ssds: v.Count
    image_streaming: bool
    labels: v.NodeLabels
    resource_labels: v.ResourceLabels
    version: v.Version | None
    reservation: v.Reservation | None
    node_service_account: v.ServiceAccount | None
    hourly_price: v.Amount | None
    overrides: dict[str, Any]


class _SizedDict(TypedDict, total=False):
    machine_type: Required[v.MachineType]
    max_nodes: v.Count
    min_nodes: v.Count


class PoolSettingsDict(_NodeSettingsDict, _SizedDict, total=False):
    taints: list[v.TaintText] | None
    gpu: m.GpuSettings | GpuSettingsDict | None
    tpu: m.TpuSettings | TpuSettingsDict | None
    sandbox: Literal["gvisor"] | None
    queued_provisioning: bool
    flex_start: bool
    spare: v.Count
    warm: m.WarmSettings | WarmSettingsDict | None


class ReserveSettingsDict(TypedDict, total=False):
    cpu: v.Cpu
    memory: v.Memory


class SystemPoolSettingsDict(_NodeSettingsDict, total=False):
    machine_type: v.MachineType
    min_nodes: v.Count | None
    max_nodes: v.Count | None
    taints: list[v.TaintText]
    reserve: m.ReserveSettings | ReserveSettingsDict


class _ClassOptionsDict(TypedDict, total=False):
    move_back: bool
    scale_down_minutes: v.Count | None
    namespaces: v.Namespaces
    fallback: v.Families


class _PoolsInOrderDict(TypedDict, total=False):
    pools: Required[v.PoolNames]


class ClassSettingsDict(_ClassOptionsDict, _PoolsInOrderDict, total=False):
    pass


class AlertSettingsDict(TypedDict, total=False):
    idle_for: v.IdleTime
    channels: v.Channels
    ignore_namespaces: v.Namespaces


class SystemWorkloadsSettingsDict(TypedDict, total=False):
    namespaces: list[v.Namespace]
    exclude: list[str]
    pin: bool
    budget: bool
    timeout_minutes: v.Amount


class NetworkSettingsDict(TypedDict, total=False):
    name: v.ResourceName | None
    subnetwork: v.ResourceName | None
    project: v.ResourceName | None
    pod_range: v.ResourceName | None
    service_range: v.ResourceName | None
    node_cidr: v.Cidr
    pod_cidr: v.Cidr
    service_cidr: v.Cidr
    nat_addresses: v.Count | None
    overrides: dict[str, Any]


class ExclusionSettingsDict(TypedDict, total=False):
    scope: Literal["noUpgrades", "noMinorUpgrades", "noMinorOrNodeUpgrades"]
    start: v.Moment | None
    end: v.Moment | None


class MaintenanceSettingsDict(TypedDict, total=False):
    days: list[m.Day]
    start: Required[v.Clock]
    hours: v.Count
    exclusions: dict[v.Word, m.ExclusionSettings | ExclusionSettingsDict]


class LimitsSettingsDict(TypedDict, total=False):
    cpu: Required[v.Count]
    memory_gb: Required[v.Count]
    gpus: dict[v.Word, Annotated[v.Count, Field(ge=1, le=10**6)]]


class ExistingSettingsDict(TypedDict, total=False):
    cluster: Required[v.ClusterReference]
    system_pool: v.GkePoolName | None
    whole: bool


class ClusterSettingsDict(TypedDict, total=False):
    location: Required[v.Location]
    name: v.ClusterName | None
    project: v.ResourceName | None
    zones: v.Zones | None
    release_channel: Literal["rapid", "regular", "stable", "extended", "none"]
    version: v.Version | None
    node_version: v.Version | None
    network_policy: Literal["dataplaneV2", "calico", "none"]
    network: m.NetworkSettings | NetworkSettingsDict
    authorized_networks: list[v.Cidr]
    hardened: bool
    kms_key: v.KmsKey | None
    cost_allocation: bool | None
    maintenance: m.MaintenanceSettings | MaintenanceSettingsDict | None
    node_service_account: v.ServiceAccount | None
    resource_labels: v.ResourceLabels
    deletion_protection: bool | None
    max_monthly_cost: v.Amount | None
    auto_provisioning: bool
    limits: m.LimitsSettings | LimitsSettingsDict | None
    system_pool: m.SystemPoolSettings | SystemPoolSettingsDict
    system_workloads: m.SystemWorkloadsSettings | SystemWorkloadsSettingsDict
    existing: m.ExistingSettings | ExistingSettingsDict | None
    pools: dict[v.PoolName, m.PoolSettings | PoolSettingsDict]
    classes: dict[v.ClassName, m.ClassSettings | ClassSettingsDict]
    alerts: m.AlertSettings | AlertSettingsDict | None
    overrides: dict[str, Any]


class _OnClusterDict(TypedDict, total=False):
    cluster: Required[v.ClusterReference]
    location: Required[v.Location]
    project: v.ResourceName | None


class WorkloadPoolArgsDict(PoolSettingsDict, _OnClusterDict, total=False):
    name: v.PoolName | None
    compute_class: v.ClassName | None


class ComputeClassArgsDict(_ClassOptionsDict, total=False):
    pools: Required[list[Any]]


class SystemPoolArgsDict(SystemPoolSettingsDict, _OnClusterDict, total=False):
    pools: dict[v.PoolName, m.PoolSettings | PoolSettingsDict]


class SystemWorkloadsArgsDict(SystemWorkloadsSettingsDict, total=False):
    kubeconfig: Required[v.Kubeconfig]
    node_selector: Required[v.NodeSelector]
    max_nodes: v.NodeLimit | None
    cluster_identifier: v.ResourceName | None
