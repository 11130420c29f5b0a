"""Reads the objects in manifests, as `helm template` or `kustomize build` prints them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec

from ...common.errors import InputError
from ...common.text import plain
from ...common.yaml_reader import yaml_documents
from .kinds.pod_sets import Fields

ADVICE = "Give Kubernetes manifests, such as what `helm template` prints."
MOST_VALUES = 1_200_000  # In a file. Each takes up to a kilobyte while it is read.

_CLUSTER_SCOPED = (
    *("Namespace", "ComputeClass", "PriorityClass", "RuntimeClass"),
    *("ClusterWorkflowTemplate", "ClusterTrainingRuntime", "ClusterServingRuntime"),
)


@dataclass(frozen=True)
class Manifest:
    file: str
    group: str  # Empty for those of Kubernetes that have no dot, such as apps.
    kind: str
    namespace: str  # Empty for a cluster-scoped kind that matters here.
    name: str
    fields: Fields

    @property
    def title(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"

    @property
    def helm_hook(self) -> str:
        return str(self.fields.mapping("metadata.annotations").get("helm.sh/hook", ""))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Reports what is wrong in the block as a fault of this object."""
        try:
            yield
        except (msgspec.ValidationError, InputError) as error:
            raise InputError(plain(f"{self.file} has a malformed {self.title}: {error}")) from None


def read_manifests(files: Iterable[tuple[str, str]], namespace: str) -> list[Manifest]:
    """Reads (name, text) pairs. `namespace` is for the objects that name none."""
    manifests = []
    for file, text in files:
        for each in _objects(file, text):
            kind, metadata, group = each["kind"], each["metadata"], str(each.get("apiVersion")).partition("/")[0]
            metadata["name"] = str(metadata.get("name") or metadata.get("generateName") or "")
            home = "" if kind in _CLUSTER_SCOPED else str(metadata.get("namespace") or namespace)
            metadata["namespace"] = home or "default"
            manifest = Manifest(file, group if "." in group else "", kind, home, metadata["name"], Fields(each))
            with manifest.blamed():
                if not manifest.helm_hook.startswith("test"):  # Helm prints a chart's tests, but installs none.
                    manifests.append(manifest)
    return manifests


def _objects(name: str, text: str) -> Iterator[dict[str, Any]]:
    try:
        documents = list(yaml_documents(text, MOST_VALUES))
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
            yield item


def _without_nulls(value: Any) -> Any:
    """The value without its empty keys. Charts leave many, and Kubernetes takes them as absent."""
    if isinstance(value, dict):
        return {str(key): _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return [_without_nulls(inner) for inner in value if inner is not None] if isinstance(value, list) else value
