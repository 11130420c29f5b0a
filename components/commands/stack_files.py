"""Finds the stack files that a command reads."""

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
