"""Reads a live cluster, and chooses its pins and PDBs. It changes nothing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from ..common.errors import ClusterError
from ..gke.system_workloads import DNS, SYSTEM_NAMESPACE, Addons, SystemWorkload, system_workloads
from ..kube import reads
from ..kube.client import Client
from ..kube.objects import Namespace, Node, PodDisruptionBudget, Workload
from ..kube.waiting import polls
from ..settings.models import SystemWorkloadsSettings
from .annotation import is_healthy, record_of
from .claims import Holder, holders_without_a_claim, read_holders
from .pdbs import PlannedPdb, choose_pdbs
from .pins import PinChoice, PlannedPin, choose_pins, is_wanted
from .room import lack_of_room

_NEW_FOR = timedelta(minutes=30)
_QUIET_WHEN_COMPLETE = 5.0
_QUIET_WHEN_INCOMPLETE = 60.0  # Some clusters never get every add-on that we expect.
_QUIET_WHEN_UNHEALTHY = 10.0  # A new node scales kube-dns up, and its new pod takes a moment.


@dataclass(frozen=True)
class ClusterSnapshot:
    """A cluster's system workloads, their namespaces, and which stack pins each namespace."""

    client: Client
    workloads: list[Workload]
    namespaces: dict[str, Namespace]
    holders: dict[str, Holder]

    @property
    def identity(self) -> str:
        return self.namespaces[SYSTEM_NAMESPACE].metadata.uid


@dataclass(frozen=True)
class SystemPoolFacts:
    selector: Mapping[str, str]  # Empty while a preview does not know it.
    max_nodes: int | None = None
    nodes_to_come: Sequence[Node] = ()  # In a preview, those of a pool that is yet to be made.


@dataclass
class Discovery:
    cluster: str | None = None  # The UID of kube-system, once it exists.
    namespaces: list[str] = field(default_factory=list)  # Those that are ours to change.
    pinned_namespaces: list[str] = field(default_factory=list)
    pins: list[PlannedPin] = field(default_factory=list)
    pdbs: list[PlannedPdb] = field(default_factory=list)
    live_pdbs: list[PodDisruptionBudget] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    refusal: str | None = None


def wanted_namespaces(settings: SystemWorkloadsSettings) -> list[str]:
    """The namespaces in which the settings ask for a pin or a PDB."""
    return sorted(
        {each for each in settings.namespaces if settings.pin or (settings.budget and each == SYSTEM_NAMESPACE)}
    )


def expect(settings: SystemWorkloadsSettings, addons: Addons) -> Discovery:
    """The pins and PDBs to show in the preview of a cluster that does not exist yet."""
    expected = _expected(settings, addons)
    with_pdbs = [each for each in expected if each.namespace == SYSTEM_NAMESPACE and settings.budget]
    return Discovery(
        namespaces=wanted_namespaces(settings),
        pinned_namespaces=wanted_namespaces(settings) if settings.pin else [],
        pins=[PlannedPin(each.kind, each.namespace, each.name) for each in expected if settings.pin],
        pdbs=[PlannedPdb(each.name, None) for each in with_pdbs],
    )


def settle(client: Client, settings: SystemWorkloadsSettings, addons: Addons) -> list[Workload]:
    """Waits until the system workloads have stopped appearing and starting, and returns them."""
    timeout = settings.timeout_minutes * 60
    namespaces = [SYSTEM_NAMESPACE, *settings.namespaces]
    seen, changed_at = None, 0.0
    for waited in polls(timeout):
        workloads = reads.read_workloads(client, namespaces)
        if (state := {(each.key, is_healthy(each)) for each in workloads}) != seen:
            seen, changed_at = state, waited
        now = datetime.now(UTC)
        if has_settled(workloads, _expected(settings, addons), waited - changed_at, now):
            break
    if _is_new_cluster(workloads, now) and not _dns_is_ready(workloads):
        raise ClusterError(
            f"kube-dns had no Ready pod after {timeout:.0f} s, so nothing was pinned. See why with "
            "`kubectl -n kube-system get events`, then run `pulumi up` again."
        )
    return workloads


def _is_new_cluster(workloads: Sequence[Workload], now: datetime) -> bool:
    born = min((each.metadata.creation_timestamp or now for each in workloads), default=now)
    return now - born < _NEW_FOR and not any(map(record_of, workloads))


