"""A plan as a person or a program reads it. The preview and `gke-zero check` print the same lines."""

import textwrap
from typing import Any

from ..gke.labels import POOL_LABEL, SYSTEM_POOL, Taint
from ..gke.pools import PoolSpec
from ..gke.system_workloads import node_agents
from ..text import counted, dollars, plain
from .cost import Monthly, total
from .load import Load
from .plan import Plan

_HEADINGS = ("Pool", "Machine", "Nodes", "A pod can get", "Idle", "Full", "Taints")
_NOTE_WIDTH = 100
_RIGHT_ALIGNED = {"Nodes", "Idle", "Full"}


def summary_lines(plan: Plan) -> list[str]:
    """Plain columns, since Pulumi shows a program's messages as they are."""
    cost = plan.cost
    rows = [_HEADINGS, *(_pool_row(plan, spec) for spec in _specs(plan))]
    if cost.fee.maximum:
        name = "cluster fee and NAT" if cost.nat.maximum else "cluster fee"
        rows.append(("", name, "", "", *_amounts(total(cost.fee, cost.nat)), ""))
    rows.append(("", "a month in all", "", "", *_amounts(cost.total), ""))
    widths = [max(len(row[column]) for row in rows) for column in range(len(_HEADINGS))]
    table = [
        "  ".join(
            cell.rjust(width) if heading in _RIGHT_ALIGNED else cell.ljust(width)
            for cell, width, heading in zip(row, widths, _HEADINGS, strict=True)
        ).rstrip()
        for row in rows
    ]
    loads = (("idle", plan.sizing.idle), ("at peak", plan.sizing.peak))
    notes = [
        *(_load_line(when, load) for when, load in loads if load),
        *(f"Unknown cost of {name}: {reason}." for name, reason in cost.unknown.items()),
        *([f"The known part comes to {dollars(cost.known_max)} when full."] if cost.unknown else []),
        *cost.estimates,
        *textwrap.wrap(cost.basis, _NOTE_WIDTH),
        *(f"Not checked: {what}." for what in plan.not_checked),
    ]
    return [plain(line) for line in (*(table if plan.planned else []), *notes)]


def summary_json(plan: Plan) -> dict[str, Any]:
    system = plan.system_pool
    loads = {"idle": plan.sizing.idle, "peak": plan.sizing.peak}
    return {
        "systemPool": _pool_json(plan, system) if system else None,
        "systemLoad": {when: _load_json(load) if load else None for when, load in loads.items()},
        "pools": {name: _pool_json(plan, spec) for name, spec in plan.pools.items()},
        **monthly_json(plan.cost.total),
        "costNotes": [*plan.cost.estimates, plan.cost.basis],
        "warnings": [str(warning) for warning in plan.warnings],
        "notChecked": plan.not_checked,
    }


def monthly_json(monthly: Monthly) -> dict[str, float | None]:
    amounts = {"monthlyMin": monthly.minimum, "monthlyMax": monthly.maximum}
    return {key: None if amount is None else round(amount, 2) for key, amount in amounts.items()}


def _specs(plan: Plan) -> list[PoolSpec]:
    return [*([plan.system_pool] if plan.system_pool else []), *plan.pools.values()]


def _for_a_pod(plan: Plan, spec: PoolSpec) -> tuple[int, int] | None:
    """CPU and memory that one node has left beside GKE's own pods."""
    node = spec.allocatable()
    if node is None:
        return None
    agents = node_agents(plan.cluster.addons, gpu=spec.gpu is not None)
    return (
        max(0, node.cpu_milli - sum(agent.cpu_milli for agent in agents)),
        max(0, node.memory_mib - sum(agent.memory_mib for agent in agents)),
    )


def _pool_row(plan: Plan, spec: PoolSpec) -> tuple[str, ...]:
    room = _for_a_pod(plan, spec)
    # Rounded down, so that a pod that asks for what is shown fits.
    gets = f"{room[0] // 100 / 10:g} CPU, {room[1] * 10 // 1024 / 10:g} GiB" if room else "unknown"
    if spec.gpu:
        gets += f", {spec.gpu.count:g} {spec.gpu.type.rpartition('nvidia-')[2].removeprefix('tesla-').upper()}"
    return (
        spec.name,
        spec.machine_type + (" Spot" if spec.spot else ""),
        f"{spec.min_nodes}-{spec.max_nodes}",
        "shared with GKE" if spec.name == SYSTEM_POOL else gets,
        *_amounts(plan.cost.pools[spec.name]),
        ", ".join(_short(taint) for taint in spec.node_taints()) or "none",
    )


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


def _pool_json(plan: Plan, spec: PoolSpec) -> dict[str, Any]:
    node = spec.allocatable()
    room = _for_a_pod(plan, spec) or (None, None)
    return {
        "machineType": spec.machine_type,
        "minNodes": spec.min_nodes,
        "maxNodes": spec.max_nodes,
        "zones": list(spec.zones),
        "spot": spec.spot,
        "gpu": {"type": spec.gpu.type, "count": spec.gpu.count} if spec.gpu else None,
        "taints": [str(taint) for taint in spec.node_taints()],
        "allocatable": {"cpuMilli": node and node.cpu_milli, "memoryMib": node and node.memory_mib},
        "forPods": {"cpuMilli": room[0], "memoryMib": room[1]},
        **monthly_json(plan.cost.pools[spec.name]),
    }
