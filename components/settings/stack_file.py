"""Reads a stack file as Pulumi does, and remembers the line of each setting."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..common.reading import check_size, decode, name_of
from ..common.text import plain
from .blanks import as_saved_by_pulumi, keeps
from .config_keys import OUR_NAME, is_encrypted, likeliest_project, setting_keys, settings_in
from .models import ClusterSettings, PoolSettings
from .own_keys import declared_keys, users_keys
from .problems import KeyPath, Problem, SettingsError, under
from .pulumi_yaml import from_yaml
from .sharing import (
    MAX_BYTES,
    pool_defaults,
    read_settings_file,
    with_extended_files,
    with_pool_defaults,
    without_removed,
)
from .stray_keys import refuse_misplaced_keys, refuse_wrong_prefixes
from .validation import validate, wrong_values
from .written import Written

_PROJECT_FILES = ("Pulumi.yaml", "Pulumi.yml")


@dataclass
class StackFile:
    """A stack's settings, with `extends` and `poolDefaults` applied."""

    path: Path
    settings: dict[str, Any] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)  # What only Pulumi itself can read.
    places: dict[KeyPath, str] = field(default_factory=dict)
    project: str = ""  # The prefix of its keys.
    warnings: list[Problem] = field(default_factory=list)
    undeclared: list[str] = field(default_factory=list)  # Keys that are taken to be the user's own.

    @property
    def about_undeclared_keys(self) -> str | None:
        keys = plain(", ".join(self.undeclared))
        return f"{keys}, taken to be your program's own. Give each a type in Pulumi.yaml to say so" if keys else None

    def locate(self, path: KeyPath) -> str:
        """'file:line' of the setting, or of the nearest block around it."""
        nearest = (path[:depth] for depth in range(len(path), -1, -1))
        return next((self.places[key] for key in nearest if key in self.places), f"{name_of(self.path)}:1")


def read_stack_file(path: Path, content: str | bytes | None = None) -> StackFile:
    """Reads the file, the Pulumi.yaml beside it and what it extends.

    `content` is the file's, where it has been read already, as a pipe can be only once.
    """
    document = _document(path, content)
    project_file, project = read_project(path.parent)
    name = project_name(project) or likeliest_project(_config(document))
    own = own_settings(document, project, name)
    if project_file and (other := _ignored_prefix(_config(document), name, own.entries)):
        raise InputError(
            f"{name_of(path)}: the keys start with {plain(other)}:, but {plain(project_file)} names the project "
            f"{plain(name)}. Pulumi would ignore them. Change the prefix, or drop it."
        )
    refuse_stray_keys(document, project, name)
    is_piped = not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd"))
    stack = resolve(over_project_defaults(own, project, name), project, path, Path() if is_piped else path.parent)
    if (environment := document.entries.get("environment")) and environment.value:
        stack.unread.append("values from the stack's `environment`")
    stack.project = name
    return stack


def read_project(folder: Path) -> tuple[Path | None, Written]:
    """The folder's Pulumi.yaml, if it has one, and what that holds."""
    file = next((file for name in _PROJECT_FILES if (file := folder / name).is_file()), None)
    return file, read_settings_file(file, "") if file else Written({}, "")


def own_settings(stack: Written, project: Written, name: str) -> Written:
    """The stack file's settings, over the defaults in Pulumi.yaml."""
    settings = settings_in(_defaults(project), name) | settings_in(as_saved_by_pulumi(_config(stack)), name)
    return Written(settings, stack.entries.get("config", stack).place)


def over_project_defaults(own: Written, project: Written, name: str) -> Written:
    """The settings with the project's default for each key that is left blank, which Pulumi does not fill in."""
    kept = {
        key: default
        for key, default in settings_in(_defaults(project), name).items()
        if default.value is not None
        and (written := own.entries.get(key))
        and written.value is None
        and keeps(default, written, (key,), [])
    }
    return Written(own.entries | kept, own.place)


def refuse_stray_keys(stack: Written, project: Written, name: str) -> None:
    """Refuses settings that Pulumi would ignore, in a stack's document or the project's."""
    refuse_misplaced_keys(stack, name)
    # The project's own keys, such as `name`, have no prefix.
    refuse_misplaced_keys(Written({key: each for key, each in project.entries.items() if ":" in key}, ""), name)
    refuse_wrong_prefixes(_config(project) | _config(stack), name)


