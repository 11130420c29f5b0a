"""Records that this stack has adopted a pool, and takes off what the stack added when it releases the pool."""

import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pulumi
from pulumi import dynamic

from ..common.errors import ClusterError, InputError
from ..gke.labels import COMPUTE_CLASS_LABEL
from ..kube.client import DEFAULT_PATIENCE_SECONDS
from ..kube.connections import ONE_LOOK
from ..kube.gke_api import GkeApi
from ..kube.objects import Deployment, Node, Pod, StatefulSet
from ..kube.snapshot import Snapshot, read_snapshot
from ..nodepool.api import from_api
from ..nodepool.model import Pool
from ..simulation.impact.released import released
from ..simulation.node_keys import is_reserved
from .base import Props, Provider, as_failure, client_for, differ, with_newest_connection
from .pool_taints import write_taints

_INPUTS = ("pool", "cluster", "mark", "added")

# The pools that the running program adopts. A renamed Adoption is made before the old one is deleted.
_still_adopted: set[str] = set()


class AdoptionProvider(Provider):
    def check(self, _olds: Props, news: Props) -> dynamic.CheckResult:
        """Refuses a first take-over that differs from the live pool, in previews too. `refusal` is not stored."""
        if news.get("refusal") and _olds.get("pool") != news["pool"]:
            with as_failure():
                raise InputError(news["refusal"])
        _still_adopted.add(news["pool"])
        return dynamic.CheckResult({key: value for key, value in news.items() if key != "refusal"}, [])

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        moved = ["pool"] if _olds["pool"] != _news["pool"] else []
        return dynamic.DiffResult(changes=differ(_olds, _news, _INPUTS), replaces=moved)

    def create(self, props: Props) -> dynamic.CreateResult:
        return dynamic.CreateResult("adoption", dict(props))

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(dict(_news))

    def delete(self, _id: str, _props: Props) -> None:
        """One stored by 1.1.0 has no mark, and no way to the cluster."""
        if "mark" not in _props or _props["pool"] in _still_adopted:
            return
        with as_failure():
            try:
                _release(with_newest_connection(_props))
            except ClusterError as error:
                problem = f"The pool {_props['pool']} keeps what gke-zero added to it. {error} {_by_hand(_props)}"
                if COMPUTE_CLASS_LABEL in _props["added"]:  # Only a taint can strand a pod.
                    raise ClusterError(problem) from None
                print(problem, file=sys.stderr)

    def is_gone(self, props: Props) -> bool:
        return False


class Adoption(dynamic.Resource, module="gke-zero", name="Adoption"):
    def __init__(self, name: str, props: Mapping[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(AdoptionProvider(), name, dict(props), opts)


def _release(props: Props) -> None:
    gke, path = GkeApi.as_user_of(props["kubeconfig"], DEFAULT_PATIENCE_SECONDS), props["pool"]
    pools = {pool.gke_name: pool for pool in map(from_api, gke.node_pools(props["cluster"]))}
    pool = pools.pop(path.rpartition("/")[2], None)
    if pool is None or pool.owner_mark not in (None, props["mark"]):
        return
    planned = released(pool, props["added"], _running_pods(props), pools.values())
    if planned.taints != pool.taints:
        write_taints(gke, path, planned, props["timeoutSeconds"])
    if planned.labels != pool.labels:
        gke.update_pool(path, {"labels": {"labels": _declared_labels(planned)}}, props["timeoutSeconds"])


def _running_pods(props: Props) -> Snapshot | None:
    with suppress(ClusterError):
        client = client_for(props, ONE_LOOK)
        client.get("/version")
        return read_snapshot(client_for(props), (Node, Pod, Deployment, StatefulSet))
    return None


def _declared_labels(pool: Pool) -> dict[str, str]:
    return {key: value for key, value in pool.labels.items() if not is_reserved(key)}


def _by_hand(props: Props) -> str:
    _, project, _, location, _, cluster, _, pool = props["pool"].split("/")
    place = shlex.join([pool, "--cluster", cluster, "--location", location, "--project", project])
    return (
        f"To take off the labels under gke-zero/, and a class's label and taint, run `gcloud container node-pools "
        f"update {place}` with --node-labels or --node-taints and those that stay."
    )
