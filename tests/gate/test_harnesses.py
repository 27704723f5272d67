"""gate --harness. Processes are timed for real, so the changes are large."""

import json
import shlex
import sys

import pytest
from comparing import by_name, flat, gate, policy, scripted, verdicts
from conftest import BUILD

PYTEST = f"env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest"
WITH_BENCHMARK = f"{PYTEST} -p pytest_benchmark.plugin"


def commands(base, new):
    return "--harness=command", "--base", base, "--new", new


def figures(entry, side, name):
    return [value for sample in entry[f"{side}_samples"] for value in sample["figures"][name]]


def test_a_command_is_timed_as_a_whole(tool):
    words = commands("sleep 0.01", "sleep 0.04")
    run = tool.run("gate --out g.json --out g.md", *words, status=1)
    (entry,) = json.loads((tool.folder / "g.json").read_text())["comparisons"]
    assert (entry["name"], entry["verdict"]) == ("sleep 0.04", "regressed")
    assert min(figures(entry, "base", "real_time")) > 10e6
    assert min(figures(entry, "new", "real_time")) > 40e6 > min(figures(entry, "new", "cpu_time"))
    # Neither the gate's own memory nor that of an earlier process is counted.
    assert max(figures(entry, "new", "peak_memory")) < 6 << 20
    assert "new peak memory" in run.stdout and "CPU time" in (tool.folder / "g.md").read_text()


def test_a_policy_gates_the_memory_of_a_commands_children(tool):
    def fill(mebibytes):
        return f"sh -c 'dd if=/dev/zero of=/dev/null count=1 bs={mebibytes}M; true'"

    flags = policy(tool, {"metric": "peak_memory"})
    (entry,) = gate(tool, *commands(fill(16), fill(32)), *flags, status=1)["comparisons"]
    assert 16 < entry["base"] / 2**20 < 22 and 32 < entry["new"] / 2**20 < 38
    flags = policy(tool, {"rules": [{"match": ".", "metric": "peak_memory", "ceiling": "8MiB"}]})
    report = gate(tool, *commands(fill(16), fill(16)), *flags, status=1)
    assert "above the ceiling" in report["comparisons"][0]["message"]


@pytest.mark.parametrize(
    "script, cause",
    [
        ("echo no input >&2; exit 3", "exited with status 3, after saying 'no input'"),
        ("kill -SEGV $$", "signal 11"),
        ("echo >> count; test $(wc -l < count) -lt 30", "exited with status 1"),
        ("sleep 600", "outlasted --timeout"),
    ],
    ids=["status", "signal", "only later", "hang"],
)
def test_a_command_that_fails_is_a_failure_however_fast(tool, offspring, script, cause):
    words = commands("sleep 0.01", shlex.join(["sh", "-c", script]))
    (entry,) = gate(tool, *words, "--timeout=2s", status=1)["comparisons"]
    assert entry["verdict"] == "failed" and cause in entry["message"]
    assert not offspring.running()


def test_a_process_that_a_command_leaves_running_is_named(tool):
    words = commands("sleep 0.001", "sh -c 'setsid tail -f /dev/null & sleep 0.05'")
    assert "left tail running" in gate(tool, *words, status=1)["warnings"][0]


def test_a_command_that_fails_on_both_sides_never_passes(tool):
    gate(tool, *commands("false", "false"), status=1)
    gate(tool, *commands("false", "false"), "--allow-missing=.", status=2)


@pytest.mark.parametrize("line", ["true && sleep 1", "true x; sleep 1", "true|cat", "true >x"])
def test_a_command_that_needs_a_shell_is_refused(tool, line):
    assert "sh -c" in tool.run("gate", *commands(r"true ';' \| " + '"&"', line), status=2).stderr


