"""Finds the files of a folder that make up a dump."""

from collections.abc import Iterator
from pathlib import Path

from ..common.errors import InputError
from ..common.text import plain
from .dump import DUMP_ADVICE, kind_named_by
from .objects import Node

_BUNDLE_FOLDER = "cluster-resources"
_SUFFIXES = (".json", ".yaml", ".yml", ".json.gz", ".yaml.gz", ".yml.gz")


def dump_files(folder: Path) -> list[tuple[Path, bool]]:
    """Each file to read, and whether it must hold Kubernetes objects.

    `kubectl cluster-info dump` writes NAMESPACE/KIND.json, and a support bundle KIND/NAMESPACE.json
    under cluster-resources. Both put nodes.json at the top. Of any other folder only the top is read.
    """
    root = next(
        (each for each in (folder / _BUNDLE_FOLDER, *folder.glob(f"*/{_BUNDLE_FOLDER}")) if each.is_dir()), folder
    )
    files = list(_documents(root, "*"))
    if any(kind_named_by(file.name) is Node for file in files):
        deeper = (*_documents(root, "*/*"), *_documents(root, "custom-resources/*/*"))
        files += [file for file in deeper if kind_named_by(str(file))]
    if not files:
        raise InputError(f"{plain(folder)} is a folder with no JSON or YAML file at its top. {DUMP_ADVICE}")
    return [(file, _is_expected(file.relative_to(root))) for file in files]


def _documents(root: Path, pattern: str) -> Iterator[Path]:
    for path in sorted(root.glob(pattern)):
        if path.name.endswith(_SUFFIXES) and not path.name.startswith(".") and path.is_file():
            yield path


def _is_expected(file: Path) -> bool:
    return kind_named_by(str(file)) is not None and not file.stem.endswith("-errors")
