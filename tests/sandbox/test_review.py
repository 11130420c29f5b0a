"""`gke-zero review` on previews from the real engine. Each pool carries one kind of change."""

import json
import sys

import pytest

from .helpers import ACCOUNT, adopt, their_cluster, their_pool

SECRET = "hunter2-in-metadata"
PLAIN_POOL = f"""
import pulumi_gcp as gcp

edited = "web" in cluster.pools
gcp.container.NodePool(
    "plain",
    cluster=cluster.name,
    location="us-central1-a",
    node_count=0 if edited else 1,
    node_config={{
        "machine_type": "e2-medium",
        "labels": {{"owner": pulumi.Output.secret("{SECRET}" + str(edited))}},
        "taints": [{{"key": "plain", "value": "true", "effect": "NO_SCHEDULE"}}],
    }},
)
"""
BEFORE = {
    "gpu": {"machineType": "g2-standard-4", "maxNodes": 4},
    "db": {"machineType": "n2-standard-4", "maxNodes": 2},
    "batch": {"machineType": "n2-standard-4", "maxNodes": 2, "labels": {"tier": "gold"}},
    "old": {"machineType": "n2-standard-4", "maxNodes": 2},
}
AFTER = {
    "gpu": BEFORE["gpu"] | {"spot": True},
    "db": BEFORE["db"] | {"machineType": "n2-highmem-4"},
    "batch": BEFORE["batch"] | {"labels": {}, "taints": ["team=ml:NoSchedule"], "maxNodes": 3},
    "web": {"machineType": "e2-standard-2", "maxNodes": 1},
}
UNPIN = json.dumps({"spec": {"template": {"spec": {"nodeSelector": {"gke-zero/pool": None}}}}})
DISRUPTIONS = [
    ("pool-deleted", "old", ["pools.old"]),
    ("pool-replaced", "gpu", ["pools.gpu.spot"]),
    ("nodes-recreated", "db", ["pools.db.machineType"]),
    ("nodes-removed", "plain", ["nodeCount"]),
    ("pods-shut-out", "batch", ["pools.batch.labels.tier"]),
    ("pods-shut-out", "batch", ["pools.batch.taints"]),
    ("pods-shut-out", "plain", ["nodeConfig.labels.owner"]),
    ("system-pods-restart", "kube-system/event-exporter-gke", ["systemWorkloads"]),
    ("system-pods-restart", "kube-system/kube-dns", []),
]
PLAIN_NODE = 0.0335057 * 730 + 10
NAT_A_NODE = 0.0014 * 730


def review(stack, *pulumi_arguments, status):
    """Its JSON, after checking the exit status and that no secret is printed."""
    printed = stack.pulumi(*pulumi_arguments, "--json", check=False).stdout
    (stack.folder / "preview.json").write_text(printed)
    result = stack.run(sys.executable, "-m", "components.commands", "review", "--json", "preview.json", check=False)
    assert result.status == status, result.output
    assert SECRET not in result.output
    return json.loads(result.stdout)


def listed(found, *, disruptive=True):
    return [
        (change["kind"], change["name"], [cause["setting"] for cause in change["causes"]])
        for change in found["changes"]
        if change["disruptive"] is disruptive
    ]


