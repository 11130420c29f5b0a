"""Which machine types a plan needs in which zones, and what to say where a zone lacks one."""

from collections import defaultdict
from collections.abc import Container, Iterator

from ..gke.machines import machine
from ..nodepool.model import Pool
from .cluster import PoolSet


def types_by_zone(plan: PoolSet) -> dict[str, list[str]]:
    """The machine types that each zone must offer. A pool whose zones GKE chooses is left out."""
    needed: dict[str, set[str]] = defaultdict(set)
    for planned in plan.planned.values():
        for zone in planned.spec.zones:
            needed[zone].add(_listed_as(planned.spec))
    return {zone: sorted(types) for zone, types in sorted(needed.items())}


def unoffered(plan: PoolSet, zone: str, offered: Container[str]) -> Iterator[str]:
    for pool in (planned.spec for planned in plan.planned.values()):
        if zone in pool.zones and _listed_as(pool) not in offered:
            yield (
                f"Pool {pool.name}: {zone} does not offer {pool.machine_type}, so GKE will refuse the pool. For zones "
                f"that do, run: gcloud compute machine-types list --filter name={_listed_as(pool)}"
            )


def _listed_as(pool: Pool) -> str:
    """The type to look for in Google's list, which has no custom ones. A zone has those if it has their family."""
    known = machine(pool.machine_type)
    return f"{known.family}-standard-4" if known and known.custom else pool.machine_type
