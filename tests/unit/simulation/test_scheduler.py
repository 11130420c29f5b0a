import pytest

from components.kube.objects import Deployment
from components.simulation.misfits import Rule
from components.simulation.scheduler import Scheduler
from tests.unit.cluster_builders import (
    GPU,
    HOST,
    ZONE,
    ago,
    apart,
    container,
    mounts,
    named,
    near,
    needs,
    node,
    node_affinity,
    pod,
    snapshot,
    spread,
    thing,
    zonal_disk,
)

WEB = {"app": "web"}
MIB = 2**20


def build(*items):
    found = snapshot(*items)
    return Scheduler(found.nodes, found.pods, found), found


def fitting(subject, *items):
    """The one-letter names of the nodes that take the pod."""
    nodes = [node("a"), node("b"), node("c", zone="us-central1-c")]
    scheduler, found = build(*nodes, *items, subject)
    tried = named(found.pods, subject["metadata"]["name"])
    return "".join(sorted(each.name for each in found.nodes if not scheduler.why_not(tried, each.name)))


def init(cpu, sidecar=False, **fields):
    return container(cpu, **fields) | ({"restartPolicy": "Always"} if sidecar else {})


def ports(number=80, **fields):
    return [container(ports=[{"containerPort": 8080, "hostPort": number, **fields}])]


def tolerating(**toleration):
    return pod("p", tolerations=[toleration])


def affine(*expressions):
    return pod("p", affinity=node_affinity({"matchExpressions": expressions}))


REQUESTS = {
    "containers add up": ({"containers": [container("100m"), container("0.25")]}, 350),
    "a larger init container wins": ({"initContainers": [init("1")]}, 1000),
    "a smaller one adds nothing": ({"initContainers": [init("50m"), init("60m")]}, 100),
    "a sidecar adds": ({"initContainers": [init("50m", True)]}, 150),
    "init after a sidecar runs beside it": ({"initContainers": [init("50m", True), init("1")]}, 1050),
    "init before a sidecar runs alone": ({"initContainers": [init("1"), init("50m", True)]}, 1000),
    "overhead adds": ({"overhead": {"cpu": "250m"}}, 350),
    "pod-level requests replace": (
        {"resources": {"requests": {"cpu": "1"}}, "overhead": {"cpu": "5m"}},
        1005,
    ),
    "a shrink in place is not done yet": ({"status": {"containerStatuses": [container("700m")]}}, 700),
}


@pytest.mark.parametrize(("fields", "millicores"), REQUESTS.values(), ids=REQUESTS)
def test_requests(fields, millicores):
    assert snapshot(node("a"), pod("p", **fields)).pods[0].requests() == {"pods": 1, "cpu": millicores}


