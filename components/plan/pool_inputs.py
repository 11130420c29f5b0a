"""What we send to container.NodePool, in the provider's camelCase."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Any

from ..gke import hardware
from ..gke.labels import POOL_LABEL, Taint
from ..gke.machines import machine
from ..gke.provider_fields import field_at, merged, nested
from ..nodepool.cluster import ClusterFacts
from ..nodepool.features import FEATURES
from ..nodepool.features.disks import EPHEMERAL_SSDS
from ..nodepool.features.machine import MACHINE_TYPE
from ..nodepool.features.tpus import TPU_TOPOLOGY
from ..nodepool.leaves import TAINTS
from ..nodepool.model import Image, Pool
from ..nodepool.node import without_gke_taints
from ..nodepool.provider import from_provider, to_provider
from ..nodepool.warm import Window
from ..settings.models import AnyPool, SystemPoolSettings
from ..settings.problems import Problem
from .overrides import checked_overrides, set_by_older_names, without_outputs

NODE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
SHIELDED = {"enableSecureBoot": True, "enableIntegrityMonitoring": True}
SAFE_DEFAULTS = {
    # Deleting a pool otherwise ignores PDBs, and would take every pod of a workload at once.
    "nodeDrainConfigs": [{"respectPdbDuringNodePoolDeletion": True}],
    "nodeConfig.oauthScopes": NODE_SCOPES,
    # GKE adds this key itself, and a difference in metadata replaces the pool.
    "nodeConfig.metadata": {"disable-legacy-endpoints": "true"},
    "nodeConfig.shieldedInstanceConfig": SHIELDED,
}
"""By path, what every pool that we make has, unless `overrides` says otherwise."""
_RUN_DURATION = "nodeConfig.maxRunDuration"
_SECURE_BOOT = "nodeConfig.shieldedInstanceConfig.enableSecureBoot"


@dataclass(frozen=True)
class Size:
    """A pool's numbers of nodes, as totals over all zones."""

    minimum: int
    maximum: int
    initial: int


@dataclass(frozen=True)
class Takeover:
    """The part of a plan that only an adopted pool or cluster has. Paths are from that one down."""

    gke_name: str
    today: Pool | None = None  # None until the cluster has been looked up.
    keeps_taints: bool = True
    added: tuple[str, ...] = ()  # The keys of the labels and taints that are ours, and come off when it is released.
    ignored: tuple[str, ...] = ()  # Blocks of the live pool that the provider cannot be sent.
    refusals: tuple[Problem, ...] = ()  # These hold only until it is ours.
    problems: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class PoolPlan:
    spec: Pool
    inputs: dict[str, Any]  # All but the cluster, its place and the default service account.
    warm: Window | None = None
    placeholder: dict[str, str] | None = None  # What the pod that holds a spare node requests.
    takeover: Takeover | None = None
    keeps_secure_boot: bool = False  # As it was made, since our choice has changed and would replace it.

    @property
    def ignore_changes(self) -> tuple[str, ...]:
        """Fields that GKE fills in, where any difference would replace the pool."""
        if self.takeover:  # The provider forgets an imported pool's taints, and would write them again.
            return (*([TAINTS] if self.takeover.keeps_taints else []), *self.takeover.ignored)
        machine_type = self.spec.machine_type
        unasked = machine(machine_type) is None and not self.spec.all_ssds
        return (
            *([EPHEMERAL_SSDS] if unasked or hardware.comes_with_local_ssds(machine_type) else []),
            *([_RUN_DURATION] if self.spec.short_lived and field_at(self.inputs, _RUN_DURATION) is None else []),
            *([_SECURE_BOOT] if self.keeps_secure_boot else []),
        )

    @property
    def replace_on_changes(self) -> tuple[str, ...]:
        """What only a new pool can have, though the provider would take it for a change in place."""
        if self.takeover:
            return ()
        # Another machine type brings other built-in SSDs, which `ignore_changes` hides from the provider.
        has_own_ssds = hardware.comes_with_local_ssds(self.spec.machine_type)
        return (*([MACHINE_TYPE] if has_own_ssds else []), *([TPU_TOPOLOGY] if self.spec.is_slice else []))


