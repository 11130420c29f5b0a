"""What runs on a node: its image and version, and how it isolates pods."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...gke import labels as keys
from ...gke.provider_fields import field_at
from ..model import Image, Pool
from .base import Attributes, Feature, Fields, LiveNode

if TYPE_CHECKING:
    from ...settings.models import AnyPool

_IMAGE_TYPE = "nodeConfig.imageType"
_WINDOWS_VERSION = "nodeConfig.windowsNodeConfig.osversion"
_IMAGE_TYPES = {
    Image.COS: "COS_CONTAINERD",
    Image.UBUNTU: "UBUNTU_CONTAINERD",
    Image.WINDOWS: "WINDOWS_LTSC_CONTAINERD",
}
_SERVER_2022 = "OS_VERSION_LTSC2022"  # GKE's own default is 2019, which it has deprecated.
_WINDOWS_BUILDS = {"OS_VERSION_LTSC2019": "10.0.17763", _SERVER_2022: "10.0.20348"}
_OS_LABELS = (keys.OS_LABEL, "beta.kubernetes.io/os")
_DISTRIBUTION_LABEL = "cloud.google.com/gke-os-distribution"
_RUNTIME_LABEL = "cloud.google.com/gke-container-runtime"
_STREAMING_LABEL = "cloud.google.com/gke-image-streaming"
_BUILD_LABEL = "node.kubernetes.io/windows-build"
_CONFIDENTIAL_LABEL = "cloud.google.com/gke-confidential-nodes"


class NodeImage(Feature):
    owns = {"nodeConfig.gcfsConfig": "imageStreaming", "version": "version"}
    shares = {_IMAGE_TYPE: "image"}
    follows = {"management.autoUpgrade": ("version",), "nodeConfig.windowsNodeConfig": (_IMAGE_TYPE,)}
    priced = (_IMAGE_TYPE,)
    label_keys = (*_OS_LABELS, _DISTRIBUTION_LABEL, _RUNTIME_LABEL, _STREAMING_LABEL, _BUILD_LABEL)

    def from_settings(self, settings: AnyPool) -> Attributes:
        return {
            "image": Image(settings.image) if settings.image else None,
            "windows_version": _SERVER_2022 if settings.image == "windows" else None,
            "image_streaming": settings.image_streaming,
            "version": settings.version,
        }

    def write(self, pool: Pool) -> dict[str, Any]:
        return {
            _IMAGE_TYPE: pool.image and _IMAGE_TYPES[pool.image],
            _WINDOWS_VERSION: pool.windows_version,
            "nodeConfig.gcfsConfig.enabled": pool.image_streaming,
            "version": pool.version,
        }

    def read(self, fields: Fields) -> Attributes:
        image_type = str(field_at(fields, _IMAGE_TYPE)).lower()
        return {
            "image": next((image for image in Image if image_type.startswith(image.value)), None),
            "windows_version": field_at(fields, _WINDOWS_VERSION) or None,
            "image_streaming": bool(field_at(fields, "nodeConfig.gcfsConfig.enabled")),
            "version": fields.get("version") or None,
        }

    def from_node(self, node: LiveNode) -> Attributes:
        is_windows = node.labels.get(keys.OS_LABEL) == "windows"
        distribution, build = node.labels.get(_DISTRIBUTION_LABEL, ""), node.labels.get(_BUILD_LABEL)
        return {
            "image": Image.WINDOWS if is_windows else Image.UBUNTU if distribution == "ubuntu" else None,
            "windows_version": next((version for version, known in _WINDOWS_BUILDS.items() if known == build), None),
            "image_streaming": node.has(_STREAMING_LABEL),
        }

    def labels(self, pool: Pool) -> Mapping[str, object]:
        return {
            **dict.fromkeys(_OS_LABELS, "windows" if pool.windows else "linux"),
            _DISTRIBUTION_LABEL: "windows_ltsc" if pool.windows else (pool.image or Image.COS).value,
            _RUNTIME_LABEL: "containerd",
            _STREAMING_LABEL: pool.image_streaming,
            _BUILD_LABEL: pool.windows and _WINDOWS_BUILDS.get(pool.windows_version or "OS_VERSION_LTSC2019"),
        }

    def taints(self, pool: Pool) -> Mapping[keys.Taint, bool]:
        return {keys.WINDOWS_TAINT: pool.windows}


class Isolation(Feature):
    """gVisor and confidential nodes, which `overrides` turns on."""

    label_keys = (keys.GVISOR_TAINT.key, _CONFIDENTIAL_LABEL, f"{_CONFIDENTIAL_LABEL}-instance-type")

    def read(self, fields: Fields) -> Attributes:
        sandbox = field_at(fields, "nodeConfig.sandboxConfig") or {}
        return {
            "gvisor": str(sandbox.get("type") or sandbox.get("sandboxType")).lower() == "gvisor",
            "confidential": confidential_type(field_at(fields, "nodeConfig.confidentialNodes")),
        }

    def from_node(self, node: LiveNode) -> Attributes:
        block = {
            "enabled": node.has(_CONFIDENTIAL_LABEL),
            "confidentialInstanceType": node.labels.get(self.label_keys[2]),
        }
        return {
            "gvisor": node.labels.get(keys.GVISOR_TAINT.key) == keys.GVISOR_TAINT.value,
            "confidential": confidential_type(block),
        }

    def labels(self, pool: Pool) -> Mapping[str, object]:
        values = (pool.gvisor and keys.GVISOR_TAINT.value, pool.confidential is not None, pool.confidential)
        return dict(zip(self.label_keys, values, strict=True))

    def taints(self, pool: Pool) -> Mapping[keys.Taint, bool]:
        return {keys.GVISOR_TAINT: pool.gvisor}


def confidential_type(block: Mapping[str, Any] | None) -> str | None:
    """The technology that a pool's or a cluster's confidentialNodes names. SEV is the default."""
    named = str((block or {}).get("confidentialInstanceType") or "").upper()
    if named and not named.endswith("UNSPECIFIED"):
        return named
    return "SEV" if (block or {}).get("enabled") else None
