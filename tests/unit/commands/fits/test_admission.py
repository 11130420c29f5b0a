"""What happens to a pod before the scheduler sees it."""

import pytest
import yaml

from .samples import DB, GPU, app, custom, nodes


def runtime(**fields):
    return {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "kata"}, **fields}


def limits(namespace="default", **limit):
    return custom("v1", "LimitRange", {"limits": [{"type": "Container", **limit}]}, namespace=namespace)


def quota(namespace="default", **scope):
    return custom(
        "v1",
        "ResourceQuota",
        {"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", **scope}]}},
        namespace=namespace,
    )


BARE = app(replicas=4, containers=[{"name": "main"}], **DB)
CRITICAL = {"priorityClassName": "system-node-critical", **DB}


@pytest.mark.parametrize(
    ("manifests", "count"),
    [
        ([app("1", 3, runtimeClassName="kata"), runtime(scheduling=DB)], 1),
        ([app("1", 3, runtimeClassName="kata"), runtime(scheduling=DB, overhead={"podFixed": {"cpu": "1"}})], 3),
        ([BARE, limits(defaultRequest={"cpu": "2"}, default={"cpu": "3"})], 4),
        ([BARE, limits(default={"cpu": "1500m"})], 2),
        ([BARE, limits(max={"cpu": "2"})], 4),
        ([BARE, limits(min={"cpu": "2"})], 4),
        ([BARE, limits("other", default={"cpu": "2"})], 1),
        ([app("100m", 4, **DB), limits(default={"cpu": "2"})], 1),
        ([app(**CRITICAL), quota(operator="In", values=["system-node-critical"])], 1),
        ([app(**CRITICAL), quota(operator="Exists")], 1),
        ([app(namespace="kube-system", **CRITICAL)], 1),
    ],
)
def test_what_is_admitted(fits, manifests, count):
    report = fits(*manifests)
    assert (nodes(report["workloads"][0]), report["findings"]) == ({"db": count}, 0)


@pytest.mark.parametrize(
    ("manifests", "words"),
    [
        ([app(runtimeClassName="nvidia")], "unless the RuntimeClass nvidia exists"),
        (
            [app(runtimeClassName="kata", nodeSelector={"gke-zero/pool": "l4"}), runtime(scheduling=DB)],
            "selects another",
        ),
        ([app(**CRITICAL)], "no quota"),
        ([app(**CRITICAL) | {"kind": "DaemonSet"}], "no quota"),
        ([app(**CRITICAL), quota("other", operator="Exists")], "no quota"),
        ([app(**CRITICAL), quota(operator="In", values=["system-cluster-critical"])], "no quota"),
        ([app("2"), limits(default={"cpu": "1"})], "the cpu request of main, 2, is above its limit of 1"),
        ([app("10m"), limits(min={"cpu": "1"})], "below the minimum of 1"),
        ([app(containers=[GPU]), limits(max={"nvidia.com/gpu": 0})], "above the maximum of 0"),
        ([app("2"), limits(type="Pod", max={"cpu": "1"})], "more cpu than the maximum"),
    ],
)
def test_what_is_refused(fits, manifests, words):
    (finding,) = fits(*manifests)["workloads"][0]["findings"]
    assert (finding["kind"], words in finding["message"]) == ("rejected", True)


def test_priority_classes(fits):
    low = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "low"}, "value": -20}
    for manifests in ([app(priorityClassName="low", **DB), low], [app(**DB), low | {"globalDefault": True}]):
        assert "wakes no pool" in fits(*manifests)["workloads"][0]["findings"][0]["message"]
    assert "the PriorityClass low" in fits(app(priorityClassName="low", **DB))["notChecked"][0]


def test_a_wrong_quantity_is_reported_with_its_object(command):
    result = command("fits", stdin=yaml.safe_dump_all([BARE, limits(default={"cpu": "lots"})]))
    assert (result.status, "malformed LimitRange default/x" in result.err) == (2, True)
