"""YAML as kubectl writes it."""

from collections.abc import Iterator
from typing import Any

import yaml

from ..errors import InputError
from ..text import plain


class _Loader(yaml.CSafeLoader):
    pass


# Go writes a lone `=` without quotes, and PyYAML takes that for a type of its own.
_Loader.add_constructor("tag:yaml.org,2002:value", lambda loader, node: "=")


def yaml_documents(text: str) -> Iterator[Any]:
    loader = _Loader(text.replace("\ufeff", ""))  # Files joined with `cat` keep their byte order marks.
    try:
        while loader.check_node():
            for node in _split_at_repeated_keys(loader.get_node()):
                if (document := loader.construct_document(node)) is not None:
                    yield document
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        problem = plain(getattr(error, "problem", error))
        raise InputError(f"is cut off or is not valid YAML{place}: {problem}") from None


def _split_at_repeated_keys(root: Any) -> Iterator[yaml.Node]:
    """Dumps joined with `>>` lack `---`, and the last would silently replace the others."""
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
