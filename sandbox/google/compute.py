"""Stands in for Compute Engine: networks are only kept, and instance groups follow the pools."""

import re
from collections.abc import Callable, Mapping

from components.gke.machines import machine, machine_names

from ..cluster.api import Json
from ..cluster.gke_cluster import GkeCluster
from .errors import GoogleError, already_exists, not_found
from .iam import Iam, number_of
from .operations import Operation, Operations
from .rest import Request, Route

_LINK = "https://www.googleapis.com/compute/v1/"
_KEPT = "compute/projects/*/(global/networks|regions/*/subnetworks|regions/*/routers|regions/*/addresses)"
_DEFAULTS: dict[str, Json] = {
    "networks": {
        "routingConfig": {"routingMode": "REGIONAL", "bgpBestPathSelectionMode": "LEGACY"},
        "networkFirewallPolicyEnforcementOrder": "AFTER_CLASSIC_FIREWALL",
    },
    "subnetworks": {
        "purpose": "PRIVATE",
        "stackType": "IPV4_ONLY",
        "privateIpv6GoogleAccess": "DISABLE_GOOGLE_ACCESS",
        "fingerprint": "AAAAAAAAAAA=",
    },
    "routers": {},
    "addresses": {"addressType": "EXTERNAL", "networkTier": "PREMIUM", "labelFingerprint": "AAAAAAAAAAA="},
}


class Compute:
    def __init__(self, operations: Operations, iam: Iam, clusters: Mapping[str, GkeCluster]) -> None:
        self._operations, self._iam, self._clusters = operations, iam, clusters
        self.resources: dict[str, Json] = {}  # By path.
        self.not_offered: set[tuple[str, str]] = set()  # (zone, machine type)

    def routes(self) -> list[Route]:
        return [
            (f"POST {_KEPT}", self._insert),
            (f"GET {_KEPT}/*", self._get),
            (f"PATCH {_KEPT}/*", self._patch),
            (f"DELETE {_KEPT}/*", self._delete),
            ("POST compute/projects/*/regions/*/addresses/*/setLabels", self._set_labels),
            ("GET compute/projects/*/(global|regions/*)/operations/*", self._poll),
            ("GET compute/projects/*", self._get_project),
            ("GET compute/projects/*/zones/*/instanceGroupManagers", self._list_groups),
            ("GET compute/projects/*/zones/*/machineTypes", self._list_machine_types),
        ]

    def add(self, path: str, fields: Json) -> None:
        links = {"selfLink": _LINK + path, "name": path.rpartition("/")[2], "id": str(len(self.resources) + 1)}
        if "network" in fields:
            links["network"] = _LINK + fields["network"].removeprefix(_LINK)
        if "/addresses/" in path:
            links["address"] = f"203.0.113.{len(self.resources)}"
        if "/regions/" in path:
            links["region"] = _LINK + path.rsplit("/", 2)[0]
        self.resources[path] = _DEFAULTS[path.split("/")[-2]] | fields | links

    def _get_project(self, request: Request) -> Json:
        """The provider asks by number, for a bucket's project."""
        asked = request.part("projects")
        return {"name": next((each for each, _ in self._iam.services.copy() if number_of(each) == asked), asked)}

    def _insert(self, request: Request) -> Json:
        self._iam.require(request.part("projects"), "compute")
        path = f"{request.path}/{request.body['name']}"
        if path in self.resources:
            raise already_exists(path)
        return self._start("create", path, lambda: self.add(path, request.body))

    def _get(self, request: Request) -> Json:
        if request.path not in self.resources:
            raise not_found(request.path)
        return self.resources[request.path]

    def _patch(self, request: Request) -> Json:
        resource = self._get(request)
        return self._start("update", request.path, lambda: resource.update(request.body))

    def _set_labels(self, request: Request) -> Json:
        return self._patch(Request(request.path.removesuffix("/setLabels"), {}, request.body))

    def _delete(self, request: Request) -> Json:
        link = self._get(request)["selfLink"]
        users = [path for path, other in self.resources.copy().items() if other.get("network") == link]
        users += [path for path, each in dict(self._clusters).items() if request.path in each.networks]
        if users:
            raise GoogleError(400, f"The resource '{request.path}' is already being used by '{users[0]}'.")
        return self._start("delete", request.path, lambda: self.resources.pop(request.path))

    def _start(self, kind: str, path: str, work: Callable[[], object]) -> Json:
        return _described(self._operations.start(kind, path, work))

    def _poll(self, request: Request) -> Json:
        return _described(self._operations.poll(request.part("operations")))

    def _list_groups(self, request: Request) -> Json:
        zone = request.part("zones")
        pools = [pool for cluster in dict(self._clusters).values() for pool in list(cluster.pools.values())]
        groups = [
            {
                "name": f"{pool.instance_group(zone)}-grp",
                "selfLink": pool.group_link(zone, "instanceGroupManagers"),
                "instanceGroup": pool.group_link(zone, "instanceGroups"),
                "targetSize": pool.size_in(zone),
            }
            for pool in pools
            if zone in pool.zones
        ]
        return {"items": groups}

    def _list_machine_types(self, request: Request) -> Json:
        """Lists a zone's machine types. Of a filter, only the names that it asks for count."""
        self._iam.require(request.part("projects"), "compute")
        asked = re.findall(r'name\s*=\s*"?([-\w]+)', request.query.get("filter", ""))
        offered = [name for name in asked or machine_names() if (request.part("zones"), name) not in self.not_offered]
        return {
            "items": [
                {"name": each.name, "guestCpus": each.vcpus, "memoryMb": each.memory_mib}
                for each in map(machine, offered)
                if each and not each.custom
            ]
        }


def _described(operation: Operation) -> Json:
    scope = operation.target.rsplit("/", 2)[0]
    described: Json = {
        "name": operation.name,
        "status": "DONE" if operation.ended.is_set() else "RUNNING",
        "targetLink": _LINK + operation.target,
        "selfLink": f"{_LINK}{scope}/operations/{operation.name}",
    }
    if "/regions/" in scope:
        described["region"] = _LINK + scope
    return described | ({"error": {"errors": [{"message": operation.error}]}} if operation.error else {})
