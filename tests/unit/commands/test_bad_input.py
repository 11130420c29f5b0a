"""No input, and no state of the output, ends in a traceback."""

import json
import os
import random
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import pytest
import yaml

from components.common.errors import ClusterError
from components.kube.client import Client
from sandbox import CHECKOUT
from sandbox.cluster import manifests
from tests.their_pools import described_cluster, random_pools

DATA = CHECKOUT / "tests" / "data"
DUMP = DATA / "doctor" / "cluster.json"
ODD = [
    None,
    True,
    -1,
    0,
    1.5,
    10**40,
    "",
    "x",
    "--all",
    "\x1b[2J",
    "\ud800",
    "9" * 31,
    "9999-12-31T23:59:59Z",
    [],
    {},
    [[]],
    {"a": {}},
]
STACK = yaml.safe_load((CHECKOUT / "examples" / "leap" / "Pulumi.leap.yaml").read_text())
WARM = {"machineType": "g2-standard-4", "maxNodes": 2, "warm": {"start": "08:00", "hours": 2}}
NEWER = {
    "location": "us-central1",
    "pools": {"a": WARM},
    "classes": {"c": {"pools": ["a"]}},
    "alerts": {"idleFor": "2h"},
}
CLUSTER = described_cluster(*random_pools(1, 3))
# The command, to which the file's name is added, and a sound file.
READERS = {
    "check": (["check"], STACK),
    "check-newer": (["check", "--resolved"], {"config": NEWER}),
    "doctor": (["doctor", "--from"], json.loads(DUMP.read_text())),
    "script": (["doctor", "--script", "--from"], json.loads(DUMP.read_text())),
    "pools": (["doctor", "--from", DUMP, "--pools"], CLUSTER),
    "import": (["import"], CLUSTER),
    "review": (["review"], json.loads((DATA / "previews" / "mixed.json").read_text())),
    "recover": (
        ["recover"],
        {
            "deployment": {
                "resources": [{"urn": "u"}],
                "pending_operations": [
                    {
                        "type": "creating",
                        "resource": {"type": "gcp:compute/network:Network", "urn": "u", "inputs": {"name": "n"}},
                    }
                ],
            }
        },
    ),
    "fits": (
        ["fits", "--stack", CHECKOUT / "Pulumi.dev.yaml"],
        {"items": [manifests.workload("w"), manifests.budget("b", {"app": "w"}, "default")]},
    ),
}
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def damaged(document, rng):
    """With some values swapped for odd ones, or else with its bytes cut or changed."""
    document = deepcopy(document)
    for holder, key in rng.sample(list(places(document)), rng.randint(1, 3)):
        holder[key] = deepcopy(rng.choice(ODD))
    data = bytearray(json.dumps(document).encode())
    if rng.random() < 0.15:
        at = rng.randrange(len(data))
        data[at : rng.choice([at + 1, len(data)])] = rng.choice([b"", b"\xff", b"\0", b"*a", b"!!int ", b'"'])
    return data


@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file_is_read_or_refused(gke_zero, reader):
    command, document = READERS[reader]
    rng, statuses = random.Random(reader), set()
    for _ in range(ROUNDS):
        Path("input").write_bytes(damaged(document, rng))
        result = gke_zero(*command, "input")
        assert result.status in (0, 1) or (result.status == 2 and (result.err or reader == "review"))
        assert "\x1b" not in result.out + result.err
        statuses.add(result.status)
    assert 2 in statuses


def run(*words, **options):
    command = [sys.executable, "-m", "components.commands", *map(str, words)]
    return subprocess.run(command, cwd=CHECKOUT, stderr=subprocess.PIPE, text=True, **options)


def test_a_full_disk():
    with Path("/dev/full").open("w") as full:
        result = run("check", "Pulumi.dev.yaml", stdout=full)
    assert (result.returncode, result.stderr) == (
        2,
        "Cannot write the output: No space left on device. Send it somewhere else.\n",
    )


def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    result = run("doctor", "--from", DUMP, stdout=writing)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, "")


def test_output_that_the_encoding_lacks(tmp_path):
    (tmp_path / "é.yaml").write_text("config: {location: us-central1}")
    result = run("check", tmp_path / "é.yaml", stdout=subprocess.PIPE, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (result.returncode, result.stderr.partition(":")[0]) == (2, "Cannot write the output")


@pytest.mark.parametrize(
    ("token", "message"), [("hunter2\n", "Cannot reach"), ("hunter2\nhunter2", "holds a line break")]
)
def test_a_kubeconfigs_token_is_never_quoted(token, message):
    config = {
        "current-context": "c",
        "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:9"}}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "users": [{"name": "c", "user": {"token": token}}],
    }
    with pytest.raises(ClusterError, match=message) as failed:
        Client.from_kubeconfig(json.dumps(config), 0.1).get("/api")
    assert "hunter2" not in str(failed.value)
