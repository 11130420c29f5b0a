import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sandbox.tools import conda_prefix
from tests.provider.tofu import Tofu


class RefusingProxy(BaseHTTPRequestHandler):
    """The provider asks Google who it is. This answers at once, so nothing leaves the machine."""

    def refuse(self):
        self.send_error(403)

    do_CONNECT = do_GET = do_POST = refuse

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def tofu(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), RefusingProxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield Tofu(conda_prefix(), tmp_path_factory.mktemp("tofu"), f"http://127.0.0.1:{proxy.server_port}")
        finally:
            proxy.shutdown()
