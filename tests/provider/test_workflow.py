"""The example workflow: actionlint accepts it, and its scripts decide as documented."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from sandbox.tools.programs import conda_prefix
from tests.unit.commands.review.previews import OUR_POOL, POOL, preview, step

ROOT = Path(__file__).parents[2]
WORKFLOW = ROOT / "examples" / "github-actions" / "preview.yml"
STEPS = yaml.safe_load(WORKFLOW.read_bytes())["jobs"]["preview"]["steps"]


def actionlint(text):
    command = [conda_prefix() / "bin" / "actionlint", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def test_actionlint_accepts_it_and_would_catch_a_slip():
    text = WORKFLOW.read_text()
    accepted = actionlint(text)
    assert (accepted.returncode, accepted.stdout) == (0, "")
    assert "stak" in actionlint(text.replace("matrix.stack", "matrix.stak")).stdout


def run_step(workflow_step, directory, **variables):
    environment = {"PATH": f"{directory}{os.pathsep}{os.environ['PATH']}", **variables}
    return subprocess.run(["bash", "-e", "-c", workflow_step["run"]], cwd=directory, env=environment, check=False)


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("printed", "pulumi_status", "status", "posted"),
    [
        (preview(step("delete", OUR_POOL, POOL)), 0, 1, "1 disruptive change"),
        ("", 255, 2, "the preview failed before it began"),
        (preview(), 255, 2, "The preview of dev failed"),
    ],
    ids=["disruptive", "nothing printed", "a failure that the JSON does not show"],
)
def test_the_review_is_kept_for_posting_whatever_happens(tmp_path, printed, pulumi_status, status, posted):
    (tmp_path / "printed").write_text(printed)
    script(tmp_path / "pulumi", f"cat printed; exit {pulumi_status}")
    script(tmp_path / ".venv/bin/gke-zero", f'exec "{sys.executable}" -m components.commands "$@"')
    review = next(each for each in STEPS if each.get("id") == "review")
    variables = {"STACK": "dev", "GITHUB_STEP_SUMMARY": "summary", "GITHUB_OUTPUT": "output"}
    assert run_step(review, tmp_path, PYTHONPATH=str(ROOT), **variables).returncode == 0
    assert (tmp_path / "output").read_text() == f"status={status}\n"
    assert posted in (tmp_path / "review.md").read_text()


@pytest.mark.parametrize(
    ("status", "accepted", "passes"),
    [("0", "false", True), ("1", "false", False), ("1", "true", True), ("2", "true", False)],
)
def test_the_label_accepts_a_disruption_but_never_a_failure(tmp_path, status, accepted, passes):
    assert (run_step(STEPS[-1], tmp_path, STATUS=status, ACCEPTED=accepted).returncode == 0) is passes
