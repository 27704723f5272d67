import json
import math
import os
import random
import shutil
import xml.etree.ElementTree as ET

import pytest
from comparing import by_name, compare, flat, pair, policy, row, save, verdicts
from conftest import BRIEF, ROOT
from scipy import stats


def folder(tool, name, runs, scatter=0.005, **times):
    draw = random.Random(name + str(times))
    for run in range(runs):
        drawn = {key: time * draw.lognormvariate(0, scatter) for key, time in times.items()}
        save(tool.folder / name / f"{'-'.join(times)}{run}.json", drawn)
    return name


def test_one_process_a_side_is_unconfirmed_and_fails_only_past_a_threshold(tool):
    files = pair(tool, dict(a=100, b=100, c=100, d=100), dict(a=300, b=110, c=50, d=100))
    report = compare(tool, *files, status=3)
    assert by_name(report, "suspect") == dict(a=True, b=None, c=None, d=None)
    assert verdicts(report) == dict(a="unconfirmed", b="unconfirmed", c="unconfirmed", d="pass")
    assert by_name(report, "ratio") == pytest.approx(dict(a=3, b=1.1, c=0.5, d=1))
    compare(tool, *files, "--filter=-a")
    text = flat(tool.run("compare --strict --filter=-a", *files, status=3).stdout)
    assert "explicit --threshold" in text and "xla-dev gate" in text
    report = compare(tool, *files, "--threshold", "10%", status=1)
    assert verdicts(report) == dict(a="regressed", b="pass", c="improved", d="pass")


def test_repetitions_that_do_not_overlap_by_far_are_suspect(tool):
    files = pair(tool, [row("a", 100), row("a", 104)], [row("a", 140), row("a", 150)])
    run = tool.run("compare --out r.xml", *files, status=3)
    assert "xla-dev gate, would settle it" in flat(run.stdout.split("\n\n")[0])
    assert 'failures="1"' in (tool.folder / "r.xml").read_text()


def test_folders_are_judged_by_the_spread_between_runs(tool):
    base = folder(tool, "base", 5, same=100, slow=100, fast=100)
    new = folder(tool, "new", 4, same=100, slow=115, fast=80)
    folder(tool, "base", 3, 0.4, noisy=100)
    folder(tool, "new", 4, 0.4, noisy=115)
    report = compare(tool, base, new, status=1)
    assert verdicts(report) == dict(
        slow="regressed", noisy="inconclusive", same="pass", fast="improved"
    )

    slow = report["comparisons"][0]
    before, after = (
        [math.log(s["figures"]["real_time"][0]) for s in slow[k]]
        for k in ("base_samples", "new_samples")
    )
    for bound, side, alpha in [("low", "greater", 0.01 / 4), ("high", "less", 0.05)]:
        shifted = [x - math.log(slow[bound]) for x in after]
        test = stats.ttest_ind(shifted, before, equal_var=False, trim=0.2, alternative=side)
        assert test.pvalue == pytest.approx(alpha)


def test_copies_of_a_run_are_one_run(tool):
    for side, time in [("base", 100), ("new", 110)]:
        for name in "abc":
            save(tool.folder / side / f"{name}.json", {"x": time})
    report = compare(tool, "base", "new")
    assert verdicts(report) == {"x": "unconfirmed"} and "counts once" in report["warnings"][0]


def test_one_run_that_lacks_a_benchmark_fails_it(tool):
    folder(tool, "base", 3, a=100, b=100)
    folder(tool, "new", 3, a=100, b=100)
    folder(tool, "new", 1, a=100)
    assert (
        by_name(compare(tool, "base", "new", status=1), "message")["b"]
        == "absent in 1 of 4 runs of NEW"
    )


BROKEN = {"error_occurred": True, "error_message": "no device"}


@pytest.mark.parametrize(
    "rows, verdict",
    [
        ([], "missing"),
        ([row("b", 0, skipped=True, skip_message="no AVX")], "missing"),
        ([row("b", 100), row("b", 0, **BROKEN)], "failed"),
        ([row("b", 0)], "failed"),
        ([row("b", -1)], "failed"),
        ([row("b", math.nan)], "failed"),
    ],
)
def test_what_base_measured_must_be_measured_unless_allowed(tool, rows, verdict):
    files = pair(tool, dict(a=100, b=100), [row("a", 100), *rows])
    assert verdicts(compare(tool, *files, status=1)) == dict(a="pass", b=verdict)
    assert compare(tool, *files, "--allow-missing", "^b$")["verdict"] == "pass"
    assert compare(tool, *files, *policy(tool, {"allow_missing": ["b"]}))["verdict"] == "pass"
    compare(tool, *files, "--allow-missing", "^a$", status=1)
    assert "empty" in tool.run("compare --allow-missing=", *files, status=2).stderr


