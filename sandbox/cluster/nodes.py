"""The Node that GKE makes for a pool, from the pool as its API holds it.

It is written from Google's documentation and not from the library, so that the two can disagree.
"""

import math
import re
from dataclasses import replace

from components.gke.allocatable import allocatable
from components.gke.machines import Machine, machine

from .api import Json

_GKE = "cloud.google.com/"
_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "PREFER_NO_SCHEDULE": "PreferNoSchedule", "NO_EXECUTE": "NoExecute"}
_ARM_FAMILIES = ("t2a", "c4a", "n4a", "a4x")
# A sample, from GoogleCloudPlatform/cluster-autoscaler, Apache-2.0. Other types have one for each 375 GiB.
_BUILT_IN_SSDS = {
    "a4x-highgpu-4g": 4,
    "c4-standard-288-lssd-metal": 6,
    "h4d-highmem-192-lssd": 10,
    "z3-highmem-88": 12,
    "z3-highmem-14-standardlssd": 1,
}
_TPUS = {
    "ct3": "tpu-v3-device",
    "ct3p": "tpu-v3-slice",
    "ct4p": "tpu-v4-podslice",
    "ct5l": "tpu-v5-lite-device",
    "ct5lp": "tpu-v5-lite-podslice",
    "ct5p": "tpu-v5p-slice",
    "ct6e": "tpu-v6e-slice",
    "tpu7x": "tpu7x",
}
_CUBIC_TPUS = ("ct4p", "ct5p", "tpu7x")
_ONE_HOST = {1: "1x1", 4: "2x2", 8: "2x4"}  # By its chips.


def slice_hosts(pool: Json) -> int:
    """How many nodes a TPU pool's topology takes. 1 for any other pool."""
    topology, chips = pool.get("placementPolicy", {}).get("tpuTopology"), _tpu_chips(pool["config"])
    return math.prod(map(int, topology.split("x"))) // chips if topology and chips else 1


def built_in_ssds(machine_type: str) -> int:
    known = machine(machine_type)
    usual = known.local_ssd_gib // 375 if known else int(machine_type.endswith("lssd"))
    return _BUILT_IN_SSDS.get(machine_type, usual)


def provisioning_of(config: Json) -> str:
    kinds = {"spot": "spot", "preemptible": "preemptible", "flexStart": "flex-start"}
    return next((kind for field, kind in kinds.items() if config.get(field)), "standard")


def own_taints(pool: Json, *, taints_gpus: bool) -> list[Json]:
    """Those that GKE adds, as its API spells them. It taints GPUs only where a pool without any exists."""
    config = pool["config"]
    applies = {
        ("nvidia.com/gpu", "present"): taints_gpus and config.get("accelerators"),
        ("google.com/tpu", "present"): _tpu_chips(config),
        ("kubernetes.io/arch", "arm64"): _architecture(config) == "arm64",
        ("sandbox.gke.io/runtime", "gvisor"): config.get("sandboxConfig", {}).get("type") == "GVISOR",
        ("node.kubernetes.io/os", "windows"): _is_windows(config),
        (f"{_GKE}gke-queued", "true"): pool.get("queuedProvisioning", {}).get("enabled"),
    }
    return [{"key": key, "value": value, "effect": "NO_SCHEDULE"} for (key, value), added in applies.items() if added]


def node_manifest(pool: Json, project: str, zone: str, name: str) -> Json:
    config, offered = pool["config"], _allocatable(pool)
    taints = [{**taint, "effect": _EFFECTS[taint["effect"]]} for taint in config.get("taints", ())]
    labels = {**_labels(pool, zone), **_gpu_labels(config), **_tpu_labels(pool), **config.get("labels", {})}
    labels["kubernetes.io/hostname"] = name
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": taints, "providerID": f"gce://{project}/{zone}/{name}"},
        "status": {
            "capacity": offered,
            "allocatable": offered,
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"kubeletVersion": f"v{pool['version']}"},
        },
    }


def _labels(pool: Json, zone: str) -> dict[str, str]:
    config, provisioning = pool["config"], provisioning_of(pool["config"])
    system = "windows" if _is_windows(config) else "linux"
    labels = {
        "kubernetes.io/os": system,
        "kubernetes.io/arch": _architecture(config),
        "beta.kubernetes.io/os": system,
        "beta.kubernetes.io/arch": _architecture(config),
        "node.kubernetes.io/instance-type": config["machineType"],
        "beta.kubernetes.io/instance-type": config["machineType"],
        "failure-domain.beta.kubernetes.io/zone": zone,
        "failure-domain.beta.kubernetes.io/region": zone.rpartition("-")[0],
        "topology.gke.io/zone": zone,
        "topology.kubernetes.io/zone": zone,
        "topology.kubernetes.io/region": zone.rpartition("-")[0],
        f"{_GKE}gke-nodepool": pool["name"],
        f"{_GKE}machine-family": _machine(config).family
        if machine(config["machineType"])
        else config["machineType"].partition("-")[0],
        f"{_GKE}gke-os-distribution": config["imageType"].lower().removesuffix("_containerd"),
        f"{_GKE}gke-container-runtime": "containerd",
        f"{_GKE}gke-cpu-scaling-level": str(_machine(config).vcpus),
        f"{_GKE}gke-boot-disk": config["diskType"],
        f"{_GKE}gke-max-pods-per-node": _max_pods(pool),
        f"{_GKE}gke-provisioning": provisioning,
    }
    flags = {
        f"{_GKE}gke-{provisioning}": provisioning != "standard",
        f"{_GKE}gke-ephemeral-storage-local-ssd": _ssds(config, "ephemeralStorageLocalSsdConfig"),
        f"{_GKE}gke-local-nvme-ssd": _ssds(config, "localNvmeSsdBlockConfig"),
        f"{_GKE}gke-local-ssd": config.get("localSsdCount"),
        f"{_GKE}gke-image-streaming": config.get("gcfsConfig", {}).get("enabled"),
        f"{_GKE}gke-queued": pool.get("queuedProvisioning", {}).get("enabled"),
        f"{_GKE}private-node": pool.get("networkConfig", {}).get("enablePrivateNodes"),
        "iam.gke.io/gke-metadata-server-enabled": config.get("workloadMetadataConfig", {}).get("mode")
        == "GKE_METADATA",
    }
    if config.get("sandboxConfig", {}).get("type") == "GVISOR":
        labels["sandbox.gke.io/runtime"] = "gvisor"
    if _is_windows(config):
        is_2022 = config.get("windowsNodeConfig", {}).get("osVersion") == "OS_VERSION_LTSC2022"
        labels["node.kubernetes.io/windows-build"] = "10.0.20348" if is_2022 else "10.0.17763"
    for reservation in config.get("reservationAffinity", {}).get("values", ())[:1]:
        labels[f"{_GKE}reservation-name"] = reservation.rpartition("reservations/")[2].partition("/")[0]
    return labels | {key: "true" for key, is_set in flags.items() if is_set}


