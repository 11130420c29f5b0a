"""Works out which pools each workload wakes and at what price, or why it stays Pending. `--json` prints this."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from ...cost.totals import node_monthly
from ...gke.labels import DEFAULT_CLASS_LABEL, region_of
from ...gke.prices import HOURS_A_MONTH
from ...kube.objects import Metadata, Namespace, Object, PodDisruptionBudget
from ...pinning.pins import PinChoice, Reason, choose_pins, is_wanted
from ...pinning.room import NoRoom
from ...plan.cluster import Plan
from ..findings import Entry, Finding
from .admission import Admission
from .daemon_sets import daemon_set_coverage
from .holds import Holds
from .idle_cluster import ASSUMED_SYSTEM_MACHINE, IdleCluster, Landing
from .pending import missing_target, why_pending
from .system_pool import AddOns, add_ons
from .workloads import Declared, NotJudged, Workloads


class Use(Entry, frozen=True):
    pool: str
    nodes: int
    hourly: float | None
    """For all those nodes, which other workloads may share."""


class Fit(Entry, frozen=True):
    workload: str
    pods: int
    placed: int
    uses: list[Use]
    findings: list[Finding]
    note: str | None = None
    cannot_tell: bool = False


class Fits(Entry, frozen=True):
    stack: str
    findings: int
    workloads: list[Fit]
    together: list[Use]
    """The workload pools' nodes with everything running at once."""
    not_judged: list[NotJudged]
    not_checked: list[str]


def fit(given: Workloads, policies: Sequence[Object], plan: Plan, stack: str, ignored: Collection[str]) -> Fits:
    """`ignored` has kinds, in lower case, that do not count where they cannot be judged."""
    admission = Admission(policies, plan.default_classes)
    workloads = [replace(each, pod=admission.admit(each.pod)) for each in given.declared]
    refusals = {each: found for each in workloads if (found := admission.refusal(each.pod))}
    created = [each for each in workloads if each not in refusals]
    daemons = [each.pod for each in created if each.pod.is_daemon]
    cluster = IdleCluster(plan, policies, daemons)

    pins = _pins(created, plan, cluster, admission.default_classes)
    pinned = set(map(id, pins.on_the_pool))
    skipped = {id(each.workload): each.text for each in pins.skipped if each.reason is not Reason.PLACED_ELSEWHERE}
    landings = cluster.run([each for each in created if not each.pod.is_daemon and id(each.pinnable) not in pinned])
    no_room = cluster.lack_of_room(pins.on_the_pool, plan.system_selector) if pinned else None
    judge = _Judge(plan, cluster, landings, add_ons(plan, policies, daemons, cluster, landings), workloads)

    def judged(each: Declared) -> Fit:
        if refusal := refusals.get(each) or (each.pod.is_daemon and missing_target(each.pod, plan, cluster)):
            return Fit(each.title, each.count, 0, [], [refusal])
        if each.pod.is_daemon:
            return Fit(each.title, 0, 0, [], *daemon_set_coverage(each.pod, cluster, judge.working))
        return judge.fit(each, skipped.get(id(each.pinnable))) if each in landings else _pinned(each, no_room)

    fits = [*map(judged, workloads)]
    together = judge.uses({pool: size for pool, size in cluster.sizes.items() if pool != cluster.system_pool})
    not_checked = [
        *(f"{each.object}, as its kind is ignored" for each in given.not_judged if each.kind.lower() in ignored),
        *dict.fromkeys(
            f"the PriorityClass {each.pod.spec.priority_class_name}, which must exist and is not in the input"
            for each in created
            if not admission.knows_the_priority_of(each.pod)
        ),
        *_not_checked(plan, cluster),
    ]
    not_judged = [each for each in given.not_judged if each.kind.lower() not in ignored]
    return Fits(stack, sum(len(each.findings) for each in fits), fits, together, not_judged, not_checked)


