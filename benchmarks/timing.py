"""Times two things against each other."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parent.parent


def run_command(status: int, *arguments: str) -> None:
    with_bytecode = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # As an installed package has.
    command = [sys.executable, "-m", "components.commands", *arguments]
    result = subprocess.run(command, cwd=ROOT, env=with_bytecode, check=False, capture_output=True, text=True)
    assert result.returncode == status, result.stderr or result.stdout[-1000:]


def alternating(first: Callable[[], object], second: Callable[[], object], runs: int) -> tuple[float, float]:
    """The median seconds of each, by the clock, after one run that warms the caches."""

    def timed(action: Callable[[], object]) -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    pairs = [(timed(first), timed(second)) for _ in range(runs + 1)][1:]
    return median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)


def row(what: str, against: str, seconds: tuple[float, float], goal: str) -> tuple[str, float, str]:
    return f"{what} ({seconds[0]:.2f} s) / {against} ({seconds[1]:.2f} s)", seconds[0] / seconds[1], goal
