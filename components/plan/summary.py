"""A plan as a person or a program reads it. The preview and `gke-zero check` print the same lines."""

import textwrap
from typing import Any

from ..common.text import counted, dollars, plain, table
from ..cost.quota import in_words, quota_when_full
from ..cost.totals import Monthly, node_monthly, total
from ..gke.labels import POOL_LABEL, SYSTEM_POOL, Taint, region_of
from ..gke.prices import HOURS_A_MONTH
from ..nodepool.limits import AUTO_PROVISIONED
from ..nodepool.model import Pool, Provisioning
from ..nodepool.node import left_for_pods, node_taints
from ..pinning.load import Load
from .classes import ClassPlan
from .cluster import Plan

_HEADINGS = ("Pool", "Machine", "Nodes", "A pod can get", "Node/h", "Idle", "Full", "Taints")
_NOTE_WIDTH = 100
_TERMS = {Provisioning.SPOT: "Spot", Provisioning.PREEMPTIBLE: "preemptible", Provisioning.FLEX_START: "flex-start"}
_RIGHT_ALIGNED = [_HEADINGS.index(each) for each in ("Nodes", "Node/h", "Idle", "Full")]
_NO_BREAK = "\N{NO-BREAK SPACE}"


def summary_lines(plan: Plan) -> list[str]:
    """The table of pools and costs, in plain columns, since Pulumi shows a program's messages as they are."""
    cost = plan.cost
    rows = [_HEADINGS, *(_pool_row(plan, spec) for spec in plan.all_pools)]
    if cost.auto_provisioned:
        rows.append(("", AUTO_PROVISIONED.name, "", "", "", *_amounts(cost.auto_provisioned), ""))
    if cost.fee.maximum:
        name = "cluster fee and NAT" if cost.nat.maximum else "cluster fee"
        rows.append(("", name, "", "", "", *_amounts(total(cost.fee, cost.nat)), ""))
    rows.append(("", "a month in all", "", "", "", *_amounts(cost.total), ""))
    loads = (("idle", plan.sizing.idle), ("at peak", plan.sizing.peak))
    has_costs = plan.planned or plan.manages_cluster
    adopted = [*(["the cluster"] if plan.adopted_cluster else []), *plan.adopted]
    notes = [
        *_wrapped(f"Adopted, and never deleted: {', '.join(adopted)}." if adopted else ""),
        *_class_lines(plan),
        *(
            f"Warm {name}: {each}. Idle counts its {each.hours_a_month:,.0f} h a month."
            for name, each in plan.warm.items()
        ),
        *(
            f"Spare {name}: {counted(each.spare, 'empty node')} at all hours, so it never reaches zero."
            for name, each in plan.pools.items()
            if each.spare
        ),
        *(_load_line(when, load) for when, load in loads if load),
        *_quota_lines(plan),
        *(f"Unknown cost of {name}: {reason}." for name, reason in cost.unknown.items()),
        *([f"The known part comes to {dollars(cost.known_max)} when full."] if cost.unknown else []),
        *_cost_notes(plan),
        *(textwrap.wrap(cost.basis, _NOTE_WIDTH) if has_costs else ["It has no pool, so it adds no cost."]),
        *(f"Not checked: {what}." for what in plan.not_checked),
    ]
    return [plain(line) for line in (*(table(rows, _RIGHT_ALIGNED) if has_costs else []), *notes)]


def summary_json(plan: Plan) -> dict[str, Any]:
    system = plan.system_pool
    loads = {"idle": plan.sizing.idle, "peak": plan.sizing.peak}
    return {
        "systemPool": _pool_json(plan, system) if system else None,
        "systemLoad": {when: _load_json(load) if load else None for when, load in loads.items()},
        "pools": {name: _pool_json(plan, spec) for name, spec in plan.pools.items()},
        "classes": {name: _class_json(each) for name, each in plan.classes.items()},
        **monthly_json(plan.cost.total),
        "costNotes": [*_cost_notes(plan), plan.cost.basis],
        "autoProvisioned": monthly_json(auto) if (auto := plan.cost.auto_provisioned) else None,
        "quota": quota_when_full(plan.all_pools, plan.cluster.limits),
        "warnings": [str(warning) for warning in plan.warnings],
        "notChecked": plan.not_checked,
    }


def monthly_json(monthly: Monthly) -> dict[str, float | None]:
    amounts = {"monthlyMin": monthly.minimum, "monthlyMax": monthly.maximum}
    return {key: None if amount is None else round(amount, 2) for key, amount in amounts.items()}


def _pool_row(plan: Plan, spec: Pool) -> tuple[str, ...]:
    room = left_for_pods(spec, plan.cluster.addons)
    # Rounded down, so that a pod that asks for what is shown fits.
    gets = f"{room.cpu_milli // 100 / 10:g} CPU, {room.memory_mib * 10 // 1024 / 10:g} GiB" if room else "unknown"
    if gpu := spec.gpu:
        gets += f", {gpu.count:g} {gpu.type.rpartition('nvidia-')[2].removeprefix('tesla-').upper()}"
        gets += f" as {gpu.units}" if gpu.units > gpu.count else ""
    if spec.tpu:
        gets += f", {counted(spec.tpu.chips, 'TPU chip')}"
    traits = (
        _TERMS.get(spec.provisioning),
        spec.windows and "Windows",
        spec.is_slice and spec.tpu and spec.tpu.topology,
    )
    between = " or " if spec.is_slice and not spec.min_nodes else "-"
    hourly, (idle, full) = _hourly(plan, spec), _amounts(plan.cost.pools[spec.name])
    return (
        spec.name,
        " ".join([spec.machine_type, *(trait for trait in traits if isinstance(trait, str))]),
        f"{spec.min_nodes}{between}{spec.max_nodes}" if spec.autoscales else str(spec.max_nodes),
        "shared with GKE" if spec.name == SYSTEM_POOL else gets,
        "unknown" if hourly is None else f"${hourly:,.2f}",
        f"{idle} + reservation" if spec.named_reservation else idle,
        full,
        ", ".join(_short(taint) for taint in node_taints(spec)) or "none",
    )


