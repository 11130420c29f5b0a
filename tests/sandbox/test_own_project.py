"""A project of one's own: what `init` writes, and the worked example."""

import json
import re
import shutil
import subprocess

import yaml

from components.commands.review.report import review_preview
from sandbox import CHECKOUT
from sandbox.google.kms import DISKS_AGENT, SECRETS_AGENT

from .helpers import assert_no_lasting_diff, assert_protected, changes, pods, wait_for_nodes
from .installing import install
from .soak.edits import THEIR_KEY


def in_project(sandbox, site, project, name):
    """A stack of the project in this folder, which uses the installed package."""
    stack = sandbox.stack_in(shutil.copytree(project, project.with_name(f"{project.name}-{name}")), name)
    stack.environment = {**stack.environment, "PYTHONPATH": str(site)}
    return stack


def edit(stack, **settings):
    document = yaml.safe_load(stack.file.read_text())
    document["config"] |= {f"platform:{key}": value for key, value in settings.items()}
    stack.file.write_text(yaml.safe_dump(document))


def reviewed(stack):
    return review_preview(json.dumps(stack.preview("--refresh", "--show-sames")), "preview")


def test_init_then_dev_and_the_hardened_prod(sandbox, google, tmp_path):
    site, project = install(tmp_path, through="wheel"), tmp_path / "platform"
    command = [site / "bin" / "gke-zero", "init", "platform", "--project", "acme", "--location", "us-central1"]
    subprocess.run(command, cwd=tmp_path, env={**sandbox.environment, "PYTHONPATH": str(site)}, check=True)
    assert re.fullmatch(r"gke-zero @ file://\S+\.whl#sha256=\w{64}\n", (project / "requirements.txt").read_text())

    dev = in_project(sandbox, site, project, "dev")
    dev.pulumi("config", "set", "--secret", "webhookToken", "hunter2")
    dev.up()
    assert_no_lasting_diff(dev)
    assert_protected(google.cluster)
    outputs = dev.outputs()
    assert outputs["network"] in google.compute.resources
    assert outputs["subnetwork"] in google.compute.resources
    assert outputs["nodeServiceAccount"] in google.iam.accounts
    assert re.fullmatch(
        r"principal://iam.googleapis.com/projects/\d+/.+/acme.svc.id.goog/subject", outputs["principalPrefix"]
    )

    # A harmless change on Google's side is drift too.
    assert not reviewed(dev).changes_anything
    pool = next(each for name, each in google.cluster.pools.items() if "apps" in name)
    limits = pool.description["autoscaling"]
    limits[next(key for key in ("totalMaxNodeCount", "maxNodeCount") if limits.get(key))] = 3
    drifted = reviewed(dev)
    assert (drifted.changes_anything, drifted.disruptive) == (True, False)
    assert not google.kms.resources

    # Hardening a stack that exists replaces its pools, and keeps its cluster.
    cluster, pools = google.cluster, set(google.cluster.pools)
    google.kms.add_key(THEIR_KEY, "acme")
    edit(dev, hardened=True, kmsKey=THEIR_KEY)
    dev.up()
    assert_no_lasting_diff(dev)
    assert (google.cluster is cluster, pools.isdisjoint(cluster.pools)) == (True, True)
    assert_protected(cluster)
    dev.destroy()
    assert (google.clusters, google.others, list(google.kms.resources)) == ({}, set(), [THEIR_KEY])

    prod = in_project(sandbox, site, project, "prod")
    edit(prod, network={"natAddresses": 2, "overrides": {"nat": {"minPortsPerVm": 128}}})
    assert not reviewed(prod).disruptive
    prod.up()
    assert_no_lasting_diff(prod)
    cluster, outputs = google.cluster, prod.outputs()
    key, described = outputs["kmsKey"], cluster.description
    assert described["databaseEncryption"].items() >= {"state": "ENCRYPTED", "keyName": key}.items()
    assert {pool.config["bootDiskKmsKey"] for pool in cluster.pools.values()} == {key}
    assert described["networkConfig"]["enableIntraNodeVisibility"]
    assert not any(described["rbacBindingConfig"].values())
    assert described["costManagementConfig"]["enabled"]
    assert google.compute.resources[outputs["subnetwork"]]["logConfig"]["enable"]
    (nat,) = (each["nats"][0] for each in google.compute.resources.values() if "nats" in each)
    assert (len(nat["natIps"]), len(set(outputs["natAddresses"])), nat["minPortsPerVm"]) == (2, 2, 128)

    # The cluster's secrets stay under the key after this edit, and disks can outlive the stack.
    edit(prod, hardened=False, deletionProtection=False)
    assert reviewed(prod).disruptive
    prod.up()
    assert (google.cluster is cluster, cluster.description["databaseEncryption"]["keyName"]) == (True, key)
    prod.destroy()
    assert not (google.clusters or google.others)
    assert all(google.kms.can_use(key, "acme", agent) for agent in (SECRETS_AGENT, DISKS_AGENT))


def test_the_ml_platform(sandbox, google, tmp_path):
    site, project = install(tmp_path, through="wheel"), tmp_path / "ml"
    shutil.copytree(CHECKOUT / "examples" / "ml-platform", project)
    shutil.copy(CHECKOUT / "Pulumi.yaml", project)
    stack = in_project(sandbox, site, project, "ml")
    # The manual's recipes go through Google's provider here too.
    recipes = re.search(r"## Recipes.*?```yaml\n(.*?)```", (CHECKOUT / "docs" / "deploying.md").read_text(), re.DOTALL)
    document = yaml.safe_load(stack.file.read_text())
    document["config"]["gke-zero:overrides"] = yaml.safe_load(recipes[1])["config"]["gke-zero:overrides"]
    stack.file.write_text(yaml.safe_dump(document))
    stack.up()
    assert not changes(stack.preview())

    cluster = google.cluster
    pool_of = {node.name: node.metadata.labels["gke-zero/pool"] for node in cluster.snapshot().nodes}
    assert {pod.metadata.labels["app"]: pool_of[pod.spec.node_name] for pod in pods(cluster, ["default"])} == {
        "dashboard": "system",
        "server": "l4-spot",
    }
    ((binding,),) = (policy["bindings"] for policy in google.storage.policies.values())
    (server,) = (each for each in cluster.api.items("Deployment") if each["metadata"]["name"].startswith("server"))
    account = server["spec"]["template"]["spec"]["serviceAccountName"]
    assert binding["members"] == [f"{stack.outputs()['principalPrefix']}/ns/default/sa/{account}"]
    addons = cluster.description["addonsConfig"]
    assert addons["gcsFuseCsiDriverConfig"]["enabled"] and addons["gkeBackupAgentConfig"]["enabled"]
    assert cluster.description["binaryAuthorization"]["evaluationMode"] == "PROJECT_SINGLETON_POLICY_ENFORCE"
    wait_for_nodes(cluster, "ci", 0)
    stack.destroy()
    assert not (google.clusters or google.others)
