"""The machine under a node."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from ...common.text import did_you_mean
from ...gke import hardware
from ...gke import labels as keys
from ...gke.machines import architecture, custom_type_problem, family, machine, machine_names
from ...gke.provider_fields import field_at
from ...settings.problems import Problem
from ..model import Pool
from .base import AnyPool, Attributes, Feature, Fields, LiveNode, Proposal

MACHINE_TYPE = "nodeConfig.machineType"

_THREADS = "nodeConfig.advancedMachineFeatures.threadsPerCore"
_HUGEPAGES = "nodeConfig.linuxNodeConfig.hugepagesConfig"
_ARCH_LABELS = (keys.ARM_TAINT.key, "beta.kubernetes.io/arch")
_TYPE_LABELS = (keys.INSTANCE_TYPE_LABEL, "beta.kubernetes.io/instance-type")
_FAMILY_LABEL = "cloud.google.com/machine-family"
_CPUS_LABEL = "cloud.google.com/gke-cpu-scaling-level"


class MachineType(Feature):
    owns = {MACHINE_TYPE: "machineType"}
    shares = {_THREADS: "threadsPerCore"}
    priced = (MACHINE_TYPE,)
    label_keys = (*_ARCH_LABELS, *_TYPE_LABELS, _FAMILY_LABEL, _CPUS_LABEL)

    def from_settings(self, settings: AnyPool) -> Attributes:
        return {"machine_type": settings.machine_type, "threads_per_core": settings.threads_per_core}

    def write(self, pool: Pool) -> dict[str, Any]:
        return {MACHINE_TYPE: pool.machine_type, _THREADS: pool.threads_per_core}

    def read(self, fields: Fields, base: Pool) -> Attributes:
        return {
            "machine_type": machine_type_of(fields, base),
            "threads_per_core": int(field_at(fields, _THREADS) or 0) or None,
            "arm_taint": field_at(fields, "nodeConfig.taintConfig.architectureTaintBehavior") != "NONE",
            "hugepages_2m": int(field_at(fields, f"{_HUGEPAGES}.hugepageSize2m") or 0),
            "hugepages_1g": int(field_at(fields, f"{_HUGEPAGES}.hugepageSize1g") or 0),
        }

    def from_node(self, node: LiveNode) -> Attributes:
        known, cpu_milli = machine(node.machine_type), node.allocatable.get("cpu", 0)
        has_half = known and not known.shared_core and 0 < cpu_milli <= known.vcpus * 500
        return {
            "machine_type": node.machine_type,
            "threads_per_core": 1 if has_half else None,
            "arm_taint": architecture(node.machine_type) != "arm64" or keys.ARM_TAINT in node.taints,
            "hugepages_2m": node.allocatable.get("hugepages-2Mi", 0) // 2**21,
            "hugepages_1g": node.allocatable.get("hugepages-1Gi", 0) // 2**30,
        }

    def labels(self, pool: Pool) -> Mapping[str, object]:
        known = machine(pool.machine_type)
        return {
            **dict.fromkeys(_ARCH_LABELS, architecture(pool.machine_type)),
            **dict.fromkeys(_TYPE_LABELS, pool.machine_type),
            _FAMILY_LABEL: family(pool.machine_type),
            _CPUS_LABEL: known and known.vcpus,
        }

    def taints(self, pool: Pool) -> Mapping[keys.Taint, bool]:
        return {keys.ARM_TAINT: pool.arm_taint and architecture(pool.machine_type) == "arm64"}

    def resources(self, pool: Pool) -> Mapping[str, str]:
        room = pool.allocatable()
        return {
            **({"cpu": f"{room.cpu_milli}m", "memory": f"{room.memory_mib}Mi"} if room else {}),
            **({"hugepages-2Mi": f"{2 * pool.hugepages_2m}Mi"} if pool.hugepages_2m else {}),
            **({"hugepages-1Gi": f"{pool.hugepages_1g}Gi"} if pool.hugepages_1g else {}),
        }

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        return {"machineType": pool.machine_type, "threadsPerCore": pool.has_smt and pool.threads_per_core}

    def problems(self, proposal: Proposal) -> Iterator[Problem]:
        pool, name = proposal.pool, proposal.pool.machine_type
        if problem := custom_type_problem(name):
            yield Problem(("machineType",), problem)
        if name in hardware.RETIRED_MACHINES:
            yield Problem(("machineType",), f"GKE no longer makes {name} nodes. Use a type such as e2-medium.")
        if proposal.settings.threads_per_core and not pool.has_smt:
            message = f"{name} has no threads per core to set. Remove it, or use a type such as n2-standard-4."
            yield Problem(("threadsPerCore",), message)
        hugepages = ("overrides", *_HUGEPAGES.split("."))
        if (known := machine(name)) and pool.hugepages_mib >= known.memory_mib:
            asked = f"{pool.hugepages_mib:,} MiB of hugepages"
            yield Problem(hugepages, f"{asked}, and {name} has {known.memory_mib:,} in all. Use fewer.")
        if pool.hugepages_1g and (limits := hardware.machine_limits(name)) and not limits.hugepages_1g:
            message = f"{name} has no 1 GiB hugepages. Use hugepageSize2m, or a type such as c3-standard-8."
            yield Problem((*hugepages, "hugepageSize1g"), message)

    def warnings(self, proposal: Proposal) -> Iterator[Problem]:
        if machine(name := proposal.pool.machine_type) is None:
            message = f"{name} is not in our table, so its room and price are unknown.{_did_you_mean(name)}"
            yield Problem(("machineType",), message)


def machine_type_of(fields: Fields, base: Pool) -> str:
    return str(field_at(fields, MACHINE_TYPE) or base.machine_type)


@cache  # It is slow, and every pool that lacks a machine type has the same stand-in.
def _did_you_mean(machine_type: str) -> str:
    return did_you_mean(machine_type, machine_names())
