"""Google's provider plans an edit of each cluster setting, offline: in the sandbox, each would need a cluster."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache

import pytest
from pydantic.alias_generators import to_camel

from components.commands.review.values import differences
from components.gke.replacement import Effect, effect
from components.settings import models
from sandbox.tools.dead_end import dead_end
from tests import mocks
from tests.provider import cases
from tests.provider.documented import documented
from tests.provider.tofu import RESOURCE_TYPES

pytestmark = pytest.mark.xdist_group("tofu")  # Or each worker would make the same plans.

KINDS = {mocks.CLUSTER: "cluster", mocks.POOL: "pool"}
NAMED_BY_PULUMI = ("gcp:container/", "gcp:compute/")
WORST_FIRST = ["Replaces the cluster", "Replaces the subnet", "Replaces pools", "Recreates nodes", "In place"]


@dataclass(frozen=True)
class Sent:
    type: str
    inputs: dict
    ignored: tuple = ()

    @property
    def key(self):
        """The same for the same inputs, so that the provider plans them only once."""
        return "r" + hashlib.sha256(json.dumps([self.type, self.inputs], sort_keys=True).encode()).hexdigest()[:12]

    def for_tofu(self, tofu):
        return RESOURCE_TYPES[self.type], tofu.translate(RESOURCE_TYPES[self.type], self.inputs)


def to_google(run):
    sent = {}
    for resource in run.resources:
        if resource.type.startswith("gcp:"):
            name = {"name": resource.name} if resource.type.startswith(NAMED_BY_PULUMI) else {}
            ignored = tuple(resource.request.ignoreChanges)
            sent[resource.type, resource.name] = Sent(resource.type, name | resource.inputs, ignored)
    return sent


@cache
def _sent_for(settings_json):
    return to_google(mocks.run_cluster(json.loads(settings_json), **cases.LOOKUPS))


def sent_for(settings):
    return _sent_for(json.dumps(settings))


def updates(before, after):
    """(old, new) for each resource whose inputs change, once ignoreChanges has been applied."""
    for name in before.keys() & after.keys():
        old, new = before[name], after[name]
        inputs = new.inputs | {field: old.inputs[field] for field in new.ignored if field in old.inputs}
        if inputs != old.inputs:
            yield old, Sent(new.type, inputs)


@pytest.fixture(scope="module", autouse=True)
def _no_auth_plugin(tofu, tmp_path_factory):
    """A real gke-gcloud-auth-plugin would sign in with whatever account this machine has."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(tmp_path_factory.mktemp("empty")))
        yield


@pytest.fixture(scope="module")
def edits():
    """By setting, the updates that editing it causes."""
    return {
        setting: list(updates(sent_for(cases.CLUSTER | old), sent_for(cases.CLUSTER | old | new)))
        for setting, (old, new) in cases.CLUSTER_EDITS.items()
    }


@pytest.fixture(scope="module")
def created(tofu, edits):
    stacks = [
        *(sent_for(cases.CLUSTER | other) for other in cases.OTHER_CLUSTERS.values()),
        *(sent_for(cases.CLUSTER | old | new) for old, new in cases.CLUSTER_EDITS.values()),
    ]
    assert all(any(sent.type == mocks.POOL for sent in stack.values()) for stack in stacks)
    old_sides = [old for pairs in edits.values() for old, _ in pairs]
    # `updated` plans these.
    new_sides = {new.key for pairs in edits.values() for _, new in pairs}
    everything = [sent for stack in stacks for sent in stack.values() if sent.key not in new_sides] + old_sides
    return tofu.plan({sent.key: sent.for_tofu(tofu) for sent in everything})


@pytest.fixture(scope="module")
def updated(tofu, edits, created):
    """By the keys of an update's two sides, the provider's plan for it."""
    assert created.errors == []
    pairs = {old.key + new.key: (old, new) for pairs in edits.values() for old, new in pairs}
    state = {key: (RESOURCE_TYPES[old.type], created.changes[old.key]["after"]) for key, (old, _) in pairs.items()}
    plan = tofu.plan({key: new.for_tofu(tofu) for key, (_, new) in pairs.items()}, state)
    assert plan.errors == []
    return plan.changes


def test_the_provider_accepts_every_setting(created, updated):
    assert updated
    assert {tuple(change["actions"]) for change in created.changes.values()} == {("create",)}


def test_the_provider_asks_our_port_for_metadata_and_rejects_a_wrong_input(tofu):
    dead_end().asked.clear()
    pool = sent_for(cases.CLUSTER)[mocks.POOL, "zero-system"]
    assert not tofu.plan({"right": pool.for_tofu(tofu)}).errors
    assert "/computeMetadata/v1/project/project-id" in dead_end().asked
    wrong = Sent(mocks.POOL, pool.inputs | {"nodeConfig": {"machineTyp": "e2-medium"}})
    assert "machineTyp" in " ".join(tofu.plan({"wrong": wrong.for_tofu(tofu)}).errors)


def settings_of(model, **blocks):
    names = {to_camel(name) for name in model.model_fields}
    nested = {f"{block}.{name}" for block, inner in blocks.items() for name in settings_of(inner)}
    return names - blocks.keys() | nested


def test_no_setting_lacks_a_case():
    cluster = settings_of(
        models.ClusterSettings, network=models.NetworkSettings, maintenance=models.MaintenanceSettings
    )
    assert cluster == {
        *cases.CLUSTER_EDITS,
        *cases.OTHER_CLUSTERS,
        *cases.SEND_NOTHING_TO_GOOGLE,
        *cases.TESTED_APART,
        "pools",
    }
    assert settings_of(models.PoolSettings, gpu=models.GpuSettings) == {
        *cases.POOL_EDITS,
        *cases.POOL_SETTINGS_TESTED_APART,
        "overrides",
    }


def effects_by_our_table(old, new):
    return {effect(KINDS[old.type], change.name) for change in differences(old.inputs, new.inputs)}


def replaces(plan):
    return "delete" in plan["actions"]


def test_our_table_and_the_provider_agree_on_each_edit(edits, updated):
    judged = [
        (setting, Effect.REPLACE in effects_by_our_table(old, new), replaces(updated[old.key + new.key]))
        for setting, pairs in edits.items()
        for old, new in pairs
        if old.type in KINDS
    ]
    assert {by_provider for *_, by_provider in judged} == {True, False}
    assert [setting for setting, by_table, by_provider in judged if by_table != by_provider] == []


def verdict(old, new, plan):
    if replaces(plan):
        resource = {mocks.CLUSTER: "the cluster", mocks.POOL: "pools"}.get(old.type)
        subnet = old.type == "gcp:compute/subnetwork:Subnetwork"
        return f"Replaces {resource or 'the subnet'}" if resource or subnet else "In place"
    recreates = old.type in KINDS and Effect.RECREATE_NODES in effects_by_our_table(old, new)
    return "Recreates nodes" if recreates else "In place"


def test_the_documented_table_is_what_the_provider_plans(edits, updated):
    planned = {
        setting: min((verdict(old, new, updated[old.key + new.key]) for old, new in pairs), key=WORST_FIRST.index)
        for setting, pairs in edits.items()
    }
    assert documented("Cluster") == planned
