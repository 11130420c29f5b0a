"""Workloads that land on the system pool."""

import re
from pathlib import Path

import pytest

from sandbox.cluster.manifests import container, workload

from .samples import STACK, app, custom, nodes


def advice(report):
    (finding,) = [each for entry in report["workloads"] for each in entry["findings"]]
    assert finding["kind"] == "system-pool"
    return finding["fix"]


def reserve(fix, stack=STACK):
    Path("Pulumi.dev.yaml").write_text(f"{stack}  systemPool: {{reserve: {re.search('{.*}', fix)[0]}}}\n")


AGENT = workload("agent", kind="DaemonSet", pod={"containers": [container("300m")]})


@pytest.mark.parametrize(
    "manifests",
    [
        [app("10m", name=f"add-on-{at}") for at in range(19)],
        [app(containers=[{"name": "main"}])],
        [app("900m", 6), app("200m", 3, name="other")],
        [app("600m", 9), AGENT],
        [app("1", 9, nodeSelector={"gke-zero/pool": "system"})],
    ],
)
def test_it_is_said_once_with_a_reserve_that_clears_it(fits, manifests):
    fix = advice(fits(*manifests))
    assert "placement" not in fix  # These never end, so they would hold a workload pool at all hours.
    reserve(fix)
    report = fits(*manifests)
    assert report["findings"] == 0
    assert all(each["placed"] == each["pods"] for each in report["workloads"])


def test_a_reserve_that_is_too_small_does_not_clear_it(fits):
    reserve("{cpu: 100m, memory: 1Gi}")
    assert advice(fits(app("200m", 2))) == "Set systemPool.reserve to {cpu: 400m, memory: 1024Mi}."


def test_the_reserve_clears_it_beside_an_untainted_pool(fits):
    stack = STACK.replace("maxNodes: 10", "maxNodes: 10, taints: []")
    Path("Pulumi.dev.yaml").write_text(stack)
    reserve(advice(fits(app("300m", 20))), stack)
    assert fits(app("300m", 20))["findings"] == 0


def test_a_fixed_maximum_is_named(fits):
    Path("Pulumi.dev.yaml").write_text(f"{STACK}  systemPool: {{maxNodes: 2}}\n")
    findings = fits(app("1", 9))["workloads"][0]["findings"]
    assert [each["kind"] for each in findings] == ["pending", "system-pool"]
    assert "raise systemPool.maxNodes" in findings[1]["fix"]


def test_work_that_ends_is_sent_to_a_pool_but_never_to_an_accelerator(fits):
    work = custom("batch/v1", "Job", {"template": {"spec": {"containers": [container()]}}})
    assert "`gke-zero placement db`" in advice(fits(work))
    Path("Pulumi.dev.yaml").write_text(STACK.replace("n2-highmem-4", "a2-highgpu-1g"))
    assert "placement" not in advice(fits(work))
    work["metadata"]["annotations"] = {"helm.sh/hook": "post-install"}
    assert fits(work)["findings"] == 0


def test_a_pool_of_theirs_is_an_ordinary_place(fits):
    main = "    main: {adopt: main, machineType: e2-standard-4, fixedNodes: 3}\n  classes:"
    Path("Pulumi.dev.yaml").write_text(
        STACK.replace("  classes:", main) + "  existing: {cluster: c, systemPool: main}\n"
    )
    report = fits(app("100m"))
    assert (nodes(report["workloads"][0]), report["findings"]) == ({"main": 1}, 0)
