import copy
import csv
import gzip
import html
import io
import json
import os
import random
import re
import xml.etree.ElementTree as ET

import pandas as pd
import pytest
from comparing import save
from conftest import BRIEF, parse_report
from stored import AWKWARD, KINDS, STORED, load, rerun, stored, with_awkward_text, write

VIEWS = ["html", "csv", "md", "xml", "prom"]


def outs(stem):
    return [f"--out={stem}.{extension}" for extension in VIEWS]


def text(tool, name):
    return (tool.folder / name).read_text(encoding="utf-8-sig")


@pytest.mark.parametrize("path", sorted(STORED.iterdir()), ids=lambda path: path.name)
def test_every_stored_report_opens_whole_and_in_every_format(tool, path):
    report = parse_report(path.read_text())
    tool.run("report --out r.json", path, *outs("r"))
    assert json.loads(text(tool, "r.json")) == report
    suite = ET.fromstring(text(tool, "r.xml"))
    passed = report.get("verdict", "pass") == "pass"
    assert (suite.get("failures") == suite.get("errors") == "0") == passed
    assert re.search(r"_passed\{.*\} (\d)", text(tool, "r.prom"))[1] == str(int(passed))
    names = [
        entry.get("host", entry.get("name", entry.get("benchmark")))
        for key in ("summaries", "comparisons", "steps", "checks", "outliers", "operations")
        for entry in report.get(key, [])
    ]
    assert names and all(name in text(tool, "r.csv") for name in names)
    for finding in report.get("findings", []):
        assert finding.get("text", finding.get("advice")) in html.unescape(text(tool, "r.html"))
    # A profile begins with its largest loss, since that is no failure of the script.
    headline = "largest loss" if "operations" in report else report.get("verdict", "measured")
    assert headline.upper() in tool.run("report", path).stdout.upper()


@pytest.mark.parametrize("kind", ["bench", "compare", "check", "fleet"])
def test_a_command_writes_what_report_makes_of_its_json(tool, kind):
    policy = {"rules": [{"match": "^transfer", "metric": "throughput"}]}
    write(tool.folder / "policy.json", policy)
    line, more, options = {
        "bench": (f"bench streams transfer --quick {BRIEF}", [], {}),
        "compare": (
            "compare --policy policy.json --filter=-streams",
            [stored("bench"), rerun(tool.folder / "new.json")],
            {},
        ),
        "check": ("check --duration 1s", [], {"fake": "devices=2,ecc@1", "status": 1}),
        "fleet": ("fleet", [stored("check")], {}),
    }[kind]
    tool.run(line, *more, "--out=a.json", *outs("a"), **options)
    tool.run("report a.json", *outs("b"))
    for extension in VIEWS:
        assert text(tool, f"a.{extension}") == text(tool, f"b.{extension}").replace("a.json · ", "")


@pytest.mark.parametrize("kind", KINDS)
def test_a_csv_has_numbers_for_pandas_and_no_formula(tool, kind):
    tool.run("report --out r.csv", write(tool.folder / "a.json", with_awkward_text(load(kind))))
    rows = list(csv.reader(io.StringIO(text(tool, "r.csv"))))
    assert len({len(row) for row in rows}) == 1
    assert any(cell.startswith("'" + AWKWARD) for row in rows for cell in row)
    assert not [c for row in rows for c in row if re.match(r"\s*([=+@]|-\D)", c)]
    frame = pd.read_csv(tool.folder / "r.csv")
    columns = {"bench": "real_time", "check": "value", "fleet": "value", "profile": "seconds"}
    column = columns.get(kind, "ratio")
    assert list(frame.columns) == rows[0]
    assert frame[column].dtype == float and frame[column].max() > 0


