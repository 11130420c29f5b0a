"""Builds and installs the package as a user would, from a copy, so that the checkout stays as it is."""

import shutil
import subprocess
import sys

from sandbox import CHECKOUT

_SOURCES = ("pyproject.toml", "setup.py", "requirements.txt", "README.md")


def _run(*command, cwd=None):
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)


def install(folder, *, through):
    """Into folder/site, from a 'wheel' or from 'git'. The dependencies are those of the running Python."""
    source = folder / "source"
    shutil.copytree(CHECKOUT / "components", source / "components", ignore=shutil.ignore_patterns("__pycache__"))
    for name in _SOURCES:
        shutil.copy(CHECKOUT / name, source)
    if through == "git":
        author = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
        for command in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
            _run("git", *command, cwd=source)
        package = f"git+{source.as_uri()}"
    else:
        _run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=source)
        (package,) = source.glob("dist/*.whl")
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check")
    _run(sys.executable, "-m", "pip", "install", *offline, "--target", folder / "site", package)
    return folder / "site"
