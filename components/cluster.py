"""A GKE cluster, or the additions to one, whose workload pools reach zero nodes."""

import shutil
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any

import pulumi
import pulumi_gcp as gcp
import pulumi_kubernetes as k8s

from .common.errors import InputError
from .compute_class import ComputeClass
from .gke.access import AUTH_PLUGIN, AUTH_PLUGIN_HINT, Access
from .gke.labels import SYSTEM_POOL
from .gke.provider_fields import field_at
from .infra.alerts import make_alerts
from .infra.gke_cluster import adopt_cluster, fields_to_reach, make_cluster
from .infra.interrupted import refuse_a_plain_rerun
from .infra.lookups import FoundCluster, locate_cluster, look_up_cluster, look_up_own_cluster, look_up_subnet
from .infra.names import stack_name
from .infra.network import make_network
from .infra.node_pool import PoolContext
from .infra.outputs import (
    after,
    all_known_or_none,
    once_all_registered,
    refuse_import,
    stop_after_a_failure,
    unknown,
    without_traceback,
)
from .infra.own_pools import is_an_account_of_ours, is_named_as_of_cluster, own_pools
from .infra.pool_safety import PoolSafety, access_to, planned_nodes
from .infra.project import foundation_on_existing, make_foundation, project_number
from .infra.stack_config import StackConfig
from .infra.warnings import report_warnings
from .node_pool import SystemPool, SystemPoolOfCluster, WorkloadPool, WorkloadPoolOfCluster
from .nodepool.cluster import ClusterFacts
from .nodepool.model import Pool
from .nodepool.placement import Placement
from .pinning.running_pods import Pinning, Update, Verdict
from .plan.cluster import Plan, plan_cluster
from .plan.cluster_rules import Subnet
from .plan.hardening import key_of
from .plan.pool_changes import pool_changes
from .plan.stack import checked_plan
from .plan.summary import monthly_json, summary_lines
from .providers.deletion_lock import DeletionLock
from .settings.dicts import ClusterSettingsDict
from .settings.models import ClassSettings, ClusterSettings, ComputeClassArgs, SystemWorkloadsArgs
from .settings.problems import SettingsError
from .system_workloads import ClusterContext, SystemWorkloads, SystemWorkloadsOfCluster


