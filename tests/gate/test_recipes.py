"""Runs the recipes of docs/guides/ci.md, the action and the component on a stand-in service."""

import json
import re
import sys

import pytest
import yaml
from comparing import SCRIPTED
from conftest import BUILD, ROOT
from forges import Forge, expand_component
from repositories import Repository

PAGE = (ROOT / "docs/guides/ci.md").read_text()
RECIPES = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
WORKFLOWS = [yaml.safe_load(text) for text in RECIPES]
CREATE_BRANCH, BISECT = re.findall(r"```bash\n(.*?)```", PAGE, re.DOTALL)
*NIGHTLY_LINES, ACCEPT = re.findall(r"```shell\n(.*?)```", PAGE, re.DOTALL)

# Like real projects, it needs its submodule, and reads its input from the current folder.
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(example NONE)
add_custom_target(my_benchmarks ALL COMMAND cp ${PROJECT_SOURCE_DIR}/third_party/run my_benchmarks)
"""


def times(zip_time):
    return {"times.json": json.dumps({"times": {"BM_zip": zip_time, "BM_unzip": 100}})}


@pytest.fixture
def service(tmp_path):
    forge = Forge(tmp_path)
    library = Repository.create(tmp_path / "library")
    library.commit({"run": f'#!/bin/sh\nexec "{SCRIPTED}" times.json "$@"'})
    forge.origin.git("submodule", "add", library.folder, "third_party")
    forge.origin.commit({"CMakeLists.txt": PROJECT, **times(100)})
    yield forge
    forge.close()


def github_job(name):
    (job,) = (w["jobs"][name] for w in WORKFLOWS if name in w.get("jobs", {}))
    return job


def gate_on_github(service, head, checkout=None, **inputs):
    base = {"ref": "main", "sha": service.origin.git("rev-parse", "main")}
    event = {"pull_request": {"number": 7, "base": base, "head": {"sha": head}}}
    return service.github(github_job("gate"), checkout or head, event, **inputs)[0]


def gate_on_gitlab(service, head, checkout=None, token="personal", **inputs):
    ((include,),) = (w["include"] for w in WORKFLOWS if "include" in w)
    job = expand_component(include["inputs"] | {"wheel": str(service.wheel)} | inputs)
    variables = {
        "BENCHMARK_TOKEN": token,
        "CI_MERGE_REQUEST_IID": "7",
        "CI_MERGE_REQUEST_PROJECT_ID": "3",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": service.origin.git("merge-base", "main", head),
    }
    if checkout:
        variables["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"] = head
        variables["CI_MERGE_REQUEST_TARGET_BRANCH_SHA"] = service.origin.git("rev-parse", "main")
    return service.gitlab(job, checkout or head, **variables)[0]


def night_on_github(service, commit):
    job = github_job("history")
    (checkout,) = (one for one in job["steps"] if "actions/checkout" in one.get("uses", ""))
    assert checkout["with"].items() >= {"fetch-depth": 0, "submodules": "recursive"}.items()
    status, folder = service.github(job, commit, {})
    return status, folder / "history.json"


def night_on_gitlab(service, commit):
    (pipeline,) = (w for w in WORKFLOWS if "history" in w)
    status, folder = service.gitlab(pipeline[".xla-dev"] | pipeline["history"], commit)
    return status, folder / "verdict.json"


on_both = pytest.mark.parametrize("gate", [gate_on_github, gate_on_gitlab])


def push(service, files):
    service.origin.git("switch", "--force-create", "change")
    service.head = service.origin.commit(files)
    return service.head


def test_a_job_for_pull_requests_has_at_most_ten_lines():
    jobs = [text for text in RECIPES if "/xla-dev@" in text or "/xla-dev/gate@" in text]
    assert len(jobs) == 2 and all(text.count("\n") <= 10 for text in jobs)


@on_both
def test_the_pull_request_has_one_comment_about_its_latest_push(service, gate):
    for _ in range(100):  # A whole page, of which none is the gate's.
        service.add_comment(
            "<!-- xla-dev gate-0 -->" if gate is gate_on_github else "<!-- xla-dev gate -->",
            {"id": 1, "type": "User"},
        )
    service.add_comment("Another workflow's", {"type": "Bot"})
    before = json.dumps(service.comments)
    pushes = [(times(150), 1, "gate: fail"), (times(101), 0, "gate: pass")]
    for files, status, verdict in [*pushes, ({"CMakeLists.txt": "("}, 2, "no verdict")]:
        head = push(service, files)
        assert gate(service, head) == status
        *theirs, ours = service.comments
        assert json.dumps(theirs) == before
        assert verdict in ours["body"] and head[:7] in ours["body"]


@on_both
def test_a_merged_result_is_held_against_the_target_branch(service, gate):
    origin = service.origin
    head = push(service, times(90))
    origin.git("switch", "main")
    origin.commit(times(50))
    origin.git("switch", "--create", "merged")
    origin.git("merge", "--strategy-option=theirs", "--message=Merged", "change")
    merged = origin.git("rev-parse", "HEAD")
    assert gate(service, head, checkout=merged) == 1
    if gate is gate_on_github:
        queue = {"merge_group": {"base_sha": origin.git("rev-parse", "main")}}
        assert service.github(github_job("gate"), merged, queue)[0] == 1
    assert len(service.comments) == 1


@on_both
def test_the_verdict_stands_without_a_comment(service, gate):
    late = push(service, times(150))
    assert gate(service, push(service, times(100)), token="of a fork") == 0
    assert gate(service, late) == 1
    assert not service.comments


@on_both
def test_inputs_reach_the_gate_as_typed_and_the_token_does_not(service, gate):
    head = push(service, times(150))
    build = """test -z "$BENCHMARK_TOKEN$XLA_DEV_CI_TOKEN"\ncp third_party/run "$PWD/it's" """
    inputs = {
        "build": build,
        "run": '# A comment\n"./it\'s"\n',
        "flags": "--filter '^BM_(unzip|x y)$'",
    }
    assert gate(service, head, **inputs, name="a") == 0
    assert gate(service, head, **inputs | {"build": "false | cat\n" + build}, name="b") == 2
    assert ["gate: pass" in one["body"] for one in service.comments] == [True, False]


def test_a_kept_clone_with_a_stale_branch_and_a_moved_tag_is_brought_up_to_date(service):
    service.origin.commit(times(50))
    service.origin.git("tag", "nightly")
    head = push(service, times(100))
    stale = "git fetch --unshallow origin; git tag -f nightly HEAD~2"
    stale += "; git update-ref refs/remotes/origin/main HEAD~2"
    assert gate_on_github(service, head, prepare=stale) == 1


def test_a_job_that_would_not_measure_the_change_is_refused(service, capsys):
    head = push(service, times(150))
    assert gate_on_github(service, head, checkout="main") == 2  # As for pull_request_target.
    assert service.github(github_job("gate"), head, {"ref": "refs/heads/change"})[0] == 2
    said = capsys.readouterr().out
    assert "does not contain the pull request's commit" in said and "`base-ref`" in said


@pytest.mark.parametrize("run", [night_on_github, night_on_gitlab])
def test_the_nightly_job_keeps_its_runs_and_names_the_commit(service, run):
    assert service.shell(service.clone("main"), CREATE_BRANCH).returncode == 0
    commits, statuses = [], []
    for zip_time in [100] * 4 + [700] * 2:
        commits.append(service.origin.commit(times(zip_time)))
        status, report = run(service, commits[-1])
        statuses.append(status)
    assert statuses == [3, 3, 3, 0, 3, 1]
    assert json.loads(report.read_text())["steps"][0]["commit"] == commits[4]

    home = service.clone("main")
    assert service.shell(home, f'PATH="{BUILD}:$PATH"\n{ACCEPT}').returncode == 0
    accepted = {"benchmark-policy.json": (home / "work/benchmark-policy.json").read_text()}
    assert run(service, service.origin.commit(accepted))[0] == 0


@pytest.mark.parametrize("line", NIGHTLY_LINES, ids=["pytest", "hyperfine"])
def test_the_nightly_lines_for_other_programs_give_a_run_with_its_commit(service, line):
    test = "import asyncio\ndef test_a(benchmark): benchmark.pedantic(asyncio.sleep, [0.01])"
    convert = "#!/bin/sh\nsleep 0.01"
    commit = service.origin.commit({"benchmarks/test_a.py": test, "build/convert": convert})
    script = f'PATH="{BUILD}:$PATH"; mkdir runs\n'
    script += line.replace("python3", sys.executable).replace("--warmup", "-r2 -w")
    script += "xla-dev history runs --by-date --out history.json"
    home = service.clone(commit)
    assert service.shell(home, script, GITHUB_SHA=commit).returncode == 3
    assert json.loads((home / "work/history.json").read_text())["commits"][0]["commit"] == commit
    (run,) = (json.loads(path.read_text()) for path in home.glob("work/runs/*"))
    assert (run["results"][0] if "results" in run else run["benchmarks"][0]["stats"])["min"] >= 0.01


@pytest.mark.parametrize("fault", [{"CMakeLists.txt": "("}, times("crash")])
def test_the_bisection_finds_the_commit_and_skips_a_broken_one(service, fault):
    commits = [
        service.origin.commit(
            {
                **times(150 if i >= 5 else 100),
                "CMakeLists.txt": PROJECT,
                **(fault if i == 3 else {}),
            }
        )
        for i in range(8)
    ]
    script = f'PATH="{BUILD}:$PATH"\n{BISECT}'
    run = service.shell(service.clone("main"), script, fast=commits[0], slow=commits[7])
    assert f"{commits[4][:7]} → {commits[5][:7]}" in run.stdout
    assert commits[3][:7] in run.stdout.split("Skipped")[1]
