"""`gke-zero doctor` on pods whose labels are alike, as charts make them, against pods whose labels are distinct."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .doctor import doctor_cost

_PODS, _REPLICAS, _PODS_A_NODE = 5000, 5, 10
_HOST = "kubernetes.io/hostname"

# From an app's number: its namespace, its pods' labels, and whether it has a PDB.
Shape = Callable[[int], tuple[str, dict[str, str], bool]]


def _of_a_chart(release: str) -> dict[str, str]:
    return {
        f"app.kubernetes.io/{key}": value
        for key, value in (("component", "server"), ("instance", release), ("name", "chart"))
    }


def _distinct(app: int) -> tuple[str, dict[str, str], bool]:
    return "apps", {"app": f"app-{app}"}, False


_SHAPES: dict[str, Shape] = {
    "Helm's labels": lambda app: ("apps", _of_a_chart(f"release-{app}"), False),
    "one chart in many namespaces": lambda app: (f"team-{app}", _of_a_chart("release"), False),
    "Helm's labels and PDBs": lambda app: ("apps", _of_a_chart(f"release-{app}"), True),
}


def measure() -> Iterator[tuple[str, float, str]]:
    with TemporaryDirectory() as folder:

        def seconds(shape: Shape, pods: int, runs: int) -> float:
            path = Path(folder, "cluster.json")
            path.write_text(json.dumps({"kind": "List", "items": list(_cluster(shape, pods))}))
            return doctor_cost(path, runs).seconds

        distinct = seconds(_distinct, _PODS, 5)
        for name, shape in _SHAPES.items():
            small, large = seconds(shape, _PODS, 5), seconds(shape, 10 * _PODS, 2)
            yield (
                f"doctor with {name} ({small:.2f} s) / distinct labels ({distinct:.2f} s)",
                small / distinct,
                "at most 2",
            )
            yield f"the same at ten times the size ({large:.2f} s) / at one", large / small, "at most 12"


def _cluster(shape: Shape, pods: int) -> Iterator[dict[str, Any]]:
    """A dump in which every pod shuns the others of its app. Every node is under-used, so that each is tried."""
    nodes = pods // _PODS_A_NODE
    for number in range(nodes):
        labels = {_HOST: f"node-{number}", "cloud.google.com/gke-nodepool": "apps"}
        status = {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"}}
        yield {"kind": "Node", "metadata": {"name": labels[_HOST], "labels": labels}, "status": status}
    for app in range(pods // _REPLICAS):
        namespace, labels, has_budget = shape(app)
        selector = {"matchLabels": labels}
        apart = {"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": selector, "topologyKey": _HOST}]}
        owner = {"kind": "ReplicaSet", "name": f"app-{app}", "controller": True}
        for number in range(app * _REPLICAS, (app + 1) * _REPLICAS):
            metadata = {"name": f"pod-{number}", "namespace": namespace, "labels": labels, "ownerReferences": [owner]}
            spec = {
                "nodeName": f"node-{number % nodes}",
                "affinity": {"podAntiAffinity": apart},
                "containers": [{"resources": {"requests": {"cpu": "100m"}}}],
            }
            yield {"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": "Running"}}
        if has_budget:
            budget = {"spec": {"selector": selector, "maxUnavailable": 1}, "status": {"disruptionsAllowed": 1}}
            yield {"kind": "PodDisruptionBudget", "metadata": {"name": f"app-{app}", "namespace": namespace}, **budget}
