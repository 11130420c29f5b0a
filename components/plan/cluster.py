"""Everything that follows from the settings: shared by `pulumi preview` and `gke-zero check`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ..cost.totals import Cost, cluster_cost
from ..gke.labels import GKE_POOL_LABEL, POOL_LABEL, SYSTEM_POOL, is_zone, region_of
from ..gke.provider_fields import field_at, nested
from ..nodepool.cluster import ClusterFacts
from ..nodepool.limits import AUTO_PROVISIONED, most_of
from ..nodepool.model import Pool
from ..nodepool.node import keeps_system_pods_off, node_taints
from ..nodepool.placement import Placement
from ..nodepool.rules import check_pool
from ..nodepool.spare import placeholder_requests, spare_problems
from ..nodepool.warm import Window, warm_problems, warm_warnings
from ..settings.models import AnyPool, ClusterSettings, PoolSettings, SystemPoolSettings
from ..settings.problems import KeyPath, Problem, under
from .adoption.cluster import AdoptedCluster, plan_adopted_cluster
from .adoption.cluster_settings import declared_cluster
from .adoption.pool import adoption_problems, namesake_warnings, plan_adopted_pool
from .adoption.pool_settings import settings_for
from .alerts import alert_problems, alert_warnings
from .auto_provisioning import kept_from_auto_provisioning, limit_problems, limit_warnings, placement_warnings
from .classes import (
    ClassPlan,
    class_warnings,
    default_class_warnings,
    hand_label_warnings,
    in_class,
    joining_problems,
    memberships,
    stack_class_problems,
)
from .cluster_inputs import cluster_inputs
from .cluster_rules import (
    Subnet,
    cluster_problems,
    cluster_warnings,
    endpoint_problems,
    existing_problems,
    policy_problems,
    range_problems,
    reference_problems,
)
from .cost_limit import cost_limit_problem
from .fallback import fallback_problems
from .hardening import (
    BOOT_DISK_KEY,
    hardened_inputs,
    hardening_problems,
    key_of,
    key_problems,
    left_by_hardening,
    weakenings,
)
from .overrides import checked_overrides, said_twice, without_outputs
from .pool_inputs import PoolPlan, Size, builds_its_driver, plan_pool
from .system_pool import Sizing, judge_adopted_pool, judge_existing_pool, plan_system_pool
from .upgrades import upgrade_problems, upgrade_warnings


@dataclass
class PoolSet:
    """Pools for one cluster, and what is wrong with them."""

    location: str
    cluster: ClusterFacts
    planned: dict[str, PoolPlan] = field(default_factory=dict)
    sizing: Sizing = field(default_factory=Sizing)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    manages_cluster: bool = False

    def add_workload_pool(self, name: str, pool: PoolSettings, path: KeyPath, class_name: str | None = None) -> None:
        self.problems += under(path, joining_problems(pool, class_name))
        written, pool = pool, in_class(pool, class_name)
        self.warnings += () if self.manages_cluster else under(path, placement_warnings(pool, self.cluster))
        pool = kept_from_auto_provisioning(pool, self.cluster)
        if pool.adopt:
            self._adopt(name, pool, path, pool.labels.keys() - written.labels.keys())
        else:
            size, zones = Size(pool.min_nodes, pool.max_nodes, pool.min_nodes), tuple(pool.zones or self.cluster.zones)
            self._add(pool, plan_pool(name, pool, size, zones, self.cluster), path)
            self.warnings += under(path, namesake_warnings(name, self.cluster))
        if pool.warm or pool.spare:
            self._keep_nodes_ready(name, pool, path)

    def add_system_pool(self, pool: SystemPoolSettings, others: Iterable[Pool], path: KeyPath) -> None:
        """Plans the system pool. Call it after the workload pools, which it is sized for."""
        others = [*(each for each in others if not pool.adopt or each.gke_name != pool.adopt), *self.pools.values()]
        if pool.adopt:
            self._adopt(SYSTEM_POOL, pool, path)
            sizing = judge_adopted_pool(pool, self.planned[SYSTEM_POOL].spec, self.cluster, others)
        else:
            plan, sizing = plan_system_pool(pool, self.location, self.cluster, others)
            self._add(pool, plan, path)
        self.take_sizing(sizing, path)

    def take_sizing(self, sizing: Sizing, path: KeyPath) -> None:
        self.sizing = sizing
        self.problems += under(path, sizing.problems)
        self.warnings += under(path, sizing.warnings)

    @property
    def pools(self) -> dict[str, Pool]:
        return {name: plan.spec for name, plan in self.planned.items() if name != SYSTEM_POOL}

    @property
    def system_pool(self) -> Pool | None:
        return self.planned[SYSTEM_POOL].spec if SYSTEM_POOL in self.planned else None

    @property
    def all_pools(self) -> list[Pool]:
        """The system pool first."""
        return [pool for pool in (self.system_pool, *self.pools.values()) if pool]

    @property
    def adopted(self) -> dict[str, str]:
        """Our name for each pool that is adopted, by GKE's."""
        return {plan.takeover.gke_name: name for name, plan in self.planned.items() if plan.takeover}

    @property
    def warm(self) -> dict[str, Window]:
        return {name: plan.warm for name, plan in self.planned.items() if plan.warm}

    def _keep_nodes_ready(self, name: str, pool: PoolSettings, path: KeyPath) -> None:
        window = Window.from_inputs(pool.warm.model_dump(by_alias=True)) if pool.warm else None
        spec = replace(self.planned[name].spec, spare=pool.spare)
        problems = [*spare_problems(pool.spare, spec, ("spare",))]
        if window:
            problems += [*warm_problems(window, spec), *spare_problems(window.spare, spec, ("warm", "spare"))]
            self.warnings += under(path, warm_warnings(window, spec))
        self.problems += under(path, problems)
        has_spares = (pool.spare or (window and window.spare)) and not problems
        requests = placeholder_requests(spec, self.cluster.addons) if has_spares else None
        self.planned[name] = replace(self.planned[name], spec=spec, warm=window, placeholder=requests)

    def _add(self, pool: AnyPool, plan: PoolPlan, path: KeyPath) -> None:
        self.problems += under(path, self._enter(pool, plan, path))

    def _adopt(self, name: str, pool: AnyPool, path: KeyPath, added: Iterable[str] = ()) -> None:
        """Plans an adopted pool. Only what an edit brings is judged, since GKE has accepted what it has today."""
        if other := self.adopted.get(str(pool.adopt)):
            self.problems.append(Problem((*path, "adopt"), f"{other} adopts {pool.adopt} too. Remove one of them."))
        version = pool.version or (self.cluster.node_version if self.manages_cluster else None)
        plan = plan_adopted_pool(name, pool.model_copy(update={"version": version}), self.cluster)
        plan = replace(plan, takeover=plan.takeover and replace(plan.takeover, added=(POOL_LABEL, *sorted(added))))
        broken, takeover = self._enter(pool, plan, path), plan.takeover
        if takeover is None or takeover.today is None:
            is_system = name == SYSTEM_POOL
            (self.problems if is_system else self.warnings).extend(under(path, broken))
            return
        live = self.cluster.live_pools[takeover.gke_name]
        as_it_is = plan_adopted_pool(name, imported := settings_for(live)[1], self.cluster)
        accepted, _ = check_pool(imported, as_it_is.spec, as_it_is.inputs, self.location, self.cluster)
        is_ours = POOL_LABEL in takeover.today.labels  # Or was once. The Adoption resource knows which.
        replaced = {problem.path for problem in takeover.problems}
        first = [] if is_ours else [problem for problem in takeover.refusals if problem.path not in replaced]
        self.problems += under(path, [*takeover.problems, *first, *(each for each in broken if each not in accepted)])
        self.warnings += under(path, takeover.warnings)

    def _enter(self, pool: AnyPool, plan: PoolPlan, path: KeyPath) -> list[Problem]:
        """Adds the pool with its warnings and the faults of its settings. Gives what GKE would reject in it."""
        spec = replace(plan.spec, hourly_price=pool.hourly_price, runtime_class=pool.sandbox)
        self.planned[spec.name] = replace(plan, spec=spec)
        overrides, wrong = checked_overrides("pool", pool.overrides, plan.inputs)
        faults = [*wrong, *said_twice("pool", pool, overrides), *adoption_problems(pool, self.cluster)]
        self.problems += under(path, faults)
        refused, warnings = check_pool(pool, plan.spec, plan.inputs, self.location, self.cluster)
        self.warnings += under(path, warnings)
        is_hardened = self.cluster.boot_disk_key is not None
        if is_hardened and builds_its_driver(spec) and not pool.adopt:
            message = "hardened needs Secure Boot, which rejects a driver that is built on Ubuntu. Let GKE install one."
            refused.append(Problem(("gpu", "driver"), message))
        if overrides and not pool.adopt:
            size = Size(spec.min_nodes, spec.max_nodes, spec.min_nodes)
            ours = plan_pool(spec.name, pool.model_copy(update={"overrides": {}}), size, spec.zones, self.cluster)
            weaker = weakenings("pool", ours.inputs, plan.inputs, refused=is_hardened)
            (self.problems if is_hardened else self.warnings).extend(under(path, weaker))
        return refused


