"""gate --base-ref."""

import csv
import json
import signal

import pytest
from comparing import SCRIPTED, by_name, gate, verdicts
from conftest import parse_report
from processes import Offspring, wait_until
from projects import project as project
from projects import times
from repositories import Repository

BUILD_IT = "mkdir build && cp times.json build/built.json"
PROGRAM = f"{SCRIPTED} build/built.json"
ON_MAIN = ["--base-ref=main", "--build", BUILD_IT, "--run", PROGRAM]


def test_gates_the_branch_against_its_merge_base_and_every_output_names_both(project, tmp_path):
    repository = project.repository
    head = repository.commit(times(a=100, b=130))
    repository.git("switch", "main")
    repository.commit(times(a=50, b=500))
    repository.git("switch", "change")
    repository.write({".git/hooks/post-checkout": f"#!/bin/sh\ntouch '{project.folder}/hooked'"})
    before = repository.snapshot()

    outs = [tmp_path / f"gate.{kind}" for kind in ("json", "md", "html", "xml", "csv", "prom")]
    in_a_hook = {"GIT_INDEX_FILE": str(project.folder / ".git/index")}
    run = project.run("gate", *ON_MAIN, *(f"--out={o}" for o in outs), status=1, env=in_a_hook)
    assert repository.snapshot() == before

    report = parse_report(outs[0].read_text())
    assert verdicts(report) == {"a": "pass", "b": "regressed"}
    assert (report["base"]["commit"], report["new"]["commit"]) == (project.first, head)
    again = [
        project.run(verb, outs[0], status=s).stdout for verb, s in [("compare", 1), ("report", 0)]
    ]
    for text in [run.stdout, *again, *(path.read_text() for path in outs)]:
        assert project.first[:7] in text and head[:7] in text and "an input" in text
    assert next(csv.DictReader(outs[4].open()))["new_commit"] == head


def test_uncommitted_changes_are_part_of_new(project):
    repository = project.repository
    repository.commit({"gone": ""})
    (project.folder / "gone").unlink()
    repository.write({**times(a=100, b=130), "added/file": "", "build/stale": ""})
    repository.git("add", "added")
    build = (
        f"test ! -e gone && {{ test -e added/file || test $(git rev-parse @) = {project.first}; }}"
    )
    words = ["--base-ref=main", "--build", f"{build} && {BUILD_IT}", "--run", PROGRAM]
    report = gate(project, *words, status=1)
    assert verdicts(report)["b"] == "regressed"
    assert report["new"]["commit_note"] == "with uncommitted changes"


def test_each_side_runs_in_its_twin_of_the_current_folder(project):
    project.repository.git("switch", "main")
    project.repository.commit({"sub/run": '#!/bin/sh\ntest "$(basename "$PWD")" = sub'})
    project.repository.commit({"sub/run": "#!/bin/sh\nexit 7"})
    project.folder /= "sub"
    report = gate(project, "--base-ref=HEAD~", "--harness=command", "--run=./run", status=1)
    assert by_name(report, "message") == {
        "./run": "crashed in NEW: the process exited with status 7"
    }


def test_several_programs_share_one_policy_and_may_share_names(project):
    repository = project.repository
    repository.git("switch", "main")
    repository.commit(times("other.json", b=100, c=100))
    added = {"added": f'#!/bin/sh\nexec {SCRIPTED} added.json "$@"', **times("added.json", d=1)}
    rules = {"policy.json": json.dumps({"rules": [{"match": "^c", "threshold": "50%"}]})}
    repository.commit({**times("other.json", b=130, c=130), **added, **rules})
    first, second = f"{SCRIPTED} times.json", f"{SCRIPTED} other.json"
    runs = ["--run", first, "--run", second, "--run", "./added"]
    assert verdicts(gate(project, "--base-ref=@~", "--policy=policy.json", *runs, status=1)) == {
        "a": "pass", f"b [{first}]": "pass", f"b [{second}]": "regressed", "c": "pass", "d": "new"
    }  # fmt: skip


