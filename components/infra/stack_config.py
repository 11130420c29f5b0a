"""The current stack's settings, as Pulumi hands them to a program."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pulumi

from ..common.errors import InputError
from ..common.reading import name_of, read_text
from ..common.text import plain
from ..settings.config_keys import config_value, setting_keys
from ..settings.problems import KeyPath
from ..settings.pulumi_yaml import from_yaml
from ..settings.sharing import MAX_BYTES
from ..settings.stack_file import over_project_defaults, own_settings, read_project, refuse_stray_keys, resolve
from ..settings.stray_keys import refuse_wrong_prefixes
from ..settings.written import Empty, Written
from .internals import stack_config
from .outputs import without_traceback

# Pulumi turns a date without quotes into Go's way of printing it: 2027-01-04 00:00:00 +0000 UTC.
_GO_TIME = re.compile(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d(?:\.\d+)?) ([-+]\d\d)(\d\d) \S+")


class StackConfig(dict[str, Any]):
    """Settings that know where they were written, for error messages."""

    source: str
    locate: Callable[[KeyPath], str] | None = None
    """Gives 'file:line' for a setting's path. None where the stack's file was not found."""


def stack_settings() -> StackConfig:
    """The stack's settings, to pass to Cluster, with `extends` and `poolDefaults` worked in.

    It leaves out the project's keys that are your own. One that is like a setting stays, so that it is an error.
    """
    project = pulumi.get_project()
    keys = stack_config()
    with without_traceback():
        file, project_document, document = _stack_file()
        in_file = own_settings(document, project_document, project) if document else None
        refuse_stray_keys(document or Written({}, ""), project_document, project)
        refuse_wrong_prefixes({key: Written(None, file.name) for key in keys}, project)
        own = {}
        for key in (key for key in keys if key.startswith(f"{project}:")):
            name = key.removeprefix(f"{project}:")
            value, is_secret = keys[key]
            handed = config_value(name, Written(value, file.name))
            is_plainly_null = handed.value is None and handed.form is Empty.NULL
            own[name] = (
                handed if is_plainly_null else _as_in_file(handed, in_file.entries.get(name) if in_file else None)
            )
            if is_secret and setting_keys([name]):
                pulumi.log.warn(
                    f"{plain(name)} is marked secret, but settings appear in previews and state as they are."
                )
        written = Written(own, in_file.place if in_file else file.name)
        stack = resolve(over_project_defaults(written, project_document, project), project_document, file, file.parent)
    for warning in stack.warnings:
        pulumi.log.warn(str(warning))
    if stack.about_undeclared_keys:
        pulumi.log.info(f"Not read by gke-zero: {stack.about_undeclared_keys}.")
    settings = StackConfig({name: value for name, value in stack.settings.items() if value is not None})
    settings.source, settings.locate = file.name, stack.locate if in_file else None
    return settings


def _stack_file() -> tuple[Path, Written, Written | None]:
    """Where the stack's file should be, the project's document, and the stack's if it can be read.

    Values come from Pulumi, which has more sources. The file adds their lines, and tells a blank from null.
    """
    here = Path(pulumi.get_root_directory() or ".").resolve()  # An older language host passes none.
    roots = (folder for folder in (here, *here.parents) if any(folder.glob("Pulumi.y*ml")))
    folder, project = Path(os.path.relpath(next(roots, here))), Written({}, "")
    names = [f"Pulumi.{pulumi.get_stack()}.{suffix}" for suffix in ("yaml", "yml")]
    try:
        _, project = read_project(folder)
        if elsewhere := project.entries.get("stackConfigDir"):
            folder /= str(elsewhere.value)
        file = next((folder / name for name in names if (folder / name).is_file()), folder / names[0])
        text = read_text(file, limit=MAX_BYTES)
    except InputError as error:
        pulumi.log.debug(str(error))
        return folder / names[0], project, None
    return file, project, from_yaml(text, name_of(file))


def _as_in_file(handed: Written, in_file: Written | None) -> Written:
    """Pulumi's value with the file's lines, and with blanks, dates and top-level numbers as they were written."""
    value, written, place = handed.value, in_file.value if in_file else None, (in_file or handed).place
    if value is None:
        return in_file if in_file and written is None else Written(None, place, Empty.UNSEEN)
    if isinstance(value, dict):
        entries = in_file.entries if in_file else {}
        value = {key: _as_in_file(Written(each.value, place), entries.get(key)) for key, each in value.items()}
    elif isinstance(value, list):
        items = written if isinstance(written, list) and len(written) == len(value) else [None] * len(value)
        value = [_as_in_file(Written(each.value, place), item) for each, item in zip(value, items, strict=True)]
    elif isinstance(value, str) and (time := _GO_TIME.fullmatch(value)):
        is_source = isinstance(written, str) and written.startswith(time[1])
        value = written if is_source else f"{time[1]}T{time[2]}{time[3]}:{time[4]}"
    elif isinstance(written, float) and value == str(written):  # `version: 1.40` arrives as the text 1.4.
        value = written
    return Written(value, place)
