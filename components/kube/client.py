"""Calls a live cluster, with bounded retries and errors that name their cause.

The official client reads the kubeconfig and sets up TLS. Responses stay raw bytes, since its
models take many times longer to build than ours.
"""

import json
import logging
import ssl
from collections.abc import Callable, Iterator
from copy import copy
from functools import cache
from logging.handlers import BufferingHandler
from pathlib import Path
from threading import Lock
from typing import Any, Self
from urllib.parse import urlencode

import certifi
import msgspec
import urllib3
import yaml
from kubernetes.client import Configuration
from kubernetes.client.rest import RESTClientObject
from kubernetes.config import ConfigException, load_kube_config, load_kube_config_from_dict

from ..common.errors import ApiError, ClusterError
from ..common.text import plain
from .waiting import is_untrusted, retries_for

DEFAULT_PATIENCE_SECONDS = 20.0
_LONGEST_CALL_SECONDS = 60.0
_PAGE_SIZE = 500
_ADVICE = {
    401: "The credentials are missing or have expired. Run `gcloud auth login --update-adc`.",
    403: "Grant this identity the permission that the message names.",
    429: "The API server is shedding load. Try again when it is quieter.",
}
_SYSTEM_POLICY = "managed-namespaces-limitation"  # The rule that GKE's admission names.
_SYSTEM_POLICY_ADVICE = (
    "No permission helps: the cluster is Autopilot, or its policy has noSystemMutation. Turn pins and PDBs off."
)
_UNREACHABLE_ADVICE = (
    "A zonal control plane is down for minutes while GKE upgrades or resizes it, so try again. "
    "If the cluster was deleted, see docs/day-two.md."
)
ONE_LOOK = 3.0  # Seconds to keep trying a cluster that may not answer.

_connecting = Lock()


class UnreachableError(ClusterError):
    """No answer came from the API server."""


class TooSlowError(UnreachableError):
    """It took the call, and did not answer in time."""


class _ListMeta(msgspec.Struct):
    next_page: str = msgspec.field(default="", name="continue")


class _Page(msgspec.Struct):
    metadata: _ListMeta = msgspec.field(default_factory=_ListMeta)