def _gpu_labels(config: Json) -> dict[str, str]:
    labels = {}
    for gpu in config.get("accelerators", ())[:1]:
        sharing = gpu.get("gpuSharingConfig", {})
        labels = {
            "gke-accelerator": gpu["acceleratorType"],
            "gke-accelerator-count": gpu["acceleratorCount"],
            "gke-gpu-driver-version": {"DEFAULT": "default", "LATEST": "latest"}.get(
                gpu.get("gpuDriverInstallationConfig", {}).get("gpuDriverVersion")
            ),
            "gke-gpu-partition-size": gpu.get("gpuPartitionSize"),
            "gke-gpu-sharing-strategy": sharing.get("gpuSharingStrategy", "").lower().replace("_", "-"),
            "gke-max-shared-clients-per-gpu": sharing.get("maxSharedClientsPerGpu"),
        }
    return {_GKE + key: str(value) for key, value in labels.items() if value}


def _tpu_labels(pool: Json) -> dict[str, str]:
    family, chips = pool["config"]["machineType"].partition("-")[0], _tpu_chips(pool["config"])
    if not chips or family not in _TPUS:
        return {}
    alone = _ONE_HOST[chips] + ("x1" if family in _CUBIC_TPUS else "")
    return {
        f"{_GKE}gke-tpu-accelerator": _TPUS[family],
        f"{_GKE}gke-tpu-topology": pool.get("placementPolicy", {}).get("tpuTopology") or alone,
        f"{_GKE}gke-accelerator-count": str(chips),
    }


def _allocatable(pool: Json) -> dict[str, str]:
    config, max_pods = pool["config"], int(_max_pods(pool))
    size = allocatable(
        replace(_machine(config), vcpus=_visible_cpus(config)),
        max_pods=max_pods,
        image_streaming=bool(config.get("gcfsConfig", {}).get("enabled")),
        version=pool["version"],
        ubuntu=config["imageType"].startswith("UBUNTU"),
        windows=_is_windows(config),
    )
    # Roughly what GKE leaves: most of any local SSDs, or else less than half of the boot disk.
    storage_gib = _ssds(config, "ephemeralStorageLocalSsdConfig") * 280 or int(config["diskSizeGb"] * 0.44)
    offered = {
        "cpu": f"{size.cpu_milli}m",
        "memory": f"{size.memory_mib}Mi",
        "pods": str(max_pods),
        "ephemeral-storage": f"{storage_gib}Gi",
    }
    for gpu in config.get("accelerators", ())[:1]:
        clients = int(gpu.get("gpuSharingConfig", {}).get("maxSharedClientsPerGpu") or 1)
        partitions = 7 // int(gpu["gpuPartitionSize"][0]) if gpu.get("gpuPartitionSize") else 1
        offered["nvidia.com/gpu"] = str(int(gpu["acceleratorCount"]) * clients * partitions)
    return offered | ({"google.com/tpu": str(chips)} if (chips := _tpu_chips(config)) else {})


def _visible_cpus(config: Json) -> int:
    """With one thread a core, the guest sees one of each pair of vCPUs. Arm, T2D and H series have no pairs."""
    known = _machine(config)
    has_pairs = known.vcpus > 1 and known.family not in (*_ARM_FAMILIES, "t2d", "h3", "h4d")
    one_thread = int(config.get("advancedMachineFeatures", {}).get("threadsPerCore") or 0) == 1
    return known.vcpus // 2 if has_pairs and one_thread else known.vcpus


def _max_pods(pool: Json) -> str:
    return str(pool.get("maxPodsConstraint", {}).get("maxPodsPerNode", 110))


def _machine(config: Json) -> Machine:
    """A type that our table lacks gets the size of an ordinary one."""
    known = machine(config["machineType"]) or machine("n2-standard-4")
    assert known
    return known


def _architecture(config: Json) -> str:
    return "arm64" if config["machineType"].partition("-")[0] in _ARM_FAMILIES else "amd64"


def _is_windows(config: Json) -> bool:
    return bool(config["imageType"].startswith("WINDOWS"))


def _tpu_chips(config: Json) -> int:
    named = re.fullmatch(r"(?:ct|tpu)\w+-\w+-(\d+)t", config["machineType"])
    return int(named[1]) if named else 0


def _ssds(config: Json, block: str) -> int:
    return int(config.get(block, {}).get("localSsdCount") or 0)
