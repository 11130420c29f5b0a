"""Pools as `gcloud container node-pools list --format json` describes them."""

from dataclasses import replace
from typing import Any

import msgspec

from ..errors import InputError
from ..gke.labels import GKE_POOL_LABEL
from ..gke.pools import PoolSpec
from ..kube.selectors import Part
from ..text import plain
from .inventory import DescribedPool

POOLS_COMMAND = "gcloud container node-pools list --cluster CLUSTER --location LOCATION --format json"


class _Taint(Part, frozen=True):
    key: str
    effect: str
    value: str = ""


class _Config(Part, frozen=True):
    machine_type: str
    labels: dict[str, str] | None = None
    taints: tuple[_Taint, ...] = ()


class _Pool(Part, frozen=True):
    """The fields whose type must be right before `PoolSpec` reads them."""

    name: str
    config: _Config
    locations: tuple[str, ...] = ()
    version: str = ""


def pools_from_gcloud(name: str, text: str) -> list[DescribedPool]:
    """Also takes what `clusters describe` and `node-pools describe` print as JSON."""
    try:
        found: Any = msgspec.json.decode(text)
        entries = found.get("nodePools", [found]) if isinstance(found, dict) else found
        msgspec.convert(entries, list[_Pool])
        return [_described(entry) for entry in entries]
    except (msgspec.DecodeError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{plain(name)} is not a list of node pools: {plain(problem)}. "
            f"Give a stack file, or write the list with:\n  {POOLS_COMMAND} > pools.json"
        ) from None


def _described(entry: dict[str, Any]) -> DescribedPool:
    spec = PoolSpec.from_api(entry)
    # A pool that we made goes by the name in our label, yet its nodes also carry GKE's name for it.
    spec = replace(spec, labels={**spec.labels, GKE_POOL_LABEL: entry["name"]})
    is_per_zone = not (entry.get("autoscaling") or {}).get("totalMaxNodeCount")
    return DescribedPool(spec, is_per_zone)
