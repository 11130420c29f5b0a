"""Between an adopted pool's settings and its fields at Google, both ways. None of our own defaults applies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...gke.hardware import built_in_local_ssds, default_disk_type
from ...gke.labels import POOL_LABEL
from ...gke.provider_fields import field_at, is_within, merged, nested
from ...nodepool import leaves
from ...nodepool.credentials import may_hold_a_credential
from ...nodepool.features import FEATURES
from ...nodepool.features.accelerators import built_in_gpu
from ...nodepool.leaves import Leaves, are_alike, is_default, leaves_of
from ...nodepool.model import DEFAULT_DISK_GB, ZONES_IN_A_REGION, Gpu, Image, Pool, Provisioning
from ...nodepool.node import gke_taints
from ...nodepool.ownership import owner
from ...nodepool.provider import from_provider, to_provider
from ...nodepool.reported import without_gkes_choices
from ...settings.models import AnyPool, PoolSettings
from ...settings.validation import validate
from ..overrides import checked_overrides

CIPHERTEXT_KEY = "secure"
"""Pulumi decrypts a mapping that has only this key, however it is quoted. Any edit could leave a label alone so."""

_POLICY = "autoscaling.locationPolicy"


def declared_fields(settings: AnyPool, live: Pool | None) -> Leaves:
    """What the settings say, and no more. `live` gives the form of the limits, and what a system pool leaves out."""
    chosen = {key: value for feature in FEATURES for key, value in feature.from_settings(settings).items()}
    if live and "machine_type" not in settings.model_fields_set:
        chosen["machine_type"] = live.machine_type
    least = settings.min_nodes if settings.min_nodes is not None else live.min_nodes if live else 1
    most = settings.max_nodes or (live.max_nodes if live else least)
    zones = tuple(settings.zones or (live.zones if live else ()))
    spread = len(zones) or ZONES_IN_A_REGION
    by_zone = bool(live and live.autoscales and live.limits_by_zone) and least % spread == most % spread == 0
    pool = Pool("", min_nodes=least, max_nodes=most, zones=zones, limits_by_zone=by_zone, **chosen)
    pool = replace(pool, taints=tuple(taint for taint in pool.taints if taint not in gke_taints(pool)))
    is_fixed = settings.fixed_nodes is not None or (live and not live.autoscales and settings.max_nodes is None)
    only_if_set = {
        "autoscaling": None if is_fixed else {"locationPolicy": None},
        "nodeLocations": settings.zones,
        "nodeConfig": {"diskSizeGb": settings.disk_size_gb, "diskType": settings.disk_type},
    }
    fields = merged(merged(to_provider(pool), only_if_set), checked_overrides("pool", settings.overrides)[0])
    return without_gkes_choices(leaves_of(fields))


def settings_for(live: Mapping[str, Any], cluster_zones: Sequence[str] = ()) -> tuple[dict[str, Any], PoolSettings]:
    """The settings that describe a pool as it is, as a person would write them and validated.

    They leave out what they cannot say, such as a label that GKE reserves, and whatever may hold a credential.
    A take-over carries those over as they are.
    """
    pool = from_provider(live)
    every = _by_setting(live, pool, cluster_zones)
    written = {key: value for key, value in every.items() if value or key == "fixedNodes"}
    for _ in range(3):  # A block may lose its last entry.
        settings, problems = validate(PoolSettings, written)
        for problem in reversed(problems):
            _remove(written, problem.path)
    if settings is None or problems or "machineType" not in written:
        raise ValueError(f"the pool {pool.gke_name} has no usable name, machine type or size")
    said = declared_fields(settings, pool)
    rest = {
        path: value
        for path, value in without_gkes_choices(leaves_of(live)).items()
        if not (is_within(path, (*leaves.NEVER_WRITTEN, *leaves.BETA_ONLY)) or owner("pool", path))
        and not (is_default(path, value) or (path in said and are_alike(path, said[path], value)))
        and not may_hold_a_credential(path, value)
        and not (path == _POLICY and value == ("ANY" if pool.spot else "BALANCED"))
    }
    if rest:
        written["overrides"] = nested(rest)
    return written, settings.model_copy(update={"overrides": written.get("overrides", {})})


def _by_setting(live: Mapping[str, Any], pool: Pool, cluster_zones: Sequence[str]) -> dict[str, Any]:
    size = (
        {"minNodes": pool.min_nodes, "maxNodes": pool.max_nodes} if pool.autoscales else {"fixedNodes": pool.max_nodes}
    )
    is_short_lived = pool.queued or pool.provisioning is Provisioning.FLEX_START
    has_our_image = field_at(live, "nodeConfig.imageType") == "UBUNTU_CONTAINERD" and pool.image is Image.UBUNTU
    attached_ssds = 0 if built_in_local_ssds(pool.machine_type) else pool.local_ssds
    tpu = pool.tpu if pool.is_slice else None
    return {
        "adopt": pool.gke_name,
        "machineType": pool.machine_type,
        **size,
        "zones": sorted(pool.zones) if set(pool.zones) != set(cluster_zones) else None,
        "spot": pool.provisioning is Provisioning.SPOT,
        "preemptible": pool.provisioning is Provisioning.PREEMPTIBLE,
        "flexStart": pool.provisioning is Provisioning.FLEX_START,
        "queuedProvisioning": pool.queued,
        "reservation": None if is_short_lived else pool.reservation,
        "gpu": pool.gpu and _gpu(pool.gpu, built_in_gpu(pool.machine_type)),
        "tpu": tpu and merged({"topology": tpu.topology, "workloadPolicy": tpu.workload_policy}, {}),
        "image": "ubuntu" if has_our_image else None,
        "imageStreaming": pool.image_streaming,
        "diskSizeGb": pool.disk_size_gb if pool.disk_size_gb != DEFAULT_DISK_GB else None,
        "diskType": pool.disk_type if pool.disk_type != default_disk_type(pool.machine_type) else None,
        "localSsds": attached_ssds if field_at(live, "nodeConfig.ephemeralStorageLocalSsdConfig") else None,
        "nodeServiceAccount": pool.service_account if pool.service_account != "default" else None,
        "labels": {key: value for key, value in pool.labels.items() if key not in (POOL_LABEL, CIPHERTEXT_KEY)},
        "taints": [str(taint) for taint in pool.taints if taint not in gke_taints(pool)],
        "resourceLabels": {key: value for key, value in pool.resource_labels.items() if key != CIPHERTEXT_KEY},
    }


def _gpu(gpu: Gpu, built_in: Gpu | None) -> dict[str, Any]:
    is_shared = gpu.shared_clients > 1
    chosen = {
        "type": gpu.type if built_in is None or gpu.type != built_in.type else None,
        "count": gpu.count if built_in is None and gpu.count != 1 else None,
        "driver": gpu.driver if gpu.driver != "default" else None,
        "sharedClients": gpu.shared_clients if is_shared else None,
        "sharing": gpu.sharing if is_shared and gpu.sharing == "mps" else None,
        "partitionSize": gpu.partition_size,
    }
    return merged(chosen, {})


def _remove(written: Any, path: Sequence[str | int]) -> None:
    """Takes the value out, and any block that it leaves empty."""
    if path and (path[0] in written if isinstance(written, dict) else isinstance(path[0], int)):
        inner = written[path[0]]
        if len(path) > 1:
            _remove(inner, path[1:])
        if len(path) == 1 or not inner:
            del written[path[0]]
