"""The pins and PDBs of a cluster's system workloads."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import msgspec
import pulumi
import pulumi_kubernetes as k8s

from .common.errors import ClusterError
from .common.text import plain
from .gke.labels import POOL_LABEL
from .gke.system_workloads import SYSTEM_NAMESPACE, Addons
from .infra.internals import running_program, value_of
from .infra.names import short_hash, stack_name
from .infra.outputs import (
    after,
    all_known_or_none,
    known_or_none,
    once_registered,
    refuse_import,
    unknown,
    without_traceback,
)
from .kube.client import DEFAULT_PATIENCE_SECONDS, connect
from .kube.objects import Node, PodDisruptionBudget
from .kube.owner import ON_PDBS
from .kube.reads import read_workloads
from .pinning.claims import Holder, held_by_others, who_holds
from .pinning.discovery import (
    ClusterSnapshot,
    Discovery,
    SystemPoolFacts,
    discover,
    expect,
    look,
    settle,
    wanted_namespaces,
)
from .pinning.pdbs import pdb_spec
from .pinning.pins import in_waves
from .providers.claim import Claim
from .providers.pin import Pin
from .settings.dicts import SystemWorkloadsArgsDict
from .settings.models import SystemWorkloadsArgs
from .settings.problems import SettingsError
from .settings.validation import validate

_CREATED_ANNOTATION = "gke-zero/created"
_ON_EVERY_CLUSTER = Addons(dataplane_v2=False, managed_prometheus=False, http_load_balancing=False)

# Those that want pins or PDBs, in the order that each program made them. One process can run many programs.
_contenders: WeakKeyDictionary[Any, list["SystemWorkloads"]] = WeakKeyDictionary()


class ClusterContext(NamedTuple):
    """What a Cluster knows, and a SystemWorkloads on its own does not."""

    kubeconfig: pulumi.Output[str]
    addons: pulumi.Input[Addons] = _ON_EVERY_CLUSTER
    own_cluster: pulumi.Resource | None = None  # One that takes the pins along when it is deleted.
    planned_nodes: pulumi.Input[Sequence[Node]] = ()  # Those of a system pool that we make.
    mark: pulumi.Input[str] = ""  # That of the Cluster's pools.


class SystemWorkloads(pulumi.ComponentResource):
    """Pins the system Deployments and StatefulSets to the system pool, and gives kube-system's their PDBs."""

    resources: pulumi.Output[list[pulumi.Resource]]
    """The pins, the PDBs, their claim and their provider. Put this in depends_on to wait for them."""

    def __init__(
        self, name: str, args: SystemWorkloadsArgs | SystemWorkloadsArgsDict, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        refuse_import(f"SystemWorkloads {name}", opts)
        settings, problems = validate(SystemWorkloadsArgs, args)
        with without_traceback():
            if problems or settings is None:
                raise SettingsError(f"SystemWorkloads {name}", problems)
        # A user's kubeconfig is always a secret. The one that Cluster builds holds no credential.
        self._register(name, settings, ClusterContext(pulumi.Output.secret(settings.kubeconfig)), opts)

    def _register(
        self, name: str, settings: SystemWorkloadsArgs, context: ClusterContext, opts: pulumi.ResourceOptions | None
    ) -> None:
        super().__init__("gke-zero:index:SystemWorkloads", name, None, opts)
        self._kubeconfig, addons, self._own_cluster, planned_nodes, mark = context
        self._prefix, self._settings, self._stack = name, settings, stack_name()
        self._pool_may_change = bool(opts and opts.depends_on) or isinstance(settings.node_selector, pulumi.Output)
        self._contenders = _contenders.setdefault(running_program(), [])
        if wanted_namespaces(settings):
            self._contenders.append(self)
        urn = once_registered(self)

        def look_in_background(values: list[Any]) -> Any:  # It can wait for minutes, while other resources go on.
            return asyncio.to_thread(self._look, pulumi.runtime.is_dry_run(), *values[1:])

        seen = all_known_or_none(urn, self._kubeconfig, addons).apply(look_in_background)
        # A killed `up` can leave a PDB that the state lacks, and the rerun must take it over.
        self._pdb_provider = self._make_provider(f"{name}-budgets", seen, upsert=True)
        # The provider's id is in the state before anything is on the cluster, and outlasts a new stack name.
        self._holder = all_known_or_none(urn, self._pdb_provider.id, settings.cluster_identifier, mark).apply(
            lambda known: Holder(
                known[1] or "", self._stack, name, short_hash(f"{_path_of(known[0])}/{known[2]}"), known[3]
            )
        )
        pool = all_known_or_none(settings.node_selector, settings.max_nodes, planned_nodes)
        self._found: pulumi.Output[Discovery] = all_known_or_none(seen, self._holder, pool, addons).apply(
            lambda values: self._discover(*values)
        )
        self.resources = pulumi.Output.unsecret(
            pulumi.Output.all(self._found, self._holder, urn).apply(lambda values: self._declare(*values))
        )
        self.register_outputs({})

    @cached_property
    def provider(self) -> k8s.Provider:
        """A Kubernetes provider for your own resources, ready once the API server has answered. Made on first use."""
        return self._make_provider(self._prefix, self._found, upsert=None)

    def _make_provider(self, name: str, step: pulumi.Output[Any], *, upsert: bool | None) -> k8s.Provider:
        return k8s.Provider(
            name,
            kubeconfig=self._kubeconfig,
            # Without one, a rotated CA would replace everything on the cluster.
            cluster_identifier=self._settings.cluster_identifier or "gke-zero",
            upsert_existing_objects=upsert,
            opts=pulumi.ResourceOptions(parent=self, protect=False, depends_on=after(step)),
        )

    def _look(self, preview: bool, kubeconfig: str | None, addons: Addons | None) -> ClusterSnapshot | None:
        settings = self._settings
        if kubeconfig is None or not wanted_namespaces(settings):
            return None
        with without_traceback():
            timeout = settings.timeout_minutes * 60
            client = connect(kubeconfig, min(timeout, DEFAULT_PATIENCE_SECONDS) if preview else timeout)
            if preview:
                return look(client, settings, read_workloads(client, settings.namespaces), self._stack)
            return look(client, settings, settle(client, settings, addons or _ON_EVERY_CLUSTER), self._stack)

    async def _discover(
        self, seen: ClusterSnapshot | None, me: Holder, pool: list[Any], addons: Addons | None
    ) -> Discovery:
        if seen is None:
            return expect(self._settings, addons or _ON_EVERY_CLUSTER)
        preview = pulumi.runtime.is_dry_run()
        selector, max_nodes, planned_nodes = pool
        facts = SystemPoolFacts(selector or {}, max_nodes, (planned_nodes or ()) if preview else ())
        theirs = await self._held_by_others(seen, me)
        ours = [namespace for namespace in self._settings.namespaces if namespace not in theirs]

        def is_ours(pdb: PodDisruptionBudget) -> bool:
            return me.owner.may_take_from(ON_PDBS.read(pdb.metadata.annotations))

        with without_traceback():
            if theirs and not me.token and not preview:  # Going on would delete pins that may well be ours.
                raise ClusterError(f"The pins of {self._prefix} stay as they are, since what they depend on is not up.")
            settings = self._settings.model_copy(update={"namespaces": ours})
            found = await asyncio.to_thread(discover, seen, settings, facts, is_ours)
            found.warnings += who_holds(theirs, me)
            # This very update may add or enlarge the pool, so a preview cannot hold today's against it.
            if found.refusal and not (preview and (self._pool_may_change or not selector)):
                raise ClusterError(f"{plain(found.refusal)} Nothing was patched.")
            if found.refusal and selector and POOL_LABEL not in selector:
                found.warnings.append(f"Unless this update fixes it, `up` will refuse to pin. {found.refusal}")
            return found

    async def _held_by_others(self, seen: ClusterSnapshot, me: Holder) -> dict[str, Holder]:
        """Who else holds the namespaces that we want. A free one goes to the first component in the program."""
        wanted = wanted_namespaces(self._settings)
        theirs = held_by_others(seen.holders, me, [each._prefix for each in self._contenders if each is not self])
        free = [each for each in wanted if each not in theirs and seen.holders.get(each) != me]
        for earlier in self._contenders[: self._contenders.index(self)] if free else ():
            found, holder = await value_of(earlier._found), await value_of(earlier._holder)
            if found and holder and found.cluster == seen.identity:
                theirs |= {namespace: holder for namespace in found.namespaces if namespace in free}
        return {namespace: theirs[namespace] for namespace in wanted if namespace in theirs}

    def _declare(self, found: Discovery, me: Holder, urn: str) -> list[pulumi.Resource]:
        for warning in found.warnings:
            pulumi.log.warn(plain(warning), self)
        if not found.namespaces:
            return [self._pdb_provider]
        on_the_cluster = {
            "cluster": found.cluster or unknown(),
            "kubeconfig": self._kubeconfig,
            "timeoutSeconds": self._settings.timeout_minutes * 60,
        }
        claim = self._declare_claim(found, me, on_the_cluster)
        pdbs = self._declare_pdbs(found, _pdb_suffix(urn), claim)
        return [self._pdb_provider, claim, *pdbs, *self._declare_pins(found, claim, on_the_cluster)]

    def _declare_claim(self, found: Discovery, me: Holder, on_the_cluster: Mapping[str, Any]) -> Claim:
        return Claim(
            self._prefix,
            {
                **on_the_cluster,
                **msgspec.structs.asdict(me),
                "token": self._pdb_provider.id,
                "clusterIdentifier": self._settings.cluster_identifier,
                "namespaces": found.namespaces,
                "pinnedNamespaces": found.pinned_namespaces,
                "exclude": self._settings.exclude,
            },
            pulumi.ResourceOptions(
                parent=self,
                protect=False,
                # On whatever the selector comes from, so that it is deleted before the pool is.
                depends_on=known_or_none(self._settings.node_selector).apply(lambda _: []),
                deleted_with=self._own_cluster,
            ),
        )

    def _declare_pins(self, found: Discovery, claim: Claim, on_the_cluster: Mapping[str, Any]) -> list[Pin]:
        """Declares the pins in waves.

        Each wave waits for the last with no dependency in the state, where their number would be quadratic.
        """
        declared: list[Pin] = []
        earlier: list[Pin] = []
        for wave in in_waves(found.pins):
            turn = after(pulumi.Output.all(claim.urn, *(pin.urn for pin in earlier))).apply(lambda _: [claim])
            # A cluster that goes takes its pins along, with no need to restart anything first.
            options = pulumi.ResourceOptions(
                parent=self, protect=False, depends_on=turn, deleted_with=self._own_cluster
            )
            pins = [
                Pin(
                    f"{self._prefix}/{pin.namespace}/{pin.kind.lower()}/{pin.name}",
                    {
                        **on_the_cluster,
                        "kind": pin.kind,
                        "namespace": pin.namespace,
                        "workload": pin.name,
                        "nodeSelector": pin.selector or self._settings.node_selector,
                    },
                    options,
                )
                for pin in wave
            ]
            declared += pins
            earlier = [] if pulumi.runtime.is_dry_run() else pins
        return declared

    def _declare_pdbs(self, found: Discovery, suffix: str, claim: Claim) -> list[pulumi.Resource]:
        live = {pdb.name: pdb.metadata.annotations for pdb in found.live_pdbs}
        # A saved plan would hold `up` to the time of its preview.
        now = unknown() if pulumi.runtime.is_dry_run() else datetime.now(UTC).isoformat(timespec="milliseconds")
        declared: list[pulumi.Resource] = []
        for pdb in found.pdbs:
            name = f"{pdb.name}{suffix}"
            annotations: dict[str, pulumi.Input[str]] = {
                ON_PDBS.stack: self._stack,
                ON_PDBS.id: self._pdb_provider.id,
                # Changes only when the PDB has gone from the cluster, so that a plain `up` makes it again.
                _CREATED_ANNOTATION: live.get(name, {}).get(_CREATED_ANNOTATION, now),
                "pulumi.com/patchForce": "true",
            }
            declared.append(
                k8s.policy.v1.PodDisruptionBudget(
                    f"{self._prefix}/{pdb.name}",
                    metadata={"name": name, "namespace": SYSTEM_NAMESPACE, "annotations": annotations},
                    spec=cast("Any", pdb_spec(pdb.selector)),
                    opts=pulumi.ResourceOptions(
                        parent=self,
                        provider=self._pdb_provider,
                        depends_on=[claim],
                        protect=False,
                        replace_on_changes=[f'metadata.annotations["{_CREATED_ANNOTATION}"]'],
                        delete_before_replace=True,
                    ),
                )
            )
        return declared


class SystemWorkloadsOfCluster(SystemWorkloads):
    """The constructor that Cluster uses."""

    def __init__(
        self, name: str, settings: SystemWorkloadsArgs, context: ClusterContext, opts: pulumi.ResourceOptions
    ) -> None:
        self._register(name, settings, context, opts)


def _path_of(urn: str) -> str:
    """The URN without its stack and project."""
    return urn.split("::", 2)[2]


def _pdb_suffix(urn: str) -> str:
    """The end of a PDB's name. Each component has its own, so a renamed one never deletes its successor's."""
    return f"-gke-zero-{short_hash(_path_of(urn))}"
