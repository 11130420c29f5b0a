"""The manual's examples run, and what is generated is current."""

import json
import re
import shlex
import subprocess
import sys

import jsonschema
import pulumi
import pytest
import yaml

from components.plan.stack import plan_stack_file
from sandbox import CHECKOUT
from scripts.generate import generated_files
from tests.mocks import POOL, STACK_FILES, run

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
SCHEMA = jsonschema.Draft202012Validator(json.loads((CHECKOUT / "stack.schema.json").read_text()))


def blocks(language, start=""):
    return [
        pytest.param(block, id=f"{page.stem}-{index}")
        for page in PAGES
        for index, block in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S))
        if re.match(start, block)
    ]


@pytest.mark.parametrize(
    "stack", [*blocks("yaml", "config:"), *(pytest.param(file, id=file.name) for file in STACK_FILES)]
)
def test_a_stack_file_is_valid_for_us_and_for_editors(stack):
    file, text = (CHECKOUT / "Pulumi.dev.yaml", stack) if isinstance(stack, str) else (stack, stack.read_text())
    assert plan_stack_file(file, text).over_cost_limit is None
    SCHEMA.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "config",
    [
        {"gke-zero:locaton": "us-central1"},
        {"pools": {"db": {"machineType": "n2-standard-4"}}},
        {"pools": {"DB": {"machineType": "n2-standard-4", "maxNodes": 1}}},
        {"systemPool": {"minNodes": 0}},
        {"extends": "base.yaml", "pools": {"db": "null"}},
        {"systemPool": {"overrides": {"nodeConfig": {"spot": True}}}},
        {"overrides": {"fleet": {"projct": "p"}}},
    ],
)
def test_editors_are_told_of_mistakes(config):
    assert not SCHEMA.is_valid({"config": config})


@pytest.mark.parametrize("key", ["gke-zero:pools", "poolDefaults", "alerts", "zones", "maxMonthlyCost"])
@pytest.mark.parametrize("null", [None, "null"])
def test_editors_accept_a_null_at_the_top_level(key, null):
    SCHEMA.validate({"config": {"extends": "base.yaml", key: null}})


@pytest.mark.parametrize("code", blocks("python"))
def test_a_program_runs(code):
    def program():
        kubeconfig = pulumi.Output.from_input(pulumi.UNKNOWN)
        exec(code.replace("gke_zero", "components"), {"pulumi": pulumi, "kubeconfig": kubeconfig})

    assert len(run(program, getCluster={"name": "prod", "location": "us-central1-a"}).of(POOL)) == 2


@pytest.mark.parametrize("session", blocks("console", r"\$ gke-zero (check|review|placement|fits|savings)"))
def test_a_command_prints_what_is_shown(session):
    command, _, shown = session.partition("\n")
    program = [sys.executable, "-m", "components.commands", *shlex.split(command)[2:]]
    printed = subprocess.run(program, cwd=CHECKOUT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    assert re.fullmatch(re.escape(shown).replace(re.escape("...\n"), "(?s:.*)"), printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)(.*?)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^-\w ]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_generated_files_are_current():
    assert {file.name for file, content in generated_files().items() if file.read_text() != content} == set()
