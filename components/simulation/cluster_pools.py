"""A cluster's pools and their node templates, from its nodes, the autoscaler's status and pools' descriptions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

from msgspec import structs

from ..gke import labels as keys
from ..gke.labels import is_reserved
from ..gke.system_workloads import SYSTEM_NAMESPACE
from ..kube.objects import ComputeClass, ConfigMap, DaemonSet, Node, NodeSpec, Pod
from ..kube.snapshot import STATUS_CONFIG_MAP, Snapshot
from ..nodepool.model import Pool
from ..nodepool.node import ADDON_LABELS
from .group_names import AutoNames, KnownPool, cluster_in_names, stem_of
from .limits import Group, groups_from_status, groups_of_pool, pool_of, zone_of
from .scale_up import DescribedTemplate, is_waiting
from .scheduler import Scheduler
from .templates import IGNORED_TAINT_PREFIXES, Template, node_like, pool_like, template_node, unbound

POOL_LABELS = (keys.POOL_LABEL, keys.GKE_POOL_LABEL)


class ClusterName(NamedTuple):
    """Which cluster this is. A part that is not known is empty."""

    project: str
    location: str
    cluster: str

    @classmethod
    def of_context(cls, context: str) -> Self | None:
        """Read a context's name, which gcloud writes as gke_PROJECT_LOCATION_CLUSTER."""
        prefix, *parts = context.split("_")
        return cls(*parts) if prefix == "gke" and len(parts) == 3 else None

    @classmethod
    def of_nodes(cls, nodes: Sequence[Node]) -> Self:
        """Guess from the nodes. The name may be cut, and a regional cluster may have its nodes in one zone."""
        if not nodes:
            return cls("", "", "")
        provider = re.match(r"gce://([^/]+)/", nodes[0].spec.provider_id)
        zones = {zone_of(node) for node in nodes}
        location = min(zones) if len(zones) == 1 else keys.region_of(max(zones))
        cluster = cluster_in_names(nodes).rstrip("-")
        return cls(provider[1] if provider else "", location, cluster)


class DescribedPool(NamedTuple):
    """A pool as a stack file or gcloud describes it."""

    spec: Pool
    groups: frozenset[str] = frozenset()
    """Its instance groups, without `-grp`."""
    failure: str | None = None
    """Its status and GKE's message, if it is in error."""
    cluster: ClusterName | None = None
    auto_provisioning: bool = False
    """Whether GKE makes pools of its own in this cluster."""
    found_in: str | None = None
    """The stack file, for a pool that nobody asked to be read."""


