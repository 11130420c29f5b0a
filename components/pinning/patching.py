"""Patches a pin into a live workload's nodeSelector and waits for the rollout, or removes the pin."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ..common.errors import ApiError, ClusterError
from ..common.text import plain
from ..gke.system_workloads import SYSTEM_NAMESPACE
from ..kube import reads
from ..kube.client import Client
from ..kube.edits import Json, Target, delete_if_there
from ..kube.objects import Deployment, Pod, Workload
from ..kube.owner import ON_PDBS
from ..kube.waiting import polls
from .annotation import (
    PinRecord,
    added_keys,
    is_healthy,
    is_observed,
    is_rolled_out,
    node_selector_of,
    own_keys,
    pin_patch,
    record_of,
    selects,
)
from .pins import AT_A_TIME

_CLEAN_UP_SECONDS = 120.0


def is_in_place(target: Target, selector: Mapping[str, str], owner: str) -> bool:
    workload = target.read()
    if workload is None:
        return True  # Nothing is left to fix.
    record = record_of(workload)
    return bool(record and record.owner == owner and record.rolled_out) and selects(workload, selector)


def pin(target: Target, selector: Mapping[str, str], owner: str, timeout: float) -> list[str]:
    """Pins a workload, and returns once its pods run on the system pool. Past `timeout`, undoes the pin and raises.

    Returns the keys of `selector` that the workload has of its own, which must outlast the pin.
    """
    before = target.read()
    if before is None:
        return []
    its_own = sorted(key for key, _ in selector.items() & own_keys(before).items())
    earlier = record_of(before)
    was_rolled_out = earlier is None or earlier.rolled_out

    def record(workload: Workload, rolled_out: bool) -> PinRecord:
        return PinRecord(owner, dict(selector.items() - own_keys(workload).items()), rolled_out)

    if was_rolled_out and selects(before, selector) and added_keys(before).keys() <= selector.keys():
        _write(target, lambda workload: record(workload, True))  # No pod restarts.
        return its_own
    _await_a_ready_node(target, selector, timeout)
    _write(target, lambda workload: record(workload, False))
    last = _await_rollout(target, timeout)
    if last is None:
        return its_own
    if is_rolled_out(last) and selects(last, selector):
        _write(target, lambda workload: record(workload, True))
        return its_own
    cause = _cause(target, last, selector)
    restored = PinRecord(owner, added_keys(before), True) if was_rolled_out and added_keys(before) else None
    _write(target, lambda _: restored)
    _rescue_pending_pods(target, selector)
    undone = "its earlier pin is back" if restored else "its pin is off again"
    raise ClusterError(
        f"{target} did not roll out on the system pool within {timeout:.0f} s, so {undone}. {cause} Make room on "
        f"the system pool, raise systemWorkloads.timeoutMinutes, or add {target.name} to systemWorkloads.exclude."
    )


def restore_annotation(target: Target, added: Mapping[str, str], owner: str) -> None:
    """Restores a lost `gke-zero/pin` annotation, or the keys that the pin added would pass for the workload's own."""

    def patch(workload: Workload) -> Json | None:
        still_there = dict(added.items() & node_selector_of(workload).items())
        return (
            None if record_of(workload) or not still_there else pin_patch(workload, PinRecord(owner, still_there, True))
        )

    target.edit(patch)


def unpin(target: Target, owner: str, timeout: float) -> None:
    """Removes the pin, if it is still this owner's. A renamed pin is created before the old one is deleted."""
    before = target.read()
    record = record_of(before) if before else None
    if before and (record.owner == owner if record else added_keys(before)):
        take_off(target, before, timeout)


def take_off(target: Target, before: Workload, timeout: float) -> None:
    """Removes the pin, whoever owns it. Waits only to pace the restarts: a slow one must not stop `destroy`."""
    keys = added_keys(before)
    if isinstance(before, Deployment) and before.spec.paused:
        # It makes no new ReplicaSet, so the one that it has would go on making pinned pods.
        for replica_set in target.replica_sets(before):
            remove_keys(Target.of(target.client, replica_set), keys)
    _write(target, lambda _: None)
    if not is_healthy(before):
        _rescue_pending_pods(target, keys)
    elif timeout and not before.spec.paused and before.spec.update_strategy.type == "RollingUpdate":
        _await_rollout(target, timeout)


