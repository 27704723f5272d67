"""Google Benchmark's files, as people have them."""

import csv
import gzip
import json
import re
import statistics
from collections import defaultdict

import pytest
from comparing import by_name, compare, row, save, verdicts
from conftest import ROOT, SHARED, needs_shared
from stored import stored

OWN = ROOT / "tests/data/gbench"
WILD = SHARED / "gbench-files"
AGGREGATE = "_(mean|median|stddev|cv|BigO|RMS)$"

CSV = """\
Run on (4 X 76.8 MHz CPU s)
***WARNING*** CPU scaling is enabled, the benchmark real time measurements may be noisy.
name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,error_occurred,error_message
"café",884729,791.857,791.031,ns,,,,,
"b<1,""x"">",9,1234.5,1,us,1.5e+09,,,,
"b<1,""x"">",9,1236.5,1,us,1.5e+09,,,,
"b<1,""x"">_mean",2,1235.5,1,us,1.5e+09,,,,
"b<1,""x"">_stddev",2,1.4,0,us,0,,,,
"b<1,""x"">_cv",2,0.001,0,,0,,,,
"b_BigO",,4.2,4.2,NlgN,,,,,
"b_RMS",,0.01,0.01,,,,,,
"broken",,,,,,,,true,"no device"
"skipped",,,,,,,,false,"no AVX"
"""
GERMAN = """\
sep=;
name;iterations;real_time;cpu_time;time_unit;bytes_per_second;items_per_second;label;error_occurred;error_message;;
café;884.729;791,857;791,031;ns;;;;;;;
;;;;;;;;;;;
"b<1,""x"">";9;1.235,5;1;us;1,50E+09;;;;;;
broken;;;;;;;;WAHR;no device;;
skipped;;;;;;;;FALSE;no AVX;;
"""
TIMES = {"café": 791.857, 'b<1,"x">': 1235500, "broken": None, "skipped": None}


def against_itself(tool, path):
    report = compare(tool, path, path, status=2)
    assert report["method"]["shared_run"] == [str(path)] * 2 and report["problems"]
    return report


def times(tool, content):
    path = tool.folder / "in.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return by_name(against_itself(tool, path), "new")


def median_nanoseconds(path):
    text = path.read_text()
    if path.suffix == ".csv":
        rows = csv.DictReader(text[text.index("name,") :].splitlines())
    else:
        rows = json.loads(text)["benchmarks"]
    found = defaultdict(list)
    for one in rows:
        if not one.get("error_occurred") and not re.search(AGGREGATE, one["name"]):
            scale = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}[one["time_unit"]]
            found[one["name"]].append(float(one["real_time"]) * scale)
    return {name: statistics.median(times) for name, times in found.items()}


def test_reads_the_oddities_of_files_from_the_wild(tool):
    def repeated(name, times, **more):
        """As in 2018, when only the end of a name told an aggregate from a repetition."""
        aggregates = [row(f"{name}_{kind}", 77, **more) for kind in ("mean", "median", "stddev")]
        return [*(row(name, time, **more) for time in times), *aggregates]

    counters = {"FOM: GB/s": 22.5, "label": "a label"}
    rows = [
        *repeated("copy/8/manual_time", [5, 1, 3]),
        *repeated('decode/"text"', [2, 4], time_unit="ms", repetitions=0),
        *[row("broken", 0, error_occurred=True, error_message="bad input")] * 2,
        row("view<Layout::Right>/N:10/iterations:10", 0.5, time_unit="s", **counters),
        row("sort/64", 7, time_unit="us"),
        {"name": "sort_BigO", "cpu_coefficient": 4, "real_coefficient": 4, "big_o": "N"},
        {"name": "sort_RMS", "rms": 0.01},
    ]
    context = {"date": "2018-01-02 03:04:05", "load_avg": [], "options.fast": "false"}
    path = save(tool.folder / "odd.json", rows, json_schema_version=1, **context)
    expected = {
        "copy/8/manual_time": 3,
        'decode/"text"': 3e6,
        "view<Layout::Right>/N:10/iterations:10": 5e8,
        "sort/64": 7e3,
    }
    report = against_itself(tool, path)
    assert by_name(report, "new") == {**expected, "broken": None}
    assert {name for name, one in verdicts(report).items() if one == "pass"} == set(expected)


