"""Judges a step on a GKE cluster or a node pool by what it does to the nodes and their pods."""

from collections.abc import Iterator
from dataclasses import replace

from ...gke.labels import SYSTEM_POOL
from ...nodepool.node import gke_taints
from ...nodepool.provider import from_provider
from .changed_fields import causes, changed_fields, pool_setting, replacing_fields
from .changes import Cause, Change, ChangeKind, Verdict
from .field_effects import UNKNOWN_EFFECT, shuts_out, verdict_on
from .preview import CLUSTER, NODE_POOL, Preview, State, Step
from .security import losses_of, weakening_changes
from .values import FieldChange, as_text, holds_opaque, is_opaque, readable, value_at

_NO_FIELD_FORCES_IT = " No field forces this, so look for --replace, replaceOnChanges or a new provider."
_RELEASED = "leaves the stack. It keeps running, and Google keeps billing for it."
_LOST = {
    "Cluster": "every node, workload and Kubernetes object in it is lost.",
    "Pool": "every node is deleted and its pods are evicted.",
}
_BRING_TAINTS = (
    ("queuedProvisioning",),
    *(
        ("nodeConfig", name)
        for name in ("machineType", "guestAccelerators", "imageType", "sandboxConfig", "taintConfig")
    ),
)


def judge_cluster(step: Step, preview: Preview) -> Iterator[Change]:
    named = step.old.inputs.get("name") or step.new.inputs.get("name")
    name = named if isinstance(named, str) and not is_opaque(named) and not step.is_ours else step.name
    change = Change(ChangeKind.HARMLESS, step.urn, "Cluster", name, "is created.")
    yield from weakening_changes(step, change)
    if step.action == "create":
        yield change
    elif step.action == "delete" and step.old.is_kept:
        yield replace(change, consequence=_RELEASED)
    elif step.urn in preview.imported and step.action != "replace":
        yield from _imported(step, change)
    elif step.action == "replace" and step.old.is_kept and step.new.import_id:
        refused = "would be replaced, which Pulumi refuses for an imported cluster, so `up` will fail at that step."
        yield replace(
            change, kind=ChangeKind.CLUSTER_REPLACED, consequence=refused, causes=causes(step, replacing_fields(step))
        )
    elif step.action == "delete":
        lost = "is deleted, with every node, workload and Kubernetes object in it."
        yield replace(change, kind=ChangeKind.CLUSTER_DELETED, consequence=lost + _protection(step))
    elif step.action == "replace":
        why = causes(step, replacing_fields(step))
        lost = f"is replaced: {_LOST['Cluster']}"
        lost += _protection(step) + ("" if why else _NO_FIELD_FORCES_IT)
        yield replace(change, kind=ChangeKind.CLUSTER_REPLACED, consequence=lost, causes=why)
    else:
        yield from _by_verdict(step, change, changed_fields(step))


def judge_pool(step: Step, preview: Preview) -> Iterator[Change]:
    setting = pool_setting(step)
    whole_pool = (Cause(setting, ""),) if setting else ()
    change = Change(ChangeKind.HARMLESS, step.urn, "Pool", step.pool_name, "is created.", whole_pool)
    yield from weakening_changes(step, change)
    if step.action == "delete" and step.old.is_kept:
        yield _pool_released(step, preview, change)
    elif step.action == "delete":
        lost = "is deleted: its pods are evicted, and those that select it have nowhere to go."
        yield replace(change, kind=ChangeKind.POOL_DELETED, consequence=lost)
    elif step.urn in preview.imported and step.action != "replace":
        yield from _imported(step, change)
    elif step.action == "create":
        yield change
    elif step.action == "replace":
        yield _pool_replaced(step, preview, change)
        placement = [field for field in changed_fields(step) if shuts_out(step, field)]
        yield from _by_verdict(step, change, placement) if placement else ()
        yield from _gkes_new_taints(step, change)
    else:
        yield from _by_verdict(step, change, changed_fields(step))
        yield from _gkes_new_taints(step, change)


def judge_other_providers(step: Step, noun: str) -> Change:
    """Judges a cluster or a pool of another provider than pulumi-gcp, whose fields we do not read."""
    action = str(step.action)
    if action in ("delete", "replace"):
        return Change(
            ChangeKind(f"{noun.lower()}-{action}d"), step.urn, noun, step.name, f"is {action}d: {_LOST[noun]}"
        )
    if action == "create":
        return Change(ChangeKind.HARMLESS, step.urn, noun, step.name, "is created.")
    consequence = "is updated by a provider whose fields review cannot read. That may recreate nodes."
    return Change(ChangeKind.MAY_DISRUPT, step.urn, noun, step.name, consequence)


def _imported(step: Step, change: Change) -> Iterator[Change]:
    adopted = "is adopted as it runs, and `destroy` will leave it."
    yield replace(change, consequence=adopted if step.old.is_kept else "is imported.")
    if step.action == "update":
        yield from _by_verdict(step, change, changed_fields(step))


