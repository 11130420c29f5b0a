"""The sandbox as a whole: a scratch folder, and an environment that reaches nothing of the user's."""

import compileall
import json
import os
import shlex
import shutil
import sys
import tempfile
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Self

from components.gke.access import AUTH_PLUGIN

from . import CHECKOUT, SandboxError
from .google.cloud import Google
from .stacks import Stack
from .tools import programs
from .tools.dead_end import dead_end
from .tools.gcp_plugin import PluginHost, launcher
from .tools.strays import MARK, end_strays

_PROGRAM = ("__main__.py", "*.yaml", "requirements.txt", "stack.schema.json", "components", "examples")
_OF_THE_USER = ("PULUMI_", "GOOGLE_", "GCLOUD_", "GCE_", "TF_", "CLOUDSDK_", "KUBE", "OTEL_", "PYTHON")


class Sandbox:
    """A context manager. Leaving it ends every process and removes every file."""

    def __enter__(self) -> Self:
        programs.install()
        compileall.compile_dir(CHECKOUT / "components", quiet=2)  # Once, and not in each copy.
        self.dead_end = dead_end()
        with ExitStack() as cleanup:
            self.folder = Path(tempfile.mkdtemp(prefix="gke-zero-")).resolve()
            cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
            cleanup.callback(end_strays, self.folder)
            self.google = Google(self.folder)
            cleanup.callback(self.google.close)
            host = PluginHost(programs.google_provider())
            cleanup.callback(host.server_close)
            cleanup.callback(host.shutdown)
            self._write_stand_ins(host.server_address[1])
            self.environment = self._environment()
            self._serial = count()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def stack(self, name: str = "dev", file: Path | None = None, program: str | None = None) -> Stack:
        """A new stack, with state of its own, in a copy of the checkout. Pulumi writes to a stack's file.

        `file` replaces the stack's file. `program` replaces __main__.py, and then has no `components` beside it.
        """
        folder = self.folder / f"program-{next(self._serial)}"
        copy_program(folder, _PROGRAM if program is None else ("*.yaml",))
        if file:
            for extended in file.parent.glob("[!P]*.yaml"):
                shutil.copy(extended, folder)
            shutil.copy(file, folder / f"Pulumi.{name}.yaml")
        if program is not None:
            (folder / "__main__.py").write_text(program)
        return self.stack_in(folder, name)

    def stack_in(self, folder: Path, name: str) -> Stack:
        """A new stack of the project in this folder, which gets the sandbox's Python if it has no `.venv`."""
        if not (folder / ".venv").exists():
            (folder / ".venv").symlink_to(sys.prefix)
        (folder / ".state").mkdir()
        own = {"PULUMI_BACKEND_URL": (folder / ".state").as_uri(), MARK: str(folder)}
        stack = Stack(folder, name, self.environment | own)
        stack.pulumi("stack", "init", name)
        return stack

    def _write_stand_ins(self, plugin_port: int) -> None:
        credential = {
            "apiVersion": "client.authentication.k8s.io/v1beta1",
            "kind": "ExecCredential",
            "status": {"token": self.google.token},
        }
        python = shlex.quote(sys.executable)
        launch = launcher(programs.bridge(), plugin_port, self.dead_end.as_proxy)
        scripts = {
            AUTH_PLUGIN: f"echo {shlex.quote(json.dumps(credential))}",
            "pulumi-resource-gcp": f'exec {python} -ISc {shlex.quote(launch)} "$@"',
            # The language host runs `pip list` to learn which plugins to fetch. None is needed, and it is slow.
            "pulumi-python": f'''[ "$1 $2 $3" = "-m pip list" ] && echo '[]' || exec {python} "$@"''',
            "gcloud": "echo 'The sandbox has no gcloud, and kubectl is already connected.' >&2; exit 1",
        }
        (self.folder / "bin").mkdir()
        for name, script in scripts.items():
            (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.folder / "bin" / name).chmod(0o755)

    def _environment(self) -> dict[str, str]:
        home = self.folder / "pulumi-home"
        home.mkdir()
        (home / "plugins").symlink_to(programs.pulumi_plugins())
        ours = (
            self.folder / "bin",
            Path(sys.executable).parent,
            programs.pulumi_folder(),
            programs.conda_prefix() / "bin",
        )
        path = os.pathsep.join([*map(str, ours), os.environ["PATH"]])
        # A plugin on PATH wins over an installed one, so this is the one that will answer.
        if shutil.which("pulumi-resource-gcp", path=path) != str(self.folder / "bin" / "pulumi-resource-gcp"):
            raise SandboxError(f"Programs in {self.folder} cannot run. Set TMPDIR to a folder where they can.")
        kept = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(_OF_THE_USER) and not key.lower().endswith("_proxy")
        }
        return kept | {
            "PATH": path,
            **self.dead_end.as_metadata,
            **self.google.environment,
            "TMPDIR": str(self.folder),
            "KUBECONFIG": str(self.google.kubeconfig),
            "KUBECACHEDIR": str(self.folder / "kube-cache"),
            "CLOUDSDK_CONFIG": str(self.folder / "gcloud"),
            "SSL_CERT_FILE": str(self.google.public_authority.file),
            "GOGC": "400",  # Pulumi and its plugins run for seconds, so memory is cheaper than time.
            "PULUMI_HOME": str(home),
            "PULUMI_CONFIG_PASSPHRASE": "sandbox",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PULUMI_PYTHON_CMD": str(self.folder / "bin" / "pulumi-python"),
        }


def copy_program(folder: Path, patterns: tuple[str, ...] = _PROGRAM) -> None:
    folder.mkdir()
    for source in (path for pattern in patterns for path in CHECKOUT.glob(pattern)):
        (shutil.copytree if source.is_dir() else shutil.copy2)(source, folder / source.name)
    (folder / ".venv").symlink_to(sys.prefix)
