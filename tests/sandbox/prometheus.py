"""The real Prometheus, on loopback."""

import json
import struct
from contextlib import contextmanager, suppress

import urllib3

from sandbox.tools import programs
from sandbox.tools.processes import Child, free_ports, wait_until


@contextmanager
def prometheus(folder, configuration, *flags):
    """Gives its address."""
    (port,) = free_ports(1)
    (folder / "prometheus.yml").write_text(json.dumps(configuration))

    def is_ready():
        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"http://127.0.0.1:{port}/-/ready", retries=False).status == 200

    with (folder / "log").open("w") as log:
        server = Child([programs.prometheus(), f"--web.listen-address=127.0.0.1:{port}", *flags], log, cwd=folder)
    try:
        wait_until(is_ready, "Prometheus is ready")
        yield f"http://127.0.0.1:{port}"
    finally:
        server.stop()


def write_samples(address, series):
    """By remote write, since only that takes the past. Each series is its labels and its (second, value) pairs."""

    def encoded(labels, samples):
        pairs = (_field(1, _field(1, key.encode()) + _field(2, labels[key].encode())) for key in sorted(labels))
        points = (_field(2, struct.pack("<Bd", 9, value) + b"\x10" + _varint(time * 1000)) for time, value in samples)
        return _field(1, b"".join([*pairs, *points]))

    message = b"".join(encoded(*each) for each in sorted(series, key=lambda each: each[1][0]))
    as_snappy = _varint(len(message)) + struct.pack("<BI", 63 << 2, len(message) - 1) + message  # One literal.
    answer = urllib3.request("POST", f"{address}/api/v1/write", body=as_snappy)
    assert answer.status == 204, answer.data


def _field(number, content):
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
