"""Long-running operations, their log, and the troubles that tests give them."""

import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from .. import SandboxError
from .errors import GoogleError, not_found

QUOTA = GoogleError(
    403, "Insufficient regional quota to satisfy request: resource \"CPUS\": request requires '8.0' and is short '4.0'."
)
_LONGEST_POLL = 8.0  # The provider pauses for 10 s after "still running", so a poll waits for the end instead.


@dataclass
class Trouble:
    """Strikes the operations of this kind whose resource's path holds this text."""

    operation: str  # create, update or delete.
    path: str = ""
    seconds: float = 0  # How much longer it takes.
    refusal: GoogleError | None = None  # The request is refused, and nothing happens.
    times: float = float("inf")


@dataclass
class Operation:
    name: str
    target: str
    error: str | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class Operations:
    def __init__(self, finished: Callable[[str, str], None]) -> None:
        self.troubles: list[Trouble] = []
        self.failures: list[str] = []  # Of the stand-ins themselves.
        self._finished = finished
        self._all: dict[str, Operation] = {}
        self._serial = count(1)

    def admit(self, kind: str, target: str) -> float:
        """Raises the refusal of a trouble that strikes. Returns the delay of the others."""
        striking = [
            each for each in self.troubles if each.operation == kind and each.path in target and each.times >= 1
        ]
        for trouble in striking:
            trouble.times -= 1
            if trouble.refusal:
                raise trouble.refusal
        return sum(trouble.seconds for trouble in striking)

    def start(self, kind: str, target: str, work: Callable[[], object]) -> Operation:
        """Starts an operation. As on Google's side, the work goes on whatever becomes of the caller."""
        delay = self.admit(kind, target)
        operation = Operation(f"operation-{next(self._serial)}", target)
        self._all[operation.name] = operation

        def run() -> None:
            try:
                time.sleep(delay)
                work()
                self._finished(kind, target)
            except SandboxError as error:
                operation.error = str(error)
            except Exception:
                operation.error = traceback.format_exc()
                self.failures.append(operation.error)
            finally:
                operation.ended.set()

        threading.Thread(target=run, daemon=True).start()
        return operation

    def run(self, kind: str, target: str, work: Callable[[], object]) -> None:
        """Does the work at once, for an API that answers only when it is done."""
        time.sleep(self.admit(kind, target))
        work()
        self._finished(kind, target)

    def poll(self, name: str) -> Operation:
        if name not in self._all:
            raise not_found(name)
        self._all[name].ended.wait(_LONGEST_POLL)
        return self._all[name]

    def running_on(self, target: str) -> bool:
        return any(each.target == target and not each.ended.is_set() for each in list(self._all.values()))

    def wait_for_all(self) -> None:
        for operation in list(self._all.values()):
            operation.ended.wait()
