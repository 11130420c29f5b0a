"""Changes that ask the provider which fields replace a cluster or a pool.

A probe changes fields from known values to unknown ones. That passes the provider's validators,
so hundreds of fields need no valid sample each, and one plan names all that force a replacement.
"""

from components.gke.provider_fields import provider_fields
from tests.provider.tofu import UNKNOWN, provider_name

TYPES = {"cluster": "google_container_cluster", "pool": "google_container_node_pool"}

_SAMPLES = {"string": "old", "number": 7, "bool": True}


def settable_fields(tofu, kind):
    """The provider's path for each field and block that a program can set, by Pulumi's path."""

    def walk(shape, block, path, provider_path):
        for name, inner in shape.items():
            theirs = provider_name(block, name)
            nested = block.get("block_types", {}).get(theirs)
            if nested or theirs in _settable(block):
                yield (*path, name), (*provider_path, theirs), bool(nested)
            if nested:
                fields = inner[0] if isinstance(inner, list) else inner
                yield from walk(fields, nested["block"], (*path, name), (*provider_path, theirs))

    found = list(walk(provider_fields(kind), tofu.schemas[TYPES[kind]]["block"], (), ()))
    fields = {".".join(path): theirs for path, theirs, is_block in found if not is_block}
    blocks = {".".join(path): theirs for path, theirs, is_block in found if is_block}
    return fields, blocks


def every_field(block, *, known, leave_out=()):
    fields = {name: _value(attribute["type"], known) for name, attribute in _settable(block).items()}
    for name, nested in block.get("block_types", {}).items():
        if name not in ("timeouts", *leave_out):
            fields[name] = [every_field(nested["block"], known=known, leave_out=leave_out)]
    return fields


def replace_paths(change):
    return {tuple(step for step in path if isinstance(step, str)) for path in change.get("replace_paths", ())}


def _settable(block):
    return {
        name: attribute
        for name, attribute in block.get("attributes", {}).items()
        if name != "id" and (attribute.get("optional") or attribute.get("required"))
    }


def _value(value_type, known):
    if isinstance(value_type, str):
        return _SAMPLES[value_type] if known else UNKNOWN
    container, element = value_type
    if known:
        return {"key": _value(element, known)} if container == "map" else [_value(element, known)]
    # The provider sees no difference in a set that is unknown, so give one a second member.
    return ["old", "new"] if value_type == ["set", "string"] else UNKNOWN


def blocks_along(block, path, *, known):
    """The blocks along a path: the last with all its fields, the others with the required ones."""
    fields = {
        name: _value(attribute["type"], known)
        for name, attribute in _settable(block).items()
        if attribute.get("required") or not path
    }
    for name, nested in block.get("block_types", {}).items():
        if (name,) == path[:1] or nested.get("min_items"):
            fields[name] = [blocks_along(nested["block"], path[1:] if (name,) == path[:1] else (), known=known)]
    return fields


def with_only(block, path):
    """The field at a path, with what the blocks along it require."""
    wanted = {name: each for name, each in _settable(block).items() if each.get("required") or (name,) == path}
    fields = {name: _value(attribute["type"], True) for name, attribute in wanted.items()}
    for name, nested in block.get("block_types", {}).items():
        if (name,) == path[:1] or nested.get("min_items"):
            fields[name] = [with_only(nested["block"], path[1:] if (name,) == path[:1] else ())]
    return fields
