"""Mends the state of a stack whose `pulumi up` was killed.

Google goes on to finish what Pulumi was creating. Pulumi has no id for it, so the next `up` would make an
auto-named resource a second time. `pulumi refresh --import-pending-creates` does not adopt it either.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..gke.ids import ID_FORMATS, resource_id
from ..text import plain

RECOVERY_STEPS = (
    "pulumi cancel",
    "pulumi stack export > state.json",
    "gke-zero recover state.json | pulumi stack import",
    "pulumi refresh",
    "pulumi up",
)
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


def refusal_of_a_rerun(exported: Mapping[str, Any]) -> str | None:
    """Why `up` may not go on from this state: it would make again what a killed one was making for our components."""
    deployment = exported.get("deployment") or {}
    ours = [each for each in deployment.get("pending_operations") or () if "gke-zero:index:" in each["resource"]["urn"]]
    half_made = recover({"deployment": {**deployment, "pending_operations": ours}}).adopted
    if not half_made:
        return None
    return (
        f"An update was killed while it was creating {plain(', '.join(half_made))}. Pulumi has no record of that, and "
        "would create it a second time. Nothing was changed. Check that no other update is running, then:\n"
        + "\n".join(f"  {step}" for step in RECOVERY_STEPS)
    )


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
