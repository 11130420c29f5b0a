"""What is made of odd metrics and answers. tests/sandbox/test_savings.py runs the queries on the real Prometheus."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from components.commands.savings.history import history_of
from components.commands.savings.monitoring import Metrics, Series
from components.nodepool.model import Pool
from components.simulation.replay.model import Shape
from sandbox.google.errors import GoogleError
from tests.monitoring import google_apis

from .runs import write_stack

GROUP = "gke-prod-zero-cpu-1a2b3c4-aaaaaaaa"
NODE, LIFE = f"{GROUP}-x1", [(0, 6000)]
POOL = Pool("cpu", "n2-standard-4", labels={"gke-zero/made-by": "us"})


def history(*pods, node=NODE, cores=3.92, reported=LIFE, incomplete=()):
    """Each pod is its name, node, spans and cores."""
    cpu = {("ml", name, on, ""): Series(spans, asks) for name, on, spans, asks in pods}
    nodes, containers = {(node,): Series(LIFE, cores)}, {(node,): Series(reported)}
    metrics = Metrics(nodes, containers, {}, cpu, {}, {}, list(incomplete))
    return history_of(metrics, [(POOL, [f"https://x/{GROUP}-grp"])], datetime(2026, 12, 1, tzinfo=UTC), 6000)


def runs(found):
    return [(job.start, job.duration, job.shape.cpu) for job in found.jobs.in_order]


@pytest.mark.parametrize(
    "doubt", [{"reported": [(0, 1200), (2400, 6000)]}, {"incomplete": [(1200, 2400)]}], ids=["gap", "warning"]
)
def test_a_node_whose_pods_were_not_reported_is_not_idle(doubt):
    use = history(**doubt).pools["cpu"].use
    assert (use.idle, use.unknown) == ([(0, 1200), (2400, 6000)], [(1200, 2400)])


def test_while_a_pod_has_no_known_node_none_is_idle():
    found = history(("lost", "", [(600, 1200)], 1))
    assert (found.pools["cpu"].use.unknown, found.pods_with_no_node, runs(found)) == ([(600, 1200)], 1, [])


def test_a_container_with_no_node_belongs_to_its_pod():
    sidecar = ("a", NODE, [(600, 1200)], 1), ("a", "", [(600, 1200)], 0.25)
    labelled_late = ("b", NODE, [(3120, 4200)], 2), ("b", "", [(3000, 3120)], 2)
    assert runs(history(*sidecar, *labelled_late)) == [(600, 600, 1250), (3000, 1200, 2000)]


def test_a_pod_goes_on_through_a_gap_in_the_data_and_not_through_its_own_absence():
    pod = "db-0", NODE, [(0, 1200), (2400, 3000), (4800, 6000)], 1
    found = history(pod, reported=[(0, 1200), (2400, 6000)])
    assert (runs(found), found.jobs.already_running) == ([(0, 3000, 1000), (4800, 1200, 1000)], 1)


def test_a_replaced_pools_nodes_are_its_own_and_priced_by_their_size():
    old = "gke-prod-zero-cpu-9f9f9f9-bbbbbbbb-x1"
    found = history(("a", old, [(0, 60)], 1), node=old, cores=7.91)
    assert found.pools["cpu (8 vCPUs)"].size == pytest.approx(2, 0.01)
    assert (found.pools["cpu"].use.nodes, found.jobs.in_order[0].shape) == ([], Shape(1000, 0, 0, "cpu"))


def test_a_pool_that_is_gone_is_not_taken_for_another_whose_name_looks_like_a_suffix():
    metrics = Metrics({("gke-prod-a100-bbbbbbbb-x1",): Series(LIFE, 3.92)}, {}, {}, {}, {}, {}, [])
    found = history_of(
        metrics, [(Pool("c2d", "c2d-standard-4"), ["gke-prod-c2d-aaaaaaaa-grp"])], datetime.now(UTC), 6000
    )
    assert [name for name, each in found.pools.items() if each.use.nodes] == ["gke-prod-a100"]


def refusing(status):
    def answer(_):
        raise GoogleError(status, "Permission monitoring.timeSeries.list denied")

    return answer


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (refusing(403), "Cloud Monitoring answered 403"),
        (refusing(400), "Cloud Monitoring answered 400"),
        (lambda _: {"html": 1}, "not Prometheus's JSON"),
        (lambda _: {"data": {"result": []}}, "Check that the cluster's monitoring has SYSTEM_COMPONENTS"),
    ],
)
def test_an_answer_of_no_use_says_why(gke_zero, monkeypatch, answer, message):
    with google_apis(monkeypatch, {"cpu": ("n2-standard-4", GROUP)}, answer):
        result = gke_zero("savings", "--kubeconfig", "kubeconfig")
    assert (result.status, result.out, message in result.err) == (2, "", True)


def test_it_finds_the_cluster_and_its_stack_or_asks(gke_zero, monkeypatch):
    def one_node(request):
        points = [[int(request.query["start"]), "3.92"]]
        return {
            "data": {
                "result": [{"metric": {"node_name": NODE}, "values": points}] * ("node_cpu" in request.query["query"])
            }
        }

    def run(*words):
        return gke_zero("savings", "--kubeconfig", "kubeconfig", "--days", "1", "--json", *words)

    with google_apis(monkeypatch, {"cpu": ("n2-standard-4", GROUP)}, one_node):
        write_stack(name="another")
        assert json.loads(run().out)["stack"] is None
        write_stack(name="prod")
        assert json.loads(run().out)["stack"] == "Pulumi.dev.yaml"
        assert "cannot write absent/jobs.csv" in run("--save-jobs", "absent/jobs.csv").err
        Path("Pulumi.copy.yaml").write_text(Path("Pulumi.dev.yaml").read_text())
        assert "Choose one with --stack" in run().err

        Path("kubeconfig").write_text(Path("kubeconfig").read_text().replace("gke_my-project_us-central1-a_", ""))
        assert "prod is not a context of gcloud's" in run().err
        assert "is no cluster's path" in run("--cluster", "prod").err
        path = "projects/my-project/locations/us-central1-a/clusters/"
        assert "GKE lists no node pool" in run("--cluster", f"{path}gone").err
        assert run("--cluster", f"{path}prod", "--stack", "dev").status == 0
