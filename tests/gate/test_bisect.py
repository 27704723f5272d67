"""bisect over commits with dictated times, and over made-up releases in a folder of wheels."""

import json
import os
import signal
import subprocess
import sys
import zipfile

import pytest
from comparing import SCRIPTED, flat
from conftest import parse_report
from processes import wait_until
from projects import project as project
from projects import times

RUN = f"{SCRIPTED} times.json"


def commit_all(project, nanos, broken=()):
    """A commit for each of these times of the benchmark `a`."""
    return [
        project.repository.commit(
            {**times(a=time, b=100), "make.sh": "exit 1" if i in broken else "", "n": str(i)}
        )
        for i, time in enumerate(nanos)
    ]


def bisect(project, commits, *more, status=1):
    build = f"echo >> {project.folder.parent}/builds; sh make.sh"
    words = ["--commits", f"{commits[0]}..{commits[-1]}", "--build", build, "--run", RUN, *more]
    return parse_report(project.run("bisect --out -", *words, status=status).stdout)


def places(report, commits, key="steps"):
    return [(commits.index(one["before"]), commits.index(one["after"])) for one in report[key]]


def test_one_step_among_64_commits_takes_8_builds_and_leaves_the_tree_alone(project):
    commits = commit_all(project, [100] * 41 + [130] * 23)
    before = project.repository.snapshot()
    report = bisect(project, commits)
    (step,) = report["steps"]
    assert places(report, commits) == [(40, 41)]
    assert (step["benchmark"], step["ratio"]) == ("a", pytest.approx(1.3))
    assert step["changed_files"] == ["n", "times.json"] and step["explanation"] == []
    assert len((project.folder.parent / "builds").read_text()) <= 8
    assert project.repository.snapshot() == before


@pytest.mark.parametrize(
    ("nanos", "steps", "speedups"),
    [
        ([100] * 3 + [300] * 6 + [330] * 3, [(2, 3), (8, 9)], []),
        ([100] * 2 + [110] * 7 + [330] * 3, [(1, 2), (8, 9)], []),
        ([100] * 3 + [150] * 6 + [100] * 3, [(2, 3)], [(8, 9)]),
        ([100] * 3 + [40] * 6 + [60] * 3, [(8, 9)], [(2, 3)]),
        ([100] * 12, [], []),
    ],
)
def test_every_step_is_found(project, nanos, steps, speedups):
    commits = commit_all(project, nanos)
    report = bisect(project, commits, status=1 if steps else 0)
    assert (places(report, commits), places(report, commits, "speedups")) == (steps, speedups)


def test_a_drift_of_small_steps_is_unsettled(project):
    commits = commit_all(project, [100 * 1.02**i for i in range(10)])
    assert "no single version" in bisect(project, commits, status=3)["problems"][0]


def test_a_commit_that_does_not_build_or_run_is_named_and_never_blamed(project):
    commits = commit_all(project, [100] * 4 + ["crash", 900] + [150] * 4, broken={0, 5})
    report = bisect(project, commits)
    assert places(report, commits) == [(3, 6)] and report["steps"][0]["skipped"] == commits[4:6]
    assert {one["version"] for one in report["skipped"]} == {commits[i] for i in (0, 4, 5)}


def test_a_range_whose_end_cannot_be_measured_does_not_pass(project):
    commits = commit_all(project, [100] * 4, broken={3})
    assert "Only the part" in bisect(project, commits, status=3)["problems"][0]


def test_commits_that_would_share_their_code_are_refused(project):
    commits = commit_all(project, [100, 100, 150])
    words = ["--commits", f"{commits[0]}..", "--run", f"{SCRIPTED} '{project.folder}/times.json'"]
    assert "times.json" in project.run("bisect --out -", *words, status=2).stderr


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--commits change..main", "backwards"),
        ("--commits main..nowhere", "no branch, tag or commit 'nowhere'"),
        ("--commits main", "two commits"),
        ("--jax 0.9.0..0.8.0", "backwards"),
        ("--jax newest", "two releases"),
        ("--jax 0.8.0..0.9.0 --commits main..change", "either"),
    ],
)
def test_a_bad_range_is_refused(project, words, reason):
    commit_all(project, [100])
    result = project.run(f"bisect --out - {words} --", sys.executable, "-V", status=2)
    assert reason in flat(result.stderr)


def test_ctrl_c_leaves_nothing_behind(project):
    commits = commit_all(project, [100, 100, 150])
    mark = project.folder.parent / "building"
    words = ["--commits", f"{commits[0]}..", "--build", f"touch {mark}; sleep 60", "--run", RUN]
    with project.start("bisect --out -", *words) as process:
        wait_until(mark.exists)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate(timeout=30)[1]
    assert process.returncode == 128 + signal.SIGINT


def write_wheel(folder, name, version, code):
    about = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", code)
        wheel.writestr(
            f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{about}/RECORD", "")


STAND_IN = """
__version__, NAP = "{}", {}
class numpy:
    arange = lambda _: numpy
    block_until_ready = lambda: None
"""


def test_releases_are_installed_apart_with_the_users_packages_and_cleaned_up(tool):
    wheels, cache, users = (tool.folder / name for name in ("wheels", "cache", "user's env"))
    wheels.mkdir()
    for version, nap in {"0.8.0": 0, "0.9.0": "1 / 0", "0.9.0.1": 0, "0.10.0": 0.1}.items():
        write_wheel(wheels, "jax", version, STAND_IN.format(version, nap))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", users], check=True)
    (next(users.glob("lib/*/site-packages")) / "helper.py").write_text("from time import sleep")
    (tool.folder / "step.py").write_text("import helper, jax\nhelper.sleep(0.05 + jax.NAP)")
    before = set(users.rglob("*"))
    offline = {**os.environ, "XDG_CACHE_HOME": str(cache), "PIP_NO_INDEX": "1", "UV_NO_INDEX": "1"}
    online = offline | dict.fromkeys(("PIP_FIND_LINKS", "UV_FIND_LINKS"), str(wheels))

    def run(releases, environment, status):
        line = f"bisect --threshold 40% --out - --jax {releases} --"
        return tool.run(line, users / "bin/python", "step.py", env=environment, status=status)

    assert "is 0.10.0" in flat(run("0.8.0..0.11.0", online, 2).stderr)
    result = run("0.8.0..0.10.0", online, 1)
    report = json.loads(result.stdout)
    assert [(one["before"], one["after"]) for one in report["steps"]] == [("0.9.0.1", "0.10.0")]
    assert [one["version"] for one in report["skipped"]] == ["0.9.0"]
    assert "MB" in result.stderr and set(users.rglob("*")) == before
    report = json.loads(run("0.8.0..0.10.0", offline, 1).stdout)
    assert report["versions"] == ["0.8.0", "0.9.0.1", "0.10.0"] and "index" in report["warnings"][0]
    tool.run("bisect --clean", env=offline)
    assert not list(cache.rglob("jax"))
    assert "--python" in run("0.8.0..0.10.0", offline, 2).stderr
