"""The clusters and stacks that the steps act on, and what is known of their past."""

from dataclasses import replace

import yaml

from components.commands.importing.stack_file import import_cluster
from sandbox.cluster import manifests
from tests.sandbox.helpers import PROJECT, specs, their_cluster, their_pool
from tests.sandbox.promise import OURS

from .draft import Draft
from .edits import HOST_PROJECT, THEIR_KEY
from .reshaping import NEVER_ADOPTED

ADOPTABLE = ("main-pool", "db-pool")
_RANGES = {
    "pods": "10.16.0.0/12",
    "services": "10.1.0.0/20",
    "more-pods": "10.32.0.0/12",
    "more-services": "10.2.0.0/20",
}


def is_made(pool):
    """Whether a stack made it, and not the user."""
    return pool.name.startswith("zero-")


def key_of(pool):
    return pool.config.get("labels", {}).get(OURS)


class World:
    def __init__(self, sandbox, seed):
        self.sandbox, self.google = sandbox, sandbox.google
        self.makes_the_cluster = seed % 6 == 0
        self.their_minimum = int(seed % 3 != 2)  # At 0, their pools empty once the system pods have left.
        self.stack, self.second = sandbox.stack(), None
        self.theirs, self.before = {}, {}  # By name: the user's clusters, and their workloads' specs at first.
        self.paused, self.classed = set(), set()  # Clusters.
        self.draft = None  # What the stack's file says.
        self.deployed = None  # The draft of the last `up`, unless a command has failed half way since.
        self.is_empty = True
        self.warned_of = set()  # Users' workloads that a preview has named, and whose pods have not restarted since.
        self.results = []  # Of this step's commands.
        if self.makes_the_cluster:
            self._add_vpcs_and_key()

    @property
    def cluster(self):
        """The one that the file names. None before the stack has made its own."""
        if self.makes_the_cluster:
            return next(reversed(self.google.clusters.values()), None)
        name = self.draft.at("existing.cluster") if self.draft else "prod"
        if name not in self.theirs:
            self._add_cluster(name)
        return self.theirs[name]

    @property
    def clusters(self):
        return list(self.google.clusters.values())

    def write(self, draft):
        self.draft = Draft(draft.settings)
        document = yaml.safe_load(self.stack.file.read_text()) | {"config": draft.config}
        self.stack.file.write_text(yaml.dump(document, Dumper=_WithNoAliases, sort_keys=False))
        _ = self.cluster  # Makes it, if the file names another.

    def seen(self):
        """The draft, with the pools that the cluster now offers to an edit."""
        if self.makes_the_cluster:
            return self.draft
        pools = sorted(self.cluster.pools.values(), key=lambda pool: (is_made(pool), key_of(pool) or pool.name))
        keys = {pool.name: key_of(pool) if is_made(pool) else self.draft.adopted.get(pool.name) for pool in pools}
        offered = [each.name for each in pools if each.name in ADOPTABLE or keys[each.name] in self.draft.pools]
        with_nodes = {name: keys[name] for name in offered if self.cluster.pools[name].nodes}
        return replace(self.draft, adoptable=self.adoptable(), with_nodes=with_nodes)

    def adoptable(self):
        if self.makes_the_cluster:
            return {}
        config = import_cluster(self.cluster.described(), "the cluster").config
        written = [*config.get("gke-zero:pools", {}).values(), config.get("gke-zero:systemPool", {})]
        return {pool["adopt"]: pool for pool in written if pool.get("adopt") in ADOPTABLE}

    def _add_cluster(self, name):
        least = self.their_minimum
        cluster = self.theirs[name] = their_cluster(
            self.google,
            their_pool("main-pool", least, 4, 1, "n2-standard-4"),
            their_pool(NEVER_ADOPTED, least, 4, 1, "n2-standard-4"),
            their_pool("db-pool", 0, 3, 0, "n2-standard-8", [("db", "true", "NoSchedule")], {"tier": "gold"}),
            name=name,
            monitoringConfig={"managedPrometheusConfig": {"enabled": True}},  # For alerts.
        )
        cluster.api.create(
            manifests.workload("add-on", "kube-system", pod={"containers": [manifests.container("600m")]})
        )
        cluster.api.create(manifests.workload("set", "kube-system", "StatefulSet"))
        cluster.wait_until_steady()
        self.before[name] = specs(cluster)

    def _add_vpcs_and_key(self):
        self.google.kms.add_key(THEIR_KEY, PROJECT)
        ranges = [{"rangeName": name, "ipCidrRange": cidr} for name, cidr in _RANGES.items()]
        for project in (PROJECT, HOST_PROJECT):
            self.google.iam.services.add((project, "compute.googleapis.com"))
            for subnet, vpc in {"gke": "vpc", "more": "vpc", "other": "other"}.items():
                network = f"projects/{project}/global/networks/{vpc}"
                fields = {"ipCidrRange": "10.0.0.0/20", "privateIpGoogleAccess": True, "secondaryIpRanges": ranges}
                self.google.compute.add(network, {})
                path = f"projects/{project}/regions/us-central1/subnetworks/{subnet}"
                self.google.compute.add(path, {"network": network, **fields})


class _WithNoAliases(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True
