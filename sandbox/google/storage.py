"""Stands in for Cloud Storage: buckets, which hold nothing, and their policies."""

from ..cluster.api import Json
from .errors import already_exists, not_found
from .iam import number_of
from .rest import Request, Route


class Storage:
    def __init__(self) -> None:
        self.buckets: dict[str, Json] = {}  # By name.
        self.policies: dict[str, Json] = {}

    def routes(self) -> list[Route]:
        return [
            ("POST storage/b", self._create),
            ("GET storage/b/*", self._get),
            ("DELETE storage/b/*", self._delete),
            ("GET storage/b/*/(o|anywhereCaches/?)", lambda request: {}),
            ("GET storage/b/*/iam", self._get_policy),
            ("PUT storage/b/*/iam", self._set_policy),
        ]

    def _create(self, request: Request) -> Json:
        if (name := request.body["name"]) in self.buckets:
            raise already_exists(name)
        own = {
            "id": name,
            "selfLink": f"https://www.googleapis.com/storage/v1/b/{name}",
            "location": request.body["location"].upper(),
            "projectNumber": number_of(request.query["project"]),
        }
        self.buckets[name] = {"storageClass": "STANDARD"} | request.body | own
        return self.buckets[name]

    def _get(self, request: Request) -> Json:
        if (name := request.part("b")) not in self.buckets:
            raise not_found(request.path)
        return self.buckets[name]

    def _delete(self, request: Request) -> Json:
        self.policies.pop(self._get(request)["name"], None)
        del self.buckets[request.part("b")]
        return {}

    def _get_policy(self, request: Request) -> Json:
        return self.policies.get(self._get(request)["name"], {"etag": "CAE="})

    def _set_policy(self, request: Request) -> Json:
        self.policies[self._get(request)["name"]] = request.body
        return request.body
