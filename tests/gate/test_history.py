import json
import random
import re
import shutil

import pytest
from comparing import flat, policy
from conftest import BRIEF, parse_report
from histories import commit_of, score, write_night, write_noisy_history
from nightly import history, nights, steps
from repositories import Repository


def test_names_the_first_slow_commit_and_ranks_the_steps_in_every_output(tool):
    nights(
        tool,
        flat=[1] * 29 + [1.02],
        small=[1] * 20 + [1.2] * 10,
        large=[1] * 8 + [7.1] * 22,
        mended=[1] * 10 + [9] * 10 + [1] * 10,
    )
    outs = [f"--out=runs/history.{kind}" for kind in ("json", "md", "html", "csv", "xml", "prom")]
    for _ in range(2):  # Its own outputs are not taken for runs.
        text = tool.run("history runs", *outs, status=1).stdout
    report = parse_report((tool.folder / "runs/history.json").read_text())
    assert steps(report) == [
        ("small", 20, "holds"), ("large", 8, "holds"),
        ("mended", 10, "recovered"), ("mended", 20, "improved"),
    ]  # fmt: skip
    worst = report["steps"][1]
    assert (worst["commit"], worst["previous_commit"]) == (commit_of(8), commit_of(7))
    assert worst["ratio"] == pytest.approx(7.1, 0.01) == worst["after"] / worst["before"]

    sentence = f"7.1× slower since {commit_of(8)[:7]}"
    assert text.startswith("FAIL  'small' is 1.") and f"since {commit_of(20)[:7]}." in text
    assert tool.run("report runs/history.json").stdout == text.rsplit("\nWrote", 1)[0]
    (tool.folder / "runs/history.json").unlink()
    tool.run("report runs --out trend.html --out trend.md")
    for name in ("runs/history.md", "runs/history.html", "trend.md", "trend.html"):
        output = (tool.folder / name).read_text().split("</style>")[-1]
        assert sentence in output
        assert output.index("small") < output.index("large") < output.index("mended")
        if name.endswith(".html"):
            assert re.findall("<h3>(.*?)</h3>", output)[:4] == ["small", "large", "mended", "flat"]
            assert output.count('<line class="step"') == 4


@pytest.mark.parametrize("size", [1, 1.1])
def test_steps_are_placed_among_noise_and_stray_values(tool, size):
    planted = write_noisy_history(tool.folder / "runs", 7, 200, 60, size)
    placed, false = score(history(tool, status=int(size > 1))["steps"], planted)
    assert placed >= 0.9 * len(planted) and false <= 1


@pytest.mark.parametrize(
    "levels, status, found",
    [
        ([1] * 20, 0, []),
        ([1] * 9 + [5, 5] + [1] * 9, 0, []),
        ([1] * 10 + [1.02] * 10, 0, []),
        ([2] * 10 + [1] * 10, 0, ["improved"]),
        ([2] * 8 + [1] * 8 + [2] * 8, 1, ["holds", "improved"]),
        ([1] * 8 + [4] * 8 + [2] * 8, 1, ["holds", "improved"]),
        ([1] * 8 + [4] * 10 + [1] * 2, 0, ["recovered", "improved"]),
        ([1] * 18 + [7] * 2, 1, ["holds"]),
        ([1] * 2 + [7] * 18, 1, ["holds"]),
        ([1, 1, 7, 7], 1, ["holds"]),
        ([1] * 19 + [7], 3, ["suspect"]),
        ([1] + [7] * 19, 3, ["suspect"]),
        ([1] * 17 + [2, 4, 8], 3, ["suspect"]),
        ([1] * 9 + [7] + [1] * 9 + [7], 0, ["unconfirmed"]),
        ([1] * 9 + [1.5] + [1] * 9 + [7], 3, ["suspect"]),
        ([1, 1, 1], 3, []),
    ],
    ids=str,
)
def test_only_a_step_up_that_holds_fails_and_a_lone_commit_is_unsettled(
    tool, levels, status, found
):
    nights(tool, a=levels)
    report = history(tool, status=status)
    assert [step["status"] for step in report["steps"] + report["unconfirmed"]] == found
    history(tool, "--strict", status=3 if found == ["unconfirmed"] else status)


