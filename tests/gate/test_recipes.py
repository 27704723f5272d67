"""Runs the recipes of docs/guides/ci.md against a local repository, with stand-ins for the services."""

import json
import re
import subprocess
import sys

import pytest
import yaml
from comparing import SCRIPTED
from conftest import BUILD, ROOT
from repositories import ENVIRONMENT, Repository

PAGE = (ROOT / "docs/guides/ci.md").read_text()
WORKFLOWS = [yaml.safe_load(text) for text in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)]
CREATE_BRANCH, BISECT = re.findall(r"```bash\n(.*?)```", PAGE, re.DOTALL)
ACCEPT, *NIGHTLY_LINES = re.findall(r"```shell\n(.*?)```", PAGE, re.DOTALL)

# Like real projects, it needs its submodule, and reads its input from the current folder.
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(example NONE)
add_custom_target(my_benchmarks COMMAND cp ${PROJECT_SOURCE_DIR}/third_party/run my_benchmarks)
"""


# Stands in for `gh api` and for curl, and keeps a pull request's comments in a file.
SERVICE = """
import json, subprocess, sys
from pathlib import Path
words, file = sys.argv[1:], Path(sys.argv[0]).parents[2] / "comments.json"
comments = json.loads(file.read_text())
url = next(word for word in words if word.startswith(("repos/", "api/")))
assert "/7/" in url or "PATCH" in words
if "POST" in words:
    comments.append({"id": len(comments), "user": {"type": "Bot"}})
if {"POST", "PUT", "PATCH"} & set(words):
    (name,) = (word.partition("@")[2] for word in words if word.startswith("body"))
    comments[-1 if "POST" in words else int(url.split("/")[-1])]["body"] = Path(name).read_text()
    file.write_text(json.dumps(comments))
else:
    subprocess.run(["jq", words[-1] if "--jq" in words else ".", file], check=True)
