"""What to tell Pulumi about resources that it was creating when it was killed.

Google goes on to finish them. Pulumi has forgotten them, and an auto-named one would be made twice.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

# Pins, budgets, grants and APIs are missing here because making them again is harmless.
_ID_FORMATS = {
    "gcp:container/cluster:Cluster": "projects/{project}/locations/{location}/clusters/{name}",
    "gcp:container/nodePool:NodePool": "projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{name}",
    "gcp:compute/network:Network": "projects/{project}/global/networks/{name}",
    "gcp:compute/subnetwork:Subnetwork": "projects/{project}/regions/{region}/subnetworks/{name}",
    "gcp:compute/router:Router": "projects/{project}/regions/{region}/routers/{name}",
    "gcp:compute/routerNat:RouterNat": "{project}/{region}/{router}/{name}",
    "gcp:serviceaccount/account:Account": (
        "projects/{project}/serviceAccounts/{accountId}@{project}.iam.gserviceaccount.com"
    ),
}


@dataclass(frozen=True)
class PendingCreate:
    urn: str
    id: str | None  # None where there is nothing to adopt, or we cannot tell its id.


def pending_creates(deployment: Mapping[str, Any]) -> list[PendingCreate]:
    """From the `deployment` of `pulumi stack export`."""
    providers = {f"{state['urn']}::{state.get('id')}": state for state in deployment.get("resources") or ()}
    return [
        PendingCreate(operation["resource"]["urn"], _id(operation["resource"], providers))
        for operation in deployment.get("pending_operations") or ()
        if operation["type"] == "creating"
    ]


def recovery_command(pending: list[PendingCreate]) -> list[str]:
    """The refresh adopts each one that Google finished, and drops each one that it never began."""
    adopted = [value for create in pending if create.id for value in (create.urn, create.id)]
    flags = [word for value in adopted for word in ("--import-pending-creates", value)]
    return ["pulumi", "refresh", "--yes", *flags, "--clear-pending-creates"]


def _id(resource: Mapping[str, Any], providers: Mapping[str, Any]) -> str | None:
    provider = providers.get(resource.get("provider", ""), {})
    inputs = {"project": (provider.get("inputs") or {}).get("project"), **(resource.get("inputs") or {})}
    names = {key: value.rpartition("/")[2] for key, value in inputs.items() if isinstance(value, str)}
    try:
        return _ID_FORMATS[resource["type"]].format_map(names)
    except KeyError:
        return None
