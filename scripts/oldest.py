"""Runs the tests that need no sandbox on the oldest version of each dependency that requirements.txt allows."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent

if __name__ == "__main__":
    runtime, marker, development = (ROOT / "requirements.txt").read_text().partition("# Development only")
    with TemporaryDirectory() as folder:
        oldest, python = Path(folder, "oldest.txt"), Path(folder, "venv", "bin", "python")
        oldest.write_text(runtime.replace(">=", "==") + marker + development)
        subprocess.check_call([sys.executable, "-m", "venv", python.parent.parent])
        subprocess.check_call([python, "-m", "pip", "install", "--quiet", "--no-compile", "-r", oldest])
        sys.exit(subprocess.call([python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/unit"], cwd=ROOT))
