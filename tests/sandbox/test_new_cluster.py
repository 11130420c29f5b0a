"""`pulumi up` on a cluster of our own."""

import json
import time

import pytest
import yaml

from components.gke.labels import GPU_TAINT
from components.kube.objects import PodDisruptionBudget
from components.plan.stack import plan_stack_file
from sandbox import CHECKOUT
from sandbox.cluster import manifests
from sandbox.cluster.endpoint import Fault
from sandbox.tools import programs

from .helpers import (
    OUR_SYSTEM_POOL,
    assert_no_lasting_diff,
    assert_protected,
    changes,
    messages,
    on_their_vpc,
    pdbs_on,
    pods,
    selector_of,
    their_cluster,
    their_pool,
    wait_for_nodes,
    workloads,
)

ELEVEN = {
    "calico-node-vertical-autoscaler",
    "calico-typha",
    "calico-typha-horizontal-autoscaler",
    "calico-typha-vertical-autoscaler",
    "config-management-operator",
    "event-exporter-gke",
    "gke-oidc-envoy",
    "kube-dns",
    "kube-dns-autoscaler",
    "l7-default-backend",
    "metrics-server-v0.3.6",
}


def test_first_up_waits_for_the_cluster_and_a_second_changes_nothing(sandbox, stack, google):
    sandbox.dead_end.asked.clear()
    preview = stack.preview()
    assert "/computeMetadata/v1/project/project-id" in sandbox.dead_end.asked
    rows = {name for _, name in changes(preview)}
    assert {
        "zero/kube-system/deployment/kube-dns",
        "zero/gke-managed-cim/statefulset/kube-state-metrics",
    } <= rows
    assert {"zero/kube-dns", "zero/metrics-server"} <= rows
    assert "g2-standard-4 Spot" in messages(preview)
    assert "System pods at peak" in messages(preview)

    def misbehave(operation, resource_id):
        if "zero-gpu" in resource_id:
            google.cluster.traffic.fault = Fault(until=time.monotonic() + 2)
            google.cluster.addon_manager.late["metrics-server"] = time.monotonic() + 8

    google.on_cluster = lambda cluster: cluster.addon_manager.late.update({"metrics-server": float("inf")})
    google.on_operation = misbehave
    stack.up()
    cluster = google.cluster

    assert "metrics-server-v1.35.1" in workloads(cluster)
    assert_protected(cluster)
    assert [len(cluster.nodes_of(pool)) for pool in ("system", "db", "gpu")] == [1, 0, 0]
    assert selector_of(cluster, "kube-dns") == {"kubernetes.io/os": "linux", **OUR_SYSTEM_POOL}
    assert {budget.spec.max_unavailable for budget in cluster.snapshot().all(PodDisruptionBudget)} == {1}
    patched = [path.partition("?")[0] for method, path in cluster.traffic.calls if method == "PATCH"]
    pinned = [path.rpartition("/")[2] for path in patched if "/apps/" in path]
    assert pinned[-2:] == ["kube-dns", "kube-dns"]
    rolling = [len({name for name in pinned[: index + 1] if name in pinned[index:]}) for index in range(len(pinned))]
    assert max(rolling) <= 3
    created = [resource_id for _, resource_id in google.log]
    order = [
        next(i for i, each in enumerate(created) if part in each)
        for part in ("roles/", "/clusters/", "-system", "-gpu")
    ]
    assert order == sorted(order)
    assert google.token not in json.dumps(stack.state())
    outputs = stack.outputs()
    assert "certificate-authority-data" not in outputs["kubeconfig"]
    assert outputs["connect"].endswith("--location us-central1-a --project my-project --dns-endpoint")

    cluster.traffic.calls.clear()
    stack.up("--expect-no-changes")
    assert {method for method, _ in cluster.traffic.calls} == {"GET"}
    assert not changes(stack.preview("--refresh"))

    pod = {**outputs["placements"]["gpu"], "containers": [manifests.container()]}
    pod["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": 1}
    cluster.api.create(manifests.workload("train", pod=pod))
    wait_for_nodes(cluster, "gpu", 1)
    assert GPU_TAINT in cluster.nodes_of("gpu")[0].spec.taints
    assert_protected(cluster)
    assert workloads(cluster)["kube-dns"].spec.replicas == 2
    cluster.api.delete("Deployment", "default", "train")
    wait_for_nodes(cluster, "gpu", 0)

    stack.destroy()
    assert not google.clusters
    assert not google.others
    assert sorted(api.partition(".")[0] for _, api in google.iam.services) == [
        "cloudresourcemanager",
        "compute",
        "container",
        "iam",
    ]


def test_eleven_real_deployments_end_on_the_system_pool_under_one_budget_each(stack, google):
    def as_it_was(cluster):
        manager = cluster.addon_manager
        manager.metrics_version = "v0.3.6"
        manager.late = dict.fromkeys(("konnectivity-agent", "konnectivity-agent-autoscaler"), float("inf"))
        manager.extra = [
            manifests.workload(name, "kube-system") for name in ("config-management-operator", "gke-oidc-envoy")
        ]
        cluster.autoscaler.node_delay = 3

    google.on_cluster = as_it_was
    on_their_vpc(stack, google, networkPolicy="calico", systemWorkloads={"exclude": ["konnectivity-*"]})
    stack.up()
    cluster = google.cluster

    assert set(workloads(cluster, ["kube-system"])) == ELEVEN
    assert_protected(cluster)
    typha = [pod for pod in pods(cluster) if pod.metadata.labels.get("k8s-app") == "calico-typha"]
    assert [port.host_port for pod in typha for port in pod.spec.host_ports()] == [5473, 5473]
    assert len({pod.spec.node_name for pod in typha}) == 2
    assert len(cluster.snapshot().all(PodDisruptionBudget)) == 10  # Two share their labels, and so a PDB.
    wait_for_nodes(cluster, "system", 2)  # The third node, which calico-typha's rollout needed, has gone.
    assert not changes(stack.preview())


