"""Records stacks as a release deploys them, and sets a sandbox up from such a record.

A release must open the state of every earlier one, so add the recordings of each:
python -m tests.sandbox.recording COMMIT
"""

import json
import shutil
import subprocess
import sys

from components.kube.client import Client
from components.kube.reads import read_identity
from components.pinning.annotation import ANNOTATION
from sandbox import CHECKOUT
from sandbox.box import Sandbox
from sandbox.cluster import manifests

from .helpers import SYSTEM_NAMESPACES, adopt, their_cluster, their_pool

RECORDINGS = CHECKOUT / "tests" / "data" / "state"
# Beside the dev stack's own: types whose built-in SSDs 1.0.0 miscounted, and one that no release knows.
_BUILT_IN_SSDS = {"z3": "z3-highmem-88", "metal": "c4-standard-288-lssd-metal", "unknown": "c9-standard-8-lssd"}
_MAIN_POOL = {"adopt": "main-pool", "machineType": "e2-standard-4", "minNodes": 2, "maxNodes": 3}
_DB_POOL = {"adopt": "db-pool", "machineType": "n2-highmem-4", "maxNodes": 4, "taints": ["db=true:NoSchedule"]}
# In the order in which they can be made.
_OBJECT_KINDS = ("Namespace", "PriorityClass", "ComputeClass", "CronJob", "Deployment")


def _new_cluster(stack, _):
    for name, machine_type in _BUILT_IN_SSDS.items():
        values = (f"pools.{name}.machineType={machine_type}", f"pools.{name}.maxNodes=1")
        stack.pulumi("config", "set-all", "--path", *(word for value in values for word in ("--plaintext", value)))
    stack.up()


def _existing_cluster(stack, google):
    """The pools as `gke-zero import` writes them, with a class, warm hours, alerts and the user's workloads."""
    batch = their_pool("batch-pool", 0, 3, machine="n2-standard-4")
    cluster = _their_cluster(google, batch, monitoringConfig={"managedPrometheusConfig": {"enabled": True}})
    warm = {"days": ["sun"], "start": "03:00", "hours": 0.25, "timeZone": "Europe/London"}
    pools = {
        "main-pool": _MAIN_POOL,
        "db": _DB_POOL,
        "batch": {"adopt": "batch-pool", "machineType": "n2-standard-4", "maxNodes": 3},
        "spot": {"machineType": "n2-standard-4", "maxNodes": 3, "spot": True},
        "notebooks": {"machineType": "n2-highmem-4", "maxNodes": 2, "warm": warm},
    }
    jobs = {"pools": ["batch", "spot"], "moveBack": True, "scaleDownMinutes": 5, "namespaces": ["vendor"]}
    adopt(stack, pools=pools, classes={"jobs": jobs}, alerts={"idleFor": "2h", "channels": ["ops@example.com"]})
    stack.up()
    cluster.api.create(manifests.workload("database", pod=stack.outputs()["placements"]["db"]))
    cluster.api.create(manifests.workload("agent", "vendor"))


def _adopted_system_pool(stack, google):
    _their_cluster(google)
    adopt(stack, system_pool=None, systemPool=_MAIN_POOL, pools={"db": _DB_POOL})
    stack.up()


def _whole_cluster(stack, google):
    """Taken over and then hardened, with spare nodes, a fallback and a stated price."""
    _their_cluster(google, monitoringConfig={"managedPrometheusConfig": {"enabled": True}})
    existing = {"cluster": "prod", "whole": True}
    adopt(stack, system_pool=None, systemPool=_MAIN_POOL, pools={"db": _DB_POOL})
    stack.configure(existing=existing)
    stack.up()
    warm = {"days": ["sun"], "start": "03:00", "hours": 0.25, "spare": 1}
    ci = {"machineType": "n2-standard-4", "maxNodes": 3, "hourlyPrice": 0.15, "warm": warm}
    classes, limits = {"builds": {"pools": ["ci"], "fallback": ["n4"]}}, {"cpu": 128, "memoryGb": 512}
    stack.configure(hardened=True, pools={"db": _DB_POOL, "ci": ci}, classes=classes, limits=limits)
    stack.up()


def _their_cluster(google, *more_pools, **fields):
    main = their_pool("main-pool", 2, 3, machine="e2-standard-4")
    db = their_pool("db-pool", 0, 4, machine="n2-highmem-4", taints=[("db", "true", "NoSchedule")])
    cluster = their_cluster(google, main, db, *more_pools, **fields)
    cluster.wait_until_steady()
    return cluster


# By what follows the version in the file's name.
_STACKS = {
    "": _new_cluster,
    "-existing": _existing_cluster,
    "-adopted-system-pool": _adopted_system_pool,
    "-whole": _whole_cluster,
}


def check_out(commit, stack):
    """Gives the stack that commit's own program, and returns its version."""
    shutil.rmtree(stack.folder / "components")
    files = subprocess.check_output(["git", "archive", commit, "components", "__main__.py"], cwd=CHECKOUT)
    subprocess.run(["tar", "-x", "-C", stack.folder], input=files, check=True)
    return stack.run(sys.executable, "-c", "import components; print(components.__version__)").stdout.strip()


