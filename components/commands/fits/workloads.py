"""Turns manifests into workloads: a pod, and how many of it there may be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from msgspec import structs

from ...common.errors import InputError
from ...kube.objects import Deployment, OwnerReference, Pod, StatefulSet, Workload
from ..findings import Entry
from .kinds.pod_sets import Fields, PodSet, Source, Unjudged
from .kinds.table import READERS, SCALERS, is_podless
from .manifests import ADVICE, Manifest

MOST_PODS = 20_000

_Key = tuple[str, str, str]  # Kind, namespace and name.


@dataclass(frozen=True, eq=False)
class Declared:
    """Pods that a manifest asks for, all alike."""

    title: str
    pod: Pod
    fewest: int
    most: int | None  # None where nothing limits them.
    ends: bool
    is_incidental: bool  # A Helm hook, or a small helper of an operator's.
    pinnable: Workload | None  # A Deployment or StatefulSet, healthy and at its maximum.

    @property
    def count(self) -> int:
        """How many are simulated."""
        return max(self.most or self.fewest, 1)


class NotJudged(Entry, frozen=True):
    object: str
    kind: str
    reason: str


@dataclass
class Workloads:
    declared: list[Declared] = field(default_factory=list)
    not_judged: list[NotJudged] = field(default_factory=list)


def workloads_in(manifests: Sequence[Manifest]) -> Workloads:
    by_key = {(each.kind, each.namespace, each.name): each for each in manifests}
    workloads, ranges = Workloads(), {}
    for each in (each for each in manifests if (each.group, each.kind) in SCALERS):
        with each.blamed():
            spec, (fewest, most) = each.fields.at("spec"), SCALERS[each.group, each.kind]
            target = spec.text("scaleTargetRef.kind", "Deployment"), each.namespace, spec.text("scaleTargetRef.name")
            ranges[target] = spec.count(*fewest), spec.maximum(*most)
        if target not in by_key:
            reason = f"it scales the {target[0]} {target[2]}, which is not in the input"
            workloads.not_judged.append(NotJudged(each.title, each.kind, reason))
    for each in manifests:
        with each.blamed():
            for pods in _pod_sets(each, by_key):
                if isinstance(pods, Unjudged):
                    workloads.not_judged.append(NotJudged(each.title, each.kind, pods.reason))
                    continue
                fewest_replicas, most_replicas = ranges.get(
                    (each.kind, each.namespace, each.name), (pods.fewest, pods.most)
                )
                workloads.declared.append(_declared(each, replace(pods, fewest=fewest_replicas, most=most_replicas)))
    if not (workloads.declared or workloads.not_judged):
        raise InputError(f"There is no workload in the input. {ADVICE}")
    if sum(each.count for each in workloads.declared) > MOST_PODS:
        raise InputError(f"The manifests ask for over {MOST_PODS:,} pods, the limit. Give fewer at a time.")
    return workloads


def _pod_sets(manifest: Manifest, by_key: dict[_Key, Manifest]) -> Iterator[PodSet | Unjudged]:
    group, kind, fields = manifest.group, manifest.kind, manifest.fields

    def find(kind: str, name: str) -> Fields | None:
        found = by_key.get((kind, manifest.namespace, name)) or by_key.get((kind, "", name))
        return found.fields if found else None

    owners = [each for each in fields.each("metadata.ownerReferences") if each.data.get("controller")]
    owner = by_key.get((owners[0].text("kind"), manifest.namespace, owners[0].text("name"))) if owners else None
    if (group, kind) in SCALERS or (owner and owner is not manifest and (owner.group, owner.kind) in READERS):
        return  # In what `kubectl get` prints, a pod is counted with its owner.
    if (group, kind) in READERS:
        path, read = READERS[group, kind]
        found = [*read(fields.at(path), Source(kind, manifest.name, find))]
        yield from (
            found if found or group == "argoproj.io" else [Unjudged("it has no pod template where one is expected")]
        )
    elif not is_podless(group, kind) or (not group and kind != "PodTemplate" and _holds_containers(fields.data)):
        yield Unjudged("its kind is not known, and may make pods")


def _declared(manifest: Manifest, pods: PodSet) -> Declared:
    shell = {"metadata": {"name": manifest.name, "namespace": manifest.fields.text("metadata.namespace")}}
    pod = msgspec.convert(shell | {"spec": {"template": pods.template}}, Deployment).new_pod(manifest.name)
    if not pod.spec.containers:
        raise InputError(f"its {pods.role or 'pod'} template has no containers. Check the indentation")
    pod.requests()  # A wrong quantity is reported here, with its file.
    controller, version = (manifest.kind, manifest.group) if pods.controller is None else (pods.controller, "")
    owners = (OwnerReference(controller, pod.name, api_version=version, controller=True),) if controller else ()
    pod = structs.replace(pod, metadata=structs.replace(pod.metadata, owner_references=owners))
    fewest, most = pods.fewest * pods.each, pods.most and pods.most * pods.each
    pinnable = None
    if not manifest.group and manifest.kind in ("Deployment", "StatefulSet"):
        replicas = max(most or fewest, 1)
        spec = manifest.fields.mapping("spec") | {"replicas": replicas}
        healthy = {"kind": manifest.kind, "spec": spec, "status": {"availableReplicas": replicas}}
        pinnable = msgspec.convert(shell | healthy, Deployment | StatefulSet)
    title = f"{manifest.title} ({pods.role})" if pods.role else manifest.title
    return Declared(title, pod, fewest, most, pods.ends, pods.is_incidental or bool(manifest.helm_hook), pinnable)


def _holds_containers(value: Any) -> bool:
    if isinstance(value, dict):
        return isinstance(value.get("containers"), list) or any(map(_holds_containers, value.values()))
    return isinstance(value, list) and any(map(_holds_containers, value))
