"""Child processes that cannot outlive the sandbox."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from random import SystemRandom
from typing import IO, Any, TypeVar

from .. import SandboxError

T = TypeVar("T")

# When this process dies, however it dies, the pipe closes and the whole group is killed.
_WATCHDOG = 'exec 3<&0; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


class Child:
    """A process in a session of its own, so that Ctrl-C reaches us first and we stop things in order."""

    def __init__(
        self,
        command: Sequence[str | Path],
        stdout: IO[Any],
        stderr: IO[Any] | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr or stdout,
            cwd=cwd,
            env=env,
            start_new_session=True,
        )

    def stop(self) -> None:
        """Kills it, with all that it started."""
        if self.process.stdin and not self.process.stdin.closed:  # The watchdog still holds the group's id.
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.stdin.close()
        self.process.wait()


def free_ports(count: int) -> list[int]:
    """Unused ports from below the range of outgoing connections, one of which could take a port before its server."""
    ports: set[int] = set()
    while len(ports) < count:
        with suppress(OSError), socket.create_server(("127.0.0.1", SystemRandom().randrange(10000, 32768))) as probe:
            ports.add(probe.getsockname()[1])
    return list(ports)


def wait_until(condition: Callable[[], T | None], what: str, seconds: float = 60, pause: float = 0.1) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise SandboxError(f"Gave up after {seconds:.0f} s of waiting until {what}.")
        time.sleep(pause)
    return result
