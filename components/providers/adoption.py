"""What adoption needs beside Google's provider.

`Adoption` refuses a first take-over that would change the pool or cluster, and takes off what the stack added when it
releases a pool. `PoolTaints` removes the taints that the settings lack, since the provider knows only of those that
it set itself. Both edits go straight to GKE's API.
"""

import shlex
import sys
from contextlib import suppress
from dataclasses import replace
from typing import NotRequired, TypedDict, cast

from pulumi import dynamic

from ..common.errors import ClusterError, InputError
from ..gke.labels import COMPUTE_CLASS_LABEL, is_reserved
from ..kube.client import DEFAULT_PATIENCE_SECONDS, ONE_LOOK
from ..kube.gke_api import GkeApi
from ..kube.objects import Deployment, Node, Pod, StatefulSet
from ..kube.snapshot import Snapshot, read_snapshot
from ..nodepool.model import Pool
from ..nodepool.node import without_gke_taints
from ..nodepool.provider import from_api
from ..simulation.impact.released import released
from .base import OnCluster, Props, Provider, Resource, as_failure, client_for, known_to_differ

# The pools that the running program adopts. A renamed Adoption is made before the old one is deleted.
_still_adopted: set[str] = set()


class OfPool(OnCluster):
    pool: str  # Its id.


class Release(OfPool):
    mark: str
    added: list[str]  # The keys of the labels and taints that are ours.


class AdoptionInputs(TypedDict):
    pool: str  # The id of the pool, or of the cluster.
    refusal: NotRequired[str]  # Why a first adoption may not go on. It is not stored.
    # A Release, for a pool.
    mark: NotRequired[str]
    added: NotRequired[list[str]]
    cluster: NotRequired[str]
    kubeconfig: NotRequired[str]
    timeoutSeconds: NotRequired[float]


class PoolTaintsInputs(OfPool):
    unwanted: list[str]  # The taints that the program found on the pool, and the settings lack.


class AdoptionProvider(Provider[AdoptionInputs]):
    inputs, is_on_the_cluster = AdoptionInputs, False

    def check(self, _olds: Props, news: Props) -> dynamic.CheckResult:
        """Refuses a first adoption that differs from the live pool, in previews too."""
        if news.get("refusal") and _olds.get("pool") != news["pool"]:
            with as_failure():
                raise InputError(news["refusal"])
        _still_adopted.add(news["pool"])
        return dynamic.CheckResult({key: value for key, value in news.items() if key != "refusal"}, [])

    def compare(self, id_: str, old: AdoptionInputs, new: AdoptionInputs) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=self.differ(old, new), replaces=known_to_differ(old, new, "pool"))

    def remove(self, id_: str, stored: AdoptionInputs) -> None:
        """A cluster has nothing to release. Nor has a pool that 1.1.0 stored, with no mark and no way to reach it."""
        if not stored.get("mark") or stored["pool"] in _still_adopted:
            return
        try:
            _release(cast("Release", stored))
        except ClusterError as error:
            problem = f"The pool {stored['pool']} keeps what gke-zero added to it. {error} {_by_hand(stored['pool'])}"
            if COMPUTE_CLASS_LABEL in stored["added"]:  # Only a taint can strand a pod.
                raise ClusterError(problem) from None
            print(problem, file=sys.stderr)


class PoolTaintsProvider(Provider[PoolTaintsInputs]):
    """Runs after the pool's own update, which leaves it nothing to do where the provider knew of the taint."""

    inputs, is_on_the_cluster = PoolTaintsInputs, False

    def compare(self, id_: str, old: PoolTaintsInputs, new: PoolTaintsInputs) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=self.differ({**old, "unwanted": []}, new))

    def apply(self, id_: str, old: PoolTaintsInputs | None, new: PoolTaintsInputs) -> None:
        if new["unwanted"]:
            gke, pool, _ = _look_up(new)
            kept = tuple(taint for taint in pool.taints if str(taint) not in new["unwanted"]) if pool else ()
            if pool and kept != pool.taints:
                _write_taints(gke, new, replace(pool, taints=kept))


class Adoption(Resource, module="gke-zero", name="Adoption"):
    managed_by = AdoptionProvider


class PoolTaints(Resource, module="gke-zero", name="PoolTaints"):
    managed_by = PoolTaintsProvider


def _look_up(inputs: OfPool) -> tuple[GkeApi, Pool | None, list[Pool]]:
    """The pool as it is now, and the cluster's others."""
    gke = GkeApi.from_kubeconfig(inputs["kubeconfig"], DEFAULT_PATIENCE_SECONDS)
    pools = {pool.gke_name: pool for pool in map(from_api, gke.node_pools(inputs["cluster"]))}
    return gke, pools.pop(inputs["pool"].rpartition("/")[2], None), list(pools.values())


def _release(stored: Release) -> None:
    gke, pool, others = _look_up(stored)
    if pool is None or pool.owner_mark not in (None, stored["mark"]):
        return
    planned = released(pool, stored["added"], _running_pods(stored), others)
    if planned.taints != pool.taints:
        _write_taints(gke, stored, planned)
    if planned.labels != pool.labels:
        declared = {key: value for key, value in planned.labels.items() if not is_reserved(key)}
        gke.update_pool(stored["pool"], {"labels": {"labels": declared}}, stored["timeoutSeconds"])


def _write_taints(gke: GkeApi, inputs: OfPool, pool: Pool) -> None:
    taints = [each.to_api() for each in without_gke_taints(pool).taints]
    gke.update_pool(inputs["pool"], {"taints": {"taints": taints}}, inputs["timeoutSeconds"])


def _running_pods(stored: OnCluster) -> Snapshot | None:
    with suppress(ClusterError):
        client_for(stored, ONE_LOOK).get("/version")
        return read_snapshot(client_for(stored), (Node, Pod, Deployment, StatefulSet))
    return None


def _by_hand(path: str) -> str:
    _, project, _, location, _, cluster, _, pool = path.split("/")
    place = shlex.join([pool, "--cluster", cluster, "--location", location, "--project", project])
    return (
        f"To take off the labels under gke-zero/, and a class's label and taint, run `gcloud container node-pools "
        f"update {place}` with --node-labels or --node-taints and those that stay."
    )
