"""Set-ups and checks that the sandbox's tests share."""

import re

from components.gke.labels import API_EFFECTS
from components.kube.objects import Deployment, PodDisruptionBudget, StatefulSet
from sandbox import CHECKOUT
from sandbox.tools.processes import wait_until
from sandbox.tools.strays import end_strays

PROJECT, ZONE = "my-project", "us-central1-a"
ACCOUNT = f"nodes@{PROJECT}.iam.gserviceaccount.com"
SYSTEM_NAMESPACES = ("kube-system", "gmp-system", "gke-managed-cim")
OUR_SYSTEM_POOL = {"gke-zero/pool": "system"}


def their_cluster(google, *pools, name="prod", location=ZONE, prepare=None, **fields):
    """A cluster that gke-zero did not make, with an IP endpoint and few add-ons. `prepare` sees it first.

    `fields` and `pools` are in the form of GKE's API.
    """
    google.on_cluster = prepare or google.on_cluster
    few_addons = {"monitoringConfig": {"managedPrometheusConfig": {"enabled": False}}}
    return google.add_cluster({"name": name, "nodePools": list(pools), **few_addons, **fields}, PROJECT, location)


def their_pool(name, least, most, nodes=None, machine="e2-standard-2", taints=(), labels=None):
    """`taints` are (key, value, effect)."""
    declared = [{"key": key, "value": value, "effect": API_EFFECTS[effect]} for key, value, effect in taints]
    return {
        "name": name,
        "initialNodeCount": least if nodes is None else nodes,
        "autoscaling": {"enabled": True, "minNodeCount": least, "maxNodeCount": most},
        "config": {"machineType": machine, "taints": declared, "labels": labels or {}},
    }


def pool_of(cluster, label):
    """The one pool with this value of our label."""
    (pool,) = (each for each in cluster.pools.values() if each.config.get("labels", {}).get("gke-zero/pool") == label)
    return pool


def adopt(stack, system_pool="main-pool", **settings):
    """Points the stack at their_cluster."""
    existing = {"cluster": "prod", **({"systemPool": system_pool} if system_pool else {})}
    stack.configure(**{"existing": existing, "pools": None, "nodeServiceAccount": ACCOUNT, **settings})


def on_their_vpc(stack, google, **settings):
    """Gives a new cluster an account and a VPC, which saves 20 s of the provider's waiting and a slow import."""
    network = f"projects/{PROJECT}/global/networks/vpc"
    ranges = [
        {"rangeName": name, "ipCidrRange": cidr}
        for name, cidr in (("pods", "10.16.0.0/12"), ("services", "10.1.0.0/20"))
    ]
    subnet = {
        "network": network,
        "ipCidrRange": "10.0.0.0/20",
        "privateIpGoogleAccess": True,
        "secondaryIpRanges": ranges,
    }
    google.compute.add(network, {})
    google.compute.add(f"projects/{PROJECT}/regions/us-central1/subnetworks/gke", subnet)
    given = {"name": "vpc", "subnetwork": "gke", "podRange": "pods", "serviceRange": "services"}
    stack.configure(**{"network": given, "nodeServiceAccount": ACCOUNT, **settings})


def changes(preview):
    """(operation, resource's name) for each step that changes something."""
    steps = preview.get("steps", [])
    # With --refresh, what has drifted comes before the stack's own step.
    start = next(
        (at for at, step in enumerate(steps) if "pulumi:Stack::" in step["urn"] and step["op"] != "refresh"), 0
    )
    steps = [step for step in steps[start:] if step["op"] != "same"]
    return sorted((step["op"], step["urn"].rpartition("::")[2]) for step in steps)


def assert_no_lasting_diff(stack):
    """Neither against what `up` stored, nor against what Google reports afterwards."""
    for options in ((), ("--refresh",)):
        preview = stack.preview(*options)
        assert not changes(preview), [step.get("detailedDiff") for step in preview["steps"] if step["op"] != "same"]


def messages(preview):
    return "\n".join(note["message"] for note in preview.get("diagnostics", ()))


def workloads(cluster, namespaces=SYSTEM_NAMESPACES):
    snapshot = cluster.snapshot()
    everything = [*snapshot.all(Deployment), *snapshot.all(StatefulSet)]
    return {each.name: each for each in everything if each.metadata.namespace in namespaces}


def selector_of(cluster, name, namespace="kube-system", kind="Deployment"):
    return cluster.api.get(kind, namespace, name)["spec"]["template"]["spec"].get("nodeSelector", {})


def specs(cluster):
    """What must be as it was once pins come off. Requests are left out, as GKE sizes some by the number of nodes."""
    items = [*cluster.api.items("Deployment"), *cluster.api.items("StatefulSet")]
    for container in (each for item in items for each in item["spec"]["template"]["spec"]["containers"]):
        del container["resources"]
    return {
        item["metadata"]["name"]: (
            item["spec"]["template"],
            [key for key in item["metadata"].get("annotations", {}) if key.startswith("gke-zero")],
        )
        for item in items
    }


def pods(cluster, namespaces=SYSTEM_NAMESPACES):
    """Those that are not a DaemonSet's."""
    return [pod for pod in cluster.snapshot().pods if pod.metadata.namespace in namespaces and not pod.is_daemon]


def pdbs_on(cluster, pod):
    return [budget.name for budget in cluster.snapshot().all(PodDisruptionBudget) if budget.selects(pod)]


def assert_protected(cluster, pool="system"):
    """Every system pod runs on the pool because it must, and each of kube-system's has exactly one PDB."""
    cluster.wait_until_steady()
    nodes = {node.name: node for node in cluster.nodes_of(pool)}
    assert pods(cluster)
    for pod in pods(cluster):
        assert pod.spec.node_name in nodes, pod.key
        assert pool in pod.spec.node_selector.values(), pod.key
        assert len(pdbs_on(cluster, pod)) == (pod.metadata.namespace == "kube-system"), pod.key


def wait_for_nodes(cluster, pool, count):
    wait_until(lambda: len(cluster.nodes_of(pool)) == count, f"{pool} has {count} nodes")


def assert_no_traceback(result):
    """But for Pulumi's own, when it interrupts a program that is slow to end after a resource failed."""
    assert "Traceback" not in result.output or "KeyboardInterrupt" in result.output, result.output
    assert not re.search(r'File ".*/(components|gke_zero)/', result.output), result.output


def kill(stack):
    stack.running.process.kill()
    end_strays(stack.folder)
    # Pulumi's file backend writes these in place, so a kill can leave one empty, and the state unreadable.
    for cut_off in (file for file in stack.folder.glob(".state/**/*.attrs") if not file.stat().st_size):
        cut_off.unlink()


def recover(stack):
    """Takes the manual's steps after a kill, up to their last `up`."""
    manual = (CHECKOUT / "docs/day-two.md").read_text()
    *steps, last = re.search(r"```sh\n(pulumi cancel.*?)```", manual, re.S)[1].splitlines()
    assert last == "pulumi up"
    stack.run("bash", "-ec", "\n".join(steps), PULUMI_SKIP_CONFIRMATIONS="true")
