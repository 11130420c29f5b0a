"""Reads YAML as kubectl, Helm and gcloud write it, and holds the limits for all YAML, stack files included."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import Any

import yaml

from .errors import InputError
from .text import plain

MAX_DEPTH = 100
MAX_REPEATED_VALUES = 100_000

TOO_DEEP = f"nested too deeply, or an alias holds itself. Keep to {MAX_DEPTH} levels"
_PLAIN_TAGS = ("!", "tag:yaml.org,2002:str", "tag:yaml.org,2002:binary")


class YamlLimitError(InputError):
    """The YAML is past a limit. The message lacks the file and the line."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


@dataclass
class _Extent:
    """The size of a YAML node with its aliases expanded."""

    values: int = 1
    depth: int = 0


class _Loader(yaml.CSafeLoader):
    pass


# Go writes a lone `=` without quotes, and PyYAML takes that for a type of its own.
_Loader.add_constructor("tag:yaml.org,2002:value", lambda loader, node: "=")


def check_limits(text: str, most_values: float = inf) -> list[Any]:
    """Refuses depth and aliases that would crash or swamp a loader. Returns the events that have an explicit tag."""
    tagged, repeated, values = [], 0, 0
    anchors: dict[str | None, _Extent] = {}
    opened: list[tuple[str | None, _Extent]] = [(None, _Extent())]
    event: Any
    for event in yaml.parse(text, _Loader):
        if getattr(event, "tag", None):
            tagged.append(event)
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, _Extent(depth=1)))
            anchors[event.anchor] = _Extent(depth=MAX_DEPTH)  # Until it ends, an alias of it would be a cycle.
            node = _Extent(values=0)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, node = opened.pop()
            anchors[anchor] = node
        elif isinstance(event, yaml.AliasEvent):
            node = anchors.get(event.anchor, _Extent())  # The loader reports one that is undefined.
            repeated += node.values
        elif isinstance(event, yaml.ScalarEvent):
            node = anchors[event.anchor] = _Extent()
        else:
            continue
        if (values := values + isinstance(event, yaml.NodeEvent)) > most_values:
            raise YamlLimitError(event.start_mark.line + 1, f"it has over {most_values:,} keys and values")
        parent = opened[-1][1]
        parent.values, parent.depth = parent.values + node.values, max(parent.depth, node.depth + 1)
        if len(opened) - 1 + node.depth > MAX_DEPTH:
            raise YamlLimitError(event.start_mark.line + 1, TOO_DEEP)
        if repeated > MAX_REPEATED_VALUES:
            problem = f"aliases expand to over {MAX_REPEATED_VALUES:,} values. Use fewer"
            raise YamlLimitError(event.start_mark.line + 1, problem)
    return tagged


def yaml_documents(text: str, most_values: float = inf) -> Iterator[Any]:
    """Yields each document as plain data. An InputError's message is to follow the file's name."""
    text = text.replace("\ufeff", "")  # Files joined with `cat` keep their byte order marks.
    try:
        for event in check_limits(text, most_values):
            if event.tag not in _PLAIN_TAGS:
                line = event.start_mark.line + 1
                raise InputError(f"has the YAML tag {plain(event.tag)} at line {line}, which no dump needs")
        loader = _Loader(text)
        while loader.check_node():
            for node in _split_at_repeated_keys(loader.get_node()):
                if (document := loader.construct_document(node)) is not None:
                    yield document
    except YamlLimitError as error:
        raise InputError(f"is past a limit for YAML at line {error.line}: {error}") from None
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        problem = plain(getattr(error, "problem", error))
        raise InputError(f"is cut off or is not valid YAML{place}: {problem}") from None


def _split_at_repeated_keys(root: Any) -> Iterator[yaml.Node]:
    """Splits a mapping where a key repeats: dumps joined with `>>` lack `---`, and the last would hide the others."""
    if not isinstance(root, yaml.MappingNode):
        yield root
        return
    pairs: dict[object, Any] = {}
    for key, value in root.value:
        name = key.value if isinstance(key, yaml.ScalarNode) else key
        if name in pairs:
            yield yaml.MappingNode(root.tag, list(pairs.values()))
            pairs = {}
        pairs[name] = key, value
    yield yaml.MappingNode(root.tag, list(pairs.values()))
