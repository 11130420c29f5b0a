"""Refuses to go on after a killed `up`, whose resources a plain rerun would make a second time."""

import asyncio
import json
import os
import subprocess
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import pulumi

from ..common.text import plain
from ..gke.ids import pending_creations
from .internals import is_under_mocks, running_program

RECOVERY_STEPS = (
    "pulumi cancel",
    "pulumi stack export > state.json",
    "gke-zero recover state.json | pulumi stack import",
    "pulumi refresh",
    "pulumi up",
)
_EXPORT_SECONDS = 120

# One look for each program, taken before any resource of ours is itself pending.
_looks: WeakKeyDictionary[Any, pulumi.Output[None]] = WeakKeyDictionary()


def refuse_a_plain_rerun() -> pulumi.Output[None]:
    """A step that fails if the state has a pending creation which `gke-zero recover` would adopt."""
    if running_program() not in _looks:
        state: Any = None if is_under_mocks() else asyncio.to_thread(_exported_state, _stack_reference())
        _looks[running_program()] = pulumi.Output.from_input(state).apply(_refuse)
    return _looks[running_program()]


def refusal_of_a_rerun(exported: Mapping[str, Any]) -> str | None:
    """Why `up` may not go on from this state: it would make again what a killed one was making for our components."""
    pending = pending_creations(exported.get("deployment") or {})
    half_made = [each.id for each in pending if each.id and "gke-zero:index:" in each.operation["resource"]["urn"]]
    if not half_made:
        return None
    return (
        f"An update was killed while it was creating {plain(', '.join(half_made))}. Pulumi has no record of that, and "
        "would create it a second time. Nothing was changed. Check that no other update is running, then:\n"
        + "\n".join(f"  {step}" for step in RECOVERY_STEPS)
    )


def _refuse(state: str | None) -> None:
    if refusal := state and refusal_of_a_rerun(json.loads(state)):
        raise pulumi.RunError(refusal)


def _stack_reference() -> str:
    organization, stack = pulumi.get_organization(), pulumi.get_stack()
    # That is the organization of every self-managed backend, whose older layout takes only a bare name.
    return stack if organization in ("", "organization") else f"{organization}/{pulumi.get_project()}/{stack}"


def _exported_state(stack: str) -> str | None:
    """The engine tells a program nothing of pending operations, so this asks the CLI. None where that cannot tell."""
    command = ["pulumi", "stack", "export", "--stack", stack, "--non-interactive"]
    environment = {**os.environ, "PULUMI_SKIP_UPDATE_CHECK": "true"}
    try:
        return subprocess.check_output(
            command, env=environment, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_EXPORT_SECONDS
        ).decode()
    except (OSError, subprocess.SubprocessError):
        return None
