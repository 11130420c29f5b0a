"""Taking over a whole cluster through Google's provider, and the hand-over from Terraform."""

import json

import yaml

from sandbox.google.gke_defaults import VERSION
from tests.their_clusters import random_clusters
from tests.their_pools import PASSWORD, REGISTRY

from .described import assert_each_imports_with_no_write
from .helpers import (
    assert_no_lasting_diff,
    assert_no_traceback,
    assert_protected,
    changes,
    messages,
    pods,
    their_cluster,
    their_pool,
)
from .terraform import FORGET_ONE_OF_A_MODULE, FORGET_RESOURCES, FORGET_THE_MODULE, IMPORT, REQUIRED, Terraform
from .test_adoption import gke_zero, import_into

CLUSTER = """
resource "google_container_cluster" "%s" {
  name                     = "prod"
  location                 = "us-central1-a"
  min_master_version       = "1.34"
  remove_default_node_pool = true
  initial_node_count       = 1
  resource_labels          = { team = "web" }
  release_channel { channel = "STABLE" }
  monitoring_config {
    managed_prometheus { enabled = false }
  }
  maintenance_policy {
    daily_maintenance_window { start_time = "03:00" }
  }
  master_authorized_networks_config {
    cidr_blocks {
      cidr_block   = "203.0.113.0/24"
      display_name = "office"
    }
  }
}
"""
POOL = """
resource "google_container_node_pool" "%s" {
  %s
  cluster            = google_container_cluster.%s.name
  location           = "us-central1-a"
  initial_node_count = 1
  autoscaling {
    min_node_count = 1
    max_node_count = 4
  }
  node_config { machine_type = "e2-standard-4" }
}
"""
PLAIN = CLUSTER % "prod" + "".join(POOL % (name, f'name = "{name}-pool"', "prod") for name in ("main", "db"))
# In the shape of Google's.
MODULE = 'variable "node_pools" {}\n' + CLUSTER % "primary"
MODULE += POOL % ("pools", "for_each = toset(var.node_pools)\n  name = each.key", "primary")
DB_POOL = 'module.gke.google_container_node_pool.pools["db-pool"]'


def writes_to(google, path):
    return [call for call in google.server.calls if not call.startswith("GET") and call.split(":")[0].endswith(path)]


def review_of(stack):
    (stack.folder / "preview.json").write_text(json.dumps(stack.preview("--show-sames")))
    return json.loads(gke_zero(stack, "review", "--json", "preview.json", check=False))


def of_the_cluster(review):
    return [(each["kind"], each["summary"]) for each in review["changes"] if "cluster:Cluster::" in each["urn"]]


def with_another(blocks, old, new):
    """The manual's last block, once more for another pool."""
    return blocks + blocks[blocks.rindex("}\n", 0, -2) + 2 :].replace(old, new)


def test_clusters_with_arbitrary_fields_import_with_no_write(sandbox, google):
    stack, files = assert_each_imports_with_no_write(sandbox, google, random_clusters(1, 24))
    assert PASSWORD not in files
    assert PASSWORD not in stack.pulumi("stack", "export").stdout


