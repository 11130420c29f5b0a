"""Which cluster this is, from a kubeconfig context or from its nodes."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from ...gke.labels import region_of
from ...kube.objects import Node
from ...simulation.group_names import cluster_in_name
from ...simulation.limits import zone_of


class ClusterName(NamedTuple):
    """A part that is not known is empty."""

    project: str
    location: str
    cluster: str

    @classmethod
    def of_context(cls, context: str) -> Self | None:
        """Read a context's name, which gcloud writes as gke_PROJECT_LOCATION_CLUSTER."""
        prefix, *parts = context.split("_")
        return cls(*parts) if prefix == "gke" and len(parts) == 3 else None

    @classmethod
    def of_nodes(cls, nodes: Sequence[Node]) -> Self:
        """Guess from the nodes. The name may be cut, and a regional cluster may have its nodes in one zone."""
        if not nodes:
            return cls("", "", "")
        provider = re.match(r"gce://([^/]+)/", nodes[0].spec.provider_id)
        zones = {zone_of(node) for node in nodes}
        location = min(zones) if len(zones) == 1 else region_of(max(zones))
        cluster = max(map(cluster_in_name, nodes), key=len).rstrip("-")
        return cls(provider[1] if provider else "", location, cluster)
