"""The workflows that `init` writes: actionlint accepts them, and their scripts decide as documented."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from components.commands.init.files import TEMPLATES
from sandbox.tools.programs import conda_prefix
from tests.unit.commands.review.previews import OUR_POOL, POOL, preview, step

ROOT = Path(__file__).parents[2]
STEPS = yaml.safe_load((TEMPLATES / "preview.yml").read_bytes())["jobs"]["preview"]["steps"]
DEPLOY = yaml.safe_load((TEMPLATES / "deploy.yml").read_bytes())["jobs"]
POOL_DELETED = preview(step("delete", OUR_POOL, POOL))
POOL_GROWN = preview(
    step(
        "update",
        OUR_POOL,
        POOL | {"autoscaling": {"totalMaxNodeCount": 3}},
        POOL | {"autoscaling": {"totalMaxNodeCount": 9}},
    )
)


def actionlint(text):
    command = [conda_prefix() / "bin" / "actionlint", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", ["preview.yml", "deploy.yml"])
def test_actionlint_accepts_it_and_would_catch_a_slip(name):
    text = (TEMPLATES / name).read_text()
    accepted = actionlint(text)
    assert (accepted.returncode, accepted.stdout) == (0, "")
    assert "reveiw" in actionlint(text.replace("steps.review", "steps.reveiw")).stdout


def run_step(workflow_step, directory, **variables):
    environment = {"PATH": f"{directory}{os.pathsep}{os.environ['PATH']}", **variables}
    return subprocess.run(["bash", "-e", "-c", workflow_step["run"]], cwd=directory, env=environment, check=False)


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def with_tools(workflow_step, folder, printed, pulumi_status=0, **variables):
    """Runs a step with a `pulumi` that prints a preview. Returns its exit status and its outputs."""
    (folder / "printed").write_text(printed)
    (folder / "output").write_text("")
    script(folder / "pulumi", f'echo "$*" >> calls; cat printed; exit {pulumi_status}')
    script(folder / ".venv/bin/gke-zero", f'exec "{sys.executable}" -m components.commands "$@"')
    variables |= {"STACK": "dev", "GITHUB_STEP_SUMMARY": "summary", "GITHUB_OUTPUT": "output", "PYTHONPATH": str(ROOT)}
    status = run_step(workflow_step, folder, **variables).returncode
    return status, dict(line.split("=") for line in (folder / "output").read_text().splitlines())


def named(identifier):
    return next(each for each in STEPS if each.get("id") == identifier)


@pytest.mark.parametrize(
    ("printed", "pulumi_status", "drift", "status", "posted"),
    [
        (POOL_DELETED, 0, "", "1", "1 disruptive change"),
        (POOL_GROWN, 0, "", "0", "## Stack"),
        (POOL_GROWN, 0, "--drift", "1", "## Stack"),
        (preview(), 0, "--drift", "0", "## "),
        ("", 255, "", "2", "the preview failed before it began"),
        (preview(), 255, "", "2", "The preview of dev failed"),
    ],
    ids=["disruptive", "harmless", "drift", "no drift", "nothing printed", "a failure that the JSON does not show"],
)
def test_the_review_is_kept_for_posting_whatever_happens(tmp_path, printed, pulumi_status, drift, status, posted):
    ended, outputs = with_tools(named("review"), tmp_path, printed, pulumi_status, DRIFT=drift)
    assert (ended, outputs["status"]) == (0, status)
    assert posted in (tmp_path / "review.md").read_text()
    assert "--refresh" in (tmp_path / "calls").read_text()


GH = """case "$*" in
  *--paginate*) if [ -f posted ]; then echo 7; fi ;;
  *"--jq .body") cat posted ;;
  *) cp comment.md posted ;;
esac"""


def test_the_label_accepts_only_what_the_comment_showed(tmp_path):
    script(tmp_path / "gh", GH)
    (tmp_path / "review.md").write_text("## Stack\n")

    def passes(digest, label=None, status="1"):
        flags = {"HAS_LABEL": str(label is not None).lower(), "JUST_LABELED": str(label == "added").lower()}
        ended, outputs = with_tools(named("post"), tmp_path, "", MARKER="<!-- m -->", DIGEST=digest, **flags)
        assert ended == 0
        return run_step(STEPS[-1], tmp_path, STATUS=status, DIGEST=digest, ACCEPTED=outputs["accepted"]).returncode == 0

    assert not passes("pool", "added")  # Before anything was shown.
    assert passes("pool", "added")
    assert passes("pool", "kept")  # A push that does no more harm.
    assert not passes("pool", "kept", status="2")
    assert not passes("cluster", "kept")
    assert not passes("cluster", "kept")
    assert not passes("cluster")
    assert passes("cluster", "added")
    assert not passes("data", "added")  # A push came between the reading and the label.
    assert passes("none", status="0")


def test_prod_is_deployed_only_with_the_harm_that_was_approved(tmp_path):
    review, deploy = (DEPLOY[job]["steps"][-1] for job in ("review-prod", "prod"))
    ended, outputs = with_tools(review, tmp_path, POOL_GROWN)
    assert ended == 0
    assert with_tools(deploy, tmp_path, POOL_DELETED, APPROVED=outputs["digest"])[0] == 1
    assert "up --stack" not in (tmp_path / "calls").read_text()
    assert with_tools(deploy, tmp_path, POOL_GROWN, APPROVED=outputs["digest"])[0] == 0
    assert "up --stack prod" in (tmp_path / "calls").read_text()
    assert with_tools(review, tmp_path, POOL_DELETED)[0] == 0
    assert with_tools(review, tmp_path, POOL_GROWN, 255)[0] != 0
    assert DEPLOY["prod"]["environment"] == "prod"