class ClusterPools:
    def __init__(self, snapshot: Snapshot, described: Sequence[DescribedPool] = ()) -> None:
        self._snapshot = snapshot
        self.described = {pool.spec.name: pool for pool in described}
        self.waiting = [pod for pod in snapshot.pods if not pod.spec.node_name and is_waiting(pod)]
        self.nodes: dict[str, list[Node]] = defaultdict(list)
        for node in snapshot.nodes:
            self.nodes[pool_of(node)].append(node)
        self.auto_names = AutoNames(nodes[0] for nodes in self.nodes.values())
        status = groups_from_status(snapshot, self._known_pools())
        self.has_status = status is not None
        self.has_status_object = snapshot.find(ConfigMap, STATUS_CONFIG_MAP, SYSTEM_NAMESPACE) is not None
        self.unnamed_groups = [group for group in status or () if not group.pool]
        # The status says what the autoscaler believes, so it comes before a description.
        self.groups: dict[str, list[Group]] = defaultdict(list)
        for group in status or ():
            if group.pool:
                self.groups[group.pool].append(group)
        for name, pool in self.described.items():
            if name not in self.groups:
                self.groups[name] = groups_of_pool(pool.spec, self.nodes[name])
        self.names = sorted({*self.nodes, *self.groups})

    def _known_pools(self) -> Iterator[KnownPool]:
        """The pools that are described. Failing that, those that Pending pods ask for by name."""
        yield from (KnownPool(name, pool.spec.gke_name, pool.groups) for name, pool in self.described.items())
        for key in () if self.described else POOL_LABELS:
            asked = {pod.spec.node_selector[key] for pod in self.waiting if key in pod.spec.node_selector}
            running = {node.metadata.labels.get(key) for node in self._snapshot.nodes}
            yield from (
                KnownPool(name, None if key == keys.POOL_LABEL else name) for name in sorted(asked.difference(running))
            )

    def spec(self, name: str) -> Pool:
        """The pool's description, or what a node of it shows."""
        return self.described[name].spec if name in self.described else pool_like(self.nodes[name][0])

    @cached_property
    def has_auto_provisioning(self) -> bool:
        """Whether GKE is seen to make pools of its own, whose names start with nap-."""
        names = (*self.names, *(stem_of(group.name) for group in self.unnamed_groups))
        return any(pool.auto_provisioning for pool in self.described.values()) or any(
            "-nap-" in f"-{name}" for name in names
        )

    def unseen_pools(self) -> list[str]:
        """Pools that exist, but have neither a node nor a description to make a template from."""
        return [
            name
            for name in self.names
            if not self.nodes.get(name) and not (name in self.described and self.spec(name).allocatable())
        ]

    @cached_property
    def labels_set_after_boot(self) -> set[str]:
        """The keys on running nodes that their pools' descriptions do not have."""
        return {
            key
            for name, pool in self.described.items()
            for node in self.nodes.get(name, ())
            for key in node.metadata.labels.keys() - pool.spec.labels.keys()
            if not is_reserved(key)
        }

    def templates(self, scheduler: Scheduler) -> list[Template]:
        """A node template for each pool and zone.

        As for the autoscaler, the model is a running node in that zone, or else the pool's
        description. Without one, a node in another zone has to do.
        """
        cluster_zones = sorted({zone_of(node) for node in self._snapshot.nodes}) or [""]
        templates: list[Template] = []
        for name in self.names:
            spec, groups = self.described[name].spec if name in self.described else None, self.groups.get(name, [])
            # Later entries win, so put the healthy nodes last.
            ranked = sorted(self.nodes.get(name, ()), key=lambda node: (node.is_ready, not lacks_its_gpus(node)))
            models = {zone_of(node): node for node in ranked}
            zones = {*models, *(group.zone for group in groups if group.zone), *(spec.zones if spec else ())}
            for zone in sorted(zones) or cluster_zones:
                group = next((group for group in groups if group.zone in (None, zone)), None)
                if zone not in models and spec and (node := self._described_node(spec, zone)):
                    templates.append(DescribedTemplate(node, group, self._residents(node, scheduler), spec))
                elif ranked:
                    model = models.get(zone, ranked[-1])
                    templates.append(Template(node_like(model, zone), group, self._residents(model, scheduler), spec))
        return templates

    def _described_node(self, spec: Pool, zone: str) -> Node | None:
        if spec.gke_name is None:  # A stack file does not hold the suffix, but a node, a class or a pod may.
            named = (name for name in self._gke_names if self.auto_names.pool_of(name, self.described) == spec.name)
            spec = replace(spec, gke_name=next(named, None))
        node = template_node(spec, zone)
        if node is None:
            return None
        labels = node.metadata.labels if spec.windows else self._add_on_labels | node.metadata.labels
        taints = tuple(each for each in node.spec.taints if not each.key.startswith(IGNORED_TAINT_PREFIXES))
        return structs.replace(node, metadata=structs.replace(node.metadata, labels=labels), spec=NodeSpec(taints))

    @cached_property
    def _gke_names(self) -> list[str]:
        running = (nodes[0].metadata.labels for nodes in self.nodes.values() if nodes)
        rules = (rule for each in self._snapshot.all(ComputeClass) for rule in each.spec.priorities)
        return [
            *(labels.get(keys.GKE_POOL_LABEL, "") for labels in running),
            *(name for rule in rules for name in rule.nodepools),
            *(pod.spec.node_selector.get(keys.GKE_POOL_LABEL, "") for pod in self.waiting),
        ]

    @cached_property
    def _add_on_labels(self) -> dict[str, str]:
        """Those that the cluster's add-ons put on every Linux node."""
        nodes = self._snapshot.nodes
        return {key: node.metadata.labels[key] for node in nodes for key in ADDON_LABELS if key in node.metadata.labels}

    def _residents(self, like: Node, scheduler: Scheduler) -> list[Pod]:
        """Static pods, and DaemonSet pods too if the DaemonSets were not read, from a similar node."""
        model = self._snapshot.find(Node, like.name) or min(
            (nodes[0] for nodes in self.nodes.values() if nodes),
            key=lambda node: has_gpu(node) != has_gpu(like),
            default=None,
        )
        copies_daemons = not self._snapshot.has_read(DaemonSet)
        pods = scheduler.pods_on(model.name) if model else []
        return [unbound(pod) for pod in pods if pod.is_static or (copies_daemons and pod.is_daemon)]


def has_gpu(node: Node) -> bool:
    return keys.ACCELERATOR_LABEL in node.metadata.labels or keys.GPU_RESOURCE in node.status.allocatable


def lacks_its_gpus(node: Node) -> bool:
    """Whether it has GPUs but advertises none, and has no DRA driver to offer them in another way."""
    labels = node.metadata.labels
    if keys.ACCELERATOR_LABEL not in labels or labels.get(keys.GPU_DRA_LABEL) == "true":
        return False
    return not any(count for resource, count in node.allocatable().items() if resource.startswith("nvidia.com/"))
