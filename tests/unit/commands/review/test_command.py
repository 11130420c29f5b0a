"""The command: its input, its exit status, and what may reach a pull request."""

import io
import json

import pytest
import typer
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from components.commands.review.command import review
from components.commands.review.preview import NODE_POOL
from components.common.errors import InputError
from tests.mocks import ROOT
from tests.unit.commands.review.previews import OUR_PIN, OUR_POOL, POOL, edited, preview, step, urn

RECORDED = ROOT / "tests" / "data" / "previews" / "mixed.json"
HARMLESS = step("update", OUR_POOL, POOL, {"autoscaling.totalMaxNodeCount": 6})
DISRUPTIVE = step("replace", OUR_POOL, POOL, {"nodeConfig.spot": True})

app = typer.Typer()
app.command()(review)


def run(data, *arguments):
    return CliRunner().invoke(app, list(arguments), input=data, catch_exceptions=False)


def error(message):
    return {"severity": "error", "message": message}


@pytest.mark.parametrize(
    ("steps", "status", "headline"),
    [
        ([], 0, "no changes"),
        ([HARMLESS], 0, "no disruption to the cluster"),
        ([DISRUPTIVE], 1, "1 disruptive change"),
        ([step("delete", "kubernetes:core/v1:Namespace", {})], 1, "1 disruptive change"),
        ([step("update", OUR_POOL, POOL, {"management.autoRepair": False})], 1, "1 weakened safeguard"),
        ([step("update", OUR_POOL, POOL, {"nextYearsField": 1})], 1, "1 change that may disrupt a cluster or pool"),
        ([step("delete", "gcp:sql/user:User", {})], 0, "1 change not judged, which may disrupt"),
    ],
)
def test_the_exit_status_and_the_headline_agree(steps, status, headline):
    result = run(preview(*steps))
    assert (result.exit_code, result.stdout.splitlines()[0]) == (status, f"## Stack `dev`: {headline}")
    assert run(preview(*steps), "--json").exit_code == status


def test_markdown_gives_the_setting_and_the_cost():
    text = run(preview(HARMLESS)).stdout
    assert "  - `pools.db.maxNodes`: `4` → `6`\n" in text
    assert "| **Whole stack** | $151.79 | $151.79 | none | $607.17 | $910.75 | +$303.58 |" in text
    assert "--show-sames" not in text


def test_without_sames_it_says_that_the_totals_are_unknown():
    text = run(preview(HARMLESS, hidden_sames=3)).stdout
    assert "| **Whole stack** | unknown | unknown | none | unknown | unknown | +$303.58 |" in text
    assert "The totals are unknown" in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_a_shell_redirects_it(tmp_path, encoding):
    path = tmp_path / "preview.json"
    path.write_text(json.dumps(json.loads(preview(DISRUPTIVE)), indent=2), encoding, newline="\r\n")
    assert run(b"", str(path)).stdout == run(preview(DISRUPTIVE), "-").stdout


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(preview(HARMLESS, diagnostics=[error("error: boom")]), id="an error beside a summary"),
        pytest.param(preview(changeSummary=None), id="no summary"),
        pytest.param(b'{"config": {}}', id="no steps"),
    ],
)
def test_a_failed_preview_is_never_no_changes(data):
    result, as_json = run(data), json.loads(run(data, "--json").stdout)
    assert result.exit_code == 2
    assert result.stdout.splitlines()[0].endswith("the preview failed")
    assert (as_json["failed"], as_json["disruptive"], as_json["monthlyMax"]["after"]) == (True, None, None)


