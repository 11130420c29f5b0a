"""What `gke-zero doctor --script` refuses, and how it quotes. tests/sandbox runs one."""

import json
import subprocess
from pathlib import Path

import pytest

from sandbox.cluster.manifests import workload
from tests.unit import cluster_builders as k8s

AWKWARD = "a'$(touch ran)`touch ran`\nPDBS\ntouch ran"


def deployment(name, **metadata):
    manifest = workload(name, "kube-system")
    return manifest | {"metadata": manifest["metadata"] | metadata, "status": {"availableReplicas": 1}}


def cluster(*more, **node):
    return k8s.dump(k8s.node("n", "main", **node), k8s.daemon_set("agent"), deployment("kube-dns"), *more)


def test_names_stay_text_and_kube_dns_comes_last(gke_zero, tmp_path):
    script = gke_zero("doctor", "--script", "--from", "-", stdin=cluster(deployment(AWKWARD), deployment("zebra"))).out
    kubectl = tmp_path / "kubectl"
    kubectl.write_text('#!/bin/sh\necho "$*" >> calls\necho "n Ready 1d"\n')
    kubectl.chmod(0o755)
    subprocess.run(["sh", "-c", script], env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, check=True, capture_output=True)
    patched = [line for line in Path("calls").read_text().splitlines() if " patch " in line]
    assert [line.split()[3] for line in patched][1:] == ["deployment/zebra", "deployment/kube-dns"]
    assert not Path("ran").exists()


PINNED = {"gke-zero/pin": json.dumps({"owner": "abc", "added": {}, "rolledOut": True})}


@pytest.mark.parametrize(
    ("dump", "options", "message"),
    [
        (cluster(taints=["a=b"]), [], "No running pool suits"),
        (cluster(cpu="1m"), [], "main, the likeliest system pool"),
        (cluster(deployment("d", annotations=PINNED)), [], "A gke-zero stack holds"),
        (k8s.dump(k8s.node("n")), [], "needs every namespace's pods"),
        (cluster(), ["--json"], "Leave out --remove and --json"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and not value.startswith("{") else "",
)
def test_it_refuses_where_a_stack_would(gke_zero, dump, options, message):
    result = gke_zero("doctor", "--script", *options, "--from", "-", stdin=dump)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
