"""What `import` leaves out of a stack file, and what becomes of it on the pool."""

import json
from pathlib import Path

import pytest

from components.gke.provider_fields import field_at, merged, nested, provider_fields
from components.nodepool.cluster import ClusterFacts
from components.nodepool.credentials import METADATA, REGISTRY_HOSTS
from components.nodepool.provider import from_description
from components.plan.stack import plan_stack_file
from tests.mocks import POOL, run_cluster
from tests.their_pools import PASSWORD, REGISTRY, ZONES, described_cluster, described_pool, facts_of
from tests.unit.commands.test_import import EXISTING, LOOKUP, MAIN, TAINT, as_looked_up, imported
from tests.unit.plans import plan, problems

IMAGE = "nodeConfig.nodeImageConfigs"
GKES_IMAGE = {"image": "gke-1356-gke1250000-cos-125-19216-395-109-c-pre", "imageProject": "gke-node-images"}


def pool_with(**config):
    return described_pool("p", config={"taints": [TAINT], **config})


def registries(*hosts):
    return {"containerdConfig": {"registryHosts": [*hosts]}}


def stack(pool, overrides=None):
    """Adopts the pool as `import` wrote it, with these overrides too, by path."""
    settings = imported(pool)["p"]
    scopes = {"nodeConfig.oauthScopes": settings["overrides"]["nodeConfig"]["oauthScopes"]}
    settings |= {"overrides": nested(scopes | overrides)} if overrides else {}
    return {"found": facts_of(MAIN, pool), "existing": EXISTING, "pools": {"p": settings}}


def planned(pool, overrides=None):
    return plan(**stack(pool, overrides)).planned["p"]


CREDENTIALS = [
    (METADATA, {"metadata": {"any-key": PASSWORD}}),
    (REGISTRY_HOSTS, registries(REGISTRY)),
    (REGISTRY_HOSTS, registries({"server": "r.io", "hosts": [{"host": f"https://me:{PASSWORD}@m.io"}]})),
    (REGISTRY_HOSTS, registries({"server": "r.io", "hosts": [{"host": f"https://m.io/{PASSWORD}/v2"}]})),
    (REGISTRY_HOSTS, registries({"server": f"r.io?token={PASSWORD}"})),
]


@pytest.mark.parametrize(("path", "config"), CREDENTIALS)
def test_a_credential_stays_on_the_pool_and_out_of_the_file(gke_zero, path, config):
    pool = pool_with(**config)
    result = gke_zero("import", stdin=json.dumps(described_cluster(MAIN, pool)))
    assert PASSWORD not in result.out + result.err
    assert f"# Left out of p, and kept on the pool: {path}, which may hold credentials." in result.out
    live = field_at(from_description(pool), path)
    assert field_at(planned(pool).inputs, path) == live
    assert planned(pool, {path: live}) == planned(pool)  # As 1.1.0 wrote it.


@pytest.mark.parametrize(("path", "written"), [(METADATA, {"a": "b"}), (REGISTRY_HOSTS, [{"server": "other.io"}])])
def test_a_refusal_does_not_print_the_live_credential(path, written):
    (problem,) = problems(**stack(pool_with(metadata={"key": PASSWORD}, **registries(REGISTRY)), {path: written}))
    assert problem.startswith(f"pools.p.overrides.{path}: p differs here")
    assert "Remove it" in problem
    assert PASSWORD not in problem


def test_an_empty_list_removes_the_registries():
    ours = pool_with(labels={"gke-zero/pool": "p"}, **registries(REGISTRY))
    assert field_at(planned(ours, {REGISTRY_HOSTS: []}).inputs, REGISTRY_HOSTS) == []


def test_a_plain_mirror_is_written():
    mirror = {"server": "docker.io", "hosts": [{"host": "https://mirror.example.com:5000"}]}
    assert field_at(imported(pool_with(**registries(mirror)))["p"]["overrides"], REGISTRY_HOSTS) == [mirror]


def test_pulumi_gets_the_credential_as_a_secret():
    pool = described_pool("main-pool", autoscaling={"minNodeCount": 1}, config={"metadata": {"key": PASSWORD}})
    settings = {"location": ZONES[0], "existing": {"cluster": "prod"}, "systemPool": imported(pool)["main-pool"]}
    lookup = LOOKUP | {"nodePools": [as_looked_up(from_description(pool))]}
    made = run_cluster({**settings, "systemWorkloads": {"pin": False, "budget": False}}, getCluster=lookup)
    (sent,) = made.of(POOL)
    config = sent.request.object["nodeConfig"]
    assert config["metadata"]["value"]["key"] == PASSWORD  # Inside a secret's envelope.
    assert config["machineType"] == "e2-standard-4"


