"""`gke-zero fits` on Kubernetes' own kinds."""

import gzip
import json
from pathlib import Path

import pytest
import yaml

from sandbox.cluster.manifests import budget, container, workload

from .samples import DB, GPU, SAFE, STACK, TOLERATION, annotated, app, custom, job, nodes


def test_it_counts_nodes_and_prices_them(fits, command):
    report = fits(app("1", 7, **DB))
    assert report["together"] == [{"pool": "db", "nodes": 3, "hourly": pytest.approx(3 * 0.2757, abs=0.001)}]
    text = command("fits", stdin=json.dumps(app("1", 7, **DB))).out
    assert "  Deployment default/web: 7 pods on 3 nodes of db ($0.83/h)\n" in text


def test_a_sandbox_pools_placement_runs_pods_in_the_sandbox(fits, command):
    pool = "    jail: {machineType: n2-standard-4, maxNodes: 2, sandbox: gvisor, taints: []}\n"
    Path("Pulumi.dev.yaml").write_text(STACK.replace("  classes:", f"{pool}  classes:"))
    for form in ("yaml", "affinity", "patch"):
        assert "runtimeClassName" in command("placement", "jail", "--as", form).out
    assert "runtimeClassName" not in command("placement", "db").out
    placement = yaml.safe_load(command("placement", "jail").out)
    placed, by_runtime = fits(app(**placement), app(name="other", runtimeClassName="gvisor"))["workloads"]
    assert nodes(placed) == nodes(by_runtime) == {"jail": 1}


