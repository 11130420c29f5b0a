"""A pool as GKE's API would describe it, for tests that read one back."""

from components.gke.provider_fields import merged
from components.nodepool.provider import _IN_AN_ACCELERATOR, _RENAMED, _moved, _with_accelerator_names, to_provider


def to_api(pool):
    """The pool as the API would describe it, as far as `to_provider` writes it."""
    fields = {"name": pool.gke_name or pool.name, **to_provider(pool)}
    for ours, theirs in (*_RENAMED, ("nodeCount", "initialNodeCount")):
        fields = _moved(fields, ours, theirs)
    fields = merged(fields, {"autoscaling": {"enabled": pool.autoscales or None}})
    return _with_accelerator_names(fields, "config", "accelerators", _IN_AN_ACCELERATOR)
