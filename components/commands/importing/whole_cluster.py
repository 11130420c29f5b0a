"""The cluster's own settings in the file that `import --whole` writes, and what to say about them."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...gke.described_cluster import cluster_from_description
from ...gke.provider_fields import field_at
from ...nodepool.credentials import credential_fields
from ...plan.adoption.cluster_settings import GKES_DEFAULTS, cluster_settings_for


def own_settings(described: Mapping[str, Any], location: str, project: str | None) -> tuple[dict[str, Any], list[str]]:
    """The settings that differ from GKE's defaults, and notes for the head of the file."""
    live = {**cluster_from_description(described), "location": location, "project": project}
    written, _ = cluster_settings_for(live)
    settings = {key: value for key, value in written.items() if key != "location" and value != GKES_DEFAULTS.get(key)}
    return settings, list(_notes(described, live))


def _notes(described: Mapping[str, Any], live: Mapping[str, Any]) -> Iterator[str]:
    yield "The first `up` changes none of the cluster's own settings. No edit or `destroy` replaces or deletes it."
    if version := described.get("currentMasterVersion"):
        yield f"Its control plane runs {version}. To upgrade it yourself, add gke-zero:version."
    if fields := credential_fields(live):
        yield f"Left out, and kept on the cluster: {' and '.join(fields)}, which may hold credentials."
    exclusions = field_at(described, "maintenancePolicy.window.maintenanceExclusions")
    if exclusions and "maintenancePolicy" not in live:
        yield (
            f"Left out, and kept: the maintenance exclusions {', '.join(exclusions)}, which the provider cannot read "
            "without a window. If you add maintenance, list them there, or they go."
        )
    if described.get("status") in ("ERROR", "DEGRADED"):
        yield f"The cluster is in {described['status']}, so GKE may refuse to change it."