@dataclass(kw_only=True)
class Plan(PoolSet):
    settings: ClusterSettings
    cluster_inputs: dict[str, Any]  # Empty for an existing cluster that is not taken over.
    adopted_cluster: AdoptedCluster | None = None
    not_checked: list[str] = field(default_factory=list)

    @property
    def cluster_name(self) -> str:
        """The cluster's bare name. Empty where Pulumi chooses it."""
        settings = self.settings
        return str((settings.existing.cluster if settings.existing else settings.name) or "").rpartition("/")[2]

    @property
    def their_system_pool(self) -> str | None:
        """GKE's name for the system pool, where the user made it."""
        existing = self.settings.existing
        return (existing.system_pool or self.settings.system_pool.adopt) if existing else None

    @property
    def pinned_to(self) -> Pool | None:
        """The system pool as this plan leaves it, whoever made it."""
        theirs, owner = self.their_system_pool or "", self.cluster.owner
        label = self.cluster.pools[theirs].name if owner and theirs in owner.made else SYSTEM_POOL
        plan = self.planned.get(self.adopted.get(theirs, label))
        return plan.spec if plan else self.cluster.pools.get(theirs)

    @property
    def system_selector(self) -> dict[str, str]:
        return {GKE_POOL_LABEL: self.their_system_pool} if self.their_system_pool else {POOL_LABEL: SYSTEM_POOL}

    @property
    def system_placement(self) -> Placement:
        pool = None if self.their_system_pool else self.pinned_to
        return Placement.of(pool) if pool else Placement(self.system_selector, [])

    @property
    def system_max_nodes(self) -> int | None:
        return (self.pinned_to.max_nodes or None) if self.pinned_to else None

    @property
    def makes_pools(self) -> bool:
        return len(self.planned) > len(self.adopted)

    @cached_property
    def classes(self) -> dict[str, ClassPlan]:
        pools = self.pools
        return {
            name: ClassPlan.of(name, each, [pools[pool] for pool in each.pools if pool in pools])
            for name, each in self.settings.classes.items()
        }

    @property
    def default_classes(self) -> dict[str, str]:
        """Each namespace's default class."""
        return {namespace: name for name, each in self.classes.items() for namespace in each.namespaces}

    @property
    def placements(self) -> dict[str, Placement]:
        """The placements of the workload pools, and then of the classes."""
        of_pools = {name: Placement.of(pool) for name, pool in self.pools.items()}
        return of_pools | {name: Placement.of_class(name, each.pools) for name, each in self.classes.items()}

    @cached_property
    def cost(self) -> Cost:
        """The cost of what this stack makes."""
        specs = {name: plan.spec for name, plan in self.planned.items()}
        nat = self.settings.existing is None and self.settings.network.name is None
        region, limits = region_of(self.location), self.cluster.limits
        return cluster_cost(specs, region, fee=self.manages_cluster, nat=nat, limits=limits, warm=self.warm)

    @property
    def over_cost_limit(self) -> Problem | None:
        return cost_limit_problem(self.settings, self.cost)


