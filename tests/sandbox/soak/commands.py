"""Runs one of Pulumi's commands with its trouble, and notes what the cluster went through meanwhile."""

import signal
import time
from contextlib import ExitStack
from dataclasses import dataclass

from sandbox.cluster.api import STRATEGIC
from sandbox.cluster.endpoint import Fault
from sandbox.google.operations import QUOTA, Trouble
from sandbox.stacks import Result
from tests.sandbox.helpers import kill, recover
from tests.sandbox.promise import dns_gaps, ready_pods

_DRAIN_PATIENCE = 8
_PANIC_OF_PULUMI = "'Check' and 'Diff' must be called before 'Update'"  # 3.277's, when it skips any provider.
_FAULTS = {
    # Not for ever: the Kubernetes provider would wait as long to see a budget gone.
    "401": lambda: Fault(401, until=time.monotonic() + 10),
    "403 on writes": lambda: Fault(403, method="PATCH"),
    "503 for a while": lambda: Fault(503, times=4),
    "down for a while": lambda: Fault(times=4),
}


@dataclass
class Ran:
    result: Result
    was_troubled: bool
    writes: list  # Google's operations, and the paths written on the clusters.
    gaps: dict  # By cluster, the seconds of each gap in DNS.

    @property
    def preview(self):
        """What was printed before the update began."""
        before, _, _ = self.result.stdout.partition("\nUpdating (")
        return before if "Previewing update" in before else ""

    @property
    def warnings(self):
        """The preview's output. With none, that of `up`, which makes the same check of the running pods."""
        return self.preview or self.result.stdout

    @property
    def stopped_at_the_preview(self):
        return bool(self.preview) and "\nUpdating (" not in self.result.stdout


def run(world, command, trouble=None, *, with_preview=False):
    google, stack, logged = world.google, world.stack, len(world.google.log)
    striker = _Striker(world, trouble)
    words = [*command.split(), "--yes", *([] if with_preview else ["--skip-preview"])]
    with ExitStack() as watching:
        gaps = {each: watching.enter_context(dns_gaps(each)) for each in world.clusters if ready_pods(each)}
        result = stack.pulumi(*words, check=False)
        google.operations.wait_for_all()
    world.results.append(result)
    striker.stand_down()
    ran = Ran(result, striker.has_struck, [*google.log[logged:], *striker.writes], gaps)
    has_crashed = "--continue-on-error" in words and _PANIC_OF_PULUMI in result.output
    if has_crashed or (striker.has_struck and trouble.kind.startswith("kill")):
        _recover(world, striker.orphan)
    return ran


class _Striker:
    """Lies in wait for the moment of its trouble, if it has one, and counts the writes to the clusters."""

    def __init__(self, world, trouble):
        self._world, self._trouble, self._kind = world, trouble, trouble and trouble.kind
        self._struck, self._quota = False, None
        self.writes, self.orphan = [], None
        for cluster in world.clusters:
            cluster.drain_patience = _DRAIN_PATIENCE
            cluster.traffic.on_write, cluster.on_pool = self._on_write, self._on_pool
        world.google.on_operation = self._on_operation
        if self._kind == "quota":
            operation = ("create", "update", "delete")[trouble.after_writes % 3]
            self._quota = Trouble(operation, "/nodePools", refusal=QUOTA, times=1)
            world.google.troubles.append(self._quota)

    @property
    def has_struck(self):
        return self._struck or bool(self._quota and not self._quota.times)

    def stand_down(self):
        self._kind = None
        self._world.google.troubles.clear()
        for cluster in self._world.clusters:
            cluster.traffic.fault = None
            for pool in (each for each in cluster.pools.values() if not each.boots):
                pool.boots = True
                ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
                for node in cluster.nodes_of(pool.name):
                    cluster.api.patch("Node", None, f"{node.name}/status", ready, STRATEGIC)

    def _on_write(self, path):
        self.writes.append(path)
        if self._kind not in (*_FAULTS, "kill", "ctrl-c") or self._struck:
            return
        if len(self.writes) >= self._trouble.after_writes:
            self._struck = True
            if self._kind == "kill":
                kill(self._world.stack)
            elif self._kind == "ctrl-c":
                self._world.stack.running.process.send_signal(signal.SIGINT)
            else:
                for cluster in self._world.clusters:
                    cluster.traffic.fault = _FAULTS[self._kind]()

    def _on_pool(self, pool):
        if self._kind == "no Ready node":
            pool.boots, self._struck = False, True

    def _on_operation(self, operation, path):
        """Google has done the work, and Pulumi is yet to hear so."""
        if self._kind == "kill in a pool's operation" and "/nodePools/" in path and not self._struck:
            self._struck, self.orphan = True, path if operation == "create" else None
            kill(self._world.stack)


def _recover(world, orphan):
    """As the manual says, up to its last `up`. `orphan` is a pool that Google made and Pulumi has no record of."""
    stack = world.stack
    if orphan:
        stack.pulumi("cancel", "--yes")
        logged = len(world.google.log)
        world.results.append(rerun := stack.up(check=False))
        assert rerun.status, f"A plain rerun went ahead beside {orphan}, and did {world.google.log[logged:]}."
        assert "gke-zero recover" in rerun.output, "The refusal of a rerun lacks the steps to recover."
    recover(stack)
