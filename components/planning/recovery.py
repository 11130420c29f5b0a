"""Mends the state of a stack whose `pulumi up` was killed.

Google goes on to finish what Pulumi was creating. Pulumi has no id for it, so the next `up` would make an
auto-named resource a second time. `pulumi refresh --import-pending-creates` does not adopt it either.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..gke.ids import ID_FORMATS, resource_id

_MADE_TWICE_HARMLESSLY = (
    "pulumi-python:dynamic/gke-zero:",
    "kubernetes:policy/v1:PodDisruptionBudget",
    "gcp:projects/service:Service",
    "gcp:projects/iAMMember:IAMMember",
)


@dataclass
class Recovery:
    state: dict[str, Any]
    adopted: list[str] = field(default_factory=list)  # Ids. A refresh drops any that Google never began.
    unknown: list[str] = field(default_factory=list)  # URNs that stay pending, as we cannot tell their ids.


def recover(exported: Mapping[str, Any]) -> Recovery:
    """Turns what `pulumi stack export` prints into a mended state for `pulumi stack import`."""
    deployment = exported["deployment"]
    resources = list(deployment.get("resources") or ())
    providers = {f"{each['urn']}::{each.get('id')}": each for each in resources}
    still_pending: list[Any] = []
    mended = {**deployment, "resources": resources, "pending_operations": still_pending}
    recovery = Recovery({**exported, "deployment": mended})
    for operation in deployment.get("pending_operations") or ():
        resource = operation["resource"]
        # An update or a deletion is of a resource that the state still holds.
        if operation["type"] != "creating" or resource["type"].startswith(_MADE_TWICE_HARMLESSLY):
            continue
        provider_inputs = providers.get(resource.get("provider"), {}).get("inputs") or {}
        fields = {"project": provider_inputs.get("project"), **(resource.get("inputs") or {})}
        fields.pop("__defaults", None)
        found = resource_id(resource["type"], fields) if resource["type"] in ID_FORMATS else None
        if found is None:
            still_pending.append(operation)
            recovery.unknown.append(resource["urn"])
            continue
        # Half of a replacement is deleted, and the old resource stays until the next `up` starts afresh.
        is_replacement = any(each["urn"] == resource["urn"] for each in resources)
        # The provider itself deletes a new cluster's default pool, and does so again if it sees this turned on.
        fields.pop("removeDefaultNodePool", None)
        resources.append({**resource, "id": found, "outputs": fields, **({"delete": True} if is_replacement else {})})
        recovery.adopted.append(found)
    return recovery