def test_every_map_of_the_provider_has_been_judged_for_credentials():
    def maps(shape, path):
        if isinstance(shape, dict):
            return {found for name, inner in shape.items() for found in maps(inner, (*path, name))}
        return maps(shape[0], path) if isinstance(shape, list) else {".".join(path)} if shape == "map" else set()

    harmless = {f"nodeConfig.{each}" for each in ("labels", "resourceLabels", "resourceManagerTags")}
    assert maps(provider_fields("pool"), ()) == {METADATA, "nodeConfig.linuxNodeConfig.sysctls", *harmless}


@pytest.mark.parametrize("field", ["labels", "resourceLabels"])
def test_a_label_that_pulumi_would_decrypt_stays_on_the_pool(gke_zero, field):
    pool = pool_with(**{field: {"secure": "high"}})
    Path("Pulumi.prod.yaml").write_text(gke_zero("import", stdin=json.dumps(described_cluster(MAIN, pool))).out)
    assert "the label secure" in Path("Pulumi.prod.yaml").read_text()
    assert not any("encrypted" in each for each in plan_stack_file(Path("Pulumi.prod.yaml")).not_checked)
    assert field not in imported(pool)["p"]
    assert planned(pool).inputs["nodeConfig"][field]["secure"] == "high"


def test_the_image_that_gke_chose_is_left_to_it():
    pool = pool_with(nodeImageConfig=GKES_IMAGE)
    assert field_at(imported(pool)["p"]["overrides"], IMAGE) is None
    assert field_at(planned(pool).inputs, IMAGE) is None
    before_an_upgrade = {IMAGE: [{**GKES_IMAGE, "image": "gke-1341-gke1000-cos-121-c-pre"}]}  # As 1.1.0 wrote it.
    assert planned(pool, before_an_upgrade) == planned(pool)


@pytest.mark.parametrize(
    ("kind", "image"),
    [("CUSTOM_CONTAINERD", GKES_IMAGE), ("COS_CONTAINERD", {"image": "hardened", "imageProject": "acme-gke"})],
)
def test_a_custom_image_stays(kind, image):
    pool = pool_with(imageType=kind, nodeImageConfig=image)
    assert field_at(imported(pool)["p"]["overrides"], IMAGE) == [image]
    assert field_at(planned(pool).inputs, IMAGE) == [image]


@pytest.mark.parametrize("kind", [{"config": {"flexStart": True}}, {"queuedProvisioning": {"enabled": True}}])
def test_short_lived_upgrades_are_left_to_gke(kind):
    pool = described_pool("p", upgradeSettings={"strategy": "SHORT_LIVED", "maxSurge": 2}, **kind)
    assert "upgradeSettings" not in imported(pool)["p"]["overrides"]
    assert "upgradeSettings" not in planned(pool).inputs
    assert planned(pool, {"upgradeSettings": {"strategy": "SHORT_LIVED", "maxSurge": 2}}) == planned(pool)


def test_gvisors_label_is_not_sent_back():
    pool = pool_with(sandboxConfig={"type": "GVISOR"}, labels={"sandbox.gke.io/runtime": "gvisor", "a": "b"})
    assert planned(pool).inputs["nodeConfig"]["labels"] == {"a": "b", "gke-zero/pool": "p"}


@pytest.mark.parametrize(
    ("block", "field"), [("taintConfig", "architectureTaintBehavior"), ("hostMaintenancePolicy", "maintenanceInterval")]
)
def test_a_block_without_its_required_field_is_neither_sent_nor_removed(block, field):
    made = with_empty_block(block, field)
    assert block not in made.inputs["nodeConfig"]
    assert f"nodeConfig.{block}" in made.ignore_changes


def test_such_a_block_can_still_be_set():
    wanted = {"nodeConfig.taintConfig.architectureTaintBehavior": "NONE"}
    made = with_empty_block("taintConfig", "architectureTaintBehavior", wanted)
    assert made.inputs["nodeConfig"]["taintConfig"] == {"architectureTaintBehavior": "NONE"}
    assert "nodeConfig.taintConfig" not in made.ignore_changes


def with_empty_block(block, field, overrides=None):
    """A lookup gives each field of an empty block as its zero."""
    pool = pool_with(labels={"gke-zero/pool": "p"})
    looked_up = merged(from_description(pool), {"nodeConfig": {block: {field: ""}}})
    found = ClusterFacts.from_provider({"location": ZONES[0], "nodePools": [from_description(MAIN), looked_up]})
    return plan(**stack(pool, overrides) | {"found": found}).planned["p"]


def test_a_run_duration_that_gke_fills_in_replaces_no_new_pool():
    flex = {"machineType": "g2-standard-4", "maxNodes": 1, "flexStart": True}
    made = plan(pools={"a": flex, "b": {**flex, "overrides": {"nodeConfig": {"maxRunDuration": "3600s"}}}})
    assert [made.planned[name].ignore_changes for name in "ab"] == [("nodeConfig.maxRunDuration",), ()]
