"""Nodes that GKE keeps for a CapacityBuffer."""

from components.commands.doctor.diagnosis import diagnose
from tests.unit.cluster_builders import NOW, named, node, pod, snapshot, thing

STANDBY = "buffer.gke.io/standby-capacity-node"


def standby(name, *, suspended):
    manifest = node(name, "apps")
    manifest["metadata"]["labels"][STANDBY] = "true"
    if suspended:
        keys = (f"{STANDBY}-suspended", "node.kubernetes.io/unreachable", "node.kubernetes.io/unschedulable")
        manifest["spec"] = {"unschedulable": True, "taints": [{"key": key, "effect": "NoSchedule"} for key in keys]}
        manifest["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    return manifest


def examine(*items):
    return diagnose(
        snapshot(
            node("main", "system"),
            pod("kube-system/dns", "main", cpu="1900m", nodeSelector={"cloud.google.com/gke-nodepool": "system"}),
            *items,
        ),
        NOW,
    )


def test_standby_nodes_are_not_idle_and_a_suspended_one_has_no_price():
    report = examine(standby("asleep", suspended=True), standby("awake", suspended=False))
    asleep, awake = (named(report.nodes, name) for name in ("asleep", "awake"))
    assert (asleep.state, asleep.idle, asleep.removable, asleep.monthly) == ("suspended", False, False, None)
    assert (awake.state, awake.idle, awake.monthly > 0) == ("on standby", False, True)
    assert (named(report.pools, "apps").idle_nodes, report.findings) == (0, 0)


def test_a_pending_pod_resumes_a_suspended_node():
    waiting = pod("p", nodeSelector={"cloud.google.com/gke-nodepool": "apps"})
    (entry,) = examine(standby("asleep", suspended=True), waiting).pending
    assert (entry.wakes, "suspended node asleep, which GKE resumes" in entry.message) == (True, True)


def test_an_empty_node_may_belong_to_a_buffer():
    def empty(*specs):
        buffers = (thing("CapacityBuffer", "spare", "ml", spec=spec) for spec in specs)
        found = named(examine(node("empty", "apps"), *buffers).nodes, "empty")
        return found.idle, [note for note in found.notes if note.startswith("Buffer")]

    assert empty({"replicas": 2}) == (False, ["Buffer: it may be kept on purpose, for the CapacityBuffer ml/spare."])
    assert empty({"replicas": 0}) == empty({"provisioningStrategy": "buffer.gke.io/standby-capacity"}) == (True, [])
    assert empty() == (True, ["Buffer: not read. A CapacityBuffer keeps empty nodes on purpose."])
