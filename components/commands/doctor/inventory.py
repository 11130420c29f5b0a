"""What is known of the pools, from their nodes, the autoscaler's status and `--pools`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from msgspec import structs

from ...cost.totals import node_monthly
from ...gke import labels as keys
from ...gke.system_workloads import SYSTEM_NAMESPACE, SYSTEM_NAMESPACES, Addons, addons_seen
from ...kube.objects import ComputeClass, ConfigMap, DaemonSet, Node, NodeSpec, Pod
from ...kube.snapshot import STATUS_CONFIG_MAP, Snapshot
from ...nodepool.model import Pool
from ...nodepool.node import ADDON_LABELS, MODELLED_LABELS, pool_from_node
from ...pinning.room import most_nodes
from ...pinning.system_pool import Candidate, likely_system_pool
from ...simulation.group_names import KnownPool, is_auto_name_of, stem_of
from ...simulation.limits import Group, groups_from_status, groups_of_pool, pool_of, zone_of
from ...simulation.node_keys import IGNORED_TAINT_PREFIXES, is_reserved
from ...simulation.scale_up import DescribedTemplate, is_waiting
from ...simulation.scheduler import Scheduler
from ...simulation.templates import Template, node_like, template_node, unbound
from .cluster_name import ClusterName
from .described import DescribedPool, of_this_cluster

POOL_LABELS = (keys.POOL_LABEL, keys.GKE_POOL_LABEL)


class Inventory:
    def __init__(
        self, snapshot: Snapshot, described: Sequence[DescribedPool] = (), cluster: ClusterName | None = None
    ) -> None:
        """Gathers what is known. `cluster` is the cluster's name, where a context gives that."""
        described = of_this_cluster(described, snapshot.nodes, cluster)
        self.stated_name = cluster or next((pool.cluster for pool in described if pool.cluster), None)
        self.cluster = self.stated_name or ClusterName.of_nodes(snapshot.nodes)
        self._snapshot = snapshot
        self._prices: dict[tuple[object, ...], float | None] = {}
        self.described = {pool.spec.name: pool for pool in described}
        self.waiting = [pod for pod in snapshot.pods if not pod.spec.node_name and is_waiting(pod)]
        self.nodes: dict[str, list[Node]] = defaultdict(list)
        for node in snapshot.nodes:
            self.nodes[pool_of(node)].append(node)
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
        return self.described[name].spec if name in self.described else _pool_like(self.nodes[name][0])

    def monthly(self, node: Node) -> float | None:
        """The price of a described pool's node, or else the list price of one with a disk of the default size."""
        region = node.metadata.labels.get(keys.REGION_LABEL) or keys.region_of(zone_of(node))
        pool, gpus = pool_of(node), node.status.allocatable.get(keys.GPU_RESOURCE)
        identity = (pool, region, gpus, *map(node.metadata.labels.get, MODELLED_LABELS))
        if identity not in self._prices:
            spec = self.described[pool].spec if pool in self.described else _pool_like(node)
            self._prices[identity] = node_monthly(spec, region)
        return self._prices[identity]

    @cached_property
    def has_auto_provisioning(self) -> bool:
        """Whether GKE is seen to make pools of its own, whose names start with nap-."""
        names = (*self.names, *(stem_of(group.name) for group in self.unnamed_groups))
        return any(pool.auto_provisioning for pool in self.described.values()) or any(
            "-nap-" in f"-{name}" for name in names
        )

    @cached_property
    def system_pool(self) -> str | None:
        """The pool that system pods are meant for. None if no running pool suits them."""
        if self.nodes.get(keys.SYSTEM_POOL):
            return keys.SYSTEM_POOL
        chosen = likely_system_pool([*self.candidates.values()], self.addons)
        return chosen.pool.name if chosen else None

    @cached_property
    def candidates(self) -> dict[str, Candidate]:
        """Each pool that is running or described, with its nodes' taints and the autoscaler's limits."""
        pods = [pod for pod in self._system_pods if not pod.is_daemon]
        pinned_to = {pod.spec.node_selector.get(key) for pod in pods for key in POOL_LABELS}
        on_node = Counter(pod.spec.node_name for pod in pods)

        def candidate(name: str) -> Candidate:
            pool, nodes, groups = self.spec(name), self.nodes.get(name, []), self.groups.get(name, [])
            taints = node_like(nodes[0], zone_of(nodes[0])).spec.taints if nodes else pool.taints
            most = pool.max_nodes if name in self.described else most_nodes(nodes, groups)
            pool = replace(pool, taints=taints, min_nodes=sum(group.min_nodes for group in groups), max_nodes=most)
            return Candidate(pool, bool(nodes), name in pinned_to, sum(on_node[node.name] for node in nodes))

        return {
            name: candidate(name)
            for name in (*self.nodes, *self.described)
            if name in self.described or self.nodes[name]
        }

    @cached_property
    def addons(self) -> Addons:
        versions = {node.status.node_info.kubelet_version for node in self._snapshot.nodes}
        return addons_seen([pod.name for pod in self._system_pods], versions)

    @cached_property
    def _system_pods(self) -> list[Pod]:
        return [pod for pod in self._snapshot.pods if pod.metadata.namespace in SYSTEM_NAMESPACES]

    def unseen_pools(self) -> list[str]:
        """Pools that exist, but of whose nodes we can picture none."""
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
        """A new node for each pool and zone.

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
                    templates.append(DescribedTemplate(node, group, self._residents(node, scheduler)))
                elif ranked:
                    model = models.get(zone, ranked[-1])
                    templates.append(Template(node_like(model, zone), group, self._residents(model, scheduler)))
        return templates

    def _described_node(self, spec: Pool, zone: str) -> Node | None:
        if spec.gke_name is None:  # A stack file does not hold the suffix, but a node, a class or a pod may.
            named = (name for name in self._gke_names if is_auto_name_of(spec.name, name))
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


def _pool_like(node: Node) -> Pool:
    return replace(pool_from_node(node.metadata.labels, node.spec.taints, node.allocatable()), name=pool_of(node))
