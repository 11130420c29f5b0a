"""Sets of moments, as spans in order that do not overlap."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from ...simulation.replay.model import Span


def joined(spans: Iterable[Span], slack: float = 0) -> list[Span]:
    """Their union, without the gaps of up to `slack`."""
    union: list[Span] = []
    for start, end in sorted(spans):
        if union and start <= union[-1][1] + slack:
            union[-1] = union[-1][0], max(union[-1][1], end)
        else:
            union.append((start, end))
    return union


def without(spans: Iterable[Span], holes: Sequence[Span]) -> list[Span]:
    left = []
    for start, end in spans:
        at = bisect_right(holes, start, key=lambda hole: hole[1])
        while at < len(holes) and holes[at][0] < end:
            if holes[at][0] > start:
                left.append((start, holes[at][0]))
            start, at = holes[at][1], at + 1
        if start < end:
            left.append((start, end))
    return left
