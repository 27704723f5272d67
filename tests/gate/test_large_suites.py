"""Progress, early ends, shards, and output that stays short and agrees with itself."""

import json
import re
import shutil

import pytest
from comparing import by_name, calls, compare, flat, gate, pair, policy, sides, verdicts
from stored import load, write

SEVEN = {f"b{i}": 100 for i in range(7)}


def test_a_log_gets_progress_and_each_regression_as_soon_as_it_is_decided(tool):
    words = sides(tool, {"a": 100, "b": 100}, {"a": 100, "b": 150}, label="big input")
    lines = tool.run("gate", *words, status=1).stderr.splitlines()[-3:]
    assert re.match(r"b \(big input\) regressed: time went from .* \+\d\d\.\d%", lines[0])
    assert re.fullmatch(r"\[\d+:\d\d\] pair 20, 1 of 2 undecided", lines[1])
    assert lines[2].endswith("pair 40, 0 of 2 undecided")


@pytest.mark.parametrize("outcome, most_calls", [(150, 21), ("error", 1)])
def test_fail_fast_stops_at_the_first_finding_and_its_report_never_passes(
    tool, outcome, most_calls
):
    words = sides(tool, {"a": 100, "b": 100}, {"a": 100, "b": outcome})
    tool.run("gate --fail-fast --per-process 2 --out g.json", *words, status=1)
    assert len(calls(tool, "new")) == most_calls
    assert verdicts(compare(tool, "g.json", status=1))["a"] == "inconclusive"
    report = compare(tool, "g.json", "--threshold=90%", "--allow-missing=b", status=2)
    assert "--fail-fast" in report["problems"][0]


def test_fail_fast_changes_nothing_where_all_pass(tool):
    assert gate(tool, *sides(tool, {"a": 100}, {"a": 100}), "--fail-fast")["verdict"] == "pass"


@pytest.fixture
def shards(tool):
    words = sides(tool, SEVEN, {**SEVEN, "b1": 150, "new": 100})
    (tool.folder / "shards").mkdir()
    for number, status in [(1, 0), (2, 1), (3, 0)]:
        line = f"gate --per-process 9 --shard {number}/3 --out shards/{number}.json"
        assert f"shard {number} of 3" in tool.run(line, *words, status=status).stdout
    return words


def test_shards_divide_the_suite_and_compare_merges_them(tool, shards):
    parts = [json.loads(path.read_text()) for path in sorted((tool.folder / "shards").iterdir())]
    assert [len(part["comparisons"]) for part in parts] == [3, 3, 2]
    for _ in range(2):
        tool.run("compare shards --out shards/all.json", status=1)
    merged = compare(tool, "shards/3.json", "shards/1.json", "shards/2.json", status=1)
    assert verdicts(merged) == {**dict.fromkeys(SEVEN, "pass"), "b1": "regressed", "new": "new"}
    # The bounds are the same, so each shard took the risk of the whole suite into account.
    assert by_name(merged, "low") == {k: v for p in parts for k, v in by_name(p, "low").items()}
    assert verdicts(compare(tool, "shards/all.json", status=1)) == verdicts(merged)
    assert "destroy an input" in tool.run("compare shards --out shards/1.json", status=2).stderr


def test_shards_that_do_not_make_one_whole_never_pass(tool, shards):
    def error(*paths):
        return flat(tool.run("compare", *paths, status=2).stderr)

    assert "shard 2 is not among them" in error("shards/1.json")
    assert "shard 2 is not among them" in error("shards/1.json", "shards/3.json")
    shutil.copy(tool.folder / "shards/1.json", tool.folder / "shards/copy.json")
    assert "are both shard 1" in error("shards")
    (tool.folder / "shards/copy.json").unlink()

    second = tool.folder / "shards/2.json"
    original = second.read_text()
    for change, cause in [
        (lambda r: r["new"].update(commit="abc"), "different commits"),
        (lambda r: r["method"].update(threshold="90%"), "different policies"),
        (lambda r: r["comparisons"][0].update(name="b0"), "two shards ran 'b0'"),
        (lambda r: r["comparisons"].clear(), "incomplete"),
        (lambda r: r["method"].update(shard="4/3"), "is not I/N"),
    ]:
        report = json.loads(original)
        change(report)
        assert cause in error(write(second, report).parent)
    for shard in ["0/2", "3/2", "2", "1/2/3", "1/9"]:
        assert "--shard" in tool.run(f"gate --shard {shard}", *shards, status=2).stderr


