"""What keeps a change to a pool, or its deletion, from stranding pods."""

import asyncio
from dataclasses import dataclass
from typing import Any

import pulumi
import pulumi_gcp as gcp

from ..common.errors import ClusterError
from ..gke.access import Access
from ..gke.system_workloads import SYSTEM_NAMESPACES
from ..kube.client import DEFAULT_PATIENCE_SECONDS, ONE_LOOK, Client, connect
from ..kube.objects import Node
from ..pinning.discovery import wanted_namespaces
from ..pinning.running_pods import StrandsSystemPodError, Update, Verdict, confirm_pins_have_moved, try_update
from ..plan.pool_inputs import PoolPlan
from ..providers.pool_guard import PoolGuard
from ..settings.models import SystemWorkloadsSettings
from ..simulation.impact.message import NONE_AFFECTED, as_message, not_checked, released_with_pins
from ..simulation.templates import template_node
from .internals import resource_with_urn, sources_of, value_of
from .names import stack_name
from .outputs import all_known_or_none, unknown, without_traceback


@dataclass(frozen=True)
class PoolSafety:
    access: pulumi.Output[Access]
    workloads: SystemWorkloadsSettings | None = None  # None for a pool on its own, which may have pins or not.

    @property
    def owned_by_stack(self) -> dict[str, Any]:
        """The inputs of a dynamic resource that names its stack on what it makes."""
        return {**self.connection, "stack": stack_name()}

    @property
    def connection(self) -> dict[str, Any]:
        """The inputs with which a dynamic resource reaches the cluster."""
        return {
            "cluster": self.access.apply(lambda known: known.id),
            "kubeconfig": self.access.apply(lambda known: known.kubeconfig),
            "timeoutSeconds": self._timeout,
        }

    def check(
        self, update: pulumi.Output[Update | None], component: pulumi.Resource, untouched: str
    ) -> pulumi.Output[Verdict]:
        """Says what the update does to running pods, and ends the program if it would strand a system pod.

        `untouched` ends the refusal: it says what waits for this check.
        """

        async def run(access: Access | None, known: Update | None) -> Verdict:
            if access is None or known is None:
                return Verdict()
            preview, verdict = pulumi.runtime.is_dry_run(), Verdict()
            try:
                if known.may_affect_pods or known.may_change_defaults:
                    verdict = await asyncio.to_thread(lambda: try_update(self._client(access, preview), known))
            except ClusterError as error:
                if self._needs_answer or isinstance(error, StrandsSystemPodError):
                    raise pulumi.RunError(f"{error}\n{untouched}") from None
                pulumi.log.warn(not_checked(str(error)), component)
            else:
                _report(verdict, component, preview=preview)
            return verdict

        return all_known_or_none(self.access, update).apply(lambda both: run(*both))

    def confirm(self, update: pulumi.Output[Update | None]) -> pulumi.Output[None]:
        """Ends the program unless the pins have left the pools that waited for them."""

        async def run(access: Access, known: Update) -> None:
            if not pulumi.runtime.is_dry_run():
                with without_traceback():
                    await asyncio.to_thread(lambda: confirm_pins_have_moved(self._client(access, False), known))

        return pulumi.Output.all(self.access, update).apply(lambda both: run(*both))

    def guard(
        self,
        name: str,
        pool: gcp.container.NodePool,
        parent: pulumi.Resource,
        deleted_with: pulumi.Resource | None,
        *,
        is_system_pool: bool,
    ) -> PoolGuard:
        return PoolGuard(
            name,
            {
                "pool": pool.name,
                "component": name,
                **self.connection,
                "namespaces": sorted({*SYSTEM_NAMESPACES, *(self.workloads.namespaces if self.workloads else ())}),
                "needsAnswer": self._needs_answer if self.workloads else None,
                "isWorkloadPool": not is_system_pool or None,
            },
            pulumi.ResourceOptions(parent=parent, deleted_with=deleted_with),
        )

    @property
    def _timeout(self) -> float:
        return (self.workloads or SystemWorkloadsSettings()).timeout_minutes * 60

    @property
    def _needs_answer(self) -> bool:
        """With pins and PDBs off, or for a pool on its own, the cluster need not let us in."""
        return bool(self.workloads and wanted_namespaces(self.workloads))

    def _client(self, access: Access, preview: bool) -> Client:
        if not self._needs_answer:
            connect(access.kubeconfig, ONE_LOOK).get("/version")
        is_brief = preview or not self._needs_answer
        return connect(access.kubeconfig, min(self._timeout, DEFAULT_PATIENCE_SECONDS) if is_brief else self._timeout)


def _report(verdict: Verdict, component: pulumi.Resource, *, preview: bool) -> None:
    impact = verdict.impact
    if impact and any(pool.findings or pool.is_unsized for pool in impact.pools):
        pulumi.log.warn(as_message(impact), component)
    elif preview:
        pulumi.log.info(as_message(impact) if impact else NONE_AFFECTED, component)
    for pool in verdict.pinned_pools_released:
        pulumi.log.warn(released_with_pins(pool), component)


def access_to(cluster: pulumi.Output[dict[str, Any]]) -> pulumi.Output[Access]:
    """How to reach the cluster. Unknown until it has an endpoint."""
    return cluster.apply(lambda fields: Access.from_provider(fields) if fields.get("endpoint") else unknown())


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
