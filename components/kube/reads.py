"""Lists the live objects that pins and PDBs are decided from, with no call for each object."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from ..gke.system_workloads import SYSTEM_NAMESPACE
from .client import Client
from .objects import (
    ConfigMap,
    DaemonSet,
    Deployment,
    Namespace,
    Node,
    Object,
    Pod,
    PodDisruptionBudget,
    StatefulSet,
    Workload,
)
from .snapshot import LIST_PATHS, Snapshot, decode_page, read_snapshot

Kind = TypeVar("Kind", bound=Object)


def read_workloads(client: Client, namespaces: Iterable[str | None]) -> list[Workload]:
    """The Deployments and StatefulSets of these namespaces. None stands for every namespace."""
    kinds: tuple[type[Workload], ...] = (Deployment, StatefulSet)
    return [
        workload
        for namespace in dict.fromkeys(namespaces)
        for kind in kinds
        for workload in _list(client, kind, namespace)
        if workload.metadata.deletion_timestamp is None
    ]


def read_nodes(client: Client, selector: Mapping[str, str | None]) -> list[Node]:
    """The nodes with these labels. None stands for any value."""
    rules = (key if value is None else f"{key}={value}" for key, value in selector.items())
    return _list(client, Node, labelSelector=",".join(rules))


def read_namespaces(client: Client, names: Iterable[str]) -> dict[str, Namespace]:
    selector = f"kubernetes.io/metadata.name in ({','.join(sorted({SYSTEM_NAMESPACE, *names}))})"
    return {each.name: each for each in _list(client, Namespace, labelSelector=selector)}


def read_identity(client: Client) -> str:
    """The UID of kube-system, which tells one cluster from another whatever its name or endpoint."""
    return read_namespaces(client, ())[SYSTEM_NAMESPACE].metadata.uid


def read_pods(client: Client, namespaces: Iterable[str | None]) -> list[Pod]:
    """The pods of these namespaces. None stands for every namespace."""
    return [pod for namespace in dict.fromkeys(namespaces) for pod in _list(client, Pod, namespace)]


def read_pdbs(client: Client) -> list[PodDisruptionBudget]:
    return _list(client, PodDisruptionBudget, SYSTEM_NAMESPACE)


def read_pdbs_and_pods(client: Client) -> Snapshot:
    """Everything in kube-system that a new PDB could clash with."""
    kinds: tuple[type[Object], ...] = (PodDisruptionBudget, DaemonSet, Pod)
    return Snapshot(item for kind in kinds for item in _list(client, kind, SYSTEM_NAMESPACE))


def read_pool(client: Client, nodes: Sequence[Node]) -> Snapshot:
    """These nodes, the pods on them and the autoscaler's status. Only a new pin needs it."""
    names = {node.name for node in nodes}
    pods = [pod for pod in _list(client, Pod) if pod.spec.node_name in names]
    return Snapshot([*nodes, *pods, *read_snapshot(client, [ConfigMap]).all(ConfigMap)])


def _list(client: Client, kind: type[Kind], namespace: str | None = None, **query: str) -> list[Kind]:
    group, _, plural = LIST_PATHS[kind].rpartition("/")
    path = f"{group}/namespaces/{namespace}/{plural}" if namespace else LIST_PATHS[kind]
    return [item for page in client.pages(path, **query) for item in decode_page(kind, page)]