def remove_keys(replica_set: Target, keys: Iterable[str]) -> None:
    """Takes these keys out of a ReplicaSet's nodeSelector. Its running pods stay as they are."""
    replica_set.edit(lambda _: {"spec": {"template": {"spec": {"nodeSelector": dict.fromkeys(keys)}}}})


def why_pending(pods: Iterable[Pod]) -> str | None:
    """The scheduler's reason for the first pod that it found no node for."""
    for pod in pods:
        if not pod.spec.node_name and (condition := pod.condition("PodScheduled")) and condition.message:
            return f"The scheduler says: {plain(condition.message).rstrip('.')}."
    return None


def _write(target: Target, wanted: Callable[[Workload], PinRecord | None]) -> None:
    target.edit(lambda workload: pin_patch(workload, wanted(workload)))


def _await_a_ready_node(target: Target, selector: Mapping[str, str], timeout: float) -> None:
    """Waits for a Ready node in the system pool.

    A pin to a pool whose nodes never start would have to be undone, and by then the API may refuse us.
    """
    for _ in polls(timeout):
        nodes = reads.read_nodes(target.client, selector)
        if not nodes or any(node.is_ready for node in nodes):
            return
    raise ClusterError(
        f"The system pool had no Ready node after {timeout:.0f} s, so {target} was not pinned. See why with "
        "`gcloud container operations list`, then run `pulumi up` again."
    )


def _await_rollout(target: Target, timeout: float) -> Workload | None:
    """Waits for the rollout, and returns the workload. An Unschedulable pod is no failure yet: a node takes minutes."""
    workload = None
    for _ in polls(timeout):
        workload = target.read()
        if workload is None or is_rolled_out(workload):
            break
    return workload


def _unscheduled(target: Target, workload: Workload) -> list[Pod]:
    return [pod for pod in target.pods(workload) if not pod.spec.node_name and not pod.is_finished]


def _cause(target: Target, workload: Workload, selector: Mapping[str, str]) -> str:
    if not selects(workload, selector):
        return "Something reverted the nodeSelector."
    not_ready = f"Its new pods did not turn Ready: see `kubectl -n {target.namespace} get events`."
    return why_pending(_unscheduled(target, workload)) or not_ready


def _rescue_pending_pods(target: Target, selector: Mapping[str, str]) -> None:
    """Deletes the Pending pods that still have the pin, since a StatefulSet never replaces one by itself."""
    for _ in polls(_CLEAN_UP_SECONDS):
        workload = target.read()
        if workload is None or not selector:
            return
        if not is_observed(workload):
            continue
        stranded = [pod for pod in _unscheduled(target, workload) if selector.items() <= pod.spec.node_selector.items()]
        if not stranded or selects(workload, selector):
            return
        for pod in stranded:
            with suppress(ApiError):  # Its controller may have been quicker.
                target.client.delete(f"/api/v1/namespaces/{target.namespace}/pods/{pod.name}")


def sweep_pins(client: Client, namespaces: Iterable[str], is_stray: Callable[[Workload], bool], timeout: float) -> None:
    def unpin_one(workload: Workload) -> None:
        take_off(Target.of(client, workload), workload, timeout)

    with ThreadPoolExecutor(AT_A_TIME) as workers:
        list(workers.map(unpin_one, filter(is_stray, reads.read_workloads(client, namespaces))))


def sweep_pdbs(client: Client, token: str) -> None:
    for pdb in reads.read_pdbs(client):
        if ON_PDBS.read(pdb.metadata.annotations).id == token:
            delete_if_there(client, f"/apis/policy/v1/namespaces/{SYSTEM_NAMESPACE}/poddisruptionbudgets/{pdb.name}")
