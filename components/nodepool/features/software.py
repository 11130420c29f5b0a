"""What runs on a node: its image and version, and how it isolates pods."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ...common.text import either
from ...gke import hardware
from ...gke import labels as keys
from ...gke.allocatable import DEFAULT_MAX_PODS
from ...gke.machines import architecture, family
from ...gke.provider_fields import field_at
from ...gke.versions import is_before, parse_version
from ...settings.problems import KeyPath, Problem
from ..model import Image, Pool
from .base import NODE_CONFIG, Attributes, Feature, Fields, LiveNode, Proposal

if TYPE_CHECKING:
    from ...settings.models import AnyPool
    from ..cluster import ClusterFacts

SHORT_LIVED = ("upgradeSettings.strategy", "SHORT_LIVED")
"""What GKE reports of a flex-start or queued pool, and the provider refuses. An adopted pool is sent none of it."""
_MOST_MINOR_VERSIONS_BEHIND = 2
_OLDEST_OFFERED = "1.30"  # On the extended channel, in July 2026.
_IMAGE_TYPE = "nodeConfig.imageType"
_SANDBOX = "nodeConfig.sandboxConfig"
_WINDOWS_VERSION = "nodeConfig.windowsNodeConfig.osversion"
_IMAGE_TYPES = {
    Image.COS: "COS_CONTAINERD",
    Image.UBUNTU: "UBUNTU_CONTAINERD",
    Image.WINDOWS: "WINDOWS_LTSC_CONTAINERD",
}
_DOCKER_IMAGE_TYPES = ("COS", "UBUNTU", "WINDOWS_LTSC", "WINDOWS_SAC")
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

    def read(self, fields: Fields, base: Pool) -> Attributes:
        image_type = str(field_at(fields, _IMAGE_TYPE)).lower()
        return {
            "image": next((image for image in Image if image_type.startswith(image.value)), None),
            "windows_version": field_at(fields, _WINDOWS_VERSION) or None,
            "image_streaming": field_at(fields, "nodeConfig.gcfsConfig.enabled"),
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

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        """A Windows image goes to `overrides`, since `image: windows` also chooses its version."""
        is_ubuntu = field_at(fields, _IMAGE_TYPE) == _IMAGE_TYPES[Image.UBUNTU]
        return {"image": is_ubuntu and "ubuntu", "imageStreaming": pool.image_streaming}

    def problems(self, proposal: Proposal) -> Iterator[Problem]:
        yield from _upgrade_problems(proposal.settings, proposal.inputs, proposal.cluster)
        image_type = str(field_at(proposal.inputs, _IMAGE_TYPE)).upper()
        if image_type in _DOCKER_IMAGE_TYPES and not proposal.settings.adopt:
            fix = _IMAGE_TYPES[proposal.pool.image or Image.COS]
            message = f"{image_type} runs Docker, which GKE has refused since 1.24. Use {fix}."
            yield Problem(image_path(proposal.settings), message)
        if proposal.pool.windows:
            yield from _windows_problems(proposal.settings, proposal.pool)

    def warnings(self, proposal: Proposal) -> Iterator[Problem]:
        if version := proposal.settings.version:
            yield from node_version_warnings("version", version, proposal.cluster)


class Isolation(Feature):
    """GKE Sandbox, and confidential nodes, which only `overrides` turns on."""

    shares = {_SANDBOX: "sandbox"}
    older_names = {f"{_SANDBOX}.type": f"{_SANDBOX}.sandboxType"}
    label_keys = (keys.GVISOR_TAINT.key, _CONFIDENTIAL_LABEL, f"{_CONFIDENTIAL_LABEL}-instance-type")

    def from_settings(self, settings: AnyPool) -> Attributes:
        return {"gvisor": settings.sandbox == "gvisor"}

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        return {"sandbox": pool.gvisor and "gvisor"}

    def write(self, pool: Pool) -> dict[str, Any]:
        return {f"{_SANDBOX}.type": "GVISOR" if pool.gvisor else None}

    def read(self, fields: Fields, base: Pool) -> Attributes:
        sandbox = field_at(fields, _SANDBOX) or {}
        return {
            "gvisor": str(sandbox.get("type") or sandbox.get("sandboxType")).lower() == "gvisor" or None,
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

    def problems(self, proposal: Proposal) -> Iterator[Problem]:
        pool, limits = proposal.pool, hardware.machine_limits(proposal.pool.machine_type)
        sandbox = ("sandbox",) if proposal.settings.sandbox else (*NODE_CONFIG, "sandboxConfig")
        if pool.gvisor and pool.image is Image.UBUNTU:
            yield Problem(sandbox, "GKE Sandbox runs only on Container-Optimized OS, not Ubuntu. Use image: cos.")
        if pool.gvisor and pool.gpu and pool.gpu.type == "nvidia-tesla-v100":
            yield Problem(sandbox, "GKE Sandbox does not support nvidia-tesla-v100. Use a type such as g2-standard-4.")
        if limits and pool.confidential and pool.confidential not in limits.confidential and not pool.windows:
            fix = (
                f"Set confidentialInstanceType: {either(limits.confidential)}."
                if limits.confidential
                else "Use a type such as n2d-standard-4."
            )
            message = f"{pool.machine_type} cannot run {pool.confidential} nodes. {fix}"
            yield Problem((*NODE_CONFIG, "confidentialNodes"), message)


def confidential_type(block: Mapping[str, Any] | None) -> str | None:
    """The technology that a pool's or a cluster's confidentialNodes names. SEV is the default."""
    named = str((block or {}).get("confidentialInstanceType") or "").upper()
    if named and not named.endswith("UNSPECIFIED"):
        return named
    return "SEV" if (block or {}).get("enabled") else None


def image_path(settings: AnyPool) -> KeyPath:
    return ("image",) if settings.image else (*NODE_CONFIG, "imageType")


def skew_problems(setting: str, version: str, cluster: ClusterFacts) -> Iterator[Problem]:
    """Whether nodes of this version may join the control plane, where its version is known."""
    control_plane = cluster.addons.version
    nodes, master = parse_version(version), parse_version(control_plane)
    shared = min(len(nodes), len(master))  # 1.35 stands for any of its patches.
    if nodes[:shared] > master[:shared]:
        yield Problem(
            (setting,), f"{version} is newer than the control plane, {control_plane}. Upgrade the control plane first."
        )
    elif shared and master[1] - nodes[1] > _MOST_MINOR_VERSIONS_BEHIND:
        yield Problem(
            (setting,),
            f"{version} is {master[1] - nodes[1]} minor versions behind the control plane, {control_plane}, and GKE "
            f"allows {_MOST_MINOR_VERSIONS_BEHIND}. Use 1.{master[1] - _MOST_MINOR_VERSIONS_BEHIND} or later.",
        )


def node_version_warnings(setting: str, version: str, cluster: ClusterFacts) -> Iterator[Problem]:
    if parse_version(version) and is_before(version, _OLDEST_OFFERED):
        message = (
            f"GKE no longer offers {version}. Remove it, or use one that `gcloud container get-server-config` lists."
        )
        yield Problem((setting,), message)
        return
    if "-gke." not in version:
        yield Problem((setting,), f"{version} is partial, which shows as a change for ever. Give it in full.")
    if cluster.on_channel and not cluster.holds_nodes:
        yield Problem(
            (setting,),
            f"the release channel will upgrade the nodes past {version}, and `up` would then take them back. Hold "
            "them with a maintenance exclusion whose scope is noMinorOrNodeUpgrades.",
        )


def _upgrade_problems(settings: AnyPool, inputs: Fields, cluster: ClusterFacts) -> Iterator[Problem]:
    upgrades = inputs.get("upgradeSettings", {})
    if upgrades.get("maxSurge") == upgrades.get("maxUnavailable") == 0:
        yield Problem(
            ("overrides", "upgradeSettings"),
            "with maxSurge and maxUnavailable both 0 no node could be upgraded. Raise one of them.",
        )
    if field_at(inputs, SHORT_LIVED[0]) == SHORT_LIVED[1] and not settings.adopt:
        message = (
            "GKE chooses SHORT_LIVED by itself, and the provider refuses it. Use BLUE_GREEN or SURGE, or remove it."
        )
        yield Problem(("overrides", "upgradeSettings", "strategy"), message)
    if cluster.on_channel and field_at(inputs, "management.autoUpgrade") is False:
        yield Problem(
            ("overrides", "management", "autoUpgrade"),
            "a release channel needs auto-upgrade. Remove this, and hold the nodes with maintenance.exclusions.",
        )
    if settings.version:
        yield from skew_problems("version", settings.version, cluster)


def _windows_problems(settings: AnyPool, pool: Pool) -> Iterator[Problem]:
    name = pool.machine_type
    unsupported = {
        "GPUs or TPUs": pool.gpu or pool.tpu,
        f"the {family(name)} family": architecture(name) == "arm64" or re.match(r"[a-z]([4-9]|[0-9]{2})|z3|g1", name),
        "imageStreaming": pool.image_streaming,
        "local SSDs as ephemeral storage": pool.local_ssds,
        "confidential nodes": pool.confidential,
        "gVisor": pool.gvisor,
        f"over {DEFAULT_MAX_PODS} pods a node": pool.max_pods > DEFAULT_MAX_PODS,
    }
    if asked := [feature for feature, wanted in unsupported.items() if wanted]:
        yield Problem(image_path(settings), f"GKE does not run Windows with {either(asked)}. Change one of them.")
