"""What keeps a change to a pool, or its deletion, from stranding pods."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pulumi
import pulumi_gcp as gcp

from .autoscaler.templates import template_node
from .engine.connections import ONE_LOOK, connect
from .engine.internals import resource_with_urn, sources_of, value_of
from .engine.names import stack_name
from .engine.outputs import known_or_none, once_registered
from .engine.unknowns import unknown
from .errors import ClusterError
from .gke.access import Access
from .gke.system_workloads import SYSTEM_NAMESPACES
from .guards.pool import PoolGuard
from .kube.client import DEFAULT_PATIENCE_SECONDS
from .kube.kubeconfig import gke_kubeconfig
from .kube.objects import Node, Pod
from .planning.pool_inputs import PoolPlan
from .pool.model import Pool
from .settings.models import SystemWorkloadsSettings
from .system.claims import Holder
from .system.discovery import is_wanted, wanted_namespaces
from .system.new_taints import taint_warnings
from .system.pool_change import harm_of_change
from .text import plain


@dataclass(frozen=True)
class PoolSafety:
    access: pulumi.Output[Access]
    workloads: SystemWorkloadsSettings | None = None  # None for a pool on its own, which may have pins or not.
    component: str | None = None  # The name of the SystemWorkloads that pins to it.

    def connection(self) -> dict[str, Any]:
        """The inputs with which a dynamic resource reaches the cluster, and marks what it makes there."""
        return {**self._way_in(), "stack": stack_name()}

    def _way_in(self) -> dict[str, Any]:
        return {
            "cluster": self.access.apply(lambda known: known.id),
            "kubeconfig": self.access.apply(kubeconfig_of),
            "timeoutSeconds": (self.workloads or SystemWorkloadsSettings()).timeout_minutes * 60,
        }

    def check(
        self, plan: pulumi.Output[PoolPlan], selector: Mapping[str, str], component: pulumi.Resource
    ) -> pulumi.Output[None]:
        """Ends the program, before the pool is touched, if the plan would strand a pod pinned by `selector`."""
        stack = stack_name()

        def in_background(known: list[Any]) -> Any:
            return asyncio.to_thread(self._check, pulumi.runtime.is_dry_run(), stack, selector, *known[:2])

        return pulumi.Output.all(known_or_none(self.access), plan, once_registered(component)).apply(in_background)

    def warn_of_new_taints(self, pools: Sequence[Pool], component: pulumi.Resource) -> None:
        """In a preview, names the running workloads that the pools' new taints would shut out."""
        settings, tainted = self.workloads, [pool for pool in pools if pool.taints]
        # With no pin, budget or adopted pool, the cluster need not let us in.
        may_look = (settings and wanted_namespaces(settings)) or any(pool.gke_name for pool in tainted)
        if not (pulumi.runtime.is_dry_run() and tainted and may_look):
            return

        def is_moved(pod: Pod) -> bool:
            return bool(
                settings and settings.pin and pod.metadata.namespace in settings.namespaces and not pod.is_daemon
            )

        def look(access: Access) -> list[str]:
            with suppress(ClusterError):
                return list(taint_warnings(connect(kubeconfig_of(access), ONE_LOOK), tainted, is_moved))
            return ["Not checked: which workloads a new taint would shut out. The cluster did not answer."]

        def warn(warnings: list[str]) -> None:
            for warning in warnings:
                pulumi.log.warn("\n".join(map(plain, warning.split("\n"))), component)

        found: pulumi.Output[list[str]] = self.access.apply(lambda access: asyncio.to_thread(look, access))
        found.apply(warn)

    def guard(
        self, name: str, pool: gcp.container.NodePool, parent: pulumi.Resource, goes_with: pulumi.Resource | None
    ) -> PoolGuard:
        settings = self.workloads or SystemWorkloadsSettings()
        return PoolGuard(
            name,
            {
                "pool": pool.name,
                **self._way_in(),
                "namespaces": sorted({*SYSTEM_NAMESPACES, *settings.namespaces}),
                # With pins and budgets off, the cluster need not let us in.
                "needsAnswer": bool(wanted_namespaces(settings)) if self.workloads else None,
            },
            pulumi.ResourceOptions(parent=parent, deleted_with=goes_with),
        )

    def _check(
        self, preview: bool, stack: str, selector: Mapping[str, str], access: Access | None, plan: PoolPlan
    ) -> None:
        settings = self.workloads or SystemWorkloadsSettings()
        if access is None or not settings.pin:
            return

        def is_ours(holder: Holder) -> bool:
            return holder.stack == stack and self.component in (None, holder.component)

        timeout = settings.timeout_minutes * 60
        patience = min(timeout, DEFAULT_PATIENCE_SECONDS) if preview else timeout
        try:
            harm = harm_of_change(
                connect(kubeconfig_of(access), patience if self.workloads else ONE_LOOK),
                selector,
                planned_nodes(plan),
                plan.spec.max_nodes,
                settings.namespaces,
                lambda workload: is_wanted(settings, workload.metadata.namespace, workload.name),
                is_ours,
            )
        except ClusterError as error:
            if self.workloads is None:  # A pool on its own has never needed the Kubernetes API.
                return
            raise pulumi.RunError(str(error)) from None
        if harm:
            raise pulumi.RunError(f"{plain(harm)} The system pool was not changed.")


def access_to(cluster: pulumi.Output[dict[str, Any]]) -> pulumi.Output[Access]:
    """How to reach the cluster. Unknown until it has an endpoint."""
    return cluster.apply(lambda fields: Access.from_provider(fields) if fields.get("endpoint") else unknown())


def kubeconfig_of(access: Access) -> str:
    return gke_kubeconfig(access.context, access.host, access.ca_certificate)


def planned_nodes(plan: PoolPlan) -> list[Node]:
    """A node of the pool for each zone. There are none for a machine type whose size we do not know."""
    return [node for zone in plan.spec.zones if (node := template_node(plan.spec, zone))]


def deletable_cluster_behind(reference: pulumi.Input[str]) -> pulumi.Resource:
    """For deleted_with: the cluster resource that this name or id comes from, if the program can delete it.

    One from `Cluster.get` leaves the stack without being deleted, and always reads as protected.
    """

    async def find() -> str:
        for source in await sources_of(reference):
            if isinstance(source, gcp.container.Cluster) and await value_of(source.deletion_protection) is False:
                return await value_of(source.urn) or ""
        return ""

    return resource_with_urn(find())  # An Output tells where it came from only later.
