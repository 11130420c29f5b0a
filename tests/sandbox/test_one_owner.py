"""Two components, or two stacks, on one cluster."""

import re

import pytest

from sandbox import CHECKOUT

from .helpers import ACCOUNT, adopt, assert_protected, pods, specs, their_cluster, their_pool
from .promise import assert_as_it_began, never_fewer_than, our_pools

TWO_CLUSTERS = f"""
from components import Cluster

for name in ("first", "second"):
    pools = {{name: dict(machine_type="n2-standard-4", max_nodes=1)}}
    place = dict(location="us-central1-a", existing=dict(cluster="prod"), node_service_account="{ACCOUNT}")
    Cluster(name, dict(place, pools=pools))
"""


@pytest.fixture
def stack(stack):
    stack.configure(nodeServiceAccount=ACCOUNT)
    return stack


@pytest.fixture
def cluster(google):
    cluster = their_cluster(google, their_pool("main-pool", 1, 3))
    cluster.wait_until_steady()
    return cluster


def test_the_first_component_holds_the_pins_and_the_second_still_adds_its_pools(stack, cluster):
    before = specs(cluster)
    (stack.folder / "__main__.py").write_text(TWO_CLUSTERS)
    output = stack.up().output
    assert "The component first of this stack holds the pins and PDBs of gke-managed-cim, gmp-system, kube" in output
    assert len(our_pools(cluster)) == 2
    assert our_pools(cluster, "second")
    assert_protected(cluster)

    with never_fewer_than(1, cluster):
        stack.destroy()
    assert set(cluster.pools) == {"main-pool"}
    assert_as_it_began(cluster, before)


def test_a_second_stack_leaves_the_first_its_pins_until_they_are_handed_over(sandbox, stack, cluster):
    before, second = specs(cluster), sandbox.stack()
    adopt(stack, nodeServiceAccount=None)
    stack.up()
    assert_protected(cluster, "main-pool")
    held = specs(cluster)

    adopt(second, None, nodeServiceAccount=ACCOUNT)
    assert "Another stack that is also named gke-zero/dev holds the pins" in second.up().output
    second.destroy()
    assert_protected(cluster, "main-pool")
    assert specs(cluster) == held

    stack.pulumi("stack", "rename", "renamed")
    stack.name = "renamed"
    running = {pod.name for pod in pods(cluster) if "dns" not in pod.name and "konnectivity" not in pod.name}
    assert "holds the pins" not in stack.up().output

    adopt(second, nodeServiceAccount=None)
    manual = (CHECKOUT / "docs/existing-clusters.md").read_text()
    second.run("bash", "-ec", re.search(r"kubectl -n kube-system delete configmap [-\w]+", manual)[0])
    second.up()
    stack.destroy()
    second.up()
    assert_protected(cluster, "main-pool")
    assert running <= {pod.name for pod in pods(cluster)}

    second.destroy()
    assert_as_it_began(cluster, before)
