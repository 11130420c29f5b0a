"""Stands in for every node's kubelet: bound pods turn Ready, and deleted ones go."""

from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from components.common.errors import ApiError
from components.kube.objects import Node, Pod
from components.kube.snapshot import Snapshot

from .api import STRATEGIC, Api, Json, path_of

NOT_READY_TAINT = "node.kubernetes.io/not-ready"
CRASHING_LABEL = "sandbox/crashes"  # A pod with this label runs but never turns Ready.


def is_starting(node: Node) -> bool:
    """Whether the node is Ready but still has the taint that admission gives each new one."""
    boots = any(each.type == "Ready" and each.status == "True" for each in node.status.conditions)
    return boots and any(taint.key == NOT_READY_TAINT for taint in node.spec.taints)


class Kubelets:
    """Moves pods through their lives, with no container. One whose command is `sleep N` ends after N seconds."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._ends: dict[str, float] = {}  # By the UID of each started pod.

    def run(self, snapshot: Snapshot) -> None:
        nodes = {node.name for node in snapshot.nodes}
        for pod in snapshot.pods:
            with suppress(ApiError):  # The pod may have gone since the snapshot.
                self._tend(pod, nodes)
        for node in snapshot.nodes:
            with suppress(ApiError):
                self._open(node, snapshot)

    def _tend(self, pod: Pod, nodes: set[str]) -> None:
        now, uid, namespace = datetime.now(UTC).timestamp(), pod.metadata.uid, pod.metadata.namespace
        if not pod.spec.node_name:
            return
        if pod.metadata.deletion_timestamp or (pod.spec.node_name not in nodes and uid in self._ends):
            if pod.metadata.finalizers and not pod.is_finished:  # Its Job waits to hear how it ended.
                self._report(pod, "Succeeded", ready=False)
            # A StatefulSet's next pod has the same name.
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}
            self._api.call("DELETE", path_of("Pod", namespace, pod.name), options)
        elif uid not in self._ends:
            started = self._report(pod, "Running", ready=CRASHING_LABEL not in pod.metadata.labels)
            first = started["spec"]["containers"][0]
            match [*first.get("command", ()), *first.get("args", ())]:
                case ["sleep", seconds] if seconds.isdigit():
                    self._ends[uid] = now + int(seconds)
                case _:
                    self._ends[uid] = float("inf")
        elif now > self._ends[uid] and not pod.is_finished:
            self._report(pod, "Succeeded", ready=False)

    def _report(self, pod: Pod, phase: str, *, ready: bool) -> Json:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        condition = {"type": "Ready", "status": str(ready), "lastTransitionTime": now}
        address = "10.{}.{}.{}".format(*bytes.fromhex(pod.metadata.uid[:6]))  # A Service's endpoints need one.
        status = {"phase": phase, "startTime": now, "conditions": [condition], "podIP": address}
        patch = {"metadata": {"uid": pod.metadata.uid}, "status": status}
        return self._api.patch("Pod", pod.metadata.namespace, f"{pod.name}/status", patch, STRATEGIC)

    def _open(self, node: Node, snapshot: Snapshot) -> None:
        """Opens a new node to other pods, once its DaemonSets' pods hold their room."""
        if not is_starting(node):
            return
        daemons = [pod for pod in snapshot.pods if pod.is_daemon]
        if any(pod.spec.node_name == node.name for pod in daemons) and all(
            pod.spec.node_name or pod.condition("PodScheduled") for pod in daemons
        ):
            taints = [msgspec.to_builtins(taint) for taint in node.spec.taints if taint.key != NOT_READY_TAINT]
            version = {"resourceVersion": node.metadata.resource_version}
            self._api.patch("Node", None, node.name, {"metadata": version, "spec": {"taints": taints}})
