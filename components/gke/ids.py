"""The ids that pulumi-gcp gives the resources that we make, and the paths that users give us."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..common.errors import InputError

_CLUSTER_PATH = re.compile(r"(?:.*/)?projects/([^/]+)/(?:locations|zones)/([^/]+)/clusters/([^/]+)")

_ID_FORMATS = {
    "gcp:container/cluster:Cluster": "projects/{project}/locations/{location}/clusters/{name}",
    "gcp:container/nodePool:NodePool": "projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{name}",
    "gcp:compute/network:Network": "projects/{project}/global/networks/{name}",
    "gcp:compute/subnetwork:Subnetwork": "projects/{project}/regions/{region}/subnetworks/{name}",
    "gcp:compute/router:Router": "projects/{project}/regions/{region}/routers/{name}",
    "gcp:compute/routerNat:RouterNat": "{project}/{region}/{router}/{name}",
    "gcp:compute/address:Address": "projects/{project}/regions/{region}/addresses/{name}",
    "gcp:kms/keyRing:KeyRing": "projects/{project}/locations/{location}/keyRings/{name}",
    "gcp:kms/cryptoKey:CryptoKey": "{keyRing}/cryptoKeys/{name}",
    "gcp:serviceaccount/account:Account": (
        "projects/{project}/serviceAccounts/{accountId}@{project}.iam.gserviceaccount.com"
    ),
}


def resource_id(type_token: str, fields: Mapping[str, Any]) -> str | None:
    """The provider's id for a resource, or None if a part is missing. A field may hold a name or a whole path."""
    texts = {key: value for key, value in fields.items() if isinstance(value, str)}
    names = {key: value if key == "keyRing" else value.rpartition("/")[2] for key, value in texts.items()}
    try:
        return _ID_FORMATS[type_token].format_map(names)
    except KeyError:
        return None


class PendingCreation(NamedTuple):
    operation: Mapping[str, Any]
    id: str | None  # None where we cannot tell it.
    fields: dict[str, Any]


def pending_creations(deployment: Mapping[str, Any]) -> Iterator[PendingCreation]:
    """What a killed update was creating, by an exported state. Google goes on to finish those."""
    providers = {f"{each['urn']}::{each.get('id')}": each for each in deployment.get("resources") or ()}
    for operation in deployment.get("pending_operations") or ():
        resource = operation["resource"]
        if operation["type"] == "creating":  # An update or a deletion is of a resource that the state still holds.
            provider_inputs = providers.get(resource.get("provider"), {}).get("inputs") or {}
            fields = {"project": provider_inputs.get("project"), **(resource.get("inputs") or {})}
            fields.pop("__defaults", None)
            yield PendingCreation(operation, resource_id(resource["type"], fields), fields)


class NameAndProject(NamedTuple):
    name: str
    project: str | None  # None is the provider's.


def cluster_in_path(reference: str) -> tuple[str, ...] | None:
    """The project, location and name in a cluster's path or self link."""
    path = _CLUSTER_PATH.fullmatch(reference)
    return path.groups() if path else None


def parse_cluster(reference: str, location: str, project: str | None) -> NameAndProject:
    """Reads a cluster's name, path or self link, beside the `location` and `project` that came with it."""
    path = cluster_in_path(reference)
    if path is None:
        return NameAndProject(reference, project)
    its_project, its_location, name = path
    if its_location != location:
        raise InputError(f"this path is in {its_location}, but location is {location}. Make them the same.")
    if project not in (None, its_project) and not its_project.isdigit():  # A path may give the project's number.
        raise InputError(f"this path is in the project {its_project}, but project is {project}. Remove project.")
    return NameAndProject(name, project or its_project)


def node_prefixes(groups: Iterable[str], *, tpu: bool) -> list[str]:
    """How the names of a pool's nodes start, from the links of its instance groups."""
    prefixes = sorted(link.rpartition("/")[2].removesuffix("-grp") for link in groups)
    return [*prefixes, *(tpu_node_prefix(each) for each in prefixes if tpu)]


def tpu_node_prefix(group: str) -> str:
    """How the names of a TPU instance group's nodes may start, in place of the group's name without `-grp`."""
    return f"gke-tpu-{group.rpartition('-')[2]}"
