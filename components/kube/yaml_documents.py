"""YAML as kubectl and gcloud write it."""

from collections.abc import Iterator
from typing import Any

import yaml

from ..common.errors import InputError
from ..common.text import plain

_MOST_REPEATED = 200_000
_DEEPEST = 200
_PLAIN_TAGS = (None, "!", "tag:yaml.org,2002:str", "tag:yaml.org,2002:binary")


class _Loader(yaml.CSafeLoader):
    pass


# Go writes a lone `=` without quotes, and PyYAML takes that for a type of its own.
_Loader.add_constructor("tag:yaml.org,2002:value", lambda loader, node: "=")


def yaml_documents(text: str) -> Iterator[Any]:
    """Each document as plain data. An InputError's message is to follow the file's name."""
    text = text.replace("\ufeff", "")  # Files joined with `cat` keep their byte order marks.
    try:
        _check_shape(text)
        loader = _Loader(text)
        while loader.check_node():
            for node in _split_at_repeated_keys(loader.get_node()):
                if (document := loader.construct_document(node)) is not None:
                    yield document
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        problem = plain(getattr(error, "problem", error))
        raise InputError(f"is cut off or is not valid YAML{place}: {problem}") from None


def _check_shape(text: str) -> None:
    """Refuse what is small as text and would crash or swamp the loader: tags, depth and aliases."""
    values = repeated = 0
    sizes: dict[str, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor or "", _MOST_REPEATED + 1)  # An unfinished anchor holds itself.
            values, repeated = values + size, repeated + size
            if repeated > _MOST_REPEATED:
                raise InputError(f"has YAML aliases that repeat over {_MOST_REPEATED:,} values, or that lead nowhere")
        elif isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent):
            if event.tag not in _PLAIN_TAGS:
                line = event.start_mark.line + 1 if event.start_mark else 1
                raise InputError(f"has the YAML tag {plain(event.tag)} at line {line}, which no dump needs")
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, values))
                if len(opened) > _DEEPEST:
                    raise InputError(f"is nested too deeply: over {_DEEPEST} levels")
            elif event.anchor:
                sizes[event.anchor] = 1
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            if anchor:
                sizes[anchor] = values - before


def _split_at_repeated_keys(root: Any) -> Iterator[yaml.Node]:
    """Split a mapping where a key repeats: dumps joined with `>>` lack `---`, and the last would hide the others."""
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
