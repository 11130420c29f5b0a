"""Whether we can find a cluster, and whether its policy lets us do our work there."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..common.errors import InputError
from ..gke.ids import parse_cluster
from ..nodepool.cluster import ClusterFacts
from ..settings.models import ClusterSettings
from ..settings.problems import Problem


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
    endpoints = inputs["controlPlaneEndpointsConfig"]
    is_open = (endpoints["dnsEndpointConfig"]["allowExternalTraffic"], endpoints["ipEndpointsConfig"]["enabled"])
    if is_open == (False, False) and (settings.system_workloads.pin or settings.system_workloads.budget):
        yield Problem(
            ("overrides", "controlPlaneEndpointsConfig"),
            "this closes both the DNS and the IP endpoint, so no pin or PDB could be applied or removed. Keep the "
            "DNS endpoint, add authorizedNetworks, or first deploy systemWorkloads: {pin: false, budget: false}.",
        )
    elif is_open == (False, False) and (settings.classes or any(pool.warm for pool in settings.pools.values())):
        yield Problem(
            ("overrides", "controlPlaneEndpointsConfig"),
            "this closes both the DNS and the IP endpoint, and classes and warm hours need one. Keep the DNS endpoint.",
        )
