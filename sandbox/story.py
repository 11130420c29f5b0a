"""The story of a pool that wakes and goes back to zero, told with pulumi and kubectl alone.

`make try` tells it in the sandbox and `make try-gke` on Google Cloud, with this same code.
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass

from components.common.text import counted
from components.gke.labels import POOL_LABEL, SYSTEM_POOL
from components.settings.stack_file import read_stack_file

from . import SandboxError
from .cluster.api import Json
from .stacks import Stack
from .tools.processes import wait_until

POOL = "db"
_SPOT, _ON_DEMAND, _CLASS = "gpu", "gpu-on-demand", "inference"
_TOO_BIG_FOR_A_SYSTEM_NODE = "3"  # CPUs. Only the workload pools have them.


@dataclass
class Story:
    stack: Stack
    patience: float  # Seconds to wait for a node to come or go.
    pause: float  # Seconds between looks, and a tenth of how long to watch that nothing wakes.
    say: Callable[[str], None] = lambda line: print(line, flush=True)
    end_stock: Callable[[str], None] | None = None  # Of a pool. Only the sandbox can, so only it shows a fallback.

    def tell(self) -> None:
        """Tells the story, and destroys whatever it made, however it ends."""
        self._started = time.monotonic()
        if self.end_stock:
            self._add_a_class()
        self._preview()
        try:
            self._up()
            self._work()
        finally:
            self._step("pulumi destroy")
            self.stack.destroy()
            left = self.stack.state()["deployment"].get("resources") or []
            self._tell(f"{counted(len(left), 'resource')} left, after {time.monotonic() - self._started:.0f} s in all.")

    def _add_a_class(self) -> None:
        pools = read_stack_file(self.stack.file).settings["pools"]
        pools[_ON_DEMAND] = {**pools[_SPOT], "spot": False}
        self.stack.configure(pools=pools, classes={_CLASS: {"pools": [_SPOT, _ON_DEMAND]}})

    def _preview(self) -> None:
        self._step("pulumi preview")
        preview = self.stack.preview()
        tables = (note["message"] for note in preview["diagnostics"] if note["message"].startswith("Pool "))
        for line in next(tables).strip().splitlines():
            self._tell(line)
        types = [step["urn"].split("::")[2] for step in preview["steps"]]
        pins, budgets = (sum(kind.endswith(end) for kind in types) for end in (":Pin", ":PodDisruptionBudget"))
        self._tell(f"{len(types)} resources to create, among them {pins} pins and {budgets} PDBs.")

    def _up(self) -> None:
        self._step("pulumi up")
        self.stack.up()
        outputs = self.stack.outputs()
        self._placements: Json = outputs["placements"]
        self._kubeconfig = self.stack.folder / "kubeconfig"
        self._kubeconfig.write_text(outputs["kubeconfig"])
        deployments = self._get("deployments", "--namespace=kube-system")
        selectors = [each["spec"]["template"]["spec"].get("nodeSelector", {}) for each in deployments]
        pinned = sum(selector.get(POOL_LABEL) == SYSTEM_POOL for selector in selectors)
        self._tell(f"{pinned} of kube-system's {len(deployments)} Deployments are pinned. {self._nodes_line()}")

    def _work(self) -> None:
        self._step(f"A job with the {POOL} pool's placement wakes it")
        self._run("placed", POOL)

        self._step("The same job without a placement wakes nothing")
        self._submit("unplaced", {})
        self._until(lambda: self._pod("unplaced").get("status", {}).get("conditions"), "the scheduler has seen it")
        time.sleep(self.pause * 10)
        pod = self._pod("unplaced")
        if pod["spec"].get("nodeName") or any(count > (name == POOL) for name, count in self._workload_nodes().items()):
            raise SandboxError(f"A pod with no placement reached or woke a pool. {self._nodes_line()}")
        self._tell(f"It stays {pod['status']['phase']}: the pools that could hold it are tainted.")
        self._kubectl("delete", "job", "unplaced")

        if self.end_stock:
            self._step(f"A job for the class {_CLASS} takes Spot, and the next falls back when Spot has no stock")
            self._run("first", _CLASS, seconds=3600)
            self.end_stock(_SPOT)
            self._run("second", _CLASS, seconds=3600)
            if (nodes := self._nodes())[_SPOT] != 1 or nodes[_ON_DEMAND] != 1:
                raise SandboxError(f"The class did not fall back. {self._nodes_line()}")
            self._kubectl("delete", "job", "first", "second")

        self._step("The work ends, and the pools go back to zero")
        self._until(lambda: not any(self._workload_nodes().values()), "the pools are at zero")
        self._tell(self._nodes_line())

    def _run(self, job: str, placement: str, seconds: float | None = None) -> None:
        self._submit(job, self._placements[placement], seconds)
        self._until(lambda: self._pod(job).get("status", {}).get("phase") in ("Running", "Succeeded"), "it runs")
        self._tell(f"It runs on {self._pod(job)['spec']['nodeName']}. {self._nodes_line()}")

    def _submit(self, name: str, placement: Json, seconds: float | None = None) -> None:
        container = {
            "name": "main",
            "image": "mirror.gcr.io/library/busybox",
            "command": ["sleep", str(round(seconds or self.pause * 20))],
            "resources": {"requests": {"cpu": _TOO_BIG_FOR_A_SYSTEM_NODE}},
        }
        template = {"spec": {"restartPolicy": "Never", "containers": [container], **placement}}
        job = {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": name},
            "spec": {"template": template},
        }
        (self.stack.folder / "job.json").write_text(json.dumps(job))
        self._kubectl("create", "--validate=false", "--filename=job.json")

    def _kubectl(self, *arguments: str) -> str:
        return self.stack.run("kubectl", f"--kubeconfig={self._kubeconfig}", *arguments).stdout

    def _get(self, *arguments: str) -> list[Json]:
        return list(json.loads(self._kubectl("get", *arguments, "--output=json"))["items"])

    def _pod(self, job: str) -> Json:
        return next(iter(self._get("pods", f"--selector=job-name={job}")), {})

    def _nodes(self) -> dict[str, int]:
        pools = [node["metadata"]["labels"].get(POOL_LABEL) for node in self._get("nodes")]
        return {name: pools.count(name) for name in (SYSTEM_POOL, *self._placements) if name != _CLASS}

    def _workload_nodes(self) -> dict[str, int]:
        return {name: count for name, count in self._nodes().items() if name != SYSTEM_POOL}

    def _nodes_line(self) -> str:
        return "Nodes: " + ", ".join(f"{name} {count}" for name, count in self._nodes().items()) + "."

    def _until(self, condition: Callable[[], object], what: str) -> None:
        wait_until(condition, what, self.patience, self.pause)

    def _step(self, title: str) -> None:
        self.say(f"\n> {title}")

    def _tell(self, line: str) -> None:
        self.say(f"  {line}")
