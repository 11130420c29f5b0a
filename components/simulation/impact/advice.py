"""Why a workload loses its place, and what would give it one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import msgspec
from msgspec.structs import replace

from ...common.text import counted
from ...gke.labels import COMPUTE_CLASS_LABEL, GKE_POOL_LABEL, POOL_LABEL, SYSTEM_POOL, Taint
from ...kube.kubectl import patch_command
from ...kube.objects import Pod, Workload
from ...kube.podspec import Toleration
from ...nodepool.placement import PLACEMENT_KEYS, Placement
from ..compute_classes import admitted, class_named_by, why_rejected
from ..growth import Growth
from ..limits import zone_of
from ..misfits import Misfit, Rule
from ..templates import Template
from .changes import PoolChange
from .nodes import PlannedNodes
from .placing import Displaced
from .pods import PodChanges, as_written


@dataclass(frozen=True)
class Advisor:
    changes: Sequence[PoolChange]
    planned: PlannedNodes
    pods: PodChanges
    growth: Growth

    def explain(self, displaced: Sequence[Displaced], workload: Workload | None) -> tuple[str, str]:
        """The cause and the fix, for the pods of one workload."""
        first = displaced[0]
        home = self._home(first)
        template, misfits = self._nearest(first.successor, home, zone_of(first.node.today))
        is_pinned = first.pod.workload in self.pods.pinned
        patch = None if is_pinned else self._patch(displaced, workload, home)
        if home is None or home.planned is None or template is None:
            cause, fix = f"the pool {home.name if home else 'that it runs on'} is deleted", "Keep the pool"
        elif misfits:
            cause, fix = self._of_misfits(first, home, misfits)
        elif not first.is_stranded:
            cause, fix = "the pool has no room for it", "Raise maxNodes"
        else:
            pool = home.planned
            more = self._nodes_for(displaced, template) * (len(pool.zones) if pool.limits_by_zone else 1)
            cause = f"the pool {home.name} is full at its maximum of {counted(pool.max_nodes, 'node')}"
            fix = f"Raise its maxNodes to {max(pool.max_nodes + more, home.today.max_nodes if home.today else 0)}"
        return cause, f"{fix}, or {patch}" if patch else f"{fix}."

    def _home(self, displaced: Displaced) -> PoolChange | None:
        """The pool that the pod is meant to run on: where its pin leads, or else where it runs."""
        pod = displaced.successor
        if pod.workload in self.pods.pinned:
            selector = pod.spec.node_selector
            for change in sorted(self.changes, key=lambda each: each.planned is None or each.is_released):
                if change.today and change.today.gke_name == selector.get(GKE_POOL_LABEL):
                    return change
                if change.name == selector.get(POOL_LABEL):
                    return change
        return displaced.node.pool

    def _nearest(self, pod: Pod, pool: PoolChange | None, zone: str) -> tuple[Template | None, list[Misfit]]:
        options = ((each, self.growth.why_not(pod, each)) for each in self.planned.templates.get(id(pool), ()))
        return min(options, key=lambda option: (len(option[1]), option[0].zone != zone), default=(None, []))

    def _of_misfits(self, displaced: Displaced, home: PoolChange, misfits: Sequence[Misfit]) -> tuple[str, str]:
        assert home.planned
        namespace, zone = displaced.pod.metadata.namespace, zone_of(displaced.node.today)
        reasons = " and ".join(map(str, misfits[:2]))
        today, planned = self.pods.defaults_today.get(namespace), self.pods.defaults_planned.get(namespace)
        if today != planned and any(COMPUTE_CLASS_LABEL in misfit.subject for misfit in misfits):
            what = f"gets the default class {planned}" if planned else f"loses its default class {today}"
            return (
                f"its namespace {what}, and on the pool {home.name} {reasons}",
                "Keep the class's namespaces as they are",
            )
        if home is displaced.node.pool and zone not in home.planned.zones and any(zone in m.subject for m in misfits):
            return f"the pool {home.name} leaves {zone}, and {reasons}", f"Keep {zone} in the pool's zones"
        if all(misfit.rule is Rule.RESOURCE for misfit in misfits):
            return (
                f"an empty {home.planned.machine_type} node of {home.name} is {reasons}",
                "Give the pool larger nodes",
            )
        if any(misfit.subject.startswith(GKE_POOL_LABEL) for misfit in misfits):
            return (
                f"the pool {home.name} is replaced under a new name, and {reasons}",
                "Undo the edit that replaces the pool",
            )
        return f"on the pool {home.name} as it will be, {reasons}", "Undo the change to the pool"

    def _nodes_for(self, displaced: Sequence[Displaced], template: Template) -> int:
        pod, room = displaced[0].successor, self.growth.room_on(template)
        keeps_apart = pod.spec.affinity.pod_anti_affinity.required or pod.spec.host_ports()
        on_one = min(room.get(resource, 0) // wanted for resource, wanted in pod.requests().items() if wanted)
        return ceil(len(displaced) / (1 if keeps_apart else max(on_one, 1)))

    def _patch(self, displaced: Sequence[Displaced], workload: Workload | None, home: PoolChange | None) -> str | None:
        """An edit of the workload that our scheduler finds a place for, if there is one."""
        first = displaced[0]
        namespace = first.pod.metadata.namespace
        written = as_written(first.pod, workload, self.pods.defaults_today.get(namespace))
        written = replace(written, spec=replace(written.spec, node_name=""))
        for pool in self._destinations(home) if first.is_stranded else filter(None, [home]):
            for template in self.planned.templates[id(pool)]:
                edited = _moved_to(written, pool, template, first.node.pool)
                tried = admitted(edited, self.pods.defaults_planned)
                if edited.spec == written.spec or why_rejected(tried) or self.growth.why_not(tried, template):
                    continue
                if self.growth.headroom(template) or self.growth.have_room([tried] * len(displaced)):
                    moves = "" if pool is home else f"move it to the pool {pool.name}: "
                    return moves + how_to_edit(written, edited, workload)
        return None

    def _destinations(self, home: PoolChange | None) -> list[PoolChange]:
        """Its own pool, and then our others: new ones first, since a renamed pool is one, and accelerators last."""

        def rank(change: PoolChange) -> tuple[bool, bool, bool, bool]:
            pool, old = change.planned, home.today if home else None
            assert pool
            is_alike = old is not None and old.machine_type == pool.machine_type
            return (
                change is not home,
                bool(pool.gpu or pool.tpu) and not is_alike,
                change.today is not None,
                not is_alike,
            )

        usable = (each for each in self.changes if each.planned and (each is home or _is_a_workload_pool(each)))
        return sorted(usable, key=rank)


def how_to_edit(written: Pod, edited: Pod, workload: Workload | None) -> str:
    """The edit as a command where the workload takes a patch, and otherwise as fields of its pod spec."""
    name, old, new = written.workload, written.spec.node_selector, edited.spec.node_selector
    added = [each for each in edited.spec.tolerations if each not in written.spec.tolerations]
    own = workload.spec.template.spec.tolerations if workload else ()
    fields: dict[str, Any] = {
        "nodeSelector": {key: new.get(key) for key in {**old, **new} if old.get(key) != new.get(key)},
        "tolerations": [_manifest(each) for each in (*own, *added)] if added else None,
    }
    fields = {key: value for key, value in fields.items() if value}
    when = "right after `up`" if "nodeSelector" in fields else "before `up`"
    if workload and (command := patch_command(f"{name.kind.lower()}/{name.name}", fields, name.namespace)):
        return f"run this {when}:\n{command}"
    return f"add this to its pod spec {when}, where null removes a key:\n{json.dumps(fields)}"


def tolerating(pod: Pod, taints: Sequence[Taint]) -> Pod:
    added = (Toleration(each.key, "Equal", each.value, each.effect) for each in pod.spec.repelled_by(taints))
    return replace(pod, spec=replace(pod.spec, tolerations=(*pod.spec.tolerations, *added)))


def _manifest(toleration: Toleration) -> dict[str, Any]:
    return {key: value for key, value in msgspec.to_builtins(toleration).items() if value not in (None, "")}


def _is_a_workload_pool(change: PoolChange) -> bool:
    label = change.planned.labels.get(POOL_LABEL) if change.planned and not change.is_released else None
    return label not in (None, SYSTEM_POOL)


def _moved_to(pod: Pod, pool: PoolChange, template: Template, origin: PoolChange | None) -> Pod:
    """The pod with the pool's placement in place of what led it to its own. What it asks of hardware stays."""
    assert pool.planned
    labels, selector = template.node.metadata.labels, pod.spec.node_selector
    declared = origin.today.labels if origin and origin.today else {}
    leads_elsewhere = {
        key
        for key in (*PLACEMENT_KEYS, GKE_POOL_LABEL, *declared)
        if key in selector and selector[key] != labels.get(key)
    }
    kept = {key: value for key, value in selector.items() if key not in leads_elsewhere}
    name = pool.planned.compute_class
    # GKE grows a class's pool only for a pod that names the class.
    if name and (class_named_by(pod) or not leads_elsewhere) and POOL_LABEL not in leads_elsewhere:
        kept[COMPUTE_CLASS_LABEL] = name
    elif (leads_elsewhere or pool is not origin) and POOL_LABEL in labels:
        kept |= Placement.of(pool.planned).node_selector
    return tolerating(replace(pod, spec=replace(pod.spec, node_selector=kept)), template.node.spec.taints)
