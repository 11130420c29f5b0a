"""Stands in for GKE's add-on manager, and for the autoscalers that size the add-ons with the cluster."""

import time
from dataclasses import dataclass, field

from components.gke.labels import INSTANCE_TYPE_LABEL
from components.gke.machines import machine
from components.gke.system_workloads import Addons, SystemWorkload, node_agents, system_workloads
from components.kube.snapshot import KINDS, Snapshot

from . import manifests
from .api import Api, Json


def addons_of(cluster: Json) -> Addons:
    """The add-ons of a cluster as GKE's API holds it."""
    addons, dataplane_v2 = (
        cluster["addonsConfig"],
        cluster["networkConfig"].get("datapathProvider") == "ADVANCED_DATAPATH",
    )
    return Addons(
        dataplane_v2=dataplane_v2,
        calico=not dataplane_v2 and bool(cluster.get("networkPolicy", {}).get("enabled")),
        workload_identity=bool(cluster.get("workloadIdentityConfig", {}).get("workloadPool")),
        managed_prometheus=bool(cluster["monitoringConfig"]["managedPrometheusConfig"].get("enabled")),
        http_load_balancing=not addons.get("httpLoadBalancing", {}).get("disabled"),
        filestore=bool(addons.get("gcpFilestoreCsiDriverConfig", {}).get("enabled")),
        version=cluster["currentMasterVersion"],
    )


def _node_agents(addons: Addons) -> list[SystemWorkload]:
    """One DaemonSet that asks for as much as all of GKE's, and the GPUs' own. Each pod is work for the API server."""
    agents = node_agents(addons)
    cpu, memory = sum(each.cpu_milli for each in agents), sum(each.memory_mib for each in agents)
    of_gpus = [each for each in node_agents(addons, gpu=True) if each not in agents]
    return [SystemWorkload("node-agents", cpu, memory, kind="DaemonSet"), *of_gpus]


@dataclass
class AddonManager:
    """Keeps GKE's own workloads in place.

    Tests change the public fields to play an upgrade, an old cluster or a slow one.
    """

    api: Api
    addons: Addons
    metrics_version: str = "v1.35.1"
    extra: list[Json] = field(default_factory=list)
    late: dict[str, float] = field(default_factory=dict)  # Name: when it appears, in time.monotonic().
    _applied: dict[tuple[str, str, str], tuple[Json, int]] = field(default_factory=dict)

    def reconcile(self, snapshot: Snapshot) -> None:
        if not self._applied:
            self.api.apply(manifests.gvisor_runtime_class())
        wanted = {
            (manifest["kind"], manifest["metadata"]["namespace"], manifest["metadata"]["name"]): manifest
            for manifest in self._manifests(snapshot)
        }
        for key, manifest in wanted.items():
            kind, namespace, name = key
            live = snapshot.find(KINDS[kind], name, namespace)
            last, generation = self._applied.get(key, (None, 0))
            if last is None:
                self.api.apply(manifests.namespace(namespace))
            if last != manifest or live is None or live.metadata.generation > generation:
                self._applied[key] = manifest, self.api.apply(manifest)["metadata"]["generation"]
        for key in self._applied.keys() - wanted.keys():
            self.api.delete(*key)
            del self._applied[key]

    def _manifests(self, snapshot: Snapshot) -> list[Json]:
        machines = [machine(node.metadata.labels.get(INSTANCE_TYPE_LABEL, "")) for node in snapshot.nodes]
        cores = sum(each.vcpus for each in machines if each)
        loads = [*_node_agents(self.addons), *system_workloads(self.addons, len(machines), cores)]
        due = [load for load in loads if self.late.get(load.name, 0) <= time.monotonic()]
        own = [manifests.system_workload(load, self.metrics_version) for load in due]
        if self.addons.filestore:
            name = "filestore-lock-release-controller"
            own.append(manifests.budget(name, {"k8s-app": name}))
        return [*own, *self.extra]
