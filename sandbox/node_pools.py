"""Stands in for a GKE node pool: its nodes are Node objects with GKE's labels, taints and allocatable."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

import msgspec

from components.autoscaler.limits import Group
from components.autoscaler.templates import template_node
from components.gke.labels import API_EFFECTS, GKE_POOL_LABEL, GPU_TAINT
from components.gke.pools import PoolSpec
from components.gke.provider_fields import field_at
from components.kube.objects import Node, NodeSpec, Pod

from .api import Api, Json

VERSION = "1.35.3-gke.1943000"
_UNKNOWN_TYPE_STAND_IN = "n2-standard-4"


@dataclass
class NodePool:
    cluster: str
    state: Json  # As the provider holds it.
    taints_gpus: bool
    nodes: dict[str, str] = field(default_factory=dict)  # Name: zone. Nodes on their way count.
    arrivals: dict[str, float] = field(default_factory=dict)  # Name: when it joins, in time.monotonic().
    _groups: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(self.state["name"])

    @property
    def spec(self) -> PoolSpec:
        spec = replace(PoolSpec.from_provider(self.state), name=self.name, version=f"v{VERSION}")
        return spec if spec.allocatable() else replace(spec, machine_type=_UNKNOWN_TYPE_STAND_IN)

    @property
    def respects_budgets(self) -> bool:
        drains = self.state.get("nodeDrainConfigs") or ()
        return any(drain.get("respectPdbDuringNodePoolDeletion") for drain in drains)

    def described(self) -> Json:
        """As a lookup gives it, with every taint under `effectiveTaints`."""
        taints = [{**asdict(taint), "effect": API_EFFECTS[taint.effect]} for taint in self.spec.node_taints()]
        return {**self.state, "nodeConfig": {**self.state["nodeConfig"], "taints": [], "effectiveTaints": taints}}

    def instance_group(self, zone: str) -> str:
        return self._groups.setdefault(zone, f"gke-{self.cluster[:15]}-{self.name[:16]}-{secrets.token_hex(4)}")

    def groups(self) -> list[Group]:
        """One for each zone. With total limits, each gets what the other zones leave."""
        spec, groups = self.spec, []
        for zone in spec.zones:
            names = frozenset(name for name, where in self.nodes.items() if where == zone)
            if field_at(self.state, "autoscaling.totalMaxNodeCount"):
                elsewhere = len(self.nodes) - len(names)
                least, most = max(0, spec.min_nodes - elsewhere), max(0, spec.max_nodes - elsewhere)
            else:
                least, most = spec.min_nodes // len(spec.zones), spec.max_nodes // len(spec.zones)
            groups.append(Group(self.name, len(names), least, most, zone, spec.autoscales, names))
        return groups

    def node(self, zone: str, name: str | None = None) -> Node:
        node = template_node(self.spec, zone, name)
        assert node is not None and node.metadata.labels[GKE_POOL_LABEL] == self.name
        omitted = () if self.taints_gpus or GPU_TAINT in self.spec.taints else (GPU_TAINT,)
        taints = tuple(taint for taint in node.spec.taints if taint not in omitted)
        provider_id = f"gce://{self.state['project']}/{zone}/{node.name}"
        return msgspec.structs.replace(node, spec=NodeSpec(taints, provider_id=provider_id))

    def order(self, zone: str, delay: float = 0) -> str:
        name = f"{self.instance_group(zone)}-{secrets.token_hex(2)}"
        self.nodes[name], self.arrivals[name] = zone, time.monotonic() + delay
        return name

    def deliver(self, api: Api) -> None:
        for name in [name for name, due in self.arrivals.items() if due <= time.monotonic()]:
            node = msgspec.to_builtins(self.node(self.nodes[name], name))
            node["status"]["capacity"] = node["status"]["allocatable"]
            metadata = {"name": name, "labels": node["metadata"]["labels"]}
            api.create({**node, "apiVersion": "v1", "metadata": metadata})
            del self.arrivals[name]

    def remove(self, api: Api, name: str, pods: Sequence[Pod]) -> None:
        api.delete("Node", None, name)
        for pod in pods:
            if pod.spec.node_name == name:
                api.delete("Pod", pod.metadata.namespace, pod.name)
        del self.nodes[name]
        self.arrivals.pop(name, None)