def test_daemon_sets_autoscalers_and_anti_affinity_count(fits):
    agent = workload(
        "agent", kind="DaemonSet", pod={"containers": [container("1")], "tolerations": [{"operator": "Exists"}]}
    )
    assert nodes(fits(app("1", 6, **DB), agent)["workloads"][0]) == {"db": 3}
    target = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 12}
    scaler = {"kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}, "spec": target}
    assert nodes(fits(app("1", **DB), scaler)["workloads"][0]) == {"db": 4}
    term = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    assert nodes(fits(app("100m", 5, affinity=apart, **DB))["workloads"][0]) == {"db": 5}
    beside = {"podAffinity": apart["podAntiAffinity"]}
    assert fits(app(name="cache", affinity=beside, **DB), app(**DB))["together"][0]["nodes"] == 1


def test_a_listed_namespace_reaches_its_class_in_order(fits):
    assert nodes(fits(app(replicas=3, namespace="vendor", containers=[GPU]))["workloads"][0]) == {"l4-spot": 2, "l4": 1}


def test_one_pod_wakes_a_whole_slice(fits, command):
    placement = yaml.safe_load(command("placement", "slice").out)
    chips = {"name": "main", "resources": {"limits": {"google.com/tpu": 4}}}
    assert fits(app(containers=[chips], **placement))["together"][0]["nodes"] == 2


@pytest.mark.parametrize(
    ("manifests", "kind", "words"),
    [
        ([app("100m")], "system-pool", "would land on the system pool"),
        ([app("100m", tolerations=[TOLERATION])], "system-pool", "gke-zero placement db"),
        ([app("3", nodeSelector=DB["nodeSelector"])], "pending", "does not tolerate the taint gke-zero/pool=db"),
        ([app("4", **DB)], "pending", "CPU short"),
        ([app("3", 12, **DB)], "pending", "2 pods of 12 would stay Pending"),
        ([app(**DB | {"nodeSelector": {"cloud.google.com/gke-nodepool": "db"}})], "pending", "gke-zero placement"),
        ([app(priority=-11, **DB)], "pending", "wakes no pool"),
        ([app(namespace="vendor", nodeSelector={"cloud.google.com/gke-spot": "true"})], "rejected", "GKE rejects"),
        ([app(**DB), budget("b", {"app": "web"}, "default", minAvailable=1)], "budget", "allows no eviction"),
        ([app(replicas=3, **DB), budget("b", {"app": "web"}, "default", minAvailable="80%")], "budget", "allows no"),
        ([app(**DB), *(budget(name, {"app": "web"}, "default") for name in "ab")], "budgets", "a and b"),
        ([annotated(app(**DB))], "not-safe-to-evict", SAFE),
        (
            [{"kind": "Pod", "metadata": {"name": "p"}, "spec": {"containers": [container()], **DB}}],
            "no-controller",
            "Job",
        ),
        ([job(container(), container(name="istio-proxy"))], "sidecar", "istio-proxy"),
        ([app(name="balloon", priority=-5, **DB)], "placeholder", "warm hours"),
    ],
)
def test_findings(fits, manifests, kind, words):
    (finding,) = fits(*manifests)["workloads"][0]["findings"]
    assert finding["kind"] == kind
    assert words in f"{finding['message']} {finding['fix']}"


@pytest.mark.parametrize(
    "manifests",
    [
        [annotated(job(container(), parallelism=3))],
        [app(replicas=2, **DB), budget("b", {"app": "web"}, "default", minAvailable=1)],
        [app("100m", nodeSelector={"gke-zero/pool": "system"})],
        [app("100m", namespace="kube-system")],
        [app(**DB, affinity=None, volumes=None), None],
    ],
)
def test_what_is_no_finding(fits, manifests):
    assert fits(*manifests)["findings"] == 0


def add_on(cpu="100m", replicas=1, **spec):
    return workload("addon", "kube-system", pod={"containers": [container(cpu)]}, replicas=replicas, **spec)


@pytest.mark.parametrize(
    ("spec", "note"),
    [
        ({}, "is pinned to the system pool by the next `up`"),
        ({"strategy": {"type": "Recreate"}}, "is not pinned: it is not updated by rolling (Recreate)"),
        ({"strategy": {"rollingUpdate": {"maxUnavailable": "lots"}}}, "is pinned to the system pool by the next `up`"),
        ({"paused": True}, "is not pinned: it is paused"),
        (
            {"kind": "StatefulSet", "volumeClaimTemplates": [{"metadata": {"name": "data"}}]},
            "is not pinned: it is bound to a volume, which may not follow it",
        ),
    ],
)
def test_it_says_what_up_would_pin(fits, spec, note):
    assert fits(add_on(**spec))["workloads"][0]["note"] == note


@pytest.mark.parametrize("setting", ["{pin: false}", "{exclude: [add*]}", "{namespaces: [gmp-system]}"])
def test_what_the_stack_leaves_out_is_not_pinned(fits, setting):
    Path("Pulumi.dev.yaml").write_text(f"{STACK}  systemWorkloads: {setting}\n")
    assert fits(add_on())["workloads"][0]["note"] is None


def test_nothing_is_pinned_in_a_namespace_with_a_default_class(fits):
    labels = {"cloud.google.com/default-compute-class": "inference"}
    namespace = {"kind": "Namespace", "metadata": {"name": "kube-system", "labels": labels}}
    assert "is pinned" not in str(fits(add_on(), namespace)["workloads"][0]["note"])


@pytest.mark.parametrize("existing", ["", "  existing: {cluster: prod}\n"])
@pytest.mark.parametrize(("cpu", "replicas", "words"), [("1", 8, "short"), ("1", 30, "short"), ("1", 2, "addon rolls")])
def test_an_add_on_that_up_would_find_no_room_for_is_a_finding(fits, existing, cpu, replicas, words):
    Path("Pulumi.dev.yaml").write_text(STACK + existing)
    (entry,) = fits(add_on(cpu, replicas))["workloads"]
    (finding,) = entry["findings"]
    assert (entry["placed"], entry["note"], finding["kind"]) == (0, "cannot be pinned", "pending")
    assert "The system pool is too small" in finding["message"]
    assert words in finding["message"]
    Path("Pulumi.dev.yaml").write_text(f"{STACK}{existing}  systemPool: {{maxNodes: 40}}\n")
    assert fits(add_on(cpu, replicas))["findings"] == 0


def test_an_add_on_is_pinned_to_a_pool_of_theirs(fits):
    Path("Pulumi.dev.yaml").write_text(STACK + "  existing: {cluster: prod, systemPool: main}\n")
    assert fits(add_on("1", 8))["workloads"][0]["note"].startswith("is pinned")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no workload"),
        ("replicas: 3", "not a Kubernetes object"),
        ("a: {{ .Values.x }}\n{{- end }}", "pipe in `helm template`"),
        (json.dumps(app("lots")), "malformed Deployment default/web"),
        (json.dumps(app(replicas="3")), "malformed Deployment default/web"),
        (json.dumps(app(replicas=-1)), "negative"),
        (json.dumps(app(replicas=10**9)), "over 20,000 pods"),
    ],
)
def test_bad_manifests(command, text, message):
    result = command("fits", stdin=text)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_manifests_too_dense_to_hold_are_refused(command, monkeypatch):
    monkeypatch.setattr("components.commands.fits.manifests.MOST_VALUES", 1000)
    result = command("fits", stdin=json.dumps(app(args=[0] * 1000)))
    assert (result.status, "over 1,000 keys and values" in result.err) == (2, True)


