"""Stands in for one of GKE's endpoints: TLS in front of the API server, and faults on demand."""

import json
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import urllib3

from .api import Api

_HOP_HEADERS = {"connection", "content-length", "transfer-encoding", "host", "date", "server"}


@dataclass
class Fault:
    """What goes wrong with matching calls. With no status and no delay, the connection is dropped."""

    status: int | None = None
    delay: float = 0
    method: str | None = None
    path: str = ""
    times: float = float("inf")
    until: float = float("inf")  # In time.monotonic().
    message: str = ""

    def strikes(self, method: str, path: str) -> bool:
        if (
            self.times < 1
            or time.monotonic() > self.until
            or self.method not in (None, method)
            or self.path not in path
        ):
            return False
        self.times -= 1
        return True


@dataclass
class Traffic:
    """The calls to a cluster's endpoints, and the fault that they meet."""

    fault: Fault | None = None
    calls: list[tuple[str, str]] = field(default_factory=list)
    # For tests: called with the path of each write that the API took, before the writer hears so.
    on_write: Callable[[str], object] = lambda path: None


class Endpoint(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, api: Api, tls: ssl.SSLContext, traffic: Traffic) -> None:
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.api, self.traffic, self.is_open = api, traffic, True
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.is_open = False
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignores clients that hang up on watches or refuse certificates."""


class _Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Endpoint

    def setup(self) -> None:
        super().setup()
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        traffic = self.server.traffic
        traffic.calls.append((self.command, self.path))
        fault = traffic.fault if traffic.fault and traffic.fault.strikes(self.command, self.path) else None
        time.sleep(fault.delay if fault else 0)
        if fault and fault.status:
            self._refuse(HTTPStatus(fault.status), fault.message)
        elif not self.server.is_open or (fault and not fault.delay):
            self.close_connection = True
        else:
            self._relay(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    def _relay(self, body: bytes) -> None:
        headers = {key: value for key, value in self.headers.items() if key.lower() not in _HOP_HEADERS}
        answer = self.server.api.http.urlopen(
            self.command, self.path, body or None, headers, preload_content=False, decode_content=False
        )
        if self.command != "GET" and answer.status < 300 and "dryRun=" not in self.path:
            self.server.traffic.on_write(self.path.partition("?")[0])
        self.send_response(answer.status)
        for key, value in answer.headers.items():
            if key.lower() not in _HOP_HEADERS:
                self.send_header(key, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with suppress(urllib3.exceptions.HTTPError):
            for chunk in answer.stream(decode_content=False):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        body = json.dumps(
            {
                "kind": "Status",
                "apiVersion": "v1",
                "status": "Failure",
                "code": status,
                "message": message or status.phrase,
            }
        ).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Prints nothing: Traffic.calls is the log."""
