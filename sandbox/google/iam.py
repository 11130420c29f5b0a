"""Stands in for Service Usage, Resource Manager and IAM: enabled APIs, a project's policy, and accounts."""

import secrets
from functools import partial
from zlib import crc32

from ..cluster.api import Json
from .errors import GoogleError, already_exists, not_found
from .operations import Operations
from .rest import Request, Route


def number_of(project: str) -> str:
    return str(crc32(project.encode()))


class Iam:
    def __init__(self, operations: Operations) -> None:
        self._operations = operations
        self.services: set[tuple[str, str]] = set()  # (project, API)
        self.accounts: dict[str, Json] = {}  # By email.
        self.grants: set[tuple[str, str, str]] = set()  # (project, role, member)

    def routes(self) -> list[Route]:
        return [
            ("GET serviceusage/projects/*/services", self._list_services),
            ("POST serviceusage/projects/*/services(:batchEnable|/*:enable)", self._enable),
            ("GET resourcemanager/projects/*", self._get_project),
            ("GET billing/projects/*/billingInfo", lambda request: {}),
            ("POST resourcemanager/projects/*:getIamPolicy", self._get_policy),
            ("POST resourcemanager/projects/*:setIamPolicy", self._set_policy),
            ("POST iam/projects/*/serviceAccounts", self._create_account),
            ("GET iam/projects/*/serviceAccounts/*", self._get_account),
            ("DELETE iam/projects/*/serviceAccounts/*", self._delete_account),
        ]

    def require(self, project: str, api: str) -> None:
        if (project, f"{api}.googleapis.com") not in self.services:
            raise GoogleError(403, f"{api}.googleapis.com has not been used in project {project} or it is disabled.")

    def _list_services(self, request: Request) -> Json:
        names = sorted(api for project, api in self.services.copy() if project == request.part("projects"))
        return {"services": [{"name": f"{request.path}/{api}", "state": "ENABLED"} for api in names]}

    def _enable(self, request: Request) -> Json:
        project = request.part("projects")
        for api in request.body.get("serviceIds") or [request.part("services")]:
            self._operations.run("create", f"{project}/{api}", partial(self.services.add, (project, api)))
        return {"name": "operations/noop.DONE_OPERATION", "done": True, "response": {}}

    def _get_project(self, request: Request) -> Json:
        project = request.part("projects")
        return {"projectId": project, "projectNumber": number_of(project), "lifecycleState": "ACTIVE"}

    def _get_policy(self, request: Request) -> Json:
        members: dict[str, list[str]] = {}
        for project, role, member in sorted(self.grants):
            if project == request.part("projects"):
                members.setdefault(role, []).append(member)
        return {"version": 1, "etag": "BwE=", "bindings": [{"role": r, "members": m} for r, m in members.items()]}

    def _set_policy(self, request: Request) -> Json:
        project, bindings = request.part("projects"), request.body["policy"].get("bindings") or ()
        wanted = {(project, each["role"], member) for each in bindings for member in each.get("members") or ()}
        held = {grant for grant in self.grants if grant[0] == project}
        for grant in sorted(wanted ^ held):
            kind, change = ("create", self.grants.add) if grant in wanted else ("delete", self.grants.discard)
            self._operations.run(kind, "/".join(grant), partial(change, grant))
        return self._get_policy(request)

    def _create_account(self, request: Request) -> Json:
        project = request.part("projects")
        email = f"{request.body['accountId']}@{project}.iam.gserviceaccount.com"
        path = f"{request.path}/{email}"
        if email in self.accounts:
            raise already_exists(path)
        own = {"name": path, "email": email, "projectId": project, "uniqueId": str(secrets.randbits(64))}
        account: Json = request.body.get("serviceAccount", {}) | own
        self._operations.run("create", path, lambda: self.accounts.update({email: account}))
        return account

    def _get_account(self, request: Request) -> Json:
        if (email := request.part("serviceAccounts")) not in self.accounts:
            raise not_found(request.path)
        return self.accounts[email]

    def _delete_account(self, request: Request) -> Json:
        email = self._get_account(request)["email"]
        self._operations.run("delete", request.path, lambda: self.accounts.pop(email))
        return {}
