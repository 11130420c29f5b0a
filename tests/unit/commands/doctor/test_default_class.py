"""A Pending pod that got its ComputeClass from its namespace's label."""

import json

import pytest

from components.commands.doctor.diagnosis import diagnose
from components.gke.labels import COMPUTE_CLASS_LABEL as CLASS
from components.gke.labels import DEFAULT_CLASS_FOR_ALL_LABEL as FOR_ALL
from components.gke.labels import DEFAULT_CLASS_LABEL as NON_DAEMON
from tests.unit.cluster_builders import NOW, POOL, node, pod, snapshot, thing

ON_MAIN = {POOL: "main"}
PIN = {"gke-zero/pin": json.dumps({"owner": "pin", "added": ON_MAIN, "rolledOut": True})}
UNLABEL = "kubectl label namespace kube-system"


def answer(labels, selector, *, annotations=None, written=None, owner="Deployment/kube-dns", main=None):
    template = {"spec": {"nodeSelector": selector | (written or {})}}
    metadata = {"annotations": annotations or {}}
    found = snapshot(
        node("n", "main", labels=main),
        thing("Namespace", "kube-system", labels=labels),
        thing("Deployment", "kube-dns", "kube-system", metadata=metadata, spec={"template": template}),
        pod("kube-system/p", owner=owner, nodeSelector={**selector, CLASS: "sys"}),
    )
    (only,) = diagnose(found, NOW).pending
    return only


@pytest.mark.parametrize("label", [FOR_ALL, NON_DAEMON])
def test_a_pinned_pod_is_told_of_the_label_and_of_both_ways_out(label):
    found = answer({label: "sys"}, ON_MAIN, annotations=PIN)
    assert (found.finding, found.cannot_tell) == (True, False)
    assert f"kube-system has the label {label}=sys" in found.message
    assert f"pinned it to {POOL}=main" in found.message
    assert found.fix.startswith("Run `pulumi up`")
    assert found.fix.endswith(f"{UNLABEL} {label}-")


def test_a_pod_that_selects_a_pool_itself_is_told_to_drop_that():
    assert answer({NON_DAEMON: "sys"}, ON_MAIN).fix.startswith(f"Take {POOL}=main out of its nodeSelector.")


def test_any_other_pod_keeps_its_answer_and_gains_the_label():
    plain, labelled = answer({}, {}), answer({FOR_ALL: "sys", NON_DAEMON: "sys"}, {})
    assert labelled.message.startswith(f"{plain.message} The namespace kube-system has the label")
    assert labelled.fix.startswith(plain.fix)
    assert labelled.fix.endswith(f"{UNLABEL} {FOR_ALL}- {NON_DAEMON}-")


@pytest.mark.parametrize(("label", "is_named"), [(FOR_ALL, True), (NON_DAEMON, False)])
def test_only_one_label_reaches_a_daemon_sets_pod(label, is_named):
    assert (UNLABEL in answer({label: "sys"}, {}, owner="DaemonSet/agent").fix) is is_named


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        pytest.param({NON_DAEMON: "other"}, {}, id="another class"),
        pytest.param({NON_DAEMON: "sys"}, {"written": {CLASS: "sys"}}, id="the workload names the class itself"),
        pytest.param({NON_DAEMON: "sys"}, {"main": {CLASS: "sys"}}, id="the pool is in the class"),
    ],
)
def test_a_label_that_is_not_the_cause_is_not_blamed(labels, options):
    assert "has the label" not in answer(labels, ON_MAIN, **options).message
