"""Ends what a sandbox's commands left running. Pulumi gives each plugin a process group of its own."""

import os
import signal
from contextlib import suppress
from pathlib import Path

MARK = "GKE_ZERO_SANDBOX"


def started_in(folder: Path) -> list[int]:
    """The ids of the processes that inherited this folder's mark. Empty where there is no /proc."""
    mark = f"{MARK}={folder}".encode()
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if any(entry == mark or entry.startswith(mark + b"/") for entry in environment.read_bytes().split(b"\0")):
                found.append(int(environment.parent.name))
    return found


def end_strays(folder: Path) -> None:
    for process_id in started_in(folder):
        with suppress(ProcessLookupError):
            os.kill(process_id, signal.SIGKILL)