def test_control_with_no_taints_pins_or_budgets_a_system_pod_keeps_the_node(google):
    cluster = their_cluster(google, their_pool("main-pool", 1, 1), their_pool("work", 0, 3, machine="n2-highmem-4"))
    cluster.api.create(manifests.workload("job", pod={"containers": [manifests.container("3")]}))
    wait_for_nodes(cluster, "work", 1)
    cluster.wait_until_steady()
    (work,) = cluster.nodes_of("work")
    dns = [pod for pod in pods(cluster) if pod.metadata.labels.get("k8s-app") == "kube-dns"]
    if all(pod.spec.node_name != work.name for pod in dns):  # Its second pod came before the node was Ready.
        cluster.api.delete("Pod", "kube-system", dns[0].name)
        time.sleep(1)
        cluster.wait_until_steady()
    cluster.api.delete("Deployment", "default", "job")
    time.sleep(3 * cluster.autoscaler.unneeded_seconds)
    cluster.wait_until_steady()

    (node,) = cluster.nodes_of("work")
    holding = [pod for pod in pods(cluster) if pod.spec.node_name == node.name and "kube-dns" in pod.name]
    assert holding
    assert not pdbs_on(cluster, holding[0])
    cluster.api.create(manifests.budget("dns", {"k8s-app": "kube-dns"}))
    wait_for_nodes(cluster, "work", 0)


@pytest.mark.parametrize("name", ["leap", "hail"])
def test_a_real_cluster_deploys(sandbox, google, name):
    file = CHECKOUT / "examples" / name / f"Pulumi.{name}.yaml"
    if name == "hail":
        theirs = [
            manifests.budget(app, {"k8s-app": app}) for app in ("kube-dns", "kube-dns-autoscaler", "event-exporter")
        ]
        google.on_cluster = lambda cluster: cluster.addon_manager.extra.extend(theirs)
        google.kms.add_key(plan_stack_file(file).cluster_inputs["databaseEncryption"]["keyName"], "my-project")
    stack = sandbox.stack(name, file)
    stack.up()
    cluster = google.cluster

    assert_protected(cluster)
    pools = plan_stack_file(file).pools
    assert len(cluster.pools) == len(pools) + 1
    assert {pool: len(cluster.nodes_of(pool)) for pool in pools} == {
        pool: spec.min_nodes for pool, spec in pools.items()
    }
    assert_no_lasting_diff(stack)


def test_bad_settings_and_a_missing_auth_plugin_stop_it_before_any_resource(sandbox, stack, google):
    good = stack.file.read_text()
    pools = {
        "gpu": {"machineTyp": "g2-standard-4", "maxNodes": 4},
        "db": {"machineType": "n2-highmem-4", "maxNodes": 0},
    }
    stack.configure(pools=pools, relaseChannel="stable")
    result = stack.up(check=False)
    assert result.status
    assert "Pulumi.dev.yaml has 3 problems:" in result.output
    assert "pools.gpu.machineTyp: unknown setting. Did you mean machineType?" in result.output
    assert "pools.db.maxNodes: 0 would never allow a node. Use 1 or more, or remove the pool." in result.output
    assert "relaseChannel: unknown setting. Did you mean releaseChannel?" in result.output
    assert "Traceback" not in result.output

    stack.file.write_text(good)
    (stack.folder / "bin").mkdir()
    (stack.folder / "bin" / "pulumi-resource-gcp").symlink_to(sandbox.folder / "bin" / "pulumi-resource-gcp")
    path = f"{stack.folder / 'bin'}:{programs.pulumi_folder()}"
    result = stack.pulumi("up", "--yes", "--skip-preview", check=False, PATH=path)
    assert "gcloud components install gke-gcloud-auth-plugin" in result.output
    assert "Traceback" not in result.output
    assert not google.log


def test_check_reads_what_pulumi_config_set_writes_and_agrees_with_the_preview(stack, google):
    stack.file.write_text(yaml.safe_dump(yaml.safe_load(stack.file.read_text()) | {"config": {"gcp:project": "p"}}))
    with (stack.folder / "Pulumi.yaml").open("a") as project:
        project.write(
            "config:\n  location: {default: europe-west4}\n"
            "  pools:\n    value: {base: {machineType: e2-standard-4, maxNodes: 1}}\n"
        )
    values = [
        "pools.db.machineType=n2-highmem-4",
        "pools.db.maxNodes=3",
        "pools.db.spot=true",
        "zones[0]=europe-west4-a",
    ]
    values += ["maintenance.start=22:00", "deletionProtection=false", "maxMonthlyCost=100"]
    stack.pulumi("config", "set-all", "--path", *(word for value in values for word in ("--plaintext", value)))

    checked = stack.run("gke-zero", "check", stack.file.name, check=False)
    previewed = stack.pulumi("preview", check=False)

    assert checked.status == 1
    assert previewed.status
    table = checked.stdout.splitlines()[1:]
    assert any("n2-highmem-4 Spot" in line for line in table)
    assert all(line.strip() in previewed.output for line in table), checked.stdout + previewed.output
    assert "over the limit of $100. Lower maxNodes on " in previewed.output
    assert "Traceback" not in previewed.output
