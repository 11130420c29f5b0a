"""Works out which pools each workload wakes and at what price, or why it stays Pending. `--json` prints this."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from ...common.text import counted
from ...cost.totals import node_monthly
from ...gke.labels import DEFAULT_CLASS_LABEL, GKE_POOL_LABEL, region_of
from ...gke.prices import HOURS_A_MONTH
from ...kube.objects import Metadata, Namespace, Pod, PodDisruptionBudget
from ...pinning.pins import PinChoice, Reason, choose_pins, is_wanted
from ...pinning.room import NoRoom
from ...plan.cluster import Plan
from ...simulation.cluster_pools import POOL_LABELS, ClusterPools, DescribedPool
from ...simulation.compute_classes import admitted, why_rejected
from ...simulation.drain import is_expendable
from ...simulation.misfits import Misfit, Rule
from ..findings import Entry, Finding
from ..scale_up_findings import ScaleUpExplainer, too_low_a_priority
from .holds import Holds
from .idle_cluster import ASSUMED_SYSTEM_MACHINE, IdleCluster
from .manifests import Declared, Manifests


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


class Fits(Entry, frozen=True):
    stack: str
    findings: int
    workloads: list[Fit]
    together: list[Use]
    """The workload pools' nodes with everything running at once."""
    not_checked: list[str]


def fit(manifests: Manifests, plan: Plan, stack: str) -> Fits:
    namespaces = (each for each in manifests.others if isinstance(each, Namespace))
    defaults = plan.default_classes | {each.name: each.default_class for each in namespaces if each.default_class}
    workloads = [replace(each, pod=admitted(each.pod, defaults)) for each in manifests.workloads]
    cluster = IdleCluster(plan, manifests.others, [each.pod for each in workloads if each.pod.is_daemon])
    judge = _Judge(plan, cluster, Holds(workloads, cluster.snapshot.all(PodDisruptionBudget)))
    # One that must run beside another comes after it.
    in_turn = sorted(workloads, key=lambda each: bool(each.pod.spec.affinity.pod_affinity.required))
    pins = _pins(workloads, plan, cluster, defaults)
    pinned = set(map(id, pins.on_the_pool))
    skipped = {id(each.workload): each.text for each in pins.skipped if each.reason is not Reason.PLACED_ELSEWHERE}
    judged = {
        id(each): judge.fit(each, skipped.get(id(each.pinnable))) for each in in_turn if id(each.pinnable) not in pinned
    }
    no_room = cluster.lack_of_room(pins.on_the_pool, plan.system_selector) if pinned else None
    fits = [judged.get(id(each)) or _pinned(each, no_room) for each in workloads]
    together = judge.uses(Counter({pool: size for pool, size in cluster.sizes.items() if pool != cluster.system_pool}))
    return Fits(
        stack, sum(len(each.findings) for each in fits), fits, together, [*_not_checked(manifests, plan, cluster)]
    )


def _pins(workloads: Sequence[Declared], plan: Plan, cluster: IdleCluster, classes: Mapping[str, str]) -> PinChoice:
    """The pins that `up` would choose. `classes` has each namespace's default ComputeClass."""
    settings = plan.settings.system_workloads
    if not (settings.pin and cluster.system_nodes):
        return PinChoice()
    pinnable = (each.pinnable for each in workloads if each.pinnable and not why_rejected(each.pod))
    wanted = [each for each in pinnable if is_wanted(settings, each.metadata.namespace, each.name)]
    namespaces = [Namespace(Metadata(name, labels={DEFAULT_CLASS_LABEL: each})) for name, each in classes.items()]
    return choose_pins(wanted, cluster.system_nodes, plan.system_selector, namespaces)


def _pinned(workload: Declared, no_room: NoRoom | None) -> Fit:
    count = max(workload.most, 1)
    if no_room:
        return Fit(workload.title, count, 0, [], [Finding(no_room.message, no_room.fix, "pending")], "cannot be pinned")
    return Fit(workload.title, count, count, [], [], "is pinned to the system pool by the next `up`")