def plan_cluster(settings: ClusterSettings, found: ClusterFacts | None = None, subnet: Subnet | None = None) -> Plan:
    """Plans a stack. `found` and `subnet` are what Google says of an existing cluster and a given subnetwork."""
    adopted = plan_adopted_cluster(settings, found) if settings.existing and settings.existing.whole else None
    inputs = adopted.inputs if adopted else {} if settings.existing else cluster_inputs(settings)
    facts = _planned_facts(settings, adopted.after if adopted else inputs, found)
    plan = Plan(
        settings.location,
        facts,
        manages_cluster=settings.manages_cluster,
        settings=settings,
        cluster_inputs=inputs,
        adopted_cluster=adopted,
    )
    plan.problems += cluster_problems(settings)
    if refusals := under(("existing",), existing_problems(facts)):
        plan.problems += refusals
        return plan
    plan.problems += policy_problems(settings, facts)
    plan.problems += upgrade_problems(settings, facts)
    if settings.existing:
        misplaced = reference_problems(settings.existing.cluster, settings.location, settings.project)
        plan.problems += under(("existing",), misplaced)
    class_of = memberships(settings)
    for name, pool in settings.pools.items():
        plan.add_workload_pool(name, pool, ("pools", name), class_of.get(name))
    plan.problems += stack_class_problems(settings, facts.addons.version)
    for name, each in plan.classes.items():
        plan.problems += under(
            ("classes", name), fallback_problems(each, facts if found or plan.manages_cluster else None)
        )
    # Our own pools are on the cluster after the first `up`. The settings say what they will be.
    theirs = [pool for name, pool in facts.pools.items() if not pool.is_made_by_us and name not in plan.adopted]
    named = settings.existing and settings.existing.system_pool
    if not named:
        plan.add_system_pool(settings.system_pool, theirs, ("systemPool",))
    elif found or named in plan.adopted:
        others = [
            pool for pool in (*theirs, *plan.pools.values()) if pool is not plan.pinned_to and pool.gke_name != named
        ]
        sizing = judge_existing_pool(named, plan.pinned_to, facts, others, plan.planned)
        plan.take_sizing(sizing if found else Sizing(problems=sizing.problems), ("existing", "systemPool"))
    plan.problems += alert_problems(settings, facts)
    if adopted:
        _judge_adopted_cluster(plan, adopted)
    elif inputs:
        plan.problems += [*endpoint_problems(settings, inputs), *hardening_problems(settings, inputs)]
        ours = cluster_inputs(settings.model_copy(update={"overrides": {}}))
        weaker = weakenings("cluster", ours, inputs, refused=settings.hardened)
        (plan.problems if settings.hardened else plan.warnings).extend(weaker)
        plan.problems += _limit_problems(plan)
        _judge_ranges(plan, subnet)
    plan.warnings += _warnings(plan, subnet)
    plan.not_checked += _not_checked(settings, found, subnet)
    return plan


