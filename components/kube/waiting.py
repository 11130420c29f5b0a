"""Polling up to a deadline."""

import time
from collections.abc import Iterator

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0


def polls(seconds: float) -> Iterator[float]:
    """Yields the time since the start: at once, then ever less often, and a last time at the deadline."""
    start = time.monotonic()
    while (waited := time.monotonic() - start) < seconds:
        yield waited
        time.sleep(min(max(waited / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE, seconds - waited))
    yield waited
