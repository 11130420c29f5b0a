"""Runs Pulumi on one stack of one program."""

import json
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from . import SandboxError
from .cluster.api import Json
from .tools.processes import Child
from .tools.strays import end_strays

_QUOTED = 6000  # Characters.


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def cause(self) -> str:
        """The part of a failure's output that says why. The program's own tracebacks, which can be long, go last."""
        sections = re.split(r"(?m)^(?=  \S+ \(.*\):$)", self.stdout.partition("\nDiagnostics:\n")[2])
        diagnostics = "".join(sorted(sections, key=lambda each: each.startswith("  pulumi:pulumi:Stack")))
        return (diagnostics + self.stderr)[:_QUOTED] if diagnostics else self.output[-_QUOTED:]


@dataclass
class Stack:
    folder: Path
    name: str
    environment: Mapping[str, str]
    timeout: float = 300  # Seconds for one command.
    running: Child | None = None

    @property
    def file(self) -> Path:
        return self.folder / f"Pulumi.{self.name}.yaml"

    def configure(self, **settings: Any) -> None:
        """Sets top-level settings in the stack's file. None removes one."""
        document = yaml.safe_load(self.file.read_text())
        config = document["config"] | {f"gke-zero:{key}": value for key, value in settings.items()}
        document["config"] = {key: value for key, value in config.items() if value is not None}
        self.file.write_text(yaml.safe_dump(document, sort_keys=False))

    def run(self, *command: str, check: bool = True, **variables: str) -> Result:
        with self._started(command, variables) as (child, stdout, stderr):
            try:
                status = child.process.wait(timeout=self.timeout)
            except subprocess.TimeoutExpired:
                status = -1
            finally:
                self._wind_down(child)
            result = Result(status, Path(stdout).read_text(), Path(stderr).read_text())
        if check and result.status:
            raise SandboxError(f"`{' '.join(command)}` failed:\n{result.cause}")
        return result

    def pulumi(self, *arguments: str, check: bool = True, **variables: str) -> Result:
        return self.run("pulumi", *arguments, "--non-interactive", "--color=never", check=check, **variables)

    def up(self, *options: str, check: bool = True) -> Result:
        return self.pulumi("up", "--yes", "--skip-preview", *options, check=check)

    def destroy(self, *options: str, check: bool = True, **variables: str) -> Result:
        return self.pulumi("destroy", "--yes", "--skip-preview", *options, check=check, **variables)

    def preview(self, *options: str, check: bool = True) -> Json:
        """What `pulumi preview --json` prints."""
        preview: Json = json.loads(self.pulumi("preview", "--json", *options, check=check).stdout)
        return preview

    def outputs(self) -> Json:
        outputs: Json = json.loads(self.pulumi("stack", "output", "--json").stdout)
        return outputs

    def state(self) -> Json:
        state: Json = json.loads(self.pulumi("stack", "export").stdout)
        return state

    def _wind_down(self, child: Child) -> None:
        """Sends Ctrl-C and waits while Pulumi records what it has begun, so that `destroy` finds it all."""
        if child.process.poll() is None:
            child.process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(self.timeout / 4)

    @contextmanager
    def _started(self, command: tuple[str, ...], variables: Mapping[str, str]) -> Iterator[tuple[Child, str, str]]:
        environment = {**self.environment, "PULUMI_STACK": self.name, **variables}
        with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
            child = self.running = Child(command, stdout, stderr, self.folder, environment)
            try:
                yield child, stdout.name, stderr.name
            finally:
                child.stop()
                end_strays(self.folder)
