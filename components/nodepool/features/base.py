"""What every feature of a pool says of itself."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from ...gke.labels import Taint
from ..model import Pool

if TYPE_CHECKING:  # Reading a pool must not load pydantic, which would slow every command's start.
    from ...settings.models import AnyPool

Fields = Mapping[str, Any]
"""Those of a container.NodePool, in Pulumi's camelCase."""
Attributes = dict[str, Any]
"""Some of a Pool's."""


class Feature:
    """One concern of a pool. A subclass overrides what applies to it. Paths are dotted provider fields."""

    owns: ClassVar[Mapping[str, str]] = {}
    """By path, the setting that writes it. `overrides` may not."""
    shares: ClassVar[Mapping[str, str]] = {}
    """The same, for fields that `overrides` may set where the setting is left out."""
    follows: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """By path, the fields that its value is worked out from."""
    priced: ClassVar[tuple[str, ...]] = ()
    """The fields that a node's price depends on."""
    label_keys: ClassVar[tuple[str, ...]] = ()
    """Every key that `labels` can give."""

    def from_settings(self, settings: AnyPool) -> Attributes:
        return {}

    def write(self, pool: Pool) -> dict[str, Any]:
        """The provider's fields for this feature, by path. None leaves a field out."""
        return {}

    def read(self, fields: Fields) -> Attributes:
        return {}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        """Those that GKE puts on a node. None and False leave one out."""
        return {}

    def taints(self, pool: Pool) -> Mapping[Taint, bool]:
        """Those that GKE adds itself, and whether it does for this pool."""
        return {}

    def resources(self, pool: Pool) -> Mapping[str, str]:
        """What a node offers, as Kubernetes quantities."""
        return {}
