"""What GKE would reject in a pool, and what would defeat its purpose."""

from collections.abc import Iterator
from math import ceil

from ..gke import hardware
from ..gke import labels as keys
from ..gke.clusters import ClusterFacts
from ..gke.machines import Machine, architecture, custom_shape_problem, machine, machine_names
from ..gke.pools import ZONES_IN_A_REGION, PoolSpec
from ..gke.provider_fields import field_at
from ..gke.system_workloads import node_agents
from ..settings.models import PoolSettings, SystemPoolSettings
from ..settings.overrides import checked_overrides
from ..settings.problems import Problem
from ..text import counted, did_you_mean
from .pool_inputs import AnyPool, PoolPlan

_MOST_NODES_IN_A_ZONE = 1000
_MOST_LABEL_CHARACTERS = 1024
_POD_LIMITS = range(16, 257)
_TOLERATED_BY_GKE = {
    keys.MANAGED_COMPONENTS_KEY,
    keys.CRITICAL_ADDONS_KEY,
    keys.ARM_TAINT.key,
    keys.GVISOR_TAINT.key,
}
# Each choice, and the ones that GKE rejects beside it.
_CONFLICTS = {
    "flexStart": ("spot", "preemptible", "autoRepair", "reservation"),
    "queuedProvisioning": ("spot", "preemptible", "reservation", "compact placement", "minNodes above 0"),
    "spot": ("preemptible", "reservation"),
    "compact placement": ("several zones", "blue-green upgrades"),
    "localSsds": ("raw block local SSDs",),
}


def pool_problems(pool: AnyPool, plan: PoolPlan, location: str, cluster: ClusterFacts) -> list[Problem]:
    """Paths are from the pool down."""
    shape = machine(pool.machine_type)
    return [
        *checked_overrides("pool", pool.overrides)[1],
        *zone_problems(pool.zones, location),
        *_limit_problems(pool, plan),
        *_conflicts(pool, plan),
        *_upgrade_problems(pool, plan, cluster),
        *_taint_problems(plan.spec),
        *_disk_problems(pool, plan, shape),
        *(_gpu_problems(pool, shape) if isinstance(pool, PoolSettings) else _unfit_for_system(pool, plan, cluster)),
    ]


def pool_warnings(pool: AnyPool, plan: PoolPlan, cluster: ClusterFacts) -> Iterator[Problem]:
    spec, room = plan.spec, plan.spec.allocatable()
    agents = node_agents(cluster.addons, gpu=spec.gpu is not None)
    if room is None:
        hint = did_you_mean(pool.machine_type, machine_names())
        yield Problem(
            ("machineType",),
            f"{pool.machine_type} is not in our table, so its room and price are unknown.{hint}",
        )
    elif room.memory_mib <= sum(agent.memory_mib for agent in agents):
        yield Problem(
            ("machineType",),
            f"GKE's own pods fill a {pool.machine_type}, so no pod can wake it. Use a larger type.",
        )
    if spec.version and "-gke." not in spec.version:
        yield Problem(("version",), f"{spec.version} is partial, which shows as a change for ever. Give it in full.")
    if spec.min_nodes and not plan.inputs["initialNodeCount"]:
        yield Problem(
            ("minNodes",),
            "the pool starts empty, as one node in each zone would pass maxNodes, and GKE adds no node just to "
            "reach a minimum. Name fewer zones.",
        )
    if isinstance(pool, SystemPoolSettings):
        if spec.spot:
            yield Problem(("spot",), "Google can take Spot nodes at any time, and DNS goes with them. Remove it.")
    elif spec.taints and not keeps_system_pods_off(spec):
        yield Problem(
            ("taints",),
            f"{', '.join(map(str, spec.taints))} keeps none of GKE's own pods off the pool, since they tolerate "
            "it or it is only a preference. Add a NoSchedule taint of your own.",
        )


def keeps_system_pods_off(spec: PoolSpec) -> bool:
    return any(taint.repels and taint.key not in _TOLERATED_BY_GKE for taint in spec.node_taints())


