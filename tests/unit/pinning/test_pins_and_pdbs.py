"""Which workloads get a pin and a PDB, decided from a cluster's objects."""

import json
from datetime import timedelta

import msgspec
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from components.gke.system_workloads import SystemWorkload
from components.kube.objects import Deployment, StatefulSet
from components.pinning.discovery import has_settled
from components.pinning.pdbs import choose_pdbs
from components.pinning.pins import PlannedPin, Reason, choose_pins, in_waves, is_excluded
from components.pinning.room import lack_of_room
from sandbox.cluster import manifests
from tests.unit.cluster_builders import (
    NOW,
    POOL,
    ago,
    apart,
    autoscaler_status,
    budget,
    group,
    needs,
    node,
    node_affinity,
    pod,
    snapshot,
)

MAIN = {POOL: "main"}
NODE = "gke-c-main-1a2b3c4d-aaaa"


def workload(name, *, pinned=None, available=None, created=None, **fields):
    manifest = manifests.workload(name, "kube-system", **fields)
    manifest["status"] = {"availableReplicas": fields.get("replicas", 1) if available is None else available}
    manifest["metadata"]["creationTimestamp"] = created or ago(days=9)
    if pinned:
        manifest["spec"]["template"]["spec"]["nodeSelector"] = pinned
        manifest["metadata"]["annotations"] = {
            "gke-zero/pin": json.dumps({"owner": "x", "added": pinned, "rolledOut": True})
        }
    return msgspec.convert(manifest, Deployment | StatefulSet)


def choose(*workloads, taints=()):
    return choose_pins(workloads, snapshot(node(NODE, "main", taints=taints)).nodes, MAIN)


def asking(cpu, **pod_fields):
    return {"containers": [manifests.container(cpu)], **pod_fields}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"pod": {"nodeSelector": {POOL: "other"}}}, "placed elsewhere on purpose (its nodeSelector needs"),
        ({"pod": {"nodeSelector": {"kubernetes.io/os": "windows"}}}, "placed elsewhere on purpose"),
        (
            {"pod": {"affinity": node_affinity({"matchExpressions": [needs("gpu", "Exists")]})}},
            "node affinity needs gpu",
        ),
        ({"pod": {"nodeName": "n"}}, "it names the node n"),
        ({"kind": "StatefulSet", "volumeClaimTemplates": [{"metadata": {"name": "data"}}]}, "bound to a volume"),
        ({"kind": "StatefulSet", "updateStrategy": {"rollingUpdate": {"partition": 1}}}, "by rolling (a partition)"),
        ({"strategy": {"type": "Recreate"}}, "by rolling (Recreate)"),
        ({"paused": True}, "paused"),
        ({"replicas": 2, "available": 1}, "unhealthy (1 of 2 pods available)"),
    ],
)
def test_is_skipped_with_the_reason_unless_its_pin_is_already_on(fields, reason):
    skipped = choose(workload("w", **fields))
    assert not skipped.pins
    assert reason in skipped.warnings[0]
    kept = choose(workload("w", pinned=MAIN, **fields))
    assert (kept.pins, kept.warnings, kept.moves_pods) == (
        [PlannedPin("Deployment" if "kind" not in fields else "StatefulSet", "kube-system", "w")],
        [],
        False,
    )


def test_the_first_rule_that_applies_gives_the_reason():
    faults = {
        Reason.PLACED_ELSEWHERE: {"pod": {"nodeName": "n"}},
        Reason.VOLUME: {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]},
        Reason.PAUSED: {"paused": True},
        Reason.NOT_ROLLING: {"strategy": {"type": "Recreate"}},
        Reason.UNHEALTHY: {"available": 0},
    }
    for reason in [*faults]:
        faulty = workload("w", **{key: value for fields in faults.values() for key, value in fields.items()})
        assert choose(faulty).skipped[0].reason is reason
        first_if_tainted = reason if reason is Reason.PLACED_ELSEWHERE else Reason.TAINT
        assert choose(faulty, taints=["a=b"]).skipped[0].reason is first_if_tainted
        del faults[reason]


