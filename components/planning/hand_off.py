"""A placement in the forms that other tools take."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..gke.labels import COMPUTE_CLASS_LABEL, POOL_LABEL, TPU_LABEL, TPU_TOPOLOGY_LABEL
from ..text import plain
from ..yaml_writer import to_yaml
from .placement import NO_AUTO_PROVISIONING_LABEL, Placement

_TEMPLATES = {
    **dict.fromkeys(("deployment", "deploy", "statefulset", "sts", "daemonset", "ds"), "spec.template.spec"),
    **dict.fromkeys(("cronjob", "cj"), "spec.jobTemplate.spec.template.spec"),
}
# What an earlier placement may have left in a workload's selector.
PLACEMENT_KEYS = (POOL_LABEL, NO_AUTO_PROVISIONING_LABEL, COMPUTE_CLASS_LABEL, TPU_LABEL, TPU_TOPOLOGY_LABEL)


def as_values(placement: Placement, under: str, *, by_affinity: bool) -> str:
    """The placement as YAML for a pod's spec, or for Helm values under some dotted keys."""
    by_node = {"affinity": placement.affinity} if by_affinity else {"nodeSelector": placement.node_selector}
    return to_yaml(_nested(under, {**by_node, "tolerations": placement.tolerations}), compact=False)


def as_patch(placement: Placement, workload: str) -> str:
    """A kubectl command that gives a workload the placement.

    Kubernetes merges the selector into the workload's own, where null removes a key, and replaces its tolerations.
    """
    selector = {**dict.fromkeys(PLACEMENT_KEYS), **placement.node_selector}
    fields = {"nodeSelector": selector, **({"tolerations": placement.tolerations} if placement.tolerations else {})}
    command = patch_command(workload, fields)
    if command is None:
        raise InputError(
            f"--workload: {plain(workload)} is not a deployment, statefulset, daemonset or cronjob with its name. "
            "Write one such as deployment/web. A Job or a pod cannot be patched so: edit its manifest."
        )
    return command


def patch_command(workload: str, pod_spec: Mapping[str, Any], namespace: str | None = None) -> str | None:
    """The kubectl command that merges these fields into the pod spec of KIND/NAME. None if its kind takes no patch."""
    kind, _, name = workload.partition("/")
    path = _TEMPLATES.get(kind.lower().partition(".")[0]) or _TEMPLATES.get(kind.lower().removesuffix("s"))
    if not (path and name):
        return None
    patch = json.dumps(_nested(path, pod_spec), separators=(",", ":"))
    where = ["-n", plain(namespace)] if namespace else []
    return shlex.join(["kubectl", *where, "patch", plain(workload), "--type=merge", "-p", patch])


def as_resource_flavor(placement: Placement, name: str) -> str:
    """A ResourceFlavor, whose labels and tolerations Kueue adds to the jobs that it admits."""
    flavor = {
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": "ResourceFlavor",
        "metadata": {"name": name},
        "spec": {"nodeLabels": placement.node_selector, "tolerations": placement.tolerations},
    }
    return to_yaml(flavor, compact=False)


def _nested(path: str, value: Any) -> Any:
    for key in reversed([key for key in path.split(".") if key]):
        value = {key: value}
    return value
