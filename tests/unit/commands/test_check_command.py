"""`gke-zero check`, `gke-zero recover`, and stack files as people write them."""

import json
import subprocess
import sys

import pytest

from components import __version__
from components.commands.app import main
from components.settings import stack_file
from sandbox import CHECKOUT

CLEAN = """\
config:
  gcp:project: p
  gke-zero:location: us-central1-a
  gke-zero:maintenance: {start: "22:00"}
  gke-zero:pools:
    db:
      machineType: n2-standard-4
      maxNodes: 10
      labels: {audit: "no"}
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **files):
        for name, content in files.items():
            path = tmp_path / ("Pulumi.yaml" if name == "project" else f"Pulumi.{name}.yaml")
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        monkeypatch.setattr(sys, "argv", ["gke-zero", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_json_holds_the_promised_fields(command):
    status, out, _ = command("check", "--json", dev=CLEAN)
    report = json.loads(out)
    assert (status, report["warnings"], report["systemPool"]["minNodes"]) == (0, [], 1)
    db = report["pools"]["db"]
    assert (db["machineType"], db["minNodes"], db["maxNodes"], db["allocatable"]["cpuMilli"]) == (
        "n2-standard-4",
        0,
        10,
        3920,
    )
    assert db["allocatable"]["memoryMib"] == pytest.approx(13591652 / 1024, rel=0.005)
    assert db["monthlyMax"] == pytest.approx(10 * (730 * 0.194236 + 100 * 0.10), rel=1e-4)
    assert report["monthlyMin"] == pytest.approx(730 * (0.0670114 + 0.10 + 0.0014) + 50 * 0.10, rel=1e-4)


@pytest.mark.parametrize(
    "files",
    [
        {"dev": CLEAN.replace("gke-zero:", "")},
        {"dev": CLEAN.replace("gke-zero:", "infra:")},
        {"dev": CLEAN.replace("gke-zero:", "infra:") + "  other:location: mars\n", "project": "name: infra"},
        {"dev": CLEAN.replace("\n", "\r\n").encode("utf-8-sig")},
        {"dev": CLEAN.encode("utf-16")},
        {"dev": CLEAN.replace('"', "").replace("10", "'10'")},
        {"dev": "encryptionsalt: v1:abc\n" + CLEAN + "  gcp:credentials: {secure: v1:abc}\n  gke-zero:zones:\n"},
        {"dev": CLEAN.replace('{start: "22:00"}', """'{"start": "22:00"}'""")},
        {"dev": CLEAN.replace("maxNodes: 10", "<<: [{maxNodes: 10}, {maxNodes: 1, machineType: x}]")},
        {
            "dev": CLEAN.replace("  gke-zero:location: us-central1-a\n", ""),
            "project": "name: gke-zero\nconfig: {location: us-central1-a}",
        },
        {"dev": CLEAN, "project": "name: gke-zero\nconfig:\n  location: {type: string, default: europe-west4}"},
        {"dev": CLEAN, "project": "name: gke-zero\nconfig:\n  pools: {value: {other: {maxNodes: 10}}}"},
    ],
)
def test_the_same_settings_however_written_give_the_same_answer(command, files):
    assert command("check", "--json", dev=CLEAN) == command("check", "--json", **files)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"dev": CLEAN.replace("maxNodes", "maxNode")}, "  Pulumi.dev.yaml:8: pools.db.maxNode: unknown setting."),
        ({"dev": CLEAN.replace("      maxNodes: 10\n", "")}, "  Pulumi.dev.yaml:6: pools.db.maxNodes: missing."),
        (
            {"dev": CLEAN, "project": "name: gke-zero\nconfig:\n  zones: {value: [a]}"},
            "Pulumi.yaml:3: zones[0]: 'a' is not",
        ),
        ({"dev": CLEAN + "      maxNodes: 3\n"}, "Pulumi.dev.yaml:10: maxNodes is already set at Pulumi.dev.yaml:8."),
        ({"dev": CLEAN + "  location: us-east1\n"}, "Pulumi.dev.yaml:10: location repeats gke-zero:location."),
        ({"dev": CLEAN.replace("    db", "\tdb")}, "Pulumi.dev.yaml:6: not valid YAML"),
        ({"dev": CLEAN.replace("maxNodes: ", "maxNodes:\xa0")}, "Replace its no-break spaces with plain ones."),
        ({"dev": f"```yaml\n{CLEAN}```"}, "Remove the Markdown fence."),
        ({"dev": CLEAN.replace("10", "{{ max }}")}, "Pulumi.dev.yaml:8: a key must be text."),
        ({"dev": CLEAN + "      <<: 1\n"}, "`<<` merges mappings only."),
        ({"dev": CLEAN, "project": "name: infra"}, "names the project infra. Pulumi would ignore them."),
        ({"dev": CLEAN, "project": "name: gke-zero\nconfig: [a]"}, "Pulumi.yaml:2: `config` must be a mapping"),
        ({"dev": "location: us-central1-a"}, "the settings belong in a mapping under `config:`"),
        ({"dev": "name: x\nruntime: python"}, "describes the project. Give a stack's file"),
        ({"dev": "- a"}, "expected a mapping with a `config:` key"),
        ({"dev": ""}, "location: missing."),
        ({"dev": "# caf\xe9".encode("latin-1")}, "Save it as UTF-8."),
        ({"dev": "#" * (stack_file.MAX_BYTES + 1)}, "is over the limit of 256 KiB"),
        ({"dev": "config: &a {a: *a}"}, "nested too deeply"),
        (
            {"dev": "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))},
            "aliases expand",
        ),
        ({}, "There is no Pulumi.<stack>.yaml here."),
    ],
)
def test_a_bad_file_is_named_with_its_line(command, files, message):
    status, out, err = command("check", **files)
    assert (status, out) == (2, "")
    assert message in err


def test_several_files_are_all_checked_and_the_worst_sets_the_status(command):
    over = CLEAN + "  gke-zero:maxMonthlyCost: 500\n"
    status, out, err = command("check", dev=CLEAN.replace("n2-", "n9-"), prod=over)
    assert (status, out.count("a month in all")) == (1, 2)
    assert "warning: Pulumi.dev.yaml:7: pools.db.machineType: n9-standard-4 is not in our table" in out
    assert err.startswith("Pulumi.prod.yaml:10: maxMonthlyCost: ")
    status, out, err = command("check", "--json", "missing.yaml", "Pulumi.dev.yaml")
    assert (status, [bool(report["errors"]) for report in json.loads(out)]) == (2, [True, False])
    assert "missing.yaml: No such file" in err


def test_what_only_a_cluster_or_pulumi_can_tell_is_listed_as_not_checked(command):
    text = "environment: [shared]\nconfig:\n  location: us-east1\n  existing: {cluster: c, systemPool: main}\n"
    status, out, _ = command("check", dev=text + "  nodeServiceAccount: {secure: v1:abc}\n")
    assert status == 0
    for what in ("whether the pool main exists", "nodeServiceAccount, which is encrypted", "values from the stack's"):
        assert f"Not checked: {what}" in out
    assert "It has no pool, so it adds no cost." in out
    assert "List prices" not in out


def test_the_shell_completes_subcommands(command, monkeypatch):
    for name, value in {"_GKE_ZERO_COMPLETE": "complete_bash", "COMP_WORDS": "gke-zero do", "COMP_CWORD": "1"}.items():
        monkeypatch.setenv(name, value)
    assert command()[1].split() == ["doctor"]


def test_the_command_has_a_version_examples_and_completion(command):
    assert command("--version")[:2] == (0, f"gke-zero {__version__}\n")
    assert "--install-completion" in command("--help")[1]
    for subcommand in ("check", "doctor", "review", "recover"):
        out = command(subcommand, "--help")[1]
        assert "Example" in out
        assert "\x1b" not in out


def test_check_loads_neither_pulumi_nor_a_kubernetes_client():
    program = [sys.executable, "-X", "importtime", "-m", "components.commands", "check", "Pulumi.dev.yaml"]
    result = subprocess.run(program, cwd=CHECKOUT, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "pydantic" in loaded
    assert not {"pulumi", "kubernetes"} & loaded


def test_recover_adopts_what_it_can_name_and_deletes_half_a_replacement(command, tmp_path):
    def creating(type_token, urn, **inputs):
        return {
            "type": "creating",
            "resource": {"urn": urn, "type": type_token, "provider": "gcp::1", "inputs": inputs},
        }

    pool = "gcp:container/nodePool:NodePool"
    place = {"location": "z", "cluster": "projects/p/locations/z/clusters/c"}
    resources = [{"urn": "gcp", "id": "1", "inputs": {"project": "p"}}, {"urn": "system", "id": "old"}]
    pending = [creating(pool, name, name=f"{name}-1", **place) for name in ("db", "system")]
    pending += [creating("pulumi-python:dynamic/gke-zero:Class", urn, className="c") for urn in ("class", "system")]
    pending += [creating("pulumi-python:dynamic/gke-zero:Pin", "pin"), creating("gcp:storage/bucket:Bucket", "theirs")]
    (tmp_path / "state.json").write_text(
        json.dumps({"deployment": {"resources": resources, "pending_operations": pending}})
    )

    status, out, err = command("recover", "state.json")
    mended = json.loads(out)["deployment"]
    assert [(each["id"], each.get("delete")) for each in mended["resources"][2:]] == [
        ("projects/p/locations/z/clusters/c/nodePools/db-1", None),
        ("projects/p/locations/z/clusters/c/nodePools/system-1", True),
        ("unrecorded", None),
    ]
    assert (status, mended["pending_operations"]) == (1, pending[-1:])
    assert "Delete or import it yourself: theirs" in err


def test_recover_prints_no_state_for_bad_input(command):
    status, out, err = command("recover", "Pulumi.dev.yaml", dev=CLEAN)
    assert (status, out) == (2, "")
    assert "is not a stack's whole state" in err
