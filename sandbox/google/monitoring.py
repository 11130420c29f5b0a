"""Stands in for Cloud Monitoring: alert policies and notification channels are checked and kept."""

from itertools import count

from ..cluster.api import Json
from . import schema
from .errors import GoogleError, not_found
from .iam import Iam
from .rest import Request, Route

_KEPT = "monitoring/projects/*/(alertPolicies|notificationChannels)"


class Monitoring:
    def __init__(self, iam: Iam) -> None:
        self._iam, self._serial = iam, count(1)
        self.resources: dict[str, Json] = {}  # By path.

    def routes(self) -> list[Route]:
        return [
            (f"POST {_KEPT}", self._create),
            (f"GET {_KEPT}/*", self._get),
            (f"PATCH {_KEPT}/*", lambda request: self._keep(request.path, self._get(request) | request.body)),
            (f"DELETE {_KEPT}/*", self._delete),
        ]

    def _create(self, request: Request) -> Json:
        self._iam.require(request.part("projects"), "monitoring")
        return self._keep(f"{request.path}/{next(self._serial)}", request.body)

    def _keep(self, path: str, fields: Json) -> Json:
        schema.check("AlertPolicy" if "/alertPolicies/" in path else "NotificationChannel", fields, "monitoring.v3")
        if missing := [name for name in fields.get("notificationChannels") or () if name not in self.resources]:
            raise not_found(missing[0])
        for index, condition in enumerate(fields.get("conditions", ())):
            condition["name"] = f"{path}/conditions/{index}"
        self.resources[path] = {**fields, "name": path}
        return self.resources[path]

    def _get(self, request: Request) -> Json:
        if request.path not in self.resources:
            raise not_found(request.path)
        return self.resources[request.path]

    def _delete(self, request: Request) -> Json:
        self._get(request)
        if any(request.path in (each.get("notificationChannels") or ()) for each in list(self.resources.values())):
            raise GoogleError(400, "The notification channel is still referred to by an alerting policy.")
        del self.resources[request.path]
        return {}
