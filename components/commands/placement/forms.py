"""Renders a placement as Helm values, a kubectl patch or a Kueue ResourceFlavor."""

from ...common.errors import InputError
from ...common.text import plain
from ...common.yaml_writer import to_yaml
from ...gke.provider_fields import nested
from ...kube.kubectl import patch_command
from ...nodepool.placement import PLACEMENT_KEYS, Placement


def as_values(placement: Placement, under: str, *, by_affinity: bool) -> str:
    """The placement as YAML for a pod's spec, or for Helm values under some dotted keys."""
    values = {"affinity": placement.affinity} if by_affinity else {}
    values |= {key: value for key, value in placement.manifest().items() if not (by_affinity and key == "nodeSelector")}
    keys = ".".join(filter(None, under.split(".")))
    return to_yaml(nested({keys: values}) if keys else values, compact=False)


def as_patch(placement: Placement, workload: str) -> str:
    """A kubectl command that gives a workload the placement.

    Kubernetes merges the selector into the workload's own, where null removes a key, and replaces its tolerations.
    """
    selector = {**dict.fromkeys(PLACEMENT_KEYS), **placement.node_selector}
    fields = {key: value for key, value in (placement.manifest() | {"nodeSelector": selector}).items() if value}
    command = patch_command(workload, fields)
    if command is None:
        raise InputError(
            f"--workload: {plain(workload)} is not a deployment, statefulset, daemonset or cronjob with its name. "
            "Write one such as deployment/web. A Job or a pod cannot be patched so: edit its manifest."
        )
    return command


def as_resource_flavor(placement: Placement, name: str) -> str:
    """A ResourceFlavor, whose labels and tolerations Kueue adds to the jobs that it admits."""
    flavor = {
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": "ResourceFlavor",
        "metadata": {"name": name},
        "spec": {"nodeLabels": placement.node_selector, "tolerations": placement.tolerations},
    }
    return to_yaml(flavor, compact=False)
