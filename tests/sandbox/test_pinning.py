"""One pin at a time against the real API server and scheduler, with no engine."""

import json
from dataclasses import replace

import pytest

from components.common.errors import ClusterError
from components.gke.access import Access
from components.kube.client import Client
from components.pinning import patching
from components.pinning.annotation import ANNOTATION
from components.providers.pin import PinProvider
from sandbox.cluster import manifests
from sandbox.cluster.endpoint import Fault
from sandbox.cluster.kubelets import CRASHING_LABEL
from sandbox.tools.processes import wait_until

from .helpers import pods, selector_of, their_cluster, their_pool, workloads

MAIN, OTHER = ({"cloud.google.com/gke-nodepool": name} for name in ("main-pool", "other"))
OWN = {"kubernetes.io/os": "linux"}


@pytest.fixture
def cluster(google):
    return their_cluster(google, their_pool("main-pool", 1, 1), their_pool("other", 1, 1, machine="n2-standard-8"))


@pytest.fixture
def target(google, cluster):
    def deployed(kind="Deployment", cpu="10m", selector=OWN):
        pod = {"nodeSelector": selector, "containers": [manifests.container(cpu)]}
        cluster.api.create(manifests.workload("app", kind=kind, pod=pod))
        wait_until(
            lambda: (app := workloads(cluster, ["default"]).get("app")) and app.status.available_replicas,
            "ready",
        )
        return patching.Target(Client.from_file(google.kubeconfig, patience=2), kind, "default", "app")

    return deployed


def selector(cluster, kind="Deployment"):
    return selector_of(cluster, "app", "default", kind)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_past_the_deadline_the_pin_comes_off_and_no_pod_is_left_pending(cluster, target, kind):
    too_big = target(kind, cpu="4")
    with pytest.raises(ClusterError, match=r"its pin is off again\. The scheduler says: .*Insufficient cpu"):
        patching.pin(too_big, MAIN, "a", timeout=2)

    assert selector(cluster, kind) == OWN
    assert ANNOTATION not in too_big.read().metadata.annotations
    cluster.wait_until_steady()
    assert [pod.status.phase for pod in pods(cluster, ["default"])] == ["Running"]


def test_a_failed_move_puts_the_earlier_pin_back(cluster, target):
    app = target(cpu="3")
    patching.pin(app, OTHER, "a", timeout=20)
    with pytest.raises(ClusterError, match="its earlier pin is back"):
        patching.pin(app, MAIN, "a", timeout=1)
    assert patching.is_in_place(app, OTHER, "a")


def test_only_the_current_owner_unpins_and_only_the_keys_that_it_added(cluster, target):
    app = target(selector=OWN | MAIN)
    wanted = MAIN | {"kubernetes.io/arch": "amd64"}
    patching.pin(app, wanted, "old", timeout=20)
    generation = {pod.name for pod in pods(cluster, ["default"]) if not pod.metadata.deletion_timestamp}

    patching.pin(app, wanted, "renamed", timeout=20)
    patching.unpin(app, "old", timeout=20)
    assert selector(cluster) == OWN | wanted
    cluster.wait_until_steady()
    assert {pod.name for pod in pods(cluster, ["default"])} == generation

    patching.unpin(app, "renamed", timeout=20)
    assert selector(cluster) == OWN | MAIN
    gone = replace(app, name="gone")
    patching.unpin(gone, "renamed", timeout=1)
    assert patching.is_in_place(gone, wanted, "renamed")


def test_a_pin_that_a_killed_run_left_half_way_is_finished_or_undone(cluster, target):
    app = target(cpu="4")
    note = json.dumps({"owner": "killed", "added": MAIN, "rolledOut": False})
    patch = {
        "metadata": {"annotations": {ANNOTATION: note}},
        "spec": {"template": {"spec": {"nodeSelector": MAIN}}},
    }
    cluster.api.patch("Deployment", "default", "app", patch)
    assert not patching.is_in_place(app, MAIN, "killed")
    with pytest.raises(ClusterError, match="its pin is off again"):
        patching.pin(app, MAIN, "rerun", timeout=1)
    assert selector(cluster) == OWN


