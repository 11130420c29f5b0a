"""doctor's answers, confirmed by the real scheduler."""

import json

import yaml

from sandbox.cluster import manifests
from sandbox.tools.processes import wait_until

from .helpers import pods, their_cluster, their_pool, wait_for_nodes

POOL = "cloud.google.com/gke-nodepool"
TOLERATION = {"key": "team", "operator": "Exists"}


def doctor(stack, *options):
    result = stack.run("gke-zero", "doctor", "--json", *options, check=False)
    assert result.status in (0, 1), result.output
    return json.loads(result.stdout)


def phases(cluster):
    """Each app's phase, once the scheduler has looked at all of them."""

    def decided():
        apps = [pod for pod in pods(cluster, ["default"]) if not pod.metadata.deletion_timestamp]
        wanted = sum(item["spec"]["replicas"] for item in cluster.api.items("Deployment", "default"))
        seen = all(
            pod.status.phase == "Running" or (not pod.spec.node_name and pod.condition("PodScheduled")) for pod in apps
        )
        return len(apps) == wanted and seen and {pod.metadata.labels["app"]: pod.status.phase for pod in apps}

    return wait_until(decided, "the scheduler has decided")


def test_the_printed_stack_file_brings_a_stuck_pool_to_zero(stack, google):
    cluster = their_cluster(google, their_pool("db-pool", 0, 10, nodes=1, machine="n2-highmem-4"))
    cluster.wait_until_steady()
    cluster.add_pool(their_pool("main-pool", 1, 10))
    cluster.wait_until_steady()

    report = doctor(stack)
    (stuck,) = (node for node in report["nodes"] if node["pool"] == "db-pool")
    assert "no.scale.down.node.pod.kube.system.unmovable" in {blocker["reason"] for blocker in stuck["blockers"]}
    assert {method for method, _ in cluster.traffic.calls} == {"GET"}
    assert not any("secret" in path for _, path in cluster.traffic.calls)
    stack.run("bash", "-c", "kubectl get nodes,pods,deploy,rs,sts,ds,jobs,pdb,ns,cm -A -o yaml > dump.yaml")
    assert [node["blockers"] for node in doctor(stack, "--from", "dump.yaml")["nodes"]] == [
        node["blockers"] for node in report["nodes"]
    ]

    stack.file.write_text(yaml.safe_dump(yaml.safe_load(stack.file.read_text()) | yaml.safe_load(report["stackFile"])))
    stack.up()
    wait_for_nodes(cluster, "db-pool", 0)
    cluster.wait_until_steady()
    assert doctor(stack)["findings"] == 0


def test_the_scheduler_agrees_on_which_pending_pods_a_new_node_would_take(stack, google):
    sleeping = their_pool("work", 0, 3, machine="n2-standard-8", taints=[("team", "ml", "NoSchedule")])
    cluster = their_cluster(google, their_pool("main-pool", 1, 1), sleeping)
    cluster.autoscaler.paused = True
    right = {"nodeSelector": {POOL: "work"}, "tolerations": [TOLERATION]}
    gpu = {**manifests.container(), "resources": {"limits": {"nvidia.com/gpu": 1}}}
    apps = {
        "fits": right,
        "intolerant": {"nodeSelector": {POOL: "work"}},
        "misspelt": {**right, "nodeSelector": {POOL: "wrok"}},
        "crowded-out": {**right, "containers": [manifests.container("7800m")]},
        "wants-gpu": {**right, "containers": [gpu]},
    }
    for name, pod in apps.items():
        cluster.api.create(manifests.workload(name, pod=pod))
    assert set(phases(cluster).values()) == {"Pending"}
    described = {"name": "work", "config": sleeping["config"], "locations": ["us-central1-a"]}
    (stack.folder / "pools.json").write_text(
        json.dumps([described | {"autoscaling": {"enabled": True, "maxNodeCount": 3}}])
    )

    answers = {
        each["pod"].split("/")[1].rsplit("-", 2)[0]: each for each in doctor(stack, "--pools", "pools.json")["pending"]
    }
    cluster.resize(cluster.pools["work"], 1)
    wait_until(lambda: phases(cluster)["fits"] == "Running", "the pod that fits runs")
    assert {name: bool(answer["wakes"]) for name, answer in answers.items()} == {
        name: phase == "Running" for name, phase in phases(cluster).items()
    }
    assert "team=ml:NoSchedule" in answers["intolerant"]["message"]


def test_the_scheduler_agrees_on_which_nodes_can_be_deleted(stack, google):
    work = their_pool("work", 3, 3, machine="n2-standard-4", taints=[("team", "ml", "NoSchedule")])
    cluster = their_cluster(google, their_pool("main-pool", 1, 1), work)
    cluster.autoscaler.paused = True
    pod = {
        "nodeSelector": {POOL: "work"},
        "tolerations": [TOLERATION],
        "containers": [manifests.container("1500m")],
    }
    for name in "abc":
        cluster.api.create(manifests.workload(name, pod=pod))
    cluster.wait_until_steady()
    first, second, _ = sorted(cluster.pools["work"].nodes)

    assert doctor(stack, "--remove", first)["fits"]
    both = doctor(stack, "--remove", first, second)
    assert not both["fits"]

    def remove(name):
        cluster.pools["work"].remove(cluster.api, name, cluster.snapshot().pods)
        wait_until(lambda: all(pod.spec.node_name != name for pod in cluster.snapshot().pods), "its pods have gone")
        return list(phases(cluster).values()).count("Pending")

    assert remove(first) == 0
    assert remove(second) == len(both["unplaced"]) == 1
