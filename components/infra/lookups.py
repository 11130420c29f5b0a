"""Asks Google about what the user already has."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import pulumi
import pulumi_gcp as gcp

from ..common.errors import InputError
from ..common.text import plain
from ..gke.access import Access
from ..gke.ids import NameAndProject, parse_cluster
from ..gke.labels import region_of
from ..gke.provider_fields import as_resource_fields, provider_fields
from ..plan.cluster_rules import Subnet
from ..settings.models import ClusterSettings
from .internals import invoke
from .outputs import once_made, once_registered

_COMPUTED_FIELDS = {"endpoint": "string", "masterVersion": "string"}


def cluster_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A cluster as the Python SDK gives it, in the provider's camelCase."""
    converted: dict[str, Any] = as_resource_fields(fields, provider_fields("cluster") | _COMPUTED_FIELDS)
    return converted


@dataclass(frozen=True)
class TheirCluster:
    """A cluster that the user has, in the three parts that the provider takes."""

    name: pulumi.Input[str]
    location: str
    project: pulumi.Input[str] | None

    @property
    def is_plain(self) -> bool:
        return isinstance(self.name, str) and isinstance(self.project, str | None)


def locate_cluster(cluster: pulumi.Input[str], location: str, project: pulumi.Input[str] | None) -> TheirCluster:
    """Splits a cluster's name or path into the parts that the provider takes."""

    def parse(reference: str, project: str | None) -> NameAndProject:
        try:
            return parse_cluster(reference, location, project)
        except InputError as error:
            raise pulumi.RunError(plain(f"The cluster {reference}: {error}")) from None

    if isinstance(cluster, str) and (project is None or isinstance(project, str)):
        known = parse(cluster, project)
        return TheirCluster(known.name, location, known.project)
    parsed = pulumi.Output.all(cluster, project).apply(lambda both: parse(*both)._asdict())
    return TheirCluster(parsed["name"], location, project or parsed["project"])


@dataclass(frozen=True)
class FoundCluster:
    fields: pulumi.Output[dict[str, Any]]  # Unknown in the preview of a cluster that is yet to be made.
    today: dict[str, Any] | None = None  # The same as plain values, where anything is adopted.

    @property
    def id(self) -> str | None:
        return Access.from_provider(self.today).id if self.today else None


def look_up_cluster(cluster: TheirCluster, parent: pulumi.Resource, *, at_once: bool) -> FoundCluster:
    """The cluster at Google. Adoption needs it `at_once`, as plain values: resource options depend on it."""
    if not at_once:
        known = once_made(cluster.name, cluster.project, once_registered(parent))
        return FoundCluster(known.apply(lambda parts: _get_cluster(parts[0], cluster.location, parts[1], parent)))
    if not (isinstance(cluster.name, str) and isinstance(cluster.project, str | None)):
        raise pulumi.RunError(
            "To adopt a pool or a cluster, give the cluster and its project as plain text, and not as Outputs."
        )
    today = _get_cluster(cluster.name, cluster.location, cluster.project, parent)
    return FoundCluster(pulumi.Output.from_input(today), today)


def look_up_own_cluster(access: pulumi.Output[Access], parent: pulumi.Resource) -> pulumi.Output[dict[str, Any]]:
    """A cluster that the program makes, as Google has it. The resource's own list of pools is as old as the state."""
    return access.apply(lambda known: _get_cluster(known.name, known.location, known.project, parent))


def _get_cluster(name: str, location: str, project: str | None, parent: pulumi.Resource) -> dict[str, Any]:
    with _explained(f"the cluster {name} in {location}", "gcloud container clusters list"):
        options = pulumi.InvokeOptions(parent=parent)
        found = gcp.container.get_cluster(name=name, location=location, project=project, opts=options)
    return {"location": location, **cluster_fields(vars(found))}


def look_up_subnet(settings: ClusterSettings, parent: pulumi.Resource) -> pulumi.Output[Subnet]:
    region, network = region_of(settings.location), settings.network

    def look_up(path: str, host_project: str | None, project: str | None) -> Subnet:
        with _explained(f"the subnetwork {path} in {region}", "gcloud compute networks subnets list"):
            owner = host_project or path.partition("projects/")[2].partition("/")[0] or project
            found = ask_compute("getSubnetwork", parent, name=path.rpartition("/")[2], region=region, project=owner)
        ranges = {extra["rangeName"]: extra["ipCidrRange"] for extra in found.get("secondaryIpRanges") or ()}
        return Subnet(found["ipCidrRange"], ranges, bool(found.get("privateIpGoogleAccess")))

    names = once_made(network.subnetwork, network.project, settings.project, once_registered(parent))
    return names.apply(lambda known: look_up(*known[:3]))


def ask_compute(function: str, parent: pulumi.Resource, **arguments: str | None) -> Mapping[str, Any]:
    """Calls a function of gcp.compute by its token, since importing that package takes seconds."""
    options = pulumi.InvokeOptions(parent=parent, version=version("pulumi-gcp"))
    return invoke(f"gcp:compute/{function}:{function}", arguments, options)


@contextmanager
def _explained(what: str, listing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The SDK raises nothing narrower.
        cause = " ".join(str(error).rpartition("returned an error:")[2].split()).rstrip(".:")
        raise pulumi.RunError(
            plain(f"Cannot look up {what}: {cause}. Check the name, `location` and the project against `{listing}`.")
        ) from None
