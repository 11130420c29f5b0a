"""What GKE and other people do between two commands. Each takes the world, and a number that picks its subject."""

from components.pinning.annotation import ANNOTATION
from tests.sandbox.helpers import ACCOUNT, assert_no_traceback, their_pool, workloads
from tests.sandbox.promise import GKES, OURS, assert_promise_kept

from . import users
from .model import CLASS
from .reshaping import NEVER_ADOPTED

FIRST_METRICS, _NEXT_METRICS = "v1.35.1", "v1.36.0"
_DEFAULT_CLASS = "cloud.google.com/default-compute-class-non-daemonset"
_ON_ANY_CLUSTER = ("rename_metrics_server", "drop_pin", "drop_annotation", "delete_budget", "rename_stack")


def happen(world, event, subject):
    if world.cluster and (event in _ON_ANY_CLUSTER or not world.makes_the_cluster):
        globals()[event](world, subject)


def rename_metrics_server(world, _):
    manager = world.cluster.addon_manager
    manager.metrics_version = _NEXT_METRICS if manager.metrics_version == FIRST_METRICS else FIRST_METRICS
    world.cluster.wait_until_steady()
    assert_promise_kept(world.cluster)


def drop_pin(world, subject):
    """A paused Deployment's ReplicaSet would keep it, which is not GKE's way."""
    keys = {"nodeSelector": {OURS: None, GKES: None}}
    _patch_one(world.cluster, subject, {"spec": {"template": {"spec": keys}}}, lambda each: not each.spec.paused)


def drop_annotation(world, subject):
    """With no annotation and no finished `up`, a pin to their pool looks like their own selector."""

    def is_known(workload):
        return world.deployed or OURS in workload.spec.template.spec.node_selector

    _patch_one(world.cluster, subject, {"metadata": {"annotations": {ANNOTATION: None}}}, is_known)


def delete_budget(world, subject):
    if names := sorted(each["metadata"]["name"] for each in world.cluster.api.items("PodDisruptionBudget")):
        world.cluster.api.delete("PodDisruptionBudget", "kube-system", names[subject % len(names)])


def toggle_pause(world, _):
    cluster = world.cluster
    world.paused ^= {cluster}
    cluster.api.patch("Deployment", "kube-system", "add-on", {"spec": {"paused": cluster in world.paused}})


def toggle_compute_class(world, _):
    """Gives kube-system a default class of the user's own."""
    cluster = world.cluster
    if not world.deployed or world.second:
        return
    world.classed ^= {cluster}
    if "classed" not in cluster.pools:  # New system pods will select the class, so it needs a pool.
        member = {"taints": [(CLASS, "theirs", "NoSchedule")], "labels": {CLASS: "theirs"}}
        cluster.add_pool(their_pool("classed", 0, 4, 0, "n2-standard-4", **member))
    labels = {_DEFAULT_CLASS: "theirs" if cluster in world.classed else None}
    cluster.api.patch("Namespace", None, "kube-system", {"metadata": {"labels": labels}})


def move_endpoint(world, _):
    if world.deployed and not world.second:
        world.cluster.endpoints.move()


def rename_stack(world, _):
    world.stack.pulumi("stack", "rename", f"{world.stack.name}-x")
    world.stack.name += "-x"


def toggle_second_stack(world, _):
    """It adds a system pool of its own."""
    if world.second:
        world.second.destroy()
        world.second = None
        users.remove(world.cluster, users.settle(world.cluster, may_wait=users.keys(world.cluster)))
    else:
        world.second = _another_stack(world, {})
        world.second.up(check=False)


def adopt_from_another_stack(world, subject):
    """A pool has one owner, so this must be refused."""
    deployed = world.deployed
    pools = [pool for key, pool in deployed.pools.items() if not deployed.class_of(key)] if deployed else []
    if not (adopted := [pool for pool in pools if "adopt" in pool]):
        return
    pool, logged = adopted[subject % len(adopted)], len(world.google.log)
    settings = {"pools": {"taken": pool}, "systemWorkloads": {"pin": False, "budget": False}}
    result = _another_stack(world, {"systemPool": NEVER_ADOPTED}, **settings).up(check=False)
    world.results.append(result)
    assert result.status, f"A second stack adopted {pool['adopt']}."
    assert pool["adopt"] in result.cause, "The refusal of a second owner does not name the pool."
    assert not world.google.log[logged:], f"A second owner was refused, but only after {world.google.log[logged:]}."
    assert_no_traceback(result)


def _another_stack(world, existing, **settings):
    stack = world.sandbox.stack()
    existing = {"cluster": world.draft.at("existing.cluster"), **existing}
    stack.configure(**{"existing": existing, "pools": None, "nodeServiceAccount": ACCOUNT, **settings})
    return stack


def _patch_one(cluster, subject, patch, may):
    if chosen := [each for _, each in sorted(workloads(cluster).items()) if may(each)]:
        workload = chosen[subject % len(chosen)]
        cluster.api.patch(workload.kind, workload.metadata.namespace, workload.name, patch)
