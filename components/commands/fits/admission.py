"""What the API server and GKE do to a pod before the scheduler sees it, and why they would refuse it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import msgspec
from msgspec import field
from msgspec.structs import replace

from ...gke.labels import GVISOR_TAINT
from ...gke.system_workloads import SYSTEM_NAMESPACE
from ...kube.objects import ComputeClass, Namespace, Object, Pod, PodDisruptionBudget
from ...kube.podspec import Container, Resources, Toleration
from ...kube.quantities import Quantity, amount, amounts
from ...kube.selectors import Part
from ...simulation.compute_classes import admitted, why_rejected
from ..findings import Finding
from .manifests import Manifest

_CRITICAL = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_WITH_GKES_QUOTA = ("gke-", "gmp-system")  # Beside kube-system, GKE gives its own namespaces the quota.

Quantities = dict[str, Quantity]
Kind = TypeVar("Kind", bound=Object)


class PriorityClass(Object, frozen=True):
    value: int = 0
    global_default: bool = False


class _Scheduling(Part, frozen=True):
    node_selector: dict[str, str] = field(default_factory=dict)
    tolerations: tuple[Toleration, ...] = ()


class _Overhead(Part, frozen=True):
    pod_fixed: Quantities = field(default_factory=dict)

    def __post_init__(self) -> None:
        amounts(self.pod_fixed)


class RuntimeClass(Object, frozen=True):
    scheduling: _Scheduling = _Scheduling()
    overhead: _Overhead = _Overhead()


class _Limit(Part, frozen=True):
    type: str = "Container"
    min: Quantities = field(default_factory=dict)
    max: Quantities = field(default_factory=dict)
    default: Quantities = field(default_factory=dict)
    default_request: Quantities = field(default_factory=dict)

    def __post_init__(self) -> None:
        for each in (self.min, self.max, self.default, self.default_request):
            amounts(each)


class _Limits(Part, frozen=True):
    limits: tuple[_Limit, ...] = ()


class LimitRange(Object, frozen=True):
    spec: _Limits = _Limits()


class _Scope(Part, frozen=True):
    scope_name: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class _Scopes(Part, frozen=True):
    match_expressions: tuple[_Scope, ...] = ()


class _Quota(Part, frozen=True):
    scope_selector: _Scopes = _Scopes()


class ResourceQuota(Object, frozen=True):
    spec: _Quota = _Quota()

    def covers(self, priority_class: str) -> bool:
        scopes = (each for each in self.spec.scope_selector.match_expressions if each.scope_name == "PriorityClass")
        return any(
            each.operator == "Exists" or (each.operator == "In" and priority_class in each.values) for each in scopes
        )


_KINDS: dict[tuple[str, str], type[Object]] = {
    ("", "Namespace"): Namespace,
    ("", "PodDisruptionBudget"): PodDisruptionBudget,
    ("", "LimitRange"): LimitRange,
    ("", "ResourceQuota"): ResourceQuota,
    ("cloud.google.com", "ComputeClass"): ComputeClass,
    ("node.k8s.io", "RuntimeClass"): RuntimeClass,
    ("scheduling.k8s.io", "PriorityClass"): PriorityClass,
}


def policies_in(manifests: Sequence[Manifest]) -> list[Object]:
    """The objects that make no pods, but bear on what becomes of them."""
    found = []
    for each in manifests:
        if kind := _KINDS.get((each.group, each.kind)):
            with each.blamed():
                found.append(msgspec.convert(each.fields.data, kind))
    return found


class Admission:
    def __init__(self, policies: Sequence[Object], default_classes: Mapping[str, str]) -> None:
        """`default_classes` has the stack's ComputeClass for each namespace."""

        def of(kind: type[Kind]) -> list[Kind]:
            return [each for each in policies if isinstance(each, kind)]

        self.default_classes = {**default_classes} | {e.name: e.default_class for e in of(Namespace) if e.default_class}
        self._runtimes = {each.name: each for each in of(RuntimeClass)}
        self._priorities = _CRITICAL | {each.name: each.value for each in of(PriorityClass)}
        self._priorities[""] = min((each.value for each in of(PriorityClass) if each.global_default), default=0)
        self._quotas = of(ResourceQuota)
        self._limits: dict[str, list[tuple[str, _Limit]]] = defaultdict(list)
        for each in of(LimitRange):
            self._limits[each.metadata.namespace] += [(each.name, limit) for limit in each.spec.limits]

    def knows_the_priority_of(self, pod: Pod) -> bool:
        return pod.spec.priority_class_name in self._priorities

    def admit(self, pod: Pod) -> Pod:
        spec = replace(pod.spec, priority=self._priorities.get(pod.spec.priority_class_name) or pod.spec.priority)
        if runtime := self._runtimes.get(spec.runtime_class_name):
            spec = replace(
                spec,
                node_selector=runtime.scheduling.node_selector | spec.node_selector,
                tolerations=(*spec.tolerations, *runtime.scheduling.tolerations),
                overhead=runtime.overhead.pod_fixed,
            )
        for _, limit in self._limits.get(pod.metadata.namespace, ()):
            if limit.type == "Container":
                containers, inits = (_defaulted(each, limit) for each in (spec.containers, spec.init_containers))
                spec = replace(spec, containers=containers, init_containers=inits)
        return admitted(replace(pod, spec=spec), self.default_classes)

    def refusal(self, pod: Pod) -> Finding | None:
        """Why a pod that `admit` has seen would never be created."""
        return next((Finding(message, fix, "rejected") for message, fix in self._refusals(pod)), None)

    def _refusals(self, pod: Pod) -> Iterator[tuple[str, str]]:
        spec, namespace = pod.spec, pod.metadata.namespace
        if clash := why_rejected(pod):
            yield clash, "Remove that label."
        name = spec.runtime_class_name
        if runtime := self._runtimes.get(name):
            for key, value in runtime.scheduling.node_selector.items():
                if spec.node_selector[key] != value:
                    message = f"It is refused: it selects another {key} than its RuntimeClass {name} does."
                    yield message, f"Take {key} out of its nodeSelector."
        elif name not in ("", GVISOR_TAINT.value):
            yield (
                f"It is refused unless the RuntimeClass {name} exists. Neither GKE nor the input makes it.",
                "Remove runtimeClassName, which a GPU on GKE does not need, or add the RuntimeClass to the input.",
            )
        if (name := spec.priority_class_name) in _CRITICAL and not self._has_quota(namespace, name):
            yield (
                f"GKE refuses pods of the priority class {name} in {namespace}, which has no quota for that class.",
                f"Add a ResourceQuota there whose scopeSelector has the PriorityClass {name}, or use another class.",
            )
        for name, limit in self._limits.get(namespace, ()):
            for breach in _breaches(pod, limit):
                yield f"The LimitRange {name} has it refused: {breach}.", "Change its resources, or the LimitRange."

    def _has_quota(self, namespace: str, priority_class: str) -> bool:
        if namespace == SYSTEM_NAMESPACE or namespace.startswith(_WITH_GKES_QUOTA):
            return True
        return any(each.metadata.namespace == namespace and each.covers(priority_class) for each in self._quotas)


def _defaulted(containers: Sequence[Container], limit: _Limit) -> tuple[Container, ...]:
    limits = limit.max | limit.default
    requests = limit.min | limits | limit.default_request
    return tuple(
        replace(each, resources=Resources(requests | each.resources.requests, limits | each.resources.limits))
        for each in containers
    )


def _breaches(pod: Pod, limit: _Limit) -> Iterator[str]:
    if limit.type == "Pod":
        for resource, most in limit.max.items():
            if pod.requests().get(resource, 0) > amount(resource, most):
                yield f"its pod asks for more {resource} than the maximum of {most}"
    for each in (*pod.spec.containers, *pod.spec.init_containers) if limit.type == "Container" else ():
        requests, limits = each.resources.requests, each.resources.limits
        for what, values, bound, bounds, sign in (
            ("request", requests, "above its limit", limits, 1),
            ("limit", limits, "above the maximum", limit.max, 1),
            ("request", requests, "below the minimum", limit.min, -1),
        ):
            for resource in sorted(values.keys() & bounds.keys()):
                if sign * (amount(resource, values[resource]) - amount(resource, bounds[resource])) > 0:
                    yield f"the {resource} {what} of {each.name}, {values[resource]}, is {bound} of {bounds[resource]}"
