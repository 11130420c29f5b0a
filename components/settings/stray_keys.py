"""Refuses keys that were meant for us, but that Pulumi would not hand to the program."""

import re
from collections.abc import Iterator, Mapping
from difflib import ndiff

from ..common.errors import InputError
from ..common.text import plain
from .config_keys import EXTENDS, OUR_NAME, POOL_DEFAULTS, PROVIDERS, is_of_project, setting_keys
from .written import Written

_BRING_POOLS = ("pools", EXTENDS, POOL_DEFAULTS)


def refuse_misplaced_keys(document: Written, project: str) -> None:
    """Refuses a setting of ours that is not directly under `config:`, unless it only anchors one that is."""
    config = document.entries.get("config", Written(None, "")).entries
    taken = {_name(key): each.data() for key, each in config.items() if is_of_project(key, project)}
    outside = {key: each for key, each in document.entries.items() if key != "config"}
    others = {key: each for key, each in config.items() if not is_of_project(key, project) and key != "pulumi:tags"}
    strays = [(key, each) for key, each in outside.items() if _is_ours(key, project) or setting_keys([key])]
    strays += [pair for block in (*outside.values(), *others.values()) for pair in _ours_within(block, project)]
    for key, written in strays:
        if taken.get(_name(key), ...) != written.data():
            raise InputError(
                f"{written.place}: {plain(key)} is not directly under `config:`, so Pulumi would ignore it. "
                "Move it there, indented like the other keys."
            )


def refuse_wrong_prefixes(config: Mapping[str, Written], project: str) -> None:
    """Refuses a key whose prefix is nearly the project's name, or is ours in a project of another name."""
    for key, written in config.items():
        if not is_of_project(key, project) and _is_meant_for(key, project):
            right = f"{project}:{_name(key)}" if project else _name(key)
            raise InputError(
                f"{written.place}: Pulumi would ignore {plain(key)}, since its prefix is not the project's name"
                f"{f', {plain(project)}' if project else ''}. Write {plain(right)}."
            )


def _ours_within(block: Written, project: str) -> Iterator[tuple[str, Written]]:
    for key, inner in block.entries.items():
        if _is_ours(key, project):
            yield key, inner
        elif key != "pulumiConfig":  # An environment's values do reach the program.
            yield from _ours_within(inner, project)


def _is_ours(key: str, project: str) -> bool:
    return ":" in key and (is_of_project(key, project) or _is_meant_for(key, project))


def _is_meant_for(key: str, project: str) -> bool:
    prefix = key.rpartition(":")[0].removesuffix(":config")
    if prefix in PROVIDERS or not setting_keys([key]):
        return False
    is_a_part = prefix in OUR_NAME.split("-") and _name(key) in _BRING_POOLS
    return is_a_part or any(_is_a_typo(prefix, name) for name in (project, OUR_NAME) if name)


def _is_a_typo(prefix: str, name: str) -> bool:
    """Whether they differ only in case, punctuation, and one letter that is wrong, moved, extra or missing."""
    typed, meant = (re.sub(r"[\W_]", "", each.lower()) for each in (prefix, name))
    if typed == meant:
        return True
    is_alike_in_length = len(meant) > 3 and abs(len(typed) - len(meant)) <= 1
    return is_alike_in_length and len(meant) <= 100 and sum(step[0] in "+-" for step in ndiff(typed, meant)) <= 2


def _name(key: str) -> str:
    return key.rpartition(":")[2]
