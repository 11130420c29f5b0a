"""Stands in for GKE's side of ComputeClasses: it serves the resource, and edits pods as they are admitted."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .api import Api, Json
from .certificates import Authority

_CLASS = "cloud.google.com/compute-class"
_DEFAULT = "cloud.google.com/default-compute-class-non-daemonset"


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties}


def _list(items: Json) -> Json:
    return {"type": "array", "items": items}


# The fields that gke-zero writes, with the limits of GKE's own definition. Any other field is dropped.
_PRIORITY = _object(
    nodepools=_list({"type": "string"}),
    machineFamily={"type": "string"},
    spot={"type": "boolean"},
    gpu=_object(type={"type": "string"}, count={"type": "integer"}, driverVersion={"type": "string"}),
)
_SPEC = _object(
    priorities=_list(_PRIORITY),
    nodePoolAutoCreation=_object(enabled={"type": "boolean"}),
    nodePoolConfig=_object(serviceAccount={"type": "string"}),
    whenUnsatisfiable={"type": "string", "enum": ["ScaleUpAnyway", "DoNotScaleUp"]},
    activeMigration=_object(optimizeRulePriority={"type": "boolean", "default": False}),
    autoscalingPolicy=_object(consolidationDelayMinutes={"type": "integer", "minimum": 1, "maximum": 1440}),
)
DEFINITION = {
    "metadata": {"name": "computeclasses.cloud.google.com"},
    "spec": {
        "group": "cloud.google.com",
        "scope": "Cluster",
        "names": {"kind": "ComputeClass", "plural": "computeclasses"},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": _object(spec=_SPEC)}}
        ],
    },
}


class ClassAdmission(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, api: Api, authority: Authority) -> None:
        super().__init__(("127.0.0.1", 0), _Review)
        self.api, self._authority = api, authority
        self.socket = authority.server_context().wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.2,), daemon=True).start()

    def install(self) -> None:
        self.api.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", DEFINITION)
        hook = {
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {
                "url": f"https://127.0.0.1:{self.server_port}/",
                "caBundle": base64.b64encode(self._authority.pem).decode(),
            },
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        }
        in_a_namespace = {"namespaceSelector": {"matchExpressions": [{"key": _DEFAULT, "operator": "Exists"}]}}
        selects = f"has(object.spec.nodeSelector) && '{_CLASS}' in object.spec.nodeSelector"
        hooks = [
            {"name": "default.classes.sandbox", **hook, **in_a_namespace},
            {"name": "selected.classes.sandbox", **hook, "matchConditions": [{"name": "class", "expression": selects}]},
        ]
        configuration = {"metadata": {"name": "compute-classes"}, "webhooks": hooks}
        self.api.call("POST", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", configuration)

    def patch_for(self, namespace: str, pod: Json) -> list[Json]:
        """The namespace's default class as a selector, and the toleration of whichever class the pod selects."""
        selector, tolerations = dict(pod["spec"].get("nodeSelector", {})), pod["spec"].get("tolerations", [])
        is_daemon = any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", ()))
        default = None if is_daemon else self.api.get("Namespace", None, namespace)["metadata"]["labels"].get(_DEFAULT)
        if (name := selector.get(_CLASS, default)) is None:
            return []
        toleration = {"key": _CLASS, "operator": "Equal", "value": name, "effect": "NoSchedule"}
        others = [each for each in tolerations if each != toleration]
        return [
            {"op": "add", "path": "/spec/nodeSelector", "value": {**selector, _CLASS: name}},
            {"op": "add", "path": "/spec/tolerations", "value": [*others, toleration]},
        ]


class _Review(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: ClassAdmission

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        patch = json.dumps(self.server.patch_for(request["namespace"], request["object"])).encode()
        response = {
            "uid": request["uid"],
            "allowed": True,
            "patchType": "JSONPatch",
            "patch": base64.b64encode(patch).decode(),
        }
        body = json.dumps({**review, "response": response}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The pods show what was done."""
