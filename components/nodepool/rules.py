"""What GKE would reject in a pool, and what would defeat its purpose. Paths are from the pool down."""

from collections.abc import Iterator
from functools import cache

from ..common.text import counted, did_you_mean
from ..gke import labels as keys
from ..gke.machines import architecture, machine_names
from ..gke.provider_fields import field_at
from ..gke.versions import parse_version
from ..settings.models import AnyPool, SystemPoolSettings
from ..settings.problems import KeyPath, Problem
from .accelerator_rules import accelerator_problems, accelerator_warnings
from .cluster import ClusterFacts
from .features.base import Fields
from .hardware_rules import hardware_problems, hardware_warnings, image_path
from .model import ZONES_IN_A_REGION, Pool
from .node import agents_on, gke_taints, keeps_system_pods_off, node_taints, taints_against_system_pods

_MOST_NODES_IN_A_ZONE = 1000
_MOST_LABEL_CHARACTERS = 1024
_POD_LIMITS = range(8, 513)
_FEWEST_USEFUL_PODS = 16
_MOST_MINOR_VERSIONS_BEHIND = 2
# Each choice, and the ones that GKE rejects beside it.
_CONFLICTS = {
    "flexStart": ("spot", "preemptible", "autoRepair", "reservation"),
    "queuedProvisioning": ("spot", "preemptible", "reservation", "compact placement", "minNodes above 0"),
    "spot": ("preemptible", "reservation"),
    "preemptible": ("reservation",),
    "compact placement": ("several zones", "blue-green upgrades"),
    "localSsds": ("raw block local SSDs", "nodeConfig.localSsdCount"),
    "raw block local SSDs": ("nodeConfig.localSsdCount",),
}
_CHOSEN_AT: dict[str, KeyPath] = {
    "compact placement": ("overrides", "placementPolicy"),
    "raw block local SSDs": ("overrides", "nodeConfig", "localNvmeSsdBlockConfig"),
}


def pool_problems(settings: AnyPool, pool: Pool, inputs: Fields, location: str, cluster: ClusterFacts) -> list[Problem]:
    """What GKE would refuse in a pool. `pool` and `inputs` are what the settings come to, `overrides` included."""
    return [
        *zone_problems(settings.zones, location),
        *_limit_problems(settings, pool, inputs),
        *_conflicts(settings, pool, inputs),
        *_upgrade_problems(settings, inputs, cluster),
        *_taint_problems(pool),
        *hardware_problems(settings, pool),
        *(
            _unfit_for_system(settings, pool, cluster)
            if isinstance(settings, SystemPoolSettings)
            else accelerator_problems(settings, pool)
        ),
    ]


def pool_warnings(settings: AnyPool, pool: Pool, inputs: Fields, cluster: ClusterFacts) -> Iterator[Problem]:
    room = pool.allocatable()
    if room is None:
        hint = _did_you_mean(pool.machine_type)
        yield Problem(
            ("machineType",), f"{pool.machine_type} is not in our table, so its room and price are unknown.{hint}"
        )
    elif room.memory_mib <= sum(agent.memory_mib for agent in agents_on(pool, cluster.addons)):
        yield Problem(
            ("machineType",), f"GKE's own pods fill a {pool.machine_type}, so no pod can wake it. Use a larger type."
        )
    if "maxPodsPerNode" in inputs and pool.max_pods < _FEWEST_USEFUL_PODS and not settings.adopt:
        yield Problem(
            ("overrides", "maxPodsPerNode"),
            f"GKE's own pods may take all {pool.max_pods} slots. Use {_FEWEST_USEFUL_PODS} or more.",
        )
    if settings.version:
        yield from node_version_warnings("version", settings.version, cluster)
    yield from hardware_warnings(pool, inputs)
    if isinstance(settings, SystemPoolSettings):
        if pool.spot:
            message = "Google can take Spot nodes at any time, and DNS goes with them. Remove it."
            yield Problem(("spot" if settings.spot else "preemptible",), message)
        return
    if not settings.adopt:
        yield from _start_warnings(pool, inputs)
        yield from accelerator_warnings(pool)
    if pool.taints and not keeps_system_pods_off(node_taints(pool)):
        yield Problem(
            ("taints",),
            f"{', '.join(map(str, pool.taints))} keeps none of GKE's own pods off the pool, since they tolerate "
            "it or it is only a preference. Add a NoSchedule taint of your own.",
        )


