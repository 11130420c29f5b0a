"""Drains the system pods from a pool before it is deleted. It goes by the live cluster, not by Pulumi's state."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus

from ..common.errors import ApiError, ClusterError
from ..gke.labels import GKE_POOL_LABEL
from ..gke.system_workloads import DNS, SYSTEM_NAMESPACE
from ..kube import reads
from ..kube.client import Client
from ..kube.edits import Target, delete_if_there, read_replica_sets
from ..kube.objects import Node, Pod, Workload
from ..kube.podspec import PodSpec
from ..kube.waiting import polls
from ..nodepool.node import keeps_system_pods_off
from . import cordon, patching
from .annotation import OUR_SYSTEM_POOL, added_keys, is_observed, is_rolled_out

# GKE runs fewer of these once the pool's nodes are gone, so today's replicas need not all fit elsewhere.
_SCALED_WITH_NODES = {f"{SYSTEM_NAMESPACE}/{name}" for name in (DNS, "konnectivity-agent", "calico-typha")}


class PoolNeededError(ClusterError):
    """System pods have nowhere else to run."""


def drain_pool(
    client: Client,
    pool: str,
    namespaces: Collection[str],
    timeout: float,
    successor: str | None = None,
    *,
    is_system_pool: bool = True,
) -> None:
    """Moves the pins and system pods off `pool`. If they cannot all leave, uncordons it and raises.

    `successor` is the pool that replaces it. Each wait may take `timeout`.
    """
    drain = _Drain(client, pool, timeout)
    has_nodes = bool(reads.read_nodes(client, {GKE_POOL_LABEL: pool}))
    try:
        if successor and has_nodes:
            drain.await_node_in(successor)
        running = drain.count_running(namespaces)
        drain.take_off_pins(cordon.cordon(client, pool), namespaces, is_system_pool)
        if has_nodes:  # With none, no pod can lose its place.
            drain.move_dns()
            drain.move_the_rest(namespaces, running)
    except ClusterError:
        with suppress(ClusterError):  # The next `up` or `destroy` sees what is left.
            cordon.reopen(client, pool)
        raise


def is_used_by_system_pods(client: Client, pool: str, namespaces: Collection[str]) -> bool:
    """Whether a pin names this workload pool, or a system pod runs on it. If not, none can land on it afterwards."""
    nodes = reads.read_nodes(client, {GKE_POOL_LABEL: pool})
    if not all(keeps_system_pods_off(node.spec.taints) for node in nodes):
        nodes = cordon.cordon(client, pool)  # Another pool's guard may be moving them at this moment.
    names = {node.name for node in nodes}
    return any(pool in added_keys(each).values() for each in reads.read_workloads(client, namespaces)) or any(
        pod.spec.node_name in names for pod in _current(reads.read_pods(client, namespaces) if nodes else ())
    )


def is_stranded(keys: Mapping[str, str], pool: str, nodes: Sequence[Node], selected: Iterable[Node]) -> bool:
    """Whether a pin with these keys depends on `pool`, which has `nodes`. `selected` are all that it can use."""
    labels = [{**OUR_SYSTEM_POOL, GKE_POOL_LABEL: pool}, *(node.metadata.labels for node in nodes)]
    if not keys or not any(keys.items() <= each.items() for each in labels):
        return False
    return not any(_is_open(node) and node.metadata.labels.get(GKE_POOL_LABEL) != pool for node in selected)


@dataclass
class _Drain:
    client: Client
    pool: str
    timeout: float

    def await_node_in(self, successor: str) -> None:
        for _ in polls(self.timeout):
            if any(map(_is_open, reads.read_nodes(self.client, {GKE_POOL_LABEL: successor}))):
                return
        raise PoolNeededError(
            f"Its replacement, {successor}, had no Ready node after {self.timeout:.0f} s. See why with `gcloud "
            "container operations list`. Fix that or undo the change, then run `pulumi up` again."
        )

    def count_running(self, namespaces: Collection[str]) -> dict[str, int]:
        """Counts the Ready pods that each workload must keep, by its UID. One that is already down is not awaited."""
        # What a killed run evicted may still be waiting for a node.
        least = 1 if self.pool in cordon.closed_pools(self.client) else 0
        workloads = reads.read_workloads(self.client, namespaces)
        return {each.metadata.uid: max(each.status.ready_replicas, least) for each in workloads}

    def take_off_pins(self, nodes: Sequence[Node], namespaces: Collection[str], is_system_pool: bool) -> None:
        @cache
        def selected_by(*keys: tuple[str, str]) -> list[Node]:
            return reads.read_nodes(self.client, dict(keys)) if keys else []

        def strands(keys: Mapping[str, str], spec: PodSpec) -> bool:
            tolerated = (node for node in selected_by(*keys.items()) if not spec.repelled_by(node.spec.taints))
            return (is_system_pool or keys != OUR_SYSTEM_POOL) and is_stranded(keys, self.pool, nodes, tolerated)

        everyone = reads.read_workloads(self.client, [None])
        pinned = [each for each in everyone if strands(added_keys(each), each.spec.template.spec)]
        for workload in pinned:
            patching.take_off(Target.of(self.client, workload), workload, timeout=0)
        # A rollout that is paused or stuck leaves the pin on a ReplicaSet that still makes pods.
        for namespace in sorted({*namespaces, *(each.metadata.namespace for each in pinned)}):
            for replica_set in read_replica_sets(self.client, namespace):
                if strands(added_keys(replica_set), replica_set.spec.template.spec):
                    patching.remove_keys(Target.of(self.client, replica_set), added_keys(replica_set))
            for pod in reads.read_pods(self.client, [namespace]):
                ours = OUR_SYSTEM_POOL.items() & pod.spec.node_selector.items()
                if not pod.spec.node_name and pod.is_replicated and strands(dict(ours), pod.spec):
                    delete_if_there(self.client, _path(pod))

    def move_dns(self) -> None:
        """Moves kube-dns until it has a Ready pod elsewhere. It has one somewhere all the while."""
        target, has_rolled = cordon.dns_of(self.client), False
        for _ in polls(self.timeout):
            dns = target.read()
            if dns is None or not dns.spec.replicas:  # With Cloud DNS, some turn it off.
                return
            is_leaving, pods = self._close(), _current(target.pods(dns))
            elsewhere = [pod for pod in pods if not is_leaving(pod)]
            if self.pool in cordon.steered_from(dns):
                has_rolled = True
                if is_rolled_out(dns):
                    cordon.steer_dns(self.client, self.pool, away=False)
            elif any(map(_is_ready, elsewhere)):
                if not has_rolled or is_rolled_out(dns):
                    return
            elif not elsewhere and len(pods) >= dns.spec.replicas and is_observed(dns):
                ready = [pod for pod in pods if _is_ready(pod) and is_leaving(pod)]
                if len(ready) < 2 or not self._evict(ready[0]):
                    self._steer_away(dns)
        raise self._no_place(f"{target} had no Ready pod on another pool", pods)

    def move_the_rest(self, namespaces: Collection[str], running: Mapping[str, int]) -> None:
        """Evicts one pod of each workload at a time. One that a PDB blocks is left to GKE's own drain."""
        moved: set[str] = set()
        for _ in polls(self.timeout):
            is_leaving, waiting = self._close(), []
            everyone = _current(reads.read_pods(self.client, namespaces))
            for workload in reads.read_workloads(self.client, namespaces):
                uid, pods = workload.metadata.uid, [pod for pod in everyone if pod.workload == workload.full_name]
                few = workload.key in _SCALED_WITH_NODES
                needed = min(running.get(uid, 0), 1 if few else workload.spec.replicas, workload.spec.replicas)
                here, ready = list(filter(is_leaving, pods)), list(filter(_is_ready, pods))
                if few and any(not is_leaving(pod) for pod in ready):
                    continue
                if here or any(not pod.spec.node_name for pod in pods):
                    moved.add(uid)
                is_starting = few and len(here) < workload.spec.replicas
                if uid in moved and (
                    len(ready) < needed or (needed and is_starting) or (here and self._evict(here[0]))
                ):
                    waiting.append((workload, pods))
            if not waiting:
                return
        workload, pods = waiting[0]
        raise self._no_place(f"{workload.key} was not Ready on another pool", pods)

    def _close(self) -> Callable[[Pod], bool]:
        """Cordons any node that the autoscaler has added meanwhile. Returns a test for a pod on a cordoned node."""
        closed = {node.name for node in cordon.cordon(self.client, self.pool)} | cordon.closed_nodes(self.client)
        return lambda pod: pod.spec.node_name in closed

    def _steer_away(self, dns: Workload) -> None:
        if dns.spec.paused:
            raise PoolNeededError(
                f"{dns.key} runs only there, and is paused, so it cannot move without a gap. Run `kubectl -n "
                f"{SYSTEM_NAMESPACE} rollout resume deployment/{DNS}`, then try again."
            )
        cordon.steer_dns(self.client, self.pool, away=True)

    def _evict(self, pod: Pod) -> bool:
        """Evicts the pod. Returns whether its PDBs allowed that."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        try:
            self.client.post(f"{_path(pod)}/eviction", eviction)
        except ApiError as error:
            if error.status == HTTPStatus.TOO_MANY_REQUESTS or "more than one PodDisruptionBudget" in str(error):
                return False
            if error.status != HTTPStatus.NOT_FOUND:
                raise
        return True

    def _no_place(self, what: str, pods: Iterable[Pod]) -> PoolNeededError:
        cause = patching.why_pending(pods) or "See why with `kubectl get events --all-namespaces`."
        return PoolNeededError(
            f"{what} after {self.timeout:.0f} s. {cause} Give the cluster an untainted pool with room for the "
            "system pods, then run the same command again."
        )


def _is_open(node: Node) -> bool:
    return node.is_ready and not node.spec.unschedulable


def _is_ready(pod: Pod) -> bool:
    condition = pod.condition("Ready")
    return bool(condition and condition.status == "True")


def _current(pods: Iterable[Pod]) -> list[Pod]:
    return [pod for pod in pods if pod.is_replicated and not pod.is_finished and not pod.metadata.deletion_timestamp]


def _path(pod: Pod) -> str:
    return f"/api/v1/namespaces/{pod.metadata.namespace}/pods/{pod.name}"