def zone_problems(zones: list[str] | None, location: str) -> Iterator[Problem]:
    region = keys.region_of(location)
    for index, zone in enumerate(zones or ()):
        if keys.region_of(zone) != region:
            yield Problem(("zones", index), f"{zone} is not in the cluster's region. Use a zone of {region}.")


def _limit_problems(pool: AnyPool, plan: PoolPlan) -> Iterator[Problem]:
    spec = plan.spec
    if pool.min_nodes and pool.max_nodes and pool.min_nodes > pool.max_nodes:
        yield Problem(("minNodes",), f"{pool.min_nodes} is above maxNodes, {pool.max_nodes}. Lower it, or raise that.")
    most = _MOST_NODES_IN_A_ZONE * (len(spec.zones) or ZONES_IN_A_REGION)
    if spec.max_nodes > most:
        yield Problem(
            ("maxNodes",),
            f"{spec.max_nodes:,} is past GKE's {_MOST_NODES_IN_A_ZONE:,} nodes a zone. Use {most:,} or fewer, or "
            "add zones.",
        )
    if problem := custom_shape_problem(pool.machine_type):
        yield Problem(("machineType",), problem)
    if (length := sum(len(key) + len(value) for key, value in spec.labels.items())) > _MOST_LABEL_CHARACTERS:
        yield Problem(("labels",), f"{length:,} characters in all, and GKE takes {_MOST_LABEL_CHARACTERS:,}. Cut some.")
    if "maxPodsPerNode" in plan.inputs and spec.max_pods not in _POD_LIMITS:
        yield Problem(
            ("overrides", "maxPodsPerNode"),
            f"{spec.max_pods} will not do: under 16 GKE's own pods take every slot. Use 16 to 256.",
        )


def _conflicts(pool: AnyPool, plan: PoolPlan) -> Iterator[Problem]:
    inputs = plan.inputs
    chosen = {
        "flexStart": field_at(inputs, "nodeConfig.flexStart"),
        "queuedProvisioning": plan.spec.queued,
        "spot": pool.spot,
        "preemptible": field_at(inputs, "nodeConfig.preemptible"),
        "autoRepair": field_at(inputs, "management.autoRepair"),
        "reservation": pool.reserves,
        "minNodes above 0": pool.min_nodes,
        "compact placement": field_at(inputs, "placementPolicy.type") == "COMPACT",
        "several zones": len(plan.spec.zones) != 1,
        "blue-green upgrades": field_at(inputs, "upgradeSettings.strategy") == "BLUE_GREEN",
        "localSsds": field_at(inputs, "nodeConfig.ephemeralStorageLocalSsdConfig")
        or field_at(inputs, "nodeConfig.ephemeralStorageConfig"),
        "raw block local SSDs": field_at(inputs, "nodeConfig.localNvmeSsdBlockConfig"),
    }
    for choice, others in _CONFLICTS.items():
        path = ("overrides", "placementPolicy") if choice == "compact placement" else (choice,)
        for other in others:
            if chosen[choice] and chosen[other]:
                yield Problem(path, f"GKE rejects {choice} with {other}. Remove one of them.")


def _upgrade_problems(pool: AnyPool, plan: PoolPlan, cluster: ClusterFacts) -> Iterator[Problem]:
    upgrades = plan.inputs.get("upgradeSettings", {})
    if upgrades.get("maxSurge") == upgrades.get("maxUnavailable") == 0:
        yield Problem(
            ("overrides", "upgradeSettings"),
            "with maxSurge and maxUnavailable both 0 no node could be upgraded. Raise one of them.",
        )
    if cluster.on_channel and pool.version:
        yield Problem(("version",), version_on_channel(pool.version))
    elif cluster.on_channel and not plan.spec.version and not plan.inputs["management"]["autoUpgrade"]:
        yield Problem(
            ("overrides", "management", "autoUpgrade"),
            "a release channel needs auto-upgrade. Remove this, or set releaseChannel: none.",
        )


def version_on_channel(version: str) -> str:
    return f"{version} would fight the release channel's upgrades. Remove it, or set releaseChannel: none."