@pytest.mark.parametrize(
    "harness, program",
    [
        ("benchmark", "echo Hello"),
        ("benchmark", "sh -c 'echo Hello; date +%N'"),
        ("benchmark", "sh -c 'echo Hello; case $* in *list*) ;; *) exit 1; esac' sh"),
        ("benchmark", "sleep 0.01"),
        ("benchmark", WITH_BENCHMARK),
        ("pytest", "echo Hello::test"),
        ("pytest", f"{BUILD}/tests/planted --benchmark_filter=none"),
        ("pytest", PYTEST),
        ("pytest", WITH_BENCHMARK),
        ("pytest", f"{sys.executable} -I -m pytest"),
    ],
)
def test_a_program_of_another_kind_gets_one_line_that_names_the_flag(tool, harness, program):
    line = f"gate --harness {harness} --out g.json"
    run = tool.run(line, "--base", program, "--new", program, status=2)
    assert run.stderr.count("\n") == 1 and "--harness" in run.stderr
    assert "Hello" not in run.stderr + run.stdout and not (tool.folder / "g.json").exists()


@pytest.mark.parametrize("flag", ["--base", "--new", "--harness"])
def test_a_repeated_side_is_an_error(tool, flag):
    program = scripted(tool, "base", {"a": 100})
    words = ["--base", program, "--new", program, "--harness=benchmark", flag, "command"]
    assert f"{flag} is given 2 times" in tool.run("gate", *words, status=2).stderr


SUITE = """
import pytest

@pytest.mark.benchmark(group="sums")
@pytest.mark.parametrize("text", ["a b", "a b or [c]"])
def test_sum(benchmark, text):
    benchmark(sum, range(SLOWDOWN * 1000 if "or" in text else 1000))

def test_result(benchmark):
    assert benchmark(int, "1") == RESULT

def test_optional(benchmark):
    if RESULT != 1:
        pytest.skip("no GPU")
    benchmark(int)

def test_that_is_no_benchmark():
    open("ran", "w")
"""


def suites(tool, base, new):
    for side, text in [("old", base), ("new", new)]:
        (tool.folder / side).mkdir()
        (tool.folder / side / "test_it.py").write_text(text)
    return "--harness=pytest", "--base", f"{WITH_BENCHMARK} old", "--new", f"{WITH_BENCHMARK} new"


def test_a_file_that_skips_itself_is_named(tool):
    words = suites(tool, *["def test_a(benchmark): benchmark(int)"] * 2)
    (tool.folder / "new/test_gpu.py").write_text("import pytest\npytest.importorskip('absent')")
    report = gate(tool, *words, "--threshold=900%", "--min-time=1ms", "--budget=1s", status=2)
    assert any("test_gpu.py" in one and "absent" in one for one in report["warnings"])


def test_pytest_benchmark_is_driven_whatever_the_projects_options(tool):
    (tool.folder / "pytest.ini").write_text("[pytest]\naddopts = -x -vv --benchmark-disable\n")
    words = suites(tool, "SLOWDOWN, RESULT = 1, 1" + SUITE, "SLOWDOWN, RESULT = 9, 2" + SUITE)
    report = gate(tool, *words, "--threshold=200%", "--min-time=1ms", "--filter=-b]", status=1)
    assert verdicts(report) == {
        "test_it.py::test_sum[a b or [c]]": "regressed",
        "test_it.py::test_result": "failed",
        "test_it.py::test_optional": "missing",
    }
    assert "assert 1 == 2" in by_name(report, "message")["test_it.py::test_result"]
    samples = by_name(report, "new_samples")["test_it.py::test_optional"]
    assert {(one["state"], one["message"]) for one in samples} == {("skipped", "no GPU")}
    assert by_name(report, "label")["test_it.py::test_sum[a b or [c]]"] == "sums"
    assert {path.name for path in tool.folder.iterdir()} == {"old", "new", "pytest.ini"}


def test_a_test_that_ends_the_process_is_blamed_alone(tool):
    test = "import os\ndef test_a(benchmark): benchmark(int)\ndef test_b(benchmark): "
    words = suites(tool, test + "benchmark(int)", test + "os._exit(0)")
    report = gate(tool, *words, "--fail-fast", status=1)
    assert verdicts(report) == {
        "test_it.py::test_a": "inconclusive",
        "test_it.py::test_b": "failed",
    }


def test_a_suite_that_cannot_be_collected_is_an_error(tool):
    words = suites(tool, "def test_a(benchmark): benchmark(int)", "import absent_module")
    assert "No module named 'absent_module'" in flat(tool.run("gate", *words, status=2).stderr)
