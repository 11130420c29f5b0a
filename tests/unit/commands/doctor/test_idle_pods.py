"""What counts as work, and what a fix must cover."""

from datetime import timedelta

import pytest

from components.commands.doctor.diagnosis import diagnose
from tests.unit.cluster_builders import (
    NOW,
    POOL,
    SAFE,
    ago,
    autoscaler_status,
    budget,
    container,
    group,
    named,
    node,
    pod,
    snapshot,
)

MAIN, WORK = "gke-prod-main-00000000-s1", "gke-prod-work-11111111-w1"
WEB = {"app": "web"}
RUNNING = {"running": {}}


def judged(*items):
    """The entry of the workload node."""
    found = snapshot(node(MAIN, "main"), node(WORK, "work"), pod("kube-system/dns", MAIN, cpu="1200m"), *items)
    return named(diagnose(found, NOW).nodes, WORK)


def old(name="p", **fields):
    return pod(name, WORK, **{"created": ago(days=2), "labels": WEB} | fields)


def filling(name="p", images=("app",), **fields):
    """A pod that makes the node look busy."""
    containers = [container("1200m" if at == 0 else "0", name=each, image=each) for at, each in enumerate(images)]
    return old(name, **{"containers": containers} | fields)


def states(key="containerStatuses", restarts=0, **by_name):
    return {key: [{"name": name, "state": state, "restartCount": restarts} for name, state in by_name.items()]}


def ended(**time):
    return {"terminated": {"finishedAt": ago(**time)}}


def waiting(reason):
    return {"waiting": {"reason": reason}}


