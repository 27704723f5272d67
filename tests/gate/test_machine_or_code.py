"""How history tells the machine, the software and the code apart."""

import random

import pytest
from histories import commit_of, write_night
from nightly import history, nights, steps
from repositories import Repository

SUITE = "the whole suite"


def suite(levels, size=12, **own):
    """Benchmarks that all follow `levels`. Each keyword gives one of them further factors."""
    series = {f"b{i}": levels for i in range(size)}
    return series | {name: [a * b for a, b in zip(levels, more)] for name, more in own.items()}


def found(report):
    return steps(report) + steps(report, "unconfirmed")


@pytest.mark.parametrize("size", [4, 12])
def test_a_move_of_the_whole_suite_is_one_suspect_finding(tool, size):
    nights(tool, **suite([1] * 15 + [1.5] * 10, size))
    report = history(tool, status=3)
    assert found(report) == [(SUITE, 15, "suspect")]
    assert f"measure {commit_of(14)[:7]} again" in report["unconfirmed"][0]["message"]


@pytest.mark.parametrize("again, status, verdict", [(150, 0, "machine"), (100, 1, "holds")])
def test_measuring_the_commit_before_again_settles_it(tool, again, status, verdict):
    nights(tool, **suite([1] * 15 + [1.5] * 10))
    times = {f"b{i}": again for i in range(12)}
    write_night(tool.folder / "runs", 25, times, commit=commit_of(14))
    assert found(history(tool, status=status)) == [(SUITE, 15, verdict)]


def test_each_benchmark_is_judged_against_the_common_movement(tool):
    draw = random.Random(3)
    runners = [draw.choice([1, 1.4, 2]) for _ in range(40)]
    nights(tool, **suite(runners, b3=[1] * 30 + [1.15] * 10))
    (step,) = history(tool, status=1)["steps"]
    assert (step["name"], step["index"]) == ("b3", 30)
    assert step["ratio"] == pytest.approx(1.15, 0.02)


@pytest.mark.parametrize("factor, movers", [(2, 7), (0.5, 7), (0.5, 11)])
def test_benchmarks_that_stand_still_are_not_blamed_for_those_that_move(tool, factor, movers):
    nights(tool, **suite([1] * 24, **{f"b{i}": [1] * 12 + [factor] * 12 for i in range(movers)}))
    report = history(tool, status=int(factor > 1))
    assert sum(step["status"] == "holds" for step in report["steps"]) == movers * (factor > 1)


@pytest.mark.parametrize(
    "series, version, status",
    [
        (suite([1] * 20 + [3] * 6), "2", 1),
        (suite([1] * 20 + [3] * 6), "1", 3),
        (suite([1] * 26, b3=[1] * 20 + [3] * 6), "1", 1),
        ({"a": [1] * 20 + [3] * 6}, "1", 3),
    ],
)
def test_slower_nights_of_one_commit_never_pass_and_blame_no_commit(tool, series, version, status):
    def context(night):
        return {
            "commit": commit_of(min(night, 5)),
            "library_version": version if night > 19 else "1",
        }

    nights(tool, context, **series)
    report = history(tool, status=status)
    (step,) = report["steps"] + report["unconfirmed"]
    assert (step["index"], step["commit"]) == (20, None)
    assert ("version went from 1 to 2" in step["message"]) == (version == "2")


def test_two_commits_with_one_tree_are_never_blamed(tool):
    repository = Repository.create(tool.folder)
    commits = [repository.commit({"code": str(7 if n == 8 else n)}) for n in range(16)]
    nights(tool, lambda night: {"commit": commits[night]}, a=[1] * 8 + [2] * 8)
    (step,) = history(tool, status=3)["unconfirmed"]
    assert step["commit"] is None and step["same_code"]
    assert "with the same code" in tool.run("report runs").stdout


@pytest.mark.parametrize("told_by", ["facts", "folder", "name"])
def test_each_job_of_a_matrix_has_its_own_series(tool, told_by):
    for night in range(24):
        for job, time in [("gcc", 100), ("clang", 90), ("icx", 440 if night >= 12 else 110)]:
            # An upgrade of one job continues its series.
            facts = {"library_version": f"{job} {night // 12}"} if told_by == "facts" else {}
            folder = tool.folder / "runs" / (job if told_by == "folder" else "")
            path = write_night(folder, night, {"a": time}, **facts)
            if told_by == "name":
                path.rename(folder / f"{night}-{job}.json")
    (step,) = history(tool, status=1)["steps"]
    assert step["index"] == 12 and "icx" in step["hardware"]


@pytest.mark.parametrize(
    "own, status, expected",
    [
        ([1] * 30, 0, []),
        ([1] * 20 + [7] * 10, 3, [("b3", 20, "suspect")]),
        ([1] * 8 + [2] * 12 + [1] * 10, 0, [("b3", 8, "recovered")]),
        ([1] * 8 + [2] * 22, 1, [("b3", 8, "holds")]),
    ],
)
def test_on_new_hardware_a_benchmark_is_held_against_the_others(tool, own, status, expected):
    nights(tool, lambda n: {"num_cpus": 4 + 4 * (n >= 20)}, **suite([1] * 20 + [1.3] * 10, b3=own))
    assert found(history(tool, status=status)) == expected


def test_machines_that_take_turns_do_not_miss_each_others_benchmarks(tool):
    threads = {
        f"pool/threads:{2 + turn}": [1 if n % 2 == turn else None for n in range(12)]
        for turn in (0, 1)
    }
    nights(tool, lambda night: {"num_cpus": 2 + night % 2}, a=[1] * 12, **threads)
    report = history(tool)
    assert not report["problems"] and not report["warnings"]


@pytest.mark.parametrize("missed, status", [(1, 0), (2, 3), (8, 0)])
def test_a_job_that_stops_is_not_called_tested(tool, missed, status):
    for night in range(20):
        for job in ["gcc", "clang"][: 1 if night >= 20 - missed else 2]:
            write_night(tool.folder / "runs" / job, night, {"a": len(job)})
    report = history(tool, status=status)
    assert ("clang" in str(report["problems"] + report["warnings"])) == (missed > 1)
    history(tool, "--allow-missing=clang")