def test_a_shard_of_only_new_benchmarks_passes_and_two_shards_merge(tool):
    words = sides(tool, {"a": 100}, {"a": 100, "b": 100})
    for number in (1, 2):
        tool.run(f"gate --shard {number}/2 --out {number}.json", *words)
    assert verdicts(compare(tool, "1.json", "2.json")) == {"a": "pass", "b": "new"}


def test_one_cause_is_stated_once_and_passes_are_folded(tool):
    base = {f"{kind}{i}": 100 for kind in ("lost", "fine") for i in range(40)}
    new = {name: "error" if "lost" in name else 100 for name in base}
    words = sides(tool, {**base, "slow": 100}, {**new, "slow": 150})
    run = tool.run("gate --per-process 99 --out g.md --out g.html", *words, status=1)
    assert run.stdout.count("no device") == run.stderr.count("no device") == 1
    assert "and 37 more" in run.stdout and "Also 37 failed, 40 passed" in run.stdout
    assert "fine" not in run.stdout and len(run.stdout.splitlines()) < 20
    for name in ("g.md", "g.html"):
        shown, folded = (tool.folder / name).read_text().rsplit("<summary>Also", 1)
        assert "slow" in shown and "fine39" in folded


@pytest.mark.parametrize(
    "rule, slowdown, status",
    [
        ({"accept": "30%"}, 130, 0),
        ({"accept": "30%"}, 131, 1),
        ({"accept": "7.5x"}, 700, 0),
        ({"accept": "30%", "ceiling": "120ns"}, 130, 1),
        ({"accept": True, "commit": "9dafd68"}, 700, 0),
        ({"accept": True, "commit": "9dafd69"}, 130, 1),
        ({"accept": True, "commit": "9"}, 130, 1),
        ({"accept": True}, 130, 2),
        ({"accept": 30}, 130, 2),
        ({"reason": "why"}, 130, 2),
    ],
)
def test_a_rule_accepts_a_regression_up_to_its_size_or_in_its_commit(tool, rule, slowdown, status):
    files = pair(tool, {"a": 100}, {"a": slowdown})
    report = json.loads(files[1].read_text())
    write(files[1], {**report, "context": {"commit": "9dafd68" + "0" * 33}})
    flags = policy(tool, {"threshold": "5%", "rules": [{"match": "a", **rule}]})
    run = tool.run("compare", *files, *flags, status=status)
    assert ("1 accepted" in run.stdout) == (status == 0)


def stored_gate(tool, pairs, **method):
    """A gate's report with these pairs of times."""
    report = load("gate")
    report["method"].update(method)
    report["comparisons"] = report["comparisons"][:1]
    for side, times in zip(("base_samples", "new_samples"), zip(*pairs)):
        samples = [{"state": "measured", "figures": {"real_time": [time]}} for time in times]
        report["comparisons"][0][side] = samples
    return write(tool.folder / "g.json", report)


def test_a_row_agrees_with_itself_on_a_machine_that_drifts(tool):
    pairs = [(780, 777)] * 19 + [(783, 870), (783, 870)] + [(880, 876)] * 19
    (entry,) = compare(tool, stored_gate(tool, pairs))["comparisons"]
    assert (entry["base"], entry["new_median"]) == (783, 870)
    assert entry["new"] / entry["base"] == pytest.approx(entry["ratio"]) == pytest.approx(1, 0.01)
    assert "783 ns 780 ns -0.4%" in flat(tool.run("compare g.json").stdout)


def test_a_change_and_its_bounds_are_all_factors_or_all_percentages(tool):
    pairs = [(100, 100 * 1.05**i) for i in range(12, 32)]
    text = flat(tool.run("compare", stored_gate(tool, pairs), status=1).stdout)
    assert re.search(r"2\.\d\d× 2\.\d\d× to 3\.\d\d×", text)


def test_only_a_bound_past_the_threshold_leaves_room_for_a_regression(tool):
    # Undecided at 20 pairs, and within the threshold by the time that the budget ends.
    pairs = [(100, 100 * (1.09 if i % 2 else 0.92)) for i in range(20)] + [(100, 100)] * 19
    assert compare(tool, stored_gate(tool, pairs, out_of_budget=True))["verdict"] == "pass"
    for count, leaves_room in [(20, True), (39, False)]:
        text = flat(tool.run("compare", stored_gate(tool, pairs[:count]), status=3).stdout)
        assert "1 inconclusive" in text and ("leaves room" in text) == leaves_room
