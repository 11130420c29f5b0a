"""`gke-zero import`, and the plans of the pools that it adopts."""

import json
from pathlib import Path
from unittest.mock import ANY

import pulumi
import pytest
import yaml

from components import WorkloadPool
from components.commands.importing.stack_file import import_cluster
from components.nodepool.leaves import are_alike, leaves_of
from components.nodepool.provider import from_description
from components.plan.stack import plan_stack_file
from components.settings.pulumi_yaml import from_yaml
from tests.mocks import POOL, run, run_cluster
from tests.their_pools import ZONES, described_cluster, described_pool, facts_of, random_pools
from tests.unit.plans import plan, problems, warnings

MAIN = described_pool("main-pool", autoscaling={"minNodeCount": 1})
TAINT = {"key": "team", "value": "ml", "effect": "NO_SCHEDULE"}
DB = described_pool("db-pool", config={"tags": ["db"], "labels": {"tier": "gold"}, "taints": [TAINT], "diskSizeGb": 50})
EXISTING = {"cluster": "prod", "systemPool": "main-pool"}


def imported(*pools):
    """The settings that `import` writes for each pool, the system pool included."""
    config = import_cluster(described_cluster(*pools), "the file").config
    system = config.get("gke-zero:systemPool")
    return config["gke-zero:pools"] | ({system["adopt"]: system} if system else {})


def stack_of(*pools, **cluster):
    """The settings of the whole file, as Pulumi reads them."""
    config = from_yaml(str(import_cluster(described_cluster(*pools, **cluster), "the file")), "the file").data()
    return {key.partition(":")[2]: value for key, value in config["config"].items() if key != "gcp:project"}


def db(pool=DB, **edits):
    """A stack that adopts db-pool as `import` wrote it, with edits. None removes a setting."""
    settings = {key: value for key, value in (imported(pool)["db-pool"] | edits).items() if value is not None}
    return {"found": facts_of(MAIN, pool), "existing": EXISTING, "pools": {"db-pool": settings}}


def labelled(pool):
    return {**pool, "config": {**pool["config"], "labels": {**pool["config"]["labels"], "gke-zero/pool": "db-pool"}}}


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
def test_it_prints_a_stack_file_without_defaults(gke_zero, write):
    auto = described_pool("nap-e2-abc", autoscaling={"autoprovisioned": True})
    result = gke_zero("import", stdin=write(described_cluster(DB, MAIN, auto)))
    scopes = {"oauthScopes": ["https://www.googleapis.com/auth/cloud-platform"]}
    size = {"machineType": "e2-standard-4", "maxNodes": 10}
    assert yaml.safe_load(result.out)["config"] == {
        "gcp:project": "my-project",
        "gke-zero:location": ZONES[0],
        "gke-zero:existing": {"cluster": "prod"},
        "gke-zero:systemPool": {"adopt": "main-pool", **size, "minNodes": 1, "overrides": {"nodeConfig": scopes}},
        "gke-zero:pools": {
            "db-pool": {
                "adopt": "db-pool",
                **size,
                "diskSizeGb": 50,
                "labels": {"tier": "gold"},
                "taints": ["team=ml:NoSchedule"],
                "overrides": {"nodeConfig": {**scopes, "tags": ["db"]}},
            },
        },
    }
    assert "Skipped nap-e2-abc: auto-provisioning made it" in result.err
    Path("Pulumi.prod.yaml").write_text(result.out)
    assert plan_stack_file(Path("Pulumi.prod.yaml")).adopted == {"db-pool": "db-pool", "main-pool": "system"}


def test_one_cluster_of_a_list_is_chosen_by_name(gke_zero):
    both = json.dumps([described_cluster(MAIN), described_cluster(MAIN, name="dev")])
    assert "cluster: dev" in gke_zero("import", "--cluster", "dev", stdin=both).out
    assert "Choose one with --cluster" in gke_zero("import", stdin=both).err
    assert "Did you mean prod?" in gke_zero("import", "--cluster", "prd", stdin=both).err


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([MAIN], "describes pools. Give the whole cluster"),
        ([], "lists no cluster"),
        (described_cluster(autopilot={"enabled": True}), "is an Autopilot cluster"),
        ({"name": "prod", "location": ZONES[0]}, "'nodePools' is missing"),
        (described_cluster(described_pool("p", config={"spot": "yes"})), "spot is not a boolean"),
        (described_cluster(MAIN, location="Mars"), "is not a zone or a region"),
    ],
)
def test_anything_else_is_refused(gke_zero, given, message):
    result = gke_zero("import", stdin=json.dumps(given))
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_a_pool_gets_a_key_that_a_stack_can_have():
    long = "a" * 40
    assert list(imported(described_pool("system"), described_pool(long))) == ["system-pool", f"{'a' * 27}-pool"]


