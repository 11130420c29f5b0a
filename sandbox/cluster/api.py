"""The stand-ins' and the tests' own way in to an API server, past the endpoints and their faults."""

import json
import ssl
import threading
import time
from contextlib import suppress
from typing import Any

import msgspec
import urllib3

from components.common.errors import ApiError
from components.kube.objects import ComputeClass, Object
from components.kube.snapshot import EVIDENCE_PATHS, LIST_PATHS, Snapshot

Json = dict[str, Any]

MERGE, STRATEGIC = "application/merge-patch+json", "application/strategic-merge-patch+json"

_MIRRORED = LIST_PATHS | {ComputeClass: EVIDENCE_PATHS[ComputeClass]}
_PATHS = {kind.__name__: path for kind, path in (LIST_PATHS | EVIDENCE_PATHS).items()} | {
    "ConfigMap": "/api/v1/configmaps",
    "CronJob": "/apis/batch/v1/cronjobs",
    "RuntimeClass": "/apis/node.k8s.io/v1/runtimeclasses",
    "PriorityClass": "/apis/scheduling.k8s.io/v1/priorityclasses",
}


def path_of(kind: str, namespace: str | None = None, name: str | None = None) -> str:
    group, _, plural = _PATHS[kind].rpartition("/")
    return "/".join(filter(None, (group, namespace and f"namespaces/{namespace}", plural, name)))


class Api:
    def __init__(self, port: int, token: str, trusted: ssl.SSLContext) -> None:
        self.http = urllib3.HTTPSConnectionPool("127.0.0.1", port, ssl_context=trusted, maxsize=32, retries=False)
        self.headers = {"Authorization": f"Bearer {token}"}

    def call(self, method: str, path: str, body: Json | None = None, media: str = "application/json") -> Json:
        headers = {**self.headers, "Content-Type": media}
        response = self.http.request(method, path, body=body and json.dumps(body), headers=headers, timeout=30)
        if response.status >= 300:
            raise ApiError(response.status, f"{method} {path}: {response.data.decode()[:600]}")
        answer: Json = msgspec.json.decode(response.data)
        return answer

    def get(self, kind: str, namespace: str | None, name: str) -> Json:
        return self.call("GET", path_of(kind, namespace, name))

    def items(self, kind: str, namespace: str | None = None) -> list[Json]:
        return list(self.call("GET", path_of(kind, namespace))["items"])

    def create(self, manifest: Json) -> Json:
        return self.call("POST", path_of(manifest["kind"], manifest["metadata"].get("namespace")), manifest)

    def apply(self, manifest: Json) -> Json:
        """Creates or patches, as `kubectl apply` does: others' keys stay, and lists such as tolerations are reset."""
        metadata = manifest["metadata"]
        try:
            return self.patch(manifest["kind"], metadata.get("namespace"), metadata["name"], manifest, STRATEGIC)
        except ApiError as error:
            if error.status != 404:
                raise
        return self.create(manifest)

    def patch(self, kind: str, namespace: str | None, name: str, patch: Json, media: str = MERGE) -> Json:
        return self.call("PATCH", path_of(kind, namespace, name), patch, media)

    def delete(self, kind: str, namespace: str | None, name: str | None = None) -> None:
        """Deletes an object at once, or without a name all of the kind."""
        options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        try:
            self.call("DELETE", path_of(kind, namespace, name), options)
        except ApiError as error:
            if error.status != 404:
                raise

    def evict(self, namespace: str, name: str) -> bool:
        """Whether the pod's PDBs allowed it."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        try:
            self.call("POST", f"{path_of('Pod', namespace, name)}/eviction", eviction)
        except ApiError as error:
            return error.status == 404
        return True


class Mirror:
    """The cluster's objects, kept current by watches, which cost far less than polling."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._objects: dict[type[Object], dict[str, Object]] = {kind: {} for kind in _MIRRORED}
        self._closed = False
        self._snapshot: Snapshot | None = None
        self._changing = threading.Lock()
        self.changed = threading.Event()
        for kind in _MIRRORED:
            threading.Thread(target=self._watch, args=(kind,), daemon=True).start()

    def snapshot(self) -> Snapshot:
        with self._changing:
            items = (item for kind in self._objects.values() for item in kind.values())
            self._snapshot = self._snapshot or Snapshot(items, _MIRRORED)
            return self._snapshot

    def close(self) -> None:
        self._closed = True

    def _watch(self, kind: type[Object]) -> None:
        decoder = msgspec.json.Decoder(msgspec.defstruct("Event", [("type", str), ("object", kind)]))
        # With no version, the server waits for its cache to catch up, which etcd 3.4 never confirms.
        url = f"{_MIRRORED[kind]}?watch=1&resourceVersion=0&timeoutSeconds=86400"
        while not self._closed:
            # A watch starts by repeating every object, so a broken one can simply start again.
            with suppress(urllib3.exceptions.HTTPError, msgspec.DecodeError):
                response = self._api.http.request("GET", url, headers=self._api.headers, preload_content=False)
                with self._changing:
                    self._objects[kind], self._snapshot = {}, None
                for line in response:
                    self._record(kind, decoder.decode(line))
            time.sleep(0.2)

    def _record(self, kind: type[Object], event: Any) -> None:
        with self._changing:
            if event.type == "DELETED":
                self._objects[kind].pop(event.object.metadata.uid, None)
            else:
                self._objects[kind][event.object.metadata.uid] = event.object
            self._snapshot = None
        self.changed.set()