def resolve(own: Written, project: Written, path: Path, folder: Path) -> StackFile:
    """Applies `extends`, which is relative to `folder`, and `poolDefaults` to a stack's own settings."""
    unread: list[str] = []
    warnings: list[Problem] = []
    theirs = users_keys(own, project)
    own = Written({key: each for key, each in own.entries.items() if key not in theirs}, own.place)
    extended = with_extended_files(own, path, folder, warnings)
    settings = _without_secrets(without_removed(with_pool_defaults(extended, warnings)), "", unread)
    stack = StackFile(path, settings.data(), unread, dict(settings.places()), warnings=warnings)
    stack.undeclared = [key for key in theirs if key not in declared_keys(project)]
    if defaults := pool_defaults(extended):
        _check_pool_defaults(*defaults, stack)
    return stack


def _document(path: Path, content: str | bytes | None) -> Written:
    name = name_of(path)
    if content is None:
        document = read_settings_file(path, "Give the path of a stack file.")
    else:
        check_size(len(content), name, MAX_BYTES)
        document = from_yaml(content if isinstance(content, str) else decode(content, name), name)
    if not isinstance(document.value, dict | None):
        raise InputError(f"{name}:1: expected a mapping with a `config:` key. Is this a stack file?")
    if "runtime" in document.entries:
        raise InputError(f"{name} describes the project. Give a stack's file, such as Pulumi.dev.yaml.")
    config = document.entries.get("config", Written(None, ""))
    if not config.entries and (config.value or setting_keys(document.entries)):
        raise InputError(
            f"{name}:1: the settings belong in a mapping under `config:`. Indent them there. "
            "If stacks extend this file, give one of theirs."
        )
    return document


def _config(document: Written) -> dict[str, Written]:
    return document.entries["config"].entries if "config" in document.entries else {}


def project_name(project: Written) -> str:
    name = project.entries.get("name")
    return str(name.data() or "") if name else ""


def _defaults(project: Written) -> dict[str, Written]:
    declared = project.entries.get("config", Written(None, ""))
    if not isinstance(declared.value, dict | None):
        raise InputError(f"{declared.place}: `config` must be a mapping of keys to their defaults.")
    return {key: default for key, each in declared.entries.items() if (default := _default(each))}


def _default(declared: Written) -> Written | None:
    entries = declared.entries
    default = entries.get("value", entries.get("default")) if isinstance(declared.value, dict) else declared
    return default if default and default.value is not None else None


def _ignored_prefix(config: Mapping[str, Any], project: str, taken: Mapping[str, Any]) -> str | None:
    """A prefix whose keys were surely meant for us, though the project has another name."""
    if project != OUR_NAME and any(key.startswith(f"{OUR_NAME}:") for key in setting_keys(config)):
        return OUR_NAME
    likeliest = likeliest_project(config)
    return likeliest if likeliest not in (project, "") and not setting_keys(taken) else None


def _without_secrets(written: Written, where: str, unread: list[str]) -> Written:
    def kept(inner: Written, at: str) -> Written | None:
        if not is_encrypted(inner):
            return _without_secrets(inner, at, unread)
        unread.append(f"{plain(at.removeprefix('.'))}, which is encrypted")
        return None

    if isinstance(written.value, list):
        items = (kept(inner, f"{where}[{index}]") for index, inner in enumerate(written.value))
        return Written([item for item in items if item], written.place)
    entries = {key: entry for key, inner in written.entries.items() if (entry := kept(inner, f"{where}.{key}"))}
    return Written(entries, written.place) if written.entries else written


def _check_pool_defaults(key: str, defaults: Written, stack: StackFile) -> None:
    """Reports a wrong default once, and not for each pool, or never where no pool takes it."""
    defaults = _without_secrets(defaults, "", [])
    problems = wrong_values(PoolSettings, defaults.data())
    if "adopt" in defaults.entries:
        problems = [Problem(("adopt",), "names one pool, so it cannot be a default. Move it to that pool.")] + [
            problem for problem in problems if problem.path != ("adopt",)
        ]
    if not problems:
        return
    # A wrong default leaves the pools with missing or wrong values, which are no news.
    others = [each for each in validate(ClusterSettings, stack.settings)[1] if each.path[:1] != ("pools",)]
    stack.places |= dict(defaults.places((key,)))
    raise SettingsError(str(stack.path), [*under((key,), problems), *others], stack.locate)