def test_a_batch_gets_the_cheaper_nodes_and_not_the_smallest(fits):
    pools = {"small": "n2-standard-2", "large": "e2-standard-16"}
    listed = {
        name: {"machineType": machine, "maxNodes": 90, "taints": [], "labels": {"w": "a"}}
        for name, machine in pools.items()
    }
    Path("Pulumi.dev.yaml").write_text(json.dumps({"config": {"location": "us-central1-a", "pools": listed}}))
    either = {"nodeSelector": {"w": "a"}}
    assert nodes(fits(app("1300m", 88, **either))["workloads"][0]) == {"large": 8}
    assert nodes(fits(app("1300m", 1, **either))["workloads"][0]) == {"small": 1}


def test_the_pods_in_a_dump_are_counted_with_their_owner(fits):
    def owned(manifest, kind, name):
        manifest["metadata"]["ownerReferences"] = [{"kind": kind, "name": name, "controller": True}]
        return manifest

    replicas = owned(app(name="web-1", **DB) | {"kind": "ReplicaSet"}, "Deployment", "web")
    pod = owned(custom("v1", "Pod", {"containers": [container()]}), "ReplicaSet", "web-1")
    assert [each["workload"] for each in fits(app(**DB), replicas, pod)["workloads"]] == ["Deployment default/web"]


@pytest.mark.parametrize(
    ("pod", "words"),
    [
        (
            {"nodeSelector": {"cloud.google.com/compute-class": "inferenc"}},
            "no class inferenc. Did you mean inference?",
        ),
        ({"nodeSelector": {"cloud.google.com/compute-class": "Balanced"}}, "no class Balanced. Add it under `classes`"),
        ({"nodeSelector": {"gke-zero/pool": "dv"}}, "no pool dv."),
        ({"nodeSelector": {"cloud.google.com/gke-nodepool": "pool-1"}}, "no pool pool-1. Add it under `pools`"),
        ({"runtimeClassName": "gvisor"}, "no sandbox pool"),
    ],
)
@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet"])
def test_what_the_stack_lacks_is_a_finding(fits, pod, words, kind):
    (finding,) = fits(app(**pod) | {"kind": kind})["workloads"][0]["findings"]
    assert words in f"{finding['message']} {finding['fix']}"


def test_a_workload_that_cannot_be_told_is_in_the_headline(command):
    result = command("fits", stdin=json.dumps(app(nodeSelector={"cloud.google.com/compute-class": "autopilot"})))
    assert (result.status, result.out.splitlines()[-1]) == (0, "No findings, 1 workload whose place cannot be told.")


def test_a_daemon_set_must_tolerate_the_pools_where_work_runs(fits):
    def agent(**pod):
        return workload("agent", kind="DaemonSet", pod={"containers": [container()], **pod})

    entry = fits(agent(), app(**DB))["workloads"][0]
    (finding,) = entry["findings"]
    assert (finding["kind"], finding["message"]) == (
        "daemon-set",
        "It will not run on db, where Deployment default/web does.",
    )
    advised = yaml.safe_load(f"[{finding['fix'].partition(': ')[2].partition('. If')[0]}]")
    assert fits(agent(tolerations=advised), app(**DB))["findings"] == 0
    assert fits(agent(nodeSelector={"gke-zero/pool": "system"}), app(**DB))["findings"] == 0
    alone = fits(agent())
    assert (alone["findings"], "does not tolerate the taints of db, l4-spot" in alone["workloads"][0]["note"]) == (
        0,
        True,
    )


def test_running_out_of_memory_is_bad_input(command, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("components.commands.fits.manifests.yaml_documents", exhausted)
    result = command("fits", stdin=json.dumps(app()))
    assert (result.status, "too large for the memory" in result.err) == (2, True)


def test_a_gzipped_file_past_the_limit_is_refused_before_it_is_unpacked(command, monkeypatch):
    Path("big.gz").write_bytes(gzip.compress(bytes(17 * 2**20), 1))
    monkeypatch.delattr("gzip.decompress")
    result = command("fits", "big.gz")
    assert (result.status, "over the limit of 16 MiB" in result.err) == (2, True)
