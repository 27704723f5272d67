"""Files that the real hyperfine and pytest-benchmark write, and files in NVBench's format."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from comparing import by_name, compare, flat, policy, verdicts
from conftest import parse_report
from repositories import Repository

needs_hyperfine = pytest.mark.skipif(not shutil.which("hyperfine"), reason="no hyperfine")


def hyperfine(path, *words):
    path.parent.mkdir(exist_ok=True)
    command = ["hyperfine", "-N", "--runs=3", "--style=none", "--export-json", path, *words]
    subprocess.run(command, check=True, capture_output=True)
    return json.loads(path.read_text())["results"]


@needs_hyperfine
def test_hyperfine(tool):
    (base,) = hyperfine(tool.folder / "a.json", "-n", "nap", "sleep 0.005")
    (new,) = hyperfine(tool.folder / "b.json", "-n", "nap", "sleep 0.3")
    (entry,) = compare(tool, "a.json", "b.json", "--threshold=50%", status=1)["comparisons"]
    assert (entry["name"], entry["verdict"]) == ("nap", "regressed")
    assert [entry["base"], entry["new"]] == pytest.approx([1e9 * r["median"] for r in (base, new)])
    cpu = entry["new_samples"][0]["figures"]["cpu_time"]
    assert cpu == pytest.approx([1e9 * (new["user"] + new["system"])])
    (tool.folder / "c.json").write_text(json.dumps({"results": [dict(reversed(base.items()))]}))
    assert tool.run("report c.json").stdout == tool.run("report a.json").stdout

    hyperfine(tool.folder / "b.json", "--ignore-failure", "-n", "nap", "false")
    assert verdicts(compare(tool, "a.json", "b.json", status=1)) == {"nap": "failed"}


@needs_hyperfine
@pytest.mark.parametrize("named_by", ["parameter", "file"])
def test_a_history_of_hyperfine_which_records_no_date(tool, named_by):
    repository = Repository.create(tool.folder)
    commits = [repository.commit() for _ in range(8)]
    for night, commit in enumerate(commits):
        words = ["-L", "commit", commit] if named_by == "parameter" else []
        path = tool.folder / "runs" / f"{9 - night if words else commit[:9]}.json"
        (result,) = hyperfine(path, *words, "-n", "nap", "true")
        # The order is under test, so the times are not left to a busy machine.
        result["times"] = [0.1 if night > 3 else 0.005] * 3
        path.write_text(json.dumps({"results": [result]}))
    report = parse_report(tool.run("history runs --threshold=200% --out -", status=1).stdout)
    assert commits[4].startswith(report["steps"][0]["commit"])
    assert "cannot be put in order" in tool.run("history runs --by-date", status=2).stderr


TESTS = """
import pytest

@pytest.mark.benchmark(group="sums", min_rounds=7, max_time=1e-6)
def test_short(benchmark):
    benchmark.extra_info["items"] = 3
    benchmark(sum, range(99))

@pytest.mark.benchmark(min_rounds=500, max_time=1e-6)
@pytest.mark.parametrize("limit", [float("-inf"), float("nan"), 'a", \\ inf'])
def test_long(benchmark, limit):
    benchmark(sum, range(99))
