"""GKE clusters whose workload pools really reach zero nodes.

The names here are the public ones. They load on first use, so that the command starts without importing Pulumi.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .providers.stored_paths import answer_to_old_paths

__version__ = "1.1.0"

answer_to_old_paths()

if TYPE_CHECKING:
    from .cluster import Cluster as Cluster
    from .common.errors import ApiError as ApiError
    from .common.errors import ClusterError as ClusterError
    from .common.errors import GkeZeroError as GkeZeroError
    from .common.errors import InputError as InputError
    from .compute_class import ComputeClass as ComputeClass
    from .gke.labels import Taint as Taint
    from .infra.stack_config import StackConfig as StackConfig
    from .infra.stack_config import stack_settings as stack_settings
    from .node_pool import SystemPool as SystemPool
    from .node_pool import WorkloadPool as WorkloadPool
    from .nodepool.placement import Placement as Placement
    from .settings.dicts import AlertSettingsDict as AlertSettingsDict
    from .settings.dicts import ClassSettingsDict as ClassSettingsDict
    from .settings.dicts import ClusterSettingsDict as ClusterSettingsDict
    from .settings.dicts import ComputeClassArgsDict as ComputeClassArgsDict
    from .settings.dicts import ExclusionSettingsDict as ExclusionSettingsDict
    from .settings.dicts import ExistingSettingsDict as ExistingSettingsDict
    from .settings.dicts import GpuSettingsDict as GpuSettingsDict
    from .settings.dicts import LimitsSettingsDict as LimitsSettingsDict
    from .settings.dicts import MaintenanceSettingsDict as MaintenanceSettingsDict
    from .settings.dicts import NetworkSettingsDict as NetworkSettingsDict
    from .settings.dicts import PoolSettingsDict as PoolSettingsDict
    from .settings.dicts import ReserveSettingsDict as ReserveSettingsDict
    from .settings.dicts import SystemPoolArgsDict as SystemPoolArgsDict
    from .settings.dicts import SystemPoolSettingsDict as SystemPoolSettingsDict
    from .settings.dicts import SystemWorkloadsArgsDict as SystemWorkloadsArgsDict
    from .settings.dicts import SystemWorkloadsSettingsDict as SystemWorkloadsSettingsDict
    from .settings.dicts import TpuSettingsDict as TpuSettingsDict
    from .settings.dicts import WarmSettingsDict as WarmSettingsDict
    from .settings.dicts import WorkloadPoolArgsDict as WorkloadPoolArgsDict
    from .settings.models import AlertSettings as AlertSettings
    from .settings.models import ClassSettings as ClassSettings
    from .settings.models import ClusterSettings as ClusterSettings
    from .settings.models import ComputeClassArgs as ComputeClassArgs
    from .settings.models import ExclusionSettings as ExclusionSettings
    from .settings.models import ExistingSettings as ExistingSettings
    from .settings.models import GpuSettings as GpuSettings
    from .settings.models import LimitsSettings as LimitsSettings
    from .settings.models import MaintenanceSettings as MaintenanceSettings
    from .settings.models import NetworkSettings as NetworkSettings
    from .settings.models import PoolSettings as PoolSettings
    from .settings.models import ReserveSettings as ReserveSettings
    from .settings.models import SystemPoolArgs as SystemPoolArgs
    from .settings.models import SystemPoolSettings as SystemPoolSettings
    from .settings.models import SystemWorkloadsArgs as SystemWorkloadsArgs
    from .settings.models import SystemWorkloadsSettings as SystemWorkloadsSettings
    from .settings.models import TpuSettings as TpuSettings
    from .settings.models import WarmSettings as WarmSettings
    from .settings.models import WorkloadPoolArgs as WorkloadPoolArgs
    from .settings.problems import SettingsError as SettingsError
    from .system_workloads import SystemWorkloads as SystemWorkloads

_MODELS = (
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
)
_HOMES = {
    "Cluster": "cluster",
    "ComputeClass": "compute_class",
    "StackConfig": "infra.stack_config",
    "stack_settings": "infra.stack_config",
    "ApiError": "common.errors",
    "ClusterError": "common.errors",
    "GkeZeroError": "common.errors",
    "InputError": "common.errors",
    "Taint": "gke.labels",
    "Placement": "nodepool.placement",
    "SystemPool": "node_pool",
    "WorkloadPool": "node_pool",
    "SettingsError": "settings.problems",
    "SystemWorkloads": "system_workloads",
    **dict.fromkeys(_MODELS, "settings.models"),
    **dict.fromkeys((f"{name}Dict" for name in _MODELS), "settings.dicts"),
}

if not TYPE_CHECKING:  # Or a type checker would take any misspelt import for an export.
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
