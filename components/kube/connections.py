"""Clients for live clusters, shared within one process."""

from copy import copy
from functools import cache
from threading import Lock

from .client import Client

ONE_LOOK = 3.0  # Seconds to keep trying a cluster that may not answer.

_connecting = Lock()


def connect(kubeconfig: str, patience: float) -> Client:
    with _connecting:
        client = copy(_client(kubeconfig))
    client.patience = patience
    return client


@cache
def _client(kubeconfig: str) -> Client:
    """The one client for this kubeconfig, since each new client runs the auth plugin."""
    return Client.from_kubeconfig(kubeconfig)
