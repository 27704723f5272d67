"""Installs a wheel outside the checkout, as users do, and works with it.

XLA_DEV_WHEEL names one that scripts/package has made. Otherwise one is built as pip builds it from
source, with this machine's libraries.
"""

import os
import re
import signal
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from conftest import BRIEF, BUILD, FAKE_CUDA, QUIET_NODE, ROOT, parse_report
from plugins import JAX_BIN, needs_jax, needs_plugin
from repositories import Repository

BARE = {"PATH": "/usr/bin:/bin"}
PROGRAM = ROOT / "tests/data/programs/train/module.mlir"

pytestmark = [needs_jax, needs_plugin]


def run(*command, status=0, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == status, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--requirement", ROOT / "tests/project/wheel-tools.txt")
    return folder / "bin"


@pytest.fixture(scope="module")
def wheel(tools, tmp_path_factory):
    if named := os.environ.get("XLA_DEV_WHEEL"):
        return Path(named)
    folder = tmp_path_factory.mktemp("built")
    # In the checkout and with the options of the build under test, ccache has all its objects.
    shared = "^(CMAKE_CXX_COMPILER|XLA_DEV_WERROR|XLA_DEV_PLUGINS):.*?=(.*)"
    options = re.findall(shared, (BUILD / "CMakeCache.txt").read_text(), re.M)
    settings = [f"--config-setting=cmake.define.{name}={value}" for name, value in options]
    run(tools / "python", "-m", "build", "--wheel", "--outdir", folder, *settings, ROOT)
    (made,) = folder.glob("*.whl")
    return made


@pytest.fixture(scope="module")
def environment(tools, wheel, tmp_path_factory):
    """A fresh environment that has only xla-dev[cpu]."""
    folder = tmp_path_factory.mktemp("installed") / "an environment"
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(tools / "pip", "--python", folder / "bin/python", "install", f"{wheel}[cpu]")
    return folder


@pytest.fixture
def installed(environment, tmp_path):
    def start(line, *more, status=0, **variables):
        command = [environment / "bin/xla-dev", *line.split(), *more]
        variables = {**BARE, "HOME": tmp_path, **variables}
        return run(*command, status=status, cwd=tmp_path, env=variables)

    return start


WITH_JAX = f"{JAX_BIN['newest']}:{BARE['PATH']}"


def test_it_is_small_needs_no_jax_and_has_the_licences(wheel):
    assert wheel.stat().st_size <= 30e6
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        (metadata,) = (archive.read(name).decode() for name in names if name.endswith("METADATA"))
    (needed,) = re.findall("^Requires-Dist: (.*)", metadata, re.M)
    assert re.fullmatch(r"xla-cpu-pjrt\S*; extra == .cpu.", needed)
    licensed = " ".join(name.partition("/licenses/")[2] for name in names)
    libraries = "abs benchmark cli11 eigen flatb fmt glib hwy json numa protobuf re2"
    assert [name for name in libraries.split() if name not in licensed] == []


def test_auditwheel_finds_no_library_outside_it_and_agrees_with_its_tag(tools, wheel):
    audit = " ".join(run(tools / "auditwheel", "show", wheel).split())
    glibc = int(
        re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)', audit)[1]
    )
    assert "manylinux_2_28" not in wheel.name or glibc <= 28


def test_the_source_package_has_every_file(tools, tmp_path):
    run(tools / "python", "-m", "build", "--sdist", "--outdir", tmp_path, ROOT)
    with tarfile.open(*tmp_path.glob("*.tar.gz")) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    assert set(run("git", "ls-files", "-z", cwd=ROOT).split("\0")[:-1]) - packed == set()


def test_bench(installed):
    report = parse_report(installed(f"bench dispatch {BRIEF} --platform host --out -"))
    assert len({row["run_name"] for row in report["benchmarks"]}) == 4


@pytest.mark.parametrize(("path", "engine"), [(WITH_JAX, "jaxlib"), ("/nowhere", "plug-in")])
def test_a_program_runs_on_the_users_jax_or_else_on_the_extras_plugin(installed, path, engine):
    said = installed(f"bench hlo {BRIEF} --program", PROGRAM, PATH=path)
    assert engine in said and "1 measured" in said


def test_the_active_jax_is_used_where_the_tools_own_python_comes_first(installed, environment):
    as_uvx = {"PATH": f"{environment}/bin:{WITH_JAX}", "VIRTUAL_ENV": JAX_BIN["newest"].parent}
    assert "jaxlib" in installed("run", PROGRAM, **as_uvx)


def test_profile(installed, tmp_path):
    script = "import jax\nfor i in range(40):\n    jax.jit(lambda x: x + 1)(1)\n"
    (tmp_path / "train.py").write_text(script)
    installed("profile --out p.json -- python train.py", PATH=WITH_JAX)
    loss = parse_report((tmp_path / "p.json").read_text())["findings"][0]
    assert (loss["cause"], loss["line"]) == ("recompile", 3)


def test_gate(installed, tmp_path):
    repository = Repository.create(tmp_path)
    repository.commit({"work": "#!/bin/sh\n"})
    repository.git("switch", "--create", "change")
    repository.commit({"work": "#!/bin/sh\nsleep 0.1"})
    line = "gate --base-ref main --harness command --run ./work --out -"
    assert parse_report(installed(line, status=1))["comparisons"][0]["verdict"] == "regressed"


def test_check_on_both_back_ends(installed):
    assert "PASS" in installed("check --platform host --state /dev/null")
    if (FAKE_CUDA / "libcuda.so.1").exists():
        line = f"check --platform cuda --state /dev/null --sysroot {QUIET_NODE}"
        assert "PASS" in installed(line, LD_LIBRARY_PATH=FAKE_CUDA)


def test_as_a_module_it_passes_on_the_status_and_ignores_no_signal(environment, tmp_path):
    module = [environment / "bin/python", "-m", "xla_dev"]
    assert run(*module, "--version") == run(BUILD / "xla-dev", "--version")
    script = "grep SigIgn /proc/self/status; exit 7"
    said = run(*module, "profile", "--", "sh", "-c", script, status=7, cwd=tmp_path)
    ignored = int(re.search(r"SigIgn:\s*(\w+)", said)[1], 16)
    assert not any(ignored >> (number - 1) & 1 for number in (signal.SIGPIPE, signal.SIGXFSZ))


GUIDE = (ROOT / "docs/guides/installing.md").read_text()


@pytest.mark.parametrize("command", re.search("```shell\n(.*?)```", GUIDE, re.S)[1].splitlines())
def test_each_installer_gives_a_program_that_finds_its_libraries(tools, wheel, tmp_path, command):
    folders = {
        "UV_TOOL_DIR": "uv",
        "UV_CACHE_DIR": "cache",
        "PIPX_HOME": "pipx",
        "PIPX_MAN_DIR": "man",
    }
    folders |= {"UV_TOOL_BIN_DIR": "bin", "PIPX_BIN_DIR": "bin", "XDG_DATA_HOME": "data"}
    if command.startswith("pip "):
        folders["PIP_TARGET"] = "."  # As in the action. The other tests use an environment.
    variables = {**os.environ, "PATH": f"{tools}:{BARE['PATH']}", "UV_PYTHON": sys.executable}
    variables |= {name: tmp_path / folder for name, folder in folders.items()}
    (tmp_path / wheel.name).symlink_to(wheel)
    run("sh", "-c", command, cwd=tmp_path, env=variables)
    python = JAX_BIN["oldest"] / "python"
    assert "jaxlib" in run(tmp_path / "bin/xla-dev", "devices", "--python", python, env=BARE)
