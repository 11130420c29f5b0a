"""The sandbox's own commands."""

import os
import signal
import subprocess
import sys

import pytest

from sandbox import CHECKOUT, SandboxError
from sandbox.google.errors import GoogleError
from sandbox.google.operations import Trouble
from sandbox.on_gke import try_on_gke
from sandbox.stacks import Result
from sandbox.tools.processes import wait_until

from .helpers import their_cluster, their_pool


def processes_using(folder):
    listing = subprocess.check_output(["ps", "-eww", "-o", "args"], text=True)
    return [line for line in listing.splitlines() if str(folder) in line]


def test_the_story_states_its_cost_asks_first_and_cleans_up(sandbox, google, capsys):
    with pytest.raises(SandboxError, match="Nothing was made"):
        try_on_gke("my-project", sandbox.environment, ask=lambda _: "no")
    assert "It costs about $0." in capsys.readouterr().out
    assert not google.log

    try_on_gke("my-project", sandbox.environment, ask=lambda _: "my-project", pause=0.25)
    story = capsys.readouterr().out
    counts = [line.partition("Nodes: ")[2] for line in story.splitlines() if "Nodes: " in line]
    assert counts == ["system 1, db 0, gpu 0.", "system 1, db 1, gpu 0.", "system 1, db 0, gpu 0."]
    assert "It stays Pending" in story
    assert "a month in all" in story
    assert len(story.splitlines()) < 40
    assert not google.clusters


def test_the_story_cleans_up_after_a_failure(sandbox, google):
    google.troubles.append(Trouble("create", "/roles/", refusal=GoogleError(403, "Policy update access denied")))
    with pytest.raises(SandboxError, match="access denied"):
        try_on_gke("my-project", sandbox.environment, ask=lambda _: "my-project")
    assert any("/serviceAccounts/" in resource_id for _, resource_id in google.log)
    assert not google.others


def test_a_failure_is_quoted_from_its_first_diagnostic_however_much_follows():
    noise = "Traceback\n" * 5000
    assert Result(1, f"{noise}Diagnostics:\n  error: denied\n{noise}", "").cause.startswith("  error: denied\n")
    both = f"\nDiagnostics:\n  pulumi:pulumi:Stack (s):\n{noise}  gcp:a:B (b):\n    error: denied\n"
    assert Result(1, both, "").cause.startswith("  gcp:a:B (b):\n    error: denied\n")
    assert Result(1, noise, "error: no stack").cause.endswith("error: no stack")


def test_run_passes_its_command_as_typed_and_fails_if_it_fails(tmp_path):
    command = 'word="a b"; echo "$word: $(pulumi stack --show-name), $PULUMI_BACKEND_URL"; exit 3'
    environment = os.environ | {"TMPDIR": str(tmp_path), "PULUMI_BACKEND_URL": "file:///the-users-own"}
    result = subprocess.run(
        ["make", "-s", "sandbox", f"RUN={command}"],
        cwd=CHECKOUT,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode
    assert result.stdout.startswith(f"a b: dev, file://{tmp_path.resolve()}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_sandbox(tmp_path, ending):
    def status():
        return subprocess.check_output(["git", "status", "--porcelain"], cwd=CHECKOUT)

    before = status()
    with subprocess.Popen(
        [sys.executable, "-m", "sandbox", "shell", "echo ready; exec cat"],
        cwd=CHECKOUT,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as shell:
        assert shell.stdout.readline() == b"ready\n"
        assert any("kube-apiserver" in line for line in processes_using(tmp_path))
        shell.send_signal(ending)
        assert shell.wait(30)
    wait_until(lambda: not processes_using(tmp_path), "its processes have ended", 10)
    assert ending == signal.SIGKILL or not list(tmp_path.iterdir())
    assert status() == before


def test_an_emptied_project_keeps_one_control_plane_running(sandbox, google):
    def api_servers():
        return sum("/kube-apiserver --" in line and "/bin/sh" not in line for line in processes_using(sandbox.folder))

    for name in ("first", "second"):
        their_cluster(google, name=name)
    assert api_servers() == 2
    google.reset()
    assert api_servers() == 1
    their_cluster(google, their_pool("main-pool", 1, 1)).wait_until_steady()


def test_the_add_on_manager_keeps_an_added_selector_and_reverts_an_added_toleration(google):
    cluster = their_cluster(google, their_pool("main-pool", 1, 1))
    edit = {
        "nodeSelector": {"kubernetes.io/arch": "amd64"},
        "tolerations": [{"key": "mine", "operator": "Exists"}],
    }
    cluster.api.patch("Deployment", "kube-system", "kube-dns", {"spec": {"template": {"spec": edit}}})

    def pod_spec():
        return cluster.api.get("Deployment", "kube-system", "kube-dns")["spec"]["template"]["spec"]

    wait_until(lambda: pod_spec()["tolerations"] != edit["tolerations"], "the toleration is reverted")
    assert edit["nodeSelector"].items() <= pod_spec()["nodeSelector"].items()
