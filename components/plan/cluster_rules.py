"""What GKE would reject or deny in a cluster, and settings that do not go together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from ipaddress import IPv4Network
from itertools import combinations
from typing import Any

from pydantic.alias_generators import to_camel

from ..common.errors import InputError
from ..common.text import did_you_mean
from ..gke.ids import parse_cluster
from ..gke.labels import SYSTEM_POOL, region_of
from ..gke.prices import regions
from ..gke.provider_fields import field_at
from ..nodepool.cluster import ClusterFacts
from ..nodepool.features.capacity import zone_problems
from ..nodepool.limits import ClusterLimits, most_of
from ..settings.models import AnyPool, ClusterSettings, NetworkSettings
from ..settings.problems import KeyPath, Problem, under
from .overrides import checked_overrides, said_twice
from .pool_inputs import PoolPlan

_OF_THE_CLUSTER = (
    "release_channel",
    "version",
    "network_policy",
    "network",
    "authorized_networks",
    "hardened",
    "kms_key",
    "cost_allocation",
    "maintenance",
    "resource_labels",
    "auto_provisioning",
    "limits",
    "overrides",
)
_OF_A_GIVEN_VPC = ("subnetwork", "project", "pod_range", "service_range")
_RANGES = ("node_cidr", "pod_cidr", "service_cidr")
_OF_OUR_VPC = (*_RANGES, "nat_addresses", "overrides")
_ADDRESSES_THAT_GOOGLE_KEEPS = 4
_MOST_POOLS_ADVISED = 200
_MOST_AUTOSCALED_NODES = 15_000


@dataclass(frozen=True)
class Subnet:
    """A subnetwork that the user gave, as Google describes it."""

    node_cidr: str
    ranges: Mapping[str, str]
    private_google_access: bool


def cluster_problems(settings: ClusterSettings) -> Iterator[Problem]:
    yield from zone_problems(settings.zones, settings.location)
    if SYSTEM_POOL in settings.pools:
        yield Problem(("pools", SYSTEM_POOL), "this is the system pool's name. Rename it, or use systemPool.")
    if settings.manages_cluster:
        overrides, wrong = checked_overrides("cluster", settings.overrides)
        yield from (*wrong, *said_twice("cluster", settings, overrides))
    if settings.existing:
        yield from _beside_existing(settings)
        return
    pools: dict[KeyPath, AnyPool] = {("pools", name): pool for name, pool in settings.pools.items()}
    pools["systemPool",] = settings.system_pool
    for path in (path for path, pool in pools.items() if pool.adopt):
        yield Problem((*path, "adopt"), "a new cluster has no pool to take over. Add existing, or remove this.")
    overrides, wrong = checked_overrides("network", settings.network.overrides)
    twice = said_twice("network", settings.network, overrides)
    yield from under(("network",), (*_network_problems(settings.network), *wrong, *twice))


def cluster_warnings(settings: ClusterSettings, inputs: Mapping[str, Any], most_nodes: int) -> Iterator[Problem]:
    region = region_of(settings.location)
    if region not in regions():
        yield Problem(("location",), f"{region} is not in our table of regions.{did_you_mean(region, regions())}")
    if len(settings.pools) > _MOST_POOLS_ADVISED:
        yield Problem(("pools",), f"Google advises under {_MOST_POOLS_ADVISED} pools: autoscaling slows past that.")
    if most_nodes > _MOST_AUTOSCALED_NODES:
        yield Problem(("pools",), f"{most_nodes:,} nodes in all is past the autoscaler's {_MOST_AUTOSCALED_NODES:,}.")
    if any(IPv4Network(cidr).prefixlen == 0 for cidr in settings.authorized_networks):
        yield Problem(("authorizedNetworks",), "0.0.0.0/0 opens the IP endpoint to everyone. Remove it.")
    ip_endpoint_on = field_at(inputs, "controlPlaneEndpointsConfig.ipEndpointsConfig.enabled") is True
    if ip_endpoint_on and "masterAuthorizedNetworksConfig" not in inputs:
        yield Problem(("overrides",), "the IP endpoint is open to everyone. Limit it with authorizedNetworks.")


def existing_problems(cluster: ClusterFacts) -> Iterator[Problem]:
    if cluster.autopilot:
        yield Problem(
            ("cluster",),
            "this is an Autopilot cluster. Google manages its nodes and denies changes to kube-system, and "
            "it bills for pods, not for idle nodes. Use gke-zero with a Standard cluster.",
        )


def range_problems(
    network: NetworkSettings, subnet: Subnet | None, pools: list[PoolPlan], limits: ClusterLimits | None
) -> Iterator[Problem]:
    """Whether the ranges hold every pool at its maximum, as far as the limits allow. Paths are from `network` down."""
    node_cidr: object = network.node_cidr
    pod_cidr: object = network.pod_cidr
    node_key, pod_key = "nodeCidr", "podCidr"
    if network.name is not None:
        if subnet is None:
            return
        node_key, pod_key = "subnetwork", "podRange"
        for key, name in (("podRange", network.pod_range), ("serviceRange", network.service_range)):
            if isinstance(name, str) and name not in subnet.ranges:
                has = ", ".join(subnet.ranges) or "none"
                yield Problem((key,), f"the subnetwork has no secondary range {name}. It has: {has}.")
        node_cidr = subnet.node_cidr
        pod_cidr = subnet.ranges.get(network.pod_range) if isinstance(network.pod_range, str) else None
    specs = [pool.spec for pool in pools]
    own_ranges = {pool.spec.name: pool.inputs.get("networkConfig", {}).keys() for pool in pools}
    nodes = most_of(specs, limits, lambda pool: "subnetwork" not in own_ranges[pool.name])
    # A node takes the smallest block that holds twice its pod limit.
    pod_addresses = most_of(
        specs,
        limits,
        lambda pool: (
            0
            if {"podRange", "createPodRange"} & own_ranges[pool.name]
            else 1 << (2 * min(pool.max_pods, 1024) - 1).bit_length()
        ),
    )
    needs = ((node_key, node_cidr, nodes + _ADDRESSES_THAT_GOOGLE_KEEPS), (pod_key, pod_cidr, pod_addresses))
    for key, cidr, needed in needs:
        if cidr is not None and (has_addresses := IPv4Network(cidr).num_addresses) < needed:
            yield Problem(
                (key,),
                f"{cidr} has {has_addresses:,} addresses, and {nodes:,} nodes at full size need {needed:,}. "
                f"Use a /{32 - (needed - 1).bit_length()} or larger, or lower {'limits' if limits else 'maxNodes'}.",
            )


def _beside_existing(settings: ClusterSettings) -> Iterator[Problem]:
    if settings.name is not None:
        yield Problem(("name",), "describes a new cluster, and existing.cluster names this one. Remove it.")
    if settings.manages_cluster:
        for name in (name for name in _OF_OUR_VPC if name in settings.network.model_fields_set):
            yield Problem(
                ("network", to_camel(name)), "is for a VPC that gke-zero makes, and this one stays yours. Remove it."
            )
        if "nodeConfig" in checked_overrides("cluster", settings.overrides)[0]:
            yield Problem(("overrides", "nodeConfig"), "would change the cluster's first pool. Set it on that pool.")
    else:
        message = "an existing cluster is not changed. Remove it, or take the cluster over with existing.whole."
        yield from (
            Problem((to_camel(name),), message) for name in _OF_THE_CLUSTER if name in settings.model_fields_set
        )
    if settings.existing and settings.existing.system_pool and "system_pool" in settings.model_fields_set:
        yield Problem(("systemPool",), "would add a system pool, but existing.systemPool names one. Remove either.")


def _network_problems(network: NetworkSettings) -> Iterator[Problem]:
    misplaced: tuple[str, ...]
    if network.name is not None:
        if network.subnetwork is None:
            yield Problem(("subnetwork",), "missing. Name the VPC's subnetwork in the cluster's region.")
        elif network.project is not None and None in (network.pod_range, network.service_range):
            yield Problem((), "GKE cannot add ranges to a shared VPC. Give podRange and serviceRange.")
        misplaced, fix = _OF_OUR_VPC, "is for a VPC that gke-zero makes. Remove it, or remove name."
    else:
        misplaced, fix = _OF_A_GIVEN_VPC, "is for a VPC that you have. Add that VPC's name."
        for first, second in combinations(_RANGES, 2):
            one, other = IPv4Network(getattr(network, first)), IPv4Network(getattr(network, second))
            if one.overlaps(other):
                yield Problem((to_camel(second),), f"{other} overlaps {to_camel(first)}, {one}. Move one of them.")
    yield from (Problem((to_camel(name),), fix) for name in misplaced if name in network.model_fields_set)


def reference_problems(cluster: object, location: str, project: object) -> Iterator[Problem]:
    """Where a cluster's path disagrees with the settings beside it. An Output is judged once it is known."""
    if isinstance(cluster, str):
        try:
            parse_cluster(cluster, location, project if isinstance(project, str) else None)
        except InputError as error:
            yield Problem(("cluster",), str(error))


