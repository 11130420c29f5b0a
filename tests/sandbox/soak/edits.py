"""For each setting, the values that an edit may give it. A unit test fails for a setting that has none."""

from collections.abc import Callable
from dataclasses import dataclass

from components.gke.system_workloads import SYSTEM_NAMESPACES
from sandbox.google.gke_defaults import VERSION
from tests.sandbox.helpers import ACCOUNT, PROJECT

from . import reshaping

TIMEOUT_MINUTES = 0.4
HOST_PROJECT = "host-project"
THEIR_KEY = "projects/keys/locations/us-central1/keyRings/ring/cryptoKeys/key"
VPC = {"name": "vpc", "subnetwork": "gke", "podRange": "pods", "serviceRange": "services"}
OPEN_ALL_DAY = {"start": "00:00", "hours": 24}

_A, _B = "us-central1-a", "us-central1-b"
_OLDER_VERSION = "1.34.5-gke.1000"
_OTHER_ACCOUNT = f"other-{ACCOUNT}"
_MANAGED = "components.gke.io/gke-managed-components=true:NoSchedule"
_A100 = {"machineType": "a2-highgpu-1g", "localSsds": None, "tpu": None}
_T4 = {"machineType": "n1-standard-8", "tpu": None, "gpu": {"type": "nvidia-tesla-t4"}}
_TPU = {"gpu": None, "minNodes": None, "maxNodes": None, "warm": None, "spare": None, "zones": [_A]}
_WINDOW = {"maintenance.start": "02:00"}
_LIMITS = {"autoProvisioning": True, "limits.cpu": 256, "limits.memoryGb": 1024}
_FREEZE = {"scope": "noMinorUpgrades", "start": "2026-12-20", "end": "2027-01-05"}


@dataclass(frozen=True)
class Edit:
    options: Callable  # From a draft and a path with no `*`, the changes to choose among.
    weight: float = 1
    replaces: bool = False  # The pool, which is refused for an adopted one.


def one_of(*values, weight=1, needs=None, only=lambda draft: True, replaces=False):
    """None removes the setting. `needs` comes with any other value. For a pool's setting, its paths start there."""

    def options(draft, path):
        keys = path.split(".")
        pool = keys[: {"pools": 2, "systemPool": 1}.get(keys[0], 0)]
        beside = {".".join([*pool, key]): value for key, value in (needs or {}).items()}
        return [({} if value is None else beside) | {path: value} for value in values if only(draft)]

    return Edit(options, weight, replaces)


def _is_new(draft):
    return not draft.at("existing")


def _is_on_their_vpc(draft):
    return draft.at("network.name")


def _under(prefix, edits):
    return {f"{prefix}.{path}": edit for path, edit in edits.items()}


_OF_ANY_POOL = {
    "fixedNodes": Edit(reshaping.fixed_nodes, 2),
    "zones": one_of([_A], [_B], [_A, _B], None, weight=6),
    "spot": one_of(True, None, weight=5, replaces=True),
    "preemptible": one_of(True, None, replaces=True),
    "image": one_of("cos", "ubuntu", "windows", None),
    "diskSizeGb": one_of(60, 200, None),
    "diskType": one_of("pd-ssd", "pd-standard", None),
    "localSsds": one_of(2, None, needs={"machineType": "n2-standard-4"}, replaces=True),
    "threadsPerCore": one_of(1, 2, None, needs={"machineType": "n2-standard-4"}, replaces=True),
    "imageStreaming": one_of(True, None),
    "labels": one_of({"tier": "gold"}, {"tier": "silver"}, None, weight=6),
    "resourceLabels": one_of({"team": "ml"}, None),
    "version": one_of(VERSION, _OLDER_VERSION, None),
    "reservation": one_of("any", "none", "training", None, replaces=True),
    "nodeServiceAccount": one_of(_OTHER_ACCOUNT, None, replaces=True),
    "hourlyPrice": one_of(0.25, None),
    "overrides": one_of(*({"nodeConfig": {"metadata": {"run": each}}} for each in "ab"), None, weight=3, replaces=True),
}

