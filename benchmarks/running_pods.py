"""The check of a change on 500 nodes and 15,000 pods, against reading that cluster and against ten times its size.

Every pool gets another machine type and every fourth a taint, so every pod is placed again. No API call is timed.
"""

import gzip
import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from components.gke.labels import GKE_POOL_LABEL, INSTANCE_TYPE_LABEL, Taint
from components.gke.replacement import Effect
from components.gke.system_workloads import Addons
from components.kube.dump import snapshot_from_dumps
from components.kube.objects import Node
from components.kube.snapshot import Snapshot
from components.nodepool.model import Pool
from components.simulation.impact.changes import PoolChange
from components.simulation.impact.findings import impact_of
from components.simulation.impact.pods import PodChanges
from components.simulation.limits import zone_of

from .doctor import LARGE_CLUSTER, renamed_copy
from .timing import alternating, row


def measure() -> list[tuple[str, float, str]]:
    text = gzip.decompress(LARGE_CLUSTER.read_bytes()).decode()
    items = json.loads(text)["items"]
    large = _check(snapshot_from_dumps([("large", text)]))
    copies = (json.dumps({"kind": "List", "items": renamed_copy(items, number)}) for number in range(10))
    huge = _check(snapshot_from_dumps([(str(number), copy) for number, copy in enumerate(copies)]))
    return [
        row("placing 15,000 pods again", "json.load of them", alternating(large, lambda: json.loads(text), 3), "none"),
        row("placing 150,000 pods again", "15,000", alternating(huge, large, 1), "at most 12"),
    ]


def _check(snapshot: Snapshot) -> Callable[[], object]:
    members: dict[str, list[Node]] = defaultdict(list)
    for node in snapshot.nodes:
        members[node.metadata.labels[GKE_POOL_LABEL]].append(node)
    changes = []
    for index, (name, nodes) in enumerate(members.items()):
        zones = tuple(sorted(set(map(zone_of, nodes))))
        today = Pool(name, nodes[0].metadata.labels[INSTANCE_TYPE_LABEL], 0, 3 * len(nodes), zones=zones, gke_name=name)
        taints = (Taint("new"),) if index % 4 == 3 else ()
        changes.append(
            PoolChange(today, replace(today, machine_type="n2-standard-4", taints=taints), Effect.RECREATE_NODES)
        )
    return lambda: impact_of(changes, snapshot, PodChanges(), Addons())
