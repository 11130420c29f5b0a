"""Runs `gke-zero doctor` in this process, with no cluster within reach."""

from tests.unit.commands.invoking import run_command


def run_doctor(monkeypatch, capsys, *words, stdin=b""):
    return run_command(monkeypatch, capsys, "doctor", *words, stdin=stdin)
