"""Judges one changed field of a cluster or a pool. A field is harmless only if it is listed here as such."""

from ...gke.labels import OWNER_LABELS, is_zone
from ...gke.provider_fields import is_within
from ...gke.replacement import Effect, effect
from ...gke.safeguards import AUTHORIZED, IP_ENDPOINT, admits_more, has_ip_endpoint
from ...gke.versions import is_before, parse_version
from .changed_fields import taints
from .changes import ChangeKind, Verdict
from .preview import Step
from .security import hides_a_safeguard, live_fields
from .values import FieldChange, holds_opaque, is_opaque, readable, value_at

UPDATED = ChangeKind.HARMLESS, "is updated in place."
UNKNOWN_EFFECT = ChangeKind.MAY_DISRUPT, "is updated in a way that review has no rule for."

# Whatever their values, these touch no running pod, though some values weaken a safeguard.
# A block stands for every field in it.
_HARMLESS = {
    "pool": ("autoscaling", "deletionPolicy", "management", "nodeDrainConfigs", "upgradeSettings"),
    "cluster": (
        "clusterAutoscaling.autoProvisioningDefaults",
        "clusterAutoscaling.autoscalingProfile",
        "clusterAutoscaling.resourceLimits",
        "costManagementConfig",
        "deletionPolicy",
        "deletionProtection",
        "loggingConfig",
        "maintenancePolicy",
        "monitoringConfig.enableComponents",
        "notificationConfig",
        "protectConfig",
        "resourceLabels",
        "resourceUsageExportConfig",
        "securityPostureConfig",
    ),
}
# These are harmless where they only gain entries, or grow.
_MAY_GROW = ("nodeLocations", "nodeCount", "nodeConfig.tags", "nodeConfig.labels")
_ADD_ONS = ("addonsConfig", "monitoringConfig.managedPrometheus", "secretManagerConfig", "verticalPodAutoscaling")
_DNS_SWITCH = "controlPlaneEndpointsConfig.dnsEndpointConfig.allowExternalTraffic"
# Each with the value that opens the endpoint.
_IP_SWITCHES = {IP_ENDPOINT: True, "privateClusterConfig.enablePrivateEndpoint": False}


def verdict_on(step: Step, field: FieldChange) -> Verdict:
    kind = step.kind
    if verdict := shuts_out(step, field) or _removes_nodes(field) or _recreates_nodes(step, field):
        return verdict
    if hides_a_safeguard(step, field):
        return ChangeKind.MAY_DISRUPT, "has a safeguard changed, to or from a value that the preview does not show."
    if kind == "cluster" and (verdict := _of_a_cluster(step, field)):
        return verdict
    if field.path[-1] == "taints" and _is_node_config(field):
        loses_last = _repels(field.before) and not _repels(field.after)
        last = ChangeKind.HARMLESS, "loses its last taint: any pod may land on it, and keep it from zero."
        return last if loses_last else UPDATED
    if field.path[0] == "autoscaling" and not step.new.inputs.get("autoscaling"):
        return ChangeKind.PODS_SHUT_OUT, "stops autoscaling: pods that need another node will stay Pending."
    is_inline = field.path[0] == "nodePools" and len(field.path) > 2
    name = ".".join(map(str, field.path[2:] if is_inline else field.path))
    if is_within(name, _HARMLESS["pool" if is_inline else kind]) or (is_within(name, _MAY_GROW) and _grows(field)):
        return UPDATED
    return UNKNOWN_EFFECT


def shuts_out(step: Step, field: FieldChange) -> Verdict | None:
    in_node_config = field.path[field.path.index("nodeConfig") + 1 :] if _is_node_config(field) else ()
    if in_node_config[:1] == ("labels",) and field.before is not None and field.path[-1] not in OWNER_LABELS:
        return ChangeKind.PODS_SHUT_OUT, "loses a label: pods that select it will stay Pending."
    if in_node_config != ("taints",):
        return None
    after = taints(field.after)
    if after is None:
        return ChangeKind.PODS_SHUT_OUT, "gets taints that the preview does not show, which may shut pods out."
    # The provider lists an adopted pool's taints only here.
    live = taints(value_at(step.old.outputs, ("nodeConfig", "effectiveTaints"))) if step.old.retain_on_delete else None
    added = [taint for taint in after if taint.repels and taint not in (*(taints(field.before) or ()), *(live or ()))]
    if any(taint.effect == "NoExecute" for taint in added):
        return ChangeKind.PODS_SHUT_OUT, "gets a NoExecute taint: pods that do not tolerate it are evicted at once."
    return (ChangeKind.PODS_SHUT_OUT, "gets a new taint: pods that do not tolerate it are shut out.") if added else None


