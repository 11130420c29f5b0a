"""Warm hours on the cluster: a CronJob of empty pods, one to a node, which end when the window closes."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import ceil
from typing import Any

import msgspec

from ..common.errors import ClusterError
from ..common.text import plain
from ..gke.labels import HOSTNAME_LABEL, WARM_ANNOTATION, WARM_LABEL, WARM_NAMESPACE
from ..kube.client import Client
from ..kube.edits import Json, create_if_missing, delete_if_there, read_if_there
from ..kube.owner import ON_OTHERS, Owner
from ..kube.waiting import polls
from ..nodepool.warm import Window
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


@dataclass(frozen=True)
class LiveWarmHours:
    pool: str
    window: Window
    placement: Mapping[str, Any]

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
                f"The pool {self.pool} already has warm hours, from {plain(maker_of(found))}. Remove those, or "
                "give this pool another name."
            )
        _make_shared_objects(client)
        delete_if_there(client, self._path)
        metadata: Json = {"name": self.pool, "labels": self._labels, "annotations": ON_OTHERS.write(owner)}
        made = msgspec.json.decode(client.post(f"{_BATCH}/cronjobs", {"metadata": metadata, "spec": self.spec}))
        # By the cluster's clock, so that a window is opened either here or by the CronJob, and never by both.
        now = datetime.fromisoformat(made["metadata"]["creationTimestamp"])
        if closes := self.window.closes_after(now):
            parent = {"apiVersion": "batch/v1", "kind": "CronJob", "name": self.pool, "uid": made["metadata"]["uid"]}
            metadata = {"generateName": f"{self.pool}-", "labels": self._labels, "ownerReferences": [parent]}
            client.post(f"{_BATCH}/jobs", {"metadata": metadata, "spec": self._job(closes - now)})

    def remove(self, client: Client, owner: Owner) -> None:
        if (found := read_if_there(client, self._path)) and owner.made(owner_of(found)):
            delete_if_there(client, self._path)
        if not msgspec.json.decode(client.get(f"{_BATCH}/cronjobs"))["items"]:
            delete_if_there(client, f"{NAMESPACES}/{WARM_NAMESPACE}")
            delete_if_there(client, f"{_PRIORITY_CLASSES}/{WARM_NAMESPACE}")

    @property
    def _path(self) -> str:
        return f"{_BATCH}/cronjobs/{self.pool}"

    @property
    def _labels(self) -> dict[str, str]:
        return {WARM_LABEL: self.pool}

    def _job(self, length: timedelta) -> Json:
        apart = {"labelSelector": {"matchLabels": self._labels}, "topologyKey": HOSTNAME_LABEL}
        pod = {
            **self.placement,
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
            "priorityClassName": WARM_NAMESPACE,
            "automountServiceAccountToken": False,
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 5,  # With none, a pod could vanish before its Job has counted it.
            "containers": [_CONTAINER],  # It requests nothing, so work fits beside it.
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
                "metadata": {"labels": self._labels, "annotations": {WARM_ANNOTATION: str(self.window)}},
                "spec": pod,
            },
        }


def _make_shared_objects(client: Client) -> None:
    for _ in polls(client.patience):  # An earlier run may have left the namespace on its way out.
        found = read_if_there(client, f"{NAMESPACES}/{WARM_NAMESPACE}")
        if found is None or "deletionTimestamp" not in found["metadata"]:
            break
    create_if_missing(client, NAMESPACES, {"metadata": {"name": WARM_NAMESPACE}})
    create_if_missing(client, _PRIORITY_CLASSES, _PRIORITY_CLASS)


class WarmHoursInputs(OfStack):
    pool: str
    nodes: float
    days: list[str]
    start: str
    hours: float
    timeZone: str
    placement: dict[str, Any]


class WarmHoursProvider(ObjectProvider[WarmHoursInputs]):
    inputs, identity = WarmHoursInputs, "pool"

    def live(self, inputs: WarmHoursInputs) -> LiveWarmHours:
        return LiveWarmHours(inputs["pool"], Window.from_inputs(inputs), inputs["placement"])


class WarmHours(Resource, module="gke-zero", name="WarmHours"):
    managed_by = WarmHoursProvider
