import re
import shutil
import subprocess
import sys
import tarfile

import pytest
from conftest import BRIEF, BUILD, FAKE_CUDA, ROOT, parse_report

CACHE = (BUILD / "CMakeCache.txt").read_text()
COMPILER = re.search("^CMAKE_CXX_COMPILER:.*?=(.*)", CACHE, re.MULTILINE)[1]
PACKAGES = re.search("^absl_DIR:.*?=(.*?)/lib", CACHE, re.MULTILINE)[1]
BARE = {"PATH": "/usr/bin:/bin"}


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def works(program, folder):
    """Also shows that the program loads no library from the folder that it runs in."""
    folder = folder / "with libraries"
    folder.mkdir()
    for library in ("libz.so.1", "libstdc++.so.6", "libcuda.so.1", "libnvidia-ml.so.1"):
        (folder / library).write_text("This is no library.")
    options = {"cwd": folder, "env": BARE}
    search = run(program, "devices", cwd=folder, env={**BARE, "LD_DEBUG": "libs"}).stderr
    tried = re.findall("trying file=(.*)", search)
    assert tried and all(path.startswith("/") for path in tried)
    line = f"bench dispatch {BRIEF} --platform host --out page.html"
    assert "4 measured" in run(program, *line.split(), **options).stdout
    assert "PASS" in run(program, "check", "--platform", "host", **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved elsewhere")


def package(kind, folder):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", kind, "-B", folder)
    (made,) = (path for path in folder.iterdir() if path.is_file())
    return made


def test_the_built_tool_runs(tmp_path):
    works(BUILD / "xla-dev", tmp_path)


def test_the_installed_tool_runs_and_knows_nothing_of_the_source(prefix, tmp_path):
    works(prefix / "bin/xla-dev", tmp_path)
    for path in [prefix / "bin/xla-dev", *prefix.glob("lib/cmake/XlaDev/*")]:
        assert not re.search(re.escape(bytes(ROOT)) + rb"/(?!build)", path.read_bytes()), path


OWN_PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.22)
        project(Own CXX)
        add_subdirectory(examples)
        find_package(XlaDev REQUIRED)
        add_library(extension SHARED extension.cc)
        target_include_directories(extension PRIVATE .)
        target_link_libraries(extension PRIVATE XlaDev::runtime)
        target_link_options(extension PRIVATE LINKER:--no-undefined)
        """,
    "base/status.h": "#define RETURN_IF_ERROR(code) if (code != 0) return -code",
    "extension.cc": """
        #include "base/status.h"
        #include "xla_dev/xla_dev.h"
        extern "C" int CountDevices(int code) {
          RETURN_IF_ERROR(code);
          return xla_dev::OpenPlatform("host").value()->device_count();
        }
        """,
}


@pytest.fixture(scope="module")
def project(prefix, tmp_path_factory):
    """A user's project, with the installed examples. Two are those of 0.1, upgraded as told."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(prefix / "share/doc/xla-dev/examples", folder / "examples")
    for old in (ROOT / "tests/data/programs-0.1").iterdir():
        shutil.copy(old, folder / "examples" / old.stem)
    upgrade = re.search("```sh\n(sed -i .*) FILES\n```", (ROOT / "CHANGELOG.md").read_text())[1]
    run("bash", "-c", f"{upgrade} examples/*.cc", cwd=folder)
    for name, text in OWN_PROJECT.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text + "\n")
    options = [f"-DCMAKE_PREFIX_PATH={prefix};{PACKAGES}", f"-DCMAKE_CXX_COMPILER={COMPILER}"]
    run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *options)
    run("cmake", "--build", folder / "build", "--parallel", "2")
    return folder / "build"


def test_programs_of_0_1_work_after_the_changelogs_command(project):
    assert run(project / "examples/round_trip", "host").stdout == "host:0: 7 7 2 3\n"
    assert "y = 2.00a -3.00b" in run(project / "examples/training_step", "host").stdout


def test_the_library_fits_a_shared_library_with_its_own_status_header_and_macro(project):
    call = "import ctypes, sys; f = ctypes.CDLL(sys.argv[1]).CountDevices; print(f(0), f(7))"
    assert run(sys.executable, "-c", call, project / "libextension.so").stdout == "1 -7\n"


def test_the_gate_judges_a_program_with_a_kernel_of_its_own(project, tool):
    program = f"'{project}/examples/own_kernel' host"
    line = "gate --repetitions 1 --min-time 1ms --threshold 900% --out -"
    report = parse_report(tool.run(line, "--base", program, "--new", program).stdout)
    (row,) = report["comparisons"]
    assert (row["name"], row["verdict"]) == ("square/1048576/real_time", "pass")
    if (FAKE_CUDA / "libcuda.so.1").exists():
        assert b"LaunchSquare" in (project / "examples/own_kernel").read_bytes()


def test_the_documented_headers_are_the_public_ones_and_no_back_ends_is_installed(prefix):
    table = (ROOT / "docs/reference/runtime.md").read_text().partition("## Public headers")[2]
    rows = re.findall(r"^\| `(\w+/)` \| (.*) \|$", table.partition("\n## ")[0], re.MULTILINE)
    headers = {folder + name for folder, names in rows for name in re.findall("`(.*?)`", names)}
    public = re.findall('"xla_dev/(.*)"', (prefix / "include/xla_dev/xla_dev.h").read_text())
    assert len(headers) == 41 and headers == set(public)
    assert [path.name for path in (prefix / "include").iterdir()] == ["xla_dev"]
    assert not (prefix / "include/xla_dev/backends").exists()


