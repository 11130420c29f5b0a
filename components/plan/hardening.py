"""What `hardened` sends, and where `overrides` weakens that or one of our defaults."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..gke.labels import region_of
from ..gke.provider_fields import Kind, field_at, is_within
from ..gke.safeguards import OPEN_TO_EVERYONE, weakened
from ..nodepool.ownership import setting_for
from ..settings.models import ClusterSettings
from ..settings.problems import Problem
from ..settings.values import is_output
from .network_inputs import network_inputs
from .overrides import without_outputs

KEY_NAME = "gke-zero"
OWN_KEY = "the key that the stack makes"
"""Stands in until `with_key`, since the key's ring is auto-named."""

_NOT_ITS_OWN = ("nodeConfig", "deletionProtection")
BOOT_DISK_KEY = "nodeConfig.bootDiskKmsKey"
_KEY_OF_NEW_POOLS = "clusterAutoscaling.autoProvisioningDefaults.bootDiskKmsKey"


def key_of(settings: ClusterSettings) -> Any:
    """The key for secrets and boot disks, if there is one."""
    return (settings.kms_key or OWN_KEY) if settings.hardened else None


def is_own_key(key: object) -> bool:
    return str(key).endswith(f"/cryptoKeys/{KEY_NAME}")


def with_key(value: Any, key: object) -> Any:
    """Inputs with the stack's own key in place."""
    if isinstance(value, Mapping):
        return {name: with_key(inner, key) for name, inner in value.items()}
    return key if value is OWN_KEY else value


def hardened_inputs(settings: ClusterSettings) -> dict[str, Any]:
    """What `hardened` adds to container.Cluster."""
    if not settings.hardened:
        return {}
    return {
        "databaseEncryption": {"state": "ENCRYPTED", "keyName": key_of(settings)},
        "nodeConfig": {"bootDiskKmsKey": key_of(settings)},
        "enableIntranodeVisibility": True,
        "rbacBindingConfig": {
            "enableInsecureBindingSystemAuthenticated": False,
            "enableInsecureBindingSystemUnauthenticated": False,
        },
    }


def key_problems(settings: ClusterSettings) -> Iterator[Problem]:
    key, region = settings.kms_key, region_of(settings.location)
    if key is not None and not settings.hardened:
        yield Problem(("kmsKey",), "only hardened uses this. Add hardened: true, or remove it.")
    if isinstance(key, str) and key.split("/")[3] != region:
        yield Problem(("kmsKey",), f"GKE takes only a key in the cluster's region. Name one in {region}.")


def hardening_problems(settings: ClusterSettings, inputs: Mapping[str, Any]) -> Iterator[Problem]:
    yield from key_problems(settings)
    if not settings.hardened:
        return
    if OPEN_TO_EVERYONE.is_weakened({"masterAuthorizedNetworksConfig": {}}, without_outputs(inputs)):
        yield Problem(("authorizedNetworks",), "hardened allows no IP endpoint that is open to everyone. Narrow this.")
    if _lacks_key_of_new_pools(inputs):
        yield Problem(
            ("autoProvisioning",),
            "hardened would not cover the disks of auto-provisioned pools, since setting their key replaces a cluster "
            f"that exists. Turn one of them off, or name a key of your own in overrides.{_KEY_OF_NEW_POOLS}.",
        )
    logs = without_outputs(network_inputs(settings)["subnetwork"]["logConfig"])
    if logs.get("flowSampling") == 0 or logs.get("filterExpr") == "false":
        yield Problem(("network", "overrides", "subnetwork", "logConfig"), _refusal("turns off flow logs"))


def left_by_hardening(
    new: Mapping[str, Any], adopted: Mapping[str, Any], unencrypted: Sequence[str]
) -> Iterator[Problem]:
    """Says where an adopted cluster stays weaker than a `new` one that is hardened, and which pools lack the key."""
    lacking = [each.field for each in weakened("cluster", new, adopted) if not is_within(each.field, _NOT_ITS_OWN)]
    settings = sorted({setting_for("cluster", path) or f"overrides.{path}" for path in lacking})
    left = [
        *([f"what you can change with {', '.join(settings)}"] if settings else []),
        *([f"the boot disks of {', '.join(unencrypted)}, which only new pools can encrypt"] if unencrypted else []),
        *(["the disks of auto-provisioned pools"] if _lacks_key_of_new_pools(adopted) else []),
        "flow logs, which belong to your subnetwork",
    ]
    yield Problem(("hardened",), f"on a cluster that was taken over, this leaves: {'; '.join(left)}.")


def _lacks_key_of_new_pools(cluster: Mapping[str, Any]) -> bool:
    return field_at(cluster, "clusterAutoscaling.enabled") is True and field_at(cluster, _KEY_OF_NEW_POOLS) is None


def weakenings(kind: Kind, ours: Mapping[str, Any], sent: Mapping[str, Any], *, refused: bool) -> Iterator[Problem]:
    """Each field of `sent` that is weaker than in `ours`, which is what would be sent without `overrides`."""
    unknown = [*_paths_of_outputs(sent)]
    for each in weakened(kind, without_outputs(ours), without_outputs(sent)):
        if each is not OPEN_TO_EVERYONE and not any(is_within(path, (each.field, *each.also)) for path in unknown):
            message = _refusal(each.loss) if refused else f"this {each.loss}. Remove it, unless you mean that."
            yield Problem(("overrides", *each.field.split(".")), message)


def _refusal(loss: str) -> str:
    return f"this {loss}, which hardened does not allow. Remove one of them."


def _paths_of_outputs(value: Any, path: str = "") -> Iterator[str]:
    if is_output(value):
        yield path
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _paths_of_outputs(inner, f"{path}.{key}".lstrip("."))
