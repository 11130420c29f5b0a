"""Where the autoscaler's rules differ between GKE versions."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from ..kube.objects import Node

_VERSION = re.compile(r"v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})(?:-gke\.(\d{1,9}))?")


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
        versions = [tuple(map(int, found.groups("0"))) for text in stated if (found := _VERSION.match(text))]
        if not versions:
            return cls()
        version = max(versions)
        return cls(
            system_pods_expire=version >= (1, 32, 4, 1236000),
            local_storage_blocks=version < (1, 22),
            drained_node_is_a_domain=(1, 34, 5) <= version < (1, 35) or version >= (1, 35, 2),
        )
