"""For each setting, an edit of it: (settings before, settings that change)."""

CLUSTER = {
    "location": "us-central1",
    "zones": ["us-central1-a"],
    "deletionProtection": False,
    # They send Google nothing, and on an existing cluster they would call its API server.
    "systemWorkloads": {"pin": False, "budget": False},
}
POOL = {"machineType": "n1-standard-8", "maxNodes": 4}

_PINNED = {"releaseChannel": "none", "version": "1.35.3-gke.1943000"}
_VPC = {"name": "vpc", "subnetwork": "gke", "podRange": "pods", "serviceRange": "services"}
_A100 = {"machineType": "a2-highgpu-1g"}
_T4 = {"type": "nvidia-tesla-t4"}
_SLICE = {"machineType": "ct5lp-hightpu-4t", "tpu": {"topology": "4x4"}}
_IRONWOOD = {"machineType": "tpu7x-standard-4t", "maxNodes": 2}
_LIMITS = {"autoProvisioning": True, "limits": {"cpu": 256, "memoryGb": 1024}}
_HARDENED = {"hardened": True, "kmsKey": "projects/keys/locations/us-central1/keyRings/ring/cryptoKeys/key"}
_ACCOUNT = "other-nodes@my-project.iam.gserviceaccount.com"


def _own_vpc(**edit):
    return {"network": _VPC}, {"network": _VPC | edit}


def _window(**edit):
    return {"maintenance": {"start": "02:00"}}, {"maintenance": {"start": "02:00"} | edit}


CLUSTER_EDITS = {
    "name": ({"name": "ml"}, {"name": "ai"}),
    "project": ({}, {"project": "other-project"}),
    "location": ({}, {"location": "us-central1-a"}),
    "networkPolicy": ({}, {"networkPolicy": "calico"}),
    "network.name": _own_vpc(name="other"),
    "network.subnetwork": _own_vpc(subnetwork="other"),
    "network.project": _own_vpc(project="host-project"),
    "network.podRange": _own_vpc(podRange="more-pods"),
    "network.serviceRange": _own_vpc(serviceRange="more-services"),
    "network.nodeCidr": ({}, {"network": {"nodeCidr": "10.2.0.0/20"}}),
    "network.podCidr": ({}, {"network": {"podCidr": "10.32.0.0/12"}}),
    "network.serviceCidr": ({}, {"network": {"serviceCidr": "10.3.0.0/20"}}),
    "nodeServiceAccount": ({}, {"nodeServiceAccount": _ACCOUNT}),
    "version": (_PINNED, {"version": "1.36.0-gke.3712000"}),
    "nodeVersion": (_PINNED | {"nodeVersion": "1.34.5-gke.1000"}, {"nodeVersion": "1.35.3-gke.1943000"}),
    "autoProvisioning": ({}, _LIMITS),
    "limits": (_LIMITS, {"limits": {"cpu": 512, "memoryGb": 2048, "gpus": {"nvidia-l4": 32}}}),
    "maintenance.exclusions": _window(
        exclusions={
            "holidays": {"start": "2026-12-20", "end": "2027-01-05"},
            "hold": {"scope": "noMinorOrNodeUpgrades"},
        }
    ),
    "zones": ({}, {"zones": ["us-central1-a", "us-central1-b"]}),
    "releaseChannel": ({}, {"releaseChannel": "extended"}),
    "authorizedNetworks": ({}, {"authorizedNetworks": ["203.0.113.0/24"]}),
    "hardened": ({}, _HARDENED),
    "kmsKey": (_HARDENED, _HARDENED | {"kmsKey": f"{_HARDENED['kmsKey']}-other"}),
    "costAllocation": ({}, {"costAllocation": True}),
    "maintenance.days": _window(days=["fri", "sat", "sun"]),
    "maintenance.start": _window(start="22:30"),
    "maintenance.hours": _window(hours=24),
    "resourceLabels": ({}, {"resourceLabels": {"team": "ml"}}),
    "deletionProtection": ({}, {"deletionProtection": True}),
}

