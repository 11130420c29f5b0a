"""Blank keys, `null` and stray keys mean the same to `check` and to the program."""

import json
from pathlib import Path

import pulumi
import pytest
import yaml

from components import stack_settings
from components.settings.stack_file import read_stack_file
from tests.mocks import run

BASE = """\
location: us-central1-a
maintenance: {start: "02:00"}
poolDefaults: {diskSizeGb: 200}
pools:
  db: {machineType: n2-highmem-4, maxNodes: 10, spot: true, labels: {team: ml}, taints: ["a=b:NoSchedule"]}
  web: {machineType: n2-standard-4, maxNodes: 1}
"""
FILE = Path("Pulumi.dev.yaml")


@pytest.fixture(autouse=True)
def project(gke_zero):
    Path("Pulumi.yaml").write_text("name: gke-zero\nruntime: python\n")
    Path("base.yaml").write_text(BASE)


def write(text, extends="base.yaml"):
    FILE.write_text(f"config:\n  gke-zero:extends: {extends}\n  {text}\n")


def handed_over():
    """The config as Pulumi gives it to a program: JSON text, and empty text for a blank or null."""
    config = yaml.safe_load(FILE.read_text())["config"]
    return {
        key if ":" in key else f"gke-zero:{key}": value or "" if isinstance(value, str | None) else json.dumps(value)
        for key, value in config.items()
    }


def in_the_program(config=None):
    def program():
        pulumi.runtime.set_all_config(config or handed_over())
        return stack_settings()

    return run(program)


def resolved():
    in_check = {key: value for key, value in read_stack_file(FILE).settings.items() if value is not None}
    assert in_the_program().result == in_check
    return in_check


def inherited():
    write("")
    return resolved()


def assert_refused(gke_zero, message):
    result = gke_zero("check", FILE)
    assert (result.status, message in result.err) == (2, True), result.err
    with pytest.raises(pulumi.RunError) as refused:
        in_the_program()
    assert message in str(refused.value)


@pytest.mark.parametrize(
    ("text", "warned_of"),
    [
        ("gke-zero:pools:\n    # db: {maxNodes: 8}", None),
        ("pools:", None),
        ("gke-zero:location:", None),
        ("gke-zero:poolDefaults:", None),
        ("gke-zero:pools: {db: {}}", None),
        ("gke-zero:pools:\n    db:\n      # maxNodes: 8", "pools.db"),
        ("gke-zero:pools:\n    db:\n\n      # Too dear.\n#      max_nodes: 8\n    web: {}", "pools.db"),
        ("gke-zero:pools:\n    db:\n      spot: # false", "pools.db.spot"),
        ("gke-zero:pools: {db: {max_nodes: }}", "pools.db.max_nodes"),
        ("gke-zero:pools:\n    db:\n      taints:\n        # - c=d:NoSchedule", "pools.db.taints"),
        ("gke-zero:pools:\n    db:\n      labels:\n        team:", "pools.db.labels.team"),
        ("gke-zero:pools:\n    web:\n      diskSizeGb:", "pools.web.diskSizeGb"),
        ("gke-zero:poolDefaults:\n    diskSizeGb:", "poolDefaults.diskSizeGb"),
    ],
)
def test_a_blank_keeps_what_it_inherits(gke_zero, text, warned_of):
    expected = json.dumps(inherited(), sort_keys=True)
    write(text)
    assert json.dumps(resolved(), sort_keys=True).replace("max_nodes", "maxNodes") == expected
    warnings = json.loads(gke_zero("check", "--json").out)["warnings"]
    assert [warning.partition(": is kept")[0] for warning in warnings] == ([warned_of] if warned_of else [])
    assert in_the_program().messages == warnings


@pytest.mark.parametrize("text", ["pools:", "pools:\n  db:", "pools: {db: {spot: }, web: {diskSizeGb: }}", "config:"])
def test_so_does_one_in_a_base_file(text):
    expected = inherited()
    Path("team.yaml").write_text(text)
    write("", "[base.yaml, team.yaml]")
    assert resolved() == expected
    assert not in_the_program().messages  # Pulumi never saves such a file.


def test_a_blank_keeps_a_removal_and_a_null_goes_through_a_blank():
    Path("team.yaml").write_text("pools: {db: null, web: {diskSizeGb: }}")
    write("gke-zero:pools:\n    db:\n    web: {diskSizeGb: null}", "[base.yaml, team.yaml]")
    assert resolved()["pools"] == {"web": {"machineType": "n2-standard-4", "maxNodes": 1}}