def denied_pools(cluster: ClusterFacts) -> Iterator[Problem]:
    if cluster.denies_pools:
        yield Problem(
            ("cluster",),
            "its policy has noStandardNodePools, so GKE denies every pool that we would add. Turn that off in the "
            "cluster's autopilotClusterPolicyConfig, if your organisation allows it.",
        )


def policy_problems(settings: ClusterSettings, cluster: ClusterFacts) -> Iterator[Problem]:
    existing, system = settings.existing, settings.system_workloads
    new_system_pool = not (existing and existing.system_pool) and not settings.system_pool.adopt
    if new_system_pool or any(not pool.adopt for pool in settings.pools.values()):
        for problem in denied_pools(cluster):
            yield Problem(("existing", "cluster") if existing else ("overrides",), problem.message)
    if cluster.denies_system_changes and (system.pin or system.budget):
        yield Problem(
            ("systemWorkloads",),
            "the cluster's policy has noSystemMutation, so GKE denies pins and PDBs in its system namespaces. "
            "Set systemWorkloads: {pin: false, budget: false} to rely on taints alone, or turn the policy off.",
        )


def endpoint_problems(settings: ClusterSettings, inputs: Mapping[str, Any]) -> Iterator[Problem]:
    """Checks that the planned cluster leaves its Kubernetes API reachable."""
    switches = ("dnsEndpointConfig.allowExternalTraffic", "ipEndpointsConfig.enabled")
    is_open = tuple(field_at(inputs, f"controlPlaneEndpointsConfig.{switch}") for switch in switches)
    if is_open == (False, False) and (settings.system_workloads.pin or settings.system_workloads.budget):
        yield Problem(
            ("overrides", "controlPlaneEndpointsConfig"),
            "this closes both the DNS and the IP endpoint, so no pin or PDB could be applied or removed. Keep the "
            "DNS endpoint, add authorizedNetworks, or first deploy systemWorkloads: {pin: false, budget: false}.",
        )
    elif is_open == (False, False) and (
        settings.classes or any(pool.warm or pool.spare for pool in settings.pools.values())
    ):
        yield Problem(
            ("overrides", "controlPlaneEndpointsConfig"),
            "this closes both the DNS and the IP endpoint, and classes, warm hours and spare nodes need one. "
            "Keep the DNS endpoint.",
        )
