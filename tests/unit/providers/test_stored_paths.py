"""The import paths that users' state holds."""

import base64
import json
import pickle
import subprocess
import sys

import pytest

from components.providers.base import Provider
from components.providers.stored_paths import MOVED
from tests.mocks import ROOT


def test_every_provider_in_a_recorded_state_still_loads():
    states = (json.loads(file.read_text())["state"] for file in (ROOT / "tests/data/state").iterdir())
    stored = {
        each.get("outputs", {}).get("__provider") for state in states for each in state["deployment"]["resources"]
    }
    loaded = [pickle.loads(base64.b64decode(each)) for each in stored if each]
    assert all(isinstance(each, Provider) for each in loaded)
    assert {type(each).__name__ for each in loaded} >= {path.rpartition(".")[2] for path in MOVED}


@pytest.mark.parametrize("package", ["components", "gke_zero"])
def test_a_fresh_process_finds_the_old_paths_under_either_name(package, tmp_path):
    (tmp_path / package).symlink_to(ROOT / "components")
    program = f"""
import pickle
for path in {list(MOVED)}:
    module, _, name = path.rpartition(".")
    print(pickle.loads(f"c{package}.{{module}}\\n{{name}}\\n.".encode()).__module__)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.split() == [f"{package}.providers.{home}" for home in MOVED.values()]