def plan_pool(name: str, settings: AnyPool, size: Size, zones: tuple[str, ...], cluster: ClusterFacts) -> PoolPlan:
    """From settings to a Pool, and from that to the provider's inputs."""
    overrides, _ = checked_overrides("pool", settings.overrides)
    # The Pool takes in `overrides` first, since its limits, taints and built-in SSDs follow from them too.
    pool = from_provider(without_outputs(overrides), pool_from_settings(name, settings, size, zones, cluster))
    pool = replace(without_gke_taints(pool), limits_by_zone=pool.limits_by_zone or pool.is_slice)
    written = to_provider(pool, leave_out=set_by_older_names(settings, overrides))
    ours = merged(_defaults(settings, pool, size, cluster, overrides), written)
    keeps_secure_boot = _has_own_driver(pool) and field_at(overrides, _SECURE_BOOT) is None
    return PoolPlan(pool, merged(ours, overrides), keeps_secure_boot=keeps_secure_boot)


def builds_its_driver(pool: Pool) -> bool:
    """Whether its GPU driver is built on the node. Secure Boot rejects what is not signed."""
    return _has_own_driver(pool) and pool.image is Image.UBUNTU


def _has_own_driver(pool: Pool) -> bool:
    return pool.gpu is not None and pool.gpu.driver == "none"


def pool_from_settings(name: str, settings: AnyPool, size: Size, zones: tuple[str, ...], cluster: ClusterFacts) -> Pool:
    """The pool that the settings describe, before `overrides`."""
    chosen = {key: value for feature in FEATURES for key, value in feature.from_settings(settings).items()}
    pool = Pool(name, min_nodes=size.minimum, max_nodes=size.maximum, zones=zones, **chosen)
    # Only limits by zone promise a system node in each zone.
    divides = len(zones) > 1 and size.minimum % len(zones) == size.maximum % len(zones) == 0
    return replace(
        pool,
        limits_by_zone=divides and isinstance(settings, SystemPoolSettings),
        labels={**pool.labels, POOL_LABEL: name},
        taints=(Taint(POOL_LABEL, name),) if settings.taints is None else pool.taints,
        version=pool.version or cluster.node_version,
        max_pods=cluster.max_pods,
        confidential=cluster.confidential,
        private_nodes=cluster.private_nodes or None,
        workload_identity=cluster.addons.workload_identity,
    )


def _defaults(
    settings: AnyPool, pool: Pool, size: Size, cluster: ClusterFacts, overrides: dict[str, Any]
) -> dict[str, Any]:
    """What we choose for a pool that we make, and no setting does."""
    system, zones = isinstance(settings, SystemPoolSettings), pool.zone_count
    surges = not pool.short_lived and field_at(overrides, "upgradeSettings.strategy") in (None, "SURGE")
    # A surge node would have to come from the reservation too. DNS is worth waiting for one.
    in_turn = bool(pool.named_reservation) and not system and "upgradeSettings" not in overrides
    unsigned = {_SECURE_BOOT: False} if builds_its_driver(pool) else {}
    return {
        # GKE starts this many in each zone. DNS needs its nodes, but no workload pool starts above its minimum.
        "initialNodeCount": min(ceil(size.initial / zones), size.maximum // zones) if system else size.initial // zones,
        # A channel refuses a pool without auto-upgrade.
        "management": {"autoRepair": not pool.short_lived, "autoUpgrade": cluster.on_channel or pool.version is None},
        "upgradeSettings": {"maxSurge": int(not in_turn), "maxUnavailable": int(in_turn)} if surges else None,
        **merged(nested(SAFE_DEFAULTS), nested({**unsigned, "nodeConfig.bootDiskKmsKey": cluster.boot_disk_key})),
    }