def test_a_templates_limits_stand_in_for_missing_requests():
    main = {"resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "2", GPU: "1"}}}
    web = thing("Deployment", "web", "shop", spec={"template": {"spec": {"containers": [main]}}})
    made = snapshot(node("a"), web).all(Deployment)[0].new_pod("web-1")
    assert (made.key, made.requests()) == ("shop/web-1", {"pods": 1, "cpu": 1000, GPU: 1})


TAINTED = node("a", taints=["team=ml:NoSchedule"])
LEVELS = [node("a", labels={"level": "2"}), node("b", labels={"level": "many"})]
WEB_ON_A = pod("w", "a", labels=WEB)
SHOP_WEB_ON_A = pod("shop/w", "a", labels=WEB)
SPREADS = pod("p", labels=WEB, topologySpreadConstraints=spread(WEB))


def spreading(labels=WEB, spec=None, **fields):
    return pod("p", labels=labels, topologySpreadConstraints=spread(WEB, **fields), **(spec or {}))


FILTERS = {
    "an exact fit": (pod("p", cpu="1900m"), [pod("q", "a"), pod("r", "b", cpu="101m")], "ac"),
    "a finished pod takes no room": (pod("p"), [pod("q", "a", cpu="2", phase="Succeeded")], "abc"),
    "a terminating pod does": (pod("p"), [pod("q", "a", cpu="2", deleted=ago(days=1))], "bc"),
    "no request fits an overfull node": (pod("p", cpu="0"), [pod("q", "a", cpu="3")], "abc"),
    "the pod limit": (pod("p"), [node("a", allocatable={"pods": "1"}), pod("q", "a")], "bc"),
    "a GPU": (pod("p", requests={GPU: "1"}), [node("b", allocatable={GPU: "1"})], "b"),
    "ephemeral storage": (
        pod("p", requests={"ephemeral-storage": "2Gi"}),
        [
            node("a", allocatable={"ephemeral-storage": "1Gi"}),
            node("b", allocatable={"ephemeral-storage": "3G"}),
        ],
        "b",
    ),
    "a cordon": (tolerating(operator="Exists"), [node("a", unschedulable=True)], "bc"),
    "a taint": (pod("p"), [TAINTED], "bc"),
    "a preference is no taint": (pod("p"), [node("a", taints=["x:PreferNoSchedule"])], "abc"),
    "tolerated by value": (tolerating(key="team", value="ml"), [TAINTED], "abc"),
    "tolerated by key": (tolerating(key="team", operator="Exists"), [TAINTED], "abc"),
    "the wrong value": (tolerating(key="team", value="db"), [TAINTED], "bc"),
    "the wrong effect": (tolerating(operator="Exists", effect="NoExecute"), [TAINTED], "bc"),
    "a selector": (pod("p", nodeSelector={ZONE: "us-central1-c"}), [], "c"),
    "NotIn takes a missing label": (affine(needs("level", "NotIn", "2")), LEVELS, "bc"),
    "Exists": (affine(needs("level", "Exists")), LEVELS, "ab"),
    "DoesNotExist": (affine(needs("level", "DoesNotExist")), LEVELS, "c"),
    "Gt needs a number": (affine(needs("level", "Gt", "1")), LEVELS, "a"),
    "Lt is strict": (affine(needs("level", "Lt", "2")), LEVELS, ""),
    "an empty term matches nothing": (affine(), [], ""),
    "any term will do": (
        pod(
            "p",
            affinity=node_affinity(
                {"matchFields": [needs("metadata.name", "In", "a")]},
                {"matchFields": [needs("metadata.name", "NotIn", "a"), needs("metadata.name", "NotIn", "b")]},
            ),
        ),
        [],
        "ac",
    ),
    "a host port": (pod("p", containers=ports()), [pod("q", "a", containers=ports())], "bc"),
    "another protocol": (
        pod("p", containers=ports(protocol="UDP")),
        [pod("q", "a", containers=ports())],
        "abc",
    ),
    "a port on one address": (
        pod("p", containers=ports(hostIP="127.0.0.1")),
        [pod("q", "a", containers=ports()), pod("r", "b", containers=ports(hostIP="127.0.0.2"))],
        "bc",
    ),
    "a sidecar holds its port, an init container does not": (
        pod("p", containers=ports()),
        [
            pod("q", "a", initContainers=[ports()[0] | {"restartPolicy": "Always"}]),
            pod("r", "b", initContainers=ports()),
        ],
        "bc",
    ),
    "the host's network": (
        pod("p", containers=ports(0), hostNetwork=True),
        [pod("q", "a", containers=ports(8080))],
        "bc",
    ),
    "a zonal disk": (pod("p", volumes=mounts("d")), zonal_disk("d", "us-central1-c"), "c"),
    "a regional disk from before CSI": (
        pod("p", volumes=mounts("d")),
        [
            zonal_disk("d", "")[0],
            thing(
                "PersistentVolume",
                "pv-d",
                labels={"failure-domain.beta.kubernetes.io/zone": "us-central1-a__x"},
            ),
        ],
        "ab",
    ),
    "an unbound claim": (
        pod("p", volumes=mounts("d")),
        [thing("PersistentVolumeClaim", "d", "default")],
        "abc",
    ),
    "a missing claim": (pod("p", volumes=mounts("d")), zonal_disk("other", "x"), ""),
    "claims that were not read": (pod("p", volumes=mounts("d")), [], "abc"),
    "anti-affinity by host": (pod("p", affinity=apart(WEB)), [WEB_ON_A], "bc"),
    "anti-affinity by zone": (pod("p", affinity=apart(WEB, ZONE)), [WEB_ON_A], "c"),
    "anti-affinity over a label that nodes lack": (pod("p", affinity=apart(WEB, "rack")), [WEB_ON_A], "abc"),
    "another pod's anti-affinity": (pod("p", labels=WEB), [pod("q", "a", affinity=apart(WEB, ZONE))], "c"),
    "terms stay in their namespace": (pod("p", affinity=apart(WEB)), [SHOP_WEB_ON_A], "abc"),
    "unless they name another": (pod("p", affinity=apart(WEB, namespaces=["shop"])), [SHOP_WEB_ON_A], "bc"),
    "or select it": (
        pod("p", affinity=apart(WEB, namespaceSelector={"matchLabels": {"tier": "1"}})),
        [SHOP_WEB_ON_A, pod("w", "b", labels=WEB), thing("Namespace", "shop", labels={"tier": "1"})],
        "bc",
    ),
    "a term with no selector": (pod("p", affinity=apart(WEB, labelSelector=None)), [WEB_ON_A], "abc"),
    "mismatchLabelKeys": (
        pod("p", labels={"t": "1"}, affinity=apart({}, mismatchLabelKeys=["t"])),
        [pod("q", "a", labels={"t": "1"}), pod("r", "b", labels={"t": "2"})],
        "ac",
    ),
    "affinity": (pod("p", affinity=near(WEB, ZONE)), [WEB_ON_A], "ab"),
    "affinity with nobody": (pod("p", affinity=near(WEB)), [], ""),
    "the first of a group": (pod("p", labels=WEB, affinity=near(WEB)), [], "abc"),
    "the second of a group": (pod("p", labels=WEB, affinity=near(WEB)), [WEB_ON_A], "a"),
    "spread": (SPREADS, [WEB_ON_A], "c"),
    "a wider skew": (spreading(maxSkew=2), [WEB_ON_A], "abc"),
    "ScheduleAnyway": (spreading(whenUnsatisfiable="ScheduleAnyway"), [WEB_ON_A], "abc"),
    "a pod outside its own selector": (spreading({}), [WEB_ON_A], "abc"),
    "terminating pods are not counted": (SPREADS, [pod("w", "a", labels=WEB, deleted=ago(seconds=1))], "abc"),
    "too few domains": (spreading(minDomains=3), [WEB_ON_A, pod("x", "c", labels=WEB)], ""),
    "a tainted zone still counts": (SPREADS, [WEB_ON_A, node("c", zone="z", taints=["x"])], ""),
    "unless taints are honoured": (
        spreading(nodeTaintsPolicy="Honor"),
        [WEB_ON_A, node("c", zone="z", taints=["x"])],
        "ab",
    ),
    "an unselected zone does not count": (spreading(spec={"nodeSelector": {HOST: "a"}}), [WEB_ON_A], "a"),
    "unless affinity is ignored": (
        spreading(spec={"nodeSelector": {HOST: "a"}}, nodeAffinityPolicy="Ignore"),
        [WEB_ON_A],
        "",
    ),
    "matchLabelKeys": (spreading(WEB | {"v": "2"}, matchLabelKeys=["v"]), [WEB_ON_A], "abc"),
    "spread needs its label": (spreading(key="level"), LEVELS, "ab"),
}


@pytest.mark.parametrize(("subject", "others", "expected"), FILTERS.values(), ids=FILTERS)
def test_filters(subject, others, expected):
    assert fitting(subject, *others) == expected


def test_every_reason_is_given_in_plain_words():
    subject = pod("p", cpu="2500m", requests={"memory": "9Gi"}, nodeSelector={"disk": "ssd"})
    scheduler, found = build(TAINTED, subject)
    assert [str(each) for each in scheduler.why_not(found.pods[0], "a")] == [
        "it does not tolerate the taint team=ml:NoSchedule",
        "its nodeSelector needs disk=ssd",
        "500m CPU short",
        "1024Mi memory short",
    ]


def test_pods_placed_together_share_the_room_and_leave_no_trace():
    scheduler, found = build(node("a"), *(pod(f"p{n}", cpu="800m") for n in range(3)))
    packing = scheduler.place(found.pods)
    assert (len(packing.moves), packing.short) == (2, {"cpu": 400})
    assert [(each.nearest, each.misfits[0].rule) for each in packing.unplaced] == [("a", Rule.RESOURCE)]
    assert scheduler.free("a")["cpu"] == 2000


def test_a_choosy_pod_is_not_crowded_out_by_a_larger_one():
    for host in "ab":
        pods = pod("large", cpu="1500m"), pod("choosy", cpu="1", nodeSelector={HOST: host})
        scheduler, found = build(node("a"), node("b"), *pods)
        assert scheduler.place(found.pods).fits


def test_a_pod_can_follow_a_smaller_one_that_moves_with_it():
    scheduler, found = build(node("a"), node("b"), WEB_ON_A, pod("p", "a", cpu="1", affinity=near(WEB)))
    assert [to for _, to in scheduler.place(found.pods, without=["a"]).moves] == ["b", "b"]


def test_roomiest_prefers_the_emptiest_node():
    scheduler, found = build(node("a"), node("b"), node("c"), pod("p"), pod("q", "a"), pod("r", "c"))
    assert scheduler.place(found.pods[:1], roomiest=True).moves[0][1] == "b"


def test_changes_take_effect():
    scheduler, found = build(node("a"), WEB_ON_A, pod("p", cpu="2", affinity=apart(WEB, ZONE)))
    web, subject = found.pods
    scheduler.add_node(snapshot(node("b")).nodes[0])
    assert not scheduler.place([subject]).fits
    scheduler.remove_node("a")
    assert scheduler.place([subject]).fits
    scheduler.add_pod(web, "b")
    assert not scheduler.place([subject]).fits
    scheduler.remove_node("b")
    scheduler.add_node(found.nodes[0])
    assert scheduler.place([subject]).moves == [(subject, "a")]
