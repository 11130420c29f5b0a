"""A missing program is named, with how to get it."""

import shutil
import subprocess

import pytest

from sandbox import CHECKOUT, SandboxError
from sandbox.on_gke import try_on_gke
from sandbox.tools import programs


def test_all_that_the_sandbox_lacks_is_named_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("GKE_ZERO_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxError, match=r"(?s)micromamba.*https://.*Pulumi.*Go to build it: https://"):
        programs.install()


def test_a_failed_install_is_not_cached(tmp_path, monkeypatch):
    (tmp_path / "micromamba").write_text("#!/bin/sh\necho no space left; exit 1")
    (tmp_path / "micromamba").chmod(0o755)
    monkeypatch.setenv("GKE_ZERO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    for _ in range(2):
        with pytest.raises(SandboxError, match="failed:\nno space left"):
            programs.conda_prefix()


def test_a_pulumi_on_path_is_used_and_fetches_its_own_plugin(tmp_path, monkeypatch):
    (tmp_path / "pulumi").write_text('#!/bin/sh\n/bin/mkdir -p "$PULUMI_HOME/plugins/$4"')
    (tmp_path / "pulumi").chmod(0o755)
    monkeypatch.setenv("GKE_ZERO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert programs.pulumi_folder() == tmp_path
    assert [plugin.name for plugin in programs.pulumi_plugins().iterdir()] == ["kubernetes"]


def test_a_run_on_gke_names_what_it_lacks_before_it_asks(tmp_path):
    with pytest.raises(SandboxError, match=r"(?s)pulumi\. See.*kubectl.*gke-gcloud-auth-plugin"):
        try_on_gke("p", {"PATH": str(tmp_path)}, ask=pytest.fail)


def test_make_names_a_missing_python(tmp_path):
    for name in ("Makefile", "requirements.txt", "pyproject.toml", "setup.py"):
        shutil.copy(CHECKOUT / name, tmp_path)
    result = subprocess.run(["make", "install", "PYTHON=false"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode
    assert "Python 3.11 or later" in result.stderr
