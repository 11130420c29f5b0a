"""Parses gcloud's output for node pools or clusters: `list` or `describe`, as JSON or YAML."""

import re
from typing import Any

import msgspec

from ..common.errors import InputError
from ..common.text import plain

_TABLE = re.compile(r"\s*NAME(: \S+\s+| {2,})(MACHINE_TYPE|LOCATION)")


def gcloud_entries(name: str, text: str, advice: str) -> list[dict[str, Any]]:
    """Each pool or cluster as plain data. An InputError starts with the file's `name` and ends in `advice`."""
    if _TABLE.match(text):
        raise InputError(f"{plain(name)} is gcloud's table, which leaves out too much. {advice}")
    if not text.strip():
        raise InputError(f"{plain(name)} is empty, so gcloud may have failed. {advice}")
    try:
        return [entry for document in _documents(text) for entry in _entries(document)]
    except InputError as error:
        raise InputError(f"{plain(name)} {error}. {advice}") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{plain(name)} is not a list of node pools or clusters: {plain(error)}. {advice}") from None


def _documents(text: str) -> list[Any]:
    if text.lstrip().startswith(("{", "[")):
        return [msgspec.json.decode(text)]
    from ..common.yaml_reader import yaml_documents  # PyYAML is slow to import.

    return list(yaml_documents(text))


def _entries(document: Any) -> list[dict[str, Any]]:
    if isinstance(document, dict):
        # GKE's API wraps its lists. A cluster has `nodePools` too, but also a name.
        is_wrapper = document.keys() == {"nodePools"}
        document = document["nodePools"] if is_wrapper else document.get("clusters", [document])
    return msgspec.convert(document, list[dict[str, Any]])