def test_three_runs_of_the_newest_commit_settle_it(tool):
    nights(tool, lambda night: {"commit": commit_of(min(night, 20))}, a=[1] * 20 + [7] * 3)
    assert steps(history(tool, status=1)) == [("a", 20, "holds")]


@pytest.mark.parametrize("growth", [1.002, 1.01])
def test_a_slow_drift_fails_and_blames_no_one_commit(tool, growth):
    nights(tool, a=[growth**night for night in range(100)])
    found = history(tool, status=1)["steps"]
    assert sum(step["gradual"] for step in found) > len(found) / 2
    assert "gradually" in tool.run("history runs", status=1).stdout


@pytest.mark.parametrize(
    "change", [{"num_cpus": 2}, {"caches": [{"size": 512}]}, {"mhz_per_cpu": 2000}], ids=str
)
def test_a_change_of_hardware_is_no_step_and_hides_no_earlier_one(tool, change):
    def context(night):
        return {"mhz_per_cpu": 3000 + night, **(change if night >= 20 else {})}

    nights(tool, context, a=[1] * 20 + [2] * 10, b=[1] * 10 + [3] * 10 + [6] * 10)
    report = history(tool, "--filter=a")
    assert not report["steps"] and report["hardware_changes"][0]["commit"] == commit_of(20)
    assert re.search(
        r"Changes of hardware.*'a' is (2\.0|1\.99)×",
        flat(tool.run("history runs --filter=a").stdout),
    )
    assert steps(history(tool, status=1)) == [("b", 10, "holds")]


def test_a_step_on_retired_hardware_is_mended_on_its_successor(tool):
    levels = [1] * 8 + [3] * 8 + [6] * 8 + [2] * 8
    nights(tool, lambda night: {"num_cpus": 4 if night < 16 else 2}, a=levels)
    assert steps(history(tool)) == [("a", 8, "recovered"), ("a", 24, "improved")]


def test_runners_that_take_turns_and_a_restless_clock_hide_no_step(tool):
    draw = random.Random(2)
    levels = [(1 + night % 2) * (1.3 if night >= 20 else 1) for night in range(40)]
    nights(
        tool, lambda n: {"num_cpus": 2 + n % 2, "mhz_per_cpu": draw.randint(800, 4000)}, a=levels
    )
    assert sorted(steps(history(tool, status=1))) == [("a", 20, "holds"), ("a", 21, "holds")]


def test_the_first_commit_on_new_hardware_is_not_called_tested(tool):
    nights(tool, lambda night: {"num_cpus": 4 if night < 9 else 2}, a=[1] * 9 + [7])
    assert "compared with nothing" in history(tool, status=3)["problems"][0]["message"]


def test_the_order_is_gits_and_otherwise_the_dates(tool, tmp_path_factory):
    repository = Repository.create(tool.folder)
    commits = [repository.commit() for _ in range(24)][::2]
    # Measured newest first, so by their dates the runs became faster.
    nights(tool, lambda night: {"commit": commits[11 - night][:10]}, a=[2] * 6 + [1] * 6)
    assert history(tool, status=1)["steps"][0]["commit"] == commits[6][:10]
    text = flat(tool.run("history runs", status=1).stdout)
    assert f"xla-dev bisect --commits {commits[5][:10]}..{commits[6][:10]}" in text
    assert f"slower since {commits[6][:10]}" in tool.run("report runs").stdout
    assert steps(history(tool, "--by-date")) == [("a", 6, "improved")]

    elsewhere = tmp_path_factory.mktemp("elsewhere")
    shutil.copytree(tool.folder / "runs", elsewhere / "runs")
    repository.git("clone", "--depth=3", f"file://{tool.folder}", elsewhere / "shallow")
    tool.folder = elsewhere
    history(tool)
    history(tool, "--repository", repository.folder, status=1)
    for folder, cause in [("shallow", "shallow clone"), ("runs", "not a git repository")]:
        assert cause in tool.run("history runs --repository", folder, status=2).stderr
    write_night(elsewhere / "runs", 12, {"a": 100})
    report = history(tool, "--repository", repository.folder)
    assert "git does not know the commit" in report["warnings"][0]