def test_a_pin_to_an_earlier_pool_stays_unless_its_pool_may_be_the_cause():
    earlier = {POOL: "old"}
    choice = choose(workload("paused", pinned=earlier, paused=True), workload("sick", pinned=earlier, available=0))
    assert [pin.selector for pin in choice.pins] == [earlier, None]
    assert "keeps its earlier pin" in choice.warnings[0]
    assert choice.refusal is None
    on_ours = choose(workload("paused", pinned={"gke-zero/pool": "system"}, paused=True))
    assert "the system pool that this change gives up, and cannot be moved: it is paused" in on_ours.refusal


def test_a_taint_is_a_refusal_for_kube_dns_and_a_skip_for_the_rest():
    tolerant = {"tolerations": [{"key": "managed", "operator": "Exists"}]}
    choice = choose(workload("kube-dns", pod=tolerant), workload("calico-typha"), taints=["managed=true"])
    assert ([pin.name for pin in choice.pins], choice.refusal) == (["kube-dns"], None)
    assert "does not tolerate the system pool's taint managed=true:NoSchedule" in choice.warnings[0]
    assert "is tainted managed=true:NoSchedule" in choose(workload("kube-dns"), taints=["managed=true"]).refusal
    assert choose(workload("kube-dns"), taints=["node.kubernetes.io/not-ready"]).refusal is None
    assert "No node has the label" in choose_pins([workload("kube-dns")], [], MAIN).refusal


TYPHA = {"containers": [manifests.container(ports=[{"containerPort": 5473, "hostPort": 5473}])]}


@pytest.mark.parametrize(
    ("workloads", "nodes_needed", "cause"),
    [
        ([workload(name, pod=asking("500m")) for name in "abc"], 2, "In all it is 100m"),
        ([workload("kube-dns", pod=asking("800m"))], 2, "while kube-dns rolls"),
        ([workload("calico-typha", pod=TYPHA)], 3, "host port 5473"),
        ([workload("a", replicas=4, pod={"affinity": apart({"app": "a"})})], 4, "anti-affinity"),
    ],
)
def test_all_must_fit_together_at_the_pools_maximum(workloads, nodes_needed, cause):
    residents = [pod("kube-system/agent", NODE, cpu="300m", owner="DaemonSet/agent"), pod("theirs", NODE, cpu="300m")]
    pool = snapshot(node(NODE, "main"), *residents)
    assert cause in lack_of_room(workloads, pool, MAIN, nodes_needed - 1).message
    assert lack_of_room(workloads, pool, MAIN, nodes_needed) is None


def test_the_maximum_comes_from_the_autoscalers_status_or_is_what_is_there():
    too_much = [workload(name, pod=asking("900m")) for name in "abc"]
    assert "maximum of 1 node" in lack_of_room(too_much, snapshot(node(NODE, "main")), MAIN, None).message
    status = autoscaler_status(group("gke-c-main-1a2b3c4d", 1, 1, 2))
    assert lack_of_room(too_much, snapshot(node(NODE, "main"), status), MAIN, None) is None


def test_pins_roll_three_at_a_time_with_kube_dns_last():
    pins = [PlannedPin("Deployment", "kube-system", name) for name in ("kube-dns", "z", "a", "m", "b")]
    assert [[pin.name for pin in wave] for wave in in_waves(pins)] == [["a", "b", "m"], ["z"], ["kube-dns"]]


def test_exclude_takes_names_and_namespaced_names():
    assert is_excluded("kube-system", "calico-typha", ["calico-*"])
    assert is_excluded("gmp-system", "alertmanager", ["gmp-system/*"])
    assert not is_excluded("kube-system", "kube-dns", ["gmp-system/*", "dns"])


def pdbs(workloads, *objects):
    return choose_pdbs(workloads, lambda _: True, snapshot(node("n"), *objects), lambda each: each.name == "ours")


