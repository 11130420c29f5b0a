"""What GKE fills in on a new cluster or pool, and what it refuses there.

The values are those of replies recorded by GoogleCloudPlatform/k8s-config-connector and gcpdiag, Apache-2.0.
"""

from copy import deepcopy
from math import ceil
from typing import Any

from components.gke.machines import machine
from components.gke.versions import parse_version

from ..cluster.api import Json
from ..cluster.nodes import built_in_ssds, own_taints, provisioning_of, slice_hosts
from .errors import GoogleError

VERSION = "1.35.3-gke.1943000"

_SCOPES = [
    f"https://www.googleapis.com/auth/{scope}"
    for scope in (
        "devstorage.read_only",
        "logging.write",
        "monitoring",
        "service.management.readonly",
        "servicecontrol",
        "trace.append",
    )
]
_MANAGED = {"autoRepair": True, "autoUpgrade": True}
_NO_READ_ONLY_PORT = {"insecureKubeletReadonlyPortEnabled": False}
_METRICS = [
    "SYSTEM_COMPONENTS",
    "DAEMONSET",
    "DEPLOYMENT",
    "STATEFULSET",
    "STORAGE",
    "HPA",
    "POD",
    "CADVISOR",
    "KUBELET",
]
_CLUSTER: Json = {
    "addonsConfig": {
        "gcePersistentDiskCsiDriverConfig": {"enabled": True},
        "kubernetesDashboard": {"disabled": True},
        "networkPolicyConfig": {"disabled": True},
    },
    "anonymousAuthenticationConfig": {"mode": "ENABLED"},
    "autopilot": {},
    "autoscaling": {
        "autoprovisioningNodePoolDefaults": {
            "imageType": "COS_CONTAINERD",
            "management": _MANAGED,
            "oauthScopes": _SCOPES,
            "serviceAccount": "default",
        },
        "autoscalingProfile": "BALANCED",
    },
    "binaryAuthorization": {},
    "clusterIpv4Cidr": "10.112.0.0/14",
    "controlPlaneEndpointsConfig": {
        "dnsEndpointConfig": {"allowExternalTraffic": False, "enableK8sTokensViaDns": False},
        "ipEndpointsConfig": {"enabled": True},
    },
    "databaseEncryption": {"currentState": "CURRENT_STATE_DECRYPTED", "state": "DECRYPTED"},
    "defaultMaxPodsConstraint": {"maxPodsPerNode": "110"},
    "enterpriseConfig": {"clusterTier": "STANDARD"},
    "ipAllocationPolicy": {
        "clusterIpv4CidrBlock": "10.112.0.0/14",
        "podCidrOverprovisionConfig": {},
        "servicesIpv4CidrBlock": "34.118.224.0/20",
        "stackType": "IPV4",
        "useIpAliases": True,
    },
    "labelFingerprint": "a9dc16a7",
    "legacyAbac": {},
    "loggingConfig": {"componentConfig": {"enableComponents": ["SYSTEM_COMPONENTS", "WORKLOADS"]}},
    "loggingService": "logging.googleapis.com/kubernetes",
    "maintenancePolicy": {"resourceVersion": "e3b0c442"},
    "masterAuth": {"clientCertificateConfig": {}},
    "monitoringConfig": {
        "advancedDatapathObservabilityConfig": {},
        "componentConfig": {"enableComponents": _METRICS},
        "managedPrometheusConfig": {"enabled": True},
    },
    "monitoringService": "monitoring.googleapis.com/kubernetes",
    "networkConfig": {"serviceExternalIpsConfig": {}},
    "nodePoolAutoConfig": {"nodeKubeletConfig": _NO_READ_ONLY_PORT},
    "nodePoolDefaults": {
        "nodeConfigDefaults": {
            "loggingConfig": {"variantConfig": {"variant": "DEFAULT"}},
            "nodeKubeletConfig": _NO_READ_ONLY_PORT,
        }
    },
    "notificationConfig": {"pubsub": {}},
    "podAutoscaling": {"hpaProfile": "PERFORMANCE"},
    "rbacBindingConfig": {
        "enableInsecureBindingSystemAuthenticated": True,
        "enableInsecureBindingSystemUnauthenticated": True,
    },
    "releaseChannel": {"channel": "REGULAR"},
    "securityPostureConfig": {"mode": "BASIC", "vulnerabilityMode": "VULNERABILITY_MODE_UNSPECIFIED"},
    "servicesIpv4Cidr": "34.118.224.0/20",
    "shieldedNodes": {"enabled": True},
    "userManagedKeysConfig": {},
}
_NODE_CONFIG: Json = {
    "diskSizeGb": 100,
    "effectiveCgroupMode": "EFFECTIVE_CGROUP_MODE_V2",
    "imageType": "COS_CONTAINERD",
    "kubeletConfig": {**_NO_READ_ONLY_PORT, "maxParallelImagePulls": 2},
    "machineType": "e2-medium",
    "metadata": {"disable-legacy-endpoints": "true"},
    "oauthScopes": _SCOPES,
    "serviceAccount": "default",
    "shieldedInstanceConfig": {"enableIntegrityMonitoring": True},
    "windowsNodeConfig": {},
}
_GVISOR_LABEL = "sandbox.gke.io/runtime"
_MODELS = {"standard": "on-demand"}


