"""`gke-zero recover`: repairs the state of a stack whose `pulumi up` was killed.

Pulumi has no id for what it was creating, so the next `up` would make an auto-named resource a second time.
`pulumi refresh --import-pending-creates` does not adopt it either.
"""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import typer

from ..common.errors import InputError
from ..common.reading import name_of, parse_json, read_text
from ..common.text import plain
from ..gke.ids import pending_creations
from ..kube.owner import UNRECORDED
from .output import FINDINGS

_HOW_TO_MAKE_ONE = "Give what `pulumi stack export` prints."
_DYNAMIC = "pulumi-python:dynamic/gke-zero:"
# If the settings then dropped one of these, nothing would delete its object. A Claim deletes stray pins and PDBs.
_LEAVE_AN_OBJECT = [f"{_DYNAMIC}{name}" for name in ("Claim", "Class", "NamespaceDefault", "WarmHours")]
_MADE_TWICE_HARMLESSLY = (
    _DYNAMIC,
    "kubernetes:policy/v1:PodDisruptionBudget",
    "gcp:projects/service:Service",
    "gcp:projects/iAMMember:IAMMember",
    "gcp:kms/cryptoKeyIAMMember:CryptoKeyIAMMember",
)


@dataclass
class Recovery:
    state: dict[str, Any]
    adopted: list[str] = field(
        default_factory=list
    )  # Ids, or URNs of ours. A refresh drops any that Google never began.
    unknown: list[str] = field(default_factory=list)  # URNs that stay pending, as we cannot tell their ids.


def recover(
    file: Annotated[str, typer.Argument(metavar="[FILE]", help="The state. Standard input if left out, or -.")] = "-",
) -> None:
    """Print a stack's state with what a killed `pulumi up` was creating adopted into it.

    Exits 1 if a resource is left pending. Run `pulumi refresh` afterwards.

    \b
    Example:
      pulumi stack export > state.json
      gke-zero recover state.json | pulumi stack import
    """
    source = name_of(file)
    not_whole = f"It is not a stack's whole state. {_HOW_TO_MAKE_ONE}"
    state = parse_json(read_text(file, _HOW_TO_MAKE_ONE), source, not_whole)
    try:
        repaired = recovered(state)
        printed = json.dumps(repaired.state, indent=4)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{source} is not a stack's whole state. {_HOW_TO_MAKE_ONE}") from None
    notes = [f"Adopted {found}." for found in repaired.adopted]
    notes += [f"Left pending, as its id is unknown. Delete or import it yourself: {urn}" for urn in repaired.unknown]
    print("\n".join(map(plain, notes)) or "Nothing was left half made.", file=sys.stderr)
    print(printed)
    raise typer.Exit(FINDINGS if repaired.unknown else 0)


def recovered(exported: Mapping[str, Any]) -> Recovery:
    """Turns what `pulumi stack export` prints into a repaired state for `pulumi stack import`."""
    deployment = exported["deployment"]
    resources = list(deployment.get("resources") or ())
    still_pending: list[Any] = []
    repaired = {**deployment, "resources": resources, "pending_operations": still_pending}
    recovery = Recovery({**exported, "deployment": repaired})
    for operation, found, fields in pending_creations(deployment):
        resource = operation["resource"]
        is_replacement = any(each["urn"] == resource["urn"] for each in resources)
        if resource["type"] in _LEAVE_AN_OBJECT and not is_replacement:
            resources.append({**resource, "id": UNRECORDED, "outputs": resource["inputs"]})
            recovery.adopted.append(resource["urn"])
        if resource["type"].startswith(_MADE_TWICE_HARMLESSLY):
            continue
        if found is None:
            still_pending.append(operation)
            recovery.unknown.append(resource["urn"])
            continue
        # The provider itself deletes a new cluster's default pool, and does so again if it sees this turned on.
        fields.pop("removeDefaultNodePool", None)
        # Half of a replacement is deleted, and the old resource stays until the next `up` starts afresh.
        resources.append({**resource, "id": found, "outputs": fields, **({"delete": True} if is_replacement else {})})
        recovery.adopted.append(found)
    return recovery
