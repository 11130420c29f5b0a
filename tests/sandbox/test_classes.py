"""Classes, warm hours and alerts on the real engine and control plane."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from components.commands.doctor.diagnosis import diagnose
from components.common.errors import ClusterError
from components.kube.client import Client
from components.kube.objects import ComputeClass, Job
from components.kube.owner import Owner
from components.nodepool.warm import DAYS, Window
from components.providers.compute_class import LiveClass, LiveDefault
from components.providers.warm_hours import LiveWarmHours
from sandbox.cluster import manifests
from sandbox.tools.processes import wait_until

from .helpers import (
    adopt,
    assert_no_lasting_diff,
    kill,
    pods,
    pool_of,
    recover,
    their_cluster,
    their_pool,
    wait_for_nodes,
)
from .promise import after_writes

DEFAULT = "cloud.google.com/default-compute-class-non-daemonset"
L4 = {"machineType": "g2-standard-4", "maxNodes": 3}
GPU = {"name": "main", "image": "none", "resources": {"limits": {"nvidia.com/gpu": "1"}}}
ZONE = "Asia/Kathmandu"
US, THEM = Owner("one", "p/dev"), Owner("two", "p/prod")


def warm_pods(cluster):
    return [pod for pod in pods(cluster, ["gke-zero-warm"]) if pod.spec.node_name and not pod.is_finished]


def window(opens, length, nodes):
    start = opens.astimezone(ZoneInfo(ZONE)).strftime("%H:%M")
    return Window(nodes, DAYS, start, length / timedelta(hours=1), ZONE)


def test_a_class_falls_back_and_all_of_it_comes_off_again(stack, google):
    monitoring = {"managedPrometheusConfig": {"enabled": True}}
    cluster = their_cluster(google, their_pool("main-pool", 1, 3), monitoringConfig=monitoring)
    cluster.api.apply(manifests.namespace("vendor"))
    cluster.api.patch("Namespace", None, "vendor", {"metadata": {"labels": {"team": "x"}}})
    warm = window(datetime.now(UTC) - timedelta(hours=1), timedelta(hours=3), 2).inputs()
    pools = {
        "l4-spot": {**L4, "spot": True},
        "l4": L4,
        "notebooks": {"machineType": "n2-highmem-4", "maxNodes": 5, "warm": warm},
    }
    (stack.folder / "shared.yaml").write_text("alerts: {idleFor: 2h, channels: [ops@example.com]}")
    inference = {"pools": ["l4-spot", "l4"], "moveBack": True, "scaleDownMinutes": 5, "namespaces": ["vendor"]}
    no_pins = {"pin": False, "budget": False}
    adopt(stack, pools=pools, classes={"inference": inference}, systemWorkloads=no_pins, extends="shared.yaml")
    stack.up()
    wait_for_nodes(cluster, "notebooks", 2)
    assert_no_lasting_diff(stack)

    def run(name, namespace, pool, nodes, **placement):
        cluster.api.create(manifests.workload(name, namespace, pod={"containers": [GPU], **placement}))
        wait_for_nodes(cluster, pool, nodes)

    placement = stack.outputs()["placements"]["inference"]
    run("first", "default", "l4-spot", 1, **placement)
    run("unedited", "vendor", "l4-spot", 2)
    google.end_stock("l4-spot")
    run("second", "default", "l4", 1, **placement)
    run("unedited-too", "vendor", "l4", 2)
    for namespace in ("default", "vendor"):
        cluster.api.delete("Deployment", namespace)
    for name in ("l4", "l4-spot"):
        wait_for_nodes(cluster, name, 0)

    # While a pool is replaced, the class never names one that is gone, and the alert follows.
    def listed():
        (found,) = cluster.snapshot().all(ComputeClass)
        return [name for rule in found.spec.priorities for name in rule.nodepools]

    at_deletions, old = [], pool_of(cluster, "l4").name
    google.on_operation = lambda operation, path: operation == "delete" and at_deletions.append(listed())
    cluster.api.patch("Namespace", None, "vendor", {"metadata": {"labels": {DEFAULT: None}}})
    stack.configure(pools={**pools, "l4": {**L4, "localSsds": 1}, "notebooks": {**pools["notebooks"], "warm": None}})
    stack.up()
    new = pool_of(cluster, "l4")
    assert new.name != old
    assert at_deletions == [[pool_of(cluster, "l4-spot").name, new.name]]
    assert cluster.api.get("Namespace", None, "vendor")["metadata"]["labels"][DEFAULT] == "inference"
    wait_for_nodes(cluster, "notebooks", 0)
    policies = {each["displayName"]: each for each in google.monitoring.resources.values()}
    policy = policies["Idle node in prod, pool l4"]
    assert policy["notificationChannels"] == [policies["ops@example.com"]["name"]]
    assert new.instance_group(new.zones[0]) in policy["conditions"][0]["conditionPrometheusQueryLanguage"]["query"]

    google.on_operation = lambda *_: None
    stack.destroy()
    vendor = cluster.api.get("Namespace", None, "vendor")["metadata"]
    assert (vendor["labels"].keys(), vendor.get("annotations")) == ({"team", "kubernetes.io/metadata.name"}, None)
    assert (cluster.api.items("ComputeClass"), cluster.api.items("CronJob"), google.others) == ([], [], set())


def test_what_a_killed_up_made_is_kept_or_deleted_as_the_settings_then_say(stack, google):
    cluster = their_cluster(google, their_pool("main-pool", 1, 3))
    no_pins = {"pin": False, "budget": False}
    adopt(stack, pools={"l4": L4}, classes={"fast": {"pools": ["l4"]}}, systemWorkloads=no_pins)
    after_writes(cluster, 1, lambda: kill(stack), "/computeclasses")
    assert stack.up(check=False).status
    assert cluster.api.items("ComputeClass")
    recover(stack)

    stack.configure(classes={}, pools={"l4": L4 | {"warm": {"start": "00:00", "hours": 24}}})
    after_writes(cluster, 1, lambda: kill(stack), "/cronjobs")
    assert stack.up(check=False).status
    recover(stack)
    stack.up()
    assert (cluster.api.items("ComputeClass"), len(cluster.api.items("CronJob"))) == ([], 1)
    assert "unrecorded" not in [each.get("id") for each in stack.state()["deployment"]["resources"]]


def test_what_someone_else_made_is_left_alone(google):
    cluster = their_cluster(google)
    client = Client.from_file(google.kubeconfig)
    shut = window(datetime.now(UTC) + timedelta(hours=2), timedelta(hours=1), 1)
    for theirs, ours in [
        (LiveClass("fast", ["a"], False, None), LiveClass("fast", ["b"], True, 5)),
        (LiveDefault("shop", "fast"), LiveDefault("shop", "slow")),
        (LiveWarmHours("db", shut, {}), LiveWarmHours("db", shut, {"nodeSelector": {"a": "b"}})),
    ]:
        theirs.put(client, THEM)
        with pytest.raises(ClusterError, match="already"):
            ours.put(client, US)
        ours.remove(client, US)
        assert theirs.is_in_place(client, THEM)
        renamed = Owner("three", THEM.stack)
        ours.put(client, renamed)
        theirs.remove(client, THEM)
        assert ours.is_in_place(client, renamed)
        ours.remove(client, renamed)
        assert not ours.is_in_place(client, renamed)
    assert not cluster.snapshot().all(Job)


def test_a_warm_window_opens_and_closes_by_itself(google):
    cluster = their_cluster(
        google,
        their_pool("main", 1, 1),
        their_pool("nb", 0, 5, machine="n2-highmem-4", taints=[("nb", "", "NoSchedule")]),
    )
    placement = {
        "nodeSelector": {"cloud.google.com/gke-nodepool": "nb"},
        "tolerations": [{"key": "nb", "operator": "Exists"}],
    }
    client, length = Client.from_file(google.kubeconfig), timedelta(seconds=40)
    # A whole minute, as cron needs, and far enough ahead for a busy machine.
    opens = (datetime.now(UTC) + timedelta(seconds=75)).replace(second=0, microsecond=0)
    LiveWarmHours("nb", window(opens, length, 2), placement).put(client, US)
    assert not cluster.api.items("Job")
    wait_until(lambda: len(warm_pods(cluster)) == 2, "the window opens", 110)
    assert datetime.now(UTC) >= opens
    nodes = {pod.spec.node_name for pod in warm_pods(cluster)}
    assert nodes == {node.name for node in cluster.nodes_of("nb")}

    # Work that fills a node starts at once beside a warm pod, and an evicted warm pod comes back.
    cluster.api.create(manifests.workload("work", pod={**placement, "containers": [manifests.container("3400m")]}))
    evicted = warm_pods(cluster)[0].name
    assert cluster.api.evict("gke-zero-warm", evicted)
    wait_until(lambda: len({pod.name for pod in warm_pods(cluster)} - {evicted}) == 2, "it is back")
    assert wait_until(lambda: [pod.spec.node_name for pod in pods(cluster, ["default"])], "the work runs")[0] in nodes
    cluster.api.delete("Deployment", "default")
    wait_for_nodes(cluster, "nb", 0)
    assert datetime.now(UTC) >= opens + length


def test_spare_nodes_stay_ahead_of_the_work_and_a_class_gets_its_fallback(stack, google):
    stack.configure(
        pools={"ci": {"machineType": "n2-standard-4", "maxNodes": 3, "spare": 1}},
        classes={"work": {"pools": ["ci"], "fallback": ["n4", "c4"]}},
        limits={"cpu": 64, "memoryGb": 256},
        systemWorkloads={"pin": False, "budget": False},
    )
    stack.up()
    cluster, placement = google.cluster, stack.outputs()["placements"]["work"]
    spec = cluster.api.get("ComputeClass", None, "work")["spec"]
    assert spec["priorities"][1:] == [{"machineFamily": family, "spot": False} for family in ("n4", "c4")]
    defaults = cluster.described()["autoscaling"]["autoprovisioningNodePoolDefaults"]
    assert (spec["nodePoolAutoCreation"], defaults["shieldedInstanceConfig"]["enableSecureBoot"]) == (
        {"enabled": True},
        True,
    )
    assert spec["nodePoolConfig"]["serviceAccount"] == pool_of(cluster, "ci").description["config"]["serviceAccount"]
    assert_no_lasting_diff(stack)

    def spares():
        return [pod.spec.node_name for pod in warm_pods(cluster) if pod.requests().get("cpu")]

    # Work that fills a node takes the spare one, and another comes behind it.
    (first,) = wait_until(spares, "a node is spare")
    cluster.api.create(manifests.workload("work", pod={**placement, "containers": [manifests.container("3400m")]}))
    wait_until(lambda: [pod.spec.node_name for pod in pods(cluster, ["default"])] == [first], "the work has its node")
    wait_until(lambda: spares() and spares() != [first], "another is spare", 90)
    assert len(cluster.nodes_of(pool_of(cluster, "ci").name)) == 2
    cluster.api.delete("Deployment", "default")
    wait_for_nodes(cluster, "ci", 1)
    assert diagnose(cluster.snapshot(), datetime.now(UTC)).findings == 0

    shut = window(datetime.now(UTC) + timedelta(hours=2), timedelta(hours=1), 1).inputs() | {"spare": 2}
    stack.configure(pools={"ci": {"machineType": "n2-standard-4", "maxNodes": 3, "warm": shut}})
    stack.configure(classes={"work": {"pools": ["ci"]}}, limits=None)
    stack.up()
    wait_for_nodes(cluster, "ci", 0)
    assert [each["metadata"]["name"] for each in cluster.api.items("CronJob")] == ["ci", "ci.warm-spare"]
    assert (
        cluster.api.get("ComputeClass", None, "work")["spec"]
        .keys()
        .isdisjoint({"nodePoolAutoCreation", "nodePoolConfig"})
    )
    assert_no_lasting_diff(stack)
