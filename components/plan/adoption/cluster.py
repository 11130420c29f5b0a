"""Plans a cluster that the user already has: what to send so that only their edits change it, and what to refuse."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from ...gke.described_cluster import cluster_from_lookup
from ...gke.provider_fields import field_at, is_within, nested
from ...gke.replacement import replaces
from ...gke.safeguards import AUTHORIZED, CIDR_BLOCKS, IP_ENDPOINT
from ...gke.versions import parse_version
from ...nodepool.cluster import ClusterFacts
from ...nodepool.credentials import may_hold_a_credential
from ...nodepool.leaves import Leaves
from ...nodepool.ownership import setting_for
from ...settings.models import ClusterSettings
from ...settings.problems import Problem
from ..hardening import OWN_KEY, is_own_key
from ..overrides import without_outputs
from ..pool_inputs import NODE_SCOPES, SHIELDED, Takeover
from .cluster_leaves import (
    OF_NEW_POOLS,
    WINDOWS,
    beyond_the_provider,
    empty_blocks,
    is_gkes_default,
    is_left_to_gke,
    live_leaves,
)
from .cluster_settings import cluster_settings_for, declared_cluster
from .comparison import Comparison, with_changes

_LABELS, _KEY = "resourceLabels", "databaseEncryption.keyName"
_ENDPOINTS = ("controlPlaneEndpointsConfig", "privateClusterConfig.enablePrivateEndpoint")
_WITH_A_DEFAULT = ("diskSize", "diskType", "imageType", "serviceAccount")
# The provider gives these a default that it does not read back as equal to GKE's empty value.
_DEFAULTED = (
    "dnsConfig.clusterDns",
    f"{OF_NEW_POOLS}.upgradeSettings.blueGreenSettings.standardRolloutPolicy.batchSoakDuration",
)
_OUTPUTS = ("location", "nodeLocations", "nodePools")  # What pools need to know, beside the fields that are sent.


@dataclass(frozen=True)
class AdoptedCluster:
    inputs: dict[str, Any]  # All but its name and place.
    after: dict[str, Any]  # Every field, as the update leaves it.
    takeover: Takeover
    changed: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()

    @property
    def changes_endpoints(self) -> bool:
        return any(is_within(path, _ENDPOINTS) for path in self.changed)


def plan_adopted_cluster(settings: ClusterSettings, found: ClusterFacts | None) -> AdoptedCluster:
    """Until the cluster has been looked up, the plan holds only what the settings say."""
    if found is None:
        fields = nested(declared_cluster(settings, {}))
        known = {"location": settings.location, "minMasterVersion": settings.version}
        return AdoptedCluster(fields, without_outputs(fields) | known, Takeover(""))

    live = cluster_from_lookup(found.fields)
    comparison = _compared(settings, live)
    current, declared = comparison.current, comparison.declared
    changes = _completed(comparison, settings.node_service_account or found.node_service_account)
    # To a block that is sent, the provider adds its own defaults. That would be a write.
    unsent = [OF_NEW_POOLS] if not all(f"{OF_NEW_POOLS}.{name}" in current for name in _WITH_A_DEFAULT) else []
    said = [*(path for path in declared if not is_within(path, unsent)), *changes]
    sent = {path: value for path, value in current.items() if not is_left_to_gke(path, said)}
    sent = with_changes(sent, changes)
    # The provider owns only the labels that it is sent, and leaves the rest.
    sent[_LABELS] = settings.resource_labels or None
    sent["minMasterVersion"] = settings.version

    running = str(found.addons.version)
    upgrades = bool(settings.version) and _is_an_upgrade(running, str(settings.version))
    first = comparison.refusals(comparison.changes)
    if settings.hardened:
        without = _compared(settings.model_copy(update={"hardened": False}), live)
        if without.changes != comparison.changes:
            first = (*without.refusals(without.changes), Problem(("hardened",), _not_yet(comparison.name, "change it")))
    takeover = Takeover(
        comparison.name,
        refusals=(*first, *([Problem(("version",), _not_yet(comparison.name, "upgrade it"))] if upgrades else [])),
        problems=(*comparison.replacements(), *_skipped_versions(running, settings.version)),
        warnings=tuple(_warnings(comparison)),
    )
    after = nested(with_changes(current, changes)) | {key: found.fields.get(key) for key in _OUTPUTS}
    after["masterVersion"] = settings.version if upgrades else running
    inputs = nested({path: value for path, value in sent.items() if value is not None})
    defaulted = [path for path in _DEFAULTED if field_at(inputs, path.rpartition(".")[0])]
    empty = [
        block for block in empty_blocks(found.fields, sent) if not any(is_within(path, [block]) for path in changes)
    ]
    unsendable = [path for path in (*beyond_the_provider(live), *empty) if not is_left_to_gke(path, sent)]
    ignored = (path for path in (*defaulted, *unsendable) if path not in sent)
    return AdoptedCluster(inputs, without_outputs(after), takeover, tuple(changes), ("initialNodeCount", *ignored))


def _compared(settings: ClusterSettings, live: Mapping[str, Any]) -> Comparison:
    current = live_leaves(live)
    as_written, as_it_is = cluster_settings_for(live)
    baseline, declared = declared_cluster(as_it_is, live), declared_cluster(settings, live)
    if declared.get(_KEY) is OWN_KEY and is_own_key(current.get(_KEY)):
        declared[_KEY] = current[_KEY]
    current[_LABELS] = baseline.get(_LABELS, {})  # Google's own labels are not compared.

    def stays(path: str) -> bool:
        is_enforcement = setting_for("cluster", path) == "networkPolicy" and "datapathProvider" not in declared
        if is_within(path, ["privateClusterConfig"]):  # No omission gives nodes or the control plane a public address.
            return True
        return is_enforcement or is_left_to_gke(path, declared) or replaces("cluster", path, current.get(path), None)

    return Comparison("cluster", live["name"], current, as_written, baseline, declared, stays)


def _completed(comparison: Comparison, node_service_account: object) -> Leaves:
    """The changes, with what they bring along."""
    changes, current, declared = dict(comparison.changes), comparison.current, comparison.declared
    if any(is_within(path, WINDOWS) for path in changes):  # `maintenance` may stand for a window of another form.
        changes |= {path: declared.get(path) for path in {**current, **declared} if is_within(path, WINDOWS)}
    if isinstance(changes.get(CIDR_BLOCKS), list):  # A range that stays keeps its display name.
        named = {each["cidrBlock"]: each for each in current.get(CIDR_BLOCKS, ())}
        changes[CIDR_BLOCKS] = [named.get(each["cidrBlock"], each) for each in changes[CIDR_BLOCKS]]
    if changes.get("clusterAutoscaling.enabled") is True:
        safer: dict[str, Any] = {f"shieldedInstanceConfig.{name}": value for name, value in SHIELDED.items()}
        if node_service_account:
            safer |= {"serviceAccount": node_service_account, "oauthScopes": NODE_SCOPES}
        for path, value in ((f"{OF_NEW_POOLS}.{name}", value) for name, value in safer.items()):
            if path not in declared and (path not in current or is_gkes_default(path, current[path])):
                changes[path] = value
    return changes


def _not_yet(name: str, harm: str) -> str:
    return f"{name} differs here, so taking it over would {harm}. Remove it, and add it after `up`."


def _is_an_upgrade(running: str, wanted: str) -> bool:
    """As the provider compares them: to it, 1.35 is 1.35.0, which comes after every 1.35.0-gke."""
    numbers = parse_version(wanted)
    return parse_version(running) < (*numbers, *(0, inf)[len(numbers) - 2 :])


def _skipped_versions(running: str, wanted: str | None) -> Iterator[Problem]:
    now, then = parse_version(running), parse_version(wanted)
    if now and then and then[1] > now[1] + 1:
        message = f"the control plane runs {running}, and GKE upgrades it one minor version at a time."
        yield Problem(("version",), f"{message} Use 1.{now[1] + 1} first.")


def _warnings(comparison: Comparison) -> Iterator[Problem]:
    current, declared = comparison.current, comparison.declared
    stay = [
        path
        for path, value in comparison.baseline.items()
        if path not in declared
        and path not in comparison.changes
        and not (is_within(path, [OF_NEW_POOLS]) or may_hold_a_credential(path, value))
        and not replaces("cluster", path, value, None)
        and (setting_for("cluster", path) != "networkPolicy" or comparison.as_written["networkPolicy"] == "calico")
    ]
    for where, fix in dict.fromkeys(comparison.how_to_write(path, comparison.baseline[path]) for path in stay):
        yield Problem(
            where, f"{comparison.name} keeps what it has here. {fix} to say so, or another value to change it."
        )
    is_open = declared.get(IP_ENDPOINT, current.get(IP_ENDPOINT)) is not False
    if (
        comparison.changes.get(CIDR_BLOCKS) == []
        and is_open
        and not current.get(f"{AUTHORIZED}.gcpPublicCidrsAccessEnabled")
    ):
        yield Problem(("authorizedNetworks",), "with no range left, no outside address can reach the IP endpoint.")
