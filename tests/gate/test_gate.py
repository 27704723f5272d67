import json
import math
import os
import pty
import select
import shlex
import signal

import pytest
from comparing import by_name, calls, compare, flat, gate, scripted, sides, verdicts
from conftest import BUILD, parse_report
from processes import wait_until
from scipy import stats


def test_decides_each_benchmark_and_compare_decides_the_same_again(tool):
    odd = r"f<a|b>(x*)/[1]{2}^$\d."
    base = {"same": 100, odd: 100, "faster": 100, "gone": 100}
    new = {"same": 100, odd: 125, "faster": 80, "added": 100}
    words = sides(tool, base, new, {"banner": "Opening the device\n"})
    run = tool.run("gate --allow-missing ^gone$ --per-process 1 --seed 7", *words, status=1)
    assert run.stderr.startswith("Expected duration:")
    assert run.stdout.startswith("FAIL") and run.stdout.index(odd) < run.stdout.index("same")

    (path,) = tool.folder.glob("xla-dev-gate-*.json")
    report = parse_report(path.read_text())
    assert verdicts(report) == {
        odd: "regressed", "gone": "missing", "added": "new", "same": "pass", "faster": "improved"
    }  # fmt: skip
    slow = report["comparisons"][0]
    assert slow["low"] < slow["ratio"] == pytest.approx(1.25, rel=0.01)
    assert slow["pairs"] == len(slow["base_samples"]) == len(slow["new_first"]) == 20
    assert 0 < sum(slow["new_first"]) < 20
    # After calibration both sides run one count: the slower side's.
    for side in ("base", "new"):
        assert sum("min_time=32000x" in call for call in calls(tool, side)) == 20

    again = compare(tool, path, status=1)
    assert again["comparisons"] == report["comparisons"]
    assert compare(tool, path, "--threshold", "40%")["verdict"] == "pass"
    report["verdict"] = slow["verdict"] = "pass"
    path.write_text(json.dumps(report))
    assert verdicts(compare(tool, path, status=1))[odd] == "regressed"


def test_noise_is_inconclusive_after_80_pairs_with_scipys_bounds(tool):
    words = sides(tool, {"a": 100}, {"a": 100}, {"scatter": 0.5})
    (entry,) = gate(tool, *words, "--strict", status=3)["comparisons"]
    assert (entry["verdict"], entry["pairs"]) == ("inconclusive", 80)
    base, new = (
        [s["figures"]["real_time"][0] for s in entry[k]] for k in ("base_samples", "new_samples")
    )
    logs = [math.log(n / b) for b, n in zip(base, new)]

    def p(shift, side):
        return stats.wilcoxon([x - shift for x in logs], alternative=side, method="exact").pvalue

    # A bound is where the test's decision flips.
    low, high = math.log(entry["low"]), math.log(entry["high"])
    assert p(low - 1e-9, "greater") <= 0.01 / 3 < p(low + 1e-9, "greater")
    assert p(high + 1e-9, "less") <= 0.05 / 3 < p(high - 1e-9, "less")
    assert p(math.log(entry["ratio"]), "two-sided") > 0.99


@pytest.mark.parametrize("healthy_runs", [0, 5])
@pytest.mark.parametrize(
    "outcome, verdict, cause",
    [
        ("error", "failed", "no device"),
        ("skip", "missing", "no AVX"),
        ("vanish", "missing", "absent"),
        ("crash", "failed", "signal 9 (Killed), after saying 'out of luck'"),
    ],
)
def test_a_benchmark_that_stops_working_fails_alone(tool, outcome, verdict, cause, healthy_runs):
    words = sides(tool, {"a": 100, "b": 100}, {"a": 100, "b": outcome}, healthy_runs=healthy_runs)
    report = gate(tool, *words, "--per-process", 2, status=1)
    assert verdicts(report) == {"a": "pass", "b": verdict}
    assert cause in by_name(report, "message")["b"]