_OF_A_WORKLOAD_POOL = {
    "adopt": Edit(reshaping.adopted_pool, 12),
    "machineType": one_of("n2-standard-8", "n2-standard-4", "e2-medium", "c4a-standard-8", "g2-standard-8", weight=10),
    "minNodes": one_of(1, 2, None, weight=3),
    "maxNodes": one_of(1, 2, 4, weight=6),
    "taints": one_of([], ["team=a:NoSchedule"], ["team=b:NoExecute"], ["team:PreferNoSchedule"], None, weight=14),
    "gpu": one_of(None, replaces=True),
    **_under(
        "gpu",
        {
            "type": one_of("nvidia-tesla-t4", "nvidia-tesla-v100", weight=0.5, needs=_T4, replaces=True),
            "count": one_of(2, None, weight=0.5, needs=_T4, replaces=True),
            "driver": one_of("latest", "none", None, weight=0.5, needs=_T4, replaces=True),
            "sharedClients": one_of(4, None, weight=0.5, needs=_T4, replaces=True),
            "sharing": one_of("mps", None, weight=0.5, needs=_A100 | {"gpu": {"sharedClients": 4}}, replaces=True),
            "partitionSize": one_of("1g.5gb", None, weight=0.5, needs=_A100 | {"gpu": {}}, replaces=True),
        },
    ),
    "tpu.topology": one_of("2x4", weight=0.5, needs=_TPU | {"machineType": "ct5lp-hightpu-4t"}, replaces=True),
    "tpu.workloadPolicy": one_of(
        "cube", weight=0.5, needs=_TPU | {"machineType": "tpu7x-standard-4t", "tpu.topology": "2x2x2"}, replaces=True
    ),
    "sandbox": one_of("gvisor", None, replaces=True),
    "queuedProvisioning": one_of(True, None, weight=0.5, needs=_A100 | {"gpu": None}, replaces=True),
    "flexStart": one_of(True, None, weight=0.5, needs=_A100 | {"gpu": None}, replaces=True),
    "spare": one_of(1, None, weight=4),
    "warm.spare": one_of(1, None, weight=2, needs={"warm": OPEN_ALL_DAY}),
    "warm": one_of(OPEN_ALL_DAY, None, weight=3),
    "warm.nodes": one_of(2, None, needs={"warm": OPEN_ALL_DAY}),
    "warm.days": one_of(["mon", "tue", "wed"], ["sun"], None, needs={"warm": OPEN_ALL_DAY}),
    "warm.start": one_of("00:00", "09:30", needs={"warm": OPEN_ALL_DAY}),
    "warm.hours": one_of(24, 8.5, needs={"warm": OPEN_ALL_DAY}),
    "warm.timeZone": one_of("Asia/Kathmandu", None, needs={"warm": OPEN_ALL_DAY}),
}

_OF_THE_SYSTEM_POOL = {
    "adopt": Edit(reshaping.adopted_system_pool, 8),
    "machineType": one_of("n2-standard-4", "e2-medium", None, weight=5),
    "minNodes": one_of(1, 2, None, weight=2),
    "maxNodes": one_of(1, 3, None, weight=4),
    "taints": one_of([_MANAGED], None, weight=4),
    "reserve.cpu": one_of("500m", None),
    "reserve.memory": one_of("1Gi", None),
}

# Those that replace the cluster are light, as each takes the time of several steps.
_OF_A_NEW_CLUSTER = {
    "location": one_of(_A, _B, weight=0.5, only=_is_new),
    "name": one_of("ml", "ai", None, weight=0.5),
    "releaseChannel": one_of("stable", "none", None, weight=2),
    "version": one_of("1.35", VERSION, weight=2),
    "networkPolicy": one_of("calico", "none", None, weight=0.5),
    "hardened": one_of(True, None, only=_is_new),
    "kmsKey": one_of(THEIR_KEY, None, weight=0.5, needs={"hardened": True}, only=_is_new),
    "costAllocation": one_of(True, False, only=_is_new),
    "network.natAddresses": one_of(1, 2, weight=0.3, needs={"network": {}}),
    "network.overrides": one_of({"nat": {"minPortsPerVm": 128}}, weight=0.1, needs={"network": {}}),
    "network.name": one_of("other", weight=0.3, needs={"network": VPC | {"subnetwork": "other"}}),
    "network.subnetwork": one_of("gke", "more", weight=0.3, needs={"network": VPC}),
    "network.project": one_of(HOST_PROJECT, None, weight=0.3, only=_is_on_their_vpc),
    "network.podRange": one_of("pods", "more-pods", weight=0.3, only=_is_on_their_vpc),
    "network.serviceRange": one_of("services", "more-services", weight=0.3, only=_is_on_their_vpc),
    "network.nodeCidr": one_of("10.2.0.0/20", weight=0.1, needs={"network": {}}),
    "network.podCidr": one_of("10.32.0.0/12", weight=0.1, needs={"network": {}}, only=_is_on_their_vpc),
    "network.serviceCidr": one_of("10.3.0.0/20", weight=0.1, needs={"network": {}}, only=_is_on_their_vpc),
    "authorizedNetworks": one_of(["203.0.113.0/24"], None, weight=2),
    "maintenance": one_of(None),
    "maintenance.days": one_of(["fri", "sat", "sun"], None, needs=_WINDOW),
    "maintenance.start": one_of("02:00", "22:30"),
    "maintenance.hours": one_of(24, None, needs=_WINDOW),
    "maintenance.exclusions": one_of({"freeze": _FREEZE}, None, weight=2, needs=_WINDOW),
    "maintenance.exclusions.*.scope": one_of("noMinorOrNodeUpgrades", None),
    "maintenance.exclusions.*.start": one_of("2026-12-24", None),
    "maintenance.exclusions.*.end": one_of("2027-01-12", None),
    "resourceLabels": one_of({"team": "ml"}, None, weight=2),
    "autoProvisioning": Edit(lambda draft, path: [_LIMITS, {path: None, "limits": None}], 3),
    "limits.cpu": one_of(16, 512, weight=2, needs=_LIMITS),
    "limits.memoryGb": one_of(64, 2048, weight=2, needs=_LIMITS),
    "limits.gpus": one_of({"nvidia-l4": 8}, None, needs=_LIMITS),
    "overrides": one_of({"verticalPodAutoscaling": {"enabled": True}}, None),
}

