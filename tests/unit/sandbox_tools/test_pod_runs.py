"""Pods that are listed together share work. A pod's answers must not depend on the one before it."""

from itertools import permutations

import pytest

from components.simulation.drain import Behaviour, DrainRules, Pdbs
from components.simulation.scheduler import Scheduler
from tests.unit.cluster_builders import (
    NOW,
    POOL,
    SAFE,
    ago,
    apart,
    budget,
    container,
    needs,
    node,
    node_affinity,
    pod,
    snapshot,
    spread,
    thing,
)

WEB = {"app": "web"}
RESIZED = {"containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "3"}}}]}
PORT = {"containerPort": 80, "hostPort": 80}
TO_PLACE = {
    "plain": {},
    "large": {"cpu": "3"},
    "init": {"initContainers": [container("3")]},
    "pod-level": {"resources": {"requests": {"cpu": "3"}}},
    "overhead": {"overhead": {"cpu": "3"}},
    "resized": {"status": RESIZED},
    "selector": {"nodeSelector": {POOL: "other"}},
    "affinity": {"affinity": node_affinity({"matchExpressions": [needs(POOL, "In", "other")]})},
    "tolerant": {"tolerations": [{"operator": "Exists"}]},
    "spread": {"topologySpreadConstraints": spread({}, "no-such-label")},
    "port": {"containers": [container(ports=[PORT])]},
    "inner-port": {"containers": [container(ports=[{"containerPort": 80}])]},
    "host-network": {"containers": [container(ports=[{"containerPort": 80}])], "hostNetwork": True},
    "shunned": {"labels": WEB},
    "elsewhere/shunned": {"labels": WEB},
}
TO_DRAIN = {
    "plain": {},
    "bare": {"owner": None},
    "daemon": {"owner": "DaemonSet/agent"},
    "orphan": {"owner": "ReplicaSet/gone"},
    "elsewhere/orphan": {},
    "unsafe": {"annotations": {SAFE: "false"}},
    "budgeted": {"labels": WEB},
    "ending": {"deleted": ago(seconds=5)},
    "ended": {"deleted": ago(hours=1)},
    "scratch": {"volumes": [{"name": "tmp", "emptyDir": {}}]},
    "kube-system/old": {"created": ago(days=1)},
    "kube-system/young": {},
}


def test_where_a_pod_fits():
    resident = pod("resident", "a", affinity=apart(WEB), containers=[container(ports=[PORT])])
    cluster = [node("a"), node("b", "other", taints=["t"]), resident]

    def hosts(*keys):
        found = snapshot(*cluster, *(pod(key, **TO_PLACE[key]) for key in keys))
        scheduler, waiting = Scheduler(found.nodes, found.pods), found.pods[1:]
        scheduler.place(waiting)
        return [[bool(scheduler.place([each], without=[name]).moves) for name in "ba"] for each in waiting]

    alone = {key: hosts(key)[0] for key in TO_PLACE}
    assert [key for key in TO_PLACE if alone[key] == alone["plain"]] == ["plain", "inner-port", "elsewhere/shunned"]
    for pair in permutations(TO_PLACE, 2):
        assert hosts(*pair) == [alone[key] for key in pair], pair


@pytest.mark.parametrize("local_storage_blocks", [False, True])
def test_what_a_drain_does_with_a_pod(local_storage_blocks):
    behaviour = Behaviour(local_storage_blocks=local_storage_blocks, system_pods_expire=True)
    owners = [thing("ReplicaSet", "app", namespace) for namespace in ("default", "kube-system")]

    def outcomes(*keys):
        pods = [pod(key, "a", **TO_DRAIN[key]) for key in keys]
        found = snapshot(node("a"), budget("web", WEB, allowed=0), *owners, *pods)
        rules = DrainRules(found, NOW, behaviour, Pdbs(found))
        return [rules.judge(each) for each in found.pods]

    alone = {key: outcomes(key)[0] for key in TO_DRAIN}
    moving = ["plain", "ending", *([] if local_storage_blocks else ["scratch"]), "kube-system/old"]
    assert [key for key in TO_DRAIN if alone[key] == alone["plain"]] == moving
    for pair in permutations(TO_DRAIN, 2):
        assert outcomes(*pair) == [alone[key] for key in pair], pair