@pytest.mark.parametrize("seed", range(8))
def test_any_pool_is_taken_over_as_it_is_but_for_our_label(seed):
    pools = [MAIN, *random_pools(seed, 20)]
    made = plan(found=facts_of(*pools), **stack_of(*pools))
    for pool in pools:
        name = made.adopted[pool["name"]]
        planned, live = made.planned[name], leaves_of(from_description(pool))
        assert (planned.takeover.refusals, planned.takeover.keeps_taints) == ((), True)
        sent = leaves_of(planned.inputs)
        assert sent.pop("nodeConfig.labels") == {**live.get("nodeConfig.labels", {}), "gke-zero/pool": name}
        differing = {path for path, value in sent.items() if not are_alike(path, value, live.get(path))}
        assert differing <= {"nodeConfig.taints", "nodeConfig.resourceLabels"}  # GKE's own are left out.


@pytest.mark.parametrize("seed", range(4))
def test_whichever_pool_is_chosen_for_the_system_pods_passes_check_and_a_first_up(seed):
    chosen = 0
    for pool in random_pools(seed, 30):
        pool["initialNodeCount"] = 1
        settings = stack_of(pool)
        chosen += "systemPool" in settings
        for found in (None, facts_of(pool)):
            made = plan(found=found, **settings)
            assert list(made.adopted) == [pool["name"]]
            assert not made.planned[made.adopted[pool["name"]]].takeover.refusals
    assert chosen > 5


MANAGED = {"key": "components.gke.io/gke-managed-components", "value": "true", "effect": "NO_SCHEDULE"}
FIXED = {"autoscaling": None, "initialNodeCount": 2}


@pytest.mark.parametrize(
    ("pools", "cluster", "chosen"),
    [
        ({"a": FIXED}, {}, "a"),
        ({"a": {}, "b": {"config": {"taints": [TAINT]}}}, {}, "a"),  # From zero, but kube-dns has nowhere else.
        ({"a": {}, "b": {}}, {}, None),  # Either may be empty.
        ({"a": {}, "b": FIXED}, {}, "b"),
        ({"a": {"config": {"spot": True}}}, {}, None),  # DNS is never moved onto Spot nodes.
        ({"a": {}, "b": {**FIXED, "config": {"spot": True}}}, {}, None),
        ({"a": {**FIXED, "config": {"taints": [MANAGED]}}}, {}, "a"),
        ({"a": {**FIXED, "config": {"taints": [MANAGED]}}}, {"networkPolicy": {"enabled": True}}, None),
        ({"main": {**FIXED, "config": {"flexStart": True}}, "b": FIXED}, {}, "b"),
        ({"main": FIXED, "b": {**FIXED, "config": {"labels": {"gke-zero/pool": "system"}}}}, {}, "b"),
    ],
)
def test_the_choice_of_a_system_pool(pools, cluster, chosen):
    described = [described_pool(name, **fields) for name, fields in pools.items()]
    settings = stack_of(*described, **cluster)
    assert settings.get("systemPool", {}).get("adopt") == chosen
    assert settings["pools"].keys() == pools.keys() - {chosen}
    for found in (None, facts_of(*described, **cluster)):
        assert plan(found=found, **settings).their_system_pool == chosen


def test_a_cluster_with_no_pools_gets_a_system_pool():
    cluster = {"name": "prod", "location": ZONES[0], "currentMasterVersion": "1.35.3-gke.1943000"}
    assert "`up` adds a small one" in str(import_cluster(cluster, "the file"))


def test_a_gpu_pool_that_gke_never_tainted_is_pointed_out():
    gpus = {
        "machineType": "n1-standard-4",
        "accelerators": [{"acceleratorType": "nvidia-tesla-t4", "acceleratorCount": 1}],
    }
    notes = import_cluster(described_cluster(described_pool("first", config=gpus)), "the file").notes
    assert notes[0].startswith("first lacks the taint nvidia.com/gpu")


@pytest.mark.parametrize(
    ("edit", "refusal"),
    [
        ({"machineType": "e2-standard-8"}, 'would recreate every node. Write machineType: "e2-standard-4"'),
        ({"overrides": None}, "overrides.nodeConfig.tags: db-pool differs here, so taking it over would drop"),
        ({"overrides": None}, 'Write tags: ["db"]'),
        ({"labels": None}, 'would drop what it has. Write labels: {"tier": "gold"}'),
        ({"taints": None}, 'Write taints: ["team=ml:NoSchedule"]'),
        ({"maxNodes": 3}, "Write maxNodes: 10 as its only limits"),
        ({"spot": True}, "only a replacement could change that. Remove it"),
        ({"adopt": "db-pol"}, "the cluster has no pool db-pol. Did you mean db-pool?"),
    ],
)
def test_a_take_over_that_would_change_the_pool_is_refused(edit, refusal):
    assert refusal in "\n".join(problems(**db(**edit)))


