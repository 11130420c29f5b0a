"""The clusters and stacks that the steps act on, and the model of what must then be true."""

import re
import signal
import time
from fnmatch import fnmatchcase

from components.system.pin_record import ANNOTATION
from sandbox import CHECKOUT, manifests
from sandbox.endpoint import Fault
from sandbox.google.operations import QUOTA, Trouble
from sandbox.strays import end_strays

from ..helpers import ACCOUNT, budgets_on, pods, specs, their_cluster, their_pool, workloads
from ..promise import GKES, OURS, after_writes, assert_as_it_began, assert_promise_kept, our_pools, pinned, traces
from .steps import SETTINGS

_MANAGED = "components.gke.io/gke-managed-components=true:NoSchedule"
_CLASS = "cloud.google.com/compute-class"
_DEFAULT_CLASS = "cloud.google.com/default-compute-class-non-daemonset"
_SIZES = {
    "default": {},
    "large": {"machineType": "n2-standard-4", "minNodes": 2, "maxNodes": 3},
    "small": {"machineType": "e2-medium", "minNodes": 3, "maxNodes": 3},
}
_WORKLOAD_POOLS = {"tainted": {}, "untainted": {"taints": [], "minNodes": 1}}
_FAULTS = {
    # Not for ever: the Kubernetes provider would wait as long to see a budget gone.
    "401": lambda: Fault(401, until=time.monotonic() + 10),
    "403 on writes": lambda: Fault(403, method="PATCH"),
    "503 for a while": lambda: Fault(503, times=4),
    "down for a while": lambda: Fault(times=4),
}
_FIRST_METRICS, _NEXT_METRICS = "v1.35.1", "v1.36.0"


