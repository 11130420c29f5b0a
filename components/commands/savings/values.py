"""Reads lengths of time and rates as people type them. Each raises ValueError with the fix."""

import re

_NUMBER = r"\d{1,12}(?:\.\d{0,12})?|\.\d{1,12}"
_WITH_UNITS = re.compile("".join(rf"(?:({_NUMBER})\s*{unit}\s*)?" for unit in ("d", "h", "m(?:in)?", "s")), re.ASCII)
_AS_A_CLOCK = re.compile(r"(\d{1,5}):([0-5]\d):([0-5]\d(?:\.\d{1,9})?)", re.ASCII)  # As a spreadsheet shows one.
_BARE = re.compile(_NUMBER, re.ASCII)


def seconds_in(text: str) -> float:
    if _BARE.fullmatch(text):
        return float(text)
    if clock := _AS_A_CLOCK.fullmatch(text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    if text and (parts := _WITH_UNITS.fullmatch(text.lower())):
        return sum(float(part or 0) * unit for part, unit in zip(parts.groups(), (86400, 3600, 60, 1), strict=True))
    raise ValueError(f"{text!r:.60} is not a length of time. Write seconds, or one such as 90s, 10m or 1h30m.")


def share_off(text: str) -> float:
    """A discount, from `30%`, `30` or `0.3`."""
    number = text.removesuffix("%").strip()
    if not _BARE.fullmatch(number) or float(number) >= 100:
        raise ValueError(f"{text!r:.60} is not a discount. Write one such as 30%.")
    if float(number) == 1 and number == text:
        raise ValueError("1 could be 1% or all of the price. Write 1%.")
    return float(number) / (100 if number != text or float(number) > 1 else 1)


def in_words(seconds: float) -> str:
    """A length of time in the unit that suits it."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    amount, unit = (seconds / 60, "min") if seconds < 3600 else (seconds / 3600, "h")
    amount, unit = (seconds / 86400, "days") if seconds >= 2 * 86400 else (amount, unit)
    return f"{round(amount, 1):,g} {unit}"
