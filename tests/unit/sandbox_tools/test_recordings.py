"""The recorded stacks that tests/sandbox/test_installed.py upgrades."""

import json
import re

import pytest

from tests.sandbox.recording import RECORDINGS

DYNAMIC = "pulumi-python:dynamic/gke-zero:"
KINDS = {
    "1.1.0": {"Adoption", "Claim", "Class", "DeletionLock", "NamespaceDefault", "Pin", "PoolGuard", "WarmHours"},
}
KINDS["1.2.0"] = KINDS["1.1.0"] | {"PoolOwner", "PoolTaints"}


@pytest.mark.parametrize("version", KINDS)
def test_a_releases_recordings_have_every_kind_of_dynamic_resource_that_it_had(version):
    states = [json.loads(file.read_text())["state"] for file in RECORDINGS.glob(f"{version}*.json")]
    types = {resource["type"] for state in states for resource in state["deployment"]["resources"]}
    assert {each.removeprefix(DYNAMIC) for each in types if each.startswith(DYNAMIC)} == KINDS[version]


@pytest.mark.parametrize("recording", sorted(RECORDINGS.iterdir()), ids=lambda path: path.stem)
def test_a_recording_has_no_path_of_the_machine_that_made_it(recording):
    assert not re.findall(r"(?:file://|(?<![\w/.])/(?:tmp|home|root|work|Users|var|opt)/)[^\"]*", recording.read_text())
