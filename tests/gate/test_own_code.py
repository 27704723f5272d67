"""gate --base-ref refuses sides that would run one copy of the code."""

import os
import shutil
import subprocess
import sys

import pytest
from comparing import SCRIPTED, flat, gate, verdicts
from projects import project as project
from projects import times

COMMAND = ["--base-ref=@~", "--harness=command"]
PYTHON = f"{sys.executable} -S"
PROGRAM = "#!/bin/sh\nsleep 0.001"


def change(project, files):
    """Commits the files, and then makes the first of them fail, which only NEW's own copy does."""
    project.repository.commit(files)
    name = next(iter(files))
    project.repository.commit({name: files[name] + "\nexit(1)\n"})


@pytest.mark.parametrize(
    "run",
    ["sh {tree}/job.sh", "sh -c 'sh {tree}/job.sh'", "sh wrapper.sh", "sh {link}/job.sh"]
    + ["{tree}/build/program job.sh"],
)
def test_the_users_tree_is_refused_however_it_is_reached(project, tmp_path, run):
    (tmp_path / "link").symlink_to(project.folder)
    project.repository.commit({"job.sh": "true", "wrapper.sh": f"sh '{project.folder}/job.sh'"})
    project.repository.commit({"job.sh": "true; true"})
    (project.folder / "build").mkdir()
    shutil.copy("/bin/cat", project.folder / "build/program")
    run = run.format(tree=str(project.folder).replace(" ", "\\ "), link=tmp_path / "link")
    error = project.error(*COMMAND, "--run", run)
    assert f"uses {project.folder}/" in error and "in your own tree" in error


@pytest.mark.parametrize("copy", ["editable", "bytecode", "installed", "older", "from elsewhere"])
@pytest.mark.parametrize("source", ["work.py", "packages/a/src/work/__init__.py"])
def test_python_must_import_each_sides_own_code(project, tmp_path, copy, source):
    folder, module = (
        source.rpartition("src/")[0] + "src" * ("/" in source),
        source.split("src/")[-1],
    )
    project.repository.commit({source: "version = 0"})
    change(project, {source: "version = 1", "tools/bench.py": "import work"})
    path = project.folder / folder
    if copy in ("editable", "bytecode"):
        project.repository.write({source: "version = 2"})
    else:
        path = tmp_path / ("site-packages" if copy == "from elsewhere" else "installed")
        (path / module).parent.mkdir(parents=True)
        (path / module).write_text(f"version = {dict(installed=1, older=0).get(copy, 9)}")
    if copy == "bytecode":
        subprocess.run([sys.executable, "-m", "compileall", "-q", path / module], check=True)
    run = f"{PYTHON} tools/bench.py"
    error = project.error(*COMMAND, "--run", run, env={"PYTHONPATH": str(path)})
    assert f"imports 'work' from {path / module}" in error

    project.repository.git("checkout", source)
    report = gate(project, *COMMAND, f"--run=env PYTHONPATH=./{folder} {run}", status=1)
    assert list(verdicts(report).values()) == ["failed"]


def test_pytest_is_watched_too(project):
    test = "import work\ndef test_it(benchmark): benchmark(int)"
    project.repository.commit({"src/work.py": "a = 1", "test_it.py": test})
    project.repository.commit({"src/work.py": "a = 2"})
    words = ["--base-ref=@~", "--harness=pytest", f"--run={sys.executable} -m pytest"]
    error = project.error(*words, env={"PYTHONPATH": str(project.folder / "src")})
    assert "imports 'work' from" in error


