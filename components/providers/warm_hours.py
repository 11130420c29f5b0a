"""Warm hours and spare nodes on the cluster: CronJobs of idle pods, one to a node, which end when a window closes.

A warm pod requests nothing, so work fits beside it. A placeholder requests its node, and work preempts it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import ceil
from typing import Any, NotRequired

import msgspec

from ..common.errors import ClusterError
from ..common.text import plain
from ..gke.labels import HOSTNAME_LABEL, WARM_ANNOTATION, WARM_LABEL, WARM_NAMESPACE
from ..kube.client import Client
from ..kube.edits import Json, create_if_missing, delete_if_there, read_if_there
from ..kube.owner import ON_OTHERS, Owner
from ..kube.waiting import polls
from ..nodepool.warm import DAYS, Window
from .base import Resource
from .compute_class import NAMESPACES
from .owned_objects import ObjectProvider, OfStack, holds, maker_of, owner_of

_BATCH = f"/apis/batch/v1/namespaces/{WARM_NAMESPACE}"
_PRIORITY_CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"
_PRIORITY_CLASS = {
    "metadata": {"name": WARM_NAMESPACE},
    "value": -10,  # The lowest for which the autoscaler adds a node.
    "preemptionPolicy": "Never",
    "description": "Pods of gke-zero that hold nodes in warm hours.",
}
_CONTAINER = {
    "name": "warm",
    "image": "registry.k8s.io/pause:3.10",
    "securityContext": {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    },
}
_NEVER_REACHED = 100_000
_LATEST_START_SECONDS = 900
_ALWAYS = Window(0, DAYS, "00:00", 24, "UTC")
_SPARE, _SPARE_IN_WINDOW = ".spare", ".warm-spare"  # End a CronJob's name. No pool's name has a dot.


@dataclass(frozen=True)
class _CronJob:
    name: str
    window: Window
    placement: Mapping[str, Any]
    requests: Mapping[str, str] | None = None  # A placeholder's.

    @property
    def spec(self) -> Json:
        """The CronJob's spec."""
        return {
            "schedule": self.window.schedule,
            "timeZone": self.window.time_zone,
            "suspend": False,
            "concurrencyPolicy": "Replace",
            "startingDeadlineSeconds": _LATEST_START_SECONDS,
            "jobTemplate": {"metadata": {"labels": self._labels}, "spec": self._job(self.window.length)},
        }

    def is_in_place(self, client: Client, owner: Owner) -> bool:
        found = read_if_there(client, self._path)
        return found is not None and owner_of(found).id == owner.id and holds(found["spec"], self.spec)

    def put(self, client: Client, owner: Owner) -> None:
        """Makes the CronJob anew, and a Job too if the window is open now.

        A CronJob whose schedule is merely edited may or may not make up for today's start.
        """
        if (found := read_if_there(client, self._path)) and not owner.may_take_from(owner_of(found)):
            raise ClusterError(
                f"The pool {self.name.partition('.')[0]} already has warm hours, from {plain(maker_of(found))}. "
                "Remove those, or give this pool another name."
            )
        _make_shared_objects(client)
        delete_if_there(client, self._path)
        metadata: Json = {"name": self.name, "labels": self._labels, "annotations": ON_OTHERS.write(owner)}
        made = msgspec.json.decode(client.post(f"{_BATCH}/cronjobs", {"metadata": metadata, "spec": self.spec}))
        # By the cluster's clock, so that a window is opened either here or by the CronJob, and never by both.
        now = datetime.fromisoformat(made["metadata"]["creationTimestamp"])
        if closes := self.window.closes_after(now):
            parent = {"apiVersion": "batch/v1", "kind": "CronJob", "name": self.name, "uid": made["metadata"]["uid"]}
            metadata = {"generateName": f"{self.name}-", "labels": self._labels, "ownerReferences": [parent]}
            client.post(f"{_BATCH}/jobs", {"metadata": metadata, "spec": self._job(closes - now)})

    @property
    def _path(self) -> str:
        return f"{_BATCH}/cronjobs/{self.name}"

    @property
    def _labels(self) -> dict[str, str]:
        return {WARM_LABEL: self.name}

    @property
    def _hours(self) -> str:
        return "at all hours" if replace(self.window, nodes=0) == _ALWAYS else str(self.window)

    def _job(self, length: timedelta) -> Json:
        apart = {"labelSelector": {"matchLabels": self._labels}, "topologyKey": HOSTNAME_LABEL}
        resources = {"requests": self.requests, "limits": self.requests}  # A GPU needs both.
        pod = {
            **self.placement,
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
            "priorityClassName": WARM_NAMESPACE,
            "automountServiceAccountToken": False,
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 5,  # With none, a pod could vanish before its Job has counted it.
            "containers": [_CONTAINER | ({"resources": resources} if self.requests else {})],
        }
        return {
            "activeDeadlineSeconds": ceil(length.total_seconds()),
            "parallelism": self.window.nodes,
            # An evicted pod may count as done or as failed. Either way another takes its place.
            "completions": _NEVER_REACHED,
            "backoffLimit": _NEVER_REACHED,
            "podFailurePolicy": {
                "rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]
            },
            "ttlSecondsAfterFinished": 0,
            "template": {
                "metadata": {"labels": self._labels, "annotations": {WARM_ANNOTATION: self._hours}},
                "spec": pod,
            },
        }