def test_the_tarball_carries_its_libraries_wherever_it_goes(tmp_path):
    with tarfile.open(package("TGZ", tmp_path / "made")) as archive:
        run("tar", "-xf", archive.name, "-C", tmp_path)
        top = (tmp_path / archive.getnames()[0].split("/")[0]).rename(tmp_path / "a b")
    loaded = run("ldd", top / "bin/xla-dev", env=BARE).stdout.splitlines()
    theirs = [line for line in loaded if re.search("absl|fmt|benchmark|hwy", line)]
    assert theirs and all(str(top) in line for line in theirs)
    licensed = " ".join(path.name for path in top.glob("share/doc/xla-dev/licenses/*"))
    assert all(name in licensed for name in ("glib", "protobuf", "flatbuffers", "pcre2", "re2"))
    works(top / "bin/xla-dev", tmp_path)


def test_the_deb_depends_on_its_libraries(tmp_path):
    needs("dpkg-shlibdeps")
    if PACKAGES != "/usr":
        pytest.skip("this build does not use Debian's libraries")
    deb = package("DEB", tmp_path / "made")
    assert "libabsl" in run("dpkg-deb", "--field", deb, "Depends").stdout
    run("dpkg-deb", "--extract", deb, tmp_path)
    assert not list(tmp_path.rglob("*.so*"))
    works(tmp_path / "usr/bin/xla-dev", tmp_path)


def commands_and_flags(program):
    names = re.findall(r"^  (\w+)  ", run(program, "--help").stdout, re.MULTILINE)
    helps = {name: run(program, name, "--help").stdout for name in names}
    flag = r"^ {2,12}(--[\w-]+)"  # The indent depends on CLI11's version.
    return {name: re.findall(flag, text, re.MULTILINE) for name, text in helps.items()}


def test_the_man_page_has_every_command_and_flag(prefix):
    needs("man")
    environment = {**BARE, "MANWIDTH": "120", "LC_ALL": "C.UTF-8"}
    page = run("man", "--warnings", "-l", prefix / "share/man/man1/xla-dev.1", env=environment)
    assert not page.stderr
    commands = commands_and_flags(prefix / "bin/xla-dev")
    assert {"bench", "report", "fleet"} <= commands.keys() and "--trace" in commands["bench"]
    for command, flags in commands.items():
        assert f"xla-dev {command}" in page.stdout and all(f in page.stdout for f in flags)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("xla-dev re", ["report"]),
        ("xla-dev bench tr", ["transfer"]),
        ("xla-dev bench --tr", ["--trace"]),
        ("xla-dev check --platform c", ["cuda"]),
        ("xla-dev check --platform = h", ["host"]),
        ("xla-dev check --timeout c", []),
        ("xla-dev generate z", ["zsh"]),
    ],
)
def test_bash_completes(prefix, line, words):
    script = prefix / "share/bash-completion/completions/xla-dev"
    typed = f"COMP_WORDS=({line}); COMP_CWORD={line.count(' ')}"
    ask = f'source "$0"; {typed}; _xla_dev; echo "${{COMPREPLY[@]}}"'
    assert run("bash", "-c", ask, script).stdout.split() == words


ZSH_TYPIST = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -uD"
zpty -w shell 'xla-dev() { print -r "got:$*:" }; print re""ady'
zpty -r shell seen '*ready*'
zpty -w shell $2
zpty -r shell seen '*got:*:*'
print -r -- $seen
"""


@pytest.mark.parametrize(
    ("typed", "line"),
    [
        ("be\ttra\t--plat\th\t", "bench transfer --platform=host"),
        ("rep\tsome\t", "report some.json"),
    ],
)
def test_zsh_completes(prefix, tmp_path, typed, line):
    needs("zsh")
    (tmp_path / "some.json").touch()
    words = [ZSH_TYPIST, "zsh", prefix / "share/zsh/site-functions", "xla-dev " + typed]
    seen = run("zsh", "-fc", *words, cwd=tmp_path, timeout=60, env={**BARE, "TERM": "xterm"})
    assert f"got:{line}:" in seen.stdout


def test_without_root_the_script_says_what_is_missing(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "bin").mkdir()
    for program in ("bash", "dirname", "readlink", "mkdir", "flock", "cmake"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    result = subprocess.run(
        [tmp_path / "scripts/xla-dev"],
        env={"PATH": tmp_path / "bin"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert "Ninja: ninja-build" in result.stderr and "compiler: g++" in result.stderr
    assert "CMake:" not in result.stderr and "environment.yml" in result.stderr


def test_cmake_names_every_missing_library_at_once(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "hwy")]
    command = ["cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", *hidden]
    result = subprocess.run(command, capture_output=True, text=True)
    assert " sudo apt-get install libfmt-dev libhwy-dev\n" in result.stderr
    assert " conda install -c conda-forge fmt libhwy\n" in result.stderr


def test_a_package_is_not_built_without_a_back_end_unless_that_is_asked_for(tmp_path):
    command = ["cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", "-DXLA_DEV_REQUIRE=CUDA;PJRT"]
    command += ["-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON", "-DXLA_DEV_PJRT=OFF"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0 and "-DXLA_DEV_CUDA=OFF" in result.stderr
    run(*command, "-DXLA_DEV_CUDA=OFF")
