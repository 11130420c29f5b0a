"""Folders, gcloud's forms, pipes and the stack file in the current folder."""

import json
import os
from functools import partial
from pathlib import Path

import pytest
import yaml

from tests.unit.cluster_builders import NOW, autoscaler_status, dump, gcloud_pool, group, node, pod, thing
from tests.unit.commands.doctor.runs import run_doctor

MAIN, APPS = "gke-prod-main-00000000-s1", "gke-prod-apps-11111111-a1"
NODES = [node(MAIN, "main"), node(APPS)]
PODS = {"kube-system": [pod("kube-system/dns", APPS)], "shop": [pod("shop/p", APPS, owner=None)]}
PODS |= {"default": [], "kube-public": [], "kube-node-lease": []}
REPLICA_SETS = [thing("ReplicaSet", "app", "kube-system")]
WAITING = pod("p", cpu="3", nodeSelector={"gke-zero/pool": "db"})


@pytest.fixture
def doctor(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    write("whole.json", dump(*NODES, *PODS["kube-system"], *PODS["shop"], *REPLICA_SETS))
    return partial(run_doctor, monkeypatch, capsys, "--now", NOW.isoformat())


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    as_text = json.dumps if name.endswith(".json") else yaml.safe_dump
    Path(name).write_text(content if isinstance(content, str) else as_text(content))


def bare(items):
    return [{key: value for key, value in item.items() if key != "kind"} for item in items]


def listed(kind, items):
    return {"kind": f"{kind}List", "metadata": {}, "items": bare(items)}


@pytest.mark.parametrize("suffix", ["json", "yaml"])
def test_the_folder_of_cluster_info_dump(doctor, suffix):
    write(f"out/nodes.{suffix}", listed("Node", NODES))
    write(f"out/kube-system/replicasets.{suffix}", listed("ReplicaSet", REPLICA_SETS))
    for namespace, pods in PODS.items():
        write(f"out/{namespace}/pods.{suffix}", listed("Pod", pods))
        write(f"out/{namespace}/services.{suffix}", listed("Service", [thing("Service", "s")]))
        write(f"out/{namespace}/some-pod/logs.txt", "{ not JSON")
    assert doctor("--from", "out") == doctor("--from", "whole.json")
    assert doctor("--from", "out", "--remove", MAIN).out.startswith("Yes")


@pytest.mark.parametrize("as_list", [listed, lambda kind, items: bare(items)], ids=["lists", "bare arrays"])
@pytest.mark.parametrize("given", ["unpacked", "unpacked/bundle", "unpacked/bundle/cluster-resources"])
def test_a_support_bundles_folder(doctor, given, as_list):
    root = "unpacked/bundle/cluster-resources"
    write("unpacked/bundle/analysis.json", "{ cut off")
    write(f"{root}/nodes.json", as_list("Node", NODES))
    write(f"{root}/replicasets/kube-system.json", as_list("ReplicaSet", REPLICA_SETS))
    write(f"{root}/groups.json", [{"name": "apps"}])
    write(f"{root}/custom-resource-definitions.json", {"items": bare([thing("Definition", "d")])})
    write(f"{root}/pvs-errors.json", ["forbidden"])
    write(f"{root}/auth-cani-list/default.json", "{ cut off")
    for namespace, pods in PODS.items():
        write(f"{root}/pods/{namespace}.json", as_list("Pod", pods))
    assert doctor("--from", given) == doctor("--from", "whole.json")


def test_a_folder_of_dumps_may_hold_other_things_but_no_damaged_one(doctor):
    write("pools.json", [gcloud_pool("db")])
    write("deeper/other-cluster.json", dump(node("stranger")))
    assert doctor("--from", ".") == doctor("--from", "whole.json")
    write("pods.json", "error: You must be logged in to the server")
    assert "pods.json is not a dump" in doctor("--from", ".").err
    Path("pods.json").unlink()
    write("more.json", '{"items": [')
    assert "more.json is cut off" in doctor("--from", ".").err


def cluster(name, *pools, **fields):
    link = f"https://container.googleapis.com/v1/projects/acme/locations/us-central1/clusters/{name}"
    return {"name": name, "location": "us-central1", "selfLink": link, "nodePools": list(pools), **fields}


DB, MAIN_POOL = gcloud_pool("db-0a1b2c3", labels={"gke-zero/pool": "db"}), gcloud_pool("main")
ITS_GROUP = {"instanceGroupUrls": ["https://x/zones/z/instanceGroupManagers/gke-prod-main-00000000-grp"]}
DESCRIPTIONS = {
    "node-pools list as YAML": "---\n" + yaml.safe_dump_all([MAIN_POOL, DB]),
    "clusters describe": yaml.safe_dump(cluster("prod", MAIN_POOL, DB)),
    "clusters list as YAML": yaml.safe_dump_all([cluster("dev", MAIN_POOL), cluster("prod", DB)]),
    "clusters list, by name": json.dumps([cluster("dev", MAIN_POOL), cluster("prod", DB)]),
    "clusters list, by group": json.dumps([cluster("prod", MAIN_POOL), cluster("new", MAIN_POOL | ITS_GROUP, DB)]),
    "the API's own list": json.dumps({"clusters": [cluster("prod", DB)]}),
    "a stack file": "config:\n  location: us-central1-a\n  pools: {db: {machineType: e2-standard-4, maxNodes: 2}}\n",
}


@pytest.mark.parametrize("text", DESCRIPTIONS.values(), ids=DESCRIPTIONS)
def test_every_description_of_pools_from_a_file_or_a_pipe(doctor, text):
    write("waiting.json", dump(*NODES, WAITING | {"spec": WAITING["spec"] | {"tolerations": [{"operator": "Exists"}]}}))
    write("described", text)
    source, sink = os.pipe()
    with os.fdopen(sink, "w") as writer:
        writer.write(text)
    with os.fdopen(source):
        for given in ("described", "-", f"/dev/fd/{source}"):
            out = doctor("--from", "waiting.json", "--pools", given, stdin=text.encode()).out
            assert "It fits a new node of db and should wake it" in out


def test_a_mistake_in_a_piped_stack_file_has_its_line(doctor):
    text = b"config:\n  location: us-central1-a\n  pool: {}\n"
    assert "Standard input:3" in doctor("--from", "whole.json", "--pools", "-", stdin=text).err


def test_a_list_of_clusters_that_lacks_this_one(doctor):
    write("clusters.json", [cluster("dev", DB), cluster("test", DB)])
    status, _, err = doctor("--from", "whole.json", "--pools", "clusters.json")
    assert (status, "lists 2 clusters (dev, test)" in err) == (2, True)


def test_a_description_names_the_cluster_in_what_is_printed(doctor):
    write("prod.yaml", cluster("prod", MAIN_POOL))
    write("stuck.json", dump(*NODES, *PODS["kube-system"]))
    out = doctor("--from", "stuck.json", "--pools", "prod.yaml").out
    assert "gke-zero:location: us-central1\n" in out
    assert "update apps --cluster=prod --location=us-central1 " in out


LONG = "notebooks-with-large-memory"
OURS = [
    node("gke-zero-1a2b3c4-system-5d6e7f8-00000000-s1", "system-5d6e7f8", labels={"gke-zero/pool": "system"}),
    WAITING,
    autoscaler_status(
        group("gke-zero-1a2b3c4-system-5d6e7f8-00000000", 1, 1, 3),
        group("gke-zero-1a2b3c4-db-9f8e7d6-11111111", 0, 0, 2),
        group(f"gke-zero-1a2b3c4-{LONG[:20]}-22222222", 0, 0, 2),
    ),
]


def stack(*names, machine="e2-standard-4", location="us-central1-a", most=2, **settings):
    pools = {name: {"machineType": machine, "maxNodes": most} for name in names}
    return {"config": {"location": location, "pools": pools, **settings}}


FOLDERS = {
    "no stack": ({}, ["db", "system"], "Cannot tell"),
    "one stack": ({"dev": stack("db", LONG, "not-yet-made")}, ["db", LONG, "system"], "does not tolerate"),
    "the better of two": (
        {"dev": stack("db", "web", machine="e2-standard-2"), "prod": stack("db", LONG), "broken": {"config": 3}},
        ["db", LONG, "system"],
        "but it does not tolerate the taint gke-zero/pool=db:NoSchedule.",
    ),
    "two that differ": (
        {"dev": stack("db", LONG), "prod": stack("db", LONG, machine="e2-standard-8")},
        ["db", LONG, "system"],
        "Cannot tell",
    ),
    "the one with these limits": (
        {"dev": stack("db", LONG), "prod": stack("db", LONG, most=9)},
        ["db", LONG, "system"],
        "does not tolerate",
    ),
    "the one with these zones": (
        {"dev": stack("db", LONG), "prod": stack("db", LONG, location="us-central1", machine="e2-standard-8")},
        ["db", LONG, "system"],
        "does not tolerate",
    ),
    "another region's": ({"eu": stack("db", LONG, location="europe-west4-a")}, ["db", "system"], "Cannot tell"),
    "another cluster's": ({"dev": stack("db", LONG, name="other")}, ["db", "system"], "Cannot tell"),
}


@pytest.mark.parametrize(("stacks", "pools", "phrase"), FOLDERS.values(), ids=FOLDERS)
def test_in_a_stacks_folder_pools_at_zero_go_by_their_own_names(doctor, stacks, pools, phrase):
    write("ours.json", dump(*OURS))
    for name, content in stacks.items():
        write(f"Pulumi.{name}.yaml", content)
    report = json.loads(doctor("--from", "ours.json", "--json").out)
    assert sorted(pool["name"] for pool in report["pools"]) == pools
    assert phrase in report["pending"][0]["message"]
    assert ["were read from Pulumi." in each["message"] for each in report["advice"]] == [True] * (LONG in pools)


def test_a_limit_that_zones_share_is_not_shown_as_each_zones_own(doctor):
    zones = [group(f"gke-zero-1a2b3c4-db-9f8e7d6-1111111{z}", 0, 0, 2, f"us-central1-{z}") for z in "abc"]
    write("ours.json", dump(OURS[0], autoscaler_status(*zones)))
    assert "db: 0 nodes (0 to 2 in each of 3 zones)." in doctor("--from", "ours.json").out
    write("Pulumi.prod.yaml", stack("db", location="us-central1"))
    assert "db: 0 nodes (0 to 2 in each of 3 zones, and at most 2 in all)." in doctor("--from", "ours.json").out