def test_an_old_failure_is_listed_and_a_new_one_fails(tool):
    old = [row("a", 100), row("b", 0, **BROKEN)]
    assert compare(tool, *pair(tool, old, old), status=3)["verdict"] == "inconclusive"
    compare(tool, *pair(tool, old, old), "--allow-missing=b")
    compare(tool, *pair(tool, old[:1], old), status=1)
    assert verdicts(compare(tool, *pair(tool, old, dict(a=100, b=1))))["b"] == "new"


def test_nothing_to_compare_never_passes(tool):
    broken = [row("a", 0, **BROKEN)]
    for base, new in [({"a": 1}, {"b": 1}), ({"a": 1}, {}), ({}, {}), (broken, broken)]:
        run = tool.run("compare --allow-missing .", *pair(tool, base, new), status=2)
        assert "nothing to compare" in run.stderr
    (tool.folder / "empty").mkdir()
    assert "holds no report" in tool.run("compare a.json empty", status=2).stderr


def test_reads_its_own_reports_and_names_what_differs(tool):
    tool.run(f"bench dispatch {BRIEF} --out a.json --out a.csv")
    assert set(verdicts(compare(tool, "a.json", "a.csv")).values()) == {"pass"}
    report = json.loads((tool.folder / "a.json").read_text())
    ours = report["context"]["xla_dev"]

    def changed(status):
        (tool.folder / "b.json").write_text(json.dumps(report))
        run = tool.run("compare a.json b.json", status=status)
        return flat(run.stdout + run.stderr)

    ours["devices"][0].update(name="Other", driver="9.9")
    ours["host"]["cpu"], ours["build_type"] = "Z80", "Debug"
    for fact in ("device", "driver", "CPU", "build type"):
        assert f"Different {fact}:" in changed(0)
    report["skipped"] = [{"name": "dispatch/kind:event", "reason": "too small"}]
    report["benchmarks"] = [r for r in report["benchmarks"] if "event" not in r["name"]]
    assert "too small" in changed(1)
    samples = by_name(compare(tool, "a.json", "b.json", status=1), "new_samples")
    assert samples["dispatch/kind:event"] == [{"state": "skipped", "message": "too small"}]
    ours["platform"] = "cuda"
    assert "on host and NEW on cuda" in changed(2)
    ours["complete"] = False
    assert "incomplete" in changed(2)
    ours["format"] = 2
    assert "format 2" in changed(2)


@pytest.mark.parametrize(
    "rule, verdict",
    [
        ({}, "pass"),
        ({"metric": "p99"}, "regressed"),
        ({"metric": "p99", "threshold": "150%"}, "pass"),
        ({"metric": "throughput"}, "regressed"),
        ({"metric": "throughput", "threshold": "21%"}, "pass"),
        ({"metric": "items_per_second"}, "improved"),
        ({"metric": "counter:hits", "better": "higher"}, "improved"),
        ({"metric": "counter:hits", "better": "lower"}, "regressed"),
        ({"metric": "counter:retries", "better": "lower"}, "pass"),
        ({"metric": "counter:dropped", "better": "lower"}, "failed"),
        ({"ceiling": "0.1us"}, "pass"),
        ({"ceiling": "99.9ns"}, "failed"),
        ({"floor": "1us"}, "failed"),
        ({"metric": "throughput", "threshold": "50%", "floor": "7.9 GB/s"}, "pass"),
        ({"metric": "throughput", "threshold": "50%", "floor": "8.1 GB/s"}, "failed"),
        ({"metric": "throughput", "threshold": "50%", "floor": "3 M/s"}, "failed"),
    ],
)
def test_a_policy_chooses_the_metric_its_direction_and_its_limits(tool, rule, verdict):
    base = dict(
        p99_ns=200, bytes_per_second=10e9, items_per_second=1e6, hits=0, retries=0, dropped=1
    )
    new = dict(p99_ns=400, bytes_per_second=8e9, items_per_second=2e6, hits=5, retries=0)
    files = pair(tool, [row("a", 100, **base), row("b", 1)], [row("a", 100, **new), row("b", 1)])
    flags = policy(tool, {"threshold": "5%", "rules": [{"match": "^a", **rule}]})
    report = compare(tool, *files, *flags, status=int(verdict in ("regressed", "failed")))
    assert verdicts(report) == {"a": verdict, "b": "pass"}


