"""Reads the workloads in manifests, as `helm template` or `kustomize build` prints them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from ...common.errors import InputError
from ...common.text import plain
from ...common.yaml_reader import yaml_documents
from ...gke.provider_fields import field_at
from ...kube.objects import (
    ComputeClass,
    Deployment,
    Namespace,
    Object,
    OwnerReference,
    Pod,
    PodDisruptionBudget,
    StatefulSet,
    Workload,
)

MOST_PODS = 20_000
ADVICE = "Give Kubernetes manifests, such as what `helm template` prints."

# Kind: the path to what holds its pod template, the field there that counts its pods, and their controller.
_WORKLOADS = {
    "Deployment": ("spec", "replicas", "ReplicaSet"),
    "ReplicaSet": ("spec", "replicas", "ReplicaSet"),
    "ReplicationController": ("spec", "replicas", "ReplicationController"),
    "StatefulSet": ("spec", "replicas", "StatefulSet"),
    "DaemonSet": ("spec", "replicas", "DaemonSet"),
    "Job": ("spec", "parallelism", "Job"),
    "CronJob": ("spec.jobTemplate.spec", "parallelism", "Job"),
}
_OTHERS: dict[str, type[Object]] = {kind.__name__: kind for kind in (PodDisruptionBudget, ComputeClass, Namespace)}
_BUILT_IN_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


@dataclass(frozen=True)
class Declared:
    """A workload in a manifest, with one of its pods."""

    kind: str
    pod: Pod
    fewest: int
    most: int  # More than `fewest` under a HorizontalPodAutoscaler.
    pinnable: Workload | None  # A Deployment or StatefulSet, healthy and at its maximum.

    @property
    def title(self) -> str:
        return f"{self.kind} {self.pod.key}"

    @property
    def ends(self) -> bool:
        return self.pod.spec.restart_policy != "Always" or self.kind in ("Job", "CronJob")


@dataclass
class Manifests:
    workloads: list[Declared] = field(default_factory=list)
    others: list[Object] = field(default_factory=list)
    not_judged: list[str] = field(default_factory=list)  # Objects of other kinds that hold a pod's spec.


def read_manifests(files: Iterable[tuple[str, str]], namespace: str) -> Manifests:
    """Reads the objects in (name, text) pairs. `namespace` is for those that name none."""
    objects = [(name, each) for name, text in files for each in _objects(name, text)]
    priorities: dict[object, object] = dict(_BUILT_IN_PRIORITIES.items())
    ranges: dict[tuple[str, ...], tuple[object, object]] = {}
    for _, each in objects:
        metadata, spec = each["metadata"], each.get("spec")
        if each["kind"] not in ("Namespace", "ComputeClass"):
            metadata["namespace"] = metadata.get("namespace") or namespace
        if each["kind"] == "PriorityClass":
            priorities[metadata["name"]] = each.get("value")
        elif each["kind"] == "HorizontalPodAutoscaler" and isinstance(spec, dict):
            target = (metadata["namespace"], *(field_at(spec, f"scaleTargetRef.{key}") for key in ("kind", "name")))
            ranges[tuple(map(str, target))] = spec.get("minReplicas", 1), spec.get("maxReplicas")

    manifests = Manifests()
    for name, each in objects:
        kind, metadata = each["kind"], each["metadata"]
        title = f"{kind} {metadata.get('namespace')}/{metadata['name']}"
        try:
            if kind in (*_WORKLOADS, "Pod") and "." not in str(each.get("apiVersion")).partition("/")[0]:
                scaled = ranges.get((str(metadata["namespace"]), kind, metadata["name"]))
                manifests.workloads.append(_declared(each, scaled, priorities))
            elif kind in _OTHERS:
                manifests.others.append(msgspec.convert(each, _OTHERS[kind]))
            elif kind != "CustomResourceDefinition" and _holds_containers(each):
                manifests.not_judged.append(title)
        except (msgspec.ValidationError, InputError) as error:
            raise InputError(plain(f"{name} has a malformed {title}: {error}")) from None
    if not (manifests.workloads or manifests.not_judged):
        raise InputError(f"There is no workload in the input. {ADVICE}")
    if sum(each.most for each in manifests.workloads) > MOST_PODS:
        raise InputError(f"The manifests ask for over {MOST_PODS:,} pods, the limit. Give fewer at a time.")
    return manifests


def _objects(name: str, text: str) -> Iterator[dict[str, Any]]:
    try:
        documents = list(yaml_documents(text))
    except InputError as error:
        advice = "It looks like a chart's template: pipe in `helm template`." if "{{" in text else ADVICE
        raise InputError(f"{name} {error}. {advice}") from None
    for document in documents:
        items = document.get("items", [document]) if isinstance(document, dict) else document
        for item in map(_without_nulls, items if isinstance(items, list) else [items]):
            if isinstance(item, dict) and item.keys() <= {"Pulled", "Digest"}:  # Helm prints these for an OCI chart.
                continue
            metadata = item.get("metadata") if isinstance(item, dict) else None
            if not isinstance(metadata, dict) or not isinstance(item.get("kind"), str):
                raise InputError(f"{name} holds something that is not a Kubernetes object. {ADVICE}")
            metadata["name"] = str(metadata.get("name") or metadata.get("generateName") or "")
            if not _is_a_chart_test(metadata):
                yield item


def _is_a_chart_test(metadata: dict[str, Any]) -> bool:
    """Whether it is a chart's test, which Helm prints but does not install."""
    annotations = metadata.get("annotations")
    return isinstance(annotations, dict) and str(annotations.get("helm.sh/hook")).startswith("test")