"""


def times(zip_time):
    return {"times.json": json.dumps({"times": {"BM_zip": zip_time, "BM_unzip": 100}})}


class Service:
    """Has the project, and runs each job in a fresh clone and a fresh home."""

    def __init__(self, root):
        self.root = root
        self.jobs = 0
        tool = f'#!/bin/sh\nexec "{BUILD}/xla-dev" "$@"'
        record = f"#!{sys.executable}{SERVICE}"
        other = {"id": 0, "user": {"type": "Bot"}, "body": "Another workflow's"}
        (root / "comments.json").write_text(json.dumps([other]))
        stand_ins = Repository.create(root / "xla-dev")
        stand_ins.commit(
            {"scripts/xla-dev": tool, "build/xla-dev": tool}
            | {"bin/apt-get": "#!/bin/sh", "bin/gh": record, "bin/curl": record}
        )
        library = Repository.create(root / "library")
        library.commit({"run": f'#!/bin/sh\nexec "{SCRIPTED}" times.json "$@"'})
        self.origin = Repository.create(root / "project.git")
        self.origin.git("submodule", "add", library.folder, "third_party")
        self.origin.git("remote", "add", "origin", ".")
        self.origin.commit({"CMakeLists.txt": PROJECT, **times(100)})

    def clone(self, commit):
        self.jobs += 1
        home = self.root / f"home{self.jobs}"
        self.origin.git("clone", "--recurse-submodules", ".", home / "work")
        Repository(home / "work").git("switch", "--detach", commit)
        return home

    def shell(self, home, script, **variables):
        path = f"{self.root}/xla-dev/bin:{ENVIRONMENT['PATH']}"
        environment = {**ENVIRONMENT, "PATH": path, "HOME": home, **variables}
        environment["GIT_CONFIG_GLOBAL"] = home / "gitconfig"
        run = subprocess.run(
            ["bash", "-ec", script],
            cwd=home / "work",
            env=environment,
            capture_output=True,
            text=True,
        )
        print(run.stdout, run.stderr)
        return run

    def github(self, name, commit, merged=False):
        (job,) = (w["jobs"][name] for w in WORKFLOWS if name in w.get("jobs", {}))
        home = self.clone(commit)
        given = {"vars.XLA_DEV_REPOSITORY": f"file://{self.root}/xla-dev"}
        given |= {"github.token": "secret", "github.event.number": "7"}
        given["github.event.merge_group.base_sha"] = self.origin.git("rev-parse", "main") * merged
        variables = {
            "RUNNER_TEMP": home,
            "GITHUB_PATH": home / "path",
            "GITHUB_BASE_REF": "" if merged else "main",
            "GITHUB_SHA": commit,
            "GITHUB_RUN_ID": str(self.jobs),
            "GITHUB_RUN_ATTEMPT": "1",
        }
        (home / "path").write_text("/nowhere\n")
        status = 0
        for step in job["steps"]:
            if step.get("uses", "").startswith("actions/checkout"):  # That is what clone() does.
                assert step["with"].items() >= {"fetch-depth": 0, "submodules": "recursive"}.items()
            if "run" in step and (status == 0 or "always()" in step.get("if", "")):
                own = {
                    key: given[value.strip("${} ")] for key, value in step.get("env", {}).items()
                }
                script = 'PATH=$(tail -1 "$GITHUB_PATH"):$PATH\n' + step["run"]
                status = self.shell(home, script, **variables, **own).returncode or status
        return status, home / "work" / f"{name}.json"

    def gitlab(self, name, commit, merged=False):
        (pipeline,) = (w for w in WORKFLOWS if "jobs" not in w)
        job = pipeline[pipeline[name]["extends"]] | pipeline[name]
        assert job["variables"] == {"GIT_DEPTH": "0", "GIT_SUBMODULE_STRATEGY": "recursive"}
        home = self.clone(commit)
        (home / "gitconfig").write_text(
            f'[url "{self.root}"]\ninsteadOf = https://token:t@host/group'
        )
        variables = {
            "XLA_DEV_REPOSITORY": f"file://{self.root}/xla-dev",
            "BENCHMARK_TOKEN": "t",
            "CI_SERVER_HOST": "host",
            "CI_PROJECT_PATH": "group/project",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.origin.git(
                "merge-base", "main", commit + "^2" * merged
            ),
            "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": self.origin.git("rev-parse", "main") * merged,
            "CI_API_V4_URL": "api",
            "CI_MERGE_REQUEST_IID": "7",
            "CI_COMMIT_SHA": commit,
            "CI_JOB_ID": str(self.jobs),
        }
        run = self.shell(home, "\n".join(job["before_script"] + job["script"]), **variables)
        assert self.shell(home, "\n".join(job.get("after_script", [])), **variables).returncode == 0
        return run.returncode, home / "work/verdict.json"


@pytest.fixture
def service(tmp_path):
    return Service(tmp_path)


@pytest.mark.parametrize("run", [Service.github, Service.gitlab])
def test_the_pull_request_has_one_comment_about_its_latest_push(service, run):
    service.origin.git("switch", "--create", "change")
    pushes = [(times(150), 1, "gate: fail"), (times(101), 0, "gate: pass")]
    for files, status, verdict in [*pushes, ({"CMakeLists.txt": "("}, 2, "no verdict")]:
        head = service.origin.commit(files)
        assert run(service, "gate", head)[0] == status
        theirs, ours = json.loads((service.root / "comments.json").read_text())
        assert theirs["body"] == "Another workflow's" and verdict in ours["body"]
        assert status == 2 or head[:7] in ours["body"]


@pytest.mark.parametrize("run", [Service.github, Service.gitlab])
def test_a_merged_result_is_held_against_the_target_branch(service, run):
    origin = service.origin
    origin.git("branch", "change")
    origin.commit(times(50))
    origin.git("switch", "change")
    origin.commit(times(90))
    origin.git("switch", "--create", "merged", "main")
    origin.git("merge", "--strategy-option=theirs", "--message=Merged", "change")
    assert run(service, "gate", origin.git("rev-parse", "HEAD"), merged=True)[0] == 1


@pytest.mark.parametrize("run", [Service.github, Service.gitlab])
def test_the_nightly_job_keeps_its_runs_and_names_the_commit(service, run):
    assert service.shell(service.clone("main"), CREATE_BRANCH).returncode == 0
    commits, statuses = [], []
    for zip_time in [100] * 4 + [700] * 2:
        commits.append(service.origin.commit(times(zip_time)))
        status, report = run(service, "history", commits[-1])
        statuses.append(status)
    assert statuses == [3, 3, 3, 0, 3, 1]
    assert json.loads(report.read_text())["steps"][0]["commit"] == commits[4]

    home = service.clone("main")
    assert service.shell(home, f'PATH="{BUILD}:$PATH"\n{ACCEPT}').returncode == 0
    accepted = {"benchmark-policy.json": (home / "work/benchmark-policy.json").read_text()}
    assert run(service, "history", service.origin.commit(accepted))[0] == 0


@pytest.mark.parametrize("line", NIGHTLY_LINES, ids=["pytest", "hyperfine"])
def test_the_nightly_lines_for_other_programs_give_a_run_with_its_commit(service, line):
    test = "def test_a(benchmark): benchmark.pedantic(int)"
    commit = service.origin.commit({"benchmarks/test_a.py": test, "build/convert": "#!/bin/sh"})
    script = f"mkdir runs; {line.replace('python3', sys.executable).replace('--warmup', '-r2 -w')}"
    script += f"{BUILD}/xla-dev history runs --by-date --out history.json"
    home = service.clone(commit)
    assert service.shell(home, script, GITHUB_SHA=commit).returncode == 3
    assert json.loads((home / "work/history.json").read_text())["commits"][0]["commit"] == commit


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