@pytest.mark.parametrize(
    "rules, accepted",
    [
        ([{"accept": True, "commit": commit_of(8)[:7]}], [8]),
        ([{"accept": True, "commit": commit_of(9)}], []),
        ([{"accept": "60%"}], [8]),
        ([{"accept": "40%"}], []),
        ([{"accept": "60%"}, {"accept": "2x", "commit": commit_of(8)}], [8, 16]),
    ],
)
def test_a_rule_accepts_one_step(tool, rules, accepted):
    nights(tool, a=[1] * 8 + [1.5] * 8 + [2.25] * 8)
    flags = policy(tool, {"rules": [{"match": "a", **rule} for rule in rules]})
    report = history(tool, *flags, status=int(len(accepted) < 2))
    assert sorted(index for _, index, status in steps(report) if status == "accepted") == accepted


def test_a_policy_gives_the_metric_and_the_threshold(tool):
    nights(tool, a=[1] * 10 + [1.2] * 10)
    history(tool, "--threshold=30%")
    history(tool, *policy(tool, {"metric": "counter:cpu_time", "better": "higher"}))
    problems = history(tool, *policy(tool, {"metric": "p99"}), status=3)["problems"]
    assert [one["name"] for one in problems if "does not report p99" in one["message"]] == ["a"]
    for flags in [policy(tool, {"rules": [{"match": "z"}]}), ["--filter=z"]]:
        assert "matches no benchmark" in tool.run("history runs", *flags, status=2).stderr


def test_a_benchmark_that_fails_or_has_just_gone_is_not_called_tested(tool):
    paths = nights(tool, a=[1] * 10, gone=[1] * 9 + [None], old=[1] * 5 + [None] * 5, bad=[1] * 10)
    last = json.loads(paths[-1].read_text())
    last["benchmarks"][-1].update(error_occurred=True, error_message="no device")
    paths[-1].write_text(json.dumps(last))
    report = history(tool, status=3)
    assert [problem["name"] for problem in report["problems"]] == ["bad", "gone"]
    assert report["warnings"] == ["No longer measured: old."]
    history(tool, "--allow-missing=bad|gone")


@pytest.mark.parametrize("kept", [0, 1, 200, -2])
def test_a_damaged_night_is_an_error_that_names_its_file(tool, kept):
    path = nights(tool, a=[1] * 10)[5]
    path.write_text(path.read_text()[:kept])
    assert path.name in tool.run("history runs", status=2).stderr


def test_factors_that_round_alike_are_written_alike(tool):
    factors = {"a": 1.99, "b": 1.998, "c": 2.002, "d": 99.97, "e": 100.2}
    for night in range(16):
        times = {name: 100 * (factor if night >= 8 else 1) for name, factor in factors.items()}
        write_night(tool.folder / "runs", night, times)
    rows = re.findall(r"holds +\w +(\S+)×", tool.run("history runs", status=1).stdout)
    assert rows == ["100", "100", "2.0", "2.0", "1.99"]


def test_copies_count_once_and_no_output_replaces_a_run(tool):
    paths = nights(tool, a=[1] * 19 + [7])
    for name in "ab":
        shutil.copy(paths[-1], tool.folder / f"runs/{name}.json")
    assert history(tool, status=3)["runs"] == 20
    assert "destroy an input" in tool.run("history runs --out", paths[0], status=2).stderr
    (tool.folder / "empty").mkdir()
    assert "holds no report of a run" in tool.run("history empty", status=2).stderr


def test_bench_records_the_commit(tool, fake):
    tool.run(f"bench dispatch {BRIEF} --commit 9dafd68 --out run.json", fake=fake)
    report = parse_report(tool.run("history run.json --out -", status=3).stdout)
    assert report["commits"][0]["commit"] == "9dafd68"


@pytest.mark.parametrize("pattern", ["{night}.json", "2026-01-{day:02}-run.json"])
@pytest.mark.parametrize("damaged, status", [(3, 0), (11, 2)])
def test_a_damaged_night_matters_only_until_a_later_one_is_sound(tool, pattern, damaged, status):
    for night, path in enumerate(nights(tool, a=[1] * 12)):
        path = path.rename(path.with_name(pattern.format(night=night, day=night + 1)))
        if night == damaged:
            path.write_text("")
            name = path.name
    run = tool.run("history runs", status=status)
    assert name in run.stdout + run.stderr


