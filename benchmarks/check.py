"""`gke-zero check` against importing the libraries that it uses."""

import os
import subprocess
import sys
from pathlib import Path

from .timing import alternating, row

ROOT = Path(__file__).parent.parent
_IMPORTS = "import typer, yaml; from pydantic import BaseModel, Field"


def measure() -> list[tuple[str, float, str]]:
    def run(*arguments: str) -> None:
        with_bytecode = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # As an installed package has.
        subprocess.run([sys.executable, *arguments], cwd=ROOT, env=with_bytecode, check=True, capture_output=True)

    seconds = alternating(
        lambda: run("-m", "components.commands", "check", "Pulumi.dev.yaml"), lambda: run("-c", _IMPORTS), runs=21
    )
    return [row("check", "importing its libraries", seconds, "at most 1.5")]