"""


def test_pytest_benchmark(tool):
    repository = Repository.create(tool.folder)
    commits, files = [], []
    for name, flag in [("a.json", "--benchmark-json=a.json"), (None, "--benchmark-save=b")]:
        commits.append(repository.commit({"test_it.py": TESTS}))
        subprocess.run([sys.executable, "-m", "pytest", flag], cwd=tool.folder, check=True)
        files.append(tool.folder / name if name else next(tool.folder.glob(".benchmarks/*/*.json")))
    report = compare(tool, *files, "--threshold=10000%")
    assert [report["base"]["commit"], report["new"]["commit"]] == commits
    assert "CPU" in report["base"]["machines"][0]
    for side, file in zip(("base", "new"), files):
        tests = json.loads(file.read_text())["benchmarks"]
        medians = {test["fullname"]: 1e9 * test["stats"]["median"] for test in tests}
        assert by_name(report, side) == pytest.approx(medians)
    (sample,) = by_name(report, "base_samples")["test_it.py::test_short"]
    assert len(sample["figures"]["real_time"]) == 7 and sample["figures"]["items"] == [3]
    assert "test_it.py::test_short sums" in flat(tool.run("report a.json").stdout)
    history = parse_report(tool.run("history --out -", *files, status=3).stdout)
    assert [one["commit"] for one in history["commits"]] == commits


def nvbench(path, seconds, device="NVIDIA H100", **second_state):
    def summary(tag, value):
        return {"tag": tag, "data": [{"name": "value", "type": "float64", "value": repr(value)}]}

    summaries = [
        summary("nv/cold/time/cpu/mean", 1.0),
        summary("nv/cold/time/gpu/mean", seconds),
        summary("nv/cold/bw/global/bytes_per_second", 1e3 / seconds),
        summary("nv/batch/time/gpu/mean", seconds / 2),
    ]
    states = [
        {"name": f"Device=0 T={kind}", "summaries": summaries, "is_skipped": False, **more}
        for kind, more in [("I8", {}), ("F32", second_state)]
    ]
    report = {
        "meta": {"version": {"nvbench": {"git_sha": "1" * 40}}},
        "devices": [{"id": 0, "name": device}],
        "benchmarks": [{"name": "copy", "states": states}],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(report, sort_keys=path.name == "b.json"))
    return path


def test_nvbench(tool):
    error = {"summaries": None, "is_skipped": True, "skip_reason": "Unexpected error: no memory"}
    files = nvbench(tool.folder / "a.json", 2e-6), nvbench(tool.folder / "b.json", 3e-6, **error)
    report = compare(tool, *files, "--threshold=5%", status=1)
    assert verdicts(report) == {"copy/Device=0 T=I8": "regressed", "copy/Device=0 T=F32": "failed"}
    assert by_name(report, "new")["copy/Device=0 T=I8"] == pytest.approx(3000)
    assert "commit" not in report["new"]
    report = compare(tool, *files, *policy(tool, {"metric": "throughput"}), status=1)
    assert by_name(report, "base")["copy/Device=0 T=I8"] == pytest.approx(5e8)

    for day in range(1, 13):
        seconds = (1 + day / 1e4) * (2 if day > 4 else 1) * (5 if day > 8 else 1)
        path = tool.folder / f"runs/2026-03-{day:02}-c0ffee{day:02}.json"
        nvbench(path, seconds, "NVIDIA T4" if day > 8 else "NVIDIA H100")
    report = parse_report(tool.run("history runs --out -", status=1).stdout)
    assert {step["commit"] for step in report["steps"]} == {"c0ffee05"}
    assert [change["to"] for change in report["hardware_changes"]] == ["NVIDIA T4"]


def hyperfine2(path, seconds, exit_code=0):
    run = {"time_wall_clock": {"value": seconds, "unit": "second"}, "exit_code": exit_code}
    result = {"command": f"./tool {path.name}", "name": "tool", "measurements": [run] * 3}
    path.write_text(json.dumps({"schema_version": 2, "results": [result]}))
    return path


def test_hyperfine_2(tool):
    base, new = hyperfine2(tool.folder / "a.json", 0.01), hyperfine2(tool.folder / "b.json", 0.02)
    report = compare(tool, base, new, "--threshold=5%", status=1)
    assert by_name(report, "new") == {"tool": pytest.approx(2e7)}
    assert verdicts(compare(tool, base, hyperfine2(new, 0.01, 1), status=1)) == {"tool": "failed"}


def test_asv(tool):
    folder = tool.folder / "results/machine"
    folder.mkdir(parents=True)
    (folder / "machine.json").write_text('{"machine": "machine", "version": 1}')
    (folder.parent / "benchmarks.json").write_text('{"version": 2}')
    for night in range(12):
        factor = 2 if night >= 6 else 1
        results = {
            "zip.Suite.time_zip": [
                [1, 2, 3 * factor, float("nan")],
                [["1", "2"], ["'a'", "'b'"]],
                "v",
            ],
            "zip.peakmem_zip": [[4096 * factor], []],
            "zip.time_edited": [[factor], [], f"version {factor}"],
            "zip.time_broken": [None if night == 11 else [1], []],
        }
        run = {"commit_hash": f"{night:040}", "env_name": "py", "date": 1.7e12 + 9e7 * night}
        run |= {"result_columns": ["result", "params", "version"], "results": results, "version": 2}
        (folder / f"{night:08}-py.json").write_text(json.dumps(run))
    report = parse_report(tool.run("history results --out -", status=1).stdout)
    assert {step["name"]: step["after"] for step in report["steps"]} == pytest.approx(
        {"zip.Suite.time_zip(2, 'a')": 6e9, "zip.peakmem_zip": 8192}
    )
    assert [step["name"] for step in report["unconfirmed"]] == ["zip.time_edited"]
    assert [problem["name"] for problem in report["problems"]] == ["zip.time_broken"]
    assert not report["warnings"]


@pytest.mark.parametrize(
    "kind, rows, after",
    [
        ("googlecpp", lambda slow: [("a", 5 * slow, "ns/iter")], 10),
        ("catch2", lambda slow: [("a", 600, "us") if slow == 1 else ("a", 1.2, "ms")], 1.2e6),
        ("pytest", lambda slow: [("a", 100 / slow, "iter/sec")], 2e7),
        ("go", lambda slow: [("a", slow, "ns/op\t 8 B/op"), ("a - ns/op", slow, "ns/op")], 2),
        (
            "customSmallerIsBetter",
            lambda slow: [("a", 600, "KB") if slow == 1 else ("a", 1.2, "MB")],
            1.2e6,
        ),
        ("jmh", lambda slow: [("a", 60 / slow, "ops/min")], 2e9),
        ("customBiggerIsBetter", lambda slow: [("a", 8 / slow, "MB/s")], 4e6),
    ],
)
def test_github_action_benchmark(tool, kind, rows, after):
    def entry(night, slow):
        benches = [dict(zip(["name", "value", "unit"], row)) for row in rows(slow)]
        commit = {"id": f"{night:040}", "message": 'Say "{" and NaN'}
        return {"commit": commit, "date": 1.7e12 + 9e7 * night, "tool": kind, "benches": benches}

    suites = {
        "Linux": [entry(n, 1) for n in range(12)],
        "macOS": [entry(n, 1 + n // 6) for n in range(12)],
    }
    text = "window.BENCHMARK_DATA = " + json.dumps({"lastUpdate": 1, "entries": suites}, indent=2)
    (tool.folder / "data.js").write_text(text)
    (step,) = parse_report(tool.run("history data.js --out -", status=1).stdout)["steps"]
    assert (step["index"], step["hardware"]) == (6, "suite macOS")
    assert (step["ratio"], step["after"]) == pytest.approx((2, after))
    assert "2.0×" in tool.run("report data.js").stdout
    assert "history" in tool.run("compare data.js data.js", status=2).stderr
    (tool.folder / "data.js").write_text(re.sub(r'"value": [\d.]+', '"value": null', text))
    assert "no number" in tool.run("history data.js", status=3).stdout
    (tool.folder / "data.js").write_text(text[:-99])
    assert "cut short" in tool.run("history data.js", status=2).stderr


@pytest.mark.parametrize(
    "text, cause",
    [
        ('{"results": [{"command": "a", "mean": 1', "cut short"),
        ('{"results": [{"command": "a", "median": "fast"}]}', "'a' has no time"),
        ('{"results": []}', "not a report"),
        ('{"schema_version": 3, "results": [{"command": "a"}]}', "schema 3"),
        ('{"commit_hash": "a", "env_name": "e", "results": {}, "version": 1}', "asv update"),
        ('{"machine_info": {}, "benchmarks": [{"stats": {"median": 1}}]}', "has no name"),
        ('{"machine_info": {}, "benchmarks": []}', "has no benchmarks"),
        ('{"benchmarks": [{"name": "a", "states": [{"summaries": {}}]}]}', "'a' has no time"),
    ],
)
def test_a_damaged_file_is_an_error(tool, text, cause):
    (tool.folder / "a.json").write_text(text)
    for line in ("compare a.json a.json", "report a.json", "history ."):
        assert cause in tool.run(line, status=2).stderr
