"""What a stack file cannot hold, and so is left out of the settings of an adopted pool or cluster."""

from collections.abc import Sequence
from typing import Any

from ...settings.validation import Model, validate

CIPHERTEXT_KEY = "secure"
"""Pulumi decrypts a mapping that has only this key, however it is quoted. Any edit could leave a label alone so."""


def only_valid(model: type[Model], written: dict[str, Any]) -> Model | None:
    """Takes out of `written` each value that the model refuses. None if what is left is still not valid."""
    for _ in range(3):  # A block may lose its last entry.
        settings, problems = validate(model, written)
        for problem in reversed(problems):
            _remove(written, problem.path)
    return None if problems else settings


def _remove(written: Any, path: Sequence[str | int]) -> None:
    """Takes the value out, and any block that it leaves empty."""
    if path and (path[0] in written if isinstance(written, dict) else isinstance(path[0], int)):
        inner = written[path[0]]
        if len(path) > 1:
            _remove(inner, path[1:])
        if len(path) == 1 or not inner:
            del written[path[0]]