def test_only_our_own_warnings_are_passed_on():
    sources = {"ours": urn("gke-zero:index:Cluster", "main"), "theirs": urn("aws:s3:Bucket", "b")}
    warnings = [{"severity": "warning", "message": f"warning: {who}\n", "urn": at} for who, at in sources.items()]
    assert run(preview(diagnostics=warnings)).stdout.endswith("### Warnings\n\n```text\nours\n```\n")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n", "Standard input is empty, so the preview failed"),
        (b"Previewing update (dev):\n", "Standard input:1: not one JSON document"),
        (b'{"sequence": 0}\n{"sequence": 1}\n', "Standard input:2: not one JSON document"),
        (b'{"version": 3, "deployment": {}}', "not a Pulumi preview"),
        (b"[]", "not a Pulumi preview"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="nested too deeply"),
        (b'{"steps": [{"op": "create"}]}', "steps.0.urn: Field required"),
        (b'{"steps": [{"op": "create", "urn": "x"}]}', "steps.0.urn: not a Pulumi URN"),
        (preview(step("explode", NODE_POOL, POOL)), "steps.1.op: an operation that this version"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_the_cause_and_the_fix(data, message):
    with pytest.raises(InputError, match=f"{message}.*pulumi preview --json"):
        run(data)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("nodeConfig", 5),
        ("nodeConfig.machineType", ["e2-medium"]),
        ("nodeConfig.taints", [None]),
        ("nodeConfig.taints", [{"value": "no key"}]),
        ("nodeConfig.labels", {"a": {}}),
        ("nodeConfig.spot", "yes"),
        ("nodeCount", float("inf")),
    ],
)
def test_a_field_of_the_wrong_type_is_named(field, value):
    with pytest.raises(InputError, match=f"main: {field}.* has the wrong type"):
        run(preview(step("update", NODE_POOL, POOL, {field: value})))


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"gone\.json: No such file"):
        run(b"", str(tmp_path / "gone.json"))


def test_it_does_not_wait_on_a_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    with pytest.raises(InputError, match="Name a file"):
        review()


MARKED = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "plaintext": '"hunter2"'}


@pytest.mark.parametrize("options", [(), ("--json",)])
@pytest.mark.parametrize(
    "data",
    [
        preview(step("update", OUR_POOL, POOL, {"nodeConfig.labels.a": MARKED})),
        preview(step("replace", NODE_POOL, POOL, {"nodeConfig.metadata.token": "hunter2"})),
        preview(step("update", OUR_PIN, {"kubeconfig": "a"}, {"kubeconfig": "token: hunter2"})),
        preview(step("create", "random:index:Password", {"result": "hunter2"}), config={"infra:key": "hunter2"}),
        preview(diagnostics=[error("401 with Bearer hunter2"), error("{'token': 'hunter2'} ya29.hunter2")]),
        preview(diagnostics=[error("https://me:hunter2@host -----BEGIN PRIVATE KEY-----\nhunter2\n-----END")]),
    ],
    ids=["marked", "metadata", "kubeconfig", "other resources and config", "tokens", "passwords and keys"],
)
def test_no_secret_is_printed(data, options):
    printed = run(data, *options).stdout
    assert "dev" in printed
    assert "hunter2" not in printed


AWKWARD = "a`b``|<img src=x> [link](x) @all *bold*\n# heading\x1b[31m\n```\n<b>"


@pytest.mark.parametrize(
    "data",
    [
        preview(
            step(
                "update",
                NODE_POOL,
                edited(POOL, {"nodeConfig.labels": None}),
                {"nodeConfig.diskType": AWKWARD},
                name=AWKWARD,
            )
        ),
        preview(diagnostics=[error(AWKWARD)]),
    ],
    ids=["names and values", "errors"],
)
def test_users_text_stays_text(data):
    printed = run(data).stdout
    blocks = MarkdownIt("commonmark").enable("table").parse(printed)
    tokens = [token for block in blocks for token in block.children or [block]]
    assert {token.type for token in tokens if "@all" in token.content} in ({"code_inline"}, {"fence"})
    assert not [token for token in tokens if token.type.startswith(("html", "link"))]
    assert "\x1b" not in printed


def test_changes_that_are_alike_share_a_line():
    pins = [step("create", OUR_PIN, {"namespace": "n", "workload": f"w{n:02}"}, name=str(n)) for n in range(32)]
    text = run(preview(*pins)).stdout
    assert "- 32 workloads: `n/w00`, `n/w01`" in text
    assert "`n/w29` and 2 more. Each is pinned to the system pool, so its pods restart.\n" in text


def test_a_huge_review_still_fits_in_a_comment():
    def labels(pool):
        return {f"nodeConfig.labels.l{number}": f"{pool}" * 300 for number in range(10)}

    pools = [step("update", NODE_POOL, POOL, labels(number), name=f"p{number}") for number in range(50)]
    text = run(preview(*pools)).stdout
    assert len(text) < 65_536
    assert "- and 2 more" in text
    assert "more, which `--json` lists" in text
    assert len(run(preview(diagnostics=[error("start " + "x " * 50_000 + "cause")])).stdout) < 5000
