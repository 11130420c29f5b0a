"""A pool to and from the fields of container.NodePool, in Pulumi's camelCase."""

from typing import Any

from ..gke.provider_fields import merged, nested
from .features import FEATURES
from .features.base import Fields
from .model import Pool


def to_provider(pool: Pool) -> dict[str, Any]:
    """The fields that settings decide. What only `overrides` can say is read, but never written."""
    return merged(nested({path: value for each in FEATURES for path, value in each.write(pool).items()}), {})


def from_provider(fields: Fields) -> Pool:
    """Reads a pool from its inputs or its state."""
    return Pool(**{name: value for each in FEATURES for name, value in each.read(fields).items()})
