"""Writes YAML that Pulumi, Kubernetes and Helm all read back as it was."""

import re
from typing import Any

import yaml

# Each reader has its own idea of a number, a date and a boolean. Only text that starts with a letter is text to all.
_NEEDS_NO_QUOTES = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z]", re.IGNORECASE | re.ASCII)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if _NEEDS_NO_QUOTES.match(data) else "'")


_Dumper.add_representer(str, _Dumper.represent_str)


def to_yaml(data: Any, *, compact: bool = True) -> str:
    """Plain data as YAML. `compact` puts each list or mapping that holds no other on one line."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, default_flow_style=None if compact else False, width=120)
