import re
import shutil
import subprocess
import tarfile

import pytest
from conftest import BRIEF, BUILD, ROOT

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
    options = {"cwd": folder, "env": BARE}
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


def test_the_installed_tool_runs_and_knows_nothing_of_the_source(prefix, tmp_path):
    works(prefix / "bin/xla-dev", tmp_path)
    # A newer Abseil keeps the name of the C++ file that made a status. It is never opened.
    source = re.escape(bytes(ROOT)) + rb"/(?!build|[\w/]+\.(cc|h)\x00)"
    for path in [prefix / "bin/xla-dev", *prefix.glob("lib/cmake/XlaDev/*")]:
        assert not re.search(source, path.read_bytes()), path


def test_a_program_builds_against_the_installed_library(prefix, tmp_path):
    examples = prefix / "share/doc/xla-dev/examples"
    options = [f"-DCMAKE_PREFIX_PATH={prefix};{PACKAGES}", f"-DCMAKE_CXX_COMPILER={COMPILER}"]
    run("cmake", "-S", examples, "-B", tmp_path, "-G", "Ninja", *options)
    run("cmake", "--build", tmp_path, "--target", "round_trip")
    assert run(tmp_path / "round_trip", "host").stdout == "host:0: 7 7 2 3\n"


def test_the_public_headers_are_installed_with_all_that_they_include(prefix, tmp_path):
    table = (ROOT / "docs/runtime.md").read_text().partition("## Public headers")[2]
    rows = re.findall(r"^\| `(\w+/)` \| (.*) \|$", table.partition("\n## ")[0], re.MULTILINE)
    headers = [folder + name for folder, names in rows for name in re.findall("`(.*?)`", names)]
    assert len(headers) > 20
    (tmp_path / "all.cc").write_text("".join(f'#include "{name}"\n' for name in headers))
    includes = [f"-I{prefix}/include/xla-dev", f"-I{PACKAGES}/include"]
    run(COMPILER, "-std=c++20", "-fsyntax-only", *includes, tmp_path / "all.cc")


def test_the_tarball_carries_its_libraries_wherever_it_goes(tmp_path):
    with tarfile.open(package("TGZ", tmp_path / "made")) as archive:
        run("tar", "-xf", archive.name, "-C", tmp_path)
        top = (tmp_path / archive.getnames()[0].split("/")[0]).rename(tmp_path / "a b")
    loaded = run("ldd", top / "bin/xla-dev", env=BARE).stdout.splitlines()
    theirs = [line for line in loaded if re.search("absl|fmt|benchmark|hwy", line)]
    assert theirs and all(str(top) in line for line in theirs)
    assert list(top.glob("share/doc/xla-dev/licenses/*"))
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
    assert re.findall(r"(\S+) in Debian", result.stderr) == ["libfmt-dev", "libhwy-dev"]
