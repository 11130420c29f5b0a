"""Wording helpers that every message shares."""

from collections.abc import Container, Iterable, Sequence
from difflib import get_close_matches


def plain(text: object) -> str:
    """The text on one line, with whatever a terminal would act on spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def counted(count: int, noun: str) -> str:
    """The number with its noun: '1 node', '1,200 nodes'."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}{'es' if noun.endswith('s') else 's'}"


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that is spelt most like the word, if any is near."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    return next((by_lowercase[near] for near in get_close_matches(word.lower(), by_lowercase, n=1, cutoff=0.7)), None)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """' Did you mean X?' for the nearest choice, or nothing when none is near."""
    meant = nearest(word, choices)
    return f" Did you mean {meant}?" if meant else ""


def dollars(amount: float | None) -> str:
    """Whole dollars, such as '$1,234'. An unknown amount is never shown as zero."""
    return "unknown" if amount is None else f"${amount:,.0f}"


def table(rows: Sequence[Sequence[str]], right_aligned: Container[int]) -> list[str]:
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[at]) if at in right_aligned else cell.ljust(widths[at]) for at, cell in enumerate(row)
        ).rstrip()
        for row in cells
    ]


def either(choices: Iterable[object]) -> str:
    """The choices as a phrase: '1, 2 or 4'."""
    *rest, last = map(str, choices)
    return f"{', '.join(rest)} or {last}" if rest else last
