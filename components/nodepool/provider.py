"""A pool to and from the fields of container.NodePool, in Pulumi's camelCase."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

from ..gke.provider_fields import merged, nested
from .features import FEATURES
from .features.base import Fields
from .model import Pool

_BARE = Pool("", "e2-medium", max_nodes=0, autoscales=False, limits_by_zone=True)  # What GKE makes of no fields.


def to_provider(pool: Pool, leave_out: Container[str] = ()) -> dict[str, Any]:
    """The fields that settings decide. What only `overrides` can say is read, but never written."""
    written = {path: value for each in FEATURES for path, value in each.write(pool).items() if path not in leave_out}
    return merged(nested(written), {})


def from_provider(fields: Fields, base: Pool = _BARE) -> Pool:
    """Reads a pool from its inputs or its state, or reads `overrides` over the pool that the settings describe."""
    stated = (pair for feature in FEATURES for pair in feature.read(fields, base).items())
    return replace(base, **{name: value for name, value in stated if value is not None})
