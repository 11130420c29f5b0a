"""Shared settings: `extends` puts files under a stack's own settings, and `poolDefaults` goes under each pool."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from ..common.errors import InputError
from ..common.reading import name_of, read_text
from ..common.text import plain
from ..common.yaml_reader import MAX_REPEATED_VALUES
from ..gke.provider_fields import same_name
from .blanks import as_saved_by_pulumi, keeps
from .config_keys import EXTENDS, POOL_DEFAULTS, is_encrypted, is_of_project, likeliest_project, settings_in
from .problems import KeyPath, Problem
from .pulumi_yaml import from_yaml
from .stray_keys import refuse_misplaced_keys, refuse_wrong_prefixes
from .written import Empty, Written

MAX_BYTES = 256 * 1024  # For a file of settings. Checking one takes far longer than reading it.
MAX_FILES = 16

_REMOVED = object()
# The ends of the names of maps whose keys are the user's own, so that a_b and aB are two keys.
_USERS_MAPS = ("labels", "metadata", "tags", "sysctls", "pools", "classes", "exclusions", "gpus")


def read_settings_file(path: Path, advice: str) -> Written:
    return from_yaml(read_text(path, advice, limit=MAX_BYTES), name_of(path))


def with_extended_files(settings: Written, file: Path, folder: Path, warnings: list[Problem]) -> Written:
    """The settings over those of the files that they extend. Their `extends` is relative to `folder`."""
    files_read = count(1)

    def layers(own: Written, folder: Path, chain: list[Path]) -> Iterator[Written]:
        for named in _files_named(own.entries.get(EXTENDS)):
            base = _find(named, folder, chain)
            if next(files_read) > MAX_FILES:
                raise InputError(f"{named.place}: extends leads to over {MAX_FILES} files. Use fewer.")
            yield from layers(_settings_of(base), base.parent, [*chain, base])
        yield Written({key: value for key, value in own.entries.items() if key != EXTENDS}, own.place)

    merged, *above = layers(settings, folder, [file])
    for layer in above:
        merged = _merged(merged, layer, (), warnings)
    return merged


def pool_defaults(settings: Written) -> tuple[str, Written] | None:
    """The `poolDefaults` key as it is spelt, and its value without what `null` removed."""
    key = _pool_defaults_key(settings)
    defaults = without_removed(settings).entries.get(key)
    return (key, defaults) if defaults and defaults.value is not None else None


def with_pool_defaults(settings: Written, warnings: list[Problem]) -> Written:
    """Applies `poolDefaults` to every workload pool, except adopted ones."""
    entries = {key: value for key, value in settings.entries.items() if key != _pool_defaults_key(settings)}
    found, pools = pool_defaults(settings), entries.get("pools")
    if found and pools and pools.entries:
        _, defaults = found
        if len(pools.entries) * sum(1 for _ in defaults.places()) > MAX_REPEATED_VALUES:
            raise InputError(
                f"{defaults.place}: under every pool, this is over {MAX_REPEATED_VALUES:,} values. Use fewer."
            )
        filled = {
            name: _merged(defaults, pool, ("pools", name), warnings) if _takes_defaults(pool) else pool
            for name, pool in pools.entries.items()
        }
        entries["pools"] = Written(filled, pools.place)
    return Written(entries, settings.place)


def without_removed(written: Written) -> Written:
    if not written.entries:
        return written
    kept = {key: without_removed(inner) for key, inner in written.entries.items() if inner.value is not _REMOVED}
    return Written(kept, written.place)


def _merged(under: Written, over: Written, path: KeyPath, warnings: list[Problem]) -> Written:
    """Merges one layer of settings over another.

    Mappings merge, and any other value replaces. An empty key with nothing under it stays, for validation to judge.
    """
    if over.value is None and under.value in (None, _REMOVED):  # `poolDefaults` may yet go under both.
        if over.form is Empty.NULL:
            return Written(_REMOVED, over.place)
        return under if under.value is _REMOVED or over.form is Empty.BLANK else over
    if over.value is None:
        return under if keeps(under, over, path, warnings) else Written(_REMOVED, over.place)
    if not (isinstance(under.value, dict) and isinstance(over.value, dict)):
        return over
    is_a_pool = path[:-1] == ("pools",)  # Whose name may end like a map's.
    is_users_map = bool(path) and not is_a_pool and str(path[-1]).lower().endswith(_USERS_MAPS)
    respelt = {} if is_users_map else {_spelling(key): key for key in over.entries}
    entries = {respelt.get(_spelling(key), key): value for key, value in under.entries.items()}
    for key, value in over.entries.items():
        entries[key] = _merged(entries[key], value, (*path, key), warnings) if key in entries else value
    return Written(entries, over.place)


def _spelling(key: str) -> str:
    """The same for maxNodes and max_nodes."""
    first, *rest = key.split("_")
    return first + "".join(map(str.capitalize, rest))


def _pool_defaults_key(settings: Written) -> str:
    return next((key for key in settings.entries if _spelling(key) == POOL_DEFAULTS), POOL_DEFAULTS)


def _takes_defaults(pool: Written) -> bool:
    adopt = pool.entries.get("adopt")
    return isinstance(pool.value, dict) and (adopt is None or adopt.value in (None, _REMOVED))


def _files_named(extends: Written | None) -> list[Written]:
    if extends is None or extends.value is None:
        return []
    named: list[Written] = extends.value if isinstance(extends.value, list) else [extends]
    if not all(isinstance(each.value, str) and each.value for each in named):
        raise InputError(f"{extends.place}: extends: expected a file's path, such as base.yaml, or a list of them.")
    return named


def _find(named: Written, folder: Path, chain: list[Path]) -> Path:
    base = folder / str(named.value)
    if not os.path.isfile(base):  # noqa: PTH113 - Path.is_file raises for a name that is too long.
        raise InputError(f"{named.place}: extends: there is no file {plain(base)[:200]}. Give its path from this file.")
    if any(earlier.is_file() and base.samefile(earlier) for earlier in chain):
        circle = " extends ".join(map(name_of, [*chain, base]))
        raise InputError(f"{named.place}: extends: this is a cycle: {circle}. Remove one of them.")
    return base


def _settings_of(file: Path) -> Written:
    """Reads a file that is extended. Its settings are at its top, or under `config:` as in a stack's file."""
    document = read_settings_file(file, "")
    if "runtime" in document.entries:
        raise InputError(f"{name_of(file)} describes the project, so it cannot be extended. Name a file of settings.")
    config = document.entries.get("config", document)
    if not isinstance(config.value, dict | None):
        raise InputError(f"{config.place}: expected a mapping of settings, since this file is extended.")
    project = likeliest_project(config.entries)
    if config is not document:
        refuse_misplaced_keys(document, project)
    refuse_wrong_prefixes(config.entries, project)
    is_a_stacks = same_name(file.name.partition(".")[0], ["Pulumi"])
    # Another stack's file holds that stack's own project and secrets. Anywhere else they would do nothing.
    if not is_a_stacks:
        for key, value in config.entries.items():
            if not is_of_project(key, project):
                raise InputError(f"{value.place}: Pulumi reads {plain(key)} only from a stack's file. Move it there.")
    entries = as_saved_by_pulumi(config.entries) if is_a_stacks else config.entries
    settings = Written(settings_in(entries, project), config.place)
    _refuse_secrets(settings)
    return settings


def _refuse_secrets(written: Written) -> None:
    if is_encrypted(written):
        raise InputError(f"{written.place}: Pulumi decrypts only the stack's own file. Set this value there.")
    for inner in written.value if isinstance(written.value, list) else written.entries.values():
        _refuse_secrets(inner)
