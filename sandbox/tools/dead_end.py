"""A port on loopback for the calls that would otherwise leave the machine. It refuses them all."""

import os
import threading
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


class DeadEnd(ThreadingHTTPServer):
    """Plays both the metadata server and a proxy, since Google's provider asks the first without the second."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Refusal)
        self.asked: list[str] = []
        address = f"127.0.0.1:{self.server_port}"
        self.as_metadata = {"GCE_METADATA_HOST": address}
        self.as_proxy = {"HTTP_PROXY": f"http://{address}", "HTTPS_PROXY": f"http://{address}"}
        threading.Thread(target=self.serve_forever, daemon=True).start()


@cache
def dead_end() -> DeadEnd:
    """This process's dead end. From the first call on, whatever the process starts asks there for metadata."""
    server = DeadEnd()
    os.environ.update(server.as_metadata)
    return server


class _Refusal(BaseHTTPRequestHandler):
    server: DeadEnd

    def refuse(self) -> None:
        self.server.asked.append(self.path)
        self.send_error(HTTPStatus.FORBIDDEN)

    do_CONNECT = do_GET = do_POST = refuse

    def log_message(self, format: str, *args: Any) -> None:
        """Prints nothing: DeadEnd.asked is the log."""
