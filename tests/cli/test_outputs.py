import contextlib
import csv
import os
import pty
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BRIEF, parse_report, repetitions

COMPARE = Path("/usr/share/benchmark/compare.py")


def test_google_benchmarks_flags_name_the_outputs(tool):
    flags = "--benchmark_repetitions=3 --benchmark_min_time=7x --benchmark_filter=round_trip"
    printed = tool.run(
        f"{flags} --platform=host --benchmark_format=csv --benchmark_out=saved"
    ).stdout
    report = parse_report((tool.folder / "saved").read_text())
    assert [row["iterations"] for row in repetitions(report)] == [7, 7, 7]
    assert [row["name"].partition("round_trip")[2] for row in report["benchmarks"]] == [
        "", "", "", "_mean", "_median", "_stddev", "_cv"
    ]  # fmt: skip
    rows = list(csv.DictReader(printed.splitlines()))
    assert [float(row["real_time"]) for row in rows] == [
        r["real_time"] for r in report["benchmarks"]
    ]
    assert (
        report["benchmarks"][4]["real_time"]
        == sorted(r["real_time"] for r in repetitions(report))[1]
    )


def test_compare_py_reads_reports_even_with_failed_cases(tool):
    if not COMPARE.exists():
        pytest.skip("libbenchmark-tools is not installed")
    tool.run(f"bench dispatch recovery {BRIEF} --out a.json")
    tool.run(f"bench dispatch recovery {BRIEF} --out b.json")
    tool.run("bench dispatch --timeout 1ns --out c.json", status=1)
    for other, has_rows in [("b.json", True), ("c.json", False)]:
        command = [sys.executable, COMPARE, "--no-color", "benchmarks", "a.json", other]
        table = subprocess.check_output(command, cwd=tool.folder, text=True)
        assert ("dispatch/kind:event" in table) == has_rows and "-1.0000" not in table.split(
            "_stddev"
        )[0]


def test_several_outputs_hold_the_same_run_whatever_their_names(tool):
    odd = os.fsdecode(b'a "b" $c \xff.json')
    printed = tool.run(
        f"bench dispatch {BRIEF} --out - --out R.CSV --out", odd, errors="replace"
    ).stdout
    assert (tool.folder / odd).read_text() == printed
    assert len((tool.folder / "R.CSV").read_text().splitlines()) == 1 + len(
        parse_report(printed)["benchmarks"]
    )


def test_failed_cases_keep_the_columns_of_a_csv(tool):
    result = tool.run("bench dispatch --timeout 1ns --benchmark_format=csv", status=1)
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [row["error_occurred"] for row in rows] == ["true"] * 4
    assert all("timed out" in row["error_message"] and None not in row for row in rows)


def test_runs_in_the_same_second_keep_their_own_reports(tool):
    for _ in range(4):
        tool.run("bench --filter round_trip --repetitions 1 --min-time 1x")
    assert len(list(tool.folder.iterdir())) == 4


def test_a_failed_write_leaves_the_old_report_whole(tool):
    (tool.folder / "report.json").write_text("old")
    result = tool.run(
        f"bench dispatch {BRIEF} --out report.json",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        status=2,
    )
    assert "File too large" in result.stderr
    assert [(path.name, path.read_text()) for path in tool.folder.iterdir()] == [
        ("report.json", "old")
    ]


def test_a_report_that_cannot_go_where_it_should_is_kept(tool):
    environment = {**os.environ, "TMPDIR": str(tool.folder)}
    result = tool.run(
        f"bench dispatch {BRIEF} --benchmark_out=/dev/full", env=environment, status=2
    )
    (kept,) = tool.folder.iterdir()
    assert str(kept) in result.stdout
    assert parse_report(kept.read_text())["benchmarks"]


def test_a_reader_that_goes_away_does_not_cost_the_report(tool):
    with tool.start(f"bench dispatch {BRIEF} --out report.json") as process:
        process.stdout.close()
        assert process.wait() == 0
    assert parse_report((tool.folder / "report.json").read_text())["context"]["xla_dev"]["complete"]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_and_a_progress_bar_unless_it_declines(tool, no_color):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    shown = b""
    with tool.start(f"bench dispatch {BRIEF}", stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert b"4 measured" in shown
    assert (b"\033[1mdispatch" in shown, b"% dispatch/kind:" in shown) == (
        not no_color,
        not no_color,
    )
