"""The CSV and the options, as people really write them."""

from pathlib import Path

import pytest

from components.commands.savings import jobs_file

from .runs import HEADER, job, savings, write_jobs, write_stack

CLEAN = f"{HEADER}\na,2026-12-01T08:00:00Z,5400,1.5,2Gi,0,cpu,false\nb,2026-12-01T09:00:00Z,60,250m,512Mi,,,\n"
SEMICOLONS = CLEAN.replace(",", ";").replace("1.5", "1,5")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        SEMICOLONS.encode(),
        CLEAN.replace("5400", '"5,400.0"').replace(",cpu,false", ",CPU,false").encode(),
        SEMICOLONS.replace("5400", "5\xa0400,0").encode(),
        f"sep=;\r\n{SEMICOLONS}".encode(),
        f"\n{SEMICOLONS}".encode(),
        (CLEAN.replace("\n", ",,\n") + ",,,,,,,,,\n\n").encode(),
        CLEAN.replace(HEADER, HEADER.title()).replace("false", "FALSE").replace(",", ", ").encode(),
        CLEAN.replace("a,2", '"a, the\nfirst",2').replace(",5400,", ',"1:30:00",').encode(),
        CLEAN.replace("T08:00:00Z", " 8:00").replace("T09:00:00Z", "T10:00:00+01:00").replace("5400", "1h30m").encode(),
        CLEAN.replace("2026-12-01T08:00:00Z", "1796112000").replace("2Gi", "2.147483648E+09").encode(),
        "".join(CLEAN.splitlines(keepends=True)[at] for at in (0, 2, 1)).replace("\n", ",owner\n").encode(),
    ],
    ids=range(14),
)
def test_a_file_as_it_was_saved_gives_what_a_clean_one_does(gke_zero, saved):
    write_stack()
    Path("jobs.csv").write_text(CLEAN)
    clean = savings(gke_zero, "--no-search")
    Path("jobs.csv").write_bytes(saved)
    assert savings(gke_zero, "--no-search") == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{CLEAN}{job('12/1/2026 8:00')}", "jobs.csv:4: start: '12/1/2026 8:00' may be day first or month first"),
        (f"{CLEAN}{job('1.79611E+09')}", "jobs.csv:4: start: '1.79611E+09' is not a time"),
        (f"{CLEAN}{job(60)}", "jobs.csv:4: start: 60 is over ten years from the first row's"),
        (f"{HEADER}\n{job('0001-01-01')}", "jobs.csv:2: start: 0001-01-01 is not in the years"),
        (f"{HEADER}\n\n{job(0, -5)}", "jobs.csv:3: duration: '-5' is not a length of time"),
        (f"{HEADER}\n{job(0, 10**11)}", "is over ten years. Write it in seconds"),
        (f"{HEADER}\n{job(0, cpu='')}", "jobs.csv:2: cpu: it is empty"),
        (f"{HEADER}\n{job(0, memory='4GB')}", "jobs.csv:2: memory: '4GB' is not a quantity"),
        (f"{HEADER}\n{job(0, memory=8192)}", "8192 is less than a megabyte. Give it a unit"),
        (f"{HEADER}\n{job(0, gpus=0.5)}", "gpus: '0.5' is not a whole number"),
        (f"{HEADER}\n{job(0, evictable='maybe')}", "evictable: 'maybe' is neither true nor false"),
        (f"{HEADER}\n{job(0, cpu='1,5')}", "jobs.csv:2: it has more cells than the header"),
        (SEMICOLONS.replace("5400", "5.400"), "jobs.csv:2: duration: the '.' in 5.400 may mark thousands or decimals"),
        (f'{CLEAN}"open,1', "jobs.csv:4: not CSV"),
        (HEADER + f"\n{job('x')}" * 50, "has 10 bad rows, or more"),
        (CLEAN.replace("gpus", "gpu"), "jobs.csv:1: unknown column gpu. Did you mean gpus?"),
        (CLEAN.replace("gpus", "CPU"), "the column cpu is there twice"),
        (CLEAN.partition("\n")[2], "jobs.csv:1: there is no column name, start"),
        ("", "there is no column"),
        (HEADER, "jobs.csv has no job"),
        (f"{HEADER}\n{job(chr(27) + '[2J')}", "\\x1b[2J"),
    ],
    ids=range(21),
)
def test_a_bad_file_is_refused_with_its_line(gke_zero, text, message):
    write_stack()
    Path("jobs.csv").write_text(text)
    result = gke_zero("savings", "--jobs", "jobs.csv")
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_too_many_rows_are_refused_unread(gke_zero):
    write_stack()
    Path("jobs.csv").write_text(HEADER + "\nx" * (jobs_file.MAX_ROWS + 2))
    assert "over the limit of 2,000,000 rows" in gke_zero("savings", "--jobs", "jobs.csv").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--boot", "soon"], "--boot: 'soon' is not a length of time"),
        (["--scale-down-delay", "600h"], "is over a week"),
        (["--threshold", "50"], "not a share from 0 to 1"),
        (["--discount", "130%"], "is not a discount"),
        (["--discount", "1"], "could be 1% or all of the price"),
        (["--families", "n2,n2dd"], "n2dd is no machine family. Did you mean n2d?"),
        (["--days", "7"], "--jobs reads no cluster"),
    ],
)
def test_a_bad_option_is_refused(gke_zero, words, message):
    write_stack()
    write_jobs(job(0))
    result = gke_zero("savings", "--jobs", "jobs.csv", *words)
    assert (result.status, message in result.err) == (2, True)


def test_of_several_stacks_one_must_be_named(gke_zero):
    write_stack()
    write_jobs(job(0))
    Path("Pulumi.prod.yaml").write_text(Path("Pulumi.dev.yaml").read_text())
    assert "Choose one with --stack" in gke_zero("savings", "--jobs", "jobs.csv").err
    assert savings(gke_zero, "--stack", "prod", "--no-search")["stack"] == "Pulumi.prod.yaml"


def test_a_saved_name_is_no_formula(tmp_path):
    (tmp_path / "in.csv").write_text(CLEAN.replace("a,2", "=1+1,2"))
    jobs_file.write_jobs(jobs_file.read_jobs(str(tmp_path / "in.csv")).jobs, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "'=1+1,2026-12-01T08:00:00Z,5400,1500m,2048Mi,0,cpu"
