"""Judges the resources that our components create, except clusters and pools. Only a listed step is harmless."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .changes import ACTION_DONE, Cause, Change, ChangeKind, Verdict
from .preview import CLUSTER, DELETION_LOCK, DYNAMIC, NAT, NODE_POOL, PIN, WARM_HOURS, Preview, Step
from .values import SECRET, as_text, differences, holds_opaque

_API = "gcp:projects/service:Service"
_BOOKKEEPING = {"kubeconfig", "timeoutSeconds", "owner", "__provider", "cluster", "stack"}
_HARMLESS, _NOT_JUDGED, _SHUT_OUT = ChangeKind.HARMLESS, ChangeKind.NOT_JUDGED, ChangeKind.PODS_SHUT_OUT


@dataclass(frozen=True)
class _Rule:
    noun: str
    name_part: str = ""  # What follows its parent's name in its own, which tells it from a user's of its type.
    harmless: tuple[str, ...] = ("create",)
    otherwise: Mapping[str, Verdict] | None = None  # By action.
    exception: Callable[[Step, Preview], Verdict | None] | None = None  # Outranks both, and blames no setting.


def _drains_a_pool_that_stays(guard: Step, preview: Preview) -> Verdict | None:
    """Deleting a PoolGuard drains its pool, unless another guard has taken its place."""
    pools = (each for each in preview.of_type(NODE_POOL) if each.old.parent == guard.old.parent)
    is_pool_deleted = any(each.action in ("delete", "replace") and not each.old.is_kept for each in pools)
    if guard.action != "delete" or is_pool_deleted:
        return None
    return ChangeKind.SYSTEM_PODS_RESTART, (
        "is deleted, which drains a pool that stays: its pins come off, DNS and the other system pods are evicted, "
        "and its nodes are cordoned until you uncordon them. If those pods fit nowhere else, `up` fails."
    )


def _unpins_what_stays(claim: Step, _preview: Preview) -> Verdict | None:
    """Replacing a Claim removes the pins. In every other case, their removal has steps of its own."""
    if claim.action != "replace" or _edited(claim) & {"cluster", "token"}:
        return None
    return ChangeKind.SYSTEM_PODS_RESTART, (
        "is replaced, which takes off every pin and PDB until the next `up --refresh`, so system pods restart."
    )


def _removes_taints(step: Step, _preview: Preview) -> Verdict | None:
    if step.action == "delete" or not step.new.inputs.get("unwanted"):
        return None
    return _HARMLESS, "removes from its pool the taints that the settings lack, so more pods may land there."


_ALWAYS = tuple(ACTION_DONE)
_CUTS_TRAFFIC = {
    action: (ChangeKind.NETWORK_INTERRUPTED, f"{ACTION_DONE[action]} Nodes that use it lose their connections.")
    for action in ("replace", "delete")
}
_LOSES_ACCESS = {
    action: (_NOT_JUDGED, f"{ACTION_DONE[action]} Any node that still uses it can no longer pull images or send logs.")
    for action in ("replace", "delete")
}
_STAYS_ON = dict.fromkeys(("replace", "delete"), (_HARMLESS, "leaves the stack, and stays on."))
_RULES = {
    "gcp:compute/network:Network": _Rule("Network", otherwise=_CUTS_TRAFFIC),
    "gcp:compute/subnetwork:Subnetwork": _Rule("Subnet", otherwise=_CUTS_TRAFFIC),
    "gcp:compute/router:Router": _Rule("Router", otherwise=_CUTS_TRAFFIC),
    NAT: _Rule("NAT gateway", otherwise=_CUTS_TRAFFIC),
    "gcp:serviceaccount/account:Account": _Rule("Service account", "-nodes", otherwise=_LOSES_ACCESS),
    "gcp:projects/iAMMember:IAMMember": _Rule("Role grant", "-nodes-", otherwise=_LOSES_ACCESS),
    _API: _Rule("API", "-", (), {"create": (_HARMLESS, "is turned on."), **_STAYS_ON}),
    "gcp:monitoring/alertPolicy:AlertPolicy": _Rule("Alert", "-", _ALWAYS),
    "gcp:monitoring/notificationChannel:NotificationChannel": _Rule("Alert channel", "-", _ALWAYS),
    "kubernetes:policy/v1:PodDisruptionBudget": _Rule("PDB", "/", _ALWAYS),
    "pulumi:providers:kubernetes": _Rule("Kubernetes provider", harmless=("create", "update", "delete")),
    WARM_HOURS: _Rule("Warm window", harmless=_ALWAYS),
    DELETION_LOCK: _Rule("Safeguard", harmless=_ALWAYS),  # `security.py` judges turning it off.
    f"{DYNAMIC}Adoption": _Rule("Safeguard", harmless=_ALWAYS),
    f"{DYNAMIC}PoolOwner": _Rule("Safeguard", harmless=_ALWAYS),
    f"{DYNAMIC}PoolTaints": _Rule("Safeguard", harmless=_ALWAYS, exception=_removes_taints),
    f"{DYNAMIC}PoolGuard": _Rule("Safeguard", harmless=_ALWAYS, exception=_drains_a_pool_that_stays),
    f"{DYNAMIC}Claim": _Rule("Safeguard", harmless=_ALWAYS, exception=_unpins_what_stays),
}


def judge_component_resource(step: Step, preview: Preview) -> Change | None:
    """Judges a resource of ours. None for one that gke-zero did not make, even if its parent is ours."""
    if judge := _ON_THE_CLUSTER.get(step.type):
        return judge(_with_hidden_kubeconfig_edit(step, preview), _cluster_action(step, preview))
    rule, action = _RULES.get(step.type), str(step.action)
    if rule is None or not _is_named_as_ours(step, rule):
        return None
    if step.type == _API and action != "create" and step.old.inputs.get("disableOnDestroy") is not False:
        return None
    if rule.exception and (harm := rule.exception(step, preview)):
        return Change(harm[0], step.urn, rule.noun, step.name, harm[1])
    verdict = (_HARMLESS if action in rule.harmless else _NOT_JUDGED), ACTION_DONE[action]
    verdict = (rule.otherwise or {}).get(action, verdict)
    if action == "update" and step.old.inputs.get("secondaryIpRanges") != step.new.inputs.get("secondaryIpRanges"):
        refused = "gets another pod or Service range, which Google refuses while a cluster uses the old one."
        verdict = ChangeKind.NETWORK_INTERRUPTED, refused
    cause = Cause("location", "region") if "region" in step.replace_reasons else Cause("network", "")
    return Change(verdict[0], step.urn, rule.noun, step.name, verdict[1], (cause,) if verdict[0].disruptive else ())


def _with_hidden_kubeconfig_edit(step: Step, preview: Preview) -> Step:
    """Marks a secret kubeconfig as edited, where the Kubernetes provider in the same component reports a change."""
    beside = (each for each in preview.of_type("pulumi:providers:kubernetes") if each.new.parent == step.new.parent)
    if step.old.inputs.get("kubeconfig") != SECRET or not any("kubeconfig" in each.diff_reasons for each in beside):
        return step
    old = step.old.model_copy(update={"inputs": {**step.old.inputs, "kubeconfig": None}})
    return step.model_copy(update={"old_state": old})


def _is_named_as_ours(step: Step, rule: _Rule) -> bool:
    is_a_child = len(step.types) > 1 and step.types[-2].startswith("gke-zero:")
    return is_a_child and (not rule.name_part or step.name.startswith(step.parent_name + rule.name_part))


def _edited(step: Step) -> set[str | int]:
    return {change.path[0] for change in differences(step.old.inputs, step.new.inputs)}


def _judge_pin(step: Step, cluster_action: str | None) -> Change:
    old, new = step.old.inputs, step.new.inputs
    name = f"{as_text(new.get('namespace'))}/{as_text(new.get('workload'))}"

    def restart(consequence: str, *causes: Cause) -> Change:
        return Change(ChangeKind.SYSTEM_PODS_RESTART, step.urn, "Workload", name, consequence, causes)

    def other(kind: ChangeKind, consequence: str) -> Change:
        return Change(kind, step.urn, "Workload", name, consequence)

    setting, edited, in_stack_file = Cause("systemWorkloads", ""), _edited(step), step.is_in_our_cluster
    if cluster_action:
        return other(
            _HARMLESS, "goes with its cluster." if step.action == "delete" else "is pinned in the new cluster."
        )
    if step.action == "create":
        return restart("is pinned to the system pool, so its pods restart.", setting)
    if step.action == "delete":
        return restart("is unpinned, so its pods restart if it still exists.", setting)
    if step.action == "replace" and "cluster" in edited:
        cause = Cause("existing.cluster" if in_stack_file else "kubeconfig", "cluster")
        return restart("has a pin that moves to another cluster, so its pods restart in both.", cause)
    if "nodeSelector" in edited or step.action == "replace":
        selectors = (as_text(inputs.get("nodeSelector")) for inputs in (old, new))
        cause = Cause("existing.systemPool" if in_stack_file else "nodeSelector", "nodeSelector", *selectors)
        verb = "may restart" if holds_opaque(new.get("nodeSelector")) else "restart"
        return restart(f"is pinned anew, so its pods {verb}.", cause if "nodeSelector" in edited else setting)
    if edited - _BOOKKEEPING:
        return other(_NOT_JUDGED, "has its pin changed in a way that review has no rule for.")
    if edited:
        return other(_HARMLESS, "keeps its pin and its pods. Only what Pulumi stores about the pin changes.")
    return restart("has lost its pin, which is put back, so its pods restart.")


def _judge_class(step: Step, cluster_action: str | None) -> Change:
    old, new, action = step.old.inputs, step.new.inputs, str(step.action)
    verdict, pools = (_HARMLESS, ACTION_DONE[action]), [inputs.get("nodePools") for inputs in (old, new)]
    has_pods = not cluster_action and action != "create"
    if has_pods and action in ("delete", "replace"):
        verdict = _SHUT_OUT, f"{ACTION_DONE[action]} Pods that select it may no longer get a node."
    elif has_pods and isinstance(pools[0], list) and isinstance(pools[1], list) and len(pools[1]) < len(pools[0]):
        verdict = _SHUT_OUT, "loses a pool: its pods can no longer fall back to that one."
    elif has_pods and old.get("fallback") and not new.get("fallback"):
        verdict = _SHUT_OUT, "loses its fallback: GKE makes no more pools for its pods."
    elif has_pods and new.get("moveBack") and _edited(step) & {"moveBack", "nodePools", "fallback"}:
        verdict = ChangeKind.PODS_MOVED, "may restart its pods, to move them to an earlier pool of its list."
    name = as_text(new.get("className"))
    return Change(verdict[0], step.urn, "Class", name, verdict[1], (Cause(f"classes.{name}", ""),))


def _judge_default(step: Step, cluster_action: str | None) -> Change:
    new = step.new.inputs
    if cluster_action or (step.action == "update" and _BOOKKEEPING >= _edited(step) != set()):
        verdict = _HARMLESS, f"has a default class that {ACTION_DONE[str(step.action)]}"
    elif step.action == "delete":
        verdict = _SHUT_OUT, "loses its default class: new pods with no placement may stay Pending."
    else:
        verdict = _SHUT_OUT, "gets a default class: new pods that select a pool outside it will stay Pending."
    cause = Cause(f"classes.{as_text(new.get('className'))}.namespaces", "")
    return Change(verdict[0], step.urn, "Namespace", as_text(new.get("namespace")), verdict[1], (cause,))


_ON_THE_CLUSTER: dict[str, Callable[[Step, str | None], Change]] = {
    PIN: _judge_pin,
    f"{DYNAMIC}Class": _judge_class,
    f"{DYNAMIC}NamespaceDefault": _judge_default,
}


def _cluster_action(step: Step, preview: Preview) -> str | None:
    """Whether the resource's cluster is created, replaced or deleted: that of its component, or else the only one."""
    clusters = [each for each in preview.of_type(CLUSTER) if not (each.old.is_kept and each.action == "delete")]
    if step.is_in_our_cluster:
        # A component's children are named after it, and unchanged parents may be left out.
        mark = "/" if step.type == PIN else "-"
        clusters = [each for each in clusters if each.is_ours and step.name.startswith(each.parent_name + mark)]
    action = clusters[0].action if len(clusters) == 1 else None
    return action if action in ("create", "replace", "delete") else None
