"""The ids that pulumi-gcp gives the resources that we make."""

from collections.abc import Mapping
from typing import Any

ID_FORMATS = {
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


def resource_id(type_token: str, fields: Mapping[str, Any]) -> str | None:
    """None when a part of it is missing. A field may hold a name or a whole path."""
    names = {key: value.rpartition("/")[2] for key, value in fields.items() if isinstance(value, str)}
    try:
        return ID_FORMATS[type_token].format_map(names)
    except KeyError:
        return None
