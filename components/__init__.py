"""GKE clusters whose workload pools really reach zero nodes.

The exports load on first use, so that the command starts without importing Pulumi.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "1.0.0"
