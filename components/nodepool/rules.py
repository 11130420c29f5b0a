"""Checks a pool: each feature's rules, and those that need its whole node. Paths are from the pool down."""

from collections.abc import Iterator

from ..settings.models import AnyPool, SystemPoolSettings
from ..settings.problems import Problem
from .cluster import ClusterFacts
from .features import FEATURES
from .features.base import Fields, Proposal
from .model import Pool
from .node import agents_on, gke_taints, keeps_system_pods_off, node_taints


def check_pool(
    settings: AnyPool, pool: Pool, inputs: Fields, location: str, cluster: ClusterFacts
) -> tuple[list[Problem], list[Problem]]:
    """What GKE would refuse in a pool, and its warnings. `pool` and `inputs` include `overrides`."""
    is_system = isinstance(settings, SystemPoolSettings)
    proposal = Proposal(settings, pool, inputs, cluster, location, is_system, gke_taints(pool))
    return [problem for feature in FEATURES for problem in feature.problems(proposal)], [*_warnings(proposal)]


def _warnings(proposal: Proposal) -> Iterator[Problem]:
    pool, room = proposal.pool, proposal.pool.allocatable()
    if room and room.memory_mib <= sum(agent.memory_mib for agent in agents_on(pool, proposal.cluster.addons)):
        message = f"GKE's own pods fill a {pool.machine_type}, so no pod can wake it. Use a larger type."
        yield Problem(("machineType",), message)
    for feature in FEATURES:
        yield from feature.warnings(proposal)
    if pool.taints and not proposal.is_system and not keeps_system_pods_off(node_taints(pool)):
        yield Problem(
            ("taints",),
            f"{', '.join(map(str, pool.taints))} keeps none of GKE's own pods off the pool, since they tolerate "
            "it or it is only a preference. Add a NoSchedule taint of your own.",
        )