@pytest.mark.parametrize(
    "base, habits, cause",
    [
        ("crash", {}, "crashed in BASE"),
        (100, {"exit": 3}, "exited with status 3"),
        (100, {"cut": 70}, "cut short"),
        (100, {"context": {"xla_dev": {"complete": False}}}, "incomplete"),
    ],
)
def test_a_process_that_ends_badly_never_passes(tool, base, habits, cause):
    report = gate(tool, *sides(tool, {"a": base}, {"a": 100}, **habits), status=1)
    assert cause in by_name(report, "message")["a"]


def test_a_hang_is_ended_and_leaves_no_process(tool, offspring):
    words = sides(tool, {"a": 100}, {"a": "hang"})
    words[3] = shlex.join(["sh", "-c", words[3] + ' "$@"; exit', "sh"])
    report = gate(tool, *words, "--timeout", "2s", status=1)
    assert "outlasted --timeout" in by_name(report, "message")["a"]
    assert not offspring.running()


@pytest.mark.parametrize("budget", ["1ms", "1s"])
def test_a_budget_that_ends_before_the_first_look_never_passes(tool, budget):
    words = sides(tool, {"a": 100}, {"a": 100}, {"start_up": 0.05})
    run = tool.run(f"gate --budget {budget} --out g.json --out g.xml", *words, status=2)
    assert "before 20 pairs had run" in flat(run.stdout)
    assert 'errors="1"' in (tool.folder / "g.xml").read_text()
    assert compare(tool, "g.json", status=2)["verdict"] == "fail"