def filled(asked: Any, defaults: Any) -> Any:
    """`asked`, with the defaults for what it leaves out. A block of the one flag `disabled` or `enabled` is whole."""
    if asked in (None, ""):
        return deepcopy(defaults)
    if not isinstance(asked, dict):
        return deepcopy(asked)
    is_flag = isinstance(defaults, dict) and set(defaults) in ({"disabled"}, {"enabled"})
    defaults = defaults if isinstance(defaults, dict) and not is_flag else {}
    merged = {key: filled(asked.get(key), defaults.get(key)) for key in {**defaults, **asked}}
    return {key: value for key, value in merged.items() if value is not None}


def full_version(version: str | None) -> str:
    """The whole version that GKE makes of one given in part."""
    if version in (None, "", "-", "latest") or VERSION.startswith(f"{version}."):
        return VERSION
    return ".".join([*str(version).split("."), "1"][:3]) + "-gke.1000" if "-" not in str(version) else str(version)


def new_cluster(asked: Json, project: str, location: str) -> Json:
    """The cluster that GKE makes of a request, without its pools and endpoints, which GkeCluster adds."""
    region = "-".join(location.split("-")[:2])
    network, subnetwork = asked.get("network") or "default", asked.get("subnetwork") or "default"
    version = full_version(asked.get("currentMasterVersion") or asked.get("initialClusterVersion"))
    own = {
        "location": location,
        "zone": location,
        "locations": asked.get("locations") or ([location] if location != region else [f"{region}-{z}" for z in "abc"]),
        "selfLink": f"https://container.googleapis.com/v1/projects/{project}/locations/{location}/clusters/{asked['name']}",
        "initialClusterVersion": version,
        "currentMasterVersion": version,
        "currentNodeVersion": version,
        "network": network.rpartition("/")[2],
        "subnetwork": subnetwork.rpartition("/")[2],
        "networkConfig": {
            "network": _path(network, f"projects/{project}/global/networks"),
            "subnetwork": _path(subnetwork, f"projects/{project}/regions/{region}/subnetworks"),
        },
        "status": "RUNNING",
    }
    rest = {key: value for key, value in asked.items() if key not in ("nodePools", "nodeConfig")}
    cluster: Json = filled(own, filled(filled(rest, _from_older_fields(asked)), _CLUSTER))
    return cluster


def _from_older_fields(asked: Json) -> Json:
    """GKE shows what the deprecated fields say under their successors too."""
    private = asked.get("privateClusterConfig") or {}
    by_ip = {
        "authorizedNetworksConfig": asked.get("masterAuthorizedNetworksConfig") or None,
        "enablePublicEndpoint": False if private.get("enablePrivateEndpoint") else None,
        "globalAccess": (private.get("masterGlobalAccessConfig") or {}).get("enabled"),
    }
    newer: Json = {"networkConfig": {"defaultEnablePrivateNodes": private.get("enablePrivateNodes")}}
    if "controlPlaneEndpointsConfig" not in asked:
        newer["controlPlaneEndpointsConfig"] = {"ipEndpointsConfig": {"enabled": True, **by_ip}}
    return newer


def new_pool(asked: Json, cluster: Json, others: list[Json]) -> Json:
    if "status" in asked:  # It describes a pool that GKE has made already.
        return {"initialNodeCount": 0, "locations": cluster["locations"], **deepcopy(asked)}
    private = cluster["networkConfig"].get("defaultEnablePrivateNodes", False)
    defaults = {
        "initialNodeCount": 0,
        "locations": cluster["locations"],
        "management": _MANAGED,
        "maxPodsConstraint": cluster["defaultMaxPodsConstraint"],
        "networkConfig": {
            "enablePrivateNodes": private,
            "podIpv4CidrBlock": cluster["clusterIpv4Cidr"],
            "podRange": cluster["ipAllocationPolicy"].get("clusterSecondaryRangeName", "pods"),
            "subnetwork": cluster["networkConfig"]["subnetwork"],
        },
        "podIpv4CidrSize": 24,
        "upgradeSettings": {"maxSurge": 1, "strategy": "SURGE"},
    }
    # These blocks are whole if given.
    pool: Json = filled(
        asked,
        {
            key: None if key in ("management", "upgradeSettings") and asked.get(key) is not None else value
            for key, value in defaults.items()
        },
    )
    pool["version"] = full_version(asked.get("version") or cluster["currentMasterVersion"])
    pool["config"] = _node_config(asked.get("config") or {}, cluster)
    if pool["config"].get("flexStart") or pool.get("queuedProvisioning", {}).get("enabled"):
        pool["upgradeSettings"] = {"strategy": "SHORT_LIVED"}
    if pool["config"].get("flexStart"):  # No recorded reply shows this, but a pool must survive it.
        pool["config"].setdefault("maxRunDuration", "604800s")
    if (scaling := pool.get("autoscaling", {})).get("enabled"):
        scaling.setdefault("locationPolicy", "BALANCED" if provisioning_of(pool["config"]) == "standard" else "ANY")
    taints_gpus = any(not other["config"].get("accelerators") for other in others)
    declared = {(taint["key"], taint["effect"]) for taint in pool["config"].get("taints", ())}
    for taint in own_taints(pool, taints_gpus=taints_gpus):
        if (taint["key"], taint["effect"]) in declared:
            raise GoogleError(400, f"Found more than one taint with key {taint['key']} and effect {taint['effect']}.")
    check_pool(pool, cluster)
    return with_own_taints(pool, taints_gpus=taints_gpus)