class _Judge:
    def __init__(self, plan: Plan, cluster: IdleCluster, holds: Holds) -> None:
        self._plan, self._cluster, self._holds = plan, cluster, holds
        makes_pools = plan.cluster.limits is not None
        described = [DescribedPool(pool, auto_provisioning=makes_pools) for pool in cluster.pools.values()]
        inventory = ClusterPools(cluster.snapshot, described)
        self._explainer = ScaleUpExplainer(cluster.snapshot, inventory, cluster.scheduler, datetime.now(UTC))

    def uses(self, nodes: Counter[str]) -> list[Use]:
        prices = {pool: node_monthly(self._cluster.pools[pool], region_of(self._plan.location)) for pool in nodes}
        return [
            Use(pool, nodes[pool], each and round(each * nodes[pool] / HOURS_A_MONTH, 4))
            for pool, each in prices.items()
        ]

    def fit(self, workload: Declared, why_not_pinned: str | None) -> Fit:
        pod, cluster, count = workload.pod, self._cluster, max(workload.most, 1)
        if pod.is_daemon:
            pools = dict.fromkeys(each.template.pool for each in cluster.options(pod) if _admits(each.misfits))
            return Fit(
                workload.title, 0, 0, [], [], f"wakes nothing, and runs on the nodes of {', '.join(pools) or 'no pool'}"
            )
        if rejection := why_rejected(pod):
            return Fit(workload.title, count, 0, [], [Finding(rejection, "Remove that label.", "rejected")])
        taken = cluster.run(pod, count)
        nodes = Counter(cluster.nodes[node] for node in taken)
        findings = [*self._holds.of(workload)] if nodes.keys() - {cluster.system_pool} else []
        if cluster.system_pool in nodes and not self._asks_for_the_system_pool(pod):
            findings.insert(0, self._on_the_system_pool(pod))
        note = (
            None if workload.most == workload.fewest > 0 else "at its maximum" if workload.most else "once scaled to 1"
        )
        if why_not_pinned:
            note = ", ".join(filter(None, (note, f"is not pinned: {why_not_pinned}")))
        if taken.total() < count:
            finding, is_sure = self._why_not(pod, count - taken.total(), count)
            findings, note = ([finding, *findings], note) if is_sure else (findings, finding.message)
        return Fit(workload.title, count, taken.total(), self.uses(nodes), findings, note)

    def _asks_for_the_system_pool(self, pod: Pod) -> bool:
        system = self._cluster.pools[self._cluster.system_pool]
        return any(pod.spec.node_selector.get(key) in (system.name, system.gke_name) for key in POOL_LABELS)

    def _on_the_system_pool(self, pod: Pod) -> Finding:
        others = [each for each in self._cluster.options(pod) if each.template.pool != self._cluster.system_pool]
        fix = f"Give it a placement, such as `gke-zero placement {others[0].template.pool}`. " if others else ""
        return Finding(
            "It would land on the system pool, which is sized for GKE's own pods.",
            f"{fix}If it belongs there, select that pool and count it in systemPool.reserve.",
            "system-pool",
        )

    def _why_not(self, pod: Pod, left: int, count: int) -> tuple[Finding, bool]:
        """The finding, and whether it is sure."""
        pending = (
            "It would stay Pending" if left == count else f"{counted(left, 'pod')} of {count:,} would stay Pending"
        )
        options = self._cluster.options(pod)
        answer = too_low_a_priority(pod) if is_expendable(pod) else self._explainer.explain(pod, options)
        fix = answer.fix
        if (
            named := pod.spec.node_selector.get(GKE_POOL_LABEL)
        ) in self._plan.pools and named not in self._plan.adopted:
            fix = f"GKE's name for {named} is generated. Select it as `gke-zero placement {named}` prints."
        misfits = next((each.misfits for each in options if each.template.pool == answer.pool), ())
        if answer.pool in self._plan.pools and any(each.rule in (Rule.TAINT, Rule.NODE_SELECTOR) for each in misfits):
            fix += f" `gke-zero placement {answer.pool}` prints what reaches that pool."
        message = answer.message if answer.cannot_tell and not answer.is_problem else f"{pending}. {answer.message}"
        return Finding(message, fix, "pending"), answer.is_problem


def _admits(misfits: Sequence[Misfit]) -> bool:
    """Whether a node takes a DaemonSet's pod. The node that was tried already runs one, so room does not count."""
    return all(each.rule in (Rule.RESOURCE, Rule.HOST_PORT, Rule.QUEUE) for each in misfits)


def _not_checked(manifests: Manifests, plan: Plan, cluster: IdleCluster) -> Iterator[str]:
    yield from (f"{title}, whose operator makes its pods" for title in manifests.not_judged)
    yield from (
        f"the pool {name}, whose machine type is unknown"
        for name, pool in cluster.pools.items()
        if not pool.allocatable()
    )
    if plan.pinned_to is None:
        yield f"the size of {plan.their_system_pool}, which is taken to be {ASSUMED_SYSTEM_MACHINE}"
    if plan.settings.existing:
        yield "the cluster's pools that this stack does not list"
