"""Warm hours: the window that a pool's settings give, and what would defeat it. Paths are from the pool down."""

from collections.abc import Iterator
from datetime import date

from ..nodepool.model import Pool
from ..nodepool.warm import Window
from ..settings.models import WarmSettings
from ..settings.problems import Problem


def window_of(settings: WarmSettings) -> Window:
    return Window.from_inputs(settings.model_dump(by_alias=True))


def warm_problems(window: Window, pool: Pool) -> Iterator[Problem]:
    if pool.queued:
        yield Problem(("warm",), "only a ProvisioningRequest wakes a pool with queuedProvisioning. Remove one of them.")
    elif window.nodes > pool.max_nodes:
        yield Problem(
            ("warm", "nodes"), f"{window.nodes} is above maxNodes, {pool.max_nodes}. Lower it, or raise that."
        )
    elif pool.is_slice and window.nodes != pool.max_nodes:
        yield Problem(("warm", "nodes"), f"a slice runs all of its hosts or none. Use {pool.max_nodes}.")


def warm_warnings(window: Window, pool: Pool) -> Iterator[Problem]:
    if not pool.autoscales:
        yield Problem(
            ("warm",), "the pool has a fixed size, so this changes nothing. Let it autoscale, or remove this."
        )
    if day := window.skipped_day(date.today()):
        yield Problem(
            ("warm", "start"),
            f"the clocks in {window.time_zone} skip {window.start} on {day}, so the pool stays cold that day. "
            "Start an hour earlier or later.",
        )