def test_a_guarded_name_is_read_back_as_it_was(tool):
    names = {"=a": 1, " +b": 2, "'-c": 3, "＠d": 4, "größe": 5}
    tool.run("report --out a.csv", save(tool.folder / "a.json", names))
    assert (tool.folder / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert "5 passed" in tool.run("compare a.json a.csv --strict").stdout


def test_several_reports_make_one_table_and_keep_their_origin(tool):
    for name, time in (("a", 10), ("b", 20)):
        rows = [{"name": "x", "iterations": 1, "real_time": time, "time_unit": "us", name: 7}]
        save(tool.folder / f"in/{name}.json", rows, date="2026-01-01T00:00:00+00:00")
    tool.run("report in --out all.csv")
    frame = pd.read_csv(tool.folder / "all.csv").fillna(0)
    assert frame[["report", "real_time", "a", "b"]].values.tolist() == [
        ["in/a.json", 10_000, 7, 0],
        ["in/b.json", 20_000, 0, 7],
    ]


def test_a_folder_gives_a_trend_by_date_with_a_line_for_each_kind_of_hardware(tool):
    runs = [("z", 1, 4, 10), ("y", 2, 4, 10), ("x", 3, 4, 30), ("w", 2, 8, 99)]
    for name, day, cpus, time in runs:
        date = f"2026-03-0{day}T00:00:00+00:00"
        save(
            tool.folder / f"in/{name}.json",
            {"flat": 5, "moves": time},
            date=date,
            host_name=name,
            num_cpus=cpus,
        )
    save(tool.folder / "in/undated.json", {"moves": 77})
    write(tool.folder / "in/trace.json", {"traceEvents": []})
    assert "is a trace" in tool.run("report in --out t.html").stderr
    page = text(tool, "t.html")
    assert re.findall("<h3>(.*?)</h3>", page)[:2] == ["moves", "flat"]
    assert re.findall(r"<title>(\d) cores: (\d+).0 ns at 2026-03-0(\d)", page) == [
        ("4", "10", "1"), ("4", "10", "2"), ("4", "30", "3"), ("8", "99", "2")
    ]  # fmt: skip
    assert "The latest is 3.00×" in page and "no date, so not in the trend" in page


def test_a_trend_takes_csv_gzip_and_local_dates_where_they_have_one_meaning(tool):
    def night(name, date, time):
        save(tool.folder / f"in/{name}.json", {"a": time}, date=date)

    night("b", "03/01/21 04:00:00", 10)
    night("c", "03/02/21 04:00:00", 10)
    assert "month or the day first" in " ".join(tool.run("report in --out t.html").stderr.split())
    assert "newest" not in text(tool, "t.html")
    night("a", "03/14/21 04:00:00", 40)
    tool.run("report in --out t.html")
    assert "The latest is 4.00×" in text(tool, "t.html")

    (tool.folder / "csv").mkdir()
    for day, time in [(9, 10), (10, 20)]:
        table = (
            f"2021-03-{day:02}T04:00:00+00:00\nname,iterations,real_time,time_unit\na,9,{time},ns\n"
        )
        (tool.folder / f"csv/{day}.csv.gz").write_bytes(gzip.compress(table.encode()))
    for _ in range(2):
        assert not tool.run("report csv --out csv/t.html --out csv/t.csv").stderr.count(".gz")
    assert "The latest is 2.00×" in text(tool, "csv/t.html")


def test_markdown_of_many_reports_fits_a_comment_and_begins_with_what_failed(tool):
    for number in range(200):
        write(tool.folder / f"in/{number:03}.json", load("gate" if number == 199 else "bench"))
    tool.run("report in --out r.md")
    assert len(text(tool, "r.md")) < 65536 and "199.json" in text(tool, "r.md")[:200]


def test_two_runs_in_a_collectors_folder_repeat_no_series(tool):
    for name in "ab":
        tool.run(f"bench dispatch {BRIEF} --out {name}.prom")
    lines = (text(tool, "a.prom") + text(tool, "b.prom")).splitlines()
    series = [line.rsplit(" ", 1)[0] for line in lines if line[0] != "#"]
    assert len(series) == len(set(series)) > 4


def test_named_reports_are_overlaid(tool):
    faster = load("bench")
    for row in faster["benchmarks"]:
        if "bytes_per_second" in row:
            row["bytes_per_second"] = 123e9
    tool.run("report --out o.html", stored("bench"), write(tool.folder / "b.json", faster))
    page = text(tool, "o.html")
    assert page.count("<h3>transfer, upload, pageable</h3>") == 1
    assert "B path:raw: 123 GB/s" in page and "A path:raw: 123 GB/s" not in page
    assert "A path:raw: " in page


def test_a_run_that_failed_or_was_cut_short_never_looks_well(tool):
    tool.run("bench dispatch --timeout 1ns --out failed.json", status=1)
    cut = load("bench")
    cut["context"]["xla_dev"]["complete"] = False
    write(tool.folder / "cut.json", cut)
    for name, word in (("failed", "FAIL"), ("cut", "INCONCLUSIVE")):
        tool.run(f"report {name}.json", *outs("r"))
        assert f">{word}</b>" in text(tool, "r.html")
        assert re.search(r"_passed\{.*\} 0", text(tool, "r.prom"))
        assert re.search("<(failure|error) ", text(tool, "r.xml"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_saved_by_powershell_among_other_text_reads_the_same(tool, kind):
    saved = "Starting\r\n" + stored(kind).read_text().replace("\n", "\r\n") + "Done\r\n"
    (tool.folder / "a.json").write_bytes(saved.encode("utf-16"))
    assert tool.run("report a.json").stdout == tool.run("report", stored(kind)).stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("missing.json", "No such file"),
        ("empty", "holds no report"),
        ("cut.json", "line "),
        ("nan.json", "it is not JSON"),
        ("later.json", "use a later one"),
        ("quoted.json", "its format is not a number"),
        ("edited.json", "its verdict is 'pass', but its entries give 'fail'"),
        ("twice.json", "a second report begins"),
        ("gate.json gate.json --out r.prom", "hold one report"),
        ("gate.json check.json --out r.csv", "one kind"),
        ("gate.json --out gate.json", "destroy an input"),
        ("one --out one/gate.json", "destroy an input"),
        ("gate.json --out r.pdf", "must end in"),
        ("many", "more than the limit of 1000"),
    ],
)
def test_what_cannot_be_done_is_named_and_nothing_is_written(tool, line, message):
    gate = stored("gate").read_text()
    later = load("gate")
    later["context"]["xla_dev"]["format"] = 2
    for name, report in [
        ("gate", load("gate")),
        ("one/gate", load("gate")),
        ("check", load("check")),
        ("later", later),
        ("edited", {**load("gate"), "verdict": "pass"}),
    ]:
        write(tool.folder / f"{name}.json", report)
    (tool.folder / "cut.json").write_text(gate[: len(gate) // 2])
    (tool.folder / "nan.json").write_text(re.sub(r'(?<="num_cpus": )\d+', "NaN", gate))
    (tool.folder / "quoted.json").write_text(re.sub(r'(?<="format": )1', '"1"', gate))
    (tool.folder / "twice.json").write_text(gate + gate)
    (tool.folder / "empty").mkdir()
    for number in range(1001 if line == "many" else 0):
        write(tool.folder / f"many/{number}.json", {})
    assert message in tool.run(f"report {line}", status=2).stderr
    assert not list(tool.folder.glob("r.*"))


def places(value):
    """Each object or list in a report, with one of its keys."""
    keys = list(value) if isinstance(value, dict) else range(min(len(value), 3))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_report_is_refused_or_drawn_and_never_crashes(tool, kind):
    draw = random.Random(kind)
    whole = load(kind)
    for _ in range(int(os.environ.get("XLA_DEV_TEST_DAMAGE", "60"))):
        report = copy.deepcopy(whole)
        holder, key = draw.choice(list(places(report)))
        holder[key] = draw.choice([None, 0, -1, 1e308, -1e308, 1e-320, 2**63, "", [], {}, True])
        if draw.random() < 0.2:
            del holder[key]
        write(tool.folder / "a.json", report)
        with tool.start("report a.json", *outs("r")) as process:
            error = process.communicate(timeout=60)[1]
        assert process.returncode == 0 or (process.returncode == 2 and "a.json" in error), error
        if process.returncode == 0:
            assert not re.search(r'="-?(nan|inf)', text(tool, "r.html"))


def test_report_prints_the_tables_that_bench_printed(tool):
    printed = tool.run(f"bench recovery dispatch streams --quick {BRIEF} --out run.json").stdout
    again = tool.run("report run.json").stdout.splitlines()
    rows = [line for line in printed.splitlines() if re.match(r"  \w.*\S {2,}\S", line)]
    assert len(rows) > 10 and any("B/s" in row and "h2d" in row for row in rows)
    assert [row for row in rows if row not in again] == []
