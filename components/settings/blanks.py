"""Decides what a key with no value does: `null` removes the inherited value, and a blank keeps it.

Pulumi passes both to a program as the same value, and when `pulumi config set` or `stack init` saves a stack's
file, both become `null` inside a value and `""` as a key's whole value. Where we cannot tell which was written, we
refuse: one guess would delete a pool, and the other would bring one back.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from ..common.errors import InputError
from ..common.text import plain
from ..gke.provider_fields import same_name
from .models import PoolSettings
from .problems import KeyPath, Problem
from .written import Empty, Written

_ENTRY = re.compile(r"#+\s*(?:-|(?P<key>[a-z0-9]\S*):)(?:\s|$)")


def keeps(inherited: Written, empty: Written, path: KeyPath, warnings: list[Problem]) -> bool:
    """Whether the inherited value stays under a key with no value. Raises where that cannot be told."""

    def refusal(message: str) -> InputError:
        return InputError(f"{empty.place}: {Problem(path, message)}")

    theirs = f"what {inherited.place} sets"
    if empty.form is Empty.UNSEEN:
        raise refusal(
            f"has no value, and the program cannot see in the stack's file whether that is a blank or null. To keep "
            f"{theirs}, delete the key. To remove it, write the null in a file of its own, and list that last in "
            "`extends`."
        )
    if empty.form is Empty.TEXT:
        raise refusal(
            f'is "", which is how Pulumi saves both a blank and null. To keep {theirs}, delete this line. To remove '
            'it, write "null" with the quotes, which Pulumi leaves alone.'
        )
    comment = _commented_out_entry(inherited, empty, path)
    if empty.form is Empty.NULL:
        if comment:
            raise refusal(
                f"is null above `{comment[:80]}`, which is how Pulumi saves a key whose lines are commented out. To "
                f"keep {theirs}, delete this line. To remove it, delete the comment."
            )
        return False
    if empty.is_saved_by_pulumi and len(path) > 1:
        if _is_a_pool(path) and not comment:  # Once saved, nothing would tell it from a null that was meant.
            raise refusal(
                "is blank, and `pulumi config set` would save it as null, which deletes the pool. To keep "
                f"{theirs}, delete this line or write {{}}. To delete the pool, write null."
            )
        message = f"is kept, as {empty.place} is blank. Delete that line: `pulumi config set` would save it as null."
        warnings.append(Problem(path, message))
    return True


def as_saved_by_pulumi(config: Mapping[str, Written]) -> dict[str, Written]:
    """Marks the empty values in a stack file's keys as ones that Pulumi rewrites when it saves the file."""

    def marked(written: Written, keeps_comments: bool) -> Written:
        if written.value is None:
            return replace(written, is_saved_by_pulumi=True, comments=written.comments if keeps_comments else ())
        entries = {key: marked(inner, keeps_comments) for key, inner in written.entries.items()}
        return Written(entries, written.place) if entries else written

    # A key that is not written as project:name is saved anew in that form, without its comments.
    return {key: marked(written, key.count(":") == 1) for key, written in config.items()}


def _commented_out_entry(inherited: Written, empty: Written, path: KeyPath) -> str | None:
    """The comment under the key, if it is one of the key's own entries and not a neighbour or a remark."""
    entry = next(filter(None, map(_ENTRY.match, empty.comments)), None)
    if entry is None or not empty.is_saved_by_pulumi or len(path) < 2:
        return None
    names = PoolSettings.model_fields if _is_a_pool(path) else inherited.entries
    is_its_own = same_name(entry["key"], names) if entry["key"] else isinstance(inherited.value, list)
    return plain(entry.string) if is_its_own else None


def _is_a_pool(path: KeyPath) -> bool:
    return path[:-1] == ("pools",)
