"""Where the autoscaler's rules differ between GKE versions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from ..gke.versions import parse_version
from ..kube.objects import Node


@dataclass(frozen=True)
class Behaviour:
    """The defaults are those of the newest version."""

    system_pods_expire: bool = True
    local_storage_blocks: bool = False
    drained_node_is_a_domain: bool = True

    @classmethod
    def of(cls, nodes: Iterable[Node]) -> Self:
        """The control plane is at least as new as the newest node, which is all that a dump shows."""
        stated = {node.status.node_info.kubelet_version for node in nodes}
        versions = [version for version in map(parse_version, stated) if version]
        if not versions:
            return cls()
        version = max(versions)
        return cls(
            system_pods_expire=version >= (1, 32, 4, 1236000),
            local_storage_blocks=version < (1, 22),
            drained_node_is_a_domain=(1, 34, 5) <= version < (1, 35) or version >= (1, 35, 2),
        )
