"""Calls to GKE's own API, for what is done without Google's provider."""

import json
import os
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, ClassVar

from ..common.errors import ApiError, ClusterError, ignoring
from ..common.text import plain
from .client import Client
from .waiting import polls

_BUSY = "incompatible operation"  # GKE runs few operations on a cluster at once.


class GoogleApi(Client):
    """Signs in as a kubeconfig does: its auth plugin gives a token that Google's APIs take too."""

    endpoint: ClassVar[tuple[str, str]]  # The variable by which Google's provider takes another, and the default.
    unreachable_advice = "Check the network, and try again."

    def __init__(self, load: Callable[[Any], None], patience: float) -> None:
        super().__init__(load, patience)
        self._talk_to(os.environ.get(*self.endpoint).rstrip("/"))


class GkeApi(GoogleApi):
    service = "GKE's API"
    endpoint = "GOOGLE_CONTAINER_CUSTOM_ENDPOINT", "https://container.googleapis.com/v1/"

    def node_pools(self, cluster: str) -> list[dict[str, Any]]:
        """The pools of the cluster with this id. One that is gone has none."""
        with ignoring(HTTPStatus.NOT_FOUND):
            return list(json.loads(self.get(f"/{cluster}/nodePools")).get("nodePools", ()))
        return []

    def update_pool(self, pool: str, update: dict[str, Any], timeout: float) -> None:
        """Makes one change to the pool with this id, and waits for it."""
        operation = self._start(pool, update, timeout)
        for _ in polls(timeout):
            if operation["status"] == "DONE":
                break
            operation = json.loads(self.get(f"/{pool.partition('/clusters/')[0]}/operations/{operation['name']}"))
        if operation["status"] != "DONE" or "error" in operation:
            cause = operation.get("error", {}).get("message") or f"it had not finished after {timeout:.0f} s"
            raise ClusterError(f"GKE did not update the pool: {plain(cause).rstrip('.')}.")

    def _start(self, pool: str, update: dict[str, Any], timeout: float) -> dict[str, Any]:
        for _ in polls(timeout):
            try:
                return dict(json.loads(self._call("PUT", f"/{pool}", json.dumps(update))))
            except ApiError as error:
                if _BUSY not in str(error):
                    raise
        raise ClusterError(f"The cluster was busy with other operations for {timeout:.0f} s. Try again later.")
