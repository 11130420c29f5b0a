"""Takes over many clusters in one `up`. They are only descriptions, on the endpoint and pool of one real cluster."""

import json
from contextlib import contextmanager

from components.commands.importing.stack_file import import_cluster
from components.gke.provider_fields import merged

from .helpers import changes, messages, their_cluster, their_pool

_PROGRAM = """
from pathlib import Path
from gke_zero import Cluster
from gke_zero.settings.stack_file import read_stack_file

for file in sorted(Path("clusters").glob("*/Pulumi.prod.yaml")):
    settings = {**read_stack_file(file).settings, "systemPool": None, "pools": None}
    settings["existing"] = {**settings["existing"], "systemPool": "main-pool"}
    Cluster(file.parent.name, {**settings, "systemWorkloads": {"pin": False, "budget": False}})
"""


class _Described:
    """It can only be read, so a write fails."""

    failures, networks, pools = (), (), {}

    def __init__(self, description, real):
        live = real.described()
        own = {key: live[key] for key in ("endpoint", "nodeConfig", "nodePools")}
        certificate = {"masterAuth": {"clusterCaCertificate": live["masterAuth"]["clusterCaCertificate"]}}
        self._described = description | own | merged({"masterAuth": description.get("masterAuth", {})}, certificate)

    def described(self):
        return self._described


@contextmanager
def _served(google, descriptions):
    real = their_cluster(google, their_pool("main-pool", 1, 10, machine="e2-standard-8"))
    served = {
        f"projects/my-project/locations/{each['location']}/clusters/{each['name']}": _Described(each, real)
        for each in descriptions
    }
    google.clusters |= served
    try:
        yield [each.described() for each in served.values()]
    finally:
        for path in served:
            del google.clusters[path]


def assert_each_imports_with_no_write(sandbox, google, descriptions):
    """Gives the stack, and the text of all the files."""
    stack, texts = sandbox.stack(program=_PROGRAM), []
    stack.timeout = 900
    with _served(google, descriptions) as served:
        for described in served:
            file = stack.folder / "clusters" / described["name"] / "Pulumi.prod.yaml"
            file.parent.mkdir(parents=True)
            texts.append(str(import_cluster(json.loads(json.dumps(described)), "gcloud", whole=True)))
            file.write_text(texts[-1])
        stack.up()
        assert [call for call in google.server.calls if not call.startswith("GET")] == []
        preview = stack.preview("--refresh")
        assert not changes(preview), {
            each["urn"]: each["detailedDiff"] for each in preview["steps"] if each.get("detailedDiff")
        }
        assert "keeps what it has here" not in messages(preview)  # The provider reads no more than `import` wrote.
    return stack, "".join(texts)
