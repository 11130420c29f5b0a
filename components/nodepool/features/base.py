"""The base class of a pool's features, and what its methods are given."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from ...gke.labels import INSTANCE_TYPE_LABEL, Taint
from ...settings.problems import KeyPath, Problem
from ..model import Pool

if TYPE_CHECKING:  # Reading a pool must not load pydantic, which would slow every command's start.
    from ...settings.models import AnyPool as AnyPool
    from ..cluster import ClusterFacts
else:
    AnyPool = Any

Fields = Mapping[str, Any]
"""The fields of a container.NodePool, in Pulumi's camelCase."""
Attributes = dict[str, Any]
"""Some attributes of a Pool, by name."""

NODE_CONFIG = ("overrides", "nodeConfig")


@dataclass(frozen=True)
class Proposal:
    """A pool to be checked. `pool` and `inputs` are what its settings come to, `overrides` included."""

    settings: AnyPool
    pool: Pool
    inputs: Fields
    cluster: ClusterFacts
    location: str
    is_system: bool
    gke_taints: tuple[Taint, ...]

    @property
    def is_new_workload_pool(self) -> bool:
        return not (self.is_system or self.settings.adopt)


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
    """By path, the setting that writes it. `overrides` may too, where the setting is left out."""
    older_names: ClassVar[Mapping[str, str]] = {}
    """By path, an older field for the same thing. Where only `overrides` asks, and by that name, it alone is sent."""
    follows: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """By path, the fields that its value is worked out from."""
    priced: ClassVar[tuple[str, ...]] = ()
    """The fields that a node's price depends on."""
    label_keys: ClassVar[tuple[str, ...]] = ()
    """Every key that `labels` can give."""

    def from_settings(self, settings: AnyPool) -> Attributes:
        return {}

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        """The settings that `import` writes for a live pool, in camelCase. An empty value is left out."""
        return {}

    def write(self, pool: Pool) -> dict[str, Any]:
        """The provider's fields for this feature, by path. None leaves a field out."""
        return {}

    def read(self, fields: Fields, base: Pool) -> Attributes:
        """What the provider's fields state, to be laid over `base`. None keeps the value of `base`."""
        return {}

    def from_node(self, node: LiveNode) -> Attributes:
        """The reverse of `labels`, `taints` and `resources`, as far as a node shows it."""
        return {}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        """The labels that GKE puts on a node. None and False leave one out."""
        return {}

    def taints(self, pool: Pool) -> Mapping[Taint, bool]:
        """The taints that GKE adds itself, and whether it does for this pool."""
        return {}

    def resources(self, pool: Pool) -> Mapping[str, str]:
        """What a node offers, as Kubernetes quantities."""
        return {}

    def problems(self, proposal: Proposal) -> Iterable[Problem]:
        """What GKE would refuse. Paths are from the pool down."""
        return ()

    def warnings(self, proposal: Proposal) -> Iterable[Problem]:
        """What GKE may accept, but the user is unlikely to want."""
        return ()


def conflicts(path: KeyPath, choice: str, others: Mapping[str, object]) -> Iterator[Problem]:
    """A problem for each of the `others` that is set, since GKE rejects it beside `choice`."""
    for other, is_set in others.items():
        if is_set:
            yield Problem(path, f"GKE rejects {choice} with {other}. Remove one of them.")