def _taint_problems(spec: PoolSpec) -> Iterator[Problem]:
    seen = {(taint.key, taint.effect): taint for taint in spec.gke_taints()}
    for taint in spec.taints:
        if earlier := seen.get((taint.key, taint.effect)):
            yield Problem(
                ("taints",),
                f"{taint} repeats the key and effect of {earlier}, which the pool has. Remove it.",
            )
        seen[taint.key, taint.effect] = taint


def _disk_problems(pool: AnyPool, plan: PoolPlan, shape: Machine | None) -> Iterator[Problem]:
    if shape is None:
        return
    if pool.disk_type and not hardware.boots_from(shape.name, pool.disk_type):
        default = hardware.default_disk_type(shape.name)
        yield Problem(("diskType",), f"{shape.name} cannot boot from {pool.disk_type}. Use {default}.")
    built_in = hardware.built_in_local_ssds(shape)
    if pool.local_ssds and not hardware.attaches_local_ssds(shape) and built_in not in (None, pool.local_ssds):
        has = f"comes with exactly {built_in}" if built_in else "takes none"
        yield Problem(("localSsds",), f"{shape.name} {has}. Remove the setting, or use a type such as n2-standard-4.")


def _gpu_problems(pool: PoolSettings, shape: Machine | None) -> Iterator[Problem]:
    gpu = pool.gpu
    if gpu is None:
        return
    if shape and shape.gpu_type:
        count = ceil(shape.gpu_count)
        if gpu.type not in (None, shape.gpu_type) or gpu.count not in (None, count):
            yield Problem(
                ("gpu",),
                f"{shape.name} comes with {count} {shape.gpu_type}. Leave type and count out, or change machineType.",
            )
    elif gpu.type is None:
        yield Problem(
            ("gpu", "type"),
            "missing, as this machine type has no GPU built in. Add one, such as nvidia-tesla-t4.",
        )
    elif shape:
        yield from _attached_gpu_problems(shape, gpu.type, gpu.count or 1)


def _attached_gpu_problems(shape: Machine, gpu_type: str, count: int) -> Iterator[Problem]:
    model = gpu_type.removesuffix("-vws")
    most_vcpus = hardware.ATTACHED_GPUS.get(model, {})
    if shape.family != "n1" or not most_vcpus:
        other = hardware.smallest_with_gpu(model)
        fix = f"Use a machine type such as {other}." if other else f"N1 takes {', '.join(hardware.ATTACHED_GPUS)}."
        yield Problem(("gpu", "type"), f"{shape.name} cannot take {gpu_type}. {fix}")
    elif count not in most_vcpus:
        yield Problem(("gpu", "count"), f"{count} is not offered. Use {' or '.join(map(str, most_vcpus))}.")
    elif shape.vcpus > most_vcpus[count]:
        yield Problem(
            ("gpu", "count"),
            f"{counted(count, gpu_type)} can go with {most_vcpus[count]} vCPUs, and {shape.name} has "
            f"{shape.vcpus}. Add GPUs, or use a smaller type.",
        )


def _unfit_for_system(pool: SystemPoolSettings, plan: PoolPlan, cluster: ClusterFacts) -> Iterator[Problem]:
    for taint in plan.spec.gke_taints():
        by_machine = taint != keys.GVISOR_TAINT
        kind = "an x86" if architecture(pool.machine_type) == "arm64" else "a general-purpose"
        yield Problem(
            ("machineType",) if by_machine else ("overrides",),
            f"GKE would taint these nodes {taint}, and not every system pod tolerates that. "
            + (f"Use {kind} type such as e2-standard-2." if by_machine else "Use gVisor on a workload pool."),
        )
    for taint in plan.spec.taints:
        if taint.key != keys.MANAGED_COMPONENTS_KEY or cluster.addons.calico:
            who = "Calico's" if taint.key == keys.MANAGED_COMPONENTS_KEY else "GKE's"
            yield Problem(
                ("taints",),
                f"{who} pods do not tolerate {taint}, and GKE reverts added tolerations. Remove it.",
            )
