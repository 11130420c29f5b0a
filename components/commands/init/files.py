"""The files of a new project, from the templates beside this module."""

import re
from pathlib import Path
from typing import NamedTuple

from ...common.errors import InputError
from ...common.text import did_you_mean, plain
from ...gke.labels import is_zone, region_of
from ...gke.prices import regions
from ...settings.config_keys import OUR_NAME, PROVIDERS

TEMPLATES = Path(__file__).with_name("template")

_FILES = {
    "Pulumi.yaml": "Pulumi.yaml.in",
    "Pulumi.dev.yaml": "dev.yaml",
    "Pulumi.prod.yaml": "prod.yaml",
    "base.yaml": "base.yaml",
    "__main__.py": "program.py.in",
    "README.md": "README.md",
    ".gitignore": "gitignore",
    ".pre-commit-config.yaml": "pre-commit.yaml",
    ".github/workflows/preview.yml": "preview.yml",
    ".github/workflows/deploy.yml": "deploy.yml",
}
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
_PROJECT = re.compile(r"([a-z][a-z0-9.-]*:)?[a-z][a-z0-9-]{0,28}[a-z0-9]")
_LOCATION = re.compile(r"[a-z]+-[a-z]+[0-9]+(-[a-z])?")


class Choices(NamedTuple):
    name: str
    project: str
    prod_project: str
    location: str
    requirement: str


def project_files(choices: Choices) -> dict[str, str]:
    """Each file's text, by its path in the project."""
    _check(choices)
    location = choices.location
    values = {
        "NAME": choices.name,
        "PROJECT": choices.project,
        "PROD_PROJECT": choices.prod_project,
        "LOCATION": location,
        "ZONE": location if is_zone(location) else f"{location}-b",  # Some regions have no zone a.
    }
    files = {
        path: re.sub(r"@([A-Z_]+)@", lambda found: values[found[1]], (TEMPLATES / name).read_text(encoding="utf-8"))
        for path, name in _FILES.items()
    }
    schema = (TEMPLATES / "stack.schema.json").read_text(encoding="utf-8").replace(f"{OUR_NAME}:", f"{choices.name}:")
    return files | {"stack.schema.json": schema, "requirements.txt": f"{choices.requirement}\n"}


def _check(choices: Choices) -> None:
    if not _NAME.fullmatch(choices.name) or choices.name in PROVIDERS:
        raise InputError(
            f"A Pulumi project cannot be named {plain(choices.name)!r}. With --name, give one of letters, digits, "
            "hyphens, dots and underscores that is no provider's."
        )
    for project in (choices.project, choices.prod_project):
        if not _PROJECT.fullmatch(project):
            raise InputError(f"{plain(project)!r} is not a project's id. `gcloud projects list` shows yours.")
    location = choices.location
    hint = did_you_mean(region_of(location), regions())
    if not _LOCATION.fullmatch(location):
        raise InputError(f"{plain(location)!r} is not a region or a zone, such as us-central1.{hint}")