def test_pods_that_never_turn_ready_are_named_as_the_cause(cluster, target):
    app = target()
    cluster.api.patch(
        "Deployment",
        "default",
        "app",
        {"spec": {"template": {"metadata": {"labels": {CRASHING_LABEL: "y"}}}}},
    )
    with pytest.raises(ClusterError, match="did not turn Ready"):
        patching.pin(app, MAIN, "a", timeout=1)


def test_passing_faults_are_retried_and_lasting_ones_are_named(cluster, target):
    app = target()
    for passing in (
        Fault(409, method="PATCH", times=2),
        Fault(429, times=2),
        Fault(503, times=2),
        Fault(times=2),
    ):
        cluster.traffic.fault = passing
        patching.pin(app, MAIN, f"owner-{passing.status}", timeout=20)
        assert passing.times == 0
        assert patching.is_in_place(app, MAIN, f"owner-{passing.status}")

    lasting = [
        (Fault(409, method="PATCH"), "409 to PATCH .* keeps changing default/app", range(7, 14)),
        (Fault(401), "401 to GET .*gcloud auth login", [1]),
        (Fault(403, method="PATCH"), "403 to PATCH .* Grant this identity", [3]),
        (Fault(429), "429 to GET .* shedding load", range(2, 6)),
        (Fault(), "Cannot reach the Kubernetes API at https://127.0.0.1", range(2, 6)),
        (Fault(delay=3), "too slow to answer", [1]),
    ]
    for fault, message, calls in lasting:
        cluster.traffic.fault, cluster.traffic.calls = fault, []
        with pytest.raises(ClusterError, match=message):
            patching.pin(app, MAIN, "late", timeout=20)
        assert len(cluster.traffic.calls) in calls, message


def test_each_endpoint_needs_its_own_trust_and_the_auth_plugin(sandbox, google, monkeypatch):
    dns = {"controlPlaneEndpointsConfig": {"dnsEndpointConfig": {"allowExternalTraffic": True}}}
    state = their_cluster(google, **dns).described()
    dns_name = state["controlPlaneEndpointsConfig"]["dnsEndpointConfig"]["endpoint"]
    certificate = state["masterAuth"]["clusterCaCertificate"]
    monkeypatch.setenv("SSL_CERT_FILE", sandbox.environment["SSL_CERT_FILE"])
    monkeypatch.setenv("PATH", sandbox.environment["PATH"])

    def version(host, authority):
        return Client.from_kubeconfig(Access("c", "p", "z", host, authority).kubeconfig, 1).get("/version")

    assert version(dns_name, None) == version(state["endpoint"], certificate)
    for wrong in ((dns_name, certificate), (state["endpoint"], None)):
        with pytest.raises(ClusterError, match="must leave it out for the DNS endpoint"):
            version(*wrong)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ClusterError, match=r"auth plugin failed: .*gke-gcloud-auth-plugin"):
        version(dns_name, None)


def test_a_new_kubeconfig_is_an_update_with_no_rollout(google, cluster, target):
    app = target()
    props = {"kind": "Deployment", "namespace": "default", "workload": "app", "nodeSelector": MAIN}
    props |= {"kubeconfig": google.kubeconfig.read_text(), "timeoutSeconds": 20}
    created = PinProvider().create(props)
    template = app.read().spec.template
    assert PinProvider().diff(created.id, created.outs, props).changes is False

    rotated = props | {"kubeconfig": props["kubeconfig"] + "\n"}
    difference = PinProvider().diff(created.id, created.outs, rotated)
    assert (difference.changes, difference.replaces) == (True, None)
    assert PinProvider().update(created.id, created.outs, rotated).outs == rotated
    assert app.read().spec.template == template


def test_nothing_is_pinned_to_a_pool_with_no_ready_node(cluster, target):
    app = target()
    cluster.on_pool = lambda pool: setattr(pool, "boots", False)
    cluster.add_pool(their_pool("dead", 1, 1))
    with pytest.raises(ClusterError, match="had no Ready node after 1 s"):
        patching.pin(app, {"cloud.google.com/gke-nodepool": "dead"}, "a", timeout=1)
    assert app.read().metadata.generation == 1
