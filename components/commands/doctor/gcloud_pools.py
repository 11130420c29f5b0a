"""Reads pools from `gcloud container node-pools` or `clusters` output, and picks those of this cluster."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from ...common.errors import InputError
from ...common.text import counted, plain
from ...gke.ids import node_prefixes
from ...kube.objects import Node
from ...kube.selectors import Part
from ...nodepool.provider import from_description, from_provider
from ...simulation.cluster_pools import ClusterName, DescribedPool
from ...simulation.group_names import group_of, may_be_cluster
from ..gcloud_output import gcloud_entries

POOLS_COMMAND = "gcloud container node-pools list --cluster CLUSTER --location LOCATION --format json"

_FAILED = ("ERROR", "RUNNING_WITH_ERROR")
_SELF_LINK = re.compile(r"projects/([^/]+)/(?:locations|zones)/([^/]+)/clusters/([^/]+)")


class _Accelerator(Part, frozen=True):
    accelerator_type: str


class _Config(Part, frozen=True):
    machine_type: str
    labels: dict[str, str] | None = None
    accelerators: tuple[_Accelerator, ...] = ()


class _Autoscaling(Part, frozen=True):
    autoprovisioned: bool = False
    enable_node_autoprovisioning: bool = False


class _Condition(Part, frozen=True):
    message: str = ""


class _Pool(Part, frozen=True):
    """The fields that are read here, or that a pool must have."""

    name: str
    config: _Config
    locations: tuple[str, ...] = ()
    autoscaling: _Autoscaling | None = None
    instance_group_urls: tuple[str, ...] = ()
    self_link: str = ""
    status: str = ""
    status_message: str = ""
    conditions: tuple[_Condition, ...] = ()


class _Cluster(Part, frozen=True):
    node_pools: list[dict[str, Any]] = msgspec.field(default_factory=list)
    name: str = ""
    location: str = ""
    self_link: str = ""
    autoscaling: _Autoscaling | None = None


def pools_from_gcloud(name: str, text: str) -> list[DescribedPool]:
    """Every pool in the text. With several clusters, `of_this_cluster` picks from them."""
    advice = f"Give a stack file, or write the list with:\n  {POOLS_COMMAND} > pools.json"
    entries = gcloud_entries(name, text, advice)
    try:
        return [pool for entry in entries for pool in _pools_of(entry)]
    except InputError as error:
        raise InputError(f"{plain(name)} {error}. {advice}") from None
    except (ArithmeticError, ValueError, KeyError, TypeError, AttributeError, msgspec.ValidationError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{plain(name)} is not a list of node pools: {plain(problem)}. {advice}") from None


def of_this_cluster(
    pools: Sequence[DescribedPool], nodes: Sequence[Node], name: ClusterName | None
) -> list[DescribedPool]:
    """The pools of the one described cluster that these nodes belong to."""
    clusters = list(dict.fromkeys(pool.cluster for pool in pools if pool.cluster))
    if len(clusters) < 2:
        return list(pools)
    groups = {group_of(node) for node in nodes}
    for matching in (
        {pool.cluster for pool in pools if pool.groups & groups},
        {each for each in clusters if name and each[1:] == name[1:]},
        {each for each in clusters if may_be_cluster(each.cluster, nodes)},
    ):
        if len(matching) == 1:
            return [pool for pool in pools if pool.cluster in matching]
    listed = plain(", ".join(each.cluster for each in clusters))
    raise InputError(
        f"--pools lists {counted(len(clusters), 'cluster')} ({listed}), and the nodes single out none of them. "
        f"Write one cluster's pools with:\n  {POOLS_COMMAND} > pools.json"
    )


def _pools_of(entry: dict[str, Any]) -> list[DescribedPool]:
    if "items" in entry or "apiVersion" in entry:
        raise InputError("is not a list of node pools, but a dump, which goes after --from")
    if "config" in entry or not {"nodePools", "currentMasterVersion"} & entry.keys():
        return [_described(entry, _Cluster())]
    cluster = msgspec.convert(entry, _Cluster)
    return [_described(each, cluster) for each in cluster.node_pools]


def _described(entry: dict[str, Any], cluster: _Cluster) -> DescribedPool:
    pool = msgspec.convert(entry, _Pool)
    spec = from_provider(from_description(entry))
    reasons = pool.status_message or "; ".join(each.message for each in pool.conditions if each.message)
    link = _SELF_LINK.search(cluster.self_link or pool.self_link)
    unlinked = ClusterName("", cluster.location, cluster.name) if cluster.name else None
    return DescribedPool(
        spec,
        frozenset(node_prefixes(pool.instance_group_urls, tpu=False)),
        f"{pool.status}: {reasons or 'GKE gives no message'}" if pool.status in _FAILED else None,
        ClusterName(*link.groups()) if link else unlinked,
        any(
            each and (each.autoprovisioned or each.enable_node_autoprovisioning)
            for each in (pool.autoscaling, cluster.autoscaling)
        ),
    )
