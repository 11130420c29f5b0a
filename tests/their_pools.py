"""Clusters and pools that others made, as GKE's API describes them."""

import random

from components.gke.provider_fields import merged
from components.nodepool.cluster import ClusterFacts
from components.nodepool.provider import from_description

ZONES = ["us-central1-a", "us-central1-b", "us-central1-c"]
SCOPE = "https://www.googleapis.com/auth/"

PASSWORD = "made-up-password"
REGISTRY = {"server": "r.io", "hosts": [{"host": "m.io", "header": [{"key": "Authorization", "value": [PASSWORD]}]}]}


def described_pool(name, **fields):
    """As gcloud makes one, with `fields` merged in."""
    config = {
        "machineType": "e2-standard-4",
        "diskSizeGb": 100,
        "diskType": "pd-balanced",
        "imageType": "COS_CONTAINERD",
        "metadata": {"disable-legacy-endpoints": "true"},
        "oauthScopes": [f"{SCOPE}cloud-platform"],
        "serviceAccount": "default",
        "shieldedInstanceConfig": {"enableIntegrityMonitoring": True},
    }
    pool = {
        "name": name,
        "status": "RUNNING",
        "config": config,
        "autoscaling": {"enabled": True, "maxNodeCount": 10, "locationPolicy": "BALANCED"},
        "locations": ZONES[:1],
        "management": {"autoRepair": True, "autoUpgrade": True},
        "maxPodsConstraint": {"maxPodsPerNode": "110"},
        "networkConfig": {"podRange": "pods", "podIpv4CidrBlock": "10.112.0.0/14"},
        "upgradeSettings": {"maxSurge": 1, "strategy": "SURGE"},
        "version": "1.35.3-gke.1943000",
    }
    return merged(pool, fields)


def described_cluster(*pools, name="prod", location=ZONES[0], **fields):
    link = f"https://container.googleapis.com/v1/projects/my-project/locations/{location}/clusters/{name}"
    return {
        "name": name,
        "location": location,
        "locations": ZONES[:1],
        "selfLink": link,
        "nodePools": [*pools],
        **fields,
    }


def facts_of(*pools, **fields):
    """What a lookup of a zonal cluster with these pools gives."""
    return ClusterFacts.from_provider({"location": ZONES[0], "nodePools": [*map(from_description, pools)], **fields})


def _taint(key, value, effect):
    return {"key": key, "value": value, "effect": effect}


def _gpu(kind, count, **fields):
    return {"accelerators": [{"acceleratorType": kind, "acceleratorCount": str(count), **fields}]}


