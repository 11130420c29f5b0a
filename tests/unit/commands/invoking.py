"""Runs `gke-zero` in this process, with no cluster within reach."""

import io
import sys
from typing import NamedTuple

import pytest

from components.commands.app import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


def run_command(monkeypatch, capsys, *words, stdin=b""):
    monkeypatch.setenv("KUBECONFIG", "absent")
    monkeypatch.setattr(sys, "argv", ["gke-zero", *map(str, words)])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin)))
    with pytest.raises(SystemExit) as stopped:
        main()
    return Result(stopped.value.code, *capsys.readouterr())
