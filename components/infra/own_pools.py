"""Which of a cluster's pools are a component's own: its mark on them tells."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import pulumi

from ..nodepool.cluster import ClusterFacts, PoolOwner
from ..nodepool.model import Pool
from ..providers import pool_owner
from .interrupted import refuse_a_plain_rerun
from .names import LONGEST_GKE_NAME, google_name, short_hash, stack_name
from .outputs import after, all_known_or_none, known_or_none

_OUR_ACCOUNT = re.compile(r"[-a-z0-9]+-nodes-([0-9a-f]{6})@")


class Ownership(NamedTuple):
    mark: pulumi.Output[str]  # For the component's pools. A preview always knows it.
    cluster: pulumi.Output[ClusterFacts | None]  # With its owner. None while the cluster is yet to be made.


def own_pools(
    name: str,
    fields: pulumi.Input[Mapping[str, Any] | None],
    planned: Collection[str],
    is_named_as_ours: Callable[[Pool], bool],
    parent: pulumi.Resource,
) -> Ownership:
    """Declares the component's mark, and finds the pools that have it in the cluster that `fields` describe."""
    facts = known_or_none(fields).apply(lambda found: ClusterFacts.from_provider(found) if found else None)
    unused = facts.apply(lambda found: unused_mark(name, found.pools.values() if found else ()))
    options = pulumi.ResourceOptions(parent=parent, depends_on=after(refuse_a_plain_rerun()), ignore_changes=["mark"])
    record = pool_owner.PoolOwner(name, {"mark": unused}, options)
    mark = all_known_or_none(record.id, unused).apply(lambda marks: str(marks[0] or marks[1]))

    def with_owner(found: ClusterFacts | None, mark: str) -> ClusterFacts | None:
        return found and replace(found, owner=owner_of(mark, found.pools.values(), planned, is_named_as_ours))

    return Ownership(mark, pulumi.Output.all(facts, mark).apply(lambda both: with_owner(*both)))


def unused_mark(component: str, pools: Iterable[Pool]) -> str:
    """A mark for a new owner, which no pool has: stacks of one name in two backends must stay apart.

    It is not random, since a saved plan holds `up` to what its preview chose.
    """
    name, taken = f"{stack_name()}/{component}", {pool.owner_mark for pool in pools}
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[-56:].strip("-")
    marks = (f"{readable}-{short_hash(f'{name}/{attempt}')}".lstrip("-") for attempt in count())
    return next(mark for mark in marks if mark not in taken)


def owner_of(
    mark: str, pools: Collection[Pool], planned: Collection[str], is_named_as_ours: Callable[[Pool], bool]
) -> PoolOwner:
    """The owner with the pools that it made. `planned` has the labels of those that it is to have.

    A pool from before 1.2 has no mark until the next `up`, so `is_named_as_ours` judges it.
    """
    marked = [pool for pool in pools if pool.owner_mark == mark]
    unmarked = [
        pool
        for pool in pools
        if not pool.owner_mark
        and is_named_as_ours(pool)
        and (not marked or (pool.name in planned and all(each.name != pool.name for each in marked)))
    ]
    return PoolOwner(mark, frozenset(str(pool.gke_name) for pool in (*marked, *unmarked) if pool.is_made_by_us))


def is_named_after(resource: str, pool: Pool) -> bool:
    return (pool.gke_name or "").rpartition("-")[0] == google_name(resource, LONGEST_GKE_NAME)


def is_named_as_of_cluster(component: str, pool: Pool) -> bool:
    """Goes by the pool's name and by that of its service account, unless the user gave the account."""
    account = _OUR_ACCOUNT.match(pool.service_account or "")
    is_another_stacks = account and account[1] != short_hash(f"{stack_name()}/{component}")
    return is_named_after(f"{component}-{pool.name}", pool) and not is_another_stacks


def is_an_account_of_ours(address: str | None) -> bool:
    return bool(_OUR_ACCOUNT.match(address or ""))
