"""Stands in for Cloud KMS: key rings, keys and their policies. As on Google, neither can be deleted."""

from ..cluster.api import Json
from .errors import GoogleError, already_exists, not_found
from .iam import Iam, number_of
from .rest import Request, Route

_RINGS = "kms/projects/*/locations/*/keyRings"
_KEYS = f"{_RINGS}/*/cryptoKeys"
_ROLE = "roles/cloudkms.cryptoKeyEncrypterDecrypter"
SECRETS_AGENT, DISKS_AGENT = "container-engine-robot", "compute-system"


def _agent(project: str, name: str) -> str:
    return f"serviceAccount:service-{number_of(project)}@{name}.iam.gserviceaccount.com"


class Kms:
    def __init__(self, iam: Iam) -> None:
        self._iam = iam
        self.resources: dict[str, Json] = {}  # By path.
        self.policies: dict[str, Json] = {}  # By a key's path.

    def routes(self) -> list[Route]:
        return [
            (f"POST ({_RINGS}|{_KEYS})", self._create),
            (f"GET ({_RINGS}|{_KEYS})/*", self._get),
            (f"PATCH {_KEYS}/*", self._patch),
            (f"GET {_KEYS}/*/cryptoKeyVersions", self._list_versions),
            (f"POST {_KEYS}/*/cryptoKeyVersions/*:destroy", self._destroy_version),
            (f"(GET|POST) {_KEYS}/*:getIamPolicy", lambda request: self.policies.get(request.path, {"etag": "BwE="})),
            (f"POST {_KEYS}/*:setIamPolicy", self._set_policy),
        ]

    def add_key(self, key: str, project: str) -> None:
        """One that the user already has, with the grants that a cluster in the project needs."""
        self.resources[key] = {"name": key, "primary": {"state": "ENABLED"}}
        members = [_agent(project, each) for each in (SECRETS_AGENT, DISKS_AGENT)]
        self.policies[key] = {"bindings": [{"role": _ROLE, "members": members}]}

    def can_use(self, key: str, project: str, agent: str) -> bool:
        """Whether one of a project's service agents may encrypt and decrypt with the key."""
        member = _agent(project, agent)
        bindings = self.policies.get(key, {}).get("bindings") or ()
        is_granted = any(each["role"] == _ROLE and member in each.get("members", ()) for each in bindings)
        return is_granted and self.resources[key]["primary"]["state"] == "ENABLED"

    def require(self, key: str | None, project: str, agent: str) -> None:
        if key and not self.can_use(key, project, agent):
            raise GoogleError(400, f"Permission 'cloudkms.cryptoKeyVersions.useToEncrypt' denied on resource '{key}'.")

    def _create(self, request: Request) -> Json:
        self._iam.require(request.part("projects"), "cloudkms")
        path = f"{request.path}/{request.query.get('cryptoKeyId') or request.query['keyRingId']}"
        if path in self.resources:
            raise already_exists(path)
        of_a_key = {
            "primary": {"name": f"{path}/cryptoKeyVersions/1", "state": "ENABLED"},
            "versionTemplate": {"algorithm": "GOOGLE_SYMMETRIC_ENCRYPTION", "protectionLevel": "SOFTWARE"},
            "destroyScheduledDuration": "2592000s",
        }
        self.resources[path] = (of_a_key if "cryptoKeyId" in request.query else {}) | request.body | {"name": path}
        return self.resources[path]

    def _get(self, request: Request) -> Json:
        if (path := request.path.partition("/cryptoKeyVersions")[0]) not in self.resources:
            raise not_found(path)
        return self.resources[path]

    def _patch(self, request: Request) -> Json:
        self._get(request).update(request.body)
        return self._get(request)

    def _list_versions(self, request: Request) -> Json:
        return {"cryptoKeyVersions": [self._get(request)["primary"]]}

    def _destroy_version(self, request: Request) -> Json:
        version: Json = self._get(request)["primary"]
        version["state"] = "DESTROY_SCHEDULED"
        return version

    def _set_policy(self, request: Request) -> Json:
        self._get(request)
        self.policies[request.path] = request.body["policy"]
        return self.policies[request.path]
