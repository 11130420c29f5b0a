"""Draws a step: edits of the settings, an event on the cluster, a command, and a trouble that strikes the command."""

import json
from dataclasses import dataclass, field

from .edits import draw_edit

_EVENTS = {
    "rename_metrics_server": 3,
    "drop_pin": 2,
    "drop_annotation": 3,
    "delete_budget": 1,
    "toggle_pause": 2,
    "rename_stack": 2,
    "toggle_second_stack": 1,
    "adopt_from_another_stack": 2,
    "toggle_compute_class": 1,
    "move_endpoint": 1,
}
# The manual asks for an `up` with no other change after these.
_NEED_AN_UP = ("toggle_compute_class", "move_endpoint")
_COMMANDS = {"up": 28, "up --continue-on-error": 8, "up --refresh": 2, "destroy": 2, "destroy --continue-on-error": 1}
_TROUBLES = {
    "401": 2,
    "403 on writes": 3,
    "503 for a while": 1,
    "down for a while": 1,
    "quota": 3,
    "no Ready node": 1,
    "kill": 2,
    "kill in a pool's operation": 3,
    "ctrl-c": 1,
}


@dataclass(frozen=True)
class Trouble:
    kind: str
    after_writes: int  # How many writes to the Kubernetes API get through first, where it waits for those.

    def __str__(self):
        return f"{self.kind} ({self.after_writes})"


@dataclass(frozen=True)
class Step:
    edits: list = field(default_factory=list)  # Of changes, as Draft.changed takes them.
    event: str | None = None
    subject: int = 0  # Picks what the event strikes, and the pools for users' new workloads.
    command: str = "up"
    trouble: Trouble | None = None
    with_preview: bool = False  # It nearly doubles the step's time.
    restarts_pods: bool = False  # Afterwards. A NoSchedule taint keeps only a new pod off.

    def __str__(self):
        edits = [f"{path}={json.dumps(value)}" for changes in self.edits for path, value in changes.items()]
        command = f"preview and {self.command}" if self.with_preview else self.command
        parts = [*edits, self.event, command, self.trouble, self.restarts_pods and "restart pods"]
        return "; ".join(map(str, filter(None, parts)))


def draw_step(rng, draft, *, is_empty):
    def pick(weights):
        return rng.choices(list(weights), list(weights.values()))[0]

    subject = rng.randrange(100)
    if is_empty:
        return Step(subject=subject)
    event = pick(_EVENTS) if rng.random() < 0.3 else None
    if event in _NEED_AN_UP:
        return Step(event=event, subject=subject)
    command, edits = pick(_COMMANDS), []
    for _ in range(rng.choice((1, 1, 2, 2, 3, 4)) if command.startswith("up") else 0):
        edits.append(draw_edit(rng, draft))
        draft = draft.changed(edits[-1])
    trouble = Trouble(pick(_TROUBLES), 1 + int(rng.expovariate(1 / 3))) if rng.random() < 0.25 else None
    with_preview = bool(edits) and rng.random() < 0.2
    return Step(edits, event, subject, command, trouble, with_preview, restarts_pods=rng.random() < 0.6)
