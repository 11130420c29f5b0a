"""What a cluster or a pool looks like after one of GKE's update requests."""

from copy import deepcopy

from ..cluster.api import Json
from . import schema
from .gke_defaults import check_pool, filled, full_version, with_own_labels, with_own_taints

# Where a `desired...` field goes, if not to the field of that name on the cluster or its networkConfig.
_CLUSTER_FIELDS = {
    "clusterAutoscaling": "autoscaling",
    "masterVersion": "currentMasterVersion",
}
_MERGED = ("addonsConfig", "controlPlaneEndpointsConfig", "monitoringConfig", "loggingConfig", "autoscaling")
_OF_AUTO_PROVISIONING = ("enableNodeAutoprovisioning", "resourceLimits")
_OF_THE_POOL = {"nodeVersion": "version", "nodeNetworkConfig": "networkConfig"}
_WRAPPED = {"labels": "labels", "resourceLabels": "labels", "tags": "tags", "taints": "taints"}
_ADDRESS = ("name", "projectId", "zone", "clusterId", "nodePoolId", "etag")
# From Google's table of the changes that recreate nodes. These are the ones that do not.
_ON_RUNNING_NODES = ("labels", "taints", "tags", "resourceManagerTags")


def updated_cluster(cluster: Json, update: Json) -> Json:
    cluster = deepcopy(cluster)
    for key, value in update.items():
        name = key.removeprefix("desired")
        name = name[0].lower() + name[1:]
        name = _CLUSTER_FIELDS.get(name, name)
        if name == "autoscaling":  # A request leaves out a false flag and an empty list.
            cluster[name] = {k: v for k, v in cluster[name].items() if k not in _OF_AUTO_PROVISIONING}
        if name == "currentMasterVersion":
            cluster[name] = full_version(value)
        elif name == "intraNodeVisibilityConfig":
            cluster["networkConfig"]["enableIntraNodeVisibility"] = value.get("enabled", False)
        elif name in schema.fields_of("Cluster"):
            cluster[name] = filled(value, cluster.get(name, {})) if name in _MERGED else value
        elif name in schema.fields_of("NetworkConfig"):
            cluster["networkConfig"][name] = value
        else:
            raise NotImplementedError(f"The sandbox has no stand-in for {key}.")
    asked = (update.get("desiredControlPlaneEndpointsConfig") or {}).get("ipEndpointsConfig") or {}
    if "authorizedNetworksConfig" in asked:  # It is replaced whole.
        ip_endpoints = cluster["controlPlaneEndpointsConfig"]["ipEndpointsConfig"]
        ip_endpoints["authorizedNetworksConfig"] = asked["authorizedNetworksConfig"]
    return cluster


def updated_pool(before: Json, update: Json, cluster: Json) -> tuple[Json, bool]:
    """The pool, and whether GKE recreates its nodes to get there."""
    pool = deepcopy(before)
    config = pool["config"]
    for key, value in update.items():
        if key in _ADDRESS or value in (None, ""):
            continue
        if key in _WRAPPED:
            config[key] = value.get(_WRAPPED[key]) or ([] if key in ("tags", "taints") else {})
        elif key in schema.fields_of("NodeConfig"):
            config[key] = int(value) if key == "diskSizeGb" else value
        elif key == "nodeNetworkConfig":
            pool["networkConfig"] = filled(value, pool["networkConfig"])
        else:
            pool[_OF_THE_POOL.get(key, key)] = full_version(value) if key == "nodeVersion" else value
    if "labels" in update:
        config |= with_own_labels(config, config["labels"])
    if disk := update.get("bootDisk"):
        config["diskType"] = disk.get("diskType") or config["diskType"]
        config["diskSizeGb"] = int(disk.get("sizeGb") or config["diskSizeGb"])
    if "bootDisk" in config:
        config["bootDisk"] |= {"diskType": config["diskType"], "sizeGb": str(config["diskSizeGb"])}
    if "resourceLabels" in update:
        own = before["config"].get("resourceLabels", {})
        config["resourceLabels"] |= {key: value for key, value in own.items() if key.startswith("goog-gke")}
    pool = with_own_taints(
        pool, taints_gpus=any(each["key"] == "nvidia.com/gpu" for each in before["config"].get("taints", ()))
    )
    check_pool(pool, cluster)
    changed = {key for key in config if config[key] != before["config"].get(key)}
    return pool, bool(changed.difference(_ON_RUNNING_NODES)) or pool["version"] != before["version"]
