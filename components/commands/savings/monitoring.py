"""Reads GKE's own metrics through Cloud Monitoring's Prometheus API, a page of time at once."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from http import HTTPStatus
from math import isfinite
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from ...common.errors import ApiError, ClusterError
from ...gke.system_workloads import GKE_NAMESPACES
from ...kube.client import Client, TooSlowError
from ...kube.gke_api import GoogleApi
from ...simulation.cluster_pools import ClusterName
from ...simulation.replay.model import Span
from .spans import joined

STEP = 60  # Seconds. GKE samples once a minute.

_LONGEST_PAGE, _SHORTEST_PAGE = 24 * 3600, 15 * 60  # A day has 1,440 points, and the API allows 11,000.
_TOO_MUCH = (400, 413, 422, 504)  # How a query with too many samples may fail.
_NODE = "metadata_system_node_name"
_POD = ("namespace_name", "pod_name", _NODE, "metadata_system_top_level_controller_type")


class MonitoringApi(GoogleApi):
    service = "Cloud Monitoring"
    endpoint = "GOOGLE_MONITORING_CUSTOM_ENDPOINT", "https://monitoring.googleapis.com/"


@dataclass
class Series:
    spans: list[Span] = field(default_factory=list)
    peak: float = 0.0


Table = dict[tuple[str, ...], Series]
"""A query's series, by the values of its labels."""


class Metrics(NamedTuple):
    """Pods are by namespace, name, node and their controller's kind. The last two may be empty."""

    node_cores: Table
    nodes_with_containers: Table  # GKE's own included, so this shows when a node's pods were reported at all.
    pods: Table
    cpu: Table
    memory: Table
    accelerators: Table
    incomplete: list[Span]  # Where Google warned that an answer may be partial.


class _Result(msgspec.Struct):
    metric: dict[str, str]
    values: list[tuple[float, str]]


class _Data(msgspec.Struct):
    result: list[_Result] | None = None


class _Answer(msgspec.Struct):
    data: _Data
    warnings: list[str] | None = None


def queries(cluster: ClusterName, ignored: Sequence[str]) -> list[tuple[str, tuple[str, ...]]]:
    """The PromQL and labels of each table of Metrics. Without its range, a series would outlast its pod."""
    names = dict(zip(("project_id", "location", "cluster_name"), cluster, strict=True))
    of_cluster = ", ".join(f"{label}={json.dumps(value)}" for label, value in names.items())
    of_users = f", namespace_name!~{json.dumps('|'.join((*GKE_NAMESPACES, *ignored)))}"

    def query(metric: str, labels: tuple[str, ...], more: str = "", how: str = "sum") -> tuple[str, tuple[str, ...]]:
        selector = f'monitored_resource="k8s_{metric.partition("_")[0]}", {of_cluster}{more}'
        return f"{how} by ({', '.join(labels)}) (max_over_time(kubernetes_io:{metric}{{{selector}}}[{STEP}s]))", labels

    return [
        query("node_cpu_allocatable_cores", ("node_name",), how="max"),
        query("container_cpu_request_cores", (_NODE,)),
        query("container_uptime", _POD, of_users, how="count"),  # A pod with no requests has only this.
        query("container_cpu_request_cores", _POD, of_users),
        query("container_memory_request_bytes", _POD, of_users),
        query("container_accelerator_request", _POD, of_users),
    ]


def read_metrics(
    api: Client,
    cluster: ClusterName,
    ignored: Sequence[str],
    origin: datetime,
    seconds: int,
    progress: Callable[[float], None],
) -> Metrics:
    """The metrics of so many seconds from `origin`. A page that is too much for Google is halved."""
    path = f"/v1/projects/{quote(cluster.project, safe='')}/location/global/prometheus/api/v1/query_range"
    asked, zero = queries(cluster, ignored), int(origin.timestamp())
    tables: list[Table] = [defaultdict(Series) for _ in asked]
    incomplete: list[Span] = []
    for number, ((query, labels), table) in enumerate(zip(asked, tables, strict=True)):
        start, page = 0, _LONGEST_PAGE
        while start < seconds:
            progress((number + start / seconds) / len(asked))
            end = min(start + page, seconds)
            try:
                body = api.get(path, query=query, start=zero + start + STEP, end=zero + end, step=f"{STEP}s")
            except (ApiError, TooSlowError) as error:
                if page <= _SHORTEST_PAGE or getattr(error, "status", HTTPStatus.GATEWAY_TIMEOUT) not in _TOO_MUCH:
                    raise
                page = page // (2 * STEP) * STEP
                continue
            if not _add_page(body, labels, zero, table):
                incomplete.append((start, end))
            start = end
    node_cores, with_containers, pods, cpu, memory, accelerators = map(dict, tables)
    return Metrics(node_cores, with_containers, pods, cpu, memory, accelerators, joined(incomplete))


def _add_page(body: bytes, labels: Sequence[str], zero: int, table: Table) -> bool:
    """Enters an answer's series in the table, and says whether the answer is whole."""
    try:
        answer = msgspec.json.decode(body, type=_Answer)
        for result in answer.data.result or ():
            series = table[tuple(result.metric.get(label, "") for label in labels)]
            sampled = ((time - zero - STEP, time - zero) for time, _ in result.values)
            series.spans = joined([*series.spans, *sampled], STEP)  # A late sample can leave one point out.
            series.peak = max([series.peak, *filter(isfinite, map(float, {value for _, value in result.values}))])
    except (msgspec.DecodeError, ValueError):
        raise ClusterError("Cloud Monitoring's answer is not Prometheus's JSON. Is a proxy in the way?") from None
    return not answer.warnings