@dataclass(frozen=True)
class LiveWarmHours:
    pool: str
    window: Window | None
    placement: Mapping[str, Any]
    always_spare: int = 0
    requests: Mapping[str, str] | None = None

    @property
    def cron_jobs(self) -> list[_CronJob]:
        window, spare = self.window, self.always_spare
        windows = {
            "": window and replace(window, spare=0),
            _SPARE: replace(_ALWAYS, nodes=spare),
            _SPARE_IN_WINDOW: window and replace(window, nodes=window.spare - spare, spare=0),
        }
        return [
            _CronJob(self.pool + ending, each, self.placement, self.requests if ending else None)
            for ending, each in windows.items()
            if each and each.nodes > 0
        ]

    def is_in_place(self, client: Client, owner: Owner) -> bool:
        return all(each.is_in_place(client, owner) for each in self.cron_jobs)

    def put(self, client: Client, owner: Owner) -> None:
        for each in self.cron_jobs:
            each.put(client, owner)
        self._delete_all_but([each.name for each in self.cron_jobs], client, owner)

    def remove(self, client: Client, owner: Owner) -> None:
        self._delete_all_but([], client, owner)
        if not msgspec.json.decode(client.get(f"{_BATCH}/cronjobs"))["items"]:
            delete_if_there(client, f"{NAMESPACES}/{WARM_NAMESPACE}")
            delete_if_there(client, f"{_PRIORITY_CLASSES}/{WARM_NAMESPACE}")

    def _delete_all_but(self, kept: list[str], client: Client, owner: Owner) -> None:
        for name in {self.pool + ending for ending in ("", _SPARE, _SPARE_IN_WINDOW)}.difference(kept):
            path = f"{_BATCH}/cronjobs/{name}"
            if (found := read_if_there(client, path)) and owner.made(owner_of(found)):
                delete_if_there(client, path)


def _make_shared_objects(client: Client) -> None:
    for _ in polls(client.patience):  # An earlier run may have left the namespace on its way out.
        found = read_if_there(client, f"{NAMESPACES}/{WARM_NAMESPACE}")
        if found is None or "deletionTimestamp" not in found["metadata"]:
            break
    create_if_missing(client, NAMESPACES, {"metadata": {"name": WARM_NAMESPACE}})
    create_if_missing(client, _PRIORITY_CLASSES, _PRIORITY_CLASS)


class WarmHoursInputs(OfStack):
    pool: str
    placement: dict[str, Any]
    # A window's.
    nodes: NotRequired[float]
    spare: NotRequired[float]
    days: NotRequired[list[str]]
    start: NotRequired[str]
    hours: NotRequired[float]
    timeZone: NotRequired[str]
    # With spare nodes.
    alwaysSpare: NotRequired[float]
    requests: NotRequired[dict[str, str]]


class WarmHoursProvider(ObjectProvider[WarmHoursInputs]):
    inputs, identity = WarmHoursInputs, "pool"

    def live(self, inputs: WarmHoursInputs) -> LiveWarmHours:
        window, spare = Window.from_inputs(inputs) if inputs.get("start") else None, int(inputs.get("alwaysSpare") or 0)
        return LiveWarmHours(inputs["pool"], window, inputs["placement"], spare, inputs.get("requests"))


class WarmHours(Resource, module="gke-zero", name="WarmHours"):
    managed_by = WarmHoursProvider
