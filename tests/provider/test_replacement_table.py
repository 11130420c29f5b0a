"""components/gke/replacement.py against the provider, for every field that a program can set."""

import pytest

from components.gke.replacement import Effect, effect
from tests.provider.probes import TYPES, blocks_along, every_field, replace_paths, settable_fields
from tests.provider.tofu import UNKNOWN

pytestmark = pytest.mark.xdist_group("tofu")  # Or each worker would make the same plans.

# They describe pools, so the table answers for them as it does for a pool.
POOLS_IN_A_CLUSTER = ("node_pool", "node_config")

# A change to these is planned in place, but their block cannot be added without a replacement.
WHOLE_BLOCKS = {
    "pool": [
        "networkConfig.podCidrOverprovisionConfig",
        "nodeConfig.advancedMachineFeatures",
        "nodeConfig.sandboxConfig",
        "nodeConfig.soleTenantConfig",
        "placementPolicy",
    ],
    "cluster": ["ipAllocationPolicy.podCidrOverprovisionConfig"],
}


@pytest.fixture(scope="module")
def replaced_by(tofu):
    """By probe, the paths that the provider says force a replacement."""
    old, new = {}, {}
    for kind, resource_type in TYPES.items():
        block = tofu.schemas[resource_type]["block"]
        leave_out = POOLS_IN_A_CLUSTER if kind == "cluster" else ()
        old[kind] = (resource_type, every_field(block, known=True, leave_out=leave_out))
        new[kind] = (resource_type, every_field(block, known=False, leave_out=leave_out))
        _, blocks = settable_fields(tofu, kind)
        for path in WHOLE_BLOCKS[kind]:
            name = f"{kind}-{path.replace('.', '-')}"
            old[name] = (resource_type, blocks_along(block, blocks[path][:-1], known=True))
            new[name] = (resource_type, blocks_along(block, blocks[path], known=False))
    # An API can be enabled in place. Only dropping one replaces the cluster.
    new["cluster"][1]["enable_k8s_beta_apis"] = [{"enabled_apis": UNKNOWN}]
    plan = tofu.plan(new, old)
    assert plan.errors == []
    return {name: replace_paths(change) for name, change in plan.changes.items()}


@pytest.mark.parametrize("kind", TYPES)
def test_the_table_replaces_exactly_what_the_provider_does(tofu, replaced_by, kind):
    fields, blocks = settable_fields(tofu, kind)
    if kind == "cluster":
        fields = {ours: theirs for ours, theirs in fields.items() if theirs[0] not in POOLS_IN_A_CLUSTER}
    forcing = replaced_by[kind] | {blocks[path] for path in WHOLE_BLOCKS[kind]}
    by_provider = {ours for ours, theirs in fields.items() if any(theirs[: len(path)] == path for path in forcing)}
    assert len(fields) > 150
    assert {path for path in fields if effect(kind, path) is Effect.REPLACE} == by_provider


@pytest.mark.parametrize(("kind", "path"), [(kind, path) for kind in TYPES for path in WHOLE_BLOCKS[kind]])
def test_a_block_that_counts_whole_cannot_be_added_in_place(tofu, replaced_by, kind, path):
    _, blocks = settable_fields(tofu, kind)
    assert blocks[path] in replaced_by[f"{kind}-{path.replace('.', '-')}"]
