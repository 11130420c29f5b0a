"""Who holds the pins and PDBs of each namespace, so that a cluster never has two owners for one.

The ConfigMap kube-system/gke-zero says so, with a key for each namespace. It is a stored format.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

import msgspec

from ..common.errors import ClusterError
from ..gke.system_workloads import SYSTEM_NAMESPACE, SYSTEM_NAMESPACES
from ..kube.client import Client
from ..kube.edits import Json, create_if_missing, delete_if_there, edit, read_if_there
from ..kube.objects import PodDisruptionBudget
from ..kube.owner import ON_PDBS, Owner

_NAME = "gke-zero"
_CONFIG_MAPS = f"/api/v1/namespaces/{SYSTEM_NAMESPACE}/configmaps"
_PATH = f"{_CONFIG_MAPS}/{_NAME}"


class Holder(msgspec.Struct, frozen=True):
    """One SystemWorkloads component."""

    token: str  # From its stack's state, so a renamed stack keeps it. Empty for a holder on version 1.0.0.
    stack: str  # project/stack
    component: str = ""
    place: str = ""  # Changes with whatever else gives the component a new token, such as a new name.
    mark: str = ""  # That of its Cluster's pools, by which the Cluster knows it before the token is known.

    @property
    def owner(self) -> Owner:
        return Owner(self.token, self.stack)


def read_holders(client: Client) -> dict[str, Holder]:
    return _decoded((read_if_there(client, _PATH) or {}).get("data") or {})


def holders_without_a_claim(pdbs: Iterable[PodDisruptionBudget], stack: str) -> dict[str, Holder]:
    """The holders that are on version 1.0.0, which made no claim, but whose PDBs name their stack."""
    owners = (ON_PDBS.read(each.metadata.annotations) for each in pdbs)
    stacks = {owner.stack for owner in owners if owner.stack and not owner.id}
    return dict.fromkeys(SYSTEM_NAMESPACES, Holder("", min(stacks))) if stacks and stack not in stacks else {}


def held_by_others(holders: Mapping[str, Holder], me: Holder, neighbours: Collection[str]) -> dict[str, Holder]:
    """The namespaces that someone else holds.

    `neighbours` names the program's other components. One that has left the program holds nothing.
    """

    def is_me(holder: Holder) -> bool:
        renamed = holder.stack == me.stack and holder.place != me.place and holder.component not in neighbours
        return holder.token == me.token or renamed

    return {namespace: holder for namespace, holder in holders.items() if not is_me(holder)}


def who_holds(theirs: Mapping[str, Holder], me: Holder) -> list[str]:
    """A warning for each other holder."""
    warnings = []
    for holder in dict.fromkeys(theirs.values()):
        namespaces = ", ".join(namespace for namespace, each in theirs.items() if each == holder)
        if holder.stack != me.stack:
            who = f"The stack {holder.stack}"
        elif holder.place != me.place:
            who = f"The component {holder.component} of this stack"
        else:
            who = f"Another stack that is also named {holder.stack}"
        warnings.append(
            f"{who} holds the pins and PDBs of {namespaces}, so {me.component} makes none there. To hand them "
            "over, see docs/existing-clusters.md. To silence this, turn systemWorkloads.pin and budget off."
        )
    return warnings


def hold(client: Client, me: Holder, namespaces: Collection[str]) -> None:
    """Makes these namespaces, and no others, this holder's."""
    entry = msgspec.json.encode(me).decode()

    def patch(config_map: Json) -> Json | None:
        data = config_map.get("data") or {}
        holders = _decoded(data)
        for namespace, holder in holders.items():
            if namespace in namespaces and not me.owner.may_take_from(holder.owner):
                raise ClusterError(f"The stack {holder.stack} has just claimed {namespace}. Run `pulumi up` again.")
        wanted: Json = {namespace: None for namespace, holder in holders.items() if holder.token == me.token}
        wanted |= dict.fromkeys(namespaces, entry)
        return {"data": wanted} if any(data.get(key) != value for key, value in wanted.items()) else None

    if namespaces and read_if_there(client, _PATH) is None:
        create_if_missing(client, _CONFIG_MAPS, {"metadata": {"name": _NAME}, "data": dict.fromkeys(namespaces, entry)})
    edit(client, _PATH, f"the ConfigMap {SYSTEM_NAMESPACE}/{_NAME}", patch)


def release(client: Client, me: Holder) -> None:
    """Gives up this holder's namespaces. The last to leave removes the ConfigMap."""
    hold(client, me, ())
    if not read_holders(client):
        delete_if_there(client, _PATH)


def _decoded(data: Mapping[str, str]) -> dict[str, Holder]:
    holders = {}
    for namespace, text in data.items():
        with suppress(msgspec.DecodeError):  # An entry that someone spoiled holds nothing.
            holders[namespace] = msgspec.json.decode(text, type=Holder)
    return holders