def _dns_is_ready(workloads: Iterable[Workload]) -> bool:
    return any(
        each.key == f"{SYSTEM_NAMESPACE}/{DNS}" and (each.status.available_replicas or not each.spec.replicas)
        for each in workloads
    )


def has_settled(
    workloads: Sequence[Workload], expected: Iterable[SystemWorkload], unchanged_for: float, now: datetime
) -> bool:
    """Whether pinning can start.

    `unchanged_for` is how many seconds we have watched the workloads and their health stay the same.
    """
    healthy = all(is_healthy(each) or record_of(each) for each in workloads)
    if not _is_new_cluster(workloads, now):
        return healthy or unchanged_for >= _QUIET_WHEN_UNHEALTHY
    if not _dns_is_ready(workloads):
        return False
    names = {each.key.partition("-v")[0] if "metrics-server" in each.name else each.key for each in workloads}
    if healthy and all(f"{each.namespace}/{each.name}" in names for each in expected if each.replicas):
        newest = max(each.metadata.creation_timestamp or now for each in workloads)
        return max(unchanged_for, (now - newest).total_seconds()) >= _QUIET_WHEN_COMPLETE
    return unchanged_for >= _QUIET_WHEN_INCOMPLETE


def look(client: Client, settings: SystemWorkloadsSettings, workloads: list[Workload], stack: str) -> ClusterSnapshot:
    holders = read_holders(client)
    if SYSTEM_NAMESPACE in settings.namespaces and SYSTEM_NAMESPACE not in holders:
        holders = holders_without_a_claim(reads.read_pdbs(client), stack) | holders
    return ClusterSnapshot(client, workloads, reads.read_namespaces(client, settings.namespaces), holders)


def discover(
    cluster: ClusterSnapshot,
    settings: SystemWorkloadsSettings,
    pool: SystemPoolFacts,
    is_ours: Callable[[PodDisruptionBudget], bool],
) -> Discovery:
    """Chooses a live cluster's pins and PDBs. `settings` name only the namespaces that no other stack pins."""
    found = Discovery(cluster.identity, wanted_namespaces(settings))
    if settings.pin and found.namespaces:
        _discover_pins(found, cluster, settings, pool)
    if settings.budget and SYSTEM_NAMESPACE in found.namespaces:
        namespace = reads.read_pdbs_and_pods(cluster.client)
        in_kube_system = [each for each in cluster.workloads if each.metadata.namespace == SYSTEM_NAMESPACE]
        pdbs = choose_pdbs(
            in_kube_system, lambda each: is_wanted(settings, SYSTEM_NAMESPACE, each.name), namespace, is_ours
        )
        found.pdbs, found.live_pdbs = pdbs.pdbs, namespace.all(PodDisruptionBudget)
        found.warnings += pdbs.warnings
    return found


def plan_pins(
    cluster: ClusterSnapshot,
    settings: SystemWorkloadsSettings,
    namespaces: Sequence[str],
    nodes: Sequence[Node],
    selector: Mapping[str, str],
) -> tuple[list[str], PinChoice]:
    """Chooses the pins in `namespaces`, and also returns those where pins can work. `nodes` are the system pool's."""
    listed = (each for each in cluster.workloads if each.metadata.namespace in namespaces)
    wanted = [each for each in listed if is_wanted(settings, each.metadata.namespace, each.name)]
    live = [cluster.namespaces[name] for name in namespaces if name in cluster.namespaces]
    choice = choose_pins(wanted, nodes, selector, live)
    return [name for name in namespaces if name not in choice.skipped_namespaces], choice


def _discover_pins(
    found: Discovery, cluster: ClusterSnapshot, settings: SystemWorkloadsSettings, pool: SystemPoolFacts
) -> None:
    live = reads.read_nodes(cluster.client, pool.selector) if pool.selector else []
    nodes = live or pool.nodes_to_come
    found.pinned_namespaces, pins = plan_pins(cluster, settings, found.namespaces, nodes, pool.selector)
    found.pins, found.refusal = pins.pins, pins.refusal
    found.warnings += pins.warnings
    if pins.moves_pods and live and not pins.refusal:
        no_room = lack_of_room(pins.on_the_pool, reads.read_pool(cluster.client, live), pool.selector, pool.max_nodes)
        found.refusal = " ".join(no_room) if no_room else None


def _expected(settings: SystemWorkloadsSettings, addons: Addons) -> list[SystemWorkload]:
    return [each for each in system_workloads(addons) if is_wanted(settings, each.namespace, each.name)]