def _pins(workloads: Sequence[Declared], plan: Plan, cluster: IdleCluster, classes: Mapping[str, str]) -> PinChoice:
    """The pins that `up` would choose. `classes` has each namespace's default ComputeClass."""
    settings = plan.settings.system_workloads
    if not (settings.pin and cluster.system_nodes):
        return PinChoice()
    pinnable = (each.pinnable for each in workloads if each.pinnable)
    wanted = [each for each in pinnable if is_wanted(settings, each.metadata.namespace, each.name)]
    namespaces = [Namespace(Metadata(name, labels={DEFAULT_CLASS_LABEL: each})) for name, each in classes.items()]
    return choose_pins(wanted, cluster.system_nodes, plan.system_selector, namespaces)


def _pinned(workload: Declared, no_room: NoRoom | None) -> Fit:
    count = workload.count
    if no_room:
        return Fit(workload.title, count, 0, [], [Finding(no_room.message, no_room.fix, "pending")], "cannot be pinned")
    return Fit(workload.title, count, count, [], [], "is pinned to the system pool by the next `up`")


class _Judge:
    """Judges the workloads that were run on the cluster."""

    def __init__(
        self,
        plan: Plan,
        cluster: IdleCluster,
        landings: Mapping[Declared, Landing],
        on_system_pool: AddOns,
        workloads: Sequence[Declared],
    ) -> None:
        self._cluster, self._landings, self._add_ons = cluster, landings, on_system_pool
        self._holds = Holds(workloads, cluster.snapshot.all(PodDisruptionBudget))
        self._monthly = {name: node_monthly(cluster.pools[name], region_of(plan.location)) for name in cluster.sizes}
        left = {each: each.count - at.pods.total() for each, at in landings.items() if each not in on_system_pool.held}
        self._pending = why_pending({each: count for each, count in left.items() if count}, plan, cluster)
        self.working = {pool: each.title for each, at in reversed([*landings.items()]) for pool in at.pods}
        """The pools on which some workload runs, each with the first."""

    def uses(self, nodes: Mapping[str, int]) -> list[Use]:
        hourly = {
            pool: (each := self._monthly[pool]) and round(each * nodes[pool] / HOURS_A_MONTH, 4) for pool in nodes
        }
        return [Use(pool, count, hourly[pool]) for pool, count in nodes.items()]

    def fit(self, workload: Declared, why_not_pinned: str | None) -> Fit:
        landing = self._landings[workload]
        findings = [*self._holds.of(workload)] if landing.pods.keys() - {self._cluster.system_pool} else []
        if self._add_ons.finding and workload is self._add_ons.first:
            findings.insert(0, self._add_ons.finding)
        notes = [_size_note(workload) if landing.pods else None, why_not_pinned and f"is not pinned: {why_not_pinned}"]
        finding, is_sure = self._pending.get(workload, (None, True))
        if finding and is_sure:
            findings.insert(0, finding)
        elif finding:
            notes.append(finding.message)
        elif waiting := workload.count - landing.pods.total():
            notes.append(f"{waiting:,} of {workload.count:,} find the system pool full")
        uses = self.uses(Counter({pool: len(nodes) for pool, nodes in landing.nodes.items()}))
        note = ", ".join(filter(None, notes)) or None
        return Fit(workload.title, workload.count, landing.pods.total(), uses, findings, note, not is_sure)


def _size_note(workload: Declared) -> str | None:
    if workload.most is None:
        return "and more as it scales, since it has no maximum"
    if workload.most == 0:
        return "once scaled to 1"
    return "when scaled to its maximum" if workload.most != workload.fewest else None


def _not_checked(plan: Plan, cluster: IdleCluster) -> Iterator[str]:
    yield from (f"the pool {name}, whose machine type is unknown" for name, own in cluster.templates.items() if not own)
    if plan.pinned_to is None:
        yield f"the size of {plan.their_system_pool}, which is taken to be {ASSUMED_SYSTEM_MACHINE}"
    if plan.settings.existing:
        yield "the cluster's pools that this stack does not list"
