"""When Google refuses a pool, has no stock for it, or takes its time."""

from sandbox.cluster.node_pools import STOCK_OUT
from sandbox.google.operations import QUOTA, Trouble

from .helpers import assert_no_traceback, assert_protected, on_their_vpc, pool_of, their_cluster, wait_for_nodes

WARM = {"machineType": "n2-standard-4", "minNodes": 1, "maxNodes": 2}
FLAT_PROGRAM = """
import pulumi, pulumi_gcp as gcp

first = gcp.container.NodePool("scarce", cluster="prod", location="us-central1-a")
second = gcp.container.NodePool("next", cluster=first.cluster, location="us-central1-a")
pulumi.export("name", second.name)
"""


def out_of_stock(pool):
    pool.shortage = STOCK_OUT if "scarce" in pool.name else None


def test_a_pool_that_fails_on_quota_or_stock_is_finished_by_the_next_up_or_destroyed(stack, google):
    on_their_vpc(stack, google, pools={"costly": WARM, "scarce": WARM})
    theirs = google.others
    google.on_cluster = lambda cluster: setattr(cluster, "on_pool", out_of_stock)
    # Past one poll, so that the provider has to ask again.
    google.troubles.extend(
        [Trouble("create", "zero-system", seconds=9), Trouble("create", "costly", refusal=QUOTA, times=1)]
    )
    failed = stack.up(check=False)
    assert failed.status
    assert "Insufficient regional quota" in failed.output
    assert "was created in the error state" in failed.output
    assert_no_traceback(failed)

    cluster = google.cluster
    stuck = pool_of(cluster, "scarce")
    stuck.shortage = None
    stack.up()
    assert pool_of(cluster, "scarce") is stuck
    assert_protected(cluster)
    for name in ("costly", "scarce"):
        wait_for_nodes(cluster, name, 1)

    stack.configure(pools={"costly": WARM, "scarce": WARM, "scarcer": WARM, "costlier": WARM})
    google.troubles.append(Trouble("create", "costlier", refusal=QUOTA))
    assert stack.up(check=False).status
    stack.destroy()
    assert not google.clusters
    assert google.others == theirs
    assert not stack.state()["deployment"].get("resources")


def test_control_a_flat_program_fails_as_ours_does(sandbox, google):
    their_cluster(google)
    google.troubles.append(Trouble("create", "scarce", refusal=QUOTA))
    failed = sandbox.stack(program=FLAT_PROGRAM).up(check=False)
    assert "Insufficient regional quota" in failed.output
    assert_no_traceback(failed)