def metrics_server(version):
    return workload(f"metrics-server-{version}", labels={"k8s-app": "metrics-server", "version": version})


def test_a_rename_keeps_one_pdb_unless_both_versions_are_there():
    assert pdbs([metrics_server("v0.7.1")]) == pdbs([metrics_server("v1.36.0")])
    both = pdbs([metrics_server("v0.7.1"), metrics_server("v1.36.0")]).pdbs
    assert [each.selector.match_labels["version"] for each in both] == ["v0.7.1", "v1.36.0"]
    (only_version,) = pdbs([workload("w", labels={"version": "1"})]).pdbs
    assert only_version.selector.match_labels == {"version": "1"}


def test_others_pdbs_count_and_ours_do_not():
    app = [workload("w")]
    assert pdbs(app, budget("kube-system/ours", {"app": "w"})).pdbs
    assert not pdbs(app, budget("kube-system/everything", {})).pdbs
    twice = pdbs(app, budget("kube-system/a", {"app": "w"}), budget("kube-system/b", {"app": "w"}))
    assert "under the PDBs a and b" in twice.warnings[0]
    running = pod("kube-system/w-1-a", "n", owner="ReplicaSet/w-1", labels={"app": "w", "pod-template-hash": "1"})
    assert not pdbs(app, running, budget("kube-system/by-hash", {"pod-template-hash": "1"})).pdbs


def test_a_pod_of_a_workload_with_a_longer_name_is_not_this_ones():
    other = pod("kube-system/w-db-0", "n", owner="StatefulSet/w-db", labels={"app": "w", "role": "db"})
    assert pdbs([workload("w")], other, budget("kube-system/db", {"role": "db"})).pdbs


def test_pods_that_a_pdb_cannot_count_are_left_out_of_it():
    agent = {"app": "w", "role": "agent"}
    (planned,) = pdbs([workload("w")], pod("kube-system/agent", "n", owner="DaemonSet/a", labels=agent)).pdbs
    assert not planned.selector.matches(agent)
    same = pdbs([workload("w")], pod("kube-system/job", "n", owner="Job/a", labels={"app": "w"}))
    assert not same.pdbs
    assert "other pods have the same labels" in same.warnings[0]


LABELS = st.dictionaries(st.sampled_from(["app", "role", "version"]), st.sampled_from("xy"), min_size=1)


@seed(1)
@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(LABELS, min_size=1, max_size=5), st.none() | LABELS)
def test_every_pod_ends_under_exactly_one_pdb(label_sets, theirs):
    workloads = [workload(f"w-v{index}", labels=labels) for index, labels in enumerate(label_sets)]
    planned = pdbs(workloads, *([budget("kube-system/theirs", theirs)] if theirs else [])).pdbs
    assert len({each.name for each in planned}) == len(planned)
    for labels in label_sets:
        assert (
            sum(each.selector.matches(labels) for each in planned) + bool(theirs and theirs.items() <= labels.items())
            == 1
        )


@pytest.mark.parametrize(
    ("age", "dns", "others", "seconds"),
    [
        (timedelta(days=1), 1, [], 0),
        (timedelta(days=1), 0, [], 10),
        (timedelta(0), 1, ["metrics-server-v1.36.0"], 5),
        (timedelta(minutes=5), 1, ["metrics-server-v1.36.0"], 0),
        (timedelta(minutes=5), 1, [], 60),
        (timedelta(minutes=5), 0, ["metrics-server-v1.36.0"], None),
    ],
)
def test_how_long_a_cluster_must_hold_still(age, dns, others, seconds):
    born = (NOW - age).isoformat()
    workloads = [workload("kube-dns", available=dns, created=born), *(workload(name, created=born) for name in others)]
    expected = [SystemWorkload(name, 0, 0) for name in ("kube-dns", "metrics-server")]
    assert next((quiet for quiet in range(100) if has_settled(workloads, expected, quiet, NOW)), None) == seconds
