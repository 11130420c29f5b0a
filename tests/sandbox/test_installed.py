"""The installed package, from folders outside the checkout."""

import json
import subprocess
import sys

import pytest

from components import __version__
from components.kube.objects import Job
from sandbox import CHECKOUT
from sandbox.tools.dead_end import dead_end

from .helpers import (
    assert_no_lasting_diff,
    assert_protected,
    changes,
    pods,
    selector_of,
    their_cluster,
    their_pool,
    wait_for_nodes,
    workloads,
)
from .installing import install
from .promise import assert_promise_kept, pinned
from .recording import RECORDINGS, restore

OWN_PROGRAM = (CHECKOUT / "examples/own-program/__main__.py").read_text()
SEPARATE_COMPONENTS = """
import pulumi, pulumi_gcp as gcp
from gke_zero import SystemPool, SystemWorkloads, WorkloadPool

theirs = gcp.Provider("theirs", project="my-project")
platform = pulumi.ComponentResource("acme:index:Platform", "platform", None, pulumi.ResourceOptions(providers=[theirs]))
first = gcp.projects.Service("first", service="a.googleapis.com", opts=pulumi.ResourceOptions(parent=platform))
options = pulumi.ResourceOptions(parent=platform, protect=True, depends_on=[first])
place = {"cluster": "prod", "location": "us-central1-a"}
system = SystemPool("base", place, options)
WorkloadPool("batch", {**place, "machine_type": "n2-standard-4", "max_nodes": 2}, options)
pins = {"kubeconfig": open("their-kubeconfig").read(), "node_selector": system.node_selector}
SystemWorkloads("pins", pins, options)
"""
POOL_ON_A_NEW_CLUSTER = """
import pulumi_gcp as gcp
from gke_zero import WorkloadPool

new = gcp.container.Cluster("new", name="new", location="us-central1-a")
WorkloadPool("batch", {"cluster": new.name, "location": "us-central1-a", "machine_type": "e2-medium", "max_nodes": 1})
"""
SECOND_CLUSTER = """
second = Cluster("web", {"location": "us-central1-a", "deletion_protection": False,
                         "pools": {"gpu": {"machine_type": "g2-standard-4", "max_nodes": 1}}})
"""


def using(site, stack):
    stack.environment = {**stack.environment, "PYTHONPATH": str(site)}
    return stack


def assert_complete(site):
    assert {path.name for path in site.iterdir()} == {"bin", "gke_zero", f"gke_zero-{__version__}.dist-info"}
    assert (site / "gke_zero" / "py.typed").exists()
    run = {"cwd": site.parent, "env": {"PYTHONPATH": str(site), **dead_end().as_metadata}, "text": True}
    where = subprocess.check_output([sys.executable, "-c", "import gke_zero; print(gke_zero.__file__)"], **run)
    assert where.startswith(str(site))
    command = site / "bin" / "gke-zero"
    assert subprocess.check_output([command, "--version"], **run) == f"gke-zero {__version__}\n"
    report = json.loads(subprocess.check_output([command, "check", "--json", CHECKOUT / "Pulumi.dev.yaml"], **run))
    assert report["monthlyMax"] > report["monthlyMin"] > 0


def test_from_a_wheel_a_program_makes_two_clusters_and_runs_a_job(sandbox, google, tmp_path):
    site = install(tmp_path, through="wheel")
    assert_complete(site)
    stack = using(site, sandbox.stack(program=OWN_PROGRAM + SECOND_CLUSTER))
    stack.up()
    assert_no_lasting_diff(stack)

    ml, web = sorted(google.clusters.values(), key=lambda cluster: cluster.path)
    (job,) = ml.api.items("Job")
    assert job["status"]["succeeded"] == 1
    assert job["spec"]["template"]["spec"]["nodeSelector"] == {"gke-zero/pool": "batch"}
    assert not web.snapshot().all(Job)
    wait_for_nodes(ml, "batch", 0)
    for cluster in (ml, web):
        assert_protected(cluster)
    assert sum("/serviceAccounts/" in resource_id for resource_id in google.others) == 2


def test_a_pool_for_a_cluster_that_is_yet_to_be_made_is_previewed_without_a_lookup(sandbox, google):
    stack = sandbox.stack(program=POOL_ON_A_NEW_CLUSTER)
    assert ("create", "batch") in changes(stack.preview())