def test_a_cluster_of_opentofus_is_taken_over_upgraded_and_given_back(sandbox, stack, google, tmp_path):
    terraform = Terraform(sandbox, tmp_path)
    google.iam.services |= {("my-project", f"{api}.googleapis.com") for api in ("container", "compute")}
    terraform.apply(PLAIN)
    cluster, forget_main = google.cluster, FORGET_RESOURCES.partition("}\n}\n")[2].replace(".db", ".main")
    assert set(map(tuple, terraform.apply(FORGET_RESOURCES + forget_main).values())) == {("forget",)}
    assert terraform.plan("") == {}
    cluster.wait_until_steady()
    before = json.loads(json.dumps(cluster.description))
    google.server.calls.clear()

    pools = import_into(stack, cluster, "--whole")
    written = yaml.safe_load(stack.file.read_text())["config"]
    assert written["gke-zero:maintenance"] == {"start": "03:00", "hours": 4}
    stack.configure(releaseChannel=None, version="1.35")
    refused = stack.up(check=False)
    assert 'Write releaseChannel: "stable"' in refused.output
    assert "taking it over would upgrade it" in refused.output
    assert_no_traceback(refused)
    assert [call for call in google.server.calls if not call.startswith("GET")] == []

    stack.configure(releaseChannel="stable", version=None)
    review = review_of(stack)
    assert {kind for kind, _ in of_the_cluster(review)} == {"harmless"}
    assert (review["notJudged"], review["monthlyMax"]["change"]) == (0, 0)
    assert (
        review["monthlyMax"]["after"] == json.loads(gke_zero(stack, "check", "--json", str(stack.file)))["monthlyMax"]
    )
    stack.up()
    assert (writes_to(google, cluster.path), cluster.description) == ([], before)
    assert_no_lasting_diff(stack)

    stack.configure(version="1.35", pools={name: each | {"version": VERSION} for name, each in pools.items()})
    assert "control-plane-down" in dict(of_the_cluster(review_of(stack)))
    google.log.clear()
    stack.up()
    (first,) = pools
    assert [path.rpartition("/")[2] for _, path in google.log] == ["prod", first]
    stack.configure(nodeVersion=VERSION, pools=pools)
    stack.up()
    assert cluster.description["currentMasterVersion"] == VERSION
    assert {(each.description["version"], each.recreations) for each in cluster.pools.values()} == {(VERSION, 1)}

    stack.configure(networkPolicy="dataplaneV2")
    assert "only a replacement could change that" in stack.up(check=False).output
    stack.configure(networkPolicy=None)
    (urn,) = (
        each["urn"] for each in stack.state()["deployment"]["resources"] if each["type"].endswith("cluster:Cluster")
    )
    assert stack.up("--replace", urn, check=False).status != 0
    nodes = {name: set(pool.nodes) for name, pool in cluster.pools.items()}
    stack.destroy()

    imports = with_another(IMPORT, "db", "main").replace("module.gke.", "").replace("primary", "prod")
    imports = imports.replace('pools["db-pool"]', "db").replace('pools["main-pool"]', "main")
    assert set(map(tuple, terraform.apply(PLAIN + imports).values())) <= {("update",)}
    assert google.cluster is cluster
    assert {name: set(pool.nodes) for name, pool in cluster.pools.items()} == nodes
    assert [pool.recreations for pool in cluster.pools.values()] == [1, 1]


def test_a_modules_pool_and_then_its_cluster_are_handed_over_and_back(sandbox, google, tmp_path):
    def using(*pools):
        return f'module "gke" {{\n  source = "./gke"\n  node_pools = {json.dumps(pools)}\n}}\n'

    (tmp_path / "gke").mkdir()
    (tmp_path / "gke/main.tf").write_text(REQUIRED + MODULE)
    terraform = Terraform(sandbox, tmp_path)
    google.iam.services |= {("my-project", f"{api}.googleapis.com") for api in ("container", "compute")}
    terraform.apply(using("main-pool", "db-pool"))
    assert terraform.plan(using("main-pool")) == {DB_POOL: ["delete"]}
    google.log.clear()
    assert terraform.apply(using("main-pool") + FORGET_ONE_OF_A_MODULE) == {"google_container_node_pool.db": ["forget"]}
    assert set(map(tuple, terraform.apply(FORGET_THE_MODULE).values())) == {("forget",)}
    assert (terraform.plan(""), google.log) == ({}, [])

    back = terraform.apply(using("main-pool", "db-pool") + with_another(IMPORT, "db", "main"))
    assert set(map(tuple, back.values())) <= {("update",)}
    assert {name: pool.recreations for name, pool in google.cluster.pools.items()} == {"main-pool": 0, "db-pool": 0}