def test_a_later_rule_wins_but_every_limit_holds_even_for_a_new_benchmark(tool):
    files = pair(tool, dict(a=100), dict(a=120, b=900))
    rules = [
        {"match": ".", "threshold": "1%", "ceiling": "500ns"},
        {"match": ".", "threshold": "30%"},
    ]
    report = compare(
        tool, *files, *policy(tool, "// A remark.\n" + json.dumps({"rules": rules})), status=1
    )
    assert verdicts(report) == dict(a="pass", b="failed")


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"treshold": "5%"}, "did you mean 'threshold'"),
        ({"rules": [{"match": "a", "flor": "1ns"}]}, "rule 1: unknown key 'flor'"),
        ({"rules": [{"match": "zebra"}]}, "'zebra' matches no benchmark"),
        ({"allow_missing": ["zebra"]}, "'zebra' matches no benchmark"),
        ({"rules": [{"match": "("}]}, "not a regular expression"),
        ({"rules": [{"threshold": "1%"}]}, "needs a pattern"),
        ({"rules": {"match": "a"}}, "must be a list"),
        ({"rules": [{"match": "a", "ceiling": 5}]}, "needs a unit"),
        ({"rules": [{"match": "a", "metric": "throughput", "floor": "5 Gb/s"}]}, "bits"),
        ({"threshold": 0.05}, "not a percentage"),
        ({"metric": "p98"}, "did you mean"),
        ({"metric": "p99"}, "does not report"),
        ({"metric": "counter:x"}, '"better"'),
        (
            '{"threshold": "1%",\n "threshold": "90%"}',
            "line 2, column 12: the key 'threshold' appears twice",
        ),
        ("threshold: 5%", "not JSON"),
    ],
)
def test_a_mistake_in_a_policy_is_an_error(tool, settings, cause):
    files = pair(tool, {"a": 1}, {"a": 1})
    assert cause in tool.run("compare", *files, *policy(tool, settings), status=2).stderr