def test_one_benchmarks_strays_do_not_excuse_another(tool):
    quiet = {f"q{i}": [1] * 40 for i in range(6)}
    nights(tool, restless=[1] * 8 + [6, 6] + [1] * 30, a=[1] * 38 + [5, 5], **quiet)
    assert steps(history(tool, status=3), "unconfirmed") == [("a", 38, "suspect")]


def test_the_newest_step_leads_and_a_commits_steps_are_one_finding(tool):
    nights(tool, a=[1] * 10 + [4] * 10 + [8] * 10, b=[1] * 20 + [1.5] * 10, c=[1] * 29 + [1.3])
    report = history(tool, status=1)
    assert [(f["index"], f["names"]) for f in report["findings"]] == [
        (29, ["c"]), (20, ["a", "b"]), (10, ["a"])
    ]  # fmt: skip
    assert report["steps"][0]["total"] == pytest.approx(8, 0.02)
    text = tool.run("history runs", status=1).stdout
    assert text.startswith("FAIL  'c' looks") and text.count("2026-01-21") == 1


COMMENTED = '// Ours.\n{"threshold": "5%", /* "rules": [ */ "rules": [{"match": "a"}]} // End.\n'


@pytest.mark.parametrize("before", [None, "{}", '{"threshold": "5%"}', '{"rules": []}', COMMENTED])
def test_after_accepting_the_next_night_is_green_and_the_next_regression_red(tool, before):
    file = tool.folder / "policy.json"
    if before:
        file.write_text(before)
    series = {"a(x)*": [1] * 8 + [2] * 8 + [3] * 4, "b": [1] * 19 + [2]}
    nights(tool, **series)
    history(tool, "--policy", file, "--accept")
    written = file.read_text()
    assert before != COMMENTED or all(part in written for part in COMMENTED.split('{"match"'))
    history(tool, "--policy", file, "--accept")
    assert file.read_text() == written

    for more, status in [([2], 0), ([2] * 9, 0), ([4], 3), ([2] * 6 + [2.5] * 3, 1)] + [
        ([1] * 8 + [2] * 3, 1)
    ]:
        shutil.rmtree(tool.folder / "runs")
        nights(tool, **{"a(x)*": series["a(x)*"] + [3] * len(more), "b": series["b"] + more})
        history(tool, "--policy", file, status=status)
    assert "--policy" in tool.run("history runs --accept", status=2).stderr


@pytest.mark.parametrize(
    "figure, cause",
    [
        ("multiply_adds", "different work"),
        ("compiler_id", "different compilers"),
        ("inputs_id", "different inputs"),
    ],
)
def test_runs_that_did_other_work_pass_nothing_and_blame_no_commit(tool, figure, cause):
    for levels, changed_at in [([1] * 12, 11), ([1] * 6 + [2] * 6, 6)]:
        for night, path in enumerate(nights(tool, a=levels)):
            run = json.loads(path.read_text())
            run["benchmarks"][0][figure] = 1 + (night >= changed_at)
            path.write_text(json.dumps(run))
        report = history(tool, status=3)
        assert not report["steps"]
        (open_entry,) = report["problems"] + report["unconfirmed"]
        assert open_entry["name"] == "a" and cause in str(open_entry)
        shutil.rmtree(tool.folder / "runs")


def test_the_newest_run_chooses_the_kind_of_throughput(tool):
    for night, path in enumerate(nights(tool, a=[1] * 12)):
        run = json.loads(path.read_text())
        run["benchmarks"][0]["items_per_second" if night > 5 else "bytes_per_second"] = (
            9 - night // 6
        )
        path.write_text(json.dumps(run))
    (series,) = history(tool, *policy(tool, {"metric": "throughput"}))["series"]
    assert series["values"] == [8] * 6


def test_a_second_rise_among_the_newest_commits_is_named(tool):
    nights(tool, a=[1] * 20 + [3, 3, 9])
    (step,) = history(tool, status=3)["unconfirmed"]
    assert step["index"] == 20 and f"again at {commit_of(22)[:7]}" in step["message"]
