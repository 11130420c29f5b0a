"""Writes the stack file that takes over a cluster's pools, from gcloud's description of the cluster."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...common.errors import InputError
from ...common.text import did_you_mean, plain
from ...common.yaml_writer import to_yaml
from ...gke.labels import GPU_TAINT, POOL_LABEL, SYSTEM_POOL, is_zone
from ...gke.provider_fields import field_at
from ...gke.system_workloads import Addons
from ...nodepool.credentials import credential_fields
from ...nodepool.model import Pool
from ...nodepool.node import keeps_system_pods_off, node_taints
from ...nodepool.placement import NO_AUTO_PROVISIONING_LABEL
from ...nodepool.provider import from_description, from_provider
from ...pinning.system_pool import Candidate, likely_system_pool
from ...plan.adoption.pool_settings import settings_for
from ...plan.adoption.writing import CIPHERTEXT_KEY
from ...plan.cluster import PoolSet, assumed_facts
from ...settings.models import ClusterSettings, SystemPoolSettings
from ...settings.validation import validate
from .whole_cluster import own_settings

DESCRIBE_COMMAND = "gcloud container clusters describe NAME --location LOCATION --format json"

_PROJECT = re.compile(r"projects/([-a-z0-9.:]+)/")
_POOL_DEFAULTS = "gke-zero:poolDefaults"
_LONGEST_KEY = 32


@dataclass
class Imported:
    config: dict[str, Any]
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "".join(f"# {plain(note)}\n" for note in self.notes) + to_yaml({"config": self.config})


@dataclass(frozen=True)
class _TheirPool:
    pool: Pool
    settings: dict[str, Any]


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


def import_cluster(cluster: Mapping[str, Any], source: str, *, whole: bool = False) -> Imported:
    if field_at(cluster, "autopilot.enabled"):
        raise InputError(f"{source}: {plain(cluster['name'])} is an Autopilot cluster, whose pools Google manages.")
    try:
        imported = _imported(cluster, whole)
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{source} is not a whole cluster: {plain(problem)[:200]}. Write it with: {DESCRIBE_COMMAND}"
        ) from None
    keys = (key for key in imported.config if key not in ("gcp:project", _POOL_DEFAULTS))
    settings = {key.removeprefix("gke-zero:"): imported.config[key] for key in keys}
    if problems := validate(ClusterSettings, settings)[1]:
        raise InputError(f"{source} is not a cluster as GKE describes one: {problems[0]}")
    return imported


def _imported(cluster: Mapping[str, Any], whole: bool) -> Imported:
    location, notes = str(cluster.get("location") or cluster["zone"]), []
    zones = cluster.get("locations") or ([location] if is_zone(location) else [])
    theirs: list[_TheirPool] = []
    every: list[Pool] = []
    # GKE leaves out an empty list.
    descriptions = cluster.get("nodePools", []) if "currentMasterVersion" in cluster else cluster["nodePools"]
    for described in descriptions:
        live = {"nodeLocations": zones, **from_description(described)}
        pool = from_provider(live)
        every.append(pool)
        if field_at(described, "autoscaling.autoprovisioned"):
            notes.append(f"Skipped {pool.gke_name}: auto-provisioning made it, and deletes it.")
        elif pool.is_made_by_us:
            notes.append(f"Skipped {pool.gke_name}: a gke-zero stack made it, and manages it.")
        else:
            theirs.append(_TheirPool(pool, settings_for(live, zones)[0]))
            notes += _left_out(pool, live)
            if pool.gpu and GPU_TAINT not in pool.taints:
                notes.append(f"{pool.gke_name} lacks the taint {GPU_TAINT}, so pods with no GPU can hold its nodes.")
            if described.get("status") in ("ERROR", "RUNNING_WITH_ERROR"):
                notes.append(f"{pool.gke_name} is in {described['status']}, so GKE may refuse to label it.")

    system = _system_pool(theirs, every, location, Addons(calico=field_at(cluster, "networkPolicy.enabled") is True))
    notes += _system_pool_notes(system.pool if system else None)
    project = _PROJECT.search(str(cluster.get("selfLink") or field_at(cluster, "networkConfig.network")))
    if not project:
        notes.append("Set gcp:project, which the description lacks.")
    own, about_it = own_settings(cluster, location, project and project[1]) if whole else ({}, [])
    config: dict[str, Any] = {
        **({"gcp:project": project[1]} if project else {}),
        "gke-zero:location": location,
        "gke-zero:existing": {"cluster": cluster["name"], **({"whole": True} if whole else {})},
        **{f"gke-zero:{key}": value for key, value in own.items()},
        **({"gke-zero:systemPool": system.settings} if system else {}),
    }
    if field_at(cluster, "autopilot.clusterPolicyConfig.noSystemMutation"):
        notes.append("The cluster's policy forbids changes to system namespaces, so pins and PDBs are off.")
        config["gke-zero:systemWorkloads"] = {"pin": False, "budget": False}
    if field_at(cluster, "autoscaling.enableNodeAutoprovisioning") and not whole:
        notes.append("The cluster has auto-provisioning. The label in poolDefaults keeps a new pool's pods on it.")
        config[_POOL_DEFAULTS] = {"labels": {NO_AUTO_PROVISIONING_LABEL: "true"}}
    names = {described["name"] for described in descriptions}
    pools: dict[str, Any] = {}
    for each in theirs:
        if each is not system:
            pools[next(key for key in _keys(each.pool, names) if key not in pools)] = each.settings
    return Imported(config | {"gke-zero:pools": pools}, [*about_it, *notes])


def _left_out(pool: Pool, live: Mapping[str, Any]) -> Iterator[str]:
    left_out = f"Left out of {pool.gke_name}, and kept on the pool"
    if fields := credential_fields(live):
        yield f"{left_out}: {' and '.join(fields)}, which may hold credentials."
    if CIPHERTEXT_KEY in pool.labels or CIPHERTEXT_KEY in pool.resource_labels:
        yield f"{left_out}: the label {CIPHERTEXT_KEY}, a key that Pulumi reserves."


def _system_pool_notes(pool: Pool | None) -> Iterator[str]:
    if pool is None:
        yield "No pool suits GKE's own pods and is sure to have a node, so `up` adds a small one."
        return
    yield f"{pool.gke_name} looks like the system pool. `up` pins GKE's own pods to it, which restarts them once."
    if pool.spot or not pool.min_nodes:
        yield "It can lose all its nodes. To add a small pool instead, move it from systemPool to an entry of pools."


def _keys(pool: Pool, gke_names: set[str]) -> Iterator[str]:
    """Names for the pool in the file, best first. One that an earlier take-over gave it comes before its own."""
    name = str(pool.gke_name)
    for key in (pool.name, name):
        is_usable = re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", key) and len(key) <= _LONGEST_KEY
        if is_usable and key != SYSTEM_POOL and (key == name or key not in gke_names):
            yield key
    stem = name[: _LONGEST_KEY - 5].rstrip("-")
    yield from (key for end in ("pool", *range(2, 10_000)) if (key := f"{stem}-{end}") not in gke_names)


def _system_pool(
    theirs: Sequence[_TheirPool], every: Sequence[Pool], location: str, addons: Addons
) -> _TheirPool | None:
    """The pool to write as `systemPool`. `every` has the skipped pools too."""
    hosts = [pool for pool in every if pool.max_nodes and not keeps_system_pods_off(node_taints(pool))]
    # A description gives no pool's present size. But kube-dns keeps a node in the only pool open to it.
    with_a_node = (each for each in theirs if each.pool.min_nodes or hosts == [each.pool])
    usable = {each.pool.gke_name: each for each in with_a_node if _passes_check(each.settings, location)}
    candidates = [
        Candidate(pool, pool.gke_name in usable, pool.labels.get(POOL_LABEL) == SYSTEM_POOL) for pool in every
    ]
    chosen = likely_system_pool(candidates, addons)
    return usable[chosen.pool.gke_name] if chosen else None


def _passes_check(written: Mapping[str, Any], location: str) -> bool:
    """Whether `check` takes these settings as `systemPool`. It has fewer settings than a pool, and stricter checks."""
    settings, problems = validate(SystemPoolSettings, written)
    if settings is None or problems:
        return False
    plan = PoolSet(location, assumed_facts(location))
    plan.add_system_pool(settings, (), ())
    return not plan.problems
