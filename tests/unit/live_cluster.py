"""A cluster as some settings left it, with pods of a test's own, on which other settings can be tried."""

import json
import re
from dataclasses import replace

import msgspec

from components.common.errors import ApiError
from components.kube.snapshot import LIST_PATHS
from components.nodepool.cluster import ClusterFacts, PoolOwner
from components.pinning.running_pods import Pinning, Update, try_update
from components.plan.cluster import plan_cluster
from components.plan.pool_changes import pool_changes
from components.settings.models import ClusterSettings
from components.simulation.impact.message import as_message
from components.simulation.templates import template_node

from .cluster_builders import container, pod, thing

MARK, STACK = "dev-1a2b3c", "gke-zero/dev"
A, B, C = (f"us-central1-{zone}" for zone in "abc")
OURS, GKES, CLASS = "gke-zero/pool", "cloud.google.com/gke-nodepool", "cloud.google.com/compute-class"
_KINDS = {path.rpartition("/")[2]: kind.__name__ for kind, path in LIST_PATHS.items()}


def their_pool(name, most=3, machine="e2-standard-4", **config):
    """As the provider's lookup gives it."""
    limits = {"totalMinNodeCount": 1, "totalMaxNodeCount": most}
    return {"name": name, "autoscaling": limits, "nodeConfig": {"machineType": machine, **config}}


class LiveCluster:
    """It is also the client of its own API server."""

    def __init__(self, theirs=(), location=A, zones=(), **settings):
        self.settings = {
            "location": location,
            "existing": {"cluster": "prod"},
            "nodeServiceAccount": "n@p.iam.gserviceaccount.com",
        }
        self.settings |= settings
        self.fields = {"location": location, "nodeLocations": list(zones), "nodePools": list(theirs)}
        self.items, self.calls, self.holders = [thing("Namespace", "kube-system")], [], {}
        pools = {pool["name"]: pool for pool in theirs}
        for label, plan in self._plan({}, ClusterFacts.from_provider(self.fields)).planned.items():
            name = plan.takeover.gke_name if plan.takeover else f"zero-{label}-1a2b3c4"
            mark = {"gke-zero/adopted-by" if plan.takeover else "gke-zero/made-by": MARK}
            config = {"serviceAccount": self.settings["nodeServiceAccount"], **plan.inputs["nodeConfig"]}
            pools[name] = {**plan.inputs, "name": name, "nodeConfig": config | {"labels": config["labels"] | mark}}
        self.fields["nodePools"] = list(pools.values())
        self.placements = {name: each.manifest() for name, each in self._plan({}, self.facts).placements.items()}

    @property
    def facts(self):
        facts = ClusterFacts.from_provider(self.fields)
        made = frozenset(name for name, pool in facts.pools.items() if pool.labels.get("gke-zero/made-by") == MARK)
        return replace(facts, owner=PoolOwner(MARK, made))

    def node(self, pool, zone=A, labels=None):
        """Adds a node to the pool of this label or name."""
        spec = next(each for each in self.facts.pools.values() if pool in (each.name, each.gke_name))
        node = msgspec.to_builtins(template_node(spec, zone, f"{pool}-{len(self.items)}"))
        node["metadata"]["labels"] |= labels or {}
        self.items.append(node)
        return node["metadata"]["name"]

    def run(self, key, *nodes, cpu="100m", kind="Deployment", admitted=None, pin=None, **spec):
        """Adds a workload with a pod on each node. `admitted` is what admission added to the pods' spec."""
        namespace, _, name = key.partition("/")
        labels = {"app": name}
        spec["nodeSelector"] = {**spec.get("nodeSelector", {}), **(pin or {})}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [container(cpu)], **spec}}
        note = {"gke-zero/pin": json.dumps({"owner": "1", "added": pin, "rolledOut": True})} if pin else {}
        wanted = {"replicas": len(nodes), "selector": {"matchLabels": labels}, "template": template}
        status = {"availableReplicas": len(nodes)}
        workload = thing(kind, name, namespace, spec=wanted, status=status, metadata={"annotations": note})
        owner = f"ReplicaSet/{name}-5d4f" if kind == "Deployment" else f"{kind}/{name}"
        labels = {**labels, "pod-template-hash": "5d4f"}
        self.items += [workload] + [
            pod(f"{key}-{index}", node, cpu=cpu, owner=owner, labels=labels, **spec | (admitted or {}))
            for index, node in enumerate(nodes)
        ]
        if pin:
            self.holders[namespace] = {"token": "t", "stack": STACK, "component": "zero", "mark": MARK}
        return workload

    def update(self, **edits):
        plan = self._plan(edits, self.facts)
        account = plan.settings.node_service_account
        changes = pool_changes(plan.planned, self.facts, lambda address: address == account)
        pinning = Pinning(plan.settings.system_workloads, plan.system_selector, STACK, "zero")
        return Update(changes, self.facts, pinning, plan.default_classes)

    def tried(self, **edits):
        return try_update(self, self.update(**edits))

    def message(self, **edits):
        return as_message(self.tried(**edits).impact)

    def _plan(self, edits, facts):
        settings = {key: value for key, value in (self.settings | edits).items() if value is not None}
        plan = plan_cluster(ClusterSettings.model_validate(settings), facts)
        assert not plan.problems, plan.problems
        return plan

    def get(self, path):
        self.calls.append(path)
        if not self.holders:
            raise ApiError(404, "not found")
        data = {namespace: json.dumps(holder) for namespace, holder in self.holders.items()}
        return json.dumps(thing("ConfigMap", "gke-zero", "kube-system", data=data)).encode()

    def pages(self, path, **_):
        self.calls.append(path)
        namespace, plural = re.fullmatch(r".*?(?:/namespaces/([^/]+))?/(\w+)", path).groups()
        items = [each for each in self.items if each["kind"] == _KINDS[plural]]
        yield json.dumps({"items": [e for e in items if namespace in (None, e["metadata"].get("namespace"))]}).encode()
