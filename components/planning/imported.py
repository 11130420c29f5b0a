"""The stack file that takes over a cluster's pools, from gcloud's description of the cluster."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from ..gke.labels import SYSTEM_POOL, is_named_like_a_system_pool, is_zone
from ..gke.provider_fields import field_at
from ..pool.live import from_description
from ..pool.model import Pool
from ..pool.node import node_taints, taints_against_system_pods
from ..pool.provider import from_provider
from ..settings.models import ClusterSettings
from ..settings.validation import validate
from ..text import did_you_mean, plain
from ..yaml_writer import to_yaml
from .adopted_settings import settings_for

DESCRIBE_COMMAND = "gcloud container clusters describe NAME --location LOCATION --format json"

_PROJECT = re.compile(r"projects/([-a-z0-9.:]+)/")
_LONGEST_KEY = 32


@dataclass
class Imported:
    config: dict[str, Any]
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "".join(f"# {plain(note)}\n" for note in self.notes) + to_yaml({"config": self.config})


def choose_cluster(entries: Sequence[Mapping[str, Any]], wanted: str | None, source: str) -> Mapping[str, Any]:
    """The one cluster that is meant. `wanted` is a name, or LOCATION/NAME where several have one."""
    if any("config" in entry or not isinstance(entry.get("name"), str) for entry in entries):
        what = "pools" if all("config" in entry for entry in entries) else "no cluster"
        raise InputError(f"{source} describes {what}. Give the whole cluster, from: {DESCRIBE_COMMAND}")
    full = {f"{entry.get('location') or entry.get('zone')}/{entry['name']}": entry for entry in entries}
    chosen = [key for key, entry in full.items() if wanted in (None, key, entry["name"])]
    if len(chosen) == 1:
        return full[chosen[0]]
    if not full:
        raise InputError(f"{source} lists no cluster. Check gcloud's --project.")
    if chosen:
        raise InputError(f"{source} lists several clusters. Choose one with --cluster: {plain(', '.join(chosen))}.")
    fix = did_you_mean(str(wanted), (entry["name"] for entry in entries)) or f" It has: {', '.join(full)}."
    raise InputError(f"{source} has no cluster {plain(wanted)}.{plain(fix)}")


def import_cluster(cluster: Mapping[str, Any], source: str) -> Imported:
    if field_at(cluster, "autopilot.enabled"):
        raise InputError(f"{source}: {plain(cluster['name'])} is an Autopilot cluster, whose pools Google manages.")
    try:
        imported = _imported(cluster)
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{source} is not a whole cluster: {plain(problem)[:200]}. Write it with: {DESCRIBE_COMMAND}"
        ) from None
    settings = {key.removeprefix("gke-zero:"): value for key, value in imported.config.items() if key != "gcp:project"}
    if problems := validate(ClusterSettings, settings)[1]:
        raise InputError(f"{source} is not a cluster as GKE describes one: {problems[0]}")
    return imported


def _imported(cluster: Mapping[str, Any]) -> Imported:
    location, notes = str(cluster.get("location") or cluster["zone"]), []
    zones = cluster.get("locations") or ([location] if is_zone(location) else [])
    pools: dict[str, Any] = {}
    theirs: list[Pool] = []
    names = {described["name"] for described in cluster["nodePools"]}
    for described in cluster["nodePools"]:
        live = {"nodeLocations": zones, **from_description(described)}
        pool = from_provider(live)
        if field_at(described, "autoscaling.autoprovisioned"):
            notes.append(f"Skipped {pool.gke_name}: auto-provisioning made it, and deletes it.")
        elif pool.is_made_by_us:
            notes.append(f"Skipped {pool.gke_name}: a gke-zero stack made it, and manages it.")
        else:
            key = next(each for each in _keys(pool, names) if each not in pools)
            pools[key] = settings_for(live, zones)[0]
            theirs.append(pool)
            if described.get("status") in ("ERROR", "RUNNING_WITH_ERROR"):
                notes.append(f"{pool.gke_name} is in {described['status']}, so GKE may refuse to label it.")

    system = _likely_system_pool(theirs)
    notes.append(
        f"{system.gke_name} looks like the system pool. `up` pins GKE's own pods to it, which restarts them once."
        if system
        else "No pool suits GKE's own pods, so `up` adds a small one for them."
    )
    if system and (system.spot or not system.min_nodes):
        notes.append("It can lose all its nodes. To add a small pool instead, remove existing.systemPool.")
    project = _PROJECT.search(str(cluster.get("selfLink") or field_at(cluster, "networkConfig.network")))
    if not project:
        notes.append("Set gcp:project, which the description lacks.")
    existing = {"cluster": cluster["name"], **({"systemPool": system.gke_name} if system else {})}
    config = {
        **({"gcp:project": project[1]} if project else {}),
        "gke-zero:location": location,
        "gke-zero:existing": existing,
    }
    if field_at(cluster, "autopilot.clusterPolicyConfig.noSystemMutation"):
        notes.append("The cluster's policy forbids changes to system namespaces, so pins and budgets are off.")
        config["gke-zero:systemWorkloads"] = {"pin": False, "budget": False}
    return Imported(config | {"gke-zero:pools": pools}, notes)


def _keys(pool: Pool, gke_names: set[str]) -> Iterator[str]:
    """Names for the pool in the file, best first. One that an earlier take-over gave it comes before its own."""
    name = str(pool.gke_name)
    for key in (pool.name, name):
        is_usable = re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", key) and len(key) <= _LONGEST_KEY
        if is_usable and key != SYSTEM_POOL and (key == name or key not in gke_names):
            yield key
    stem = name[: _LONGEST_KEY - 5].rstrip("-")
    yield from (key for end in ("pool", *range(2, 10_000)) if (key := f"{stem}-{end}") not in gke_names)


def _likely_system_pool(pools: Sequence[Pool]) -> Pool | None:
    def merit(pool: Pool) -> tuple[object, ...]:
        is_named_so = is_named_like_a_system_pool(str(pool.gke_name))
        return not pool.spot, pool.min_nodes > 0, pool.max_pods > 16, is_named_so, pool.min_nodes

    suitable = (pool for pool in pools if pool.max_nodes and not taints_against_system_pods(node_taints(pool)))
    return max(suitable, key=merit, default=None)