def test_an_interrupted_gate_keeps_its_samples_and_never_passes(tool):
    words = sides(tool, {"a": 100}, {"a": 100}, {"start_up": 0.05})
    with tool.start("gate --out g.json", *words) as process:
        assert process.stderr.readline().startswith("Expected")
        wait_until(lambda: len(calls(tool, "new")) >= 4, interval=0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    report = compare(tool, "g.json", status=2)
    assert not report["context"]["xla_dev"]["complete"] and report["comparisons"][0]["pairs"] > 1


def test_an_old_library_makes_both_sides_go_by_time_and_a_container_prints_its_report(tool):
    words = sides(tool, {"a": 100}, {"a": 100}, version="1.7", in_container=True)
    assert gate(tool, *words)["verdict"] == "pass"
    assert calls(tool, "base") and calls(tool, "new")
    assert all("min_time=0.004000000s" in call for call in calls(tool, "base"))
    assert all("min_time=0.004000000 --benchmark_format=json" in c for c in calls(tool, "new"))


def test_a_slow_start_makes_processes_serve_several_benchmarks(tool):
    times = {f"b{i}": 100 for i in range(6)}
    words = sides(tool, times, times, {"start_up": 0.3})
    assert "Each process runs up to" in flat(tool.run("gate --budget 6s", *words, status=2).stderr)
    assert "|" in calls(tool, "new")[-1]


def test_no_shell_reads_the_commands(tool):
    words = sides(tool, {"a": 100}, {"a": "error"})
    words[3] += " ; touch made $(touch made) 'two words'"
    gate(tool, *words, status=1)
    assert not (tool.folder / "made").exists()
    assert '"$(touch","made)","two words"' in (tool.folder / "new.json.log").read_text()


@pytest.mark.parametrize(
    "command, cause",
    [
        ("./absent", "No such file"),
        ("A=1 true", "begin with `env`"),
        ("true 'open", "never closed"),
        ("true", "lists no benchmarks"),
        ("false", "exited with status 1"),
    ],
)
def test_a_command_that_is_no_benchmark_program_is_refused(tool, command, cause):
    base = scripted(tool, "base", {"a": 100})
    error = tool.run("gate", "--base", base, "--new", command, status=2).stderr
    assert "--new" in error and cause in error


def test_mistakes_are_found_before_the_pairs_run(tool):
    words = sides(tool, {"a": 100}, {"a": 100})
    assert "matches no benchmark" in tool.run("gate --filter z", *words, status=2).stderr
    for rule, cause in [
        ({"match": "z"}, "'z' matches no"),
        ({"match": "a", "metric": "p99"}, "p99"),
    ]:
        (tool.folder / "p.json").write_text(json.dumps({"rules": [rule]}))
        assert cause in tool.run("gate --policy p.json", *words, status=2).stderr
    assert len(calls(tool, "new")) == 1


def test_a_terminal_gets_a_progress_bar(tool):
    reader, writer = pty.openpty()
    words = sides(tool, {"a": 100}, {"a": 100})
    tool.run("gate", *words, stderr=writer, env={**os.environ, "TERM": "xterm", "NO_COLOR": ""})
    shown = b""
    while b"pair 20" not in shown:
        assert select.select([reader], [], [], 30)[0], shown
        shown += os.read(reader, 65536)
    assert b"[##" in shown


@pytest.mark.parametrize(
    "slow, verdict",
    [
        (["repetition", 5, 8], "regressed"),
        (["repetition", 25, 40], "regressed"),
        (["process", 10, 3], "regressed"),
        (["process", 1000, 30], "pass"),
    ],
    ids=["periodic", "stall", "one process in ten", "one hiccup"],
)
def test_a_cost_that_the_median_hides_never_passes(tool, slow, verdict):
    words = sides(tool, {"a": 100}, {"a": 100}, slow=slow)
    (entry,) = gate(tool, *words, status=int(verdict == "regressed"))["comparisons"]
    assert entry["verdict"] == verdict
    assert (
        verdict == "pass"
        or entry["ratio"] == pytest.approx(entry["new"] / entry["base"])
        and entry["ratio"] > 1.15
    )


def test_a_cost_that_the_first_pairs_lack_is_still_seen(tool):
    words = sides(tool, {"a": 100}, {"a": 100}, slow=["process", 5, 3], slow_after=25)
    assert verdicts(gate(tool, *words, status=1)) == {"a": "regressed"}


def test_a_habit_that_both_sides_share_is_no_regression(tool):
    words = sides(tool, {"a": 100}, {"a": 100}, {"slow": ["process", 5, 3]})
    assert gate(tool, *words)["verdict"] == "pass"


def test_a_flood_of_output_is_dropped_and_nothing_outlives_its_process(tool, offspring):
    words = sides(tool, {"a": 100}, {"a": 100}, flood=True, leaves_child=True)
    assert gate(tool, *words)["verdict"] == "pass"
    assert not offspring.running()


@pytest.mark.parametrize(
    "quirk, status, text",
    [
        ("no_newline", 1, "regressed first"),
        ("locale", 1, "regressed first"),
        ("two_rounds", 2, "'first/manual_time' ran and left no result"),
        ("own_reporter", 2, "a reporter of its own"),
        ("no_flags", 2, "ignores Google Benchmark's flags"),
    ],
)
def test_a_program_with_a_main_of_its_own_is_measured_or_refused(tool, quirk, status, text):
    program = f"{BUILD}/tests/quirky {quirk}"
    run = tool.run("gate", "--base", f"{program} 2", "--new", f"{program} 3", status=status)
    assert text in flat(run.stdout + run.stderr)


def test_a_list_that_follows_the_format_is_asked_for_as_text(tool):
    words = sides(tool, {"a": 100}, {"a": 100}, {"in_container": True})
    assert gate(tool, *words)["verdict"] == "pass"


@pytest.mark.parametrize("threshold, status", [("5%", 3), ("12%", 0)])
def test_an_upper_bound_past_three_thresholds_is_not_passed(tool, threshold, status):
    words = sides(tool, {"a": 100}, {"a": 100}, {"scatter": 0.5})
    report = gate(tool, *words, status=3)
    (noisy,) = report["comparisons"]
    assert 1.15 < noisy["high"] < 1.36
    quiet = {**noisy, "name": "b", "new_samples": noisy["base_samples"]}
    (tool.folder / "g.json").write_text(json.dumps({**report, "comparisons": [noisy, quiet]}))
    again = compare(tool, "g.json", "--threshold", threshold, status=status)
    assert verdicts(again) == {"a": "inconclusive", "b": "pass"}