@pytest.mark.parametrize("has_the_old_commit", [True, False])
def test_each_side_gets_its_own_version_of_a_submodule(project, tmp_path, has_the_old_commit):
    library = Repository.create(tmp_path / "library")
    library.commit(times(a=100))
    repository = project.repository
    repository.git("submodule", "add", library.folder, "library")
    repository.commit()
    repository.git("rm", "library")
    library.commit(times(a=130))
    repository.git(
        "submodule", "add", "--force", library.folder, "library" if has_the_old_commit else "moved"
    )
    if has_the_old_commit:
        repository.git("-C", "library", "pull", "origin", "main")
        library.folder.rename(tmp_path / "out of reach")
    repository.commit()
    before = repository.snapshot()
    words = ["--base-ref=@~", "--build=mkdir build; cp [lm]*/times.json build/built.json"]
    assert verdicts(gate(project, *words, "--run", PROGRAM, status=1)) == {"a": "regressed"}
    assert repository.snapshot() == before


def test_an_accepted_regression_passes_only_the_change_that_brings_the_rule(project):
    rule = {"match": "^b$", "accept": "40%", "reason": "it checks its input"}
    project.repository.commit({**times(a=100, b=130), "p.json": json.dumps({"rules": [rule]})})
    report = gate(project, *ON_MAIN, "--policy=p.json")
    assert verdicts(report) == {"a": "pass", "b": "accepted"}
    assert "it checks its input" in by_name(report, "message")["b"]
    project.repository.commit(times(a=100, b=169))
    report = gate(project, *ON_MAIN[1:], "--base-ref=@~", "--policy=p.json", status=1)
    assert verdicts(report)["b"] == "regressed"


@pytest.mark.parametrize("side, test", [("NEW", "test ! -e new"), ("BASE", "test -e new")])
def test_a_failed_build_is_an_error(project, side, test):
    project.repository.commit({"new": ""})
    project.repository.write({"forgotten.cc": ""})
    error = project.error(
        "--base-ref=main", f"--build=echo Why\n{test}\n{BUILD_IT}", "--run", PROGRAM
    )
    assert "Why xla-dev: the build failed" in error and f"in {side} (" in error
    assert "does not track, such as forgotten.cc" in error


def test_commits_that_cannot_be_compared_are_an_error(project, tmp_path):
    assert "nothing to compare" in project.error(*ON_MAIN)
    project.repository.commit()
    for ref in ["mian", "--help", "main..change"]:
        assert f"no branch, tag or commit '{ref}'" in project.error(
            *ON_MAIN[1:], f"--base-ref={ref}"
        )
    assert "either --base and --new" in project.error(*ON_MAIN, "--base=true")
    assert "either --base and --new" in project.error("--base-ref=main")
    assert "--build is given 2 times" in project.error(*ON_MAIN, "--build=true")
    assert "cannot run './absent'" in project.error("--base-ref=main", "--run=./absent")

    for name, flags in [("shallow", ["--depth=1", "--no-single-branch"]), ("whole", [])]:
        project.repository.git("clone", *flags, f"file://{project.folder}", tmp_path / name)
    project.repository.git("switch", "--orphan", "unrelated")
    project.repository.commit()
    assert "no commit in common" in project.error(*ON_MAIN)
    project.folder = tmp_path / "shallow"
    assert "shallow clone" in project.error(*ON_MAIN)
    project.folder = tmp_path / "whole"  # It has only origin/main.
    assert gate(project, *ON_MAIN)["base"]["commit"] == project.first
    project.folder = tmp_path
    assert "not a git repository" in project.error(*ON_MAIN)


def test_a_build_keeps_both_of_its_streams(project):
    project.repository.commit()
    build = f"echo out; echo errors >&2; {BUILD_IT}"
    run = project.run("gate --out - --base-ref=main --build", build, "--run", PROGRAM)
    assert run.stderr.count("out\nerrors\n") == 2


@pytest.mark.parametrize("behind", ["main", "origin/main"])
def test_base_is_the_later_of_the_local_and_the_upstream_merge_base(project, behind):
    repository = project.repository
    theirs = repository.commit(times(a=100, b=300))
    repository.commit({"README": ""})
    repository.git("update-ref", "refs/heads/main", project.first if behind == "main" else theirs)
    repository.git(
        "update-ref", "refs/remotes/origin/main", theirs if behind == "main" else project.first
    )
    assert gate(project, *ON_MAIN)["base"]["commit"] == theirs