def test_from_git_separate_components_honour_their_options(sandbox, google, tmp_path):
    site = install(tmp_path, through="git")
    assert_complete(site)
    account = "nodes@my-project.iam.gserviceaccount.com"
    pool = their_pool("main-pool", 1, 3)
    pool["config"]["serviceAccount"] = account
    cluster = their_cluster(google, pool)
    stack = using(site, sandbox.stack(program=SEPARATE_COMPONENTS))
    stack.file.write_text(stack.file.read_text().replace("my-project", "not-this-project"))
    (stack.folder / "their-kubeconfig").write_text(google.kubeconfig.read_text())

    assert ("create", "pins/kube-system/deployment/kube-dns") in changes(stack.preview())
    stack.up()
    assert_protected(cluster)
    assert "a.googleapis.com" in google.log[0][1]
    assert {pool.config["serviceAccount"] for pool in cluster.pools.values()} == {account}
    state = stack.state()
    assert google.token not in json.dumps(state)
    ours = [each for each in state["deployment"]["resources"] if "acme:index:Platform$gke-zero" in each["urn"]]
    protected = {each["type"].rpartition(":")[2] for each in ours if each.get("protect")}
    assert protected == {"SystemPool", "WorkloadPool", "SystemWorkloads", "NodePool", "PoolGuard", "PoolOwner"}
    assert all("::theirs::" in each["provider"] for each in ours if each["type"].startswith("gcp:"))

    renamed = SEPARATE_COMPONENTS.replace('"pins"', '"renamed"').replace("protect=True", "protect=False")
    (stack.folder / "__main__.py").write_text(renamed)
    stack.pulumi("state", "unprotect", "--all", "--yes")
    stack.up()
    assert selector_of(cluster, "kube-dns")["gke-zero/pool"] == "system"
    assert_protected(cluster)

    stack.destroy()
    assert set(cluster.pools) == {"main-pool"}
    assert selector_of(cluster, "kube-dns") == {"kubernetes.io/os": "linux"}
    assert not cluster.api.items("PodDisruptionBudget")


@pytest.mark.parametrize("recording", sorted(RECORDINGS.iterdir()), ids=lambda path: path.stem)
def test_a_released_stack_upgrades_with_nothing_replaced_or_restarted(stack, google, tmp_path, recording):
    restore(json.loads(recording.read_text()), stack, google)
    cluster = google.cluster
    theirs = {name: pool for name, pool in cluster.pools.items() if not name.startswith("zero-")}

    def running():
        specs = [item["spec"] for kind in ("Deployment", "StatefulSet") for item in cluster.api.items(kind)]
        uids = [
            item["metadata"]["uid"]
            for kind in ("Node", "Pod", "PodDisruptionBudget", "ComputeClass", "CronJob")
            for item in cluster.api.items(kind)
        ]
        return specs, uids, {name: pool.recreations for name, pool in cluster.pools.items()}

    def upgrade():
        steps = changes(stack.preview("--refresh"))
        assert {operation for operation, _ in steps} <= {"create", "update"}, steps
        stack.up()
        assert running() == before
        assert {operation for operation, _ in google.log} <= {"update"}

    before = running()
    upgrade()

    if recording == min(RECORDINGS.iterdir()):  # By now each has today's state, so one move to the package will do.
        program = stack.folder / "__main__.py"
        program.write_text(program.read_text().replace("from components import", "from gke_zero import"))
        using(install(tmp_path, through="wheel"), stack)
        upgrade()
        (stack.folder / "components").rename(tmp_path / "no-longer-there")
    users_pods = {pod.metadata.uid for pod in pods(cluster, ["default", "vendor"])}
    stack.destroy()
    assert not google.others
    if not theirs:
        assert not google.clusters
        return
    assert cluster.pools == theirs
    assert not any(pool.recreations for pool in theirs.values())
    assert_promise_kept(cluster)
    assert {pod.metadata.uid for pod in pods(cluster, ["default", "vendor"])} == users_pods
    assert not pinned(cluster).keys() & workloads(cluster).keys()
    assert not [item for kind in ("PodDisruptionBudget", "ComputeClass", "CronJob") for item in cluster.api.items(kind)]


@pytest.mark.parametrize("name", ["1.0.0", "1.1.0-existing"])
def test_a_released_stack_is_refreshed_and_destroyed_with_no_up_first(stack, google, name):
    restore(json.loads((RECORDINGS / f"{name}.json").read_text()), stack, google)
    stack.pulumi("refresh", "--yes", "--skip-preview")
    stack.destroy()
    assert not google.others
    for cluster in google.clusters.values():
        assert not [pool for pool in cluster.pools if pool.startswith("zero-")]
        assert not pinned(cluster).keys() & workloads(cluster).keys()
        assert not cluster.api.items("ComputeClass")
