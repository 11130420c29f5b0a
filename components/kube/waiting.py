"""Polling, and urllib3's retries, both bounded by time and not by their number."""

import time
from collections.abc import Iterator
from typing import Any, Self

from urllib3 import BaseHTTPResponse, Retry

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0
_PASSING_STATUSES = (500, 502, 503, 504)
_LONGEST_PAUSE_SECONDS = 5.0


def polls(seconds: float) -> Iterator[float]:
    """Yields the time since the start: at once, then ever less often, and a last time at the deadline."""
    start = time.monotonic()
    while (waited := time.monotonic() - start) < seconds:
        yield waited
        time.sleep(min(max(waited / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE, seconds - waited))
    yield waited


class _UntilDeadline(Retry):
    deadline = 0.0

    def new(self, **changes: Any) -> Self:
        retry = super().new(**changes)
        retry.deadline = self.deadline
        return retry

    def is_exhausted(self) -> bool:
        is_hopeless = bool(self.history) and is_untrusted(self.history[-1].error)
        return is_hopeless or time.monotonic() + self.get_backoff_time() > self.deadline

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        asked = response.headers.get("Retry-After", "")
        return max(0.0, min(float(asked), self.deadline - time.monotonic())) if asked.isdecimal() else None


def retries_for(seconds: float, *, when_throttled: bool) -> Retry:
    """How to retry, for this many seconds, a call that fails in a way that tends to pass."""
    retry = _UntilDeadline(
        total=None,
        allowed_methods=None,
        status_forcelist=(*_PASSING_STATUSES, *([429] if when_throttled else [])),
        respect_retry_after_header=when_throttled,
        backoff_factor=0.125,
        backoff_max=_LONGEST_PAUSE_SECONDS,
        raise_on_status=False,
    )
    retry.deadline = time.monotonic() + seconds
    return retry


def is_untrusted(error: Exception | None) -> bool:
    return "CERTIFICATE_VERIFY_FAILED" in str(error)
