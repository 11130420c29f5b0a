"""Clusters with arbitrary fields, drawn from Google's published schema of GKE's API."""

import random

from components.gke.described_cluster import cluster_from_description
from components.gke.provider_fields import allowed_values, merged
from components.plan.adoption.cluster_leaves import cluster_leaves
from sandbox.google.gke_defaults import new_cluster
from sandbox.google.schema import _schemas
from tests.their_pools import PASSWORD, ZONES

KEY = "projects/my-project/locations/us-central1/keyRings/r/cryptoKeys/k"
_SCHEMAS = _schemas("container.v1")
# What names a cluster or makes it an Autopilot one, its pools, and what provider 7.33 does not know.
_NOT_DRAWN = {
    *("name", "location", "zone", "locations", "selfLink", "status", "nodePools", "nodeConfig", "endpoint"),
    *("currentMasterVersion", "currentNodeVersion", "initialClusterVersion", "network", "subnetwork"),
    *("autopilot.enabled", "clusterPolicyConfig.noStandardNodePools"),
    *("agentSandboxConfig", "highScaleCheckpointingConfig", "nodeReadinessConfig", "slurmOperatorConfig"),
    *("dataplaneV2Config", "nodeCreationConfig", "recurringMaintenanceWindow"),
    *("managedMachineLearningDiagnosticsConfig", "managedOpentelemetryConfig"),
    # GKE gives one of each pair.
    *("binaryAuthorization.enabled", "standardRolloutPolicy.batchNodeCount"),
}
# GKE always gives these where it gives their block.
_ALWAYS = {
    *("bigqueryDestination", "componentConfig", "ipEndpointsConfig", "pubsub", "startTime", "endTime", "recurrence"),
    *("recurringWindow.window", "cidrBlock", "datasetId", "resourceType", "maximum", "securityGroup", "enabledApis"),
    *("state", "hpaProfile", "gatewayApiConfig.channel", "totalEgressBandwidthTier", "networkTier", "patchMode"),
    *("anonymousAuthenticationConfig.mode", "autoMonitoringConfig.scope", "batchPercentage", "server", "host"),
    *("fqdns", "gcpSecretManagerCertificateConfig", "secretUri", "key", "value", "eventType", "topic", "cert"),
    *("additionalIpRangesConfigs.subnetwork", "ipEndpointsConfig.enabled", "useIpAliases", "gcpSecretManagerSecretUri"),
}
_TEXTS = {
    "cidrBlock": ["203.0.113.0/24", "198.51.100.7/32", "10.0.0.0/8"],
    "displayName": ["office", "Zürich: VPN"],
    "dailyMaintenanceWindow.startTime": ["03:00", "22:30"],
    "startTime": ["2027-01-02T03:00:00Z"],
    "endTime": ["2027-01-02T09:00:00Z", "2027-01-02T09:30:00Z", "2027-01-04T03:00:00Z", "2027-08-01T00:00:00Z"],
    "recurrence": ["FREQ=DAILY", "FREQ=WEEKLY;BYDAY=SA,SU", "FREQ=MONTHLY;BYSETPOS=1;BYDAY=SA"],
    "resourceType": ["cpu", "memory", "nvidia-l4"],
    "diskType": ["pd-standard", "pd-balanced"],
    "imageType": ["COS_CONTAINERD", "UBUNTU_CONTAINERD"],
    "serviceAccount": ["default", "nodes@my-project.iam.gserviceaccount.com"],
    "oauthScopes": ["https://www.googleapis.com/auth/cloud-platform"],
    "autoprovisioningLocations": ZONES,
    "workloadPool": ["my-project.svc.id.goog"],
    "keyName": [KEY],
    "description": ["Made by the platform team", "no: yes", "1.10"],
    "header.value": [PASSWORD],
    "password": [PASSWORD],
    "clientKey": [PASSWORD],
    "allowlistPaths": ["gke://*", "gs://allowlists/*"],
    "server": ["r.io"],
    "host": ["m.io"],
    "additionalIpRangesConfigs.subnetwork": ["projects/my-project/regions/us-central1/subnetworks/more"],
    **{name: ["172.16.0.0/28"] for name in ("masterIpv4CidrBlock", "clusterIpv4CidrBlock", "servicesIpv4CidrBlock")},
}
_AWKWARD_KEYS = {"maintenanceExclusions": "Black Friday", "resourceLabels": "secure"}
_TOO_NEW = "KCP_VPA"  # For provider 7.33.
_ONE_WINDOW = ("dailyMaintenanceWindow", "recurringWindow")


