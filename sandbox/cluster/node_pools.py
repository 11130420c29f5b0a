"""Stands in for a GKE node pool and its instance groups."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from components.kube.objects import Node, Pod
from components.simulation.limits import Group

from .api import Api, Json
from .nodes import node_manifest

STOCK_OUT = "[GCE_STOCKOUT]: The zone does not have enough resources available to fulfill the request."


@dataclass
class NodePool:
    project: str
    cluster: str
    description: Json  # As GKE's API holds it.
    nodes: dict[str, str] = field(default_factory=dict)  # Name: zone. Nodes on their way count.
    arrivals: dict[str, float] = field(default_factory=dict)  # Name: when it joins, in time.monotonic().
    shortage: str | None = None  # For tests: why Compute Engine gives it no VM, such as STOCK_OUT.
    boots: bool = True  # For tests: if not, its new nodes join but never turn Ready.
    recreations: int = 0  # How many updates have swapped all its nodes.
    instance_groups: dict[str, str] = field(default_factory=dict)  # By zone.

    @property
    def name(self) -> str:
        return str(self.description["name"])

    @property
    def config(self) -> Json:
        return dict(self.description["config"])

    @property
    def zones(self) -> list[str]:
        return list(self.description["locations"])

    @property
    def respects_budgets(self) -> bool:
        return bool(self.description.get("nodeDrainConfig", {}).get("respectPdbDuringNodePoolDeletion"))

    def described(self) -> Json:
        """The pool as `nodePools.get` gives it."""
        links = [self.group_link(zone, "instanceGroupManagers") for zone in self.zones]
        failing = {"status": "ERROR", "statusMessage": self.shortage} if self.shortage and self.arrivals else {}
        return {**self.description, "instanceGroupUrls": links, "status": "RUNNING", **failing}

    def instance_group(self, zone: str) -> str:
        """GKE cuts the two names to 32 characters together, and leaves each at least half."""
        cluster, pool = self.cluster[: max(16, 32 - len(self.name))], self.name[: max(16, 32 - len(self.cluster))]
        return self.instance_groups.setdefault(zone, f"gke-{cluster}-{pool}-{secrets.token_hex(4)}")

    def group_link(self, zone: str, collection: str) -> str:
        compute = "https://www.googleapis.com/compute/v1"
        return f"{compute}/projects/{self.project}/zones/{zone}/{collection}/{self.instance_group(zone)}-grp"

    def size_in(self, zone: str) -> int:
        return list(self.nodes.values()).count(zone)

    def groups(self) -> list[Group]:
        """One for each zone. With total limits, each gets what the other zones leave."""
        limits, groups = self.description.get("autoscaling") or {}, []
        for zone in self.zones:
            names = frozenset(name for name, where in self.nodes.copy().items() if where == zone)
            least, most = limits.get("minNodeCount", 0), limits.get("maxNodeCount", 0)
            if not limits.get("enabled"):
                least = most = len(names)
            elif limits.get("totalMaxNodeCount"):
                elsewhere = len(self.nodes) - len(names)
                least, most = (
                    max(0, limits.get(key, 0) - elsewhere) for key in ("totalMinNodeCount", "totalMaxNodeCount")
                )
            groups.append(Group(self.name, len(names), least, most, zone, bool(limits.get("enabled")), names))
        return groups

    def manifest(self, zone: str, name: str) -> Json:
        return node_manifest(self.description, self.project, zone, name)

    def node(self, zone: str, name: str | None = None) -> Node:
        return msgspec.convert(self.manifest(zone, name or f"new-node-of-{self.name}-in-{zone}"), Node)

    def order(self, zone: str, delay: float = 0) -> str:
        group, is_tpu = self.instance_group(zone), self.description["config"]["machineType"].startswith(("ct", "tpu"))
        name = f"{f'gke-tpu-{group[-8:]}' if is_tpu else group}-{secrets.token_hex(2)}"
        self.nodes[name], self.arrivals[name] = zone, time.monotonic() + delay
        return name

    def deliver(self, api: Api) -> None:
        for name in [name for name, due in self.arrivals.items() if due <= time.monotonic() and not self.shortage]:
            manifest = self.manifest(self.nodes[name], name)
            manifest["status"]["conditions"] = [{"type": "Ready", "status": str(self.boots)}]
            api.create(manifest)
            del self.arrivals[name]

    def remove(self, api: Api, name: str, pods: Sequence[Pod]) -> None:
        api.delete("Node", None, name)
        for pod in pods:
            if pod.spec.node_name == name:
                api.delete("Pod", pod.metadata.namespace, pod.name)
        self.nodes.pop(name, None)
        self.arrivals.pop(name, None)
