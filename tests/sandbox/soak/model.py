"""What must be true after a command."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase

from components.gke.labels import WARM_NAMESPACE
from components.kube.objects import ComputeClass
from tests.sandbox.helpers import SYSTEM_NAMESPACES, pdbs_on, pods, workloads
from tests.sandbox.promise import GKES, OURS, pinned, ready_pods, traces

from . import users
from .draft import Draft
from .world import is_made, key_of

CLASS = "cloud.google.com/compute-class"
NOWHERE, NOT_CHECKED = "would have nowhere to run", "Running pods: not checked"
_RESTART_SECONDS = 10  # The longest gap in DNS where the settings leave it with no pin or no PDB.


@dataclass(frozen=True)
class Before:
    """A cluster as a command finds it."""

    cluster: object
    deployed: Draft | None
    dns_is_protected: bool
    pools_of: dict  # For each of the users' workloads, the pools that its pods run on.
    depended_on: set  # The pools where a running pod selects our label, or a class's.
    empty_pools: set

    @classmethod
    def of(cls, world):
        cluster = world.cluster
        if cluster is None:
            return cls(None, world.deployed, False, {}, set(), set())
        snapshot = cluster.snapshot()
        pool_of = {node.name: node.metadata.labels[GKES] for node in snapshot.nodes}
        placed = [(pod, pool_of[pod.spec.node_name]) for pod in snapshot.pods if pod.spec.node_name in pool_of]
        pools_of = {}
        for pod, pool in placed:
            if pod.metadata.namespace in users.NAMESPACES:
                pools_of.setdefault(users.key_of(pod), set()).add(pool)
        return cls(
            cluster,
            world.deployed,
            "kube-dns" in pinned(cluster) and all(pdbs_on(cluster, pod) for pod in ready_pods(cluster)),
            pools_of,
            {pool for pod, pool in placed if {OURS, CLASS} & pod.spec.node_selector.keys()},
            set(cluster.pools) - set(pool_of.values()),
        )


def assert_no_gap_in_dns(world, before, ran):
    """A cluster that was deleted has no DNS to keep."""
    draft = world.draft
    stays_protected = _is_pinned(draft, "kube-system", "kube-dns") and _has_budget(draft, "kube-system", "kube-dns")
    for cluster, gaps in ran.gaps.items():
        allowed = 0 if cluster is before.cluster and before.dns_is_protected and stays_protected else _RESTART_SECONDS
        if cluster in world.clusters:
            assert max(gaps, default=0) <= allowed, f"kube-dns had no Ready pod for {max(gaps):.2f} s."


def is_fair_refusal(world, before, output):
    """Whether a command may say this, and fail, when nothing went wrong on the way."""
    draft, deployed = world.draft, before.deployed
    is_edited = draft != deployed
    fair = {
        r"has \d+ problems?:": is_edited,  # What only the live cluster shows, such as an adopted pool that differs.
        NOWHERE: is_edited,
        "is too small": is_edited,
        "it is paused": world.cluster in world.paused,
        "deletionProtection": not deployed or deployed.at("deletionProtection"),
        "[Aa]lready exists": is_edited and draft.at("name"),
    }
    return lacks_a_node(world, before, output) or any(re.search(words, output) for words in fair if fair[words])


def lacks_a_node(world, before, output):
    """Pins need a node to start from, and a pool that the file names may have gone to zero by itself."""
    name = world.draft.pinned_to
    is_empty = name in before.empty_pools or (name != "system" and not world.cluster.nodes_of(name))
    return "No node has the label" in output and is_empty


def named_in(warnings, keys):
    """Those that are named as stranded. To say that one would merely move is no warning."""
    lines = "\n".join(line for line in warnings.splitlines() if not re.search("would move|Also shut out", line))
    return {key for key in keys if re.search(rf"Deployment {key}(?![-\w])", lines)}


def assert_deployed(world, output):
    draft, cluster = world.draft, world.cluster
    if world.makes_the_cluster:
        assert len(world.clusters) == 1, "A replaced cluster is still there."
    made = Counter(key_of(pool) for pool in cluster.pools.values() if is_made(pool))
    wanted = Counter([key for key, pool in draft.pools.items() if "adopt" not in pool])
    wanted["system"] = int(draft.pinned_to == "system")
    if world.second:
        del made["system"], wanted["system"]
    assert made == wanted, f"The stack has made the pools {dict(made)}, and its file asks for {dict(+wanted)}."
    for name, key in draft.adopted.items():
        assert key_of(cluster.pools[name]) == key, f"The adopted pool {name} is not labelled {key}."
    _assert_classes_and_warm_hours(draft, cluster)
    if not world.second:
        _assert_pins_and_budgets(world, output)
        for other in set(world.clusters) - {cluster}:
            assert_no_trace(other)


def assert_released(world, before, ran, adopted_now):
    """A pool that has left the stack keeps running, and loses what we added unless running pods depend on it."""
    for name, key in before.deployed.adopted.items() if before.deployed else ():
        assert name in before.cluster.pools, f"The adopted pool {name} was deleted."
        if name in adopted_now:
            continue
        if not world.is_empty and before.cluster is world.cluster and name == world.draft.pinned_to:
            held_pins = name == before.deployed.pinned_to and _is_pinned(world.draft, "kube-system", "kube-dns")
            if held_pins and not world.second and before.cluster not in world.classed:
                assert re.search(rf"warning: .*{name}", ran.warnings), f"{name} left with the pins, and no warning."
        elif name not in before.depended_on:
            description = json.dumps(before.cluster.pools[name].description)
            ours = ["gke-zero", *([CLASS] if before.deployed.class_of(key) else [])]
            assert not [each for each in ours if each in description], f"{name} was released as {description}."


def assert_no_trace(cluster):
    left = [pool.name for pool in cluster.pools.values() if is_made(pool)]
    left += pinned(cluster).keys() & workloads(cluster).keys()
    theirs = {f"Deployment/{key.partition('/')[2]}" for key in users.keys(cluster)}
    left += [each for each in traces(cluster) if not each.startswith("Node/") and each not in theirs]
    left += [each["metadata"]["name"] for kind in ("ComputeClass", "CronJob") for each in cluster.api.items(kind)]
    assert not left, f"These are left on {cluster.description['name']}: {left}."


def _assert_classes_and_warm_hours(draft, cluster):
    names = {key_of(pool): pool.name for pool in cluster.pools.values() if is_made(pool)}
    names |= {key: name for name, key in draft.adopted.items()}
    listed = {
        each.name: [name for rule in each.spec.priorities for name in rule.nodepools]
        for each in cluster.snapshot().all(ComputeClass)
    }
    wanted = {name: [names[key] for key in each["pools"]] for name, each in draft.classes.items()}
    assert listed == wanted, f"The classes are {listed}, and the file asks for {wanted}."
    for key, pool in draft.pools.items():
        label = cluster.pools[names[key]].config["labels"].get(CLASS)
        assert label == (draft.class_of(key) or pool.get("labels", {}).get(CLASS)), f"{key} is in the class {label}."
    warm = {each["metadata"]["name"] for each in cluster.api.items("CronJob", WARM_NAMESPACE)}
    ready = {key for key, pool in draft.pools.items() if "warm" in pool}
    for key, pool in draft.pools.items():
        always, in_window = pool.get("spare", 0), pool.get("warm", {}).get("spare", 0)
        ready |= {
            f"{key}.{name}" for name, count in {"spare": always, "warm-spare": in_window - always}.items() if count > 0
        }
    assert warm == ready, f"The CronJobs are {warm}, and the file asks for {ready}."
    for each in cluster.snapshot().all(ComputeClass):
        families = [rule.machine_family for rule in each.spec.priorities if rule.machine_family]
        assert (families, each.makes_pools) == (draft.classes[each.name].get("fallback", []), bool(families))


def _assert_pins_and_budgets(world, output):
    draft, cluster = world.draft, world.cluster
    is_tainted = any(node.spec.taints for node in cluster.nodes_of(draft.pinned_to))
    pins = pinned(cluster)
    for name, workload in workloads(cluster).items():
        namespace = workload.metadata.namespace
        is_classed = namespace == "kube-system" and cluster in world.classed
        wanted = draft.pinned_to if _is_pinned(draft, namespace, name) and not is_classed else None
        may_stay = (
            workload.spec.paused
            or (
                is_tainted
                and not any("gke-managed" in (each.key or "") for each in workload.spec.template.spec.tolerations)
            )
            or f"{name} is not pinned: it is already unhealthy" in output
        )
        assert pins.get(name) == wanted or (wanted and may_stay), f"{name} selects {pins.get(name)}, not {wanted}."
        for pod in pods(cluster, [namespace]):
            if workload.spec.selector.matches(pod.metadata.labels):
                budgets = pdbs_on(cluster, pod)
                assert len(budgets) == _has_budget(draft, namespace, name), f"{name} has the PDBs {budgets}."


def _is_pinned(draft, namespace, name):
    return draft.at("systemWorkloads.pin") is not False and _is_wanted(draft, namespace, name)


def _has_budget(draft, namespace, name):
    is_on = draft.at("systemWorkloads.budget") is not False
    return is_on and namespace == "kube-system" and _is_wanted(draft, namespace, name)


def _is_wanted(draft, namespace, name):
    is_excluded = any(fnmatchcase(name, pattern) for pattern in draft.at("systemWorkloads.exclude") or ())
    return namespace in (draft.at("systemWorkloads.namespaces") or SYSTEM_NAMESPACES) and not is_excluded