def unready(**time):
    return {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": ago(**time)}]}


def job(*images, **by_name):
    return filling(images=images, owner="Job/j", status=states(**by_name))


def finalizing(item, *finalizers, **time):
    item["metadata"] |= {"finalizers": finalizers, "deletionTimestamp": ago(**time)}
    return item


CRASHING = waiting("CrashLoopBackOff")
IDLE = {
    "a placeholder by name": (filling("overprovisioning-1", priority=-1), "placeholder"),
    "by its class": (filling(priority=-5, priorityClassName="balloon-priority"), "placeholder"),
    "by its image": (filling(images=["registry.k8s.io/pause:3.9"], priority=-10), "placeholder"),
    "by its command": (old(priority=-10, containers=[container("1200m", command=["sleep"])]), "placeholder"),
    "a known sidecar": (
        job("app", "istio-proxy", app=ended(hours=1), **{"istio-proxy": RUNNING}),
        "sidecar.after.work",
    ),
    "a sidecar that comes first": (job("envoy", "app", envoy=RUNNING, app=ended(hours=1)), "sidecar.after.work"),
    "an unknown one, for days": (job("app", "helper", app=ended(days=2), helper=RUNNING), "sidecar.after.work"),
    "a bare pod's": (
        filling(
            images=["app", "proxy"], owner=None, restartPolicy="Never", status=states(app=ended(hours=1), proxy=RUNNING)
        ),
        "sidecar.after.work",
    ),
    "crashing for days": (filling(status=states(app=CRASHING) | unready(days=2)), "not.starting"),
    "Ready between crashes": (filling(status=states(restarts=500, app=CRASHING) | unready(minutes=3)), "not.starting"),
    "caught as it ends": (filling(status=states(restarts=500, app=ended(seconds=1))), "not.starting"),
    "crashing beside its proxy": (filling(status=states(app=CRASHING, envoy=RUNNING)), "not.starting"),
    "an init container": (
        filling(status=states("initContainerStatuses", fetch=CRASHING) | states(app=waiting("PodInitializing"))),
        "not.starting",
    ),
    "a missing Secret": (filling(status=states(app=waiting("CreateContainerConfigError"))), "not.starting"),
    "a finalizer": (finalizing(filling(), "example.io/backup", hours=2), "finalizer"),
}


@pytest.mark.parametrize(("item", "reason"), IDLE.values(), ids=IDLE)
def test_a_node_that_only_looks_busy_is_idle_and_names_the_pod(item, reason):
    found = judged(item)
    assert (found.state, found.idle, found.work) == ("stuck", True, [])
    assert [(each.reason, each.pod) for each in found.causes] == [(reason, f"default/{item['metadata']['name']}")]
    assert {each.fix for each in found.blockers} <= {found.holds[0].fix}


AT_WORK = {
    "batch work of low priority": filling(priority=-10, owner="Job/j"),
    "a service that is merely called placeholder": filling("placeholder-images"),
    "a second worker": job("app", "upload", app=ended(hours=2), upload=RUNNING),
    "a sidecar about to end": job("app", "proxy", app=ended(minutes=1), proxy=RUNNING),
    "work that outlives its sidecar": job("proxy", "app", proxy=ended(days=2), app=RUNNING),
    "a service with one container down": filling(status=states(app=RUNNING, cron=CRASHING)),
    "a service that began to crash today": filling(status=states(restarts=9, app=CRASHING) | unready(hours=1)),
    "a new pod that cannot pull": filling(created=ago(hours=3), status=states(app=waiting("ImagePullBackOff"))),
    "a long init container": filling(
        status=states("initContainerStatuses", fetch=RUNNING) | states(app=waiting("PodInitializing"))
    ),
    "a finalizer at work": finalizing(filling(terminationGracePeriodSeconds=600), "example.io/backup", minutes=1),
}


@pytest.mark.parametrize("item", AT_WORK.values(), ids=AT_WORK)
def test_what_may_be_work_is_work(item):
    found = judged(item)
    assert (found.state, found.idle) == ("busy", False)


def test_one_real_pod_among_placeholders_is_work():
    assert judged(filling("placeholder", priority=-10), old("notebook", owner=None)).state == "busy"


HOLDING = {
    "no controller": ({"owner": None}, []),
    "an operator": ({"owner": "EphemeralRunner/r", "api": "actions.github.com/v1alpha1"}, []),
    "not safe to evict": ({"annotations": {SAFE: "false"}}, []),
    "nowhere to go": ({"nodeSelector": {POOL: "work"}}, []),
    "a PDB": ({}, [budget("b", WEB, 0)]),
    "a PDB behind the annotation": ({"annotations": {SAFE: "true"}}, [budget("b", WEB, 0)]),
}


@pytest.mark.parametrize(("fields", "others"), HOLDING.values(), ids=HOLDING)
def test_work_that_holds_an_under_used_node_is_a_finding_only_after_a_day(fields, others):
    young, aged = (judged(old(created=ago(hours=hours), **fields), *others) for hours in (23, 24))
    assert [(each.state, each.idle) for each in (young, aged)] == [("in use", False), ("stuck", False)]
    assert [(each.pod, NOW - each.since) for each in young.work] == [("default/p", timedelta(hours=23))]
    assert all(each.command is None for each in young.blockers)
    assert not any("elete" in each.fix for each in aged.causes)


def test_a_pod_cannot_have_held_a_node_for_longer_than_the_node_exists():
    assert judged(node(WORK, "work", created=ago(hours=2)), old(owner=None)).state == "in use"


def test_work_that_would_move_does_not_excuse_a_system_pod():
    found = judged(pod("web", WORK), pod("kube-system/p", WORK))
    assert (found.state, found.idle) == ("stuck", False)


def test_work_that_the_autoscaler_ignores_is_no_waste():
    found = judged(old(priority=-100, owner="Job/j"))
    assert (found.state, found.idle) == ("removable", False)


def test_placeholders_at_a_minimum_are_idle_and_no_finding():
    found = judged(filling("placeholder", priority=-10), autoscaler_status(group("gke-prod-work-11111111", 1, 1, 3)))
    assert (found.state, found.idle) == ("at minimum", True)


def evictable(**fields):
    return old(annotations={SAFE: "true"}, **fields)


EVICTIONS = {
    "an exhausted PDB": ([evictable(), budget("b", WEB, 0)], True),
    "a PDB with room": ([evictable(), budget("b", WEB, 1)], False),
    "two PDBs with room": ([old(), budget("b", WEB), budget("c", WEB)], True),
    "a pod that has not started": ([evictable(phase="Pending"), budget("b", WEB, 0)], False),
    "an unhealthy pod": ([evictable(status=unready(minutes=1)), budget("b", WEB, 0, 0)], True),
    "an unhealthy pod that may always go": (
        [evictable(status=unready(minutes=1)), budget("b", WEB, 0, 0, unhealthyPodEvictionPolicy="AlwaysAllow")],
        False,
    ),
}


@pytest.mark.parametrize(("items", "is_refused"), EVICTIONS.values(), ids=EVICTIONS)
def test_a_refused_eviction_holds_a_node_that_the_autoscaler_finds_removable(items, is_refused):
    found = judged(*items)
    assert (found.removable, found.blockers) == (True, [])
    assert (found.state, [each.reason for each in found.holds]) == (
        ("stuck", ["eviction.refused"]) if is_refused else ("removable", [])
    )


def test_a_budget_is_loosened_in_a_way_that_lasts():
    owned = budget("b", WEB, 0)
    owned["metadata"]["ownerReferences"] = [{"kind": "Cluster", "name": "pg", "controller": True}]
    (of_an_operator,) = judged(old(), owned).blockers
    assert (of_an_operator.command, "Cluster pg" in of_an_operator.message) == (None, True)
    (of_a_bare_pod,) = judged(evictable(owner=None), budget("b", WEB, 0)).holds
    assert '{"minAvailable":0,"maxUnavailable":null}' in of_a_bare_pod.command


def test_a_blocking_pod_must_fit_beside_those_that_move():
    found = judged(node(WORK, "work", cpu="8"), old("bare", owner=None, cpu="500m"), old("web", cpu="500m"))
    assert ["also fits nowhere else" in each.message for each in found.blockers] == [True]


def deleting(**time):
    began = int((NOW - timedelta(**time)).timestamp())
    return node(WORK, "work", taints=[f"ToBeDeletedByClusterAutoscaler={began}"])


@pytest.mark.parametrize(
    ("item", "phrase"),
    [
        (deleting(minutes=30), None),
        (deleting(hours=5), "It began 5 hours ago"),
        (finalizing(node(WORK, "work"), "example.io/drain", hours=3), "example.io/drain for 3 hours"),
    ],
    ids=["under way", "for hours", "on a finalizer"],
)
def test_a_deletion_that_does_not_finish(item, phrase):
    found = judged(item)
    assert (found.state, [phrase in each.message for each in found.holds]) == (
        ("stuck", [True]) if phrase else ("removable", [])
    )
