"""Writes the field names of the installed pulumi-gcp, against which `overrides` are checked.

The command checks stack files without importing Pulumi, so it needs them as data.
"""

import json
import typing
from collections.abc import Mapping, Sequence
from typing import Any

import pulumi_gcp.compute as compute
import pulumi_gcp.container as container
from pulumi import _types

from components.gke.tables import FOLDER

TABLE = FOLDER / "provider-fields.json"

_SCALARS: dict[Any, str] = {str: "string", bool: "boolean", int: "integer", float: "number"}


def shape(annotation: Any) -> Any:
    """A scalar's name, 'map', a list of one shape, or a dict of fields."""
    annotation = _types.unwrap_type(annotation)
    origin = typing.get_origin(annotation)
    if origin in (Sequence, list):
        return [shape(typing.get_args(annotation)[0])]
    if origin in (Mapping, dict):
        return "map"
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    return {name: shape(inner) for name, inner in sorted(_types.input_type_types(annotation).items())}


def fields() -> dict[str, Any]:
    network = {
        "vpc": shape(compute.NetworkArgs),
        "subnetwork": shape(compute.SubnetworkArgs),
        "router": shape(compute.RouterArgs),
        "nat": shape(compute.RouterNatArgs),
    }
    return {"cluster": shape(container.ClusterArgs), "pool": shape(container.NodePoolArgs), "network": network}


if __name__ == "__main__":
    TABLE.write_text(json.dumps(fields(), separators=(",", ":")) + "\n")