def test_a_blank_keeps_the_projects_default():
    pools = {"own": {"machineType": "e2-standard-4", "maxNodes": 1}}
    Path("Pulumi.yaml").write_text(json.dumps({"name": "gke-zero", "config": {"pools": {"value": pools}}}))
    FILE.write_text("config:\n  gke-zero:pools:\n")
    assert resolved() == {"pools": pools}
    FILE.write_text("config:\n  gke-zero:pools: null\n")
    assert resolved() == {}


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("gke-zero:pools: null", []),
        ('gke-zero:pools: "null"', []),
        ("gke-zero:pools: {db: ~}", ["web"]),
        ("""gke-zero:pools: '{"db": null}'""", ["web"]),
        ("gke-zero:pools:\n    db: null # Not here.\n    # web:\n    #   maxNodes: 3", ["web"]),
        ("gke-zero:pools:\n    db: null\n    # TODO: bring it back.", ["web"]),
    ],
)
def test_a_written_null_removes(text, left):
    write(text)
    assert list(resolved().get("pools", ())) == left


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('gke-zero:pools: ""', 'Pulumi.dev.yaml:3: pools: is "", which is how Pulumi saves both'),
        ("gke-zero:pools:\n    db: null\n    # maxNodes: 8", ":4: pools.db: is null above `# maxNodes: 8`"),
        ("gke-zero:pools:\n    db:\n      taints: null\n      # - c=d:NoSchedule", "pools.db.taints: is null above"),
        ("gke-zero:pools:\n    db:\n      labels: null\n      # team: ai", "pools.db.labels: is null above"),
        ("gke-zero:pools:\n    db: null\nencryptionsalt: v1\n\n# maxNodes: 8", "pools.db: is null above"),
        ("gke-zero:pools:\n    db: null\n  gcp:project: p\n#  maxNodes: 8\nencryptionsalt: v1", "is null above"),
        ("gke-zero:pools:\n    db:", ":4: pools.db: is blank, and `pulumi config set` would save it as null"),
        ("pools:\n    db:\n      # maxNodes: 8", "pools.db: is blank"),
    ],
)
def test_what_pulumi_has_blurred_or_would_is_refused(gke_zero, text, message):
    write(text)
    assert_refused(gke_zero, message)


def test_so_it_is_in_another_stacks_file(gke_zero):
    Path("Pulumi.prod.yaml").write_text('config:\n  gke-zero:extends: base.yaml\n  gke-zero:pools: ""')
    write("", "Pulumi.prod.yaml")
    assert_refused(gke_zero, 'Pulumi.prod.yaml:3: pools: is ""')


def test_an_empty_value_that_inherits_nothing_is_no_matter():
    expected = inherited()
    write('gke-zero:alerts: ""')
    config = handed_over()
    assert resolved() == expected
    FILE.unlink()
    assert in_the_program(config).result == expected


@pytest.mark.parametrize("text", ["gke-zero:pools:", "gke-zero:pools: {db: null}", "pools: {web: {diskSizeGb: }}"])
@pytest.mark.parametrize(
    "in_its_place",
    [None, "config: {gke-zero:pools: {db: {maxNodes: 1}}}", "#" * 300_000],
    ids=["none", "another", "huge"],
)
def test_a_program_that_cannot_see_the_file_neither_removes_nor_keeps(text, in_its_place):
    write(text)
    config = handed_over()
    FILE.unlink()
    if in_its_place:
        FILE.write_text(in_its_place)
    with pytest.raises(pulumi.RunError, match="cannot see in the stack's file whether that is a blank or null"):
        in_the_program(config)
    Path("less.yaml").write_text("pools: {db: null}")
    assert list(in_the_program({"gke-zero:extends": '["base.yaml", "less.yaml"]'}).result["pools"]) == ["web"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\ngke-zero:pools: {}", "Pulumi.dev.yaml:4: gke-zero:pools is not directly under `config:`"),
        ("\npools: {}", ":4: pools is not directly under"),
        ("\ngke-zero:pols: {}", "gke-zero:pols is not directly under"),
        ("\ngkezero:pools: {}", "gkezero:pools is not directly under"),
        ("\nConfig:\n  gke-zero:pools: {}", ":5: gke-zero:pools is not directly under"),
        ("gcp:defaultLabels:\n    gke-zero:pools: {}", "gke-zero:pools is not directly under"),
        *(
            (f"{prefix}:pools: {{}}", f":3: Pulumi would ignore {prefix}:pools, since its prefix is not")
            for prefix in ("gkezero", "gke_zero", "GKE-Zero", "gke-zer0", "gke-zreo", "gke-zeros", "gke-zero:", "gke")
        ),
    ],
)
def test_a_stray_key_is_refused(gke_zero, text, message):
    write(text)
    assert_refused(gke_zero, message)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("base.yaml", "config: {location: us-central1}\npools: {}", "base.yaml:2: pools is not directly under"),
        ("Pulumi.yaml", "name: gke-zero\ngke-zero:pools: {}", "Pulumi.yaml:2: gke-zero:pools is not directly under"),
        ("Pulumi.yaml", "name: gke-zero\nconfig: {gkezero:pools: {value: {}}}", "Write gke-zero:pools."),
    ],
)
def test_in_the_other_files_too(gke_zero, file, text, message):
    write("")
    Path(file).write_text(text)
    assert_refused(gke_zero, message)


def test_a_second_document_is_refused(gke_zero):
    write("\n---\nconfig: {gke-zero:pools: {}}")
    with pytest.raises(pulumi.RunError, match="ignores what follows a second `---`"):
        in_the_program({"gke-zero:extends": "base.yaml"})


def test_keys_of_others_and_anchors_are_not_stray():
    expected = inherited()
    FILE.write_text(
        "encryptionsalt: v1\nshared: &shared {gke-zero:extends: base.yaml}\n"
        "config: {<<: *shared, gcp:project: p, gke:version: a, gke-zero-app:name: b, db:pools: c}"
    )
    assert resolved() == expected
