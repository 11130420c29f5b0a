"""Users' workloads, in the shapes that an edit can strand."""

import time

from components.kube.objects import Deployment
from sandbox.cluster import manifests
from tests.sandbox.promise import GKES, is_ready

from .reshaping import DEFAULT_NAMESPACE

NAMESPACES = ("ml", DEFAULT_NAMESPACE)
_ZONE, _HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
_PATIENCE = 20  # Seconds for a pod that should run.


def deploy_missing(cluster, plan, rng):
    """Gives the cluster a running workload of each shape that its pools allow."""
    for namespace in NAMESPACES:
        cluster.api.apply(manifests.namespace(namespace))
    there = _deployments(cluster)
    new = {key: manifest for manifest in _shapes(cluster, plan, rng) if (key := _key(manifest)) not in there}
    for manifest in new.values():
        cluster.api.create(manifest)
    while not new.keys() <= _deployments(cluster).keys():
        time.sleep(0.02)
    remove(cluster, settle(cluster, may_wait=new.keys()) & new.keys())


def keys(cluster):
    return set(_deployments(cluster))


def pods(cluster):
    every = cluster.snapshot().pods
    return [pod for pod in every if pod.metadata.namespace in NAMESPACES and not pod.metadata.deletion_timestamp]


def key_of(pod):
    return f"{pod.metadata.namespace}/{pod.metadata.labels['app']}"


def restart(cluster):
    old = {pod.metadata.uid for pod in pods(cluster)}
    for namespace in NAMESPACES:
        cluster.api.delete("Pod", namespace)
    while old & {pod.metadata.uid for pod in pods(cluster)}:
        time.sleep(0.02)


def settle(cluster, may_wait=()):
    """Gives the workloads that end up with a Pending pod. Those of `may_wait` get no time once no pool can help."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        current = pods(cluster)
        ready = [key_of(pod) for pod in current if is_ready(pod)]
        short = {key for key, each in _deployments(cluster).items() if ready.count(key) < each.spec.replicas}
        hopeless = {key_of(pod) for pod in current if pod.metadata.uid in cluster.autoscaler.hopeless}
        if short <= hopeless.intersection(may_wait) or time.monotonic() > deadline:
            return short
        time.sleep(0.1)


def remove(cluster, doomed):
    for key in doomed:
        cluster.api.delete("Deployment", *key.split("/"))
    while keys(cluster) & set(doomed) or any(key_of(pod) in doomed for pod in pods(cluster)):
        time.sleep(0.05)


def _deployments(cluster):
    found = (each for each in cluster.snapshot().all(Deployment) if each.metadata.namespace in NAMESPACES)
    return {f"{each.metadata.namespace}/{each.name}": each for each in found}


def _key(manifest):
    return f"{manifest['metadata']['namespace']}/{manifest['metadata']['name']}"


def _shapes(cluster, plan, rng):
    """Only one is large, so that no two compete for room, and which of them is stranded is never a toss-up."""

    def workload(name, pod=None, **spec):
        return manifests.workload(name, "ml", pod=pod, **spec)

    def placement(names):
        return plan.placements[rng.choice(list(names))].manifest()

    def tolerating(selector):
        return {"nodeSelector": selector, "tolerations": placement(plan.pools)["tolerations"]}

    yield workload("unplaced")
    yield manifests.workload("unedited", DEFAULT_NAMESPACE)
    theirs = [name for name in cluster.pools if not name.startswith("zero-")]
    if theirs:
        yield workload("on-their-pool", _by_gkes_label(cluster.pools[rng.choice(theirs)]))
    yield workload("by-gke-label", _by_gkes_label(cluster.pools[rng.choice(sorted(cluster.pools))]))
    if plan.classes:
        yield workload("by-class", placement(plan.classes))
    if not plan.pools:
        return
    apart = {"labelSelector": {"matchLabels": {"app": "pair"}}, "topologyKey": _HOST}
    on_two_nodes = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    yield workload("by-pool", placement(plan.pools))
    yield workload("large", placement(plan.placements) | {"containers": [manifests.container("5")]})
    yield workload("pair", placement(plan.pools) | {"affinity": on_two_nodes}, replicas=2)
    yield workload("by-label", tolerating({"tier": "gold"}))
    yield workload("by-zone", tolerating({_ZONE: rng.choice(("us-central1-a", "us-central1-b"))}))
    yield workload("on-spot", tolerating({"cloud.google.com/gke-spot": "true"}))


def _by_gkes_label(pool):
    tolerations = [{"key": taint["key"], "operator": "Exists"} for taint in pool.config.get("taints", ())]
    return {"nodeSelector": {GKES: pool.name}, "tolerations": tolerations}
