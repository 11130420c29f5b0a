"""Reading our name for a pool from the one that Pulumi gave it at GKE."""

import pytest

from components.infra.names import google_name
from components.simulation.group_names import AutoNames
from tests.unit.cluster_builders import node, snapshot

POOLS = ("ci", "ml-ci", "gpu", "big-gpu")


def at_gke(component, pool):
    return f"{google_name(f'{component}-{pool}', 32)}-0a1b2c3"


def seeing(component):
    manifest = node("n", at_gke(component, "system"))
    manifest["metadata"]["labels"]["gke-zero/pool"] = "system"
    return AutoNames(snapshot(manifest).nodes)


@pytest.mark.parametrize("component", ["zero", "ml", "my-big", "ML_Prod"])
@pytest.mark.parametrize("pool", POOLS)
def test_a_node_of_ours_shows_the_components_name(component, pool):
    names = seeing(component)
    assert names.pool_of(at_gke(component, pool), POOLS) == names.likely_pool(at_gke(component, pool)) == pool
    assert names.may_begin(pool, at_gke(component, pool)[: len(component) + 3])


def test_another_components_pool_is_not_ours():
    assert seeing("ml").pool_of(at_gke("other", "gpu"), POOLS) is None


def test_with_no_node_of_ours_the_longest_name_wins():
    assert AutoNames([]).pool_of(at_gke("lab", "big-gpu"), POOLS) == "big-gpu"
    assert AutoNames([]).pool_of("gpu", POOLS) is None
