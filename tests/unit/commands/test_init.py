"""`gke-zero init`, and the other commands in a project of another name."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from components.commands.init.command import init
from components.commands.init.source import installed_from, requirement, source_in
from components.common.errors import InputError

SOURCE = ("--source", "git+https://example.com/gke-zero@abc")
GIVEN = ("--project", "acme", "--location", "us-east1", *SOURCE)


def files(folder="."):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["platform", "ML_Infra.v2", "2024", "true", "gke", "gke-zero"])
def test_a_new_project_passes_check_and_its_own_schema(gke_zero, monkeypatch, name):
    result = gke_zero("init", name, *GIVEN)
    assert (result.status, f"Wrote 12 files to {name}" in result.out, f"  cd {name}\n" in result.out) == (0, True, True)
    monkeypatch.chdir(name)
    assert Path("requirements.txt").read_text() == "gke-zero @ git+https://example.com/gke-zero@abc\n"
    assert yaml.safe_load(Path("Pulumi.yaml").read_text())["name"] == name
    dev, prod = json.loads(gke_zero("check", "--json").out)
    assert (dev["warnings"], prod["warnings"], dev["monthlyMin"] < prod["monthlyMin"]) == ([], [], True)
    assert "location: us-east1-b\n" in Path("Pulumi.dev.yaml").read_text()
    schema = Draft202012Validator(json.loads(Path("stack.schema.json").read_text()))
    stack = yaml.safe_load(Path("Pulumi.prod.yaml").read_text())
    assert stack["config"][f"{name}:hardened"] is stack["config"][f"{name}:costAllocation"] is True
    assert schema.is_valid(stack)
    assert schema.is_valid({"config": {f"{name}:bucketName": "models"}})
    assert not schema.is_valid({"config": {f"{name}:hardend": True}})
    assert "gke-zero/pool: batch" in gke_zero("placement", "batch").out


def test_it_overwrites_nothing(gke_zero):
    Path("README.md").write_text("mine")
    result = gke_zero("init", ".", "--name", "p", *GIVEN)
    assert (result.status, "already has README.md" in result.err, files()) == (2, True, {"README.md": b"mine"})


def test_a_failure_leaves_no_file(gke_zero):
    Path(".github").write_text("")
    result = gke_zero("init", ".", "--name", "p", *GIVEN)
    assert (result.status, "Cannot write" in result.err, files()) == (2, True, {".github": b""})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "Add FOLDER"),
        (("p", "--location", "us-east1"), "Add --project ID"),
        (("p", "--project", "acme"), "Add --location REGION"),
        (("my platform", *GIVEN), "With --name"),
        (("gcp", *GIVEN), "With --name"),
        (("p", *GIVEN, "--prod-project", 'a"\nb: c'), "not a project's id"),
        (("p", *GIVEN, "--location", "us-central"), "Did you mean us-central1?"),
        (("p", *GIVEN, "--source", "gke-zero"), "not a URL"),
        (("p", *GIVEN, "--source", "https://a/b\n--index-url=x"), "not a URL"),
    ],
)
def test_what_is_missing_or_wrong(gke_zero, words, message):
    result = gke_zero("init", *words, stdin="")
    assert (result.status, message in result.err, files()) == (2, True, {})


def test_it_asks_at_a_terminal(monkeypatch, tmp_path):
    answers = iter(["asked", "acme", "europe-west4-a"])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.prompt", lambda question, default: next(answers))
    init(source=SOURCE[1])
    assert "asked:location: europe-west4-a" in Path("asked/Pulumi.dev.yaml").read_text()


def test_the_requirement_is_where_this_copy_came_from(monkeypatch):
    git = {"url": "https://token@example.com/o/r.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    assert requirement(source_in(git)) == "gke-zero @ git+https://example.com/o/r.git@abc"
    assert requirement("git+file:///src@abc") == "gke-zero @ git+file://localhost/src@abc"
    wheel = {"url": "https://example.com/g.whl", "archive_info": {"hashes": {"sha256": "f00"}}}
    assert source_in(wheel) == "https://example.com/g.whl#sha256=f00"
    monkeypatch.setattr("components.commands.init.source.distributions", lambda name: [])
    with pytest.raises(InputError, match="--source"):
        installed_from()


def test_a_clone_is_named_by_its_origin_once_that_has_the_commit(tmp_path):
    def git(*words):
        options = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
        return subprocess.check_output(["git", *options, *words], cwd=tmp_path, text=True).strip()

    record = {"url": tmp_path.as_uri(), "dir_info": {}}
    assert source_in(record) == tmp_path.as_uri()
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "First")
    git("remote", "add", "origin", "git@example.com:o/r.git")
    assert source_in(record) == f"git+{tmp_path.as_uri()}@{git('rev-parse', 'HEAD')}"
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert source_in(record) == f"git+ssh://git@example.com/o/r.git@{git('rev-parse', 'HEAD')}"


@pytest.fixture
def project(gke_zero, monkeypatch):
    gke_zero("init", "platform", *GIVEN)
    monkeypatch.chdir("platform")

    def check(line):
        Path("Pulumi.dev.yaml").write_text(f"config:\n  location: us-east1-b\n  platform:{line}\n")
        return gke_zero("check", "Pulumi.dev.yaml")

    return check


@pytest.mark.parametrize("line", ["bucketName: models", "slack: {channel: ops}", "dbPassword: {secure: abc}"])
def test_a_key_of_ones_own_is_named_and_left_alone(project, line):
    result = project(line)
    assert (result.status, f"Not checked: {line.partition(':')[0]}, taken to be" in result.out) == (0, True)


@pytest.mark.parametrize(
    "line",
    ["hardend: true", "maxMontlyCost: 5", "extend: base.yaml", "region: x", "spot: true", "gpus: {machineType: a}"],
)
def test_a_misspelt_or_misplaced_setting_is_still_an_error(project, line):
    result = project(line)
    assert (result.status, "If the key is your own, give it a type" in result.err) == (2, True)


def test_a_declared_key_is_ones_own_whatever_it_is_like(project):
    with Path("Pulumi.yaml").open("a") as file:
        file.write("config:\n  region: {type: string}\n")
    result = project("region: x")
    assert (result.status, "taken to be" in result.out) == (0, False)


def test_import_writes_the_projects_prefix(project, gke_zero):
    pool = {"name": "main", "config": {"machineType": "e2-standard-4"}, "initialNodeCount": 2}
    cluster = {"name": "c", "location": "us-east1-b", "locations": ["us-east1-b"], "nodePools": [pool]}
    printed = gke_zero("import", stdin=json.dumps(cluster)).out
    assert ("  platform:existing:" in printed, "  gke-zero:" in printed) == (True, False)
    Path("Pulumi.old.yaml").write_text(printed)
    assert gke_zero("check", "Pulumi.old.yaml").status == 0