@needs_shared
@pytest.mark.parametrize(
    "name, count",
    [
        ("action-sample-2019.json", 2),
        ("bencode-cv-2022.json", 5),
        ("bencode-some-errors-2021.json", 5),
        ("dtoa-v1.9.4.json", 234),
        ("ecs-windows-2023.json", 19),
        ("gpu-memcpy-2018.json", 26),
        ("kokkos-mixed-units-2026.json", 198),
        ("toupper-arm-2017.csv", 3),
        ("upstream-fixture-run1.json", 14),
        ("upstream-fixture-run2.json", 14),
    ],
)
def test_reads_files_from_the_wild(tool, name, count):
    report = against_itself(tool, WILD / name)
    found = list(verdicts(report).values())
    assert len(found) == count
    assert found.count("pass") == count - (2 if "errors" in name else 0)
    read = {name: time for name, time in by_name(report, "new").items() if time is not None}
    assert read == pytest.approx(median_nanoseconds(WILD / name))


def test_reads_what_version_1_7_writes(tool):
    assert times(tool, (OWN / "local-nonfinite.json").read_text())["nf_counters"] == pytest.approx(
        356.50786
    )
    found = times(tool, (OWN / "local-errors-duplicates.json").read_text())
    assert [name for name, time in found.items() if time is None] == ["err_before", "err_midway"]
    assert found["err_same_name"] != found["err_same_name #2"] and len(found) == 5
    found = times(tool, (OWN / "local-aggregates-only.json").read_text())
    assert found["agg_scale/64"] == pytest.approx(114.189072) and len(found) == 4


@pytest.mark.parametrize("name", ["nonfinite", "errors-duplicates", "aggregates-only"])
def test_names_alone_tell_rows_apart_as_in_old_versions(tool, name):
    text = (OWN / f"local-{name}.json").read_text()
    keys = (
        "run_name|run_type|aggregate_name|family_index|per_family_instance_index|repetition_index"
    )
    old = (
        re.sub(rf'\n *"({keys})": .*', "", text)
        .replace("NaN,", "-nan(ind),")
        .replace("Infinity", "inf")
    )
    assert times(tool, old.replace("./benchmark", r"C:\users\x\b.exe")) == times(tool, text)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: '{"level": "info", "context": "start"}\nRunning ./b {x}\n' + text + "Done.\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tool, saved):
    assert times(tool, saved(CSV)) == TIMES
    text = json.dumps(
        {"benchmarks": [row("café", 2, time_unit="ms")]}, indent=2, ensure_ascii=False
    )
    assert times(tool, saved(text + "\n")) == {"café": 2e6}


@pytest.mark.parametrize(
    "text", [GERMAN, GERMAN.replace(";", "\t"), CSV.replace("1234.5", '"1,234.5"')]
)
def test_reads_csv_from_a_spreadsheet(tool, text):
    assert times(tool, text) == TIMES


def test_every_command_opens_the_same_files(tool):
    for kind, commands in [
        ("gate", {"report": 0, "compare": 1}),
        ("check", {"report": 0, "fleet": 0}),
    ]:
        text = stored(kind).read_bytes().replace(b'"name": "', b'"name": "\xe9', kind == "gate")
        text = text.replace(b"Fake GPU", b"Caf\xe9 GPU")
        (tool.folder / "r.json.gz").write_bytes(gzip.compress(b'{"context": {"job": 7}}\n' + text))
        for command, status in commands.items():
            tool.run(f"{command} r.json.gz", status=status)
    assert "xla_dev" in tool.run("report", save(tool.folder / "a.json", {"xla_dev": 5})).stdout


