"""Names of resources for Google, and of fields for the Python SDK."""

import inspect
import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

import pulumi

from ..gke.provider_fields import same_name

LONGEST_GKE_NAME = 32  # GKE takes 40 characters, and auto-naming adds 8.


def stack_name() -> str:
    """`project/stack`, as our annotations on a cluster give it."""
    return f"{pulumi.get_project()}/{pulumi.get_stack()}"


def short_hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:6]


def google_name(name: str, longest: int) -> str:
    """A child's name, which auto-naming extends into one that Google must accept."""
    if re.fullmatch(rf"[a-z][-a-z0-9]{{0,{longest - 1}}}", name):
        return name
    letters = re.sub(r"[^a-z0-9]+", "-", name.lower()).lstrip("-0123456789") or "gke"
    return f"{letters[: longest - 7].rstrip('-')}-{short_hash(name)}"


def python_names(args_class: type, names: Iterable[str]) -> dict[str, str]:
    """The SDK's keyword for each field. Nested fields can stay in camelCase."""
    parameters = inspect.signature(args_class).parameters
    return {name: same_name(name, parameters) or name for name in names}


def as_keywords(args_class: type, inputs: Mapping[str, Any]) -> dict[str, Any]:
    return {keyword: inputs[name] for name, keyword in python_names(args_class, inputs).items()}