_GPU_TAINT = _taint("nvidia.com/gpu", "present", "NO_SCHEDULE")
_DRIVER = {"gpuDriverInstallationConfig": {"gpuDriverVersion": "LATEST"}}
_SHARED = {"gpuSharingConfig": {"gpuSharingStrategy": "TIME_SHARING", "maxSharedClientsPerGpu": "4"}}
# Each pool takes one entry of each list, or none. The first lists are fields of its config.
_CONFIGS = [
    [
        {"machineType": "n2-custom-6-20480", "minCpuPlatform": "Intel Ice Lake"},
        {"machineType": "n1-standard-8", **_gpu("nvidia-tesla-t4", 2), "taints": [_GPU_TAINT]},
        {"machineType": "g2-standard-8", **_gpu("nvidia-l4", 1, **_DRIVER, **_SHARED), "taints": [_GPU_TAINT]},
        {"machineType": "a2-highgpu-1g", **_gpu("nvidia-tesla-a100", 1, gpuPartitionSize="1g.5gb")},
        {"machineType": "n2-standard-8", "ephemeralStorageLocalSsdConfig": {"localSsdCount": 2}},
        {"machineType": "n2-standard-8", "localNvmeSsdBlockConfig": {"localSsdCount": 1}},
        {"machineType": "n1-standard-4", "localSsdCount": 1},
        {"machineType": "c3-standard-8-lssd", "ephemeralStorageLocalSsdConfig": {"localSsdCount": 2}},
        {"machineType": "n2d-standard-4", "confidentialNodes": {"enabled": True}},
        {"machineType": "t2a-standard-4", "taints": [_taint("kubernetes.io/arch", "arm64", "NO_SCHEDULE")]},
        {"machineType": "n2-standard-4", "advancedMachineFeatures": {"threadsPerCore": "1"}},
        {"machineType": "x9-future-4"},
    ],
    [
        {"spot": True},
        {"preemptible": True},
        {"reservationAffinity": {"consumeReservationType": "ANY_RESERVATION"}},
        {"reservationAffinity": {"consumeReservationType": "NO_RESERVATION"}},
        {
            "reservationAffinity": {
                "consumeReservationType": "SPECIFIC_RESERVATION",
                "key": "compute.googleapis.com/reservation-name",
                "values": ["r1"],
            }
        },
    ],
    [{"diskSizeGb": 30, "diskType": "pd-standard"}, {"diskSizeGb": 500, "diskType": "pd-ssd"}, {"diskSizeGb": 12}],
    [{"imageType": "UBUNTU_CONTAINERD"}, {"imageType": "COS"}, {"gcfsConfig": {"enabled": True}}, {"gcfsConfig": {}}],
    [{"labels": {"team": "ml", "empty": "", "on": "true", "n": "010"}}, {"labels": {"node-role.kubernetes.io/x": "y"}}],
    [{"resourceLabels": {"team": "ml", "goog-gke-node-pool-provisioning-model": "on-demand"}}],
    [{"tags": ["allow-health-checks", "db"]}],
    [{"metadata": {"ssh-keys": "me:ssh-rsa AAAA me", "block-project-ssh-keys": "true"}}],
    [{"oauthScopes": [f"{SCOPE}{each}" for each in ("monitoring", "logging.write", "userinfo.email")]}],
    [
        {"serviceAccount": "nodes@other.iam.gserviceaccount.com"},
        {"serviceAccount": "1-compute@developer.gserviceaccount.com"},
    ],
    [{"shieldedInstanceConfig": {"enableSecureBoot": True, "enableIntegrityMonitoring": None}}],
    [{"workloadMetadataConfig": {"mode": "GCE_METADATA"}}],
    [
        {"kubeletConfig": {"cpuManagerPolicy": "static", "cpuCfsQuota": False, "podPidsLimit": "4096"}},
        {"kubeletConfig": {"insecureKubeletReadonlyPortEnabled": False, "maxParallelImagePulls": 2}},
    ],
    [
        {"linuxNodeConfig": {"sysctls": {"net.core.somaxconn": "4096"}}},
        {"linuxNodeConfig": {"cgroupMode": "CGROUP_MODE_V2"}},
    ],
    [{"gvnic": {"enabled": True}}, {"loggingConfig": {"variantConfig": {"variant": "MAX_THROUGHPUT"}}}],
    [{"bootDiskKmsKey": "projects/p/locations/us-central1/keyRings/r/cryptoKeys/k"}],
]
_FIELDS = [
    [
        {"autoscaling": None},
        {"autoscaling": {"minNodeCount": 0, "maxNodeCount": 3, "locationPolicy": "ANY"}},
        {"autoscaling": {"maxNodeCount": None, "totalMaxNodeCount": 7}},
    ],
    [{"locations": ZONES}, {"locations": ZONES[1:]}],
    [{"maxPodsConstraint": {"maxPodsPerNode": "32"}}],
    [{"management": {"autoRepair": None}}],
    [
        {"upgradeSettings": {"maxSurge": None, "maxUnavailable": 2}},
        {
            "upgradeSettings": {
                "maxSurge": None,
                "strategy": "BLUE_GREEN",
                "blueGreenSettings": {
                    "nodePoolSoakDuration": "3600s",
                    "standardRolloutPolicy": {"batchPercentage": 0.5, "batchSoakDuration": "60s"},
                },
            }
        },
    ],
    [{"networkConfig": {"enablePrivateNodes": True, "podRange": "extra"}}],
    [{"version": "1.34.1-gke.1000"}],
]
_TAINTS = [
    _taint("team", "ml", "NO_SCHEDULE"),
    _taint("a/b", "", "NO_EXECUTE"),
    _taint("soft", "1", "PREFER_NO_SCHEDULE"),
]


def random_pools(seed, count):
    rng = random.Random(seed)

    def some(choices):
        fields = {}
        for each in (rng.choice(options) for options in choices if rng.random() < 0.5):
            fields |= each
        return fields

    for index in range(count):
        pool = merged(described_pool(f"pool-{seed}-{index}", config=some(_CONFIGS)), some(_FIELDS))
        if taints := [*rng.sample(_TAINTS, rng.choice((0, 0, 1, 3))), *pool["config"].get("taints", ())]:
            pool["config"]["taints"] = taints
        yield pool