class Cluster(pulumi.ComponentResource):
    """A cluster with its VPC, service account, system pool, workload pools, pins and PDBs."""

    cluster: gcp.container.Cluster | None
    """None with `existing`, unless that has `whole`."""
    system_pool: SystemPool | None
    """None with `existing.system_pool`."""
    pools: dict[str, WorkloadPool]
    classes: dict[str, ComputeClass]
    placements: dict[str, Placement]
    """Of the pools and the classes, by name."""
    system_placement: Placement
    """For an add-on."""
    system_workloads: SystemWorkloads
    name: pulumi.Output[str]
    kubeconfig: pulumi.Output[str]
    """Holds no credential."""
    connect: pulumi.Output[str]
    """The gcloud command that points kubectl at the cluster."""
    monthly_min: pulumi.Output[float | str]
    """Dollars with every pool at its minimum, or "unknown"."""
    monthly_max: pulumi.Output[float | str]
    network: pulumi.Output[str]
    """The VPC, as projects/PROJECT/global/networks/NAME."""
    subnetwork: pulumi.Output[str]
    nat_addresses: list[pulumi.Output[str]]
    """Those of `network.nat_addresses`."""
    node_service_account: pulumi.Output[str | None]
    """Its email address. None on an existing cluster whose nodes use Compute Engine's default."""
    kms_key: pulumi.Output[str] | None
    """None without `hardened`."""
    workload_pool: pulumi.Output[str | None]
    """None on an existing cluster without Workload Identity."""

    def __init__(
        self,
        name: str,
        args: ClusterSettings | ClusterSettingsDict | StackConfig,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        refuse_import(f"Cluster {name}", opts)
        self._prefix, self._written = name, args
        first = self._plan(None, None)
        settings = first.settings
        if shutil.which(AUTH_PLUGIN) is None:
            with without_traceback():
                raise InputError(f"{AUTH_PLUGIN} is not on PATH, and Kubernetes calls need it. {AUTH_PLUGIN_HINT}")
        super().__init__("gke-zero:index:Cluster", name, None, opts)

        existing = settings.existing and locate_cluster(settings.existing.cluster, settings.location, settings.project)
        project = existing.project if existing else settings.project
        # Placements are plain values, and differ with auto-provisioning. So look at once, unless something comes first.
        adopts = first.adopted or first.adopted_cluster
        at_once = bool(adopts or (existing and existing.is_plain and not (opts and (opts.depends_on or opts.parent))))
        found = look_up_cluster(existing, self, at_once=at_once) if existing else None
        today = found.today if found else None
        first = self._plan(ClusterFacts.from_provider(today), None) if today else first
        owning = partial(
            own_pools, name, planned=[*first.planned], is_named_as_ours=self._is_named_as_ours, parent=self
        )
        ownership = owning(found.fields) if found else None
        subnet = look_up_subnet(settings, self) if settings.network.name is not None and not found else None
        plan = all_known_or_none(ownership and ownership.cluster, subnet, refuse_a_plain_rerun()).apply(
            lambda looked_up: self._report(self._plan(*looked_up[:2]) if any(looked_up) else first, project)
        )

        def options_after(step: pulumi.Output[Any]) -> pulumi.ResourceOptions:
            return pulumi.ResourceOptions(parent=self, depends_on=after(step))

        foundation, own_cluster, self.nat_addresses = None, None, []
        if not found:
            foundation = make_foundation(name, first, project, options_after(plan))
            on_foundation = options_after(plan).merge(pulumi.ResourceOptions(depends_on=foundation.ready))
            vpc = make_network(name, settings, on_foundation)
            own_cluster, self.nat_addresses = (
                make_cluster(name, first, foundation, vpc, on_foundation),
                vpc.nat_addresses,
            )
        access = access_to(fields_to_reach(own_cluster) if own_cluster else found.fields if found else unknown())
        mark, live = ownership or owning(look_up_own_cluster(access, self))
        update = pulumi.Output.all(plan, live).apply(lambda both: self._update(*both))
        # A cluster of ours is updated first, since only then is its name known.
        untouched = "Nothing was changed." if found else "No pool was changed."
        verdict = PoolSafety(access, settings.system_workloads).check(update, self, untouched)
        checked = options_after(verdict)

        self._is_new, self.cluster, self._adopted = not found, own_cluster, list[pulumi.Resource]()
        if today and first.adopted_cluster:
            self.cluster, foundation = adopt_cluster(name, first, Access.from_provider(today), project, checked)
            self._adopted = [self.cluster]
            # Otherwise the lookup serves, which is fresher than the state.
            access = access_to(fields_to_reach(self.cluster)) if first.adopted_cluster.changes_endpoints else access
        elif found:
            foundation = foundation_on_existing(name, first, project, checked)
        safety = PoolSafety(access, settings.system_workloads)
        self._set_outputs(access, found)
        ready = [*(foundation.ready if foundation else ()), *self._adopted]
        own_key, account = (foundation.own_key, foundation.node_service_account) if foundation else (None, None)
        self.kms_key = pulumi.Output.from_input(own_key or key_of(settings)) if settings.hardened else None
        theirs = plan.apply(lambda final: final.cluster.node_service_account)
        self.node_service_account = pulumi.Output.from_input(account) if account else theirs

        @cache
        def pins_moved() -> pulumi.Output[None]:
            return once_all_registered(self.system_workloads.resources).apply(lambda _: safety.confirm(update))

        def go_ahead(label: str) -> pulumi.Output[Any]:
            return verdict.apply(lambda known: pins_moved() if label in known.waiting else None)

        def context(label: str) -> PoolContext:
            return PoolContext(
                first.planned[label],
                plan.apply(lambda final: final.planned[label]),
                existing.name if existing else self.name,
                settings.location,
                project,
                account,
                safety,
                mark,
                go_ahead(label),
                cluster_id=found.id if found else None,
                own_cluster=own_cluster,
                own_key=own_key,
                is_guarded=bool(existing),  # Only there can system pods have no other pool than this one.
            )

        def child(*needs: pulumi.Resource | None) -> pulumi.ResourceOptions:
            return pulumi.ResourceOptions(parent=self, depends_on=[need for need in needs if need is not None])

        self.system_pool = (
            SystemPoolOfCluster(f"{name}-{SYSTEM_POOL}", context(SYSTEM_POOL), child(*ready))
            if first.system_pool
            else None
        )
        # GKE taints a GPU pool only if a pool without GPUs is already there.
        self.pools = {
            label: WorkloadPoolOfCluster(f"{name}-{label}", context(label), child(*ready, self.system_pool))
            for label in settings.pools
        }
        self.classes = {
            label: ComputeClass(f"{name}-{label}", _class_args(each, self.pools), child())
            for label, each in settings.classes.items()
        }
        self.placements, self.system_placement = first.placements, first.system_placement
        node_pools = {label: pool.node_pool for label, pool in self.pools.items()}
        alerts = make_alerts(name, first, self.name, project, node_pools, checked)
        self.system_workloads = SystemWorkloadsOfCluster(
            name,
            SystemWorkloadsArgs.model_construct(
                **dict(settings.system_workloads),
                node_selector=first.system_selector,
                max_nodes=plan.apply(lambda final: final.system_max_nodes),
                cluster_identifier=own_cluster.id if own_cluster else access.apply(lambda known: known.id),
            ),
            ClusterContext(
                self.kubeconfig,
                plan.apply(lambda final: final.cluster.addons),
                own_cluster,
                plan.apply(lambda final: planned_nodes(final.planned[SYSTEM_POOL])) if first.system_pool else (),
                mark,
            ),
            pulumi.ResourceOptions(parent=self, depends_on=verdict.apply(self._pools_before_pins)),
        )
        self._guard(settings, [self.system_pool, *self.pools.values(), *self.classes.values(), *alerts])

        costs = plan.apply(lambda final: monthly_json(final.cost.total))
        self.monthly_min = costs.apply(lambda cost: _or_unknown(cost["monthlyMin"]))
        self.monthly_max = costs.apply(lambda cost: _or_unknown(cost["monthlyMax"]))
        self.register_outputs({"name": self.name, "connect": self.connect})

    @property
    def provider(self) -> k8s.Provider:
        """A Kubernetes provider for your own resources on the cluster."""
        return self.system_workloads.provider

    def principal(self, namespace: pulumi.Input[str], service_account: pulumi.Input[str]) -> pulumi.Output[str]:
        """The IAM member for the pods that run as this Kubernetes service account."""
        return pulumi.Output.concat(self._principal_prefix, "/ns/", namespace, "/sa/", service_account)

    @property
    def stack_outputs(self) -> dict[str, Any]:
        """What a program exports, for people and for other stacks."""
        return {
            "kubeconfig": self.kubeconfig,
            "connect": self.connect,
            "placements": {name: placement.manifest() for name, placement in self.placements.items()},
            "monthlyMin": self.monthly_min,
            "monthlyMax": self.monthly_max,
            "name": self.name,
            "network": self.network,
            "subnetwork": self.subnetwork,
            "nodeServiceAccount": self.node_service_account,
            "workloadPool": self.workload_pool,
            # On an existing cluster we may lack the right to read its project.
            **({"principalPrefix": self._principal_prefix} if self._is_new else {}),
            **({"natAddresses": self.nat_addresses} if self.nat_addresses else {}),
            **({"kmsKey": self.kms_key} if self.kms_key else {}),
        }

    @cached_property
    def _principal_prefix(self) -> pulumi.Output[str]:
        def project_of(pool: str | None) -> str:
            if not pool:
                raise pulumi.RunError(
                    "principal() needs Workload Identity, which this cluster lacks. Turn it on first."
                )
            return pool.removesuffix(".svc.id.goog")

        number = project_number(self.workload_pool.apply(project_of), self)
        form = "principal://iam.googleapis.com/projects/{}/locations/global/workloadIdentityPools/{}/subject"
        return pulumi.Output.format(form, number, self.workload_pool)

    def _set_outputs(self, access: pulumi.Output[Access], found: FoundCluster | None) -> None:
        self.kubeconfig = access.apply(lambda known: known.kubeconfig)
        self.connect = access.apply(lambda known: known.connect_command)
        if self.cluster:
            self.name = self.cluster.name
            self.network, self.subnetwork = self.cluster.network, self.cluster.subnetwork  # type: ignore[assignment]
            # GKE makes the identity pool with a project's first cluster, so a grant to it has to wait.
            identity = self.cluster.workload_identity_config
            self.workload_pool = identity.apply(lambda config: (config and config.workload_pool) or None)
        elif found:
            self.name = access.apply(lambda known: known.name)
            self.network, self.subnetwork, self.workload_pool = (
                found.fields.apply(partial(_value_at, path))
                for path in ("network", "subnetwork", "workloadIdentityConfig.workloadPool")
            )

    def _is_named_as_ours(self, pool: Pool) -> bool:
        return is_named_as_of_cluster(self._prefix, pool)

    def _update(self, plan: Plan, live: ClusterFacts | None) -> Update | None:
        if live is None:
            return None
        settings = plan.settings

        def is_default_account(address: str | None) -> bool:
            named = settings.node_service_account
            return is_an_account_of_ours(address) if named is None else not isinstance(named, str) or named == address

        pinning = Pinning(settings.system_workloads, plan.system_selector, stack_name(), self._prefix)
        return Update(pool_changes(plan.planned, live, is_default_account), live, pinning, plan.default_classes)

    def _pools_before_pins(self, verdict: Verdict) -> list[pulumi.Resource]:
        """All but those that wait for the pins to leave them: a zonal API server can restart as each pool is added."""
        if SYSTEM_POOL in verdict.waiting:  # The others wait for it in turn.
            return self._adopted
        pools = {SYSTEM_POOL: self.system_pool, **self.pools}
        return [*self._adopted, *(pool for label, pool in pools.items() if pool and label not in verdict.waiting)]

    def _plan(self, facts: ClusterFacts | None, subnet: Subnet | None) -> Plan:
        written = self._written
        stack = written if isinstance(written, StackConfig) else None
        source, locate = (f"Cluster {self._prefix}", None) if stack is None else (stack.source, stack.locate)
        with without_traceback():
            _, plan = checked_plan(
                ClusterSettings, written, lambda each: plan_cluster(each, facts, subnet), source, locate
            )
            if plan.over_cost_limit:
                pulumi.log.info("\n".join(summary_lines(plan)))
                raise SettingsError(source, [plan.over_cost_limit], locate)
        return plan

    def _report(self, plan: Plan, project: pulumi.Input[str] | None) -> Plan:
        pulumi.log.info("\n".join(summary_lines(plan)), self)
        return report_warnings(plan, project, self)

    def _guard(self, settings: ClusterSettings, children: Sequence[pulumi.Resource | None]) -> None:
        """Makes `destroy` stop at once under deletionProtection, by depending on everything.

        GKE's own protection refuses only once the pools are gone, and protected pools could never be replaced.
        """
        everything = self.system_workloads.resources.apply(lambda declared: [*filter(None, children), *declared])
        options = pulumi.ResourceOptions(parent=self, protect=settings.protected or None, depends_on=everything)
        guard = pulumi.ComponentResource("gke-zero:index:DeletionGuard", self._prefix, None, options)
        lock = DeletionLock(
            # Pulumi's refusal shows only this name, and advises `state unprotect`. That does not open the lock.
            f"{self._prefix}/turn-off-deletionProtection-and-run-up-first",
            {
                "deletionProtection": settings.protected,
                "kubeconfig": self.kubeconfig,
                "timeoutSeconds": settings.system_workloads.timeout_minutes * 60,
            },
            pulumi.ResourceOptions(parent=guard),
        )
        stop_after_a_failure(self, lock)
        guard.register_outputs({})


def _value_at(path: str, fields: Mapping[str, Any]) -> Any:
    return field_at(fields, path) or None


def _class_args(settings: ClassSettings, pools: Mapping[str, WorkloadPool]) -> ComputeClassArgs:
    return ComputeClassArgs(**{**dict(settings), "pools": [pools[name] for name in settings.pools]})


def _or_unknown(amount: float | None) -> float | str:
    return "unknown" if amount is None else amount
