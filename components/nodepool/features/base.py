"""What every feature of a pool says of itself."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from ...gke.labels import INSTANCE_TYPE_LABEL, Taint
from ..model import Pool

if TYPE_CHECKING:  # Reading a pool must not load pydantic, which would slow every command's start.
    from ...settings.models import AnyPool

Fields = Mapping[str, Any]
"""Those of a container.NodePool, in Pulumi's camelCase."""
Attributes = dict[str, Any]
"""Some of a Pool's."""


@dataclass(frozen=True)
class LiveNode:
    """What a running node shows of its pool."""

    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    allocatable: Mapping[str, int]  # CPU in millicores, memory in bytes.

    @property
    def machine_type(self) -> str:
        return self.labels.get(INSTANCE_TYPE_LABEL, "")

    def has(self, label: str) -> bool:
        return self.labels.get(label) == "true"

    def count(self, label: str) -> int:
        """The label's value as a small number, or 0."""
        value = self.labels.get(label, "")
        return int(value) if value.isdecimal() and len(value) < 4 else 0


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

    def from_node(self, node: LiveNode) -> Attributes:
        """The reverse of `labels`, `taints` and `resources`, as far as a node shows it."""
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