class Client:
    """Calls one cluster. `patience` is how many seconds a call may spend on failures that tend to pass."""

    service = "the Kubernetes API"
    unreachable_advice = _UNREACHABLE_ADVICE

    def __init__(self, load: Callable[[Any], None], patience: float) -> None:
        self.patience = patience
        self._configuration = _configure(load)
        self._server = str(self._configuration.host)
        self._http = RESTClientObject(self._configuration).pool_manager
        if self._configuration.verify_ssl and not self._configuration.ssl_ca_cert:
            self._http.connection_pool_kw["ssl_context"] = _trusting_public_authorities()

    @classmethod
    def from_file(
        cls,
        path: Path | str | None = None,
        context: str | None = None,
        patience: float = DEFAULT_PATIENCE_SECONDS,
    ) -> Self:
        """Connects by a kubeconfig file, or without a path by those that kubectl would use."""
        file = str(path) if path else None
        return cls(lambda into: load_kube_config(file, context, into, persist_config=False), patience)

    @classmethod
    def from_kubeconfig(cls, kubeconfig: str, patience: float = DEFAULT_PATIENCE_SECONDS) -> Self:
        """Connects by a kubeconfig's contents or its path. Pulumi's Kubernetes provider takes both too."""
        if "clusters" not in kubeconfig or not any(mark in kubeconfig for mark in "\n{"):
            return cls.from_file(kubeconfig, patience=patience)
        return cls(lambda into: load_kube_config_from_dict(yaml.safe_load(kubeconfig), None, into, False), patience)

    @property
    def server(self) -> str:
        return self._server

    def get(self, path: str, **query: str | int) -> bytes:
        return self._call("GET", f"{path}?{urlencode(query)}" if query else path)

    def pages(self, path: str, **query: str) -> Iterator[bytes]:
        """Each page of a list."""
        cursor: dict[str, str] = {}
        while True:
            page = self.get(path, limit=_PAGE_SIZE, **query, **cursor)
            yield page
            cursor = {"continue": msgspec.json.decode(page, type=_Page).metadata.next_page}
            if not cursor["continue"]:
                return

    def patch(self, path: str, merge_patch: dict[str, Any]) -> bytes:
        return self._call("PATCH", f"{path}?fieldManager=gke-zero", json.dumps(merge_patch))

    def post(self, path: str, body: dict[str, Any]) -> bytes:
        return self._call("POST", path, json.dumps(body))

    def delete(self, path: str) -> None:
        self._call("DELETE", path)

    def _talk_to(self, server: str) -> None:
        """Sends calls, with the same credentials, to another server, whose certificate is publicly signed."""
        self._server = server
        self._http.connection_pool_kw |= {"ca_certs": None, "ssl_context": _trusting_public_authorities()}

    def _call(self, method: str, path: str, body: str | None = None) -> bytes:
        headers = {"Accept-Encoding": "gzip", "User-Agent": "gke-zero", **self._credentials()}
        if body:
            headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            response = self._http.request(
                method,
                self.server + path,
                body=body,
                headers=headers,
                timeout=min(self.patience, _LONGEST_CALL_SECONDS),
                # To an eviction, 429 means that a PDB forbids it.
                retries=retries_for(self.patience, when_throttled=not path.endswith("/eviction")),
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            cause = error.reason or error if isinstance(error, urllib3.exceptions.MaxRetryError) else error
            if is_untrusted(cause):
                raise ClusterError(
                    f"The certificate of {self.server} is not trusted: {plain(cause)}. A kubeconfig needs "
                    "the cluster's CA for an IP endpoint, and must leave it out for the DNS endpoint."
                ) from None
            raise self._unreachable(cause) from None
        if response.status >= 300:
            raise _api_error(self.service, method, path, response)
        return bytes(response.data)

    def _credentials(self) -> dict[str, str]:
        """The authorization headers, trimmed.

        A token read from a file often ends in a newline, and the HTTP library would then quote it in its error.
        """
        headers = {auth["key"]: str(auth["value"]).strip() for auth in self._configuration.auth_settings().values()}
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise ClusterError("The kubeconfig's token holds a line break or another stray character. Copy it again.")
        return headers

    def _unreachable(self, error: Exception) -> UnreachableError:
        slow = isinstance(error, urllib3.exceptions.ReadTimeoutError)
        cause = "it was too slow to answer" if slow else plain(error.__cause__ or error.args[-1])
        return (TooSlowError if slow else UnreachableError)(
            f"Cannot reach {self.service} at {self.server} after {self.patience:.0f} s of trying: "
            f"{cause}. {self.unreachable_advice}"
        )


def _trusting_public_authorities() -> ssl.SSLContext:
    """TLS for the DNS endpoint, with certifi's certificates too, since some builds of Python find none."""
    context = urllib3.util.create_urllib3_context()
    context.load_default_certs()
    context.load_verify_locations(certifi.where())
    return context


def _configure(load: Callable[[Any], None]) -> Any:
    configuration = Configuration()
    # The loader only logs a failed auth plugin, and would go on as an anonymous user.
    logged = BufferingHandler(capacity=10)
    logged.setLevel(logging.ERROR)
    logging.root.addHandler(logged)
    try:
        load(configuration)
    except (ConfigException, yaml.YAMLError, OSError, TypeError, ValueError) as error:
        # A parser's message quotes the line at fault, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1} is not valid YAML" if mark else plain(error).rstrip(".")
        raise ClusterError(
            f"The kubeconfig cannot be used: {cause}. `gcloud container clusters get-credentials` writes one."
        ) from None
    finally:
        logging.root.removeHandler(logged)
    if logged.buffer:
        raise ClusterError(
            f"The kubeconfig's auth plugin failed: {plain(logged.buffer[0].getMessage()).rstrip('.')}. "
            "Check that it is installed, and run `gcloud auth login --update-adc`."
        )
    return configuration


def _api_error(service: str, method: str, path: str, response: Any) -> ApiError:
    try:
        body = json.loads(response.data)
        detail = body.get("error", body)["message"]  # Google's APIs nest it.
    except (ValueError, KeyError, TypeError, AttributeError):  # Google's front end answers in HTML.
        detail = response.reason
    call = f"{method} {path.partition('?')[0]}"
    message = f"{service[0].upper()}{service[1:]} answered {response.status} to {call}: {plain(detail).rstrip('.')}."
    advice = _SYSTEM_POLICY_ADVICE if _SYSTEM_POLICY in message else _ADVICE.get(response.status, "")
    return ApiError(response.status, f"{message} {advice}".rstrip())


def connect(kubeconfig: str, patience: float) -> Client:
    with _connecting:
        client = copy(_client(kubeconfig))
    client.patience = patience
    return client


@cache
def _client(kubeconfig: str) -> Client:
    """The one client for this kubeconfig, since each new client runs the auth plugin."""
    return Client.from_kubeconfig(kubeconfig)
