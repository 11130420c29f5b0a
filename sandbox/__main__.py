"""What the Makefile's targets run."""

import os
import signal
import subprocess
import sys
from typing import Annotated

import typer

from . import SandboxError
from .box import Sandbox
from .on_gke import try_on_gke
from .story import Story
from .tools import programs

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_WELCOME = """\
You are in a scratch copy of the program, with the dev stack selected. Nothing here reaches Google.
Try: pulumi up, kubectl get nodes, gke-zero doctor. Leave with exit, which removes it all."""


@app.command()
def install() -> None:
    """Get the sandbox's tools."""
    programs.install()


@app.command("try")
def tell_the_story() -> None:
    """Tell the story in the sandbox."""
    with Sandbox() as sandbox:
        print("A real Pulumi engine and Kubernetes control plane, on loopback. Google's side is a stand-in.")
        Story(sandbox.stack(), patience=60, pause=0.25, end_stock=sandbox.google.end_stock).tell()


@app.command("try-gke")
def tell_it_on_gke(project: Annotated[str, typer.Argument(envvar="PROJECT")] = "") -> None:
    """Tell the story on a Google Cloud project."""
    if not project:
        raise SandboxError("Name the project to spend money in: make try-gke PROJECT=my-project")
    try_on_gke(project, os.environ)


@app.command()
def shell(command: Annotated[str, typer.Argument(envvar="RUN")] = "") -> None:
    """Open a shell in the sandbox, or run one command there."""
    with Sandbox() as sandbox:
        stack = sandbox.stack()
        if not command:
            print(_WELCOME)
            signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for what runs in the shell.
        program = ["bash", "-c", command] if command else ["bash", "--norc", "-i"]
        environment = {**stack.environment, "PS1": "sandbox$ "}
        status = subprocess.call(program, cwd=stack.folder, env=environment)
    raise typer.Exit(status if command else 0)


def _leave(number: int, _: object) -> None:
    """Starts the clean-up, and only once, so that an impatient second Ctrl-C cannot cut it short."""
    for ending in _ENDINGS:
        signal.signal(ending, lambda *_: None)
    sys.exit(128 + number)


_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

if __name__ == "__main__":
    for ending in _ENDINGS:
        signal.signal(ending, _leave)
    try:
        app()
    except SandboxError as error:
        sys.exit(str(error))