def test_each_kind_of_change(stack):
    with (stack.folder / "__main__.py").open("a") as program:
        program.write(PLAIN_POOL)
    stack.configure(pools=BEFORE, nodeServiceAccount=ACCOUNT)
    review(stack, "preview", status=0)
    stack.up()
    deployed = stack.outputs()

    stack.configure(pools=AFTER, systemWorkloads={"exclude": ["event-exporter-gke"]})
    stack.run("kubectl", "patch", "-n", "kube-system", "deployment/kube-dns", "--type=merge", "-p", UNPIN)
    mixed = review(stack, "preview", "--show-sames", status=1)
    assert listed(mixed) == DISRUPTIONS
    assert ("harmless", "batch", ["pools.batch.maxNodes"]) in listed(mixed, disruptive=False)

    # The stack's outputs and `check` know nothing of the plain pool, which ends at zero nodes.
    checked = json.loads(
        stack.run(sys.executable, "-m", "components.commands", "check", "--json", stack.file.name).stdout
    )
    for figure in ("monthlyMin", "monthlyMax"):
        assert mixed[figure]["before"] == pytest.approx(deployed[figure] + PLAIN_NODE + NAT_A_NODE, abs=0.02)
        assert mixed[figure]["after"] == pytest.approx(checked[figure], abs=0.02)

    terse = review(stack, "preview", "--refresh", "--show-replacement-steps", status=1)
    assert listed(terse) == DISRUPTIONS
    assert terse["monthlyMin"] == {
        "before": None,
        "after": None,
        "change": pytest.approx(-PLAIN_NODE, abs=0.02),
    }

    stack.configure(pools=BEFORE, systemWorkloads=None, authorizedNetworks=["0.0.0.0/0"])
    opened = review(stack, "preview", status=1)
    assert [each for each in listed(opened) if each[1] == "zero"] == [
        ("security-weakened", "zero", ["authorizedNetworks"])
    ]

    stack.configure(authorizedNetworks=None, networkPolicy="calico", network={"podCidr": "10.32.0.0/12"})
    new_cluster = listed(review(stack, "preview", status=1))
    assert new_cluster[0] == ("cluster-replaced", "zero", ["networkPolicy"])
    assert ("pool-replaced", "system", ["networkPolicy"]) in new_cluster
    assert new_cluster[-1] == ("network-interrupted", "zero", ["network"])

    destroyed = review(stack, "destroy", "--preview-only", status=1)
    assert listed(destroyed)[0] == ("cluster-deleted", "zero", [])
    assert destroyed["monthlyMax"]["after"] == 0

    stack.configure(maxMonthlyCost=10)
    failed = review(stack, "preview", status=2)
    assert (failed["failed"], failed["disruptive"]) == (True, None)
    assert "maxMonthlyCost" in failed["errors"][0]


def test_zones_adoptions_and_guards_on_an_existing_cluster(stack, google):
    def entry(name, **more):
        return {"adopt": name, "machineType": "e2-standard-2", "minNodes": 0, "maxNodes": 9, **more}

    theirs = (their_pool(name, 0, 3) for name in ("db", "web", "old", "new"))
    their_cluster(google, their_pool("main-pool", 1, 3), *theirs, location="us-central1")
    pools = {"db": entry("db"), "web": entry("web"), "batch": entry("old")}
    unpinned = {"pin": False, "budget": False}
    adopt(stack, None, location="us-central1", pools=pools, deletionProtection=True, systemWorkloads=unpinned)
    review(stack, "preview", status=0)
    stack.up()

    replaced = review(stack, "preview", "--replace", "**PoolGuard::zero-system", status=0)
    assert listed(replaced, disruptive=False) == [("harmless", "zero-system", [])]
    stack.up("--replace", "**PoolGuard::zero-system")
    assert {node.spec.unschedulable for node in google.cluster.nodes_of("system")} == {False}

    pools = {"db": entry("db", zones=["us-central1-a"]), "web": entry("web", maxNodes=12), "batch": entry("new")}
    stack.configure(pools=pools, deletionProtection=False)
    for options in ([], ["--show-sames", "--show-replacement-steps"]):
        edited = review(stack, "preview", *options, status=1)
        assert listed(edited) == [
            ("nodes-removed", "db", ["pools.db.zones"]),
            ("security-weakened", "zero", ["deletionProtection"]),
        ]
        causes = {(each["setting"], each["before"], each["after"]) for c in edited["changes"] for each in c["causes"]}
        assert {("pools.web.maxNodes", "9", "12"), ("pools.batch.adopt", "old", "new")} <= causes
