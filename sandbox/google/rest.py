"""Serves JSON over HTTP on loopback, with Google's form of errors."""

import json
import re
import socket
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ..cluster.api import Json
from .errors import GoogleError


@dataclass(frozen=True)
class Request:
    path: str  # From `projects/` on, without a `:verb`.
    query: dict[str, str]
    body: Json

    def part(self, collection: str) -> str:
        """The name that follows a collection in the path."""
        steps = self.path.split("/")
        return steps[steps.index(collection) + 1]


Route = tuple[str, Callable[[Request], Json]]  # As ("GET container/projects/*/locations/*", handler).


class RestServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, routes: Sequence[Route]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes = [(re.compile(form.replace("*", "[^/:]+")), handle) for form, handle in routes]
        self.calls: list[str] = []
        self.failures: list[str] = []  # Of the stand-ins themselves.
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def answer(self, method: str, url: str, body: bytes) -> Json:
        address = urlsplit(url)
        _, api, _, path = unquote(address.path).split("/", 3)
        call = f"{method} {api}/{path}"
        self.calls.append(call)
        for form, handle in self.routes:
            if form.fullmatch(call):
                return handle(Request(path.partition(":")[0], dict(parse_qsl(address.query)), json.loads(body or "{}")))
        raise NotImplementedError(f"The sandbox has no stand-in for {call}.")

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignores a killed provider that hangs up."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: RestServer

    def respond(self) -> None:
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        try:
            status, answer = 200, self.server.answer(self.command, self.path, body)
        except GoogleError as error:
            status, answer = error.status, error.body()
        except Exception as error:
            self.server.failures.append(traceback.format_exc())
            status, answer = 400, GoogleError(400, repr(error)).body()  # The provider would retry a 500.
        content = json.dumps(answer).encode()
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, format: str, *args: Any) -> None:
        """Prints nothing: RestServer.calls is the log."""