def test_a_stack_with_existing_moves_up_is_edited_and_hardened_and_moves_down(stack, google):
    by_ip = {"enabled": True, "cidrBlocks": [{"cidrBlock": "203.0.113.0/24", "displayName": "office"}]}
    cluster = their_cluster(
        google,
        their_pool("main-pool", 1, 10, machine="e2-standard-4"),
        masterAuthorizedNetworksConfig=by_ip,
        maintenancePolicy={"window": {"dailyMaintenanceWindow": {"startTime": "03:00"}}},
        nodePoolDefaults={"nodeConfigDefaults": {"containerdConfig": {"registryHosts": [REGISTRY]}}},
    )
    import_into(stack, cluster)
    stack.configure(pools={"batch": {"machineType": "n2-standard-4", "maxNodes": 2}})
    stack.up()
    cluster.wait_until_steady()
    running, plain = {pod.key for pod in pods(cluster)}, stack.file.read_text()
    google.server.calls.clear()

    own = {"maintenance": {"start": "03:00", "hours": 4}, "authorizedNetworks": ["203.0.113.0/24"]}
    stack.configure(existing={"cluster": "prod", "whole": True}, **own)
    assert "Write enabled: false to say so" in stack.up().output  # Managed Prometheus is off.
    assert [call for call in google.server.calls if not call.startswith("GET")] == []
    assert {pod.key for pod in pods(cluster)} == running

    monitoring = {"managedPrometheus": {"enabled": True}}
    endpoints = {"dnsEndpointConfig": {"allowExternalTraffic": True}}
    stack.configure(
        releaseChannel="stable",
        maintenance={"days": ["sun"], "start": "03:00", "hours": 4},
        authorizedNetworks=["203.0.113.0/24", "198.51.100.0/24"],
        autoProvisioning=True,
        limits={"cpu": 200, "memoryGb": 800},
        alerts={"channels": ["oncall@example.com"]},
        hardened=True,
        overrides={
            "addonsConfig": {"gcsFuseCsiDriverConfig": {"enabled": True}},
            "monitoringConfig": monitoring,
            "nodePoolAutoConfig": {"nodeKubeletConfig": {"insecureKubeletReadonlyPortEnabled": "FALSE"}},  # As it is.
            "controlPlaneEndpointsConfig": endpoints,
        },
    )
    assert "the boot disks of main-pool" in stack.up().output
    now = cluster.described()
    assert now["releaseChannel"] == {"channel": "STABLE"}
    assert list(now["maintenancePolicy"]["window"]["recurringWindow"]["recurrence"].partition("BYDAY=")[2:]) == ["SU"]
    assert by_ip["cidrBlocks"][0] in now["masterAuthorizedNetworksConfig"]["cidrBlocks"]
    assert now["addonsConfig"]["gcsFuseCsiDriverConfig"] == {"enabled": True}
    assert now["autoscaling"]["autoprovisioningNodePoolDefaults"]["serviceAccount"].startswith("zero-nodes-")
    assert now["databaseEncryption"]["keyName"] == stack.outputs()["kmsKey"]
    assert now["nodePoolDefaults"]["nodeConfigDefaults"]["containerdConfig"]["registryHosts"] == [REGISTRY]
    assert "--dns-endpoint" in stack.outputs()["connect"]
    assert PASSWORD not in stack.pulumi("stack", "export").stdout
    assert_protected(cluster, "main-pool")
    assert_no_lasting_diff(stack)

    stack.file.write_text(plain)
    preview = stack.preview()
    assert ("delete", "zero-adopted") in changes(preview)
    assert "keeps running" in dict(of_the_cluster(review_of(stack)))["harmless"]
    assert "error" not in messages(preview)
    google.server.calls.clear()
    stack.up()
    assert writes_to(google, cluster.path) == []
    assert_protected(cluster, "main-pool")