def _declared(
    manifest: dict[str, Any], scaled: tuple[object, object] | None, priorities: dict[object, object]
) -> Declared:
    kind, metadata = manifest["kind"], manifest["metadata"]
    path, counted_by, controller = _WORKLOADS.get(kind, ("", "", ""))
    holder = msgspec.convert(field_at(manifest, path) if path else {"template": manifest}, dict[str, Any])
    shell = {
        "metadata": {key: metadata[key] for key in ("name", "namespace")},
        "spec": {"template": holder.get("template")},
    }
    pod = msgspec.convert(shell, Deployment).new_pod(metadata["name"])
    owners = (OwnerReference(controller, pod.name, controller=True),) if controller else ()
    priority = msgspec.convert(priorities.get(pod.spec.priority_class_name) or pod.spec.priority, int)
    pod = replace(
        pod, metadata=replace(pod.metadata, owner_references=owners), spec=replace(pod.spec, priority=priority)
    )
    pod.requests()  # A wrong quantity is reported here, with its file.
    count = msgspec.convert(holder.get(counted_by, 1), int)
    count = min(count, msgspec.convert(holder.get("completions", count), int))
    fewest, most = msgspec.convert(scaled or (count, count), tuple[int, int])
    if min(fewest, most) < 0:
        raise InputError("its number of pods is negative")
    pinnable = None
    if kind in ("Deployment", "StatefulSet"):
        replicas = max(most, 1)
        healthy = {"kind": kind, "spec": holder | {"replicas": replicas}, "status": {"availableReplicas": replicas}}
        pinnable = msgspec.convert(shell | healthy, Deployment | StatefulSet)
    return Declared(kind, pod, fewest, most, pinnable)


def _without_nulls(value: Any) -> Any:
    """The value without its empty keys. Charts leave many, and Kubernetes takes them as absent."""
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return [_without_nulls(inner) for inner in value if inner is not None] if isinstance(value, list) else value


def _holds_containers(value: Any) -> bool:
    if isinstance(value, dict):
        return isinstance(value.get("containers"), list) or any(map(_holds_containers, value.values()))
    return isinstance(value, list) and any(map(_holds_containers, value))
