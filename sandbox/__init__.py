"""A real Pulumi engine and Kubernetes control plane on loopback, with stand-ins for Google's side."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent

# gRPC reads these when first imported. We start processes beside its server, but never fork Python.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "ERROR")


class SandboxError(Exception):
    """A failure of the sandbox, which is shown as its message alone."""
