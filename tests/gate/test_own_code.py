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
        ("ln -f $OUT/../cache$(wc -c <source) $OUT/job", "sh -c '. ./input; cat $OUT/job'"),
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
    for size in (len(PROGRAM), len(PROGRAM) + 1):
        (tmp_path / f"cache{size}").write_text(str(size))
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


@pytest.mark.parametrize(
    "source, cause",
    [("'{tree}/lib.h'", "in your own tree"), ("{other}/lib.h", "in place of its own 'lib.h'")],
)
def test_a_build_must_take_each_sides_own_sources(project, tmp_path, source, cause):
    project.repository.commit({"lib.h": "true # old", "build.sh": 'cat "$1" > job'})
    project.repository.commit({"lib.h": "true # new", "build.sh": 'cat "$1" >job'})
    (tmp_path / "lib.h").write_text("true # old")
    words = [*COMMAND, "--run=sh job", "--threshold=100%", "--min-time=1ms", "--build"]
    script = f"sh '{project.folder}/build.sh' "
    assert cause in project.error(
        *words, script + source.format(tree=project.folder, other=tmp_path)
    )
    gate(project, *words, f"d=$(mktemp -dp {tmp_path}); cp lib.h $d; {script} $d/lib.h")


def test_a_build_that_a_tracer_breaks_is_run_without_one(project, tmp_path):
    project.repository.commit()
    shutil.copy("/bin/grep", tmp_path)
    (tmp_path / "grep").chmod(0o4755)
    build = f"echo Said >&2; {tmp_path}/grep -q 'TracerPid:.0' /proc/self/status"
    run = project.run("gate --out - --base-ref=@~ --build", build, f"--run={SCRIPTED} times.json")
    assert "fails under a tracer" in run.stdout and run.stderr.count("Said") == 4


def test_a_stale_package_inside_both_checkouts_is_refused(project, tmp_path):
    project.repository.commit({"src/work.py": "a = 1"})
    project.repository.commit({"src/work.py": "a = 2"})
    (tmp_path / "wheel").write_text("a = 0")
    install = f"mkdir site-packages; cp {tmp_path}/wheel site-packages/work.py"
    error = project.error(*COMMAND, "--build", install, "--run=cat site-packages/work.py")
    assert "'src/work.py' differs between the sides" in error


def test_a_vendored_package_and_an_opened_folder_are_no_shared_code(project, tmp_path):
    script = "import os, six.moves; os.open('ours', os.O_RDONLY)"
    vendored = {"ours/__init__.py": "", "ours/_vendor/six/moves.py": "a = 1", "bench.py": script}
    project.repository.commit(vendored)
    project.repository.commit()
    (tmp_path / "site-packages/six").mkdir(parents=True)
    (tmp_path / "site-packages/six/moves.py").write_text("a = 1")
    words = [*COMMAND, "--threshold=100%", "--min-time=1ms", f"--run={PYTHON} bench.py"]
    report = gate(project, *words, env={"PYTHONPATH": str(tmp_path / "site-packages")})
    assert "touches no file" in report["warnings"][0]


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