def _protection(cluster: Step) -> str:
    if cluster.old.inputs.get("deletionProtection") is not True:
        return ""
    return " Its deletion protection is on, so `up` will fail at that step."


def _pool_released(step: Step, preview: Preview, change: Change) -> Change:
    """Judges a pool that is deleted only from the stack: its entry is gone or renamed, or has another `adopt`."""

    def identity(state: State) -> list[object]:
        return [str(state.inputs.get(key)).rpartition("/")[2] for key in ("cluster", "name")]

    others = [each for each in preview.of_type(NODE_POOL) if each.action != "delete"]
    adopted = [each for each in others if each.urn in preview.imported]
    if any(identity(each.new) == identity(step.old) for each in adopted):
        return replace(change, consequence="stays in the stack, under another name.")
    successor = next((each for each in others if each.new.parent == step.old.parent), None) if step.is_ours else None
    if successor is None:
        return replace(change, consequence=_RELEASED)
    before, after = step.old.inputs.get("name"), successor.new.inputs.get("name") if successor in adopted else None
    setting = ".".join(filter(None, (pool_setting(step), "adopt")))
    return replace(
        change,
        consequence="lets go of the pool that it had adopted. That one keeps running, and Google keeps billing for it.",
        causes=(Cause(setting, "name", as_text(before), as_text(after)),),
    )


def _pool_replaced(step: Step, preview: Preview, change: Change) -> Change:
    fields = replacing_fields(step)
    new_clusters = [cluster for cluster in preview.of_type(CLUSTER) if cluster.action == "replace"]
    own_fields = [field for field in fields if field.path not in (("cluster",), ("deletedWith",))]
    if new_clusters and not (own_fields and own_fields == fields):
        # The cluster's new name is a consequence. What the reviewer can undo is its cause.
        why = causes(step, own_fields) or causes(new_clusters[0], replacing_fields(new_clusters[0]))
        return replace(change, kind=ChangeKind.POOL_REPLACED, consequence="is replaced with its cluster.", causes=why)
    consequence = f"is replaced: {_LOST['Pool']}"
    name = step.old.inputs.get("name")
    has_fixed_name = name and name == step.new.inputs.get("name") and not is_opaque(name)
    if step.old.is_kept:
        consequence = "is replaced, but the old pool is retained, and keeps its nodes."
        consequence += " Its name is then taken, so `up` will fail at that step." if has_fixed_name else ""
    elif has_fixed_name:
        consequence += " Its name is fixed, so it is gone before the new pool exists."
    elif change.name == SYSTEM_POOL and step.is_ours:
        consequence += " DNS and the other system pods move to the new pool, which is made first."
    consequence += "" if fields else _NO_FIELD_FORCES_IT
    return replace(change, kind=ChangeKind.POOL_REPLACED, consequence=consequence, causes=causes(step, fields))


def _by_verdict(step: Step, change: Change, fields: list[FieldChange]) -> Iterator[Change]:
    """One change for each verdict. A setting that sets several fields is listed only under its worst heading."""
    groups: dict[Verdict, list[FieldChange]] = {}
    weaker = [field for behind in losses_of(step).values() for field in behind]
    for field in fields:
        verdict = verdict_on(step, field)
        # Of a field that weakens a safeguard, only a disruption is worth saying as well.
        if field not in weaker or _heading(verdict) == 0:
            groups.setdefault(verdict, []).append(field)
    headings = {cause.setting: 0 for cause in causes(step, weaker)}
    for (kind, consequence), group in sorted(
        (groups if fields else {UNKNOWN_EFFECT: []}).items(), key=lambda each: _heading(each[0])
    ):
        heading = _heading((kind, consequence))
        own = tuple(cause for cause in causes(step, group) if headings.setdefault(cause.setting, heading) == heading)
        if own or not group:
            yield replace(change, kind=kind, consequence=consequence, causes=own)


def _heading(verdict: Verdict) -> int:
    return {ChangeKind.MAY_DISRUPT: 1, ChangeKind.HARMLESS: 2}.get(verdict[0], 0)


def _gkes_new_taints(step: Step, change: Change) -> Iterator[Change]:
    """Reports the taints that GKE adds with other hardware, such as an Arm machine type."""
    before, after = (gke_taints(from_provider(readable(state.inputs))) for state in (step.old, step.new))
    is_known = not holds_opaque(value_at(step.old.inputs, ("nodeConfig", "machineType")))
    if is_known and (added := [taint for taint in after if taint not in before]):
        fields = [field for field in changed_fields(step) if any(map(field.touches, _BRING_TAINTS))]
        consequence = f"gets GKE's taint {', '.join(map(str, added))}: pods that do not tolerate it will stay Pending."
        yield replace(change, kind=ChangeKind.PODS_SHUT_OUT, consequence=consequence, causes=causes(step, fields))
