"""Reads YAML as Pulumi does, with the line of each value.

Pulumi's parser is a port of libyaml, so libyaml's accepts the same files. Its scalars follow neither version of
YAML: `no` and `22:00` are text, as in 1.2, while `010` is 8 and `1_000` is 1000, as in 1.1.
"""

import math
import re
from bisect import bisect_left
from dataclasses import replace
from itertools import takewhile
from typing import Any

import yaml
from yaml.composer import Composer

from ..common.errors import InputError
from ..common.text import plain
from ..common.yaml_reader import YamlLimitError, check_limits
from .written import Empty, Written

_CONSTANTS = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None, "~": None, "": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_WHOLE_NUMBER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[oO][0-7]{1,22}|[1-9][0-9]{0,18})")
_OLD_OCTAL = re.compile(r"[-+]?0[0-7]{0,22}")
_FRACTION = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_MOST_LINES_BELOW = 20  # How far to look for the comments under a key.
_UNTAGGED = "untagged"
_STANDARD = "tag:yaml.org,2002:"
_TAG_TYPES = {"bool": (bool,), "int": (int,), "float": (int, float), "null": (type(None),), "binary": ()}
_PASTED_IN = {
    "```": "Remove the Markdown fence",
    "\n<<<<<<< ": "Resolve the merge conflict",
    "\N{NO-BREAK SPACE}": "Replace its no-break spaces with plain ones",
    "\t": "Indent with spaces, not tabs",
}


class _Nodes(Composer):
    """Composes libyaml's events in Python, so that scalars stay untagged and an anchor can be redefined."""

    def __init__(self, text: str) -> None:
        super().__init__()
        parser: Any = yaml.CBaseLoader(text)
        self.check_event, self.peek_event, self.get_event = parser.check_event, parser.peek_event, parser.get_event
        self.descend_resolver, self.ascend_resolver = parser.descend_resolver, parser.ascend_resolver

    def resolve(self, kind: type, value: object, implicit: Any) -> str:
        return _UNTAGGED if kind is yaml.ScalarNode and implicit[0] else f"{_STANDARD}str"

    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)  # Pulumi lets an anchor's name be used again.
        return super().compose_node(parent, index)


def from_yaml(text: str, file: str) -> Written:
    """Parses the file's one document. `file` names it in places and errors."""
    try:
        check_limits(text)
        nodes = _Nodes(text)
        root = nodes.get_node() if nodes.check_node() else None
        while nodes.check_node():
            if (later := nodes.get_node()) and later.value:
                raise InputError(f"{_place(file, later)}: Pulumi ignores what follows a second `---`. Remove it.")
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = next((fix for pasted, fix in _PASTED_IN.items() if pasted in text), "Check its indents and quotes")
        raise InputError(f"{file}:{line}: not valid YAML: {plain(error.problem)}. {fix}.") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{file} has control characters, which YAML does not allow. Is it a text file?") from None
    except YamlLimitError as error:
        raise InputError(f"{file}:{error.line}: {error}.") from None
    return _construct(root, file, _Comments(text)) if root else Written(None, f"{file}:1")


def scalar(text: str) -> Any:
    """Parses an unquoted scalar."""
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    digits = text if text.startswith(("_", "._")) else text.replace("_", "")
    if _OLD_OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _WHOLE_NUMBER.fullmatch(digits):
        return int(digits, 0)
    return float(digits) if _FRACTION.fullmatch(digits) and math.isfinite(float(digits)) else text


def _construct(root: yaml.Node, file: str, comments: "_Comments") -> Written:
    def build(node: yaml.Node, place: str) -> Written:
        if isinstance(node, yaml.ScalarNode):
            is_blank = node.tag == _UNTAGGED and not node.value
            return Written(_tagged(node, place), place, Empty.BLANK if is_blank else Empty.NULL)
        if isinstance(node, yaml.SequenceNode):
            return Written([build(item, _place(file, item)) for item in node.value], place)
        own: dict[str, Written] = {}
        inherited: dict[str, Written] = {}
        for key_node, value_node in node.value:
            key, key_place = key_node.value, _place(file, key_node)
            if not isinstance(key, str):
                raise InputError(f"{key_place}: a key must be text. Is a template's {{{{ }}}} left unfilled?")
            if key in own:
                raise InputError(f"{key_place}: {plain(key)} is already set at {own[key].place}. Remove one.")
            own[key] = build(value_node, key_place)
            if own[key].value is None and isinstance(node, yaml.MappingNode) and not node.flow_style:
                own[key] = replace(own[key], comments=comments.below(key_node))
        if merged := own.pop("<<", None):
            for base in merged.value if isinstance(merged.value, list) else [merged]:
                if not isinstance(base.value, dict):
                    raise InputError(f"{merged.place}: `<<` merges mappings only. Point it at one.")
                inherited = base.value | inherited
        return Written(inherited | own, place)

    return build(root, _place(file, root))


class _Comments:
    """Finds the comments that were written under a key."""

    def __init__(self, text: str) -> None:
        self._lines = text.splitlines()
        self._unindented = [at for at, line in enumerate(self._lines) if line.startswith("#")]

    def below(self, key: yaml.Node) -> tuple[str, ...]:
        """The comments after the key. Pulumi unindents those that ended `config:`, and adds new keys above them."""
        first = key.start_mark.line + 1
        following = [line for line in self._lines[first : first + _MOST_LINES_BELOW] if line.strip()]
        comments = tuple(takewhile(lambda line: line.startswith("#"), map(str.strip, following)))
        if comments or (following and following[0].startswith(" " * key.start_mark.column)):
            return comments
        start = bisect_left(self._unindented, first)
        return tuple(self._lines[at] for at in self._unindented[start : start + _MOST_LINES_BELOW])


def _tagged(node: yaml.ScalarNode, place: str) -> Any:
    tag = node.tag.removeprefix(_STANDARD)
    if tag != _UNTAGGED and tag not in _TAG_TYPES:
        return node.value
    value = scalar(node.value)
    if tag in _TAG_TYPES and type(value) not in _TAG_TYPES[tag]:
        raise InputError(f"{place}: {node.value[:80]!r} cannot be read as !!{tag}. Remove the tag.")
    return value


def _place(file: str, node: yaml.Node) -> str:
    return f"{file}:{node.start_mark.line + 1}"