def _class_lines(plan: Plan) -> list[str]:
    theirs: dict[str, list[str]] = {}
    for pool in plan.all_pools:
        if pool.compute_class and pool.compute_class not in plan.classes:
            theirs.setdefault(pool.compute_class, []).append(pool.name)
    lines = [
        *map(_class_line, plan.classes.values()),
        *(f"Class {name}, which this stack does not make: {', '.join(pools)}." for name, pools in theirs.items()),
    ]
    return [part for line in lines for part in _wrapped(line)]


def _class_line(plan: ClassPlan) -> str:
    parts = (
        ", then ".join(pool.name for pool in plan.pools),
        plan.fallback and f"Then GKE makes pools of {' or '.join(plan.fallback)}, within the limits",
        plan.move_back and "Pods move back",
        plan.scale_down_minutes and f"An unneeded node goes after {plan.scale_down_minutes} min",
        plan.namespaces and f"The default in {', '.join(plan.namespaces)}",
    )
    return f"Class {plan.name}: {'. '.join(part for part in parts if isinstance(part, str))}."


def _class_json(plan: ClassPlan) -> dict[str, Any]:
    return {
        "pools": [pool.name for pool in plan.pools],
        "fallback": list(plan.fallback),
        "moveBack": plan.move_back,
        "scaleDownMinutes": plan.scale_down_minutes,
        "namespaces": list(plan.namespaces),
    }


def _wrapped(line: str) -> list[str]:
    return textwrap.wrap(line, _NOTE_WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _hourly(plan: Plan, spec: Pool) -> float | None:
    monthly = node_monthly(spec, region_of(plan.location))
    return None if monthly is None else monthly / HOURS_A_MONTH


def _quota_lines(plan: Plan) -> list[str]:
    needs = in_words(quota_when_full(plan.all_pools, plan.cluster.limits))
    beside = ", and what auto-provisioning takes" if plan.cost.auto_provisioned else ""
    unbroken = ", ".join(need.replace(" ", _NO_BREAK) for need in needs)
    return [line.replace(_NO_BREAK, " ") for line in _wrapped(f"Quota when full: {unbroken}{beside}." if needs else "")]


def _cost_notes(plan: Plan) -> list[str]:
    reserved = [
        f"Idle leaves out {spec.name}'s reservation, {spec.named_reservation}, which Google bills even while unused."
        for spec in plan.all_pools
        if spec.named_reservation
    ]
    shared = ["The cluster's limits hold for all nodes together, so the rows cannot all be full at once."]
    return [*reserved, *(shared if plan.cost.auto_provisioned else []), *plan.cost.estimates]


def _short(taint: Taint) -> str:
    text = str(taint).removesuffix(":NoSchedule")
    return text if taint.key == POOL_LABEL else text.removesuffix("=present")


def _amounts(monthly: Monthly) -> tuple[str, str]:
    return dollars(monthly.minimum), dollars(monthly.maximum)


def _load_line(when: str, load: Load) -> str:
    return (
        f"System pods {when}: {load.cpu_milli:,}m of {load.offered.cpu_milli:,}m CPU and {load.memory_mib:,} of "
        f"{load.offered.memory_mib:,} MiB, on {load.nodes} of {counted(load.cluster_nodes, 'node')}."
    )


def _load_json(load: Load) -> dict[str, Any]:
    return {
        "nodes": load.nodes,
        "clusterNodes": load.cluster_nodes,
        "cpuMilli": load.cpu_milli,
        "memoryMib": load.memory_mib,
        "fits": load.fits,
    }


def _pool_json(plan: Plan, spec: Pool) -> dict[str, Any]:
    node = spec.allocatable()
    room = left_for_pods(spec, plan.cluster.addons)
    tpu, hourly, warm = spec.tpu, _hourly(plan, spec), plan.planned[spec.name].warm
    return {
        "machineType": spec.machine_type,
        "minNodes": spec.min_nodes,
        "maxNodes": spec.max_nodes,
        "zones": list(spec.zones),
        "spot": spec.spot,
        "provisioning": spec.provisioning.value,
        "image": spec.image.value if spec.image else "cos",
        "gpu": {"type": spec.gpu.type, "count": spec.gpu.count} if spec.gpu else None,
        "tpu": {"type": tpu.type, "chips": tpu.chips, "topology": tpu.topology, "hosts": tpu.hosts} if tpu else None,
        "reservation": spec.named_reservation,
        "taints": [str(taint) for taint in node_taints(spec)],
        "adopt": spec.gke_name,
        "class": spec.compute_class,
        "spare": spec.spare,
        "warm": {**warm.inputs(), "hoursAMonth": round(warm.hours_a_month, 1)} if warm else None,
        "allocatable": {"cpuMilli": node and node.cpu_milli, "memoryMib": node and node.memory_mib},
        "forPods": {"cpuMilli": room and room.cpu_milli, "memoryMib": room and room.memory_mib},
        "nodeHourly": hourly and round(hourly, 4),
        **monthly_json(plan.cost.pools[spec.name]),
    }