def test_a_take_over_may_add_labels_and_taints():
    made = plan(**db(taints=["team=ml:NoSchedule", "db:NoSchedule"], labels={"tier": "gold", "new": "x"}))
    assert made.planned["db-pool"].ignore_changes == ()
    assert [each["key"] for each in made.placements["db-pool"].tolerations] == ["team", "db"]


def test_once_it_is_ours_it_can_be_edited_but_not_replaced():
    ours = labelled(DB)
    edited = plan(**db(ours, maxNodes=3, machineType="e2-standard-8", labels=None)).planned["db-pool"]
    assert (edited.spec.max_nodes, edited.spec.machine_type) == (3, "e2-standard-8")
    assert edited.inputs["nodeConfig"]["labels"] == {"gke-zero/pool": "db-pool"}
    assert edited.takeover.refusals  # For a stack that is new to it.
    (problem,) = problems(**db(ours, spot=True))
    assert problem.endswith("add a new pool, move the work there, and then drop this one.")


def test_a_pool_that_a_stack_made_is_not_adopted_by_another():
    ours = described_pool("zero-db-1a2b3c4", config={"labels": {"gke-zero/pool": "db"}})
    assert imported(MAIN, ours).keys() == {"main-pool"}
    settings = {"adopt": ours["name"], "machineType": "e2-standard-4", "maxNodes": 10}
    takeover = plan(found=facts_of(MAIN, ours), existing=EXISTING, pools={"db": settings}).planned["db"].takeover
    assert "gke-zero made zero-db-1a2b3c4" in takeover.refusals[0].message


def test_wrong_uses_of_adopt():
    pool = {"machineType": "e2-standard-4", "maxNodes": 10}
    assert "a new cluster has no pool to take over" in problems(pools={"a": {**pool, "adopt": "x"}})[0]
    assert "a adopts x too" in problems(existing=EXISTING, pools={key: {**pool, "adopt": "x"} for key in "ab"})[0]
    assert "only for a pool that you adopt" in problems(pools={"a": {"machineType": "e2-medium", "fixedNodes": 1}})[0]
    assert "cannot go with minNodes or maxNodes" in problems(pools={"a": {**pool, "fixedNodes": 1}})[0]


def test_the_system_pool_cannot_be_tainted():
    settings = imported(MAIN)["main-pool"] | {"taints": ["a=b:NoSchedule"]}
    (problem,) = problems(found=facts_of(MAIN), existing=EXISTING, pools={"main-pool": settings})
    assert "system pods pinned to it would have nowhere to run" in problem


def test_a_new_pool_that_is_named_like_one_of_theirs_gets_a_warning():
    new = {"db-pool": {"machineType": "e2-standard-4", "maxNodes": 1}}
    assert "add adopt: db-pool" in warnings(found=facts_of(MAIN, DB), existing=EXISTING, pools=new)[0]


def as_looked_up(fields):
    """A lookup gives each block as a list of one."""
    return {
        f"{key.removesuffix('s')}s" if is_block else key: [as_looked_up(value)] if is_block else value
        for key, value in fields.items()
        for is_block in [isinstance(value, dict) and key != "metadata"]
    }


POOLS = [as_looked_up(from_description(MAIN))]
LOOKUP = {"name": "prod", "project": "my-project", "endpoint": "127.0.0.1:9", "nodePools": POOLS}


def test_an_adopted_system_pool_is_imported_kept_and_given_none_of_our_defaults():
    settings = {"location": ZONES[0], "existing": {"cluster": "prod"}, "systemPool": imported(MAIN)["main-pool"]}
    made = run_cluster({**settings, "systemWorkloads": {"pin": False, "budget": False}}, getCluster=LOOKUP)
    (pool,) = made.of(POOL)
    assert pool.request.importId == f"projects/my-project/locations/{ZONES[0]}/clusters/prod/nodePools/main-pool"
    assert pool.request.retainOnDelete
    assert {"serviceAccount", "taints"}.isdisjoint(pool.inputs["nodeConfig"])
    assert not [each for each in made.resources if each.type.endswith(("Account", "Service", "PoolGuard"))]


def test_a_pool_on_its_own_can_be_adopted_but_not_imported():
    args = {"cluster": "prod", "location": ZONES[0], **imported(MAIN)["main-pool"]}
    (pool,) = run(lambda: WorkloadPool("main", args), getCluster=LOOKUP).of(POOL)
    assert pool.inputs["name"] == "main-pool"
    assert pool.inputs["nodeConfig"]["labels"] == {"gke-zero/pool": "main", "gke-zero/adopted-by": ANY}
    with pytest.raises(pulumi.RunError, match="give it `adopt`"):
        run(lambda: WorkloadPool("main", args, pulumi.ResourceOptions(import_="x")))
    with pytest.raises(pulumi.RunError, match="as plain text"):
        run(lambda: WorkloadPool("main", {**args, "cluster": pulumi.Output.from_input("prod")}))
