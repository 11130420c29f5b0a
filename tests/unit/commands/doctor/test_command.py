import gzip
import json
import os
import re
import subprocess
import sys
import threading
from datetime import UTC, datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from components.commands.doctor import cluster_input
from components.kube.dump import DUMP_COMMAND
from components.kube.snapshot import EVIDENCE_PATHS, KINDS, LIST_PATHS
from components.plan.stack import plan_stack_file
from tests.mocks import ROOT
from tests.unit.cluster_builders import NOW, ago, autoscaler_status, budget, dump, group, node, pod, thing
from tests.unit.commands.doctor.runs import run_doctor

MANUAL = ROOT / "docs" / "doctor.md"
EXAMPLE = ROOT / "tests" / "data" / "doctor"
MAIN, APPS = "gke-prod-main-00000000-s1", "gke-prod-apps-11111111-a1"
STUCK = [node(MAIN, "main"), node(APPS), pod("kube-system/kube-dns-1", APPS), pod("done", MAIN, phase="Succeeded")]


@pytest.fixture
def doctor(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("stuck.json").write_text(dump(*STUCK))
    return partial(run_doctor, monkeypatch, capsys, "--now", NOW.isoformat())


def test_json_holds_the_public_fields(doctor):
    status, out, _ = doctor("--from", "stuck.json", "--json")
    free, stuck = json.loads(out)["nodes"]
    assert (status, free["removable"], free["blockers"]) == (1, True, [])
    assert stuck.items() >= {"name": APPS, "pool": "apps", "utilization": 0.05, "removable": False}.items()
    assert stuck["blockers"][0].keys() >= {"reason", "pod", "fix"}

    status, out, _ = doctor("--from", "stuck.json", "--json", "--remove", APPS)
    moves = [{"pod": "kube-system/kube-dns-1", "from": APPS, "to": MAIN}]
    assert status == 0
    assert json.loads(out).items() >= {"fits": True, "moves": moves, "unplaced": []}.items()


def test_now_decides_whether_a_block_has_expired(doctor):
    status, out, _ = doctor("--from", "stuck.json", "--now", "2026-12-01 14:00+01:00")
    assert (status, out.splitlines()[-1]) == (0, "No findings in 2 nodes, as of 2026-12-01 13:00 UTC.")


DESCRIBED = dump(*STUCK, thing("Namespace", "x", metadata={"annotations": {"by": "X"}})).replace("X", "é")
ENCODED = {
    "PowerShell 5": DESCRIBED.replace("\n", "\r\n").encode("utf-16"),
    "a byte order mark": DESCRIBED.encode("utf-8-sig"),
    "gzip": gzip.compress(DESCRIBED.encode()),
    "YAML from PowerShell 5": yaml.safe_dump(json.loads(DESCRIBED)).encode("utf-16"),
}


@pytest.mark.parametrize("data", ENCODED.values(), ids=ENCODED)
def test_a_dump_from_any_shell(doctor, data):
    Path("saved").write_bytes(data)
    assert doctor("--from", "saved") == doctor("--from", "-", stdin=data) == doctor("--from", "stuck.json")


@pytest.mark.parametrize(
    "words",
    [
        ["--from", "nodes.json", "pods.json", "--remove", MAIN, APPS],
        ["--remove", MAIN, "--remove", APPS, "--from", "nodes.json", "--from", "pods.json"],
        ["--from", "stuck.json", "--remove", f"node/{MAIN},node/{APPS}"],
    ],
)
def test_several_files_and_nodes(doctor, words):
    Path("nodes.json").write_text(dump(*STUCK[:2]))
    Path("pods.json").write_text(dump(*STUCK[2:]))
    status, out, _ = doctor(*words)
    assert (status, out.splitlines()[0]) == (1, f"No: without {MAIN}, {APPS}, 1 pod would not fit.")


BAD = {
    "--from absent.json": "Cannot read absent.json: No such file",
    "--from empty": "empty is a folder with no JSON or YAML file",
    "--from huge.json": f"The pod default/p: '{'1' * 31}' is too large for a quantity of 'cpu'",
    "--from huge-number.json": "too large for a quantity of 'cpu'",
    "--from stuck.json page.html": "page.html is not a dump",
    "--from stuck.json --now 9999-12-31T23:59:59Z": "after the year 2999",
    "--from stuck.json --pools page.html": "page.html is not a list of node pools",
    "--from -": "Standard input is empty",
    "--from cp1252.json": "cp1252.json:153: not text in a Unicode encoding. Save it as UTF-8",
    "--from stuck.json --pools -": "Standard input is empty, so gcloud may have failed",
    "--from stuck.json --pools error.txt": "error.txt is not a list of node pools",
    "--from cut.gz": "cut-off or damaged gzip",
    "--from quantity.json": "The node a: '2 cores' is not a quantity",
    "stuck.json": "put --from before a file",
    "--from stuck.json --context x": "Leave out --context",
    "--from stuck.json --now yesterday": "is not a time",
    "--from stuck.json --now 2026-12-01T12:00": "names no time zone",
    "--from stuck.json --threshold 65": "write 0.65",
    "--from stuck.json --remove ,": "needs the name of a node",
    f"--from stuck.json --remove {MAIN} {'x' * 300}": "there is no node xxx",
    "--from stuck.json --pools stuck.json": "is not a list of node pools",
    "--from stuck.json --pools table.txt": "is gcloud's table",
    "--from - --pools -": "only one",
    "--kubeconfig absent": "kubeconfig cannot be used",
}


@pytest.mark.parametrize(("words", "cause"), BAD.items(), ids=[words[:45] for words in BAD])
def test_bad_input(doctor, words, cause):
    Path("cut.gz").write_bytes(ENCODED["gzip"][:100])
    Path("quantity.json").write_text(dump(node("a", cpu="2 cores")))
    Path("cp1252.json").write_bytes(DESCRIBED.encode("cp1252"))
    Path("error.txt").write_text("ERROR: (gcloud.container.node-pools.list) Not found.\n")
    Path("empty").mkdir()
    Path("huge.json").write_text(dump(*STUCK, pod("p", cpu="1" * 31)))
    Path("huge-number.json").write_text(dump(*STUCK, pod("p", cpu=10**30)))
    Path("page.html").write_text("<html><body>Sign in</body></html>")
    Path("table.txt").write_text("NAME  MACHINE_TYPE  DISK_SIZE_GB\ngpu  g2-standard-4  100\n")
    status, out, err = doctor(*words.split())
    assert (status, out) == (2, "")
    assert cause in err


def test_input_over_the_limit_is_refused(doctor, monkeypatch):
    monkeypatch.setattr(cluster_input, "MAX_DUMP_BYTES", 2**20)
    large = b" " * (2**20 + 1)
    Path("large").write_bytes(large)
    Path("large.gz").write_bytes(gzip.compress(large))
    for source in ("large", "large.gz", "-"):
        assert "over the limit of 1 MiB" in doctor("--from", source, stdin=large).err


def test_names_cannot_drive_the_terminal(doctor):
    Path("odd.json").write_text(dump(*STUCK, pod("[red]\x1b[2J\nx", APPS, owner=None)))
    out = doctor("--from", "odd.json").out
    assert "\x1b" not in out
    assert r"default/[red]\x1b[2J\nx" in out


def test_many_nodes_read_in_a_screen_or_two(doctor):
    nodes = [node(f"n{n}", f"pool-{n % 40}") for n in range(120)]
    Path("many.json").write_text(
        dump(*nodes, *(pod(f"p{n}", f"n{n}", owner=None, created=ago(days=2)) for n in range(120)))
    )
    brief, whole = doctor("--from", "many.json").out, doctor("--from", "many.json", "--all").out
    assert len(brief.splitlines()) < 40
    assert "and 118 more cases: see --all" in brief
    assert all(f"default/p{n} (2 days old) on n{n}" in whole for n in range(120))
    assert whole.count("No controller would recreate it.") == 1


def test_the_printed_stack_file_is_valid(doctor):
    Path("Pulumi.fix.yaml").write_text(json.loads(doctor("--from", "stuck.json", "--json").out)["stackFile"])
    plan = plan_stack_file(Path("Pulumi.fix.yaml"))
    assert (plan.pools, plan.system_pool) == ({}, None)


def test_the_manuals_examples_are_real(doctor, monkeypatch):
    monkeypatch.chdir(EXAMPLE)
    examples = re.findall(r"```console\n\$ gke-zero doctor ([^\n]*)\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert len(examples) == 3
    for words, printed in examples:
        assert re.fullmatch(".*".join(map(re.escape, printed.split("...\n"))), doctor(*words.split()).out, re.DOTALL)
    assert DUMP_COMMAND in MANUAL.read_text()
    assert DUMP_COMMAND in doctor("--help").out


def test_the_manuals_role_is_exactly_what_is_read():
    (text,) = re.findall(r"```yaml\n(apiVersion: rbac.*?)```", MANUAL.read_text(), re.DOTALL)
    rules = [rule for rule in yaml.safe_load(text)["rules"] if rule["verbs"] == ["list"]]
    granted = {(rule["apiGroups"][0], resource) for rule in rules for resource in rule["resources"]}
    paths = [path.split("/") for path in (LIST_PATHS | EVIDENCE_PATHS).values()]
    assert granted == {(parts[2] if parts[1] == "apis" else "", parts[-1]) for parts in paths}


def test_a_dump_needs_no_slow_library(doctor):
    program = (
        "import sys; from components.commands.doctor.command import doctor;"
        "doctor(sources=[sys.argv[1]], now=sys.argv[2]);"
        "print(*sys.modules, file=sys.stderr)"
    )
    command = [sys.executable, "-c", program, Path("stuck.json").resolve(), "2027-01-01T00:00Z"]
    loaded = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr.split()
    assert "msgspec" in loaded
    assert {"pulumi", "pydantic", "kubernetes", "yaml", "rich", "components.settings.models"}.isdisjoint(loaded)


def test_a_live_cluster_is_only_read(doctor, monkeypatch):
    asked = []

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            asked.append(path)
            items = [item for item in STUCK if LIST_PATHS[KINDS[item["kind"]]] == path]
            self.send_response(
                404 if re.search("configmaps|computeclasses", path) else 403 if "replicasets" in path else 200
            )
            self.end_headers()
            self.wfile.write(json.dumps({"items": items}).encode())

        def log_message(self, *_):
            pass

    name = "gke_acme_us-central1_production"
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        config = {
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
        }
        Path("kubeconfig").write_text(json.dumps(config))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
        try:
            status, out, err = doctor("--kubeconfig", "kubeconfig")
        finally:
            server.shutdown()
    assert status == 1
    assert "cluster: production\n" in out
    assert "No ReplicaSets were read" in out
    assert "Reading Nodes: 2" in err
    assert asked == [
        *LIST_PATHS.values(),
        "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status",
        *["/api/v1/events"] * 4,
        *EVIDENCE_PATHS.values(),
    ]


def test_a_dump_from_process_substitution(doctor):
    source, sink = os.pipe()
    with os.fdopen(sink, "w") as writer:
        writer.write(dump(*STUCK))
    with os.fdopen(source):
        assert doctor("--from", f"/dev/fd/{source}") == doctor("--from", "stuck.json")


APPS_GROUP = "gke-prod-apps-11111111"
PHRASES = {
    "an empty node at the minimum": (
        [
            autoscaler_status(group(APPS_GROUP, 1, 1, 4), group("gke-prod-apps-22222222", 0, 0, 3, "z")),
            *(pod(f"{each}/done", phase="Succeeded") for each in ("kube-system", "other")),
        ],
        [],
        ["(1 to 4 in us-central1-a, 0 to 3 in z)", "2 idle nodes kept by a pool's size", "at its minimum of 1 node"],
    ),
    "two PDBs": (
        [pod("p", APPS), budget("x", {}), budget("y", {})],
        [],
        ["1 pod under two PDBs", "default/p: default/x and default/y"],
    ),
    "a shortfall": (
        [pod("p", APPS, cpu="2020m", requests={"memory": "9Gi"})],
        ["--remove", APPS],
        ["the other nodes are 20m CPU and 1024Mi memory short"],
    ),
}


@pytest.mark.parametrize(("items", "words", "phrases"), PHRASES.values(), ids=PHRASES)
def test_the_text_says(doctor, items, words, phrases):
    out = doctor("--from", "-", *words, stdin=dump(*STUCK[:2], *items).encode()).out
    assert [phrase for phrase in phrases if phrase not in out] == []


def test_the_time_is_the_present_by_default():
    before = datetime.now(UTC).replace(microsecond=0)
    assert before <= cluster_input.parse_time(None) <= datetime.now(UTC)