EDITS = {
    "pools": Edit(reshaping.pools, 22),
    **_under("pools.*", _OF_ANY_POOL | _OF_A_WORKLOAD_POOL),
    # Half the weight of a workload pool's, since there is only one.
    **_under("systemPool", {path: Edit(e.options, e.weight / 2, e.replaces) for path, e in _OF_ANY_POOL.items()}),
    **_under("systemPool", _OF_THE_SYSTEM_POOL),
    "classes": Edit(reshaping.classes, 14),
    "classes.*.pools": Edit(reshaping.members, 12),
    "classes.*.namespaces": one_of([reshaping.DEFAULT_NAMESPACE], None, weight=5),
    "classes.*.fallback": one_of(["n4"], None, weight=4, needs=_LIMITS),
    "classes.*.moveBack": one_of(True, None),
    "classes.*.scaleDownMinutes": one_of(5, None),
    "existing.systemPool": Edit(reshaping.named_system_pool, 26),
    "existing.whole": one_of(True, None, weight=4, only=lambda draft: not _is_new(draft)),
    "existing.cluster": one_of("prod", "other", only=lambda draft: not _is_new(draft)),
    "systemWorkloads.namespaces": one_of(["kube-system"], list(SYSTEM_NAMESPACES), None, weight=2),
    "systemWorkloads.exclude": one_of(["add-on"], ["kube-dns"], ["metrics-*", "set"], None, weight=3),
    "systemWorkloads.pin": one_of(False, None, weight=2),
    "systemWorkloads.budget": one_of(False, None, weight=2),
    "systemWorkloads.timeoutMinutes": one_of(TIMEOUT_MINUTES, 0.5),
    "alerts": one_of({}, None, weight=2),
    "alerts.idleFor": one_of("2h", None),
    "alerts.channels": one_of(["ops@example.com"], None),
    "alerts.ignoreNamespaces": one_of(["datadog"], None),
    "project": one_of(PROJECT, None),
    "zones": one_of([_A], [_A, _B], None, weight=3),
    "nodeVersion": one_of(VERSION, _OLDER_VERSION, None),
    "nodeServiceAccount": one_of(ACCOUNT, _OTHER_ACCOUNT, weight=2),
    "deletionProtection": one_of(True, False),
    "maxMonthlyCost": one_of(10**6, None),
    **_OF_A_NEW_CLUSTER,
}


def places(draft, path):
    """The path with the name of each entry in place of its `*`."""
    before, star, after = path.partition(".*.")
    return [f"{before}.{name}.{after}" for name in draft.at(before) or ()] if star else [path]


def draw_edit(rng, draft):
    """Changes that make a difference, and that `gke-zero check` accepts."""
    while True:
        (path,) = rng.choices(list(EDITS), [edit.weight for edit in EDITS.values()])
        edit, place = EDITS[path], rng.choice(places(draft, path) or [None])
        if place is None:
            continue
        entry = ".".join(place.split(".")[: 2 if place.startswith("pools.") else 1])
        if edit.replaces and draft.at(f"{entry}.adopt") and rng.random() < 0.9:  # Only a preview would refuse it.
            continue
        options = [each for each in edit.options(draft, place) if draft.changed(each) != draft]
        # Back to the default half the time, or most of a long run would have pins off.
        undoing = [each for each in options if each == {place: None}]
        changes = rng.choice(undoing if undoing and rng.random() < 0.5 else options or [None])
        if changes and draft.changed(changes).plan():
            return changes
