"""Reads the pools' descriptions from `--pools`, or from a stack file in the current folder."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...common.errors import InputError
from ...common.reading import STDIN, name_of, read_text
from ...gke.labels import POOL_LABEL, region_of
from ...kube.snapshot import Snapshot
from ...nodepool.model import Pool
from ...simulation.cluster_pools import DescribedPool
from ...simulation.group_names import KnownPool, may_be_cluster
from ...simulation.limits import Group, groups_from_status, pool_of, zone_of
from ..stack_files import stack_files_in
from .gcloud_pools import pools_from_gcloud

if TYPE_CHECKING:
    from ...plan.cluster import Plan


class _Score(NamedTuple):
    """How well a stack fits the cluster: by its pools' names, and then by their shapes."""

    names: int
    shapes: int = 0


def read_pools(file: str, dumps: Sequence[str]) -> list[DescribedPool]:
    if file == STDIN and STDIN in dumps:
        raise InputError("Standard input can feed only one of --from and --pools. Save the other to a file.")
    text = read_text(file)
    if not (Path(file).name.startswith("Pulumi.") or _is_stack_file(text)):
        return pools_from_gcloud(name_of(file), text)
    from ...plan.stack import plan_stack_file  # It loads pydantic.

    return [DescribedPool(pool) for pool in plan_stack_file(Path(file), text).all_pools]


def _is_stack_file(text: str) -> bool:
    """Whether it is YAML with a top-level `config` that holds our settings. A pool's YAML has a `config` too."""
    is_gclouds = re.search(r"(?m)^(name|nodePools|selfLink):|^- ", text)
    setting = re.search(r"(?m)gke-zero:|^ +([-\w.]+:)?location:", text)  # With any prefix, or none.
    return not (is_gclouds or text.lstrip().startswith("[")) and bool(setting)


def pools_of_the_stack_in(folder: Path, snapshot: Snapshot) -> list[DescribedPool]:
    """The pools at zero of the stack file that best fits the cluster. Where two fit and differ, only their names."""
    files = stack_files_in(folder)
    if not files or not _may_have_our_pools_at_zero(snapshot):
        return []
    from ...plan.stack import plan_stack_file  # It loads pydantic.

    fits: dict[str, tuple[_Score, list[Pool]]] = {}
    for file in files:
        try:
            plan = plan_stack_file(file)
        except InputError:  # Nobody asked for this file, and `gke-zero check` reports on it.
            continue
        if _is_about(plan, snapshot):
            fits[file.name] = _pools_at_zero(plan, snapshot)
    best = max((score for score, _ in fits.values()), default=None)
    tied = {name: pools for name, (score, pools) in fits.items() if score == best}
    first = next(iter(tied.values()), [])
    found_in = " or ".join(tied)
    described = []
    for pool in first:
        if all(pool in others for others in tied.values()):
            described.append(DescribedPool(pool, found_in=found_in))
        elif groups_from_status(snapshot) is not None:
            described.append(DescribedPool(Pool(pool.name, machine_type=""), found_in=found_in))
    return described


def _may_have_our_pools_at_zero(snapshot: Snapshot) -> bool:
    """Whether a stack file could add anything. Most runs then skip the time that planning takes."""
    groups = groups_from_status(snapshot)
    if groups is not None:
        return any(not group.nodes for group in groups)
    waiting = [pod for pod in snapshot.pods if not pod.spec.node_name]
    labels = (*(node.metadata.labels for node in snapshot.nodes), *(pod.spec.node_selector for pod in waiting))
    return bool(waiting) and any(POOL_LABEL in each for each in labels)


def _is_about(plan: Plan, snapshot: Snapshot) -> bool:
    """Whether the cluster is in the stack's region, and has its name, or else a pool of ours."""
    nodes = snapshot.nodes
    if any(region_of(zone_of(node)) != region_of(plan.location) for node in nodes):
        return False
    if plan.cluster_name:
        return may_be_cluster(plan.cluster_name, nodes)
    return any(POOL_LABEL in node.metadata.labels for node in nodes)


def _pools_at_zero(plan: Plan, snapshot: Snapshot) -> tuple[_Score, list[Pool]]:
    """How well the stack's pools match the cluster's, and those of them that exist and have no node."""
    pools, running = plan.all_pools, {pool_of(node) for node in snapshot.nodes}
    groups = groups_from_status(snapshot, [KnownPool(pool.name, pool.gke_name) for pool in pools])
    if groups is None:
        named = sum(pool.name in running for pool in pools)
        return _Score(named), [pool for pool in pools if pool.name not in running]
    present = running | {group.pool for group in groups}
    named = sum(1 if pool.name in present else -1 for pool in pools)
    at_zero = [pool for pool in pools if pool.name in present - running]
    shaped = sum(
        _likeness(pool, plan.location, [each for each in groups if each.pool == pool.name]) for pool in at_zero
    )
    return _Score(named, shaped), at_zero


def _likeness(pool: Pool, location: str, groups: Sequence[Group]) -> int:
    """Whether an empty pool's groups have its zones, and its maximum. Environments often differ in no more."""
    zones = {group.zone for group in groups}
    is_regional = region_of(location) == location
    has_its_zones = zones == set(pool.zones or [location]) or (is_regional and not pool.zones and len(zones) > 1)
    return has_its_zones + all(group.max_nodes == pool.max_nodes for group in groups)