def assumed_facts(location: str) -> ClusterFacts:
    """What we take an existing cluster to be until it has been looked up."""
    return ClusterFacts(zones=(location,) if is_zone(location) else ())


def _planned_facts(settings: ClusterSettings, fields: Mapping[str, Any], found: ClusterFacts | None) -> ClusterFacts:
    """The cluster as the update leaves it. `fields` are empty where the stack does not manage it."""
    if not fields:
        facts = found or assumed_facts(settings.location)
    else:
        facts = ClusterFacts.from_provider(without_outputs(fields))
        facts = replace(
            facts,
            owner=found.owner if found else None,
            node_version=None if facts.on_channel else settings.version,
            boot_disk_key=key_of(settings),
        )
    facts = replace(facts, node_version=settings.node_version or facts.node_version)
    own_zone = [settings.location] if not settings.existing and is_zone(settings.location) else []
    return replace(facts, zones=tuple(dict.fromkeys([*own_zone, *settings.zones]))) if settings.zones else facts


def _judge_adopted_cluster(plan: Plan, adopted: AdoptedCluster) -> None:
    """Only what an edit brings is refused, since GKE has accepted what the cluster has today."""
    settings, takeover = plan.settings, adopted.takeover
    plan.problems += [*takeover.problems, *key_problems(settings), *endpoint_problems(settings, adopted.after)]
    plan.warnings += takeover.warnings
    edits_limits = not plan.cluster.limits or any(path.startswith("clusterAutoscaling.") for path in adopted.changed)
    (plan.problems if edits_limits else plan.warnings).extend(_limit_problems(plan))
    if settings.hardened:
        asked = nested(declared_cluster(settings.model_copy(update={"overrides": {}}), {}))
        weaker = weakenings("cluster", asked, adopted.inputs, refused=True)
        plan.problems += (each for each in weaker if each.path[1] in hardened_inputs(settings))
    if settings.hardened and takeover.gke_name:
        new = cluster_inputs(ClusterSettings(location=settings.location, hardened=True))
        unencrypted = [
            name for name in plan.adopted if not field_at(plan.cluster.live_pools.get(name, {}), BOOT_DISK_KEY)
        ]
        plan.warnings += left_by_hardening(new, adopted.after, unencrypted)