def zone_problems(zones: list[str] | None, location: str) -> Iterator[Problem]:
    region = keys.region_of(location)
    for index, zone in enumerate(zones or ()):
        if keys.region_of(zone) != region:
            yield Problem(("zones", index), f"{zone} is not in the cluster's region. Use a zone of {region}.")


def skew_problems(setting: str, version: str, cluster: ClusterFacts) -> Iterator[Problem]:
    """Whether nodes of this version may join the control plane, where its version is known."""
    control_plane = cluster.addons.version
    nodes, master = parse_version(version), parse_version(control_plane)
    shared = min(len(nodes), len(master))  # 1.35 stands for any of its patches.
    if nodes[:shared] > master[:shared]:
        yield Problem(
            (setting,), f"{version} is newer than the control plane, {control_plane}. Upgrade the control plane first."
        )
    elif shared and master[1] - nodes[1] > _MOST_MINOR_VERSIONS_BEHIND:
        yield Problem(
            (setting,),
            f"{version} is {master[1] - nodes[1]} minor versions behind the control plane, {control_plane}, and GKE "
            f"allows {_MOST_MINOR_VERSIONS_BEHIND}. Use 1.{master[1] - _MOST_MINOR_VERSIONS_BEHIND} or later.",
        )


def node_version_warnings(setting: str, version: str, cluster: ClusterFacts) -> Iterator[Problem]:
    if "-gke." not in version:
        yield Problem((setting,), f"{version} is partial, which shows as a change for ever. Give it in full.")
    if cluster.on_channel and not cluster.holds_nodes:
        yield Problem(
            (setting,),
            f"the release channel will upgrade the nodes past {version}, and `up` would then take them back. Hold "
            "them with a maintenance exclusion whose scope is noMinorOrNodeUpgrades.",
        )


@cache  # It is slow, and every pool that lacks a machine type has the same stand-in.
def _did_you_mean(machine_type: str) -> str:
    return did_you_mean(machine_type, machine_names())


def _start_warnings(pool: Pool, inputs: Fields) -> Iterator[Problem]:
    zones = len(pool.zones) or ZONES_IN_A_REGION
    if (starting := inputs["initialNodeCount"] * zones) < pool.min_nodes and not pool.is_slice:
        how = f"with {counted(starting, 'node')}" if starting else "empty"
        yield Problem(
            ("minNodes",),
            f"the pool starts {how}: GKE starts the same "
            f"number in each of its {zones} zones, and adds no node just to reach a minimum. It keeps "
            f"{pool.min_nodes} once pods have needed that many. To start warm, name fewer zones or use a multiple "
            f"of {zones}.",
        )


def _limit_problems(settings: AnyPool, pool: Pool, inputs: Fields) -> Iterator[Problem]:
    least, most = settings.min_nodes, settings.max_nodes
    if least and most and least > most:
        yield Problem(("minNodes",), f"{least} is above maxNodes, {most}. Lower it, or raise that.")
    allowed = _MOST_NODES_IN_A_ZONE * (len(pool.zones) or ZONES_IN_A_REGION)
    if pool.max_nodes > allowed and not pool.is_slice:
        yield Problem(
            ("maxNodes",),
            f"{pool.max_nodes:,} is past GKE's {_MOST_NODES_IN_A_ZONE:,} nodes a zone. Use {allowed:,} or fewer, or "
            "add zones.",
        )
    if (length := sum(len(key) + len(value) for key, value in pool.labels.items())) > _MOST_LABEL_CHARACTERS:
        yield Problem(("labels",), f"{length:,} characters in all, and GKE takes {_MOST_LABEL_CHARACTERS:,}. Cut some.")
    if "maxPodsPerNode" in inputs and pool.max_pods not in _POD_LIMITS:
        yield Problem(
            ("overrides", "maxPodsPerNode"),
            f"{pool.max_pods} will not do: GKE takes {_POD_LIMITS[0]} to {_POD_LIMITS[-1]}. Use one of those.",
        )