def test_reads_what_old_libraries_and_talkative_programs_write(tool):
    rows = [row("a", 2.5, iterations=1234567), row("b", 3, rms=4)]
    text = json.dumps({"context": {}, "benchmarks": rows}, indent=2)
    for spoilt in [
        text.replace('"rms": 4', '"rms": 4%'),
        text.replace("1234567", "1.234.567"),
        text.replace("    },\n", "    },\nwarming up\n"),
        json.dumps({"benchmarks": rows}).replace("}, {", "}done\n, {").replace(": 4}", ": 4%}"),
    ]:
        assert times(tool, spoilt) == {"a": 2.5, "b": 3}


def test_a_header_in_capitals_keeps_the_throughput(tool):
    header = CSV.splitlines()[2]
    (tool.folder / "a.csv").write_text(CSV.replace(header, header.upper()))
    figures = by_name(against_itself(tool, "a.csv"), "new_samples")['b<1,"x">'][0]["figures"]
    assert figures["bytes_per_second"] == [1.5e9, 1.5e9]


def test_repetitions_that_failed_show_in_an_aggregates_count(tool):
    def side(name, succeeded):
        more = dict(
            run_type="aggregate", aggregate_name="mean", repetitions=4, iterations=succeeded
        )
        return save(tool.folder / name, [row("a_mean", 9, **more), row("b", 1)])

    assert verdicts(compare(tool, side("a.json", 4), side("b.json", 3), status=1))["a"] == "failed"


def test_units_are_reconciled(tool):
    base = save(tool.folder / "a.json", [row("a", 1.5, time_unit="s")])
    new = save(tool.folder / "b.json", [row("a", 3e6, time_unit="us")])
    assert by_name(compare(tool, base, new, status=3), "ratio") == {"a": pytest.approx(2)}


ONE = json.dumps({"context": {}, "benchmarks": [row("a", 1)]})
REFUSED = [
    ("", "it is empty"),
    (ONE[:50], "line 1, column 51: it ends in the middle"),
    (ONE + "\n" + ONE, "line 2, column 1: a second report"),
    (ONE.replace(', "iter', ' "iter'), "line 1, column 56: it is not JSON"),
    (ONE.replace('"ns"', '"days"'), "time_unit 'days'"),
    (ONE.replace("real_time", "mean"), "has no real_time"),
    ('{"results": []}', 'no "benchmarks" list'),
    ("[" * 1_000_000, "column 65: it is nested deeper than the limit"),
    ("<html></html>", "neither JSON nor CSV"),
    ("Benchmark   Time   CPU   Iterations\nBM_a  1 ns  1 ns  9\n", "console table"),
    (CSV[: CSV.index("791.031") + 3], "line 4, column 1: it ends in the middle of a row"),
    (CSV[: CSV.index("café") + 2], "line 4, column 1: this quote is never closed"),
    (CSV.replace(",ns,", ",,"), "'café' has no time_unit"),
    (CSV + CSV, "line 16, column 1: a second report"),
    (CSV.replace("791.857", "fast"), "real_time: 'fast' is not a number"),
    ('name,real_time\na,"1,234"\n', "decimals or for thousands"),
]


@pytest.mark.parametrize("text, cause", REFUSED, ids=[cause for _, cause in REFUSED])
def test_a_cut_or_foreign_file_gets_its_name_the_position_and_the_cause(tool, text, cause):
    (tool.folder / "bad").write_text(text)
    error = tool.run("compare", save(tool.folder / "a.json", {"a": 1}), "bad", status=2).stderr
    assert "'bad'" in error and cause in error


def test_a_file_past_the_limit_is_not_read(tool):
    with (tool.folder / "huge").open("wb") as file:
        file.truncate(1 << 40)
    assert "the limit, 256 MiB" in tool.run("compare huge huge", status=2).stderr
