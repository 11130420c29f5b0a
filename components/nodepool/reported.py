"""What GKE reports of a pool by its own choice, and the provider would refuse or misuse if we sent it back."""

from ..gke.labels import GVISOR_TAINT
from ..gke.provider_fields import is_within
from .leaves import LABELS, Leaves

_IMAGE = "nodeConfig.nodeImageConfigs"
_GKE_IMAGE_PROJECTS = ("gke-node-images", "gke-windows-node-images", "ubuntu-os-gke-cloud", "windows-cloud")
# By block, the field that the provider requires in it.
_REQUIRED = {
    "nodeConfig.hostMaintenancePolicy": "maintenanceInterval",
    "nodeConfig.taintConfig": "architectureTaintBehavior",
}


def without_gkes_choices(fields: Leaves) -> Leaves:
    """The fields that a stack file may hold, and the provider may be sent."""
    dropped = list(incomplete_blocks(fields))
    if _has_gkes_image(fields):  # After an upgrade, the provider would put the old one back as a custom image.
        dropped.append(_IMAGE)
    if fields.get("upgradeSettings.strategy") == "SHORT_LIVED":  # The provider takes only SURGE and BLUE_GREEN.
        dropped.append("upgradeSettings")
    kept = {path: value for path, value in fields.items() if not is_within(path, dropped)}
    if LABELS in kept:  # GKE adds gVisor's label, and refuses it from others.
        kept[LABELS] = {key: value for key, value in kept[LABELS].items() if key != GVISOR_TAINT.key}
    return kept


def incomplete_blocks(fields: Leaves) -> tuple[str, ...]:
    """The blocks that lack a field which the provider requires. Their absence would be a change, so ignore them."""
    return tuple(
        block
        for block, required in _REQUIRED.items()
        if f"{block}.{required}" not in fields and any(is_within(path, [block]) for path in fields)
    )


def _has_gkes_image(fields: Leaves) -> bool:
    images = fields.get(_IMAGE)
    if not isinstance(images, list) or str(fields.get("nodeConfig.imageType")).upper().startswith("CUSTOM"):
        return False
    return all(each.get("imageProject") in _GKE_IMAGE_PROJECTS or not each for each in images)
