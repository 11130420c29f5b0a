"""`gke-zero init`: writes a Pulumi project that uses gke-zero."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from ...common.errors import InputError
from ...common.text import counted, plain


def init(
    folder: Annotated[
        str | None, typer.Argument(metavar="[FOLDER]", help="Where to write it. Made if need be.")
    ] = None,
    project: Annotated[str | None, typer.Option(metavar="ID", help="The Google Cloud project.")] = None,
    location: Annotated[
        str | None, typer.Option(metavar="REGION", help="prod's region or zone. dev takes one zone there.")
    ] = None,
    prod_project: Annotated[str | None, typer.Option(metavar="ID", help="Another project for prod.")] = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The Pulumi project's name. The folder's when left out."),
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where pip gets gke-zero. Where this copy came from when left out."),
    ] = None,
) -> None:
    """Write a project with a dev and a hardened prod stack, and its workflows. It overwrites nothing.

    \b
    Example:
      gke-zero init platform --project acme-infra --location us-central1
    """
    from .files import Choices, project_files
    from .source import installed_from, requirement

    root = Path(folder or _asked("a folder", "FOLDER", "Folder", "platform"))
    project = project or _asked("a project", "--project ID", "Google Cloud project")
    location = location or _asked("a location", "--location REGION", "Region or zone", "us-central1")
    source = source or installed_from()
    files = project_files(
        Choices(name or root.resolve().name, project, prod_project or project, location, requirement(source))
    )
    _write(root, files)
    print(f"Wrote {counted(len(files), 'file')} to {plain(root)}.")
    if source.removeprefix("git+").startswith("file:"):
        print("requirements.txt names a path on this machine. Before CI runs, put a URL there that it can reach.")
    steps = (
        f"cd {shlex.quote(plain(root if root.is_absolute() or str(root)[0] != '-' else f'./{root}'))}",
        "pulumi install",
        ".venv/bin/gke-zero check",
        "gcloud auth login --update-adc",
        "pulumi stack select --create dev",
        "pulumi up",
    )
    print("Next:", *(f"  {step}" for step in steps), sep="\n")


def _asked(what: str, option: str, question: str, default: str | None = None) -> str:
    if not (sys.stdin and sys.stdin.isatty()):
        raise InputError(f"init needs {what}. Add {option}.")
    return str(typer.prompt(question, default=default)).strip()


def _write(root: Path, files: dict[str, str]) -> None:
    """Writes all the files or none."""
    written: list[Path] = []
    try:
        if taken := [name for name in (*files, "Pulumi.yml") if (root / name).exists() or (root / name).is_symlink()]:
            raise InputError(f"{plain(root)} already has {', '.join(taken)}. Nothing was written. Name another folder.")
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            with (root / name).open("x", encoding="utf-8", newline="\n") as file:
                written.append(root / name)
                file.write(text)
    except OSError as error:
        for path in written:
            path.unlink()
        raise InputError(
            f"Cannot write {plain(error.filename or root)}: {error.strerror}. Nothing was written."
        ) from None
