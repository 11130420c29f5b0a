from functools import partial

import pytest

from tests.unit.commands.invoking import run_command


@pytest.fixture
def gke_zero(monkeypatch, capsys, tmp_path):
    """The command, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return partial(run_command, monkeypatch, capsys)