def _limit_problems(plan: Plan) -> Iterable[Problem]:
    listed = without_outputs(field_at(plan.cluster_inputs, "clusterAutoscaling.resourceLimits") or [])
    return limit_problems(plan.settings, plan.cluster.limits, listed)


def _judge_ranges(plan: Plan, subnet: Subnet | None) -> None:
    network, limits, pools = plan.settings.network, plan.cluster.limits, [*plan.planned.values()]
    certain = under(("network",), range_problems(network, subnet, pools, limits))
    plan.problems += certain
    if limits and not certain:  # How many nodes GKE would make of the limits is an estimate.
        auto = PoolPlan(replace(AUTO_PROVISIONED, max_pods=plan.cluster.max_pods), {})
        plan.warnings += under(("network",), range_problems(network, subnet, [*pools, auto], limits))


def _warnings(plan: Plan, subnet: Subnet | None) -> Iterable[Problem]:
    settings = plan.settings
    pools, limits = [pool.spec for pool in plan.planned.values()], plan.cluster.limits
    yield from cluster_warnings(
        settings, plan.cluster.fields if plan.manages_cluster else {}, most_of(pools, limits, lambda _: 1)
    )
    yield from upgrade_warnings(settings, plan.cluster)
    if limits:
        yield from limit_warnings(settings, limits, pools)
    yield from _class_warnings(plan)
    yield from alert_warnings(settings, plan.pools.values())
    if not settings.system_workloads.pin:
        for name, spec in plan.pools.items():
            if not spec.taints and not keeps_system_pods_off(node_taints(spec)):
                message = "with no taint and no pins, system pods will land here and keep nodes alive. Use either."
                yield Problem(("pools", name, "taints"), message)
    if subnet and plan.cluster.private_nodes and not subnet.private_google_access:
        message = "Private Google Access is off, and private nodes need it to pull images. Turn it on."
        yield Problem(("network", "subnetwork"), message)


def _class_warnings(plan: Plan) -> Iterable[Problem]:
    for name, each in plan.classes.items():
        yield from under(("classes", name), class_warnings(each))
    yield from default_class_warnings((each.spec for each in plan.planned.values()), plan.cluster)
    listed = memberships(plan.settings)
    for name, pool in plan.pools.items():
        if name not in listed:
            yield from under(("pools", name), hand_label_warnings(pool, plan.classes))


def _names_a_node_version(settings: ClusterSettings) -> bool:
    return any(
        (settings.node_version, settings.system_pool.version, *(pool.version for pool in settings.pools.values()))
    )


def _not_checked(settings: ClusterSettings, found: ClusterFacts | None, subnet: Subnet | None) -> Iterable[str]:
    if settings.existing and found is None:
        yield "whether the existing cluster is Standard, and its zones, channel, add-ons, nodes and address ranges"
        if settings.existing.system_pool:
            yield f"whether the pool {settings.existing.system_pool} exists, is untainted and can hold the system pods"
        else:
            yield "the system pool's size, which also depends on the nodes already there"
        if any(pool.adopt for pool in (settings.system_pool, *settings.pools.values())):
            yield "whether the adopted pools are as this file says. A preview compares them"
        if settings.manages_cluster:
            yield "whether the cluster is as this file says, and that no edit would replace it. A preview compares them"
    if not settings.existing and not settings.version and _names_a_node_version(settings):
        yield "whether the nodes' versions suit the control plane's, which GKE chooses"
    if settings.network.name is not None and subnet is None and not settings.existing:
        yield "whether the subnetwork's ranges hold every pool at full size"
