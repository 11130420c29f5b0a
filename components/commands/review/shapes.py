"""Checks that the clusters and pools of a preview are shaped as the provider's own."""

from typing import Any

from ...common.errors import InputError
from ...common.text import plain
from ...gke.provider_fields import provider_fields
from .preview import CLUSTER, HOW_TO_MAKE_ONE, NODE_POOL, Preview
from .values import Path, is_opaque

_REQUIRED_KEYS = {"taints": ("key", "effect"), "guestAccelerators": ("type", "count")}
_LARGEST_NUMBER = 2**63


def check_shapes(preview: Preview, source: str) -> None:
    """Refuses a cluster or a pool with a field that Google's provider would never have taken."""
    shapes = {NODE_POOL: provider_fields("pool"), CLUSTER: provider_fields("cluster")}
    for step in preview.steps:
        for state in (step.old, step.new) if step.type in shapes else ():
            if path := _misshapen(state.inputs, shapes[step.type], ()):
                where = f"{step.name}: {'.'.join(map(str, path))}"
                raise InputError(f"{plain(source)}: {plain(where)} has the wrong type. {HOW_TO_MAKE_ONE}")


def _misshapen(value: Any, shape: Any, path: Path) -> Path | None:
    if value is None or shape is None or is_opaque(value):
        return None
    if isinstance(shape, list):
        if not isinstance(value, list) or None in value:
            return path
        children = [(entry, shape[0], (*path, index)) for index, entry in enumerate(value)]
    elif isinstance(shape, dict) or shape == "map":
        required = _REQUIRED_KEYS.get(str(path[-2]), ()) if len(path) > 1 else ()
        if not isinstance(value, dict) or any(value.get(key) is None for key in required):
            return path
        children = [
            (entry, "string" if shape == "map" else shape.get(key), (*path, key)) for key, entry in value.items()
        ]
    elif shape in ("integer", "number"):
        return None if isinstance(value, int | float) and abs(value) < _LARGEST_NUMBER else path
    else:
        return None if isinstance(value, str if shape == "string" else bool) else path
    return next((found for child in children if (found := _misshapen(*child))), None)
