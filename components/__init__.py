"""GKE clusters whose workload pools really reach zero nodes.

The names here are the public ones. They load on first use, so that the command starts without importing Pulumi.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .providers.stored_paths import answer_to_old_paths

__version__ = "1.2.0"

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
    from .settings.dicts import *  # noqa: F403
    from .settings.models import *  # noqa: F403
    from .settings.problems import SettingsError as SettingsError
    from .system_workloads import SystemWorkloads as SystemWorkloads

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
}

if not TYPE_CHECKING:  # Or a type checker would take any misspelt import for an export.

    def __getattr__(name: str) -> object:
        homes = _HOMES
        if name == "__all__" or name.endswith(("Settings", "Args", "Dict")):  # Only these need pydantic.
            for model in import_module(".settings.models", __name__).__all__:
                homes = homes | {model: "settings.models", f"{model}Dict": "settings.dicts"}
        if name != "__all__" and name not in homes:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return sorted(homes) if name == "__all__" else getattr(import_module(f".{homes[name]}", __name__), name)