def with_own_labels(config: Json, asked: Json) -> Json:
    """The node config with the labels that were asked for, and the one that GKE adds for gVisor."""
    if _GVISOR_LABEL in asked:
        raise GoogleError(400, f'Node labels with key "{_GVISOR_LABEL}" are managed by GKE and must not be specified.')
    own = {_GVISOR_LABEL: "gvisor"} if config.get("sandboxConfig", {}).get("type") == "GVISOR" else {}
    return {**config, "labels": asked | own} if own else config


def with_own_taints(pool: Json, *, taints_gpus: bool) -> Json:
    """The pool with the taints that GKE adds, which it lists among the pool's own."""
    declared = pool["config"].get("taints", [])
    taints = [*declared, *(each for each in own_taints(pool, taints_gpus=taints_gpus) if each not in declared)]
    return {**pool, "config": {**pool["config"], "taints": taints}} if taints else pool


def check_pool(pool: Json, cluster: Json) -> None:
    scaling = pool.get("autoscaling") or {}
    if scaling.get("maxNodeCount") and scaling.get("totalMaxNodeCount"):
        raise GoogleError(400, "Node pool autoscaling takes limits for each zone or total limits, but not both.")
    if (hosts := slice_hosts(pool)) > 1:
        if len(pool["locations"]) > 1:
            raise GoogleError(400, "A multi-host TPU slice must be in a single zone.")
        if scaling.get("enabled") and scaling.get("maxNodeCount") != hosts:
            raise GoogleError(400, f"The maximum node count for each zone must equal the slice's {hosts} hosts.")
    if parse_version(pool["version"]) > parse_version(cluster["currentMasterVersion"]):
        raise GoogleError(400, f"Node version {pool['version']} must not be greater than the master's version.")
    channel = cluster.get("releaseChannel", {}).get("channel", "UNSPECIFIED")
    if channel != "UNSPECIFIED" and not pool.get("management", {}).get("autoUpgrade"):
        raise GoogleError(400, f"Auto_upgrade must be true when release_channel {channel} is set.")
    mode = pool["config"].get("workloadMetadataConfig", {}).get("mode")
    if mode == "GKE_METADATA" and not cluster.get("workloadIdentityConfig", {}).get("workloadPool"):
        raise GoogleError(400, "GKE_METADATA needs Workload Identity to be enabled on the cluster.")


def _node_config(asked: Json, cluster: Json) -> Json:
    disk = asked.get("bootDisk") or {}
    size = int(asked.get("diskSizeGb") or disk.get("sizeGb") or _NODE_CONFIG["diskSizeGb"])
    config: Json = filled({key: value for key, value in asked.items() if value != []}, _NODE_CONFIG)
    config["imageType"] = config["imageType"].upper()
    fourth_generation = config["machineType"][1:2] == "4"
    kind = (
        asked.get("diskType") or disk.get("diskType") or ("hyperdisk-balanced" if fourth_generation else "pd-balanced")
    )
    config |= {"diskSizeGb": size, "diskType": kind, "bootDisk": {**disk, "diskType": kind, "sizeGb": str(size)}}
    if cluster.get("workloadIdentityConfig", {}).get("workloadPool"):
        config.setdefault("workloadMetadataConfig", {"mode": "GKE_METADATA"})
    if count := built_in_ssds(config["machineType"]):  # Its own count, whatever was asked.
        block = "localNvmeSsdBlockConfig" if "localNvmeSsdBlockConfig" in config else "ephemeralStorageLocalSsdConfig"
        config[block] = {**config.get(block, {}), "localSsdCount": count}
    if (known := machine(config["machineType"])) and known.gpu_type and not config.get("accelerators"):
        config["accelerators"] = [{"acceleratorType": known.gpu_type, "acceleratorCount": str(ceil(known.gpu_count))}]
    model = provisioning_of(config)
    labels = {"goog-gke-node-pool-provisioning-model": _MODELS.get(model, model)}
    for accelerator in config.get("accelerators", ()):
        accelerator.setdefault("gpuDriverInstallationConfig", {"gpuDriverVersion": "DEFAULT"})
        labels["goog-gke-accelerator-type"] = accelerator["acceleratorType"]
    config = with_own_labels(config, config.get("labels", {}))
    return config | {"resourceLabels": config.get("resourceLabels", {}) | labels}


def _path(name: str, collection: str) -> str:
    return name[name.index("projects/") :] if "projects/" in name else f"{collection}/{name}"
