"""Runs a program under Pulumi's mocks, and gives back what it registered."""

import asyncio
import contextvars
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import pulumi
from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.stack import run_pulumi_func

from components import Cluster
from components.settings.stack_file import read_stack_file

ROOT = Path(__file__).parent.parent
STACK_FILES = [*sorted(ROOT.glob("Pulumi.*.yaml")), *sorted(ROOT.glob("examples/*/Pulumi.*.yaml"))]
CLUSTER, POOL = "gcp:container/cluster:Cluster", "gcp:container/nodePool:NodePool"
SUBNET = {
    "ipCidrRange": "10.0.0.0/20",
    "privateIpGoogleAccess": True,
    "secondaryIpRanges": [
        {"rangeName": "pods", "ipCidrRange": "10.16.0.0/12"},
        {"rangeName": "services", "ipCidrRange": "10.1.0.0/20"},
    ],
}


@dataclass
class Registered:
    type: str
    name: str
    inputs: dict  # In the provider's camelCase. Unknown values are left out.
    request: object = None  # Holds the resource's options.


@dataclass
class Run(pulumi.runtime.Mocks):
    """Google's side of a preview. It gives no endpoint, so the program looks for no live cluster."""

    lookups: dict = field(default_factory=dict)
    resources: list = field(default_factory=list)
    messages: list = field(default_factory=list)
    result: object = None

    def new_resource(self, args):
        self.resources.append(Registered(args.typ, args.name, json.loads(json.dumps(args.inputs, default=str))))
        state = {"name": f"{args.name}-1a2b3c4", "project": "my-project", **args.inputs}
        if "accountId" in state:
            state["email"] = f"{state['accountId']}@{state['project']}.iam.gserviceaccount.com"
        return f"projects/my-project/things/{state['name']}", state

    def call(self, args):
        if args.token.endswith(":getMachineTypes") and "getMachineTypes" not in self.lookups:
            return {"machineTypes": [{"name": name} for name in re.findall(r'"(.+?)"', args.args["filter"])]}
        return self.lookups[args.token.rpartition(":")[2]]

    def of(self, type_):
        return [resource for resource in self.resources if resource.type == type_]

    def pool(self, label):
        return next(pool for pool in self.of(POOL) if pool.inputs["nodeConfig"]["labels"]["gke-zero/pool"] == label)


def run(program, *, auth_plugin="/bin/gke-gcloud-auth-plugin", stack="dev", **lookups):
    """`lookups` answers each invoke by its name, such as getCluster."""
    google = Run({"getSubnetwork": SUBNET, "getProject": {"number": "123456"}, **lookups})
    requests = {}

    class Monitor(MockMonitor):
        def RegisterResource(self, request):
            requests[request.type, request.name] = request
            return super().RegisterResource(request)

    def body():
        google.result = program()

    async def main():
        # A program that failed leaves calls behind, on an event loop that has since closed.
        pulumi.runtime.settings.SETTINGS.rpc_manager.clear()
        pulumi.runtime.settings.SETTINGS.outputs.clear()
        pulumi.runtime.set_mocks(google, "gke-zero", stack, preview=True, monitor=Monitor(google))
        await run_pulumi_func(body)

    def log(message, *_):
        google.messages.append(message)

    with (
        mock.patch("shutil.which", return_value=auth_plugin),
        # No test may run a real auth plugin, which would go looking for Google credentials.
        mock.patch.dict("os.environ", PATH=""),
        mock.patch("pulumi.log.warn", log),
        mock.patch("pulumi.log.info", log),
    ):
        pulumi.runtime.settings.ROOT.set(None)
        contextvars.copy_context().run(asyncio.run, main())
    for resource in google.resources:
        resource.request = requests[resource.type, resource.name]
    return google


def run_cluster(settings, **options):
    return run(lambda: Cluster("zero", settings), **options)


def run_stack_file(path):
    return run_cluster(read_stack_file(path).settings)
