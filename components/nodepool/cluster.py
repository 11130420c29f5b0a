"""What pools need to know about their cluster, whether we plan it or found it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ..gke.allocatable import DEFAULT_MAX_PODS
from ..gke.labels import is_zone
from ..gke.provider_fields import field_at
from ..gke.system_workloads import Addons
from .features.software import confidential_type
from .limits import ClusterLimits
from .model import Pool
from .provider import from_lookup, from_provider

_HOLDS_NODES = "NO_MINOR_OR_NODE_UPGRADES"


@dataclass(frozen=True)
class PoolOwner:
    """The component that a plan is for."""

    mark: str
    made: frozenset[str] = frozenset()  # GKE's names for the live pools that it made.


@dataclass(frozen=True)
class ClusterFacts:
    zones: tuple[str, ...] = ()  # Empty where GKE chooses.
    addons: Addons = field(default_factory=Addons)
    autopilot: bool = False
    denies_system_changes: bool = False
    denies_pools: bool = False
    on_channel: bool = False
    has_default_class: bool = False
    boot_disk_key: Any = None  # With `hardened`, the key for each pool that we make.
    private_nodes: bool | None = None
    max_pods: int = DEFAULT_MAX_PODS
    node_service_account: str | None = None
    node_version: str | None = None  # One that we hold the nodes at.
    holds_nodes: bool = False  # Whether an exclusion stops a channel from upgrading them.
    confidential: str | None = None  # A type that every pool then has.
    limits: ClusterLimits | None = None  # With auto-provisioning.
    pools: Mapping[str, Pool] = field(default_factory=dict)  # By the name that GKE knows.
    live_pools: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # Every field of each.
    fields: Mapping[str, Any] = field(default_factory=dict)  # All that it was read from.
    metrics: tuple[str, ...] | None = None  # The packages that it collects. None is GKE's default set.
    owner: PoolOwner | None = None  # None until the component's mark has been read from the state.

    @classmethod
    def from_provider(cls, cluster: Mapping[str, Any]) -> Self:
        """Reads the inputs or the state of a container.Cluster, in Pulumi's camelCase."""
        location = cluster["location"]
        own_zone = [location] if is_zone(location) else []
        zones = tuple(dict.fromkeys([*own_zone, *(cluster.get("nodeLocations") or ())]))
        pools = cluster.get("nodePools") or ()
        accounts = (field_at(pool, "nodeConfig.serviceAccount") for pool in pools)
        private_pools = [field_at(pool, "networkConfig.enablePrivateNodes") is True for pool in pools]
        on_channel = field_at(cluster, "releaseChannel.channel") not in (None, "", "UNSPECIFIED")
        exclusions = field_at(cluster, "maintenancePolicy.maintenanceExclusions") or ()
        live_pools = {pool["name"]: {"nodeLocations": list(zones), **from_lookup(pool)} for pool in pools}
        metrics = field_at(cluster, "monitoringConfig.enableComponents")
        return cls(
            zones=zones,
            addons=_addons(cluster),
            autopilot=cluster.get("enableAutopilot") is True,
            denies_system_changes=field_at(cluster, "autopilotClusterPolicyConfig.noSystemMutation") is True,
            denies_pools=field_at(cluster, "autopilotClusterPolicyConfig.noStandardNodePools") is True,
            on_channel=on_channel,
            has_default_class=field_at(cluster, "clusterAutoscaling.defaultComputeClassEnabled") is True,
            private_nodes=field_at(cluster, "privateClusterConfig.enablePrivateNodes") is True
            or (bool(pools) and all(private_pools)),
            max_pods=int(cluster.get("defaultMaxPodsPerNode") or DEFAULT_MAX_PODS),
            node_service_account=next((account for account in accounts if account not in (None, "", "default")), None),
            node_version=None if on_channel or "masterVersion" in cluster else cluster.get("minMasterVersion"),
            holds_nodes=any(field_at(each, "exclusionOptions.scope") == _HOLDS_NODES for each in exclusions),
            confidential=confidential_type(cluster.get("confidentialNodes")),
            limits=ClusterLimits.from_provider(cluster),
            pools={name: from_provider({**live, "location": location}) for name, live in live_pools.items()},
            live_pools=live_pools,
            fields=cluster,
            metrics=None if metrics is None else tuple(metrics),
        )


def _addons(cluster: Mapping[str, Any]) -> Addons:
    dataplane_v2 = cluster.get("datapathProvider") == "ADVANCED_DATAPATH"
    return Addons(
        dataplane_v2=dataplane_v2,
        calico=not dataplane_v2 and field_at(cluster, "networkPolicy.enabled") is True,
        workload_identity=bool(field_at(cluster, "workloadIdentityConfig.workloadPool")),
        managed_prometheus=field_at(cluster, "monitoringConfig.managedPrometheus.enabled") is not False,
        http_load_balancing=field_at(cluster, "addonsConfig.httpLoadBalancing.disabled") is not True,
        filestore=field_at(cluster, "addonsConfig.gcpFilestoreCsiDriverConfig.enabled") is True,
        node_local_dns=field_at(cluster, "addonsConfig.dnsCacheConfig.enabled") is not False,
        version=cluster.get("masterVersion") or cluster.get("minMasterVersion") or None,
    )