def random_clusters(seed, count):
    """As `clusters.get` gives them, without pools or endpoints."""
    rng = random.Random(seed)
    for index in range(count):
        drawn, share = {"name": f"drawn-{seed}-{index}"}, rng.choice((0.2, 0.5, 0.8))
        for name, schema in _SCHEMAS["Cluster"]["properties"].items():
            if name not in _NOT_DRAWN and rng.random() < share:
                candidates = ({name: _draw(rng, schema, ("", name), share)} for _ in range(20))
                drawn |= next(filter(_has_known_values, candidates), {})
        yield new_cluster(_as_gke_would_have_it(drawn, rng), "my-project", ZONES[0])


def _draw(rng, schema, path, share):
    schema = _SCHEMAS[schema["$ref"]] if "$ref" in schema else schema
    names = {path[-1], ".".join(path[-2:])}
    if "properties" in schema:
        return {
            name: _draw(rng, inner, (*path, name), share)
            for name, inner in schema["properties"].items()
            if {name, f"{path[-1]}.{name}"} & _ALWAYS
            or (not {name, f"{path[-1]}.{name}"} & _NOT_DRAWN and rng.random() < max(share, 0.5))
        }
    if schema["type"] == "object":
        keys = rng.sample(["team", "on", _AWKWARD_KEYS.get(path[-1], "a.b")], rng.randint(1, 2))
        return {key: _draw(rng, schema["additionalProperties"], path, share) for key in keys}
    if schema["type"] == "array":
        items = [_draw(rng, schema["items"], path, share) for _ in range(rng.randint(1, 3))]
        return list({str(_identity(item)): item for item in items}.values())
    if schema["type"] == "boolean":
        return True  # GKE leaves out a false one.
    if schema["type"] in ("integer", "number") or schema.get("format") == "int64":
        number = 0.5 if schema["type"] == "number" else rng.choice((16, 32, 64))
        return str(number) if schema["type"] == "string" else number
    if schema.get("format") == "google-duration":
        return "86400s"
    texts = next((_TEXTS[name] for name in sorted(names, key=len, reverse=True) if name in _TEXTS), None)
    return rng.choice(texts or [each for each in schema.get("enum", ["", "some-text", "010"])[1:] if each != _TOO_NEW])


def _identity(item):
    return (
        item.get("cidrBlock") or item.get("resourceType") or item.get("subnetwork") or item
        if isinstance(item, dict)
        else item
    )


def _has_known_values(described):
    """Whether the provider allows each value. The API has some that are no longer in use."""
    for path, value in cluster_leaves(cluster_from_description(described)).items():
        for inner, text in _texts(path, value):
            if text not in (allowed_values("cluster", inner) or [text]):
                return False
    return True


def _texts(path, value):
    if isinstance(value, list):
        for item in value:
            yield from _texts(path, item)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _texts(f"{path}.{name}", inner)
    elif isinstance(value, str):
        yield path, value


def _as_gke_would_have_it(drawn, rng):
    """Keeps the rules between fields that the schema does not state."""
    window = drawn.get("maintenancePolicy", {}).get("window", {})
    if all(name in window for name in _ONE_WINDOW):
        del window[rng.choice(_ONE_WINDOW)]
    upgrades = drawn.get("autoscaling", {}).get("autoprovisioningNodePoolDefaults", {}).get("upgradeSettings")
    if upgrades is not None:
        is_surge = upgrades.get("strategy") != "BLUE_GREEN"
        for name in ("blueGreenSettings",) if is_surge else ("maxSurge", "maxUnavailable"):
            upgrades.pop(name, None)
    if rng.random() < 0.2:
        drawn = merged(drawn, {"ipAllocationPolicy": {"useIpAliases": False}})
    if rng.random() < 0.3:
        vpc = {"network": "projects/host/global/networks/vpc"}
        drawn |= {**vpc, "subnetwork": "projects/host/regions/us-central1/subnetworks/gke"}
    return drawn