def _recreates_nodes(step: Step, field: FieldChange) -> Verdict | None:
    # The engine plans an update, so even a field that can force a replacement does not here.
    table = effect(step.kind, field.name)
    if table is not Effect.RECREATE_NODES and not (table is Effect.REPLACE and _is_node_config(field)):
        return None
    is_version = field.path[-1] in ("version", "nodeVersion")
    if is_version and not field.after:
        return UPDATED  # The nodes keep the version that they have.
    older = ", on an older version" if is_version and is_before(str(field.after), str(field.before)) else ""
    if step.kind == "cluster":
        return ChangeKind.NODES_RECREATED, f"has its nodes recreated{older}, so their pods restart."
    return ChangeKind.NODES_RECREATED, f"has every node recreated in place{older}, so each pod on it restarts."


def _removes_nodes(field: FieldChange) -> Verdict | None:
    before, after = field.before, field.after
    if field.path[-1] == "nodeLocations" and isinstance(before, list) and after:
        if holds_opaque(after):
            return ChangeKind.NODES_REMOVED, "may leave a zone, which would delete its nodes there."
        if any(zone not in after for zone in before):
            return ChangeKind.NODES_REMOVED, "leaves a zone: its nodes there are deleted."
    if field.path[-1] == "nodeCount" and isinstance(before, int | float) and after is not None:
        if is_opaque(after):
            return ChangeKind.NODES_REMOVED, "may shrink, which would evict pods."
        if after < before:
            return ChangeKind.NODES_REMOVED, "shrinks: nodes are deleted and their pods are evicted."
    return None


def _of_a_cluster(step: Step, field: FieldChange) -> Verdict | None:
    if holds_opaque(field.after):
        return None
    if field.name == "minMasterVersion":
        return _of_the_control_plane(step, field)
    if field.name == "clusterAutoscaling.enabled":
        if field.after is True:
            return ChangeKind.HARMLESS, "may now make pools of its own, for any pod that fits none of yours."
        stopped = ChangeKind.PODS_SHUT_OUT, "stops making pools: pods that fit none of yours will stay Pending."
        return stopped if field.before is True else UPDATED
    if field.name in (_DNS_SWITCH, *_IP_SWITCHES) or field.path[0] == AUTHORIZED:
        return _of_an_endpoint(step, field)
    if is_within(field.name, _ADD_ONS) and field.path[-1] in ("enabled", "disabled") and field.after is not None:
        is_on = field.after is (field.path[-1] == "enabled")
        return UPDATED if is_on else (ChangeKind.ADD_ON_REMOVED, "loses an add-on: workloads that use it will fail.")
    return None


def _of_the_control_plane(step: Step, field: FieldChange) -> Verdict:
    running = step.old.outputs.get("masterVersion") or field.before
    if not field.after:
        return UPDATED
    if is_before(str(field.after), str(running)):
        return ChangeKind.HARMLESS, "asks for an older version than it runs, and stays as it is: `up` never downgrades."
    if parse_version(str(running))[: len(wanted := parse_version(field.after))] == wanted:
        return ChangeKind.HARMLESS, "already runs the version that it now asks for."
    location = step.old.inputs.get("location") or step.old.outputs.get("location")
    if not isinstance(location, str) or is_opaque(location):
        return ChangeKind.MAY_DISRUPT, "has its control plane upgraded. If it is zonal, that is down for minutes."
    if is_zone(location):
        return (
            ChangeKind.CONTROL_PLANE_DOWN,
            "has its only control plane upgraded. For minutes, kubectl fails, and no pod is scheduled or scaled.",
        )
    return ChangeKind.HARMLESS, "has its control plane upgraded, one replica at a time."


def _of_an_endpoint(step: Step, field: FieldChange) -> Verdict:
    before, after = live_fields(step), readable(step.new.inputs)
    was_open, is_open = has_ip_endpoint(before), has_ip_endpoint(after)
    if field.name == _DNS_SWITCH:
        return UPDATED if field.after is True else _closes("DNS")
    if not was_open:
        return UPDATED  # Nobody connects by IP yet.
    if field.name in _IP_SWITCHES:
        return UPDATED if field.after is None or field.after is _IP_SWITCHES[field.name] else _closes("IP")
    if not is_open:
        return _closes("IP")
    if field.path[-1] == "cidrBlocks":
        is_wider = not admits_more(before, than=after)
    elif field.path[-1] == "privateEndpointEnforcementEnabled":
        is_wider = field.after is not True
    else:
        is_wider = field.path[-1] == "gcpPublicCidrsAccessEnabled" and field.after is not False
    return (
        UPDATED if is_wider else (ChangeKind.ACCESS_CUT, "lets fewer addresses in: clients at the others are cut off.")
    )


def _closes(endpoint: str) -> Verdict:
    return ChangeKind.ACCESS_CUT, f"closes its {endpoint} endpoint: whatever connects through it is cut off."


def _grows(field: FieldChange) -> bool:
    before, after = field.before, field.after
    if isinstance(before, list):
        return isinstance(after, list) and all(entry in after for entry in before)
    if isinstance(before, int | float):
        return isinstance(after, int | float) and after >= before
    # What GKE chose for an unset list of zones or number of nodes may be more.
    return before is None and _is_node_config(field)


def _is_node_config(field: FieldChange) -> bool:
    return "nodeConfig" in field.path


def _repels(value: object) -> bool:
    return any(taint.repels for taint in taints(value) or ())
