"""Asks Google about what the user already has."""

from collections.abc import Mapping
from typing import Any

import pulumi
import pulumi_gcp as gcp

from .engine import once_registered
from .gke.labels import region_of
from .gke.provider_fields import as_resource_fields, provider_fields
from .planning.cluster_rules import Subnet
from .settings.models import ClusterSettings

_COMPUTED_FIELDS = {"endpoint": "string", "masterVersion": "string"}


def cluster_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A cluster as the Python SDK gives it, in the provider's camelCase."""
    converted: dict[str, Any] = as_resource_fields(fields, provider_fields("cluster") | _COMPUTED_FIELDS)
    return converted


def look_up_cluster(
    cluster: pulumi.Input[str], location: str, project: pulumi.Input[str] | None, parent: pulumi.Resource
) -> pulumi.Output[dict[str, Any]]:
    """`cluster` is a name or an id. Unknown in the preview of a cluster that is yet to be made."""
    reference: pulumi.Output[str] = once_registered(parent).apply(lambda _: cluster)
    found = gcp.container.get_cluster_output(
        name=reference.apply(_last_part),
        location=location,
        project=project or reference.apply(_project_in),
        opts=pulumi.InvokeOutputOptions(parent=parent),
    )
    # The result holds a client key, which makes all of it secret. Nothing that we take from it is.
    return pulumi.Output.unsecret(found.apply(lambda result: {"location": location, **cluster_fields(vars(result))}))


def look_up_subnet(settings: ClusterSettings, parent: pulumi.Resource) -> pulumi.Output[Subnet]:
    reference: pulumi.Output[str] = once_registered(parent).apply(lambda _: settings.network.subnetwork or "")
    found = gcp.compute.get_subnetwork_output(
        name=reference.apply(_last_part),
        region=region_of(settings.location),
        project=settings.network.project or reference.apply(lambda path: _project_in(path) or settings.project),
        opts=pulumi.InvokeOutputOptions(parent=parent),
    )
    return found.apply(
        lambda subnet: Subnet(
            subnet.ip_cidr_range,
            {extra.range_name: extra.ip_cidr_range for extra in subnet.secondary_ip_ranges or ()},
            subnet.private_ip_google_access,
        )
    )


def _last_part(path: str) -> str:
    return path.rpartition("/")[2]


def _project_in(path: str) -> str | None:
    return path.partition("projects/")[2].partition("/")[0] or None
