"""What the simulation says of one Pending pod."""

from collections.abc import Sequence
from typing import NamedTuple

FAILING_PREDICATE = "no.scale.up.mig.failing.predicate"
SKIPPED = "no.scale.up.mig.skipped"
IN_BACKOFF = "no.scale.up.in.backoff"


class Answer(NamedTuple):
    message: str
    fix: str
    finding: bool = True
    wakes: bool = False
    pool: str | None = None
    reason: str | None = None
    missing: Sequence[str] = ()
    cannot_tell: bool = False
    is_waiting: bool = False
    """The fix is to wait, which is no fix once that has taken too long."""
    is_under_way: bool = False
    """A node that fits has been ordered."""
    lacks_driver: bool = False

    @classmethod
    def wait(cls, message: str, fix: str = "Wait.", *, pool: str | None = None, is_under_way: bool = False) -> "Answer":
        """The answer where nothing is wrong so far. `pool` is the one that the pod wakes."""
        return cls(message, fix, False, pool is not None, pool, is_waiting=True, is_under_way=is_under_way)
