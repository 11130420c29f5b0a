"""Alerts on idle nodes: which pools get one, its query and its text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..common.text import counted
from ..cost.totals import node_monthly
from ..gke.ids import node_prefixes
from ..gke.labels import WARM_NAMESPACE, region_of
from ..gke.prices import HOURS_A_MONTH
from ..gke.system_workloads import GKE_NAMESPACES
from ..nodepool.cluster import ClusterFacts
from ..nodepool.model import Pool
from ..settings.models import ClusterSettings
from ..settings.problems import Problem
from ..settings.values import duration

_PACKAGES = ("KUBELET", "CADVISOR")


def watched_pools(pools: Iterable[Pool], system_pool: str | None) -> list[Pool]:
    """The pools that can have an idle node and send metrics. `system_pool` is GKE's name for an existing one."""
    return [
        pool
        for pool in pools
        if pool.max_nodes > max(pool.min_nodes, pool.spare)
        and not pool.windows
        and not (system_pool and pool.gke_name == system_pool)
    ]


def alert_problems(settings: ClusterSettings, cluster: ClusterFacts) -> Iterator[Problem]:
    if settings.alerts is None:
        return
    lacking = [name for name in _PACKAGES if cluster.metrics is not None and name not in cluster.metrics]
    lacking += [] if cluster.addons.managed_prometheus else ["managed Prometheus"]
    if lacking:
        fix = (
            "Turn that on with `gcloud container clusters update --enable-managed-prometheus --monitoring=...`"
            if not settings.manages_cluster
            else "Turn that on in overrides.monitoringConfig"
        )
        message = f"the cluster's monitoring lacks {' and '.join(lacking)}, so no alert could fire."
        yield Problem(("alerts",), f"{message} {fix}, or remove this.")
    if WARM_NAMESPACE in settings.alerts.ignore_namespaces:
        message = f"the pods of {WARM_NAMESPACE} keep the alert quiet in warm hours, and on spare nodes. Remove it."
        yield Problem(("alerts", "ignoreNamespaces"), message)


def alert_warnings(settings: ClusterSettings, pools: Iterable[Pool]) -> Iterator[Problem]:
    if settings.alerts is None:
        return
    if not settings.alerts.channels:
        yield Problem(("alerts",), "with no channels, an incident shows only in the console. Add an email address.")
    if windows := [pool.name for pool in pools if pool.windows]:
        yield Problem(("alerts",), f"no alert watches {', '.join(windows)}: Windows nodes lack the metrics.")


def namespaces_without_work(settings: ClusterSettings) -> list[str]:
    """Beside GKE's own."""
    return [*settings.system_workloads.namespaces, *(settings.alerts.ignore_namespaces if settings.alerts else ())]


def idle_query(
    cluster: str, location: str, groups: Sequence[str], min_nodes: int, ignored: Sequence[str], *, tpu: bool = False
) -> str:
    """PromQL with a series for each node of the pool that runs no workload, while the pool is above its minimum.

    No metric names a node's pool, but a node's name starts with its instance group's. Our own idle pods count as work.
    """
    prefixes = node_prefixes(groups, tpu=tpu)
    of_the_pool = f'cluster="{cluster}", location="{location}", node=~"({"|".join(prefixes)})-[a-z0-9]+"'
    not_work = "|".join(dict.fromkeys((*GKE_NAMESPACES, *ignored)))
    nodes = f"max by (node) (kubelet_running_pods{{{of_the_pool}}})"
    work = f'container_memory_working_set_bytes{{{of_the_pool}, pod!="", namespace!~"{not_work}"}}'
    idle = f"{nodes}\nunless on (node) {work}"
    return f"({idle})\nand on () (count({nodes}) > {min_nodes})" if min_nodes else idle


def policy_inputs(settings: ClusterSettings, pool: Pool, cluster: str, groups: Sequence[str]) -> dict[str, Any]:
    """What we send to monitoring.AlertPolicy. `groups` are the links of the pool's instance groups."""
    alerts, location = settings.alerts, settings.location
    assert alerts
    ignored = namespaces_without_work(settings)
    condition = {
        "query": idle_query(cluster, location, groups, pool.min_nodes, ignored, tpu=pool.tpu is not None),
        "duration": f"{duration(alerts.idle_for).total_seconds():.0f}s",
        "evaluationInterval": "60s",
        "disableMetricValidation": True,  # A new project has yet to see either metric.
    }
    return {
        "displayName": f"Idle node in {cluster}, pool {pool.name}",
        "conditions": [
            {"displayName": f"No workload for {alerts.idle_for}", "conditionPrometheusQueryLanguage": condition}
        ],
        "documentation": {"mimeType": "text/markdown", "content": _text(pool, cluster, location, alerts.idle_for)},
    }


def channel_name(address: str) -> str:
    """The address as part of a child's name, which may not hold `::`."""
    return re.sub(r"[^-A-Za-z0-9_.@+]", "-", address)


def _text(pool: Pool, cluster: str, location: str, idle_for: str) -> str:
    monthly = node_monthly(pool, region_of(location))
    # Cloud Monitoring takes a dollar sign for the start of a variable.
    price = f"{monthly / HOURS_A_MONTH:,.2f} US dollars an hour, or {monthly:,.0f} a month" if monthly else "unknown"
    above = f", and the pool is above its minimum of {counted(pool.min_nodes, 'node')}" if pool.min_nodes else ""
    return (
        f"The node `${{metric.label.node}}` of the pool `{pool.name}` has run no workload for {idle_for}{above}. "
        f"The {'stated' if pool.hourly_price else 'list'} price of one {pool.machine_type} node is {price}.\n\n"
        "To see what keeps it:\n\n"
        f"    gcloud container clusters get-credentials {cluster} --location {location}\n"
        "    gke-zero doctor\n"
    )