@pytest.mark.parametrize(
    "build, run",
    [
        ("cp job $OUT/job", "sh -c '. ./input; $OUT/job'"),
        ("cp job $OUT/job; ln -s $OUT bin", "bin/job"),
        ("test $OUT/job -nt job || cp job $OUT/job", "sh -c '. ./input; $OUT/job'"),
        ("ln -sfn $PWD $OUT/current", "sh -c '. ./input; $OUT/current/job'"),
        ("true", "sh -c '. ./input; test $OUT/job -nt job || cp job $OUT/job; $OUT/job'"),
        (None, "sh -c '. ./input; test $OUT/job -nt job || cp job $OUT/job; $OUT/job'"),
    ],
)
def test_an_output_that_both_sides_share_is_refused(project, tmp_path, build, run):
    project.repository.commit({"source": PROGRAM, "input": ":"})
    project.repository.commit({"source": PROGRAM + "0"})
    (tmp_path / "out").mkdir()
    # What is built is no copy of a source.
    make = "sed 1a: source >$OUT/job; chmod +x $OUT/job"
    build, run = (
        text and text.replace("cp job $OUT/job", f"{{ {make}; }}").replace("-nt job", "-nt source")
        for text in (build, run.replace("$OUT/current/job", "sh $OUT/current/source"))
    )
    words = [*COMMAND, "--run", run, *(["--build", build] if build else [])]
    error = project.error(*words, env={"OUT": str(tmp_path / "out")})
    assert "NEW has replaced" in error or "other side's checkout" in error


def test_an_earlier_install_of_what_the_build_makes_is_refused(project, tmp_path):
    project.repository.commit()
    shutil.copy("/bin/cat", tmp_path / "convert")
    words = [*COMMAND, "--build=cp /bin/cat convert", f"--run={tmp_path}/convert times.json"]
    assert "in place of its own 'convert'" in project.error(*words)


def test_downloads_environments_and_unchanged_data_may_be_shared(project, tmp_path):
    project.repository.commit({"data": "1", ".gitignore": "env"})
    project.repository.commit(times(a=100, b=130))
    project.repository.write({"env/pyvenv.cfg": "", "env/bin/tool": '#!/bin/sh\nexec "$@"'})
    download = f"test -e {tmp_path}/cat || cp /bin/cat {tmp_path}"
    script = f"{tmp_path}/cat '{project.folder}/data' >/dev/null; exec {SCRIPTED} times.json \"$@\""
    (tmp_path / "run").write_text(script)
    run = f"'{project.folder}/env/bin/tool' sh {tmp_path}/run"
    report = gate(project, "--base-ref=@~", "--build", download, "--run", run, status=1)
    assert verdicts(report)["b"] == "regressed" and not report["warnings"]


def test_a_program_that_cannot_be_seen_to_read_its_checkout_must_be_vouched_for(project):
    traced = "grep -q 'TracerPid:.0' /proc/self/status && sleep 0.005"
    project.repository.commit({"job.sh": traced})
    project.repository.commit()
    for run, cause in [("sleep 0.005", "reads no file of"), ("sh job.sh", "fails while the gate")]:
        words = [*COMMAND, "--threshold=100%", "--min-time=1ms", "--run", run]
        assert cause in project.error(*words)
        gate(project, *words, f"--allow-shared=^{run.split()[0]}$")


@pytest.mark.parametrize("ending", ["true", "false"])
def test_an_install_into_the_users_environment_is_left_pointing_at_the_users_tree(
    project, tmp_path, ending
):
    project.repository.commit()
    packages, programs = tmp_path / "env/lib/python3.12/site-packages", tmp_path / "env/bin"
    for folder in (packages, programs):
        folder.mkdir(parents=True)
    build = f"echo $PWD/src > {packages}/a.pth; pwd > {programs}/log; ln -sf $PWD/job {programs}"
    path = {"PATH": f"{programs}:{os.environ['PATH']}"}
    words = [*COMMAND, f"--build={build}; {ending}", f"--run=cat {packages}/a.pth"]
    assert "installed a checkout" in flat(project.error(*words, env=path))
    assert (packages / "a.pth").read_text() == f"{project.folder}/src\n"
    assert (programs / "job").readlink() == project.folder / "job"
    assert str(project.temporary) in (programs / "log").read_text()
