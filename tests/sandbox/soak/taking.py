"""Takes a step, and holds what came of it to the model."""

from random import Random

from tests.sandbox.helpers import pods
from tests.sandbox.promise import assert_as_it_began, assert_promise_kept, ready_pods

from . import commands, events, model, users
from .model import NOT_CHECKED, NOWHERE, Before
from .starts import plain_start
from .steps import Step


def take(world, step):
    """Gives what came of the command: ok, refused or cut off."""
    world.results.clear()
    if step.event:
        events.happen(world, step.event, step.subject)
    before = Before.of(world)
    for changes in step.edits:
        world.write(world.draft.changed(changes))
    is_up = step.command.startswith("up")
    ran = _run(world, before, step.command, step.trouble, with_preview=step.with_preview)
    world.warned_of |= model.named_in(ran.warnings, before.pools_of)
    assert NOT_CHECKED not in ran.warnings or not before.dns_is_protected or ran.was_troubled, "It checked no pod."

    if not ran.result.status:
        outcome = "ok"
        (_after_up if is_up else _after_destroy)(world, before, ran)
    elif ran.was_troubled:
        outcome, world.deployed, world.is_empty = "cut off", None, False
    else:
        outcome = "refused"
        _after_refusal(world, before, ran)
    _check_pods(world, before, step, outcome, ran)
    if world.deployed:
        users.deploy_missing(world.cluster, world.deployed.plan(), Random(step.subject))
    return outcome


def finish(world):
    """A clean `destroy` must leave nothing in Google, and kube-system as it began."""
    if world.second:
        events.toggle_second_stack(world, 0)
    if not world.is_empty:
        if not world.deployed or world.draft.at("deletionProtection"):
            world.write(world.draft.changed({"deletionProtection": False}))
            take(world, Step())
        assert take(world, Step(command="destroy")) == "ok", "The last `destroy` was refused."
    assert not world.google.monitoring.resources, f"Alerts are left: {list(world.google.monitoring.resources)}."
    for name, cluster in world.theirs.items():
        users.remove(cluster, users.keys(cluster))
        for pool in cluster.pools.values():  # What stayed for the sake of running pods, which have now gone.
            labels = {key: value for key, value in pool.config.get("labels", {}).items() if "gke-zero" not in key}
            taints = [each for each in pool.config.get("taints", ()) if "gke-zero" not in each["key"]]
            config = pool.config | {"labels": labels, "taints": taints}
            cluster.update_pool(pool, pool.description | {"config": config}, recreate=False)
        cluster.addon_manager.metrics_version = events.FIRST_METRICS
        cluster.api.patch("Deployment", "kube-system", "add-on", {"spec": {"paused": False}})
        cluster.wait_until_steady()
        assert_as_it_began(cluster, world.before[name])


def _run(world, before, command, trouble=None, *, with_preview=False):
    ran = commands.run(world, command, trouble, with_preview=with_preview)
    output = ran.result.output
    assert "integrity" not in output, "The state is broken."
    assert "components/" not in output or "Traceback" not in output or ran.was_troubled, "It printed a traceback."
    model.assert_no_gap_in_dns(world, before, ran)
    return ran


def _after_up(world, before, ran):
    world.deployed, world.is_empty = world.draft, False
    for cluster in world.clusters:
        assert_promise_kept(cluster)
    model.assert_deployed(world, ran.result.output)
    model.assert_released(world, before, ran, world.draft.adopted if world.cluster is before.cluster else {})


def _after_destroy(world, before, ran):
    world.deployed, world.is_empty = None, True
    if world.makes_the_cluster:
        assert not world.clusters, "The cluster outlived `destroy`."
    elif not world.second:
        for cluster in world.clusters:
            model.assert_no_trace(cluster)
    model.assert_released(world, before, ran, {})


def _after_refusal(world, before, ran):
    """Checks the refusal, and undoes the edit."""
    assert model.is_fair_refusal(world, before, ran.result.output), "The command failed for no fair reason."
    if NOWHERE in ran.result.output and ran.stopped_at_the_preview:
        ran = _run(world, before, "up")
        assert NOWHERE in ran.result.output, "The preview refused what `up --skip-preview` did not."
    if NOWHERE in ran.result.output:
        # A cluster that the stack made is updated before its pools can be looked at.
        writes = [each for each in ran.writes if not world.makes_the_cluster or "/nodePools" in str(each)]
        assert "was changed" in ran.result.output, "The refusal does not say what was left as it was."
        assert not writes, f"It says that nothing was changed, after {writes}."
    world.is_empty &= not ran.writes
    if before.deployed:
        world.write(before.deployed)
        undo = _run(world, before, "up")
        if not undo.result.status:
            return _after_up(world, before, undo)
        assert model.lacks_a_node(world, before, undo.result.output), "Going back to the deployed settings failed."
    # No settings are known to work now, as after a command that was cut off, so go on from the plainest.
    world.deployed = None
    world.write(plain_start(world.draft.at("existing.cluster")))
    return None


def _check_pods(world, before, step, outcome, ran):
    """A user's workload that ends up Pending was named in a warning. Those that are stranded are then deleted."""
    cluster = before.cluster
    if cluster in world.clusters:
        running = users.keys(cluster)
        if outcome == "cut off" or (outcome == "refused" and ran.writes):
            excused = running  # No preview speaks of a change that is half made.
        elif world.is_empty or cluster is not world.cluster:
            # `destroy` has no such preview. It may strand only what ran on a pool that it deleted.
            on_deleted = {key for key, pools in before.pools_of.items() if not pools <= cluster.pools.keys()}
            excused = world.warned_of | on_deleted
        else:
            excused = world.warned_of
        restarts = step.restarts_pods or excused is not world.warned_of
        if restarts:
            _restart_pods(cluster)
        stranded = users.settle(cluster, may_wait=excused)
        assert stranded <= excused, f"No warning named {sorted(stranded - excused)}, which ended up Pending."
        users.remove(cluster, stranded if cluster is world.cluster else running)
        world.warned_of = set() if restarts else world.warned_of - stranded
    else:
        world.warned_of = set()
    for each in world.clusters:
        if each.pools and (world.deployed or not world.makes_the_cluster):
            assert_promise_kept(each)


def _restart_pods(cluster):
    """All of the users', and of the system's an add-on's and one of kube-dns, if it has another."""
    users.restart(cluster)
    add_ons = [pod for pod in pods(cluster) if pod.metadata.labels.get("app") == "add-on"]
    for pod in (*add_ons, *ready_pods(cluster)[1:2]):
        cluster.api.delete("Pod", "kube-system", pod.name)