def test_names_stay_text_in_every_format(tool):
    name = '<img src=x>|`a`*b* [c](d) & "e" @all\x1b[2J\x9b\n# f\uffff'
    files = pair(tool, {name: 1, "std::x_y": 1}, {name: 2, "std::x_y": 1})
    summary = tool.folder / "summary"
    summary.write_text("Earlier.\n")
    environment = {**os.environ, "GITHUB_STEP_SUMMARY": str(summary)}
    line = "compare --threshold 5% --out r.md --out r.xml --out r.json"
    assert not {"\x1b", "\x9b"} & set(tool.run(line, *files, status=1, env=environment).stdout)

    markdown = (tool.folder / "r.md").read_text()
    assert summary.read_text() == "Earlier.\n\n" + markdown
    assert r"| &lt;img src=x&gt;\|\`a\`\*b\* \[c\](d) &amp; " in markdown and "@all" not in markdown
    assert "| `std::x_y` |" in markdown
    suite = ET.parse(tool.folder / "r.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite[0].get("name").startswith(name[:30]) and suite[0][0].tag == "failure"
    assert name in verdicts(json.loads((tool.folder / "r.json").read_text()))


def test_markdown_fits_a_comment_and_keeps_the_worst(tool):
    times = {f"benchmark_{i}": 100 for i in range(5000)}
    tool.run("compare --out r.md", *pair(tool, times, {**times, "benchmark_4999": 900}), status=3)
    markdown = (tool.folder / "r.md").read_text()
    assert len(markdown) < 65536 and "benchmark_4999" in markdown and "more, which" in markdown


def test_an_output_never_replaces_an_input(tool):
    files = pair(tool, {"a": 1}, {"a": 1})
    assert "destroy an input" in tool.run("compare --out ./b.json", *files, status=2).stderr


def test_a_stored_gate_report_of_format_1_gives_its_verdicts(tool):
    path = ROOT / "tests/data/reports/gate-format-1.json"
    assert verdicts(compare(tool, path, status=1)) == verdicts(json.loads(path.read_text()))


def habit(tool, name, repetitions, runs=10):
    draw = random.Random(name)
    for run in range(runs):
        luck = draw.lognormvariate(0, 0.01)
        save(tool.folder / name / f"{run}.json", [row("a", t * luck) for t in repetitions(run)])
    return name


@pytest.mark.parametrize(
    "repetitions, runs, status",
    [
        (lambda run: [100, 100, 900, 100, 100], 10, 1),
        (lambda run: [100, 100, 900, 100, 100], 1, 3),
        (lambda run: [250 if run % 5 == 0 else 100] * 5, 10, 3),
        (lambda run: [4000 if run % 5 == 0 else 100] + [100] * 4, 10, 3),
        (lambda run: [4000 if run == 3 else 100] + [100] * 4, 10, 0),
    ],
    ids=["periodic", "periodic in one run", "slow processes", "stalls", "one hiccup"],
)
def test_a_cost_that_the_median_hides_never_passes(tool, repetitions, runs, status):
    base = habit(tool, "base", lambda run: [100] * 5, runs)
    compare(tool, base, habit(tool, "new", repetitions, runs), status=status)
    compare(tool, habit(tool, "shared", repetitions, runs), "new")


def test_a_file_of_aggregates_shows_a_hidden_cost_by_its_mean(tool):
    for side, mean in [("base", 100), ("new", 300)]:
        for run in range(6):
            rows = [("mean", mean), ("median", 100), ("stddev", 1)]
            save(
                tool.folder / side / f"{run}.json",
                [row(f"a_{k}", t + run) for k, t in rows],
                date=side,
            )
    assert verdicts(compare(tool, "base", "new", status=1)) == {"a": "regressed"}


def test_three_runs_borrow_their_scatter_from_the_other_benchmarks(tool):
    draw = random.Random(5)
    for side, slow in [("base", 100), ("new", 150)]:
        for run in range(3):
            times = {f"b{i}": (slow if i < 2 else 100) * draw.gauss(1, 0.03) for i in range(200)}
            save(tool.folder / side / f"{run}.json", times)
    found = verdicts(compare(tool, "base", "new", status=1))
    assert {name for name in found if found[name] == "regressed"} == {"b0", "b1"}


def test_a_run_on_both_sides_tests_nothing(tool):
    folder(tool, "base", 3, a=100)
    folder(tool, "base/new", 3, a=100)
    (tool.folder / "link").symlink_to("base")
    shutil.copy(tool.folder / "base/a0.json", tool.folder / "copy.json")
    for sides in ["base base", "base link", "base base/new", "base/a0.json copy.json"]:
        assert "the same run" in tool.run(f"compare --out r.json {sides}", status=2).stderr
    tool.run("compare r.json", status=2)


@pytest.mark.parametrize("extension", ["json", "csv"])
def test_cases_that_did_different_work_never_pass(tool, extension):
    step = f"bench streams {BRIEF} --set upload=4k --set compute=100us --set mode=single"
    for side, work in [("a", 1000), ("b", 1000), ("c", 500)]:
        name = "streams/mode:single/upload:4096/download:4096/compute:100us"
        tool.run(
            f"{step} --out {side}.{extension}", env={**os.environ, "XLA_DEV_WORK": f"{name}={work}"}
        )
    tool.run(f"compare a.{extension} b.{extension} --threshold 100000%")
    run = tool.run(f"compare a.{extension} c.{extension} --threshold 100000%", status=3)
    assert "--set multiply_adds" in flat(run.stdout.split("\n\n")[0])


def test_a_throttled_side_is_named_and_concurrent_runs_are_not_mixed_with_others(tool):
    line = f"bench dispatch {BRIEF} --filter enqueue --out"
    tool.run(line, "a.json", fake="")
    tool.run(line, "hot.json", fake="throttle")
    tool.run(line, "all.json", "--concurrent", fake="")
    text = tool.run("compare a.json hot.json --threshold 100000%").stdout
    assert "NEW's device was throttled" in text.splitlines()[0]
    assert "--concurrent" in tool.run("compare a.json all.json", status=2).stderr
