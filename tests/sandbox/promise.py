"""The promise that system pods always have somewhere to run, as checks on a cluster, and faults to try it with."""

import json
import threading
import time
from contextlib import contextmanager, suppress

from components.kube.objects import PodDisruptionBudget
from sandbox import SandboxError
from sandbox.tools.processes import wait_until

from .helpers import SYSTEM_NAMESPACES, pods, specs

OURS, GKES = "gke-zero/pool", "cloud.google.com/gke-nodepool"


def is_ready(pod):
    condition = pod.condition("Ready")
    return bool(condition and condition.status == "True") and not pod.metadata.deletion_timestamp


def ready_pods(cluster, label=("k8s-app", "kube-dns")):
    snapshot = cluster.snapshot()
    nodes = {node.name for node in snapshot.nodes}
    labelled = [pod for pod in snapshot.pods if label in pod.metadata.labels.items()]
    return [pod for pod in labelled if is_ready(pod) and pod.spec.node_name in nodes]


@contextmanager
def never_fewer_than(least, cluster, label=("k8s-app", "kube-dns")):
    """Watches the Ready pods with this label, kube-dns's unless another is given, all through the block."""
    counts, done = set(), threading.Event()

    def watch():
        while not done.wait(0.02):
            counts.add(len(ready_pods(cluster, label)))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    assert min(counts, default=least) >= least, f"{label[1]} fell to {min(counts)} Ready pods"


@contextmanager
def dns_gaps(cluster):
    """Gives a list that gains the length, in seconds, of each time in the block when kube-dns had no Ready pod."""
    gaps, done = [], threading.Event()

    def watch():
        while not done.wait(0.02):
            if not ready_pods(cluster):
                began = time.monotonic()
                while not done.wait(0.02) and not ready_pods(cluster):
                    pass
                gaps.append(time.monotonic() - began)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield gaps
    finally:
        done.set()
        watcher.join()


def our_pools(cluster, label="system"):
    """GKE's names for them."""
    return sorted(name for name in cluster.pools if f"-{label}-" in name)


def pinned(cluster):
    """Each system workload that selects a pool, with that pool."""
    selectors = {name: template["spec"].get("nodeSelector", {}) for name, (template, _) in specs(cluster).items()}
    return {name: pool for name, keys in selectors.items() if (pool := keys.get(OURS) or keys.get(GKES))}


def breaches(cluster):
    """Also of what would fail only when a pod next starts: a template that selects a pool which is gone."""
    budgets = cluster.snapshot().all(PodDisruptionBudget)
    if not ready_pods(cluster):
        yield "kube-dns has no Ready pod"
    for pod in pods(cluster):
        if not pod.spec.node_name:
            yield f"{pod.key} is Pending: {pod.condition('PodScheduled')}"
        if len(names := [budget.name for budget in budgets if budget.selects(pod)]) > 1:
            yield f"{pod.key} is under the budgets {names}"
    pools = {*cluster.pools, *(["system"] if our_pools(cluster) else [])}
    for kind in ("Deployment", "StatefulSet", "ReplicaSet"):
        for item in cluster.api.items(kind):
            metadata, keys = item["metadata"], item["spec"]["template"]["spec"].get("nodeSelector", {})
            gone = {keys[key] for key in (OURS, GKES) if key in keys} - pools
            if gone and item["spec"]["replicas"] and metadata["namespace"] in SYSTEM_NAMESPACES:
                yield f"the {kind} {metadata['name']} selects {gone}, which is gone"


def assert_promise_kept(cluster, seconds=20):
    with suppress(SandboxError):
        wait_until(lambda: not any(breaches(cluster)), "the pods have settled", seconds, pause=0.3)
        return
    assert not (found := list(breaches(cluster))), found


def traces(cluster):
    """Whatever of gke-zero's is on the cluster, but for its pools and the history in idle ReplicaSets."""
    for kind in ("Deployment", "StatefulSet", "PodDisruptionBudget", "ConfigMap", "Node"):
        for item in cluster.api.items(kind):
            item["metadata"].pop("managedFields", None)
            if "gke-zero" in json.dumps(item) or item.get("spec", {}).get("unschedulable"):
                yield f"{kind}/{item['metadata']['name']}"


def assert_as_it_began(cluster, before):
    """`before` is what `specs` gave then."""
    assert_promise_kept(cluster)
    with suppress(SandboxError):  # The autoscaler cordons a node for a moment as it removes it.
        wait_until(lambda: not any(traces(cluster)), "no trace is left", 5)
    assert not (found := list(traces(cluster))), found
    now = specs(cluster)
    assert now == before, {
        key: (before.get(key), now.get(key)) for key in now | before if before.get(key) != now.get(key)
    }


def after_writes(cluster, count, act, path=""):
    """Acts once this many writes to paths with this ending have landed. One that met a conflict does not count."""
    left, lock = count, threading.Lock()

    def on_write(its_path):
        nonlocal left
        with lock:
            if its_path.endswith(path):
                left -= 1
                if left == 0:
                    act()

    cluster.traffic.on_write = on_write