def test_a_change_cannot_loosen_its_own_policy_but_may_accept_and_remove(project):
    def commit(nanos, **policy):
        project.repository.commit({**times(**nanos), "p.json": json.dumps(policy)})

    words = [*ON_MAIN[1:], "--policy=p.json", "--base-ref=strict"]
    commit({"a": 100, "b": 100}, rules=[{"match": "^a", "threshold": "5%"}])
    project.repository.git("tag", "strict")
    commit({"a": 100, "b": 300}, threshold="500%", rules=[{"match": "b", "metric": "cpu_time"}])
    report = gate(project, *words, status=1)
    assert by_name(report, "threshold")["b"] == 0.05 and by_name(report, "metric")["b"] == "time"
    assert "edits the policy" in str(report["warnings"])
    commit({"b": 300}, allow_missing=["^a"], rules=[{"match": "b", "accept": "4x"}])
    assert verdicts(gate(project, *words)) == {"a": "missing", "b": "accepted"}
    commit({"a": 100, "b": 100}, rules=[{"match": "mistyped", "threshold": "9%"}])
    assert "matches no benchmark" in project.error(*words)


@pytest.mark.parametrize(
    "before, after, status, verdict",
    [
        (None, "true", 0, "new"),
        ("exit 1", "true", 0, "new"),
        ("exit 1", "exit 2", 3, "failed"),
        ("test -e ran || { touch ran; exit 1; }", "true", 1, "failed"),
    ],
)
def test_what_only_new_can_run_is_new(project, before, after, status, verdict):
    project.repository.commit({"same.sh": "sleep 0.005", **({"job.sh": before} if before else {})})
    project.repository.commit({"job.sh": after})
    words = ["--base-ref=@~", "--harness=command", "--threshold=100%", "--min-time=1ms"]
    report = gate(project, *words, "--run=sh job.sh", "--run=sh same.sh", status=status)
    assert verdicts(report)["sh job.sh"] == verdict
    gate(project, *words, "--run=sh job.sh", status=status or 3)


def test_untracked_files_and_edited_benchmarks_are_named(project):
    source = "void BM_a(benchmark::State& state) {{ {} }}"
    project.repository.commit({"bench.cc": source.format(1), "lib.cc": "1", ".gitignore": "*.o"})
    project.repository.commit({"bench.cc": source.format(2), "lib.cc": "2"})
    project.repository.write({"forgotten.cc": "1", "ignored.o": "1"})
    warnings = gate(project, *ON_MAIN[1:], "--base-ref=@~")["warnings"]
    assert [w.split(": ")[1].split(". ")[0] for w in warnings[:2]] == ["forgotten.cc", "bench.cc."]


def test_a_filter_finds_its_key_in_the_repositorys_own_folder(project):
    repository = project.repository
    has_key = 'test -f "$(git rev-parse --git-dir)/key" && cat'
    for name, value in [("clean", has_key), ("smudge", has_key), ("required", "true")]:
        repository.git("config", f"filter.crypt.{name}", value)
    repository.commit({".git/key": "", ".gitattributes": "times.json filter=crypt"})
    repository.commit(times(a=100, b=130))
    assert verdicts(gate(project, *ON_MAIN[1:], "--base-ref=@~", status=1))["b"] == "regressed"


@pytest.mark.parametrize("out", [[], ["--out=../gate.md"]])
def test_the_samples_are_always_saved_and_stay_out_of_the_tree(project, out):
    project.repository.commit()
    text = project.run("gate", *ON_MAIN, *out).stdout
    (report,) = project.temporary.iterdir()
    assert str(report) in text and not project.repository.git("status", "--porcelain")
    project.run("compare", report)
    report.unlink()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("step", ["--build", "--run"])
def test_a_signal_leaves_no_worktree_and_no_process(project, tmp_path, number, step):
    project.repository.commit()
    before = project.repository.snapshot()
    wait = f"sh -c 'touch {tmp_path}/started; setsid sleep 601 & sleep 601'"
    words = ["--base-ref=main --harness=command --run=true --out=-", step, wait]
    with Offspring() as offspring, project.start(f"gate {words[0]}", *words[1:]) as process:
        wait_until(lambda: (tmp_path / "started").exists() or process.poll() is not None)
        assert process.poll() is None
        process.send_signal(number)
        assert process.wait(60) == 128 + number
        assert not offspring.running()
    assert project.repository.snapshot() == before