class World:
    def __init__(self, sandbox, seed):
        self.sandbox, self.google = sandbox, sandbox.google
        self.their_minimum = seed % 2  # At 0, their pools empty once the system pods have left.
        self.settings = {name: values[0] for name, values in SETTINGS.items()}
        self.stack, self.second = sandbox.stack(), None
        self.clusters, self.before = {}, {}
        self.paused, self.classed, self.out_of_stock = set(), set(), False
        self.is_settled = False  # The last command was an `up` that succeeded.
        self.endpoint_moved = False  # Since then.
        self._configure()

    @property
    def cluster(self):
        name = self.settings["cluster"]
        if name not in self.clusters:
            pools = [their_pool(pool, self.their_minimum, 4, 1, "n2-standard-4") for pool in ("main-pool", "spare")]
            cluster = self.clusters[name] = their_cluster(self.google, *pools, name=name)
            cluster.on_pool = lambda pool: setattr(pool, "boots", not self.out_of_stock)
            cluster.drain_patience = 8
            cluster.api.create(
                manifests.workload("add-on", "kube-system", pod={"containers": [manifests.container("600m")]})
            )
            cluster.api.create(manifests.workload("set", "kube-system", "StatefulSet"))
            cluster.wait_until_steady()
            self.before[name] = specs(cluster)
        return self.clusters[name]

    def take(self, step):
        """Gives what came of the command, in a word."""
        edits = dict(step.edits)
        if self.endpoint_moved:  # The manual asks for an `up` on the new endpoint first.
            edits.pop("cluster", None)
        self.is_settled &= "cluster" not in edits
        self.settings |= edits
        self._configure()
        if step.event:
            getattr(self, step.event)(step.subject)
        result, was_troubled = self._run(step.command, step.trouble)
        assert "integrity" not in result.output, result.output
        assert "components/" not in result.output or "Traceback" not in result.output or was_troubled, result.output
        if result.status and not was_troubled:
            assert any(excuse in result.output for excuse in self._fair_refusals()), result.output
        for cluster in self.clusters.values():
            assert_promise_kept(cluster)
        self.is_settled = not result.status and step.command.startswith("up")
        if self.is_settled:
            self.endpoint_moved = False
            self._assert_deployed(holds="holds the pins" not in result.output)
        elif not result.status and not self.second:
            self._assert_no_trace()
        return "ok" if not result.status else "cut off" if was_troubled else "refused"

    def finish(self):
        """A clean `destroy` must leave kube-system as it began."""
        self.out_of_stock = False
        if self.endpoint_moved:
            self.settings |= {name: values[0] for name, values in SETTINGS.items() if name != "cluster"}
            self._configure()
            self.stack.up()
        if self.second:
            self.toggle_second_stack(0)
        self.stack.destroy()
        self._assert_no_trace()
        for name, cluster in self.clusters.items():
            cluster.addon_manager.metrics_version = _FIRST_METRICS
            cluster.api.patch("Deployment", "kube-system", "add-on", {"spec": {"paused": False}})
            cluster.wait_until_steady()
            assert_as_it_began(cluster, self.before[name])

    # What GKE and other people do.

    def rename_metrics_server(self, _):
        manager = self.cluster.addon_manager
        manager.metrics_version = _NEXT_METRICS if manager.metrics_version == _FIRST_METRICS else _FIRST_METRICS
        assert_promise_kept(self.cluster)

    def drop_pin(self, subject):
        """A paused Deployment's ReplicaSet would keep it, which is not GKE's way."""
        keys = {"nodeSelector": {OURS: None, GKES: None}}
        self._patch_one(subject, {"spec": {"template": {"spec": keys}}}, lambda each: not each.spec.paused)

    def drop_annotation(self, subject):
        """With no annotation and no finished `up`, a pin to their pool looks like their own selector."""

        def is_known(workload):
            return self.is_settled or OURS in workload.spec.template.spec.node_selector

        self._patch_one(subject, {"metadata": {"annotations": {ANNOTATION: None}}}, is_known)

    def delete_budget(self, subject):
        if names := sorted(each["metadata"]["name"] for each in self.cluster.api.items("PodDisruptionBudget")):
            self.cluster.api.delete("PodDisruptionBudget", "kube-system", names[subject % len(names)])

    def toggle_pause(self, _):
        self.paused ^= {self.cluster}
        self.cluster.api.patch("Deployment", "kube-system", "add-on", {"spec": {"paused": self.cluster in self.paused}})

    def toggle_compute_class(self, _):
        self.classed ^= {self.cluster}
        if "classed" not in self.cluster.pools:  # New system pods will select the class, so it needs a pool.
            member = {"taints": [(_CLASS, "cheap", "NoSchedule")], "labels": {_CLASS: "cheap"}}
            self.cluster.add_pool(their_pool("classed", 0, 4, 0, "n2-standard-4", **member))
            self.cluster.pools["classed"].boots = True
        labels = {_DEFAULT_CLASS: "cheap" if self.cluster in self.classed else None}
        self.cluster.api.patch("Namespace", None, "kube-system", {"metadata": {"labels": labels}})

    def toggle_stock_out(self, _):
        """New pools get no Ready node."""
        self.out_of_stock = not self.out_of_stock

    def move_endpoint(self, _):
        if self.is_settled and not self.second:
            self.cluster.endpoints.move()
            self.endpoint_moved = True

    def rename_stack(self, _):
        self.stack.pulumi("stack", "rename", f"{self.stack.name}-x")
        self.stack.name += "-x"

    def toggle_second_stack(self, _):
        """It adds a system pool of its own."""
        if self.second:
            self.second.destroy()
            self.second = None
        elif not self.out_of_stock:
            self.second = self.sandbox.stack()
            self.second.configure(
                existing={"cluster": self.settings["cluster"]}, pools=None, nodeServiceAccount=ACCOUNT
            )
            self.second.up(check=False)

    def _patch_one(self, subject, patch, may):
        if chosen := [each for _, each in sorted(workloads(self.cluster).items()) if may(each)]:
            workload = chosen[subject % len(chosen)]
            if not workload.name.startswith("metrics-server"):  # It may be on its way out.
                self.cluster.api.patch(workload.kind, "kube-system", workload.name, patch)

    # Commands.

    def _configure(self):
        settings, _ = self.settings, self.cluster
        is_ours = settings["system_pool"] == "ours"
        system_pool = {
            **_SIZES[settings["size"]],
            "taints": [_MANAGED] if settings["tainted"] else [],
            "overrides": {"nodeConfig": {"metadata": {"generation": str(settings["generation"])}}},
        }
        extra = _WORKLOAD_POOLS.get(settings["workload_pool"])
        self.stack.configure(
            existing={"cluster": settings["cluster"]} | ({} if is_ours else {"systemPool": settings["system_pool"]}),
            nodeServiceAccount=ACCOUNT,
            systemPool=system_pool if is_ours else None,
            systemWorkloads={"timeoutMinutes": 0.4} | {name: settings[name] for name in ("pin", "budget", "exclude")},
            pools=None if extra is None else {"extra": {"machineType": "n2-standard-4", "maxNodes": 2, **extra}},
        )

    def _run(self, command, trouble):
        struck = []
        quota = [Trouble(operation, "/nodePools", refusal=QUOTA, times=1) for operation in ("create", "delete")]

        def strike():
            struck.append(trouble)
            if trouble.kind == "kill":
                self.stack.running.process.kill()
                end_strays(self.stack.folder)
            elif trouble.kind == "ctrl-c":
                self.stack.running.process.send_signal(signal.SIGINT)
            else:
                for cluster in self.clusters.values():
                    cluster.traffic.fault = _FAULTS[trouble.kind]()

        if trouble and trouble.kind == "quota":
            self.google.troubles.append(quota[trouble.after_writes % 2])
        elif trouble:
            after_writes(self.cluster, trouble.after_writes, strike)
        verb, *options = command.split()
        result = getattr(self.stack, verb)(*options, check=False)

        self.google.troubles.clear()
        for cluster in self.clusters.values():
            cluster.traffic.fault, cluster.traffic.on_write = None, lambda path: None
        if struck and trouble.kind == "kill":
            self._recover()
        return result, bool(struck) or any(not each.times for each in quota)

    def _recover(self):
        """As the manual says, up to its last `up`."""
        self.google.operations.wait_for_all()
        # Pulumi's file backend writes these in place, so a kill can leave one empty, and the state unreadable.
        for cut_off in (file for file in self.stack.folder.glob(".state/**/*.attrs") if not file.stat().st_size):
            cut_off.unlink()
        manual = (CHECKOUT / "docs/day-two.md").read_text()
        *steps, refresh, _ = re.search(r"```sh\n(pulumi cancel.*?)```", manual, re.S)[1].splitlines()
        steps += [] if self.endpoint_moved else [refresh]
        self.stack.run("bash", "-ec", "\n".join(steps), PULUMI_SKIP_CONFIRMATIONS="true")

    # The model.

    def _fair_refusals(self):
        """What a command may say, and fail, when nothing went wrong on the way."""
        has_dead_pool = any(not pool.boots for cluster in self.clusters.values() for pool in cluster.pools.values())
        fair = {
            "it is paused": self.cluster in self.paused,
            "could not run there after this change": self.settings["tainted"],
            "is too small": self.settings["size"] == "small" or has_dead_pool,
            "No node has the label": self.settings["system_pool"] != "ours" and not self.their_minimum,
            "had no Ready node": has_dead_pool,
            "did not roll out": has_dead_pool,
            "Cannot reach the Kubernetes API": self.endpoint_moved,
            "unreachable": self.endpoint_moved,
        }
        return [refusal for refusal, applies in fair.items() if applies]

    def _assert_deployed(self, holds):
        settings, cluster = self.settings, self.cluster
        is_ours = settings["system_pool"] == "ours"
        assert len(our_pools(cluster, "extra")) == bool(settings["workload_pool"])
        if self.second:
            return
        assert holds, "It took its own pins for another's."
        assert len(our_pools(cluster)) == is_ours
        for other in set(self.clusters.values()) - {cluster}:
            assert not list(traces(other))

        def is_wanted(name):
            return not any(fnmatchcase(name, pattern) for pattern in settings["exclude"])

        # These two tolerate no taint, and a paused one keeps whatever it had.
        unsure = ({"add-on"} if cluster in self.paused else set()) | (
            {"add-on", "set"} if settings["tainted"] else set()
        )
        names = set(filter(is_wanted, workloads(cluster))) if settings["pin"] and cluster not in self.classed else set()
        expected = dict.fromkeys(names - unsure, "system" if is_ours else settings["system_pool"])
        assert {name: pool for name, pool in pinned(cluster).items() if name not in unsure & names} == expected
        for name, workload in workloads(cluster).items():
            its_pods = [pod for pod in pods(cluster) if workload.spec.selector.matches(pod.metadata.labels)]
            assert {len(budgets_on(cluster, pod)) for pod in its_pods} <= {settings["budget"] and is_wanted(name)}, name

    def _assert_no_trace(self):
        for cluster in self.clusters.values():
            assert set(cluster.pools) - {"classed"} == {"main-pool", "spare"}
            assert not pinned(cluster)
            assert not [trace for trace in traces(cluster) if not trace.startswith("Node/")]
