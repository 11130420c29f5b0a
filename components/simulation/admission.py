"""What GKE adds to a pod as it admits it, and what it rejects."""

from collections.abc import Mapping

from msgspec.structs import replace

from ..gke import labels as keys
from ..kube.objects import Pod
from ..kube.podspec import Toleration
from .classes import class_named_by


def admitted(pod: Pod, default_classes: Mapping[str, str]) -> Pod:
    """The pod with the selector and tolerations that GKE adds. `default_classes` is by namespace."""
    selector = dict(pod.spec.node_selector)
    name = class_named_by(pod)
    if name is None and not pod.is_daemon and (name := default_classes.get(pod.metadata.namespace)):
        selector[keys.COMPUTE_CLASS_LABEL] = name
    devices = [each for each in (keys.GPU_RESOURCE, keys.TPU_RESOURCE) if each in pod.requests()]
    added = [Toleration(device, "Exists", effect="NoSchedule") for device in devices]
    added += [Toleration(keys.COMPUTE_CLASS_LABEL, value=name, effect="NoSchedule")] if name else []
    return replace(pod, spec=replace(pod.spec, node_selector=selector, tolerations=(*pod.spec.tolerations, *added)))


def why_rejected(pod: Pod) -> str | None:
    """Why GKE would reject a pod that `admitted` has seen. None if it would not."""
    name = class_named_by(pod)
    clashing = [key for key in keys.REFUSED_BESIDE_A_CLASS if key in pod.spec.node_selector]
    return f"GKE rejects a pod that selects both the class {name} and {clashing[0]}." if name and clashing else None
