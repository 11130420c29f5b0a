import json
import math
import random

import pytest
from kubernetes.utils import parse_quantity

from components.common.errors import ApiError, ClusterError, InputError
from components.kube.client import Client
from components.kube.objects import ConfigMap, Job, Node, PodDisruptionBudget
from components.kube.quantities import amount, describe
from components.kube.snapshot import decode_page, read_snapshot
from tests.unit.cluster_builders import GPU, autoscaler_status, node, pod, snapshot, thing


def test_quantities_agree_with_the_official_client():
    rng = random.Random(0)
    suffixes = [
        "",
        "n",
        "u",
        "m",
        "k",
        "M",
        "G",
        "T",
        "P",
        "E",
        "Ki",
        "Mi",
        "Gi",
        "Ti",
        "Pi",
        "e3",
        "E-2",
        "e+1",
    ]
    for _ in range(2000):
        whole, part = rng.randrange(10**5), rng.randrange(1000)
        number = rng.choice([f"{whole}", f"{whole}.{part}", f".{part}", f"+{whole}", f"{whole}."])
        text = number + rng.choice(suffixes)
        if parse_quantity(text) * 1000 > 2**63:
            with pytest.raises(InputError, match="too large"):
                amount("cpu", text)
            continue
        assert amount("cpu", text) == math.ceil(parse_quantity(text) * 1000), text
        assert amount("memory", text) == math.ceil(parse_quantity(text)), text
    assert (amount("cpu", 0.1), amount("cpu", 2)) == (100, 2000)


@pytest.mark.parametrize("text", ["", "1GB", "1 Gi", "-1", "lots", "1e999999", "9" * 5000])
def test_a_bad_quantity_is_named(text):
    with pytest.raises(InputError, match="is not a quantity of 'memory'"):
        amount("memory", text)


def test_amounts_in_words():
    sizes = [("memory", 2**20 + 1), ("memory", 25 * 2**29), ("pods", 1), (GPU, 2)]
    assert [describe(*each) for each in sizes] == ["2Mi memory", "12.5Gi memory", "1 pod slot", f"2 {GPU}"]


class FakeApi:
    def __init__(self, failures=None):
        self.failures = failures or {}

    def pages(self, path):
        resource = path.rpartition("/")[2]
        if resource in self.failures:
            raise ApiError(self.failures[resource], resource)
        for names in ["ab", "c"] if resource == "nodes" else [""]:
            yield json.dumps({"items": [{"metadata": {"name": name}} for name in names]}).encode()

    def get(self, path):
        if "status" in self.failures:
            raise ApiError(self.failures["status"], "status")
        return json.dumps(autoscaler_status()).encode()


def test_pages_are_joined_and_counted():
    progress = []
    found = read_snapshot(FakeApi(), progress=lambda *step: progress.append(step))
    assert [each.name for each in found.nodes] == ["a", "b", "c"]
    assert progress[:3] == [("Node", 2), ("Node", 3), ("Pod", 0)]
    assert len(found.all(ConfigMap)) == 1


def test_forbidden_is_not_the_same_as_empty():
    found = read_snapshot(FakeApi({"poddisruptionbudgets": 403, "status": 404}))
    assert [found.has_read(kind) for kind in (PodDisruptionBudget, Job, ConfigMap)] == [False, True, True]


@pytest.mark.parametrize("failure", [{"nodes": 403}, {"pods": 403}, {"jobs": 500}, {"status": 401}])
def test_other_failures_stop_the_reading(failure):
    with pytest.raises(ApiError):
        read_snapshot(FakeApi(failure))


def test_html_in_place_of_the_autoscalers_status():
    class Proxy:
        def get(self, path):
            return b"<html>Sign in</html>"

    with pytest.raises(ClusterError, match="cluster-autoscaler-status is unreadable: the answer is an HTML page"):
        read_snapshot(Proxy(), [ConfigMap])


def test_an_unreadable_page():
    with pytest.raises(ClusterError, match="list of Nodes is unreadable"):
        decode_page(Node, b"<html>")


def test_a_broken_kubeconfig_is_not_quoted():
    with pytest.raises(ClusterError, match="line 3 is not valid YAML") as raised:
        Client.from_kubeconfig("clusters: []\nusers:\n- token: made-up-token: x\n")
    assert "made-up" not in str(raised.value)


@pytest.mark.parametrize(
    ("owner", "labels", "name", "is_read"),
    [
        ("ReplicaSet/web-5d4", {"pod-template-hash": "5d4"}, "Deployment shop/web", True),
        ("ReplicaSet/api-5d4", {"pod-template-hash": "5d4"}, "Deployment shop/api", False),
        ("ReplicaSet/bare", {}, "ReplicaSet shop/bare", True),
        ("Workflow/web", {}, "Workflow shop/web", False),
        (None, {}, "Pod shop/p", False),
    ],
)
def test_a_snapshot_finds_the_workload_that_the_pod_names(owner, labels, name, is_read):
    controllers = thing("Deployment", "web", "shop"), thing("ReplicaSet", "bare", "shop")
    cluster = snapshot(node("n"), pod("shop/p", "n", owner=owner, labels=labels), *controllers)
    found = cluster.workload_of(cluster.pods[0])
    assert str(cluster.pods[0].workload) == name
    assert (found and f"{found.kind} {found.key}") == (name if is_read else None)
