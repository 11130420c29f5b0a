"""Finds the stack files that a command reads, and the prefix for those that it writes."""

import re
from pathlib import Path

from ..common.errors import InputError


def stack_files_in(folder: Path) -> list[Path]:
    return sorted(file for pattern in ("Pulumi.*.yaml", "Pulumi.*.yml") for file in folder.glob(pattern))


def chosen_stack_files(stack: str | None) -> list[Path]:
    """The files that --stack means: it takes a file or a stack's name. Without it, every one here."""
    here = stack_files_in(Path())
    if stack is None and not here:
        raise InputError("There is no Pulumi.<stack>.yaml here. Name a stack file with --stack FILE.")
    return here if stack is None else [file for file in here if file.stem == f"Pulumi.{stack}"] or [Path(stack)]


def for_this_project(stack_file: str) -> str:
    """A stack file that we wrote, with the prefix of the Pulumi project here, if there is one."""
    if not any(Path().glob("Pulumi.y*ml")):
        return stack_file
    from ..settings.stack_file import project_name, read_project  # It loads pydantic.

    name = project_name(read_project(Path())[1])
    is_plain = re.fullmatch(r"\w[\w.-]*", name, re.ASCII)  # Otherwise no prefix, which Pulumi takes for the project's.
    return re.sub(r"(?m)^  gke-zero:", f"  {name}:" if is_plain else "  ", stack_file)