# The pools share one cluster, which has no release channel so that they may have versions.
CLUSTER_OF_POOLS = CLUSTER | _PINNED
POOL_EDITS = {
    "spot": ({}, {"spot": True}),
    "preemptible": ({}, {"preemptible": True}),
    "image": ({"image": "ubuntu"}, {"image": "windows"}),
    "tpu": (_SLICE, {"tpu": {"topology": "2x4"}, "maxNodes": 2}),
    "gpu.sharing": (_A100 | {"gpu": {"sharedClients": 4}}, {"gpu": {"sharedClients": 4, "sharing": "mps"}}),
    "gpu.type": ({}, {"gpu": _T4}),
    "gpu.count": ({"gpu": _T4}, {"gpu": _T4 | {"count": 2}}),
    "gpu.driver": (_A100, {"gpu": {"driver": "none"}}),
    "gpu.sharedClients": (_A100, {"gpu": {"sharedClients": 4}}),
    "gpu.partitionSize": (_A100, {"gpu": {"partitionSize": "1g.5gb"}}),
    "sandbox": ({}, {"sandbox": "gvisor"}),
    "threadsPerCore": ({}, {"threadsPerCore": 1}),
    "localSsds": ({}, {"localSsds": 2}),
    "reservation": ({"reservation": "any"}, {"reservation": "training"}),
    "queuedProvisioning": (_A100, {"queuedProvisioning": True}),
    "flexStart": (_A100, {"flexStart": True}),
    "nodeServiceAccount": ({}, {"nodeServiceAccount": _ACCOUNT}),
    "machineType": ({"machineType": "n2-custom-6-20480"}, {"machineType": "c4a-standard-4"}),
    "diskSizeGb": ({}, {"diskSizeGb": 200}),
    "diskType": ({}, {"diskType": "pd-ssd"}),
    "imageStreaming": ({}, {"imageStreaming": True}),
    "resourceLabels": ({}, {"resourceLabels": {"team": "ml"}}),
    "version": ({"version": "1.34.5-gke.1000"}, {"version": "1.35.3-gke.1943000"}),
    "taints": ({}, {"taints": ["a=b:NoExecute", "c:PreferNoSchedule"]}),
    "labels": ({}, {"labels": {"tier": "gold"}}),
    "zones": ({}, {"zones": ["us-central1-b"]}),
    "minNodes": ({}, {"minNodes": 2}),
    "maxNodes": ({}, {"maxNodes": 8}),
}

# Settings with no one effect, which the provider must still accept.
OTHER_CLUSTERS = {
    "systemPool": {
        "systemPool": {
            "machineType": "n2-standard-4",
            "minNodes": 2,
            "maxNodes": 6,
            "zones": ["us-central1-a", "us-central1-b"],
            "taints": ["components.gke.io/gke-managed-components=true:NoSchedule"],
            "reserve": {"cpu": "500m", "memory": "1Gi"},
        }
    },
    "pools": {
        "networkPolicy": "none",
        "pools": {
            "ironwood": _IRONWOOD | {"tpu": {"topology": "2x2x2", "workloadPolicy": "cube"}},
            "block": POOL | {"reservation": "projects/shared/reservations/r1/reservationBlocks/b1"},
        },
    },
    "overrides": {
        "overrides": {"verticalPodAutoscaling": {"enabled": True}},
        "pools": {"fast": POOL | {"overrides": {"nodeConfig": {"gvnic": {"enabled": True}, "tags": ["a"]}}}},
    },
    "existing": {
        "existing": {"cluster": "prod"},
        "zones": None,
        "deletionProtection": None,
        "pools": {"db": POOL},
    },
}
SEND_NOTHING_TO_GOOGLE = {"maxMonthlyCost", "systemWorkloads"}
# tests/sandbox/test_classes.py, test_adoption.py, test_stack_files.py and test_own_project.py deploy these.
TESTED_APART = {"classes", "alerts", "network.natAddresses", "network.overrides"}
POOL_SETTINGS_TESTED_APART = {"adopt", "fixedNodes", "warm", "spare", "hourlyPrice"}

LOOKUPS = {
    "getCluster": {
        "name": "prod",
        "project": "my-project",
        "location": "us-central1",
        "endpoint": "127.0.0.1",
        "nodeLocations": ["us-central1-a", "us-central1-b"],
        "workloadIdentityConfigs": [{"workloadPool": "my-project.svc.id.goog"}],
    },
    "getSubnetwork": {
        "ipCidrRange": "10.0.0.0/20",
        "privateIpGoogleAccess": True,
        "secondaryIpRanges": [
            {"rangeName": name, "ipCidrRange": f"10.{16 * number}.0.0/14"}
            for number, name in enumerate(("pods", "services", "more-pods", "more-services"), start=1)
        ],
    },
}