def record(stack, google):
    api = google.cluster.api
    pins = [
        {
            "kind": kind,
            "namespace": item["metadata"]["namespace"],
            "name": item["metadata"]["name"],
            "note": item["metadata"]["annotations"][ANNOTATION],
            "nodeSelector": item["spec"]["template"]["spec"]["nodeSelector"],
        }
        for kind in ("Deployment", "StatefulSet")
        for item in api.items(kind)
        if item["metadata"]["namespace"] in SYSTEM_NAMESPACES
    ]
    state = stack.state()
    for resource in state["deployment"]["resources"]:
        for machine_specific in ("sourcePosition", "stackTrace"):
            resource.pop(machine_specific, None)
    in_google = {
        "cluster": google.cluster.description,
        "pools": [pool.described() for pool in google.cluster.pools.values()],
        "instanceGroups": {name: pool.instance_groups for name, pool in google.cluster.pools.items()},
        "compute": google.compute.resources,
        "monitoring": google.monitoring.resources,
        "keys": google.kms.resources,
        "keyPolicies": google.kms.policies,
        "accounts": google.iam.accounts,
        "grants": sorted(google.iam.grants),
        "services": sorted(google.iam.services),
        "endpoint": google.cluster.endpoints.address[0],
        "certificate": _certificate(google.cluster),
    }
    claims = api.get("ConfigMap", "kube-system", "gke-zero")["data"] if "gke-zero:Claim" in json.dumps(state) else None
    on_the_cluster = {"pins": pins, "claims": claims, "objects": list(_objects(api)), "identity": _identity(google)}
    return {"stackFile": stack.file.read_text(), "state": state, **on_the_cluster, "google": in_google}


def _objects(api):
    """Manifests of what the stack and the user have put on the cluster, beside pins and PDBs."""
    for kind in _OBJECT_KINDS:
        for item in api.items(kind):
            metadata = {key: item["metadata"].get(key) for key in ("name", "namespace", "labels", "annotations")}
            is_the_users = kind == "Deployment" and metadata["namespace"] not in SYSTEM_NAMESPACES
            if is_the_users or (kind != "Deployment" and "gke-zero" in json.dumps(metadata)):
                item.pop("status", None)
                yield {**item, "kind": kind, "metadata": {key: value for key, value in metadata.items() if value}}


def _identity(google):
    return read_identity(Client.from_file(google.kubeconfig))


def _certificate(cluster):
    return cluster.described()["masterAuth"]["clusterCaCertificate"]


def restore(recording, stack, google):
    cluster = _restore_google(recording["google"], google)
    _restore_objects(recording, cluster)
    cluster.wait_until_steady()
    stack.file.write_text(recording["stackFile"])
    # No two clusters of the sandbox have these in common.
    anew = {
        recording["google"]["endpoint"]: cluster.endpoints.address[0],
        recording["google"].get("certificate"): _certificate(cluster),
        recording.get("identity"): _identity(google),
    }
    state = json.dumps(recording["state"])
    for recorded in filter(None, anew):
        state = state.replace(recorded, anew[recorded])
    (stack.folder / "state.json").write_text(state)
    stack.pulumi("stack", "import", "--file", "state.json")


def _restore_google(recorded, google):
    google.compute.resources.update(recorded["compute"])
    google.monitoring.resources.update(recorded.get("monitoring", {}))
    google.kms.resources.update(recorded.get("keys", {}))
    google.kms.policies.update(recorded.get("keyPolicies", {}))
    google.iam.accounts.update(recorded["accounts"])
    google.iam.grants.update(map(tuple, recorded["grants"]))
    google.iam.services.update(map(tuple, recorded["services"]))
    cluster, groups = google.start_cluster(recorded["cluster"], []), recorded.get("instanceGroups", {})
    cluster.on_pool = lambda pool: pool.instance_groups.update(groups.get(pool.name, {}))  # Alerts name them.
    for pool in recorded["pools"]:
        cluster.add_pool(pool)
    return cluster


def _restore_objects(recording, cluster):
    for pin in recording["pins"]:
        patch = {
            "metadata": {"annotations": {ANNOTATION: pin["note"]}},
            "spec": {"template": {"spec": {"nodeSelector": pin["nodeSelector"]}}},
        }
        cluster.api.patch(pin["kind"], pin["namespace"], pin["name"], patch)
    resources = recording["state"]["deployment"]["resources"]
    budgets = [each["inputs"] for each in resources if each["type"].endswith(":PodDisruptionBudget")]
    # A control plane serves one cluster after another, and keeps their namespaces and PriorityClasses.
    for manifest in (*budgets, *recording.get("objects", ())):
        (cluster.api.apply if manifest["kind"] in ("Namespace", "PriorityClass") else cluster.api.create)(manifest)
    if claims := recording.get("claims"):
        metadata = {"name": "gke-zero", "namespace": "kube-system"}
        cluster.api.create({"kind": "ConfigMap", "metadata": metadata, "data": claims})


def _record_release(commit):
    """Writes the recordings that the commit's version lacks. One that exists is never rewritten."""
    for ending, deploy in _STACKS.items():
        with Sandbox() as sandbox:
            stack = sandbox.stack()
            file = RECORDINGS / f"{check_out(commit, stack)}{ending}.json"
            if not file.exists():
                deploy(stack, sandbox.google)
                file.write_text(json.dumps(record(stack, sandbox.google), indent=1) + "\n")


if __name__ == "__main__":
    _record_release(sys.argv[1])
