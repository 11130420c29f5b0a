"""Hides credentials that a program's error quotes. Pulumi masks only the secrets that it knows of.

Nobody can tell where a password ends, so a sign of one hides all that could belong to it: the rest of its line, and
any lines indented under that. This hides too much, never too little.
"""

import re

from .values import SECRET

# To the key's last line, or to the end of the text if that was cut off.
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY.*?(-----END [A-Z0-9 ]{0,60}-----|\Z)", re.DOTALL)
_NAMES = r"pass(word|wd|phrase)|pwd|secret|token|credential|cookie|(private|api|access|client)[-_ ]?key|key-data"
_SIGN = re.compile(
    rf"""(({_NAMES})[\w.-]{{0,40}}|(?<![a-z])(auth|authorization|pass))[\\"'\]]{{0,8}}[ \t]{{0,8}}(=>|[:=]|is |was )"""
    rf"|--[a-z-]{{0,20}}({_NAMES})[ \t]|\b(bearer|basic)[ \t]|(?<!\S)(-u|--user)[ \t]|(?=\bya29\.)",
    re.IGNORECASE,
)
_BEFORE_A_LOGIN = re.compile(r"://(?=[^/\s]{0,200}[:@])")
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_=-]{24,}")
_LONG_AND_UNBROKEN = re.compile(r"[a-z0-9]{24}", re.IGNORECASE)


def masked(text: str) -> str:
    lines: list[str] = []
    hidden_under: int | None = None  # The indent of a line whose value may go on.
    takes_next = False
    for line in _PRIVATE_KEY.sub(SECRET, text).splitlines():
        indent = len(line) - len(line.lstrip())
        if hidden_under is not None and (takes_next or indent > hidden_under or not line.strip()):
            takes_next &= not line.strip()
            continue
        line = _without_login(line)
        sign = _SIGN.search(line)
        hidden_under, takes_next = (indent, not line[sign.end() :].strip(" \t\"'\\")) if sign else (None, False)
        shown = line[: sign.end()] if sign else line
        lines.append(_LONG_WORD.sub(_unless_random, shown) + (f" {SECRET}" if sign else ""))
    return "\n".join(lines)


def _without_login(line: str) -> str:
    """The line with a URL's login hidden. A password may itself hold an @, so this goes to the line's last."""
    start, end = _BEFORE_A_LOGIN.search(line), line.rfind("@")
    if start is None or end < start.end():
        return line
    hidden = line[start.end() : end]
    # The sign of another credential must not vanish with the login.
    return f"{line[: start.end()]}{SECRET}{' password:' if _SIGN.search(hidden) else line[end:]}"


def _unless_random(found: re.Match[str]) -> str:
    """The word, or a mask if it looks random. Names and paths are mostly lowercase words, and keys are not."""
    word = found[0]
    capitals, has_digit = sum(map(str.isupper, word)) / len(word), any(map(str.isdigit, word))
    is_mixed = not word.isupper() and capitals > (0.12 if has_digit else 0.25)
    return SECRET if is_mixed or (has_digit and _LONG_AND_UNBROKEN.search(word)) else word
