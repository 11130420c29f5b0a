"""What a terminal shows."""

import io
import re
import sys
from collections import Counter
from functools import cache

import pytest
from rich.console import Console

from components.commands.doctor.diagnosis import diagnose
from components.commands.doctor.picture import draw
from tests.unit.cluster_builders import NOW, ago, autoscaler_status, dump, group, node, pod, snapshot
from tests.unit.commands.doctor.runs import run_doctor

SMALL = [
    *(node(f"gke-c-web-11111111-{n}", "web") for n in range(3)),
    pod("old", "gke-c-web-11111111-0", owner=None, created=ago(days=2)),
    pod("busy", "gke-c-web-11111111-1", cpu="1500m"),
    autoscaler_status(
        group("gke-c-web-11111111", 3, 0, 5),
        group("gke-c-db-22222222", 0, 0, 5),
        group("gke-c-gpu-33333333", 0, 0, 5, scaleUp={"status": "Backoff"}),
    ),
]


def picture(report, encoding="utf-8"):
    screen = io.TextIOWrapper(io.BytesIO(), encoding)
    draw(report, Console(file=screen, width=80, height=24, force_terminal=False))
    screen.seek(0)
    return screen.read()


def test_a_row_for_each_pool_and_a_cell_for_each_node():
    assert [" ".join(line.split()) for line in picture(diagnose(snapshot(*SMALL), NOW)).splitlines()] == [
        "pool nodes idle/month",
        "web 3 █░■ $59",
        "gpu 0 cannot grow",
        "db 0 at zero",
        "█ 1 stuck ░ 1 removable ■ 1 busy",
        "1 idle node, $59 a month.",
        "",
    ]


@cache
def many(pools):
    nodes = (node(f"n{n}", f"a-pool-with-a-long-name-{n % pools}") for n in range(500))
    return diagnose(snapshot(*nodes, pod("done", phase="Succeeded")), NOW)


@pytest.mark.parametrize("pools", [1, 11, 60])
def test_500_nodes_fit_a_screen(pools):
    lines = picture(many(pools)).splitlines()
    assert len(lines) < 24
    assert max(map(len, lines)) <= 80
    assert Counter("".join(lines))["░"] == 500 + 1  # One is in the legend.


def test_a_terminal_that_knows_only_ascii():
    assert "X-#" in picture(diagnose(snapshot(*SMALL), NOW), "ascii")
    assert picture(many(60), "ascii").isascii()


def test_a_pools_name_stays_text():
    assert r"[red]\x1b[2J" in picture(diagnose(snapshot(node("a", "[red]\x1b[2J")), NOW))


@pytest.mark.parametrize(("is_terminal", "no_color"), [(True, ""), (True, "1"), (False, "")])
def test_only_a_terminal_gets_the_picture_and_its_colours(monkeypatch, capsys, is_terminal, no_color):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    for name, value in {"TERM": "xterm-256color", "NO_COLOR": no_color}.items():
        monkeypatch.setenv(name, value)
    out = run_doctor(monkeypatch, capsys, "--from", "-", "--now", NOW.isoformat(), stdin=dump(*SMALL).encode()).out
    assert ("█" in out, "web: 3 nodes" in out, "\x1b" in out) == (is_terminal, not is_terminal, is_terminal)
    assert bool(re.search(r"\x1b\[(\d;)?3\dm", out)) == (is_terminal and not no_color)
    assert "default/old (2 days old)" in out
