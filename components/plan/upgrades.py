"""What GKE would reject in the versions of a cluster and its nodes, and what to warn of."""

from collections.abc import Iterator

from ..nodepool.cluster import ClusterFacts
from ..nodepool.features.software import node_version_warnings, skew_problems
from ..settings.models import ClusterSettings
from ..settings.problems import Problem
from .maintenance import exclusion_problems


def upgrade_problems(settings: ClusterSettings, cluster: ClusterFacts) -> Iterator[Problem]:
    if settings.node_version:
        yield from skew_problems("nodeVersion", settings.node_version, cluster)
    yield from exclusion_problems(settings.maintenance, on_channel=settings.release_channel != "none")


def upgrade_warnings(settings: ClusterSettings, cluster: ClusterFacts) -> Iterator[Problem]:
    if settings.release_channel == "none":
        yield Problem(
            ("releaseChannel",),
            "none is closed to new customers, and Google ends it on 2027-06-14. Use a channel, and hold versions "
            "with maintenance.exclusions.",
        )
    if cluster.node_version:
        setting = "nodeVersion" if settings.node_version else "version"
        yield from node_version_warnings(setting, cluster.node_version, cluster)