def _conflicts(settings: AnyPool, pool: Pool, inputs: Fields) -> Iterator[Problem]:
    chosen = {
        "flexStart": settings.flex_start,
        "queuedProvisioning": pool.queued,
        "spot": settings.spot,
        "preemptible": settings.preemptible or field_at(inputs, "nodeConfig.preemptible") is True,
        "autoRepair": field_at(inputs, "management.autoRepair") is True,
        "reservation": settings.reserves,
        "minNodes above 0": settings.min_nodes,
        # A TPU slice has rules of its own.
        "compact placement": field_at(inputs, "placementPolicy.type") == "COMPACT" and not pool.is_slice,
        "several zones": len(pool.zones) != 1,
        "blue-green upgrades": field_at(inputs, "upgradeSettings.strategy") == "BLUE_GREEN",
        "localSsds": pool.local_ssds,
        "raw block local SSDs": pool.block_ssds,
        "nodeConfig.localSsdCount": pool.scsi_ssds,
    }
    for choice, others in _CONFLICTS.items():
        for other in others:
            if chosen[choice] and chosen[other]:
                message = f"GKE rejects {choice} with {other}. Remove one of them."
                yield Problem(_CHOSEN_AT.get(choice, (choice,)), message)


def _upgrade_problems(settings: AnyPool, inputs: Fields, cluster: ClusterFacts) -> Iterator[Problem]:
    upgrades = inputs.get("upgradeSettings", {})
    if upgrades.get("maxSurge") == upgrades.get("maxUnavailable") == 0:
        yield Problem(
            ("overrides", "upgradeSettings"),
            "with maxSurge and maxUnavailable both 0 no node could be upgraded. Raise one of them.",
        )
    if cluster.on_channel and field_at(inputs, "management.autoUpgrade") is False:
        yield Problem(
            ("overrides", "management", "autoUpgrade"),
            "a release channel needs auto-upgrade. Remove this, and hold the nodes with maintenance.exclusions.",
        )
    if settings.version:
        yield from skew_problems("version", settings.version, cluster)


def _taint_problems(pool: Pool) -> Iterator[Problem]:
    seen = {(taint.key, taint.effect): taint for taint in gke_taints(pool)}
    for taint in pool.taints:
        if earlier := seen.get((taint.key, taint.effect)):
            yield Problem(
                ("taints",), f"{taint} repeats the key and effect of {earlier}, which the pool has. Remove it."
            )
        seen[taint.key, taint.effect] = taint


def _unfit_for_system(settings: SystemPoolSettings, pool: Pool, cluster: ClusterFacts) -> Iterator[Problem]:
    for taint in gke_taints(pool):
        refusal = f"GKE would taint these nodes {taint}, and not every system pod tolerates that."
        if taint == keys.WINDOWS_TAINT:
            yield Problem(image_path(settings), "the system pods need Linux. Use Windows on a workload pool.")
        elif taint == keys.GVISOR_TAINT:
            yield Problem(("overrides",), f"{refusal} Use gVisor on a workload pool.")
        else:
            kind = "an x86" if architecture(pool.machine_type) == "arm64" else "a general-purpose"
            yield Problem(("machineType",), f"{refusal} Use {kind} type such as e2-standard-2.")
    for taint in taints_against_system_pods(pool.taints, calico=cluster.addons.calico):
        who = "Calico's" if taint.key == keys.MANAGED_COMPONENTS_KEY else "GKE's"
        yield Problem(("taints",), f"{who} pods do not tolerate {taint}, and GKE reverts added tolerations. Remove it.")
